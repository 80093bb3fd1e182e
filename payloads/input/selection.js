// Finds the text that `highlight` should select, selects it exactly, and reads the selection back.
import {
  closest,
  contains,
  elementAt,
  focusedElement,
  matches,
  parentOf,
  styleOf,
} from "../dom/flat_tree.js";
import { Refusal } from "../dom/store.js";
import { Box, INLINE, LINE_BREAK, NONE } from "../paint/box.js";
import { paintedIn } from "../paint/tree.js";
import { drawnLines, isDrawnEditor } from "../semantics/editors.js";
import { INTERACTIVE } from "../semantics/kinds.js";
import { isSecret } from "../semantics/states.js";
import { mention } from "../snapshot/mention.js";
import { boxAt } from "../text/formatting.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */
/** Text as it is read, and the node and offset that each of its code units comes from.
 * @typedef {{text: string, places: [Text | null, number][], afterSpace: boolean}} Readable */

/** The text to select, as the ends of a range or as a part of a field's value.
 * @type {{text: string, ends: [Text, number, Text, number]} |   {text: string, field: Field, from: number,
 * to: number} | null} */
let planned = null;

/** @param {Element | null} el @returns {el is Field} */
const isField = (el) => el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement;
/** Returns a text in upper case, without white space, soft hyphens or zero-width characters.
 * @param {string} text */
const normalize = (text) => text.replace(/[\s\u00ad\u200b\ufeff]+/g, "").toUpperCase();

/** Returns a `Readable` with no text yet, which is treated as if it followed a space. @returns {Readable} */
const emptyReadable = () => ({ text: "", places: [], afterSpace: true });

/** Appends text to `into`, collapsing white space and recording where each code unit came from.
 * @param {Readable} into @param {string} text @param {Text | null} node */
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

/** Appends the visible text of a box to `into`, with a space at the edge of each block.
 * @param {Box} box @param {Readable} into */
function gatherText(box, into) {
  const gap = box.display > INLINE && box.display !== NONE && box.tag !== "rt" ? " " : "";
  append(into, gap, null);
  for (const child of box.children) {
    if (child instanceof Box) gatherText(child, into);
    else if (child instanceof Text) append(into, child.data, child);
    else if (child === LINE_BREAK) append(into, " ", null);
  }
  return append(into, gap, null);
}

/** Returns the ranges at which `wanted` occurs in `text`, or all of the text if `wanted` is empty. It prefers
 * the same letter case to another, and whole words to parts of words.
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

/** Returns a point just inside the leading or trailing edge of a character, or null if a pointer cannot reach
 * it.
 * @param {Element} el @param {Text} node @param {number} offset @param {boolean} leading */
function pointAtCharacterEdge(el, node, offset, leading) {
  const box = boxAt(node, offset);
  const atLeft = leading === (styleOf(parentOf(node) ?? el).direction === "ltr");
  const point = { x: box.left + box.width * (atLeft ? 0.2 : 0.8), y: box.top + box.height / 2 };
  return contains(el, elementAt(point)) ? point : null;
}

/** Returns whether a press at `point` would activate a control or begin a drag, rather than select text.
 * @param {Point} point */
function wouldActivate(point) {
  const used = closest(elementAt(point), (el) => matches(el, `${INTERACTIVE}, label, [draggable=true]`));
  return !!used && !(used instanceof HTMLElement && used.isContentEditable) && !closest(used, isDrawnEditor);
}

/** Finds the text `wanted` in `el`, records it as the planned selection, and returns how the broker should
 * select it. An empty `wanted` means all of the text. The result's `by` is "field" for a native field, "keys"
 * for all of a code editor, "pointer alone" for a part of one, "pointer" for text that can be dragged over,
 * and "script" for text that cannot.
 * @param {Element} el @param {string} wanted @returns {Api.HighlightPlan} */
export function planHighlight(el, wanted) {
  const element = mention(el).text;
  const readable = emptyReadable();
  const editor = closest(el, isDrawnEditor);
  if (isField(el)) append(readable, el.value, null);
  else
    for (const part of editor === el ? drawnLines(el).map(({ line }) => line) : [el])
      gatherText(paintedIn(part), readable);
  if (wanted && isSecret(el))
    throw new Refusal("NOT_SELECTABLE", { element, why: "it is secret, so only all of it can be" });
  const { text, places } = readable;
  const sought = wanted.trim() ? append({ ...emptyReadable(), afterSpace: false }, wanted, null).text : "";
  /** Returns whether a character is a space that only stands for the edge of a block, and so cannot be
   * selected.
   * @param {number} at */
  const isGap = (at) => !isField(el) && !places[at][0];
  const spaced = occurrences(text, sought).map(({ from, to }) => ({
    from: isGap(from) ? from + 1 : from,
    to: isGap(to - 1) ? to - 1 : to,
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
  if (!pointAtCharacterEdge(el, first, start, true) || !pointAtCharacterEdge(el, last, end, false))
    parentOf(first)?.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  const [begin, finish] = [
    pointAtCharacterEdge(el, first, start, true),
    pointAtCharacterEdge(el, last, end, false),
  ];
  if (editor && !(begin && finish)) throw new Refusal("ELEMENT_HIDDEN", { element });
  if (!begin || wouldActivate(begin)) return { ...plan, by: "script" };
  return { ...plan, by: editor ? "pointer alone" : "pointer", start: begin, end: finish ?? begin };
}

/** Clears the selection, since a press inside a selection would begin to drag it. */
export function clearSelection() {
  getSelection()?.removeAllRanges();
}

/** Selects exactly the planned text by script. A pointer finds only the nearest gap between characters, and
 * reaches only what is in view. */
export function selectPlanned() {
  const selection = getSelection();
  if (!planned || !selection) return;
  if ("ends" in planned) return selection.setBaseAndExtent(...planned.ends);
  const { field, from, to } = planned;
  field.focus();
  field.select();
  if (field.selectionStart !== null) return field.setSelectionRange(from, to);
  // Number and email inputs do not support `setSelectionRange`, so the selection is moved a character at a
  // time.
  if (to - from === field.value.length) return;
  selection.modify("move", "backward", "lineboundary");
  for (let at = 0; at < to; at++) selection.modify(at < from ? "move" : "extend", "forward", "character");
}

/** Returns whether the current selection is the planned one.
 * @param {boolean} whole whether all of an element was to be selected */
export function matchesPlannedSelection(whole) {
  const focus = focusedElement();
  // An editor that draws its own text copies its selection into a hidden field.
  const usesField = !!planned && ("field" in planned || !!closest(focus, isDrawnEditor));
  const inField = usesField && isField(focus) && focus.selectionStart !== null;
  const selected = normalize(
    inField ? focus.value.slice(focus.selectionStart ?? 0, focus.selectionEnd ?? 0) : `${getSelection()}`,
  );
  // Selecting a whole element skips unselectable text and may add hidden text, so any selection counts.
  return whole ? !!selected : selected === normalize(planned?.text ?? "");
}
