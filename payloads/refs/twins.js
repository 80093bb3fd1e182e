// Keeps numbers stable when a page renders its elements again. The new element that replaces a numbered one
// is its twin, and takes over its number.
//
// An Entry is what a number stands for. It is `retired` if its node now shows other data, and `born` and
// `shown` are the DOM's versions when it was first and last shown. An Identity is an element's place: its
// landmark, its headings (`section`), and the text of its row (`record`). `leadOf` gives the start of that
// text. `store.repeated` has the kinds and names of the controls that have been seen in several rows.
import { childrenOf, parentOf } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { CONTAINERS, FIELDS, TOGGLES } from "../semantics/kinds.js";
import { markRestyled } from "../semantics/restyled.js";
import { sameText } from "../text/folding.js";
import { controlsIn } from "../text/parts.js";
import { readPage } from "../walk/page.js";
import { identify, hasDuplicateRow, isEdited, isSameOrToggledLabel, sameSection } from "./identity.js";
import { entryFor, isLabelledField, lookalikeKey, transferNumber } from "./numbers.js";
import { leadOf } from "./records.js";

/** A control that has no number, with its place. @typedef {{control: Control, now: Identity}} Newcomer */

const CHOOSERS = new Set(["combobox", "select"]);

/** Returns whether two entries were on show during overlapping periods, and so are different controls.
 * @param {Entry} first @param {Entry} second */
const wereShownTogether = (first, second) =>
  first !== second && second.born <= first.shown && second.shown >= first.born;

/** Returns the entry that was shown last, or null if another was shown together with it.
 * @param {Entry[]} entries */
function soleLatest(entries) {
  const latest = entries.reduce((newest, entry) => (entry.shown >= newest.shown ? entry : newest));
  return entries.some((other) => wereShownTogether(latest, other)) ? null : latest;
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

  /** Passes a vacant number to a control. @param {Entry} entry @param {Control} control */
  assign(entry, control) {
    transferNumber(entry, control.el);
    control.entry = entry;
    this.vacant.delete(entry);
    this.unnumbered.delete(control);
  }

  /** Pairs a number with a control wherever they alone share a key, and `accepts` agrees.
   * @param {Entry[]} entries @param {Newcomer[]} newcomers @param {(place: Identity) => string} keyOf
   * @param {(before: Identity, now: Identity) => boolean} accepts */
  pair(entries, newcomers, keyOf, accepts) {
    const newcomersByKey = Map.groupBy(newcomers, ({ now }) => keyOf(now));
    for (const [key, same] of Map.groupBy(entries, ({ identity }) => keyOf(identity))) {
      const [entry, found] = [soleLatest(same), newcomersByKey.get(key)];
      if (!entry || found?.length !== 1) continue;
      const [{ control, now }] = found;
      if (!this.vacant.has(entry) || !this.unnumbered.has(control)) continue;
      if (!hasDuplicateRow(entry.identity) && !hasDuplicateRow(now) && accepts(entry.identity, now))
        this.assign(entry, control);
    }
  }

  /** Gives vacant numbers to the unnumbered controls that stand in the same row as before, or beside the
   * same text. */
  pairByPlace() {
    // A list's only remaining row has no siblings to identify it as a row, so take the ancestor at the same
    // depth as before.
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
      // Match the row's text with its headings, then with its outer row, then alone. Last, match a row that
      // begins the same but has been edited.
      this.pair(entries, newcomers, (place) => `${record(place)}\0${place.section?.text}`, fits);
      this.pair(entries, newcomers, (place) => `${record(place)}\0${place.row?.outer}`, fits);
      this.pair(entries, newcomers, record, fits);
      // Like controls within one record are told apart by their attributes.
      this.pair(
        entries,
        newcomers,
        (place) => `${record(place)}\0${place.section?.text}\0${place.attributes}`,
        (before, now) => !!now.attributes && !!now.record && fits(before, now),
      );
      this.pair(
        entries.filter((entry) => this.vacant.has(entry)),
        newcomers.filter(({ control }) => this.unnumbered.has(control)),
        (place) => `${place.landmark}\0${leadOf(place.record)}\0${place.href}`,
        (before, now) =>
          !!before.row && !!now.row && sameSection(before, now) && isEdited(before.row, now.row),
      );
    }
  }

  /** Returns whether such controls are repeated from record to record, or have been in this document.
   * @param {Identity} place that of one of them */
  areRepeated(place) {
    if (place.isRepeated || store.repeated.has(this.key)) return true;
    /** @param {Identity} first @param {Identity} second */
    const areTwoRecords = (first, second) =>
      first.tags === second.tags &&
      first.landmark === second.landmark &&
      (first.record !== second.record ||
        first.field !== second.field ||
        first.section?.text !== second.section?.text);
    const shown = this.all.slice(0, 20).map(({ el, kind }) => identify(el, kind));
    const entries = this.entries.slice(-20);
    const found =
      shown.some((first) => shown.some((second) => areTwoRecords(first, second))) ||
      entries.some((first) =>
        entries.some((second) => wereShownTogether(first, second) && areTwoRecords(first.seen, second.seen)),
      );
    if (found) store.repeated.add(this.key);
    return found;
  }

  /** Returns whether a control keeps its number though what is around it has changed. A control that is
   * repeated belongs to its row, unless its own name is what names that row.
   * @param {Entry} entry @param {Identity} now */
  isIndependentOfRow(entry, now) {
    const { identity, name } = entry;
    if (isLabelledField(entry)) {
      // A dropdown's row may begin with its chosen value. For other fields, a new start means another record.
      const [oldLead, newLead] = [leadOf(identity.record), leadOf(now.record)];
      const isSameRow =
        !now.isRepeated || oldLead === newLead || newLead.startsWith(name) || CHOOSERS.has(entry.kind);
      return isSameRow && !store.repeated.has(this.key);
    }
    if (!this.areRepeated(identity) && !now.isRepeated) return true;
    if (this.all.length > 1 || identity.href !== now.href) return false;
    return identity.record === now.record && sameText(leadOf(now.record), name);
  }

  /** Gives a vacant number to an unnumbered control that is the very same node, or is the only one with
   * its name, such as a next-month arrow. The control must not belong to a row that has changed. */
  pairByUniqueName() {
    for (const control of this.unnumbered) {
      const ownEntry = store.entryOf.get(control.el);
      const now = identify(control.el, control.kind);
      const isSameNode = !!ownEntry && this.vacant.has(ownEntry);
      const isUnique = this.all.length === 1 && (!!control.name || CONTAINERS.has(control.kind));
      if (!isSameNode && !isUnique) continue;
      const nearby = [...this.vacant].filter(({ identity }) => identity.landmark === now.landmark);
      let entry = isSameNode ? ownEntry : null;
      if (!entry && nearby.length) entry = soleLatest(nearby);
      if (entry && this.isIndependentOfRow(entry, now)) this.assign(entry, control);
    }
  }
}

