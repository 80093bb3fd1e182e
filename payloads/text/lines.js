// Builds lines from a stream of text, controls and breaks.
//
// A line's `parts` are strings of text, controls, and nulls for the borders between cells. Its `lead` is its
// prefix, such as "# " or "| ", and `pre` says that it is preformatted. Until `finishLine`, text may hold the
// marks U+FDD0 to U+FDD5, which stand for raised, lowered or struck text and for preserved spaces.
import { separatorBetween, preserveSpaces, withMarksAsText, markStruck, withoutMarks } from "./formatting.js";
import { collapse, tidy } from "./grammar.js";
import { controlsOf } from "./parts.js";

// Past this many characters, the next control starts a line, so that cutting a long text does not hide it.
const LONG_LINE_CHARS = 1000;
const MAX_JOINED_ROW_CHARS = 160;

/** A place in the output. @typedef {{line: number, part: number, source: number}} Mark */

/** Accumulates lines. Each is a list of texts, controls and cell borders, with the nodes that they came
 * from. */
export class LineWriter {
  /** @type {Line[]} */
  lines = [];
  /** @type {Line | null} */
  line = null;
  /** @type {Group | null} */
  group = null;
  /** The mark that new lines begin with, such as that of a heading or a row. */
  lead = "";
  /** The next line begins a list item at this depth. */
  depth = 0;
  /** This is above 0 within a table row, where a break is only a space. */
  flat = 0;
  /** The length of the open line, in which a control counts as 40 characters. */
  length = 0;
  /** How many characters of text have been written in all. */
  written = 0;
  /** How many spaces have been put between texts that the markup runs together. */
  joints = 0;
  /** The text node that the line ends with, if nothing has come after it. @type {Text | null} */
  lastText = null;
  /** A list item's number, which waits for the item's first words.
   * @type {{text: string, source: Node} | null} */
  marker = null;

  /** Returns the open line, and starts one if there is none. */
  open() {
    if (!this.line) {
      this.line = {
        parts: [],
        sources: [],
        lead: this.lead,
        group: this.group,
        pre: false,
        depth: this.depth,
        key: null,
        shown: false,
      };
      this.lines.push(this.line);
      this.length = this.depth = 0;
    }
    return this.line;
  }

  /** Adds a space to the open line, if there is one. */
  space() {
    this.lastText = null;
    this.line?.parts.push(" ");
  }

  endLine() {
    this.line = this.lastText = null;
  }

  /** Ends the line, or adds a space within a table row. */
  break() {
    if (this.flat) this.space();
    else this.endLine();
  }

  /** Appends a text, a control or a cell's border to the line. @param {Part} part @param {Node} source */
  add(part, source) {
    if (this.marker) this.writeMarker();
    if (typeof part === "string") {
      this.length += part.length;
      this.written += part.length;
    } else if (part) {
      if (this.length > LONG_LINE_CHARS) this.break();
      this.length += 40;
    }
    const line = this.open();
    if (part === null) writeReadings(line);
    line.parts.push(part);
    line.sources.push(source);
    this.lastText = null;
  }

  /** Appends a text node's text, with any separator that it needs after the previous text.
   * @param {Text} node @param {string} text all or part of the node's text @param {boolean} isStruck */
  addText(node, text, isStruck) {
    const separator = this.lastText ? separatorBetween(this.lastText, node) : "";
    if (separator === " ") this.joints++;
    this.add(separator + (isStruck ? markStruck(text) : text), node);
    this.lastText = node;
  }

  /** Appends a text node whose line breaks are kept, and perhaps its spaces too.
   * @param {Text} node @param {boolean} isStruck @param {boolean} keepsSpaces */
  addPreformatted(node, isStruck, keepsSpaces) {
    const pieces = node.data.split("\n");
    pieces.forEach((text, index) => {
      if (index && this.line) this.line.pre = !this.flat;
      if (index) this.break();
      if (!text) return;
      const marked = isStruck ? markStruck(text) : text;
      this.addText(node, keepsSpaces ? preserveSpaces(marked) : marked, false);
      const line = this.open();
      line.pre ||= pieces.length > 1 && !this.flat;
      // Note what fraction of the node's height this line takes, so that it can be located on the screen.
      if (line.pre && line.sources.length === 1)
        line.share = [index / pieces.length, (index + 1) / pieces.length];
    });
  }

