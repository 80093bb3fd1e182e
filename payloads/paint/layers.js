// Says which boxes are painted over which, by the stacking order of CSS.
import { BACKED, FADES } from "../dom/stylesheets.js";
import { colorOf } from "./colors.js";
import { isInTopLayer } from "./placement.js";
import { isWithin, rectOf } from "./regions.js";

/** @typedef {import("./box.js").Box} Box */

// A layer that is more transparent than this dims nothing.
const MIN_TINT = 0.1;
// A scrollbar may take this much of the window.
const SCROLLBAR_PIXELS = 20;
// What is not positioned lies between the negative layers and the rest.
const IN_FLOW_Z_INDEX = -0.5;

/** Returns whether a box's styles make it a CSS stacking context, whose content is painted as a unit.
 * @param {Box} box */
function isStackingContext({ style, position, parent }) {
  const takesIndex = position !== "static" || /flex|grid/.test(parent?.style.display ?? "");
  return (
    (takesIndex && style.zIndex !== "auto") ||
    position === "fixed" ||
    position === "sticky" ||
    style.opacity !== "1" ||
    style.isolation === "isolate" ||
    [style.transform, style.translate, style.scale, style.filter, style.backdropFilter].some(
      (value) => value !== "none",
    ) ||
    /transform|opacity/.test(style.willChange) ||
    /paint|layout|strict|content/.test(style.contain)
  );
}

/** @type {WeakMap<Box, Box[]>} */
const contexts = new WeakMap();

/** Returns the stacking contexts that a box is in, or is, from the outermost.
 * @param {Box | null} box
 * @returns {Box[]} */
function contextsOf(box) {
  if (!box?.parent) return [];
  let found = contexts.get(box);
  if (!found) {
    const outer = contextsOf(box.parent);
    found = isInTopLayer(box) ? [box] : isStackingContext(box) ? [...outer, box] : outer;
    contexts.set(box, found);
  }
  return found;
}

/** Returns a box's stacking contexts, and then its nearest positioned ancestor (or itself) within the
 * innermost. @param {Box} box */
function layersOf(box) {
  const outer = contextsOf(box);
  const positioned = box.closest((ancestor) => ancestor === outer.at(-1) || ancestor.position !== "static");
  return positioned && positioned !== outer.at(-1) ? [...outer, positioned] : outer;
}

/** Returns a layer's effective z-index. No layer means content in normal flow.
 * @param {Box | undefined} layer */
function zIndexOf(layer) {
  if (!layer) return IN_FLOW_Z_INDEX;
  return isInTopLayer(layer) ? Infinity : parseInt(layer.style.zIndex) || 0;
}

/** Returns whether `box` is painted over `other`. At the same z-index, the later in the markup (by `serial`)
 * is on top. @param {Box} box @param {Box} other */
export function isAbove(box, other) {
  const [layers, otherLayers] = [layersOf(box), layersOf(other)];
  let at = 0;
  while (at < layers.length && layers[at] === otherLayers[at]) at++;
  const [level, otherLevel] = [zIndexOf(layers[at]), zIndexOf(otherLayers[at])];
  if (level !== otherLevel) return level > otherLevel;
  return (layers[at] ?? box).serial > (otherLayers[at] ?? other).serial;
}

/** Returns how much a style dims what is under it, from 0 to 1. @param {CSSStyleDeclaration} style */
function tintOf(style) {
  const tint = colorOf(style.backgroundColor)[3] * Number(style.opacity);
  return style.backdropFilter === "none" ? tint : Math.max(tint, MIN_TINT);
}

/** Returns how opaque a box is, from 0 to 1, if it is a scrim: an overlay that dims the whole page and blocks
 * the pointer, as behind a modal. The box or one of its pseudo-elements may draw it. Returns 0 for any other
 * box. @param {Box} box */
export function scrimTint(box) {
  const { real, style, styled, position } = box;
  // Skip a box to which no rule may give a background, an opacity or a filter.
  if (!(styled & (BACKED | FADES)) || (position !== "fixed" && position !== "absolute")) return 0;
  const { clientWidth, scrollHeight } = document.documentElement;
  // An absolute box must cover the whole document. One that covers only the top is tinting a picture.
  const bottom = position === "fixed" ? innerHeight : scrollHeight - scrollY;
  const inside = {
    left: SCROLLBAR_PIXELS,
    top: 1,
    right: clientWidth - SCROLLBAR_PIXELS,
    bottom: bottom - SCROLLBAR_PIXELS,
  };
  const covers = isWithin(inside, rectOf(real));
  if (position === "absolute" && !covers) return 0;
  const pseudos = ["::before", "::after"]
    .map((side) => getComputedStyle(real, side))
    .filter(
      (layerStyle) =>
        layerStyle.content !== "none" &&
        (covers || layerStyle.position === "fixed") &&
        parseFloat(layerStyle.width) >= inside.right &&
        parseFloat(layerStyle.height) >= innerHeight - SCROLLBAR_PIXELS,
    );
  const coveringStyles = [...(covers ? [style] : []), ...pseudos].filter(
    (layerStyle) => layerStyle.pointerEvents !== "none",
  );
  const tint = Math.max(0, ...coveringStyles.map(tintOf));
  return tint >= MIN_TINT && zIndexOf(layersOf(box)[0]) >= 0 ? tint : 0;
}
