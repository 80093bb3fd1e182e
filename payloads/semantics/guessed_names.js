// A name for a control that has no accessible one, from the best clue on it or inside it.
import { tidy } from "../text/grammar.js";
import { classWords, fileWords, isStyledByUtilities, words } from "./identifier_words.js";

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
];

/** @param {Element} el @param {boolean} inside false if what is inside is other controls */
export function guessName(el, inside = true) {
  const parts = inside ? [el, ...[...el.querySelectorAll("*")].slice(0, 8)] : [el];
  // Arrows often share an icon, and differ only in a class.
  const way = /(?<![a-z])(?:up|down|prev|next)(?![a-z])/.exec(el.getAttribute("class") ?? "")?.[0] ?? "";
  for (const clue of CLUES) {
    for (const part of parts) {
      const name = clue(part);
      if (name) return name.toLowerCase().includes(way) ? name : `${name} ${way}`;
    }
  }
  return "";
}
