// Finds what a click has opened, where no role says so: whatever is drawn now and was not before.
import { trees } from "../dom/activity.js";
import { closest, contains, parentOf, styleOf } from "../dom/flat_tree.js";
import { SEEN, isVisible } from "../dom/visibility.js";
import { textNodesIn } from "../matching/pieces.js";

// A popup is drawn within this many pixels of what opens it.
const MAX_GAP_PIXELS = 24;

/** @type {WeakSet<Element>} */
let drawnBefore = new WeakSet();
let textBefore = "";

/** @param {Element} el */
const boxOf = (el) => Element.prototype.getBoundingClientRect.call(el);

function drawnElements() {
  const all = trees().flatMap((root) => [...root.querySelectorAll("*")]);
  return all.filter((el) => Element.prototype.checkVisibility.call(el, SEEN) && boxOf(el).height > 1);
}

export function noteDrawn() {
  drawnBefore = new WeakSet(drawnElements());
  textBefore = document.body?.innerText ?? "";
}

/** @param {Element} el */
export function wasDrawn(el) {
  return drawnBefore.has(el);
}

/** The outermost elements with text that have come since `noteDrawn`, apart from those that a page
 * has only drawn again along with the trigger. @param {Element} trigger */
export function appearedSince(trigger) {
  const fresh = new Set(drawnElements().filter((el) => !drawnBefore.has(el) && !contains(el, trigger)));
  const isRedrawn = !drawnBefore.has(trigger);
  return [...fresh].filter(
    (el) =>
      !closest(parentOf(el), (outer) => fresh.has(outer)) &&
      el instanceof HTMLElement &&
      !(isRedrawn && textBefore.includes(el.innerText.trim())) &&
      textNodesIn(el).length > 0 &&
      isVisible(el),
  );
}

/** The floating box around an element, if that hangs from the trigger as an open list does.
 * @param {Element} el @param {Element} trigger */
export function popupAround(el, trigger) {
  const from = boxOf(trigger);
  return closest(el, (outer) => {
    if (contains(outer, trigger) || !/^(?:absolute|fixed)$/.test(styleOf(outer).position)) return false;
    const box = boxOf(outer);
    const gap = Math.min(Math.abs(box.top - from.bottom), Math.abs(from.top - box.bottom));
    const isAligned = box.left < from.right && from.left < box.right;
    return (
      gap < MAX_GAP_PIXELS && isAligned && box.height > 1.5 * from.height && textNodesIn(outer).length > 1
    );
  });
}
