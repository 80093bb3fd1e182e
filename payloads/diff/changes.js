// Works out how the page differs from when it was last shown, and prints the difference. Lines are compared
// by their key (`keyOf`), which is their content without element numbers. The author of a change is the
// "action", the "page" by itself, or a "ticker": a node that keeps changing, as a clock does.
import { changedBy } from "../dom/activity.js";
import { contains, isBlankFrame, parentOf } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { numberFor, numberForSpan } from "../refs/numbers.js";
import { readNumbered } from "../refs/twins.js";
import { briefTexts } from "../snapshot/brief_text.js";
import { sizeOf } from "../snapshot/budget.js";
import { Distances } from "../snapshot/distances.js";
import { digestOf, keyOf, memory, makeIsNew, remember, wasIn } from "../snapshot/last_shown.js";
import { Printer, describe } from "../snapshot/print.js";
import { linesOfRecord } from "../snapshot/record_lines.js";
import { count, escapeText } from "../text/grammar.js";
import { controlsIn, controlsOf } from "../text/parts.js";
import { contextLines } from "./regions.js";
import { align } from "./sequence.js";
import { redrawnElement } from "./visual_changes.js";

/** @typedef {import("../snapshot/last_shown.js").ShownPage} ShownPage */

/** The state of a control that looks different since a step aimed at it, but reads the same. */
const RESTYLED = new Set(["restyled"]);
const SCROLL_STATES = new Set(["above", "below", "left", "right"]);
// Up to this many lines that have gone are listed. Lines that were deleted, and not replaced or hidden, are
// listed up to the second count, with one line for each record if need be.
const MAX_REMOVED = 5;
const MAX_DELETED = 12;
const MAX_MOVED = 4;
const MAX_UNPROMPTED = 3;
const LOCATION_BYTES = 40;
const LINE_BYTES = 1000;
const REMOVED_LINE_BYTES = 100;

/** Returns the numbers of the frames in these lines that have a number and are not blank.
 * @param {Line[]} lines */
function framesIn(lines) {
  return controlsIn(lines)
    .filter(({ el, kind }) => kind === "iframe" && store.entryOf.has(el) && !isBlankFrame(el))
    .map(numberFor);
}

/** Returns the node that holds a line's first text, which usually stays the same when the line changes.
 * @param {Line} line */
function anchorOf(line) {
  const [source] = line.sources;
  return source instanceof Text ? (source.parentNode ?? source) : source;
}

/** Returns a key for a line's texts and the numbers of its controls, or null if it has no numbered control.
 * Two lines with one key differ only in those controls' states or labels.
 * @param {Line} line */
function numbersOf(line) {
  const numbers = controlsOf(line).map(({ entry }) => entry?.number);
  const texts = line.parts.filter((part) => typeof part === "string");
  return numbers.some(Boolean) ? `\0${numbers}\0${texts}` : null;
}

/** Returns a line's shape, which is its key without digits. A clock or a counter keeps its shape as it
 * ticks.
 * @param {Line} line */
function keyWithoutDigits(line) {
  return keyOf(line).replace(/\d+/g, "");
}

/** Returns a line's key without some states: by default, those that say how far its pane has scrolled.
 * @param {Line} line */
function keyWithoutStates(line, names = SCROLL_STATES) {
  const parts = line.parts.map((part) =>
    part && typeof part !== "string"
      ? { ...part, states: part.states.filter(([name]) => !names.has(name)) }
      : part,
  );
  return keyOf({ ...line, parts, key: null });
}

/** Returns the shapes of the lines that were rendered again with other digits. A shape that several lines had
 * is left out, since those lines are records rather than a counter. `fresh` are the new lines, and
 * `goneShapes` the shapes of the lines that have gone.
 * @param {Line[]} before @param {Line[]} fresh @param {Set<string>} goneShapes */
function updatedCounterShapes(before, fresh, goneShapes) {
  const shapes = fresh.map(keyWithoutDigits).filter((shape) => goneShapes.has(shape));
  const alike = Map.groupBy(shapes.length ? before : [], keyWithoutDigits);
  return shapes.filter((shape) => alike.get(shape)?.length === 1);
}

/** Returns the controls of an unchanged line whose numbers the caller has not seen, because they have
 * replaced the numbered controls of `old`. That is the same line in `base`, the page as it was last shown.
 * @param {Line} line @param {Line} old @param {ShownPage} base */
function renumberedIn(line, old, base) {
  const oldControls = controlsOf(old);
  return controlsOf(line).filter(
    ({ entry }, index) =>
      oldControls[index]?.entry && oldControls[index].entry !== entry && !wasIn(base, entry),
  );
}

