// The page can change between aiming and pressing. The guard looks again as the press arrives, and
// keeps one that would miss from the page.
import { activity } from "../dom/activity.js";
import { closest, contains, elementAt, scriptless } from "../dom/flat_tree.js";
import { pending } from "../dom/main_world_link.js";
import { lifetime, store } from "../dom/store.js";
import { isVisible } from "../dom/visibility.js";
import { passOn } from "../refs/numbers.js";
import { reaches } from "./aim.js";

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

/**
 * @typedef {object} Watch
 * @property {Element | null} el null in a document that the press should only pass through
 * @property {boolean} anyPart
 * @property {number} until
 * @property {number} caused `activity.lastCaused` when it began
 * @property {number | undefined} presses how many the window had had by then
 * @property {Point} at where the press came
 * @property {Awaited<ReturnType<Api.Calls["liftGuard"]>>} verdict
 */

/** @type {Watch | null} */
let watch = null;
/** What was last aimed at, as it was then. @type {{el: Element, box: DOMRect, text: string, at: Point} | null} */
let aimed = null;

/** @param {Element} el @param {Point} at */
export function noteAim(el, at) {
  aimed = { el, at, box: Element.prototype.getBoundingClientRect.call(el), text: `${el.textContent}` };
}

/** Some pages draw an element anew as the pointer enters it. Its twin is known by its very place,
 * even among others of the same name. */
export function twinUnderThePointer() {
  if (!aimed || aimed.el.isConnected) return null;
  const { el, box, text, at } = aimed;
  const twin = closest(elementAt(at), (other) => {
    if (other.localName !== el.localName || other.textContent !== text || store.entryOf.has(other))
      return false;
    const now = other.getBoundingClientRect();
    const shift = Math.hypot(
      now.x + now.width / 2 - box.x - box.width / 2,
      now.y + now.height / 2 - box.y - box.height / 2,
    );
    return shift < Math.min(box.width, box.height) / 4;
  });
  const entry = store.entryOf.get(el);
  if (twin && entry) passOn(entry, twin);
  return twin;
}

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
  const { verdict } = watch;
  if (event.type === "pointerdown" && verdict === "unseen") {
    const twin = watch.el && twinUnderThePointer();
    const el = (watch.el = twin ?? watch.el);
    watch.at = { x: event.clientX, y: event.clientY };
    const hit = el && reaches(targetOf(event), el, watch.anyPart) && !hasLeft(el, watch);
    watch.verdict = !hit ? "missed" : twin ? "replaced" : "hit";
  } else if (event.type === "pointerup" && (verdict === "hit" || verdict === "replaced")) {
    if (watch.el && isVisible(watch.el) && !reaches(targetOf(event), watch.el, true))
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
  watch = {
    el,
    anyPart,
    until,
    presses: pending().presses,
    caused: activity.lastCaused,
    at: { x: 0, y: 0 },
    verdict: "unseen",
  };
  for (const type of PRESS_EVENTS) addEventListener(type, inspect, { capture: true, signal: lifetime });
}

/** Ends the watch, and says what the press did. */
export function liftGuard() {
  const { el, verdict = "unseen", presses } = watch ?? {};
  watch = null;
  // The page may have kept the press from the guard, but not from causes.js, which listens first.
  const judged = el && presses !== undefined && !scriptless && !holdsAFrame(el);
  return verdict === "unseen" && judged && pending().presses === presses ? "lost" : verdict;
}

/** A press on such an element goes to another document. @param {Element} el */
function holdsAFrame(el) {
  return !!aimed && aimed.el === el && !!elementAt(aimed.at)?.matches("iframe, frame, object, embed");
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
