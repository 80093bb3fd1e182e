// Finds the text that `highlight` should select, selects it exactly, and reads the selection back.
import {
  childrenOf,
  closest,
  contains,
  elementAt,
  focusedElement,
  matches,
  parentOf,
  styleOf,
} from "../dom/flat_tree.js";
import { Refusal } from "../dom/store.js";
import { isTuckedAway } from "../dom/visibility.js";
import { drawnLines, isDrawnEditor } from "../semantics/editors.js";
import { INTERACTIVE } from "../semantics/kinds.js";
import { isSecret } from "../semantics/states.js";
import { mention } from "../snapshot/mention.js";
import { boxAt } from "../text/formatting.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */
/** Text as it is read, and the node and offset that each of its code units comes from.
 * @typedef {{text: string, places: [Text | null, number][], afterSpace: boolean}} Readable */

/** What is to be selected: a range, or a part of a field's value.
 * @type {{text: string, ends: [Text, number, Text, number]} |
 *   {text: string, field: Field, from: number, to: number} | null} */
let planned = null;

/** @param {Element | null} el @returns {el is Field} */
const isField = (el) => el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement;
/** @param {string} text */
const fold = (text) => text.replace(/[\s\u00ad\u200b\ufeff]+/g, "").toUpperCase();

/** @returns {Readable} */
const empty = () => ({ text: "", places: [], afterSpace: true });

/** @param {Readable} into @param {string} text @param {Text | null} node */
function append(into, text, node) {
  for (let at = 0; at < text.length; at++) {
    if (/[\u00ad\u200b\ufeff]/.test(text[at])) continue;
    const isSpace = /\s/.test(text[at]);
    if (isSpace && into.afterSpace) continue;
    into.afterSpace = isSpace;
    into.text += isSpace ? " " : text[at];
    into.places.push([node, at]);
  }
  return into;
}

/** @param {Element} el @param {Readable} into */
function gatherText(el, into) {
  const { display, visibility, position, overflow } = styleOf(el);
  if (display === "none" || matches(el, "textarea, select")) return into;
  if (isTuckedAway(el, styleOf(el), position, overflow)) return into;
  const gap = el.localName === "br" || !/^(?:inline|contents|ruby)/.test(display) ? " " : "";
  append(into, gap, null);
  for (const child of childrenOf(el)) {
    if (child instanceof Element) gatherText(child, into);
    else if (child instanceof Text && visibility === "visible") append(into, child.data, child);
  }
  return append(into, gap, null);
}

/** Where `wanted` is. Whole words come before parts of words, and its own case before another.
 * @param {string} text @param {string} wanted */
function occurrences(text, wanted) {
  if (!wanted) return text.trim() ? [{ from: 0, to: text.trimEnd().length }] : [];
  const literal = wanted.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const start = wanted[0] === " " ? "" : "(?<![\\p{L}\\p{N}])";
  const end = wanted.endsWith(" ") ? "" : "(?![\\p{L}\\p{N}])";
  for (const flags of ["gu", "giu"]) {
    for (const pattern of [start + literal + end, literal]) {
      const found = [...text.matchAll(new RegExp(pattern, flags))];
      if (found.length)
        return found.map(({ index, 0: match }) => ({ from: index, to: index + match.length }));
    }
  }
  return [];
}

/** A point just inside one edge of a character, if a pointer can be there.
 * @param {Element} el @param {Text} node @param {number} offset @param {boolean} leading */
function edgeOf(el, node, offset, leading) {
  const box = boxAt(node, offset);
  const atLeft = leading === (styleOf(parentOf(node) ?? el).direction === "ltr");
  const point = { x: box.left + box.width * (atLeft ? 0.2 : 0.8), y: box.top + box.height / 2 };
  return contains(el, elementAt(point)) ? point : null;
}

/** Whether a press there would use a control or begin to drag something, rather than select.
 * @param {Point} point */
function wouldUse(point) {
  const used = closest(elementAt(point), (el) => matches(el, `${INTERACTIVE}, label, [draggable=true]`));
  return !!used && !(used instanceof HTMLElement && used.isContentEditable) && !closest(used, isDrawnEditor);
}

