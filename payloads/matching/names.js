// Implements the rules by which a name matches an element. In order of preference, it matches (1) a control
// with that name, (2) a piece of text that is the whole name, or (3) whole words in a field's label or a long
// text. docs/actions.md has the details.
import { closest, contains, labelsOf, referenced } from "../dom/flat_tree.js";
import { CONTAINERS, FIELDS, TOGGLES } from "../semantics/kinds.js";
import { compact, fitsPattern, hasWords, holdsWords, searchable, undecorated } from "../text/folding.js";
import { generatedContentOf, readableTextOf } from "../text/generated_content.js";
import { WORDY } from "../text/grammar.js";
import { controlsIn, controlsOf } from "../text/parts.js";
import {
  holderOf,
  isOneSentence,
  joinRuns,
  phrasesOf,
  rangeOfText,
  groupAdjacent,
  textNodesIn,
  combinedPhrasesOf,
} from "./pieces.js";

/**
 * @typedef {object} Match
 * @property {Element} el
 * @property {Control} [control] set if `el` is a control
 * @property {string} text the visible text that has matched, which is where a press should land
 * @property {number} line the index of the match's line
 * @property {number} rank the lower the better
 */
/** @typedef {import("./pieces.js").Run} Run */
/** @typedef {import("./pieces.js").Piece} Piece */

// A match's rank is a sum of these penalties. The first is for matching only once a decoration, such as an
// icon or a trailing colon, is left out.
const UNDECORATED_RANK = 1;
// This penalty is for a container when a control is wanted, or the reverse. A form often has the same name as
// its button: an action means the button, and a read means the form.
const OTHER_PURPOSE_RANK = 2;
// These are for a match by rule 2, by a `*` wildcard, and by rule 3.
const PIECE_RANK = 4;
export const PATTERN_RANK = 8;
export const WORDS_RANK = 16;
const MIN_WORDS = 5;
const PRINTED_NAMES = /^(?:title|text|placeholder)$/;
const BUTTONS_AND_CHOICES = /^(?:button|icon|checkbox|radio|switch|option|menuitem|tab)$/;
// These kinds of control are known only by a listener or a cursor, which may serve each of their parts.
const IMPLIED = /^(?:clickable|draggable|hover|dropzone|item)$/;
const COUNT = /^[([]?\d[\d.,]*[km]?\+?[)\]]?$/;

/** Returns a control's name, and its title, text and placeholder, which its line also prints.
 * @param {Control} control */
function namesOf({ name, states }) {
  return [name, ...states.filter(([state]) => PRINTED_NAMES.test(state)).map(([, value]) => `${value}`)];
}

/** Returns whether a toggle has only taken the name of another control on its line, which the name then means.
 * @param {Control} control @param {Line} line */
function borrowsName({ kind, name, states }, line) {
  const isGuess = TOGGLES.has(kind) && states.some(([state]) => state === "guessed");
  return isGuess && controlsOf(line).some((other) => other.name.includes(name) && !TOGGLES.has(other.kind));
}

/** Returns the label elements of a field or a toggle, or none for another control.
 * @param {Control} control */
function drawnLabelsOf({ el, kind }) {
  const isField = FIELDS.has(kind) || TOGGLES.has(kind);
  return isField ? [...labelsOf(el), ...referenced(el, "aria-labelledby")] : [];
}

/** Narrows a match to the element that holds its text. A box with a listener is named by its first text and
 * may hold a whole list, so the name then means only that text.
 * @param {Match} match @returns {Match} */
function narrowedToText(match) {
  const nodes = textNodesIn(match.el);
  const isWhole =
    searchable(nodes.map(({ data }) => data).join("")).length <= searchable(match.text).length + 2;
  const holder =
    !isWhole && closest(rangeOfText(match.el, match.text)?.commonAncestorContainer ?? null, () => true);
  return holder && holder !== match.el ? { ...match, el: holder, control: undefined } : match;
}

/** Finds the matches of one name in the lines of a page. */
export class Matcher {
  /** `text` is the name, and `kind`, unless it is empty, the only kind of control that may match. `scoping`
   * says that a container, such as a form, is preferred to a control.
   * @param {Line[]} lines @param {{text: string, kind: string, scoping: boolean}} search */
  constructor(lines, { text, kind, scoping }) {
    this.lines = lines;
    this.text = text;
    this.kind = kind;
    this.scoping = scoping;
    this.wanted = compact(text);
    /** The longest literal part of the name, which every matching text contains. */
    this.needle = searchable(text)
      .split("*")
      .reduce((longest, part) => (part.length > longest.length ? part : longest));
  }

