// How a page says by itself that it is not ready: `aria-busy`, a progress bar, a spinner, or nothing at all.
import { animations, trees } from "../dom/activity.js";
import { pending } from "../dom/main_world_link.js";

const DECLARED = "[aria-busy=true], [role=progressbar]:not([aria-valuenow]), progress:not([value])";
const CONTENT = "img, svg, canvas, video, iframe, frame, embed, object, input, button, select, textarea";
// A smaller thing that moves for ever is a status light or a caret.
const MIN_PIXELS = 14;

/** @param {Element} el */
function isInView(el) {
  const { top, bottom, left, right, width, height } = Element.prototype.getBoundingClientRect.call(el);
  const isInside = bottom >= 0 && right >= 0 && top < innerHeight && left < innerWidth;
  const isLarge = Math.max(width, height) >= MIN_PIXELS;
  return isInside && isLarge && el.checkVisibility({ opacityProperty: true, visibilityProperty: true });
}

/** A spinner or a skeleton moves for ever, and holds no words. @param {Animation} animation */
function placeholderOf({ effect, playState }) {
  if (playState !== "running" || !(effect instanceof KeyframeEffect) || !effect.target) return [];
  const isEndless = effect.getTiming().iterations === Infinity;
  return isEndless && !effect.target.textContent.trim() ? [effect.target] : [];
}

/** The elements in view that say that something is loading. */
export function loadingSigns() {
  const declared = trees().flatMap((root) => [...root.querySelectorAll(DECLARED)]);
  return [...declared, ...animations().flatMap(placeholderOf)].filter(isInView);
}

/** Whether the page has scripts, and they have yet to draw anything. */
export function isBlank() {
  const { body } = document;
  if (!body || !document.scripts.length) return false;
  // A closed shadow root cannot be looked into, but what it holds takes room.
  if (pending().shadows && body.getBoundingClientRect().height) return false;
  const nodes = document.createTreeWalker(body, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
  for (let node; (node = nodes.nextNode());) {
    const el = node instanceof Element ? node : node.parentElement;
    const holds = node instanceof Element ? node.shadowRoot || node.matches(CONTENT) : node.nodeValue?.trim();
    if (holds && el?.checkVisibility()) return false;
  }
  return true;
}
