// Formats the lines that were read from a page, and their controls, as the text of a snapshot.
import { closest, focusedElement, isBlankFrame, matches } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { numberFor, numberForSpan } from "../refs/numbers.js";
import { byteLength, count, escapeLead, escapeText, formatElement, head, tidy } from "../text/grammar.js";
import { mask } from "../text/mask.js";
import { controlsOf } from "../text/parts.js";

// In a line that is being shortened, no name or value gets more bytes than this.
const MAX_PIECE_BYTES = 240;
// Saying that something was cut takes about this many bytes.
const CUT_MARKER_BYTES = 60;
// A step's outcome keeps this many characters of a name or a value in its text, and in its structured data.
export const BRIEF_CHARACTERS = 40;
const DATA_CHARACTERS = 4000;
// Controls of these kinds are never printed with the `focused` state.
const HIDES_FOCUS_STATE =
  /^(?:a|button|clickable|icon|iframe|pane|dialog|region|tab|table|nav|form|dropzone|draggable|item)$/;

/** Returns a link's URL, without the origin if that is the page's own. @param {Element} link */
function destination(link) {
  const url = URL.parse(link.getAttribute("href") ?? "", link.baseURI);
  if (!url) return link.getAttribute("href") ?? "";
  return url.origin === location.origin && url.origin !== "null"
    ? url.href.slice(url.origin.length)
    : url.href;
}

/** Formats lines and controls in the snapshot's notation, or with `options.text` as plain text. */
export class Printer {
  /** `options.urls` adds each link's address, and `options.givenNumbersOnly` prints no number for a control
   * that has none yet. `isNew` says which elements to mark with `*`.
   * @param {{text?: boolean, urls?: boolean, givenNumbersOnly?: boolean}} options
   * @param {(el: Element) => boolean} isNew */
  constructor(options, isNew = () => false) {
    this.options = options;
    this.isNew = isNew;
    const focus = focusedElement();
    this.focus = closest(focus, (el) => matches(el, ".CodeMirror, .monaco-editor, .ace_editor")) ?? focus;
    /** The number that printing would assign next. Measuring counts it up without assigning any. */
    this.nextNumber = store.next;
    /** The number of characters that were truncated from the last line. */
    this.dropped = 0;
  }

  numberFor = numberFor;
  numberForSpan = numberForSpan;

  /** Masks secrets in a text and truncates it to about `bytes`, adding what it cuts to `dropped`.
   * @param {string} text @param {number} bytes */
  shorten(text, bytes) {
    text = mask(text);
    // A UTF-16 code unit takes at most three bytes in UTF-8.
    if (text.length * 3 <= bytes) return text;
    const kept = head(text, bytes);
    if (byteLength(text) - bytes < CUT_MARKER_BYTES) return text;
    this.dropped += text.length - kept.length;
    return `${kept}…`;
  }

  /** Returns the text of one control, such as `[3]<button>Save />`.
   * @param {Control} control @param {number} maxBytes @param {Described[] | null} elements a list to add its
   * data to, or null to measure it without giving it a number @param {State[]} [extra] */
  control(control, maxBytes, elements, extra) {
    const { el, kind } = control;
    let { name, states } = control;
    if (extra) states = [...states, ...extra];
    if (this.options.urls && kind === "a" && el.hasAttribute("href"))
      states = [...states, ["href", destination(el)]];
    if (el === this.focus && !HIDES_FOCUS_STATE.test(kind)) states = [...states, ["focused", true]];
    if (maxBytes < Infinity) {
      const pieceBytes = Math.min(MAX_PIECE_BYTES, maxBytes / (1 + states.length));
      name = this.shorten(name, pieceBytes);
      states = states.map(([key, value]) => [
        key,
        typeof value === "string" ? this.shorten(value, pieceBytes) : value,
      ]);
    }
    if (this.options.text && kind !== "iframe") {
      const shown = states
        .filter(([key]) => key === "value" || key === "text" || key === "href")
        .map(([, value]) => value);
      const text = states.find(([key]) => key === "text")?.[1];
      // The text that a control shows may only repeat its name, with formatting marks.
      const distinctName = `${text}`.replace(/~~|[\s^_]/g, "") === name.replace(/[\s^_]/g, "") ? "" : name;
      const label = states.some(([key]) => key === "struck") ? `~~${distinctName}~~` : distinctName;
      return control.group && kind !== "table" && kind !== "listbox" ? "" : tidy([label, ...shown].join(" "));
    }
    if (this.options.givenNumbersOnly && !store.entryOf.has(el)) return formatElement(kind, states, name);
    const number = elements ? numberFor(control) : (store.entryOf.get(el)?.number ?? this.nextNumber++);
    const isNewElement = this.isNew(el);
    elements?.push([number, kind, name, states, isNewElement]);
    return this.options.text
      ? ""
      : `${isNewElement ? "*" : ""}[${number}]${formatElement(kind, states, name)}`;
  }

