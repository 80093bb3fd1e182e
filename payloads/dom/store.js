// What a document remembers. It lives on the isolated world's global, apart from the code, so
// that a broker which restarts, or is upgraded, finds the same numbers.

/** @type {Store} */
const empty = {
  channel: "",
  next: 1,
  version: 1,
  entries: new Map(),
  entryOf: new WeakMap(),
  spans: new Map(),
  spansFrom: new WeakMap(),
  closedRoots: new WeakMap(),
  listeners: new WeakMap(),
  delegated: "",
  roots: [],
  hoverTriggers: new WeakSet(),
  secrets: new WeakSet(),
  repeated: new Set(),
  reported: 0,
  edited: new Set(),
};

/** One that an earlier release left may lack some of the fields. @type {Store} */
export const store = (globalThis.browserdStore = { ...empty, ...globalThis.browserdStore });

globalThis.browserdStop?.abort();

/** Ends this copy's listeners and observers when a newer copy is installed. */
export const lifetime = (globalThis.browserdStop = new AbortController()).signal;

// The bits of `store.listeners`; broker/page/tabs/discovery.py sets them.
export const PRESS = 1;
export const HOVER = 2;
export const DROP = 4;
export const WHEEL = 8;
export const ROOT = 16;

/** An expected failure, which the broker turns into the error with this reason. */
export class Refusal extends Error {
  /** @param {string} reason @param {Record<string, string | number>} facts */
  constructor(reason, facts) {
    super(reason);
    this.reason = reason;
    this.facts = facts;
  }
}
