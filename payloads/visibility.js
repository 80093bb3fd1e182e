// What a person can see.
import { closest } from "./dom.js";
import { WHEEL, store } from "./store.js";

export const SEEN = { opacityProperty: true, visibilityProperty: true };

/** Whether an element that is drawn is nonetheless squeezed, clipped or pushed out of sight, with
 * all that it holds. @param {Element} el @param {CSSStyleDeclaration} style
 * @param {string} position @param {string} overflow */
export function isTuckedAway(el, style, position, overflow) {
  const placed = position === "absolute" || position === "fixed";
  if (!placed && overflow === "visible") return false;
  if (el === document.body || el === document.documentElement) return false;
  const box = Element.prototype.getBoundingClientRect.call(el);
  if (overflow !== "visible") {
    const flat = box.height <= 1 && style.overflowY !== "visible";
    const thin = box.width <= 1 && style.overflowX !== "visible";
    if ((flat || thin) && (placed || !holdsEscapee(el))) return true;
  }
  if (!placed) return false;
  if (/^rect\((\d)px, \1px, \1px, \1px/.test(style.clip) || /^inset\((50|100)%/.test(style.clipPath)) {
    return true;
  }
  if (!box.width || !box.height) return false;
  if (position === "fixed" && !(/** @type {HTMLElement} */ (el).offsetParent)) {
    return box.right <= 0 || box.bottom <= 0 || box.left >= innerWidth || box.top >= innerHeight;
  }
  const beforePage = box.bottom + scrollY <= 0 || (box.right + scrollX <= 0 && style.direction === "ltr");
  return beforePage && !closest(el, (outer) => outer.scrollTop || outer.scrollLeft);
}

/** A box of no size does not clip a positioned descendant that is anchored outside it.
 * @param {Element} el */
function holdsEscapee(el) {
  for (let child = el.firstElementChild; child; child = child.nextElementSibling) {
    const { position } = getComputedStyle(child);
    const anchor = /** @type {HTMLElement} */ (child).offsetParent;
    if (position === "fixed" || (position === "absolute" && anchor !== el)) return true;
  }
  return false;
}

/** The walk's verdict, for one element on its own. @param {Element} el */
export function isVisible(el) {
  if (!Element.prototype.checkVisibility.call(el, SEEN)) return false;
  return !closest(el, (outer) => {
    const style = getComputedStyle(outer);
    const { display, position, overflow } = style;
    return (
      display !== "contents" &&
      isTuckedAway(outer, style, position, display === "inline" ? "visible" : overflow)
    );
  });
}

/** A list that draws its own scrollbar hides its overflow, and moves it as the wheel turns. So does
 * a map, but that overflows sideways too. @param {Element} el */
export function scrollsByScript(el) {
  return !!((store.listeners.get(el) ?? 0) & WHEEL) && el.scrollWidth <= el.clientWidth + 4;
}

/** How much of a pane lies beyond each edge, in pane lengths; empty if it does not scroll.
 * @param {Element} el @param {CSSStyleDeclaration} style @returns {State[]} */
export function hiddenExtent(el, style) {
  /** @type {State[]} */
  const states = [];
  /** @param {string} edge @param {number} pixels @param {number} page */
  const add = (edge, pixels, page) => {
    if (pixels > 4 && page) states.push([edge, Math.max(0.1, Math.round((pixels / page) * 10) / 10)]);
  };
  if (/auto|scroll/.test(style.overflowY) || (style.overflowY === "hidden" && scrollsByScript(el))) {
    const range = el.scrollHeight - el.clientHeight;
    // A pane that is laid out backwards counts from its far end, in negative numbers.
    const top = style.flexDirection === "column-reverse" ? range + el.scrollTop : el.scrollTop;
    add("above", top, el.clientHeight);
    add("below", range - top, el.clientHeight);
  }
  if (/auto|scroll/.test(style.overflowX)) {
    const range = el.scrollWidth - el.clientWidth;
    const left = style.direction === "rtl" ? range + el.scrollLeft : el.scrollLeft;
    add("left", left, el.clientWidth);
    add("right", range - left, el.clientWidth);
  }
  return states;
}

/** How far a line is from the viewport, in pixels: 0 within it, and negative above it.
 * @param {Line} line */
export function distanceFromView(line) {
  const first = boxOf(line.sources[0]);
  const below = first.top - innerHeight;
  if (below >= 0) return below + 1;
  const last =
    line.sources.length > 1 && first.bottom <= 0 ? boxOf(line.sources[line.sources.length - 1]) : first;
  return last.bottom <= 0 && (last.width || last.height) ? last.bottom - 1 : 0;
}

/** The same for each line. Measuring is slow, so within a list or table that is far away, only
 * every few lines are measured. @param {Line[]} lines */
export function distancesFromView(lines) {
  const distances = new Float64Array(lines.length);
  let known = -1;
  for (let at = 0; at < lines.length; at++) {
    if (at > known) distances[at] = distanceFromView(lines[at]);
    const [from, end] = [distances[at], at + STRIDE];
    const { group } = lines[at];
    if (at < known || !group || lines[end]?.group !== group || Math.abs(from) < innerHeight) continue;
    const to = distanceFromView(lines[end]);
    if (to < from || to * from <= 0) continue;
    for (let step = 1; step <= STRIDE; step++) distances[at + step] = from + ((to - from) * step) / STRIDE;
    known = end;
  }
  return distances;
}

const STRIDE = 10;
const range = new Range();

/** @param {Node} node */
function boxOf(node) {
  if (node instanceof Element) return Element.prototype.getBoundingClientRect.call(node);
  range.selectNode(node);
  return range.getBoundingClientRect();
}
