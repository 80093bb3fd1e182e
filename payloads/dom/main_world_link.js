// Sends questions from the isolated world to main_world/causes.js, by synchronous DOM events.
//
// The events are dispatched on `performance`, because both worlds see it and `document.open()` leaves its
// listeners alone. Their type is the secret `store.channel` plus a suffix: none for a command, `#` for
// React's handlers, `=` for an editor's text, `!` for an answer, `~` for a canvas that was drawn on, and `-`
// for detaching. A FocusEvent is used only because its `relatedTarget` can carry an element between worlds.
import { lifetime, store } from "./store.js";

/** Dispatches a question and returns its answer, or null in a document that causes.js did not reach.
 * @param {Event} question
 * @returns {any} */
function answerTo(question) {
  let answer = null;
  /** @param {Event} event */
  const onAnswer = (event) => (answer = JSON.parse(/** @type {CustomEvent} */ (event).detail));
  performance.addEventListener(`${store.channel}!`, onAnswer);
  performance.dispatchEvent(question);
  performance.removeEventListener(`${store.channel}!`, onAnswer);
  return answer;
}

/** Runs one of the commands of causes.js and returns its result, or null if causes.js is absent.
 * @param {"arm" | "disarm" | "pending" | "rulesEdited" | "origin" | "closedRoots" | "slowestTick"} question */
export function askMainWorld(question) {
  return answerTo(new CustomEvent(store.channel, { detail: question }));
}

/** Returns the listener bits in React's props, by each element's index among all in `root`. Returns null if
 * `root` is not React's. @param {Element} root @returns {Record<string, number> | null} */
export function handlersIn(root) {
  return answerTo(new FocusEvent(`${store.channel}#`, { relatedTarget: root }));
}

/** Returns all the text of a code editor, or null if the editor's JavaScript API cannot be reached.
 * @param {Element} editor @returns {string | null} */
export function modelTextOf(editor) {
  return answerTo(new FocusEvent(`${store.channel}=`, { relatedTarget: editor }));
}

/** Returns the timers and requests that are pending. Without causes.js, the page is taken to be busy.
 * @returns {Pending} */
export function pending() {
  return (
    askMainWorld("pending") ?? {
      request: "",
      poll: "",
      timer: false,
      loop: -1,
      later: -1,
      busy: true,
      lively: true,
    }
  );
}

/** @type {((canvas: Element) => unknown)[]} */
const drawingListeners = [];

/** Registers a listener for each canvas that is drawn on during an action. A canvas that was already
 * animating is reported only if the action's own code draws on it.
 * @param {(canvas: Element) => unknown} listener */
export function onDrawing(listener) {
  drawingListeners.push(listener);
}

/** Stores the channel's name, and listens for the events that causes.js sends unasked.
 * @param {string} channel the name under which causes.js listens */
export function connect(channel) {
  store.channel = channel;
  // When the session detaches from the tab, remove all our listeners, so that an interrupted step does not go
  // on blocking input.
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
