// Names a patch of solid colour by that colour.
import { likeSiblings } from "./kinds.js";
import { elementsIn, fillOf, pixels, shapeOf } from "./shapes.js";

const [MIN_SWATCH_PIXELS, MAX_SWATCH_PIXELS] = [10, 80];
// A smaller patch that is no control is a bullet or a status dot.
const MIN_SAMPLE_PIXELS = 16;
const MAX_PARTS = 8;
const MAX_PEERS_EACH_WAY = 3;
const MIN_PALETTE_COLORS = 3;

/** Returns a colour as `#rrggbb`, with two more digits if it is translucent. @param {number[]} color */
function hexOf([red, green, blue, alpha]) {
  const channels = alpha < 1 ? [red, green, blue, alpha * 255] : [red, green, blue];
  return `#${channels.map((channel) => Math.round(channel).toString(16).padStart(2, "0")).join("")}`;
}

/** Returns the topmost colour that fills most of a small element with no text or picture, or "".
 * @param {Element} el */
function patchColorOf(el) {
  if (!(el instanceof HTMLElement) || el.textContent.trim() || el.querySelector("img")) return "";
  const whole = shapeOf(el);
  if (Math.min(whole.width, whole.height) < MIN_SWATCH_PIXELS || whole.height > MAX_SWATCH_PIXELS) return "";
  /** @type {Element[]} */
  const parts = [el];
  let color = "";
  for (const part of parts) {
    const { width, height, style } = shapeOf(part);
    if (width * height < 0.4 * whole.width * whole.height || style.maskImage !== "none") continue;
    const fill = style.backgroundImage === "none" && pixels(style.opacity) ? fillOf(style) : null;
    if (fill) color = hexOf(fill);
    if (parts.length < MAX_PARTS && part instanceof HTMLElement) parts.push(...elementsIn(part));
  }
  return color;
}

/** Returns the colour of a control that is one of a palette, or "". The dots of a carousel are patches too,
 * but they have only two colours. @param {Element} el */
export function swatchColorOf(el) {
  const member = el.parentElement?.childElementCount === 1 ? el.parentElement : el;
  const own = likeSiblings(member).length ? patchColorOf(el) : "";
  if (!own) return "";
  const colors = new Set([own]);
  for (const side of /** @type {const} */ (["previousElementSibling", "nextElementSibling"])) {
    let peer = member[side];
    for (let count = 0; peer && count < MAX_PEERS_EACH_WAY; count++, peer = peer[side])
      colors.add(patchColorOf(peer) || own);
  }
  return colors.size >= MIN_PALETTE_COLORS ? own : "";
}

/** Returns the colour of a control that shows nothing but a sample, or "". @param {Element} el */
export function sampleColorIn(el) {
  const part = el.querySelector("[style*=background]") ?? el;
  return patchColorOf(el) && sampleColorOf({ el: part, inline: part.getAttribute("style") });
}

/** Returns the colour of an empty square that stands alone as a sample of it, or "". A colour that is data,
 * and not part of the design, is set in the element's own style.
 * @param {{el: Element, inline?: string | null}} box */
export function sampleColorOf({ el, inline }) {
  if (!inline?.includes("background") || el.firstChild) return "";
  const { width, height } = shapeOf(el);
  if (height < MIN_SAMPLE_PIXELS || width < height || width > 2 * height) return "";
  const isOneOfMany = likeSiblings(el).some((other) => !other.firstChild);
  return isOneOfMany ? "" : patchColorOf(el);
}
