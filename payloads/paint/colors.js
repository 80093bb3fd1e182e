// Parses and compares colours. A colour is a list of red, green and blue from 0 to 255, and an alpha from 0 to 1.

const MAX_CACHED = 2000;
// Two colours that are this close on every channel look the same.
const MAX_UNSEEN_DIFFERENCE = 10;

/** @type {Map<string, number[]>} */
const cache = new Map();

/** Converts a colour of any space to RGBA, by drawing it on a canvas. @param {string} value */
function colorByDrawing(value) {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  if (!canvas) return [0, 0, 0, 1];
  canvas.fillStyle = value;
  canvas.fillRect(0, 0, 1, 1);
  const [red, green, blue, alpha] = canvas.getImageData(0, 0, 1, 1).data;
  return [red, green, blue, alpha / 255];
}

/** Parses a CSS colour, with a cache. @param {string} value a computed colour */
export function colorOf(value) {
  let color = cache.get(value);
  if (!color) {
    const [red, green, blue, alpha = 1] =
      /^rgba?\((.*)\)$/.exec(value)?.[1].split(",").map(Number) ?? colorByDrawing(value);
    if (cache.size > MAX_CACHED) cache.clear();
    cache.set(value, (color = [red, green, blue, alpha]));
  }
  return color;
}

/** Returns the colour that results when `top` is drawn over the opaque colour `under`.
 * @param {number[]} top @param {number[]} under
 * @param {number} opacity */
export function blend(top, under, opacity) {
  const alpha = top[3] * opacity;
  return under.map((channel, at) => (at < 3 ? channel + alpha * (top[at] - channel) : 1));
}

/** @param {number[]} first @param {number[]} second */
export function looksTheSame(first, second) {
  return first.every((channel, at) => Math.abs(channel - second[at]) <= MAX_UNSEEN_DIFFERENCE);
}

/** Returns whether a colour is too transparent to show against any background.
 * @param {number[]} color @param {number} opacity */
export function isClear(color, opacity) {
  return color[3] * opacity * 255 <= MAX_UNSEEN_DIFFERENCE;
}
