// Chooses what to show of a page that does not fit, and marks every cut. It reads no DOM itself.
import { byteLength, count } from "../text/grammar.js";
import { controlsIn, controlsOf } from "../text/parts.js";
import { withoutRepeats } from "./repeats.js";

const CUT_BYTES = 56;
// A table, list or navigation of more lines than this folds.
const LONG_GROUP = 12;
const OPENING_LINES = 4;
const LINES_AFTER_GROUP = 3;

/** @typedef {import("./print.js").Printer} Printer */
/** @typedef {(lines: Line[]) => Float64Array} Measure how far each line is from the viewport */

/** Lines picked in order of merit while they fit, counting the cuts between them. */
class Selection {
  /** @param {Line[]} whole @param {Line[]} lines the same, less the controls that repeat
   * @param {Printer} printer @param {number} budget */
  constructor(whole, lines, printer, budget) {
    this.whole = whole;
    this.lines = lines;
    this.printer = printer;
    this.budget = budget;
    this.room = Math.floor(budget / 4);
    this.picked = new Uint8Array(lines.length);
    /** @type {number[]} */
    this.order = [];
    this.hasRepeats = lines.some((line, index) => line !== whole[index]);
    this.spent = CUT_BYTES * (this.hasRepeats ? 2 : 1);
  }

  /** Whether a cut lies on one side of a line. Lines that repeats have emptied need none.
   * @param {number} index @param {number} step */
  hasGap(index, step) {
    do index += step;
    while (this.lines[index]?.parts.length === 0);
    return this.picked[index] === 0;
  }

  /** Picks from `indexes` until `share` of the budget has gone on them.
   * @param {Iterable<number>} indexes @param {number} share */
  take(indexes, share) {
    const { picked, printer } = this;
    const ceiling = Math.min(this.budget, this.spent + share * this.budget);
    for (const index of indexes) {
      if (picked[index] || !this.lines[index].parts.length) continue;
      const sides = Number(this.hasGap(index, -1)) + Number(this.hasGap(index, 1));
      const cost =
        printer.measure(this.lines[index], this.room) + (sides - 1 + Number(printer.dropped > 0)) * CUT_BYTES;
      if (this.spent + cost > ceiling) return;
      this.spent += cost;
      picked[index] = 1;
      this.order.push(index);
    }
  }
}

/** For each line, the outermost long group that it is in, by index within `lines`.
 * @param {Line[]} lines @param {number} offset where `lines` begin in the reading */
function longGroups(lines, offset) {
  /** @type {Map<Group, Group | null>} */
  const known = new Map();
  /** @param {Group | null} group @returns {Group | null} */
  function outermost(group) {
    if (!group || (offset && group.start <= offset && group.end >= offset + lines.length)) return null;
    let found = known.get(group);
    if (found === undefined) {
      const foldable = /^(?:nav|table|list|listbox)$/.test(group.kind);
      const long =
        group.end - group.start > LONG_GROUP ||
        (group.kind === "nav" &&
          controlsIn(lines.slice(Math.max(0, group.start - offset), group.end - offset)).length > LONG_GROUP);
      known.set(group, (found = outermost(group.parent) ?? (foldable && long ? group : null)));
    }
    return found;
  }
  return lines.map((line) => outermost(line.group));
}

/** @param {Line[]} whole @param {number} offset @param {Printer} printer @param {number} budget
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
  // Without its repeats, all of it may fit.
  if (selection.hasRepeats && fitsWhole(lines, printer, budget - selection.spent)) {
    selection.take(all, 1);
    return selection;
  }
  /** @param {number} index */
  const depth = (index) => index + offset - (long[index]?.start ?? 0);
  /** @param {number} index */
  const opens = (index) => !long[index] || depth(index) < (long[index].kind === "nav" ? 1 : OPENING_LINES);
  /** @param {number[]} indexes */
  const nearestFirst = (indexes) =>
    indexes.sort((a, b) => Math.abs(distance[a]) - Math.abs(distance[b]) || a - b);
  /** @param {number} index */
  const followsGroup = (index) =>
    long.slice(Math.max(0, index - LINES_AFTER_GROUP), index).some((group) => group && group.kind !== "nav");

  const inView = all.filter((index) => !distance[index]);
  const loose = all.filter((index) => !long[index]);
  const fields = loose.filter((index) =>
    controlsOf(lines[index]).some(({ kind, group }) => kind !== "a" && !group),
  );
  const pagers = loose.filter(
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
  selection.take(inView.filter(opens), 0.55);
  selection.take(nearestFirst([...fields, ...pagers]), 0.22);
  selection.take(
    inView.filter((index) => long[index]?.kind !== "nav"),
    0.55,
  );
  selection.take(nearestFirst(outline.filter((index) => lines[index].lead.length <= 3)), 0.18);
  selection.take(inView, 0.25);
  selection.take(
    all.filter(
      (index) => distance[index] >= 0 && (index <= lastInView || distance[index] > 0) && opens(index),
    ),
    1,
  );
  selection.take(all.filter((index) => distance[index] < 0 && opens(index)).reverse(), 1);
  return selection;
}

