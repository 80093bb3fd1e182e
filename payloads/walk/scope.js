// An element that the walk is inside: what it hands down, and what is left to do on the way out.

// How an element sits in its line. Numbers compare faster than the strings that styles give.
export const BOXLESS = 0;
export const INLINE = 1;
export const INLINE_BOX = 2;
export const BLOCK = 3;
export const FLEX = 4;
export const LIST_ITEM = 5;
export const NONE = 6;

const displays = new Map([
  ["contents", BOXLESS],
  ["inline", INLINE],
  ["flex", FLEX],
  ["list-item", LIST_ITEM],
  ["none", NONE],
]);

/** @param {string} value */
export function displayOf(value) {
  let display = displays.get(value);
  if (display === undefined)
    displays.set(value, (display = /^(?:inline|table-cell|ruby|math)/.test(value) ? INLINE_BOX : BLOCK));
  return display;
}

export class Scope {
  cursor = "";
  /** Whether its text is hidden, or shown elsewhere as a name. */
  mute = false;
  /** Whether it is walked only for what shows itself again inside it. */
  hidden = false;
  /** Whether it is within the label of a control. */
  labelling = false;
  /** Whether it is within a declared control, and so part of its name. */
  named = false;
  /** Whether it is within a canvas, which draws none of what it holds. */
  fallback = false;
  /** Whether it is within something that ARIA calls disabled. */
  disabled = false;
  struck = false;
  /** Whether a style may change the case of its text. */
  transformed = false;
  /** Whether a style may give it ::before and ::after. */
  decorated = false;
  /** How many more levels a click listener above may be meant for. */
  reach = 0;
  /** Whether its children are known to be drawn, unless they hide themselves. */
  draws = false;
  depth = 0;
  /** Whether its spaces and line breaks are kept, if that is known yet. @type {string | null} */
  whiteSpace = null;
  /** The child to visit next. @type {Node | null} */
  next = null;
  /** Its children, in reverse, where they are not simply siblings. @type {Node[] | null} */
  listed = null;
  /** The line's mark from before it was entered. */
  lead = "";
  /** @type {import("../text/tables.js").Table | null} */
  table = null;
  /** Whether it is a row, and whether it is within one but in none of its cells. */
  row = false;
  betweenCells = false;
  /** Where a cell that may span began. @type {import("../text/lines.js").Mark | null} */
  spanning = null;
  ownLine = false;
  /** How many lines and groups there were before it. */
  lines = 0;
  groups = 0;
  tag = "";
  flags = 0;
  /** Its class and style attributes. @type {string | null} */
  classes = null;
  /** @type {string | null} */
  inline = null;
  /** Its visible children, as a chain. @type {Scope | null} */
  first = null;
  /** @type {Scope | null} */
  last = null;
  /** @type {Scope | null} */
  sibling = null;
  children = 0;
  /** How many of its own text nodes have words in them. */
  prose = 0;
  /** How many characters it wrote, and where: lines and parts, and which of the walk's controls. */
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
  /** When its style may last have changed, on the clock of steadiness.js; Infinity for at any time. */
  restyledAt = 0;
  /** Set if what is found in it may be kept.
   * @type {{context: string, before: import("./reuse.js").Counts} | null} */
  keeping = null;

  /** @param {Element} el safe to ask anything of @param {Element} real the node itself
   * @param {CSSStyleDeclaration} style @param {number} display @param {Scope | null} outer */
  constructor(el, real, style, display, outer) {
    this.el = el;
    this.real = real;
    this.style = style;
    this.display = display;
    this.outer = outer;
    this.cursor = outer?.cursor ?? style.cursor;
    if (!outer) return;
    this.labelling = outer.labelling;
    this.named = outer.named;
    this.fallback = outer.fallback;
    this.disabled = outer.disabled;
    this.struck = outer.struck;
    this.transformed = outer.transformed;
    this.whiteSpace = outer.whiteSpace;
    this.table = outer.table;
    this.betweenCells = outer.betweenCells;
    this.reach = outer.reach - 1;
    this.depth = outer.depth + 1;
  }

  /** @param {Scope} child */
  adopt(child) {
    if (this.last) this.last.sibling = child;
    else this.first = child;
    this.last = child;
    this.children++;
  }
}
