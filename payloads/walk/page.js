// Reads the page, or the modal that stands in front of it.
import { trees } from "../dom/activity.js";
import { closest, contains, elementAt, matches } from "../dom/flat_tree.js";
import { markHoverTriggers } from "../dom/hover.js";
import { noteProps } from "../dom/listeners.js";
import { isVisible } from "../dom/visibility.js";
import { walk } from "./walk.js";

const POPUPS = "[role=listbox], [role=menu], [role=tooltip], [role=alert], [role=status], [role=dialog]";

/** @param {string} selector */
function inAnyTree(selector) {
  return trees().flatMap((root) => [...root.querySelectorAll(selector)]);
}

/** Whether a fixed backdrop takes every corner of the viewport. @param {Element} dialog */
function hasBackdrop(dialog) {
  const [right, bottom] = [document.documentElement.clientWidth - 2, innerHeight - 20];
  const corners = [
    [1, 1],
    [right, 1],
    [1, bottom],
    [right, bottom],
  ].map(([x, y]) => closest(elementAt({ x, y }), (el) => getComputedStyle(el).position === "fixed"));
  const [backdrop] = corners;
  if (!backdrop || corners.some((other) => other !== backdrop)) return false;
  // An application's own full-window shell is no backdrop.
  return contains(dialog, backdrop) || backdrop.textContent.trim().length <= dialog.textContent.length;
}

/** @param {Element} el */
function isOnTop(el) {
  const box = el.getBoundingClientRect();
  const x = (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2;
  const y = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
  return contains(el, elementAt({ x, y }));
}

/** @param {Element[]} dialogs the visible ones, in reading order */
function findModal(dialogs) {
  const modals = dialogs.filter(
    (dialog) =>
      matches(dialog, ":modal") ||
      (dialog.getClientRects().length && matches(dialog, "[aria-modal=true]")) ||
      (isOnTop(dialog) && hasBackdrop(dialog)),
  );
  return modals.findLast(isOnTop) ?? modals.at(-1) ?? null;
}

/** Menus and messages that belong with a modal but are attached elsewhere. @param {Element} modal */
function popupsOver(modal) {
  if (matches(modal, ":modal")) return [];
  const popups = inAnyTree(POPUPS).filter(
    (el) => !contains(modal, el) && !contains(el, modal) && isVisible(el) && isOnTop(el),
  );
  return popups.filter((el) => !popups.some((outer) => outer !== el && contains(outer, el)));
}

/** @param {Element[]} roots */
function walkFully(roots) {
  const first = walk(roots);
  return markHoverTriggers(first.hidden) ? walk(roots) : first;
}

/** @returns {Reading} */
export function readPage() {
  noteProps();
  const page = walkFully(document.documentElement ? [document.documentElement] : []);
  // A native modal escapes an inert ancestor, where the walk does not go.
  const modal = findModal([...new Set([...page.dialogs, ...inAnyTree("dialog:modal")])]);
  const { lines, groups, limit } = modal ? walkFully([modal, ...popupsOver(modal)]) : page;
  return { lines, groups, modal, limit };
}
