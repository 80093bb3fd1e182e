// Finds the element that a target means, where that is not a number or a selector.
import { isBusy } from "../diff/settle.js";
import { closest, contains, elementAt, focusedElement, isBlankFrame, matches } from "../dom/flat_tree.js";
import { currentNumber, numberFor } from "../refs/numbers.js";
import { CONTAINERS, INTERACTIVE } from "../semantics/kinds.js";
import { mention } from "../snapshot/mention.js";
import { Printer, describe } from "../snapshot/print.js";
import { restOfRow } from "../snapshot/view.js";
import { spelled } from "../text/formatting.js";
import { WORDY, tidy } from "../text/grammar.js";
import { controlsIn, controlsOf } from "../text/parts.js";
import { readPage } from "../walk/page.js";
import { editableAt } from "./fields.js";

const MOST_LISTED = 10;
const ROW_BYTES = 160;
const FRAME = "iframe, frame, object, embed";
// In these scripts, no space or mark says where a word ends.
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

/** @typedef {{el: Element, line: number, rank: number, control?: Control}} Match */

/** @param {string} text */
const fold = (text) => tidy(text.normalize("NFKC")).toLowerCase().replaceAll("’", "'");

/** @param {string} before @param {string} after */
const isOneWord = (before, after) =>
  WORDY.test(before) && WORDY.test(after) && !UNSPACED.test(before + after);

/** 0 if the text is the one wanted, 1 if it holds those words, and Infinity if neither.
 * @param {string} given @param {string} wanted folded */
function distance(given, wanted) {
  const text = fold(given);
  if (text.replaceAll(" ", "") === wanted.replaceAll(" ", "")) return 0;
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + 1)) {
    const [before, after] = [text[at - 1] ?? "", text[at + wanted.length] ?? ""];
    if (!isOneWord(before, wanted[0]) && !isOneWord(wanted.slice(-1), after)) return 1;
  }
  return Infinity;
}

/** @param {Line} line */
const proseOf = (line) =>
  line.parts.map((part) => (typeof part === "string" ? spelled(part) : " | ")).join("");

/** The smallest elements that show the words as plain text.
 * @param {Line} line @param {string} wanted @returns {{el: Element, exact: boolean}[]} */
function holdersIn(line, wanted) {
  const prose = proseOf(line);
  if (distance(prose, wanted) > 1) return [];
  /** @type {Map<Element, boolean>} */
  const holders = new Map();
  for (const node of line.sources) {
    if (!(node instanceof Text)) continue;
    const own = distance(node.data, wanted);
    const isPiece =
      own <= 1 || (node.data.trim() && wanted.split(" ").some((word) => fold(node.data).includes(word)));
    const el = isPiece && closest(node, (outer) => own <= 1 || distance(outer.textContent, wanted) <= 1);
    if (el) holders.set(el, holders.get(el) || !own || !distance(el.textContent, wanted));
  }
  const [first] = line.sources;
  // A style may have made the text.
  const fallback = closest(first, () => true);
  if (!holders.size && fallback) holders.set(fallback, !distance(prose, wanted));
  return [...holders]
    .filter(([el]) => !holders.keys().some((inner) => inner !== el && contains(el, inner)))
    .map(([el, exact]) => ({ el, exact }));
}

/** @param {Line[]} lines @param {Api.Search} search @returns {Match[]} those of the best rank */
function bestMatches(lines, { text, kind, scoping }) {
  const wanted = fold(text);
  /** @type {Match[]} */
  let found = [];
  lines.forEach((line, at) => {
    for (const control of controlsOf(line)) {
      if (kind && control.kind !== kind) continue;
      // A form often has the name of its button. To act, the button is meant; to read, the form.
      const isSecond = CONTAINERS.has(control.kind) !== scoping;
      const far = distance(control.name, wanted);
      const rank = scoping ? 2 * far + +isSecond : far + 2 * +isSecond;
      if (far <= 1) found.push({ el: control.el, line: at, rank, control });
    }
  });
  if (!found.length && !kind)
    found = lines.flatMap((line, at) =>
      holdersIn(line, wanted).map(({ el, exact }) => ({ el, line: at, rank: exact ? 4 : 5 })),
    );
  const best = found.reduce((least, { rank }) => Math.min(least, rank), Infinity);
  const byElement = new Map(found.filter(({ rank }) => rank === best).map((one) => [one.el, one]));
  return [...byElement.values()];
}

/** A match, with what tells it from the others. @param {Line[]} lines @param {Match} match */
function inItsRow(lines, { el, line, control }) {
  const plain = new Printer({ text: true });
  const row = lines[line].lead === "| " ? [] : restOfRow(lines, line);
  const hasProse = (/** @type {Line} */ one) => WORDY.test(proseOf(one));
  const isAlone = row.length < 2 && lines[line].lead !== "| " && !hasProse(lines[line]);
  const before = lines.slice(Math.max(0, line - 30), line).filter(hasProse);
  const around = isAlone ? before.slice(-2) : row.length > 1 ? row.map((at) => lines[at]) : [lines[line]];
  const texts = around.map((one) => plain.text(one, ROW_BYTES / around.length, null));
  const own = control ? describe(control).text : mention(el).text;
  return texts.length ? `${own} ${isAlone ? "after" : "in"}: ${texts.join(" ")}` : own;
}

/** @param {string} text */
const pairsOf = (text) => new Set(Array.from(` ${text}`, (_, at) => ` ${text} `.slice(at, at + 2)));

/** @param {Control[]} controls @param {Api.Search} search @returns {[number, string][]} */
function nearestTo(controls, { text, kind }) {
  const wanted = pairsOf(fold(text));
  const scored = controls
    .filter(({ name }) => name)
    .map((control) => {
      const pairs = pairsOf(fold(control.name).slice(0, 100));
      const shared = (2 * pairs.intersection(wanted).size) / (pairs.size + wanted.size);
      return { control, score: shared + 0.1 * +(control.kind === kind) };
    });
  scored.sort((a, b) => b.score - a.score);
  return scored.slice(0, 5).map(({ control, score }) => [score, describe(control).text]);
}

/** @param {Api.Search} search @returns {Api.Matches} */
export function findNamed(search) {
  const { lines } = readPage();
  const [found, controls] = [bestMatches(lines, search), controlsIn(lines)];
  const [first] = found;
  const exact = !!first && !distance(first.control?.name ?? first.el.textContent, fold(search.text));
  return {
    rank: first?.rank ?? 0,
    count: found.length,
    number: first ? (first.control ? numberFor(first.control) : mention(first.el).element[0]) : 0,
    rows: found.slice(0, MOST_LISTED).map((match) => inItsRow(lines, match)),
    nearest: search.nearest ? nearestTo(controls, search) : [],
    frames: controls.filter(({ el, kind }) => kind === "iframe" && !isBlankFrame(el)).map(numberFor),
    mayImprove: !exact && isBusy(),
  };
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
