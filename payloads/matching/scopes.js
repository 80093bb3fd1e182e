// For a target `A >> B`, works out which matches of B belong with the element that A has matched, the anchor.
// A record is one of a series of like items, such as a row or a card.
import { childrenOf, closest, contains, matches, parentOf, styleOf } from "../dom/flat_tree.js";
import { isWholePage } from "../refs/records.js";
import { INTERACTIVE } from "../semantics/kinds.js";
import { WORDY } from "../text/grammar.js";
import { CELL } from "../text/tables.js";
import { boxesOf, onOneLine, textNodesIn } from "./pieces.js";

const ROW = "tr, li, article, [role=row], [role=listitem], [role=option], [role=treeitem], [role=article]";
const SECTION = `${ROW}, section, fieldset, form, details, dialog, [role=region], [role=group], [role$=dialog]`;
const HEADING = "h1, h2, h3, h4, h5, h6, [role=heading], dt";
// Elements that are side by side and taller than this are columns of the layout, and not parts of one row.
const MAX_ROW_PIXELS = 120;
const MAX_SIBLINGS = 30;

/** Returns a node's bounding box, or the first box of its content if it has no height of its own.
 * @param {Node} node */
function boxOf(node) {
  const own = node instanceof Element ? Element.prototype.getBoundingClientRect.call(node) : null;
  return own?.height ? own : (boxesOf(node)[0] ?? new DOMRect());
}

/** @param {Node} outer @param {Node} inner */
const containsNode = (outer, inner) =>
  outer === inner || (outer instanceof Element && contains(outer, inner));

/** @param {Node} node */
const isDeclaredRow = (node) => node instanceof Element && matches(node, ROW);

/** Returns whether two elements have the same tag, and share a class or have none. Rows may differ in the
 * classes that give their state.
 * @param {Element} a @param {Element} b */
function looksAlike(a, b) {
  if (a.localName !== b.localName) return false;
  const [classes, others] = [a.classList, b.classList];
  return (!classes.length && !others.length) || [...classes].some((name) => others.contains(name));
}

/** Returns whether `other` is a record of the same sort as `row`: the path of tags that leads from `row` to
 * the anchor leads, in `other`, to an input or to text outside any control. `except` is an element to ignore.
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
  const isExcluded = (el) => el === except || matches(el, INTERACTIVE);
  return found.some(
    (el) =>
      el !== except &&
      (matches(el, "input") || textNodesIn(el, isExcluded).some(({ data }) => WORDY.test(data))),
  );
}

/** Returns the nearest sibling elements on either side of `el`. @param {Element} el */
function siblingsOf(el) {
  const parent = parentOf(el);
  const all = parent ? [...childrenOf(parent)].filter((node) => node instanceof Element) : [];
  const at = all.indexOf(el);
  return all.slice(Math.max(0, at - MAX_SIBLINGS), at + MAX_SIBLINGS).filter((other) => other !== el);
}

/** Returns whether an element has a sibling with the same look and structure.
 * @param {Element} el @param {Node} anchor */
function isRepeated(el, anchor) {
  return siblingsOf(el).some((other) => looksAlike(el, other) && hasPeer(other, el, anchor));
}

/** Returns whether `el` and its similar siblings are the cells or lines of one record, rather than records
 * themselves.
 * @param {Element} el @param {Node} anchor */
