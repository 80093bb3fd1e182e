// How the page differs from when it was last shown.
import { activity, changedBy } from "./activity.js";
import { sizeOf } from "./budget.js";
import { align } from "./diff.js";
import { isBlankFrame } from "./dom.js";
import { count, escapeText } from "./grammar.js";
import { memory, noveltyTest, remember, wasIn } from "./memory.js";
import { currentNumber, leadsTo, numberFor, numberForSpan } from "./numbers.js";
import { Printer } from "./print.js";
import { controlsIn, controlsOf, readPage } from "./reading.js";
import { store } from "./store.js";
import { distanceFromView } from "./visibility.js";

/** @typedef {import("./memory.js").Sighting} Sighting */

const MOST_REMOVED = 4;
const MOST_LEFT = 10;
const MOST_UNPROMPTED = 3;
const LINE_ROOM = 1000;
const REMOVED_ROOM = 100;

/** @param {Line} line */
function keyOf(line) {
  if (line.key !== null) return line.key;
  let key = line.lead;
  for (const part of line.parts) {
    if (typeof part === "string") key += `${part}\0`;
    else if (!part) key += "|";
    else key += `<${part.kind} ${part.states}>${part.name}\0`;
  }
  return (line.key = key);
}

/** What holds a line's first text: a line that changes usually keeps it. @param {Line} line */
function anchorOf(line) {
  const [source] = line.sources;
  return source instanceof Text ? (source.parentNode ?? source) : source;
}

/** @param {Line} line */
function withoutDigits(line) {
  return keyOf(line).replace(/\d+/g, "");
}

/** The shapes of the lines that were drawn again with other digits. One of several lines of a shape
 * is a record rather than a counter, and the next to come is another.
 * @param {Line[]} before @param {Line[]} fresh @param {Set<string>} goneShapes */
function recounted(before, fresh, goneShapes) {
  const shapes = fresh.map(withoutDigits).filter((shape) => goneShapes.has(shape));
  const alike = Map.groupBy(shapes.length ? before : [], withoutDigits);
  return shapes.filter((shape) => alike.get(shape)?.length === 1);
}

/** An unchanged line is news all the same if a number that the caller has for it is dead.
 * @param {Line} line */
function wasRenumbered(line) {
  return controlsOf(line).some(({ el }) => store.entryOf.has(el) && !currentNumber(el));
}

/** So is one whose control has given way to a lookalike that the caller's number does not lead to,
 * as when each step of a form has a "Next" of its own.
 * @param {Line} line @param {Line} old @param {Sighting} base */
function wasSwapped(line, old, base) {
  const were = controlsOf(old);
  return controlsOf(line).some((control, index) => {
    const was = were[index]?.el;
    return was && was !== control.el && !wasIn(base, control.el) && !leadsTo(was, control);
  });
}

/** Sorts the differences by kind.
 * @param {Sighting | null} base @param {Line[]} after @param {Partial<ChangeOptions>} options */
function compare(base, after, { scrolled, waited }) {
  const before = base?.reading.lines ?? [];
  const since = base?.version ?? Infinity;
  /** What a caller has waited for is news, whoever brought it about. @param {Line} line */
  const author = (line) => {
    const by = changedBy(line.sources, since);
    return waited && (by === "page" || (by === "ticker" && !shapes.has(withoutDigits(line)))) ? "action" : by;
  };
  const source = align(before.map(keyOf), after.map(keyOf));
  const kept = new Set(source);
  /** @type {Record<"added" | "unprompted" | "removed", Line[]>} */
  const found = { added: [], unprompted: [], removed: [] };
  const gone = before.filter((_, index) => !kept.has(index));
  const fresh = after.filter((_, index) => source[index] < 0);
  // A line that differs from another only in its digits is taken for a clock or a counter.
  const shapes = new Set(gone.map(withoutDigits));
  /** @param {Line} line @param {Line} old */
  const needsNumbers = (line, old) =>
    (fresh.length && wasRenumbered(line)) ||
    (base && wasSwapped(line, old, base) && author(line) === "action");
  after.forEach((line, index) => {
    if (source[index] >= 0) {
      const old = before[source[index]];
      line.shown = old.shown;
      if (line.shown ? needsNumbers(line, old) : scrolled && !distanceFromView(line)) found.added.push(line);
      return;
    }
    const by = author(line);
    if (by === "action") found.added.push(line);
    else if (by === "page" || !shapes.has(withoutDigits(line))) found.unprompted.push(line);
  });
  // A line that has moved, or been rewritten where it stood, is not also reported as gone.
  const successors = new Set([
    ...fresh.map(keyOf),
    ...fresh.map(anchorOf),
    ...recounted(before, fresh, shapes),
  ]);
  found.removed = gone.filter(
    (line) =>
      !successors.has(keyOf(line)) &&
      !successors.has(anchorOf(line)) &&
      !successors.has(withoutDigits(line)) &&
      author(line) === "action",
  );
  if (found.removed.length > MOST_REMOVED) {
    // What is left of a list that was filtered says more than what went.
    const thinned = new Set(found.removed.map((line) => line.group?.el));
    const left = new Set(
      after.filter(({ group, parts }) => group && thinned.has(group.el) && !controlsOf({ parts })[0]?.group),
    );
    const added = new Set(found.added);
    if (left.size <= MOST_LEFT) found.added = after.filter((line) => left.has(line) || added.has(line));
  }
  return found;
}

