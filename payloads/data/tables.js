// Finds the table that an element is, contains or is inside, and lists the rows that it has rendered.
import { childrenOf, closest, matches, parentOf, styleOf } from "../dom/flat_tree.js";
import { Refusal } from "../dom/store.js";
import { rectOf } from "../paint/regions.js";
import { mention } from "../snapshot/mention.js";
import { CELL, TABLE, TABLE_ROW } from "../text/tables.js";
import { cssGridAround, cssGridIn } from "./css_grids.js";

/**
 * @typedef {object} DrawnRow a row, or the piece of one that a grid has split to pin columns
 * @property {Element} el
 * @property {(Element | null)[]} cells
 * @property {boolean} isHeader
 */
/**
 * @typedef {object} DataTable
 * @property {Element} el the element that holds the table's body
 * @property {() => DrawnRow[]} rows returns the rows that are rendered now
 */

const HEADING = "th:not([scope=row], [role=rowheader]), [role=columnheader]";
// A table's separate header is looked for within this many of the table's ancestors.
const MAX_LEVELS_APART = 5;
const MAX_PIXELS_OFF = 4;

/** Returns the outermost displayed descendants of `el` that match a selector.
 * @param {Element} el @param {string} selector @returns {Element[]} */
function outermost(el, selector) {
  return childrenOf(el).flatMap((child) => {
    if (!(child instanceof Element) || styleOf(child).display === "none") return [];
    return matches(child, selector) ? [child] : outermost(child, selector);
  });
}

/** Returns whether a row is a header. The cells before its first heading may be a blank corner, or hold a
 * checkbox that selects every row.
 * @param {Element} row @param {Element[]} cells */
function isHeader(row, cells) {
  if (row.closest("thead")) return true;
  const first = cells.findIndex((cell) => matches(cell, HEADING));
  /** @param {Element} cell @param {number} at */
  const fits = (cell, at) =>
    at < first ? !cell.textContent.trim() || !!cell.querySelector("[type=checkbox]") : matches(cell, HEADING);
  return first >= 0 && cells.every(fits);
}

/** Returns the rows in an element. A row group that stands beside rows and holds none is the heading of a
 * group, and counts as a row. @param {Element} el @returns {Element[]} */
function rowElementsIn(el) {
  const parts = outermost(el, `${TABLE_ROW}, [role=rowgroup]`);
  const hasRows = parts.some((part) => matches(part, TABLE_ROW));
  return parts.flatMap((part) => {
    if (matches(part, TABLE_ROW)) return part;
    const inner = rowElementsIn(part);
    return hasRows && !inner.length && part.textContent.trim() ? part : inner;
  });
}

/** Returns a table's rendered rows. A row of no height only measures the columns, and is left out.
 * @param {Element} table @returns {DrawnRow[]} */
function rowsIn(table) {
  return rowElementsIn(table).flatMap((el) => {
    if (styleOf(el).visibility !== "visible") return [];
    const cells = matches(el, TABLE_ROW) ? outermost(el, CELL) : [el];
    return cells.some((cell) => rectOf(cell).height > 1) ? { el, cells, isHeader: isHeader(el, cells) } : [];
  });
}

/** Returns whether `part` is only the header or the footer of `body`, kept in its own table so that it stays
 * in view.
 * @param {Element} part @param {Element} body */
function isPartOf(part, body) {
  const [rows, bodyRows] = [rowsIn(part), rowsIn(body)];
  const isHeaderOrFooter = rows.length > 0 && rows.every((row) => row.isHeader || row.el.closest("tfoot"));
  if (!isHeaderOrFooter || bodyRows.every((row) => row.isHeader)) return false;
  const [partRect, bodyRect] = [rectOf(part), rectOf(body)];
  const liesOver = partRect.top < bodyRect.bottom && bodyRect.top < partRect.bottom;
  if (rows[0].isHeader && bodyRows[0].isHeader && !liesOver) return false;
  // The two belong together if most of the body's columns start where a column of `part` does.
  const starts = rows.flatMap(({ cells }) => cells.flatMap((cell) => (cell ? rectOf(cell).left : [])));
  const widest = bodyRows.reduce((best, row) => (row.cells.length > best.cells.length ? row : best));
  const aligned = widest.cells.filter(
    (cell) => cell && starts.some((start) => Math.abs(start - rectOf(cell).left) <= MAX_PIXELS_OFF),
  );
  return aligned.length > widest.cells.length / 2;
}

/** Returns whether a table lies over a larger one, as the copy of a pinned column does.
 * @param {Element} table @param {Element[]} all */
function isCopy(table, all) {
  const rect = rectOf(table);
  return all.some((other) => {
    const { left, top, right, bottom, width, height } = rectOf(other);
    const [x, y] = [rect.left + rect.width / 2, rect.top + rect.height / 2];
    const isLarger = width * height > rect.width * rect.height;
    return isLarger && left < x && x < right && top < y && y < bottom;
  });
}

/** Returns the body table that `table` is or belongs to, and in `parts` that body with its separate header
 * and footer, if it has them.
 * @param {Element} table */
function tableParts(table) {
  let holder = parentOf(table);
  for (let level = 0; holder && level < MAX_LEVELS_APART; level++, holder = parentOf(holder)) {
    const all = outermost(holder, TABLE);
    if (all.length < 2) continue;
    const at = all.indexOf(table);
    const body = [all[at + 1], all[at - 1]].find((other) => other && isPartOf(table, other)) ?? table;
    const [before, after] = [all[all.indexOf(body) - 1], all[all.indexOf(body) + 1]];
    const header = before && isPartOf(before, body) ? [before] : [];
    const footer = after && isPartOf(after, body) && !rowsIn(after)[0].isHeader ? [after] : [];
    return { body, parts: [...header, body, ...footer] };
  }
  return { body: table, parts: [table] };
}

/** Returns several table elements as one table, or null if they are not all parts of one.
 * @param {Element[]} tables @returns {DataTable | null} */
function combineTables(tables) {
  const drawn = tables.length > 1 ? tables.filter((table) => rowsIn(table).length) : tables;
  const originals = drawn.filter((table) => !isCopy(table, drawn));
  if (!originals.length) return null;
  const { body, parts } = tableParts(originals[0]);
  if (!originals.every((table) => parts.includes(table))) return null;
  return { el: body, rows: () => parts.flatMap(rowsIn) };
}

/** Returns the table that `el` is, holds or is inside. Throws if there is none.
 * @param {Element} el @returns {DataTable} */
export function tableOf(el) {
  const inside = matches(el, TABLE) ? [el] : outermost(el, TABLE);
  const around = closest(el, (outer) => matches(outer, TABLE));
  const tables = inside.length || !around ? inside : [around];
  const table = tables.length ? combineTables(tables) : (cssGridIn(el) ?? cssGridAround(el));
  if (!table) throw new Refusal("NO_DATA", { element: mention(el).text, thing: "table or grid" });
  return table;
}