/** Diffs the lines of `base`, the page as it was last shown, against `after`. The action's changes are
 * `added` and `removed`, and the page's own are `unprompted` and `withdrawn`. Clocks and counters are
 * ignored. If the step `scrolled`, lines that were cut before and are now in view count as added. `source`
 * gives each new line's index in `before`, or -1.
 * @param {ShownPage | null} base @param {Line[]} after @param {Partial<Api.ChangeOptions>} options */
function compare(base, after, { scrolled, waited }) {
  const before = base?.reading.lines ?? [];
  const since = base?.version ?? Infinity;
  /** Returns who changed a line. A change that the caller has waited for counts as the action's, whoever made
   * it.
   * @param {Line} line */
  const author = (line) => {
    const by = changedBy(line.sources, since);
    return waited && (by === "page" || (by === "ticker" && !shapes.has(keyWithoutDigits(line))))
      ? "action"
      : by;
  };
  const source = align(before.map(keyOf), after.map(keyOf));
  const kept = new Set(source);
  const distances = new Distances();
  /** @type {Record<"added" | "unprompted" | "removed" | "withdrawn", Line[]>} */
  const found = { added: [], unprompted: [], removed: [], withdrawn: [] };
  const gone = before.filter((_, index) => !kept.has(index));
  const fresh = after.filter((_, index) => source[index] < 0);
  // A line that differs from another only in its digits is taken for a clock or a counter.
  const shapes = new Set(gone.map(keyWithoutDigits));
  const scrolling = gone.filter((line) => keyWithoutStates(line) !== keyOf(line));
  const panes = new Map(scrolling.map((line) => [anchorOf(line), keyWithoutStates(line)]));
  /** Returns whether an unchanged line must be printed again, to give the caller its new numbers.
   * @param {Line} line @param {Line} old */
  const needsNumbers = (line, old) =>
    !!base &&
    renumberedIn(line, old, base).some(
      ({ el }) => (fresh.length && wasIn(base, el)) || author(line) === "action",
    );
  after.forEach((line, index) => {
    if (source[index] >= 0) {
      const old = before[source[index]];
      line.shown = old.shown;
      if (line.shown ? needsNumbers(line, old) : scrolled && !distances.of(line)) found.added.push(line);
      return;
    }
    // Unless the step was a scroll, ignore a pane's line that differs only in how far the pane has scrolled.
    if (!scrolled && panes.has(anchorOf(line)) && panes.get(anchorOf(line)) === keyWithoutStates(line))
      return;
    const by = author(line);
    if (by === "action") found.added.push(line);
    else if (by === "page" || !shapes.has(keyWithoutDigits(line))) found.unprompted.push(line);
  });
  // A line that has moved, or been rewritten where it stood, is not also reported as gone.
  const successors = new Set([
    ...fresh.map(keyOf),
    ...fresh.map(anchorOf),
    ...fresh.map(numbersOf),
    ...updatedCounterShapes(before, fresh, shapes),
  ]);
  const freshShapes = new Set(fresh.map(keyWithoutDigits));
  for (const line of gone) {
    const identities = [keyOf(line), anchorOf(line), numbersOf(line), keyWithoutDigits(line)];
    if (identities.some((identity) => identity !== null && successors.has(identity))) continue;
    const by = author(line);
    if (by === "action") found.removed.push(line);
    else if (by === "page" || !freshShapes.has(keyWithoutDigits(line))) found.withdrawn.push(line);
  }
  return { ...found, before, source, gone, author };
}

/** Returns the start of a line's text, by which a note refers to it. @param {Line} line */
const briefTextOf = (line) => new Printer({ text: true }).text(line, LOCATION_BYTES, null);

/** Returns whether a line is now on the other side of some line that has stayed. `source` gives each new
 * line's old index, or -1.
 * @param {Int32Array} source @param {number} old the line's old index @param {number} at its new one */
function hasPassedKeptLine(source, old, at) {
  /** @param {number} index */
  const isKept = (index) => index >= 0;
  const [above, below] = [source.subarray(0, at).findLast(isKept), source.subarray(at).find(isKept)];
  return old < (above ?? -1) || old > (below ?? Infinity);
}

/** Adds the unchanged lines that make sense of a diff, and picks out the lines that only moved.
 * @param {ReturnType<typeof compare>} found @param {Line[]} after @param {boolean} scrolled */
