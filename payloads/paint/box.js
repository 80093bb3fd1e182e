// Defines a box, which is one element's node in the tree of what is painted.
import { CLASS, ROLE, STYLE, attributeFlags, roleAttribute } from "../dom/attributes.js";
import { styleOf, unclobbered } from "../dom/flat_tree.js";

// These stand for values of `display`, since numbers compare faster than strings. BOXLESS is `contents`, and
// INLINE_BOX is `inline-block`, a table cell or the like. BLOCK up to LIST_ITEM are block-level.
export const BOXLESS = 0;
export const INLINE = 1;
export const INLINE_BOX = 2;
export const BLOCK = 3;
export const FLEX = 4;
export const GRID = 5;
export const LIST_ITEM = 6;
export const NONE = 7;

/** This stands for a <br> among a box's children. */
export const LINE_BREAK = "\n";

const displays = new Map([
  ["contents", BOXLESS],
  ["inline", INLINE],
  ["ruby", INLINE],
  ["flex", FLEX],
  ["grid", GRID],
  ["list-item", LIST_ITEM],
  ["none", NONE],
]);

/** Converts a computed `display` to one of the constants above. @param {string} value */
export function displayOf(value) {
  let display = displays.get(value);
  if (display === undefined)
    displays.set(value, (display = /^(?:inline|table-cell|ruby|math)/.test(value) ? INLINE_BOX : BLOCK));
  return display;
}

/** A string is text that has no node of its own: a style sheet's, or a formula's.
 * @typedef {Box | Text | string} Child */

/** One element as it is painted: its styles, whether it can be seen, and its children. */
export class Box {
  /** The children, in the order of the screen. Text that cannot be seen is not among them. @type {Child[]} */
  children = [];
  /** These bits, from `possibleStyleBits`, say which styles are worth asking for. */
  styled = 0;
  /** Whether the browser draws the box, though perhaps where nobody can see it. */
  isRendered = false;
  /** Whether a person can see the box, or can scroll to it. A box that is not seen may hold others that
   * are. */
  isSeen = false;
  /** Whether the box is known to draw all children that do not hide themselves. */
  drawsChildren = false;
  /** Whether some of the box's own text was left out. */
  hasUnseenText = false;
  /** The number of visible texts within the box that have a letter or a digit. */
  words = 0;
  depth = 0;
  /** Whether the box is within a canvas, which draws none of what it holds. */
  isFallback = false;
  position = "static";
  overflow = "visible";
  /** The factor by which transforms have scaled the box. */
  scale = 1;
  /** The box's transform, combined with those of the 3D scene that it is in. @type {DOMMatrix | null} */
  matrix = null;
  /** The region that the box's `clip` or `clip-path` leaves visible.
   * @type {import("./regions.js").Region | null} */
  cut = null;
  /** The region within which the box's content can be seen. @type {import("./regions.js").Region | null} */
  region = null;
  /** Whether the content may lie outside `region`, and so has to be measured. */
  isMeasured = false;
  /** Whether a `text-indent` applies, which may push the text out of sight. */
  isIndented = false;
  /** A cache of how the box's text is drawn: its colour, size and background.
   * @type {import("./legibility.js").Ink | null} */
  ink = null;
  /** For a frame, this is the colour behind it, if that is plain. @type {number[] | null} */
  backdrop = null;

  /** @param {Element} real @param {string} tag @param {Box | null} parent @param {number} serial */
  constructor(real, tag, parent, serial) {
    this.real = real;
    /** A form's fields shadow its properties by name, but any property of `el` is safe to read. */
    this.el = tag === "form" ? unclobbered(real) : real;
    this.tag = tag;
    this.parent = parent;
    /** Boxes are numbered in the order of the markup. */
    this.serial = serial;
    this.depth = parent ? parent.depth + 1 : 0;
    this.isFallback = !!parent && (parent.isFallback || parent.tag === "canvas");
    this.flags = attributeFlags(this.el);
    this.role = this.flags & ROLE ? roleAttribute(this.el) : "";
    this.classes = this.flags & CLASS ? this.el.getAttribute("class") : null;
    this.inline = this.flags & STYLE ? this.el.getAttribute("style") : null;
    this.style = styleOf(real);
    this.display = displayOf(this.style.display);
  }

  /** Returns the children that are elements. */
  boxes() {
    return this.children.filter((child) => child instanceof Box);
  }

  /** Returns the nearest of this box and its ancestors that passes the test.
   * @param {(box: Box) => unknown} test */
  closest(test) {
    /** @type {Box | null} */
    let box = this; // oxlint-disable-line no-this-alias
    while (box && !test(box)) box = box.parent;
    return box;
  }

  /** @param {Box} inner */
  contains(inner) {
    return !!inner.closest((outer) => outer === this);
  }

  /** Returns the first visible text node within the box that is not blank. @returns {Text | null} */
  firstText() {
    for (const child of this.children) {
      if (child instanceof Box && child.words) return child.firstText();
      if (child instanceof Text && /\S/.test(child.data)) return child;
    }
    return null;
  }
}