  /** Queues a ruby annotation, which is written at the end of the line or cell.
   * @param {string} text the ruby reading of the last word */
  addReading(text) {
    if (this.line) (this.line.readings ??= []).push(tidy(text));
  }

  /** Adds a line that stands for something that was not read, unless the last line is one.
   * @param {string} text @param {Element} source */
  addNote(text, source) {
    if (this.lines.at(-1)?.lead === "… ") return;
    this.endLine();
    Object.assign(this.open(), { lead: "… ", depth: 0, parts: [text], sources: [source] });
    this.endLine();
  }

  /** Queues a list item's number, which is written before the item's first content.
   * @param {string} text @param {Element} item */
  addMarker(text, item) {
    if (text) this.marker = { text: (this.marker?.text ?? "") + text, source: item };
  }

  /** Writes the queued list number, if there is one. */
  writeMarker() {
    const { marker } = this;
    this.marker = null;
    if (marker) this.add(marker.text, marker.source);
  }

  /** Returns the current position in the output, after writing any queued list number. @returns {Mark} */
  mark() {
    if (this.marker) this.writeMarker();
    this.lastText = null;
    const { line, lines } = this;
    if (!line) return { line: lines.length, part: 0, source: 0 };
    return { line: lines.length - 1, part: line.parts.length, source: line.sources.length };
  }

  /** Returns the text written since `mark`, with its marks of formatting. With `firstRun`, it stops at the
   * first control, border or line's end that follows some text. An `item` is only text that was numbered
   * because it stands out, so its name counts as text. @param {Mark} mark */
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

  /** Returns the text written since `mark` as a snapshot would print it, with the names of controls.
   * @param {Mark} mark */
  wordsSince(mark) {
    const parts = this.lines
      .slice(mark.line)
      .flatMap((line, at) => [...line.parts.slice(at ? 0 : mark.part), " "]);
    return tidy(
      withMarksAsText(
        parts.map((part) => (typeof part === "string" ? part : ` ${part?.name ?? ""} `)).join(""),
      ),
    );
  }

  /** Returns the text since `mark` if it is several preformatted lines, and otherwise "". They count as
   * preformatted too if `holder`, the element that they came from, is or contains a <pre>.
   * @param {Mark} mark
   * @param {Element} holder */
  listingSince(mark, holder) {
    const lines = this.lines.length - mark.line > 1 ? this.lines.slice(mark.line) : [];
    if (!lines.some(({ pre }) => pre) && !(lines.length && holder.matches("pre, :has(pre)"))) return "";
    const texts = lines.map((line, at) =>
      line.parts.slice(at ? 0 : mark.part).filter((part) => typeof part === "string"),
    );
    const filled = texts
      .map((parts) => withMarksAsText(collapse(parts.join("")).trim()).trimEnd())
      .filter(Boolean);
    return filled.length > 1 ? filled.join("\n") : "";
  }

  /** Takes back what was written since `mark`, and puts `control` there.
   * @param {Mark} mark @param {Control} control */
  replaceSince(mark, control) {
    const { lines } = this;
    const wasLineEnded = !this.line;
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
    if (wasLineEnded && first) this.break();
  }

  /** Takes back some of the controls that were written since `mark`. The other parts keep their places.
   * @param {Mark} mark @param {Part[]} controls */
  removeSince(mark, controls) {
    for (const line of controls.length ? this.lines.slice(mark.line) : [])
      line.parts = line.parts.map((part) => (controls.includes(part) ? "" : part));
  }

