// What is drawn on a canvas leaves no trace in the DOM, so this tells main_world_link.js of it.

// A canvas that the page drew on this recently, with no action about, is an animation.
const ANIMATED_MS = 1500;

/** Gives a function that says whether the current action has drawn.
 * @param {string} channel @param {import("./causes.js").Hooks} hooks */
export function watchCanvases(channel, { wrap, action }) {
  const { apply } = Reflect;
  const { Element, FocusEvent, performance } = window;
  const { dispatchEvent } = EventTarget.prototype;
  const now = performance.now.bind(performance);
  /** @type {WeakMap<object, {epoch: number, byItself: number}>} */
  const notes = new WeakMap();
  const [noteOf, setNote] = [notes.get.bind(notes), notes.set.bind(notes)];
  let drewFor = -1;

  /** @type {import("./patches.js").Around} */
  function draw(native, self, args) {
    const result = apply(native, self, args);
    let note = noteOf(self);
    if (!note) setNote(self, (note = { epoch: -1, byItself: -1e9 }));
    if (!action.isArmed()) note.byItself = now();
    else if (
      note.epoch !== action.epoch() &&
      (action.isRunning() || action.began() - note.byItself > ANIMATED_MS)
    ) {
      note.epoch = drewFor = action.epoch();
      if (self.canvas instanceof Element)
        apply(dispatchEvent, performance, [new FocusEvent(`${channel}~`, { relatedTarget: self.canvas })]);
    }
    return result;
  }
  for (const name of "clearRect fillRect strokeRect fill stroke fillText drawImage putImageData".split(" "))
    wrap(CanvasRenderingContext2D.prototype, name, draw);
  for (const context of [WebGLRenderingContext, WebGL2RenderingContext])
    wrap(context.prototype, "clear", draw);
  return () => drewFor === action.epoch();
}
