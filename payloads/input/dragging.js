// Finds where a drag should start and where it should drop, and reports its effect.
import { activity } from "../dom/activity.js";
import { closest, contains, focusedElement, matches, parentOf, styleOf } from "../dom/flat_tree.js";
import { pending } from "../dom/main_world_link.js";
import { store } from "../dom/store.js";
import { holderOf } from "../matching/pieces.js";
import { recordAround } from "../matching/scopes.js";
import { mention } from "../snapshot/mention.js";
import { WORDY } from "../text/grammar.js";
import { middleOf, pointsOn } from "./aim.js";

const GRAB_CURSOR = /^(?:grab|move|all-scroll)$/;
const HANDLE_WORD = /grip|drag|reorder/i;
const MAX_PARTS = 300;

/** @param {Element} el */
const boxOf = (el) => Element.prototype.getBoundingClientRect.call(el);

/** Returns whether `part` is a drag handle of `row`, judging by its size, cursor and attributes.
 * @param {Element} part @param {Element} row */
function isHandle(part, row) {
  const { cursor } = styleOf(part);
  const [own, whole] = [boxOf(part), boxOf(row)];
  if (!own.width || own.width * own.height > 0.5 * whole.width * whole.height) return false;
  if (GRAB_CURSOR.test(cursor) && cursor !== styleOf(parentOf(part) ?? row).cursor) return true;
  if (/resize|crosshair/.test(cursor) || WORDY.test(part.textContent.replace(/drag\w*/gi, ""))) return false;
  const words = ["class", "aria-label", "title", "aria-roledescription"]
    .map((name) => part.getAttribute(name))
    .join(" ");
  if (/resiz/i.test(words)) return false;
  return (
    part.getAttribute("draggable") === "true" ||
    HANDLE_WORD.test(words) ||
    (/handle|sortable/i.test(words) && !GRAB_CURSOR.test(cursor))
  );
}

/** Returns the number of the drag handle of `el` or of its row, or 0 if `el` itself should be dragged.
 * @param {Element} el */
export function handleOf(el) {
  const row = recordAround(el);
  if (
    row &&
    row !== el &&
    (isHandle(el, row) ||
      GRAB_CURSOR.test(styleOf(el).cursor) ||
      matches(el, "[draggable=true], [role=slider]"))
  )
    return 0;
  // If `el` is in no recognisable row, look in its parent too, unless that is much taller than `el`.
  const holders = row
    ? [el, row]
    : [el, parentOf(el) ?? el].filter(
        (element) => element === el || boxOf(element).height < 2 * boxOf(el).height + 40,
      );
  for (const holder of new Set(holders)) {
    const parts = [...holder.querySelectorAll("*")]
      .slice(0, MAX_PARTS)
      .filter((part) => isHandle(part, holder));
    const outermost = parts.filter((part) => !parts.some((outer) => outer !== part && contains(outer, part)));
    // The rows within a row have handles of their own.
    const own = outermost.filter(
      (part) =>
        !closest(
          part,
          (outer) =>
            outer !== holder &&
            contains(holder, outer) &&
            matches(outer, "li, tr, [role=treeitem], [role=listitem]"),
        ),
    );
    if (own.length === 1) return mention(own[0]).element[0];
  }
  return 0;
}

/** Returns the point on `el` at which to drop `dragged`. It makes no hit test, since the dragged element is
 * often in the way.
 * @param {Element} el @param {string} text the text in `el` that a name has matched
 * @param {Element | undefined} dragged @param {boolean} scroll */
export function dropPoint(el, text, dragged, scroll) {
  if (scroll && !middleOf(el, text))
    el.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  const point = middleOf(el, text) ?? pointsOn(el).next().value;
  const list = dragged && holderOf([el, dragged]);
  if (!point || !list || list === el || list === dragged || dragged.localName !== el.localName)
    return point ?? null;
  const [source, target] = [dragged, el].map(
    (element) => closest(element, (outer) => parentOf(outer) === list) ?? element,
  );
  const [from, to] = [boxOf(source), boxOf(target)];
  // Similar items in two lists, or in two columns of a calendar, are not siblings in one list.
  const isNeighbour = source === dragged || (recordAround(dragged) === source && recordAround(el) === target);
  if (!isNeighbour) return point;
  // A sortable list moves an item aside only once the pointer has passed the item's middle.
  const [across, down] = [to.x - from.x, to.y - from.y];
  const middle = pointsOn(target).next().value ?? point;
  /** @param {number} direction @param {number} size */
  const overshoot = (direction, size) => Math.sign(direction) * Math.min(4, size / 5);
  if (Math.abs(across) > Math.abs(down)) return { x: middle.x + overshoot(across, to.width), y: middle.y };
  return { x: source === dragged ? middle.x : point.x, y: middle.y + overshoot(down, to.height) };
}

/** Returns the milliseconds until a timer that the mouse press has started fires, or 0. A page may begin a
 * drag only after such a delay. */
export function holdDelayMs() {
  return Math.max(0, Math.round(pending().held ?? 0));
}

let selectedBefore = "";
let versionBefore = 0;

/** Returns the text that is selected in the focused field, or else in the document. */
function selectedText() {
  const field = focusedElement();
  const isField = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  return isField
    ? field.value.slice(field.selectionStart ?? 0, field.selectionEnd ?? 0)
    : `${getSelection()}`;
}

/** Records the selected text and the DOM's version, for `dragResult` to compare with. */
export function beginDrag() {
  selectedBefore = selectedText();
  versionBefore = store.version;
}

/** Reports whether the page has reacted since `beginDrag`, and whether the drag has selected text.
 * @returns {Api.DragResult} */
export function dragResult() {
  // `passedOn` says that the page has sent a message to a socket or a worker, or has drawn on a canvas.
  const { passedOn, request, timer } = pending();
  const selected = selectedText();
  return {
    hasReacted: activity.lastCaused > versionBefore || !!passedOn || !!request || timer,
    hasSelected: !!selected.trim() && selected !== selectedBefore,
  };
}
