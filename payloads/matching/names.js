// The rules by which a name matches. docs/actions.md states them.
import { closest, contains, labelsOf, referenced } from "../dom/flat_tree.js";
import { CONTAINERS, FIELDS, TOGGLES } from "../semantics/kinds.js";
import { compact, fitsPattern, hasWords, holdsWords, searchable, undecorated } from "../text/folding.js";
import { generated, readable } from "../text/generated_content.js";
import { WORDY } from "../text/grammar.js";
import { controlsIn, controlsOf } from "../text/parts.js";
import {
  holderOf,
  isOneSentence,
  joined,
  phrasesOf,
  rangeOfText,
  split,
  textNodesIn,
  wholesOf,
} from "./pieces.js";

/**
 * @typedef {object} Match
 * @property {Element} el
 * @property {Control} [control] set if `el` is one
 * @property {string} text what it shows that has matched, which is where a press should land
 * @property {number} line
 * @property {number} rank the lower the better
 */
/** @typedef {import("./pieces.js").Run} Run */
/** @typedef {import("./pieces.js").Piece} Piece */

// A rank is a sum of these. A form often has the name of its button: to act, the button is meant,
// and to read, the form.
const [UNDECORATED, OTHER_PURPOSE, PIECE] = [1, 2, 4];
export const PATTERN = 8;
export const WORDS = 16;
const MIN_WORDS = 5;
const PRINTED_NAMES = /^(?:title|text|placeholder)$/;
const BUTTONS_AND_CHOICES = /^(?:button|icon|checkbox|radio|switch|option|menuitem|tab)$/;
// These are known only by a listener or a cursor, which may serve each of their parts in turn.
const IMPLIED = /^(?:clickable|draggable|hover|dropzone|item)$/;
const COUNT = /^[([]?\d[\d.,]*[km]?\+?[)\]]?$/;

/** A control's name and what else its line prints to name it. @param {Control} control */
function namesOf({ name, states }) {
  return [name, ...states.filter(([state]) => PRINTED_NAMES.test(state)).map(([, value]) => `${value}`)];
}

/** The labels that are drawn for a field. @param {Control} control */
function drawnLabelsOf({ el, kind }) {
  const isField = FIELDS.has(kind) || TOGGLES.has(kind);
  return isField ? [...labelsOf(el), ...referenced(el, "aria-labelledby")] : [];
}

/** A box with a listener is named by its first text, and may hold a whole list. The name then means
 * that text. @param {Match} match @returns {Match} */
function narrowedToText(match) {
  const nodes = textNodesIn(match.el);
  const isWhole =
    searchable(nodes.map(({ data }) => data).join("")).length <= searchable(match.text).length + 2;
  const holder =
    !isWhole && closest(rangeOfText(match.el, match.text)?.commonAncestorContainer ?? null, () => true);
  return holder && holder !== match.el ? { ...match, el: holder, control: undefined } : match;
}

/** One name, tried on the lines of one reading. */
export class Matcher {
  /** @param {Line[]} lines @param {{text: string, kind: string, scoping: boolean}} search */
  constructor(lines, { text, kind, scoping }) {
    this.lines = lines;
    this.text = text;
    this.kind = kind;
    this.scoping = scoping;
    this.wanted = compact(text);
    /** Whatever matches has this in it. */
    this.needle = searchable(text)
      .split("*")
      .reduce((one, other) => (other.length > one.length ? other : one));
  }

  /** The rank of the best way in which a text is the name, or Infinity.
   * @param {string} text @param {boolean} isUndecorated whether something was left out of it already */
  rankOf(text, isUndecorated = false) {
    if (!searchable(text).includes(this.needle)) return Infinity;
    const forms = [compact(text), compact(undecorated(text))];
    let [form, rank] = [forms.indexOf(this.wanted), 0];
    if (form < 0 && this.wanted.includes("*"))
      [form, rank] = [forms.findIndex((one) => fitsPattern(one, this.wanted)), PATTERN];
    return form < 0 ? Infinity : rank + (form || isUndecorated ? UNDECORATED : 0);
  }

