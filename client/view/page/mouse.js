// Sends the person's mouse events on the session's picture (`#screen`) to the remote page.
import { view } from "./calls.js";
import { $ } from "./elements.js";
import { send } from "./inputs.js";
import { focusPage, heldKeys } from "./keyboard.js";
import { notePress } from "./zoom.js";

const BUTTONS = ["left", "middle", "right"];
const LINE_PIXELS = 40;

/** Sends a mouse event at a point of the picture, given to the session as fractions of its size. It does
 * nothing unless the person has control.
 * @param {MouseKind} kind @param {Position} position @param {object} rest */
export function sendMouse(kind, { clientX, clientY }, rest = {}) {
  const box = $("screen").getBoundingClientRect();
  const at = { x: (clientX - box.x) / box.width, y: (clientY - box.y) / box.height };
  if (!view.state?.yours || !box.width) return;
  if (kind === "down") {
    notePress(at);
    focusPage();
  }
  send({ mouse: { kind, at, ...rest } });
}

/** Sends a DOM mouse event to the session, with its button, click count and modifiers.
 * @param {MouseKind} kind @param {MouseEvent} event @param {object} rest */
function forwardMouseEvent(kind, event, rest = {}) {
  if (!view.state?.yours) return;
  event.preventDefault();
  const button = kind === "down" || kind === "up" ? BUTTONS[event.button] : event.buttons & 1 ? "left" : "";
  sendMouse(kind, event, { button, clicks: event.detail, modifiers: heldKeys(event), ...rest });
}

let isPressed = false;
$("screen").addEventListener("mousedown", (event) => {
  isPressed = true;
  forwardMouseEvent("down", event);
});
// A drag may leave the picture before it ends.
addEventListener(
  "mousemove",
  (event) => (isPressed || event.target === $("screen")) && forwardMouseEvent("move", event),
);
addEventListener("mouseup", (event) => {
  if (isPressed) forwardMouseEvent("up", event);
  isPressed = false;
});
$("screen").addEventListener(
  "wheel",
  (event) => {
    // A `deltaMode` other than 0 means that the deltas are not in pixels. They are then taken to be in lines.
    const unit = event.deltaMode ? LINE_PIXELS : 1;
    forwardMouseEvent("wheel", event, { wheel: { x: unit * event.deltaX, y: unit * event.deltaY } });
  },
  { passive: false },
);
$("screen").addEventListener("contextmenu", (event) => view.state?.yours && event.preventDefault());
