// A name for a control that has no accessible one, from the best clue on it or inside it.
import { noteUnsteady } from "../dom/steadiness.js";
import { labelOver } from "../dom/svg_shapes.js";
import { isVisible } from "../dom/visibility.js";
import { tidy } from "../text/grammar.js";
import { classWords, fileWords, isStyledByUtilities, words } from "./identifier_words.js";

const WAY = /(?<![a-z])(?:up|down|prev|next)(?![a-z])/;
const TOOLTIPS = [
  "data-tooltip",
  "data-original-title",
  "data-bs-original-title",
  "data-bs-title",
  "data-tip",
  "data-title",
];

/** @param {Element} el */
function drawnImage(el) {
  const style = getComputedStyle(el);
  return /url\("(.*?)"\)/.exec(`${style.content} ${style.backgroundImage} ${style.maskImage}`)?.[1];
}

/** @param {Element} el */
export function tooltipOf(el) {
  const inner = el instanceof SVGElement ? el.querySelector(":scope > title")?.textContent : "";
  return tidy(
    el.getAttribute("title") || inner || TOOLTIPS.map((name) => el.getAttribute(name)).find(Boolean),
  );
}

/** @type {((part: Element) => string | null | undefined)[]} */
const CLUES = [
  tooltipOf,
  (part) => tidy(part.getAttribute("aria-label") ?? part.getAttribute("alt")),
  (part) => tidy(labelOver(part)),
  (part) => words(part.getAttribute("data-icon")?.split(":").pop()),
  (part) =>
    part.localName === "use" ? fileWords(part.getAttribute("href") ?? part.getAttribute("xlink:href")) : "",
  (part) =>
    words([...part.classList].filter((name) => /^[\w-]*icon|^(?:fa|bi|mdi|lucide)-/i.test(name)).join(" ")),
  (part) => fileWords(part.getAttribute("src")),
  (part) =>
    words(part.getAttribute("data-action") ?? part.getAttribute("data-testid") ?? part.getAttribute("name")),
  (part) => (isStyledByUtilities(part.classList) ? "" : classWords(part.classList)),
  (part) => (/^(?:radix|react-aria|headlessui|mui|rc[-_])|[:«]/.test(part.id) ? "" : words(part.id)),
  (part) => fileWords(drawnImage(part) ?? part.getAttribute("href")),
  (part) => classWords(part.classList),
  // An icon's own name may be a word that says nothing elsewhere, such as `link`.
  (part) =>
    /(?:^| )(?:fa|bi|mdi|lucide)-(link|image|text|pointer)(?: |$)/.exec(
      part.getAttribute("class") ?? "",
    )?.[1],
];

/** A terminal passes its keys to a field that nobody sees, and only that has a name.
 * @param {Element} el */
export function hiddenFieldName(el) {
  const field = el.querySelector("textarea[aria-label]");
  if (field) noteUnsteady();
  return field?.checkVisibility() && !isVisible(field) ? tidy(field.ariaLabel) : "";
}

/** The parts of a diagram's node often differ only in this. @param {Element} shape */
function shapesPurpose(shape) {
  const group = shape.parentElement?.childElementCount === 1 ? shape.parentElement : shape;
  const classes = `${shape.getAttribute("class")} ${group.getAttribute("class")}`;
  return (WAY.exec(classes) ?? /(?<![a-z])(?:button|input|output|link)(?![a-z])/.exec(classes))?.[0];
}

/** @param {Element} el @param {boolean} inside false if what is inside is other controls */
export function guessName(el, inside = true) {
  noteUnsteady();
  const parts = inside ? [el, ...[...el.querySelectorAll("*")].slice(0, 8)] : [el];
  // Arrows often share an icon, and differ only in a class.
  const way =
    (el instanceof SVGGeometryElement ? shapesPurpose(el) : WAY.exec(el.getAttribute("class") ?? "")?.[0]) ??
    "";
  for (const clue of CLUES) {
    for (const part of parts) {
      const name = clue(part);
      if (name) return name.toLowerCase().includes(way) ? name : `${name} ${way}`;
    }
  }
  return "";
}
