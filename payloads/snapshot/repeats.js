// Removes controls that repeat on many lines. They are the first thing cut from a page that does not fit.

const MIN_REPEATS = 8;

/** Returns the index at which the controls that end a line begin. Links right after text end its sentence,
 * and do not count.
 * @param {Line} line */
function tailStart({ parts, lead }) {
  // A line with a `lead` is a heading, an alert, a table row or a cut marker, and keeps all its controls.
  if (lead) return parts.length;
  let start = parts.length;
  /** @param {Part | undefined} part */
  const foldable = (part) => part && typeof part !== "string" && !part.group && part.kind !== "iframe";
  while (foldable(parts[start - 1])) start--;
  if (start) while (/** @type {Control | undefined} */ (parts[start])?.kind === "a") start++;
  return start;
}

/** Takes out the controls that many lines end with, except from lines in view, or from the nearest
 * line if none is. A line that loses any is replaced by a copy, which may be empty.
 * @param {Line[]} lines @param {Float64Array} distances from the viewport */
export function withoutRepeats(lines, distances) {
  /** @type {Map<string, number[]>} */
  const indexesByTail = new Map();
  lines.forEach((line, index) => {
    const tail = /** @type {Control[]} */ (line.parts.slice(tailStart(line)));
    if (!tail.length) return;
    const key = tail.map(({ kind, name, states }) => `${kind} ${states} ${name}`).join("\0");
    const known = indexesByTail.get(key);
    if (known) known.push(index);
    else indexesByTail.set(key, [index]);
  });
  const kept = [...lines];
  for (const indexes of indexesByTail.values()) {
    if (indexes.length < MIN_REPEATS) continue;
    indexes.sort((a, b) => Math.abs(distances[a]) - Math.abs(distances[b]) || a - b);
    for (const index of indexes.slice(1).filter((at) => distances[at])) {
      kept[index] = { ...lines[index], parts: lines[index].parts.slice(0, tailStart(lines[index])) };
    }
  }
  return kept;
}
