// The shape of a page around its controls: headings, alerts, rows, and the groups that lines form.
import { ARIA } from "./controls.js";
import { groupKind } from "./kinds.js";
import { ariaName, textOf } from "./names.js";
import { hiddenExtent, scrollsByScript } from "./visibility.js";

const ALERT_CLASS = /(?:^|[ _-])(?:errorlist|errornote|error|alert-danger|invalid-feedback)(?: |$)/;
const NOT_IN_A_ROW = "table, h1, h2, h3, iframe, nav, pre, [role=row]";
const ARIA_CELL = "[role=cell], [role=gridcell], [role=columnheader], [role=rowheader]";

/** The mark that begins the lines of a heading or an alert, or nothing.
 * @param {Element} el @param {string} tag @param {string} role @param {string | null} classes */
export function leadFor(el, tag, role, classes) {
  if (tag.length === 2 && /^h[1-6]$/.test(tag)) return `${"#".repeat(+tag[1])} `;
  if (role === "heading")
    return `${"#".repeat(Math.min(6, Math.abs(Number(el.getAttribute("aria-level"))) || 2))} `;
  const styledAsError = classes && ALERT_CLASS.test(classes) && !el.querySelector("input, select, textarea");
  return role === "alert" || styledAsError ? "! " : "";
}

/** @param {Element} table */
function isDataTable(table) {
  return !(table instanceof HTMLTableElement) || (table.rows.length > 1 && !table.querySelector("table"));
}

/** A row of one cell is a banner or a layout, unless its table has one column with a header.
 * @param {Element} row */
export function isDataRow(row) {
  if (row.querySelector(NOT_IN_A_ROW)) return false;
  // A grid may wrap a row's cells, to pin some of them.
  if (row.childElementCount === 1 && row.querySelectorAll(ARIA_CELL).length > 1) return true;
  const top = row.childElementCount === 1 && row.closest("table")?.tHead?.rows[0];
  return top ? top.cells.length === 1 && top.cells[0].colSpan === 1 : row.childElementCount > 1;
}

/** @param {Element} el @param {string} tag @param {string} role */
export function followsACell(el, tag, role) {
  if (tag === "td" || tag === "th") return !!el.previousElementSibling;
  if (!/cell$|header$/.test(role)) return false;
  return !!el.previousElementSibling || el !== (el.closest("[role=row]")?.querySelector(ARIA_CELL) ?? el);
}

/** The rows in `el` in the order that they are drawn, if they say so: a grid that recycles its rows
 * moves them by style alone. @param {Element} el */
export function rankedRows(el) {
  if (!el.firstElementChild?.ariaRowIndex) return null;
  const rows = [...el.children];
  return rows.every((row) => row.ariaRowIndex)
    ? rows.sort((a, b) => Number(a.ariaRowIndex) - Number(b.ariaRowIndex))
    : null;
}

/** @param {Line} line */
export function isHeaderRow(line) {
  const source = line.sources[0];
  const row = (source instanceof Element ? source : source.parentElement)?.closest("tr, [role=row]");
  return !!row && !row.querySelector("td, [role=cell], [role=gridcell]");
}

/** How much lies beyond the edges of an element that scrolls by itself, and not as the page.
 * @param {Element} el @param {string} tag @param {string} overflow @param {CSSStyleDeclaration} style */
export function paneExtent(el, tag, overflow, style) {
  if (overflow === "visible" || (overflow === "hidden" && !scrollsByScript(el)) || tag === "html")
    return null;
  if (tag === "body" && getComputedStyle(document.documentElement).overflow === "visible") return null;
  const extent = hiddenExtent(el, style);
  return extent.length ? extent : null;
}

/** The kind and name of the group that `el` makes, if it makes one.
 * @param {Element} el @param {string} tag @param {string} role @param {number} flags
 * @param {boolean} scrolls @param {boolean} takesDrops */
export function groupFor(el, tag, role, flags, scrolls, takesDrops) {
  let kind = groupKind(tag, role);
  if (!kind && !scrolls) return null;
  if (kind === "table" && !isDataTable(el)) kind = "";
  const label = flags & ARIA ? ariaName(el) : "";
  const caption = kind === "table" && !label ? /** @type {HTMLTableElement} */ (el).caption : null;
  const name = caption ? textOf(caption) : label;
  if (scrolls && kind !== "dialog" && kind !== "table") kind = "pane";
  else if (takesDrops) kind = "dropzone";
  return !kind || ((kind === "region" || kind === "form") && !name) ? null : { kind, name, caption };
}

/** Works out where each group begins and ends, and counts the rows of tables.
 * @param {Line[]} lines @param {Group[]} groups */
export function measureGroups(lines, groups) {
  lines.forEach((line, index) => {
    for (let { group } = line; group; group = group.parent) {
      if (!group.end) group.start = index;
      group.end = index + 1;
    }
  });
  for (const group of groups) {
    const header = /** @type {Control} */ (lines[group.start]?.parts[0]);
    if (group.kind !== "table" || header?.group !== group) continue;
    const rows = lines
      .slice(group.start, group.end)
      .filter((line) => line.lead === "| " && !isHeaderRow(line));
    header.states.unshift(["rows", rows.length]);
  }
}
