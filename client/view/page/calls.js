// Makes the calls to the view's server, and holds the state that they return.

export const view = {
  session: "",
  /** The session's latest state, or null while it is not being watched. @type {Watched | null} */
  state: null,
  /** Why the state is missing or out of date, if it is. @type {Problem | null} */
  problem: null,
};

export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// This viewer's id is stored only while the page is unloaded, so that a duplicated tab gets its own.
export const viewer = sessionStorage.getItem("viewer") ?? randomId();
sessionStorage.removeItem("viewer");
addEventListener("pagehide", () => sessionStorage.setItem("viewer", viewer));

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @type {Problem} */
const UNREACHABLE = { error: "The connection is lost. Trying again…", is_passing: true };
/** @type {Record<number, Problem>} */
const PROBLEM_BY_STATUS = {
  403: { error: "This link no longer works. Ask for a new one." },
  413: { error: "That is too large to send." },
};

/** Posts a request to the server, and returns its reply, or else a Problem. It never throws.
 * @param {string} name @param {object} request @param {RequestInit} [options] @returns {Promise<any>} */
export async function call(name, request, options) {
  const body = request instanceof Blob ? request : JSON.stringify(request);
  try {
    const response = await fetch(name, { method: "POST", body, ...options });
    return response.ok ? await response.json() : (PROBLEM_BY_STATUS[response.status] ?? UNREACHABLE);
  } catch {
    return UNREACHABLE;
  }
}
