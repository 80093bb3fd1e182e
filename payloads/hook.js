// The isolated world's side of the conversation with causes.js.
import { store } from "./store.js";

/** The answer, or null in a document that causes.js did not reach.
 * @param {"arm" | "disarm" | "pending" | "origin" | "closedRoots"} question @returns {any} */
export function ask(question) {
  let answer = null;
  /** @param {Event} event */
  const hear = (event) => (answer = JSON.parse(/** @type {CustomEvent} */ (event).detail));
  performance.addEventListener(`${store.channel}!`, hear);
  performance.dispatchEvent(new CustomEvent(store.channel, { detail: question }));
  performance.removeEventListener(`${store.channel}!`, hear);
  return answer;
}

/** @returns {Pending} */
export function pending() {
  return ask("pending") ?? { request: "", timer: false, loop: -1, later: -1, busy: true, lively: true };
}
