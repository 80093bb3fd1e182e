// Reads a table or a grid as data. One that draws only some of itself is scrolled through, and back.
import { isBusy } from "../diff/settle.js";
import { childrenOf, closest, contains, matches, nextFrame } from "../dom/flat_tree.js";
import { pending } from "../dom/main_world_link.js";
import { Refusal } from "../dom/store.js";
import { mention } from "../snapshot/mention.js";
import { spelled } from "../text/formatting.js";
import { CELL, TABLE, TABLE_ROW as ROW } from "../text/tables.js";
import { walk } from "../walk/walk.js";

const MOST_CELLS = 1_000_000;
const WIDEST = 1000;
// How long a grid may take to draw what has been scrolled to.
const DRAWING_MS = 1500;

/** @typedef {{cells: Map<number, string>, isHeader: boolean}} Row */

/** Those that are drawn, and within no other. @param {Element} el @param {string} selector
 * @returns {Element[]} */
function outermost(el, selector) {
  return [...childrenOf(el)].flatMap((child) => {
    if (!(child instanceof Element) || getComputedStyle(child).display === "none") return [];
    return matches(child, selector) ? [child] : outermost(child, selector);
  });
}

/** @param {Element} el */
function tableOf(el) {
  const inside = matches(el, TABLE) ? [el] : outermost(el, TABLE);
  const table = inside.length ? inside[0] : closest(el, (outer) => matches(outer, TABLE));
  if (table && inside.length <= 1) return table;
  throw new Refusal("NO_DATA", { element: mention(el).text, thing: "table or grid" });
}

/** @param {Control} control */
function valueIn({ kind, name, states }) {
  const facts = Object.fromEntries(states);
  if (/^(?:checkbox|radio|switch)$/.test(kind)) return facts.mixed ? "mixed" : `${!!facts.checked}`;
  if (facts.filled) return "***";
  if (/^(?:input|textarea|select|combobox|number|editor|password)$/.test(kind)) return `${facts.value ?? ""}`;
  return `${facts.value ?? facts.text ?? (facts.guessed ? "" : name)}`;
}

/** @param {Line} line */
function textOf({ parts }) {
  const pieces = parts.map((part) => (typeof part === "string" ? spelled(part) : part ? valueIn(part) : ""));
  return pieces.reduce(
    (text, piece) => (!text || /^[,.;:!?)]|^$/.test(piece) ? text + piece : `${text} ${piece}`),
    "",
  );
}

/** @param {Element[]} cells */
function textsOf(cells) {
  /** @type {Map<Element | null, string[]>} */
  const texts = new Map(cells.map((cell) => [cell, []]));
  for (let start = 0; start < cells.length; start += 2000) {
    for (const line of walk(cells.slice(start, start + 2000)).lines)
      texts.get(closest(line.sources[0], (el) => texts.has(el)))?.push(textOf(line));
  }
  return (/** @type {Element} */ cell) => `${texts.get(cell)?.filter(Boolean).join("\n")}`.trim();
}

/** @param {Element} cell @param {string} name */
const spanOf = (cell, name) => parseInt(cell.getAttribute(name) ?? cell.getAttribute(`aria-${name}`) ?? "1");

/** @param {Element} el @param {boolean} down */
function scrolls(el, down) {
  const hidden = down ? el.scrollHeight - el.clientHeight : el.scrollWidth - el.clientWidth;
  const { overflowX, overflowY } = getComputedStyle(el);
  return hidden > 4 && (el === document.scrollingElement || /auto|scroll/.test(down ? overflowY : overflowX));
}

class Collection {
  /** By their index, or else their height in the pane. @type {Map<number, Row>} */
  rows = new Map();
  size = 0;
  /** The pane that is being scrolled. @type {Element | null} */
  pane = null;

  /** @param {Element} table */
  constructor(table) {
    this.table = table;
  }

  /** Each row's pieces, since a grid may split a row to pin columns. */
  drawnRows() {
    const rows = outermost(this.table, ROW).filter((row) => getComputedStyle(row).visibility === "visible");
    const isIndexed = rows.every((row) => row.ariaRowIndex);
    const { pane } = this;
    const origin = pane
      ? (pane === document.scrollingElement ? 0 : pane.getBoundingClientRect().top) - pane.scrollTop
      : 0;
    /** @param {Element} row @param {number} at */
    const place = (row, at) => {
      if (isIndexed) return Number(row.ariaRowIndex);
      if (!pane && row.localName === "tr") return at;
      // A header may stay where it is while the rest scrolls.
      if (isHeader(row))
        return -1e6 + Math.round(row.getBoundingClientRect().top - rows[0].getBoundingClientRect().top);
      const top = Math.round(boxOf(row).top - origin);
      return [top - 1, top + 1].find((near) => this.rows.has(near)) ?? top;
    };
    return [...Map.groupBy(rows, place)].sort(([a], [b]) => a - b);
  }

