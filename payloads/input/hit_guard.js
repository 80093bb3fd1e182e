// The page can change between choosing a point and pressing there. The guard repeats the hit test as
// the press arrives, and blocks the events of a press that would miss its target.
import { activity } from "../dom/activity.js";
import { closest, contains, elementAt, scriptless } from "../dom/flat_tree.js";
import { pending } from "../dom/main_world_link.js";
import { lifetime, store } from "../dom/store.js";
import { isVisible } from "../paint/tree.js";
import { transferNumber } from "../refs/numbers.js";
import { hitsTarget } from "./aim.js";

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
const MAX_GUARD_MS = 3000;

/**
 * @typedef {object} Guard
 * @property {Element | null} el null in a document that the press should only pass through
 * @property {boolean} anyPart whether a control inside `el` also counts as a hit
 * @property {number} until the time at which the guard expires
 * @property {number} caused `activity.lastCaused` when the guard was installed
 * @property {number | undefined} presses how many presses the window had received by then
 * @property {Point} at where the press came
 * @property {Awaited<ReturnType<Api.Calls["liftGuard"]>>} verdict
 */

/** @type {Guard | null} */
let activeGuard = null;
/** The last target, with the box and text that it had when its point was chosen.
 * @type {{el: Element, box: DOMRect, text: string, at: Point} | null} */
let aimed = null;

/** Records a target and its point, so that a re-rendered copy of it can be recognised.
 * @param {Element} el @param {Point} at */
export function noteAim(el, at) {
  aimed = { el, at, box: Element.prototype.getBoundingClientRect.call(el), text: `${el.textContent}` };
}

/** Returns the element that has replaced the last target under the pointer, and gives it the target's number.
 * Some pages re-render an element on hover. The copy is recognised by its position, even among others of the
 * same name. */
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
  if (twin && entry) transferNumber(entry, twin);
  return twin;
}

/** Returns the element to which the browser sent `event`. A change of style on hover can make that differ
 * from what is at the point now.
 * @param {MouseEvent} event */
function targetOf(event) {
  const [target] = /** @type {Element[]} */ (event.composedPath());
  const hit = elementAt({ x: event.clientX, y: event.clientY });
  // An event inside a closed shadow root reports the host as its target, so use the hit test's result there.
  return store.closedRoots.has(target) && contains(target, hit) ? hit : target;
}

/** Returns whether a hover or active style has moved `el` from under the pointer. A move by a script does not
 * count, since the page may then have acted on the press already.
 * @param {Element} el @param {{at: Point, caused: number}} press */
function hasMovedFromPointer(el, { at, caused }) {
  // `lastCaused` changes whenever an action changes the DOM, so a difference means that a script has reacted.
  if (caused !== activity.lastCaused) return false;
  const { left, right, top, bottom } = Element.prototype.getBoundingClientRect.call(el);
  return (
    (at.x < left || at.x >= right || at.y < top || at.y >= bottom) && !hitsTarget(elementAt(at), el, true)
  );
}

/** Updates the guard's verdict from a mouse event, and blocks the event if the press has missed. The verdict
 * starts as "unseen". The press makes it "hit", "replaced" (it hit a re-rendered copy of the target) or
 * "missed". A release off the target then turns a hit into "slipped".
 * @param {Event} event */
function checkPressEvent(event) {
  if (
    !activeGuard ||
    !(event instanceof MouseEvent) ||
    !event.isTrusted ||
    performance.now() > activeGuard.until
  )
    return;
  const { verdict } = activeGuard;
  if (event.type === "pointerdown" && verdict === "unseen") {
    const twin = activeGuard.el && twinUnderThePointer();
    const el = (activeGuard.el = twin ?? activeGuard.el);
    activeGuard.at = { x: event.clientX, y: event.clientY };
    const hit =
      el && hitsTarget(targetOf(event), el, activeGuard.anyPart) && !hasMovedFromPointer(el, activeGuard);
    if (hit) activeGuard.verdict = twin ? "replaced" : "hit";
    else activeGuard.verdict = "missed";
  } else if (event.type === "pointerup" && (verdict === "hit" || verdict === "replaced")) {
    if (activeGuard.el && isVisible(activeGuard.el) && !hitsTarget(targetOf(event), activeGuard.el, true))
      activeGuard.verdict = "slipped";
  }
  if (activeGuard.verdict !== "missed") return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Starts checking that the next press lands on `el`.
 * @param {Element | null} el null in a document that the press should only pass through
 * @param {boolean} anyPart */
export function installGuard(el, anyPart) {
  const until = performance.now() + MAX_GUARD_MS;
  activeGuard = {
    el,
    anyPart,
    until,
    presses: pending().presses,
    caused: activity.lastCaused,
    at: { x: 0, y: 0 },
    verdict: "unseen",
  };
  for (const type of PRESS_EVENTS)
    addEventListener(type, checkPressEvent, { capture: true, signal: lifetime });
}

/** Removes the guard, and returns its verdict on the press. The verdict is "lost" if the window received no
 * press at all. */
export function liftGuard() {
  const { el, verdict = "unseen", presses } = activeGuard ?? {};
  activeGuard = null;
  // The page may have kept the press from the guard, but not from causes.js, which listens first.
  const isDetectable = el && presses !== undefined && !scriptless && !isAimedAtFrame(el);
  return verdict === "unseen" && isDetectable && pending().presses === presses ? "lost" : verdict;
}

/** Returns whether the point chosen on `el` is over a frame, so that the press goes to another document.
 * @param {Element} el */
function isAimedAtFrame(el) {
  return !!aimed && aimed.el === el && !!elementAt(aimed.at)?.matches("iframe, frame, object, embed");
}

/** Returns whether the element that was pressed is no longer under the pointer. */
export function slippedFrom() {
  return (
    !!activeGuard?.el &&
    activeGuard.verdict === "hit" &&
    !hitsTarget(elementAt(activeGuard.at), activeGuard.el, true)
  );
}

let dropped = false;

/** Starts listening for a `drop` event, which the browser fires only where the page accepts what is being
 * dragged. */
export function watchDrop() {
  dropped = false;
  addEventListener("drop", (event) => (dropped = event.isTrusted), {
    capture: true,
    once: true,
    signal: lifetime,
  });
}

/** Returns whether the browser has fired a `drop` event since `watchDrop`. */
export function sawDrop() {
  return dropped;
}
