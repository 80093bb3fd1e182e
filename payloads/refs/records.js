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
// A lone arrow turns when its row is opened or its column is sorted, and names no record either.
const NAMING_TEXT = /[^\s▲-◅›❯⌄]/;
const ACTION_LINK = "a:not([href]), a[href='#'], a[href^='javascript:'], [role=link]";
const PAGE_LAYOUT = "main, [role=main], [role=menubar], [role=feed]";
const ASIDE = "nav, footer, aside, dialog, [role=navigation], [role=complementary], [role$=dialog]";
const LANDMARK = `${ASIDE}, main, [role=main], [role=menu], [role=listbox]`;
const HEADING = /^(?:h[1-6]|legend)$/;
const MAX_RUNS = 40;
const MAX_FLAT_RECORD_NODES = 16;

/** @type {Map<unknown, unknown>[]} */
const caches = [];
let cachedAt = 0;

/** Caches what `compute` gives for each node until the DOM next changes.
 * @template {Node} K @template V @param {(node: K) => V} compute @returns {(node: K) => V} */
export function cached(compute) {
  const cache = newCache();
  return (node) => {
    dropStaleCaches();
    if (!cache.has(node)) cache.set(node, compute(node));
    return cache.get(node);
  };
}

/** Returns a map that is emptied whenever the DOM has changed. @returns {Map<Node, any>} */
function newCache() {
  const cache = new Map();
  caches.push(cache);
  return cache;
}

/** Empties every cache if the DOM has changed since they were last emptied. */
function dropStaleCaches() {
  if (cachedAt === store.version) return;
  cachedAt = store.version;
  for (const cache of caches) cache.clear();
}

/** Removes counts such as those of "Cart (2)" and "Score: 7", which do not change what a thing is.
 * @param {string} text */
export function withoutCounts(text) {
  return text.replace(/\(\d+\)|(?<=: ?)\d{1,3}$/g, "");
}

/** Returns the first text nodes in an element, apart from its arrows and the labels of its buttons. */
export const textNodesOf = cached((/** @type {Element} */ row) => {
  /** @type {Text[]} */
  const runs = [];
  /** @param {Node} parent @param {number} depth */
  function collect(parent, depth) {
    for (let node = parent.firstChild; node && runs.length < MAX_RUNS; node = node.nextSibling) {
      if (node instanceof Text) {
        if (NAMING_TEXT.test(node.data)) runs.push(node);
      } else if (
        node instanceof Element &&
        !(node instanceof HTMLFormElement && node.length > 20) &&
        depth < 30
      ) {
        if (matches(node, NOT_THE_RECORD)) continue;
        const shadow = shadowOf(node);
        if (shadow instanceof ShadowRoot) collect(shadow, depth + 1);
        collect(node, depth + 1);
      }
    }
  }
  collect(shadowOf(row) ?? row, 0);
  return runs;
});

/** Returns the start of a text node on one line, without counts. @param {Text} run */
export const recordTextOf = (run) => withoutCounts(run.data.trim().slice(0, 200)).replaceAll("\n", " ");

/** Returns the first runs of text in a row, one a line. */
export const rowText = cached((/** @type {Element} */ row) => textNodesOf(row).map(recordTextOf).join("\n"));

/** Returns the runs of a row's text up to its first with a letter in it. @param {string} text */
export function leadOf(text) {
  const end = text.indexOf("\n", Math.max(0, text.search(LETTER)));
  return end < 0 ? text : text.slice(0, end);
}

/** Returns the innermost element at one end of `el`.
 * @param {Element} el @param {"firstElementChild" | "lastElementChild"} end */
function innermostAtEnd(el, end) {
  let inner = el[end];
  for (let depth = 0; inner?.[end] && depth < 5; depth++) inner = inner[end];
  return inner;
}

/** Returns whether two elements are copies of one clickable control, with the same tag, class and text.
 * @param {Element | null} first @param {Element | null} second */
function isSameControl(first, second) {
  if (!first || first.localName !== second?.localName || first.className !== second.className) return false;
  const isOperable =
    store.listeners.has(first) ||
    first.closest("a, button, [role=button]") ||
    getComputedStyle(first).cursor === "pointer";
  return !!isOperable && first.textContent === second.textContent;
}

