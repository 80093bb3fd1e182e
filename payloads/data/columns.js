// Tells a column's data from the controls that only operate the table: selection boxes and row actions.
import { WORDY, tidy } from "../text/grammar.js";
import { isFilled, textOfPieces } from "./cells.js";

/** @typedef {import("./cells.js").Cell} Cell */
/** @typedef {import("./cells.js").Piece} Piece */
/** @typedef {import("./collection.js").Row} Row */

const SORT_ARROWS = /[←-⇿▲-◃⬆⬇⬍⌃⌄]\ufe0f?/gu;
const ACTIONS_HEADING = /^(?:actions?|operations?)$/i;

/** @param {Piece} piece */
const isControl = ({ kind }) => kind === "button" || kind === "link";
/** Returns whether a piece is data, rather than a control or a separator between controls.
 * @param {Piece} piece */
const isContent = ({ kind, text }) =>
  kind === "text" ? /[^\s|·•/,]/.test(text) : kind === "icon" || kind === "value" || kind === "tick";
/** @param {Cell} cell */
const hasTick = ({ pieces }) => pieces.some(({ kind }) => kind === "tick");

/** @param {Piece[]} pieces */
const buttonLabelsOf = (pieces) =>
  pieces.flatMap(({ kind, text }) => (kind === "button" && tidy(text)) || []);

/** Returns a header cell's text, without its filter fields and sort arrows. @param {Cell} cell */
export function headingOf({ pieces }) {
  const hasField = pieces.some(({ kind }) => kind === "tick" || kind === "value");
  const kept = pieces.filter(({ kind }) => !hasField || !/^(?:tick|value|icon)$/.test(kind));
  const text = textOfPieces(kept);
  return tidy(WORDY.test(text) ? text.replace(SORT_ARROWS, "") : text);
}

/** Returns the labels of controls that recur down a column, each with its count. Links that all lead to one
 * address name a record, such as a customer, and are left out. In a table of one row, a button counts as
 * recurring.
 * @param {Cell[]} cells */
function recurringLabels(cells) {
  const controls = cells.flatMap(({ pieces }) => pieces.filter(isControl));
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const [label, withLabel] of Map.groupBy(controls, ({ text }) => tidy(text))) {
    const isRecord = withLabel.every(({ address }) => address && address === withLabel[0].address);
    const recurs = withLabel.length > 1 || (cells.length === 1 && withLabel[0].kind === "button");
    if (label && recurs && !isRecord) counts.set(label, withLabel.length);
  }
  return counts;
}

/** Returns the pieces with some blanked out, along with the separators that stood beside those.
 * @param {Piece[]} pieces @param {(piece: Piece) => boolean} isLeftOut */
function without(pieces, isLeftOut) {
  const isOut = pieces.map(isLeftOut);
  return pieces.map((piece, at) => {
    if (isOut[at]) return { ...piece, text: "" };
    const isSeparator = piece.kind === "text" && !isContent(piece) && (isOut[at - 1] || isOut[at + 1]);
    return isSeparator ? { ...piece, text: " " } : piece;
  });
}

/** One column of a table, which decides from all of its cells which of their controls are data. */
export class Column {
  /** @param {string[]} headings from the top @param {Cell[]} headerCells @param {Row[]} rows
   * @param {Cell[]} cells the column's cell in each row */
  constructor(headings, headerCells, rows, cells) {
    this.headings = headings;
    this.rows = rows;
    this.cells = cells;
    this.selectsRows = headerCells.some(hasTick) || rows.some(({ isSelectable }) => isSelectable);
    this.recurring = recurringLabels(cells);
    this.unseenLabels = new Set(cells.flatMap(({ unseenLabels }) => unseenLabels));
    this.filledCells = cells.filter(isFilled).length;
    const labels = cells.filter(isFilled).map(({ pieces }) => buttonLabelsOf(pieces));
    // One button in each cell, whose label differs between rows, tells the state of its row.
    this.showsState = labels.every(({ length }) => length === 1) && new Set(labels.flat()).size > 1;
  }

  /** Returns whether the column holds no data, but only checkboxes, row numbers or row actions. */
  isOnlyControls() {
    const heading = this.headings.join("");
    if (!this.headings.length || !this.cells.length) return false;
    const pieces = this.cells.flatMap((cell) => cell.pieces);
    const content = pieces.filter(isContent);
    const labelled = pieces.filter((piece) => isControl(piece) && piece.text.trim());
    // A column with a heading qualifies only if that is "Actions" or the like, and its cells hold only
    // controls.
    if (heading) {
      const isAllControls = !content.length && pieces.some(isControl);
      const areActions = this.recurring.size > 0 || labelled.every(({ address }) => !address);
      return isAllControls && areActions && ACTIONS_HEADING.test(heading);
    }
    // A column with a blank heading qualifies if it numbers the rows, or has no data but checkboxes and
    // icons. Labelled controls that never recur are data, as links to records are.
    if (this.cells.every((cell, at) => cell.isRowHeader && textOfPieces(cell.pieces) === `${at + 1}`))
      return true;
    const isChoice = content.every(({ kind }) => kind === "tick" || kind === "icon");
    if (content.length && !(isChoice && this.cells.some(hasTick))) return false;
    return !labelled.length || this.recurring.size > 0;
  }

  /** Returns whether a control is a row action rather than data. A control that is all of its cell counts as
   * data, as a status that opens a menu does.
   * @param {Piece} control @param {Piece[]} pieces the pieces of the control's cell @param {Row} row */
  isAction(control, pieces, row) {
    const label = tidy(control.text);
    // This row shows the control only because it is hovered or focused, and the other rows hide it.
    if (row.isActive && this.unseenLabels.has(label)) return true;
    if (control.kind === "button" && this.showsState) return false;
    const count = this.recurring.get(label) ?? 0;
    const others = count ? pieces.filter((piece) => piece !== control && piece.text.trim()) : [];
    // A recurring button is an action if its cell also has data or a link. Any other control is one if it is
    // in every filled cell and is not alone in this one.
    if (control.kind === "button" && others.some((piece) => isContent(piece) || piece.kind === "link"))
      return true;
    return count >= this.filledCells && others.some((piece) => isContent(piece) || isControl(piece));
  }

  /** Returns the text of each cell, without row actions and selection checkboxes. */
  texts() {
    return this.cells.map(({ pieces }, at) => {
      const hasWords = pieces.some(({ kind, text }) => kind !== "tick" && kind !== "icon" && text.trim());
      /** @param {Piece} piece */
      const isLeftOut = (piece) =>
        isControl(piece)
          ? this.isAction(piece, pieces, this.rows[at])
          : piece.kind === "tick" && hasWords && this.selectsRows;
      return textOfPieces(without(pieces, isLeftOut));
    });
  }
}
