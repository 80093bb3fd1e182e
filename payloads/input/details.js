// What `inspect element` and screenshots need to know of elements.
import { elementAt } from "../dom/flat_tree.js";
import { numberFor } from "../refs/numbers.js";
import { readNumbered } from "../refs/twins.js";
import { CONTAINERS } from "../semantics/kinds.js";
import { isSecret } from "../semantics/states.js";
import { mention } from "../snapshot/mention.js";
import { controlsIn } from "../text/parts.js";
import { pointsOn, project, reaches } from "./aim.js";

const STYLES = `display visibility opacity position z-index overflow pointer-events cursor color
  background-color font-family font-size font-weight margin padding border`.split(/\s+/);
const MARK_COLOURS = ["#c1121f", "#0353a4", "#1b7f3b", "#7b2cbf", "#9c4a00"];

/** @param {Element} el @returns {Api.Box} */
export function boxOf(el) {
  const { x, y, width, height } = Element.prototype.getBoundingClientRect.call(el);
  return { x, y, width, height };
}

/** @param {Element} el @returns {Api.Details} */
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

/** Boxes in a frame's viewport, as they lie in this document's. Those outside the frame are null.
 * @param {HTMLElement} frame @param {Api.Mark[]} boxes */
export function throughFrame(frame, boxes) {
  return boxes.map((box) => {
    const from = project(frame, box);
    const to = project(frame, { x: box.x + box.width, y: box.y + box.height });
    const [x, y] = [Math.min(from.x, to.x), Math.min(from.y, to.y)];
    const inside =
      box.x < frame.clientWidth && box.y < frame.clientHeight && box.x > -box.width && box.y > -box.height;
    return { ...box, x, y, width: Math.abs(to.x - from.x), height: Math.abs(to.y - from.y), inside };
  });
}

/** The controls that a picture shows, numbered. @param {boolean} beyond the viewport too */
export function marks(beyond) {
  return controlsIn(readNumbered().lines).flatMap((control) => {
    const { el, kind } = control;
    const drawn = (el instanceof HTMLInputElement && boxOf(el).width < 2 && el.labels?.[0]) || el;
    const middle = pointsOn(drawn).next().value;
    const hit = middle && elementAt(middle);
    const box = boxOf(drawn);
    const shows = middle ? CONTAINERS.has(kind) || (hit && reaches(hit, drawn, true)) : beyond && box.width;
    return shows ? { ...box, number: numberFor(control), isFrame: kind === "iframe" } : [];
  });
}

/** Draws on a picture, so that the page sees nothing of it.
 * @param {string} png in base64 @param {Api.Box} shown what it shows, in the marks' coordinates
 * @param {Api.Mark[]} boxes */
export async function drawMarks(png, shown, boxes) {
  const picture = await createImageBitmap(
    new Blob([Uint8Array.from(atob(png), (byte) => byte.charCodeAt(0))]),
  );
  const canvas = new OffscreenCanvas(picture.width, picture.height);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.drawImage(picture, 0, 0);
  pen.scale(picture.width / shown.width, picture.width / shown.width);
  pen.font = "bold 12px sans-serif";
  for (const { number = 0, width, height, ...at } of boxes) {
    const [x, y] = [at.x - shown.x, at.y - shown.y];
    if (x + width < 0 || y + height < 0) continue;
    const [left, top] = [Math.max(0, x), Math.max(0, y - 11)];
    pen.strokeStyle = pen.fillStyle = MARK_COLOURS[number % MARK_COLOURS.length];
    pen.strokeRect(x, y, width, height);
    pen.fillRect(left, top, pen.measureText(`${number}`).width + 4, 13);
    pen.fillStyle = "white";
    pen.fillText(`${number}`, left + 2, top + 11);
  }
  const url = new FileReader();
  url.readAsDataURL(await canvas.convertToBlob());
  await new Promise((resolve) => url.addEventListener("loadend", resolve));
  return String(url.result).split(",")[1];
}
