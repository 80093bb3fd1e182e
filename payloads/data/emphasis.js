// Works out how a text is emphasised, whether a tag or only a style makes it so, and writes that as tags.

/** @typedef {import("../paint/box.js").Box} Box */
/** A piece of a line as HTML, with the opening tags that apply to it.
 * @typedef {{html: string, marks: string[]}} Run */

const MIN_BOLD_WEIGHT = 600;
export const BREAK = "<br>";

/** @param {string} text */
export function escapeHtml(text) {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** @param {Box} box */
const isBold = ({ style }) => Number(style.fontWeight) >= MIN_BOLD_WEIGHT;
/** @param {Box} box */
const isItalic = ({ style }) => style.fontStyle !== "normal";
/** @param {Box} box */
export const isMonospaced = ({ style }) => /\bmonospace$/.test(style.fontFamily);

/** Returns the opening tags, such as `<strong>`, that apply to the text in a box. A heading's weight and a
 * quotation's slant do not count as emphasis.
 * @param {Box} box @param {Box} base the block whose style counts as unemphasised
 * @param {string[]} outer the marks of its ancestors */
export function marksOf(box, base, outer) {
  const { tag, style } = box;
  const marks = new Set(outer);
  if (!isBold(box)) marks.delete("<strong>");
  else if (!isBold(base) || tag === "b" || tag === "strong") marks.add("<strong>");
  if (!isItalic(box)) marks.delete("<em>");
  else if (!isItalic(base) || tag === "i" || tag === "em") marks.add("<em>");
  const lines = style.textDecorationLine;
  if (lines.includes("line-through")) marks.add("<s>");
  if (lines.includes("underline") && !box.closest((ancestor) => ancestor.tag === "a")) marks.add("<u>");
  if (tag === "sub" || style.verticalAlign === "sub") marks.add("<sub>");
  if (tag === "sup" || style.verticalAlign === "super") marks.add("<sup>");
  if (/^(?:code|kbd|samp|tt)$/.test(tag)) marks.add("<code>");
  return [...marks];
}

/** Drops the spaces that are not drawn, and the line breaks at either end. As in HTML, spaces are not drawn
 * at either end of a line, or after another space.
 * @param {Run[]} runs */
function trimRuns(runs) {
  /** @type {Run[]} */
  const kept = [];
  /** @param {RegExp} blank */
  function trimEnd(blank) {
    while (kept.length && blank.test(kept[kept.length - 1].html)) kept.pop();
    if (kept.length) kept[kept.length - 1].html = kept[kept.length - 1].html.trimEnd();
  }
  for (const { html, marks } of runs) {
    if (html === BREAK) trimEnd(/^ *$/);
    const last = kept.at(-1)?.html;
    const own = !last || last === BREAK || last.endsWith(" ") ? html.trimStart() : html;
    if (own && (last || own !== BREAK)) kept.push({ html: own, marks });
  }
  trimEnd(/^(?: *|<br>)$/);
  return kept;
}

/** Returns runs as HTML with properly nested tags. The mark that lasts longest goes outermost, but nothing
 * can be marked inside code.
 * @param {Run[]} runs @param {string[]} open the marks that are already around them @returns {string} */
function nestMarks(runs, open) {
  let html = "";
  for (let at = 0; at < runs.length;) {
    const from = at;
    /** @param {string} mark */
    const endOf = (mark) => {
      let end = from + 1;
      while (runs[end]?.marks.includes(mark)) end++;
      return end;
    };
    const marks = runs[at].html.trim() ? runs[at].marks.filter((mark) => !open.includes(mark)) : [];
    const [outermost] = marks.filter((mark) => mark !== "<code>").sort((a, b) => endOf(b) - endOf(a));
    const mark = outermost ?? marks[0];
    if (!mark) html += runs[at++].html;
    else {
      at++;
      /** @param {Run} run */
      const continuesMark = (run) =>
        run.marks.includes(mark) && (outermost || run.marks.length === runs[from].marks.length);
      while (at < runs.length && continuesMark(runs[at])) at++;
      html += `${mark}${nestMarks(runs.slice(from, at), [...open, mark])}</${/\w+/.exec(mark)}>`;
    }
  }
  return html;
}

/** Returns the HTML for the runs of one paragraph. @param {Run[]} runs */
export function htmlOfRuns(runs) {
  return nestMarks(trimRuns(runs), []);
}
