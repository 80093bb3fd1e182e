// Finds the element that a number means now, and refuses one that may mean something else.
import { activity, changedBy } from "../dom/activity.js";
import { focusedElement } from "../dom/flat_tree.js";
import { Refusal, store } from "../dom/store.js";
import { escapeText, head, tidy } from "../text/grammar.js";
import { controlsIn } from "../text/parts.js";
import { NAMING_RUNS, identify, isReplaced, isUntouched, labelOf } from "./identity.js";
import { entryFor, holds, lastSeenAs, lookalikeKey, numberFor } from "./numbers.js";
import { hasAddress, namingField, runsOf } from "./records.js";
import { readNumbered } from "./twins.js";

const MAX_CANDIDATES = 5;

/** A numbered control, with the start of its row or of what else is around it. @param {Control} control */
function inItsPlace(control) {
  numberFor(control);
  const entry = /** @type {Entry} */ (control.entry);
  const { record, field, section } = entry.identity;
  const place = tidy(record || field || section?.text);
  return lastSeenAs(entry) + (place ? ` in: ${escapeText(head(place, 80))}` : "");
}

/** Reads the page, so that a twin can take the number over, and refuses if none does.
 * @param {Entry} entry */
function twinOf(entry) {
  const controls = controlsIn(readNumbered().lines);
  const twin = controls.find((control) => control.entry === entry);
  if (twin) return twin.el;
  const { record, field } = entry.identity;
  const candidates = controls.filter((control) => {
    if (lookalikeKey(control) !== lookalikeKey(entry)) return false;
    const now = identify(control.el, control.kind);
    return !entry.identity.isRepeated || (now.record === record && now.field === field);
  });
  const element = lastSeenAs(entry);
  if (candidates.length > 1) {
    const why = "was replaced, and more than one element is like it";
    throw new Refusal("STALE_NUMBER", {
      element,
      why,
      candidates: candidates.slice(0, MAX_CANDIDATES).map(inItsPlace).join("\n"),
    });
  }
  const isReused = entry.retired && entry.ref.deref()?.isConnected;
  throw new Refusal("STALE_NUMBER", {
    element,
    why: isReused ? "now stands for another record" : "is no longer on the page",
  });
}

/** @param {Element} el */
const controlAt = (el) => controlsIn(readNumbered().lines).find((control) => control.el === el);

/** @param {string} text */
const withoutDigits = (text) => text.replace(/\d+/g, "");

/** A label that the page changed after it was last shown may mean something else now, so the first
 * attempt is refused. One that only counts, such as a timer, is let through after that.
 * @param {Entry} entry @param {Element} el */
function refuseIfRelabelled(entry, el) {
  const [before, now] = [entry.seen.label, labelOf(el)];
  if (!before || before === now || activity.lastCaused > entry.shown) return;
  if (entry.warned && withoutDigits(before) === withoutDigits(now)) return;
  const [element, control] = [lastSeenAs(entry), controlAt(el)];
  if (!control || control.name === entry.name) return;
  entry.warned = true;
  numberFor(control);
  throw new Refusal("ELEMENT_CHANGED", { element, now: lastSeenAs(entry) });
}

/** Whether the page has by itself put other words in these nodes, and the caller has not been told.
 * @param {Entry} entry @param {Node[]} nodes @param {string} before @param {string} now */
function isUnseenChange(entry, nodes, before, now) {
  // A reply leaves out what a ticker does.
  if (changedBy(nodes, entry.shown) === "ticker") return withoutDigits(before) !== withoutDigits(now);
  return changedBy(nodes, Math.max(entry.shown, store.reported)) === "page";
}

/** A control that belongs to no row keeps its number when another record comes around it. If the
 * page did that by itself, the caller may mean the old record, so the first attempt is refused.
 * @param {Entry} entry @param {Element} el */
function refuseIfSurroundingsChanged(entry, el) {
  const { seen } = entry;
  if (hasAddress(el) || (seen === entry.identity && isUntouched(seen, el, entry.shown))) return;
  const now = identify(el, entry.kind);
  const headings = now.section?.refs.flatMap((heading) => heading.deref() ?? []).flatMap(runsOf) ?? [];
  const [was, is] = [seen.section?.text ?? "", now.section?.text ?? ""];
  const around = now.recordNode?.deref();
  const isChanged =
    (isReplaced(was, is) && isUnseenChange(entry, headings, was, is)) ||
    (!seen.isRepeated &&
      around &&
      isReplaced(seen.record, now.record) &&
      isUnseenChange(entry, runsOf(around).slice(0, NAMING_RUNS), seen.record, now.record));
  const control = isChanged && controlAt(el);
  if (!control) return;
  const element = lastSeenAs(entry);
  const under =
    isReplaced(was, is) && !now.record.includes(is) ? `, under: ${escapeText(head(tidy(is), 80))}` : "";
  throw new Refusal("ELEMENT_CHANGED", { element, now: inItsPlace(control) + under });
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

/** @param {string} selector @param {ParentNode} scope */
export function selectAll(selector, scope) {
  try {
    return [...scope.querySelectorAll(selector)];
  } catch {
    throw new Refusal("BAD_SELECTOR", { selector });
  }
}

/** The element that a target means now. @param {Api.Target} target
 * @returns {{el: Element, twin: boolean}} */
export function resolve(target, toAct = true) {
  const { css, number = 0 } = target;
  if (css !== undefined) {
    const found = selectAll(css, document);
    if (found.length !== 1) throw new Refusal("SELECTOR_NOT_UNIQUE", { selector: css, count: found.length });
    return { el: found[0], twin: false };
  }
  const entry = store.entries.get(number);
  if (!entry) throw new Refusal(store.spans.has(number) ? "NOT_AN_ELEMENT" : "NOT_HERE", { number });
  let el = entry.ref.deref();
  if (!el?.isConnected || el.ownerDocument !== document || !holds(entry, el) || entryFor(el) !== entry)
    el = twinOf(entry);
  if (toAct) {
    refuseIfRefilled(entry, el);
    refuseIfRelabelled(entry, el);
    refuseIfSurroundingsChanged(entry, el);
  }
  return { el, twin: entry.isTwin };
}
