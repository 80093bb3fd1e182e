// Finds where to take hold of what is dragged, and where to let go of it.
import { activity } from "../dom/activity.js";
import { closest, contains, focusedElement, matches, parentOf, styleOf } from "../dom/flat_tree.js";
import { pending } from "../dom/main_world_link.js";
import { store } from "../dom/store.js";
import { holderOf } from "../matching/pieces.js";
import { recordAround } from "../matching/scopes.js";
import { mention } from "../snapshot/mention.js";
import { WORDY } from "../text/grammar.js";
import { middleOf, pointsOn } from "./aim.js";

const GRAB = /^(?:grab|move|all-scroll)$/;
const HANDLE_WORD = /grip|drag|reorder/i;
const MAX_PARTS = 300;

/** @param {Element} el */
const boxOf = (el) => Element.prototype.getBoundingClientRect.call(el);

/** Whether a small part of a row is what it is dragged by. @param {Element} part @param {Element} row */
function isHandle(part, row) {
  const { cursor } = styleOf(part);
  const [own, whole] = [boxOf(part), boxOf(row)];
  if (!own.width || own.width * own.height > 0.5 * whole.width * whole.height) return false;
  if (GRAB.test(cursor) && cursor !== styleOf(parentOf(part) ?? row).cursor) return true;
  if (/resize|crosshair/.test(cursor) || WORDY.test(part.textContent.replace(/drag\w*/gi, ""))) return false;
  const words = ["class", "aria-label", "title", "aria-roledescription"]
    .map((name) => part.getAttribute(name))
    .join(" ");
  if (/resiz/i.test(words)) return false;
  return (
    part.getAttribute("draggable") === "true" ||
    HANDLE_WORD.test(words) ||
    (/handle|sortable/i.test(words) && !GRAB.test(cursor))
  );
}

/** The number of the handle of an element or of its row, or 0 if it is dragged as it is.
 * @param {Element} el */
export function handleOf(el) {
  const row = recordAround(el);
  if (
    row &&
    row !== el &&
    (isHandle(el, row) || GRAB.test(styleOf(el).cursor) || matches(el, "[draggable=true], [role=slider]"))
  )
    return 0;
  // Without rows beside it to show its extent, the row is the nearest box that has a handle.
  const holders = row
    ? [el, row]
    : [el, parentOf(el) ?? el].filter((one) => one === el || boxOf(one).height < 2 * boxOf(el).height + 40);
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

/** Where to let go of `dragged`. There is no hit test, since it is often in the way itself.
 * @param {Element} el @param {string} text what a name has matched in it
 * @param {Element | undefined} dragged @param {boolean} scroll */
export function dropPoint(el, text, dragged, scroll) {
  if (scroll && !middleOf(el, text))
    el.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  const point = middleOf(el, text) ?? pointsOn(el).next().value;
  const list = dragged && holderOf([el, dragged]);
  if (!point || !list || list === el || list === dragged || dragged.localName !== el.localName)
    return point ?? null;
  const [source, goal] = [dragged, el].map((one) => closest(one, (outer) => parentOf(outer) === list) ?? one);
  const [from, to] = [boxOf(source), boxOf(goal)];
  // Like things in two lists, or in two columns of a calendar, are not neighbours in one.
  const isNeighbour = source === dragged || (recordAround(dragged) === source && recordAround(el) === goal);
  if (!isNeighbour) return point;
  // An item of a list gives way only once its middle has been passed.
  const [across, down] = [to.x - from.x, to.y - from.y];
  const middle = pointsOn(goal).next().value ?? point;
  /** @param {number} way @param {number} size */
  const past = (way, size) => Math.sign(way) * Math.min(4, size / 5);
  if (Math.abs(across) > Math.abs(down)) return { x: middle.x + past(across, to.width), y: middle.y };
  return { x: source === dragged ? middle.x : point.x, y: middle.y + past(down, to.height) };
}

/** Milliseconds until a timer fires that the press has set, or 0. */
export function holdWanted() {
  return Math.max(0, Math.round(pending().held ?? 0));
}

let [selectedBefore, causedBefore] = ["", 0];

function selectedText() {
  const field = focusedElement();
  const isField = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  return isField
    ? field.value.slice(field.selectionStart ?? 0, field.selectionEnd ?? 0)
    : `${getSelection()}`;
}

export function beginDrag() {
  [selectedBefore, causedBefore] = [selectedText(), store.version];
}

/** @returns {Api.DragResult} */
export function dragResult() {
  const { passedOn, request, timer } = pending();
  const selected = selectedText();
  return {
    hasReacted: activity.lastCaused > causedBefore || !!passedOn || !!request || timer,
    hasSelected: !!selected.trim() && selected !== selectedBefore,
  };
}
