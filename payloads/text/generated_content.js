// Reads the text that a style sheet draws: ::before, ::after and the markers of list items.
import { counterAt, formatCount, ordinalOf } from "../dom/counters.js";
import { styleOf } from "../dom/flat_tree.js";
import { GENERATED, unescaped } from "../dom/stylesheets.js";
import { WORDY } from "./grammar.js";

const STRING = String.raw`"(?:\\.|[^"\\])*"`;
const PIECE = new RegExp(String.raw`${STRING}|([\w-]+)\((?:${STRING}|[^()]|\([^()]*\))*\)|[\w-]+|/`, "g");
const COUNTER = new RegExp(String.raw`^counters?\(([^,)]+)(?:, (${STRING}))?(?:, ([\w-]+))?`);
// Bullets, separators and arrowheads say nothing that the lines do not.
const ORNAMENT = /^[\s.,;:|/\\•·›»‹«>—–\u25a0-\u25ff\ue000-\uf8ff]*$/;
const REPLACED = /^(?:img|input|select|textarea|iframe|video|audio|canvas|object|embed|br|svg)$/;

/**
 * @typedef {object} Generated
 * @property {string} drawn what a person sees
 * @property {string} spoken what it adds to a name, which leaves out counters
 * @property {boolean} hasAlt whether the sheet gives `spoken` as an alternative to `drawn`
 * @property {boolean} counts whether it draws a counter
 * @property {CSSStyleDeclaration} style
 */

/** Returns the value of a CSS string. @param {string} string with its quotes */
const unquoted = (string) => unescaped(string.slice(1, -1));

/** Returns the text of a `counter()` or `counters()` call in a pseudo-element's `content`.
 * @param {Element} el @param {string} side @param {string} piece */
function counterText(el, side, piece) {
  const [, name, between, style = "decimal"] = COUNTER.exec(piece) ?? [];
  const values = counterAt(el, side, name).map((n) => formatCount(n, style));
  return between ? values.join(unquoted(between)) : values[values.length - 1];
}

/** Returns the text of a pseudo-element, or null if it has no content or is hidden.
 * @param {Element} el @param {"::before" | "::after" | "::marker"} side
 * @returns {Generated | null} */
export function generatedContentOf(el, side) {
  const style = getComputedStyle(el, side);
  const { content } = style;
  if (/^(?:|none|normal|"")$/.test(content) || REPLACED.test(el.localName)) return null;
  if (style.display === "none" || style.visibility !== "visible") return null;
  const found = { drawn: "", spoken: "", hasAlt: false, counts: false, style };
  for (const [piece, call] of content.matchAll(PIECE)) {
    const counts = /^counters?$/.test(call);
    const quote = piece === "open-quote" ? "“" : piece === "close-quote" ? "”" : "";
    const text = counts ? counterText(el, side, piece) : piece[0] === '"' ? unquoted(piece) : quote;
    // In `content: "★" / "Favourite"`, what follows the slash is alternative text.
    if (piece === "/") Object.assign(found, { hasAlt: true, spoken: "" });
    if (found.hasAlt || !counts) found.spoken += text;
    if (!found.hasAlt) found.drawn += text;
    found.counts ||= counts;
  }
  return found;
}

/** Returns what generated content adds to the page's text. Bullets and separators add a space at most.
 * @param {Generated} found */
export function readableTextOf({ drawn, spoken, hasAlt, style }) {
  if (style.opacity === "0" || style.fontSize === "0px" || style.transform.startsWith("matrix(0, 0, 0, 0"))
    return "";
  // Use the alternative text in place of a symbol that has no letter or digit.
  if (hasAlt && spoken && !WORDY.test(drawn)) return ` ${spoken} `;
  if (!ORNAMENT.test(drawn) || /^[,;:] /.test(drawn)) return drawn;
  return drawn ? " " : "";
}

/** Returns the number or word before a list item, with its space. A bullet is left out.
 * @param {Element} item @param {number} bits the styles that a rule may give the item, of which
 * GENERATED says that a `::marker` may have its own `content` */
export function markerOf(item, bits) {
  const own = bits & GENERATED ? generatedContentOf(item, "::marker") : null;
  const type = own ? "" : styleOf(item).listStyleType;
  if (type === "none" || type === "disc") return "";
  const given = own?.drawn ?? (type[0] === '"' ? unquoted(type) : null);
  if (given !== null) return ORNAMENT.test(given) ? "" : `${given} `;
  // `formatCount` gives "" for the remaining bullet styles, such as `square`.
  return formatCount(1, type) && `${formatCount(ordinalOf(item), type)}. `;
}
