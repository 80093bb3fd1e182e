// Chooses what to show of a page that does not fit, and marks every cut. It reads no DOM itself.
import { byteLength, count } from "../text/grammar.js";
import { controlsIn, controlsOf } from "../text/parts.js";
import { withoutRepeats } from "./repeats.js";

// A cut is a run of lines that is left out. The marker that is printed in its place takes about this many
// bytes.
const CUT_BYTES = 56;
// A table, list or navigation of more lines than this is long. Its first OPENING_LINES are picked before the
// rest.
const LONG_GROUP_LINES = 12;
const OPENING_LINES = 4;
// Controls within this many lines after a long table or list may be its pager.
const LINES_AFTER_GROUP = 3;
// A cut of no more lines and bytes than these saves too little to be worth the command that undoes it.
const SMALL_CUT_LINES = 3;
const SMALL_CUT_BYTES = 4 * CUT_BYTES;

/** @typedef {import("./print.js").Printer} Printer */
/** @typedef {(lines: Line[]) => Float64Array} Measure how far each line is from the viewport */

/** The lines that have been picked for a snapshot, with the bytes that they and the cuts between them use. */
class Selection {
  /** @param {Line[]} whole @param {Line[]} lines the same lines without their repeated controls
   * @param {Printer} printer @param {number} budget */
  constructor(whole, lines, printer, budget) {
    this.whole = whole;
    this.lines = lines;
    this.printer = printer;
    this.budget = budget;
    this.maxLineBytes = Math.floor(budget / 4);
    this.picked = new Uint8Array(lines.length);
    /** @type {number[]} */
    this.order = [];
    this.hasRepeats = lines.some((line, index) => line !== whole[index]);
    this.usedBytes = CUT_BYTES * (this.hasRepeats ? 2 : 1);
  }

  /** Returns whether the line before (`step` -1) or after (`step` 1) is unpicked, and so needs a cut marker.
   * Lines that held only repeated controls are skipped.
   * @param {number} index @param {number} step */
  hasGap(index, step) {
    do index += step;
    while (this.lines[index]?.parts.length === 0);
    return this.picked[index] === 0;
  }

  /** Picks lines in the order given, until they have used `budgetFraction` of the budget or the budget is
   * full.
   * @param {Iterable<number>} indexes @param {number} budgetFraction */
  take(indexes, budgetFraction) {
    const { picked, printer } = this;
    const ceiling = Math.min(this.budget, this.usedBytes + budgetFraction * this.budget);
    for (const index of indexes) {
      if (picked[index] || !this.lines[index].parts.length) continue;
      const sides = Number(this.hasGap(index, -1)) + Number(this.hasGap(index, 1));
      // Picking a line splits a cut in two, shortens it, or removes it, so the markers change by `sides - 1`.
      // A truncated line needs a marker of its own.
      const cost =
        printer.measure(this.lines[index], this.maxLineBytes) +
        (sides - 1 + Number(printer.dropped > 0)) * CUT_BYTES;
      if (this.usedBytes + cost > ceiling) return;
      this.usedBytes += cost;
      picked[index] = 1;
      this.order.push(index);
    }
  }

  /** Picks the lines of each small cut, even past the budget. They go first in `order`, so the lines that
   * were picked last make room for them. */
  fillSmallCuts() {
    const { picked, lines, printer } = this;
    let spareBytes = this.budget / 10;
    for (let from = picked.indexOf(0), to; from >= 0; from = picked.indexOf(0, to)) {
      to = (picked.indexOf(1, from) + 1 || lines.length + 1) - 1;
      const cut = to - from <= SMALL_CUT_LINES ? lines.slice(from, to) : [];
      const bytes = cut.reduce((sum, line) => sum + printer.measure(line, Infinity), 0);
      if (to === lines.length || bytes > Math.min(SMALL_CUT_BYTES, spareBytes)) continue;
      spareBytes -= bytes;
      cut.forEach((line, at) => {
        if (!line.parts.length) return;
        picked[from + at] = 1;
        this.order.unshift(from + at);
      });
    }
  }
}

/** Returns, for each line, the outermost long table, list or navigation that it is in, or null.
 * @param {Line[]} lines @param {number} offset where `lines` begin in the reading */
function longGroups(lines, offset) {
  /** @type {Map<Group, Group | null>} */
  const known = new Map();
  /** @param {Group | null} group @returns {Group | null} */
  function outermost(group) {
    // A group that holds all the lines is what the caller asked to see, so it does not count.
    if (!group || (offset && group.start <= offset && group.end >= offset + lines.length)) return null;
    let found = known.get(group);
    if (found === undefined) {
      const foldable = /^(?:nav|table|list|listbox)$/.test(group.kind) || group.isSmall;
      const long =
        group.end - group.start > LONG_GROUP_LINES ||
        (group.kind === "nav" &&
          controlsIn(lines.slice(Math.max(0, group.start - offset), group.end - offset)).length >
            LONG_GROUP_LINES);
      known.set(group, (found = outermost(group.parent) ?? (foldable && long ? group : null)));
    }
    return found;
  }
  return lines.map((line) => outermost(line.group));
}

