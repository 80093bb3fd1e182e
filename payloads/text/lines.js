// Builds lines from a stream of text, controls and breaks.
import { jointBetween, spaced, spelled, struck, unmarked } from "./formatting.js";
import { collapse, tidy } from "./grammar.js";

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
  /** How many characters of text have been written in all, and how many joints between texts. */
  written = 0;
  joints = 0;
  /** The text node that the line ends with, if nothing has come after it. @type {Text | null} */
  lastText = null;
  /** A list item's number, which waits for the item's first words.
   * @type {{text: string, source: Node} | null} */
  marker = null;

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
    this.lastText = null;
    this.line?.parts.push(" ");
  }

  endLine() {
    this.line = this.lastText = null;
  }

  break() {
    if (this.flat) this.space();
    else this.endLine();
  }

  /** @param {Part} part @param {Node} source */
  add(part, source) {
    if (this.marker) this.writeMarker();
    if (typeof part === "string") {
      this.length += part.length;
      this.written += part.length;
    } else if (part) {
      if (this.length > LONG_LINE) this.break();
      this.length += 40;
    }
    const line = this.open();
    line.parts.push(part);
    line.sources.push(source);
    this.lastText = null;
  }

  /** @param {Text} node @param {string} text all or part of it @param {boolean} isStruck */
  addText(node, text, isStruck) {
    const joint = this.lastText ? jointBetween(this.lastText, node) : "";
    if (joint === " ") this.joints++;
    this.add(joint + (isStruck ? struck(text) : text), node);
    this.lastText = node;
  }

  /** @param {Text} node @param {boolean} isStruck @param {boolean} keepsSpaces */
  addPreformatted(node, isStruck, keepsSpaces) {
    const pieces = node.data.split("\n");
    pieces.forEach((text, index) => {
      if (index && this.line) this.line.pre = !this.flat;
      if (index) this.break();
      if (!text) return;
      const marked = isStruck ? struck(text) : text;
      this.addText(node, keepsSpaces ? spaced(marked) : marked, false);
      this.open().pre ||= pieces.length > 1 && !this.flat;
    });
  }

  /** @param {string} text @param {Element} item */
  addMarker(text, item) {
    if (text) this.marker = { text: (this.marker?.text ?? "") + text, source: item };
  }

  writeMarker() {
    const { marker } = this;
    this.marker = null;
    if (marker) this.add(marker.text, marker.source);
  }

  /** @returns {Mark} */
  mark() {
    if (this.marker) this.writeMarker();
    this.lastText = null;
    const { line, lines } = this;
    if (!line) return { line: lines.length, part: 0, source: 0 };
    return { line: lines.length - 1, part: line.parts.length, source: line.sources.length };
  }

  /** The text written since `mark`, or only its first run, with its marks of formatting.
   * @param {Mark} mark */
  textSince(mark, firstRun = false) {
    let text = "";
    for (let index = mark.line; index < this.lines.length; index++) {
      const { parts } = this.lines[index];
      for (let at = index === mark.line ? mark.part : 0; at < parts.length; at++) {
        const part = parts[at];
        if (typeof part === "string") text += part;
        else if (part?.kind === "item") text += ` ${part.name} `;
        else if (firstRun && /\S/.test(text)) return tidy(text);
        else text += part || firstRun ? " " : " | ";
      }
      if (firstRun && /\S/.test(text)) break;
      text += " ";
    }
    return tidy(this.flat ? text.replace(/ \| [\s|]*$|^[\s|]*$/, "") : text);
  }

  /** The same as a snapshot would write it, with the names of controls. @param {Mark} mark */
  wordsSince(mark) {
    const parts = this.lines
      .slice(mark.line)
      .flatMap((line, at) => [...line.parts.slice(at ? 0 : mark.part), " "]);
    return tidy(
      spelled(parts.map((part) => (typeof part === "string" ? part : ` ${part?.name ?? ""} `)).join("")),
    );
  }

  /** The lines since `mark`, if they are several of preformatted text. @param {Mark} mark
   * @param {Element} holder */
  listingSince(mark, holder) {
    const lines = this.lines.length - mark.line > 1 ? this.lines.slice(mark.line) : [];
    if (!lines.some(({ pre }) => pre) && !(lines.length && holder.matches("pre, :has(pre)"))) return "";
    const texts = lines.map((line, at) =>
      line.parts.slice(at ? 0 : mark.part).filter((part) => typeof part === "string"),
    );
    const filled = texts.map((parts) => spelled(collapse(parts.join("")).trim()).trimEnd()).filter(Boolean);
    return filled.length > 1 ? filled.join("\n") : "";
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
    // On a listing's first line, it would take the place of that line's indentation.
    if (line.pre && !mark.part) {
      const own = { ...line, parts: [control], sources: [control.el] };
      return void this.lines.splice(mark.line, 0, own);
    }
    let end = mark.part;
    while (typeof line.parts[end] === "string") end++;
    const named =
      !line.pre &&
      tidy(unmarked(line.parts.slice(mark.part, end).join(""))).toLowerCase() === control.name.toLowerCase();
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
    row[0].joined = row.flatMap((line) => line.joined ?? [line.parts]);
    row[0].parts = row.flatMap((line) => [...line.parts, " "]);
    row[0].sources = row.flatMap((line) => line.sources);
    lines.length = start + 1;
    this.endLine();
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
      run = collapse(run).trim();
      if (/[\ufdd0-\ufdd5]/.test(run)) run = spacedRun(spelled(run), parts.at(-1), part);
      if (run) parts.push(run);
    }
    filled ||= !!run || !!part;
    run = "";
    if (part !== undefined) parts.push(part);
  }
  line.parts = parts;
  return filled;
}

/** Only indentation is kept of the spaces at the ends of a run.
 * @param {string} run @param {Part | undefined} before @param {Part | undefined} after */
function spacedRun(run, before, after) {
  if (before) return run.trim();
  return run.trimEnd() || (after ? run : "");
}
