// Gives elements their numbers. A number is given when an element is first shown, so what a budget
// cuts uses none.
import { store } from "../dom/store.js";
import { FIELDS, TOGGLES } from "../semantics/kinds.js";
import { formatElement, head } from "../text/grammar.js";
import { identify, isUntouched, labelOf, sameRecord } from "./identity.js";
import { rowText } from "./records.js";

// Past this many, the entries of elements that are gone are forgotten, and can have no twin.
const MAX_ENTRIES = 50000;
let pruneAt = MAX_ENTRIES;

/** Controls with the same key are lookalikes. @param {{kind: string, name: string}} control */
export const lookalikeKey = ({ kind, name }) => `${kind} ${name}`;

/** The rows of a form are alike, but a field in one is known by its own label. @param {Entry} entry */
export function isLabelledField({ kind, name, guessed }) {
  return (FIELDS.has(kind) || TOGGLES.has(kind)) && !!name && !guessed;
}

/** Whether `el` is still what `entry` was given for; the entry is retired if not.
 * @param {Entry} entry @param {Element} el */
export function holds(entry, el) {
  if (entry.retired || entry.checked === store.version) return !entry.retired;
  entry.checked = store.version;
  if (!isUntouched(entry.identity, el, entry.placed))
    entry.retired = !sameRecord(entry.identity, identify(el, entry.kind), el);
  return !entry.retired;
}

/** The entry that stands for `el` now, if one does. @param {Element} el */
export function entryFor(el) {
  const entry = store.entryOf.get(el);
  return entry && store.entries.has(entry.number) && holds(entry, el) ? entry : undefined;
}

/** The number that `el` has now, or 0. @param {Element} el */
export function currentNumber(el) {
  return entryFor(el)?.number ?? 0;
}

/** Makes a number stand for `el`, which has taken the place of its element.
 * @param {Entry} entry @param {Element} el */
export function passOn(entry, el) {
  const old = entry.ref.deref();
  if (old && store.secrets.has(old)) store.secrets.add(el);
  if (old && store.entryOf.get(old) === entry) store.entryOf.delete(old);
  entry.isTwin ||= old !== el;
  entry.ref = new WeakRef(el);
  entry.identity = identify(el, entry.kind);
  entry.placed = entry.checked = store.version;
  entry.retired = false;
  store.entryOf.set(el, entry);
}

function prune() {
  for (const [number, entry] of store.entries) {
    if (entry.retired || !entry.ref.deref()?.isConnected) store.entries.delete(number);
  }
  for (const [number, span] of store.spans) {
    if (!span.from.deref()?.isConnected) store.spans.delete(number);
  }
  pruneAt = store.entries.size + MAX_ENTRIES;
}

/** @param {number} first */
export function forgetNumbersFrom(first) {
  for (const [number, entry] of store.entries) {
    if (number < first) continue;
    store.entries.delete(number);
    const el = entry.ref.deref();
    if (el) store.entryOf.delete(el);
  }
  for (const number of store.spans.keys()) if (number >= first) store.spans.delete(number);
}

/** @param {Control} control @param {number} number @returns {Entry} */
function newEntry({ el, kind, name, states }, number) {
  const [identity, { version }] = [identify(el, kind), store];
  const entry = {
    number,
    ref: new WeakRef(el),
    kind,
    name,
    guessed: states.some(([state]) => state === "guessed"),
    value: "",
    identity,
    seen: identity,
    born: version,
    shown: version,
    placed: version,
    checked: version,
    retired: false,
    warned: false,
    isTwin: false,
  };
  store.entries.set(number, entry);
  store.entryOf.set(el, entry);
  return entry;
}

/** The number of a control that is being shown. @param {Control} control */
export function numberFor(control) {
  const { el, kind, name } = control;
  if (store.entries.size > pruneAt) prune();
  const entry = entryFor(el) ?? newEntry(control, store.next++);
  const isCurrent = entry.placed === store.version && entry.identity.field === null;
  if (!isCurrent && !isUntouched(entry.identity, el, entry.placed)) entry.identity = identify(el, kind);
  entry.kind = kind;
  entry.name = name;
  if (entry.identity.isRepeated && !isLabelledField(entry)) store.repeated.add(lookalikeKey(entry));
  entry.seen = entry.identity;
  entry.shown = entry.placed = store.version;
  entry.isTwin = false;
  if (kind === "input") entry.value = /** @type {HTMLInputElement} */ (el).value;
  control.entry = entry;
  return entry.number;
}

/** The number of a cut, which stays the same while the cut does. @param {Line} first
 * @param {Line} last */
export function numberForSpan(first, last) {
  const [from, to] = [first.sources[0], last.sources[last.sources.length - 1]];
  const numbers = store.spansFrom.get(from) ?? [];
  const known = numbers.find((number) => store.spans.get(number)?.to.deref() === to);
  if (known) return known;
  store.spans.set(store.next, { from: new WeakRef(from), to: new WeakRef(to) });
  store.spansFrom.set(from, [...numbers, store.next]);
  return store.next++;
}

/** @param {Entry} entry */
export function lastSeenAs({ number, kind, name }) {
  return `[${number}]${formatElement(kind, [], head(name, 80))}`;
}

/** Converts the entries that an earlier release left in a live document, and drops those whose
 * element has changed since. */
export function migrateEntries() {
  for (const [number, old] of [...store.entries].filter(([, { seen }]) => !seen)) {
    store.entries.delete(number);
    const [el, was] = [old.ref.deref(), /** @type {any} */ (old.identity)];
    if (el) store.entryOf.delete(el);
    if (!el?.isConnected || old.retired || (was.label && was.label !== labelOf(el))) continue;
    if (was.row && rowText(was.row.deref() ?? el) !== was.rowText) continue;
    Object.assign(newEntry({ ...old, el, states: [] }, number), { guessed: old.guessed, value: old.value });
  }
}
