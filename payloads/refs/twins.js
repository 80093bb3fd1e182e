// When a page draws an element again, the new one is its twin, and takes over its number.
import { childrenOf, parentOf } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { CONTAINERS, FIELDS, TOGGLES } from "../semantics/kinds.js";
import { sameText } from "../text/folding.js";
import { controlsIn } from "../text/parts.js";
import { readPage } from "../walk/page.js";
import { identify, isDoubled, isEdited, sameOrFlipped, sameSection } from "./identity.js";
import { entryFor, isLabelledField, lookalikeKey, passOn } from "./numbers.js";
import { leadOf } from "./records.js";

/** A control that has no number, with its place. @typedef {{control: Control, now: Identity}} Newcomer */

const CHOOSERS = new Set(["combobox", "select"]);

/** Whether the caller had both numbers at one time. @param {Entry} one @param {Entry} other */
const stoodBeside = (one, other) => one !== other && other.born <= one.shown && other.shown >= one.born;

/** The entry that was shown last, unless another stood beside it. @param {Entry[]} entries */
function soleLatest(entries) {
  const latest = entries.reduce((one, other) => (other.shown >= one.shown ? other : one));
  return entries.some((other) => stoodBeside(latest, other)) ? null : latest;
}

/** The controls of one kind and name that have no number, and the numbers that have lost such a control. */
class Lookalikes {
  /** @param {string} key @param {Control[]} all every such control on the page @param {Entry[]} entries */
  constructor(key, all, entries) {
    this.key = key;
    this.all = all;
    this.entries = entries;
    this.vacant = new Set(entries.filter((entry) => entry.retired || !entry.ref.deref()?.isConnected));
    this.unnumbered = new Set(this.vacant.size ? all.filter(({ entry }) => !entry) : []);
  }

  /** @param {Entry} entry @param {Control} control */
  give(entry, control) {
    passOn(entry, control.el);
    control.entry = entry;
    this.vacant.delete(entry);
    this.unnumbered.delete(control);
  }

  /** Pairs a number with a control wherever they alone share a key, and `accepts` agrees.
   * @param {Entry[]} entries @param {Newcomer[]} newcomers @param {(place: Identity) => string} keyOf
   * @param {(before: Identity, now: Identity) => boolean} accepts */
  pair(entries, newcomers, keyOf, accepts) {
    const waiting = Map.groupBy(newcomers, ({ now }) => keyOf(now));
    for (const [key, same] of Map.groupBy(entries, ({ identity }) => keyOf(identity))) {
      const [entry, found] = [soleLatest(same), waiting.get(key)];
      if (!entry || found?.length !== 1) continue;
      const [{ control, now }] = found;
      if (!this.vacant.has(entry) || !this.unnumbered.has(control)) continue;
      if (!isDoubled(entry.identity) && !isDoubled(now) && accepts(entry.identity, now))
        this.give(entry, control);
    }
  }

  /** Finds the twins that stand in the same row as before, or beside the same text. */
  pairByPlace() {
    // The last row of a list does not look like one, so a row is sought as far up as it was before.
    for (const [depth, entries] of Map.groupBy(this.vacant, ({ identity }) => identity.depth)) {
      const newcomers = [...this.unnumbered].map((control) => ({
        control,
        now: identify(control.el, control.kind, ancestorOf(control.el, depth)),
      }));
      /** @param {Identity} place */
      const record = ({ landmark, record, field, href }) => [landmark, record, field, href].join("\0");
      /** @param {Identity} place */
      const isNamed = ({ record, field, href, section }) => !!(record || field || href || section);
      /** @param {Identity} before @param {Identity} now */
      const fits = (before, now) =>
        sameSection(before, now) && (isNamed(before) || !this.areRepeated(before));
      this.pair(entries, newcomers, (place) => `${record(place)}\0${place.section?.text}`, fits);
      this.pair(entries, newcomers, (place) => `${record(place)}\0${place.row?.outer}`, fits);
      this.pair(entries, newcomers, record, fits);
      this.pair(
        entries.filter((entry) => this.vacant.has(entry)),
        newcomers.filter(({ control }) => this.unnumbered.has(control)),
        (place) => `${place.landmark}\0${leadOf(place.record)}\0${place.href}`,
        (before, now) =>
          !!before.row && !!now.row && sameSection(before, now) && isEdited(before.row, now.row),
      );
    }
  }

  /** Whether such controls are repeated from record to record, or have been in this document.
   * @param {Identity} place that of one of them */
  areRepeated(place) {
    if (place.isRepeated || store.repeated.has(this.key)) return true;
    /** @param {Identity} one @param {Identity} other */
    const areTwoRecords = (one, other) =>
      one.tags === other.tags &&
      one.landmark === other.landmark &&
      (one.record !== other.record || one.field !== other.field || one.section?.text !== other.section?.text);
    const shown = this.all.slice(0, 20).map(({ el, kind }) => identify(el, kind));
    const entries = this.entries.slice(-20);
    const found =
      shown.some((one) => shown.some((other) => areTwoRecords(one, other))) ||
      entries.some((one) =>
        entries.some((other) => stoodBeside(one, other) && areTwoRecords(one.seen, other.seen)),
      );
    if (found) store.repeated.add(this.key);
    return found;
  }

