// Formats a snapshot's elements, and escapes page text so that it cannot pass for them.
// broker/page/reporting/grammar.py applies the same rules to text that does not come through the DOM.
import { mask } from "./mask.js";

const DROPPED =
  // oxlint-disable-next-line no-control-regex
  /[\0-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u202a-\u202e\u2060\u2066-\u2069\ue000-\uf8ff\ufeff\u{e0000}-\u{e01ef}]/gu;
const UNTIDY = /[^ -~]| {2}/;
const NOT_ASCII = /[^ -~]/;
const STRUCTURE = /(\\*)(\[\d+\]\s*<|\/>|<\/?sys\b|\[(?:Start|End) of page|(?:…|\.{3}) ?\d[\d,]* more)/gi;
const MAYBE_STRUCTURE = /[[<>…]|\.{3}/;
const LEAD = /^(\s*)(\\*(?:#+ |[!|] |…))/;

/** This matches any text that has a letter or a digit. */
export const WORDY = /[\p{L}\p{N}]/u;

/** Removes control characters, invisible characters and private-use glyphs, and replaces lone surrogates.
 * @param {string} text */
export function sanitize(text) {
  return text.replace(DROPPED, "").toWellFormed();
}

/** Sanitizes, and makes each run of white space one space. @param {string} text */
export function collapse(text) {
  return UNTIDY.test(text) ? sanitize(text).replace(/[\s\x85]+/g, " ") : text;
}

/** Sanitizes a text, collapses its white space, and trims it. @param {string | null | undefined} text */
export function tidy(text) {
  return text ? collapse(text).trim() : "";
}

/** Masks secrets, and puts a backslash before anything that looks like a snapshot's structure. Backslashes
 * already there are doubled, so that the last one is always ours. @param {string} text */
export function escapeText(text) {
  text = mask(text);
  return MAYBE_STRUCTURE.test(text) ? text.replace(STRUCTURE, "$1$1\\$2") : text;
}

/** Escapes the start of a line if it looks like the prefix of a heading (`#`), an alert (`!`), a row (`|`) or
 * omitted lines (`…`). The text has already been through `escapeText`. @param {string} text */
export function escapeLead(text) {
  return text.replace(LEAD, (all, space, mark) => (mark[0] === "\\" ? all : `${space}\\${mark}`));
}

/** Formats a state as ` name` or ` name=value`. @param {State} state */
function formatState([name, value]) {
  if (typeof value === "boolean") return ` ${name}`;
  if (typeof value === "number") return ` ${name}=${value}`;
  const quoted = JSON.stringify(mask(sanitize(value)).replace(/[\x85\u2028\u2029]/g, "\n"));
  // The quoting has doubled the backslashes already.
  return ` ${name}=${quoted.replace(STRUCTURE, "$1\\$2")}`;
}

/** Formats an element as `<kind states>name />`, without its number.
 * @param {string} kind @param {State[]} states
 * @param {string} name */
export function formatElement(kind, states, name) {
  let text = `<${kind}`;
  for (const state of states) text += formatState(state);
  return `${text}>${escapeText(name)} />`;
}

/** Returns a number with its noun, such as "1 row" or "2 matches".
 * @param {number} n @param {string} singular */
export function count(n, singular) {
  const plural = singular.endsWith("h") ? `${singular}es` : `${singular}s`;
  return `${n} ${n === 1 ? singular : plural}`;
}

/** Returns a text's length in UTF-8. @param {string} text */
export function byteLength(text) {
  let bytes = text.length;
  if (!NOT_ASCII.test(text)) return bytes;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code > 0x7f) bytes += code < 0x800 || (code & 0xf800) === 0xd800 ? 1 : 2;
  }
  return bytes;
}

/** Masks a text's secrets, and returns as much of its start as fits in `bytes`.
 * @param {string} text @param {number} bytes */
export function head(text, bytes) {
  text = mask(text);
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, bytes)));
  return text.slice(0, read);
}
