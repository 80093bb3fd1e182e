// Finds the record that an element belongs to: its row, the text around it, and its headings.
import { closest, matches, parentOf, shadowOf } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { likeSiblings } from "../semantics/kinds.js";
import { WORDY, tidy } from "../text/grammar.js";

export const ROW =
  "tr, li, article, [role=row], [role=listitem], [role=option], [role=treeitem], [role=article], [data-id], [data-key]";
export const LETTER = /\p{L}/u;
// A button's label names an action rather than a record, and often flips when it is used.
const NOT_THE_RECORD =
  "button, select, textarea, script, style, [role=button], [role=combobox], [contenteditable]";
const ACTION_LINK = "a:not([href]), a[href='#'], a[href^='javascript:'], [role=link]";
const FURNITURE = "main, [role=main], [role=menubar], [role=feed]";
const ASIDE = "nav, footer, aside, dialog, [role=navigation], [role=complementary], [role$=dialog]";
const LANDMARK = `${ASIDE}, main, [role=main], [role=menu], [role=listbox]`;
const HEADING = /^(?:h[1-6]|legend)$/;
const MAX_RUNS = 40;
const MAX_FLAT_RECORD_NODES = 16;

/** @type {Map<unknown, unknown>[]} */
const caches = [];
let cachedAt = 0;

/** Caches what `work` gives for each node until the DOM next changes.
 * @template {Node} K @template V @param {(node: K) => V} work @returns {(node: K) => V} */
export function cached(work) {
  const cache = newCache();
  return (node) => {
    dropStaleCaches();
    if (!cache.has(node)) cache.set(node, work(node));
    return cache.get(node);
  };
}

/** @returns {Map<Node, any>} */
function newCache() {
  const cache = new Map();
  caches.push(cache);
  return cache;
}

function dropStaleCaches() {
  if (cachedAt === store.version) return;
  cachedAt = store.version;
  for (const cache of caches) cache.clear();
}

/** Counts such as "Cart (2)" or "Score: 7" do not change what a thing is. @param {string} text */
export function withoutCounts(text) {
  return text.replace(/\(\d+\)|(?<=: ?)\d{1,3}$/g, "");
}

/** The first text nodes in an element, apart from the labels of its buttons. */
export const runsOf = cached((/** @type {Element} */ row) => {
  /** @type {Text[]} */
  const runs = [];
  /** @param {Node} parent @param {number} depth */
  function gather(parent, depth) {
    for (let node = parent.firstChild; node && runs.length < MAX_RUNS; node = node.nextSibling) {
      if (node instanceof Text) {
        if (/\S/.test(node.data)) runs.push(node);
      } else if (
        node instanceof Element &&
        !(node instanceof HTMLFormElement && node.length > 20) &&
        depth < 30
      ) {
        if (matches(node, NOT_THE_RECORD)) continue;
        const shadow = shadowOf(node);
        if (shadow instanceof ShadowRoot) gather(shadow, depth + 1);
        gather(node, depth + 1);
      }
    }
  }
  gather(shadowOf(row) ?? row, 0);
  return runs;
});

/** @param {Text} run */
export const textOfRun = (run) => withoutCounts(run.data.trim().slice(0, 200)).replaceAll("\n", " ");

/** The first runs of text in a row, one a line. */
export const rowText = cached((/** @type {Element} */ row) => runsOf(row).map(textOfRun).join("\n"));

/** The runs of a row's text up to its first with a letter in it. @param {string} text */
export function leadOf(text) {
  const end = text.indexOf("\n", Math.max(0, text.search(LETTER)));
  return end < 0 ? text : text.slice(0, end);
}

/** The innermost element at one end of `el`.
 * @param {Element} el @param {"firstElementChild" | "lastElementChild"} end */
function endOf(el, end) {
  let inner = el[end];
  for (let depth = 0; inner?.[end] && depth < 5; depth++) inner = inner[end];
  return inner;
}

/** Whether two elements are the same control over again.
 * @param {Element | null} one @param {Element | null} other */
function repeats(one, other) {
  if (!one || one.localName !== other?.localName || one.className !== other.className) return false;
  const operable =
    store.listeners.has(one) ||
    one.closest("a, button, [role=button]") ||
    getComputedStyle(one).cursor === "pointer";
  return !!operable && one.textContent === other.textContent;
}

/** Whether a link leads somewhere, so that its address tells it from others. @param {Element} el */
export function hasAddress(el) {
  return el.localName === "a" && !matches(el, ACTION_LINK);
}

/** Records that are laid out flat, as in a grid, have no element of their own. A control that
 * repeats among its siblings belongs to the text between it and the one before.
 * @param {Element} el */
export function textSinceRepeat(el) {
  /** @param {Element} other */
  const isRepeat = (other) => repeats(other, el) && (!!el.textContent || other.innerHTML === el.innerHTML);
  let text = "";
  let node = el.previousSibling;
  for (let steps = 0; node && steps < MAX_FLAT_RECORD_NODES; steps++, node = node.previousSibling) {
    if (node instanceof Element && isRepeat(node)) return text.trim();
    text = withoutCounts(node.textContent?.slice(0, 100) ?? "") + text;
  }
  let next = el.nextElementSibling;
  for (let steps = 0; next && steps < MAX_FLAT_RECORD_NODES; steps++, next = next.nextElementSibling) {
    if (isRepeat(next)) return text.trim();
  }
  return "";
}

