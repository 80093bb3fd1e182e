// The calls to the view's server, and what the page knows from them.
import { $ } from "./elements.js";

const PROBLEM_MS = 6000;

export const view = {
  session: "",
  /** Null while the session is not being watched. @type {Watched | null} */
  state: null,
};

// It is stored only while the page is away, so that a duplicated tab gets one of its own.
export const viewer =
  sessionStorage.getItem("viewer") ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
sessionStorage.removeItem("viewer");
addEventListener("pagehide", () => sessionStorage.setItem("viewer", viewer));

/** @param {number} ms */
export const sleep = (ms) => new Promise((go) => setTimeout(go, ms));

/** Yields each line of the answer. @param {string} name @param {object} request
 * @param {AbortSignal} [signal] @returns {AsyncGenerator<any>} */
export async function* call(name, request, signal) {
  const body = request instanceof Blob ? request : JSON.stringify(request);
  const answer = await fetch(name, { method: "POST", body, signal });
  if (answer.status === 413) throw new Error("That is too large to send.");
  if (!answer.ok || !answer.body) throw new TypeError("The view does not answer.");
  const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done;) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop() ?? "";
    for (const reply of lines.map((line) => JSON.parse(line))) {
      if (reply.error) throw new Error(reply.error);
      yield reply;
    }
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  const text =
    error instanceof TypeError
      ? "The view cannot be reached. If it has stopped, ask for a new link."
      : `${Object(error).message}`;
  return text[0].toUpperCase() + text.slice(1);
}

let clearing = 0;

/** Says why something that the person did has failed, for a while. @param {unknown} error */
export function complain(error) {
  $("problem").textContent = messageOf(error);
  clearTimeout(clearing);
  clearing = setTimeout(() => ($("problem").textContent = ""), PROBLEM_MS);
}

/** @type {Record<string, any>[]} */
const queue = [];

/** One at a time, so that input arrives in order. Moves that wait are merged, as are turns of the wheel.
 * @param {Record<string, any>} input one of the inputs of a ControlRequest */
export async function send(input) {
  const [kind, waiting] = [input.mouse?.kind, queue.length > 1 ? queue.at(-1)?.mouse : null];
  if (kind === "wheel" && waiting?.kind === kind)
    for (const axis of ["x", "y"]) input.mouse.wheel[axis] += waiting.wheel[axis];
  if (/move|wheel/.test(kind) && waiting?.kind === kind) queue.pop();
  if (queue.push({ session: view.session, viewer, ...input }) > 1) return;
  while (queue.length) {
    const isMotion = /move|wheel/.test(queue[0].mouse?.kind);
    try {
      await call("control", queue[0]).next();
      if (!isMotion) $("problem").textContent = "";
    } catch (error) {
      if (!isMotion) complain(error);
    }
    // A tenant's calls are limited in rate.
    if (isMotion) await sleep(30);
    queue.shift();
  }
}
