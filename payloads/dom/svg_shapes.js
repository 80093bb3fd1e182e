// In a diagram, one thing is drawn as several shapes that are siblings: its body, its label, and
// often a wider, transparent copy that takes the pointer.
import { styleOf } from "./flat_tree.js";
import { noteUnsteady } from "./steadiness.js";
import { PRESS, store } from "./store.js";

// Shapes in a larger group than this are separate things.
const MOST_PARTS = 16;

/** @param {Element} shape */
function partsBeside(shape) {
  const group = shape instanceof SVGGeometryElement ? shape.parentElement : null;
  if (!group || group.childElementCount > MOST_PARTS) return [];
  return [...group.children].filter((part) => part !== shape);
}

/** Whether a transparent shape takes the pointer for one that is drawn in its place.
 * @param {Element} el */
export function isHitArea(el) {
  if (!(el instanceof SVGGeometryElement) || !((store.listeners.get(el) ?? 0) & PRESS)) return false;
  noteUnsteady();
  const { opacity, pointerEvents } = styleOf(el);
  if (opacity !== "0" || pointerEvents === "none" || !el.checkVisibility({ visibilityProperty: true }))
    return false;
  const box = el.getBoundingClientRect();
  return partsBeside(el).some((part) => {
    const { x, y, width, height } = part.getBoundingClientRect();
    const shift = Math.hypot(x + width / 2 - box.x - box.width / 2, y + height / 2 - box.y - box.height / 2);
    return shift < 2 && part.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  });
}

/** The text that is drawn over a shape, of which that is then the body. @param {Element} shape */
export function labelOver(shape) {
  const parts = partsBeside(shape);
  const box = parts.length ? shape.getBoundingClientRect() : new DOMRect();
  const texts = parts.flatMap((part) =>
    part.localName === "text" ? [part] : [...part.querySelectorAll("text")],
  );
  const over = texts.filter((text) => {
    const { left, top, right, bottom, width } = text.getBoundingClientRect();
    return width && left >= box.left && right <= box.right && top >= box.top - 2 && bottom <= box.bottom + 2;
  });
  // A backdrop has many labels over it.
  return over.length <= 2 ? over.map((text) => text.textContent).join(" ") : "";
}
