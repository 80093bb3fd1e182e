// Lists the formatting in an element that Markdown cannot express. A caller who reads an editor as Markdown
// and fills it back in would lose that formatting.
import { GENERATED } from "../dom/stylesheets.js";
import { isRichEditor } from "../semantics/editors.js";
import { generatedContentOf } from "../text/generated_content.js";
import { isMonospaced } from "./emphasis.js";

/** @typedef {import("../paint/box.js").Box} Box */

const MIN_INDENT_PIXELS = 20;

/** Returns whether a box of an editor's text differs from its parent in one of the named styles. Links, code
 * and semantic blocks do not count, since the editor styles them itself.
 * @param {Box} box @param {string[]} names */
function isRestyled(box, ...names) {
  const { tag, words, style, parent } = box;
  if (!words || !parent || !/^(?:span|font|mark|p|div)$/.test(tag) || isMonospaced(box)) return false;
  return names.some((name) => {
    const value = style.getPropertyValue(name);
    return value !== parent.style.getPropertyValue(name) && value !== "rgba(0, 0, 0, 0)";
  });
}

/** The features of an editor's content that Markdown lacks, each with a test for a box that has it.
 * @type {Record<string, (box: Box) => unknown>} */
const UNEXPRESSED_FEATURES = {
  colours: (box) => isRestyled(box, "color", "background-color"),
  fonts: (box) => isRestyled(box, "font-family", "font-size"),
  alignment: ({ tag, words, style }) =>
    words && /^(?:p|div|h\d|td)$/.test(tag) && /center|right|justify/.test(style.textAlign),
  "merged cells": ({ real }) => real instanceof HTMLTableCellElement && real.rowSpan * real.colSpan !== 1,
  "blocks in cells": ({ tag, el }) =>
    /^t[dh]$/.test(tag) && el.querySelector("ul, ol, pre, blockquote, table, h1, h2, h3, h4"),
  captions: ({ tag, words }) => words && tag.endsWith("caption"),
  "sizes of pictures": ({ real, parent }) =>
    real instanceof HTMLImageElement &&
    [real, parent?.real].some((element) => element instanceof HTMLElement && element.style.width),
  "tick boxes": ({ el, styled }) =>
    el.matches("[type=checkbox], [role=checkbox]") ||
    (styled & GENERATED && /[☐-☒]/.test(generatedContentOf(el, "::before")?.drawn ?? "")),
  indents: ({ tag, words, style, parent }) =>
    words &&
    /^(?:p|h\d)$/.test(tag) &&
    parent &&
    isRichEditor(parent.real) &&
    [style.paddingInlineStart, style.marginInlineStart, style.textIndent].some(
      (length) => parseFloat(length) >= MIN_INDENT_PIXELS,
    ),
  "embedded objects": ({ real, tag, words }) =>
    /^(?:video|audio|canvas|math)$/.test(tag) ||
    (words &&
      real instanceof HTMLElement &&
      !real.isContentEditable &&
      !real.querySelector("[contenteditable]")),
};

/** Returns the names of the features in these boxes that Markdown cannot express.
 * @param {Box[]} boxes the visible boxes, in the order of the markup */
export function unexpressedIn(boxes) {
  /** @type {Set<Box | null>} */
  const editing = new Set();
  const found = new Set(boxes.some(({ tag }) => tag === "iframe") ? ["frames"] : []);
  for (const box of boxes) {
    const isInside = editing.has(box.parent);
    if (isInside || isRichEditor(box.real)) editing.add(box);
    for (const [name, test] of isInside ? Object.entries(UNEXPRESSED_FEATURES) : [])
      if (test(box)) found.add(name);
  }
  return [...found];
}
