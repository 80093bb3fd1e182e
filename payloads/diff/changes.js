// How the page differs from when it was last shown.
import { changedBy } from "../dom/activity.js";
import { contains, isBlankFrame, parentOf } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { distanceFromView } from "../dom/visibility.js";
import { numberFor, numberForSpan } from "../refs/numbers.js";
import { readNumbered } from "../refs/twins.js";
import { briefTexts } from "../snapshot/brief_text.js";
import { sizeOf } from "../snapshot/budget.js";
import { digestOf, keyOf, memory, noveltyTest, remember, wasIn } from "../snapshot/last_shown.js";
import { Printer, describe } from "../snapshot/print.js";
import { count, escapeText } from "../text/grammar.js";
import { controlsIn, controlsOf } from "../text/parts.js";
import { shownTexts } from "../trace/evidence.js";
import { survivors } from "./regions.js";
import { align } from "./sequence.js";
import { redrawnElement } from "./visual_changes.js";

/** @typedef {import("../snapshot/last_shown.js").Sighting} Sighting */

const EXTENTS = new Set(["above", "below", "left", "right"]);
const MOST_REMOVED = 4;
const MOST_UNPROMPTED = 3;
const MOST_NEWS = 80;
const PLACE_ROOM = 40;
const LINE_ROOM = 1000;
const REMOVED_ROOM = 100;

/** What holds a line's first text: a line that changes usually keeps it. @param {Line} line */
function anchorOf(line) {
  const [source] = line.sources;
  return source instanceof Text ? (source.parentNode ?? source) : source;
}

/** @param {Line} line */
function withoutDigits(line) {
  return keyOf(line).replace(/\d+/g, "");
}

/** What a line says, apart from how far its pane has scrolled. @param {Line} line */
function withoutExtents(line) {
  const parts = line.parts.map((part) =>
    part && typeof part !== "string"
      ? { ...part, states: part.states.filter(([name]) => !EXTENTS.has(name)) }
      : part,
  );
  return keyOf({ ...line, parts, key: null });
}

/** The shapes of the lines that were drawn again with other digits. One of several lines of a shape
 * is a record rather than a counter, and the next to come is another.
 * @param {Line[]} before @param {Line[]} fresh @param {Set<string>} goneShapes */
function recounted(before, fresh, goneShapes) {
  const shapes = fresh.map(withoutDigits).filter((shape) => goneShapes.has(shape));
  const alike = Map.groupBy(shapes.length ? before : [], withoutDigits);
  return shapes.filter((shape) => alike.get(shape)?.length === 1);
}

/** The controls of an unchanged line for which the caller has no number, though it had one for what
 * stood there. @param {Line} line @param {Line} old @param {Sighting} base */
function renumberedIn(line, old, base) {
  const were = controlsOf(old);
  return controlsOf(line).filter(
    ({ entry }, index) => were[index]?.entry && were[index].entry !== entry && !wasIn(base, entry),
  );
}

