// Controls that a painted app offers only to assistive technology, and that no pointer can reach.
import { closest, matches, parentOf } from "../dom/flat_tree.js";
import { isVisible } from "../dom/visibility.js";
import { accessibleName } from "./names.js";

const BUTTON = "button, [role=button]";

/** Whether `el` is the hidden button that has an app describe what it paints, as Flutter's does.
 * @param {Element} el */
export function turnsSemanticsOn(el) {
  if (!matches(el, BUTTON) || !el.checkVisibility({ visibilityProperty: true })) return false;
  if (el.localName === "flt-semantics-placeholder") return true;
  const { width, height } = el.getBoundingClientRect();
  if (Math.max(width, height) > 20 || !document.querySelector("canvas")) return false;
  return el.hasAttribute("aria-live") || /accessib|screen.?reader|semantic/i.test(accessibleName(el, true));
}

/** Whether `el` is in a canvas's fallback content, or is such a button. @param {Element} el */
export function needsNoPointer(el) {
  const canvas = closest(parentOf(el), (outer) => outer instanceof HTMLCanvasElement);
  return canvas ? isVisible(canvas) : turnsSemanticsOn(el) && !isVisible(el);
}

/** Uses it as a screen reader would. Gives the key that is still to be pressed, if a key will do.
 * @param {HTMLElement} el */
export function activate(el) {
  el.focus({ preventScroll: true });
  if (matches(el, ":focus")) {
    if (matches(el, ":read-write")) return "";
    if (matches(el, "input[type=checkbox], input[type=radio]")) return "Space";
    if (matches(el, "button, a[href], input, summary")) return "Enter";
  }
  el.click();
  return "";
}
