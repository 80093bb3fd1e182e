// Finds layout faults that a text snapshot cannot show, such as text that overlaps or is cut off.
import { observedRoots } from "../dom/activity.js";
import { closest, contains, matches, parentOf } from "../dom/flat_tree.js";
import { Refusal } from "../dom/store.js";
import { aim } from "../input/aim.js";
import { isVisible } from "../paint/tree.js";
import { CONTAINERS } from "../semantics/kinds.js";
import { mention } from "../snapshot/mention.js";
import { controlsIn } from "../text/parts.js";
import { readPage } from "../walk/page.js";
import { MAX_FINDINGS, finding } from "./findings.js";

const MAX_RUNS = 20_000;
const MAX_HIT_TESTS = 400;
// An overflow of up to this many pixels is ignored, as rounding or a letter's overhang.
const TOLERANCE_PIXELS = 2;
// A line's box is taller than its letters, so this fraction of its height may be clipped or overlapped
// without any visible effect.
const LINE_TOLERANCE = 0.35;

/** A line of one text node, and the part of it that is not clipped.
 * @typedef {{el: Element, box: DOMRect, shown: DOMRect, clipper: Element | null}} Run */

/** Returns the intersection of two boxes, which has no area if they do not overlap.
 * @param {DOMRect} a @param {DOMRect} b */
function overlapOf(a, b) {
  const [left, top] = [Math.max(a.left, b.left), Math.max(a.top, b.top)];
  const [right, bottom] = [Math.min(a.right, b.right), Math.min(a.bottom, b.bottom)];
  return new DOMRect(left, top, Math.max(0, right - left), Math.max(0, bottom - top));
}

/** Yields those of `el` and its ancestors that clip its content, each with its style. @param {Element} el */
function* clippersOf(el) {
  let isAbsolute = false;
  for (let /** @type {Element | null} */ at = el; at && !matches(at, "body, html"); at = parentOf(at)) {
    const style = getComputedStyle(at);
    // An absolutely positioned box is not clipped by the ancestors below its containing block.
    if (isAbsolute && style.position === "static" && style.transform === "none") continue;
    const clips =
      style.overflow !== "visible" ||
      style.contentVisibility !== "visible" ||
      /paint|content|strict/.test(style.contain);
    if (clips && !/^(?:inline|contents)$/.test(style.display)) yield { at, style };
    if (style.position === "fixed") return;
    isAbsolute = style.position === "absolute";
  }
}

/** Returns the visible part of a line of text, and the element that cuts it off unintentionally, if any.
 * @param {Element} el @param {DOMRect} box @returns {Run} */
function clipRun(el, box) {
  let shown = box;
  /** @type {Element | null} */
  let clipper = null;
  let canScroll = false;
  for (const { at, style } of clippersOf(el)) {
    const edge = at.getBoundingClientRect();
    const inside = overlapOf(shown, edge);
    const hidesAcross = shown.width - inside.width > TOLERANCE_PIXELS && /hidden|clip/.test(style.overflowX);
    const hidesDown =
      shown.height - inside.height > LINE_TOLERANCE * box.height && /hidden|clip/.test(style.overflowY);
    // Clipping is intended if the style asks for an ellipsis or a line clamp. It is also not reported if the
    // element is wholly hidden, as a carousel's slide or a collapsed section is.
    const isIntended = style.textOverflow !== "clip" || style.webkitLineClamp !== "none";
    const showsSome =
      overlapOf(el.getBoundingClientRect(), edge).height > TOLERANCE_PIXELS && inside.width > 0;
    if ((hidesAcross || hidesDown) && !isIntended && !canScroll && showsSome) clipper ??= at;
    canScroll ||= /auto|scroll/.test(style.overflow);
    shown = inside;
  }
  return { el, box, shown, clipper };
}

/** Returns whether an element is drawn without its own text. The browser still gives a place for that text,
 * where the next content lies. @param {Element} el */
const skipsOwnText = (el) =>
  matches(el, "details:not([open])") || getComputedStyle(el).contentVisibility === "hidden";

/** Returns every visible line of text in the document, with its clipping. @returns {Run[]} */
function textRuns() {
  const runs = [];
  const range = new Range();
  for (const root of observedRoots()) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (runs.length < MAX_RUNS && walker.nextNode()) {
      const el = walker.currentNode.textContent?.trim() && parentOf(walker.currentNode);
      if (!el || matches(el, "option, textarea") || !isVisible(el) || skipsOwnText(el)) continue;
      range.selectNodeContents(walker.currentNode);
      for (const box of range.getClientRects()) if (box.width > TOLERANCE_PIXELS) runs.push(clipRun(el, box));
    }
  }
  return runs;
}

