// Works out whether a box that is rendered lies where a person can see it, or can scroll to it.
//
// A box's `region` is the rectangle in which its content can be seen, and `cut` is what its `clip` or
// `clip-path` leaves. `isMeasured` says that its content may lie outside the region, and so has to be
// measured. Its `styled` has the bit BOXED if some rule may position it or set its overflow, and MOVED if one
// may transform, clip or offset it. `page` is the region that scrolling the window can show.
import { POPOVER } from "../dom/attributes.js";
import { matches } from "../dom/flat_tree.js";
import { scrollsByWheel } from "../dom/panes.js";
import { BOXED, MOVED } from "../dom/stylesheets.js";
import { BOXLESS, INLINE, INLINE_BOX } from "./box.js";
import {
  clipRegionOf,
  intersection,
  isEmpty,
  isWithin,
  rectOf,
  showsIn,
  viewportRegion,
  windowOverflow,
} from "./regions.js";

/** @typedef {import("./box.js").Box} Box */
/** @typedef {import("./regions.js").Region} Region */

const MIN_SCALE = 0.02;
// An <svg> up to this size is an icon, whose shapes are not checked for being clipped.
const MAX_ICON_PIXELS = 64;

/** Returns whether a box is a modal dialog or an open popover, which is drawn above the whole page.
 * @param {Box} box */
export function isInTopLayer({ real, tag, flags }) {
  return (tag === "dialog" || !!(flags & POPOVER)) && matches(real, ":modal, :popover-open");
}

/** Returns whether a box is the containing block of what is positioned inside it.
 * @param {Box} box @param {string} position absolute or fixed */
function isContainingBlock({ style, styled, display, position: own }, position) {
  if (position === "absolute" && own !== "static") return true;
  if (display === BOXLESS || !(styled & MOVED)) return false;
  const { transform, translate, scale, rotate, perspective, filter, backdropFilter } = style;
  return (
    [transform, translate, scale, rotate, perspective, filter, backdropFilter].some(
      (value) => value !== "none",
    ) ||
    /transform|filter/.test(style.willChange) ||
    /paint|layout|strict|content/.test(style.contain)
  );
}

/** Returns the region in which a positioned box can be seen. It escapes the `overflow` of what lies between
 * it and its containing block, but no `clip-path`. @param {Box} box @param {Region} page */
function regionOfPositioned(box, page) {
  const clipRegions = [];
  let outer = isInTopLayer(box) ? null : box.parent;
  for (; outer && !isContainingBlock(outer, box.position); outer = outer.parent)
    if (outer.cut) clipRegions.push(outer.cut);
  const region = outer?.region ?? (box.position === "fixed" ? viewportRegion() : page);
  return clipRegions.reduce(intersection, region);
}

/** Returns the matrix of a style's `rotate`, `scale` and `transform`, or null. It ignores `translate`.
 * @param {CSSStyleDeclaration} style */
function matrixOf({ rotate, scale, transform }) {
  if (rotate === "none" && scale === "none" && transform === "none") return null;
  const rotation = rotate.replace(
    /^([xyz]) /,
    (_, axis) => `${+(axis === "x")} ${+(axis === "y")} ${+(axis === "z")} `,
  );
  const [x, y = x] = scale.split(" ");
  const functions = [
    rotate === "none" ? "" : `rotate${rotation.includes(" ") ? "3d" : ""}(${rotation.split(" ")})`,
    scale === "none" ? "" : `scale(${x}, ${y})`,
    transform === "none" ? "" : transform,
  ];
  return new DOMMatrix(functions.join(" "));
}

/** Returns the mean factor by which a matrix scales lengths. @param {DOMMatrix | null} matrix */
const scaleOf = (matrix) => (matrix ? Math.sqrt(Math.abs(matrix.a * matrix.d - matrix.b * matrix.c)) : 1);

