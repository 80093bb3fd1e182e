// Holds the state that is kept for each document. It lives on the isolated world's global, apart from the code, so
// that a broker which restarts, or is upgraded, finds the same numbers.

/** @type {Store} */
const defaults = {
  channel: "",
  next: 1,
  version: 1,
  entries: new Map(),
  entryOf: new WeakMap(),
  spans: new Map(),
  spansFrom: new WeakMap(),
  closedRoots: new WeakMap(),
  listeners: new WeakMap(),
  keyListeners: new WeakSet(),
  delegated: "",
  backdrop: null,
  roots: [],
  hoverTriggers: new WeakSet(),
  secrets: new WeakSet(),
  repeated: new Set(),
  reported: 0,
  edited: new Set(),
};

/** The document's state. The defaults fill in any field that an earlier release's store lacks.
 * @type {Store} */
export const store = (globalThis.browserdStore = { ...defaults, ...globalThis.browserdStore });

globalThis.browserdStop?.abort();

/** This signal ends this script's listeners and observers when a newer copy of it is installed. */
export const lifetime = (globalThis.browserdStop = new AbortController()).signal;

// The bits of `store.listeners`, which broker/page/tabs/discovery.py sets. They say that a node listens for
// clicks or presses, for the pointer entering, for drops, or for the wheel. ROOT says that it listens on
// behalf of its descendants, as a framework's root does.
export const PRESS = 1;
export const HOVER = 2;
export const DROP = 4;
export const WHEEL = 8;
export const ROOT = 16;
// This bit is kept in `store.keyListeners`. It says that a node listens for `keyup`, and not for `input`.
export const KEY_UP = 32;

/** An expected failure, which the broker turns into the error with this reason. */
export class Refusal extends Error {
  /** @param {string} reason @param {Record<string, string | number>} facts */
  constructor(reason, facts) {
    super(reason);
    this.reason = reason;
    this.facts = facts;
  }
}
