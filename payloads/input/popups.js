// Finds what a click has opened, where no role says so: whatever is drawn now and was not before.
import { observedRoots } from "../dom/activity.js";
import { closest, contains, parentOf, styleOf } from "../dom/flat_tree.js";
import { textNodesIn } from "../matching/pieces.js";
import { SEEN, isVisible } from "../paint/tree.js";

// A popup is drawn within this many pixels of what opens it.
const MAX_GAP_PIXELS = 24;

/** @type {WeakSet<Element>} */
let visibleBefore = new WeakSet();
let textBefore = "";

/** @param {Element} el */
const boxOf = (el) => Element.prototype.getBoundingClientRect.call(el);

/** Returns every element that is drawn and is over a pixel tall, including those in shadow trees. */
function visibleElements() {
  const all = observedRoots().flatMap((root) => [...root.querySelectorAll("*")]);
  return all.filter((el) => Element.prototype.checkVisibility.call(el, SEEN) && boxOf(el).height > 1);
}

/** Records the elements and the text that are visible now, for `wasVisible` and `appearedSince`. */
export function recordVisibleElements() {
  visibleBefore = new WeakSet(visibleElements());
  textBefore = document.body?.innerText ?? "";
}

/** Returns whether `el` was visible at the last `recordVisibleElements`. @param {Element} el */
export function wasVisible(el) {
  return visibleBefore.has(el);
}

/** Returns the outermost elements with text that have appeared since `recordVisibleElements`, apart from
 * those that the page has only re-rendered along with the trigger.
 * @param {Element} trigger */
export function appearedSince(trigger) {
  const fresh = new Set(visibleElements().filter((el) => !visibleBefore.has(el) && !contains(el, trigger)));
  const isRedrawn = !visibleBefore.has(trigger);
  return [...fresh].filter(
    (el) =>
      !closest(parentOf(el), (outer) => fresh.has(outer)) &&
      el instanceof HTMLElement &&
      !(isRedrawn && textBefore.includes(el.innerText.trim())) &&
      textNodesIn(el).length > 0 &&
      isVisible(el),
  );
}

/** Returns the floating ancestor of `el` that lies just above or below the trigger, as an open list does, or
 * null.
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
