// Writes a list as it is drawn. An editor may keep one flat list, and number and indent it by style.
import { generatedContentOf } from "../text/generated_content.js";

/** @typedef {import("../paint/box.js").Box} Box */
/** @typedef {{tag: "ol" | "ul", number: number, indent: number, html: string}} Item */

/** Returns whether a list item is drawn with a number, by its list style or by a counter.
 * @param {Box} item */
function isNumbered({ real, style, parent }) {
  if (style.listStyleType !== "none")
    return !/^(?:disc|circle|square|disclosure|")/.test(style.listStyleType);
  const drawn = [real, real.firstElementChild]
    .map((el) => el && generatedContentOf(el, "::before"))
    .find(Boolean);
  return drawn ? drawn.counts : parent?.tag === "ol";
}

/** Returns items as HTML lists, nesting each under the item before it that is indented less.
 * @param {Item[]} items @returns {string} */
function htmlOfItems(items) {
  let [html, open] = ["", ""];
  for (let at = 0; at < items.length;) {
    const { tag, number, indent, html: own } = items[at++];
    const from = at;
    while (at < items.length && items[at].indent > indent) at++;
    if (tag !== open) html += `${open && `</${open}>`}<${tag} start="${number}">`;
    html += `<li>${own}${htmlOfItems(items.slice(from, at))}</li>`;
    open = tag;
  }
  return open && `${html}</${open}>`;
}

/** Returns a list as HTML, numbered and nested as it is drawn.
 * @param {Box} list @param {(box: Box) => string} htmlOf returns the HTML of a child's content, or of the
 * child itself if it is a list */
export function htmlOfList(list, htmlOf) {
  /** @type {Item[]} */
  const items = [];
  const number = list.real instanceof HTMLOListElement ? list.real.start : 1;
  for (const child of list.boxes()) {
    const html = htmlOf(child);
    const previous = items.at(-1);
    const indent =
      parseFloat(child.style.paddingInlineStart) + parseFloat(child.style.marginInlineStart) || 0;
    // A list that is nested directly in this one, with no <li> around it, belongs to the item before it.
    if (previous && /^<[ou]l /.test(html)) previous.html += html;
    else if (html) items.push({ tag: isNumbered(child) ? "ol" : "ul", number, indent, html });
  }
  // In a list that may be laid out horizontally, margins are spacing and do not mean nesting.
  const isRow =
    /flex|grid/.test(list.style.display) ||
    list.boxes().some(({ style }) => style.display.includes("inline"));
  return htmlOfItems(isRow ? items.map((item) => ({ ...item, indent: 0 })) : items);
}
