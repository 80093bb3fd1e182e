// Computes regions, which are the rectangles within which something can be seen. They are in the
// viewport's coordinates, and a side may be infinite.

/** @typedef {{left: number, top: number, right: number, bottom: number}} Region */

// A strip that is thinner than this does not count as visible.
const SLIVER_PIXELS = 1.5;
// A right-to-left page can scroll to whatever is on its left. Content further left than this was put there to
// hide it.
const MAX_LEFTWARD_PIXELS = 4000;

const range = new Range();

/** Returns a node's bounding rectangle. An element with no box of its own is as large as its content.
 * @param {Node} node */
export function rectOf(node) {
  const own = node instanceof Element ? Element.prototype.getBoundingClientRect.call(node) : null;
  if (own && (own.width || own.height || own.x || own.y)) return own;
  range.selectNodeContents(node);
  return range.getBoundingClientRect();
}

/** @param {Region} first @param {Region} second @returns {Region} */
export function intersection(first, second) {
  return {
    left: Math.max(first.left, second.left),
    top: Math.max(first.top, second.top),
    right: Math.min(first.right, second.right),
    bottom: Math.min(first.bottom, second.bottom),
  };
}

/** Returns whether a region is too thin to show anything. @param {Region} region */
export function isEmpty({ left, top, right, bottom }) {
  return right - left < SLIVER_PIXELS || bottom - top < SLIVER_PIXELS;
}

/** Returns whether more than a sliver of a rectangle lies in a region, or nearly all of a thin one.
 * @param {DOMRect} rect @param {Region} region */
export function showsIn(rect, region) {
  const { left, top, right, bottom } = intersection(rect, region);
  return (
    right - left >= Math.min(0.99 * rect.width, SLIVER_PIXELS) &&
    bottom - top >= Math.min(0.99 * rect.height, SLIVER_PIXELS) &&
    !isEmpty(region)
  );
}

/** Returns whether `inner` lies within `outer`, give or take a sliver.
 * @param {Region} inner @param {Region} outer */
export function isWithin(inner, outer) {
  return (
    inner.left >= outer.left - SLIVER_PIXELS &&
    inner.top >= outer.top - SLIVER_PIXELS &&
    inner.right <= outer.right + SLIVER_PIXELS &&
    inner.bottom <= outer.bottom + SLIVER_PIXELS
  );
}

/** @returns {Region} */
export function viewportRegion() {
  return { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
}

/** Returns the style whose `overflow` is the window's. */
export function windowOverflow() {
  const root = getComputedStyle(document.documentElement);
  return root.overflow === "visible" && document.body ? getComputedStyle(document.body) : root;
}

/** Returns the region that scrolling the window can show. It has no bottom, since a page often locks its
 * height only for a while. @returns {Region} */
export function pageRegion() {
  const { direction, writingMode } = getComputedStyle(document.body ?? document.documentElement);
  const [left, right] = [-scrollX, innerWidth - scrollX];
  const height = { top: -scrollY, bottom: Infinity };
  if (writingMode.endsWith("-rl")) return { ...height, left: -Infinity, right };
  if (/hidden|clip/.test(windowOverflow().overflowX)) return { ...height, left: 0, right: innerWidth };
  return direction === "rtl"
    ? { ...height, left: left - MAX_LEFTWARD_PIXELS, right }
    : { ...height, left, right: Infinity };
}

/** Converts a length in pixels, or a percentage of `whole`, to a number.
 * @param {string} length @param {number} whole @returns {number} NaN for a `calc()` */
function pixels(length, whole) {
  return length.endsWith("%") ? (parseFloat(length) * whole) / 100 : Number(length.replace(/px$/, ""));
}

/** Returns the left, top, right and bottom of a `clip-path`, measured from the element's top left corner.
 * Returns null for a shape other than an inset or a polygon, unless its radius is 0.
 * @param {string} path @param {DOMRect} rect */
function boundsOfPath(path, { width, height }) {
  const [, shape, given = ""] = /^(inset|polygon|circle|ellipse)\((?:[a-z]+, )?([^()]*)\)/.exec(path) ?? [];
  const words = given.split(/ round | at /)[0].split(/,? /);
  if (shape === "inset") {
    const [top, right = top, bottom = top, left = right] = words;
    const far = [width - pixels(right, width), height - pixels(bottom, height)];
    return [pixels(left, width), pixels(top, height), ...far];
  }
  if (shape !== "polygon") return words.some((radius) => parseFloat(radius) === 0) ? [0, 0, 0, 0] : null;
  const xs = words.filter((_, at) => at % 2 === 0).map((x) => pixels(x, width));
  const ys = words.filter((_, at) => at % 2 === 1).map((y) => pixels(y, height));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

/** Returns the left, top, right and bottom of a `clip`, measured from the element's top left corner.
 * @param {string} clip @param {DOMRect} rect */
function boundsOfClip(clip, { width, height }) {
  const [top, right, bottom, left] = clip.slice("rect(".length, -1).split(", ").map(parseFloat);
  return [left || 0, top || 0, Number.isNaN(right) ? width : right, Number.isNaN(bottom) ? height : bottom];
}

/** Returns what an element's `clip` or `clip-path` leaves of it, if it has one whose bounds are known.
 * @param {CSSStyleDeclaration} style @param {DOMRect} rect @param {boolean} isPositioned
 * @returns {Region | null} */
export function clipRegionOf(style, rect, isPositioned) {
  const clip = isPositioned ? style.clip : "auto";
  const path = clip === "auto" ? style.clipPath : "none";
  const bounds = clip !== "auto" ? boundsOfClip(clip, rect) : path !== "none" && boundsOfPath(path, rect);
  if (!bounds || bounds.some(Number.isNaN)) return null;
  const [left, top, right, bottom] = bounds;
  return { left: rect.x + left, top: rect.y + top, right: rect.x + right, bottom: rect.y + bottom };
}
