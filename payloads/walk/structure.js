// Recognises the structure around a page's controls: headings, alerts, rows, and the groups that lines form.
import { ARIA } from "../dom/attributes.js";
import { referenced } from "../dom/flat_tree.js";
import { hiddenExtent, scrollsByWheel } from "../dom/panes.js";
import { SEEN } from "../paint/tree.js";
import { fallbackName } from "../semantics/controls.js";
import { groupKind } from "../semantics/kinds.js";
import { isOnlyALabel } from "../semantics/labels.js";
import { accessibleName, ariaName, textOf } from "../semantics/names.js";
import { statesOf } from "../semantics/states.js";
import { controlsOf } from "../text/parts.js";

const ALERT_CLASS = /(?:^|[ _-])(?:errorlist|errornote|error|alert-danger|invalid-feedback)(?: |$)/;

/** Returns the mark that begins the lines of a heading or an alert, or nothing.
 * @param {Element} el @param {string} tag @param {string} role @param {string | null} classes */
export function leadFor(el, tag, role, classes) {
  if (tag.length === 2 && /^h[1-6]$/.test(tag)) return `${"#".repeat(+tag[1])} `;
  if (role === "heading")
    return `${"#".repeat(Math.min(6, Math.abs(Number(el.getAttribute("aria-level"))) || 2))} `;
  const styledAsError = classes && ALERT_CLASS.test(classes) && !el.querySelector("input, select, textarea");
  return role === "alert" || styledAsError ? "! " : "";
}

/** Returns whether a table holds data, and does not only lay out the page. @param {Element} table */
function isDataTable(table) {
  return !(table instanceof HTMLTableElement) || (table.rows.length > 1 && !table.querySelector("table"));
}

/** Returns the table's row that a line was made from, if any. @param {Line} line */
function rowOf({ sources: [source] }) {
  return (source instanceof Element ? source : source.parentElement)?.closest("tr, [role=row]");
}

/** Returns whether a line is a table's row that has only header cells. @param {Line} line */
export function isHeaderRow(line) {
  const row = rowOf(line);
  return !!row && !row.querySelector("td, [role=cell], [role=gridcell]");
}

/** Maps each row to the row of headings above it, if it has one. The first row of a CSS grid has the headings
 * if it has no control. @param {Line[]} lines */
export function headerRowsOf(lines) {
  /** @type {Map<Line, Line>} */
  const headers = new Map();
  /** @type {Line | null} */
  let header = null;
  /** @type {Line | null} */
  let above = null;
  for (const line of lines) {
    if (line.lead !== "| ") {
      // A table's body may scroll in a pane of its own, below the headings.
      if (line.group?.kind !== "pane" || controlsOf(line)[0]?.group !== line.group) header = above = null;
      continue;
    }
    const isTopOfGrid = !above && !rowOf(line) && !controlsOf(line).length;
    if (above === header && (isTopOfGrid || isHeaderRow(line))) header = line;
    else if (header) headers.set(line, header);
    above = line;
  }
  return headers;
}

/** Returns how much lies beyond the edges of an element that scrolls by itself, and not as the page.
 * @param {Element} el @param {string} tag @param {string} overflow @param {CSSStyleDeclaration} style */
export function paneExtent(el, tag, overflow, style) {
  if (overflow === "visible" || (overflow === "hidden" && !scrollsByWheel(el)) || tag === "html") return null;
  if (tag === "body" && getComputedStyle(document.documentElement).overflow === "visible") return null;
  const extent = hiddenExtent(el, style);
  return extent.length ? extent : null;
}

/** Returns the kind and name of the group that `el` makes, if it makes one. `scrolls` says that it is a
 * scrolling pane, and `takesDrops` that it listens for drops. A region or a form counts only if it has a
 * name. `caption` is the element whose text became the name, and so is not printed again.
 * @param {Element} el @param {string} tag @param {string} role @param {number} flags
 * @param {boolean} scrolls @param {boolean} takesDrops */
export function groupFor(el, tag, role, flags, scrolls, takesDrops) {
  let kind = groupKind(tag, role);
  if (!kind && !scrolls) return null;
  if (kind === "table" && !isDataTable(el)) kind = "";
  if (kind === "listbox") {
    const given = accessibleName(el, false);
    const name = given || fallbackName(el);
    const states = statesOf(el, kind, name, false, flags);
    if (name && !given) states.push(["guessed", true]);
    return { kind, name, caption: null, states };
  }
  const label = flags & ARIA ? ariaName(el) : "";
  /** @type {Element | null} */
  let caption = kind === "table" && !label ? /** @type {HTMLTableElement} */ (el).caption : null;
  const name = caption ? textOf(caption) : label;
  const [own] = role === "radiogroup" && label ? referenced(el, "aria-labelledby") : [];
  if (own && el.contains(own) && isOnlyALabel(own)) caption = own;
  if (scrolls && kind !== "dialog" && kind !== "table") kind = "pane";
  else if (takesDrops) kind = "dropzone";
  return !kind || ((kind === "region" || kind === "form") && !name)
    ? null
    : { kind, name, caption, states: [] };
}

/** Works out where each group begins and ends, and counts what tables and listboxes hold.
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
    if (header?.group !== group) continue;
    if (group.kind === "table")
      header.states.unshift(...sizeOfTable(group, lines.slice(group.start, group.end)));
    if (group.kind === "listbox")
      header.states.unshift(...sizeOfListbox(group, lines.slice(group.start, group.end)));
  }
}

/** Returns the `rows` state of a table, and `partial` if it renders only some.
 * @param {Group} group @param {Line[]} lines @returns {State[]} */
function sizeOfTable({ table }, lines) {
  const rows = lines.filter((line) => line.lead === "| " && !isHeaderRow(line)).length;
  const partial = table?.partial(rows);
  return [["rows", rows], ...(partial ? [/** @type {State} */ (["partial", partial])] : [])];
}

/** Returns the `items` state of a listbox, and `partial` if it renders only some or clips the rest.
 * @param {Group} group @param {Line[]} lines @returns {State[]} */
function sizeOfListbox({ el }, lines) {
  const parts = /** @type {Control[]} */ (lines.flatMap((line) => line.parts));
  const options = parts.filter((part) => part?.kind === "option");
  const rendered = [...el.querySelectorAll("[role=option]")].filter((option) => option.checkVisibility(SEEN));
  const size = Number(options[0]?.el.ariaSetSize) || (options.length && rendered.length);
  const partial =
    size > options.length || size === -1 ? `${options.length} of ${size < 0 ? "more" : size} items` : "";
  return [["items", options.length], ...(partial ? [/** @type {State} */ (["partial", partial])] : [])];
}