function addContextLines({ before, source, gone, author, ...found }, after, scrolled) {
  // A control that was dragged is often restyled too.
  /** @param {Line} line */
  const plainKey = (line) => keyWithoutStates(line, RESTYLED);
  const isGone = new Set(gone);
  const oldPlaces = new Map(before.flatMap((line, at) => (isGone.has(line) ? [[plainKey(line), at]] : [])));
  const isAdded = new Set(found.added);
  const repeated = after.filter((line, at) => {
    const old = isAdded.has(line) && !line.shown ? oldPlaces.get(plainKey(line)) : undefined;
    // Lines with no words, such as bare icons, are all alike.
    return old !== undefined && hasPassedKeptLine(source, old, at) && !!briefTextOf(line);
  });
  // Among many new lines, a few that equal old ones are a coincidence, unless they are the very same nodes.
  const goneNodes = new Set(gone.map(({ sources }) => sources[0]));
  const isReordering = 2 * repeated.length >= found.added.length;
  const moved = repeated.filter(({ sources }) => isReordering || goneNodes.has(sources[0]));
  const taken = scrolled ? [] : gone.filter((line) => author(line) === "action");
  const stayed = scrolled ? [] : contextLines(before, after, source, found.added, taken);
  const shown = new Set([...found.added, ...stayed]);
  const added = stayed.length ? after.filter((line) => shown.has(line)) : found.added;
  return { ...found, added, moved, survivors: stayed };
}

/** Returns a note on which lines only moved and how many stayed, where `+` alone would mislead.
 * @param {Line[]} after @param {ReturnType<typeof addContextLines>} found */
function contextNote(after, { added, moved, survivors: stayed }) {
  const notes = [];
  /** @param {Line} line */
  const quote = (line) => `"${briefTextOf(line)}"`;
  if (moved.length > MAX_MOVED) notes.push(`${moved.length} of these lines only moved`);
  else
    for (const line of moved) {
      const above = after.slice(0, after.indexOf(line)).findLast(briefTextOf);
      notes.push(`${quote(line)} only moved, to ${above ? `after ${quote(above)}` : "the top"}`);
    }
  const rest = after.length - added.length;
  if (stayed.length && rest) notes.push(`the ${count(rest, "line")} around these stayed`);
  return notes.length ? [plainLine(`… ${notes.join("; ")}`, "cut")] : [];
}

/** Returns the lines to list for a deletion, with each record's lines joined if there are many. Returns none
 * if the lines were hidden, gave way to as many others, or are too many even so.
 * @param {Line[]} removed @param {Line[]} added @returns {Line[]} */
function deletedRecords(removed, added) {
  if (2 * added.length > removed.length || removed.some(({ sources }) => sources[0].isConnected)) return [];
  if (removed.length <= MAX_DELETED) return removed;
  /** @type {Line[]} */
  const records = [];
  for (let at = 0; at < removed.length && records.length <= MAX_DELETED;) {
    const end = Math.max(at, ...linesOfRecord(removed, at)) + 1;
    records.push({ ...removed[at], parts: removed.slice(at, end).flatMap(({ parts }) => parts) });
    at = end;
  }
  return records.length <= MAX_DELETED ? records : [];
}

/** @param {string} text @param {Printed["change"]} change @returns {Printed} */
function plainLine(text, change) {
  return { text, change, elements: [], frame: 0 };
}

/** Returns whether an action has changed the page since it was last shown. A later call of `changes` still
 * reports the change. */
export function hasReacted() {
  const { last } = memory;
  if (!last || briefTexts().length) return true;
  const { added, removed, gone } = compare(last, readNumbered().lines, {});
  // A control that has only been restyled, as when it moves away from the pointer, is not a reaction.
  const earlier = new Map(gone.map((line) => [anchorOf(line), keyWithoutStates(line, RESTYLED)]));
  return (
    removed.length > 0 ||
    added.some((line) => earlier.get(anchorOf(line)) !== keyWithoutStates(line, RESTYLED))
  );
}

/** Describes where an element is, by the nearest line around it or else by its coordinates.
 * @param {Element} el @param {Line[]} lines */
function describeLocation(el, lines) {
  const top = [document.documentElement, document.body];
  for (
    let /** @type {Element | null} */ around = el;
    around && !top.includes(/** @type {HTMLElement} */ (around));
    around = parentOf(around)
  ) {
    const holder = around;
    const line = lines.find(({ sources }) => sources.some((source) => contains(holder, source)));
    if (!line) continue;
    const control = controlsOf(line).find((candidate) => contains(holder, candidate.el));
    const text = control ? describe({ ...control, states: [] }).text : `"${briefTextOf(line)}"`;
    return `${around === el ? "at" : "near"} ${text}`;
  }
  if (top.includes(/** @type {HTMLElement} */ (el))) return "across the page";
  const { x, y, width, height } = Element.prototype.getBoundingClientRect.call(el);
  return `at ${Math.round(x + width / 2)},${Math.round(y + height / 2)}`;
}

