// Which parts of a page are sure to read as they did in the last walk.
//
// A part is steady if its reading rests only on its own markup and that of its ancestors. Then only
// a mutation there can change it, or something that changes everything, such as a new style sheet.
// Whatever reads layout, a field's state or another part of the page must call `noteUnsteady`.
import { parentNodeOf } from "./flat_tree.js";
import { DYNAMIC, hasStructuralRules } from "./stylesheets.js";

// Others have a state that no mutation shows, or may be upgraded to custom elements.
const STEADY_TAGS = new Set(
  `a abbr address article aside b bdi bdo big blockquote button caption center circle cite code col
  colgroup dd del dfn div dl dt em figcaption figure font footer g h1 h2 h3 h4 h5 h6 header hgroup hr
  i img ins kbd li main mark nav ol p path picture polygon pre q rect s samp section small span strike
  strong sub sup svg table tbody td tfoot th thead time tr tt u ul var`.split(/\s+/),
);

/** When anything within a node last changed. @type {WeakMap<Node, number>} */
const changed = new WeakMap();
/** When the style of all that is within a node may last have changed. @type {WeakMap<Node, number>} */
const restyled = new WeakMap();

export const steadiness = {
  /** Counts the walks. A change between two has the time of the second. */
  clock: 1,
  /** When something last happened that may have changed any part. */
  upsetAt: 0,
  /** How often something unsteady has been read. */
  doubts: 0,
};

export function noteUnsteady() {
  steadiness.doubts++;
}

export function upsetAll() {
  steadiness.upsetAt = steadiness.clock;
}

/** @param {string} tag @param {number} styled from `mayHave` */
export function isSteady(tag, styled) {
  return !(styled & DYNAMIC) && STEADY_TAGS.has(tag);
}

/** @param {Node | null} node */
export function noteChangeIn(node) {
  for (; node && changed.get(node) !== steadiness.clock; node = parentNodeOf(node))
    changed.set(node, steadiness.clock);
}

/** @param {MutationRecord} record */
export function noteMutation({ type, target, attributeName, oldValue, addedNodes, removedNodes }) {
  const { clock } = steadiness;
  if (type === "attributes") {
    // The record of a namespaced attribute has only its local name, and so never looks the same.
    if (oldValue !== null && oldValue === Element.prototype.getAttribute.call(target, attributeName ?? ""))
      return;
    restyled.set(target, clock);
    if (hasStructuralRules()) restyled.set(parentNodeOf(target) ?? target, clock);
  }
  for (const nodes of type === "childList" ? [addedNodes, removedNodes] : [])
    for (const node of nodes)
      if (node instanceof Element) restyled.set(hasStructuralRules() ? target : node, clock);
  noteChangeIn(target);
}

/** @param {Node} node */
export const changedAt = (node) => changed.get(node) ?? 0;
/** @param {Node} node */
export const restyledAt = (node) => restyled.get(node) ?? 0;
