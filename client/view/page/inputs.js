// Sends the person's inputs to the session, one at a time so that they arrive in order.
import { call, sleep, view, viewer } from "./calls.js";
import { $ } from "./elements.js";

const ERROR_DISPLAY_MS = 8000;
const RETRY_MS = 500;
// An input that could not be sent for this long is given up, since the page may no longer be as it was seen.
const MAX_DELAY_MS = 15_000;
const NOT_SENT = "The connection was lost, so the page may not have got what you last did. Please check it.";

let clearTimer = 0;

/** Shows, for a few seconds, why something that the person did has failed. @param {string} text */
export function showError(text) {
  $("problem").textContent = text;
  clearTimeout(clearTimer);
  clearTimer = setTimeout(() => ($("problem").textContent = ""), ERROR_DISPLAY_MS);
}

/** @typedef {Record<string, any>} Input one of the inputs of a ControlRequest */

/** @param {Input} input */
const isMotion = (input) => /move|wheel/.test(input.mouse?.kind);

/** Sends an input, and again for a while if that is safe. Returns whether it was taken.
 * @param {Input} input @param {number} deadline */
async function deliver(input, deadline) {
  // An answer names its prompt, so it cannot be taken twice, and it stays right however late it is.
  const isAnswer = !!input.prompt_id;
  for (;;) {
    /** @type {Partial<Problem>} */
    const reply = view.problem?.is_passing
      ? { ...view.problem, may_retry: true }
      : await call("control", input);
    if (!reply.error || isMotion(input)) return !reply.error;
    if (!(isAnswer ? reply.is_passing : reply.may_retry && Date.now() < deadline)) {
      showError(reply.is_passing ? NOT_SENT : reply.error);
      return false;
    }
    await sleep(RETRY_MS);
  }
}

/** @type {Promise<unknown>} */
let previous = Promise.resolve();
/** The last input in the queue, until it is being sent. @type {Input | null} */
let waiting = null;

/** Queues an input for the session, and returns whether it was taken. Queued mouse moves are merged, as are
 * turns of the wheel.
 * @param {Input} given @returns {Promise<boolean>} */
export async function send(given) {
  if (waiting && isMotion(given) && waiting.mouse?.kind === given.mouse.kind) {
    if (given.mouse.wheel)
      for (const axis of ["x", "y"]) given.mouse.wheel[axis] += waiting.mouse.wheel[axis];
    waiting.mouse = given.mouse;
    return true;
  }
  if (!isMotion(given)) $("problem").textContent = "";
  const input = (waiting = { session: view.session, viewer, ...given });
  const deadline = Date.now() + MAX_DELAY_MS;
  const sent = previous.then(() => {
    if (waiting === input) waiting = null;
    return deliver(input, deadline);
  });
  // Mouse moves and turns of the wheel are spaced out, since a shared broker limits the rate of calls.
  previous = isMotion(input) ? sent.then(() => sleep(30)) : sent;
  return sent;
}
