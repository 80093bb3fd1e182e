// Which record an element stands for. Frameworks replace nodes without changing their meaning, and
// keep nodes while changing it, so a number is tied to the text around its element as well.
import { touchedSince } from "../dom/activity.js";
import { parentOf, shadowOf } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { likeSiblings } from "../semantics/kinds.js";
import { tidy } from "../text/grammar.js";

const ROW =
  "tr, li, article, [role=row], [role=listitem], [role=option], [role=treeitem], [role=article], [data-id], [data-key]";
// A button's label names an action rather than a record, and often flips when it is used.
const NOT_THE_RECORD =
  "button, select, textarea, script, style, [role=button], [role=combobox], [contenteditable]";
const FURNITURE = "main, [role=main], [role=menubar], [role=feed]";
const HEADING = /^(?:h[1-6]|legend)$/;
const MOST_RUNS = 40;
const FLAT_RECORD = 16;
const LETTER = /\p{L}/u;

/** Answers that hold until the DOM next changes. */
const memo = {
  /** @type {Map<Element, string>} */
  text: new Map(),
  /** @type {Map<Element, Element | null>} */
  heading: new Map(),
  /** @type {Map<Element, Element | null>} */
  row: new Map(),
  /** @type {Map<Node, Map<string, number>>} */
  tally: new Map(),
  /** @type {Map<Element, {ref: WeakRef<Element>, text: string, doubled: boolean, neighbours: string}>} */
  rowFacts: new Map(),
  /** @type {Map<Element, {ref: WeakRef<Element>, text: string, local: boolean}>} */
  headingFacts: new Map(),
};

let address = "";
let memoVersion = 0;

function refreshMemo() {
  if (memoVersion === store.version) return;
  memoVersion = store.version;
  address = "";
  for (const map of Object.values(memo)) map.clear();
}

/** Counts such as "Cart (2)" or "Score: 7" do not change what a thing is. @param {string} text */
function withoutCounts(text) {
  return text.replace(/\(\d+\)|(?<=: ?)\d{1,3}$/g, "");
}

