// Judges what a field holds against what was entered.

/** Letters and digits alone, which is what masks and formatters keep. @param {string} text */
function essence(text) {
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}\p{Extended_Pictographic}]/gu, "");
}

/** The amount that `text` states, or NaN. @param {string} text */
function amount(text) {
  const bare = text.replace(/[\p{Sc}%\s]|,(?=\d{3}(?!\d))/gu, "");
  return /^[-+]?(?:\d+[.,]?\d*|\.\d+)$/.test(bare) ? Number(bare.replace(",", ".")) : NaN;
}

/** @param {string} part @param {string} whole */
function isSubsequence(part, whole) {
  let at = 0;
  for (const character of whole) if (part.startsWith(character, at)) at += character.length;
  return at === part.length;
}

/** @param {string} wanted @param {string} got @param {string} before what the field held
 * @returns {"exact" | "reformatted" | "rejected"} */
export function judge(wanted, got, before) {
  if (got === wanted.replace(/\r\n?/g, "\n")) return "exact";
  const [asked, held] = [amount(wanted), amount(got)];
  // Digits in groups, such as a card number, are too long to be amounts.
  if (!Number.isNaN(asked + held) && essence(wanted).length < 10)
    return asked === held ? "reformatted" : "rejected";
  const [want, have, had] = [wanted, got, before].map(essence);
  if (want === have) return want || !wanted.trim() ? "reformatted" : "rejected";
  if (!want) return !wanted && held === 0 ? "reformatted" : "rejected";
  const keptOldText =
    got === before || (had.length > 2 && have.includes(had) && have.length >= had.length + want.length);
  return !keptOldText && isSubsequence(want, have) ? "reformatted" : "rejected";
}

/** Whether the page has moved the text out of its field, as a tag box makes chips of it. A message
 * that only quotes the text has more in it than the text.
 * @param {string} text @param {string} got what the field holds @param {string[]} beside the texts
 * that have appeared outside it */
export function wasMovedOut(text, got, beside) {
  const wanted = essence(text);
  const chips = beside.map(essence).filter((chip) => chip && wanted.includes(chip.replace(/x$/, "")));
  const held = [...chips, essence(got)].join(" ");
  return chips.length > 0 && text.split(/[,;\s]+/).every((word) => held.includes(essence(word)));
}

/** Judges text that went to a field which nobody sees, as a terminal's does.
 * @param {string} text @param {string} got @param {string[]} beside
 * @param {boolean} passedOn whether the page then sent a message, or drew on a canvas */
export function judgeRelayed(text, got, beside, passedOn) {
  const [first] = text.split("\n").map(essence);
  if (first && essence(beside.join("")).includes(first)) return "exact";
  return passedOn || (text ? got.includes(text) && beside.length > 0 : !got) ? "relayed" : "rejected";
}
