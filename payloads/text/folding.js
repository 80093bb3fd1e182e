// Normalises text. Every comparison of a caller's text with a page's goes through here.
import { tidy } from "./grammar.js";

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

/** Returns text without its differences of case, spacing, quotation marks or Unicode form.
 * @param {string} text */
export function fold(text) {
  if (!/[^ -~]/.test(text)) return tidy(text).toLowerCase();
  return tidy(text.normalize("NFKC").replace(/[\ufe0e\ufe0f]/g, ""))
    .toUpperCase()
    .toLowerCase()
    .replaceAll("ς", "σ")
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"');
}

/** Returns folded text with no spaces, except those that keep two numbers apart. @param {string} text */
export function compact(text) {
  return fold(text).replace(/(?<!\d) | (?!\d)/g, "");
}

/** Returns folded text with no spaces at all, and none of a snapshot's marks, for a search within a text.
 * @param {string} text */
export function searchable(text) {
  return fold(text).replace(/[ \\|^_]+|~~/g, "");
}

/** Returns whether two texts are equal apart from case, spacing, quotation marks and Unicode form.
 * @param {string} first @param {string} second */
export function sameText(first, second) {
  return first === second || compact(first) === compact(second);
}

/** Returns whether a text fits a pattern in which `*` stands for any text. Both are compact.
 * @param {string} text @param {string} pattern */
export function fitsPattern(text, pattern) {
  const [first, ...rest] = pattern.split("*");
  const last = rest.pop() ?? "";
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of rest) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.length - at >= last.length && text.endsWith(last);
}

/** Returns whether a text has at least `count` words. @param {string} text @param {number} count */
export function hasWords(text, count) {
  for (const { isWordLike } of segmenter.segment(text)) if (isWordLike && !--count) return true;
  return false;
}

/** Returns whether `phrase` is in `text` as whole words, so that "$10" is not in "$10.50".
 * @param {string} text @param {string} phrase */
export function holdsWords(text, phrase) {
  const [whole, words] = [fold(text), fold(phrase)];
  const segments = segmenter.segment(whole);
  /** @param {number} at */
  const isBoundary = (at) => at === whole.length || segments.containing(at)?.index === at;
  for (let at = whole.indexOf(words); words && at >= 0; at = whole.indexOf(words, at + 1)) {
    if (isBoundary(at) && isBoundary(at + words.length)) return true;
  }
  return false;
}

/** Returns a label without the icon at either end, or a trailing `*`, `:` or `…`. @param {string} text */
export function undecorated(text) {
  return fold(text)
    .replace(/^(?:[\p{Extended_Pictographic}\p{Emoji_Modifier}\u200d] ?)+/u, "")
    .replace(/^[\p{So}\p{Sm}•·‹›«»][\p{So}\p{Sm} ]*(?=\p{L})/u, "")
    .replace(/(?:[ *:\p{So}←-⇿‹›«»⌄]|\.{3})+$/u, "");
}
