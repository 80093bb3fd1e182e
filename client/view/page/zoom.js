// Zooms and pans the picture within its frame, and keeps the place of the last press in sight when a phone's
// keyboard makes the frame smaller.
import { $ } from "./elements.js";

const MAX_ZOOM = 6;
// The place of the last press is kept this far from the frame's edges, as a share of the frame.
const MARGIN = 0.25;

/** The picture's width in pixels, or 0 if it just fits its frame, and the offset of its corner. */
const zoom = { width: 0, x: 0, y: 0 };
/** The place of the last press, in fractions of the picture. */
let pressed = { x: 0, y: 0 };
let frameWidth = 0;

const currentScale = () => Math.max(1, zoom.width / ($("screen").offsetWidth || 1));

/** @param {number} value @param {number} low @param {number} high */
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** Draws the picture, moved as little as is needed for it to fill the frame. */
function draw() {
  const [frame, picture, scale] = [$("frame"), $("screen"), currentScale()];
  zoom.x = clamp(zoom.x, frame.clientWidth - picture.offsetWidth * scale, 0);
  zoom.y = clamp(zoom.y, frame.clientHeight - picture.offsetHeight * scale, 0);
  picture.style.transform = `translate(${zoom.x}px, ${zoom.y}px) scale(${scale})`;
}

export function resetZoom() {
  zoom.width = 0;
  draw();
}

/** Zooms by a factor, so that what was at `from` is then at `to`.
 * @param {number} factor @param {Position} from @param {Position} to */
export function zoomBy(factor, from, to) {
  const frame = $("frame").getBoundingClientRect();
  const before = currentScale();
  const scale = clamp(before * factor, 1, MAX_ZOOM);
  zoom.x = to.clientX - frame.x - ((from.clientX - frame.x - zoom.x) * scale) / before;
  zoom.y = to.clientY - frame.y - ((from.clientY - frame.y - zoom.y) * scale) / before;
  zoom.width = scale > 1 ? scale * $("screen").offsetWidth : 0;
  draw();
}

/** @param {{x: number, y: number}} at */
export function notePress(at) {
  pressed = at;
}

/** Keeps the picture at its present size, even if its frame is about to shrink. */
export function keepInSight() {
  zoom.width = currentScale() * $("screen").offsetWidth;
}

function onResize() {
  const [frame, picture] = [$("frame"), $("screen")];
  // The phone has been turned.
  if (frame.clientWidth !== frameWidth) zoom.width = 0;
  frameWidth = frame.clientWidth;
  const pressedY = pressed.y * picture.offsetHeight * currentScale();
  if ($("keys") === document.activeElement)
    zoom.y =
      clamp(zoom.y + pressedY, MARGIN * frame.clientHeight, (1 - MARGIN) * frame.clientHeight) - pressedY;
  draw();
}

const observer = new ResizeObserver(onResize);
for (const id of ["frame", "screen"]) observer.observe($(id));

// An iPhone's keyboard covers the page and does not make it shorter, so the page follows what is left.
visualViewport?.addEventListener("resize", () => {
  const { height, scale } = /** @type {VisualViewport} */ (visualViewport);
  const isCovered = height * scale < document.documentElement.clientHeight - 1;
  document.body.style.height = isCovered ? `${height * scale}px` : "";
  if (isCovered) scrollTo(0, 0);
});
