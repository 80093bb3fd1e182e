// Collects the rows of a table as they are drawn, each once, with each cell under its heading.
import { rectOf } from "../paint/regions.js";
import { Tree, withTree } from "../paint/tree.js";
import { isFilled, readCell } from "./cells.js";

/** @typedef {import("./cells.js").Cell} Cell */
/** @typedef {import("./tables.js").DrawnRow} DrawnRow */
/**
 * @typedef {object} Row
 * @property {Map<number, Cell>} cells by column
 * @property {boolean} isHeader
 * @property {boolean} isSelectable
 * @property {boolean} isActive whether it has the pointer or the focus
 * @property {boolean} isLate whether it was last seen while its data had yet to come
 */

export const MAX_CELLS = 1_000_000;
const MAX_SPAN = 1000;
const MAX_COLUMNS = 16_000;
const MAX_SAMPLED_CELLS = 500;
const CELLS_PER_TREE = 2000;
// A header that has no index of its own is placed above every row.
const HEADER_POSITION = -1e6;

/** Reads cell elements in batches, and returns their contents by element. A hidden cell has no entry.
 * @param {Element[]} elements */
function readCells(elements) {
  /** @type {Map<Element, Cell>} */
  const cells = new Map();
  for (let start = 0; start < elements.length; start += CELLS_PER_TREE) {
    const tree = new Tree();
    withTree(tree, () => {
      for (const box of tree.build(elements.slice(start, start + CELLS_PER_TREE)))
        if (box.isSeen || box.children.length) cells.set(box.real, readCell(box));
    });
  }
  return cells;
}

/** Returns a cell's `rowspan` or `colspan`, from its HTML or ARIA attribute.
 * @param {Element | null} cell @param {string} name */
const spanOf = (cell, name) =>
  parseInt(cell?.getAttribute(name) ?? cell?.getAttribute(`aria-${name}`) ?? "1");

/** Returns a row's cells in order, from the fragments into which a grid has split it. Cells that a copy of a
 * pinned column repeats are left out.
 * @param {DrawnRow[]} fragments */
function cellsOf(fragments) {
  if (fragments.length === 1) return fragments[0].cells;
  const all = fragments
    .toSorted((a, b) => rectOf(a.el).left - rectOf(b.el).left)
    .flatMap(({ cells }) => cells);
  if (all.every((cell) => cell?.ariaColIndex)) return all;
  const byPosition = Map.groupBy(
    all,
    (cell) => cell && `${Math.round(rectOf(cell).left)} ${cell.textContent}`,
  );
  return [...byPosition.values()].map(([first]) => first);
}

/** Returns a function that gives a heading's column, counted from 1, or 0 if only its order tells. Some grids
 * count only the headings that they have rendered, so the index of the cells under a heading comes first.
 * @param {DrawnRow[]} drawn */
function headingIndexer(drawn) {
  const indexed = drawn
    .flatMap(({ cells, isHeader }) => (isHeader ? [] : cells))
    .slice(0, MAX_SAMPLED_CELLS)
    .flatMap((cell) => (cell?.ariaColIndex ? cell : []));
  /** @param {Element} cell */
  const sidesOf = (cell) => `${Math.round(rectOf(cell).left)} ${Math.round(rectOf(cell).right)}`;
  const bySides = Map.groupBy(indexed, sidesOf);
  return (/** @type {Element} */ heading) => {
    const own = Number(heading.ariaColIndex);
    const under = bySides.get(sidesOf(heading))?.map((cell) => Number(cell.ariaColIndex)) ?? [];
    return !under.length || under.includes(own) ? own : Math.max(...under);
  };
}

/** The rows of a table that have been seen so far, merged across scroll positions. */
export class Collection {
  /** The rows by position, which is a row's index, or else its vertical offset in the pane.
   * @type {Map<number, Row>} */
  rows = new Map();
  size = 0;
  /** The text of each row that was rendered at the last stop, by its position. @type {Map<number, string>} */
  lastTexts = new Map();
  /** How far the grid has moved its rows since it was at its top. One that only estimates the height of the
   * rows above puts them elsewhere each time that it renders them afresh. */
  drift = 0;

  /** @param {Element | null} pane the pane that is scrolled for further rows */
  constructor(pane) {
    this.pane = pane;
  }

  /** Returns how far below the start of the pane's content an element is drawn. @param {Element} el */
  offsetOf(el) {
    const { pane } = this;
    const paneTop = !pane || pane === document.scrollingElement ? 0 : rectOf(pane).top;
    return Math.round(rectOf(el).top - paneTop + (pane?.scrollTop ?? 0));
  }

  /** Finds the drift at which the rendered rows match those of the last stop. Returns false if the two have
   * no row in common, so that rows may lie between them.
   * @param {DrawnRow[]} drawn */
  align(drawn) {
    const body = drawn.filter(({ isHeader }) => !isHeader);
    if (!this.pane?.scrollTop) this.drift = 0;
    if (!this.pane?.scrollTop || body.every(({ el }) => el.ariaRowIndex)) return true;
    const { lastTexts } = this;
    const texts = [...this.textsByOffset(body, 0)];
    /** @param {number} drift */
    function fits(drift) {
      const shared = texts.flatMap(([offset, text]) => {
        const position = [0, -1, 1].map((off) => offset - drift + off).find((near) => lastTexts.has(near));
        return position === undefined ? [] : lastTexts.get(position) === text;
      });
      return shared.length > 0 && shared.every(Boolean);
    }
    if (fits(this.drift)) return true;
    const known = Map.groupBy(lastTexts.keys(), (position) => lastTexts.get(position));
    const drifts = new Set(
      texts.flatMap(([offset, text]) => known.get(text)?.map((at) => offset - at) ?? []),
    );
    const nearest = [...drifts]
      .sort((a, b) => Math.abs(a - this.drift) - Math.abs(b - this.drift))
      .find(fits);
    this.drift = nearest ?? this.drift;
    return nearest !== undefined;
  }

