// Passes the mouse on to the page.
import { send, view } from "./calls.js";
import { $ } from "./elements.js";
import { heldKeys } from "./keyboard.js";

const BUTTONS = ["left", "middle", "right"];
const LINE_PIXELS = 40;

/** @param {MouseKind} kind @param {{clientX: number, clientY: number}} place @param {object} rest */
export function point(kind, { clientX, clientY }, rest = {}) {
  const box = $("screen").getBoundingClientRect();
  const at = { x: (clientX - box.x) / box.width, y: (clientY - box.y) / box.height };
  if (view.state?.yours && box.width) send({ mouse: { kind, at, ...rest } });
}

/** @param {MouseKind} kind @param {MouseEvent} event @param {object} rest */
function pass(kind, event, rest = {}) {
  if (!view.state?.yours) return;
  event.preventDefault();
  const button = kind === "down" || kind === "up" ? BUTTONS[event.button] : event.buttons & 1 ? "left" : "";
  point(kind, event, { button, clicks: event.detail, modifiers: heldKeys(event), ...rest });
}

let pressing = false;
$("screen").addEventListener("mousedown", (event) => {
  pressing = true;
  $("keys").focus({ preventScroll: true });
  pass("down", event);
});
// A drag may leave the picture before it ends.
addEventListener("mousemove", (event) => (pressing || event.target === $("screen")) && pass("move", event));
addEventListener("mouseup", (event) => {
  if (pressing) pass("up", event);
  pressing = false;
});
$("screen").addEventListener(
  "wheel",
  (event) => {
    const unit = event.deltaMode ? LINE_PIXELS : 1;
    pass("wheel", event, { wheel: { x: unit * event.deltaX, y: unit * event.deltaY } });
  },
  { passive: false },
);
$("screen").addEventListener("contextmenu", (event) => view.state?.yours && event.preventDefault());