/** Returns the ancestor that is `levels` above an element, if there is one.
 * @param {Element} el @param {number} levels -1 for none */
function ancestorOf(el, levels) {
  /** @type {Element | null} */
  let outer = levels < 0 ? null : el;
  for (let level = 0; outer && level < levels; level++) outer = parentOf(outer);
  return outer ?? undefined;
}

/** Returns whether a dropdown's name holds its value beside a label, and had that same label before.
 * @param {Entry} entry @param {Control} control */
function isRenamedByValue(entry, { kind, name, states }) {
  const value = `${states.find(([state]) => state === "value")?.[1] ?? ""}`;
  const at = value && kind === entry.kind && CHOOSERS.has(kind) ? name.lastIndexOf(value) : -1;
  if (at < 0 || name === value) return false;
  return entry.name.startsWith(name.slice(0, at)) && entry.name.endsWith(name.slice(at + value.length));
}

/** Gives a retired number back to its element if that is in no row, and its label has only toggled, as Play
 * does to Pause. So it does for a field that has only gained or lost a guessed name, and for a dropdown whose
 * name has only followed its value.
 * @param {Control} control */
function keepNumberIfToggled(control) {
  const entry = store.entryOf.get(control.el);
  if (!entry?.retired || !store.entries.has(entry.number) || entry.name === control.name) return;
  const [before, now] = [entry.identity, identify(control.el, control.kind)];
  if (before.url !== now.url || [entry, control].some((item) => store.repeated.has(lookalikeKey(item))))
    return;
  const isGuessed = entry.guessed || control.states.some(([state]) => state === "guessed");
  const isGuessOnly = FIELDS.has(control.kind) && isGuessed && !(entry.name && control.name);
  const isSameField =
    (isGuessOnly || isRenamedByValue(entry, control)) && !before.isRepeated && !now.isRepeated;
  const isToggled =
    !before.row && !now.row && before.label !== now.label && isSameOrToggledLabel(before, now);
  if (!isSameField && !isToggled) return;
  transferNumber(entry, control.el);
  control.entry = entry;
}

/** The last reading, which can be used again until the DOM changes.
 * @type {{version: number, reading: Reading} | null} */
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
    // A frame's number is never passed on, since the broker identifies the frame by it.
    if ((entry.retired || !entry.ref.deref()?.isConnected) && entry.kind !== "iframe")
      vacated.add(lookalikeKey(entry));
  }
  if (vacated.size) passToTwins(controls, vacated);
  markRestyled(controls);
  return reading;
}

/** Passes each number that has lost its element to that element's twin, if it has one.
 * @param {Control[]} controls
 * @param {Set<string>} vacated the keys of the numbers that have lost their elements */
function passToTwins(controls, vacated) {
  const entries = Map.groupBy(store.entries.values(), lookalikeKey);
  for (const [key, all] of Map.groupBy(controls, lookalikeKey)) {
    if (!vacated.has(key) || all.every(({ entry }) => entry)) continue;
    const lookalikes = new Lookalikes(key, all, entries.get(key) ?? []);
    lookalikes.pairByPlace();
    lookalikes.pairByUniqueName();
  }
  for (const control of controls) if (!control.entry) keepNumberIfToggled(control);
}

/** Returns the control that an element without a number is. Reading the page lets it take over any number
 * that is due to it, before it is given a new one. @param {Element} el */
export function controlOnPage(el) {
  if (!el.isConnected || entryFor(el)) return undefined;
  const reading = latest?.version === store.version ? latest.reading : readNumbered();
  return controlsIn(reading.lines).find((control) => control.el === el);
}

/** For each element that a step has resolved, the index of each of its ancestors among their siblings.
 * @type {WeakMap<Entry, number[]>} */
const positions = new WeakMap();

/** Records an element's position in the tree, for `successorInPosition`. @param {Element} el */
export function notePosition(el) {
  const entry = store.entryOf.get(el);
  /** @type {number[]} */
  const position = [];
  for (let at = el, parent; (parent = parentOf(at)); at = parent)
    position.unshift(elementsIn(parent).indexOf(at));
  if (entry) positions.set(entry, position);
}

/** @param {Element} el */
const elementsIn = (el) => [...childrenOf(el)].filter((node) => node instanceof Element);

/** Passes an entry's number to the new control of its kind in its very position, if that is in the same row,
 * and returns that element or null. A dropdown is often named by its value, so a page that draws it again
 * leaves it no twin, and the step that is changing it needs this to go on. @param {Entry} entry */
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
  transferNumber(entry, control.el);
  entry.name = control.name;
  return control.el;
}
