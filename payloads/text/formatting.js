// Meaning that lives in how text is drawn: raised, lowered, struck out, or spaced as it is written.
// While lines are built it travels as noncharacters, so that names can be had without it.
import { noteUnsteady } from "../dom/steadiness.js";

const [RAISED, LOWERED, STRIKE, UNSTRIKE, SPACE, TAB] = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5";
const MARKS = /[\ufdd0-\ufdd5]/g;
const SPELLINGS = {
  [RAISED]: "^",
  [LOWERED]: "_",
  [STRIKE]: "~~",
  [UNSTRIKE]: "~~",
  [SPACE]: " ",
  [TAB]: "\t",
};
const ENDS_A_WORD = /[\p{L}\p{N})]$/u;
const BEGINS_A_WORD = /^[-−+]?[\p{L}\p{N}]/u;
const ORDINAL = /^(?:st|nd|rd|th|e|er|re|ère|ème|o|a|TM|SM)$/;

const range = new Range();

/** @param {Text} node @param {number} offset of a character */
export function boxAt(node, offset) {
  range.setStart(node, offset);
  range.setEnd(node, offset + 1);
  return range.getBoundingClientRect();
}

/** What to put between two texts that the markup runs together, so that `$12` and a raised `99` are
 * not read as `$1299`. @param {Text} before @param {Text} after */
export function jointBetween(before, after) {
  const [left, right] = [before.data, after.data];
  if (
    right[0] === " " ||
    left.endsWith(" ") ||
    !BEGINS_A_WORD.test(right) ||
    !ENDS_A_WORD.test(left.slice(-2))
  )
    return "";
  if (before.parentNode === after.parentNode || ORDINAL.test(right)) return "";
  noteUnsteady();
  const [one, other] = [boxAt(before, left.length - 1), boxAt(after, 0)];
  const height = Math.min(one.height, other.height);
  if (!height || other.top >= one.bottom) return height ? " " : "";
  // Texts of two sizes on one baseline differ less than this at the bottom.
  const rise = one.bottom - other.bottom - 0.25 * (one.height - other.height);
  const shifted = Math.abs(rise) > 0.12 * height;
  const digits = /\d$/.test(left) && /^\d/.test(right);
  if (shifted && other.height <= one.height) return rise > 0 ? RAISED : digits ? LOWERED : "";
  const apart = Math.max(other.left - one.right, one.left - other.right) > 0.2 * height;
  return apart || (shifted && digits) ? " " : "";
}

/** @param {string} text */
export function struck(text) {
  return text.replace(/\S(?:.*\S)?/s, `${STRIKE}$&${UNSTRIKE}`);
}

/** Keeps the spaces and tabs of `text` from being collapsed. @param {string} text */
export function spaced(text) {
  return text.replace(/[ \xa0]/g, SPACE).replaceAll("\t", TAB);
}

/** @param {string} text */
export function isMarked(text) {
  return /[\ufdd0-\ufdd3]/.test(text);
}

/** Whether all of it is struck out. @param {string} text */
export function isStruck(text) {
  return /^\ufdd2[^\ufdd2]*\ufdd3$/.test(text.replace(/\ufdd3([\s\ufdd4]*)\ufdd2/g, "$1"));
}

/** As a snapshot writes it. @param {string} text */
export function spelled(text) {
  return text.replace(/\ufdd3([\s\ufdd4]*)\ufdd2/g, "$1").replace(MARKS, (mark) => SPELLINGS[mark]);
}

/** As a name has it. @param {string} text */
export function unmarked(text) {
  return text.replace(MARKS, (mark) => (mark < SPACE ? "" : " "));
}
