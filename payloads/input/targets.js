// Finds a step's target by its name, by a point, or by the focus. In `A >> B`, the element that A has matched
// is the anchor, and B is searched for in or near it.
import { nextWork } from "../diff/settle.js";
import { closest, contains, elementAt, focusedElement, isBlankFrame, matches } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { cellsUnder } from "../matching/columns.js";
import { Matcher, WORDS_RANK, bestOf } from "../matching/names.js";
import { rangeOfText, textNodesIn } from "../matching/pieces.js";
import { filterInside, nearestTo } from "../matching/scopes.js";
import { currentNumber, numberFor } from "../refs/numbers.js";
import { resolve, selectAll } from "../refs/resolve.js";
import { readNumbered } from "../refs/twins.js";
import { CONTAINERS, FIELDS, INTERACTIVE, TOGGLES } from "../semantics/kinds.js";
import { isDisabled } from "../semantics/states.js";
import { mention } from "../snapshot/mention.js";
import { Printer, describe } from "../snapshot/print.js";
import { controlAfterLabel, linesOfRecord } from "../snapshot/record_lines.js";
import { extentOf } from "../snapshot/view.js";
import { fold, sameText } from "../text/folding.js";
import { WORDY } from "../text/grammar.js";
import { controlsIn } from "../text/parts.js";
import { editableAt } from "./fields.js";
import { isBehindOverlay } from "./overlays.js";

/** @typedef {import("../matching/names.js").Match} Match */

const MAX_NEAREST = 5;
const MAX_LINES_BACK = 40;
const MAX_ROW_LINES = 6;
const ROW_BYTES = 160;
// A list of matches gives more of each name than an outcome does, since that may tell them apart.
const LISTED_CHARACTERS = 100;
const FRAME = "iframe, frame, object, embed";

/** Returns a line's plain text, without its controls. @param {Line} line */
const proseOf = (line) => line.parts.filter((part) => typeof part === "string").join(" ");

/** Returns the row that a line is in, or else the text that comes before it, as the end of a match's line.
 * @param {Line[]} lines @param {number} line -1 for a match that has none */
function placeOf(lines, line) {
  if (line < 0) return "";
  const textPrinter = new Printer({ text: true });
  const row = linesOfRecord(lines, line).slice(0, MAX_ROW_LINES);
  const hasProse = (/** @type {Line} */ candidate) => WORDY.test(proseOf(candidate));
  // A line that begins with "| " is a whole table row already.
  const isAlone = row.length < 2 && lines[line].lead !== "| " && !hasProse(lines[line]);
  const before = lines.slice(Math.max(0, line - 30), line).filter(hasProse);
  let around = [lines[line]];
  if (isAlone) around = before.slice(-2);
  else if (row.length > 1) around = row.map((at) => lines[at]);
  const texts = around.map((candidate) => textPrinter.text(candidate, ROW_BYTES / around.length, null));
  return texts.length ? ` ${isAlone ? "after" : "in"}: ${texts.join(" ")}` : "";
}

/** Returns the texts and the controls that come before a match, as plain text, with the nearest first.
 * @param {Line[]} lines @param {Match} match */
function textsBefore(lines, { line, control }) {
  if (line < 0) return [];
  const { parts } = lines[line];
  const above = lines.slice(Math.max(0, line - MAX_LINES_BACK), line).flatMap((earlier) => earlier.parts);
  const printer = new Printer({ text: true });
  return [...above, ...parts.slice(0, control ? Math.max(0, parts.indexOf(control)) : 0)]
    .filter((part) => WORDY.test(typeof part === "string" ? part : (part?.name ?? "")))
    .map((part) => printer.text({ ...lines[line], parts: [part], lead: "", depth: 0 }, ROW_BYTES / 2, null))
    .reverse();
}

/** Describes each match with its place. Matches that read alike in like places are told apart by the nearest
 * text before them that differs, such as the titles of two like tables.
 * @param {Line[]} lines @param {Match[]} found @returns {Api.Hit[]} */
