// Judges the elements that behave like controls without saying so.
import { ACTION, ARIA, DATA, DRAGGABLE, FOCUSABLE } from "../dom/attributes.js";
import { matches } from "../dom/flat_tree.js";
import { DROP, HOVER, PRESS, store } from "../dom/store.js";
import { likeSiblings } from "./kinds.js";

// The cursors that mean dragging. The other resize cursors are left out, so that a resizable window does not
// list all eight of its handles.
const DRAG_CURSOR = /^(?:move|grab|(?:e|se|ew|ns|nwse|col|row)-resize)$/;

/** Returns "draggable", "dropzone", "clickable" or "hover" for an element that has no control's tag or role
 * but behaves like one, and otherwise "". `flags` says which attributes it has: ACTION is one such as
 * `ng-click`, FOCUSABLE is `tabindex`, and DATA and ARIA are any `data-*` and `aria-*`.
 * @param {Element} el @param {number} flags @param {string} cursor its cursor, unless inherited
 * @param {boolean} delegated whether something close above it listens for clicks */
export function impliedKind(el, flags, cursor, delegated) {
  // These bits say whether the element itself listens for presses, hovering or drops.
  const listenerBits = store.listeners.get(el) ?? 0;
  if (flags & DRAGGABLE && el.getAttribute("draggable") === "true") return "draggable";
  if (cursor && DRAG_CURSOR.test(cursor)) return "draggable";
  if (listenerBits & DROP) return "dropzone";
  if (listenerBits & PRESS || cursor === "pointer" || flags & ACTION) return "clickable";
  // `store.delegated` is a selector for the elements whose clicks a listener on an ancestor handles.
  if (store.delegated && matches(el, store.delegated)) return "clickable";
  if (delegated && isItem(el, flags)) return "clickable";
  if (listenerBits & HOVER && flags & FOCUSABLE) return "clickable";
  // `store.hoverTriggers` has the elements on whose `:hover` a style sheet shows a menu.
  if (listenerBits & HOVER || store.hoverTriggers.has(el)) return "hover";
  if (flags & FOCUSABLE && flags & ARIA && matches(el, "[aria-haspopup], [aria-expanded]"))
    return "clickable";
  return "";
}

/** Returns whether a listener on a container is likely to be meant for this part of it.
 * @param {Element} el @param {number} flags */
function isItem(el, flags) {
  if (el.localName === "li" || (el.localName === "tr" && !el.closest("thead"))) return true;
  if (!/^(?:div|span|td|img|article)$/.test(el.localName) || !likeSiblings(el).length) return false;
  if (flags & (DATA | FOCUSABLE)) return true;
  // Otherwise the parent itself must listen, and its children must look like a list: the first and the last
  // have the same class, and there are at least three if the element has no class.
  const parent = el.parentElement;
  const areSiblingsAlike = parent?.firstElementChild?.className === parent?.lastElementChild?.className;
  const listenerBits = parent && (store.listeners.get(parent) ?? 0) & PRESS;
  return (
    !!listenerBits &&
    areSiblingsAlike &&
    el.localName !== "td" &&
    (el.hasAttribute("class") || !!parent.firstElementChild?.nextElementSibling?.nextElementSibling)
  );
}
