// Judges whether text can be told from what is behind it.
//
// The styles of its ancestors pick out the few texts that are in doubt. Each of those is left out only
// if nothing else is painted behind it, since white text often lies on a picture that is its sibling.
//
// A box's `styled` has a bit for each kind of style that some rule may give it: COLORED for a text colour,
// BACKED for a background, FADES for an opacity or a filter, and SIZED for a font size.
import { store } from "../dom/store.js";
import { BACKED, COLORED, FADES, SIZED } from "../dom/stylesheets.js";
import { blend, colorOf, isClear, looksTheSame } from "./colors.js";
import { isInTopLayer } from "./placement.js";
import { rectOf } from "./regions.js";

/** @typedef {import("./box.js").Box} Box */
/**
 * How a box's text is drawn.
 * @typedef {object} Ink
 * @property {number[]} color
 * @property {number} opacity of the box and all that are around it
 * @property {number} fontSize
 * @property {number[] | null} backdrop the colour behind it, or null where that is a picture or unknown
 * @property {Box | null} backdropBox the box that last painted on that backdrop
 * @property {boolean} isFaint
 */

const MIN_FONT_PIXELS = 4;
// Text may stick out of its background by this many pixels, which is too little to read.
const MAX_OVERHANG = 3;
const BAND_PIXELS = 256;
// A box that reaches into more bands than this is filed once, and is looked at for every text.
const MAX_BANDS = 200;
const TALL_BAND = Infinity;
const PICTURE = /^(?:img|video|canvas|svg|iframe|object|embed)$/;
const [WHITE, DARK] = [
  [255, 255, 255, 1],
  [18, 18, 18, 1],
];

/** Returns the colour of the window where the page paints nothing. A frame is transparent, so it has the
 * colour that its parent page paints behind it (`store.backdrop`), or null if that is unknown.
 * @param {CSSStyleDeclaration} style the root's */
function canvasColor(style) {
  const declared = document.querySelector("meta[name=color-scheme]")?.getAttribute("content") ?? "";
  const schemes = style.colorScheme === "normal" ? declared : style.colorScheme;
  const prefersDark = !schemes.includes("light") || matchMedia("(prefers-color-scheme: dark)").matches;
  if (schemes.includes("dark") && prefersDark) return window === top ? DARK : null;
  return window === top ? WHITE : store.backdrop;
}

/** Returns a style's `opacity`, multiplied by that of any `opacity()` filter.
 * @param {CSSStyleDeclaration} style */
function opacityOf({ opacity, filter }) {
  return Number(opacity) * Number(/opacity\(([\d.]+)\)/.exec(filter)?.[1] ?? 1);
}

/** Works out how a box's text is drawn, from its style and its parent's ink.
 * @param {Box} box @param {Ink | null} outer @returns {Ink} */
function computeInk(box, outer) {
  const { style, styled, real } = box;
  if (outer && !(styled & (COLORED | BACKED | FADES | SIZED))) return outer;
  const isSvg = real instanceof SVGElement;
  let { color = WHITE, opacity = 1, fontSize = 0, backdropBox = null } = outer ?? {};
  let backdrop = outer ? outer.backdrop : canvasColor(style);
  if (!outer || styled & COLORED) color = colorOf(style.webkitTextFillColor);
  if (isSvg && box.tag !== "foreignObject")
    color = style.fill.startsWith("url") ? WHITE : colorOf(style.fill.replace("none", "rgba(0, 0, 0, 0)"));
  if (!outer || styled & SIZED) fontSize = parseFloat(style.fontSize) * (real.currentCSSZoom ?? 1);
  if (styled & FADES) opacity = (isInTopLayer(box) ? 1 : opacity) * opacityOf(style);
  if (isSvg) [backdrop, backdropBox] = [null, box];
  else if (styled & BACKED) {
    const own = colorOf(style.backgroundColor);
    if (own[3] * opacity === 1) [backdrop, backdropBox] = [own, box];
    else if (own[3]) backdrop &&= blend(own, backdrop, opacity);
    if (style.backgroundImage !== "none") backdrop = null;
  }
  const isFaint = backdrop
    ? looksTheSame(blend(color, backdrop, opacity), backdrop)
    : isClear(color, opacity);
  return { color, opacity, fontSize, backdrop, backdropBox, isFaint };
}

/** Returns how a box's text is drawn, and caches that on the box. @param {Box} box @returns {Ink} */
export function inkOf(box) {
  return (box.ink ??= computeInk(box, box.parent && inkOf(box.parent)));
}

/** Returns whether a box's text is too small to read, once it is scaled. @param {Box} box */
export function isTooSmall(box) {
  const drawing = box.real instanceof SVGGraphicsElement ? box.real.getScreenCTM() : null;
  const scale = drawing ? Math.hypot(drawing.a, drawing.b) : box.scale;
  return inkOf(box).fontSize * scale < MIN_FONT_PIXELS;
}

/** Returns whether a box's text has the colour of what its ancestors paint behind it. @param {Box} box */
export function isFaint(box) {
  return inkOf(box).isFaint;
}

/** Returns whether a shadow, a stroke, a filter, a blend mode or `background-clip: text` may make a box's
 * text visible, whatever its colour. @param {Box} box */
