// Keeps each cell under its heading: through spans, and rows that a grid splits to pin columns.
import { head } from "./grammar.js";
import { mask } from "./mask.js";

export const TABLE =
  "table:not([role=presentation], [role=none]), [role=grid], [role=treegrid], [role=table]";
export const TABLE_ROW = "tr, [role=row]";
export const CELL = "td, th, [role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";
const NOT_IN_A_ROW = "table, h1, h2, h3, iframe, nav, pre, [role=row]";
const ARIA_CELL = "[role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";
const ARIA_TABLE = "[role=grid], [role=treegrid], [role=table]";
const WIDEST_SPAN = 50;
// How much of a spanning cell is repeated in the rows below it.
const REPEATED_BYTES = 40;

/** @typedef {import("./lines.js").LineWriter} LineWriter */

/** @param {Element} el @param {string} name @returns {number} NaN if it has none */
function spanOf(el, name) {
  return parseInt(el.getAttribute(name) ?? el.getAttribute(`aria-${name}`) ?? "");
}

/** @param {Element} el */
function columnOf(el) {
  return Number(el.ariaColIndex ?? el.querySelector("[aria-colindex]")?.ariaColIndex ?? NaN);
}

/** @param {Element[]} elements @param {(el: Element) => number} rankOf */
function ranked(elements, rankOf) {
  const ranks = new Map(elements.map((el) => [el, rankOf(el)]));
  if (ranks.values().some(Number.isNaN)) return elements;
  return elements.sort((a, b) => Number(ranks.get(a)) - Number(ranks.get(b)));
}

/** For each piece of a row that is in several, all of them. @param {Element} grid */
function splitRowsOf(grid) {
  const rows = [...grid.querySelectorAll("[role=row]")].filter((row) => row.closest(ARIA_TABLE) === grid);
  /** @type {Map<Element, Element[]>} */
  const pieces = new Map();
  if (rows.every((row) => row.parentNode === rows[0].parentNode)) return pieces;
  const drawn = rows.filter((row) => row.checkVisibility({ visibilityProperty: true }));
  /** @param {Element} row */
  const place = (row) => row.ariaRowIndex ?? `at ${Math.round(row.getBoundingClientRect().top)}`;
  for (const same of Map.groupBy(drawn, place).values()) {
    const boxes = same.length > 1 ? same.map((row) => row.getBoundingClientRect()) : [];
    // Rows that only share an index, or lie over one another, are not pieces of one.
    const sideBySide = boxes.slice(1).every((box) => Math.abs(box.top - boxes[0].top) < 4);
    const separate = same[0].ariaRowIndex || new Set(boxes.map((box) => box.left)).size === same.length;
    if (boxes.length && sideBySide && separate) for (const row of same) pieces.set(row, same);
  }
  return pieces;
}

/** The place of each aria-colindex among those that are rendered. One row may have a cell that the
 * others lack, as a grid keeps the one with the focus. @param {Element} grid */
function placesOfColumns(grid) {
  const cells = [...grid.querySelectorAll(`:is(${ARIA_CELL})[aria-colindex]`)];
  const own = cells.filter((cell) => cell.closest(ARIA_TABLE) === grid);
  const indexes = [...new Set(own.map((cell) => Number(cell.ariaColIndex)))].sort((a, b) => a - b);
  return new Map(indexes.map((index, place) => [index, place]));
}

/** A table or grid that the walk is inside. */
export class Table {
  /** By column, the cell from a row above that covers it. @type {{rows: number, text: string}[]} */
  spans = [];
  column = 0;
  /** How many columns of the row have been written. */
  written = 0;
  /** @type {Node | null} */
  rowGroup = null;
  /** @type {Element | null} */
  row = null;
  isData = false;
  rows = 0;
  columns = 0;

  /** @param {Element} el @param {boolean} aria whether it is made of roles rather than tags */
  constructor(el, aria) {
    this.el = el;
    this.aria = aria;
    this.pieces = aria ? splitRowsOf(el) : null;
    this.places = aria ? placesOfColumns(el) : null;
  }

  /** Whether `el` is a piece of a row that was read along with an earlier piece. @param {Element} el */
  hasRead(el) {
    return (this.pieces?.get(el)?.[0] ?? el) !== el;
  }

  /** The children of `el` in the order that they are drawn, where that is not the markup's: a grid
   * that recycles its rows and cells moves them by style alone. @param {Element} el */
  childrenOf(el) {
    const pieces = this.pieces?.get(el);
    const first = this.aria ? el.firstElementChild : null;
    if (pieces) {
      const leftFirst = ranked([...pieces], (piece) => piece.getBoundingClientRect().left);
      return ranked(
        leftFirst.flatMap((piece) => [...piece.children]),
        columnOf,
      );
    }
    if (first?.ariaColIndex) return ranked([...el.children], columnOf);
    return first?.ariaRowIndex ? ranked([...el.children], (row) => Number(row.ariaRowIndex ?? NaN)) : null;
  }

  /** Says whether the row is one of data. A row of one cell is a banner or a layout, unless its
   * table has one column with a header. @param {Element} row */
  beginRow(row) {
    if (row.parentNode !== this.rowGroup) this.spans = [];
    Object.assign(this, { row, rowGroup: row.parentNode, column: 0, written: 0, rows: this.rows + 1 });
    if (row.querySelector(NOT_IN_A_ROW)) return false;
    if (row.childElementCount > 1 || this.pieces?.has(row) || this.hasOpenSpans()) return true;
    // A grid may wrap a row's cells, to pin some of them.
    if (row.querySelectorAll(ARIA_CELL).length > 1) return true;
    const top = row.childElementCount === 1 && row.closest("table")?.tHead?.rows[0];
    return !!top && top.cells.length === 1 && top.cells[0].colSpan === 1;
  }

  /** Whether a cell of an earlier row reaches into the next. */
  hasOpenSpans() {
    return this.spans.some(({ rows }) => rows > 0);
  }

  /** Writes the borders up to the present column. @param {LineWriter} out */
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

  /** @param {Element} cell @param {LineWriter} out */
  beginCell(cell, out) {
    this.repeatSpans(out, this.places?.size ? this.places.get(Number(cell.ariaColIndex)) : 0);
    this.border(out);
    this.column++;
  }

  /** @param {Element} cell one that may span @param {string} text what it shows */
  endSpanningCell(cell, text) {
    const first = this.column - 1;
    const [down, across] = [spanOf(cell, "rowspan"), Math.min(spanOf(cell, "colspan"), WIDEST_SPAN)];
    if (across > 1) this.column = first + across;
    if (!(down > 1 || down === 0)) return;
    const brief = head(text, REPEATED_BYTES);
    for (let at = first; at < this.column; at++) {
      const repeated = at > first ? "" : brief === mask(text) ? text : `${brief}…`;
      this.spans[at] = { rows: down ? down - 1 : Infinity, text: repeated };
    }
  }

  /** @param {LineWriter} out */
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

  /** How much of it is rendered, if it says that it has more. @param {number} dataRows */
  partial(dataRows) {
    const [rows, columns] = [Number(this.el.ariaRowCount), Number(this.el.ariaColCount)];
    const parts = [];
    if (rows > this.rows) parts.push(`${dataRows} of ${rows - (this.rows - dataRows)} rows`);
    else if (rows === -1) parts.push(`${dataRows} of more rows`);
    if (columns > this.columns && this.columns) parts.push(`${this.columns} of ${columns} columns`);
    return parts.join(", ");
  }
}
