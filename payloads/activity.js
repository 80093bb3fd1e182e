// Who changed what: tells the changes that an action caused from those the page makes anyway.
import { parentNodeOf } from "./dom.js";
import { ask } from "./hook.js";
import { WORDY, tidy } from "./grammar.js";
import { lifetime, store } from "./store.js";

const OBSERVED = { subtree: true, childList: true, attributes: true, characterData: true };
const MAX_GLIMPSES = 20;

/** When a node was last changed by an action, when by the page alone, and how often by the page.
 * @type {WeakMap<Node, {action: number, page: number, ticks: number}>} */
const marks = new WeakMap();
/** `store.version` when the text or children of anything in an element last changed.
 * @type {WeakMap<Node, number>} */
const touched = new WeakMap();
/** @type {WeakSet<Node>} */
const watched = new WeakSet();
/** @type {Set<WeakRef<Document | ShadowRoot>>} */
const shadowTrees = new Set();
const watchedSince = store.version++;

export const activity = {
  /** `store.version` at the last change that an action caused. */
  lastCaused: 0,
  /** Text that the action put on the page, in case it is gone again by the reply.
   * @type {string[]} */
  glimpses: [],
};

/** @param {Node} node @param {string} origin */
function mark(node, origin) {
  let entry = marks.get(node);
  if (!entry) marks.set(node, (entry = { action: 0, page: 0, ticks: 0 }));
  if (origin === "action" || (origin === "unknown" && entry.ticks < 2)) {
    entry.action = activity.lastCaused = store.version;
  } else if (entry.page !== store.version) {
    entry.page = store.version;
    entry.ticks++;
  }
}

/** @param {Node} node */
function glimpse(node) {
  const holder = node instanceof Element ? node : node.parentElement;
  if (activity.glimpses.length >= MAX_GLIMPSES || !holder || holder.childElementCount > 5) return;
  if (holder instanceof HTMLElement && holder.checkVisibility()) {
    const text = (node.textContent?.length ?? 0) < 200 && tidy(holder.innerText);
    if (text && text.length < 200 && WORDY.test(text)) activity.glimpses.push(text);
  }
}

/** @param {MutationRecord[]} records */
function note(records) {
  if (!records.length) return;
  store.version++;
  const origin = window.event?.isTrusted && window.event instanceof UIEvent ? "action" : ask("origin");
  const small = origin === "action" && records.length < 10;
  for (const { type, target, addedNodes, removedNodes, attributeName } of records) {
    if (type === "attributes") {
      if (target !== document.body && target !== document.documentElement) mark(target, origin);
      if (attributeName === "style" || attributeName === "class") continue;
    } else if (type === "characterData") {
      if (target.parentNode) mark(target.parentNode, origin);
    } else {
      for (const nodes of [addedNodes, removedNodes]) {
        for (const node of nodes) mark(node instanceof Element ? node : target, origin);
      }
      if (small) addedNodes.forEach(glimpse);
    }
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

/** Who has changed these nodes, or what holds them, since `version`: "ticker" is the page, again
 * and again. A change that left no trace, such as a style on hover, is put down to the action.
 * @param {Node[]} nodes @param {number} version @returns {"action" | "page" | "ticker"} */
export function changedBy(nodes, version) {
  /** @type {"action" | "page" | "ticker"} */
  let by = "action";
  for (const start of nodes) {
    for (let /** @type {Node | null} */ node = start; node; node = parentNodeOf(node)) {
      const entry = marks.get(node);
      if (!entry) continue;
      if (entry.action > version) return "action";
      if (entry.page > version && by !== "ticker") by = entry.ticks > 1 ? "ticker" : "page";
    }
  }
  return by;
}
