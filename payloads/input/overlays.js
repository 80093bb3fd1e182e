// Detects an overlay, such as a backdrop, that covers an element wherever the page is scrolled.
import { closest, contains, elementAt, parentOf, styleOf } from "../dom/flat_tree.js";
import { hitsTarget, clickTargetsOf } from "./aim.js";

/** @param {Element} el */
const boxOf = (el) => Element.prototype.getBoundingClientRect.call(el);
/** @param {number} value @param {number} min @param {number} max */
const clamp = (value, min, max) => Math.max(min, Math.min(value, max));

/** Returns whether an element scrolls vertically, and has more than 4 pixels out of view.
 * @param {Element} el */
function isScrollable(el) {
  const isPage = el === document.scrollingElement;
  return el.scrollHeight > el.clientHeight + 4 && (isPage || /auto|scroll/.test(styleOf(el).overflowY));
}

/** Returns whether a positioned layer covers `el`, so that no scrolling would uncover it.
 * @param {Element} el */
export function isBehindOverlay(el) {
  const [surface = el] = clickTargetsOf(el);
  const box = boxOf(surface);
  const middle = { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  const pane = closest(parentOf(surface), isScrollable);
  const scrollport =
    pane && pane !== document.scrollingElement ? boxOf(pane) : new DOMRect(0, 0, innerWidth, innerHeight);
  const [top, bottom] = [Math.max(scrollport.top, 0), Math.min(scrollport.bottom, innerHeight)];
  const x = clamp(middle.x, 1, innerWidth - 2);
  const hit = elementAt({ x, y: clamp(clamp(middle.y, top + 1, bottom - 2), 1, innerHeight - 2) });
  if (!hit || hitsTarget(hit, el, true)) return false;
  return !!closest(hit, (layer) => {
    const { position } = styleOf(layer);
    if (contains(layer, el) || position === "static" || position === "relative") return false;
    const layerBox = boxOf(layer);
    const scrollsWithTarget = !pane || (position === "absolute" && contains(pane, layer) && !isPinned(layer));
    // A layer that cannot be scrolled away from the target covers it if it lies over its middle. Any other
    // layer must fill nearly all the visible height of the pane.
    if (scrollsWithTarget)
      return (
        layerBox.top <= middle.y &&
        middle.y <= layerBox.bottom &&
        layerBox.left <= middle.x &&
        middle.x <= layerBox.right
      );
    return layerBox.height >= 0.9 * Math.max(bottom - top, bottom <= top ? innerHeight : 0);
  });
}

/** Returns whether an element, or one of its ancestors, is fixed or sticky. @param {Element} el */
const isPinned = (el) => !!closest(el, (outer) => /fixed|sticky/.test(styleOf(outer).position));
