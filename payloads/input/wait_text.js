// Checks whether a text that a caller waits for is on the page. It must be one text there, and not the
// end of one element with the start of the next.
import { searchable } from "../text/folding.js";
import { withMarksAsText } from "../text/formatting.js";
import { readPage } from "../walk/page.js";
import { wasTyped } from "./fields.js";

/** Returns a control's name, and then the text that it shows and, with `withValue`, its value.
 * @param {Control} control @param {boolean} withValue */
function textsOf({ name, states }, withValue) {
  const shown = states.filter(([state]) => state === "text" || (withValue && state === "value"));
  return [name, ...shown.map(([, value]) => `${value}`)];
}

/** Splits a line into the pieces that each read as one text, normalised for searching. Text runs on into a
 * link, but a cell, a box that stands beside another, or a control that follows one, begins a new piece.
 * @param {Line} line @param {boolean} withValues */
function piecesOf(line, withValues) {
  const pieces = [];
  for (const parts of line.joined ?? [line.parts]) {
    let piece = "";
    let afterControl = false;
    for (const part of parts) {
      if (typeof part === "string") {
        piece += withMarksAsText(part);
        afterControl &&= !part.trim();
        continue;
      }
      const [name = "", ...rest] = part ? textsOf(part, withValues) : [];
      if (!part || afterControl) {
        pieces.push(piece);
        piece = "";
      }
      piece += name;
      if (rest.length) {
        pieces.push(piece, ...rest);
        piece = "";
      }
      afterControl = !!part;
    }
    pieces.push(piece);
  }
  return pieces.map(searchable).filter(Boolean);
}

/** Returns whether `wanted` is in one piece, or spans several, as a label and its value do. A text that spans
 * pieces must begin where a piece begins.
 * @param {string[]} pieces @param {string} wanted */
function containsText(pieces, wanted) {
  if (pieces.some((piece) => piece.includes(wanted))) return true;
  const whole = pieces.join("");
  let start = 0;
  return pieces.some((piece) => whole.startsWith(wanted, (start += piece.length) - piece.length));
}

/** Returns a text node's parent, or any other node itself. @param {Node} node */
const holderOf = (node) => (node instanceof Text ? node.parentNode : node);

/** Returns whether two lines are separated only by a <br> or by a line break in the text itself.
 * @param {Line} line @param {Line} next */
function continuesOnto(line, next) {
  return (
    (line.pre && next.pre) || holderOf(line.sources[line.sources.length - 1]) === holderOf(next.sources[0])
  );
}

/** Returns whether the page shows `text`.
 * @param {string} text @param {boolean} evenIfTyped whether the text counts as a field's value even though a
 * step has typed it there */
export function pageShowsText(text, evenIfTyped) {
  const wanted = searchable(text);
  const withValues = evenIfTyped || !wasTyped((typed) => searchable(typed).includes(wanted));
  const lines = readPage().lines.filter(({ lead }) => lead !== "… ");
  /** @type {string[]} */
  let pieces = [];
  return lines.some((line, at) => {
    const own = piecesOf(line, withValues);
    const before =
      at && continuesOnto(lines[at - 1], line) ? (pieces.at(-1) ?? "").slice(-wanted.length) : "";
    pieces = before ? [before + (own[0] ?? ""), ...own.slice(1)] : own;
    return containsText(pieces, wanted) || (!!before && containsText(own, wanted));
  });
}
