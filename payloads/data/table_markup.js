// Writes a table as HTML that Markdown can express: one row of headings, and no spans.
import { gridRowsOf } from "../paint/grids.js";
import { CELL, TABLE, TABLE_ROW } from "../text/tables.js";

/** @typedef {import("../paint/box.js").Box} Box */

const MAX_SPAN = 50;
const NOT_IN_A_CELL = "table, h1, h2, h3";

/** Returns the outermost rendered descendants of a box that match a selector.
 * @param {Box} box @param {string} selector @returns {Box[]} */
function boxesMatching(box, selector) {
  return box.boxes().flatMap((child) => {
    if (!child.el.matches(selector)) return boxesMatching(child, selector);
    return child.isRendered && (child.isSeen || selector === CELL) ? child : [];
  });
}

/** Returns the cells of a data table, row by row, or null for anything else, such as a layout table.
 * @param {Box} box */
export function cellsOf(box) {
  // Without a role, a box is a table only if it is a CSS grid of rows, or each child with text is a one-row
  // grid.
  if (box.tag !== "table" && !box.role) {
    const whole = gridRowsOf(box);
    if (whole) return whole.length > 1 ? whole : null;
    const children = box.children.length > 1 ? box.boxes().filter(({ words }) => words) : [];
    const rows = [];
    for (const child of children) {
      const own = gridRowsOf(child);
      if (own?.length !== 1) return null;
      rows.push(own[0]);
    }
    return rows.length > 1 && !box.children.some((child) => child instanceof Text && child.data.trim())
      ? rows
      : null;
  }
  // A table with another table or a heading in a cell is taken for a layout table.
  if (!box.el.matches(TABLE) || box.el.querySelector(`:is(${CELL}) :is(${NOT_IN_A_CELL})`)) return null;
  return boxesMatching(box, TABLE_ROW).map((row) => boxesMatching(row, CELL));
}

/** Returns a table as HTML. A cell that spans is followed by blank cells, so that the others stay under their
 * headings.
 * @param {Box} table @param {(Box | null)[][]} rows
 * @param {(cell: Box, isHeading: boolean) => string} htmlOf returns the HTML of a cell's content */
export function htmlOfTable(table, rows, htmlOf) {
  const isDeclared = table.el.matches(TABLE);
  /** For each column, the index of the first row that no cell above spans. @type {number[]} */
  const covered = [];
  const lines = rows.map((cells, at) => {
    const isHeader =
      !at && cells.every((cell) => !isDeclared || !cell?.words || cell.el.matches("th, [role=columnheader]"));
    /** @type {string[]} */
    const texts = [];
    for (const cell of cells) {
      while (covered[texts.length] > at) texts.push("");
      const { rowSpan = 1, colSpan = 1 } = cell?.real instanceof HTMLTableCellElement ? cell.real : {};
      const text = cell ? htmlOf(cell, isHeader || cell.tag === "th") : "";
      for (let part = 0; part < Math.min(colSpan, MAX_SPAN); part++)
        covered[texts.push(part ? "" : text) - 1] = at + rowSpan;
    }
    return { texts, tag: isHeader ? "th" : "td" };
  });
  const width = lines.reduce((max, { texts }) => Math.max(max, texts.length), 0);
  if (!width) return "";
  if (lines[0].tag !== "th") lines.unshift({ texts: [], tag: "th" });
  const html = lines.map(
    ({ texts, tag }) =>
      `<tr>${Array.from({ length: width }, (_, at) => `<${tag}>${texts[at] ?? ""}</${tag}>`).join("")}</tr>`,
  );
  return `<table>${html.join("")}</table>`;
}
