// Finds the element that a target means, where that is not a number or a selector.
import { nextWork } from "../diff/settle.js";
import { closest, contains, elementAt, focusedElement, isBlankFrame, matches } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { cellsUnder } from "../matching/columns.js";
import { Matcher, WORDS, bestOf } from "../matching/names.js";
import { rangeOfText, textNodesIn } from "../matching/pieces.js";
import { inside, nearestTo } from "../matching/scopes.js";
import { currentNumber, numberFor } from "../refs/numbers.js";
import { resolve, selectAll } from "../refs/resolve.js";
import { readNumbered } from "../refs/twins.js";
import { CONTAINERS, FIELDS, INTERACTIVE, TOGGLES } from "../semantics/kinds.js";
import { isDisabled } from "../semantics/states.js";
import { mention } from "../snapshot/mention.js";
import { Printer, describe } from "../snapshot/print.js";
import { extentOf, restOfRow } from "../snapshot/view.js";
import { fold, sameText } from "../text/folding.js";
import { WORDY } from "../text/grammar.js";
import { controlsIn } from "../text/parts.js";
import { editableAt } from "./fields.js";
import { isBehindOverlay } from "./overlays.js";

/** @typedef {import("../matching/names.js").Match} Match */

const MAX_NEAREST = 5;
const ROW_BYTES = 160;
// A list of matches gives more of each name than an outcome does, since that may tell them apart.
const LISTED_CHARACTERS = 100;
const FRAME = "iframe, frame, object, embed";

/** @param {Line} line */
const proseOf = (line) => line.parts.filter((part) => typeof part === "string").join(" ");

/** A match, with what tells it from the others. @param {Line[]} lines @param {Match} match
 * @returns {Api.Hit} */
function hitOf(lines, { el, line, control, text }) {
  const own = control ? describe(control, LISTED_CHARACTERS) : mention(el);
  if (line < 0) return { ...own, shown: text };
  const plain = new Printer({ text: true });
  const row = lines[line].lead === "| " ? [] : restOfRow(lines, line);
  const hasProse = (/** @type {Line} */ one) => WORDY.test(proseOf(one));
  const isAlone = row.length < 2 && lines[line].lead !== "| " && !hasProse(lines[line]);
  const before = lines.slice(Math.max(0, line - 30), line).filter(hasProse);
  const around = isAlone ? before.slice(-2) : row.length > 1 ? row.map((at) => lines[at]) : [lines[line]];
  const texts = around.map((one) => plain.text(one, ROW_BYTES / around.length, null));
  const place = texts.length ? ` ${isAlone ? "after" : "in"}: ${texts.join(" ")}` : "";
  return { text: own.text + place, element: own.element, shown: text };
}

/** @param {string} text */
const pairsOf = (text) => new Set(Array.from(` ${text}`, (_, at) => ` ${text} `.slice(at, at + 2)));

/** The controls whose names are most like the one sought.
 * @param {Control[]} controls @param {Api.Search} search @returns {Api.Near[]} */
function likeIt(controls, { text, kind }) {
  const [wanted, pairs] = [fold(text), pairsOf(fold(text))];
  const scored = controls
    .filter(({ name }) => name)
    .map((control) => {
      const name = fold(control.name);
      const own = pairsOf(name.slice(0, 100));
      const shared = (2 * own.intersection(pairs).size) / (own.size + pairs.size);
      return { control, score: shared + (name.includes(wanted) ? 1 : 0) + (control.kind === kind ? 0.1 : 0) };
    });
  scored.sort((a, b) => b.score - a.score);
  return scored
    .slice(0, MAX_NEAREST)
    .map(({ control, score }) => ({ ...describe(control, LISTED_CHARACTERS), score }));
}

/** A box may be named by its first text and hold much more, so the anchor is then that text.
 * @param {Element} el @param {string} text @returns {Node} */
function anchorAt(el, text) {
  const isDeclared = matches(el, INTERACTIVE) || CONTAINERS.has(store.entryOf.get(el)?.kind ?? "");
  const range = !isDeclared && text ? rangeOfText(el, text) : null;
  const holder = range && closest(range.commonAncestorContainer, () => true);
  if (!holder) return el;
  const shown = textNodesIn(holder).map(({ data }) => data);
  return sameText(shown.join(""), text) && !holder.querySelector(INTERACTIVE) ? holder : range.startContainer;
}