function describeMatches(lines, found) {
  const places = new Map(found.map((match) => [match, placeOf(lines, match.line)]));
  for (const alike of Map.groupBy(found, (match) => `${match.text}\0${places.get(match)}`).values()) {
    if (alike.length < 2) continue;
    const before = alike.map((match) => textsBefore(lines, match));
    alike.forEach((match, at) => {
      const others = before.toSpliced(at, 1);
      const back = before[at].findIndex((text, index) => others.every((texts) => texts[index] !== text));
      if (back >= 0)
        places.set(
          match,
          `${places.get(match)}; ${back ? "further back" : "right after"}: ${before[at][back]}`,
        );
    });
  }
  return found.map((match) => {
    const own = match.control ? describe(match.control, LISTED_CHARACTERS) : mention(match.el);
    return { text: own.text + places.get(match), element: own.element, shown: match.text };
  });
}

/** Returns the pairs of adjacent characters in a text that has a space added at each end.
 * @param {string} text */
const bigramsOf = (text) => new Set(Array.from(` ${text}`, (_, at) => ` ${text} `.slice(at, at + 2)));

/** Returns the controls whose names are most similar to the name that was searched for.
 * @param {Control[]} controls @param {Api.Search} search @returns {Api.Near[]} */
function similarControls(controls, { text, kind }) {
  const [wanted, bigrams] = [fold(text), bigramsOf(fold(text))];
  const scored = controls
    .filter(({ name }) => name)
    .map((control) => {
      const name = fold(control.name);
      const own = bigramsOf(name.slice(0, 100));
      // This is the Dice coefficient of the two names' pairs of adjacent characters.
      const similarity = (2 * own.intersection(bigrams).size) / (own.size + bigrams.size);
      return {
        control,
        score: similarity + (name.includes(wanted) ? 1 : 0) + (control.kind === kind ? 0.1 : 0),
      };
    });
  scored.sort((a, b) => b.score - a.score);
  return scored
    .slice(0, MAX_NEAREST)
    .map(({ control, score }) => ({ ...describe(control, LISTED_CHARACTERS), score }));
}

/** Returns the node from which to search near `el`. A plain box may be named by its first text and hold much
 * more, so the anchor is then that text.
 * @param {Element} el @param {string} text @returns {Node} */
function anchorAt(el, text) {
  const isDeclared = matches(el, INTERACTIVE) || CONTAINERS.has(store.entryOf.get(el)?.kind ?? "");
  const range = !isDeclared && text ? rangeOfText(el, text) : null;
  const holder = range && closest(range.commonAncestorContainer, () => true);
  if (!holder) return el;
  const shown = textNodesIn(holder).map(({ data }) => data);
  return sameText(shown.join(""), text) && !holder.querySelector(INTERACTIVE) ? holder : range.startContainer;
}

/** Returns the lines that a search may look in, a filter for its matches, and its anchor element.
 * @param {Line[]} lines @param {Api.Search} search */
function scopeOf(lines, { anchor: number = 0, anchorText = "", reach = "section", kind }) {
  /** @type {<T extends {el: Element}>(found: T[]) => T[]} */
  let keep = (found) => found;
  // The anchor may be the number of a run of lines that a snapshot has cut. Then only those lines are
  // searched.
  if (store.spans.has(number)) return { lines: lines.slice(...extentOf(lines, number)), keep, el: null };
  const el = number ? resolve({ number }, false).el : null;
  if (el && reach === "inside") keep = (found) => filterInside(el, found);
  else if (el && kind !== "column") {
    const anchor = anchorAt(el, anchorText);
    keep = (found) => nearestTo(anchor, found, reach === "section");
  }
  return { lines, keep, el };
}

/** Returns the best matches in a scope for a selector, a column's heading or a name.
 * @param {ReturnType<typeof scopeOf>} scope @param {Api.Search} search @returns {Match[]} */
