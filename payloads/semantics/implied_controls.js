// Judges the elements that behave like controls without saying so.
import { ACTION, ARIA, DATA, DRAGGABLE, FOCUSABLE } from "../dom/attributes.js";
import { matches } from "../dom/flat_tree.js";
import { DROP, HOVER, PRESS, store } from "../dom/store.js";
import { likeSiblings } from "./kinds.js";

// A window has a handle on every side and corner, and one corner is enough.
const DRAG_CURSOR = /^(?:move|grab|(?:e|se|ew|ns|nwse|col|row)-resize)$/;

/** The kind of an element that behaves like a control without saying so, or nothing.
 * @param {Element} el @param {number} flags @param {string} cursor its own, not inherited
 * @param {boolean} delegated whether something close above it listens for clicks */
export function impliedKind(el, flags, cursor, delegated) {
  const listens = store.listeners.get(el) ?? 0;
  if (flags & DRAGGABLE && el.getAttribute("draggable") === "true") return "draggable";
  if (cursor && DRAG_CURSOR.test(cursor)) return "draggable";
  if (listens & DROP) return "dropzone";
  if (listens & PRESS || cursor === "pointer" || flags & ACTION) return "clickable";
  if (store.delegated && matches(el, store.delegated)) return "clickable";
  if (delegated && isItem(el, flags)) return "clickable";
  if (listens & HOVER && flags & FOCUSABLE) return "clickable";
  if (listens & HOVER || store.hoverTriggers.has(el)) return "hover";
  if (flags & FOCUSABLE && flags & ARIA && matches(el, "[aria-haspopup], [aria-expanded]"))
    return "clickable";
  return "";
}

/** Whether a listener on a container is likely to be meant for this part of it.
 * @param {Element} el @param {number} flags */
function isItem(el, flags) {
  if (el.localName === "li" || (el.localName === "tr" && !el.closest("thead"))) return true;
  if (!/^(?:div|span|td|img|article)$/.test(el.localName) || !likeSiblings(el).length) return false;
  if (flags & (DATA | FOCUSABLE)) return true;
  const parent = el.parentElement;
  const uniform = parent?.firstElementChild?.className === parent?.lastElementChild?.className;
  const listens = parent && (store.listeners.get(parent) ?? 0) & PRESS;
  return (
    !!listens &&
    uniform &&
    el.localName !== "td" &&
    (el.hasAttribute("class") || !!parent.firstElementChild?.nextElementSibling?.nextElementSibling)
  );
}
