// Chooses the pane that a scroll step should move, and the point at which to turn the mouse wheel.
import { closest, contains, elementAt, matches, nextFrame } from "../dom/flat_tree.js";
import { hiddenExtent } from "../dom/panes.js";
import { Refusal, WHEEL, store } from "../dom/store.js";
import { isDrawnEditor } from "../semantics/editors.js";
import { mention } from "../snapshot/mention.js";
import { readPage } from "../walk/page.js";
import { pointsOn } from "./aim.js";

/** @typedef {"above" | "below" | "left" | "right"} Edge */

const CONSUMES_WHEEL = "iframe, frame, canvas, select, input, embed, object";
const MAX_FRAMES = 40;
const MAX_SEARCHED_PANES = 4;
// One click of a mouse's wheel scrolls this far.
const WHEEL_NOTCH_PIXELS = 100;

/** The scroll that `planScroll` has planned: its pane, its direction, and the starting position.
 * @type {{pane: Element, edge: Edge, from: number} | null} */
let currentScroll = null;

/** @param {Edge} edge */
const isVertical = (edge) => edge === "above" || edge === "below";
/** Returns -1 if scrolling towards an edge lowers the scroll offset, and otherwise 1. @param {Edge} edge */
const signOf = (edge) => (edge === "above" || edge === "left" ? -1 : 1);
const pageScroller = () => document.scrollingElement ?? document.documentElement;

/** Returns the sides on which a pane has content scrolled out of view, each with the amount.
 * @param {Element} pane */
function overflowOf(pane) {
  if (pane !== pageScroller()) return hiddenExtent(pane, getComputedStyle(pane));
  // The viewport takes its overflow from <html>, or from <body> if that is "visible", and scrolls by default.
  const root = getComputedStyle(document.documentElement);
  const { overflowX, overflowY } =
    root.overflow === "visible" && document.body ? getComputedStyle(document.body) : root;
  /** @param {string} overflow */
  const effectiveOverflow = (overflow) => (overflow === "visible" ? "auto" : overflow);
  const style = {
    overflowX: effectiveOverflow(overflowX),
    overflowY: effectiveOverflow(overflowY),
    direction: root.direction,
  };
  return hiddenExtent(pane, /** @type {CSSStyleDeclaration} */ (style));
}

/** Returns whether a pane can scroll along the axis of `edge`, in either direction.
 * @param {Element} pane @param {Edge} edge */
function scrollsAlong(pane, edge) {
  return overflowOf(pane).some(([side]) => isVertical(/** @type {Edge} */ (side)) === isVertical(edge));
}

/** Returns the page's scroller if the page scrolls, or else its largest scrollable pane.
 * @param {Edge} edge */
function mainPane(edge) {
  const { groups, modal } = readPage();
  if (!modal && scrollsAlong(pageScroller(), edge)) return pageScroller();
  const panes = groups.map(({ el }) => el).filter((el) => scrollsAlong(el, edge));
  panes.sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight);
  return panes[0] ?? closest(modal, (el) => scrollsAlong(el, edge)) ?? pageScroller();
}

/** Returns a pane's scroll offset along the axis that leads to `edge`.
 * @param {Element} pane @param {Edge} edge */
function positionOf(pane, edge) {
  return isVertical(edge) ? pane.scrollTop : pane.scrollLeft;
}

/** Returns whether `el` listens to the wheel in order to move what it shows, as a map does.
 * @param {Element} el
 * @param {Element | null} pane the pane around `el`, whose own listener does not count */
function handlesWheel(el, pane) {
  const hit = elementAt(pointsOn(el).next().value ?? { x: -1, y: -1 });
  const listens = (/** @type {Element} */ candidate) => (store.listeners.get(candidate) ?? 0) & WHEEL;
  const handler = closest(
    contains(el, hit) ? hit : el,
    (candidate) => candidate === pane || listens(candidate),
  );
  return !!handler && handler !== pane && (contains(el, handler) || matches(el, "canvas, svg"));
}

/** Chooses the pane to scroll, and returns where and how far to turn the wheel. The point is null if no point
 * would pass the wheel to that pane. `within` is the step's target, if any, `edge` the direction, and `pages`
 * the distance in lengths of the pane. If the target has no pane, or handles the wheel itself, the result has
 * `byNotches` set and `pixels` is the size of one notch.
 * @param {Element | null} within @param {Edge} edge @param {number} pages */
