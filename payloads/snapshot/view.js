// Prints `session snapshot`: the whole page, a part of it, or the lines that match a pattern.
import { closest, contains, matches } from "../dom/flat_tree.js";
import { Refusal, store } from "../dom/store.js";
import { lastSeenAs, numberForSpan } from "../refs/numbers.js";
import { resolve } from "../refs/resolve.js";
import { readNumbered } from "../refs/twins.js";
import { wholeValueOf } from "../semantics/editors.js";
import { isSecret } from "../semantics/states.js";
import { byteLength, escapeLead, escapeText, head, sanitize, tidy } from "../text/grammar.js";
import { mask } from "../text/mask.js";
import { controlsOf } from "../text/parts.js";
import { isHeaderRow } from "../walk/structure.js";
import { forgetMessagesIn } from "./brief_text.js";
import { printWithin, sizeOf } from "./budget.js";
import { Distances } from "./distances.js";
import { digestOf, memory, makeIsNew, remember } from "./last_shown.js";
import { Printer } from "./print.js";
import { controlAfterLabel, linesOfRecord } from "./record_lines.js";

// A search with more matches than this is a survey, so each match gets only the first line of its card.
const MAX_WHOLE_CARDS = 6;

/** The last reading, which `options.again` prints again without reading the page.
 * @type {{reading: Reading, isNew: (el: Element) => boolean} | null} */
let lastRead = null;

/** Returns the range of lines, as [start, end), that an element's or a cut's number stands for. A cut is a
 * run of lines that an earlier snapshot left out. Throws if those lines have changed, or the element is not
 * shown.
 * @param {Line[]} lines @param {number} number */
export function extentOf(lines, number) {
  const span = store.spans.get(number);
  if (span) {
    const [from, to] = /** @type {Node[]} */ ([span.from.deref(), span.to.deref()]);
    const start = lines.findIndex((line) => line.sources.includes(from));
    const end = lines.findLastIndex((line) => line.sources.includes(to)) + 1;
    if (start >= 0 && end > start) return [start, end];
    throw new Refusal("STALE_NUMBER", {
      element: `the cut ${number}`,
      why: "has changed since it was shown",
    });
  }
  const { el } = resolve({ number }, false);
  const start = lines.findIndex((line) => line.sources.includes(el));
  if (start < 0) {
    // What a selector names may be no control, and have no line of its own.
    const isInside = (/** @type {Line} */ line) => line.sources.some((node) => contains(el, node));
    if (lines.some(isInside)) return [lines.findIndex(isInside), lines.findLastIndex(isInside) + 1];
    throw new Refusal("ELEMENT_HIDDEN", {
      element: lastSeenAs(/** @type {Entry} */ (store.entries.get(number))),
    });
  }
  const { group } = lines[start];
  if (group?.el === el) return [start, group.end];
  let end = start + 1;
  while (end < lines.length && contains(el, lines[end].sources[0])) end++;
  return [start, end];
}

/** Returns a pattern as a case-insensitive regular expression. Throws a refusal if it is invalid.
 * @param {string} pattern */
function compile(pattern) {
  try {
    return new RegExp(pattern, "i");
  } catch (error) {
    throw new Refusal("BAD_PATTERN", { message: /** @type {Error} */ (error).message });
  }
}

/** Returns whether a line is in what the page itself marks as a row or a list item. @param {Line} line */
const isInListItem = ({ sources }) =>
  !!closest(sources[0], (el) => matches(el, "tr, li, article, [role=row], [role=listitem]"));

/** Returns whether a line is only the label of the control on the next. @param {Line[]} lines
 * @param {number} index */
function isLabelOfNext(lines, index) {
  const label = closest(lines[index].sources[0], () => true);
  const [first] = lines[index + 1].parts;
  if (!label || typeof first !== "object" || lines[index].lead || controlsOf(lines[index]).length)
    return false;
  return controlAfterLabel(lines.slice(Math.max(0, index - 1), index + 3), label) === first;
}

/** Prints the lines that match `options.find`, each after its heading, and with its table's header or the
 * rest of its row. Frames are kept as empty lines, for the broker to search in turn.
 * @param {Line[]} lines @param {number[]} extent @param {Api.ViewOptions} options
 * @param {Printer} printer */
function printMatches(lines, [start, end], { find, budget = 0, findAll }, printer) {
  const pattern = compile(find ?? "");
  const textPrinter = new Printer({ text: true });
  const markupPrinter = new Printer({ urls: printer.options.urls, givenNumbersOnly: true });
  /** @type {Printed[]} */
  const printed = [];
  const done = new Set();
  const maxLineBytes = budget ? budget / 4 : Infinity;
  // Reserve room for the marker of omitted matches. `findAll` holds the options that would show them all.
  let usedBytes = byteLength(findAll ?? "") + 70;
  let heading = -1;
  let omitted = 0;
  /** @param {Line} line */
  function isMatch(line) {
    const text = textPrinter.text({ ...line, depth: 0 }, Infinity, null).slice(line.lead.length);
    const forms = [markupPrinter.text(line, Infinity, null), text, text.replace(/~~|\^/g, "")];
    return forms.some((form) => pattern.test(form));
  }
  const matching = new Set(lines.slice(start, end).filter(isMatch));
  for (let index = start; index < end; index++) {
    const line = lines[index];
    if (line.lead[0] === "#") heading = index;
    const isFrame = controlsOf(line).some(({ kind }) => kind === "iframe");
    if (!matching.has(line)) {
      if (isFrame && !omitted) printed.push({ ...printer.print(line, maxLineBytes), text: "", elements: [] });
      continue;
    }
    const header =
      line.group?.kind === "table" && lines[line.group.start + 1] && isHeaderRow(lines[line.group.start + 1]);
    const record = linesOfRecord(lines, index).filter((at) => at >= start && at < end);
    const isWhole = matching.size <= MAX_WHOLE_CARDS || isInListItem(line);
    const context = isWhole ? record : record.slice(0, 1);
    if (index + 1 < end && isLabelOfNext(lines, index)) context.push(index + 1);
    if (line.lead === "| " && header && line.group) context.push(line.group.start + 1);
    const indexes = [...new Set([heading, ...context, index])]
      .filter((at) => at >= 0 && !done.has(at))
      .sort((a, b) => a - b);
    if (budget)
      usedBytes += indexes.reduce(
        (sum, at) => sum + printer.measure(lines[at], maxLineBytes) + (printer.dropped ? 60 : 1),
        0,
      );
    if (budget && usedBytes > budget) {
      omitted++;
      continue;
    }
    for (const at of indexes) {
      done.add(at);
      printed.push(printer.print(lines[at], maxLineBytes));
      if (printer.dropped)
        printed.push(
          printer.cut(printer.dropped, "character", `--in ${numberForSpan(lines[at], lines[at])}`),
        );
    }
  }
  if (omitted) printed.push(printer.cut(omitted, "match", findAll ?? "--all"));
  return { printed, cut: omitted > 0 };
}