  /** Returns the rank of the best way in which `text` matches the name, or Infinity if it does not match.
   * @param {string} text @param {boolean} isUndecorated whether something was left out of `text` already */
  rankOf(text, isUndecorated = false) {
    if (!searchable(text).includes(this.needle)) return Infinity;
    const forms = [compact(text), compact(undecorated(text))];
    let form = forms.indexOf(this.wanted);
    let rank = 0;
    if (form < 0 && this.wanted.includes("*")) {
      form = forms.findIndex((candidate) => fitsPattern(candidate, this.wanted));
      rank = PATTERN_RANK;
    }
    return form < 0 ? Infinity : rank + (form || isUndecorated ? UNDECORATED_RANK : 0);
  }

  /** Returns a control's visible text, without images, and without a trailing count that has its own
   * element.
   * @param {Control} control */
  shownLabel({ el, name }) {
    const nodes = searchable(name).includes(this.needle) ? textNodesIn(el) : [];
    const isCount = (/** @type {Element} */ part) => part === el || COUNT.test(compact(part.textContent));
    const count = closest(nodes.at(-1) ?? null, isCount);
    const kept = count && count !== el ? nodes.filter((node) => !contains(count, node)) : nodes;
    const { text } = joinRuns(kept.map((node) => ({ node })));
    return /\p{L}/u.test(text) ? text : "";
  }

  /** Returns the controls that have the name (rule 1). @returns {Match[]} */
  controls() {
    return this.lines.flatMap((line, at) =>
      controlsOf(line).flatMap((control) => {
        if (this.kind && control.kind !== this.kind) return [];
        const isContainer = CONTAINERS.has(control.kind);
        let rank = Math.min(...namesOf(control).map((name) => this.rankOf(name)));
        const shown = rank && !isContainer && !FIELDS.has(control.kind) ? this.shownLabel(control) : "";
        if (shown) rank = Math.min(rank, this.rankOf(shown, true));
        if (rank === Infinity || (!this.kind && borrowsName(control, line))) return [];
        if (isContainer !== this.scoping) rank += OTHER_PURPOSE_RANK;
        const match = {
          el: control.el,
          control,
          text: rank < PATTERN_RANK ? this.text : control.name,
          line: at,
          rank,
        };
        return this.kind || this.scoping || !IMPLIED.test(control.kind) ? match : narrowedToText(match);
      }),
    );
  }

