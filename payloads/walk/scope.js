// A scope is the walk's state for one box that it is inside: what the box's descendants inherit, and
// what is left to do when the walk leaves it.

/** @typedef {import("../paint/box.js").Box} Box */
/** The rows and cells of a CSS grid are marked among its children.
 * @typedef {import("../paint/box.js").Child | {mark: "row" | "border" | "end"}} Item */

/** The walk's state for one box. */
export class Scope {
  cursor = "";
  /** Whether the box is within a control's label, so that its text is shown there as a name. */
  labelling = false;
  /** Whether the box is within a declared control, and so is part of that control's name. */
  isInDeclaredControl = false;
  /** Whether the box is within a control that shows no words, whose name says what its icons mean. */
  isInIcon = false;
  /** Whether the box is within something that ARIA calls disabled. */
  disabled = false;
  struck = false;
  /** Whether a style may change the case of the box's text. */
  transformed = false;
  /** How many more levels down an ancestor's click listener may be meant for. */
  delegationLevels = 0;
  /** The box's `white-space-collapse`, or null until that is needed. @type {string | null} */
  whiteSpace = null;
  /** These are the children to visit, and the index of the next. @type {Item[]} */
  items = [];
  at = 0;
  /** The mark that lines began with before the box was entered. */
  lead = "";
  /** The list item that the box is in, and that item's depth. @type {{box: Box, depth: number} | null} */
  listItem = null;
  /** @type {import("../text/tables.js").Table | null} */
  table = null;
  /** Whether the box is a table's row. */
  row = false;
  /** Whether the box is a row, or is within one but in none of its cells. */
  betweenCells = false;
  /** Where the output of this cell began, if it may span rows or columns.
   * @type {import("../text/lines.js").Mark | null} */
  spanning = null;
  /** Whether the box begins and ends a line, as a row of data or an alert does. */
  ownLine = false;
  /** How many lines and groups there were before the box's content. */
  lines = 0;
  groups = 0;
  /** The first and the last of the box's visible children, which `sibling` chains together.
   * @type {Scope | null} */
  first = null;
  /** @type {Scope | null} */
  last = null;
  /** @type {Scope | null} */
  sibling = null;
  children = 0;
  /** How many of the box's own text nodes have words in them, counted up to two. */
  prose = 0;
  /** How many characters the box wrote. The fields below bound its lines, parts and controls. */
  length = 0;
  fromLine = 0;
  fromPart = 0;
  toLine = 0;
  toPart = 0;
  fromControl = 0;
  toControl = 0;
  /** @type {import("./gather.js").Opened | null} */
  control = null;
  /** @type {ReturnType<import("./gather.js").Gatherer["openGroup"]> | null} */
  group = null;

  /** @param {Box} box @param {Scope | null} outer */
  constructor(box, outer) {
    this.box = box;
    this.outer = outer;
    this.cursor = outer?.cursor ?? box.style.cursor;
    if (!outer) return;
    this.labelling = outer.labelling;
    this.isInDeclaredControl = outer.isInDeclaredControl;
    this.isInIcon = outer.isInIcon;
    this.disabled = outer.disabled;
    this.struck = outer.struck;
    this.transformed = outer.transformed;
    this.whiteSpace = outer.whiteSpace;
    this.listItem = outer.listItem;
    this.table = outer.table;
    this.betweenCells = outer.betweenCells;
    this.delegationLevels = outer.delegationLevels - 1;
  }

  /** Appends a child to the chain of visible children. @param {Scope} child */
  appendChild(child) {
    if (this.last) this.last.sibling = child;
    else this.first = child;
    this.last = child;
    this.children++;
  }
}
