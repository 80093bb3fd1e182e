// Detects the signs that a page is still loading: `aria-busy`, a progress bar, a spinner, or a blank body.
import { animations, observedRoots } from "../dom/activity.js";
import { pending } from "../dom/main_world_link.js";

const DECLARED = "[aria-busy=true], [role=progressbar]:not([aria-valuenow]), progress:not([value])";
const CONTENT = "img, svg, canvas, video, iframe, frame, embed, object, input, button, select, textarea";
// An element that is smaller than this is taken for a status light or a caret, and not for a spinner.
const MIN_PIXELS = 14;
// An animation with a longer cycle than this is taken for a decoration.
const MAX_PERIOD_MS = 2500;

/** @param {Element} el */
function isInView(el) {
  const { top, bottom, left, right, width, height } = Element.prototype.getBoundingClientRect.call(el);
  const isInside = bottom >= 0 && right >= 0 && top < innerHeight && left < innerWidth;
  const isLarge = Math.max(width, height) >= MIN_PIXELS;
  return isInside && isLarge && el.checkVisibility({ opacityProperty: true, visibilityProperty: true });
}

/** Returns an animation's target, in a list, if it looks like a spinner or a skeleton: it loops for ever and
 * holds no text.
 * @param {Animation} animation */
function placeholderOf({ effect, playState }) {
  if (playState !== "running" || !(effect instanceof KeyframeEffect) || !effect.target) return [];
  const { iterations, duration } = effect.getComputedTiming();
  const loopsQuickly = iterations === Infinity && Number(duration) <= MAX_PERIOD_MS;
  return loopsQuickly && !effect.target.textContent.trim() ? [effect.target] : [];
}

/** Returns the elements in view that show that something is loading. */
export function loadingSigns(running = animations()) {
  const declared = observedRoots().flatMap((root) => [...root.querySelectorAll(DECLARED)]);
  return [...declared, ...running.flatMap(placeholderOf)].filter(isInView);
}

/** Returns whether the page has scripts, and they have yet to render anything. */
export function isBlank() {
  const { body } = document;
  if (!body || !document.scripts.length) return false;
  // If scripts have attached shadow roots, some may be closed to us, so a body with any height counts as
  // content.
  if (pending().shadows && body.getBoundingClientRect().height) return false;
  const nodes = document.createTreeWalker(body, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
  for (let node; (node = nodes.nextNode());) {
    const el = node instanceof Element ? node : node.parentElement;
    const hasContent =
      node instanceof Element ? node.shadowRoot || node.matches(CONTENT) : node.nodeValue?.trim();
    if (hasContent && el?.checkVisibility()) return false;
  }
  return true;
}
