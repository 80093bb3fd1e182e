// Reads a table that is made of a CSS grid: one grid of cells, or a grid for each row.
import { closest, parentOf, styleOf } from "../dom/flat_tree.js";
import { gridRowsOf } from "../paint/grids.js";
import { paintedIn } from "../paint/tree.js";

/** @typedef {import("../paint/box.js").Box} Box */
/** @typedef {import("./tables.js").DataTable} DataTable */
/** @typedef {import("./tables.js").DrawnRow} DrawnRow */
/** @typedef {{box: Box, rows: (Box | null)[][]}} Grid */

/** @param {Box} a @param {Box} b */
const hasSameColumns = ({ style: a }, { style: b }) =>
  a.display === b.display && a.gridTemplateColumns === b.gridTemplateColumns;

/** Returns the outermost CSS grids in a box, each with its rows.
 * @param {Box} box @param {Box} [row] a box that is known to be a row, so that a box with the same columns
 * is a row too, however little it holds @returns {Grid[]} */
function gridsIn(box, row) {
  const rows = gridRowsOf(box);
  if (rows) return [{ box, rows }];
  const isLikeRow = row && box.isSeen && box.tag === row.tag && hasSameColumns(box, row);
  if (isLikeRow && !box.contains(row))
    return [{ box, rows: [box.boxes().filter((cell) => cell.isRendered)] }];
  return box.boxes().flatMap((child) => gridsIn(child, row));
}

/** Returns a summary of the text style of each cell in a row, or null for a cell with no text.
 * @param {(Box | null)[]} row */
function textStylesOf(row) {
  return row.map((cell) => {
    const holder = cell?.firstText()?.parentElement;
    if (!cell || !holder) return null;
    const { fontWeight, fontSize, color, textTransform } = styleOf(holder);
    return [fontWeight, fontSize, color, textTransform, cell.style.borderBottomWidth].join();
  });
}

/** Returns whether the first row is styled unlike the rows under it. Nothing else marks the header of such a
 * table.
 * @param {(Box | null)[][]} rows */
function hasHeader(rows) {
  const [first, ...others] = rows.slice(0, 4).map(textStylesOf);
  const differing = first.filter(
    (textStyle, at) => textStyle && others.every((row) => row[at] !== textStyle),
  );
  const [fill, ...fills] = rows
    .slice(0, 4)
    .map(([cell]) => `${cell?.style.backgroundColor} ${cell?.parent?.style.backgroundColor}`);
  // Either half of its cells differ in text style, or its background differs from that of two or more rows.
  return differing.length >= first.filter(Boolean).length / 2 || (fills.length > 1 && !fills.includes(fill));
}

/** Returns the rows of the CSS grid table in `el`, or none unless it holds exactly one table.
 * @param {Element} el @returns {DrawnRow[]} */
function rowsIn(el) {
  const box = paintedIn(el);
  const found = gridsIn(box);
  // Each row may be a grid of its own. If so, search again, to include rows with too little text to be found.
  const isRowByRow = found.length > 0 && found.every((grid) => grid.rows.length === 1);
  const grids = isRowByRow ? gridsIn(box, found[0].box) : found;
  const rows = grids.flatMap((grid) => grid.rows);
  const isOneTable =
    grids.length === 1 || (isRowByRow && found.every((grid) => grid.rows[0].length === rows[0].length));
  if (!isOneTable || rows.length < 2) return [];
  const isHeaded = hasHeader(rows);
  return rows.flatMap((cells, at) => {
    const first = cells.find(Boolean);
    const holder = isRowByRow ? grids[at].box : first;
    if (!holder) return [];
    return { el: holder.real, cells: cells.map((cell) => cell?.real ?? null), isHeader: isHeaded && !at };
  });
}

/** Returns the CSS grid table that `el` is or holds, or null.
 * @param {Element} el @returns {DataTable | null} */
export function cssGridIn(el) {
  return rowsIn(el).length ? { el, rows: () => rowsIn(el) } : null;
}

/** Returns the CSS grid table that `el` is inside, or null.
 * @param {Element} el a cell or a row, or something in one @returns {DataTable | null} */
export function cssGridAround(el) {
  const grid = closest(el, (outer) => styleOf(outer).display === "grid");
  if (!grid) return null;
  const own = cssGridIn(grid);
  if (own || !gridRowsOf(paintedIn(grid))) return own;
  // The grid is a single row. The header may be beside the element that holds the rows, and not in it.
  const body = parentOf(grid);
  const whole = body && parentOf(body);
  const hasOwnHeader = body && rowsIn(body)[0]?.isHeader;
  const isHeadedAbove = body && whole && !hasOwnHeader && rowsIn(whole).length === rowsIn(body).length + 1;
  return body && cssGridIn(isHeadedAbove ? whole : body);
}
