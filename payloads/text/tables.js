// Lays out a table's rows so that each cell stays under its heading, despite row and column spans, and
// despite grids that split a row into several elements to pin some columns.
import { closest, styleOf } from "../dom/flat_tree.js";
import { head } from "./grammar.js";
import { mask } from "./mask.js";

export const TABLE =
  "table:not([role=presentation], [role=none]), [role=grid], [role=treegrid], [role=table]";
export const TABLE_ROW = "tr, [role=row]";
export const CELL = "td, th, [role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";
const NOT_IN_A_ROW = "table, h1, h2, h3, iframe, nav, pre, [role=row]";
const ARIA_CELL = "[role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";
const ARIA_TABLE = "[role=grid], [role=treegrid], [role=table]";
const MAX_COLSPAN = 50;
// How much of a spanning cell is repeated in the rows below it.
const REPEATED_BYTES = 40;

/** @typedef {import("./lines.js").LineWriter} LineWriter */

/** Returns a cell's `rowspan` or `colspan`, from HTML or ARIA.
 * @param {Element} el @param {string} name @returns {number} NaN if it has none */
function spanOf(el, name) {
  return parseInt(el.getAttribute(name) ?? el.getAttribute(`aria-${name}`) ?? "");
}

/** Returns the `aria-colindex` of a cell or of something in it, or NaN. @param {Element} el */
function columnOf(el) {
  return Number(el.ariaColIndex ?? el.querySelector("[aria-colindex]")?.ariaColIndex ?? NaN);
}

/** Sorts elements in place by rank, unless any has no rank.
 * @param {Element[]} elements @param {(el: Element) => number} rankOf */
function sortedByRank(elements, rankOf) {
  const ranks = new Map(elements.map((el) => [el, rankOf(el)]));
  if (ranks.values().some(Number.isNaN)) return elements;
  return elements.sort((a, b) => Number(ranks.get(a)) - Number(ranks.get(b)));
}

/** Finds the rows that a grid draws in several pieces, and maps each piece to all the pieces of its row.
 * @param {Element} grid */
function splitRowsOf(grid) {
  const rows = [...grid.querySelectorAll("[role=row]")].filter((row) => row.closest(ARIA_TABLE) === grid);
  /** @type {Map<Element, Element[]>} */
  const pieces = new Map();
  if (rows.every((row) => row.parentNode === rows[0].parentNode)) return pieces;
  const drawn = rows.filter((row) => row.checkVisibility({ visibilityProperty: true }));
  /** @param {Element} row */
  const place = (row) => row.ariaRowIndex ?? `at ${Math.round(row.getBoundingClientRect().top)}`;
  for (const sameRow of Map.groupBy(drawn, place).values()) {
    const boxes = sameRow.length > 1 ? sameRow.map((row) => row.getBoundingClientRect()) : [];
    // Rows that only share an index, or lie over one another, are not pieces of one.
    const sideBySide = boxes.slice(1).every((box) => Math.abs(box.top - boxes[0].top) < 4);
    const separate = sameRow[0].ariaRowIndex || new Set(boxes.map((box) => box.left)).size === sameRow.length;
    if (boxes.length && sideBySide && separate) for (const row of sameRow) pieces.set(row, sameRow);
  }
  return pieces;
}

/** Maps each `aria-colindex` to its position among the rendered columns. One row may have a cell that the
 * others lack, as a grid keeps the one with the focus. @param {Element} grid */
function columnPositions(grid) {
  const cells = [...grid.querySelectorAll(`:is(${ARIA_CELL})[aria-colindex]`)];
  const own = cells.filter((cell) => cell.closest(ARIA_TABLE) === grid);
  const indexes = [...new Set(own.map((cell) => Number(cell.ariaColIndex)))].sort((a, b) => a - b);
  return new Map(indexes.map((index, place) => [index, place]));
}

/** Returns whether the rows lie in a scrolling pane of the grid's own, and do not overflow it.
 * @param {Element} grid @param {Element[]} rows */
function fitsInOwnPane(grid, rows) {
  /** @param {Element} el */
  const isPane = (el) => /auto|scroll/.test(styleOf(el).overflowY);
  const pane = rows.map((row) => closest(row, isPane)).find((candidate) => grid.contains(candidate));
  return !!pane && pane.scrollHeight <= pane.clientHeight;
}

/** Returns how many rows a grid says that it has beyond those that it has drawn, or -1 if it cannot tell. Its
 * count includes its header, however that is made. @param {Element} grid */
export function undrawnRowsOf(grid) {
  const declared = Number(grid.ariaRowCount);
  if (!declared) return 0;
  const rows = [...grid.querySelectorAll(TABLE_ROW)].filter(
    (row) =>
      styleOf(row).visibility === "visible" &&
      [...row.querySelectorAll(CELL)].some((cell) => cell.checkVisibility()),
  );
  if (declared < 0) return fitsInOwnPane(grid, rows) ? 0 : -1;
  const drawn = new Set(rows.map((row) => row.ariaRowIndex ?? row));
  const hasHeader = rows.some((row) => !row.querySelector("td, [role=cell], [role=gridcell]"));
  // If the rows start at index 2, row 1 is a header that is drawn elsewhere, and is not missing.
  const isHeaderApart = !hasHeader && drawn.has("2") && !drawn.has("1");
  return Math.max(0, declared - drawn.size - (isHeaderApart ? 1 : 0));
}

