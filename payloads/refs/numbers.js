// Gives elements their numbers, and finds what a number means. A number is given when an element
// is first shown, so what a budget cuts uses none.
import { activity } from "../dom/activity.js";
import { focusedElement } from "../dom/flat_tree.js";
import { Refusal, store } from "../dom/store.js";
import { CONTAINERS } from "../semantics/kinds.js";
import { formatElement, head } from "../text/grammar.js";
import { controlsIn } from "../text/parts.js";
import { readPage } from "../walk/page.js";
import { identify, isUntouched, labelOf, namingField, samePlace, sameRecord } from "./identity.js";

// Past this many, the entries of elements that are gone are forgotten, and can have no twin.
const MOST_ENTRIES = 50000;
let pruneAt = MOST_ENTRIES;

/** @param {Element} el @param {string} kind */
function identityOf(el, kind) {
  return identify(el, CONTAINERS.has(kind) || kind === "dropzone" || kind === "editor");
}

/** Whether `el` is still what `entry` was given for; the entry is retired if not.
 * @param {Entry} entry @param {Element} el */
export function holds(entry, el) {
  if (!entry.retired && !isUntouched(entry.identity, el, entry.shown)) {
    entry.retired = !sameRecord(entry.identity, identityOf(el, entry.kind));
  }
  return !entry.retired;
}

/** The number that `el` has now, or 0. @param {Element} el */
export function currentNumber(el) {
  const entry = store.entryOf.get(el);
  return entry && holds(entry, el) ? entry.number : 0;
}

function prune() {
  for (const [number, entry] of store.entries) {
    if (entry.retired || !entry.ref.deref()?.isConnected) store.entries.delete(number);
  }
  for (const [number, span] of store.spans) {
    if (!span.from.deref()?.isConnected) store.spans.delete(number);
  }
  pruneAt = store.entries.size + MOST_ENTRIES;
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

/** The number of a control that is being shown. @param {Control} control */
export function numberFor({ el, kind, name, states }) {
  let entry = store.entryOf.get(el);
  if (entry && store.entries.has(entry.number) && !entry.retired) {
    const untouched = isUntouched(entry.identity, el, entry.shown);
    const identity = untouched ? entry.identity : identityOf(el, kind);
    if (untouched || sameRecord(entry.identity, identity)) {
      entry.kind = kind;
      entry.name = name;
      entry.identity = identity;
      entry.shown = store.version;
      if (kind === "input") entry.value = /** @type {HTMLInputElement} */ (el).value;
      return entry.number;
    }
    entry.retired = true;
  }
  if (store.entries.size > pruneAt) prune();
  const identity = identityOf(el, kind);
  entry = {
    number: store.next++,
    ref: new WeakRef(el),
    kind,
    name,
    guessed: states.some(([state]) => state === "guessed"),
    value: kind === "input" ? /** @type {HTMLInputElement} */ (el).value : "",
    identity,
    born: store.version,
    shown: store.version,
    retired: false,
    warned: false,
  };
  store.entries.set(entry.number, entry);
  store.entryOf.set(el, entry);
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

/** Whether the number that the caller has for `old` may be taken to mean `control`, as its twin.
 * @param {Element} old @param {Control} control */
export function leadsTo(old, { el, kind }) {
  if (old.isConnected) return false;
  const entry = store.entryOf.get(old);
  return !entry || (!entry.identity.doubled && samePlace(entry.identity, identityOf(el, kind)));
}

/** The one element that has taken the place of `entry`'s. @param {Entry} entry */
function twinOf(entry) {
  /** @param {Entry | undefined} other */
  const stoodBeside = (other) =>
    other && other !== entry && other.born <= entry.shown && other.shown >= entry.born;
  const twins = controlsIn(readPage().lines).filter(
    ({ el, kind, name }) =>
      kind === entry.kind && name === entry.name && samePlace(entry.identity, identityOf(el, kind)),
  );
  const doubled =
    entry.identity.doubled ||
    store.entries
      .values()
      .some(
        (other) =>
          other.kind === entry.kind &&
          other.name === entry.name &&
          stoodBeside(other) &&
          samePlace(other.identity, entry.identity),
      );
  if (twins.length === 1 && !doubled) return twins[0].el;
  const reused = entry.retired && entry.ref.deref()?.isConnected;
  const why = twins.length
    ? "was replaced, and more than one element is like it"
    : reused
      ? "now stands for another record"
      : "is no longer on the page";
  throw new Refusal("STALE_NUMBER", { element: lastSeenAs(entry), why });
}

/** A label that the page changed after it was last shown may mean something else now, so the first
 * attempt is refused. One that only counts, such as a timer, is let through after that.
 * @param {Entry} entry @param {Element} el */
function refuseIfRelabelled(entry, el) {
  const [before, now] = [entry.identity.label, labelOf(el)];
  if (!before || before === now || activity.lastCaused > entry.shown) return;
  if (entry.warned && before.replace(/\d+/g, "") === now.replace(/\d+/g, "")) return;
  const element = lastSeenAs(entry);
  const control = controlsIn(readPage().lines).find((candidate) => candidate.el === el);
  if (!control || control.name === entry.name) return;
  entry.warned = true;
  numberFor(control);
  throw new Refusal("ELEMENT_CHANGED", { element, now: lastSeenAs(entry) });
}

/** A row that only a field names stands for another record once the page has changed that field.
 * @param {Entry} entry @param {Element} el */
function refuseIfRefilled(entry, el) {
  const field = namingField(el);
  const shown = field && store.entryOf.get(field);
  if (!shown || !/\p{L}/u.test(shown.value) || shown.value === field?.value || field === focusedElement())
    return;
  entry.retired = true;
  throw new Refusal("STALE_NUMBER", { element: lastSeenAs(entry), why: "now stands for another record" });
}

/** @param {string} selector */
function onlyMatch(selector) {
  let found;
  try {
    found = document.querySelectorAll(selector);
  } catch {
    throw new Refusal("BAD_SELECTOR", { selector });
  }
  if (found.length !== 1) throw new Refusal("SELECTOR_NOT_UNIQUE", { selector, count: found.length });
  return found[0];
}

/** @param {Element} el */
function successorOf(el) {
  let next = store.successors.get(el);
  while (next && !next.isConnected) next = store.successors.get(next);
  return next;
}

/** The element that a target means now. @param {Api.Target} target
 * @returns {{el: Element, twin: boolean}} */
export function resolve(target, toAct = true) {
  const { css, number = 0 } = target;
  if (css !== undefined) return { el: onlyMatch(css), twin: false };
  const entry = store.entries.get(number);
  if (!entry) throw new Refusal(store.spans.has(number) ? "NOT_AN_ELEMENT" : "NOT_HERE", { number });
  const el = entry.ref.deref();
  const successor = el && !el.isConnected && successorOf(el);
  if (successor) return { el: successor, twin: true };
  if (!el?.isConnected || el.ownerDocument !== document || !holds(entry, el))
    return { el: twinOf(entry), twin: true };
  if (toAct) {
    refuseIfRefilled(entry, el);
    refuseIfRelabelled(entry, el);
  }
  return { el, twin: false };
}