  /** Adds what is drawn now. */
  gather() {
    const drawn = this.drawnRows().map(([place, pieces]) => {
      const leftFirst = pieces.sort((a, b) => boxOf(a).left - boxOf(b).left);
      return { place, pieces, cells: leftFirst.flatMap((piece) => outermost(piece, CELL)) };
    });
    const text = textsOf(drawn.flatMap(({ cells }) => cells));
    /** By column, the cell from a row above that covers it. @type {{rows: number, text: string}[]} */
    let spans = [];
    drawn.forEach(({ place, pieces, cells }, at) => {
      if (pieces[0].localName === "tr" && pieces[0].parentNode !== drawn[at - 1]?.pieces[0].parentNode)
        spans = [];
      const row = this.rows.get(place) ?? { cells: new Map(), isHeader: isHeader(pieces[0]) };
      /** @param {number} column @param {string} value */
      const put = (column, value) => {
        this.size += +!row.cells.has(column);
        if (value || !row.cells.has(column)) row.cells.set(column, value);
      };
      const covered = spans.map((span, column) => span.rows-- > 0 && (put(column, span.text), true));
      let column = 0;
      for (const cell of this.size < MOST_CELLS ? cells : []) {
        while (covered[column]) column++;
        if (Number(cell.ariaColIndex) > 0) column = Math.min(Number(cell.ariaColIndex) - 1, 16 * WIDEST);
        const [down, across] = [spanOf(cell, "rowspan"), Math.min(spanOf(cell, "colspan") || 1, WIDEST)];
        for (const end = column + across; column < end; column++) {
          put(column, text(cell));
          if (down > 1 || down === 0) spans[column] = { rows: down ? down - 1 : Infinity, text: text(cell) };
        }
      }
      if (row.cells.size) this.rows.set(place, row);
    });
  }
}

/** A row may have no box of its own. @param {Element} row */
function boxOf(row) {
  return (row.getClientRects().length ? row : (row.firstElementChild ?? row)).getBoundingClientRect();
}

/** @param {Element} row */
function isHeader(row) {
  return (
    !!row.closest("thead") || outermost(row, CELL).every((cell) => matches(cell, "th, [role=columnheader]"))
  );
}

/** @param {Element} table */
const bodyRows = (table) =>
  outermost(table, ROW).filter((row) => !isHeader(row) && outermost(row, CELL).length);

/** The pane whose scrolling draws further rows, if there is one. @param {Element} table */
function virtualPane(table) {
  const rows = bodyRows(table);
  const pane = closest(rows[rows.length >> 1] ?? null, (el) => scrolls(el, true));
  if (!pane) return null;
  const declared = Number(table.ariaRowCount);
  if (declared === -1 || declared > new Set(outermost(table, ROW).map((row) => row.ariaRowIndex ?? row)).size)
    return pane;
  const drawn = rows.reduce((sum, row) => sum + boxOf(row).height, 0);
  // The room for the rows that are not drawn may be kept by a wrapper.
  const wrapper = closest(
    table,
    (el) => el.parentElement === pane || el.parentElement?.textContent.trim() !== table.textContent.trim(),
  );
  const whole = contains(table, pane) ? pane.scrollHeight : Number(wrapper?.getBoundingClientRect().height);
  return whole > 1.5 * drawn + 300 ? pane : null;
}

/** The same for columns. @param {Element} table */
function virtualColumns(table) {
  const cells = bodyRows(table).flatMap((row) => outermost(row, CELL));
  const drawn = new Set(cells.map((cell) => cell.ariaColIndex));
  if (drawn.has(null) || drawn.size >= Number(table.ariaColCount ?? 0)) return null;
  const panes = cells.slice(0, 200).map((cell) => closest(cell, (el) => scrolls(el, false)));
  return panes.find((pane) => pane && pane !== document.scrollingElement) ?? null;
}

/** Waits until rows fill the pane, and the page has stopped working on them.
 * @param {Element} table @param {Element | null} pane */
