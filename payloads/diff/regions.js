// Finds the lines that have not changed, but are needed to make sense of those around them.
import { linesOfRecord } from "../snapshot/record_lines.js";
import { controlsOf } from "../text/parts.js";

const MIN_CHANGED = 3;
const MAX_REMAINING_ROWS = 10;

/** A run of changes. It covers the new lines from `from` up to `to`, and `size` counts the lines that came
 * or that went in it, whichever is more.
 * @typedef {{from: number, to: number, size: number}} Hunk */

/** Returns the runs of changes that lie between the unchanged lines.
 * @param {Line[]} before @param {Line[]} after @param {Int32Array} source @param {Set<Line>} changed */
function hunksOf(before, after, source, changed) {
  /** @type {Hunk[]} */
  const hunks = [];
  /** @param {Line[]} lines */
  const countIn = (lines) => lines.filter((line) => changed.has(line)).length;
  for (let at = 0, from = 0, oldFrom = 0; at <= after.length; at++) {
    const old = at < after.length ? source[at] : before.length;
    if (old < 0) continue;
    const size = Math.max(countIn(after.slice(from, at)), countIn(before.slice(oldFrom, old)));
    if (size) hunks.push({ from, to: at, size });
    [from, oldFrom] = [at + 1, old + 1];
  }
  return hunks;
}

/** Joins hunks wherever the unchanged lines between two are no more than either has changed. Such lines are
 * equal by chance, as the labels of two different records are.
 * @param {Hunk[]} hunks */
function joinNear(hunks) {
  /** @type {Hunk[]} */
  const joined = [];
  for (let hunk of hunks) {
    for (let last; (last = joined.at(-1)) && hunk.from - last.to <= Math.min(last.size, hunk.size);) {
      hunk = { from: last.from, to: hunk.to, size: last.size + hunk.size };
      joined.pop();
    }
    joined.push(hunk);
  }
  return joined;
}

/** Returns the rows that are left in the lists that have lost several, unless there are many.
 * @param {Line[]} kept @param {Line[]} removed */
function remainingRows(kept, removed) {
  const rows = Map.groupBy(kept, (line) => line.group?.el);
  const remaining = [...Map.groupBy(removed, (line) => line.group?.el)].flatMap(([list, gone]) =>
    list && gone.length >= MIN_CHANGED ? (rows.get(list)?.filter((line) => !isHeading(line)) ?? []) : [],
  );
  return remaining.length <= MAX_REMAINING_ROWS ? remaining : [];
}

/** Returns the unchanged lines that a diff of several lines should print: those in a region that was mostly
 * replaced, the title of each card in which a line changed, and the few rows that a filter has left.
 * `source` gives the index in `before` of each line of `after`, or -1 if the line is new.
 * @param {Line[]} before @param {Line[]} after @param {Int32Array} source
 * @param {Line[]} added @param {Line[]} removed */
export function contextLines(before, after, source, added, removed) {
  if (Math.max(added.length, removed.length) < MIN_CHANGED) return [];
  const changed = new Set([...added, ...removed]);
  /** @type {Set<number>} */
  const needed = new Set();
  for (const { from, to, size } of joinNear(hunksOf(before, after, source, changed))) {
    if (!after.slice(from, to).some((line) => changed.has(line))) continue;
    if (size >= MIN_CHANGED) for (let at = from; at < to; at++) needed.add(at);
    // The hunk may begin in the middle of a card.
    const [title] = linesOfRecord(after, from);
    if (title < from) needed.add(title);
  }
  const isKept = (/** @type {Line} */ line, /** @type {number} */ at) =>
    source[at] >= 0 && !changed.has(line);
  const inRegions = after.filter((line, at) => needed.has(at) && isKept(line, at));
  return [...new Set([...inRegions, ...remainingRows(after.filter(isKept), removed)])];
}

/** Returns whether a line is the first of a table, list or pane, which only names that container. The
 * control on such a line has a `group`. @param {Line} line */
function isHeading({ parts }) {
  return !!controlsOf({ parts })[0]?.group;
}