/** The first text field of a row that has no text but what its fields hold. @param {Element} el */
export function namingField(el) {
  const row = Element.prototype.closest.call(el, ROW);
  return row && namingFieldIn(row);
}

const namingFieldIn = cached((/** @type {Element} */ row) => {
  const field =
    !LETTER.test(rowText(row)) && row.querySelector("input:not([type]), input[type=text], input[type=email]");
  return field instanceof HTMLInputElement ? field : null;
});

/** @param {Element} el */
function isRow(el) {
  if (el instanceof HTMLFormElement) return false;
  if (el.matches(ROW)) return true;
  if (el.localName === "td" || el.localName === "th" || el.localName === "label") return false;
  // Like siblings are records if each repeats a button, or the same markup under the same class.
  const action = el.querySelector("button, [role=button], input[type=checkbox], input[type=submit]");
  const repeated = likeSiblings(el).some(
    (other) =>
      (action && other.querySelector(action.localName)?.textContent === action.textContent) ||
      (el.classList.length &&
        el.childElementCount > 1 &&
        other.childElementCount === el.childElementCount &&
        other.firstElementChild?.className === el.firstElementChild?.className) ||
      repeats(endOf(el, "lastElementChild"), endOf(other, "lastElementChild")) ||
      repeats(endOf(el, "firstElementChild"), endOf(other, "firstElementChild")) ||
      (shadowOf(el) && shadowOf(other)),
  );
  // The panels that an app is laid out with are alike too.
  return repeated && !el.querySelector(FURNITURE);
}

/** Makes a search that goes from element to element, and caches its answer for each on the way.
 * @param {(el: Element) => Element | null | undefined} answer gives undefined to go on
 * @param {(el: Element) => Element | null} next */
function search(answer, next) {
  const cache = newCache();
  return (/** @type {Element | null} */ start) => {
    dropStaleCaches();
    const path = [];
    /** @type {Element | null | undefined} */
    let found;
    for (let el = start; el && found === undefined; el = found === undefined ? next(el) : el) {
      found = cache.has(el) ? cache.get(el) : answer(el);
      path.push(el);
    }
    for (const step of path) cache.set(step, found ?? null);
    return found ?? null;
  };
}

/** The nearest row around an element that has text of its own. */
export const rowOf = search(
  (el) => (el === document.body ? null : isRow(el) && rowText(el) ? el : undefined),
  parentOf,
);

/** @param {Element | null} el @returns {Element | null} */
export function landmarkOf(el) {
  const own = el && Element.prototype.closest.call(el, LANDMARK);
  const root = el && !own ? Node.prototype.getRootNode.call(el) : null;
  return root instanceof ShadowRoot ? landmarkOf(root.host) : own;
}

/** The heading that an element comes under. What stands aside comes under none of the page's. */
export const headingOf = search(
  (el) => {
    const before = el.previousElementSibling;
    if (!(before instanceof HTMLElement) || before instanceof HTMLFormElement) return undefined;
    if (HEADING.test(before.localName)) return before;
    const wraps = before.localName === "header" || /head|title/.test(before.className);
    return (wraps && before.querySelector("h1, h2, h3, h4")) || undefined;
  },
  (el) => {
    const parent = el.previousElementSibling ? null : parentOf(el);
    return el.previousElementSibling ?? (parent && !matches(parent, ASIDE) ? parent : null);
  },
);

/** @param {Element} heading */
const levelOf = (heading) => Number(heading.localName[1]) || 7;

/** A heading, and those of higher levels that it comes under. @type {(heading: Element) => Element[]} */
export const outlineOf = cached((/** @type {Element} */ heading) => {
  let above = headingOf(heading);
  while (above && levelOf(above) >= levelOf(heading)) above = headingOf(above);
  return above ? [heading, ...outlineOf(above)] : [heading];
});

/** A heading such as "3 items" counts what is under it. @param {Element} heading */
export function headingText(heading) {
  return withoutCounts(tidy(heading.textContent)).replace(/\d+(?= \p{Ll})/gu, "");
}

/** Whether an element shows words that are no label of a control. */
const hasProse = cached((/** @type {Element} */ el) =>
  runsOf(el).some(({ data, parentElement: holder }) => {
    const isLabel = holder && holder !== el && (matches(holder, ACTION_LINK) || store.listeners.has(holder));
    return !isLabel && WORDY.test(data);
  }),
);

/** The nearest element around or before a control that says what the control is about.
 * @param {Element} el */
export function surroundingsOf(el) {
  let inner = el;
  for (let outer; (outer = parentOf(inner)) && !isWholePage(outer); inner = outer) {
    if (hasProse(outer) && (rowText(outer) !== rowText(el) || matches(el, NOT_THE_RECORD))) return outer;
  }
  let before = inner.previousElementSibling;
  for (let steps = 0; before && steps < 5; steps++, before = before.previousElementSibling) {
    if (!matches(before, NOT_THE_RECORD) && hasProse(before)) return before;
  }
  return null;
}

/** @param {Element} el */
export function isWholePage(el) {
  return matches(el, "html, body, main, [role=main]");
}

/** The text node that is the title of the card or the outer row that a list is in, if it has one.
 * @param {Element} row one of the list's */
export function outerTitleOf(row) {
  const outer = rowOf(parentOf(row));
  const title = outer && runsOf(outer).find(({ data }) => LETTER.test(data));
  const isInRow = (/** @type {Element} */ el) =>
    el.parentNode === row.parentNode && el.localName === row.localName && isRow(el);
  return title && !closest(title, isInRow) ? title : null;
}
