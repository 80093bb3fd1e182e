// Whether something lies over an element that no scrolling would bring it out from under.
import { closest, contains, elementAt, parentOf, styleOf } from "../dom/flat_tree.js";
import { reaches, surfacesOf } from "./aim.js";

/** @param {Element} el */
const boxOf = (el) => Element.prototype.getBoundingClientRect.call(el);
/** @param {number} value @param {number} least @param {number} most */
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/** @param {Element} el */
function scrolls(el) {
  const isPage = el === document.scrollingElement;
  return el.scrollHeight > el.clientHeight + 4 && (isPage || /auto|scroll/.test(styleOf(el).overflowY));
}

/** @param {Element} el */
export function isBehindOverlay(el) {
  const [surface = el] = surfacesOf(el);
  const box = boxOf(surface);
  const middle = { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  const pane = closest(parentOf(surface), scrolls);
  const port =
    pane && pane !== document.scrollingElement ? boxOf(pane) : new DOMRect(0, 0, innerWidth, innerHeight);
  const [top, bottom] = [Math.max(port.top, 0), Math.min(port.bottom, innerHeight)];
  const x = clamp(middle.x, 1, innerWidth - 2);
  const hit = elementAt({ x, y: clamp(clamp(middle.y, top + 1, bottom - 2), 1, innerHeight - 2) });
  if (!hit || reaches(hit, el, true)) return false;
  return !!closest(hit, (layer) => {
    const { position } = styleOf(layer);
    if (contains(layer, el) || position === "static" || position === "relative") return false;
    const over = boxOf(layer);
    const movesWithIt = !pane || (position === "absolute" && contains(pane, layer) && !isPinned(layer));
    if (movesWithIt)
      return (
        over.top <= middle.y && middle.y <= over.bottom && over.left <= middle.x && middle.x <= over.right
      );
    return over.height >= 0.9 * Math.max(bottom - top, innerHeight * +(bottom <= top));
  });
}

/** @param {Element} el */
const isPinned = (el) => !!closest(el, (outer) => /fixed|sticky/.test(styleOf(outer).position));