function hasOtherInk(box) {
  const { style, real } = box;
  const { backdrop, backdropBox, opacity } = inkOf(box);
  if (isClear(WHITE, opacity)) return false;
  const strokes = [
    style.textShadow,
    parseFloat(style.webkitTextStrokeWidth) ? style.webkitTextStrokeColor : "",
  ];
  if (real instanceof SVGElement) strokes.push(style.stroke);
  const colors = (strokes.join().match(/\w+\([^)]*\)/g) ?? []).map(colorOf);
  if (
    colors.some((strokeColor) =>
      backdrop
        ? !looksTheSame(blend(strokeColor, backdrop, opacity), backdrop)
        : !isClear(strokeColor, opacity),
    )
  )
    return true;
  // A filter around the backdrop as well as the text changes both alike.
  /** @param {Box} outer */
  const recolors = (outer) =>
    outer !== backdropBox &&
    (outer.style.mixBlendMode !== "normal" || !/^(?:none|opacity\([^)]*\))$/.test(outer.style.filter));
  const found = box.closest(
    (outer) => outer === backdropBox || recolors(outer) || outer.style.backgroundClip.includes("text"),
  );
  return !!found && (recolors(found) || found.style.backgroundClip.includes("text"));
}

/** Returns whether a style paints a background image, or a colour that differs from `backdrop`.
 * @param {CSSStyleDeclaration} style @param {number[]} backdrop */
function paintsOver(style, backdrop) {
  const isPlain = looksTheSame(blend(colorOf(style.backgroundColor), backdrop, 1), backdrop);
  return !isPlain || style.backgroundImage !== "none";
}

/** Returns whether two rectangles overlap. @param {DOMRect} rect @param {DOMRect} text */
function overlaps(rect, text) {
  return rect.left < text.right && text.left < rect.right && rect.top < text.bottom && text.top < rect.bottom;
}

/** Returns whether a text reaches past the sides of the box whose background is behind it, or lies
 * above or below that box. Text that a pane within that box clips cannot do so.
 * @param {DOMRect} rect the text's @param {Box} box the text's parent @param {Box} backdropBox */
function overhangs(rect, box, backdropBox) {
  const limit = box.closest((outer) => outer === backdropBox || outer.overflow !== "visible");
  if (limit?.overflow !== "visible") return false;
  const around = rectOf(backdropBox.real);
  return (
    !overlaps(around, rect) || Math.max(around.left - rect.left, rect.right - around.right) > MAX_OVERHANG
  );
}

/** Returns the index of the horizontal band of the page that holds `y`. @param {number} y */
const bandOf = (y) => Math.floor(y / BAND_PIXELS);

/** Files each box under every band of the page's height that it reaches into. @param {Box[]} boxes */
function groupByBand(boxes) {
  const entries = boxes.flatMap((box) => {
    const rect = rectOf(box.real);
    const [first, count] = [bandOf(rect.top), bandOf(rect.bottom) - bandOf(rect.top) + 1];
    if (count > MAX_BANDS) return { band: TALL_BAND, box, rect };
    return Array.from({ length: count }, (_, at) => ({ band: first + at, box, rect }));
  });
  return Map.groupBy(entries, ({ band }) => band);
}

/** An index, by position, of the boxes that may paint a background or a picture. */
export class Backgrounds {
  /** @type {Box[]} */
  boxes = [];
  /** @type {Map<number, {box: Box, rect: DOMRect}[]> | null} */
  bands = null;

  /** Adds a box to the index if it may paint a background or a picture. @param {Box} box */
  add(box) {
    if (box.styled & BACKED || PICTURE.test(box.tag)) this.boxes.push(box);
  }

  /** Returns the indexed boxes that overlap a text's rectangle. @param {DOMRect} text */
  behind(text) {
    const bands = (this.bands ??= groupByBand(this.boxes));
    const near = [TALL_BAND, bandOf(text.top + text.height / 2)].flatMap((band) => bands.get(band) ?? []);
    return near.filter(({ rect }) => overlaps(rect, text)).map(({ box }) => box);
  }

  /** Returns the colour behind a node, or null if it is not plain.
   * @param {Node} node @param {Box} box the node's own box, or its parent's */
  backdropOf(node, box) {
    const { backdrop, backdropBox } = inkOf(box);
    const rect = rectOf(node);
    const isLocal = backdropBox && !/^(?:html|body)$/.test(backdropBox.tag);
    if (!backdrop || (isLocal && overhangs(rect, box, backdropBox))) return null;
    /** Returns whether a box paints by an inset shadow, a border image or a positioned pseudo-element.
     * @param {Box} other */
    const paintsByPseudo = ({ real, style }) =>
      /inset/.test(style.boxShadow) ||
      style.borderImageSource !== "none" ||
      ["::before", "::after"].some((side) => {
        const pseudo = getComputedStyle(real, side);
        const isLayer = pseudo.content !== "none" && /absolute|fixed/.test(pseudo.position);
        return isLayer && (paintsOver(pseudo, backdrop) || pseudo.content.includes("url"));
      });
    const around = box.closest(
      (outer) => outer === backdropBox || (outer.styled & BACKED && paintsByPseudo(outer)),
    );
    if (around && paintsByPseudo(around)) return null;
    const isPainted = this.behind(rect).some(
      (other) =>
        !other.contains(box) &&
        (!isLocal || backdropBox.contains(other)) &&
        (PICTURE.test(other.tag) || paintsOver(other.style, backdrop) || paintsByPseudo(other)),
    );
    return isPainted ? null : backdrop;
  }

  /** Returns whether a faint text can be seen after all.
   * @param {Node} node @param {Box} box the text's parent
   * @param {Box} [plate] the layer whose colour the text has, if it is not an ancestor's background */
  shows(node, box, plate) {
    if (plate) return this.behind(rectOf(node)).some((other) => other !== plate && !other.contains(box));
    const { color, opacity } = inkOf(box);
    // A PDF viewer draws its words on a canvas, and lays a transparent copy over it, which must be kept.
    if (this.behind(rectOf(node)).some(({ tag }) => tag === "canvas")) return true;
    return hasOtherInk(box) || (!isClear(color, opacity) && !this.backdropOf(node, box));
  }
}
