// Reports drawing on a canvas to the isolated world, since it leaves no trace in the DOM.

// A canvas counts as an animation if the page drew on it this soon before the action began.
const ANIMATED_MS = 1500;

/** Hooks the drawing calls of canvases. Returns a function that says whether the current action has drawn.
 * `action.epoch()` is the action's serial number, `isArmed()` says that it is under way, and `isRunning()`
 * that it caused the code which is running now.
 * @param {string} channel @param {import("./causes.js").Hooks} hooks */
export function watchCanvases(channel, { wrap, action }) {
  const { apply } = Reflect;
  const { Element, FocusEvent, performance } = window;
  const { dispatchEvent } = EventTarget.prototype;
  const now = performance.now.bind(performance);
  /** @type {WeakMap<object, {epoch: number, lastDrawnByPageAt: number}>} */
  const notes = new WeakMap();
  const [noteOf, setNote] = [notes.get.bind(notes), notes.set.bind(notes)];
  let lastDrawingEpoch = -1;

  /** Makes a drawing call, and reports the canvas once for each action, unless it is only animating.
   * @type {import("./patches.js").Around} */
  function draw(native, self, args) {
    const result = apply(native, self, args);
    let note = noteOf(self);
    if (!note) setNote(self, (note = { epoch: -1, lastDrawnByPageAt: -1e9 }));
    if (!action.isArmed()) note.lastDrawnByPageAt = now();
    else if (
      note.epoch !== action.epoch() &&
      (action.isRunning() || action.began() - note.lastDrawnByPageAt > ANIMATED_MS)
    ) {
      note.epoch = lastDrawingEpoch = action.epoch();
      // Both worlds see events on `performance`, and a FocusEvent's `relatedTarget` can carry an element.
      if (self.canvas instanceof Element)
        apply(dispatchEvent, performance, [new FocusEvent(`${channel}~`, { relatedTarget: self.canvas })]);
    }
    return result;
  }
  for (const name of "clearRect fillRect strokeRect fill stroke fillText drawImage putImageData".split(" "))
    wrap(CanvasRenderingContext2D.prototype, name, draw);
  for (const context of [WebGLRenderingContext, WebGL2RenderingContext])
    wrap(context.prototype, "clear", draw);
  return () => lastDrawingEpoch === action.epoch();
}
