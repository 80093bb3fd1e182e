// Picks the controls out of lines. A line's parts are strings of text, controls, and nulls for cell borders.

/** @param {{parts: Part[]}} line */
export function controlsOf(line) {
  return /** @type {Control[]} */ (line.parts.filter((part) => part && typeof part !== "string"));
}

/** @param {Line[]} lines */
export function controlsIn(lines) {
  return lines.flatMap(controlsOf);
}
