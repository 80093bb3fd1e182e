// Gives elements their numbers. An element is numbered when it is first shown, so those that are omitted to
// fit a budget use no numbers.
//
// An Entry is what a number stands for, and its `identity` is the element's place in the page.
// `store.version` counts DOM changes. An entry notes it when it is created (`born`), last shown (`shown`),
// identified (`placed`) and validated (`checked`). A span, or cut, is a run of omitted lines, which has a
// number too.
import { store } from "../dom/store.js";
import { FIELDS, TOGGLES } from "../semantics/kinds.js";
import { formatElement, head } from "../text/grammar.js";
import { identify, isUntouched, labelOf, sameRecord } from "./identity.js";
import { rowText } from "./records.js";

// Past this many, the entries of elements that are gone are forgotten, and can have no twin.
const MAX_ENTRIES = 50000;
let pruneAt = MAX_ENTRIES;

/** Returns a control's kind and name. Controls with the same key are lookalikes.
 * @param {{kind: string, name: string}} control */
export const lookalikeKey = ({ kind, name }) => `${kind} ${name}`;

/** Returns whether an entry is a field or a toggle with a real label. The rows of a form are alike, but a
 * field in one is known by its own label. @param {Entry} entry */
export function isLabelledField({ kind, name, guessed }) {
  return (FIELDS.has(kind) || TOGGLES.has(kind)) && !!name && !guessed;
}

/** Returns whether `el` still stands for the item of data, such as one row's order, that `entry` was given
 * for. If not, marks the entry as retired, so that its number no longer means `el`.
 * @param {Entry} entry @param {Element} el */
export function revalidateEntry(entry, el) {
  if (entry.retired || entry.checked === store.version) return !entry.retired;
  entry.checked = store.version;
  if (!isUntouched(entry.identity, el, entry.placed))
    entry.retired = !sameRecord(entry.identity, identify(el, entry.kind), el);
  return !entry.retired;
}

/** Returns the entry of an element's number, unless it has none or now shows other data.
 * @param {Element} el */
export function entryFor(el) {
  const entry = store.entryOf.get(el);
  return entry && store.entries.has(entry.number) && revalidateEntry(entry, el) ? entry : undefined;
}

/** Returns the number that `el` has now, or 0. @param {Element} el */
export function currentNumber(el) {
  return entryFor(el)?.number ?? 0;
}

/** Makes a number stand for `el`, which has taken the place of its element. If the old element held a secret,
 * such as a password, the new one is treated as holding one too.
 * @param {Entry} entry @param {Element} el */
export function transferNumber(entry, el) {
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

/** Forgets the entries and cuts whose nodes are gone, and the entries that are retired. */
function prune() {
  for (const [number, entry] of store.entries) {
    if (entry.retired || !entry.ref.deref()?.isConnected) store.entries.delete(number);
  }
  for (const [number, span] of store.spans) {
    if (!span.from.deref()?.isConnected) store.spans.delete(number);
  }
  pruneAt = store.entries.size + MAX_ENTRIES;
}

/** Forgets every number from `first` upwards. @param {number} first */
export function forgetNumbersFrom(first) {
  for (const [number, entry] of store.entries) {
    if (number < first) continue;
    store.entries.delete(number);
    const el = entry.ref.deref();
    if (el) store.entryOf.delete(el);
  }
  for (const number of store.spans.keys()) if (number >= first) store.spans.delete(number);
}

/** Creates and stores the entry for a control's new number.
 * @param {Control} control @param {number} number @returns {Entry} */
function newEntry({ el, kind, name, states }, number) {
  const identity = identify(el, kind);
  const { version } = store;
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

/** Returns the number of a control that is being shown, and gives it one if it has none. Records how it was
 * shown. @param {Control} control */
export function numberFor(control) {
  const { el, kind, name } = control;
  if (store.entries.size > pruneAt) prune();
  const entry = entryFor(el) ?? newEntry(control, store.next++);
  const isCurrent = entry.placed === store.version && entry.identity.field === null;
  if (!isCurrent && !isUntouched(entry.identity, el, entry.placed)) entry.identity = identify(el, kind);
  entry.kind = kind;
  entry.name = name;
  // Remember that such controls occur in several rows, so that none is later matched by its name alone.
  if (entry.identity.isRepeated && !isLabelledField(entry)) store.repeated.add(lookalikeKey(entry));
  entry.seen = entry.identity;
  entry.shown = entry.placed = store.version;
  entry.isTwin = false;
  if (kind === "input") entry.value = /** @type {HTMLInputElement} */ (el).value;
  control.entry = entry;
  return entry.number;
}

/** Returns the number of the cut between two lines, which stays the same while the cut does.
 * @param {Line} first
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

/** Formats an entry as it was last shown, such as `[7]<button>Save />`. @param {Entry} entry */
export function lastSeenAs({ number, kind, name }) {
  return `[${number}]${formatElement(kind, [], head(name, 80))}`;
}

/** Converts the entries that an earlier release left in a live document, and drops those whose element has
 * changed since. Such entries have no `seen` field. */
export function migrateEntries() {
  for (const [number, old] of [...store.entries].filter(([, { seen }]) => !seen)) {
    store.entries.delete(number);
    const [el, oldIdentity] = [old.ref.deref(), /** @type {any} */ (old.identity)];
    if (el) store.entryOf.delete(el);
    if (!el?.isConnected || old.retired || (oldIdentity.label && oldIdentity.label !== labelOf(el))) continue;
    if (oldIdentity.row && rowText(oldIdentity.row.deref() ?? el) !== oldIdentity.rowText) continue;
    Object.assign(newEntry({ ...old, el, states: [] }, number), { guessed: old.guessed, value: old.value });
  }
}
