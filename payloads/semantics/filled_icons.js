// Tells which of the icons that are repeated from row to row are on, as a saved item's bookmark is.
import { styleOf } from "../dom/flat_tree.js";
import { colorOf } from "../paint/colors.js";
import { showsChoice } from "./states.js";

const SHAPE = "path[d], polygon[points]";
// Two icons are compared at the points of a grid, which has this many on each side.
const GRID_SIZE = 8;

/** @typedef {{control: Control, shape: SVGGeometryElement}} Icon */

/** @param {Icon} icon */
const geometryOf = ({ shape }) => shape.getAttribute("d") ?? shape.getAttribute("points");

/** Returns what icons that stand for the same thing share: the name that the page gives them, or their shape.
 * @param {Icon} icon */
function meaningOf(icon) {
  const { name, states } = icon.control;
  return name && !states.some(([state]) => state === "guessed") ? name : geometryOf(icon);
}

/** Returns the attributes that may decide how an icon is filled. @param {Icon} icon */
function markupOf(icon) {
  const parts = [icon.control.el, icon.shape.closest("svg"), icon.shape];
  const attributes = parts.map((part) => ["class", "fill", "style"].map((name) => part?.getAttribute(name)));
  return `${attributes} ${geometryOf(icon)}`;
}

/** Returns whether paint covers the middle of an icon. @param {Icon} icon */
function isFilled({ shape }) {
  const { fill, fillOpacity } = styleOf(shape);
  if (fill === "none" || fillOpacity === "0" || (fill.startsWith("rgb") && !colorOf(fill)[3])) return false;
  const { x, y, width, height } = shape.getBBox();
  return shape.isPointInFill(new DOMPoint(x + width / 2, y + height / 2));
}

/** Returns whether one icon is the other filled in, so that it covers all that the other does.
 * @param {Icon} filled @param {Icon} hollow */
function isFilledForm(filled, hollow) {
  const { x, y, width, height } = hollow.shape.getBBox();
  const shares = Array.from({ length: GRID_SIZE }, (_, index) => (index + 0.5) / GRID_SIZE);
  return shares
    .flatMap((across) => shares.map((down) => new DOMPoint(x + across * width, y + down * height)))
    .every((point) => filled.shape.isPointInFill(point) || !hollow.shape.isPointInFill(point));
}

/** Adds the state `distinct` to each control whose icon is filled, where others of its meaning are outlines.
 * The pointer may fill an icon too, so its markup must differ from theirs as well.
 * @param {Control[]} controls */
export function markFilledIcons(controls) {
  const icons = controls.flatMap((control) => {
    const shapes = /^(?:button|icon)$/.test(control.kind) ? control.el.querySelectorAll(SHAPE) : [];
    // Some sets begin each icon with an invisible square, so the last shape is the one that is drawn.
    const shape = shapes[shapes.length - 1];
    return shape instanceof SVGGeometryElement ? { control, shape } : [];
  });
  for (const alike of Map.groupBy(icons, meaningOf).values()) {
    const forms = [...Map.groupBy(alike, markupOf).values()];
    const outline = forms.length > 1 && forms.find((same) => !same.some(isFilled));
    if (!outline) continue;
    const filled = forms.filter((same) => same.every(isFilled) && isFilledForm(same[0], outline[0]));
    for (const { control } of filled.flat())
      if (!showsChoice(control)) control.states.push(["distinct", true]);
  }
}