/** A table or grid that the walk is inside. */
export class Table {
  /** For each column, the cell from a row above that covers it. @type {{rows: number, text: string}[]} */
  spans = [];
  column = 0;
  /** How many columns of the row have been written. */
  written = 0;
  /** @type {Node | null} */
  rowGroup = null;
  /** @type {Element | null} */
  row = null;
  isData = false;
  columns = 0;

  /** @param {Element} el @param {boolean} aria whether it is made of roles rather than tags */
  constructor(el, aria) {
    this.el = el;
    this.aria = aria;
    this.pieces = aria ? splitRowsOf(el) : null;
    this.columnPositions = aria ? columnPositions(el) : null;
  }

  /** Returns whether `el` is a piece of a row that was read along with an earlier piece.
   * @param {Element} el */
  hasRead(el) {
    return (this.pieces?.get(el)?.[0] ?? el) !== el;
  }

  /** Returns the children of `el` in the order that they are drawn, where that is not the markup's: a grid
   * that recycles its rows and cells moves them by style alone. @param {Element} el */
  childrenOf(el) {
    const pieces = this.pieces?.get(el);
    const first = this.aria ? el.firstElementChild : null;
    if (pieces) {
      const leftFirst = sortedByRank([...pieces], (piece) => piece.getBoundingClientRect().left);
      return sortedByRank(
        leftFirst.flatMap((piece) => [...piece.children]),
        columnOf,
      );
    }
    if (first?.ariaColIndex) return sortedByRank([...el.children], columnOf);
    return first?.ariaRowIndex
      ? sortedByRank([...el.children], (row) => Number(row.ariaRowIndex ?? NaN))
      : null;
  }

  /** Starts a row, and returns whether it is a row of data. A row of one cell is a banner or a layout, unless
   * its table has one column with a header. @param {Element} row */
  beginRow(row) {
    if (row.parentNode !== this.rowGroup) this.spans = [];
    Object.assign(this, { row, rowGroup: row.parentNode, column: 0, written: 0 });
    if (row.querySelector(NOT_IN_A_ROW)) return false;
    if (row.childElementCount > 1 || this.pieces?.has(row) || this.hasOpenSpans()) return true;
    // A grid may wrap a row's cells, to pin some of them.
    if (row.querySelectorAll(ARIA_CELL).length > 1) return true;
    const top = row.childElementCount === 1 && row.closest("table")?.tHead?.rows[0];
    return !!top && top.cells.length === 1 && top.cells[0].colSpan === 1;
  }

  /** Returns whether a cell of an earlier row reaches into the next. */
  hasOpenSpans() {
    return this.spans.some(({ rows }) => rows > 0);
  }

  /** Writes the cell borders, which are null parts, up to the present column. @param {LineWriter} out */
  border(out) {
    if (!this.isData || !this.row) return;
    for (; this.written < this.column; this.written++) out.add(null, this.row);
  }

  /** Repeats the cells from above that cover the next columns. @param {LineWriter} out
   * @param {number} until a column to go on to, even past ones that nothing covers */
  repeatSpans(out, until = 0) {
    for (let span; (span = this.spans[this.column])?.rows > 0 || this.column < until; this.column++) {
      if (!(span?.rows > 0)) continue;
      span.rows--;
      this.border(out);
      if (this.isData && this.row) out.add(span.text, this.row);
    }
  }

  /** Writes the spanned cells and the borders that come before a cell, and moves to its column.
   * @param {Element} cell @param {LineWriter} out */
  beginCell(cell, out) {
    this.repeatSpans(
      out,
      this.columnPositions?.size ? this.columnPositions.get(Number(cell.ariaColIndex)) : 0,
    );
    this.border(out);
    this.column++;
  }

  /** Skips the columns that a cell spans, and notes its text for the rows below that it covers.
   * @param {Element} cell a cell that may span @param {string} text the cell's text */
  endSpanningCell(cell, text) {
    const first = this.column - 1;
    const [rowSpan, colSpan] = [spanOf(cell, "rowspan"), Math.min(spanOf(cell, "colspan"), MAX_COLSPAN)];
    if (colSpan > 1) this.column = first + colSpan;
    // A `rowspan` of 0 means all the remaining rows.
    if (!(rowSpan > 1 || rowSpan === 0)) return;
    // `head` masks secrets as well as cutting, so its result is compared with the masked text.
    const brief = head(text, REPEATED_BYTES);
    for (let at = first; at < this.column; at++) {
      const repeated = at > first ? "" : brief === mask(text) ? text : `${brief}…`;
      this.spans[at] = { rows: rowSpan ? rowSpan - 1 : Infinity, text: repeated };
    }
  }

  /** Writes the spanned cells that end the row, and updates the count of columns. @param {LineWriter} out */
  endRow(out) {
    if (this.spans.length)
      this.repeatSpans(
        out,
        this.spans.findLastIndex((span) => span?.rows > 0),
      );
    this.columns = Math.max(this.columns, this.column);
    this.isData = false;
    this.row = null;
  }

  /** Returns a text such as "20 of 500 rows" if the table declares more than it renders, and otherwise "".
   * @param {number} dataRows */
  partial(dataRows) {
    const [undrawn, columns] = [undrawnRowsOf(this.el), Number(this.el.ariaColCount)];
    const parts = [];
    if (undrawn) parts.push(`${dataRows} of ${undrawn < 0 ? "more" : dataRows + undrawn} rows`);
    if (columns > this.columns && this.columns) parts.push(`${this.columns} of ${columns} columns`);
    return parts.join(", ");
  }
}
