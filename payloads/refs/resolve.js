// Finds the element that a number means now, and refuses one that may mean something else.
//
// An Entry is what a number stands for. Its `identity` is the element's place in the page, `seen` is that
// place when it was last shown, and `shown` is the DOM's version then. A record is the item of data that a
// control acts on, such as one row's order. A twin is a new element that has replaced the numbered one.
import { activity, changedBy } from "../dom/activity.js";
import { focusedElement } from "../dom/flat_tree.js";
import { Refusal, store } from "../dom/store.js";
import { escapeText, head, tidy } from "../text/grammar.js";
import { controlsIn } from "../text/parts.js";
import { NAMING_RUNS, identify, isReplaced, isUntouched, labelOf } from "./identity.js";
import { entryFor, revalidateEntry, lastSeenAs, lookalikeKey, numberFor } from "./numbers.js";
import { hasAddress, leadOf, namingField, textNodesOf } from "./records.js";
import { readNumbered } from "./twins.js";

const MAX_CANDIDATES = 5;

/** Numbers a control, and returns it as text with the start of its row or of what else is around it.
 * @param {Control} control */
function describeWithPlace(control) {
  numberFor(control);
  const entry = /** @type {Entry} */ (control.entry);
  const { record, field, section } = entry.identity;
  const place = tidy(record || field || section?.text);
  return lastSeenAs(entry) + (place ? ` in: ${escapeText(head(place, 80))}` : "");
}

/** Reads the page and returns the twin that takes the number over. Throws STALE_NUMBER if none does.
 * @param {Entry} entry */
function twinOf(entry) {
  const { lines, modal } = readNumbered();
  const controls = controlsIn(lines);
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
      candidates: candidates.slice(0, MAX_CANDIDATES).map(describeWithPlace).join("\n"),
    });
  }
  if (entry.retired && entry.ref.deref()?.isConnected)
    throw new Refusal("STALE_NUMBER", { element, why: "may now stand for another record" });
  // A row's control is named by the row's text, so an edit of the row leaves it no twin.
  const lead = entry.identity.row && entry.identity.depth === 0 && leadOf(record);
  const edited = controls
    .filter(({ kind, name }) => lead && kind === entry.kind && name.includes(lead))
    .filter(({ el, kind, entry: own }) => !own && leadOf(identify(el, kind).record) === lead);
  if (edited.length) {
    throw new Refusal("STALE_NUMBER", {
      element,
      why: "is no longer on the page, but a row begins as it did",
      candidates: edited.slice(0, MAX_CANDIDATES).map(describeWithPlace).join("\n"),
    });
  }
  // Only the modal is read while it is open, so a twin behind it cannot be found.
  const why = modal ? "has gone, or is behind the open dialog" : "is no longer on the page";
  throw new Refusal("STALE_NUMBER", { element, why });
}

/** Reads the page, and returns the control that an element is. @param {Element} el */
const controlAt = (el) => controlsIn(readNumbered().lines).find((control) => control.el === el);

/** @param {string} text */
const withoutDigits = (text) => text.replace(/\d+/g, "");

/** Throws ELEMENT_CHANGED if the page has changed a label since it was last shown, as it may mean something
 * else now. A change is allowed if an action has changed the page since then. After one refusal, a label that
 * changes only in its digits, such as a countdown, is allowed too.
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

/** Returns whether the page has by itself put other words in these nodes, and the caller has not been told.
 * @param {Entry} entry @param {Node[]} nodes @param {string} before @param {string} now */
function isUnseenChange(entry, nodes, before, now) {
  // Replies leave out a ticker, which is text that keeps changing by itself. So its change is always unseen,
  // but matters only if more than digits differ.
  if (changedBy(nodes, entry.shown) === "ticker") return withoutDigits(before) !== withoutDigits(now);
  // `store.reported` is the version at which a reply last showed the page or its changes.
  return changedBy(nodes, Math.max(entry.shown, store.reported)) === "page";
}

/** Throws ELEMENT_CHANGED if the page has by itself put another record around a control. A control that
 * belongs to no row keeps its number then, but the caller may mean the old record, so the first attempt is
 * refused. @param {Entry} entry @param {Element} el */
function refuseIfSurroundingsChanged(entry, el) {
  const { seen } = entry;
  if (hasAddress(el) || (seen === entry.identity && isUntouched(seen, el, entry.shown))) return;
  const now = identify(el, entry.kind);
  const headings = now.section?.refs.flatMap((heading) => heading.deref() ?? []).flatMap(textNodesOf) ?? [];
  const [oldHeadings, newHeadings] = [seen.section?.text ?? "", now.section?.text ?? ""];
  const around = now.recordNode?.deref();
  const isChanged =
    (isReplaced(oldHeadings, newHeadings) && isUnseenChange(entry, headings, oldHeadings, newHeadings)) ||
    (!seen.isRepeated &&
      around &&
      isReplaced(seen.record, now.record) &&
      isUnseenChange(entry, textNodesOf(around).slice(0, NAMING_RUNS), seen.record, now.record));
  const control = isChanged && controlAt(el);
  if (!control) return;
  const element = lastSeenAs(entry);
  const under =
    isReplaced(oldHeadings, newHeadings) && !now.record.includes(newHeadings)
      ? `, under: ${escapeText(head(tidy(newHeadings), 80))}`
      : "";
  throw new Refusal("ELEMENT_CHANGED", { element, now: describeWithPlace(control) + under });
}

/** Retires the entry and throws STALE_NUMBER if the page has changed the field that alone names its row. The
 * row then stands for another record. @param {Entry} entry @param {Element} el */
function refuseIfRefilled(entry, el) {
  const field = namingField(el);
  const shown = field && store.entryOf.get(field);
  if (!shown || !/\p{L}/u.test(shown.value) || shown.value === field?.value || field === focusedElement())
    return;
  entry.retired = true;
  throw new Refusal("STALE_NUMBER", { element: lastSeenAs(entry), why: "may now stand for another record" });
}

/** Returns the elements that match a selector. Throws BAD_SELECTOR if it is invalid.
 * @param {string} selector @param {ParentNode} scope */
export function selectAll(selector, scope) {
  try {
    return [...scope.querySelectorAll(selector)];
  } catch {
    throw new Refusal("BAD_SELECTOR", { selector });
  }
}

/** Returns the element that a target means now, and whether it is a twin. With `toAct`, it also refuses an
 * element whose label or record has changed unseen. @param {Api.Target} target
 * @returns {{el: Element, twin: boolean}} */
export function resolve(target, toAct = true) {
  const { css, number = 0 } = target;
  if (css !== undefined) {
    const found = selectAll(css, document);
    if (found.length !== 1) throw new Refusal("SELECTOR_NOT_UNIQUE", { selector: css, count: found.length });
    return { el: found[0], twin: false };
  }
  const entry = store.entries.get(number);
  // `store.spans` has the numbers that stand for lines omitted from a snapshot.
  if (!entry) throw new Refusal(store.spans.has(number) ? "NOT_AN_ELEMENT" : "NOT_HERE", { number });
  let el = entry.ref.deref();
  if (
    !el?.isConnected ||
    el.ownerDocument !== document ||
    !revalidateEntry(entry, el) ||
    entryFor(el) !== entry
  )
    el = twinOf(entry);
  if (toAct) {
    refuseIfRefilled(entry, el);
    refuseIfRelabelled(entry, el);
    refuseIfSurroundingsChanged(entry, el);
  }
  return { el, twin: entry.isTwin };
}
