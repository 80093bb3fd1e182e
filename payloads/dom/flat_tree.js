// The flat tree: the DOM as it is drawn, through shadow roots and slots.
import { store } from "./store.js";

// A form's fields shadow its properties by name, so these go through the prototype.
/** @param {object} prototype @param {string} name @returns {(node: Node) => any} */
function getter(prototype, name) {
  const get = /** @type {() => any} */ (Object.getOwnPropertyDescriptor(prototype, name)?.get);
  return (node) => get.call(node);
}
export const firstChildOf = getter(Node.prototype, "firstChild");
export const nextSiblingOf = getter(Node.prototype, "nextSibling");
export const parentNodeOf = getter(Node.prototype, "parentNode");
export const parentElementOf = getter(Node.prototype, "parentElement");
export const textContentOf = getter(Node.prototype, "textContent");

/** @param {Element} el */
export function shadowOf(el) {
  const open = el.shadowRoot;
  return open instanceof ShadowRoot ? open : (store.closedRoots.get(el) ?? null);
}

/** @param {Node} node @returns {Element | null} */
export function parentOf(node) {
  const parent = parentNodeOf(node);
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  const shadow = shadowOf(parent);
  if (!(shadow instanceof ShadowRoot)) return parent;
  // `assignedSlot` is null when the root is closed.
  return slotsIn(shadow).get(node) ?? parent;
}

/** Remembers what `work` gives for a root until the DOM next changes.
 * @template T @param {(root: Document | ShadowRoot) => T} work */
function perRoot(work) {
  /** @type {WeakMap<Node, {version: number, value: T}>} */
  const known = new WeakMap();
  return (/** @type {Document | ShadowRoot} */ root) => {
    let entry = known.get(root);
    if (entry?.version !== store.version)
      known.set(root, (entry = { version: store.version, value: work(root) }));
    return entry.value;
  };
}

const slotsIn = perRoot(
  (root) =>
    new Map(
      [...root.querySelectorAll("slot")].flatMap((slot) => slot.assignedNodes().map((node) => [node, slot])),
    ),
);
const labelsIn = perRoot((root) => Map.groupBy(root.querySelectorAll("label"), (label) => label.control));

/** @param {Element} el @returns {Iterable<Node>} */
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

/** @param {Node | null} node @param {(el: Element) => unknown} test */
export function closest(node, test) {
  let el = node instanceof Element ? node : node && parentOf(node);
  while (el && !test(el)) el = parentOf(el);
  return el;
}

/** @param {Element} outer @param {Node | null} inner */
export function contains(outer, inner) {
  return closest(inner, (el) => el === outer) !== null;
}

/** @param {Element} el @param {string} selector */
export function matches(el, selector) {
  return Element.prototype.matches.call(el, selector);
}

export function focusedElement() {
  let el = document.activeElement;
  // The body is active in any frame that has no focus at all.
  if (el === document.body && !el?.matches(":focus") && !getSelection()?.rangeCount) return null;
  for (let inner; el && (inner = shadowOf(el)?.activeElement);) el = inner;
  return el;
}

/** What a pointer at this point of the viewport would hit. @param {Point} point */
export function elementAt({ x, y }) {
  let el = document.elementFromPoint(x, y);
  for (let inner; el && (inner = shadowOf(el)?.elementFromPoint(x, y)); el = inner) {
    if (inner === el || inner.getRootNode() !== shadowOf(el)) break;
  }
  return el;
}

/** The elements that an attribute such as aria-labelledby names.
 * @param {Element} el @param {string} attribute */
export function referenced(el, attribute) {
  const root = /** @type {Document} */ (el.getRootNode());
  const ids = el.getAttribute(attribute)?.split(/\s+/) ?? [];
  return ids.flatMap((id) => root.getElementById?.(id) ?? []);
}

/** An element's own `labels` searches the whole document each time. @param {Element} el */
export function labelsOf(el) {
  if (!Reflect.has(el, "labels")) return [];
  const root = /** @type {Document} */ (Node.prototype.getRootNode.call(el));
  return labelsIn(root).get(/** @type {HTMLElement} */ (el)) ?? [];
}

/** @type {WeakMap<Element, CSSStyleDeclaration>} */
const styles = new WeakMap();

/** A computed style is live, so one serves for good. @param {Element} el */
export function styleOf(el) {
  let style = styles.get(el);
  if (!style) styles.set(el, (style = getComputedStyle(el)));
  return style;
}

/** In a frame that is sandboxed without scripts, no timer or listener of ours is called either. */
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

/** A form's fields shadow its properties by name; this view of it looks past them.
 * @param {Element} form @returns {Element} */
export function unclobbered(form) {
  return new Proxy(form, {
    get(_, name) {
      const value = Reflect.get(Object.getPrototypeOf(form), name, form);
      return typeof value === "function" ? value.bind(form) : value;
    },
  });
}

/** Whether a frame is known to hold nothing, and to be loading nothing.
 * @param {Element | undefined} el */
export function isBlankFrame(el) {
  if (!(el instanceof HTMLIFrameElement) || el.srcdoc || !/^(?:about:blank)?$/.test(el.src)) return false;
  const inner = el.contentDocument;
  return (
    inner?.URL === "about:blank" && inner.designMode !== "on" && inner.body?.outerHTML === "<body></body>"
  );
}
