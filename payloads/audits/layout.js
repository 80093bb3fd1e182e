// Finds the faults of a layout that its text does not show.
import { trees } from "../dom/activity.js";
import { closest, contains, matches, parentOf } from "../dom/flat_tree.js";
import { Refusal } from "../dom/store.js";
import { isVisible } from "../dom/visibility.js";
import { aim } from "../input/aim.js";
import { CONTAINERS } from "../semantics/kinds.js";
import { mention } from "../snapshot/mention.js";
import { controlsIn } from "../text/parts.js";
import { readPage } from "../walk/page.js";
import { MOST_FINDINGS, finding } from "./findings.js";

const MOST_RUNS = 20_000;
const MOST_AIMED = 400;
// Less than this is rounding, or a letter's overhang.
const SLACK = 2;
// A line's box is taller than its letters, so this share of it may be hidden or shared unseen.
const LINE_SLACK = 0.35;

/** A line of one text node, and the part of it that is not clipped.
 * @typedef {{el: Element, box: DOMRect, shown: DOMRect, clipper: Element | null}} Run */

/** @param {DOMRect} a @param {DOMRect} b */
function overlapOf(a, b) {
  const [left, top] = [Math.max(a.left, b.left), Math.max(a.top, b.top)];
  const [right, bottom] = [Math.min(a.right, b.right), Math.min(a.bottom, b.bottom)];
  return new DOMRect(left, top, Math.max(0, right - left), Math.max(0, bottom - top));
}

/** The elements around `el`, and itself, that clip what it holds. @param {Element} el */
function* clippersOf(el) {
  let isPlaced = false;
  for (let /** @type {Element | null} */ at = el; at && !matches(at, "body, html"); at = parentOf(at)) {
    const style = getComputedStyle(at);
    // What is placed absolutely escapes the boxes between it and the one that it is placed in.
    if (isPlaced && style.position === "static" && style.transform === "none") continue;
    if (style.overflow !== "visible" && !/^(?:inline|contents)$/.test(style.display)) yield { at, style };
    if (style.position === "fixed") return;
    isPlaced = style.position === "absolute";
  }
}

/** @param {Element} el @param {DOMRect} box @returns {Run} */
function clipped(el, box) {
  let [shown, clipper, canScroll] = [box, /** @type {Element | null} */ (null), false];
  for (const { at, style } of clippersOf(el)) {
    const edge = at.getBoundingClientRect();
    const inside = overlapOf(shown, edge);
    const hidesAcross = shown.width - inside.width > SLACK && /hidden|clip/.test(style.overflowX);
    const hidesDown =
      shown.height - inside.height > LINE_SLACK * box.height && /hidden|clip/.test(style.overflowY);
    // An ellipsis shows that the cut is meant. So does a slide or a fold that shows none of it.
    const isMeant = style.textOverflow !== "clip" || style.webkitLineClamp !== "none";
    const showsSome = overlapOf(el.getBoundingClientRect(), edge).height > SLACK && inside.width > 0;
    if ((hidesAcross || hidesDown) && !isMeant && !canScroll && showsSome) clipper ??= at;
    canScroll ||= /auto|scroll/.test(style.overflow);
    shown = inside;
  }
  return { el, box, shown, clipper };
}

/** @returns {Run[]} */
function textRuns() {
  const runs = [];
  const range = new Range();
  for (const root of trees()) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (runs.length < MOST_RUNS && walker.nextNode()) {
      const el = walker.currentNode.textContent?.trim() && parentOf(walker.currentNode);
      if (!el || matches(el, "option, textarea") || !isVisible(el)) continue;
      range.selectNodeContents(walker.currentNode);
      for (const box of range.getClientRects()) if (box.width > SLACK) runs.push(clipped(el, box));
    }
  }
  return runs;
}