  /** Returns the text nodes of each line that may hold the name, each with the control that it is part of.
   * @returns {{line: number, runs: Run[]}[]} */
  candidateLines() {
    const controls = controlsIn(this.lines).filter(({ kind }) => !CONTAINERS.has(kind));
    const owners = new Map(controls.map((control) => [control.el, control]));
    /** @type {Map<Element, Control>} */
    const labels = new Map(
      controls.flatMap((control) =>
        drawnLabelsOf(control).map((label) => /** @type {const} */ ([label, control])),
      ),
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

  /** Returns the match for a piece of text, in a list: the control that owns the piece, or else the element
   * that holds it. The list is empty if the kind is wrong.
   * @param {Piece} piece @param {number} line @param {number} rank @param {string} text
   * @returns {Match[]} */
  matchOf({ runs }, line, rank, text) {
    const [{ owner }] = runs;
    if (this.kind && owner?.kind !== this.kind) return [];
    const holder = holderOf(runs.map(({ node }) => node));
    if (owner && (this.kind || !IMPLIED.test(owner.kind) || holder === owner.el))
      return [{ el: owner.el, control: owner, text, line, rank }];
    return holder ? [{ el: holder, text, line, rank }] : [];
  }

  /** Returns the texts of a line that no text node has on its own: a line of a code block, an image's
   * description, or generated content.
   * @param {Line} line @returns {{el: Element, text: string}[]} */
  otherTexts(line) {
    const prose = line.parts.filter((part) => typeof part === "string").join(" ");
    if (this.kind || !prose || !searchable(prose).includes(this.needle)) return [];
    const holder = line.pre && holderOf(line.sources);
    if (holder) return [{ el: holder, text: prose }];
    const controls = new Set(controlsOf(line).map(({ el }) => el));
    return [...new Set(line.sources)].flatMap((el) => {
      if (!(el instanceof Element) || controls.has(el) || WORDY.test(el.textContent)) return [];
      const drawn = /** @type {const} */ (["::before", "::after"]).map((side) =>
        generatedContentOf(el, side),
      );
      const text =
        el.ariaLabel ??
        el.getAttribute("alt") ??
        drawn.map((content) => (content ? readableTextOf(content) : "")).join("");
      return text ? { el, text } : [];
    });
  }

  /** Returns the pieces of text that are the name and nothing more (rule 2). @returns {Match[]} */
  pieces() {
    const found = this.candidateLines().flatMap(({ line, runs }) => {
      const phrases = phrasesOf(runs);
      /** @param {Piece} piece */
      const isMatch = ({ text }) => this.rankOf(text) < Infinity;
      const wholes = combinedPhrasesOf(phrases).filter(({ parts }) => !parts.some(isMatch));
      return [...phrases, ...wholes.map(({ whole }) => whole)]
        .filter(isMatch)
        .flatMap((piece) => this.matchOf(piece, line, PIECE_RANK + this.rankOf(piece.text), piece.text));
    });
    const others = this.lines.flatMap((line, at) =>
      this.otherTexts(line).map((other) => ({
        ...other,
        line: at,
        rank: PIECE_RANK + this.rankOf(other.text),
      })),
    );
    return [...found, ...others.filter(({ rank }) => rank < Infinity), ...this.linksInEditors()];
  }

  /** Returns the links in editors that have the name. The rest of an editor's text is its value, and never
   * matches.
   * @returns {Match[]} */
  linksInEditors() {
    if (this.kind && this.kind !== "a") return [];
    return this.lines.flatMap((line, at) =>
      controlsOf(line)
        .flatMap(({ el, kind }) => (kind === "editor" ? [...el.querySelectorAll("a[href]")] : []))
        .filter((link) => searchable(link.textContent).includes(this.needle))
        .flatMap((el) => {
          const { text } = joinRuns(textNodesIn(el).map((node) => ({ node })));
          const rank = text ? PIECE_RANK + this.rankOf(text) : Infinity;
          return rank < Infinity ? { el, text, line: at, rank } : [];
        }),
    );
  }

  /** Returns the matches of rules 1 and 2. */
  whole() {
    return [...this.controls(), ...this.pieces()];
  }

  /** Returns the field labels and long texts that contain the name as whole words (rule 3).
   * @returns {Match[]} */
  words() {
    const { text } = this;
    /** @param {string} whole */
    const isInLongText = (whole) => holdsWords(whole, text) && hasWords(whole, MIN_WORDS);
    const named = this.lines.flatMap((line, at) => [
      ...controlsOf(line)
        .filter(({ kind }) => (this.kind ? kind === this.kind : !CONTAINERS.has(kind)))
        // Only these kinds are matched by name. The visible text of other controls is searched below, as
        // prose.
        .filter(({ el, kind }) => FIELDS.has(kind) || CONTAINERS.has(kind) || (kind === "a" && el.ariaLabel))
        .filter((item) =>
          namesOf(item).some((name) => (FIELDS.has(item.kind) ? holdsWords(name, text) : isInLongText(name))),
        )
        .map((control) => ({ el: control.el, control, text, line: at, rank: WORDS_RANK })),
      ...this.otherTexts(line)
        .filter((item) => isInLongText(item.text))
        .map(({ el }) => ({ el, text, line: at, rank: WORDS_RANK })),
    ]);
    const inProse = this.candidateLines().flatMap(({ line, runs }) => {
      const prose = runs.filter(({ owner }) => !owner || !BUTTONS_AND_CHOICES.test(owner.kind));
      return groupAdjacent(prose, isOneSentence)
        .filter((block) => isInLongText(joinRuns(block).text))
        .flatMap((block) => this.narrowToWords(block))
        .flatMap((part) => this.matchOf(joinRuns(part), line, WORDS_RANK, text));
    });
    return [...named, ...inProse];
  }

  /** Returns the smallest parts of a block that contain the name: each run that has all of it, or else one
   * span of runs.
   * @param {Run[]} block */
  narrowToWords(block) {
    /** @param {Run[]} runs */
    const holds = (runs) => holdsWords(joinRuns(runs).text, this.text);
    const single = block.filter((run) => holds([run]));
    if (single.length) return single.map((run) => [run]);
    const end = block.findIndex((_, at) => holds(block.slice(Math.max(0, at - 20), at + 1))) + 1;
    const start = block.slice(0, end).findLastIndex((_, at) => holds(block.slice(at, end)));
    const span = block.slice(start, end);
    // If the words lie partly in a link, drop their owners, so that the match is the text and not the link.
    const hasOneOwner = span.every(({ owner }) => owner === span[0].owner);
    return span.length ? [hasOneOwner ? span : span.map(({ node }) => ({ node }))] : [];
  }
}

/** Returns the matches that have the best rank. Several in one element are merged into one, unless they are
 * separate pieces of plain text that each match the whole name.
 * @param {Match[]} found */
export function bestOf(found) {
  const rank = found.reduce((min, match) => Math.min(min, match.rank), Infinity);
  const best = found.filter((match) => match.rank === rank);
  const byElement = Map.groupBy(best, ({ el }) => el).values();
  return [...byElement].flatMap((same) => (same[0].control || rank === WORDS_RANK ? same[0] : same));
}
