// Judges what a field holds against what was entered.

/** Returns only the letters, digits and emoji of a text, in lower case, which is what input masks and
 * formatters keep.
 * @param {string} text */
function significantCharacters(text) {
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}\p{Extended_Pictographic}]/gu, "");
}

/** Returns the number in a text such as "$1,200.50", or NaN. @param {string} text */
function parseAmount(text) {
  const bare = text.replace(/[\p{Sc}%\s]|,(?=\d{3}(?!\d))/gu, "");
  return /^[-+]?(?:\d+[.,]?\d*|\.\d+)$/.test(bare) ? Number(bare.replace(",", ".")) : NaN;
}

/** @param {string} part @param {string} whole */
function isSubsequence(part, whole) {
  let at = 0;
  for (const character of whole) if (part.startsWith(character, at)) at += character.length;
  return at === part.length;
}

/** Returns whether a text's numbers are still those numbers, and their digits have not moved from one to the
 * next, as from a date's month to its day. @param {string} wanted @param {string} actual */
function keepsNumbers(wanted, actual) {
  const [numbers, held] = [wanted, actual].map((text) => text.match(/\d+/g) ?? []);
  if (numbers.length < 2 || held.join("").includes(numbers.join(""))) return true;
  let at = 0;
  // A number may have been padded with zeros, and a year given its century.
  for (const number of held) {
    const own = numbers[at];
    if (own && (+number === +own || (own.length === 2 && number.length === 4 && number.endsWith(own)))) at++;
  }
  return at === numbers.length;
}

/** Returns whether a field's value is exactly the text that was entered, a reformatted form of it, or
 * something else.
 * @param {string} wanted @param {string} actual @param {string} before what the field held
 * @returns {"exact" | "reformatted" | "rejected"} */
export function judgeValue(wanted, actual, before) {
  if (actual === wanted.replace(/\r\n?/g, "\n")) return "exact";
  const [wantedAmount, actualAmount] = [parseAmount(wanted), parseAmount(actual)];
  // Digits in groups, such as a card number, are too long to be amounts.
  if (!Number.isNaN(wantedAmount + actualAmount) && significantCharacters(wanted).length < 10)
    return wantedAmount === actualAmount ? "reformatted" : "rejected";
  const [wantedCharacters, actualCharacters, oldCharacters] = [wanted, actual, before].map(
    significantCharacters,
  );
  if (wantedCharacters === actualCharacters)
    return wantedCharacters || !wanted.trim() ? "reformatted" : "rejected";
  if (!wantedCharacters) return !wanted && actualAmount === 0 ? "reformatted" : "rejected";
  // A formatter may add characters around the text, but a field that still has its old value has not taken
  // it.
  const keptOldText =
    actual === before ||
    (oldCharacters.length > 2 &&
      actualCharacters.includes(oldCharacters) &&
      actualCharacters.length >= oldCharacters.length + wantedCharacters.length);
  const isKept = isSubsequence(wantedCharacters, actualCharacters) && keepsNumbers(wanted, actual);
  return isKept && !keptOldText ? "reformatted" : "rejected";
}

/** Returns whether the page has moved the text out of its field, as a tag input does when it makes chips. A
 * message that only quotes the text does not count, since it has other words too.
 * @param {string} text @param {string} actual what the field holds
 * @param {string[]} newTexts the texts that have appeared outside it */
export function wasMovedOut(text, actual, newTexts) {
  const wanted = significantCharacters(text);
  // A chip's text may end in an "x", which is its remove button.
  const chips = newTexts
    .map(significantCharacters)
    .filter((chip) => chip && wanted.includes(chip.replace(/x$/, "")));
  const held = [...chips, significantCharacters(actual)].join(" ");
  return (
    chips.length > 0 && text.split(/[,;\s]+/).every((word) => held.includes(significantCharacters(word)))
  );
}

/** Returns the verdict on text that went to an invisible field, such as a terminal's. It is "exact" if the
 * text's first line is in `newTexts`, the texts that have appeared on the page. It is "relayed" if there is
 * only a sign that the page took it, and otherwise "rejected". `actual` is what the field holds.
 * @param {string} text @param {string} actual @param {string[]} newTexts
 * @param {boolean} passedOn whether the page then sent a message, or drew on a canvas */
export function judgeRelayed(text, actual, newTexts, passedOn) {
  const [first] = text.split("\n").map(significantCharacters);
  if (first && significantCharacters(newTexts.join("")).includes(first)) return "exact";
  return passedOn || (text ? actual.includes(text) && newTexts.length > 0 : !actual) ? "relayed" : "rejected";
}
