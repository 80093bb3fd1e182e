// Finds text that has the colour of a plate: a plain, opaque layer that a positioned box lays behind its
// content, as a child or as a pseudo-element.
//
// A box's `words` counts the visible texts in it. Its `styled` has the bit BACKED if some rule may give it a
// background, and FADES if one may give it an opacity or a filter.
import { BACKED, FADES } from "../dom/stylesheets.js";
import { Box } from "./box.js";
import { colorOf, looksTheSame } from "./colors.js";
import { inkOf } from "./legibility.js";
import { isWithin, rectOf } from "./regions.js";

/** @typedef {{color: number[], region: import("./regions.js").Region, box: Box}} Plate */

/** Returns the colour of a style that fills its box with one opaque colour, and otherwise null.
 * @param {CSSStyleDeclaration} style @param {Box} host */
function plainColorOf(style, host) {
  const color = colorOf(style.backgroundColor);
  const effects = [style.backgroundImage, style.transform, style.scale, style.translate, style.clipPath];
  if (color[3] < 1 || style.opacity !== "1" || effects.some((effect) => effect !== "none")) return null;
  // A layer below zero may be hidden under the background of an element further out.
  const isContained = host.style.zIndex !== "auto" || host.style.isolation === "isolate";
  // With a negative z-index and no stacking context on its host, the layer may be hidden behind an ancestor's
  // background (`backdropBox`).
  return parseInt(style.zIndex) < 0 && !isContained && inkOf(host).backdropBox ? null : color;
}

/** Returns the plates among a box's empty, absolutely positioned children and pseudo-elements.
 * @param {Box} host @returns {Plate[]} */
function platesOf(host) {
  const children = host.boxes().flatMap((box) => {
    const isLayer = box.isSeen && box.position === "absolute" && box.styled & BACKED && !box.children.length;
    const color = isLayer && plainColorOf(box.style, host);
    return color ? { color, region: rectOf(box.real), box } : [];
  });
  const pseudos = (host.styled & BACKED ? ["::before", "::after"] : []).flatMap((side) => {
    const style = getComputedStyle(host.real, side);
    const isLayer = style.content === '""' && style.position === "absolute" && style.display !== "none";
    const color = isLayer && style.visibility === "visible" && plainColorOf(style, host);
    if (!color) return [];
    const { x, y } = rectOf(host.real);
    const [left, top] = [x + parseFloat(style.left), y + parseFloat(style.top)];
    const [right, bottom] = [left + parseFloat(style.width), top + parseFloat(style.height)];
    return { color, region: { left, top, right, bottom }, box: host };
  });
  return [...children, ...pseudos];
}

/** Returns whether a box may have a background or a filter of its own, which could make its text readable.
 * @param {Box} box */
function mayShowItsText({ style, styled }) {
  return !!(styled & BACKED) || (!!(styled & FADES) && style.filter !== "none");
}

/** Returns the texts in a box that lie wholly on its only plate, and have that plate's colour.
 * @param {Box} host @returns {{box: Box, child: Text, plate: Box}[]} */
export function textsLostOnPlate(host) {
  const plates = host.words && host.position !== "static" ? platesOf(host) : [];
  if (plates.length !== 1) return [];
  const [{ color, region, box: plate }] = plates;
  const found = [];
  const boxes = [host];
  for (const box of boxes) {
    const isAlike = looksTheSame(inkOf(box).color, color);
    const isPlain =
      isAlike && box.style.textShadow === "none" && !parseFloat(box.style.webkitTextStrokeWidth);
    for (const child of box.children) {
      if (child instanceof Box && child.words && !mayShowItsText(child)) boxes.push(child);
      else if (isPlain && child instanceof Text && /\S/.test(child.data) && isWithin(rectOf(child), region))
        found.push({ box, child, plate });
    }
  }
  return found;
}
