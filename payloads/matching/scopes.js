// Works out which of a name's matches belong with an anchor: the B of `A >> B`.
import { childrenOf, closest, contains, matches, parentOf, styleOf } from "../dom/flat_tree.js";
import { isWholePage } from "../refs/records.js";
import { INTERACTIVE } from "../semantics/kinds.js";
import { WORDY } from "../text/grammar.js";
import { CELL } from "../text/tables.js";
import { boxesOf, onOneLine, textNodesIn } from "./pieces.js";

const ROW = "tr, li, article, [role=row], [role=listitem], [role=option], [role=treeitem], [role=article]";
const SECTION = `${ROW}, section, fieldset, form, details, dialog, [role=region], [role=group], [role$=dialog]`;
const HEADING = "h1, h2, h3, h4, h5, h6, [role=heading], dt";
// Things that are taller than this stand side by side as columns, and not as the parts of a row.
const MAX_ROW_PIXELS = 120;
const MAX_SIBLINGS = 30;

/** @param {Node} node */
function boxOf(node) {
  const own = node instanceof Element ? Element.prototype.getBoundingClientRect.call(node) : null;
  return own?.height ? own : (boxesOf(node)[0] ?? new DOMRect());
}

/** @param {Node} outer @param {Node} inner */
const holds = (outer, inner) => outer === inner || (outer instanceof Element && contains(outer, inner));

/** @param {Node} node */
const isDeclaredRow = (node) => node instanceof Element && matches(node, ROW);

/** Rows may differ in the classes that give their state. @param {Element} one @param {Element} other */
function looksAlike(one, other) {
  if (one.localName !== other.localName) return false;
  const [classes, others] = [one.classList, other.classList];
  return (!classes.length && !others.length) || [...classes].some((name) => others.contains(name));
}

/** Whether `other` has words where `row` has the anchor, and so is a record of the same sort.
 * @param {Element} other @param {Element} row @param {Node} anchor @param {Element} [except] */
function hasPeer(other, row, anchor, except) {
  /** @type {Element[]} */
  const path = [];
  for (let el = closest(anchor, () => true); el && el !== row; el = parentOf(el)) path.unshift(el);
  let found = [other];
  for (const step of path) {
    const children = found.flatMap((el) => [...childrenOf(el)]);
    found = children
      .filter((el) => el instanceof Element && el.localName === step.localName)
      .map((el) => /** @type {Element} */ (el));
  }
  /** @param {Element} el */
  const isApart = (el) => el === except || matches(el, INTERACTIVE);
  return found.some(
    (el) =>
      el !== except &&
      (matches(el, "input") || textNodesIn(el, isApart).some(({ data }) => WORDY.test(data))),
  );
}

/** The elements on either side of `el`. @param {Element} el */
function siblingsOf(el) {
  const parent = parentOf(el);
  const all = parent ? [...childrenOf(parent)].filter((node) => node instanceof Element) : [];
  const at = all.indexOf(el);
  return all.slice(Math.max(0, at - MAX_SIBLINGS), at + MAX_SIBLINGS).filter((other) => other !== el);
}

/** Whether an element is one of several records of a sort. @param {Element} el @param {Node} anchor */
function isRepeated(el, anchor) {
  return siblingsOf(el).some((other) => looksAlike(el, other) && hasPeer(other, el, anchor));
}

/** Whether like elements are the cells or the lines of one record, rather than records themselves.
 * @param {Element} el @param {Node} anchor */
function isPartOfRecord(el, anchor) {
  const parent = parentOf(el);
  if (!parent || isDeclaredRow(el)) return false;
  if (matches(el, CELL) || matches(parent, "tr, [role=row]")) return true;
  if (!el.classList.length && isDeclaredRow(parent)) return true;
  /** @param {Element} row */
  const columnsOf = (row) => [...row.children].map((cell) => Math.round(boxOf(cell).left)).join();
  const isOneLine = siblingsOf(el).every((other) => onOneLine(boxOf(el), boxOf(other)));
  return siblingsOf(parent).some(
    (row) =>
      looksAlike(parent, row) &&
      row.childElementCount === parent.childElementCount &&
      hasPeer(row, parent, anchor) &&
      (isOneLine
        ? columnsOf(row) === columnsOf(parent)
        : !el.classList.length && parent.classList.length > 0),
  );
}

/** Whether an element is the row or the card of the anchor. @param {Node} node @param {Node} anchor */
function isRecord(node, anchor) {
  return (
    isDeclaredRow(node) ||
    (node instanceof Element && isRepeated(node, anchor) && !isPartOfRecord(node, anchor))
  );
}

/** The innermost row or card around an element, if it is in one. @param {Element} anchor */
export function recordAround(anchor) {
  const found = closest(anchor, (el) => isWholePage(el) || isRecord(el, anchor));
  return found && !isWholePage(found) ? found : null;
}

/** @param {Node} node @returns {number} 0 if it is no heading, and does not just wrap one */
function headingLevel(node) {
  if (!(node instanceof Element)) return 0;
  const heading = matches(node, HEADING) ? node : Element.prototype.querySelector.call(node, HEADING);
  if (!heading || heading.textContent.trim() !== node.textContent.trim()) return 0;
  return Number(heading.ariaLevel ?? heading.localName[1]) || 7;
}

/** The siblings that come under the same heading as `child`, or under `child` if that is one.
 * @param {Node} child @param {Node[]} siblings */
function sectionOf(child, siblings) {
  const [at, own] = [siblings.indexOf(child), headingLevel(child)];
  /** @param {Node} node */
  const begins = (node) => node.nodeName === "HR" || (headingLevel(node) || Infinity) <= (own || 7);
  const earlier = siblings.slice(0, at + 1).filter(begins);
  // What comes before the only heading of a card is the card's too.
  const start =
    earlier.length > 1 || siblings.slice(at + 1).some(begins)
      ? siblings.indexOf(earlier.at(-1) ?? siblings[0])
      : 0;
  const end = siblings.findIndex((node, index) => index > at && begins(node));
  return new Set(siblings.slice(start, end < 0 ? undefined : end));
}

