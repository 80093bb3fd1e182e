// Records each node's event listeners, from the debugger's list and from React's props.
//
// `store.listeners` maps a node to bits for the kinds of event that it listens for. `store.roots` lists the
// nodes with the ROOT bit, which listen on behalf of their descendants, as a framework's root does.
import { handlersIn } from "./main_world_link.js";
import { KEY_UP, ROOT, store } from "./store.js";

const MAX_ROOTS = 50;
const NOT_DRAWN = /^(?:html|head|title|meta|link|base|script|style|template|noscript|br)$/;

/** The bits that React's props have added to `store.listeners`. @type {[Element, number][]} */
let addedByReact = [];

/** Records which kinds of event a node listens for, one bit for each. With no bits, forgets the node.
 * @param {Node} node @param {number} bits */
function setBits(node, bits) {
  if (bits) store.listeners.set(node, bits);
  else store.listeners.delete(node);
}

/** Removes the bits that React's props added to `store.listeners`. */
function forgetReactHandlers() {
  for (const [el, bits] of addedByReact) setBits(el, (store.listeners.get(el) ?? 0) & ~bits);
  addedByReact = [];
}

/** Stores the listeners that the debugger found. Returns a "1" for each node of this document and a "0" for
 * any other, since the debugger lists the nodes of frames too.
 * @param {number[]} kinds what each node listens for @param {Node[]} nodes */
export function noteListeners(kinds, ...nodes) {
  forgetReactHandlers();
  const roots = new Set(store.roots.flatMap((root) => root.deref() ?? []));
  const own = nodes.map((node, at) => {
    if (node !== document && node.ownerDocument !== document) return false;
    setBits(node, kinds[at] & ~(ROOT | KEY_UP));
    if (kinds[at] & KEY_UP) store.keyListeners.add(node);
    else store.keyListeners.delete(node);
    if (kinds[at] & ROOT && node instanceof Element) roots.add(node);
    else roots.delete(/** @type {Element} */ (node));
    return true;
  });
  store.roots = [...roots].slice(0, MAX_ROOTS).map((root) => new WeakRef(root));
  return own.map(Number).join("");
}

/** Returns whether one handler is on the body or on nearly every kind of tag, as a session recorder's is.
 * Such a handler is no sign that an element is clickable.
 * @param {Node[]} nodes the nodes that have the handler */
export function isBlanket(...nodes) {
  /** @param {Iterable<Node>} elements */
  const tagsOf = (elements) =>
    new Set([...elements].map((node) => node.nodeName.toLowerCase()).filter((tag) => !NOT_DRAWN.test(tag)));
  const [tagsWithHandler, allTags] = [tagsOf(nodes), tagsOf(document.querySelectorAll("body *"))];
  return (
    nodes.includes(document.body) || (tagsWithHandler.size > 2 && tagsWithHandler.size >= 0.8 * allTags.size)
  );
}

/** Adds the handlers in React's props to `store.listeners`. React listens at its root alone, and leaves no
 * sign on a node of any handler but `onClick`. */
export function noteReactHandlers() {
  forgetReactHandlers();
  /** @type {Element[]} */
  const searched = [];
  for (const root of store.roots.flatMap((ref) => ref.deref() ?? [])) {
    const found = root.isConnected && !searched.some((outer) => outer.contains(root)) && handlersIn(root);
    if (!found) continue;
    searched.push(root);
    const elements = root.querySelectorAll("*");
    for (const [index, bits] of Object.entries(found)) {
      const el = elements[+index];
      const oldBits = store.listeners.get(el) ?? 0;
      addedByReact.push([el, bits & ~oldBits]);
      setBits(el, oldBits | bits);
    }
  }
}
