// Makes fingers work a page that expects a mouse. Two of them zoom and move the picture itself.
import { view } from "./calls.js";
import { $ } from "./elements.js";
import { point } from "./mouse.js";

const HOLD_MS = 400;
const TAP_PIXELS = 10;
const MOST_ZOOM = 6;
const LEFT = { button: "left", clicks: 1 };

/** @typedef {{clientX: number, clientY: number}} Place */

const zoom = { scale: 1, x: 0, y: 0 };
/** @type {"undecided" | "scrolling" | "dragging" | "zooming"} */
let gesture = "undecided";
/** @type {Place} */
let start = { clientX: 0, clientY: 0 };
/** @type {Place[]} */
let last = [];
let holding = 0;

/** @param {TouchList} touches @returns {Place[]} */
const placesOf = (touches) => Array.from(touches, ({ clientX, clientY }) => ({ clientX, clientY }));
/** @param {Place[]} places */
const spanOf = ([a, b]) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);

/** Keeps under the fingers what was under them. @param {Place[]} now */
function pinch(now) {
  const [frame, picture] = [$("frame").getBoundingClientRect(), $("screen")];
  const scale = Math.min(MOST_ZOOM, Math.max(1, (zoom.scale * spanOf(now)) / (spanOf(last) || 1)));
  /** @param {"x" | "y"} axis @param {"clientX" | "clientY"} side @param {number} spare */
  const offset = (axis, side, spare) => {
    const [before, after] = [last, now].map(([a, b]) => (a[side] + b[side]) / 2 - frame[axis]);
    return Math.min(0, Math.max(spare, after - ((before - zoom[axis]) * scale) / zoom.scale));
  };
  zoom.x = offset("x", "clientX", frame.width - picture.offsetWidth * scale);
  zoom.y = offset("y", "clientY", frame.height - picture.offsetHeight * scale);
  zoom.scale = scale;
  picture.style.transform = `translate(${zoom.x}px, ${zoom.y}px) scale(${scale})`;
}

/** @param {Place} now */
function swipe(now) {
  const pixels = Number(view.state?.page_width) / $("screen").getBoundingClientRect().width;
  const wheel = { x: (last[0].clientX - now.clientX) * pixels, y: (last[0].clientY - now.clientY) * pixels };
  point("wheel", start, { wheel });
}

/** @param {"touchstart" | "touchmove" | "touchend" | "touchcancel"} type
 * @param {(now: Place[]) => void} handle */
function on(type, handle) {
  /** @param {TouchEvent} event */
  const listener = (event) => {
    // Otherwise the browser would add mouse events of its own.
    if (event.cancelable) event.preventDefault();
    const now = placesOf(event.touches);
    handle(now);
    last = now;
  };
  $("frame").addEventListener(type, listener, { passive: false });
}

function release() {
  clearTimeout(holding);
  if (gesture === "dragging") point("up", last[0], LEFT);
}

on("touchstart", (now) => {
  if (now.length > 1) {
    release();
    gesture = "zooming";
    return;
  }
  [gesture, start] = ["undecided", now[0]];
  holding = setTimeout(() => {
    gesture = "dragging";
    navigator.vibrate?.(20);
    point("down", start, LEFT);
  }, HOLD_MS);
});
on("touchmove", (now) => {
  if (gesture === "undecided" && spanOf([start, now[0]]) > TAP_PIXELS) {
    clearTimeout(holding);
    gesture = "scrolling";
  }
  if (gesture === "scrolling") swipe(now[0]);
  else if (gesture === "dragging") point("move", now[0], { button: "left" });
  else if (gesture === "zooming" && now.length > 1 && last.length > 1) pinch(now);
});
on("touchend", () => {
  release();
  const box = $("screen").getBoundingClientRect();
  if (gesture === "undecided" && start.clientX < box.right && start.clientY < box.bottom)
    for (const kind of /** @type {const} */ (["down", "up"])) point(kind, start, LEFT);
  gesture = "zooming";
});
on("touchcancel", () => {
  release();
  gesture = "zooming";
});