export function planScroll(within, edge, pages) {
  const page = pageScroller();
  const inside =
    within && [...within.querySelectorAll("*")].slice(0, 200).find((el) => scrollsAlong(el, edge));
  const around = closest(within, (el) => el !== page && scrollsAlong(el, edge));
  let pane;
  if (!within) pane = mainPane(edge);
  else pane = around === within ? within : (inside ?? around);
  if (!pane || (within && pane === around && pane !== within && handlesWheel(within, pane))) {
    const moved = around ?? page;
    currentScroll = { pane: moved, edge, from: positionOf(moved, edge) };
    // A code editor scrolls by the pixels that it is sent, so its notch is its height. A map zooms once for
    // each ordinary notch.
    const notch = within && isDrawnEditor(within) ? within.clientHeight : WHEEL_NOTCH_PIXELS;
    return { pane: null, possible: true, pixels: notch * signOf(edge), point: null, byNotches: true };
  }
  if (pane !== page) pane.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  currentScroll = { pane, edge, from: positionOf(pane, edge) };
  const length = isVertical(edge) ? pane.clientHeight : pane.clientWidth;
  const point = pointsOn(pane === page ? document.documentElement : pane).find((candidate) => {
    const hit = elementAt(candidate);
    if (!hit || matches(hit, CONSUMES_WHEEL) || (pane !== page && !contains(pane, hit))) return false;
    return (
      (closest(hit, (el) => el !== page && el !== document.body && scrollsAlong(el, edge)) ?? page) === pane
    );
  });
  return {
    pane: pane === page ? null : mention(pane),
    possible: overflowOf(pane).some(([side]) => side === edge),
    pixels: Math.round(length * pages) * signOf(edge),
    point: point ?? null,
  };
}

/** Records the pane's starting position again, since aiming may have scrolled it after `planScroll`. */
export function noteScrollStart() {
  if (currentScroll) currentScroll.from = positionOf(currentScroll.pane, currentScroll.edge);
}

/** Scrolls the planned pane by script, for when no wheel event can reach it. @param {number} pixels */
export function scrollDirectly(pixels) {
  currentScroll?.pane.scrollBy({
    [isVertical(currentScroll.edge) ? "top" : "left"]: pixels,
    behavior: "instant",
  });
}

/** Waits for the pane to come to rest, and returns how far it moved and how much is left. */
export async function finishScroll() {
  if (!currentScroll) throw new Refusal("NOT_HERE", { number: 0 });
  const { pane, edge, from } = currentScroll;
  let last = from;
  for (let frames = 0; frames < MAX_FRAMES; frames++) {
    await nextFrame();
    const now = positionOf(pane, edge);
    // A wheel event takes some frames to have an effect, so a pane that has not moved yet gets longer.
    if (now === last && (now !== from || frames >= 8)) break;
    last = now;
  }
  return {
    moved: Math.round(Math.abs(last - from)),
    left: Number(overflowOf(pane).find(([side]) => side === edge)?.[1] ?? 0),
  };
}

/** Returns the numbers of the panes to scroll through in search of something that is not rendered yet. That
 * is the pane of `within`, or else the page (as 0) and then its panes, the largest first.
 * @param {Element | null} within */
export function panesToSearch(within) {
  /** @param {Element} el */
  const isScrollable = (el) => scrollsAlong(el, "below") || scrollsAlong(el, "right");
  const page = pageScroller();
  if (within) {
    const inner = [within, ...[...within.querySelectorAll("*")].slice(0, 200)].find(isScrollable);
    const pane = inner ?? closest(within, (el) => el !== page && isScrollable(el));
    return [pane && pane !== page ? mention(pane).element[0] : 0];
  }
  const { groups, modal } = readPage();
  const panes = groups.map(({ el }) => el).filter((el) => scrollsAlong(el, "below"));
  panes.sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight);
  const own = panes.slice(0, MAX_SEARCHED_PANES).map((el) => mention(el).element[0]);
  return !modal && scrollsAlong(page, "below") ? [0, ...own] : own;
}

/** Scrolls a pane by a multiple of its own length, along the axis on which it scrolls. Returns how many
 * lengths it moved.
 * @param {Element | null} given null for the page @param {number} lengths */
export function stepPane(given, lengths) {
  const pane = given ?? pageScroller();
  const edge = scrollsAlong(pane, "below") || !scrollsAlong(pane, "right") ? "below" : "right";
  const [from, length] = [positionOf(pane, edge), isVertical(edge) ? pane.clientHeight : pane.clientWidth];
  pane.scrollBy({ [isVertical(edge) ? "top" : "left"]: lengths * length, behavior: "instant" });
  const moved = positionOf(pane, edge) - from;
  return Math.abs(moved) < 1 ? 0 : moved / length;
}
