// Reads a table cell as the pieces that a person sees in it. Accessible names of controls are left out.
import { STRUCK } from "../dom/stylesheets.js";
import { BLOCK, Box, FLEX, INLINE_BOX, LINE_BREAK } from "../paint/box.js";
import { separatorBetween, preserveSpaces, withMarksAsText, markStruck } from "../text/formatting.js";
import { WORDY, collapse, sanitize } from "../text/grammar.js";
import { iconWordsOf, isIconFont, kindOf, shownValueOf, tickOf } from "./values.js";

/**
 * @typedef {object} Piece
 * @property {"text" | "value" | "tick" | "icon" | "button" | "link"} kind
 * @property {string} text
 * @property {string} [address] where a link leads, if it leads anywhere
 */
/**
 * @typedef {object} Cell
 * @property {Piece[]} pieces
 * @property {string[]} unseenLabels the labels of the cell's hidden links and buttons
 * @property {boolean} isRowHeader
 */

const ACTION = "a, button, [role=button], [role=link]";
// Icon fonts use Unicode's private-use characters, which mean nothing without the font.
const PRIVATE_USE = /\p{Co}/gu;

/** @type {Cell} */
export const EMPTY_CELL = { pieces: [], unseenLabels: [], isRowHeader: false };

/** Returns whether any of a cell's pieces has text other than white space. @param {{pieces: Piece[]}} cell */
export const isFilled = ({ pieces }) => pieces.some(({ text }) => text.trim());

/** Collects the pieces of one cell from its painted boxes. */
class CellReader {
  /** @type {Piece[]} */
  pieces = [];
  /** @type {string[]} */
  unseenLabels = [];
  /** The text node that was added last, or null if anything else has been added since. @type {Text | null} */
  last = null;

  /** Adds a piece, merging text into a preceding piece of text.
   * @param {Piece["kind"]} kind @param {string} text */
  add(kind, text) {
    const previous = this.pieces.at(-1);
    if (kind === "text" && previous?.kind === kind) previous.text += text;
    else this.pieces.push({ kind, text });
    this.last = null;
  }

  /** Adds a text node with its white space as it is drawn, marked if it is struck through.
   * @param {Text} node @param {Box} box the node's parent @param {boolean} isStruck */
  addText(node, { style }, isStruck) {
    const spacing = /\n|\t| {2}/.test(node.data) ? style.whiteSpaceCollapse : "collapse";
    const data = node.data.replace(PRIVATE_USE, "");
    const text = spacing === "collapse" ? collapse(data) : preserveSpaces(sanitize(data));
    const separator = this.last && text.trim() ? separatorBetween(this.last, node) : "";
    this.add("text", separator + (isStruck ? markStruck(text) : text));
    this.last = text.trim() ? node : null;
  }

  /** Adds the pieces for a box's children. A block is set off by line breaks, and an inline block or an item
   * of a flex row by spaces. `isStruck` says that an ancestor strikes the text through.
   * @param {Box} box @param {boolean} isStruck */
  readChildren(box, isStruck) {
    // The STRUCK bit says that some style rule may strike this box through. Testing it saves reading the
    // style.
    isStruck ||= !!(box.styled & STRUCK) && box.style.textDecorationLine.includes("line-through");
    const isRow = (box.display === FLEX || box.display === INLINE_BOX) && /flex/.test(box.style.display);
    const blockSeparator = isRow && box.style.flexDirection.startsWith("row") ? " " : LINE_BREAK;
    box.children.forEach((child, at) => {
      if (child instanceof Text) return this.addText(child, box, isStruck);
      if (!(child instanceof Box)) return this.add("text", child.replace(PRIVATE_USE, ""));
      let gap = "";
      if (child.isSeen && child.display >= INLINE_BOX) gap = child.display >= BLOCK ? blockSeparator : " ";
      if (gap) this.add("text", gap);
      this.read(child, at, isStruck);
      if (gap) this.add("text", gap);
    });
  }

