// Relates the sibling shapes that draw one thing in an SVG diagram: its body, its label, and often a wider,
// transparent copy that receives pointer events.
import { styleOf } from "./flat_tree.js";
import { PRESS, store } from "./store.js";

// Shapes in a larger group than this are separate things.
const MAX_PARTS = 16;

/** Returns the siblings of an SVG shape, if its group is small enough to be one thing.
 * @param {Element} shape */
function partsBeside(shape) {
  const group = shape instanceof SVGGeometryElement ? shape.parentElement : null;
  if (!group || group.childElementCount > MAX_PARTS) return [];
  return [...group.children].filter((part) => part !== shape);
}

/** Returns whether a shape is transparent, listens for presses, and has the same centre as a visible sibling,
 * so that it receives that sibling's clicks. @param {Element} el */
export function isHitArea(el) {
  if (!(el instanceof SVGGeometryElement) || !((store.listeners.get(el) ?? 0) & PRESS)) return false;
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

/** Returns the SVG text that is drawn over a shape, and so labels it. @param {Element} shape */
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
  // A shape with more than two texts over it is a background, and they are not its label.
  return over.length <= 2 ? over.map((text) => text.textContent).join(" ") : "";
}
