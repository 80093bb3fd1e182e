// Finds the tables that are made of nothing but a CSS grid.
//
// A box's `words` counts the visible texts in it. A `display` of BOXLESS is `contents`, and BLOCK and above
// are block-level.
import { BLOCK, BOXLESS, GRID } from "./box.js";
import { rowsOf } from "./order.js";
import { rectOf } from "./regions.js";

/** @typedef {import("./box.js").Box} Box */

// A grid that contains one of these tags is a list, a form or a page layout, and not a table.
const NO_CELL =
  /^(?:li|label|h[1-6]|nav|main|aside|section|article|header|footer|form|table|ul|ol|pre|iframe)$/;
const MAX_CELL_TEXTS = 6;
const MAX_CELL_HEIGHT = 120;

/** Returns whether a box could be a table's cell, with a few texts that flow as one block.
 * @param {Box} box @returns {boolean} */
function isCell(box) {
  if (NO_CELL.test(box.tag) || box.words > MAX_CELL_TEXTS) return false;
  const inner = box.boxes();
  const blocks = inner.filter(({ display, words }) => display >= BLOCK && words);
  return (blocks.length < 2 || /flex/.test(box.style.display)) && inner.every(isCell);
}

/** Returns whether a box has a sibling with the same tag and grid columns, as the rows of a table do.
 * @param {Box} box */
function hasLikeNeighbour({ el, tag, style }) {
  return [el.previousElementSibling, el.nextElementSibling].some((sibling) => {
    const siblingStyle = sibling?.localName === tag && getComputedStyle(sibling);
    return (
      siblingStyle &&
      siblingStyle.display === style.display &&
      siblingStyle.gridTemplateColumns === style.gridTemplateColumns
    );
  });
}

/** Returns the rows of cells of a CSS grid that is a table or a row of one, and otherwise null. A place that
 * no cell begins in is null. @param {Box} box @returns {(Box | null)[][] | null} */
export function gridRowsOf(box) {
  const isGrid = box.display === GRID || (box.display === BOXLESS && box.parent?.display === GRID);
  if (!isGrid || box.words < 2) return null;
  const cells = box.boxes().filter(({ isRendered }) => isRendered);
  const hasLooseText = box.children.some((child) => child instanceof Text && /\S/.test(child.data));
  const isPlain = cells.every((cell) => cell.display !== BOXLESS && cell.display !== GRID && isCell(cell));
  if (hasLooseText || !isPlain || cells.every(({ tag }) => tag === "a" || tag === "button")) return null;
  const items = cells.map((cell) => ({ cell, rect: rectOf(cell.real) }));
  if (items.some(({ rect }) => rect.height > MAX_CELL_HEIGHT)) return null;
  const isRightToLeft = box.style.direction === "rtl";
  const rows = rowsOf(items, isRightToLeft);
  const filled = rows.filter((row) => row.filter(({ cell }) => cell.words).length > 1);
  // A table needs two rows with several texts each. One is enough if a sibling is a like row.
  if (filled.length < (rows.length === 1 && hasLikeNeighbour(box) ? 1 : 2)) return null;
  const widest = rows.reduce((longest, row) => (row.length > longest.length ? row : longest));
  return rows.map((row) => {
    /** @type {(Box | null)[]} */
    const placed = [];
    for (const { cell, rect } of row) {
      /** @param {{rect: DOMRect}} head */
      const isPast = (head) =>
        isRightToLeft ? head.rect.left >= rect.right - 1 : head.rect.right <= rect.left + 1;
      // In a short row, a cell's column is the number of the widest row's cells that end before it.
      const column = row.length < widest.length ? widest.filter(isPast).length : 0;
      while (placed.length < column) placed.push(null);
      placed.push(cell);
    }
    return placed;
  });
}