async function drawing(table, pane) {
  const until = performance.now() + DRAWING_MS;
  let last = "";
  while (performance.now() < until) {
    await nextFrame();
    const rows = bodyRows(table);
    const view =
      pane && pane !== document.scrollingElement
        ? pane.getBoundingClientRect()
        : new DOMRect(0, 0, 1, innerHeight);
    const middle = view.top + view.height / 2;
    const isFilled = !pane || rows.some((row) => Math.abs(boxOf(row).top - middle) <= boxOf(row).height + 20);
    const now = rows.map((row) => row.textContent).join();
    const isWhole =
      isFilled && rows.every((row) => row.textContent) && !table.querySelector("[aria-busy=true]");
    if (now === last && (isWhole || !isBusy()) && !pending().request) return;
    last = now;
  }
}

/** How far down from the pane's top rows are drawn without a gap. @param {Element} table
 * @param {Element} pane */
function depthDrawn(table, pane) {
  const top = pane === document.scrollingElement ? 0 : pane.getBoundingClientRect().top;
  let bottom = top + pane.clientHeight;
  const boxes = bodyRows(table).map(boxOf);
  for (const box of boxes.sort((a, b) => a.top - b.top))
    if (box.top <= bottom + 2) bottom = Math.max(bottom, box.bottom);
  return bottom - top;
}

/** The width of the longest run of neighbouring columns that is drawn. @param {Element} table */
function widthDrawn(table) {
  const [first] = bodyRows(table);
  const pieces = bodyRows(table).filter((row) => row.ariaRowIndex === first.ariaRowIndex);
  const cells = pieces.flatMap((row) => outermost(row, CELL));
  const widths = new Map(cells.map((cell) => [Number(cell.ariaColIndex), boxOf(cell).width]));
  /** @param {number} column @returns {number} */
  const runFrom = (column) => (widths.has(column) ? Number(widths.get(column)) + runFrom(column + 1) : 0);
  return Math.max(0, ...widths.keys().map(runFrom));
}

/** Calls `visit` at each place along the pane, and says whether it reached the end.
 * @param {Element} table @param {Element | null} pane @param {boolean} down
 * @param {() => Promise<boolean>} visit */
async function sweep(table, pane, down, visit) {
  if (!pane) return visit();
  const side = down ? "top" : "left";
  const position = () => (down ? pane.scrollTop : pane.scrollLeft);
  const way = !down && getComputedStyle(pane).direction === "rtl" ? -1 : 1;
  const start = position();
  try {
    pane.scrollTo({ [side]: 0, behavior: "instant" });
    for (let from = NaN; from !== position();) {
      if (!(await visit())) return false;
      from = position();
      // Pinned rows and columns hide a part of the pane.
      const stride = down
        ? depthDrawn(table, pane) - 0.2 * pane.clientHeight
        : Math.max(0.5 * pane.clientWidth, widthDrawn(table) - 0.4 * pane.clientWidth);
      pane.scrollBy({ [side]: way * stride, behavior: "instant" });
    }
    return true;
  } finally {
    pane.scrollTo({ [side]: start, behavior: "instant" });
  }
}

/** @param {Element} el @param {number} ms the time that it may take @returns {Promise<Api.TableData>} */
export async function readTable(el, ms) {
  const until = performance.now() + ms;
  const table = tableOf(el);
  const found = new Collection(table);
  const [down, across] = [(found.pane = virtualPane(table)), virtualColumns(table)];
  const finished = await sweep(table, across, false, () =>
    sweep(table, down, true, async () => {
      if (down || across) await drawing(table, down);
      found.gather();
      return found.size < MOST_CELLS && (!(down || across) || performance.now() < until);
    }),
  );
  if (down || across) await drawing(table, down);
  const rows = [...found.rows].sort(([a], [b]) => a - b).map(([, row]) => row);
  const columns = [...new Set(rows.flatMap(({ cells }) => [...cells.keys()]))].sort((a, b) => a - b);
  const headers = rows.findIndex((row) => !row.isHeader);
  const kept = rows.slice(0, Math.ceil(MOST_CELLS / columns.length));
  return {
    rows: kept.map(({ cells }) => columns.map((column) => (cells.get(column) ?? "").toWellFormed())),
    headers: headers < 0 ? Math.min(1, rows.length) : headers,
    declaredRows: parseInt(table.ariaRowCount ?? "") || 0,
    declaredColumns: parseInt(table.ariaColCount ?? "") || 0,
    finished: finished && kept.length === rows.length,
  };
}