/** The first runs of text in `row`, one a line. @param {Element} row @returns {string} */
function rowText(row) {
  let known = memo.text.get(row);
  if (known !== undefined) return known;
  /** @type {string[]} */
  const runs = [];
  /** @param {Node} parent @param {number} depth */
  function gather(parent, depth) {
    for (let node = parent.firstChild; node && runs.length < MOST_RUNS; node = node.nextSibling) {
      if (node instanceof Text) {
        const run = node.data.trim();
        if (run) runs.push(withoutCounts(run.slice(0, 200)).replaceAll("\n", " "));
      } else if (
        node instanceof Element &&
        !(node instanceof HTMLFormElement && node.length > 20) &&
        depth < 30
      ) {
        if (Element.prototype.matches.call(node, NOT_THE_RECORD)) continue;
        const shadow = shadowOf(node);
        if (shadow instanceof ShadowRoot) gather(shadow, depth + 1);
        gather(node, depth + 1);
      }
    }
  }
  gather(shadowOf(row) ?? row, 0);
  memo.text.set(row, (known = runs.join("\n")));
  return known;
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

/** Records that are laid out flat, as in a grid, have no element of their own. A control that
 * repeats among its siblings belongs to the text between it and the one before.
 * @param {Element} el */
function textSinceRepeat(el) {
  if (el.localName === "a" && (el.getAttribute("href")?.length ?? 0) > 1) return "";
  let text = "";
  let node = el.previousSibling;
  for (let steps = 0; node && steps < FLAT_RECORD; steps++, node = node.previousSibling) {
    if (node instanceof Element && repeats(node, el)) return text.trim();
    text = withoutCounts(node.textContent?.slice(0, 100) ?? "") + text;
  }
  let next = el.nextElementSibling;
  for (let steps = 0; next && steps < FLAT_RECORD; steps++, next = next.nextElementSibling) {
    if (repeats(next, el)) return text.trim();
  }
  return "";
}

/** The first text field of a row that has no text but what its fields hold. @param {Element} el */
export function namingField(el) {
  refreshMemo();
  const row = Element.prototype.closest.call(el, ROW);
  const field =
    row &&
    !LETTER.test(rowText(row)) &&
    row.querySelector("input:not([type]), input[type=text], input[type=email]");
  return field instanceof HTMLInputElement ? field : null;
}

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

/** The nearest row around `el` that has text of its own. @param {Element | null} el
 * @returns {Element | null} */
function rowOf(el) {
  const path = [];
  let row = null;
  for (; el && el !== document.body; el = parentOf(el)) {
    const known = memo.row.get(el);
    if (known !== undefined || (isRow(el) && rowText(el))) {
      row = known === undefined ? el : known;
      break;
    }
    path.push(el);
  }
  for (const step of path) memo.row.set(step, row);
  return row;
}

/** The runs of a row up to its first with a letter in it. @param {string} text */
function leadOf(text) {
  const end = text.indexOf("\n", Math.max(0, text.search(LETTER)));
  return end < 0 ? text : text.slice(0, end);
}

/** @param {Element} el @param {(other: Element) => string} describe */
function neighboursOf(el, describe) {
  return likeSiblings(el).map(describe).join("\0");
}

/** The heading that `start` comes under. @param {Element} start */
function headingOf(start) {
  const path = [];
  /** @type {Element | null} */
  let heading = null;
  for (
    let /** @type {Element | null} */ el = start;
    el && el.localName !== "nav" && el.localName !== "footer";
  ) {
    const known = memo.heading.get(el);
    if (known !== undefined) {
      heading = known;
      break;
    }
    path.push(el);
    /** @type {Element | null} */
    const before = el.previousElementSibling;
    if (before instanceof HTMLElement && !(before instanceof HTMLFormElement)) {
      const wrapped = before.localName === "header" || /head|title/.test(before.className);
      heading = HEADING.test(before.localName)
        ? before
        : wrapped
          ? before.querySelector("h1, h2, h3, h4")
          : null;
      if (heading) break;
    }
    el = before ?? parentOf(el);
  }
  for (const step of path) memo.heading.set(step, heading);
  return heading;
}

/** What a control says, without the cost of a walk. @param {Element} el */
export function labelOf(el) {
  if (
    el instanceof HTMLFormElement ||
    el.matches("input, select, textarea, [role=combobox], [contenteditable]") ||
    el.childElementCount > 10
  ) {
    return "";
  }
  return `${el.getAttribute("aria-label") ?? ""} ${el.textContent.slice(0, 200)}`;
}

/** An anchor within the page is not another page, but a route in the fragment is. */
function pageAddress() {
  return (address ||= /^#[!/]/.test(location.hash) ? location.href : location.pathname + location.search);
}

/** What the identities of all the elements in a row, or under a heading, have in common.
 * @template T @param {Map<Element, T>} known @param {Element} el @param {(el: Element) => T} work */
function once(known, el, work) {
  let facts = known.get(el);
  if (!facts) known.set(el, (facts = work(el)));
  return facts;
}

/** @param {Element} row */
function rowFacts(row) {
  const neighbours = neighboursOf(row, (other) => leadOf(rowText(other)));
  return { ref: new WeakRef(row), text: rowText(row), doubled: hasDouble(row), neighbours };
}

/** @param {Element} heading */
function headingFacts(heading) {
  const section = heading.parentElement;
  const local =
    !!section && section !== document.body && section.localName !== "main" && heading.localName !== "h1";
  return { ref: new WeakRef(heading), text: withoutCounts(tidy(heading.textContent)), local };
}

/** Whether nothing that `identity` was made from has changed since `version`.
 * @param {Identity} identity @param {Element} el @param {number} version */
export function isUntouched(identity, el, version) {
  if (!touchedSince(document, version)) return true;
  refreshMemo();
  /** @param {Node | null | undefined} node */
  const still = (node) => !!node?.isConnected && !touchedSince(node, version);
  const { row, headingNode } = identity;
  return (
    identity.url === pageAddress() &&
    still(el.parentNode?.parentNode) &&
    (!row || still(row.deref()?.parentNode)) &&
    (!headingNode || still(headingNode.deref()))
  );
}

/** @param {Element} el @param {boolean} container whether it is a table, pane or the like
 * @returns {Identity} */
export function identify(el, container) {
  refreshMemo();
  const rowNode = rowOf(container ? parentOf(el) : el);
  const headingNode = headingOf(rowNode ?? el);
  const row = rowNode && once(memo.rowFacts, rowNode, rowFacts);
  const heading = headingNode && once(memo.headingFacts, headingNode, headingFacts);
  const loose = !row && !container;
  return {
    row: row?.ref ?? null,
    rowText: loose ? textSinceRepeat(el) : (row?.text ?? ""),
    doubled: row?.doubled ?? false,
    neighbours: loose
      ? neighboursOf(
          el.previousElementSibling || el.nextElementSibling ? el : (el.parentElement ?? el),
          labelOf,
        )
      : (row?.neighbours ?? ""),
    headingNode: heading?.ref ?? null,
    heading: heading?.text ?? "",
    headingIsLocal: heading?.local ?? false,
    url: pageAddress(),
    label: container ? "" : labelOf(el),
    written: el instanceof HTMLElement && el.isContentEditable ? el.textContent.slice(0, 200).trim() : "",
    href: el.localName === "a" ? el.getAttribute("href") : null,
  };
}

/** Whether another row of the same list reads exactly as this one. @param {Element} row */
function hasDouble(row) {
  const list = row.parentNode;
  if (!list) return false;
  let tally = memo.tally.get(list);
  if (!tally) {
    memo.tally.set(list, (tally = new Map()));
    for (const other of list.children) tally.set(rowText(other), (tally.get(rowText(other)) ?? 0) + 1);
  }
  return (tally.get(rowText(row)) ?? 0) > 1;
}

/** A row whose text changed is the same record only if its start, which must tell it from every
 * other row, and the rows on either side are as they were.
 * @param {Identity} before @param {Element} row */
function editedInPlace(before, row) {
  const [old, fresh] = [before.rowText.split("\n"), rowText(row).split("\n")];
  const changed = old.findIndex((run, index) => run !== fresh[index]);
  const start = `${(changed < 0 ? old : old.slice(0, changed)).join("\n")}\n`;
  if (!LETTER.test(start) || neighboursOf(row, (other) => leadOf(rowText(other))) !== before.neighbours)
    return false;
  return ![...(row.parentNode?.children ?? [])].some(
    (other) => other !== row && `${rowText(other)}\n`.startsWith(start),
  );
}

/** Whether a node that was `before` and is `now` still stands for the same record.
 * @param {Identity} before @param {Identity} now */
export function sameRecord(before, now) {
  if (before.heading !== now.heading && before.heading && now.heading) {
    if (before.url !== now.url || (before.headingIsLocal && !before.row)) return false;
  }
  if (before.row) {
    // A notebook's cell begins with a count of runs and ends with its output. Its code names it.
    if (
      before.written &&
      before.written === now.written &&
      !/\p{L}|^#?\d/u.test(before.rowText.split("\n")[0])
    )
      return true;
    // A label may flip when it is used, but it may also be all that names the record.
    const unsure = before.doubled || now.doubled || before.neighbours !== now.neighbours;
    if (unsure && withoutCounts(before.label) !== withoutCounts(now.label)) return false;
    // The last row of a list may no longer look like one.
    const row = now.row?.deref() ?? before.row.deref();
    const held = before.row.deref();
    if (held?.isConnected && held !== row && rowText(held) === before.rowText) return true;
    return !!row && (rowText(row) === before.rowText || editedInPlace(before, row));
  }
  if (before.rowText && now.rowText && before.rowText !== now.rowText) return false;
  return before.label === now.label || (before.neighbours === now.neighbours && before.href === now.href);
}

/** Whether a new node, `now`, sits in the row or section where `before` did.
 * @param {Identity} before @param {Identity} now */
export function samePlace(before, now) {
  return (
    before.rowText === now.rowText &&
    before.heading === now.heading &&
    before.url === now.url &&
    before.href === now.href
  );
}
