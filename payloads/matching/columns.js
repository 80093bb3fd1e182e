// Finds the cell of a row that stands under a heading. It goes by where they are drawn, since a
// grid may keep its headings, and its pinned columns, in tables of their own.
import { closest, contains, matches, parentOf } from "../dom/flat_tree.js";
import { isVisible } from "../dom/visibility.js";
import { CELL, TABLE, TABLE_ROW } from "../text/tables.js";
import { bestOf } from "./names.js";
import { recordAround } from "./scopes.js";

/** @typedef {import("./names.js").Match} Match */

const HEADER = "thead :is(th, td), [role=columnheader], tr:not(:has(> td)) > th, th[scope=col]";

/** @param {Element} el */
const boxOf = (el) => Element.prototype.getBoundingClientRect.call(el);
/** @param {Element | null} el @param {string} selector */
const around = (el, selector) => closest(el, (outer) => matches(outer, selector));

/** Whether a cell heads the columns of `table`. @param {Element} cell @param {Element} table */
function heads(cell, table) {
  const own = around(cell, TABLE);
  if (table.querySelector(HEADER)) return own === table && matches(cell, HEADER);
  if (own === table) return around(cell, TABLE_ROW) === table.querySelector(TABLE_ROW);
  // A table of headings alone may stand right above one of rows alone.
  const holder = own && closest(own, (outer) => contains(outer, table));
  return !!own && holder?.querySelectorAll(TABLE).length === 2 && !own.querySelector("tbody td");
}

/** The cells that lie under a heading, of those that are given. A pinned cell may be drawn over
 * another, so those with the heading's own edges come first. @param {Element[]} cells @param {Element} heading */
function under(cells, heading) {
  const indexed = cells.filter((cell) => heading.ariaColIndex && cell.ariaColIndex === heading.ariaColIndex);
  if (indexed.length && !heading.ariaColSpan && !heading.hasAttribute("colspan")) return indexed;
  const { left, right } = boxOf(heading);
  const overlapping = cells.filter((cell) => {
    const box = boxOf(cell);
    return Math.min(box.right, right) - Math.max(box.left, left) > Math.min(box.width, right - left) / 2;
  });
  const flush = overlapping.filter(
    (cell) => Math.abs(boxOf(cell).left - left) + Math.abs(boxOf(cell).right - right) < 6,
  );
  return flush.length ? flush : overlapping;
}

/** The cells that are drawn level with `cell`, those that span from above too.
 * @param {Element} cell @param {Element} table */
function levelWith(cell, table) {
  const row = around(cell, TABLE_ROW) ?? cell;
  const { top, height } = boxOf(boxOf(row).height ? row : cell);
  /** @param {Element} el */
  const isLevel = (el) => boxOf(el).top <= top + height / 2 && boxOf(el).bottom > top + height / 2;
  // A grid may draw the rows that it has scrolled away beneath its headings.
  const pieces = [...table.querySelectorAll(TABLE_ROW)].filter(
    (other) =>
      other === row ||
      (other.ariaRowIndex === row.ariaRowIndex && other.parentNode !== row.parentNode && isLevel(other)),
  );
  const spanning = [...table.querySelectorAll("[rowspan], [aria-rowspan]")].filter(isLevel);
  return [...new Set([...pieces.flatMap((piece) => [...piece.querySelectorAll(CELL)]), ...spanning])].filter(
    (one) => around(one, TABLE) === table && !matches(one, HEADER) && isVisible(one),
  );
}

/** For a table with no roles, whose headings are the topmost match above the row.
 * @param {Element} anchor @param {Match[]} headings */
function inPlainGrid(anchor, headings) {
  const row = recordAround(anchor);
  const list = row && parentOf(row);
  if (!row || !list) return [];
  const first = list.firstElementChild;
  const above = headings.filter(
    ({ el }) =>
      (first && first !== row && contains(first, el)) ||
      (list.previousElementSibling && contains(list.previousElementSibling, el)),
  );
  return bestOf(above).flatMap((match) => under([...row.children], match.el).map((el) => ({ ...match, el })));
}

/** @param {Element} anchor @param {Match[]} headings the matches of the heading's name @returns {Match[]} */
export function cellsUnder(anchor, headings) {
  const cell = around(anchor, CELL) ?? (matches(anchor, TABLE_ROW) ? anchor.querySelector(CELL) : null);
  const table = around(cell, TABLE);
  /** @param {Match} match */
  const asCell = (match) => ({ ...match, control: undefined, text: "" });
  if (!cell || !table) return inPlainGrid(anchor, headings).map(asCell);
  const own = headings.flatMap((match) => {
    const heading = around(match.el, CELL);
    return heading && heads(heading, table) ? { ...match, el: heading } : [];
  });
  const cells = own.length ? levelWith(cell, table) : [];
  const found = bestOf(own).flatMap((match) => under(cells, match.el).map((el) => asCell({ ...match, el })));
  return [...new Map(found.map((match) => [match.el, match])).values()];
}
