// Handles the controls that a canvas app offers only to assistive technology, and no pointer can reach.
import { closest, matches, parentOf } from "../dom/flat_tree.js";
import { isVisible } from "../paint/tree.js";
import { accessibleName } from "./names.js";

const BUTTON = "button, [role=button]";

/** Returns whether `el` is the tiny button that makes a canvas app, such as Flutter, build DOM elements for
 * screen readers. @param {Element} el */
export function turnsSemanticsOn(el) {
  if (!matches(el, BUTTON) || !el.checkVisibility({ visibilityProperty: true })) return false;
  if (el.localName === "flt-semantics-placeholder") return true;
  const { width, height } = el.getBoundingClientRect();
  if (Math.max(width, height) > 20 || !document.querySelector("canvas")) return false;
  return el.hasAttribute("aria-live") || /accessib|screen.?reader|semantic/i.test(accessibleName(el, true));
}

/** Returns whether `el` is in a canvas's fallback content, or is the hidden button that turns on an app's
 * accessibility. @param {Element} el */
export function needsNoPointer(el) {
  const canvas = closest(parentOf(el), (outer) => outer instanceof HTMLCanvasElement);
  return canvas ? isVisible(canvas) : turnsSemanticsOn(el) && !isVisible(el);
}

/** Focuses a control as a screen reader would. Returns the key that is still to be pressed, or "" if the
 * control takes text or has been clicked instead. @param {HTMLElement} el */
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