function isPartOfRecord(el, anchor) {
  const parent = parentOf(el);
  if (!parent || isDeclaredRow(el)) return false;
  if (matches(el, CELL) || matches(parent, "tr, [role=row]")) return true;
  if (!el.classList.length && isDeclaredRow(parent)) return true;
  /** @param {Element} row */
  const columnsOf = (row) => [...row.children].map((cell) => Math.round(boxOf(cell).left)).join();
  // Otherwise the parent must have a look-alike sibling. Parts on one line must then form the same columns in
  // both, and stacked parts must have no class while the parent has one.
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

/** Returns whether a node is a record (a row or a card) around the anchor.
 * @param {Node} node @param {Node} anchor */
function isRecord(node, anchor) {
  return (
    isDeclaredRow(node) ||
    (node instanceof Element && isRepeated(node, anchor) && !isPartOfRecord(node, anchor))
  );
}

/** Returns the innermost row or card around an element, or null. @param {Element} anchor */
export function recordAround(anchor) {
  const found = closest(anchor, (el) => isWholePage(el) || isRecord(el, anchor));
  return found && !isWholePage(found) ? found : null;
}

/** Returns the level of the heading that a node is or merely wraps, 7 if that heading has no level, or 0 for
 * anything else.
 * @param {Node} node @returns {number} */
function headingLevel(node) {
  if (!(node instanceof Element)) return 0;
  const heading = matches(node, HEADING) ? node : Element.prototype.querySelector.call(node, HEADING);
  if (!heading || heading.textContent.trim() !== node.textContent.trim()) return 0;
  return Number(heading.ariaLevel ?? heading.localName[1]) || 7;
}

/** Returns the siblings that come under the same heading as `child`, or under `child` if it is a heading.
 * @param {Node} child @param {Node[]} siblings */
function sectionOf(child, siblings) {
  const [at, own] = [siblings.indexOf(child), headingLevel(child)];
  /** @param {Node} node */
  const beginsSection = (node) => node.nodeName === "HR" || (headingLevel(node) || Infinity) <= (own || 7);
  const earlier = siblings.slice(0, at + 1).filter(beginsSection);
  // If there is only one heading, as in a card, the siblings before it belong to its section too.
  const start =
    earlier.length > 1 || siblings.slice(at + 1).some(beginsSection)
      ? siblings.indexOf(earlier.at(-1) ?? siblings[0])
      : 0;
  const end = siblings.findIndex((node, index) => index > at && beginsSection(node));
  return new Set(siblings.slice(start, end < 0 ? undefined : end));
}

/** Returns whether an element has a border, a shadow or a background colour. @param {Element} el */
function hasVisibleBox(el) {
  const { borderTopWidth, borderLeftWidth, boxShadow, backgroundColor } = styleOf(el);
  const hasBorder = parseFloat(borderTopWidth) > 0 || parseFloat(borderLeftWidth) > 0;
  return hasBorder || boxShadow !== "none" || backgroundColor !== "rgba(0, 0, 0, 0)";
}

/** One step of the search outwards from the anchor: from `child`, which holds the anchor, to the rest of
 * `parent`. */
class Level {
  /** @param {Node} anchor @param {Node} child @param {Element} parent */
  constructor(anchor, child, parent) {
    this.anchor = anchor;
    this.child = child;
    this.parent = parent;
    this.siblings = [...childrenOf(parent)];
  }

  /** Returns the child of `parent` that holds an element. @param {Element} el */
  branchOf(el) {
    return closest(el, (outer) => outer === this.parent || parentOf(outer) === this.parent) ?? el;
  }

  /** Returns whether `el` is drawn level with `child`, and neither is part of a tall column.
   * @param {Element} el */
  isOnAnchorsLine(el) {
    const isShort = [this.child, this.branchOf(el)].every((node) => boxOf(node).height <= MAX_ROW_PIXELS);
    return isShort && onOneLine(boxOf(this.child), boxOf(el));
  }

  /** Returns whether an element is in a row beside the anchor's, or on the line of another label like the
   * anchor.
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

  /** Returns whether a person would take an element beside `child` to go with the anchor. `hasLeftRecord`
   * says that the search has already gone outside the anchor's own row or card.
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
    // An element with a label of its own goes with that, unless a drawn box or a heading ties it to the
    // anchor.
    return !hasLabel || hasVisibleBox(parent) || !!closest(anchor, (outer) => matches(outer, HEADING));
  }
}

/** Returns the matches in the anchor's own row if there are any, and otherwise all of them. Nested rows have
 * controls of their own.
 * @template {{el: Element}} T @param {T[]} found @param {Node} anchor */
function preferOwnRow(found, anchor) {
  const row = closest(anchor, isDeclaredRow);
  const own = found.filter(({ el }) => closest(el, isDeclaredRow) === row);
  return own.length ? own : found;
}

/** Returns the matches that are inside the anchor.
 * @template {{el: Element}} T @param {Node} anchor @param {T[]} found */
export function filterInside(anchor, found) {
  return found.filter(({ el }) => el !== anchor && containsNode(anchor, el));
}

/** Returns the matches that are inside the anchor, or else in the nearest row, card or section around it.
 * Returns none if the neighbouring rows have a match and the anchor's own row does not.
 * @template {{el: Element}} T @param {Node} anchor @param {T[]} found
 * @param {boolean} mayLeaveRecord whether to look beyond the anchor's own row or card @returns {T[]} */
export function nearestTo(anchor, found, mayLeaveRecord) {
  const inner = filterInside(anchor, found);
  if (inner.length) return isDeclaredRow(anchor) ? preferOwnRow(inner, anchor) : inner;
  let hasLeftRecord = false;
  for (let child = anchor, parent; found.length && (parent = parentOf(child)); child = parent) {
    if (child instanceof Element && isWholePage(child)) break;
    const level = new Level(anchor, child, parent);
    const [from, to] = [child, parent];
    const beside = found.filter(({ el }) => containsNode(to, el) && !containsNode(from, el));
    const others = beside.filter(({ el }) => !level.isInSiblingRow(el));
    const onLine = others.filter(({ el }) => el !== to && level.isOnAnchorsLine(el));
    if (onLine.length) return onLine;
    if (others.length < beside.length) return [];
    // A lone label does not count as a record merely because it looks like the texts beside it.
    hasLeftRecord ||=
      isRecord(child, anchor) &&
      (isDeclaredRow(child) || textNodesIn(/** @type {Element} */ (child)).length > 1);
    if (hasLeftRecord && !mayLeaveRecord) return [];
    if (!others.length) continue;
    const section = sectionOf(child, level.siblings);
    const near = others.filter(({ el }) => el === to || section.has(level.branchOf(el)));
    return preferOwnRow(
      near.filter(({ el }) => level.belongs(el, hasLeftRecord)),
      anchor,
    );
  }
  return [];
}
