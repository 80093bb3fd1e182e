// Finds what a scroll should move, and where a wheel would move it.
import { closest, contains, elementAt, matches, nextFrame } from "../dom/flat_tree.js";
import { Refusal, WHEEL, store } from "../dom/store.js";
import { hiddenExtent } from "../dom/visibility.js";
import { isDrawnEditor } from "../semantics/editors.js";
import { mention } from "../snapshot/mention.js";
import { readPage } from "../walk/page.js";
import { pointsOn } from "./aim.js";

/** @typedef {"above" | "below" | "left" | "right"} Edge */

const OWN_WHEEL = "iframe, frame, canvas, select, input, embed, object";
const MOST_FRAMES = 40;
const MAX_SEARCHED_PANES = 4;
// The pixels of one click of a mouse's wheel.
const NOTCH = 100;

/** @type {{pane: Element, edge: Edge, from: number} | null} */
let scrolling = null;

/** @param {Edge} edge */
const isVertical = (edge) => edge === "above" || edge === "below";
/** @param {Edge} edge */
const signOf = (edge) => (edge === "above" || edge === "left" ? -1 : 1);
const pageScroller = () => document.scrollingElement ?? document.documentElement;

/** @param {Element} pane */
function extentOf(pane) {
  if (pane !== pageScroller()) return hiddenExtent(pane, getComputedStyle(pane));
  const root = getComputedStyle(document.documentElement);
  const { overflowX, overflowY } =
    root.overflow === "visible" && document.body ? getComputedStyle(document.body) : root;
  /** @param {string} overflow */
  const usable = (overflow) => (overflow === "visible" ? "auto" : overflow);
  const style = { overflowX: usable(overflowX), overflowY: usable(overflowY), direction: root.direction };
  return hiddenExtent(pane, /** @type {CSSStyleDeclaration} */ (style));
}

/** @param {Element} pane @param {Edge} edge */
function scrollsAlong(pane, edge) {
  return extentOf(pane).some(([side]) => isVertical(/** @type {Edge} */ (side)) === isVertical(edge));
}

/** The page if it scrolls, or else its largest pane. @param {Edge} edge */
function mainPane(edge) {
  const { groups, modal } = readPage();
  if (!modal && scrollsAlong(pageScroller(), edge)) return pageScroller();
  const panes = groups.map(({ el }) => el).filter((el) => scrollsAlong(el, edge));
  panes.sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight);
  return panes[0] ?? closest(modal, (el) => scrollsAlong(el, edge)) ?? pageScroller();
}

/** @param {Element} pane @param {Edge} edge */
function positionOf(pane, edge) {
  return isVertical(edge) ? pane.scrollTop : pane.scrollLeft;
}

/** Whether `el` listens to the wheel in order to move what it shows, as a map does.
 * @param {Element} el @param {Element | null} pane the one around it, which may only be watching */
function takesWheel(el, pane) {
  const hit = elementAt(pointsOn(el).next().value ?? { x: -1, y: -1 });
  const listens = (/** @type {Element} */ one) => (store.listeners.get(one) ?? 0) & WHEEL;
  const taker = closest(contains(el, hit) ? hit : el, (one) => one === pane || listens(one));
  return !!taker && taker !== pane && (contains(el, taker) || matches(el, "canvas, svg"));
}

/** Where and how far to turn the wheel; no point if nothing there would pass it to the pane.
 * @param {Element | null} within @param {Edge} edge @param {number} pages */
