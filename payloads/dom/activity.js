// Works out who caused each DOM change: the caller's "action", the "page", or a "ticker". A ticker is a node
// that keeps changing by itself, such as a clock. During an action, a change counts as the action's unless
// its node was already known to be a ticker. `store.version` is a counter that grows with each batch of
// changes.
import { contains, parentNodeOf } from "./flat_tree.js";
import { askMainWorld } from "./main_world_link.js";
import { lifetime, store } from "./store.js";

const OBSERVED = { subtree: true, childList: true, attributeOldValue: true, characterDataOldValue: true };
// A node is a ticker after this many changes with no new action between them. One is not enough, since it may
// be a late effect of the last action.
const MIN_TICKS = 2;
const MIN_TICKS_DURING_ACTION = 4;
// A node stops being a ticker when it has not changed for this many of its intervals, plus GRACE_MS.
const MAX_MISSED_TICKS = 3;
const GRACE_MS = 500;
// For this long after a pane has scrolled, changes in it are attributed to the scrolling.
const SCROLL_MS = 300;

/** @typedef {"action" | "page" | "ticker"} Author */
/** The history of a node's changes that no action caused. `ticks` counts those since action `epoch`,
 * `last` is the time of the latest, and `intervalMs` is the usual gap. `since` is the count of actions
 * when the node was found to be a ticker.
 * @typedef {{epoch: number, ticks: number, last: number, intervalMs: number, since: number}} TickHistory */

/** The `store.version` at which an action last changed each node, and at which the page did. A node shares
 * its `action` with the equal nodes that replace it, so what an action does to them counts for it too.
 * @type {WeakMap<Node, {action: {version: number}, page: number, ticker: boolean}>} */
const lastChanges = new WeakMap();
/** Each node's history of changing by itself. Content and attributes are kept apart, since a page that keeps
 * moving a box does not thereby change its content.
 * @type {Record<"content" | "attributes", WeakMap<Node, TickHistory>>} */
const tickHistories = { content: new WeakMap(), attributes: new WeakMap() };
/** The `store.version` at which the text or children of anything in each element last changed.
 * @type {WeakMap<Node, number>} */
const touchedAt = new WeakMap();
/** For each node, the last action during which it changed, and whether only work that this action did not
 * start has changed it since. @type {WeakMap<Node, {epoch: number, isUnprompted: boolean}>} */
const origins = new WeakMap();
/** @type {WeakSet<Node>} */
const watched = new WeakSet();
/** @type {Set<WeakRef<Document | ShadowRoot>>} */
const shadowTrees = new Set();
/** The time at which each pane last scrolled, if that was recent. @type {Map<Element, number>} */
const scrolledAt = new Map();
const watchedSince = store.version++;
/** @type {((record: MutationRecord, author: Author) => void)[]} */
const listeners = [];

export const activity = {
  /** The `store.version` of the last change that an action is known to have caused. */
  lastCaused: 0,
  /** How many actions there have been, and whether the last has yet to be reported. */
  epoch: 0,
  armed: false,
};

/** Registers a listener for each DOM mutation that really changes something.
 * @param {(record: MutationRecord, author: Author) => void} listener */
export function onChange(listener) {
  listeners.push(listener);
}

/** Records when the element that a scroll event came from last scrolled. @param {Event} event */
function noteScroll({ target }) {
  if (target instanceof Element) scrolledAt.set(target, performance.now());
}

/** Returns whether a node is in a pane that has just scrolled. A virtual list draws its rows again and again
 * as it scrolls, which does not make them tickers. @param {Node} place @param {number} now */
function followsAScroll(place, now) {
  for (const [pane, at] of scrolledAt) {
    if (now - at > SCROLL_MS) scrolledAt.delete(pane);
    else if (contains(pane, place)) return true;
  }
  return false;
}

/** Returns who caused a change to the node `place`, and updates that node's history.
 * @param {WeakMap<Node, TickHistory>} histories @param {Node} place
 * @param {string} origin the cause that causes.js gives
 * @returns {Author} */
