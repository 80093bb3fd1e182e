// Who changed what. A change is put down to the action unless that same place had been seen
// changing by itself, again and again, before the action began.
import { contains, parentNodeOf } from "./flat_tree.js";
import { ask } from "./main_world_link.js";
import { noteMutation } from "./steadiness.js";
import { lifetime, store } from "./store.js";

const OBSERVED = { subtree: true, childList: true, attributeOldValue: true, characterDataOldValue: true };
// So many changes with no action between them make a ticker. The late effect of an action, which
// looks like the page's own doing, comes once for each action.
const TICKS = 2;
const TICKS_DURING_AN_ACTION = 4;
// A place that has missed this many of its beats has stopped.
const MISSED_BEATS = 3;
const GRACE_MS = 500;
// For this long after a pane has scrolled, what changes in it is drawn because of that.
const SCROLL_MS = 300;

/** @typedef {"action" | "page" | "ticker"} Author */
/** How a place changes by itself. `since` is the count of actions when it was found to be a ticker.
 * @typedef {{epoch: number, ticks: number, last: number, beat: number, since: number}} Habit */

/** `store.version` when a node was last changed by an action, and when by the page.
 * @type {WeakMap<Node, {action: number, page: number, ticker: boolean}>} */
const marks = new WeakMap();
/** A box that the page moves about is not thereby one whose content it changes.
 * @type {Record<"content" | "attributes", WeakMap<Node, Habit>>} */
const habits = { content: new WeakMap(), attributes: new WeakMap() };
/** `store.version` when the text or children of anything in an element last changed.
 * @type {WeakMap<Node, number>} */
const touched = new WeakMap();
/** @type {WeakSet<Node>} */
const watched = new WeakSet();
/** @type {Set<WeakRef<Document | ShadowRoot>>} */
const shadowTrees = new Set();
/** When each pane last scrolled, if that was recent. @type {Map<Element, number>} */
const scrolledAt = new Map();
const watchedSince = store.version++;
/** @type {((record: MutationRecord, author: Author) => void)[]} */
const listeners = [];

export const activity = {
  /** `store.version` at the last change that an action is known to have caused. */
  lastCaused: 0,
  /** How many actions there have been, and whether the last has yet to be reported. */
  epoch: 0,
  armed: false,
};

/** @param {(record: MutationRecord, author: Author) => void} listener */
export function onChange(listener) {
  listeners.push(listener);
}

/** @param {Event} event */
function noteScroll({ target }) {
  if (target instanceof Element) scrolledAt.set(target, performance.now());
}

/** A virtual list draws its rows again and again as it scrolls, which does not make them tickers.
 * @param {Node} place @param {number} now */
function followsAScroll(place, now) {
  for (const [pane, at] of scrolledAt) {
    if (now - at > SCROLL_MS) scrolledAt.delete(pane);
    else if (contains(pane, place)) return true;
  }
  return false;
}

/** Who is to answer for a change at a place.
 * @param {WeakMap<Node, Habit>} kind @param {Node} place @param {string} origin as causes.js sees it
 * @returns {Author} */
function authorOf(kind, place, origin) {
  if (origin === "action") return "action";
  const now = performance.now();
  if (followsAScroll(place, now)) return activity.armed ? "action" : "page";
  let habit = kind.get(place);
  if (!habit) kind.set(place, (habit = { epoch: -1, ticks: 0, last: -Infinity, beat: 0, since: Infinity }));
  if (now - habit.last > MISSED_BEATS * habit.beat + GRACE_MS) habit.since = Infinity;
  // Records that come together are one change.
  if (now - habit.last > 4 && (origin === "page" || !activity.armed || habit.since < Infinity)) {
    if (habit.epoch !== activity.epoch) [habit.epoch, habit.ticks] = [activity.epoch, 0];
    const beat = Math.min(now - habit.last, 60000);
    habit.beat = habit.since < Infinity ? Math.max(beat, 0.9 * habit.beat) : beat;
    habit.last = now;
    if (++habit.ticks >= (activity.armed ? TICKS_DURING_AN_ACTION : TICKS))
      habit.since = Math.min(habit.since, activity.epoch);
  }
  if (activity.armed) return habit.since < activity.epoch ? "ticker" : "action";
  return habit.since < Infinity ? "ticker" : "page";
}