  /** What a control shows, without pictures, or a count in an element of its own at its end.
   * @param {Control} control */
  shownLabel({ el, name }) {
    const nodes = searchable(name).includes(this.needle) ? textNodesIn(el) : [];
    const isCount = (/** @type {Element} */ part) => part === el || COUNT.test(compact(part.textContent));
    const count = closest(nodes.at(-1) ?? null, isCount);
    const kept = count && count !== el ? nodes.filter((node) => !contains(count, node)) : nodes;
    const { text } = joined(kept.map((node) => ({ node })));
    return /\p{L}/u.test(text) ? text : "";
  }

  /** Rule 1: the controls that have the name. @returns {Match[]} */
  controls() {
    return this.lines.flatMap((line, at) =>
      controlsOf(line).flatMap((control) => {
        if (this.kind && control.kind !== this.kind) return [];
        const isContainer = CONTAINERS.has(control.kind);
        let rank = Math.min(...namesOf(control).map((name) => this.rankOf(name)));
        const shown = rank && !isContainer && !FIELDS.has(control.kind) ? this.shownLabel(control) : "";
        if (shown) rank = Math.min(rank, this.rankOf(shown, true));
        if (rank === Infinity) return [];
        if (isContainer !== this.scoping) rank += OTHER_PURPOSE;
        const match = {
          el: control.el,
          control,
          text: rank < PATTERN ? this.text : control.name,
          line: at,
          rank,
        };
        return this.kind || this.scoping || !IMPLIED.test(control.kind) ? match : narrowedToText(match);
      }),
    );
  }

  /** The text of each line that may hold the name, with the controls that it is part of.
   * @returns {{line: number, runs: Run[]}[]} */
  candidateLines() {
    const controls = controlsIn(this.lines).filter(({ kind }) => !CONTAINERS.has(kind));
    const owners = new Map(controls.map((control) => [control.el, control]));
    /** @type {Map<Element, Control>} */
    const labels = new Map(
      controls.flatMap((one) => drawnLabelsOf(one).map((label) => /** @type {const} */ ([label, one]))),
    );
    /** @param {Element} el */
    const ownerAt = (el) => owners.get(el) ?? labels.get(el);
    const done = new Set();
    return this.lines.flatMap((line, at) => {
      const sources = line.sources.flatMap((source) => {
        const control = source instanceof Element ? owners.get(source) : undefined;
        if (!control) return source instanceof Text && !line.pre ? [source] : [];
        return control.kind === "editor" ? drawnLabelsOf(control) : [source, ...drawnLabelsOf(control)];
      });
      if (!searchable(sources.map(({ textContent }) => textContent).join("")).includes(this.needle)) {
        const names = controlsOf(line).map(({ name }) => name);
        if (!searchable(names.join("")).includes(this.needle)) return [];
      }
      const nodes = sources.flatMap((source) =>
        source instanceof Element
          ? textNodesIn(source, (inner) => owners.has(inner))
          : /** @type {Text} */ (source),
      );
      const runs = nodes
        .filter((node) => !done.has(node) && done.add(node))
        .map((node) => {
          const holder = closest(node, ownerAt);
          return { node, owner: holder ? ownerAt(holder) : undefined };
        });
      return { line: at, runs };
    });
  }

  /** @param {Piece} piece @param {number} line @param {number} rank @param {string} text
   * @returns {Match[]} */
  matchOf({ runs }, line, rank, text) {
    const [{ owner }] = runs;
    if (this.kind && owner?.kind !== this.kind) return [];
    const holder = holderOf(runs.map(({ node }) => node));
    if (owner && (this.kind || !IMPLIED.test(owner.kind) || holder === owner.el))
      return [{ el: owner.el, control: owner, text, line, rank }];
    return holder ? [{ el: holder, text, line, rank }] : [];
  }

  /** The texts of a line that no text node has on its own: a line of a listing, the description of a
   * picture, or what a style draws. @param {Line} line @returns {{el: Element, text: string}[]} */
  otherTexts(line) {
    const prose = line.parts.filter((part) => typeof part === "string").join(" ");
    if (this.kind || !prose || !searchable(prose).includes(this.needle)) return [];
    const holder = line.pre && holderOf(line.sources);
    if (holder) return [{ el: holder, text: prose }];
    const controls = new Set(controlsOf(line).map(({ el }) => el));
    return [...new Set(line.sources)].flatMap((el) => {
      if (!(el instanceof Element) || controls.has(el) || WORDY.test(el.textContent)) return [];
      const drawn = /** @type {const} */ (["::before", "::after"]).map((side) => generated(el, side));
      const text =
        el.ariaLabel ?? el.getAttribute("alt") ?? drawn.map((one) => (one ? readable(one) : "")).join("");
      return text ? { el, text } : [];
    });
  }