  /** Replaces the first run of text since `mark`, if that is `text` and has no formatting. Returns whether it
   * did. The other parts keep their places.
   * @param {Mark} mark @param {string} text @param {Control | ""} replacement */
  replaceText(mark, text, replacement) {
    for (let index = mark.line; index < this.lines.length; index++) {
      const { parts, sources, pre } = this.lines[index];
      const isFirstLine = index === mark.line;
      const start = parts.findIndex(
        (part, at) => at >= (isFirstLine ? mark.part : 0) && typeof part === "string" && /\S/.test(part),
      );
      if (start < 0) continue;
      let end = start;
      while (typeof parts[end] === "string") end++;
      if (pre || tidy(parts.slice(start, end).join("")) !== text) return false;
      parts.fill("", start, end)[start] = replacement;
      if (replacement) sources.splice(isFirstLine ? mark.source : 0, 0, replacement.el);
      return true;
    }
    return false;
  }

  /** Puts `control` at `mark`, in place of the text that comes next if its name begins with that.
   * @param {Mark} mark @param {Control} control */
  insertAt(mark, control) {
    const line = this.lines[mark.line] ?? this.open();
    // Before preformatted text, the control gets its own line, so that the text keeps its indentation.
    if (line.pre && !mark.part) {
      const own = { ...line, parts: [control], sources: [control.el] };
      return void this.lines.splice(mark.line, 0, own);
    }
    let end = mark.part;
    while (typeof line.parts[end] === "string") end++;
    const next = tidy(withoutMarks(line.parts.slice(mark.part, end).join(""))).toLowerCase();
    const isNameNext = !line.pre && `${control.name.toLowerCase()} `.startsWith(`${next} `);
    line.parts.splice(mark.part, isNameNext ? end - mark.part : 0, control);
    line.sources.splice(mark.source, 0, control.el);
  }

  /** Joins the lines from `start` on, if they are a few short ones that stand side by side.
   * @param {number} start @param {number} maxLines */
  joinRow(start, maxLines) {
    const { lines } = this;
    if (lines.length - start < 2 || lines.length - start > maxLines) return;
    const row = lines.slice(start);
    let length = 0;
    for (const line of row) {
      if (line.lead !== this.lead || line.group !== this.group || line.pre || line.readings) return;
      if (controlsOf(line).some(({ kind }) => kind === "iframe")) return;
      for (const part of line.parts)
        length += typeof part === "string" ? part.trim().length : (part?.name.length ?? 0);
    }
    if (length > MAX_JOINED_ROW_CHARS) return;
    row[0].joined = row.flatMap((line) => line.joined ?? [line.parts]);
    row[0].parts = row.flatMap((line) => [...line.parts, " "]);
    row[0].sources = row.flatMap((line) => line.sources);
    lines.length = start + 1;
    this.endLine();
  }
}

/** Appends the queued ruby annotations after the text of a line or a cell. @param {Line} line */
function writeReadings(line) {
  if (line.readings) line.parts.push(` (${line.readings.join(" ")})`);
  line.readings = undefined;
}

/** Merges and trims the text between a line's controls and borders, and turns its marks into printed text.
 * Returns whether the line has any text or control. @param {Line} line */
export function finishLine(line) {
  /** @type {Part[]} */
  const parts = [];
  let run = "";
  let hasContent = false;
  writeReadings(line);
  for (let at = 0; at <= line.parts.length; at++) {
    const part = line.parts[at];
    if (typeof part === "string") {
      run += part;
      continue;
    }
    if (run) {
      run = collapse(run).trim();
      if (/[\ufdd0-\ufdd5]/.test(run)) run = trimKeepingIndent(withMarksAsText(run), parts.at(-1), part);
      if (run) parts.push(run);
    }
    hasContent ||= !!run || !!part;
    run = "";
    if (part !== undefined) parts.push(part);
  }
  line.parts = parts;
  return hasContent;
}

/** Trims a run of text, but keeps its indentation unless a control comes just before it. `before` and `after`
 * are the parts on either side of it.
 * @param {string} run @param {Part | undefined} before @param {Part | undefined} after */
function trimKeepingIndent(run, before, after) {
  if (before) return run.trim();
  return run.trimEnd() || (after ? run : "");
}