/** Prints what has changed since the page was last shown, and records the page as shown. Returns null if a
 * snapshot would serve better, as when the changes exceed the budget.
 * @param {Api.ChangeOptions} options */
export function changes(options) {
  const { budget } = options;
  const { last, page } = memory;
  if (!last) return null;
  const reading = readNumbered();
  const printer = new Printer({}, makeIsNew());
  const { modal } = reading;
  // When a modal opens, all of its lines are new. When it closes, compare with the page from before it
  // opened.
  const switched = modal !== last.reading.modal;
  /** @type {ShownPage | null} */
  let base = last;
  if (switched) base = modal ? null : page;
  if (switched && !modal && !page) return null;
  const found = addContextLines(compare(base, reading.lines, options), reading.lines, !!options.scrolled);
  const { added, unprompted, removed, withdrawn } = found;
  let needed = 0;
  if (added.some((line) => (needed += printer.measure(line, LINE_BYTES) + 2) > budget)) return null;

  /** @type {Printed[]} */
  const printed = [];
  if (switched && last.reading.modal && !modal) {
    const name = controlsOf(last.reading.lines[0] ?? { parts: [] })[0]?.name;
    printed.push(plainLine(escapeText(`dialog ${name ?? ""}`.trim()), "removed"));
  }
  const textPrinter = new Printer({ text: true });
  /** @param {Line[]} lines */
  const textsOf = (lines) =>
    lines.map((line) => textPrinter.text(line, REMOVED_LINE_BYTES, null)).filter(Boolean);
  /** @param {number} lines */
  const moreGone = (lines) => plainLine(`… ${count(lines, "more line")} gone`, "cut");
  const removedTexts = textsOf(removed);
  const isMany = removedTexts.length > MAX_REMOVED;
  const deleted = isMany ? textsOf(deletedRecords(removed, added)) : [];
  const isCut = isMany && !deleted.length;
  const listed = isCut ? removedTexts.slice(0, 1) : isMany ? deleted : removedTexts;
  printed.push(...listed.map((text) => plainLine(text, "removed")));
  if (isCut) printed.push(moreGone(removedTexts.length - 1));
  /** @param {Line} line @param {Printed["change"]} change */
  const show = (line, change) => {
    const isNearlyShort = printer.measure(line, Infinity) <= 1.5 * LINE_BYTES;
    printed.push({ ...printer.print(line, isNearlyShort ? Infinity : LINE_BYTES), change });
    if (printer.dropped)
      printed.push(printer.cut(printer.dropped, "character", `--in ${numberForSpan(line, line)}`));
  };
  for (const line of added) show(line, "added");
  printed.push(...contextNote(reading.lines, found));
  if (!printed.length && removed.length) printed.push(moreGone(removed.length));
  const title = document.title === last.title ? null : document.title;
  const actionLines = printed.length;
  const withdrawnTexts = textsOf(withdrawn);
  printed.push(
    ...withdrawnTexts.slice(0, MAX_UNPROMPTED).map((text) => plainLine(`(gone) ${text}`, "unprompted")),
  );
  if (withdrawnTexts.length > MAX_UNPROMPTED) printed.push(moreGone(withdrawnTexts.length - MAX_UNPROMPTED));
  for (const line of unprompted.slice(0, MAX_UNPROMPTED)) show(line, "unprompted");
  const rest = unprompted.slice(MAX_UNPROMPTED);
  if (rest.length)
    printed.push(
      printer.cut(rest.length, "unprompted line", `--in ${numberForSpan(rest[0], rest[rest.length - 1])}`),
    );
  // Each line will get a prefix of two bytes, such as "+ ".
  const size = sizeOf(printed) + 2 * printed.length;
  if (size > budget * 1.2) return null;

  remember(reading);
  // If the action left no change in the text, report text that it showed briefly, or else a visual change.
  const brief = actionLines ? [] : briefTexts().slice(-2);
  printed.unshift(...brief.map((text) => plainLine(`(shown briefly) ${escapeText(text)}`, "removed")));
  const caused = actionLines + brief.length > 0;
  const redrawn = caused ? null : redrawnElement();
  return {
    printed,
    url: location.href,
    caused,
    redrawn: redrawn ? describeLocation(redrawn, reading.lines) : "",
    frames: framesIn(reading.lines.filter(({ shown }) => shown)),
    cutFrames: framesIn(reading.lines.filter(({ shown }) => !shown)),
    title,
    size,
    digest: digestOf(added),
    brief,
  };
}
