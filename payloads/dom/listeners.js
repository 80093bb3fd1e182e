// What listens on each node: as the debugger lists it, and as React keeps it among a node's props.
import { handlersIn } from "./main_world_link.js";
import { noteChangeIn } from "./steadiness.js";
import { ROOT, store } from "./store.js";

const MOST_ROOTS = 50;
const NOT_DRAWN = /^(?:html|head|title|meta|link|base|script|style|template|noscript|br)$/;

/** The bits that React's props have added to `store.listeners`. @type {[Element, number][]} */
let added = [];

/** @param {Node} node @param {number} bits */
function setBits(node, bits) {
  if (bits) store.listeners.set(node, bits);
  else store.listeners.delete(node);
}

/** What they had added at the last walk. @type {Map<Element, number>} */
let lastAdded = new Map();

function forgetProps() {
  for (const [el, bits] of added) setBits(el, (store.listeners.get(el) ?? 0) & ~bits);
  added = [];
}

/** Says for each node whether it is this document's: the debugger lists those of its frames too.
 * @param {number[]} kinds what each node listens for @param {Node[]} nodes */
export function noteListeners(kinds, ...nodes) {
  forgetProps();
  const roots = new Set(store.roots.flatMap((root) => root.deref() ?? []));
  const own = nodes.map((node, at) => {
    if (node !== document && node.ownerDocument !== document) return false;
    setBits(node, kinds[at] & ~ROOT);
    noteChangeIn(node);
    if (kinds[at] & ROOT && node instanceof Element) roots.add(node);
    else roots.delete(/** @type {Element} */ (node));
    return true;
  });
  store.roots = [...roots].slice(0, MOST_ROOTS).map((root) => new WeakRef(root));
  return own.map(Number).join("");
}

/** Whether one handler is on elements of nearly every sort, as a recorder's is, and so says nothing
 * of any of them. @param {Node[]} nodes those that have it */
export function isBlanket(...nodes) {
  /** @param {Iterable<Node>} some */
  const tagsOf = (some) =>
    new Set([...some].map((node) => node.nodeName.toLowerCase()).filter((tag) => !NOT_DRAWN.test(tag)));
  const [has, all] = [tagsOf(nodes), tagsOf(document.querySelectorAll("body *"))];
  return nodes.includes(document.body) || (has.size > 2 && has.size >= 0.8 * all.size);
}

/** React listens at its root alone, and leaves no sign on a node of any handler but `onClick`. */
export function noteProps() {
  forgetProps();
  /** @type {Element[]} */
  const searched = [];
  for (const root of store.roots.flatMap((ref) => ref.deref() ?? [])) {
    const found = root.isConnected && !searched.some((outer) => outer.contains(root)) && handlersIn(root);
    if (!found) continue;
    searched.push(root);
    const elements = root.querySelectorAll("*");
    for (const [index, bits] of Object.entries(found)) {
      const el = elements[+index];
      const had = store.listeners.get(el) ?? 0;
      added.push([el, bits & ~had]);
      setBits(el, had | bits);
    }
  }
  const now = new Map(added);
  for (const el of new Set([...now.keys(), ...lastAdded.keys()]))
    if (now.get(el) !== lastAdded.get(el)) noteChangeIn(el);
  lastAdded = now;
}
