// Keeps the formatting that has meaning: text that is raised, lowered, struck out, or spaced as written.
// While lines are built, Unicode noncharacters mark that formatting, so that names can leave it out.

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

/** Returns the rectangle of one character of a text node.
 * @param {Text} node @param {number} offset of a character */
export function boxAt(node, offset) {
  range.setStart(node, offset);
  range.setEnd(node, offset + 1);
  return range.getBoundingClientRect();
}

/** Returns what to put between two texts that the markup runs together, so that `$12` and a raised `99` are
 * not read as `$1299`. That is the RAISED or LOWERED mark, a space if they are drawn apart, or "".
 * @param {Text} before @param {Text} after */
export function separatorBetween(before, after) {
  const [left, right] = [before.data, after.data];
  if (
    right[0] === " " ||
    left.endsWith(" ") ||
    !BEGINS_A_WORD.test(right) ||
    !ENDS_A_WORD.test(left.slice(-2))
  )
    return "";
  if (before.parentNode === after.parentNode || ORDINAL.test(right)) return "";
  const [leftBox, rightBox] = [boxAt(before, left.length - 1), boxAt(after, 0)];
  const height = Math.min(leftBox.height, rightBox.height);
  if (!height || rightBox.top >= leftBox.bottom) return height ? " " : "";
  // Estimate how far the right text's baseline is above the left's. About a quarter of a character's box lies
  // below its baseline, which the last term corrects for when the sizes differ.
  const rise = leftBox.bottom - rightBox.bottom - 0.25 * (leftBox.height - rightBox.height);
  const isShifted = Math.abs(rise) > 0.12 * height;
  const joinsDigits = /\d$/.test(left) && /^\d/.test(right);
  if (isShifted && rightBox.height <= leftBox.height) return rise > 0 ? RAISED : joinsDigits ? LOWERED : "";
  const isApart = Math.max(rightBox.left - leftBox.right, leftBox.left - rightBox.right) > 0.2 * height;
  return isApart || (isShifted && joinsDigits) ? " " : "";
}

/** Puts the marks of strikethrough around a text, inside any white space at its ends. @param {string} text */
export function markStruck(text) {
  return text.replace(/\S(?:.*\S)?/s, `${STRIKE}$&${UNSTRIKE}`);
}

/** Keeps the spaces and tabs of `text` from being collapsed. @param {string} text */
export function preserveSpaces(text) {
  return text.replace(/[ \xa0]/g, SPACE).replaceAll("\t", TAB);
}

/** Returns whether a text has a mark for raised, lowered or struck text. @param {string} text */
export function isMarked(text) {
  return /[\ufdd0-\ufdd3]/.test(text);
}

/** Returns whether all of a text is marked as struck out. @param {string} text */
export function isStruck(text) {
  return /^\ufdd2[^\ufdd2]*\ufdd3$/.test(text.replace(/\ufdd3([\s\ufdd4]*)\ufdd2/g, "$1"));
}

/** Replaces the marks with what a snapshot prints: `^`, `_`, two tildes, or white space.
 * @param {string} text */
export function withMarksAsText(text) {
  return text.replace(/\ufdd3([\s\ufdd4]*)\ufdd2/g, "$1").replace(MARKS, (mark) => SPELLINGS[mark]);
}

/** Removes the marks, as a name needs. A marked space or tab becomes a space. @param {string} text */
export function withoutMarks(text) {
  return text.replace(MARKS, (mark) => (mark < SPACE ? "" : " "));
}