/** Returns whether a link leads somewhere, so that its address tells it from others. @param {Element} el */
export function hasAddress(el) {
  return el.localName === "a" && !matches(el, ACTION_LINK);
}

/** Returns the text between a control and the previous copy of it among its siblings, or "" if it is not
 * repeated. Records that are laid out flat, as in a grid, have no element of their own, so that text is the
 * control's record. @param {Element} el */
export function textSinceRepeat(el) {
  /** @param {Element} other */
  const isRepeat = (other) =>
    isSameControl(other, el) && (!!el.textContent || other.innerHTML === el.innerHTML);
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

/** Returns the first text field of the row around `el` if the row's text has no letters, so that the field's
 * value is what identifies the row. Otherwise returns null. @param {Element} el */
export function namingField(el) {
  const row = Element.prototype.closest.call(el, ROW);
  return row && namingFieldIn(row);
}

const namingFieldIn = cached((/** @type {Element} */ row) => {
  const field =
    !LETTER.test(rowText(row)) && row.querySelector("input:not([type]), input[type=text], input[type=email]");
  return field instanceof HTMLInputElement ? field : null;
});

/** Returns whether an element is one record of a list, by its markup or by its likeness to its siblings.
 * @param {Element} el */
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
      isSameControl(innermostAtEnd(el, "lastElementChild"), innermostAtEnd(other, "lastElementChild")) ||
      isSameControl(innermostAtEnd(el, "firstElementChild"), innermostAtEnd(other, "firstElementChild")) ||
      (shadowOf(el) && shadowOf(other)),
  );
  // The panels that an app is laid out with are alike too.
  return repeated && !el.querySelector(PAGE_LAYOUT);
}

/** Makes a search that goes from element to element, and caches its answer for each on the way.
 * @param {(el: Element) => Element | null | undefined} answer gives undefined to go on
 * @param {(el: Element) => Element | null} next */
function cachedSearch(answer, next) {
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

/** Returns the nearest row around an element that has text of its own. */
export const rowOf = cachedSearch(
  (el) => (el === document.body ? null : isRow(el) && rowText(el) ? el : undefined),
  parentOf,
);

/** Returns the nearest landmark, menu or listbox around an element, even outside its shadow root.
 * @param {Element | null} el @returns {Element | null} */
export function landmarkOf(el) {
  const own = el && Element.prototype.closest.call(el, LANDMARK);
  const root = el && !own ? Node.prototype.getRootNode.call(el) : null;
  return root instanceof ShadowRoot ? landmarkOf(root.host) : own;
}

/** Returns the heading that an element comes under. Navigation, footers, asides and dialogs come under
 * none of the page's. */
export const headingOf = cachedSearch(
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

/** Returns a heading's level. A <legend> ranks below them all. @param {Element} heading */
const levelOf = (heading) => Number(heading.localName[1]) || 7;

/** Returns a heading, and then the headings of higher levels that it comes under.
 * @type {(heading: Element) => Element[]} */
export const outlineOf = cached((/** @type {Element} */ heading) => {
  let above = headingOf(heading);
  while (above && levelOf(above) >= levelOf(heading)) above = headingOf(above);
  return above ? [heading, ...outlineOf(above)] : [heading];
});

/** Returns a heading's text without counts, since a heading such as "3 items" counts what is under it.
 * @param {Element} heading */
export function headingText(heading) {
  return withoutCounts(tidy(heading.textContent)).replace(/\d+(?= \p{Ll})/gu, "");
}

/** Returns whether an element shows words that are no label of a control. */
const hasProse = cached((/** @type {Element} */ el) =>
  textNodesOf(el).some(({ data, parentElement: holder }) => {
    const isLabel = holder && holder !== el && (matches(holder, ACTION_LINK) || store.listeners.has(holder));
    return !isLabel && WORDY.test(data);
  }),
);

/** Returns the nearest element around or before a control that says what the control is about.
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

/** Returns the text node that is the title of the card or the outer row that a list is in, if it has one.
 * @param {Element} row any row of the list */
export function outerTitleOf(row) {
  const outer = rowOf(parentOf(row));
  const title = outer && textNodesOf(outer).find(({ data }) => LETTER.test(data));
  const isInRow = (/** @type {Element} */ el) =>
    el.parentNode === row.parentNode && el.localName === row.localName && isRow(el);
  return title && !closest(title, isInRow) ? title : null;
}