/** Yields a finding for each outermost element that makes the page scroll sideways. @param {Run[]} runs */
function* overflows(runs) {
  const page = document.scrollingElement ?? document.documentElement;
  const width = page.clientWidth;
  if (page.scrollWidth <= width + 1) return;
  const isRightToLeft = getComputedStyle(document.documentElement).direction === "rtl";
  /** @param {DOMRect} box */
  const excess = (box) => Math.round(isRightToLeft ? -(box.left + scrollX) : box.right + scrollX - width);
  const boxes = observedRoots()
    .flatMap((root) => [...root.querySelectorAll("body *, :host *")])
    .map((el) => ({ el, shown: el.getBoundingClientRect() }))
    .filter(({ el, shown }) => excess(shown) > 1 && shown.height && getComputedStyle(el).position !== "fixed")
    .filter(({ el }) => el.checkVisibility() && clippersOf(el).every(({ at }) => at === el));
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

/** Returns the ancestor of `el` (or `el` itself) that is meant to lie over other content, as a menu is: one
 * that is fixed, or is positioned and has a background. An ancestor that also holds `other` does not count.
 * @param {Element} el @param {Element} other */
const isOnOwnLayer = (el, other) =>
  closest(el, (outer) => {
    const { position, backgroundColor, backgroundImage } = getComputedStyle(outer);
    const hasBackground = backgroundImage !== "none" || !/^rgba\(.*, 0\)/.test(backgroundColor);
    return !contains(outer, other) && (position === "fixed" || (position !== "static" && hasBackground));
  });

/** Yields a finding for each element whose text lies over other text. @param {Run[]} runs */
function* overlaps(runs) {
  const seen = runs
    .filter(({ shown }) => shown.width && shown.height)
    .sort((a, b) => a.shown.top - b.shown.top);
  const reported = new Set();
  for (const [at, run] of seen.entries()) {
    for (
      let next = at + 1;
      next < Math.min(seen.length, at + 200) && seen[next].shown.top < run.shown.bottom;
      next++
    ) {
      const other = seen[next];
      const { width, height } = overlapOf(run.shown, other.shown);
      if (
        width <= 2 * TOLERANCE_PIXELS ||
        height <= LINE_TOLERANCE * Math.min(run.box.height, other.box.height)
      )
        continue;
      // A line that ends in an ellipsis has two boxes.
      if (run.el === other.el && run.box.top === other.box.top) continue;
      if (reported.has(other.el) || isOnOwnLayer(run.el, other.el) || isOnOwnLayer(other.el, run.el))
        continue;
      reported.add(other.el);
      const under = run.el === other.el ? "its own other lines" : mention(run.el).text;
      yield finding("overlap", other.el, `has text that lies over ${under}`);
    }
  }
}

/** Returns a finding for each control that no scrolling uncovers. It restores every pane's scroll position
 * before the page can notice. */
async function coveredControls() {
  const controls = controlsIn(readPage().lines).filter(
    ({ kind }) => !CONTAINERS.has(kind) && kind !== "item",
  );
  /** @type {Map<Element, ScrollToOptions>} */
  const scrollPositions = new Map();
  const found = [];
  // `aim` scrolls to an element and throws if it cannot be clicked, so first save each ancestor's position.
  for (const { el } of controls.slice(0, MAX_HIT_TESTS)) {
    closest(
      el,
      (pane) =>
        void (
          scrollPositions.has(pane) ||
          scrollPositions.set(pane, { left: pane.scrollLeft, top: pane.scrollTop })
        ),
    );
    try {
      await aim(el, { mayBeDisabled: true, anyPart: true }, false);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.reason === "ELEMENT_COVERED")
        found.push(finding("covered", el, `is behind ${error.facts.cover}`));
    }
  }
  for (const [pane, scrollPosition] of scrollPositions)
    pane.scrollTo({ ...scrollPosition, behavior: "instant" });
  return found;
}

/** Yields a finding for each displayed image that has failed to load. */
function* brokenImages() {
  for (const image of observedRoots().flatMap((root) => [...root.querySelectorAll("img")])) {
    const url = image.currentSrc || image.getAttribute("src");
    if (url && image.complete && !image.naturalWidth && image.checkVisibility())
      yield finding(
        "image",
        image,
        `did not load: ${encodeURI(url.replace(location.origin, "").slice(0, 120))}`,
      );
  }
}

/** Returns the findings for sideways overflow, cut-off text, overlapping text, covered controls and broken
 * images. */
export async function auditLayout() {
  const runs = textRuns();
  const cut = new Set(runs.filter(({ clipper }) => clipper).map(({ el }) => el));
  return [
    ...overflows(runs).take(MAX_FINDINGS),
    ...cut
      .values()
      .take(MAX_FINDINGS)
      .map((el) => finding("cut", el, "has text that is cut off")),
    ...overlaps(runs).take(MAX_FINDINGS),
    ...(await coveredControls()),
    ...brokenImages().take(MAX_FINDINGS),
  ];
}