function matchesIn({ lines, keep, el }, search) {
  if (search.css) {
    const all = selectAll(search.css, /** @type {Document} */ (el?.getRootNode() ?? document));
    return keep(all.map((element) => ({ el: element, text: "", line: -1, rank: 0 })));
  }
  if (search.kind === "column")
    return el ? cellsUnder(el, new Matcher(lines, { ...search, kind: "" }).whole()) : [];
  const matcher = new Matcher(lines, search);
  const controls = matcher.controls();
  // A control with exactly this name outranks any plain text, so the search of the text can be skipped.
  const isDecided = !el && controls.length && !search.text.includes("*");
  const whole = keep(isDecided ? controls : [...controls, ...matcher.pieces()]);
  return bestOf(whole.length ? whole : keep(matcher.words()));
}

/** Returns whether an element is enabled, and no overlay covers it. @param {Element} el */
const isUsable = (el) => !isDisabled(el) && !isBehindOverlay(el);

/** Searches this document for a target, and returns the matches, similar names, and the frames that are left
 * to search. Disabled or covered matches count only if there are no others.
 * @param {Api.Search} search @returns {Api.Matches} */
export function findNamed(search) {
  const reading = readNumbered();
  const scope = scopeOf(reading.lines, search);
  const [all, controls] = [matchesIn(scope, search), controlsIn(scope.lines)];
  const frames = controls.filter(
    ({ el, kind }) => kind === "iframe" && !isBlankFrame(el) && (!scope.el || contains(scope.el, el)),
  );
  // A single match needs no check of whether it is usable, unless another frame may have a match too.
  const mayBeAmbiguous = all.length > 1 || frames.length > 0 || window !== top;
  const usable = mayBeAmbiguous ? all.filter(({ el }) => isUsable(el)) : all;
  const found = usable.length ? usable : all;
  return {
    rank: found[0]?.rank ?? 0,
    isPartial: found[0]?.rank === WORDS_RANK,
    isUsable: usable.length > 0,
    count: found.length,
    hits: describeMatches(scope.lines, found.slice(0, search.maxHits)),
    nearest: search.nearest ? similarControls(scope.keep(controls), search) : [],
    frames: frames.map((frame) => [numberFor(frame), isBehindOverlay(frame.el)]),
    nextWork: Math.round(nextWork()),
    hasModal: !!reading.modal,
  };
}

/** Returns descriptions of up to three fields in the row or section of `el`. @param {Element} el */
export function fieldsNear(el) {
  const fields = controlsIn(readNumbered().lines).filter(({ kind }) => FIELDS.has(kind) || TOGGLES.has(kind));
  return nearestTo(el, fields, true)
    .slice(0, 3)
    .map((field) => describe(field).text);
}

/** Returns the number of `el`. For a frame, it also returns `point` in the frame's own coordinates.
 * @param {Element} el @param {Point | null} point @returns {Api.Located} */
function locationOf(el, point) {
  const number = mention(el).element[0];
  if (!matches(el, FRAME) || !(el instanceof HTMLElement)) return { number, inner: null };
  const box = el.getBoundingClientRect();
  const scale = box.width / el.offsetWidth || 1;
  const { x, y } = point ?? box;
  return { number, inner: { x: (x - box.x) / scale - el.clientLeft, y: (y - box.y) / scale - el.clientTop } };
}

/** Returns the focused field or element, or null if nothing has the focus. */
export function findFocus() {
  const el = editableAt(focusedElement()) ?? focusedElement();
  return el && (el !== document.body || document.body.isContentEditable) ? locationOf(el, null) : null;
}

/** Returns the control at a point, or else whatever element is there. @param {Point} point */
export function findAt(point) {
  const hit = elementAt(point);
  const control = editableAt(hit) ?? closest(hit, (el) => currentNumber(el) || matches(el, INTERACTIVE));
  return hit && locationOf(control ?? hit, point);
}

/** Returns the number of the field or dropdown that a plain text is the label of, or 0. The text must come
 * right before it, and be all the text that there is before it in the smallest element that holds both.
 * @param {Element} label */
export function fieldLabelledBy(label) {
  const { lines } = readNumbered();
  const field = controlAfterLabel(lines, label);
  return field && (FIELDS.has(field.kind) || TOGGLES.has(field.kind) || field.kind === "clickable")
    ? numberFor(field)
    : 0;
}