/** @param {Element} el */
function isPainted(el) {
  const { borderTopWidth, borderLeftWidth, boxShadow, backgroundColor } = styleOf(el);
  const hasBorder = parseFloat(borderTopWidth) > 0 || parseFloat(borderLeftWidth) > 0;
  return hasBorder || boxShadow !== "none" || backgroundColor !== "rgba(0, 0, 0, 0)";
}

/** One step out from the anchor: from `child`, which holds it, to the rest of `parent`. */
class Level {
  /** @param {Node} anchor @param {Node} child @param {Element} parent */
  constructor(anchor, child, parent) {
    this.anchor = anchor;
    this.child = child;
    this.parent = parent;
    this.siblings = [...childrenOf(parent)];
  }

  /** The child of `parent` that holds an element. @param {Element} el */
  branchOf(el) {
    return closest(el, (outer) => outer === this.parent || parentOf(outer) === this.parent) ?? el;
  }

  /** @param {Element} el */
  isOnAnchorsLine(el) {
    const isLow = [this.child, this.branchOf(el)].every((node) => boxOf(node).height <= MAX_ROW_PIXELS);
    return isLow && onOneLine(boxOf(this.child), boxOf(el));
  }

  /** Whether an element is in a row beside the anchor's, or on the line of another such label.
   * @param {Element} el */
  isInSiblingRow(el) {
    const { anchor, child } = this;
    const branch = this.branchOf(el);
    if (branch === this.parent) return false;
    if (isDeclaredRow(child) && isDeclaredRow(branch)) return true;
    if (child instanceof Element && isPartOfRecord(child, anchor)) return false;
    if (child instanceof Element && looksAlike(child, branch) && hasPeer(branch, child, anchor, el))
      return true;
    if (this.isOnAnchorsLine(el)) return false;
    /** @param {Node} node */
    const isLikeChild = (node) =>
      child instanceof Element ? node instanceof Element && looksAlike(child, node) : node instanceof Text;
    const at = this.siblings.indexOf(branch);
    return this.siblings
      .slice(Math.max(0, at - 8), at + 8)
      .filter(
        (node) => node !== child && node !== branch && isLikeChild(node) && WORDY.test(`${node.textContent}`),
      )
      .some((label) => onOneLine(boxOf(label), boxOf(el)));
  }

  /** Whether a person would take an element beside `child` to go with the anchor.
   * @param {Element} el @param {boolean} hasLeftRecord */
  belongs(el, hasLeftRecord) {
    const { anchor, child, parent } = this;
    if (el === parent) return true;
    const isPage = isWholePage(parent);
    if (!isPage && (matches(parent, SECTION) || isRepeated(parent, anchor))) return true;
    if (this.isOnAnchorsLine(el) || headingLevel(child)) return true;
    if (isPage || hasLeftRecord) return false;
    const branch = this.branchOf(el);
    const hasLabel =
      branch !== el && textNodesIn(branch, (inner) => inner === el || matches(inner, INTERACTIVE)).length > 0;
    return !hasLabel || isPainted(parent) || !!closest(anchor, (outer) => matches(outer, HEADING));
  }
}

/** Rows within the anchor's row have controls of their own.
 * @template {{el: Element}} T @param {T[]} found @param {Node} anchor */
function ownRowFirst(found, anchor) {
  const row = closest(anchor, isDeclaredRow);
  const own = found.filter(({ el }) => closest(el, isDeclaredRow) === row);
  return own.length ? own : found;
}

/** Those that are inside the anchor. @template {{el: Element}} T @param {Node} anchor @param {T[]} found */
export function inside(anchor, found) {
  return found.filter(({ el }) => el !== anchor && holds(anchor, el));
}

/** Those that are inside the anchor, or else in the nearest row, card or section around it. None if
 * they are of a sort that the rows beside the anchor's have, and its own row lacks.
 * @template {{el: Element}} T @param {Node} anchor @param {T[]} found
 * @param {boolean} mayLeaveRecord whether to look beyond the anchor's own row or card @returns {T[]} */
export function nearestTo(anchor, found, mayLeaveRecord) {
  const inner = inside(anchor, found);
  if (inner.length) return isDeclaredRow(anchor) ? ownRowFirst(inner, anchor) : inner;
  let hasLeftRecord = false;
  for (let child = anchor, parent; found.length && (parent = parentOf(child)); child = parent) {
    if (child instanceof Element && isWholePage(child)) break;
    const level = new Level(anchor, child, parent);
    const [from, to] = [child, parent];
    const beside = found.filter(({ el }) => holds(to, el) && !holds(from, el));
    const others = beside.filter(({ el }) => !level.isInSiblingRow(el));
    const onLine = others.filter(({ el }) => el !== to && level.isOnAnchorsLine(el));
    if (onLine.length) return onLine;
    if (others.length < beside.length) return [];
    // A label that is like the texts beside it is not thereby a record.
    hasLeftRecord ||=
      isRecord(child, anchor) &&
      (isDeclaredRow(child) || textNodesIn(/** @type {Element} */ (child)).length > 1);
    if (hasLeftRecord && !mayLeaveRecord) return [];
    if (!others.length) continue;
    const section = sectionOf(child, level.siblings);
    const near = others.filter(({ el }) => el === to || section.has(level.branchOf(el)));
    return ownRowFirst(
      near.filter(({ el }) => level.belongs(el, hasLeftRecord)),
      anchor,
    );
  }
  return [];
}
