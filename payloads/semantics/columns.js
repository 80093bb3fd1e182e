// Finds the heading of the column that a field stands in. A line's `parts` are strings, controls, and nulls
// for cell borders.
import { WORDY } from "../text/grammar.js";

const MAX_HEADING_CHARS = 60;

/** Returns the parts of each of a row's cells. @param {Line} line */
function cellsOf({ parts }) {
  /** @type {(string | Control)[][]} */
  const cells = [[]];
  for (const part of parts) {
    if (part === null) cells.push([]);
    else cells[cells.length - 1].push(part);
  }
  return cells;
}

/** Returns the heading over a control's cell, or "" if the rows have different columns.
 * @param {Control} control @param {Line} line its row @param {Line} header the row of headings */
export function columnHeadingOf(control, line, header) {
  const [cells, headings] = [cellsOf(line), cellsOf(header)];
  if (cells.length !== headings.length) return "";
  const heading = headings[cells.findIndex((cell) => cell.includes(control))];
  // A heading that sorts its column is a control. A box that ticks the whole column is no heading.
  const sorter = heading.find(
    (part) => typeof part !== "string" && /^(?:a|button|clickable)$/.test(part.kind),
  );
  const first = heading.find((part) => typeof part === "string") ?? sorter;
  const text = typeof first === "string" ? first : (first?.name ?? "");
  return text.length <= MAX_HEADING_CHARS && WORDY.test(text) ? text : "";
}
