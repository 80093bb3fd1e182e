// Finds what belongs together on a page: the lines of a record, which is a row, a list item or a card, and
// a label and its control.
import { closest, contains } from "../dom/flat_tree.js";
import { ROW, rowOf } from "../refs/records.js";
import { WORDY } from "../text/grammar.js";
import { controlsIn } from "../text/parts.js";

// An element with more lines than this is a section of the page, and not a record.
const MAX_RECORD_LINES = 12;
const MAX_CARD_PARTS = 6;

/** Returns the indexes of the lines around line `index` that are inside an element, or null if there are too
 * many for a record. @param {Line[]} lines @param {number} index @param {Element} el */
function linesInside(lines, index, el) {
  /** @param {number} at */
  const isInside = (at) => !!lines[at] && contains(el, lines[at].sources[0]);
  let [from, to] = [index, index + 1];
  while (isInside(from - 1) && to - from <= MAX_RECORD_LINES) from--;
  while (isInside(to) && to - from <= MAX_RECORD_LINES) to++;
  return to - from > MAX_RECORD_LINES ? null : Array.from({ length: to - from }, (_, at) => from + at);
}

/** Returns whether an element is marked as a row, or has more siblings than a card has parts.
 * @param {Element} el */
const isListed = (el) => el.matches(ROW) || (el.parentElement?.childElementCount ?? 0) > MAX_CARD_PARTS;

/** Returns the indexes of the lines of the record that holds line `index`. If it is in none, or is a table's
 * row, that is only `index`. @param {Line[]} lines @param {number} index */
export function linesOfRecord(lines, index) {
  if (lines[index].lead === "| ") return [index];
  let row = rowOf(closest(lines[index].sources[0], () => true));
  // A card's own parts can look like rows, so one that holds only this line is passed over, unless it is
  // plainly an item of a list.
  for (; row; row = isListed(row) ? null : rowOf(closest(row, (el) => el !== row))) {
    const inside = linesInside(lines, index, row);
    // An element that holds a table or a pane is a section too.
    if (!inside || inside.some((at) => controlsIn([lines[at]]).some(({ group }) => group))) break;
    if (inside.length > 1) return inside;
  }
  return [index];
}

/** Returns the control that a plain text is drawn as the label of, or undefined. The smallest element that
 * holds both must begin with that text and then that control, and hold no other control of its kind.
 * @param {Line[]} lines @param {Element} label */
export function controlAfterLabel(lines, label) {
  const controls = controlsIn(lines);
  if (controls.some(({ el, group }) => !group && (contains(el, label) || contains(label, el))))
    return undefined;
  const holder = closest(label, (outer) => controls.some(({ el }) => el !== outer && contains(outer, el)));
  if (!holder) return undefined;
  const [control, ...others] = controls.filter(({ el }) => el !== holder && contains(holder, el));
  const nodes = lines
    .flatMap(({ sources }) => sources)
    .filter((node) => node !== holder && contains(holder, node));
  const before = nodes
    .slice(0, nodes.indexOf(control.el))
    .filter((node) => WORDY.test(`${node.textContent}`));
  const isLabel = before.length > 0 && before.every((node) => contains(label, node));
  return isLabel && others.every(({ kind }) => kind !== control.kind) ? control : undefined;
}
