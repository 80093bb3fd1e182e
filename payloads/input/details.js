// Gives the details and boxes of elements, for `inspect element` and for annotated screenshots.
import { elementAt } from "../dom/flat_tree.js";
import { numberFor } from "../refs/numbers.js";
import { readNumbered } from "../refs/twins.js";
import { CONTAINERS } from "../semantics/kinds.js";
import { isSecret } from "../semantics/states.js";
import { mention } from "../snapshot/mention.js";
import { controlsIn } from "../text/parts.js";
import { pointsOn, frameToParentPoint, hitsTarget } from "./aim.js";

const STYLES = `display visibility opacity position z-index overflow pointer-events cursor color
  background-color font-family font-size font-weight margin padding border`.split(/\s+/);
const MARK_COLOURS = ["#c1121f", "#0353a4", "#1b7f3b", "#7b2cbf", "#9c4a00"];

/** @param {Element} el @returns {Api.Box} */
export function boxOf(el) {
  const { x, y, width, height } = Element.prototype.getBoundingClientRect.call(el);
  return { x, y, width, height };
}

/** Returns an element's description, tag, attributes and main computed styles. A secret value is masked.
 * @param {Element} el @returns {Api.Details} */
export function detailsOf(el) {
  const style = getComputedStyle(el);
  /** @param {string} name */
  const attribute = (name) =>
    name === "value" && isSecret(el) ? "***" : (Element.prototype.getAttribute.call(el, name) ?? "");
  return {
    ...mention(el, true),
    tag: `${el.localName}`,
    attributes: Element.prototype.getAttributeNames.call(el).map((name) => [name, attribute(name)]),
    styles: STYLES.map((name) => [name, style.getPropertyValue(name)]),
  };
}

/** Converts boxes from a frame's viewport to this document's. Each has `inside` set to whether it overlaps
 * the frame's viewport.
 * @param {HTMLElement} frame @param {Api.Mark[]} boxes */
export function throughFrame(frame, boxes) {
  return boxes.map((box) => {
    const from = frameToParentPoint(frame, box);
    const to = frameToParentPoint(frame, { x: box.x + box.width, y: box.y + box.height });
    const [x, y] = [Math.min(from.x, to.x), Math.min(from.y, to.y)];
    const inside =
      box.x < frame.clientWidth && box.y < frame.clientHeight && box.x > -box.width && box.y > -box.height;
    return { ...box, x, y, width: Math.abs(to.x - from.x), height: Math.abs(to.y - from.y), inside };
  });
}

/** Returns the box and number of each control that a screenshot would show.
 * @param {boolean} beyondViewport whether to include controls outside the viewport */
export function marks(beyondViewport) {
  return controlsIn(readNumbered().lines).flatMap((control) => {
    const { el, kind } = control;
    // A styled checkbox often shrinks its input to nothing, so its label is marked instead.
    const drawn = (el instanceof HTMLInputElement && boxOf(el).width < 2 && el.labels?.[0]) || el;
    const middle = pointsOn(drawn).next().value;
    const hit = middle && elementAt(middle);
    const box = boxOf(drawn);
    const isShown = middle
      ? CONTAINERS.has(kind) || (hit && hitsTarget(hit, drawn, true))
      : beyondViewport && box.width;
    return isShown ? { ...box, number: numberFor(control), isFrame: kind === "iframe" } : [];
  });
}

/** Draws numbered boxes on a screenshot, and returns the new PNG in base64. It uses an offscreen canvas, so
 * that the page sees nothing of it.
 * @param {string} png in base64
 * @param {Api.Box} shown the area that the screenshot covers, in the marks' coordinates
 * @param {Api.Mark[]} boxes */
export async function drawMarks(png, shown, boxes) {
  const picture = await createImageBitmap(
    new Blob([Uint8Array.from(atob(png), (byte) => byte.charCodeAt(0))]),
  );
  const canvas = new OffscreenCanvas(picture.width, picture.height);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.drawImage(picture, 0, 0);
  context.scale(picture.width / shown.width, picture.width / shown.width);
  context.font = "bold 12px sans-serif";
  for (const { number = 0, width, height, ...at } of boxes) {
    const [x, y] = [at.x - shown.x, at.y - shown.y];
    if (x + width < 0 || y + height < 0) continue;
    const [left, top] = [Math.max(0, x), Math.max(0, y - 11)];
    context.strokeStyle = context.fillStyle = MARK_COLOURS[number % MARK_COLOURS.length];
    context.strokeRect(x, y, width, height);
    context.fillRect(left, top, context.measureText(`${number}`).width + 4, 13);
    context.fillStyle = "white";
    context.fillText(`${number}`, left + 2, top + 11);
  }
  const reader = new FileReader();
  reader.readAsDataURL(await canvas.convertToBlob());
  await new Promise((resolve) => reader.addEventListener("loadend", resolve));
  return String(reader.result).split(",")[1];
}
