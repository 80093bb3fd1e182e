// What a person can see.
import { childrenOf, closest, matches, parentOf, styleOf } from "./flat_tree.js";
import { noteUnsteady } from "./steadiness.js";
import { WHEEL, store } from "./store.js";
import { isHitArea } from "./svg_shapes.js";

export const SEEN = { opacityProperty: true, visibilityProperty: true };
const FAR = 4000;

/** Whether an element that is drawn is nonetheless squeezed, clipped or pushed out of sight, with
 * all that it holds but its escapees. @param {Element} el @param {CSSStyleDeclaration} style
 * @param {string} position @param {string} overflow */
export function isTuckedAway(el, style, position, overflow) {
  const placed = position === "absolute" || position === "fixed";
  if (!placed && overflow === "visible") return false;
  if (el === document.body || el === document.documentElement) return false;
  noteUnsteady();
  const box = Element.prototype.getBoundingClientRect.call(el);
  if (overflow !== "visible") {
    const flat = box.height <= 1 && style.overflowY !== "visible";
    const thin = box.width <= 1 && style.overflowX !== "visible";
    if (flat || thin) return true;
  }
  if (!placed) return false;
  if (isClippedAway(style)) return true;
  if (!box.width || !box.height) return false;
  if (position === "fixed" && !(/** @type {HTMLElement} */ (el).offsetParent)) {
    return box.right <= 0 || box.bottom <= 0 || box.left >= innerWidth || box.top >= innerHeight;
  }
  const rtl = styleOf(document.body ?? document.documentElement).direction === "rtl";
  // A right-to-left page does scroll to the left, but nobody looks that far for what was put away.
  const aside = rtl
    ? box.left + scrollX >= innerWidth || box.right + scrollX < -FAR
    : box.right + scrollX <= 0;
  const beforePage = box.bottom + scrollY <= 0 || aside;
  return (
    beforePage &&
    !closest(el, (outer) => outer !== document.scrollingElement && (outer.scrollTop || outer.scrollLeft))
  );
}

/** @param {CSSStyleDeclaration} style of something positioned */
function isClippedAway(style) {
  return /^rect\((\d)px, \1px, \1px, \1px/.test(style.clip) || /^inset\((50|100)%/.test(style.clipPath);
}

/** Whether a box is the containing block of what is positioned inside it.
 * @param {CSSStyleDeclaration} style @param {string} position absolute or fixed */
function anchors(style, position) {
  if (style.display === "contents") return false;
  if (position === "absolute" && style.position !== "static") return true;
  const { transform, translate, scale, rotate, perspective, filter, backdropFilter } = style;
  return (
    [transform, translate, scale, rotate, perspective, filter, backdropFilter].some(
      (value) => value !== "none",
    ) ||
    /transform|filter/.test(style.willChange) ||
    /paint|layout|strict|content/.test(style.contain)
  );
}

/** Whether `el` is laid out against something outside `holder`, which then cannot hide it.
 * @param {Element} el @param {Element} holder */
function escapes(el, holder) {
  const { position } = styleOf(el);
  if (position !== "absolute" && position !== "fixed") return false;
  if (matches(el, ":modal, :popover-open")) return true;
  if (isClippedAway(styleOf(holder))) return false;
  const anchor = closest(parentOf(el), (outer) => outer === holder || anchors(styleOf(outer), position));
  return anchor === holder && !anchors(styleOf(holder), position);
}

/** The outermost of the elements that get out of a box that is tucked away. @param {Element} holder */
export function escapeesOf(holder) {
  /** @type {Element[]} */
  const found = [];
  const waiting = [...childrenOf(holder)].reverse();
  for (let node; (node = waiting.pop());) {
    if (!(node instanceof Element) || styleOf(node).display === "none" || matches(node, "[inert]")) continue;
    if (escapes(node, holder)) found.push(node);
    else for (const child of [...childrenOf(node)].reverse()) waiting.push(child);
  }
  return found;
}

/** The walk's verdict, for one element on its own. @param {Element} el */
export function isVisible(el) {
  if (!Element.prototype.checkVisibility.call(el, SEEN) && !isHitArea(el)) return false;
  /** @type {Element[]} */
  const placed = [];
  return !closest(el, (outer) => {
    const style = styleOf(outer);
    const { display, position } = style;
    const tucked =
      display !== "contents" &&
      isTuckedAway(outer, style, position, display === "inline" ? "visible" : style.overflowY);
    if (tucked && !placed.some((inner) => escapes(inner, outer))) return true;
    if (position === "absolute" || position === "fixed") placed.push(outer);
    return false;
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
  noteUnsteady();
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