  /** Rule 2: the pieces of text that are the name and nothing more. @returns {Match[]} */
  pieces() {
    const found = this.candidateLines().flatMap(({ line, runs }) => {
      const phrases = phrasesOf(runs);
      /** @param {Piece} piece */
      const isMatch = ({ text }) => this.rankOf(text) < Infinity;
      const wholes = wholesOf(phrases).filter(({ parts }) => !parts.some(isMatch));
      return [...phrases, ...wholes.map(({ whole }) => whole)]
        .filter(isMatch)
        .flatMap((piece) => this.matchOf(piece, line, PIECE + this.rankOf(piece.text), piece.text));
    });
    const others = this.lines.flatMap((line, at) =>
      this.otherTexts(line).map((one) => ({ ...one, line: at, rank: PIECE + this.rankOf(one.text) })),
    );
    return [...found, ...others.filter(({ rank }) => rank < Infinity)];
  }

  /** The matches of rules 1 and 2. */
  whole() {
    return [...this.controls(), ...this.pieces()];
  }

  /** Rule 3: whole words of a field's label, or of a long text. @returns {Match[]} */
  words() {
    const { text } = this;
    /** @param {string} whole */
    const isInLongText = (whole) => holdsWords(whole, text) && hasWords(whole, MIN_WORDS);
    const named = this.lines.flatMap((line, at) => [
      ...controlsOf(line)
        .filter(({ kind }) => (this.kind ? kind === this.kind : !CONTAINERS.has(kind)))
        // What any other control shows is searched as text, piece by piece.
        .filter(({ el, kind }) => FIELDS.has(kind) || CONTAINERS.has(kind) || (kind === "a" && el.ariaLabel))
        .filter((one) =>
          namesOf(one).some((name) => (FIELDS.has(one.kind) ? holdsWords(name, text) : isInLongText(name))),
        )
        .map((control) => ({ el: control.el, control, text, line: at, rank: WORDS })),
      ...this.otherTexts(line)
        .filter((one) => isInLongText(one.text))
        .map(({ el }) => ({ el, text, line: at, rank: WORDS })),
    ]);
    const inProse = this.candidateLines().flatMap(({ line, runs }) => {
      const prose = runs.filter(({ owner }) => !owner || !BUTTONS_AND_CHOICES.test(owner.kind));
      return split(prose, isOneSentence)
        .filter((block) => isInLongText(joined(block).text))
        .flatMap((block) => this.narrowed(block))
        .flatMap((part) => this.matchOf(joined(part), line, WORDS, text));
    });
    return [...named, ...inProse];
  }

  /** The fewest runs of a block that hold the words: each that has them all, or else one stretch.
   * @param {Run[]} block */
  narrowed(block) {
    /** @param {Run[]} runs */
    const holds = (runs) => holdsWords(joined(runs).text, this.text);
    const single = block.filter((run) => holds([run]));
    if (single.length) return single.map((run) => [run]);
    const end = block.findIndex((_, at) => holds(block.slice(Math.max(0, at - 20), at + 1))) + 1;
    const start = block.slice(0, end).findLastIndex((_, at) => holds(block.slice(at, end)));
    const stretch = block.slice(start, end);
    // Words that run into a link or out of one are the sentence's, and not the link's.
    const isOneOwners = stretch.every(({ owner }) => owner === stretch[0].owner);
    return stretch.length ? [isOneOwners ? stretch : stretch.map(({ node }) => ({ node }))] : [];
  }
}

/** Those of the best rank. The same words twice in one element are two matches only if they are
 * pieces of their own. @param {Match[]} found */
export function bestOf(found) {
  const rank = found.reduce((least, one) => Math.min(least, one.rank), Infinity);
  const best = found.filter((one) => one.rank === rank);
  const byElement = Map.groupBy(best, ({ el }) => el).values();
  return [...byElement].flatMap((same) => (same[0].control || rank === WORDS ? same[0] : same));
}
