// Tells useful drag handles and drop zones from resize handles and from wrappers that merely listen for
// drops.
import { parentOf, styleOf } from "../dom/flat_tree.js";
import { WORDY, tidy } from "../text/grammar.js";
import { likeSiblings } from "./kinds.js";
import { countBorders, fillOf, shapeOf } from "./shapes.js";

const MAX_THUMB_PIXELS = 48;
const MAX_SCROLLBAR_PIXELS = 16;
const MAX_CAPTION_CHARS = 60;

/** Returns whether an element is a slider's thumb. A thumb may have the cursor of a resize handle, but it is
 * small and sits on a track. @param {Element} el */
function isThumb(el) {
  const track = parentOf(el);
  if (!track) return false;
  if (/thumb|slider|knob/i.test(`${el.getAttribute("class")} ${track.getAttribute("class")}`)) return true;
  const [own, outer] = [shapeOf(el), shapeOf(track)];
  if (Math.max(own.width, own.height) > MAX_THUMB_PIXELS || WORDY.test(track.textContent)) return false;
  const [along, across] = /** @type {("width" | "height")[]} */ (
    /^(?:ns|n|s|row)-/.test(own.style.cursor) ? ["height", "width"] : ["width", "height"]
  );
  return outer[along] > 3 * own[along] && outer[across] <= 2 * own[across];
}

/** Returns whether an element only resizes something, and the page has not named it.
 * @param {Element} el an element with no text */
export function isBareResizeHandle(el) {
  return (
    styleOf(el).cursor.endsWith("-resize") &&
    !el.matches("[aria-label], [aria-labelledby], [title]") &&
    !isThumb(el)
  );
}

/** Returns whether an element is a scrollbar that the page draws over the edge of a pane, or the thumb of one.
 * @param {Element} el an element with no text */
export function isScrollbar(el) {
  return [el, el.parentElement].some((bar) => {
    if (!bar?.previousElementSibling || styleOf(bar).position !== "absolute") return false;
    const pane = bar.parentElement?.firstElementChild;
    if (!pane || !/auto|scroll/.test(styleOf(pane).overflow)) return false;
    const [own, whole] = [shapeOf(bar), shapeOf(pane)];
    const isAlong = own.height > 0.8 * whole.height || own.width > 0.8 * whole.width;
    return isAlong && Math.min(own.width, own.height) <= MAX_SCROLLBAR_PIXELS;
  });
}

/** Returns the short text just before a drop zone, such as the heading of its column. @param {Element} el */
export function captionOf(el) {
  const before = el.previousElementSibling;
  if (!(before instanceof HTMLElement) || before.previousElementSibling || likeSiblings(el).length) return "";
  const isHeading = before.matches(
    "h1, h2, h3, h4, h5, h6, header, [role=heading], [class*=title], [class*=head]",
  );
  const text = isHeading ? tidy(before.innerText) : "";
  return text.length <= MAX_CAPTION_CHARS ? text : "";
}

/** Returns whether something shows that a drop zone with no name is a place to put things. Many pages listen
 * for drops on every wrapper. @param {Element} el @param {Control[]} inner the controls that it holds */
export function looksLikeDropZone(el, inner) {
  if (inner.some(({ kind }) => kind === "dropzone")) return false;
  if (
    inner.some(({ kind }) => kind === "draggable" || kind === "file") ||
    el.querySelector("input[type=file]")
  )
    return true;
  const style = styleOf(el);
  if (/dashed|dotted/.test(style.borderStyle + style.outlineStyle) || captionOf(el)) return true;
  const isDrawn = !!fillOf(style) || countBorders(style) > 0 || style.backgroundImage !== "none";
  if (!inner.length && (isDrawn || el.querySelector("img, svg"))) return true;
  // An empty column of a board is like those beside it, which hold cards.
  const columns = [el, parentOf(el) ?? el].flatMap(likeSiblings);
  return columns.some((column) => column.querySelector("[draggable=true]"));
}

/** Returns whether the first part of a drop zone holds another, as a board's first column does.
 * @param {Element} el @param {Control[]} inner the controls that it holds */
export function beginsWithZone(el, inner) {
  const first = [...el.childNodes].find((node) => WORDY.test(node.textContent ?? ""));
  return inner.some((control) => control.kind === "dropzone" && first?.contains(control.el));
}
