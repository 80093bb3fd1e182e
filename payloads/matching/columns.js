// Finds the cell of a row that stands under a heading. It goes by where they are drawn, since a
// grid may keep its headings, and its pinned columns, in tables of their own.
import { closest, contains, matches, parentOf } from "../dom/flat_tree.js";
import { isVisible } from "../paint/tree.js";
import { CELL, TABLE, TABLE_ROW } from "../text/tables.js";
import { bestOf } from "./names.js";
import { recordAround } from "./scopes.js";

/** @typedef {import("./names.js").Match} Match */

const HEADER = "thead :is(th, td), [role=columnheader], tr:not(:has(> td)) > th, th[scope=col]";

/** @param {Element} el */
const boxOf = (el) => Element.prototype.getBoundingClientRect.call(el);
/** @param {Element | null} el @param {string} selector */
const closestMatching = (el, selector) => closest(el, (outer) => matches(outer, selector));

/** Returns whether a cell is a column heading of `table`. @param {Element} cell @param {Element} table */
function isHeadingOf(cell, table) {
  const own = closestMatching(cell, TABLE);
  if (table.querySelector(HEADER)) return own === table && matches(cell, HEADER);
  if (own === table) return closestMatching(cell, TABLE_ROW) === table.querySelector(TABLE_ROW);
  // A table that has only headings may stand right above a table that has only rows.
  const holder = own && closest(own, (outer) => contains(outer, table));
  return !!own && holder?.querySelectorAll(TABLE).length === 2 && !own.querySelector("tbody td");
}

/** Returns those of `cells` that lie under a heading. A pinned cell may be drawn over another, so cells with
 * the heading's own edges are preferred.
 * @param {Element[]} cells @param {Element} heading */
function cellsBelowHeading(cells, heading) {
  const indexed = cells.filter((cell) => heading.ariaColIndex && cell.ariaColIndex === heading.ariaColIndex);
  if (indexed.length && !heading.ariaColSpan && !heading.hasAttribute("colspan")) return indexed;
  const { left, right } = boxOf(heading);
  const overlapping = cells.filter((cell) => {
    const box = boxOf(cell);
    return Math.min(box.right, right) - Math.max(box.left, left) > Math.min(box.width, right - left) / 2;
  });
  const aligned = overlapping.filter(
    (cell) => Math.abs(boxOf(cell).left - left) + Math.abs(boxOf(cell).right - right) < 6,
  );
  return aligned.length ? aligned : overlapping;
}

/** Returns the cells that are drawn level with `cell`, including those that span from a row above.
 * @param {Element} cell @param {Element} table */
function cellsLevelWith(cell, table) {
  const row = closestMatching(cell, TABLE_ROW) ?? cell;
  const { top, height } = boxOf(boxOf(row).height ? row : cell);
  /** @param {Element} el */
  const isLevel = (el) => boxOf(el).top <= top + height / 2 && boxOf(el).bottom > top + height / 2;
  // A grid may split a row into pieces, to pin columns. Being level is not enough to be such a piece, since
  // rows that have scrolled away may be drawn behind the headings.
  const pieces = [...table.querySelectorAll(TABLE_ROW)].filter(
    (other) =>
      other === row ||
      (other.ariaRowIndex === row.ariaRowIndex && other.parentNode !== row.parentNode && isLevel(other)),
  );
  const spanning = [...table.querySelectorAll("[rowspan], [aria-rowspan]")].filter(isLevel);
  return [...new Set([...pieces.flatMap((piece) => [...piece.querySelectorAll(CELL)]), ...spanning])].filter(
    (candidate) =>
      closestMatching(candidate, TABLE) === table && !matches(candidate, HEADER) && isVisible(candidate),
  );
}

/** Returns the cells of the anchor's row that lie under a matching heading, in a table with no roles. The
 * headings are in the list's first row, or just before the list.
 * @param {Element} anchor @param {Match[]} headings */
function cellsInPlainGrid(anchor, headings) {
  const row = recordAround(anchor);
  const list = row && parentOf(row);
  if (!row || !list) return [];
  const first = list.firstElementChild;
  const above = headings.filter(
    ({ el }) =>
      (first && first !== row && contains(first, el)) ||
      (list.previousElementSibling && contains(list.previousElementSibling, el)),
  );
  return bestOf(above).flatMap((match) =>
    cellsBelowHeading([...row.children], match.el).map((el) => ({ ...match, el })),
  );
}

/** Returns the cells of the anchor's row that lie under the best-matching heading.
 * @param {Element} anchor @param {Match[]} headings the matches of the heading's name @returns {Match[]} */
export function cellsUnder(anchor, headings) {
  const cell =
    closestMatching(anchor, CELL) ?? (matches(anchor, TABLE_ROW) ? anchor.querySelector(CELL) : null);
  const table = closestMatching(cell, TABLE);
  /** @param {Match} match */
  const asCell = (match) => ({ ...match, control: undefined, text: "" });
  if (!cell || !table) return cellsInPlainGrid(anchor, headings).map(asCell);
  const own = headings.flatMap((match) => {
    const heading = closestMatching(match.el, CELL);
    return heading && isHeadingOf(heading, table) ? { ...match, el: heading } : [];
  });
  const cells = own.length ? cellsLevelWith(cell, table) : [];
  const found = bestOf(own).flatMap((match) =>
    cellsBelowHeading(cells, match.el).map((el) => asCell({ ...match, el })),
  );
  return [...new Map(found.map((match) => [match.el, match])).values()];
}