/** @param {Run[]} runs */
function* overflows(runs) {
  const page = document.scrollingElement ?? document.documentElement;
  const width = page.clientWidth;
  if (page.scrollWidth <= width + 1) return;
  const isRightToLeft = getComputedStyle(document.documentElement).direction === "rtl";
  /** @param {DOMRect} box */
  const excess = (box) => Math.round(isRightToLeft ? -(box.left + scrollX) : box.right + scrollX - width);
  const boxes = trees()
    .flatMap((root) => [...root.querySelectorAll("body *, :host *")])
    .map((el) => ({ el, shown: el.getBoundingClientRect() }))
    .filter(({ el, shown }) => excess(shown) > 1 && shown.height && getComputedStyle(el).position !== "fixed")
    .filter(({ el }) => clippersOf(el).every(({ at }) => at === el));
  const culprits = new Map();
  for (const { el, shown } of [...boxes, ...runs]) {
    if (shown.width && excess(shown) > 1 && !closest(el, (outer) => culprits.has(outer)))
      culprits.set(el, shown);
  }
  const wider = `the page scrolls sideways (${page.scrollWidth} px in a viewport of ${width})`;
  if (!culprits.size) yield finding("overflow", null, wider);
  for (const [el, box] of culprits)
    yield finding("overflow", el, `sticks out by ${excess(box)} px, so ${wider}`);
}

/** Whether `el` lies on a layer that hides what is under it, as a menu does.
 * @param {Element} el @param {Element} other */
const isOnOwnLayer = (el, other) =>
  closest(el, (outer) => {
    const { position, backgroundColor, backgroundImage } = getComputedStyle(outer);
    const hasGround = backgroundImage !== "none" || !/^rgba\(.*, 0\)/.test(backgroundColor);
    return !contains(outer, other) && (position === "fixed" || (position !== "static" && hasGround));
  });

/** @param {Run[]} runs */
function* overlaps(runs) {
  const seen = runs
    .filter(({ shown }) => shown.width && shown.height)
    .sort((a, b) => a.shown.top - b.shown.top);
  const told = new Set();
  for (const [at, one] of seen.entries()) {
    for (
      let next = at + 1;
      next < Math.min(seen.length, at + 200) && seen[next].shown.top < one.shown.bottom;
      next++
    ) {
      const other = seen[next];
      const { width, height } = overlapOf(one.shown, other.shown);
      if (width <= 2 * SLACK || height <= LINE_SLACK * Math.min(one.box.height, other.box.height)) continue;
      // A line that ends in an ellipsis has two boxes.
      if (one.el === other.el && one.box.top === other.box.top) continue;
      if (told.has(other.el) || isOnOwnLayer(one.el, other.el) || isOnOwnLayer(other.el, one.el)) continue;
      told.add(other.el);
      const under = one.el === other.el ? "its own other lines" : mention(one.el).text;
      yield finding("overlap", other.el, `has text that lies over ${under}`);
    }
  }
}

/** Those that no scrolling frees. Every pane ends where it was, before the page can notice. */
async function coveredControls() {
  const controls = controlsIn(readPage().lines).filter(
    ({ kind }) => !CONTAINERS.has(kind) && kind !== "item",
  );
  /** @type {Map<Element, ScrollToOptions>} */
  const places = new Map();
  const found = [];
  for (const { el } of controls.slice(0, MOST_AIMED)) {
    closest(
      el,
      (pane) => void (places.has(pane) || places.set(pane, { left: pane.scrollLeft, top: pane.scrollTop })),
    );
    try {
      await aim(el, { mayBeDisabled: true, anyPart: true }, false);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.reason === "ELEMENT_COVERED")
        found.push(finding("covered", el, `is behind ${error.facts.cover}`));
    }
  }
  for (const [pane, place] of places) pane.scrollTo({ ...place, behavior: "instant" });
  return found;
}

function* brokenImages() {
  for (const image of trees().flatMap((root) => [...root.querySelectorAll("img")])) {
    const url = image.currentSrc || image.getAttribute("src");
    if (url && image.complete && !image.naturalWidth && image.checkVisibility())
      yield finding(
        "image",
        image,
        `did not load: ${encodeURI(url.replace(location.origin, "").slice(0, 120))}`,
      );
  }
}

export async function auditLayout() {
  const runs = textRuns();
  const cut = new Set(runs.filter(({ clipper }) => clipper).map(({ el }) => el));
  return [
    ...overflows(runs).take(MOST_FINDINGS),
    ...cut
      .values()
      .take(MOST_FINDINGS)
      .map((el) => finding("cut", el, "has text that is cut off")),
    ...overlaps(runs).take(MOST_FINDINGS),
    ...(await coveredControls()),
    ...brokenImages().take(MOST_FINDINGS),
  ];
}