  /** Whether a control keeps its number though what is around it has changed. One that is repeated
   * belongs to its row, unless its own name is what names that row.
   * @param {Entry} entry @param {Identity} now */
  isFreeOfItsRow(entry, now) {
    const { identity, name } = entry;
    if (isLabelledField(entry)) {
      // A chooser's row may begin with what is chosen. Any other new beginning is another record's.
      const [was, is] = [leadOf(identity.record), leadOf(now.record)];
      const isSameRow = !now.isRepeated || was === is || is.startsWith(name) || CHOOSERS.has(entry.kind);
      return isSameRow && !store.repeated.has(this.key);
    }
    if (!this.areRepeated(identity) && !now.isRepeated) return true;
    if (this.all.length > 1 || identity.href !== now.href) return false;
    return identity.record === now.record && sameText(leadOf(now.record), name);
  }

  /** Finds the twins of controls that are alone of their name, such as a next-month arrow. */
  pairAlone() {
    for (const control of this.unnumbered) {
      const [own, now] = [store.entryOf.get(control.el), identify(control.el, control.kind)];
      const isSameNode = !!own && this.vacant.has(own);
      const canBeTold = this.all.length === 1 && (!!control.name || CONTAINERS.has(control.kind));
      if (!isSameNode && !canBeTold) continue;
      const nearby = [...this.vacant].filter(({ identity }) => identity.landmark === now.landmark);
      const entry = isSameNode ? own : nearby.length ? soleLatest(nearby) : null;
      if (entry && this.isFreeOfItsRow(entry, now)) this.give(entry, control);
    }
  }
}

/** @param {Element} el @param {number} levels -1 for none */
function ancestorOf(el, levels) {
  /** @type {Element | null} */
  let outer = levels < 0 ? null : el;
  for (let level = 0; outer && level < levels; level++) outer = parentOf(outer);
  return outer ?? undefined;
}

/** A control that belongs to no row keeps its number when its label flips along with the text
 * beside it, as Play does to Pause. @param {Control} control */
function keepIfFlipped(control) {
  const entry = store.entryOf.get(control.el);
  if (!entry?.retired || !store.entries.has(entry.number) || entry.name === control.name) return;
  const [before, now] = [entry.identity, identify(control.el, control.kind)];
  if (before.row || now.row || [entry, control].some((one) => store.repeated.has(lookalikeKey(one)))) return;
  if (before.label === now.label || before.url !== now.url || !sameOrFlipped(before, now)) return;
  passOn(entry, control.el);
  control.entry = entry;
}

/** @type {{version: number, reading: Reading} | null} */
let latest = null;

/** Reads the page. Each control that has a number, its own or one that it takes over, gets its entry. */
export function readNumbered() {
  const reading = readPage();
  latest = { version: store.version, reading };
  const controls = controlsIn(reading.lines);
  const fields = controls.filter(({ kind }) => FIELDS.has(kind) || TOGGLES.has(kind));
  for (const [key, same] of Map.groupBy(fields, lookalikeKey)) if (same.length > 1) store.repeated.add(key);
  if (!store.entries.size) return reading;
  for (const control of controls) control.entry = entryFor(control.el);
  const vacated = new Set();
  const present = new Set(controls.map(({ entry }) => entry));
  for (const entry of present.has(undefined) ? store.entries.values() : []) {
    if (present.has(entry)) continue;
    // The broker knows a frame by its number, so another frame needs another number.
    if ((entry.retired || !entry.ref.deref()?.isConnected) && entry.kind !== "iframe")
      vacated.add(lookalikeKey(entry));
  }
  if (!vacated.size) return reading;
  const entries = Map.groupBy(store.entries.values(), lookalikeKey);
  for (const [key, all] of Map.groupBy(controls, lookalikeKey)) {
    if (!vacated.has(key) || all.every(({ entry }) => entry)) continue;
    const lookalikes = new Lookalikes(key, all, entries.get(key) ?? []);
    lookalikes.pairByPlace();
    lookalikes.pairAlone();
  }
  for (const control of controls) if (!control.entry) keepIfFlipped(control);
  return reading;
}

/** The control that an element without a number is. Reading the page lets it take over any number that
 * is due to it, before it is given a new one. @param {Element} el */
export function controlOnPage(el) {
  if (!el.isConnected || entryFor(el)) return undefined;
  const reading = latest?.version === store.version ? latest.reading : readNumbered();
  return controlsIn(reading.lines).find((control) => control.el === el);
}

/** For the elements that steps have taken: the index of each ancestor among its siblings.
 * @type {WeakMap<Entry, number[]>} */
const positions = new WeakMap();

/** @param {Element} el */
export function notePosition(el) {
  const [entry, position] = [store.entryOf.get(el), /** @type {number[]} */ ([])];
  for (let at = el, parent; (parent = parentOf(at)); at = parent)
    position.unshift(elementsIn(parent).indexOf(at));
  if (entry) positions.set(entry, position);
}

/** @param {Element} el */
const elementsIn = (el) => [...childrenOf(el)].filter((node) => node instanceof Element);

/** A dropdown is often named by its value, so a page that draws it again leaves it no twin. The step
 * that is changing it may go on with the control in its very position, if that is in the same row.
 * @param {Entry} entry */
export function successorInPosition(entry) {
  /** @type {Element | undefined} */
  let el = document.documentElement;
  for (const index of positions.get(entry) ?? [-1]) el = el && elementsIn(el)[index];
  const control = el && controlOnPage(el);
  if (!control || control.entry || control.kind !== entry.kind) return null;
  const [before, now] = [entry.identity, identify(control.el, control.kind)];
  /** @param {Identity} place @param {string} name */
  const leadBeside = (place, name) => leadOf(place.record.replace(name, "").trim());
  const isSameRow = leadBeside(before, entry.name) === leadBeside(now, control.name);
  if (!isSameRow || before.tags !== now.tags || !sameSection(before, now)) return null;
  passOn(entry, control.el);
  entry.name = control.name;
  return control.el;
}