/** @param {string} text @returns {Printed} */
function plain(text) {
  return { text, elements: [], frame: 0 };
}

/** Whether an action has changed the page since it was last shown. It leaves that for `changes`. */
export function hasReacted() {
  const { last } = memory;
  if (!last || activity.glimpses.length) return true;
  const { added, removed } = compare(last, readPage().lines, {});
  return added.length + removed.length > 0;
}

/** The lines of the reply, or null if a snapshot would serve better.
 * @param {ChangeOptions} options */
export function changes(options) {
  const { budget } = options;
  const { last, page } = memory;
  if (!last) return null;
  const reading = readPage();
  const printer = new Printer({}, noveltyTest());
  const { modal } = reading;
  const switched = modal !== last.reading.modal;
  const base = !switched ? last : modal ? null : page;
  if (switched && !modal && !page) return null;
  const { added, unprompted, removed } = compare(base, reading.lines, options);
  let size = 0;
  if (added.some((line) => (size += printer.measure(line, LINE_ROOM) + 2) > budget)) return null;

  /** @type {Printed[]} */
  const printed = [];
  if (switched && last.reading.modal && !modal) {
    const name = controlsOf(last.reading.lines[0] ?? { parts: [] })[0]?.name;
    printed.push(plain(`- ${escapeText(`dialog ${name ?? ""}`.trim())}`));
  }
  const textPrinter = new Printer({ text: true });
  const lost = removed.map((line) => textPrinter.text(line, REMOVED_ROOM, null)).filter(Boolean);
  const listed = lost.length > MOST_REMOVED ? lost.slice(0, MOST_REMOVED - 2) : lost;
  printed.push(...listed.map((text) => plain(`- ${text}`)));
  if (listed.length < lost.length)
    printed.push(plain(`… ${count(lost.length - listed.length, "more line")} gone`));
  /** @param {Line} line @param {string} sign */
  const show = (line, sign) => {
    const one = printer.print(line, LINE_ROOM);
    printed.push({ ...one, text: `${sign} ${one.text}` });
    if (printer.dropped)
      printed.push(printer.cut(printer.dropped, "character", `--in ${numberForSpan(line, line)}`));
  };
  for (const line of added) show(line, "+");
  if (!printed.length && removed.length) printed.push(plain(`… ${count(removed.length, "more line")} gone`));
  if (!printed.length) {
    const showing = activity.glimpses.length ? reading.lines.map(keyOf).join(" ").replaceAll("\0", " ") : "";
    const brief = [...new Set(activity.glimpses)].filter(
      (text) => !text.split(" ").every((word) => showing.includes(word)),
    );
    printed.push(...brief.slice(-2).map((text) => plain(`- (shown briefly) ${escapeText(text)}`)));
  }
  const caused = printed.length > 0;
  for (const line of unprompted.slice(0, MOST_UNPROMPTED)) show(line, "~");
  const rest = unprompted.slice(MOST_UNPROMPTED);
  if (rest.length)
    printed.push(
      printer.cut(rest.length, "unprompted line", `--in ${numberForSpan(rest[0], rest[rest.length - 1])}`),
    );
  if (sizeOf(printed) > budget * 1.2) return null;

  const frames = controlsIn(reading.lines)
    .filter(({ el, kind }) => kind === "iframe" && store.entryOf.has(el) && !isBlankFrame(el))
    .map(numberFor);
  remember(reading);
  const title = document.title === last.title ? null : document.title;
  return { printed, caused, frames, title, size: sizeOf(printed) };
}
