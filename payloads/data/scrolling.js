// Scrolls through a grid that draws only the part of itself that is in view, and back.
import { closest, contains } from "../dom/flat_tree.js";
import { askMainWorld } from "../dom/main_world_link.js";
import { rectOf } from "../paint/regions.js";
import { undrawnRowsOf } from "../text/tables.js";

/** @typedef {import("./tables.js").DataTable} DataTable */

const MAX_HEADER_AND_FOOTER_PIXELS = 300;

/** @param {DataTable} table */
const bodyRowsOf = (table) => table.rows().filter(({ isHeader }) => !isHeader);

/** Returns whether an element scrolls along an axis, and has more than 4 pixels out of view there.
 * @param {Element} el @param {boolean} isVertical */
function isScrollable(el, isVertical) {
  const hidden = isVertical ? el.scrollHeight - el.clientHeight : el.scrollWidth - el.clientWidth;
  const { overflowX, overflowY } = getComputedStyle(el);
  return (
    hidden > 4 && (el === document.scrollingElement || /auto|scroll/.test(isVertical ? overflowY : overflowX))
  );
}

/** Returns the scrollable ancestor of some parts of a table, or null. A pinned cell lies outside the pane
 * that scrolls the others, so a pane inside the table is preferred.
 * @param {DataTable} table @param {(Element | null)[]} parts @param {boolean} isVertical */
function paneOf(table, parts, isVertical) {
  const panes = parts
    .map((part) => closest(part, (el) => isScrollable(el, isVertical)))
    .filter((pane) => pane !== null);
  return panes.find((pane) => contains(table.el, pane)) ?? panes[0] ?? null;
}

/** Returns the pane in which the table's rows scroll, or null. @param {DataTable} table */
export function scrollerOfRows(table) {
  const rows = bodyRowsOf(table).map(({ el }) => el);
  return paneOf(
    table,
    [rows[rows.length >> 1], rows[0], rows.at(-1)].filter((row) => !!row),
    true,
  );
}

/** Returns the pane if the table is seen to keep space there for rows that it has not rendered, or null.
 * @param {DataTable} table */
export function paneOfRows(table) {
  const pane = scrollerOfRows(table);
  if (!pane || undrawnRowsOf(table.el)) return pane;
  const rects = bodyRowsOf(table).map(({ el }) => rectOf(el));
  const height = rects.reduce((sum, rect) => sum + rect.height, 0);
  const span = Number(rects.at(-1)?.bottom) - rects[0].top;
  // The rows' span counts the gaps between them, unless they are drawn out of order.
  const drawn = Math.min(1.5 * height, Math.max(height, span));
  // The space for the rows that are not drawn may be kept by a wrapper.
  const text = table.el.textContent.trim();
  const wrapper = closest(
    table.el,
    (el) => el.parentElement === pane || el.parentElement?.textContent.trim() !== text,
  );
  const whole = contains(table.el, pane)
    ? pane.scrollHeight
    : Number(wrapper?.getBoundingClientRect().height);
  return whole > drawn + MAX_HEADER_AND_FOOTER_PIXELS ? pane : null;
}

/** Returns the pane that renders further columns as it scrolls, or null. @param {DataTable} table */
export function paneOfColumns(table) {
  const declared = Number(table.el.ariaColCount);
  const cells = declared ? bodyRowsOf(table).flatMap((row) => row.cells) : [];
  const drawn = new Set(cells.map((cell) => cell?.ariaColIndex));
  if (drawn.has(null) || drawn.size >= declared) return null;
  const pane = paneOf(table, [...cells.slice(0, 100), ...cells.slice(-100)], false);
  return pane === document.scrollingElement ? null : pane;
}

/** Returns how far down from the pane's top the rows are rendered without a gap, in pixels.
 * @param {DataTable} table @param {Element} pane */
function renderedHeight(table, pane) {
  const top = pane === document.scrollingElement ? 0 : rectOf(pane).top;
  let bottom = top + pane.clientHeight;
  const rects = bodyRowsOf(table).map(({ el }) => rectOf(el));
  for (const rect of rects.sort((a, b) => a.top - b.top))
    if (rect.top <= bottom + 2) bottom = Math.max(bottom, rect.bottom);
  return bottom - top;
}

/** Returns the width of the widest run of adjacent columns that is rendered. @param {DataTable} table */
function renderedWidth(table) {
  const rows = bodyRowsOf(table);
  const pieces = rows.filter(({ el }) => el.ariaRowIndex === rows[0].el.ariaRowIndex);
  const cells = pieces.flatMap((row) => row.cells).filter((cell) => cell !== null);
  const widths = new Map(cells.map((cell) => [Number(cell.ariaColIndex), rectOf(cell).width]));
  /** @param {number} column @returns {number} */
  const runFrom = (column) => (widths.has(column) ? Number(widths.get(column)) + runFrom(column + 1) : 0);
  return Math.max(0, ...widths.keys().map(runFrom));
}

/** Scrolls a pane from start to end, calls `visit` at each stop, and scrolls back. Returns whether it reached
 * the end.
 * @param {DataTable} table @param {Element | null} pane @param {boolean} isVertical
 * @param {() => Promise<boolean>} visit returns whether to continue */
export async function scrollThrough(table, pane, isVertical, visit) {
  if (!pane) return visit();
  const position = () => (isVertical ? pane.scrollTop : pane.scrollLeft);
  /** @param {number} to */
  const scroll = (to) => {
    // Arming makes causes.js attribute the requests that follow to this scroll, and report them.
    askMainWorld("arm");
    pane.scrollTo({ [isVertical ? "top" : "left"]: to, behavior: "instant" });
  };
  const direction = !isVertical && getComputedStyle(pane).direction === "rtl" ? -1 : 1;
  const start = position();
  try {
    scroll(0);
    for (let from = NaN; from !== position();) {
      if (!(await visit())) return false;
      from = position();
      // Each step is shorter than what is rendered, since pinned rows and columns hide a part of the pane.
      const stride = isVertical
        ? renderedHeight(table, pane) - 0.2 * pane.clientHeight
        : Math.max(0.5 * pane.clientWidth, renderedWidth(table) - 0.4 * pane.clientWidth);
      scroll(from + direction * stride);
    }
    return true;
  } finally {
    scroll(start);
  }
}
