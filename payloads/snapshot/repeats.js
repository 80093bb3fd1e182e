// The same controls over and over, which are the first thing to go from a page that does not fit.

const MANY = 8;

/** The controls that end a line, by the index at which they begin. A link there ends a sentence.
 * @param {Line} line */
function tailStart({ parts, lead }) {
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
  const places = new Map();
  lines.forEach((line, index) => {
    const tail = /** @type {Control[]} */ (line.parts.slice(tailStart(line)));
    if (!tail.length) return;
    const key = tail.map(({ kind, name, states }) => `${kind} ${states} ${name}`).join("\0");
    const known = places.get(key);
    if (known) known.push(index);
    else places.set(key, [index]);
  });
  const kept = [...lines];
  for (const indexes of places.values()) {
    if (indexes.length < MANY) continue;
    indexes.sort((a, b) => Math.abs(distances[a]) - Math.abs(distances[b]) || a - b);
    for (const index of indexes.slice(1).filter((at) => distances[at])) {
      kept[index] = { ...lines[index], parts: lines[index].parts.slice(0, tailStart(lines[index])) };
    }
  }
  return kept;
}