/** Sets a box's matrix and scale. The scale is 0 if the box faces away and its back face is hidden.
 * @param {Box} box */
function applyTransform(box) {
  const { style, parent } = box;
  const own = box.display === INLINE ? null : matrixOf(style);
  const scene = parent?.matrix && parent.style.transformStyle === "preserve-3d" ? parent.matrix : null;
  box.matrix = scene && own ? scene.multiply(own) : (scene ?? own);
  if (!box.matrix) return;
  // In a 3D scene the matrix already includes the parent's, so start from the scale of the nearest ancestor
  // that has no transform.
  const flat = scene ? box.closest((outer) => outer !== box && !outer.matrix) : parent;
  box.scale = (flat?.scale ?? 1) * scaleOf(box.matrix);
  // A negative `m33` means that the box is turned to face away.
  if (box.matrix.m33 < 0 && style.backfaceVisibility === "hidden") box.scale = 0;
}

/** Returns where a pane's content begins and ends along one axis, once all of it is scrolled through. `start`
 * and `end` are the pane's edges, and `scrolled` is its scroll offset. The side towards which it scrolls is
 * infinite. @param {number} start @param {number} end @param {number} scrolled @param {boolean} isReversed */
function scrolledSpan(start, end, scrolled, isReversed) {
  return scrolled < 0 || (!scrolled && isReversed)
    ? [-Infinity, end - scrolled]
    : [start - scrolled, Infinity];
}

/** Returns whether a fixed box as tall as the window has its content moved by a script as the window scrolls.
 * @param {Box} box @param {DOMRect} rect */
function followsTheWindow({ position, el }, rect) {
  const content = position === "fixed" && rect.height >= innerHeight - 2 && el.firstElementChild;
  const { scrollHeight } = document.documentElement;
  return !!content && scrollHeight > innerHeight && content.clientHeight >= 0.9 * scrollHeight;
}

/** Sets `region` and `isMeasured` for a box that clips its overflow. Along an axis that scrolls, the region
 * includes all that can be scrolled to. `rect` is the box's own, and `outer` is the region that it lies in.
 * @param {Box} box @param {DOMRect} rect
 * @param {Region} outer */
function clipContent(box, rect, outer) {
  const { el, style, overflow } = box;
  const overflowX = overflow === "clip" && containsPaint(box) ? "clip" : style.overflowX;
  const [isWide, isTall] = [el.scrollWidth > el.clientWidth, el.scrollHeight > el.clientHeight];
  const region = intersection(rect, outer);
  const zoom = box.scale * (el.currentCSSZoom ?? 1);
  if (overflowX === "visible") [region.left, region.right] = [outer.left, outer.right];
  else if (isWide && /auto|scroll/.test(overflowX)) {
    const isReversed = /rtl|reverse|-rl/.test(style.direction + style.flexFlow + style.writingMode);
    [region.left, region.right] = scrolledSpan(rect.left, rect.right, zoom * el.scrollLeft, isReversed);
  }
  if (overflow === "visible") [region.top, region.bottom] = [outer.top, outer.bottom];
  else if (isTall && /auto|scroll/.test(overflow)) {
    const isReversed = /column-reverse|wrap-reverse/.test(style.flexFlow);
    [region.top, region.bottom] = scrolledSpan(rect.top, rect.bottom, zoom * el.scrollTop, isReversed);
  } else if (rect.height > 1 && (scrollsByWheel(box.real) || followsTheWindow(box, rect)))
    [region.top, region.bottom] = [-Infinity, Infinity];
  const isCollapsed =
    (overflow !== "visible" && rect.height < 1.5) || (overflowX !== "visible" && rect.width < 1.5);
  const isHiddenPane = overflow !== "visible" && overflowX !== "visible" && !showsIn(rect, outer);
  box.region = isCollapsed || isHiddenPane ? { left: 0, top: 0, right: 0, bottom: 0 } : region;
  box.isMeasured =
    box.tag === "svg"
      ? Math.max(rect.width, rect.height) > MAX_ICON_PIXELS
      : (isWide && region.right < Infinity) || (isTall && region.bottom < Infinity);
  box.isMeasured ||= !isWithin(rect, box.region) || isEmpty(box.region);
}

