// The isolated world's side of the conversation with causes.js.
import { lifetime, store } from "./store.js";

/** The answer, or null in a document that causes.js did not reach. @param {Event} question
 * @returns {any} */
function answerTo(question) {
  let answer = null;
  /** @param {Event} event */
  const hear = (event) => (answer = JSON.parse(/** @type {CustomEvent} */ (event).detail));
  performance.addEventListener(`${store.channel}!`, hear);
  performance.dispatchEvent(question);
  performance.removeEventListener(`${store.channel}!`, hear);
  return answer;
}

/** @param {"arm" | "disarm" | "pending" | "origin" | "closedRoots" | "slowestTick"} question */
export function ask(question) {
  return answerTo(new CustomEvent(store.channel, { detail: question }));
}

/** Bits of `store.listeners`, by an element's index among all in `root`; null if that is not React's.
 * @param {Element} root @returns {Record<string, number> | null} */
export function handlersIn(root) {
  return answerTo(new FocusEvent(`${store.channel}#`, { relatedTarget: root }));
}

/** All the text of a code editor, if its own interface is in reach.
 * @param {Element} editor @returns {string | null} */
export function modelTextOf(editor) {
  return answerTo(new FocusEvent(`${store.channel}=`, { relatedTarget: editor }));
}

/** @returns {Pending} */
export function pending() {
  return (
    ask("pending") ?? { request: "", poll: "", timer: false, loop: -1, later: -1, busy: true, lively: true }
  );
}

/** @type {((canvas: Element) => unknown)[]} */
const drawingListeners = [];

/** Tells of a canvas that has been drawn on since the action began, and not by a loop from before.
 * @param {(canvas: Element) => unknown} listener */
export function onDrawing(listener) {
  drawingListeners.push(listener);
}

/** @param {string} channel the name under which causes.js listens */
export function connect(channel) {
  store.channel = channel;
  // The session has let go of the tab. A step that was cut off must not go on guarding its input.
  performance.addEventListener(`${channel}-`, () => globalThis.browserdStop?.abort(), { signal: lifetime });
  performance.addEventListener(
    `${channel}~`,
    (event) => {
      const { relatedTarget } = /** @type {FocusEvent} */ (event);
      if (relatedTarget instanceof Element) for (const listener of drawingListeners) listener(relatedTarget);
    },
    { signal: lifetime },
  );
}
