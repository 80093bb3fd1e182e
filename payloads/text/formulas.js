// Writes MathML on one line, as a person would type it.
import { tidy } from "./grammar.js";

const UNDRAWN = /^(?:annotation|annotation-xml|mphantom|mprescripts|none)$/;
// These operators mean "times" or "of", and draw nothing.
const INVISIBLE = /[\u2061-\u2064]/g;
const MAX_DEPTH = 100;

/** Puts a text in parentheses, unless it is one term. @param {string} text */
const parenthesized = (text) => (/^(?:[\d.]+|\p{L}+|.|\([^()]*\))$/u.test(text) ? text : `(${text})`);

/** How each MathML element is written, given the text of its children.
 * @type {Record<string, (parts: string[]) => string>} */
const FORMS = {
  msup: ([base, power]) => `${parenthesized(base)}^${parenthesized(power)}`,
  msub: ([base, index]) => `${parenthesized(base)}_${parenthesized(index)}`,
  msubsup: ([base, index, power]) =>
    `${parenthesized(base)}_${parenthesized(index)}^${parenthesized(power)} `,
  mfrac: ([above, below]) => ` ${parenthesized(above)}/${parenthesized(below)} `,
  msqrt: (parts) => `√${parenthesized(parts.join(""))} `,
  mroot: ([base, degree]) => `${parenthesized(base)}^(1/${parenthesized(degree)})`,
  mtable: (rows) => `[${rows.join("; ")}]`,
  mtr: (cells) => cells.join(", "),
};
Object.assign(FORMS, { mover: FORMS.msup, munder: FORMS.msub, munderover: FORMS.msubsup });

/** Returns a MathML element as text, perhaps with spaces around it.
 * @param {Element} el @param {number} depth @returns {string} */
function linearText(el, depth) {
  const tag = el.localName;
  if (UNDRAWN.test(tag) || depth > MAX_DEPTH) return "";
  if (!el.firstElementChild) {
    const text = tidy(el.textContent.replace(INVISIBLE, ""));
    return tag === "mtext" ||
      tag === "mspace" ||
      (text.length > 1 && tag === "mi") ||
      /^[=<>≤≥≠≈]$/.test(text)
      ? ` ${text} `
      : text;
  }
  const parts = [...el.children].map((child) => linearText(child, depth + 1));
  const form = Object.hasOwn(FORMS, tag) ? FORMS[tag] : null;
  // An element with too few children for its form falls through, and they are written in a row.
  if (form && (parts.length >= (/subsup|underover/.test(tag) ? 3 : 2) || /^m(?:sqrt|table|tr)$/.test(tag)))
    return form(parts.map(tidy));
  // Put a space after an exponent or an index, so that `x^2` and `y` do not become `x^2y`.
  return parts.reduce(
    (text, part) =>
      /[\^_][\p{L}\d.]+$/u.test(text) && /^[\p{L}\d]/u.test(part) ? `${text} ${part}` : text + part,
    "",
  );
}

/** Returns a <math> element as one line of text. @param {Element} math */
export function formulaOf(math) {
  return tidy(linearText(math, 0));
}