function authorOf(histories, place, origin) {
  if (origin === "action") return "action";
  const now = performance.now();
  if (followsAScroll(place, now)) return activity.armed ? "action" : "page";
  let history = histories.get(place);
  if (!history)
    histories.set(
      place,
      (history = { epoch: -1, ticks: 0, last: -Infinity, intervalMs: 0, since: Infinity }),
    );
  if (now - history.last > MAX_MISSED_TICKS * history.intervalMs + GRACE_MS) history.since = Infinity;
  // Count a tick, unless the change may be the running action's. Records within 4 ms are one change.
  if (now - history.last > 4 && (origin === "page" || !activity.armed || history.since < Infinity)) {
    if (history.epoch !== activity.epoch) {
      history.epoch = activity.epoch;
      history.ticks = 0;
    }
    const gapMs = Math.min(now - history.last, 60000);
    // A known ticker's interval shrinks only slowly, so that a burst does not make it expire early.
    history.intervalMs = history.since < Infinity ? Math.max(gapMs, 0.9 * history.intervalMs) : gapMs;
    history.last = now;
    if (++history.ticks >= (activity.armed ? MIN_TICKS_DURING_ACTION : MIN_TICKS))
      history.since = Math.min(history.since, activity.epoch);
  }
  if (activity.armed) return history.since < activity.epoch ? "ticker" : "action";
  return history.since < Infinity ? "ticker" : "page";
}

/** Returns whether only work that the last action did not start, such as an earlier timer, has changed this
 * very node since that action began. It returns undefined if nothing has changed it. @param {Node} node */
export function changedUnprompted(node) {
  const origin = origins.get(node);
  return origin?.epoch === activity.epoch ? origin.isUnprompted : undefined;
}

/** Records whose work has changed a node. The page's own changes to `data-` attributes are passed over, since
 * they are often only a script's notes on a whole form.
 * @param {MutationRecord} record @param {Node} place @param {string} origin the cause that causes.js gives */
function recordOrigin({ type, attributeName, addedNodes }, place, origin) {
  if (origin === "page" && attributeName?.startsWith("data-")) return;
  for (const added of type === "childList" ? addedNodes : [place]) {
    const node = added instanceof Element ? added : place;
    if (node === document.body || node === document.documentElement) continue;
    const isUnprompted = origin === "page" && changedUnprompted(node) !== false;
    origins.set(node, { epoch: activity.epoch, isUnprompted });
  }
}

/** Records that `author` has changed a node in the current version.
 * @param {Node} node @param {Author} author */
function recordChange(node, author) {
  let entry = lastChanges.get(node);
  if (!entry) lastChanges.set(node, (entry = { action: { version: 0 }, page: 0, ticker: false }));
  if (author === "action") entry.action.version = store.version;
  else {
    entry.page = store.version;
    entry.ticker = author === "ticker";
  }
}

/** Records nodes that were replaced by equal ones. Each new node keeps the author of the node that it
 * replaced, so that redrawing an action's change does not turn it into a ticker's.
 * @param {MutationRecord} record */
function recordRewrite({ target, addedNodes, removedNodes }) {
  addedNodes.forEach((node, at) => {
    const [oldNode, newNode] = node instanceof Element ? [removedNodes[at], node] : [target, target];
    const previous = lastChanges.get(oldNode);
    if (!previous) recordChange(oldNode, "ticker");
    const entry = previous ?? lastChanges.get(oldNode);
    if (entry) lastChanges.set(newNode, { ...entry });
    if (oldNode !== newNode) recordChange(oldNode, "ticker");
  });
}

/** Returns whether a record only wrote again what was there, as a page that draws on a timer does.
 * @param {MutationRecord} record */
function isRewrite({ type, target, oldValue, attributeName, addedNodes, removedNodes }) {
  if (type === "characterData") return oldValue === target.nodeValue;
  if (type === "attributes")
    return oldValue === Element.prototype.getAttribute.call(target, attributeName ?? "");
  if (addedNodes.length !== removedNodes.length || addedNodes.length > 20) return false;
  return [...addedNodes].every((node, at) => Node.prototype.isEqualNode.call(node, removedNodes[at]));
}

