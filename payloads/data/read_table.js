// Reads a table or a grid as data: collects its rows, and then drops the controls that are not data.
import { settle } from "../diff/settle.js";
import { askMainWorld } from "../dom/main_world_link.js";
import { undrawnRowsOf } from "../text/tables.js";
import { EMPTY_CELL, isFilled } from "./cells.js";
import { Collection, MAX_CELLS } from "./collection.js";
import { Column, headingOf } from "./columns.js";
import { RowWatch } from "./late_rows.js";
import { paneOfColumns, paneOfRows, scrollThrough, scrollerOfRows } from "./scrolling.js";
import { tableOf } from "./tables.js";

/** @typedef {import("./collection.js").Row} Row */

const MAX_GROWTH_WAIT_MS = 2000;

/** Returns whether a table gains rows once its own pane is scrolled to the end. It scrolls back.
 * @param {import("./tables.js").DataTable} table @param {number} deadline */
async function growsAtItsEnd(table, deadline) {
  const pane = scrollerOfRows(table);
  if (!pane || pane === document.scrollingElement) return false;
  const rowsNow = () => table.rows().map(({ el }) => el);
  const [before, top] = [rowsNow(), pane.scrollTop];
  askMainWorld("arm");
  pane.scrollTo({ top: pane.scrollHeight, behavior: "instant" });
  await settle(Math.min(MAX_GROWTH_WAIT_MS, deadline - performance.now()), false, false);
  askMainWorld("disarm");
  const after = rowsNow();
  pane.scrollTo({ top, behavior: "instant" });
  // A table may drop its first rows as it adds others. One that has drawn all its rows again has not grown.
  const last = after.indexOf(before[before.length - 1]);
  return after.length > before.length || (last >= 0 && last < after.length - 1);
}

/** Collects all of a table's rows, scrolling through it if it renders only a part. Also returns whether it
 * reached the end, and whether the rows had finished loading.
 * @param {import("./tables.js").DataTable} table @param {number} deadline */
async function collect(table, deadline) {
  const first = new RowWatch(table, null, deadline);
  const early = first.isLoading(table.rows()) ? await first.settled() : null;
  const [rowPane, columnPane] = [paneOfRows(table), paneOfColumns(table)];
  const found = new Collection(rowPane);
  if (!rowPane && !columnPane) {
    found.add(early?.rows ?? table.rows(), early?.late ?? new Set());
    const grows = await growsAtItsEnd(table, deadline);
    return { found, finished: found.size < MAX_CELLS, settled: early?.isSettled ?? true, grows };
  }
  const watch = new RowWatch(table, rowPane, deadline);
  let settled = true;
  /** Adds the rendered rows. If they must follow on from the last and do not, it adds none and returns false.
   * @param {boolean} mustFollow */
  async function addRendered(mustFollow) {
    const { rows, late, isSettled } = await watch.settled();
    if (!found.align(rows) && mustFollow) return false;
    found.add(rows, late);
    settled &&= isSettled;
    return true;
  }
  const finished = await scrollThrough(table, columnPane, false, () =>
    scrollThrough(table, rowPane, true, async () => {
      if (!(await addRendered(true)) && rowPane) {
        // Rows may have been passed over, so those just above are read first.
        const top = rowPane.scrollTop;
        for (const stop of [top - rowPane.clientHeight / 2, top]) {
          rowPane.scrollTo({ top: stop, behavior: "instant" });
          await addRendered(false);
        }
      }
      return found.size < MAX_CELLS && performance.now() < deadline;
    }),
  );
  await watch.settled();
  // Scrolling told the script in the page's own world to track the requests that followed. Stop that.
  askMainWorld("disarm");
  return { found, finished, settled, grows: false };
}

/** Returns whether a row is a single blank cell across the table. @param {Row} row */
function isSpacer({ cells }) {
  const [first, ...others] = new Set(cells.values());
  return cells.size > 1 && !others.length && !isFilled(first);
}

/** Splits rows into the header and the body. A repeated header is kept once, and a row of filters is
 * dropped.
 * @param {Row[]} rows @param {number[]} columnIndexes */
function splitHeader(rows, columnIndexes) {
  /** @param {Row} row */
  const headingsOf = ({ cells }) =>
    columnIndexes.map((columnIndex) => headingOf(cells.get(columnIndex) ?? EMPTY_CELL));
  const firstOfBody = rows.findIndex(({ isHeader }) => !isHeader);
  const header = rows.slice(0, firstOfBody < 0 ? 1 : firstOfBody);
  const unique = new Map(header.map(headingsOf).map((headings) => [headings.join("\n"), headings]));
  const body = rows
    .slice(header.length)
    .filter((row) => !isSpacer(row) && !(row.isHeader && unique.has(headingsOf(row).join("\n"))));
  return { header, headings: [...unique.values()].filter((row) => row.some(Boolean)), body };
}

/** Returns the table of `el` as rows of text, with counts of what could not be read.
 * @param {Element} el @param {number} ms the time limit @returns {Promise<Api.TableData>} */
export async function readTable(el, ms) {
  const table = tableOf(el);
  const { found, finished, settled, grows } = await collect(table, performance.now() + ms);
  const all = found.sorted();
  const rows = all.filter(({ isLate }) => !isLate);
  const columnIndexes = [...new Set(rows.flatMap(({ cells }) => [...cells.keys()]))].sort((a, b) => a - b);
  const kept = rows.slice(0, Math.ceil(MAX_CELLS / columnIndexes.length));
  const { header, headings, body } = splitHeader(kept, columnIndexes);
  const columns = columnIndexes
    .map((columnIndex, at) => {
      /** @param {Row} row */
      const cellOf = ({ cells }) => cells.get(columnIndex) ?? EMPTY_CELL;
      const own = headings.map((row) => row[at]);
      return new Column(own, header.map(cellOf), body, body.map(cellOf));
    })
    .filter((column) => !column.isOnlyControls());
  const texts = columns.map((column) => [...column.headings, ...column.texts()]);
  // `declared` is the number of body rows by `aria-rowcount`, if the grid renders only some. It is 0 if the
  // grid renders them all or gives no count, and -1 if the total is unknown.
  const undrawn = grows ? -1 : undrawnRowsOf(table.el);
  const declared = undrawn > 0 ? Number(table.el.ariaRowCount) - header.length : undrawn;
  return {
    rows: (texts[0] ?? []).map((_, at) => texts.map((column) => column[at])),
    headers: headings.length,
    declaredRows: declared > 0 && Number(table.el.ariaRowCount) <= all.length ? 0 : declared,
    lateRows: all.length - rows.length,
    missingColumns: Math.max(0, (parseInt(table.el.ariaColCount ?? "") || 0) - columnIndexes.length),
    finished: finished && kept.length === rows.length,
    settled,
  };
}