/** Picks the lines to show within the budget. Alerts, the title and the focus come first, then what is in
 * view, nearby fields and headings, and then the rest. Without `distancesOf`, it picks from the top. `whole`
 * are the lines, and `offset` is the index of the first in the page's reading.
 * @param {Line[]} whole @param {number} offset @param {Printer} printer @param {number} budget
 * @param {Measure | null} distancesOf */
function select(whole, offset, printer, budget, distancesOf) {
  const all = [...whole.keys()];
  if (!distancesOf) {
    const selection = new Selection(whole, whole, printer, budget);
    selection.take(all, 1);
    return selection;
  }
  const long = longGroups(whole, offset);
  const distance = distancesOf(whole);
  const lines = withoutRepeats(whole, distance);
  const selection = new Selection(whole, lines, printer, budget);
  // Without the repeated controls, the whole page may fit.
  if (selection.hasRepeats && fitsWhole(lines, printer, budget - selection.usedBytes)) {
    selection.take(all, 1);
    return selection;
  }
  /** Returns how many lines into its long group a line is. @param {number} index */
  const depth = (index) => index + offset - (long[index]?.start ?? 0);
  /** @param {number} index */
  const isOpeningLine = (index) =>
    !long[index] || depth(index) < (long[index].kind === "nav" ? 1 : OPENING_LINES);
  /** @param {number[]} indexes */
  const nearestFirst = (indexes) =>
    indexes.sort((a, b) => Math.abs(distance[a]) - Math.abs(distance[b]) || a - b);
  /** @param {number} index */
  const followsGroup = (index) =>
    long.slice(Math.max(0, index - LINES_AFTER_GROUP), index).some((group) => group && group.kind !== "nav");

  const inView = all.filter((index) => !distance[index]);
  const ungrouped = all.filter((index) => !long[index]);
  const fields = ungrouped.filter((index) =>
    controlsOf(lines[index]).some(({ kind, group }) => kind !== "a" && !group),
  );
  const pagers = ungrouped.filter(
    (index) =>
      followsGroup(index) &&
      lines[index].parts.length < 30 &&
      controlsOf(lines[index]).length &&
      lines[index].parts.every((part) => typeof part !== "string" || part.length < 40),
  );
  const outline = all.filter(
    (index) => (!long[index] && /^#{1,3} /.test(lines[index].lead)) || (long[index]?.headed && !depth(index)),
  );
  const lastInView = inView.findLast((index) => distance[index + 1] > 0) ?? inView.at(-1) ?? -1;

  // A line's `lead` is "! " for an alert, "| " for a table row, and one to six "#" and a space for a heading.
  selection.take(nearestFirst(all.filter((index) => lines[index].lead === "! ")), 0.15);
  selection.take(
    all
      .filter(
        (index) =>
          lines[index].lead === "# " || controlsOf(lines[index]).some(({ el }) => el === printer.focus),
      )
      .slice(0, 3),
    0.1,
  );
  selection.take(inView.filter(isOpeningLine), 0.55);
  selection.take(nearestFirst([...fields, ...pagers]), 0.22);
  selection.take(
    inView.filter((index) => long[index]?.kind !== "nav"),
    0.55,
  );
  selection.take(nearestFirst(outline.filter((index) => lines[index].lead.length <= 3)), 0.18);
  selection.take(inView, 0.25);
  selection.take(
    all.filter(
      (index) => distance[index] >= 0 && (index <= lastInView || distance[index] > 0) && isOpeningLine(index),
    ),
    1,
  );
  selection.take(all.filter((index) => distance[index] < 0 && isOpeningLine(index)).reverse(), 1);
  selection.fillSmallCuts();
  return selection;
}

/** Estimates the bytes of a line without printing it. @param {Line} line */
function roughSize(line) {
  let size = 0;
  for (const part of line.parts)
    size += typeof part === "string" ? part.length + 1 : (part?.name.length ?? -10) + 12;
  return size;
}

/** Returns the marker that stands for the `hidden` lines, with the command that shows them.
 * @param {Line[]} hidden @param {Printer} printer
 * @param {Control | undefined} header the table that holds all the hidden lines, if its own line is shown */
function cutFor(hidden, printer, header) {
  const kilobytes = Math.round(hidden.reduce((sum, line) => sum + roughSize(line), 0) / 1000);
  const unit = hidden.every((line) => line.lead === "| ") ? "row" : "line";
  const number = header
    ? printer.numberFor(header)
    : printer.numberForSpan(hidden[0], hidden[hidden.length - 1]);
  return printer.cut(hidden.length, unit, `--in ${number}`, kilobytes >= 10 ? ` (${kilobytes} KB)` : "");
}

/** Prints the picked lines, with a marker for each run of lines and for the repeated controls that were left
 * out. `offset` is the index of the selection's first line in the page's reading.
 * @param {Selection} selection @param {number} offset */
function printSelection({ whole, lines, picked, printer, maxLineBytes }, offset) {
  /** @type {Printed[]} */
  const printed = [];
  /** @param {number} from */
  const gapEnd = (from) => (picked.indexOf(1, from) + 1 || lines.length + 1) - 1;
  /** @param {Group | null | undefined} group */
  const headerOf = (group) =>
    /** @type {Control | undefined} */ (
      group?.headed && picked[group.start - offset] ? lines[group.start - offset].parts[0] : undefined
    );
  /** The lines whose repeated controls no other cut stands for. @type {number[]} */
  const linesWithRepeats = [];
  let firstRepeat = 0;
  /** @param {number} index */
  function noteRepeats(index) {
    if (linesWithRepeats.push(index) === 1) firstRepeat = printed.length;
  }
  for (let index = 0; index < lines.length;) {
    const line = lines[index];
    const { group } = line;
    const groupEnd = (group?.end ?? 0) - offset;
    if (!line.parts.length) noteRepeats(index++);
    else if (!picked[index]) {
      const table = group?.kind === "table" && !printer.options.text ? headerOf(group) : undefined;
      const end = table ? Math.min(gapEnd(index), groupEnd) : gapEnd(index);
      const hidden = whole.slice(index, end);
      if (
        // Lines that take less room than their marker would are printed after all.
        hidden.length < 4 &&
        hidden.reduce((sum, short) => sum + printer.measure(short, Infinity), 0) <= CUT_BYTES - 12
      ) {
        printed.push(...hidden.map((short) => printer.print(short, Infinity)));
      } else printed.push(cutFor(hidden, printer, table));
      index = end;
    } else if (
      group?.kind === "nav" &&
      group.start - offset === index &&
      groupEnd > index + 1 &&
      gapEnd(index + 1) >= groupEnd &&
      !printer.options.text
    ) {
      // Only the navigation's first line was picked, so a `folded` state on it stands in for the marker.
      const inside = whole.slice(index + 1, groupEnd);
      const links = controlsIn(inside).filter(({ kind }) => kind === "a").length;
      printed.push(
        printer.print(line, maxLineBytes, [
          ["folded", links ? count(links, "link") : count(inside.length, "line")],
        ]),
      );
      index = groupEnd;
    } else {
      printed.push(printer.print(line, maxLineBytes));
      if (printer.dropped)
        printed.push(printer.cut(printer.dropped, "character", `--in ${printer.numberForSpan(line, line)}`));
      if (line !== whole[index]) noteRepeats(index);
      index++;
    }
  }
  if (linesWithRepeats.length) {
    const repeats = linesWithRepeats.reduce(
      (sum, index) => sum + whole[index].parts.length - lines[index].parts.length,
      0,
    );
    const span = printer.numberForSpan(
      whole[linesWithRepeats[0]],
      whole[linesWithRepeats[linesWithRepeats.length - 1]],
    );
    printed.splice(firstRepeat, 0, printer.cut(repeats, "repeated control", `--in ${span}`));
  }
  return printed;
}

/** Returns the bytes of printed lines, with their newlines. @param {Printed[]} printed */
export function sizeOf(printed) {
  return printed.reduce((sum, { text }) => sum + byteLength(text) + 1, 0);
}

/** Returns whether all the lines fit in the budget.
 * @param {Line[]} lines @param {Printer} printer @param {number} budget */
function fitsWhole(lines, printer, budget) {
  const { nextNumber } = printer;
  let size = 0;
  const fits = lines.every((line) => (size += printer.measure(line, Infinity)) <= budget);
  printer.nextNumber = nextNumber;
  return fits;
}

/** Prints as much of `lines` as `budget` allows.
 * @param {Line[]} lines @param {number} offset where `lines` begin in the reading
 * @param {Printer} printer @param {number} budget
 * @param {Measure | null} distancesOf null to begin at the top, wherever the viewport is */
export function printWithin(lines, offset, printer, budget, distancesOf) {
  if (!budget || fitsWhole(lines, printer, budget)) {
    const printed = lines.map((line) => printer.print(line, Infinity));
    // Measuring cannot foresee an element that turns out to need a new, longer number.
    if (!budget || sizeOf(printed) <= budget) return { printed, cut: false };
  }
  const selection = select(lines, offset, printer, budget, distancesOf);
  // The selection rests on estimates, so drop the lines that were picked last until the real size fits.
  for (;;) {
    for (const line of lines) line.shown = false;
    const printed = printSelection(selection, offset);
    let excess = sizeOf(printed) - budget;
    if (excess <= 0 || !selection.order.length) return { printed, cut: true };
    while (excess > 0 && selection.order.length) {
      const index = /** @type {number} */ (selection.order.pop());
      selection.picked[index] = 0;
      excess -= printer.measure(selection.lines[index], selection.maxLineBytes);
    }
  }
}