/** Sorts the differences by kind.
 * @param {Sighting | null} base @param {Line[]} after @param {Partial<Api.ChangeOptions>} options */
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
  /** @type {Record<"added" | "unprompted" | "removed" | "withdrawn", Line[]>} */
  const found = { added: [], unprompted: [], removed: [], withdrawn: [] };
  const gone = before.filter((_, index) => !kept.has(index));
  const fresh = after.filter((_, index) => source[index] < 0);
  // A line that differs from another only in its digits is taken for a clock or a counter.
  const shapes = new Set(gone.map(withoutDigits));
  const panes = new Set(gone.filter((line) => withoutExtents(line) !== keyOf(line)).map(withoutExtents));
  /** @param {Line} line @param {Line} old */
  const needsNumbers = (line, old) =>
    !!base &&
    renumberedIn(line, old, base).some(
      ({ el }) => (fresh.length && wasIn(base, el)) || author(line) === "action",
    );
  after.forEach((line, index) => {
    if (source[index] >= 0) {
      const old = before[source[index]];
      line.shown = old.shown;
      if (line.shown ? needsNumbers(line, old) : scrolled && !distanceFromView(line)) found.added.push(line);
      return;
    }
    if (!scrolled && panes.size && panes.has(withoutExtents(line))) return;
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
  const freshShapes = new Set(fresh.map(withoutDigits));
  for (const line of gone) {
    if ([keyOf(line), anchorOf(line), withoutDigits(line)].some((sign) => successors.has(sign))) continue;
    const by = author(line);
    if (by === "action") found.removed.push(line);
    else if (by === "page" || !freshShapes.has(withoutDigits(line))) found.withdrawn.push(line);
  }
  const goneKeys = new Set(gone.map(keyOf));
  const moved = found.added.filter((line) => !line.shown && goneKeys.has(keyOf(line)));
  const stayed = scrolled
    ? []
    : survivors(
        before,
        after,
        source,
        found.added,
        gone.filter((line) => author(line) === "action"),
      );
  const shown = new Set([...found.added, ...stayed]);
  if (stayed.length) found.added = after.filter((line) => shown.has(line));
  return { ...found, moved, survivors: stayed };
}

/** Says how the lines of a reply stand in the page, where `+` alone would mislead.
 * @param {Line[]} after @param {ReturnType<typeof compare>} found */
function context(after, { added, moved, survivors: stayed }) {
  const notes = [];
  if (moved.length === 1) {
    /** @param {Line} line */
    const quote = (line) => `"${new Printer({ text: true }).text(line, PLACE_ROOM, null)}"`;
    const above = after[after.indexOf(moved[0]) - 1];
    notes.push(`${quote(moved[0])} only moved, to ${above ? `after ${quote(above)}` : "the top"}`);
  } else if (moved.length) notes.push(`${moved.length} of these lines only moved`);
  const rest = after.length - added.length;
  if (stayed.length && rest) notes.push(`the ${count(rest, "line")} around these stayed`);
  return notes.length ? [plain(`… ${notes.join("; ")}`, "cut")] : [];
}

/** @param {string} text @param {Printed["change"]} change @returns {Printed} */
function plain(text, change) {
  return { text, change, elements: [], frame: 0 };
}

/** Whether an action has changed the page since it was last shown. It leaves that for `changes`. */
export function hasReacted() {
  const { last } = memory;
  if (!last || briefTexts().length) return true;
  const { added, removed } = compare(last, readNumbered().lines, {});
  return added.length + removed.length > 0;
}

/** Where an element is, by the nearest line around it. @param {Element} el @param {Line[]} lines */
function placeOf(el, lines) {
  const top = [document.documentElement, document.body];
  for (
    let /** @type {Element | null} */ around = el;
    around && !top.includes(/** @type {HTMLElement} */ (around));
    around = parentOf(around)
  ) {
    const holder = around;
    const line = lines.find(({ sources }) => sources.some((source) => contains(holder, source)));
    if (!line) continue;
    const control = controlsOf(line).find((one) => contains(holder, one.el));
    const text = control
      ? describe({ ...control, states: [] }).text
      : `"${new Printer({ text: true }).text(line, PLACE_ROOM, null)}"`;
    return `${around === el ? "at" : "near"} ${text}`;
  }
  if (top.includes(/** @type {HTMLElement} */ (el))) return "across the page";
  const { x, y, width, height } = Element.prototype.getBoundingClientRect.call(el);
  return `at ${Math.round(x + width / 2)},${Math.round(y + height / 2)}`;
}

/** The texts in these lines that are news: an element that was there before is none.
 * @param {Line[]} lines @param {(el: Element) => boolean} isNew */
function newsIn(lines, isNew) {
  const parts = lines.slice(0, MOST_NEWS).flatMap((line) => line.parts);
  const texts = parts.flatMap((part) =>
    typeof part === "string" ? part : part && isNew(part.el) ? part.name : [],
  );
  return texts.length ? shownTexts(texts) : [];
}

/** The lines of the reply, or null if a snapshot would serve better.
 * @param {Api.ChangeOptions} options */
export function changes(options) {
  const { budget } = options;
  const { last, page } = memory;
  if (!last) return null;
  const reading = readNumbered();
  const printer = new Printer({}, noveltyTest());
  const { modal } = reading;
  const switched = modal !== last.reading.modal;
  const base = !switched ? last : modal ? null : page;
  if (switched && !modal && !page) return null;
  const found = compare(base, reading.lines, options);
  const { added, unprompted, removed, withdrawn } = found;
  let needed = 0;
  if (added.some((line) => (needed += printer.measure(line, LINE_ROOM) + 2) > budget)) return null;

  /** @type {Printed[]} */
  const printed = [];
  if (switched && last.reading.modal && !modal) {
    const name = controlsOf(last.reading.lines[0] ?? { parts: [] })[0]?.name;
    printed.push(plain(escapeText(`dialog ${name ?? ""}`.trim()), "removed"));
  }
  const textPrinter = new Printer({ text: true });
  /** @param {Line[]} lines */
  const textsOf = (lines) => lines.map((line) => textPrinter.text(line, REMOVED_ROOM, null)).filter(Boolean);
  /** @param {number} lines */
  const moreGone = (lines) => plain(`… ${count(lines, "more line")} gone`, "cut");
  const lost = textsOf(removed);
  const listed = lost.length > MOST_REMOVED ? lost.slice(0, MOST_REMOVED - 2) : lost;
  printed.push(...listed.map((text) => plain(text, "removed")));
  if (listed.length < lost.length) printed.push(moreGone(lost.length - listed.length));
  /** @param {Line} line @param {Printed["change"]} change */
  const show = (line, change) => {
    printed.push({ ...printer.print(line, LINE_ROOM), change });
    if (printer.dropped)
      printed.push(printer.cut(printer.dropped, "character", `--in ${numberForSpan(line, line)}`));
  };
  for (const line of added) show(line, "added");
  printed.push(...context(reading.lines, found));
  if (!printed.length && removed.length) printed.push(moreGone(removed.length));
  const title = document.title === last.title ? null : document.title;
  const news = newsIn(
    added.filter((line) => !found.survivors.includes(line)),
    printer.isNew,
  );
  const frames = controlsIn(reading.lines).filter(
    ({ el, kind }) => kind === "iframe" && store.entryOf.has(el) && !isBlankFrame(el),
  );
  const actionLines = printed.length;
  const went = textsOf(withdrawn);
  printed.push(...went.slice(0, MOST_UNPROMPTED).map((text) => plain(`(gone) ${text}`, "unprompted")));
  if (went.length > MOST_UNPROMPTED) printed.push(moreGone(went.length - MOST_UNPROMPTED));
  for (const line of unprompted.slice(0, MOST_UNPROMPTED)) show(line, "unprompted");
  const rest = unprompted.slice(MOST_UNPROMPTED);
  if (rest.length)
    printed.push(
      printer.cut(rest.length, "unprompted line", `--in ${numberForSpan(rest[0], rest[rest.length - 1])}`),
    );
  const size = sizeOf(printed) + 2 * printed.length;
  if (size > budget * 1.2) return null;

  remember(reading);
  const brief = actionLines ? [] : briefTexts().slice(-2);
  printed.unshift(...brief.map((text) => plain(`(shown briefly) ${escapeText(text)}`, "removed")));
  const caused = actionLines + brief.length > 0;
  const redrawn = caused ? null : redrawnElement();
  return {
    printed,
    caused,
    redrawn: redrawn ? placeOf(redrawn, reading.lines) : "",
    frames: frames.map(numberFor),
    title,
    size,
    news,
    digest: digestOf(added),
    brief,
  };
}