/** Returns whether a box clips its content by `contain`. @param {Box} box */
function containsPaint({ styled, style }) {
  return !!(styled & MOVED) && /paint|strict|content/.test(style.contain);
}

/** Returns whether a box's `overflow` may clip its own content, and does not apply to the window.
 * @param {Box} box */
function mayClip({ tag, style, display, styled, real }) {
  if (tag === "html" || !(styled & BOXED)) return false;
  if (tag === "body")
    return windowOverflow().overflow !== style.overflow && /auto|scroll/.test(style.overflowY);
  return real instanceof SVGElement ? tag === "svg" : display >= INLINE_BOX;
}

/** Returns how far a box and the content that overflows it reach. @param {Box} box @param {DOMRect} rect */
function extentOf({ el, style, scale }, { left, top, right, bottom }) {
  const [width, height] = [el.scrollWidth * scale, el.scrollHeight * scale];
  const runsLeft = width > right - left + 1 && style.direction === "rtl";
  return {
    left: runsLeft ? right - width : left,
    top,
    right: runsLeft ? right : Math.max(right, left + width),
    bottom: Math.max(bottom, top + height),
  };
}

/** Sets a box's position, scale and visible region, which its content inherits. Returns whether the box
 * itself is in sight. @param {Box} box @param {Region} page */
export function placeBox(box, page) {
  const { parent, style, styled, el } = box;
  box.region = parent?.region ?? page;
  if (parent) {
    box.scale = parent.scale;
    box.isMeasured = parent.isMeasured;
    box.isIndented = parent.isIndented;
  }
  if (box.display === BOXLESS || box.isFallback) return !isEmpty(box.region) && box.scale >= MIN_SCALE;
  if (styled & BOXED) box.position = style.position;
  const isPositioned = box.position === "absolute" || box.position === "fixed";
  if (isPositioned) box.region = regionOfPositioned(box, page);
  if (isPositioned && isInTopLayer(box)) box.scale = 1;
  if (styled & MOVED || parent?.matrix) applyTransform(box);
  if (styled & MOVED) box.isIndented = style.textIndent !== "0px";
  const clips = mayClip(box) && (style.overflow !== "visible" || containsPaint(box));
  box.isMeasured ||= isPositioned || !!(styled & MOVED);
  if (!box.isMeasured && !clips) return box.scale >= MIN_SCALE;

  const rect = rectOf(box.real);
  box.cut = styled & MOVED ? clipRegionOf(style, rect, isPositioned) : null;
  const region = (box.region = box.cut ? intersection(box.region, box.cut) : box.region);
  // A visible row is not clipped sideways, since a wide table often clips its header and scrolls it by script
  // along with its body.
  const isRow = box.tag === "tr" || box.role === "row";
  const isInSight = showsIn(rect, region) && box.scale >= MIN_SCALE;
  if (isRow && isInSight) box.region = { ...region, left: -Infinity, right: Infinity };
  else if (clips) {
    box.overflow = style.overflow === "visible" ? "clip" : style.overflowY;
    clipContent(box, rect, region);
  } else if (box.display >= INLINE_BOX && !(el instanceof SVGElement))
    box.isMeasured = !isWithin(extentOf(box, rect), region);
  box.isMeasured ||= box.isIndented;
  return isInSight && !isEmpty(box.region);
}

/** Returns whether a text node lies within its parent's visible region.
 * @param {Text} node @param {Box} box the node's parent */
export function isTextInSight(node, { isMeasured, isFallback, region }) {
  return !isMeasured || isFallback || !region || showsIn(rectOf(node), region);
}
