// Converts a block of code to a <pre>, whether its lines are made by newlines, <br> or block elements.
import { BLOCK, Box, LINE_BREAK } from "../paint/box.js";
import { sanitize } from "../text/grammar.js";
import { escapeHtml, isMonospaced } from "./emphasis.js";

/** Returns the text of a code block, with its spacing and line breaks. @param {Box} box @returns {string} */
export function listingOf(box) {
  let text = "";
  for (const child of box.children) {
    if (child instanceof Text) text += child.data;
    else if (child === LINE_BREAK) text += child;
    else if (child instanceof Box && child.tag !== "select" && child.tag !== "button") {
      const inner = listingOf(child);
      const isLine = child.display >= BLOCK && child.isSeen;
      if (isLine && /[^\n]$/.test(text)) text += "\n";
      text += isLine && inner ? inner.replace(/\n?$/, "\n") : inner;
    }
  }
  return text;
}

/** Returns code as a `<pre>`, with the language that the classes of `el` name.
 * @param {string} text @param {Element} el */
export function htmlOfListing(text, el) {
  const classes = [el, el.querySelector("code")].map((element) => element?.getAttribute("class")).join(" ");
  const language = /\blang(?:uage)?-([\w+#-]+)/.exec(classes)?.[1] ?? "";
  const code = sanitize(text).replaceAll("\xa0", " ");
  return code.trim() ? `<pre lang="${language}">${escapeHtml(code)}</pre>` : "";
}

/** Returns whether a box is a block of code.
 * @param {Box} box @param {Box} base the block whose style counts as ordinary text */
export function isListing(box, base) {
  if (box.tag === "pre") return true;
  if (box.display < BLOCK || box === base) return false;
  return (
    box.tag === "code" ||
    (box.style.whiteSpaceCollapse === "preserve" && isMonospaced(box) && !isMonospaced(base))
  );
}