/** @param {Line} line */
function roughSize(line) {
  let size = 0;
  for (const part of line.parts)
    size += typeof part === "string" ? part.length + 1 : (part?.name.length ?? -10) + 12;
  return size;
}

/** The cut that stands for `hidden`. @param {Line[]} hidden @param {Printer} printer
 * @param {Control | undefined} header the table that they are all in, if it is shown */
function cutFor(hidden, printer, header) {
  const kilobytes = Math.round(hidden.reduce((sum, line) => sum + roughSize(line), 0) / 1000);
  const unit = hidden.every((line) => line.lead === "| ") ? "row" : "line";
  const number = header
    ? printer.numberFor(header)
    : printer.numberForSpan(hidden[0], hidden[hidden.length - 1]);
  return printer.cut(hidden.length, unit, `--in ${number}`, kilobytes >= 10 ? ` (${kilobytes} KB)` : "");
}

/** @param {Selection} selection @param {number} offset */
function printSelection({ whole, lines, picked, printer, room }, offset) {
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
  const thinned = [];
  let firstRepeat = 0;
  /** @param {number} index */
  function thin(index) {
    if (thinned.push(index) === 1) firstRepeat = printed.length;
  }
  for (let index = 0; index < lines.length;) {
    const line = lines[index];
    const { group } = line;
    const groupEnd = (group?.end ?? 0) - offset;
    if (!line.parts.length) thin(index++);
    else if (!picked[index]) {
      const table = group?.kind === "table" && !printer.options.text ? headerOf(group) : undefined;
      const end = table ? Math.min(gapEnd(index), groupEnd) : gapEnd(index);
      const hidden = whole.slice(index, end);
      if (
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
      const inside = whole.slice(index + 1, groupEnd);
      const links = controlsIn(inside).filter(({ kind }) => kind === "a").length;
      printed.push(
        printer.print(line, room, [["folded", links ? count(links, "link") : count(inside.length, "line")]]),
      );
      index = groupEnd;
    } else {
      printed.push(printer.print(line, room));
      if (printer.dropped)
        printed.push(printer.cut(printer.dropped, "character", `--in ${printer.numberForSpan(line, line)}`));
      if (line !== whole[index]) thin(index);
      index++;
    }
  }
  if (thinned.length) {
    const repeats = thinned.reduce(
      (sum, index) => sum + whole[index].parts.length - lines[index].parts.length,
      0,
    );
    const span = printer.numberForSpan(whole[thinned[0]], whole[thinned[thinned.length - 1]]);
    printed.splice(firstRepeat, 0, printer.cut(repeats, "repeated control", `--in ${span}`));
  }
  return printed;
}

/** @param {Printed[]} printed */
export function sizeOf(printed) {
  return printed.reduce((sum, { text }) => sum + byteLength(text) + 1, 0);
}

/** @param {Line[]} lines @param {Printer} printer @param {number} budget */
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
  for (;;) {
    for (const line of lines) line.shown = false;
    const printed = printSelection(selection, offset);
    let excess = sizeOf(printed) - budget;
    if (excess <= 0 || !selection.order.length) return { printed, cut: true };
    while (excess > 0 && selection.order.length) {
      const index = /** @type {number} */ (selection.order.pop());
      selection.picked[index] = 0;
      excess -= printer.measure(selection.lines[index], selection.room);
    }
  }
}