export function planScroll(within, edge, pages) {
  const page = pageScroller();
  const inside =
    within && [...within.querySelectorAll("*")].slice(0, 200).find((el) => scrollsAlong(el, edge));
  const around = closest(within, (el) => el !== page && scrollsAlong(el, edge));
  const pane = within ? (around === within ? within : (inside ?? around)) : mainPane(edge);
  if (!pane || (within && pane === around && pane !== within && takesWheel(within, pane))) {
    const moved = around ?? page;
    scrolling = { pane: moved, edge, from: positionOf(moved, edge) };
    // An editor that draws its own text scrolls by what it is sent, where a map zooms by the notch.
    const notch = within && isDrawnEditor(within) ? within.clientHeight : NOTCH;
    return { pane: null, possible: true, pixels: notch * signOf(edge), point: null, byNotches: true };
  }
  if (pane !== page) pane.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  scrolling = { pane, edge, from: positionOf(pane, edge) };
  const length = isVertical(edge) ? pane.clientHeight : pane.clientWidth;
  const point = pointsOn(pane === page ? document.documentElement : pane).find((candidate) => {
    const hit = elementAt(candidate);
    if (!hit || matches(hit, OWN_WHEEL) || (pane !== page && !contains(pane, hit))) return false;
    return (
      (closest(hit, (el) => el !== page && el !== document.body && scrollsAlong(el, edge)) ?? page) === pane
    );
  });
  return {
    pane: pane === page ? null : mention(pane),
    possible: extentOf(pane).some(([side]) => side === edge),
    pixels: Math.round(length * pages) * signOf(edge),
    point: point ?? null,
  };
}

/** Aiming may have scrolled since the plan was made. */
export function noteScrollStart() {
  if (scrolling) scrolling.from = positionOf(scrolling.pane, scrolling.edge);
}

/** For a pane that no wheel can reach. @param {number} pixels */
export function scrollDirectly(pixels) {
  scrolling?.pane.scrollBy({ [isVertical(scrolling.edge) ? "top" : "left"]: pixels, behavior: "instant" });
}

/** Waits for the pane to come to rest, and says how far it went and how much is left. */
export async function finishScroll() {
  if (!scrolling) throw new Refusal("NOT_HERE", { number: 0 });
  const { pane, edge, from } = scrolling;
  let last = from;
  for (let frames = 0; frames < MOST_FRAMES; frames++) {
    await nextFrame();
    const now = positionOf(pane, edge);
    if (now === last && (now !== from || frames >= 8)) break;
    last = now;
  }
  return {
    moved: Math.round(Math.abs(last - from)),
    left: Number(extentOf(pane).find(([side]) => side === edge)?.[1] ?? 0),
  };
}

/** The panes in which to look for something that is not drawn yet: the one that `within` is or holds,
 * or else the page and then its panes, the largest first. The page is 0. @param {Element | null} within */
export function panesToSearch(within) {
  /** @param {Element} el */
  const scrolls = (el) => scrollsAlong(el, "below") || scrollsAlong(el, "right");
  const page = pageScroller();
  if (within) {
    const inner = [within, ...[...within.querySelectorAll("*")].slice(0, 200)].find(scrolls);
    const pane = inner ?? closest(within, (el) => el !== page && scrolls(el));
    return [pane && pane !== page ? mention(pane).element[0] : 0];
  }
  const { groups, modal } = readPage();
  const panes = groups.map(({ el }) => el).filter((el) => scrollsAlong(el, "below"));
  panes.sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight);
  const own = panes.slice(0, MAX_SEARCHED_PANES).map((el) => mention(el).element[0]);
  return !modal && scrollsAlong(page, "below") ? [0, ...own] : own;
}

/** Moves a pane by some of its own lengths, along the way that it scrolls, and says by how many it moved.
 * @param {Element | null} given null for the page @param {number} lengths */
export function stepPane(given, lengths) {
  const pane = given ?? pageScroller();
  const edge = scrollsAlong(pane, "below") || !scrollsAlong(pane, "right") ? "below" : "right";
  const [from, length] = [positionOf(pane, edge), isVertical(edge) ? pane.clientHeight : pane.clientWidth];
  pane.scrollBy({ [isVertical(edge) ? "top" : "left"]: lengths * length, behavior: "instant" });
  const moved = positionOf(pane, edge) - from;
  return Math.abs(moved) < 1 ? 0 : moved / length;
}