  /** Returns the text of one line, and sets `dropped` to the number of characters that did not fit.
   * @param {Line} line @param {number} maxBytes an approximate limit @param {Described[] | null} elements
   * @param {State[]} [extra] further states for the line's control */
  text(line, maxBytes, elements, extra) {
    const row = line.lead === "| ";
    let text = "";
    this.dropped = 0;
    for (const part of line.parts) {
      const left = maxBytes < Infinity ? maxBytes - byteLength(text) : maxBytes;
      let piece = "|";
      if (left <= 0) {
        this.dropped += (typeof part === "string" ? part : (part?.name ?? "")).length + 1;
        continue;
      }
      if (typeof part === "string") {
        piece = this.shorten(part, left);
        if (!this.options.text) piece = escapeText(piece);
        if (row) piece = piece.replaceAll("|", "\\|");
      } else if (part) piece = this.control(part, maxBytes, elements, extra);
      if (!piece) continue;
      const needsNoSpace =
        !text ||
        /\s$/.test(text.slice(-1)) ||
        (typeof part === "string" && /^[,.;:!?)]/.test(part) && !text.endsWith("|"));
      text += needsNoSpace ? piece : ` ${piece}`;
    }
    // Plain text has no brackets between its pieces, so two could join into something that looks like a
    // control. The line is therefore escaped as a whole.
    if (this.options.text) text = escapeText(text);
    if (row) return `| ${text} |`;
    return line.lead ? line.lead + text : "· ".repeat(text ? line.depth : 0) + escapeLead(text);
  }

  /** Returns the bytes that `print` would take for a line, with the newline.
   * @param {Line} line @param {number} maxBytes */
  measure(line, maxBytes) {
    return byteLength(this.text(line, maxBytes, null)) + 1;
  }

  /** Prints a line, numbers its controls, and marks it as shown. For a line with a frame, it also says where
   * the frame's content belongs. `frame` is the frame's number, and `frameTail` counts the characters after
   * its `[n]<iframe`.
   * @param {Line} line @param {number} maxBytes @param {State[]} [extra] @returns {Printed} */
  print(line, maxBytes, extra) {
    /** @type {Described[]} */
    const elements = [];
    const text = this.text(line, maxBytes, elements, extra);
    line.shown = true;
    const printed = { text, elements: this.options.text ? [] : elements, frame: 0 };
    const holder = elements.find(([, kind]) => kind === "iframe")?.[0];
    const frame = holder && controlsOf(line).find(({ kind }) => kind === "iframe");
    if (!frame || isBlankFrame(frame.el)) return printed;
    const opening = `[${holder}]<iframe`;
    const tail = this.options.text ? "" : text.slice(text.indexOf(opening) + opening.length);
    return { ...printed, frame: holder, frameTail: [...tail].length, backdrop: frame.backdrop ?? undefined };
  }

  /** Returns the marker for `n` omitted units, with the command that shows them.
   * @param {number} n @param {string} unit @param {string} command @param {string} [size]
   * @returns {Printed} */
  cut(n, unit, command, size = "") {
    const flags = `${this.options.text ? " --text" : ""}${this.options.urls ? " --urls" : ""}`;
    const text = `… ${count(n, unit).replace(" ", " more ")}${size}: session snapshot ${command}${flags}`;
    return { text, elements: [], frame: 0 };
  }
}

/** Returns a short description of a control, for an outcome or an error. The data form keeps more of a long
 * name or value.
 * @param {Control} control @returns {Api.Mention} */
export function describe(control, characters = BRIEF_CHARACTERS) {
  const states = control.states.filter(([key]) => !/^(?:options|groups|placeholder|required)$/.test(key));
  /** @param {number} maxCharacters @returns {[string, State[]]} */
  const cutTo = (maxCharacters) => [
    truncate(control.name, maxCharacters),
    states.map(([key, value]) => [
      key,
      typeof value === "string"
        ? truncate(value, key === "invalid" ? Math.max(maxCharacters, 200) : maxCharacters)
        : value,
    ]),
  ];
  const [number, [name, briefStates]] = [numberFor(control), cutTo(characters)];
  return {
    text: `[${number}]${formatElement(control.kind, briefStates, name)}`,
    element: [number, control.kind, ...cutTo(DATA_CHARACTERS), false],
  };
}

/** Masks secrets in a text and truncates it. A text that is only a little too long is left whole.
 * @param {string} text @param {number} maxCharacters */
function truncate(text, maxCharacters) {
  const masked = mask(text);
  return masked.length <= maxCharacters + 8
    ? masked
    : `${masked
        .slice(0, maxCharacters)
        .replace(/[\ud800-\udbff]$/, "")
        .trimEnd()}…`;
}
