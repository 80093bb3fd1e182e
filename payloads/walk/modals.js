// Finds the modal that stands in front of the page, and whatever else is drawn above it.
//
// `tree.layers` are the visible boxes that are positioned or are dialogs, and a box's `words` counts the
// visible texts in it. A scrim is an overlay that dims the whole page, and `scrimTint` is its opacity, or 0
// for any other box.
import { observedRoots } from "../dom/activity.js";
import { closest, contains, elementAt, matches } from "../dom/flat_tree.js";
import { isAbove, scrimTint } from "../paint/layers.js";
import { intersection, rectOf, showsIn, viewportRegion } from "../paint/regions.js";

/** @typedef {import("../paint/box.js").Box} Box */
/** @typedef {import("../paint/tree.js").Tree} Tree */

const MAX_SAMPLED_TEXTS = 20;

/** Returns whether a fixed backdrop takes every corner of the viewport. @param {Element} dialog */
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
  // A fixed element with more text than the dialog is the application's own layout, and not a backdrop.
  return contains(dialog, backdrop) || backdrop.textContent.trim().length <= dialog.textContent.length;
}

/** Returns whether a pointer at the middle of a box's visible part would hit that box. @param {Box} box */
function isOnTop({ real }) {
  const { left, top, right, bottom } = intersection(rectOf(real), viewportRegion());
  return contains(real, elementAt({ x: (left + right) / 2, y: (top + bottom) / 2 }));
}

/** Returns whether the pointer reaches most of the texts that are in view beside a dialog and under it.
 * @param {Tree} tree @param {Box} dialog */
function leavesPageUsable(tree, dialog) {
  const viewport = viewportRegion();
  const queue = [tree.boxOf(document.documentElement)];
  let [reached, blocked] = [0, 0];
  for (let box; (box = queue.pop()) && reached + blocked < MAX_SAMPLED_TEXTS;) {
    const rect = rectOf(box.real);
    if (box === dialog || !box.words || (rect.height && !showsIn(rect, viewport) && box.depth > 1)) continue;
    const text = box.children.find((child) => child instanceof Text && /\S/.test(child.data));
    for (const child of box.boxes()) queue.push(child);
    if (!(text instanceof Text) || !showsIn(rectOf(text), viewport) || !isAbove(dialog, box)) continue;
    const { left, top, right, bottom } = intersection(rectOf(text), viewport);
    const hit = elementAt({ x: (left + right) / 2, y: (top + bottom) / 2 });
    if (hit === box.real) reached++;
    else if (!contains(dialog.real, hit)) blocked++;
  }
  return reached > blocked;
}

/** Returns the dialogs that say that they are modal and block the page, or that lie over a backdrop.
 * @param {Tree} tree */
function declaredModals(tree) {
  const dialogs = tree.layers.filter(({ tag, role }) => (role || tag).endsWith("dialog"));
  // A native modal escapes an inert ancestor, where the tree does not go.
  const native = observedRoots().flatMap((root) => [...root.querySelectorAll("dialog:modal")]);
  const escaped = native.filter((el) => !dialogs.some(({ real }) => real === el));
  return [...dialogs, ...(escaped.length ? tree.build(escaped) : [])].filter(
    (box) =>
      matches(box.real, ":modal") ||
      (box.el.getClientRects().length && box.el.ariaModal === "true" && !leavesPageUsable(tree, box)) ||
      (isOnTop(box) && hasBackdrop(box.real)),
  );
}

/** Returns the outermost of the layers that are painted above `floor`, apart from any of `modals`.
 * @param {Tree} tree @param {Box} floor @param {Box[]} modals */
function layersAbove(tree, floor, modals) {
  const isPopover = (/** @type {Box} */ box) => matches(box.real, ":popover-open");
  const above = new Set(
    tree.layers.filter(
      (box) =>
        box !== floor &&
        !modals.some((modal) => modal.contains(box) || box.contains(modal)) &&
        (isPopover(box) || (isAbove(box, floor) && !box.contains(floor))),
    ),
  );
  return [...above].filter((box) => !box.parent?.closest((outer) => above.has(outer)));
}

/** Returns the panel of a modal that has no role, which is what floats above a scrim that dims other words.
 * @param {Tree} tree @param {Box} scrim */
function panelOver(tree, scrim) {
  const front = [scrim, ...layersAbove(tree, scrim, []).filter((box) => !scrim.contains(box))];
  const panel = front.reduce((wordiest, box) => (box.words > wordiest.words ? box : wordiest));
  const floats = panel.closest(({ position }) => position === "fixed" || position === "absolute");
  const inFront = front.reduce((sum, { words }) => sum + words, 0);
  const behind = tree.boxOf(document.documentElement).words - inFront;
  // An opaque overlay may be the application's own layout, so it counts only if it hides more texts than are
  // in front.
  return panel.words && floats && behind > (scrimTint(scrim) < 1 ? 0 : inFront) ? panel : null;
}

/** Returns the modal, followed by whatever else is drawn above the page with it, or null if there is no
 * modal. @param {Tree} tree */
export function findModal(tree) {
  const declared = declaredModals(tree);
  /** @type {Box | null | undefined} */
  let modal = declared.findLast(isOnTop) ?? declared.at(-1);
  const scrims = tree.layers.filter(scrimTint);
  const scrim = scrims.length ? scrims.reduce((top, box) => (isAbove(box, top) ? box : top)) : null;
  const coversModal =
    scrim && modal && !modal.contains(scrim) && !scrim.contains(modal) && isAbove(scrim, modal);
  const panel = scrim && (!modal || coversModal) ? panelOver(tree, scrim) : null;
  if (panel) {
    modal = panel;
    panel.role = "dialog";
  }
  if (!modal) return null;
  // Whatever is painted above this box is still usable, such as a toast or a dropdown, and is read too.
  const floor = scrim && !matches(modal.real, ":modal") && isAbove(modal, scrim) ? scrim : modal;
  const above = layersAbove(tree, floor, [
    modal,
    ...declared.filter((other) => !panel || !isAbove(other, floor)),
  ]);
  return [modal, ...above.filter((box) => box.words || showsIn(rectOf(box.real), viewportRegion()))];
}
