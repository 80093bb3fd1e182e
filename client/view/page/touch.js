// Turns touches into mouse input for the page. Two fingers zoom and pan the picture itself.
import { view } from "./calls.js";
import { $ } from "./elements.js";
import { sendMouse } from "./mouse.js";
import { zoomBy } from "./zoom.js";

const HOLD_MS = 400;
const TAP_PIXELS = 10;
const LEFT = { button: "left", clicks: 1 };

/** What the current touch is doing. It is a tap if it ends while "undecided". A long press begins "dragging".
 * "zooming" is also set when a finger lifts, so that the remaining fingers send nothing to the page.
 * @type {"undecided" | "scrolling" | "dragging" | "zooming"} */
let gesture = "undecided";
/** @type {Position} */
let start = { clientX: 0, clientY: 0 };
/** @type {Position[]} */
let previous = [];
let holdTimer = 0;

/** @param {TouchList} touches @returns {Position[]} */
const positionsOf = (touches) => Array.from(touches, ({ clientX, clientY }) => ({ clientX, clientY }));
/** @param {Position[]} positions */
const distanceBetween = ([a, b]) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

/** @param {Position[]} positions @returns {Position} */
const middleOf = ([a, b]) => ({ clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 });

/** @param {Position[]} current */
function pinch(current) {
  zoomBy(distanceBetween(current) / (distanceBetween(previous) || 1), middleOf(previous), middleOf(current));
}

/** Sends a finger's movement to the page as a turn of the wheel. @param {Position} current */
function swipe(current) {
  // This is the number of the remote page's CSS pixels to one pixel of the picture as it is displayed.
  const pixels = Number(view.state?.page_width) / $("screen").getBoundingClientRect().width;
  const wheel = {
    x: (previous[0].clientX - current.clientX) * pixels,
    y: (previous[0].clientY - current.clientY) * pixels,
  };
  sendMouse("wheel", start, { wheel });
}

/** Handles a type of touch event on the picture, and records the touches for the next event.
 * @param {"touchstart" | "touchmove" | "touchend" | "touchcancel"} type
 * @param {(now: Position[]) => void} handle */
function onTouch(type, handle) {
  /** @param {TouchEvent} event */
  const listener = (event) => {
    // Otherwise the browser would add mouse events of its own.
    if (event.cancelable) event.preventDefault();
    const current = positionsOf(event.touches);
    handle(current);
    previous = current;
  };
  $("frame").addEventListener(type, listener, { passive: false });
}

/** Cancels the long-press timer, and releases the mouse button if a drag is under way. */
function release() {
  clearTimeout(holdTimer);
  if (gesture === "dragging") sendMouse("up", previous[0], LEFT);
}

onTouch("touchstart", (current) => {
  if (current.length > 1) {
    release();
    gesture = "zooming";
    return;
  }
  gesture = "undecided";
  start = current[0];
  holdTimer = setTimeout(() => {
    gesture = "dragging";
    navigator.vibrate?.(20);
    sendMouse("down", start, LEFT);
  }, HOLD_MS);
});
onTouch("touchmove", (current) => {
  if (gesture === "undecided" && distanceBetween([start, current[0]]) > TAP_PIXELS) {
    clearTimeout(holdTimer);
    gesture = "scrolling";
  }
  if (gesture === "scrolling") swipe(current[0]);
  else if (gesture === "dragging") sendMouse("move", current[0], { button: "left" });
  else if (gesture === "zooming" && current.length > 1 && previous.length > 1) pinch(current);
});
onTouch("touchend", () => {
  release();
  const box = $("screen").getBoundingClientRect();
  if (gesture === "undecided" && start.clientX < box.right && start.clientY < box.bottom)
    for (const kind of /** @type {const} */ (["down", "up"])) sendMouse(kind, start, LEFT);
  gesture = "zooming";
});
onTouch("touchcancel", () => {
  release();
  gesture = "zooming";
});