/** @param {Node} node @param {Author} author */
function mark(node, author) {
  let entry = marks.get(node);
  if (!entry) marks.set(node, (entry = { action: 0, page: 0, ticker: false }));
  if (author === "action") entry.action = store.version;
  else [entry.page, entry.ticker] = [store.version, author === "ticker"];
}

/** Writing a change again does not make it a ticker's, so what is written keeps any mark that it had.
 * @param {MutationRecord} record */
function markRewrite({ target, addedNodes, removedNodes }) {
  addedNodes.forEach((node, at) => {
    const [was, is] = node instanceof Element ? [removedNodes[at], node] : [target, target];
    const had = marks.get(was);
    if (had) marks.set(is, { ...had });
    else mark(is, "ticker");
    if (was !== is) mark(was, "ticker");
  });
}

/** Whether a record only wrote again what was there, as a page that draws on a timer does.
 * @param {MutationRecord} record */
function isRewrite({ type, target, oldValue, attributeName, addedNodes, removedNodes }) {
  if (type === "characterData") return oldValue === target.nodeValue;
  if (type === "attributes")
    return oldValue === Element.prototype.getAttribute.call(target, attributeName ?? "");
  if (addedNodes.length !== removedNodes.length || addedNodes.length > 20) return false;
  return [...addedNodes].every((node, at) => Node.prototype.isEqualNode.call(node, removedNodes[at]));
}

/** @param {MutationRecord[]} records */
function note(records) {
  if (!records.length) return;
  store.version++;
  records.forEach(noteMutation);
  const origin =
    window.event?.isTrusted && window.event instanceof UIEvent ? "action" : (ask("origin") ?? "unknown");
  /** Whether each value has ended up as it began, as its first record tells.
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
    const kind = type === "attributes" ? habits.attributes : habits.content;
    const author = rewrite && origin !== "action" ? "ticker" : authorOf(kind, place, origin);
    if (author === "action" && origin !== "page") activity.lastCaused = store.version;
    if (type === "childList" && rewrite && origin !== "action") markRewrite(record);
    else if (type === "childList") {
      for (const nodes of [addedNodes, removedNodes])
        for (const node of nodes) mark(node instanceof Element ? node : target, author);
    } else if (place !== document.body && place !== document.documentElement) mark(place, author);
    if (!rewrite) for (const listener of listeners) listener(record, author);
    if (attributeName === "style" || attributeName === "class") continue;
    for (let /** @type {Node | null} */ node = target; node && touched.get(node) !== store.version;) {
      touched.set(node, store.version);
      node = node instanceof ShadowRoot ? node.host : node.parentNode;
    }
  }
}

const observer = new MutationObserver(note);
lifetime.addEventListener("abort", () => observer.disconnect());

/** @param {Document | ShadowRoot} root */
export function watch(root) {
  if (watched.has(root)) return;
  watched.add(root);
  if (root !== document) shadowTrees.add(new WeakRef(root));
  observer.observe(root, OBSERVED);
  root.addEventListener("scroll", noteScroll, { capture: true, passive: true, signal: lifetime });
}

/** The document, and the shadow trees in it that have been read. */
export function trees() {
  /** @type {(Document | ShadowRoot)[]} */
  const found = [document];
  for (const ref of shadowTrees) {
    const root = ref.deref();
    if (!root) shadowTrees.delete(ref);
    else if (root.isConnected) found.push(root);
  }
  return found;
}

/** A document's own list leaves out those in its shadow trees. */
export function animations() {
  return trees().flatMap((root) => root.getAnimations());
}

/** Whether the content of `node` may have changed since `version`.
 * @param {Node} node @param {number} version */
export function touchedSince(node, version) {
  return version <= watchedSince || (touched.get(node) ?? 0) > version;
}

/** Who has changed these nodes, or what holds them, since `version`. A change that left no trace,
 * such as a style on hover, is put down to the action.
 * @param {Node[]} nodes @param {number} version @returns {Author} */
export function changedBy(nodes, version) {
  /** @type {Author} */
  let by = "action";
  for (const start of nodes) {
    for (let /** @type {Node | null} */ node = start; node; node = parentNodeOf(node)) {
      const entry = marks.get(node);
      if (!entry) continue;
      if (entry.action > version) return "action";
      if (entry.page > version && by !== "page") by = entry.ticker ? "ticker" : "page";
    }
  }
  return by;
}