/** The part of a reading that a search may look in, and a filter for what it finds there.
 * @param {Line[]} lines @param {Api.Search} search */
function scopeOf(lines, { anchor: number = 0, anchorText = "", reach = "section", kind }) {
  /** @type {<T extends {el: Element}>(found: T[]) => T[]} */
  let keep = (found) => found;
  if (store.spans.has(number)) return { lines: lines.slice(...extentOf(lines, number)), keep, el: null };
  const el = number ? resolve({ number }, false).el : null;
  if (el && reach === "inside") keep = (found) => inside(el, found);
  else if (el && kind !== "column") {
    const anchor = anchorAt(el, anchorText);
    keep = (found) => nearestTo(anchor, found, reach === "section");
  }
  return { lines, keep, el };
}

/** @param {ReturnType<typeof scopeOf>} scope @param {Api.Search} search @returns {Match[]} */
function matchesIn({ lines, keep, el }, search) {
  if (search.css) {
    const all = selectAll(search.css, /** @type {Document} */ (el?.getRootNode() ?? document));
    return keep(all.map((one) => ({ el: one, text: "", line: -1, rank: 0 })));
  }
  if (search.kind === "column")
    return el ? cellsUnder(el, new Matcher(lines, { ...search, kind: "" }).whole()) : [];
  const matcher = new Matcher(lines, search);
  const controls = matcher.controls();
  // No piece of text could rank before a control that has the very name.
  const isDecided = !el && controls.length && !search.text.includes("*");
  const whole = keep(isDecided ? controls : [...controls, ...matcher.pieces()]);
  return bestOf(whole.length ? whole : keep(matcher.words()));
}

/** @param {Element} el */
const isUsable = (el) => !isDisabled(el) && !isBehindOverlay(el);

/** @param {Api.Search} search @returns {Api.Matches} */
export function findNamed(search) {
  const reading = readNumbered();
  const scope = scopeOf(reading.lines, search);
  const [all, controls] = [matchesIn(scope, search), controlsIn(scope.lines)];
  const frames = controls.filter(
    ({ el, kind }) => kind === "iframe" && !isBlankFrame(el) && (!scope.el || contains(scope.el, el)),
  );
  // A lone match has no rival, unless another frame has one.
  const hasRivals = all.length > 1 || frames.length > 0 || window !== top;
  const usable = hasRivals ? all.filter(({ el }) => isUsable(el)) : all;
  const found = usable.length ? usable : all;
  return {
    rank: found[0]?.rank ?? 0,
    isPartial: found[0]?.rank === WORDS,
    isUsable: usable.length > 0,
    count: found.length,
    hits: found.slice(0, search.maxHits).map((match) => hitOf(scope.lines, match)),
    nearest: search.nearest ? likeIt(scope.keep(controls), search) : [],
    frames: frames.map((frame) => [numberFor(frame), isBehindOverlay(frame.el)]),
    nextWork: Math.round(nextWork()),
    hasModal: !!reading.modal,
  };
}

/** @param {Element} el */
export function fieldsNear(el) {
  const fields = controlsIn(readNumbered().lines).filter(({ kind }) => FIELDS.has(kind) || TOGGLES.has(kind));
  return nearestTo(el, fields, true)
    .slice(0, 3)
    .map((field) => describe(field).text);
}

/** @param {Element} el @param {Point | null} point @returns {Api.Located} */
function located(el, point) {
  const number = mention(el).element[0];
  if (!matches(el, FRAME) || !(el instanceof HTMLElement)) return { number, inner: null };
  const box = el.getBoundingClientRect();
  const scale = box.width / el.offsetWidth || 1;
  const { x, y } = point ?? box;
  return { number, inner: { x: (x - box.x) / scale - el.clientLeft, y: (y - box.y) / scale - el.clientTop } };
}

export function findFocus() {
  const el = editableAt(focusedElement()) ?? focusedElement();
  return el && (el !== document.body || document.body.isContentEditable) ? located(el, null) : null;
}

/** @param {Point} point */
export function findAt(point) {
  const hit = elementAt(point);
  const control = editableAt(hit) ?? closest(hit, (el) => currentNumber(el) || matches(el, INTERACTIVE));
  return hit && located(control ?? hit, point);
}
