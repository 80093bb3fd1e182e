// Compares the styles of similar siblings, to say whether one is highlighted as a selected item would be.
import { colorOf } from "../paint/colors.js";
import { countBorders, fillOf, isColorful } from "./shapes.js";

/** @typedef {import("../paint/box.js").Box} Box */

/** Returns how far a colour is from the one behind a box. @param {number[]} color @param {Box} box */
export function contrastOf(color, box) {
  const holder = box.closest(({ style }) => (fillOf(style)?.[3] ?? 0) > 0.5);
  const behind = (holder && fillOf(holder.style)) ?? [255, 255, 255];
  return Math.max(...[0, 1, 2].map((at) => Math.abs(color[at] - behind[at]))) * color[3];
}

/** Returns 1 for a colour among greys, which stands out, -1 for a grey among colours, and otherwise 0.
 * @param {number[]} own
 * @param {number[]} usual */
const colorGain = (own, usual) => +isColorful(own) - +isColorful(usual);

/** Each measure is above 0 if the first box is more prominent than the second, and below 0 if it is less. In
 * order, they compare font weight, decoration, background, opacity, border colour and text colour.
 * @type {((own: Box, usual: Box) => number)[]} */
const MEASURES = [
  (own, usual) => +own.style.fontWeight - +usual.style.fontWeight,
  (own, usual) => decorationScore(own.style) - decorationScore(usual.style),
  (own, usual) => {
    const [fill, usualColor] = [fillOf(own.style), fillOf(usual.style)];
    if (!usualColor) return fill ? 1 : 0;
    if (!fill) return isColorful(usualColor) ? -1 : 1;
    return isColorful(fill) || isColorful(usualColor)
      ? colorGain(fill, usualColor)
      : +(`${fill}` !== `${usualColor}`);
  },
  (own, usual) => +own.style.opacity - +usual.style.opacity,
  (own, usual) => {
    if (!countBorders(own.style) || own.style.borderColor === usual.style.borderColor) return 0;
    const [border, usualColor] = [own, usual].map(({ style }) => colorOf(style.borderBottomColor));
    return (
      colorGain(border, usualColor) ||
      (isColorful(border) ? 0 : contrastOf(border, own) - contrastOf(usualColor, usual))
    );
  },
  (own, usual) => {
    const [color, usualColor] = [own, usual].map(({ style, el }) =>
      colorOf(el instanceof SVGElement && style.fill.startsWith("rgb") ? style.fill : style.color),
    );
    if (isColorful(color)) return colorGain(color, usualColor);
    // A pager shows its current page in black among coloured links. So a grey stands out from a colour if its
    // contrast is above 190 of 255.
    return contrastOf(color, own) - (isColorful(usualColor) ? 190 : contrastOf(usualColor, usual));
  },
];

/** Returns a score for a style's outline, shadow, underline and borders.
 * @param {CSSStyleDeclaration} style */
function decorationScore(style) {
  const marks = [style.outlineStyle, style.boxShadow].filter((value) => value !== "none").length;
  return (
    marks +
    +style.textDecorationLine.includes("underline") +
    countBorders(style) * parseFloat(style.borderBottomWidth || "1")
  );
}

/** Returns whether the first difference between two siblings is one that makes the first stand out. Unless
 * `countsColor` is set, only font weight and decoration are compared.
 * @param {Box[][]} pairs the two, and then the like parts within them @param {boolean} countsColor */
export function standsOut(pairs, countsColor) {
  for (const measure of countsColor ? MEASURES : MEASURES.slice(0, 2)) {
    const gain = pairs.map(([own, usual]) => measure(own, usual)).find(Boolean);
    if (gain) return gain > 0;
  }
  return false;
}
