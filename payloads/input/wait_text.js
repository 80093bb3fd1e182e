// Whether a text that a caller waits for is on the page. It must be one text there too, and not the
// end of one element with the start of the next.
import { searchable } from "../text/folding.js";
import { spelled } from "../text/formatting.js";
import { readPage } from "../walk/page.js";
import { wasTyped } from "./fields.js";

/** What a control says: its name, and apart from that, what it shows or holds.
 * @param {Control} control @param {boolean} withValue */
function textsOf({ name, states }, withValue) {
  const shown = states.filter(([state]) => state === "text" || (withValue && state === "value"));
  return [name, ...shown.map(([, value]) => `${value}`)];
}

/** A line's pieces: the runs of it that read as one text. Text runs on into a link, but a cell, a
 * box that stands beside another, or a control that follows one, begins a new piece.
 * @param {Line} line @param {boolean} withValues */
function piecesOf(line, withValues) {
  const pieces = [];
  for (const parts of line.joined ?? [line.parts]) {
    let [piece, afterControl] = ["", false];
    for (const part of parts) {
      if (typeof part === "string") {
        piece += spelled(part);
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

/** Across pieces, as with a label and its value, the text must begin where one does.
 * @param {string[]} pieces @param {string} wanted */
function holds(pieces, wanted) {
  if (pieces.some((piece) => piece.includes(wanted))) return true;
  const whole = pieces.join("");
  let start = 0;
  return pieces.some((piece) => whole.startsWith(wanted, (start += piece.length) - piece.length));
}

/** @param {Node} node */
const holderOf = (node) => (node instanceof Text ? node.parentNode : node);

/** Whether only a <br> or a line break of the text itself parts two lines.
 * @param {Line} line @param {Line} next */
function runsOn(line, next) {
  return (
    (line.pre && next.pre) || holderOf(line.sources[line.sources.length - 1]) === holderOf(next.sources[0])
  );
}

/** @param {string} text @param {boolean} evenIfTyped whether it counts in a field, though a step has
 * typed it there */
export function shows(text, evenIfTyped) {
  const wanted = searchable(text);
  const withValues = evenIfTyped || !wasTyped((typed) => searchable(typed).includes(wanted));
  const { lines } = readPage();
  /** @type {string[]} */
  let pieces = [];
  return lines.some((line, at) => {
    const own = piecesOf(line, withValues);
    const before = at && runsOn(lines[at - 1], line) ? (pieces.at(-1) ?? "").slice(-wanted.length) : "";
    pieces = before ? [before + (own[0] ?? ""), ...own.slice(1)] : own;
    return holds(pieces, wanted) || (!!before && holds(own, wanted));
  });
}