/** @param {Element} el @param {string} wanted @returns {Api.HighlightPlan} */
export function planHighlight(el, wanted) {
  const element = mention(el).text;
  const readable = empty();
  const editor = closest(el, isDrawnEditor);
  if (isField(el)) append(readable, el.value, null);
  else
    for (const part of editor === el ? drawnLines(el).map(({ line }) => line) : [el])
      gatherText(part, readable);
  if (wanted && isSecret(el))
    throw new Refusal("NOT_SELECTABLE", { element, why: "it is secret, so only all of it can be" });
  const { text, places } = readable;
  const sought = wanted.trim() ? append({ ...empty(), afterSpace: false }, wanted, null).text : "";
  /** A space that only stands for the edge of a block cannot be selected. @param {number} at */
  const isGap = (at) => !isField(el) && !places[at][0];
  const spaced = occurrences(text, sought).map(({ from, to }) => ({
    from: from + +isGap(from),
    to: to - +isGap(to - 1),
  }));
  const found = spaced.length ? spaced : occurrences(text, sought.trim());
  if (!found.length) throw new Refusal("NO_SUCH_TEXT", { element, what: wanted ? "that text" : "any text" });
  const [{ from, to }] = found;
  const [[first, start], [last, end]] = [places[from], places[to - 1]];
  const plan = { matches: found.length, start: null, end: null };
  if (isField(el)) {
    planned = {
      text: text.slice(from, to),
      field: el,
      from: wanted ? start : 0,
      to: wanted ? end + 1 : el.value.length,
    };
    return { ...plan, by: "field" };
  }
  if (!first || !last) throw new Refusal("NO_SUCH_TEXT", { element, what: "any text" });
  const nodes = [...new Set(places.slice(from, to).map(([node]) => node))].filter((node) => !!node);
  const selectable = nodes.filter((node) => styleOf(parentOf(node) ?? el).userSelect !== "none");
  if (!editor && (wanted ? selectable.length < nodes.length : !selectable.length))
    throw new Refusal("NOT_SELECTABLE", { element, why: "the page does not let it be selected" });
  planned = { text: text.slice(from, to), ends: [first, start, last, end + 1] };
  if (editor && !wanted) return { ...plan, by: "keys" };
  if (!edgeOf(el, first, start, true) || !edgeOf(el, last, end, false))
    parentOf(first)?.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  const [begin, finish] = [edgeOf(el, first, start, true), edgeOf(el, last, end, false)];
  if (editor && !(begin && finish)) throw new Refusal("ELEMENT_HIDDEN", { element });
  if (!begin || wouldUse(begin)) return { ...plan, by: "script" };
  return { ...plan, by: editor ? "pointer alone" : "pointer", start: begin, end: finish ?? begin };
}

/** A press within a selection would begin to drag it. */
export function clearSelection() {
  getSelection()?.removeAllRanges();
}

/** A pointer finds only the nearest gap between characters, and reaches only what is in view. */
export function selectPlanned() {
  const selection = getSelection();
  if (!planned || !selection) return;
  if ("ends" in planned) return selection.setBaseAndExtent(...planned.ends);
  const { field, from, to } = planned;
  field.focus();
  field.select();
  if (field.selectionStart !== null) return field.setSelectionRange(from, to);
  // Fields for numbers and addresses have no selection range of their own.
  if (to - from === field.value.length) return;
  selection.modify("move", "backward", "lineboundary");
  for (let at = 0; at < to; at++) selection.modify(at < from ? "move" : "extend", "forward", "character");
}

/** Whether what is selected now is what was planned. @param {boolean} whole */
export function holdsPlanned(whole) {
  const focus = focusedElement();
  // An editor that draws its own text copies its selection into a hidden field.
  const relays = !!planned && ("field" in planned || !!closest(focus, isDrawnEditor));
  const inField = relays && isField(focus) && focus.selectionStart !== null;
  const got = fold(
    inField ? focus.value.slice(focus.selectionStart ?? 0, focus.selectionEnd ?? 0) : `${getSelection()}`,
  );
  // All of an element leaves out what cannot be selected, and may take in what is not drawn.
  return whole ? !!got : got === fold(planned?.text ?? "");
}
