// The views of `session snapshot`.
import { contains } from "../dom/flat_tree.js";
import { Refusal, store } from "../dom/store.js";
import { distancesFromView } from "../dom/visibility.js";
import { lastSeenAs, numberForSpan } from "../refs/numbers.js";
import { resolve } from "../refs/resolve.js";
import { readNumbered } from "../refs/twins.js";
import { wholeValueOf } from "../semantics/editors.js";
import { isSecret } from "../semantics/states.js";
import { byteLength, escapeLead, escapeText, head, sanitize, tidy } from "../text/grammar.js";
import { mask } from "../text/mask.js";
import { controlsOf } from "../text/parts.js";
import { shownTexts } from "../trace/evidence.js";
import { isHeaderRow } from "../walk/structure.js";
import { printWithin, sizeOf } from "./budget.js";
import { digestOf, memory, noveltyTest, remember } from "./last_shown.js";
import { Printer } from "./print.js";

/** @type {{reading: Reading, isNew: (el: Element) => boolean} | null} */
let latest = null;

/** The first line of what `number` stands for, and the one after its last.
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

/** @param {string} pattern */
function compile(pattern) {
  try {
    return new RegExp(pattern, "i");
  } catch (error) {
    throw new Refusal("BAD_PATTERN", { message: /** @type {Error} */ (error).message });
  }
}

/** The other lines of the list item or card that line `index` is in, if they are few.
 * @param {Line[]} lines @param {number} index */
export function restOfRow(lines, index) {
  const [source] = lines[index].sources;
  const row = (source instanceof Element ? source : source.parentElement)?.closest(
    "tr, li, article, [role=row], [role=listitem]",
  );
  if (!row) return [];
  const near = [];
  for (let at = Math.max(0, index - 6); at < Math.min(lines.length, index + 7); at++) {
    if (row.contains(lines[at].sources[0])) near.push(at);
  }
  return near.length <= 6 ? near : [];
}

/** The lines that match, each after its heading, and its table's header or the rest of its row.
 * Frames are kept as empty lines, for the broker to search in turn.
 * @param {Line[]} lines @param {number[]} extent @param {Api.ViewOptions} options
 * @param {Printer} printer */
function printMatches(lines, [start, end], { find, budget = 0, findAll }, printer) {
  const pattern = compile(find ?? "");
  const plain = new Printer({ text: true });
  const marked = new Printer({ urls: printer.options.urls, givenNumbersOnly: true });
  /** @type {Printed[]} */
  const printed = [];
  const done = new Set();
  const room = budget ? budget / 4 : Infinity;
  let spent = byteLength(findAll ?? "") + 70;
  let heading = -1;
  let left = 0;
  for (let index = start; index < end; index++) {
    const line = lines[index];
    if (line.lead[0] === "#") heading = index;
    const isFrame = controlsOf(line).some(({ kind }) => kind === "iframe");
    const numbered = marked.text(line, Infinity, null);
    const text = plain.text(line, Infinity, null).slice(line.lead.length);
    if (![numbered, text, text.replace(/~~|\^/g, "")].some((form) => pattern.test(form))) {
      if (isFrame && !left) printed.push({ ...printer.print(line, room), text: "", elements: [] });
      continue;
    }
    const header =
      line.group?.kind === "table" && lines[line.group.start + 1] && isHeaderRow(lines[line.group.start + 1]);
    const context =
      line.lead === "| " ? [header && line.group ? line.group.start + 1 : -1] : restOfRow(lines, index);
    const wanted = [...new Set([heading, ...context, index])]
      .filter((at) => at >= 0 && !done.has(at))
      .sort((a, b) => a - b);
    if (budget)
      spent += wanted.reduce(
        (sum, at) => sum + printer.measure(lines[at], room) + (printer.dropped ? 60 : 1),
        0,
      );
    if (budget && spent > budget) {
      left++;
      continue;
    }
    for (const at of wanted) {
      done.add(at);
      printed.push(printer.print(lines[at], room));
      if (printer.dropped)
        printed.push(
          printer.cut(printer.dropped, "character", `--in ${numberForSpan(lines[at], lines[at])}`),
        );
    }
  }
  if (left) printed.push(printer.cut(left, "match", findAll ?? "--all"));
  return { printed, cut: left > 0 };
}

/** @param {string} url @param {number} budget */
function headerLine(url, budget) {
  const most = Math.min(400, (budget || Infinity) / 5);
  const [title, address] = [tidy(document.title), url].map((text) => {
    const kept = head(text, most);
    return escapeText(kept === mask(text) ? kept : `${kept}…`);
  });
  return `${title ? escapeLead(title) : "(no title)"} | ${address}`;
}

/** The lines with all that is in their editors, which draw only a part. As readable text, a field's
 * lines stay lines. @param {Line[]} lines @param {boolean} asText @returns {Line[]} */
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

/** @param {Api.ViewOptions} options */
export function view(options) {
  const { reading, isNew } = (latest =
    options.again && latest ? latest : { reading: readNumbered(), isNew: noveltyTest() });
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
  // Lines that are added would shift the groups, so only a lone field is unfolded into lines.
  const lines = whole ? scoped : withWholeFields(scoped, !!options.text && scoped.length === 1 && !budget);
  const { printed, cut } =
    options.find === undefined
      ? printWithin(lines, start, printer, budget, whole ? distancesFromView : null)
      : printMatches(reading.lines, [start, end], { ...options, budget }, printer);
  if (notice) printed.push({ text: notice, elements: [], frame: 0 });
  if ((whole && options.find === undefined && !options.text) || !memory.last) remember(reading);
  return {
    header,
    title: tidy(document.title),
    isPdf: document.contentType === "application/pdf",
    url: options.header || location.href,
    printed: forSending(printed, options),
    cut: cut || !!notice,
    size: budget && sizeOf(printed),
    news: options.afterStep && options.header !== undefined ? shownTexts(null) : [],
    digest: options.afterStep ? digestOf(reading.lines) : 0,
  };
}

/** Little crosses the pipe: no elements unless they are wanted, and then, if no budget is to be
 * shared out, as few pieces as the frames allow. @param {Printed[]} printed
 * @param {Api.ViewOptions} options */
function forSending(printed, { elements, budget }) {
  /** @type {Printed[]} */
  const pieces = [];
  for (const line of printed) {
    const last = pieces.at(-1);
    if (!line.text && !line.frame) continue;
    if (elements) pieces.push(line);
    else if (budget || !last || last.frame || !line.text) pieces.push({ ...line, elements: [] });
    else Object.assign(last, { text: `${last.text}\n${line.text}`, frame: line.frame });
  }
  return pieces;
}
