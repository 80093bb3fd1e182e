// Draws conclusions about a box from its place on the screen.
import { BLOCK, FLEX } from "../paint/box.js";
import { rectOf } from "../paint/regions.js";
import { CELL } from "../text/tables.js";

/** @typedef {import("../paint/box.js").Box} Box */

const MIN_INDENT = 4;
const MAX_BAR_HEIGHT = 60;
// A section that is smaller than this is more likely a row's actions, which show on hover.
const MIN_SECTION_HEIGHT = 16;

/** Returns the nesting depth of an item in a list or a tree. Unless `aria-level` gives it, a nested item is
 * deeper than the outer one only if it is drawn below it and indented.
 * @param {Box} box @param {{box: Box, depth: number} | null} outer the item that holds it */
export function depthOfItem(box, outer) {
  const level = box.role === "treeitem" ? Number(box.el.ariaLevel) : 0;
  if (level > 0) return level - 1;
  if (!outer) return 0;
  const isAcross =
    box.display < BLOCK || (box.parent?.display === FLEX && box.parent.style.flexDirection === "row");
  const [own, above] = [box.firstText(), outer.box.firstText()];
  if (isAcross || !own || !above) return outer.depth;
  // The outer item has no text before this one, so only a bullet or a number shows the nesting.
  if (own === above) return outer.depth + Number(box.style.listStyleType !== "none");
  const [ownRect, outerRect] = [rectOf(own), rectOf(above)];
  const indent =
    box.style.direction === "rtl" ? outerRect.right - ownRect.right : ownRect.left - outerRect.left;
  return outer.depth + Number(indent >= MIN_INDENT && ownRect.top > outerRect.top);
}

/** Returns how many cells of its row a bar lies across, as a calendar's event does.
 * @param {Box} box @param {Element} row */
export function columnsCovered(box, row) {
  const [bar, rowRect] = [rectOf(box.real), rectOf(row)];
  if (bar.height > MAX_BAR_HEIGHT || bar.top < rowRect.top || bar.bottom > rowRect.bottom + 1) return 0;
  if (box.el.matches(CELL) || box.el.querySelector(CELL)) return 0;
  const cells = [...row.querySelectorAll(CELL)].map(rectOf);
  return cells.filter(({ left, width }) => bar.left < left + width / 2 && left + width / 2 < bar.right)
    .length;
}

/** Returns whether a box is a transparent part of the page further down, which a script may fade in when it
 * is scrolled to. Nothing tells that from a part that stays hidden, so its text is not read.
 * @param {Box} box */
export function mayFadeIn({ el, style, display, parent, isRendered }) {
  if (isRendered || display < BLOCK || !parent?.isSeen || !el.firstChild) return false;
  if (style.opacity !== "0" || /absolute|fixed/.test(style.position)) return false;
  const { top, height } = rectOf(el);
  const bottomOfView = Math.min(
    innerHeight,
    parent.closest((ancestor) => ancestor.overflow !== "visible")?.el.getBoundingClientRect().bottom ??
      Infinity,
  );
  // Only a section that reaches below the visible area can still be waiting to be scrolled to.
  return height >= MIN_SECTION_HEIGHT && top + height > bottomOfView && /\S/.test(el.textContent);
}
