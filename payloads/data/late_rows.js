// Waits for the rows of a table whose data has yet to come.
import { loadingSigns } from "../diff/loading_signs.js";
import { isBusy } from "../diff/settle.js";
import { contains, nextFrame } from "../dom/flat_tree.js";
import { pending } from "../dom/main_world_link.js";
import { rectOf } from "../paint/regions.js";

/** @typedef {import("./tables.js").DataTable} DataTable */
/** @typedef {import("./tables.js").DrawnRow} DrawnRow */

// The wait for rows lasts at most MAX_DRAWING_MS. It lasts up to MAX_LOADING_MS if a request is open, or if
// the table shows placeholders while the page has work pending.
const MAX_DRAWING_MS = 1500;
const MAX_LOADING_MS = 8000;
const LOADING = /^(?:loading|fetching|please wait)(?: (?:more|data|rows?|items?))*\W*$/i;
const ENDS_IN_ELLIPSIS = /^[\p{L} ]{0,24}(?:…|\.{3})$/u;

/** Returns the texts of those cells that are not blank. @param {DrawnRow} row */
const textsOf = ({ cells }) => cells.map((cell) => cell?.textContent.trim() ?? "").filter(Boolean);

/** Returns the rows that show nothing but that they are loading. @param {DrawnRow[]} rows */
function placeholdersIn(rows) {
  const signs = loadingSigns();
  const texts = rows.map(textsOf);
  /** Returns whether a row and its neighbour have the same few words with an ellipsis, which means loading in
   * any language.
   * @param {number} at */
  const repeatsEllipsis = (at) =>
    texts[at].every((text) => ENDS_IN_ELLIPSIS.test(text)) &&
    [texts[at - 1], texts[at + 1]].some((other) => other?.join() === texts[at].join());
  return rows.filter(({ el }, at) => {
    if (el.ariaBusy === "true") return true;
    if (!texts[at].length) return signs.some((sign) => contains(el, sign));
    return texts[at].every((text) => LOADING.test(text)) || repeatsEllipsis(at);
  });
}

/** Returns the rows that may be placeholders, such as blank or identical ones. That holds in any language,
 * but real rows can look so too.
 * @param {DrawnRow[]} rows */
function possiblePlaceholdersIn(rows) {
  const texts = rows.map(textsOf);
  const joined = texts.map((row) => row.join());
  return rows.filter(
    (row, at) =>
      !joined[at] ||
      joined[at] === joined[at - 1] ||
      joined[at] === joined[at + 1] ||
      texts[at].some((text) => LOADING.test(text)) ||
      row.cells.some((cell) => cell?.ariaBusy === "true"),
  );
}

/** Returns whether a row is rendered at the middle of the pane.
 * @param {Element} pane @param {DrawnRow[]} rows */
function coversMiddle(pane, rows) {
  const view = pane === document.scrollingElement ? new DOMRect(0, 0, 1, innerHeight) : rectOf(pane);
  const middle = view.top + view.height / 2;
  return rows.map(({ el }) => rectOf(el)).some(({ top, height }) => Math.abs(top - middle) <= height + 20);
}

/** Waits for a table's rendered rows to finish loading. */
export class RowWatch {
  /** Whether placeholders have once outlasted the wait, in which case they are not awaited again while the
   * page is idle. */
  hasGivenUp = false;

  /** @param {DataTable} table @param {Element | null} pane the pane that is scrolled for further rows
   * @param {number} deadline */
  constructor(table, pane, deadline) {
    this.table = table;
    this.pane = pane;
    this.deadline = deadline;
  }

  /** Returns whether the table shows in any way that it is waiting for data. @param {DrawnRow[]} rows */
  isLoading(rows) {
    const body = rows.filter(({ isHeader }) => !isHeader);
    return this.table.el.ariaBusy === "true" || placeholdersIn(body).length > 0;
  }

  /** Waits until the rows stop changing and have their data, or the time is up. Returns the rows, and as
   * `late` those that are still placeholders. `isSettled` is false if the table is still marked busy, or if
   * time ran out while the page was busy and the rows looked incomplete.
   * @returns {Promise<{rows: DrawnRow[], late: Set<DrawnRow>, isSettled: boolean}>} */
  async settled() {
    const began = performance.now();
    for (let last = null; ;) {
      await nextFrame();
      const rows = this.table.rows();
      const body = rows.filter(({ isHeader }) => !isHeader);
      const texts = body.map(textsOf).join();
      const showsLoading = this.isLoading(rows);
      const hasOpenRequest = !!pending().request;
      const mayBeIncomplete =
        possiblePlaceholdersIn(body).length > 0 || (!!this.pane && !coversMiddle(this.pane, body));
      const expectsData = hasOpenRequest || (showsLoading && !this.hasGivenUp);
      // The rows are ready once they are the same in two frames and no data is expected. Rows that look
      // incomplete are also waited for while the page has any timer, request or animation pending (`isBusy`).
      const isReady = texts === last && !expectsData && !((mayBeIncomplete || showsLoading) && isBusy());
      const timeoutMs = hasOpenRequest || (expectsData && isBusy()) ? MAX_LOADING_MS : MAX_DRAWING_MS;
      if (isReady || performance.now() > Math.min(began + timeoutMs, this.deadline)) {
        this.hasGivenUp ||= showsLoading;
        const isSettled = this.table.el.ariaBusy !== "true" && !(mayBeIncomplete && !isReady && isBusy());
        return { rows, late: new Set(placeholdersIn(body)), isSettled };
      }
      last = texts;
    }
  }
}
