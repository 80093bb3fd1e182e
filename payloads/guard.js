// The page can change between aiming and pressing. The guard looks again as the press arrives, and
// keeps one that would miss from the page.
import { activity } from "./activity.js";
import { reaches } from "./aim.js";
import { contains, elementAt } from "./dom.js";
import { lifetime, store } from "./store.js";
import { isVisible } from "./visibility.js";

const PRESS_EVENTS = [
  "pointerdown",
  "mousedown",
  "pointerup",
  "mouseup",
  "click",
  "auxclick",
  "dblclick",
  "contextmenu",
];
// A guard that its broker never lifted must not keep a person's clicks from the page.
const LONGEST_WATCH_MS = 3000;

/** @type {{el: Element | null, anyPart: boolean, until: number, caused: number, at: Point, verdict: string} | null} */
let watch = null;

/** The element that the browser chose, which a change of style on hover can make different from
 * what is at that point now. @param {MouseEvent} event */
function targetOf(event) {
  const [target] = /** @type {Element[]} */ (event.composedPath());
  const hit = elementAt({ x: event.clientX, y: event.clientY });
  // From outside, a closed root's host stands for whatever is in it.
  return store.closedRoots.has(target) && contains(target, hit) ? hit : target;
}

/** Whether a style, on hover or while pressed, has taken `el` from under the pointer. If a script
 * has done so, the page may have acted on the press already.
 * @param {Element} el @param {{at: Point, caused: number}} press */
function hasLeft(el, { at, caused }) {
  if (caused !== activity.lastCaused) return false;
  const { left, right, top, bottom } = Element.prototype.getBoundingClientRect.call(el);
  return (at.x < left || at.x >= right || at.y < top || at.y >= bottom) && !reaches(elementAt(at), el, true);
}

/** @param {Event} event */
function inspect(event) {
  if (!watch || !(event instanceof MouseEvent) || !event.isTrusted || performance.now() > watch.until) return;
  const { el, verdict } = watch;
  if (event.type === "pointerdown" && verdict === "unseen") {
    watch.at = { x: event.clientX, y: event.clientY };
    const hit = el && reaches(targetOf(event), el, watch.anyPart) && !hasLeft(el, watch);
    watch.verdict = hit ? "hit" : "missed";
  } else if (
    event.type === "pointerup" &&
    verdict === "hit" &&
    el &&
    isVisible(el) &&
    !reaches(targetOf(event), el, true)
  ) {
    watch.verdict = "slipped";
  }
  if (watch.verdict !== "missed") return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** @param {Element | null} el null in a document that the press should only pass through
 * @param {boolean} anyPart */
export function guard(el, anyPart) {
  const until = performance.now() + LONGEST_WATCH_MS;
  watch = { el, anyPart, until, caused: activity.lastCaused, at: { x: 0, y: 0 }, verdict: "unseen" };
  for (const type of PRESS_EVENTS) addEventListener(type, inspect, { capture: true, signal: lifetime });
}

/** Ends the watch, and says what the press did: "hit", "missed", "unseen", or "slipped" if
 * it hit but was released on something else. */
export function liftGuard() {
  const verdict = watch?.verdict ?? "unseen";
  watch = null;
  return verdict;
}

/** Whether the element that was pressed is no longer under the pointer. */
export function slippedFrom() {
  return !!watch?.el && watch.verdict === "hit" && !reaches(elementAt(watch.at), watch.el, true);
}

let dropped = false;

/** The browser fires `drop` only where the page has said that it takes what is being dragged. */
export function watchDrop() {
  dropped = false;
  addEventListener("drop", (event) => (dropped = event.isTrusted), {
    capture: true,
    once: true,
    signal: lifetime,
  });
}

export function sawDrop() {
  return dropped;
}