/** Returns a snapshot's first line, which has the title and the URL.
 * @param {string} url @param {number} budget */
function headerLine(url, budget) {
  const maxBytes = Math.min(400, (budget || Infinity) / 5);
  const [title, address] = [tidy(document.title), url].map((text) => {
    const kept = head(text, maxBytes);
    return escapeText(kept === mask(text) ? kept : `${kept}…`);
  });
  return `${title ? escapeLead(title) : "(no title)"} | ${address}`;
}

/** Returns the lines with the full value of each editor and textarea, since an editor renders only a part.
 * With `asText`, each line of a value becomes a line of its own.
 * @param {Line[]} lines @param {boolean} asText @returns {Line[]} */
function withWholeFields(lines, asText) {
  return lines.flatMap((line) => {
    const field = controlsOf(line).find(({ kind }) => kind === "editor" || kind === "textarea");
    const whole = field && !isSecret(field.el) ? wholeValueOf(field.el) : null;
    if (!field || !whole) return line;
    const states = field.states.filter(([state]) => state !== "value" && state !== "partial");
    const shown = {
      ...field,
      states: asText ? states : [/** @type {State} */ (["value", whole]), ...states],
    };
    const own = { ...line, key: null, parts: line.parts.map((part) => (part === field ? shown : part)) };
    const texts = asText ? mask(sanitize(whole)).split(/\r\n|[\n\r\v\f\x85\u2028\u2029]/) : [];
    return [own, ...texts.map((text) => ({ ...own, parts: [text || " "], lead: "" }))];
  });
}

/** Reads the page and prints a snapshot within the budget. A full snapshot is remembered as what the caller
 * has seen.
 * @param {Api.ViewOptions} options */
export function view(options) {
  // For a frame, the broker passes the colour behind it, against which its text is checked for being visible.
  if (options.backdrop) store.backdrop = options.backdrop.length ? options.backdrop : null;
  const { reading, isNew } = (lastRead =
    options.again && lastRead ? lastRead : { reading: readNumbered(), isNew: makeIsNew() });
  const printer = new Printer(options, isNew);
  const whole = options.within === undefined;
  const [start, end] =
    options.within === undefined ? [0, reading.lines.length] : extentOf(reading.lines, options.within);
  const notice =
    reading.limit && `… the page is past the limit of ${reading.limit}, and the rest was not read`;
  const header =
    options.header === undefined ? "" : headerLine(options.header || location.href, options.budget ?? 0);
  const reserved = [header, notice].reduce((sum, text) => sum + (text ? byteLength(text) + 1 : 0), 0);
  const budget = options.budget ? Math.max(1, options.budget - reserved) : 0;
  const scoped = whole ? reading.lines : reading.lines.slice(start, end);
  // Groups refer to lines by index, so a value is split into lines only if its field is the only line.
  const lines = whole ? scoped : withWholeFields(scoped, !!options.text && scoped.length === 1 && !budget);
  const { printed, cut } =
    options.find === undefined
      ? printWithin(lines, start, printer, budget, whole ? (all) => new Distances().ofAll(all) : null)
      : printMatches(reading.lines, [start, end], { ...options, budget }, printer);
  if (notice) printed.push({ text: notice, elements: [], frame: 0 });
  if ((whole && options.find === undefined && !options.text) || !memory.last) remember(reading);
  else forgetMessagesIn(() => printed.map(({ text }) => text).join(" "));
  return {
    header,
    title: tidy(document.title),
    isPdf: document.contentType === "application/pdf",
    url: options.header || location.href,
    printed: packForSending(printed, options),
    cut: cut || !!notice,
    size: budget && sizeOf(printed),
    digest: options.afterStep ? digestOf(reading.lines) : 0,
  };
}

/** Shrinks printed lines for sending to the broker. Unless their elements were asked for, it drops those, and
 * then, if there is no budget to share among frames, merges the lines between frames.
 * @param {Printed[]} printed @param {Api.ViewOptions} options */
function packForSending(printed, { elements, budget }) {
  /** @type {Printed[]} */
  const pieces = [];
  for (const line of printed) {
    const last = pieces.at(-1);
    if (!line.text && !line.frame) continue;
    if (elements) pieces.push(line);
    else if (budget || !last || last.frame || !line.text) pieces.push({ ...line, elements: [] });
    else Object.assign(last, line, { text: `${last.text}\n${line.text}`, elements: [] });
  }
  return pieces;
}
