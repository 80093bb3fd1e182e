// Puts a box's children in the order of the screen, where styles may have changed that of the markup.
//
// A box is one element as it is painted. Its `words` counts the visible texts in it, and its `styled` has a
// bit for each kind of style that may apply to it: MOVED for transforms and offsets, ORDERED for floats, and
// for flex and grid ordering.
import { MOVED, ORDERED } from "../dom/stylesheets.js";
import { Box } from "./box.js";
import { rectOf } from "./regions.js";

/** @typedef {import("./box.js").Child} Child */

// Boxes that overlap by no more than this are in different rows.
const MAX_OVERLAP_PIXELS = 2;
// A transform that moves a box no further than this is a visual effect, and does not change its order.
const MAX_NUDGE_PIXELS = 8;

/** Groups things into rows from the top, each in the direction of reading.
 * @template {{rect: DOMRect}} T @param {T[]} items @param {boolean} isRightToLeft @returns {T[][]} */
export function rowsOf(items, isRightToLeft) {
  /** @type {T[][]} */
  const rows = [];
  let bottom = -Infinity;
  for (const item of items.toSorted((a, b) => a.rect.top - b.rect.top)) {
    if (item.rect.top >= bottom - MAX_OVERLAP_PIXELS) {
      rows.push([]);
      bottom = Infinity;
    }
    rows[rows.length - 1].push(item);
    bottom = Math.min(bottom, Math.max(item.rect.bottom, item.rect.top + MAX_OVERLAP_PIXELS + 1));
  }
  return rows.map((row) =>
    row.sort((a, b) => (isRightToLeft ? b.rect.right - a.rect.right : a.rect.left - b.rect.left)),
  );
}

/** Returns whether a box stays in the normal flow. A sticky box goes wherever its pane is scrolled to.
 * @param {Box} box */
const isInFlow = ({ position }) => position === "static" || position === "relative";

/** Returns whether a box has visible text with a letter or a digit, or a text node is not blank.
 * @param {Child} child */
const hasWords = (child) =>
  child instanceof Box ? child.words > 0 : child instanceof Text && /\S/.test(child.data);

/** Returns whether absolute positioning or a vertical translation decides where a box is. @param {Box} box */
function isMovedByStyle({ position, matrix, styled, style }) {
  if (position === "absolute") return true;
  // `matrix.f` is the vertical shift, and `translate` has a second value only if it shifts vertically.
  const isTranslated = !!matrix && Math.abs(matrix.f) > MAX_NUDGE_PIXELS;
  return position !== "fixed" && (isTranslated || (!!(styled & MOVED) && style.translate.includes(" ")));
}

/** @param {Child} child */
const rectOfChild = (child) => rectOf(child instanceof Box ? child.real : /** @type {Text} */ (child));

/** Returns a box's texts if they lie in one row and one of them floats, as a price at the right does. Text
 * that flows around a float keeps the order of the markup. @param {Box} box */
function rowWithFloats({ children }) {
  const items = children.filter((child) => hasWords(child) && (!(child instanceof Box) || isInFlow(child)));
  const float = items.find(
    (child) => child instanceof Box && child.styled & ORDERED && child.style.float !== "none",
  );
  if (!float) return [];
  const { top, height } = rectOfChild(float);
  const isInRow = (/** @type {DOMRect} */ rect) =>
    rect.top < top + height && top < rect.bottom && rect.height < 2 * height && height < 2 * rect.height;
  return items.map(rectOfChild).every(isInRow) ? items : [];
}

/** Returns the children whose order on the screen may not be that of the markup. @param {Box} box */
function reorderableChildren(box) {
  const { children, style, tag } = box;
  let bits = box.styled;
  let movedCount = 0;
  for (const child of children) {
    if (!(child instanceof Box)) continue;
    bits |= child.styled;
    if (child.words && isMovedByStyle(child)) movedCount++;
  }
  // A virtual list reuses its rows, and moves them by style alone.
  if (movedCount > 1)
    return box.boxes().filter((child) => child.words && (isMovedByStyle(child) || child.matrix));
  if (tag === "table" && box.boxes().some((child) => child.tag === "tfoot"))
    return box.boxes().filter((child) => child.words && isInFlow(child) && child.tag !== "caption");
  if (!(bits & ORDERED)) return [];
  if (!/flex|grid/.test(style.display)) return rowWithFloats(box);
  const items = children.filter((child) =>
    child instanceof Box ? child.isSeen && isInFlow(child) : hasWords(child),
  );
  const isPlaced = items.some(
    (child) => child instanceof Box && (child.style.order !== "0" || child.style.gridArea !== "auto"),
  );
  return isPlaced || /reverse|dense/.test(style.flexFlow + style.gridAutoFlow) ? items : [];
}

/** Sorts those of a box's children that styles may have moved, and leaves the rest in place.
 * @param {Box} box */
export function putInScreenOrder(box) {
  const moving = box.children.length > 1 ? reorderableChildren(box) : [];
  if (moving.length < 2) return;
  const items = moving.map((child) => ({ child, rect: rectOfChild(child) }));
  const sorted = rowsOf(items, box.style.direction === "rtl").flat();
  const places = new Set(moving);
  let next = 0;
  box.children = box.children.map((child) => (places.has(child) ? sorted[next++].child : child));
}
