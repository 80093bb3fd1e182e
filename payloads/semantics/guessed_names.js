// Guesses a name for a control that has no accessible one, from the best clue on it or inside it.
import { labelOver } from "../dom/svg_shapes.js";
import { isVisible } from "../paint/tree.js";
import { tidy } from "../text/grammar.js";
import {
  fileWords,
  iconWords,
  ownClassWords,
  purposeWords,
  splitWords,
  meaningfulWords,
} from "./identifier_words.js";
import { swatchColorOf } from "./swatches.js";

const DIRECTION_WORD = /(?<![a-z])(?:up|down|prev(?:ious)?|next)(?![a-z])/;
const DIRECTION_VALUE = /^(?:prev(?:ious)?|next|back(?:ward)?|forward|left|right|up|down)$/;
const DIRECTION_ATTRIBUTE = /^(?:rel|data-(?!.*(?:placement|position|align|side)).*)$/;
// A guess that has only these words says what sort of field it is, which the field's kind says already.
const FIELD_SORTS =
  /^(?:(?:switch|toggle|checkbox|radio|number|textarea|editor|select|field|slider|range) ?)+$/;
// A library makes up ids with a counter, a colon or a random run of characters in them.
const GENERATED_ID = /[:«]|\d.*[-_]|_r_|[-_]\d+$|[-_](?=[a-z]*(?:\d|[^aeiouy]{5}))[a-z\d]{8,}$/;
const MAX_PARTS = 8;
const MAX_ICON_HEIGHT = 64;
const TOOLTIPS = [
  "data-tooltip",
  "data-original-title",
  "data-bs-original-title",
  "data-bs-title",
  "data-tip",
  "data-title",
];

/** Returns the URL of an element's CSS content, background or mask image. @param {Element} el */
function drawnImage(el) {
  const style = getComputedStyle(el);
  return /url\("(.*?)"\)/.exec(`${style.content} ${style.backgroundImage} ${style.maskImage}`)?.[1];
}

/** Returns an element's title, or the text of its tooltip attribute. @param {Element} el */
export function tooltipOf(el) {
  const inner = el instanceof SVGElement ? el.querySelector(":scope > title")?.textContent : "";
  return tidy(
    el.getAttribute("title") || inner || TOOLTIPS.map((name) => el.getAttribute(name)).find(Boolean),
  );
}

/** Returns `own`, the words of the author's own classes, if they include `purpose`, a common word such as
 * "close". Otherwise returns `purpose`. @param {string} purpose @param {string} own */
const preferOwnWords = (purpose, own) => (own.includes(purpose) ? own : purpose);

/** The sources of a name, with the most reliable first.
 * @type {((part: Element) => string | null | undefined)[]} */
const CLUES = [
  tooltipOf,
  (part) => tidy(part.getAttribute("aria-label") ?? part.getAttribute("alt")),
  (part) => tidy(labelOver(part)),
  swatchColorOf,
  (part) => meaningfulWords(part.getAttribute("data-icon")?.split(":").pop()),
  (part) =>
    part.localName === "use" ? fileWords(part.getAttribute("href") ?? part.getAttribute("xlink:href")) : "",
  iconWords,
  (part) => fileWords(part.getAttribute("src")),
  (part) =>
    meaningfulWords(
      part.getAttribute("data-action") ?? part.getAttribute("data-testid") ?? part.getAttribute("name"),
    ),
  (part) => preferOwnWords(purposeWords(part), ownClassWords(part)),
  (part) => (GENERATED_ID.test(part.id) ? "" : meaningfulWords(part.id)),
  (part) => fileWords(drawnImage(part) ?? part.getAttribute("href")),
  (part) => (getComputedStyle(part).cursor === "grab" ? "drag" : ""),
];

/** Returns the label of a hidden textarea in an element. A terminal passes its keys to a field that nobody
 * sees, and only that has a name. @param {Element} el */
export function hiddenFieldName(el) {
  const field = el.querySelector("textarea[aria-label]");
  return field?.checkVisibility() && !isVisible(field) ? tidy(field.ariaLabel) : "";
}

/** Returns the direction or the role in an SVG shape's classes. The parts of a diagram's node often differ
 * only in that. @param {Element} shape */
function shapePurposeOf(shape) {
  const group = shape.parentElement?.childElementCount === 1 ? shape.parentElement : shape;
  const classes = `${shape.getAttribute("class")} ${group.getAttribute("class")}`;
  return (DIRECTION_WORD.exec(classes) ??
    /(?<![a-z])(?:button|input|output|link)(?![a-z])/.exec(classes))?.[0];
}

/** Returns the parts that draw a control, without what is hidden in it, or is only a badge or a small part of
 * it. @param {Element} el */
function visiblePartsOf(el) {
  const { height } = el.getBoundingClientRect();
  const parts = [el];
  for (const part of parts) {
    for (const child of part.children) {
      if (parts.length > MAX_PARTS) return parts;
      const { display, visibility, position } = getComputedStyle(child);
      if (display === "none" || visibility !== "visible") continue;
      const isBadge = position === "absolute" && part.childElementCount > 1;
      const isAside =
        (isBadge || height > MAX_ICON_HEIGHT) &&
        child instanceof HTMLElement &&
        child.offsetHeight < height / (isBadge ? 2 : 4);
      if (!isAside) parts.push(child);
    }
  }
  return parts;
}

/** Returns a word such as "next" or "up" from an element's attributes, or "". Arrows often share an icon, and
 * differ only in a class or an attribute. @param {Element} el */
function directionOf(el) {
  if (el instanceof SVGGeometryElement) return shapePurposeOf(el) ?? "";
  const given = [...el.attributes].find(
    ({ name, value }) => DIRECTION_VALUE.test(value) && DIRECTION_ATTRIBUTE.test(name),
  );
  return given?.value ?? DIRECTION_WORD.exec(splitWords(el.getAttribute("class") ?? "").join(" "))?.[0] ?? "";
}

/** Returns the first name that a clue gives, with any direction that it lacks, or "".
 * @param {Element} el @param {boolean} inside false if what is inside is other controls */
export function guessName(el, inside = true) {
  const [parts, direction] = [inside ? visiblePartsOf(el) : [el], directionOf(el)];
  for (const clue of CLUES) {
    for (const part of parts) {
      const name = clue(part);
      if (name) return name.toLowerCase().includes(direction) ? name : `${name} ${direction}`;
    }
  }
  return direction;
}

/** Returns a guess at a field's name, or "" if that would only repeat its kind.
 * @param {Element} el @param {string} kind */
export function guessFieldName(el, kind) {
  const name = guessName(el);
  return FIELD_SORTS.test(name) || (kind === "combobox" && name === "search") ? "" : name;
}
