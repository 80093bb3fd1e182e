// Turns lines into text.
import { closest, focusedElement, isBlankFrame, matches } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { numberFor, numberForSpan } from "../refs/numbers.js";
import { byteLength, count, escapeLead, escapeText, formatElement, head, tidy } from "../text/grammar.js";
import { mask } from "../text/mask.js";

// In a line that is being shortened, no name or value gets more bytes than this.
const LONGEST_PIECE = 240;
// Saying that something was cut takes about this many bytes.
const WORTH_A_CUT = 60;
// An outcome gives this much of a name or a value in its line, and this much in its data.
export const BRIEF_CHARACTERS = 40;
const DATA_CHARACTERS = 4000;
const UNFOCUSED =
  /^(?:a|button|clickable|icon|iframe|pane|dialog|region|tab|table|nav|form|dropzone|draggable|item)$/;

/** @param {Element} link */
function destination(link) {
  const url = URL.parse(link.getAttribute("href") ?? "", link.baseURI);
  if (!url) return link.getAttribute("href") ?? "";
  return url.origin === location.origin && url.origin !== "null"
    ? url.href.slice(url.origin.length)
    : url.href;
}

export class Printer {
  /** @param {{text?: boolean, urls?: boolean, givenNumbersOnly?: boolean}} options
   * @param {(el: Element) => boolean} isNew */
  constructor(options, isNew = () => false) {
    this.options = options;
    this.isNew = isNew;
    const focus = focusedElement();
    this.focus = closest(focus, (el) => matches(el, ".CodeMirror, .monaco-editor, .ace_editor")) ?? focus;
    /** While measuring, stands in for the numbers that printing would give. */
    this.nextNumber = store.next;
    /** How many characters the last line lost. */
    this.dropped = 0;
  }

  numberFor = numberFor;
  numberForSpan = numberForSpan;

  /** @param {string} text @param {number} bytes */
  shorten(text, bytes) {
    text = mask(text);
    if (text.length * 3 <= bytes) return text;
    const kept = head(text, bytes);
    if (byteLength(text) - bytes < WORTH_A_CUT) return text;
    this.dropped += text.length - kept.length;
    return `${kept}…`;
  }

  /** @param {Control} control @param {number} room @param {Described[] | null} elements where to
   * describe it; null to measure it without giving it a number @param {State[]} [extra] */
  control(control, room, elements, extra) {
    const { el, kind } = control;
    let { name, states } = control;
    if (extra) states = [...states, ...extra];
    if (this.options.urls && kind === "a" && el.hasAttribute("href"))
      states = [...states, ["href", destination(el)]];
    if (el === this.focus && !UNFOCUSED.test(kind)) states = [...states, ["focused", true]];
    if (room < Infinity) {
      const most = Math.min(LONGEST_PIECE, room / (1 + states.length));
      name = this.shorten(name, most);
      states = states.map(([key, value]) => [
        key,
        typeof value === "string" ? this.shorten(value, most) : value,
      ]);
    }
    if (this.options.text && kind !== "iframe") {
      const shown = states
        .filter(([key]) => key === "value" || key === "text" || key === "href")
        .map(([, value]) => value);
      const text = states.find(([key]) => key === "text")?.[1];
      // What it shows may be its name over again, with marks of formatting.
      const said = `${text}`.replace(/~~|[\s^_]/g, "") === name.replace(/[\s^_]/g, "") ? "" : name;
      const label = states.some(([key]) => key === "struck") ? `~~${said}~~` : said;
      return control.group && kind !== "table" && kind !== "listbox" ? "" : tidy([label, ...shown].join(" "));
    }
    if (this.options.givenNumbersOnly && !store.entryOf.has(el)) return formatElement(kind, states, name);
    const number = elements ? numberFor(control) : (store.entryOf.get(el)?.number ?? this.nextNumber++);
    const fresh = this.isNew(el);
    elements?.push([number, kind, name, states, fresh]);
    return this.options.text ? "" : `${fresh ? "*" : ""}[${number}]${formatElement(kind, states, name)}`;
  }

  /** @param {Line} line @param {number} room about how many bytes it may take
   * @param {Described[] | null} elements @param {State[]} [extra] states for its control */
  text(line, room, elements, extra) {
    const row = line.lead === "| ";
    let text = "";
    this.dropped = 0;
    for (const part of line.parts) {
      const left = room < Infinity ? room - byteLength(text) : room;
      let piece = "|";
      if (left <= 0) {
        this.dropped += (typeof part === "string" ? part : (part?.name ?? "")).length + 1;
        continue;
      }
      if (typeof part === "string") {
        piece = this.shorten(part, left);
        if (!this.options.text) piece = escapeText(piece);
        if (row) piece = piece.replaceAll("|", "\\|");
      } else if (part) piece = this.control(part, room, elements, extra);
      if (!piece) continue;
      const glued =
        !text ||
        /\s$/.test(text.slice(-1)) ||
        (typeof part === "string" && /^[,.;:!?)]/.test(part) && !text.endsWith("|"));
      text += glued ? piece : ` ${piece}`;
    }
    // Without their marks, pieces may join into structure, so they are escaped together.
    if (this.options.text) text = escapeText(text);
    if (row) return `| ${text} |`;
    return line.lead + (line.lead ? text : escapeLead(text));
  }

  /** The bytes that `print` would take, with the newline. @param {Line} line @param {number} room */
  measure(line, room) {
    return byteLength(this.text(line, room, null)) + 1;
  }

  /** @param {Line} line @param {number} room @param {State[]} [extra] @returns {Printed} */
  print(line, room, extra) {
    /** @type {Described[]} */
    const elements = [];
    const text = this.text(line, room, elements, extra);
    const holder = elements.find(([, kind]) => kind === "iframe")?.[0] ?? 0;
    const frame = holder && !isBlankFrame(store.entries.get(holder)?.ref.deref()) ? holder : 0;
    line.shown = true;
    return { text, elements: this.options.text ? [] : elements, frame };
  }

  /** @param {number} n @param {string} unit @param {string} command @param {string} [size]
   * @returns {Printed} */
  cut(n, unit, command, size = "") {
    const flags = `${this.options.text ? " --text" : ""}${this.options.urls ? " --urls" : ""}`;
    const text = `… ${count(n, unit).replace(" ", " more ")}${size}: session snapshot ${command}${flags}`;
    return { text, elements: [], frame: 0 };
  }
}

/** One control, briefly, for an outcome or an error. Its data keeps more of a long name or value.
 * @param {Control} control @returns {Api.Mention} */
export function describe(control, characters = BRIEF_CHARACTERS) {
  const states = control.states.filter(([key]) => !/^(?:options|placeholder|required)$/.test(key));
  /** @param {number} most @returns {[string, State[]]} */
  const cutTo = (most) => [
    brief(control.name, most),
    states.map(([key, value]) => [
      key,
      typeof value === "string" ? brief(value, key === "invalid" ? Math.max(most, 200) : most) : value,
    ]),
  ];
  const [number, [name, briefStates]] = [numberFor(control), cutTo(characters)];
  return {
    text: `[${number}]${formatElement(control.kind, briefStates, name)}`,
    element: [number, control.kind, ...cutTo(DATA_CHARACTERS), false],
  };
}

/** A text that is only a little too long is left whole. @param {string} text @param {number} most */
function brief(text, most) {
  const masked = mask(text);
  return masked.length <= most + 8
    ? masked
    : `${masked
        .slice(0, most)
        .replace(/[\ud800-\udbff]$/, "")
        .trimEnd()}…`;
}
