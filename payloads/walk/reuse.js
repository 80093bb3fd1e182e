// Keeps what the walk found in steady blocks, so that the next walk need not enter them.
import { changedAt, noteChangeIn, steadiness, upsetAll } from "../dom/steadiness.js";
import { store } from "../dom/store.js";
import { stateOfSheets } from "../dom/stylesheets.js";
import { BLOCK, NONE } from "./scope.js";

// A smaller block is walked as quickly as it is copied.
const FEWEST_ELEMENTS = 3;
// Copying a block whose parts are nearly all kept already would cost more than it saves.
const MOSTLY = 0.9;

/** @typedef {import("./scope.js").Scope} Scope */
/** @typedef {import("./gather.js").Gatherer} Gatherer */
/** What a block's content adds to a walk. @typedef {{lines: Line[], controls: Control[], groups: Group[]}} Output */
/** The walk's running counts.
 * @typedef {Record<"lines" | "controls" | "groups" | "hidden" | "elements" | "covered" | "doubts" |
 *   "written" | "joints" | "markup" | "ligatures", number>} Counts */
/** @typedef {Output & {at: number, context: string, group: Group | null, hidden: Element[],
 *   first: Scope | null, before: Counts, after: Counts}} Block */

/** @type {WeakMap<Element, Block>} */
const blocks = new WeakMap();
let surroundings = "";

/** What holds a block may change its lines, and so may whoever is shown them, so each walk gets its own.
 * @param {Output} output @param {Group | null} from the group that it was in @param {Group | null} to
 * @returns {Output} */
function copyOf(output, from, to) {
  /** @type {Map<object | null | undefined, any>} */
  const copies = new Map([[from, to]]);
  /** @template {object} T @param {T} original @param {T} copy */
  const noted = (original, copy) => (copies.set(original, copy), copy);
  const groups = output.groups.map((group) => noted(group, { ...group, parent: copies.get(group.parent) }));
  /** @param {Control} control @returns {Control} */
  function controlOf(control) {
    const { el, kind, name, states, group } = control;
    const copy = { el, kind, name, states: [...states] };
    return noted(control, group ? { ...copy, group: copies.get(group) } : copy);
  }
  const controls = output.controls.map(controlOf);
  const lines = output.lines.map((line) => ({
    ...line,
    parts: line.parts.map((part) =>
      part && typeof part !== "string" ? (copies.get(part) ?? controlOf(part)) : part,
    ),
    sources: [...line.sources],
    group: copies.get(line.group),
  }));
  return { lines, controls, groups };
}

export class Reuse {
  /** How many of the walk's elements are in blocks that are kept. */
  covered = 0;

  /** @param {{found: Gatherer, hidden: Element[], elements: number}} walk
   * @param {Pending} status @param {Iterable<Element | null | undefined>} restless elements that
   * depend on others, or are being animated */
  constructor(walk, status, restless) {
    this.walk = walk;
    const now = [stateOfSheets(), status.shadows, store.delegated, innerWidth, innerHeight].join();
    if (now !== surroundings) upsetAll();
    surroundings = now;
    // Many documents are walked only once. A parser attaches shadow roots with no mutation.
    this.isOn =
      steadiness.clock > 1 &&
      status.rulesEdited === false &&
      status.shadows !== undefined &&
      document.readyState !== "loading" &&
      !/[:+~]/.test(store.delegated);
    if (this.isOn) {
      for (const el of restless) noteChangeIn(el ?? null);
      for (const label of document.querySelectorAll("label")) noteChangeIn(label.control);
    } else upsetAll();
  }

  /** @returns {Counts} */
  counts() {
    const { found, hidden, elements } = this.walk;
    const { out, markup, ligatures } = found;
    return {
      lines: out.lines.length,
      controls: found.controls.length,
      groups: found.groups.length,
      hidden: hidden.length,
      elements,
      covered: this.covered,
      doubts: steadiness.doubts + found.unnamed.size,
      written: out.written,
      joints: out.joints,
      markup,
      ligatures,
    };
  }

  /** Whether the content of an element that has just been opened is whole lines, which nothing
   * around it takes part in. @param {Scope} scope */
  isBlock(scope) {
    const { out } = this.walk.found;
    const { display, table, row } = scope;
    if (display < BLOCK || display === NONE || scope.restyledAt === Infinity) return false;
    if (out.line || scope.control || scope.decorated) return false;
    if (scope.named || scope.mute || scope.labelling || scope.fallback) return false;
    if (!table) return !out.flat;
    // A table that counts its rows and columns for ARIA must meet each of them.
    const counts = table.aria || table.el.ariaRowCount || table.el.ariaColCount;
    if (row) return !counts && table.isData && out.flat === 1 && !table.hasOpenSpans();
    return !out.flat && !scope.betweenCells && (table.el === scope.real ? !counts : !!table.row);
  }

  /** Adds the content of an element as it was last found, if that is sure to be right, and says so.
   * @param {Scope} scope */
  replay(scope) {
    if (!this.isOn || !this.isBlock(scope)) return false;
    const { walk } = this;
    const { out } = walk.found;
    const { real, cursor, struck, transformed, disabled } = scope;
    const context = `${out.lead}${cursor}${Math.max(0, scope.reach)}${struck}${transformed}${disabled}${out.marker?.text}`;
    const block = blocks.get(real);
    if (
      block?.context !== context ||
      block.at < Math.max(steadiness.upsetAt, scope.restyledAt, changedAt(real))
    ) {
      scope.keeping = { context, before: this.counts() };
      return false;
    }
    const { lines, controls, groups } = copyOf(block, block.group, out.group);
    // A list item's number is in the block's first line.
    out.marker = null;
    for (const line of lines) out.lines.push(line);
    for (const control of controls) walk.found.controls.push(control);
    for (const group of groups) walk.found.groups.push(group);
    for (const el of block.hidden) walk.hidden.push(el);
    const { before, after } = block;
    walk.elements += after.elements - before.elements;
    this.covered += after.elements - before.elements;
    out.written += after.written - before.written;
    out.joints += after.joints - before.joints;
    walk.found.markup += after.markup - before.markup;
    walk.found.ligatures += after.ligatures - before.ligatures;
    scope.first = block.first;
    return true;
  }

  /** For an element whose content has been walked. @param {Scope} scope */
  keep(scope) {
    if (!scope.keeping) return;
    const [{ context, before }, after] = [scope.keeping, this.counts()];
    const [all, covered] = [after.elements - before.elements, after.covered - before.covered];
    const { out, controls, groups } = this.walk.found;
    if (
      after.doubts !== before.doubts ||
      (scope.row && scope.table?.hasOpenSpans()) ||
      all - covered < FEWEST_ELEMENTS ||
      covered > MOSTLY * all ||
      out.marker
    )
      return void blocks.delete(scope.real);
    const output = {
      lines: out.lines.slice(before.lines),
      controls: controls.slice(before.controls),
      groups: groups.slice(before.groups),
    };
    const hidden = this.walk.hidden.slice(before.hidden);
    const { group } = out;
    const kept = { at: steadiness.clock, context, group, hidden, first: scope.first, before, after };
    blocks.set(scope.real, { ...copyOf(output, group, group), ...kept });
    this.covered += all - covered;
  }
}