  /** Returns the text of each row by its offset, less `drift`. @param {DrawnRow[]} rows @param {number} drift */
  textsByOffset(rows, drift) {
    const groups = Map.groupBy(rows, ({ el }) => this.offsetOf(el) - drift);
    return new Map([...groups].map(([at, parts]) => [at, parts.map(({ el }) => el.textContent).join()]));
  }

  /** Groups the fragments of rows by their position, and returns the groups from the top.
   * @param {DrawnRow[]} drawn */
  groupByPosition(drawn) {
    const { pane } = this;
    const isIndexed = drawn.every(({ el, isHeader }) => isHeader || el.ariaRowIndex);
    const hasIndexedHeader = isIndexed && drawn.every(({ el }) => el.ariaRowIndex);
    // Order in the markup is enough if nothing scrolls. A grid of role=row elements may split or reorder its
    // rows, so those are placed by where they are drawn.
    const isInOrder =
      !pane && !isIndexed && !drawn.some(({ el }) => el.role === "row" && el.localName !== "tr");
    /** @param {DrawnRow} row @param {number} at */
    const positionOf = ({ el, isHeader }, at) => {
      if (isHeader ? hasIndexedHeader : isIndexed) return Number(el.ariaRowIndex);
      if (isInOrder) return at;
      // A header may stay where it is while the rest scrolls.
      if (isHeader) return HEADER_POSITION + Math.round(rectOf(el).top - rectOf(drawn[0].el).top);
      const top = this.offsetOf(el) - this.drift;
      // Rounding can shift a row by a pixel between scroll positions, so reuse a known position that close.
      return [top - 1, top + 1].find((near) => this.rows.has(near)) ?? top;
    };
    return [...Map.groupBy(drawn, positionOf)].sort(([a], [b]) => a - b);
  }

  /** Stores a cell in a row. A column keeps its first heading, since a pinned heading may lie over another
   * later on.
   * @param {Row} row @param {number} column @param {Cell} cell */
  put(row, column, cell) {
    const known = row.cells.get(column);
    if (!known) this.size++;
    if (!known || (isFilled(cell) && !(row.isHeader && isFilled(known)))) row.cells.set(column, cell);
  }

  /** Reads the rows that are rendered now, expands their spans, and merges them into the collection.
   * @param {DrawnRow[]} drawn @param {Set<DrawnRow>} late the rows whose data has yet to come */
  add(drawn, late) {
    const contents = readCells(drawn.flatMap(({ cells }) => cells.filter((cell) => cell !== null)));
    /** For each column, the cell above whose rowspan reaches down. @type {{rows: number, cell: Cell}[]} */
    let spans = [];
    /** @type {Node | null} */
    let group = null;
    const indexOfHeading = headingIndexer(drawn);
    if (this.pane)
      this.lastTexts = this.textsByOffset(
        drawn.filter(({ isHeader }) => !isHeader),
        this.drift,
      );
    for (const [position, fragments] of this.groupByPosition(drawn)) {
      const [{ el, isHeader }] = fragments;
      // A rowspan does not reach beyond its <thead>, <tbody> or <tfoot>.
      if (el.localName === "tr" && el.parentNode !== group) spans = [];
      group = el.parentNode;
      const isLate = fragments.some((fragment) => late.has(fragment));
      const known = this.rows.get(position);
      if (this.size >= MAX_CELLS || (isLate && known && !known.isLate)) continue;
      const row = {
        cells: known && !known.isLate ? known.cells : new Map(),
        isHeader,
        isSelectable: el.ariaSelected !== null,
        isActive: el.matches(":hover, :focus-within"),
        isLate,
      };
      const covered = spans.map((span) => span.rows-- > 0);
      spans.forEach((span, column) => covered[column] && this.put(row, column, span.cell));
      let column = 0;
      for (const cell of cellsOf(fragments)) {
        while (covered[column]) column++;
        const index = cell && isHeader ? indexOfHeading(cell) : Number(cell?.ariaColIndex);
        if (index > 0) column = Math.min(index - 1, MAX_COLUMNS);
        const [rowSpan, columnSpan] = [
          spanOf(cell, "rowspan"),
          Math.min(spanOf(cell, "colspan") || 1, MAX_SPAN),
        ];
        const content = cell && contents.get(cell);
        for (const end = column + columnSpan; column < end; column++) {
          if (!content) continue;
          this.put(row, column, content);
          // A rowspan of 0 spans all the remaining rows.
          if (rowSpan > 1 || rowSpan === 0)
            spans[column] = { rows: rowSpan ? rowSpan - 1 : Infinity, cell: content };
        }
      }
      if (row.cells.size) this.rows.set(position, row);
    }
  }

  /** Returns the rows from the top. */
  sorted() {
    return [...this.rows].sort(([a], [b]) => a - b).map(([, row]) => row);
  }
}
