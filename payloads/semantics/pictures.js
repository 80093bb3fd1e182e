// Finds the words that a page gives for what it shows as a picture or an icon.
//
// A box's `words` counts the visible texts in it. Its `flags` has ARIA if it has an `aria-*` attribute, and
// NAMED if it has a title or an ARIA label.
import { ARIA, NAMED } from "../dom/attributes.js";
import { Box } from "../paint/box.js";
import { rectOf } from "../paint/regions.js";
import { tidy } from "../text/grammar.js";

const MAX_ICON_HEIGHT = 64;
// More words than this are no description of an icon.
const MAX_DESCRIPTION_CHARS = 80;
// A picture of this size is content, even if it has no description.
const [MIN_PICTURE_WIDTH, MIN_PICTURE_HEIGHT] = [200, 120];
const GRAPHIC_ROLE = /^(?:|none|presentation|graphics-\w+)$/;

/** Returns the tidied text, or "" if it is too long to describe an icon.
 * @param {string | null | undefined} text */
function shortDescription(text) {
  const words = text && text.length < 20 * MAX_DESCRIPTION_CHARS ? tidy(text) : "";
  return words.length <= MAX_DESCRIPTION_CHARS ? words : "";
}

/** Returns the description of something that says that it is a picture. @param {Box} box */
export function altTextOf({ el, tag, role, flags }) {
  const isPicture = tag === "img" || (flags & ARIA && (role === "img" || role === "image" || tag === "svg"));
  return isPicture ? tidy(el.getAttribute("aria-label") ?? el.getAttribute("alt")) : "";
}

/** Returns whether a box is a large picture that the page has neither described nor called a decoration.
 * @param {Box} box */
export function isUndescribedPicture({ el, tag, role }) {
  if (tag !== "img" || el.hasAttribute("alt") || el.ariaHidden === "true" || /none|presentation/.test(role))
    return false;
  return el.clientWidth >= MIN_PICTURE_WIDTH && el.clientHeight >= MIN_PICTURE_HEIGHT;
}

/** @param {Box} box */
function isIconSized(box) {
  const { width, height } = rectOf(box.real);
  return width > 4 && height > 4 && height <= MAX_ICON_HEIGHT;
}

/** Returns the label or tooltip of a shape or an icon that shows no words. @param {Box} box */
export function labelOfGraphic(box) {
  const { el, tag, role, flags } = box;
  if (el instanceof SVGElement) {
    const title = el.firstElementChild && [...el.children].find((child) => child.localName === "title");
    return shortDescription(el.getAttribute("aria-label") ?? title?.textContent);
  }
  // With CSS image replacement, the text is pushed out of sight and a background image shows instead.
  if (box.hasUnseenText && box.style.backgroundImage.includes("url("))
    return shortDescription(el.textContent);
  if (!(flags & NAMED) || !(GRAPHIC_ROLE.test(role) || role === "img")) return "";
  const isGraphic = /^(?:i|span|div|img)$|-/.test(tag) && isIconSized(box);
  return isGraphic ? shortDescription(el.getAttribute("aria-label") ?? el.getAttribute("title")) : "";
}

/** Returns whether a box is a visible icon with no words and no description. @param {Box} box */
function isBareIcon(box) {
  const isGraphic = /^(?:svg|img|i)$/.test(box.tag) || box.el.ariaHidden === "true";
  return box.isSeen && !box.words && isGraphic && isIconSized(box) && !altTextOf(box) && !labelOfGraphic(box);
}

/** Returns the text for screen readers in a box, if it stands for an icon beside it or around it.
 * @param {Box} box a box that is not seen @param {number} at its place among its parent's children */
export function wordsForIcon(box, at) {
  const { parent, el } = box;
  if (!box.isRendered || !parent?.isSeen || box.role || el.ariaLive || el.firstElementChild) return "";
  const text = shortDescription(el.textContent);
  if (!text) return "";
  /** @param {import("../paint/box.js").Child} child */
  const isFilled = (child) =>
    child instanceof Box || /\S/.test(typeof child === "string" ? child : child.data);
  const before = parent.children.slice(Math.max(0, at - 3), at).findLast(isFilled);
  const after = parent.children.slice(at + 1, at + 4).find(isFilled);
  if ([before, after].some((sibling) => sibling instanceof Box && isBareIcon(sibling))) return text;
  const isAlone =
    !parent.words && !(before instanceof Box || after instanceof Box) && /^(?:i|span|div)$/.test(parent.tag);
  return isAlone && isIconSized(parent) && rectOf(parent.real).width <= 3 * MAX_ICON_HEIGHT ? text : "";
}