/** Advances `store.version`, records the author of each mutation, and calls the listeners.
 * @param {MutationRecord[]} records */
function handleMutations(records) {
  if (!records.length) return;
  store.version++;
  // A change made while real input is being handled is the action's. Otherwise ask the hooks in the page's
  // own world, which follow timers and requests, and answer "action", "page" or "unknown".
  const origin =
    window.event?.isTrusted && window.event instanceof UIEvent
      ? "action"
      : (askMainWorld("origin") ?? "unknown");
  /** Whether each attribute or text has ended up as it began, which its first record tells.
   * @type {Map<Node, Map<string | null, boolean>>} */
  const restored = new Map();
  for (const record of records) {
    const { type, target, addedNodes, removedNodes, attributeName } = record;
    const rewrite = isRewrite(record);
    if (type !== "childList") {
      const values = restored.get(target) ?? new Map();
      restored.set(target, values.set(attributeName, values.get(attributeName) ?? rewrite));
      if (rewrite || values.get(attributeName)) continue;
    }
    const place = type === "characterData" ? (target.parentNode ?? target) : target;
    const histories = type === "attributes" ? tickHistories.attributes : tickHistories.content;
    const author = rewrite && origin !== "action" ? "ticker" : authorOf(histories, place, origin);
    if (author === "action" && origin !== "page") activity.lastCaused = store.version;
    if (type === "childList" && rewrite && origin !== "action") recordRewrite(record);
    else if (type === "childList") {
      for (const nodes of [addedNodes, removedNodes])
        for (const node of nodes) recordChange(node instanceof Element ? node : target, author);
    } else if (place !== document.body && place !== document.documentElement) recordChange(place, author);
    if (!rewrite) recordOrigin(record, place, origin);
    if (!rewrite) for (const listener of listeners) listener(record, author);
    if (attributeName === "style" || attributeName === "class") continue;
    for (let /** @type {Node | null} */ node = target; node && touchedAt.get(node) !== store.version;) {
      touchedAt.set(node, store.version);
      node = node instanceof ShadowRoot ? node.host : node.parentNode;
    }
  }
}

const observer = new MutationObserver(handleMutations);
lifetime.addEventListener("abort", () => observer.disconnect());

/** Starts to observe the mutations and scrolling in a document or a shadow root.
 * @param {Document | ShadowRoot} root */
export function observeRoot(root) {
  if (watched.has(root)) return;
  watched.add(root);
  if (root !== document) shadowTrees.add(new WeakRef(root));
  observer.observe(root, OBSERVED);
  root.addEventListener("scroll", noteScroll, { capture: true, passive: true, signal: lifetime });
}

/** Returns the document, and the shadow trees in it that have been read. */
export function observedRoots() {
  /** @type {(Document | ShadowRoot)[]} */
  const found = [document];
  for (const ref of shadowTrees) {
    const root = ref.deref();
    if (!root) shadowTrees.delete(ref);
    else if (root.isConnected) found.push(root);
  }
  return found;
}

/** Returns the animations in the document and its shadow trees, which the document's own list omits. */
export function animations() {
  return observedRoots().flatMap((root) => root.getAnimations());
}

/** Returns whether the content of `node` may have changed since `version`.
 * @param {Node} node @param {number} version */
export function touchedSince(node, version) {
  return version <= watchedSince || (touchedAt.get(node) ?? 0) > version;
}

/** Returns who has changed these nodes, or their ancestors, since `version`. A change that left no trace,
 * such as a style on hover, is put down to the action.
 * @param {Node[]} nodes @param {number} version @returns {Author} */
export function changedBy(nodes, version) {
  /** @type {Author} */
  let author = "action";
  for (const start of nodes) {
    for (let /** @type {Node | null} */ node = start; node; node = parentNodeOf(node)) {
      const entry = lastChanges.get(node);
      if (!entry) continue;
      if (entry.action.version > version) return "action";
      if (entry.page > version && author !== "page") author = entry.ticker ? "ticker" : "page";
    }
  }
  return author;
}