  /** Adds the pieces for one box: its checked state, its value, its icon's words, or its children.
   * @param {Box} box @param {number} at the box's index among its parent's children
   * @param {boolean} isStruck */
  read(box, at, isStruck) {
    const [tick, value] = [tickOf(box), shownValueOf(box)];
    if (tick !== null) this.add("tick", `${tick}`);
    if (value !== null) return this.add("value", preserveSpaces(sanitize(value)));
    // Skip a ruby annotation, and the inside of a toggle that shows no text (`words` counts a box's texts).
    if (box.tag === "rt" || (tick !== null && !box.words)) return;
    // An <a> with no href counts as a link if it has a pointer cursor, since a script may handle its clicks.
    const kind = kindOf(box) || (box.tag === "a" && box.style.cursor === "pointer" ? "a" : "");
    if (box.isSeen && (kind === "a" || kind === "button")) return this.readControl(box, kind, isStruck);
    const icon = iconWordsOf(box, at);
    // An image whose alternative has no letters or digits is an emoji, and is kept as part of the text.
    if (icon) return this.add(WORDY.test(icon) ? "icon" : "text", icon);
    if (box.words && isIconFont(box)) return this.add("icon", box.el.textContent);
    if (box.isSeen || box.children.length) return this.readChildren(box, isStruck);
    const controls = box.el.matches(ACTION) ? [box.el] : [...box.el.querySelectorAll(ACTION)];
    this.unseenLabels.push(...controls.map(({ textContent }) => collapse(textContent).trim()));
  }

  /** Adds a link or a button as a single piece, with the text that it shows.
   * @param {Box} box @param {"a" | "button"} kind @param {boolean} isStruck */
  readControl(box, kind, isStruck) {
    const inner = new CellReader();
    inner.readChildren(box, isStruck);
    const shown = inner.pieces.filter((piece) => piece.kind !== "icon");
    const label =
      box.real instanceof HTMLInputElement ? box.real.value : shown.map(({ text }) => text).join("");
    // A link with no text takes its image's alt text, which may be data. Other icons only name the control.
    const picture = kind === "a" && !label.trim() && box.el.querySelector("img")?.alt;
    const href = box.el.getAttribute("href") ?? "";
    this.pieces.push({
      kind: kind === "a" ? "link" : kind,
      text: picture || label,
      address: /^#?$|^javascript:/.test(href) ? "" : href,
    });
    this.last = null;
  }
}

/** Reads the painted box of a cell into its pieces. @param {Box} box @returns {Cell} */
export function readCell(box) {
  const reader = new CellReader();
  const isStruck = !!box.parent?.style.textDecorationLine.includes("line-through");
  // In a CSS grid, the cell may itself be a field or a control.
  if (box.role.includes("cell") || /^t[dh]$/.test(box.tag)) reader.readChildren(box, isStruck);
  else reader.read(box, 0, isStruck);
  if (box.el.ariaChecked && !isFilled(reader)) reader.add("tick", box.el.ariaChecked);
  return { pieces: reader.pieces, unseenLabels: reader.unseenLabels, isRowHeader: box.role === "rowheader" };
}

/** Joins pieces into a cell's text. An icon's words are included only if the cell has nothing else.
 * @param {Piece[]} pieces */
export function textOfPieces(pieces) {
  const filled = pieces.filter(({ kind, text }) => kind !== "icon" && text.trim());
  const texts = pieces.map(({ kind, text }) => {
    if (kind === "icon") return filled.length ? " " : ` ${text} `;
    if (kind === "tick" && filled.length > 1) return { true: " [x] ", false: " [ ] " }[text] ?? " [-] ";
    return kind === "text" || kind === "link" ? text : ` ${text} `;
  });
  const lines = texts
    .join("")
    .replace(/ {2,}/g, " ")
    .split(LINE_BREAK)
    .map((line) => line.trim());
  return withMarksAsText(lines.filter(Boolean).join("\n")).trim().toWellFormed();
}
