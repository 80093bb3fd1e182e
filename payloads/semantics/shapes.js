// Measures the boxes that a control is drawn from, including those of ::before and ::after.
import { childrenOf, styleOf } from "../dom/flat_tree.js";
import { colorOf } from "../paint/colors.js";

// The channels of a grey lie closer together than this, even if it has a tint.
const MIN_CHROMA = 48;

/**
 * @typedef {object} Shape
 * @property {Element} el the element that it is, or that it is a pseudo-element of
 * @property {boolean} isPseudo
 * @property {CSSStyleDeclaration} style
 * @property {number} left
 * @property {number} width
 * @property {number} height
 */

/** @param {string} length */
export const pixels = (length) => parseFloat(length) || 0;

/** @param {Element} el */
export const elementsIn = (el) => childrenOf(el).filter((node) => node instanceof Element);

/** Returns an element's computed style, with its left edge and its size on the screen.
 * @param {Element} el @returns {Shape} */
export function shapeOf(el) {
  const { left, width, height } = Element.prototype.getBoundingClientRect.call(el);
  return { el, isPseudo: false, style: styleOf(el), left, width, height };
}

/** Returns the sum of the padding and the border on these sides, in pixels.
 * @param {CSSStyleDeclaration} style @param {string[]} sides */
function edgesOf(style, ...sides) {
  const names = sides.flatMap((side) => [`padding-${side}`, `border-${side}-width`]);
  return names.reduce((sum, name) => sum + pixels(style.getPropertyValue(name)), 0);
}

/** Returns a pseudo-element's shape. No script can measure a pseudo-element, so this works out where its
 * style puts it. @param {Shape} host @param {CSSStyleDeclaration} style @returns {Shape} */
function pseudoShape(host, style) {
  const el = /** @type {HTMLElement} */ (host.el);
  const scale = el.offsetWidth ? host.width / el.offsetWidth : 1;
  const isBorderBox = style.boxSizing === "border-box";
  const width = pixels(style.width) + (isBorderBox ? 0 : edgesOf(style, "left", "right"));
  const height = pixels(style.height) + (isBorderBox ? 0 : edgesOf(style, "top", "bottom"));
  const isAbsolute = style.position === "absolute";
  const origin =
    isAbsolute && host.style.position === "static" && el.offsetParent ? shapeOf(el.offsetParent) : host;
  let offset = pixels(style.marginLeft) + (isAbsolute ? origin.el.clientLeft : edgesOf(host.style, "left"));
  if (!isAbsolute && (host.style.direction === "rtl") !== host.style.justifyContent.endsWith("end"))
    offset = el.offsetWidth - edgesOf(host.style, "right") - pixels(style.marginRight) - width;
  if (style.position !== "static") offset += pixels(style.left);
  const [shift] = style.translate.split(" ");
  offset += new DOMMatrix(style.transform).e + pixels(shift) * (shift.endsWith("%") ? width / 100 : 1);
  return {
    el,
    isPseudo: true,
    style,
    left: origin.left + offset * scale,
    width: width * scale,
    height: height * scale,
  };
}

/** Returns the shapes of an element's ::before and ::after. @param {Shape} host */
export function pseudoShapesOf(host) {
  if (host.el instanceof SVGElement) return [];
  return ["::before", "::after"]
    .map((side) => getComputedStyle(host.el, side))
    .filter((style) => style.content !== "none" && style.display !== "none")
    .map((style) => pseudoShape(host, style));
}

/** Returns whether a shape is neither hidden, transparent, nor scaled to nothing. @param {Shape} shape */
export function isShown({ style }) {
  const isShrunk = /^0(?: |$)/.test(style.scale) || style.transform.startsWith("matrix(0, 0,");
  return style.display !== "none" && style.visibility === "visible" && style.opacity !== "0" && !isShrunk;
}

/** Returns a style's background colour, or null if that is transparent. @param {CSSStyleDeclaration} style */
export function fillOf(style) {
  const color = colorOf(style.backgroundColor);
  return color[3] > 0.04 ? color : null;
}

/** Returns how many sides have a border that shows. @param {CSSStyleDeclaration} style */
export function countBorders(style) {
  const { borderWidth } = style;
  if (borderWidth === "0px") return 0;
  const color = borderWidth.includes(" ") ? "" : style.borderColor;
  if (/^rgba?\([^)]*\)$/.test(color)) return colorOf(color)[3] ? 4 : 0;
  return ["top", "right", "bottom", "left"].filter(
    (side) =>
      pixels(style.getPropertyValue(`border-${side}-width`)) &&
      colorOf(style.getPropertyValue(`border-${side}-color`))[3],
  ).length;
}

/** Returns whether a colour is clearly not a grey. @param {number[]} color */
export function isColorful([red, green, blue, alpha]) {
  return (Math.max(red, green, blue) - Math.min(red, green, blue)) * alpha >= MIN_CHROMA;
}

/** Calls `read` while an element is drawn as it will be once its transitions have ended, and returns the
 * result. The transitions are put back before the page can run, so the page sees nothing of this.
 * @template T @param {Element} el @param {(isMoving: boolean) => T} read */
export function withTransitionsFinished(el, read) {
  const running = Element.prototype.getAnimations
    .call(el, { subtree: true })
    .filter((transition) => transition instanceof CSSTransition && transition.playState === "running");
  const times = running.map(({ currentTime }) => currentTime);
  // Stop just short of the end, since a transition that finishes cannot be rewound.
  for (const transition of running)
    transition.currentTime = Number(transition.effect?.getComputedTiming().endTime) - 0.01;
  try {
    return read(running.length > 0);
  } finally {
    running.forEach((transition, at) => (transition.currentTime = times[at]));
  }
}
