// Builds lines from a stream of text, controls and breaks.
import { collapse, sanitize, tidy } from "./grammar.js";

// Past this, the next control starts a line, so that cutting a long text does not hide it.
const LONG_LINE = 1000;
const SHORT_ROW = 160;

/** A place in the output. @typedef {{line: number, part: number, source: number}} Mark */

export class LineWriter {
  /** @type {Line[]} */
  lines = [];
  /** @type {Line | null} */
  line = null;
  /** @type {Group | null} */
  group = null;
  lead = "";
  /** Above 0 within a table row, where a break is only a space. */
  flat = 0;
  length = 0;

  open() {
    if (!this.line) {
      this.line = {
        parts: [],
        sources: [],
        lead: this.lead,
        group: this.group,
        pre: false,
        key: null,
        shown: false,
      };
      this.lines.push(this.line);
      this.length = 0;
    }
    return this.line;
  }

  space() {
    this.line?.parts.push(" ");
  }

  break() {
    if (this.flat) this.space();
    else this.line = null;
  }

  /** @param {Part} part @param {Node} source */
  add(part, source) {
    if (typeof part === "string") this.length += part.length;
    else if (part) {
      if (this.length > LONG_LINE) this.break();
      this.length += 40;
    }
    const line = this.open();
    line.parts.push(part);
    line.sources.push(source);
  }

  /** @param {Text} node */
  addPreformatted(node) {
    node.data.split("\n").forEach((text, index) => {
      if (index) this.break();
      if (!text) return;
      this.add(text, node);
      this.open().pre = !this.flat;
    });
  }

  /** @returns {Mark} */
  mark() {
    const { line, lines } = this;
    if (!line) return { line: lines.length, part: 0, source: 0 };
    return { line: lines.length - 1, part: line.parts.length, source: line.sources.length };
  }

  /** The text written since `mark`, or only its first run. @param {Mark} mark */
  textSince(mark, firstRun = false) {
    let text = "";
    for (let index = mark.line; index < this.lines.length; index++) {
      const { parts } = this.lines[index];
      for (let at = index === mark.line ? mark.part : 0; at < parts.length; at++) {
        const part = parts[at];
        if (typeof part === "string") text += part;
        else if (firstRun && /\S/.test(text)) return tidy(text);
        else text += part || !/[^\s|]\s*$/.test(text) ? " " : " | ";
      }
      if (firstRun && /\S/.test(text)) break;
      text += " ";
    }
    return tidy(text);
  }

  /** Takes back what was written since `mark`, and puts `control` there.
   * @param {Mark} mark @param {Control} control */
  replaceSince(mark, control) {
    const { lines } = this;
    const broken = !this.line;
    const first = lines[mark.line];
    if (first) {
      const heading =
        lines.length > mark.line + 1 && lines.slice(mark.line).find((line) => line.lead[0] === "#");
      if (heading && !mark.part) first.lead = heading.lead;
      first.parts.length = mark.part;
      first.sources.length = mark.source;
      if (!mark.part) first.group = this.group;
      lines.length = mark.line + 1;
      this.line = first;
    }
    this.add(control, control.el);
    if (broken && first) this.break();
  }

  /** Puts `control` at `mark`, in place of its name if that comes next.
   * @param {Mark} mark @param {Control} control */
  insertAt(mark, control) {
    const line = this.lines[mark.line] ?? this.open();
    let end = mark.part;
    while (typeof line.parts[end] === "string") end++;
    const named = tidy(line.parts.slice(mark.part, end).join("")) === control.name;
    line.parts.splice(mark.part, named ? end - mark.part : 0, control);
    line.sources.splice(mark.source, 0, control.el);
  }

  /** Joins the lines from `start` on, if they are a few short ones that stand side by side.
   * @param {number} start @param {number} most */
  joinRow(start, most) {
    const { lines } = this;
    if (lines.length - start < 2 || lines.length - start > most) return;
    const row = lines.slice(start);
    let length = 0;
    for (const line of row) {
      if (line.lead !== this.lead || line.group !== this.group || line.pre) return;
      for (const part of line.parts)
        length += typeof part === "string" ? part.trim().length : (part?.name.length ?? 0);
    }
    if (length > SHORT_ROW) return;
    row[0].parts = row.flatMap((line) => [...line.parts, " "]);
    row[0].sources = row.flatMap((line) => line.sources);
    lines.length = start + 1;
    this.line = null;
  }
}

/** Leaves a line's text as trimmed runs between its controls and borders, and says whether it
 * holds anything. @param {Line} line */
export function finishLine(line) {
  /** @type {Part[]} */
  const parts = [];
  let run = "";
  let filled = false;
  for (let at = 0; at <= line.parts.length; at++) {
    const part = line.parts[at];
    if (typeof part === "string") {
      run += part;
      continue;
    }
    if (run) {
      run = line.pre
        ? sanitize(run)
            .replace(/[^\S ]/g, " ")
            .trimEnd()
        : collapse(run).trim();
      if (run) parts.push(run);
    }
    filled ||= !!run || !!part;
    run = "";
    if (part !== undefined) parts.push(part);
  }
  line.parts = parts;
  return filled;
}
