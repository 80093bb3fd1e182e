// What a person would call a control: its accessible name, or failing that a guess.
import { childrenOf, labelsOf, referenced } from "./dom.js";
import { tidy } from "./grammar.js";

const SILENT = /^(?:script|style|template|noscript|select|textarea|input|datalist)$/;
const TOOLTIPS = [
  "data-tooltip",
  "data-original-title",
  "data-bs-original-title",
  "data-bs-title",
  "data-tip",
  "data-title",
];
const FILLER = new Set(
  `icon icons ico btn button fa fas far fab fal solid regular bi glyphicon material symbols outlined
  mdi svg img image ui mod jp lm mui root js css sc link wrapper container inner item small medium
  large sm md lg xl xs fw primary secondary default active disabled selected hover focus pull float
  flex inline block center text clickable pointer cursor rounded px py mx my mt mb ml mr png gif
  jpg jpeg webp html php lucide feather octicon corner all only absolute relative widget state`.split(/\s+/),
);

/** The text that `el` contributes to a name. What is hidden counts only if all of `el` is.
 * @param {Element} el @param {Element} [except] */
export function textOf(el, except) {
  const skipHidden = el.checkVisibility();
  let text = "";
  /** @param {Element} parent @param {number} depth */
  function gather(parent, depth) {
    for (const node of childrenOf(parent)) {
      if (node instanceof Text) text += node.data;
      if (!(node instanceof Element) || node === except || depth > 50) continue;
      if (SILENT.test(node.localName) || node.getAttribute("aria-hidden") === "true") continue;
      const { display, visibility } = getComputedStyle(node);
      const hidden = display === "none" || visibility === "hidden";
      if (skipHidden && hidden && node.localName !== "title") continue;
      const label = node.getAttribute("aria-label") || node.getAttribute("alt");
      const gap = display === "inline" && node.localName !== "br" && !label ? "" : " ";
      text += gap;
      if (label) text += label;
      else gather(node, depth + 1);
      text += gap;
    }
  }
  gather(el, 0);
  return tidy(text);
}

/** The name that the author gave by ARIA, which overrides all others. @param {Element} el */
export function ariaName(el) {
  const parts = referenced(el, "aria-labelledby").map(
    (source) => source.getAttribute("aria-label") || textOf(source, el),
  );
  return tidy(parts.join(" ")) || tidy(el.getAttribute("aria-label"));
}

/** The name of a field or button, by its labels and attributes. @param {Element} el */
export function labelledName(el) {
  const labels = tidy(
    labelsOf(el)
      .map((label) => textOf(label, el))
      .join(" "),
  );
  if (labels) return labels;
  if (el instanceof HTMLInputElement) {
    if (el.type === "image") return tidy(el.alt || el.title);
    if (el.type === "submit" || el.type === "reset" || el.type === "button") {
      return tidy(el.value || el.title) || { submit: "Submit", reset: "Reset", button: "" }[el.type];
    }
  }
  return tidy(
    el.getAttribute("title") || el.getAttribute("placeholder") || el.getAttribute("aria-placeholder"),
  );
}

/** The meaningful words of a class, id or file name. @param {string | null | undefined} identifier */
function words(identifier) {
  const all = (identifier ?? "")
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z\d]+/);
  const kept = all.filter((word) => /^[a-z]{2,}$/.test(word) && !FILLER.has(word));
  return [...new Set(kept)].slice(0, 4).join(" ");
}

/** @param {string | null | undefined} url */
function fileWords(url) {
  if (!url || /^(?:data|blob|javascript):/.test(url)) return "";
  return words(url.replace(/[?].*/, "").split(/[/#]/).findLast(Boolean));
}

/** @param {Element} el */
function drawnImage(el) {
  const style = getComputedStyle(el);
  return /url\("(.*?)"\)/.exec(`${style.content} ${style.backgroundImage} ${style.maskImage}`)?.[1];
}

/** @param {Element} el */
function generatedText(el) {
  const texts = ["::before", "::after"].map(
    (side) => /^"(.*)"$/.exec(getComputedStyle(el, side).content)?.[1],
  );
  return tidy(texts.join(" "));
}

/** A name for a control that has none, from the best clue on it or inside it.
 * @param {Element} el @param {boolean} inside false if what is inside is other controls */
export function guessName(el, inside = true) {
  const parts = inside ? [el, ...[...el.querySelectorAll("*")].slice(0, 8)] : [el];
  // Arrows often share an icon, and differ only in a class.
  const way = /(?<![a-z])(?:up|down|prev|next)(?![a-z])/.exec(el.getAttribute("class") ?? "")?.[0] ?? "";
  /** @type {((part: Element) => string | null | undefined)[]} */
  const clues = [
    (part) =>
      tidy(part.getAttribute("title") || TOOLTIPS.map((name) => part.getAttribute(name)).find(Boolean)),
    (part) => words(part.getAttribute("data-icon")?.split(":").pop()),
    (part) =>
      part.localName === "use" ? fileWords(part.getAttribute("href") ?? part.getAttribute("xlink:href")) : "",
    (part) =>
      words([...part.classList].filter((name) => /icon|^(?:fa|bi|mdi|lucide)-/i.test(name)).join(" ")),
    (part) => fileWords(part.getAttribute("src")),
    (part) =>
      words(
        part.getAttribute("data-action") ?? part.getAttribute("data-testid") ?? part.getAttribute("name"),
      ),
    generatedText,
    (part) => words(part.getAttribute("class")),
    (part) => words(part.getAttribute("id")),
    (part) => fileWords(drawnImage(part) ?? part.getAttribute("href")),
  ];
  for (const clue of clues) {
    for (const part of parts) {
      const name = clue(part);
      if (name) return name.toLowerCase().includes(way) ? name : `${name} ${way}`;
    }
  }
  return "";
}
