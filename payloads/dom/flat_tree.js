// Traverses the flat tree, which is the DOM as it is drawn, through shadow roots and slots.
import { store } from "./store.js";

/** Returns a function that reads a property through the prototype, since a form's fields shadow the form's
 * properties by name. @param {object} prototype @param {string} name @returns {(node: Node) => any} */
function getter(prototype, name) {
  const get = /** @type {() => any} */ (Object.getOwnPropertyDescriptor(prototype, name)?.get);
  return (node) => get.call(node);
}
export const firstChildOf = getter(Node.prototype, "firstChild");
export const nextSiblingOf = getter(Node.prototype, "nextSibling");
export const parentNodeOf = getter(Node.prototype, "parentNode");
export const parentElementOf = getter(Node.prototype, "parentElement");
export const textContentOf = getter(Node.prototype, "textContent");

/** Returns an element's shadow root, open or closed, or null. @param {Element} el */
export function shadowOf(el) {
  const open = el.shadowRoot;
  return open instanceof ShadowRoot ? open : (store.closedRoots.get(el) ?? null);
}

/** Returns a node's parent in the flat tree: its slot, its shadow host, or its parent element.
 * @param {Node} node @returns {Element | null} */
export function parentOf(node) {
  const parent = parentNodeOf(node);
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  const shadow = shadowOf(parent);
  if (!(shadow instanceof ShadowRoot)) return parent;
  // `assignedSlot` is null when the root is closed.
  return slotsIn(shadow).get(node) ?? parent;
}

/** Wraps `compute` so that its result for each root is cached until the DOM next changes.
 * @template T @param {(root: Document | ShadowRoot) => T} compute */
function cachedPerRoot(compute) {
  /** @type {WeakMap<Node, {version: number, value: T}>} */
  const cache = new WeakMap();
  return (/** @type {Document | ShadowRoot} */ root) => {
    let entry = cache.get(root);
    if (entry?.version !== store.version)
      cache.set(root, (entry = { version: store.version, value: compute(root) }));
    return entry.value;
  };
}

/** Returns a map from each slotted node to its slot in a shadow root. */
const slotsIn = cachedPerRoot(
  (root) =>
    new Map(
      [...root.querySelectorAll("slot")].flatMap((slot) => slot.assignedNodes().map((node) => [node, slot])),
    ),
);
/** Returns a root's <label> elements, grouped by the control that they label. */
const labelsIn = cachedPerRoot((root) =>
  Map.groupBy(root.querySelectorAll("label"), (label) => label.control),
);

/** Returns an element's children in the flat tree. @param {Element} el @returns {Node[]} */
export function childrenOf(el) {
  if (el instanceof HTMLSlotElement) {
    const assigned = el.assignedNodes();
    if (assigned.length) return assigned;
  }
  // Going by siblings is several times faster than a NodeList's iterator.
  const children = [];
  for (let node = firstChildOf(shadowOf(el) ?? el); node; node = nextSiblingOf(node)) children.push(node);
  return children;
}

/** Returns the nearest element, from `node` upwards in the flat tree, that passes `test`.
 * @param {Node | null} node @param {(el: Element) => unknown} test */
export function closest(node, test) {
  let el = node instanceof Element ? node : node && parentOf(node);
  while (el && !test(el)) el = parentOf(el);
  return el;
}

/** Returns whether `inner` is `outer` or is within it in the flat tree.
 * @param {Element} outer @param {Node | null} inner */
export function contains(outer, inner) {
  return closest(inner, (el) => el === outer) !== null;
}

/** Calls `Element.matches` in a way that a form's fields cannot shadow.
 * @param {Element} el @param {string} selector */
export function matches(el, selector) {
  return Element.prototype.matches.call(el, selector);
}

/** Returns the element that has the focus, even within shadow roots, or null. */
export function focusedElement() {
  let el = document.activeElement;
  // The body is active in any frame that has no focus at all.
  if (el === document.body && !el?.matches(":focus") && !getSelection()?.rangeCount) return null;
  for (let inner; el && (inner = shadowOf(el)?.activeElement);) el = inner;
  return el;
}

/** Returns what a pointer at this point of the viewport would hit. @param {Point} point */
export function elementAt({ x, y }) {
  let el = document.elementFromPoint(x, y);
  for (let inner; el && (inner = shadowOf(el)?.elementFromPoint(x, y)); el = inner) {
    if (inner === el || inner.getRootNode() !== shadowOf(el)) break;
  }
  return el;
}

/** Returns the elements that an attribute such as aria-labelledby names.
 * @param {Element} el @param {string} attribute */
export function referenced(el, attribute) {
  const root = /** @type {Document} */ (el.getRootNode());
  const ids = el.getAttribute(attribute)?.split(/\s+/) ?? [];
  return ids.flatMap((id) => root.getElementById?.(id) ?? []);
}

/** Returns an element's labels from a cache, since its own `labels` searches the whole document each time.
 * @param {Element} el */
export function labelsOf(el) {
  if (!Reflect.has(el, "labels")) return [];
  const root = /** @type {Document} */ (Node.prototype.getRootNode.call(el));
  return labelsIn(root).get(/** @type {HTMLElement} */ (el)) ?? [];
}

/** @type {WeakMap<Element, CSSStyleDeclaration>} */
const styles = new WeakMap();

/** Returns an element's computed style. The object is live, so it is cached for good. @param {Element} el */
export function styleOf(el) {
  let style = styles.get(el);
  if (!style) styles.set(el, (style = getComputedStyle(el)));
  return style;
}

/** Whether this frame is sandboxed without scripts, so that no timer or listener of ours is called either. */
export const scriptless = matchMedia("(scripting: none)").matches;

/** @param {number} ms @returns {Promise<void>} */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Resolves once the next frame has been laid out, or soon if none is drawn, as in a frame that
 * is off screen. @returns {Promise<void>} */
export function nextFrame() {
  if (scriptless) return Promise.resolve();
  return new Promise((resolve) => {
    const fallback = setTimeout(resolve, 100);
    requestAnimationFrame(() => {
      clearTimeout(fallback);
      setTimeout(resolve);
    });
  });
}

/** Returns a proxy of a form that reads its real properties, which its fields may shadow by name.
 * @param {Element} form @returns {Element} */
export function unclobbered(form) {
  return new Proxy(form, {
    get(_, name) {
      const value = Reflect.get(Object.getPrototypeOf(form), name, form);
      return typeof value === "function" ? value.bind(form) : value;
    },
  });
}

/** Returns whether a frame is known to hold nothing, and to be loading nothing.
 * @param {Element | undefined} el */
export function isBlankFrame(el) {
  if (!(el instanceof HTMLIFrameElement) || el.srcdoc || !/^(?:about:blank)?$/.test(el.src)) return false;
  const inner = el.contentDocument;
  return (
    inner?.URL === "about:blank" && inner.designMode !== "on" && inner.body?.outerHTML === "<body></body>"
  );
}
