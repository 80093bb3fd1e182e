// Prepares fields for text, and reads them back.
import { activity, trees } from "../dom/activity.js";
import { closest, contains, focusedElement, matches } from "../dom/flat_tree.js";
import { pending } from "../dom/main_world_link.js";
import { Refusal, lifetime, store } from "../dom/store.js";
import { SEEN, isVisible } from "../dom/visibility.js";
import { phrasesIn } from "../matching/pieces.js";
import { controlOnPage } from "../refs/twins.js";
import { drawnLines, isDrawnEditor, valueOf, wholeValueOf } from "../semantics/editors.js";
import { PICKERS, TOGGLES } from "../semantics/kinds.js";
import { checkedState, isSecret } from "../semantics/states.js";
import { freshNodes, watchForGlimpses } from "../snapshot/brief_text.js";
import { memory, wasIn } from "../snapshot/last_shown.js";
import { mention } from "../snapshot/mention.js";
import { BRIEF_CHARACTERS } from "../snapshot/print.js";
import { leadsAway } from "./expanders.js";
import { judge, judgeRelayed, wasMovedOut } from "./readback.js";
import { isRating, isStepped } from "./sliders.js";

const TEXT_FIELD =
  "textarea, input:not([type=checkbox], [type=radio], [type=file], [type=button], [type=submit], [type=reset], [type=image], [type=hidden])";

/** The fields that the current step has put text in, with what each held before.
 * @type {Map<Element, string>} */
let entered = new Map();
let enteringSecret = false;
let enteringAtCaret = false;
/** How many keys have been kept from the page; null while no text is being entered.
 * @type {number | null} */
let strays = null;
let entryEpoch = 0;
/** The latest texts that steps have entered. @type {string[]} */
let typed = [];

/** @param {(text: string) => boolean} test */
export function wasTyped(test) {
  return typed.some(test);
}

/** The field or editor that `el` is, or is part of. @param {Element | null} el */
export function editableAt(el) {
  const editor = closest(el, isDrawnEditor);
  if (editor || !el) return editor;
  if (matches(el, TEXT_FIELD)) return el;
  if (!(el instanceof HTMLElement) || !el.isContentEditable) return null;
  return closest(el, (outer) => outer === document.body || !outer.parentElement?.isContentEditable);
}

export function focusIsInField() {
  return !!editableAt(focusedElement());
}

/** @param {Element} el */
function hasHiddenField(el) {
  const near = el.parentElement?.parentElement ?? el;
  return [...near.querySelectorAll(TEXT_FIELD)].some((field) => field.checkVisibility() && !isVisible(field));
}

/** How `el` takes a value. @param {Element} el */
export function fieldFacts(el) {
  const kind = store.entryOf.get(el)?.kind ?? "";
  const input = el instanceof HTMLInputElement ? el : null;
  /** @type {Api.FieldFacts["takes"]} */
  let takes = "nothing";
  if (el instanceof HTMLSelectElement) takes = "option";
  else if (input?.type === "file") takes = "file";
  else if (input && PICKERS.has(input.type)) takes = "picked";
  else if (isStepped(el)) takes = "steps";
  else if (TOGGLES.has(kind) || matches(el, "[aria-pressed], [aria-checked]")) takes = "tick";
  else if (editableAt(el) || /^(?:combobox|input|number)$/.test(kind)) takes = "text";
  // A terminal, for one, passes the focus to a field that nobody sees.
  else if (/^(?:clickable|canvas|pane)$/.test(kind) && hasHiddenField(el)) takes = "text";
  return {
    takes,
    holdsText: !!editableAt(el) || !!el.querySelector(TEXT_FIELD),
    readonly: matches(el, "[readonly], [aria-readonly=true]"),
    focused: el !== document.body && contains(el, focusedElement()) && focusIsInField(),
    checked: takes === "tick" && checkedState(el),
    disabled: matches(el, ":disabled"),
    multiple: !!input?.multiple,
    multiline: !input,
    hasList: matches(el, "[role=combobox], [role=listbox], [aria-haspopup=listbox]"),
    isRating: (takes === "nothing" || kind === "radio") && isRating(el),
    leadsAway: leadsAway(el),
  };
}

/** @param {Element} field */
function noteEntry(field) {
  if (enteringSecret) store.secrets.add(field);
  if (!entered.has(field)) entered.set(field, valueOf(field));
}

/** The field that has had the text so far, and whether a key has been sent that may leave it.
 * @type {{field: Element, hasKey: boolean, hasEnter: boolean} | null} */
let latestEntry = null;

/** Text may follow the focus to the next box of a code, or to a twin of its field. It may not follow
 * to a field that the page has only sent the focus back to. @param {Element} field */
function mayFollowTo(field) {
  if (!latestEntry || field === latestEntry.field || latestEntry.hasEnter) return true;
  const { field: last, hasKey } = latestEntry;
  if (!last.isConnected) return !wasShowing(field) || store.entryOf.get(field) === latestNumbered;
  const isNext =
    !!(last.compareDocumentPosition(field) & Node.DOCUMENT_POSITION_FOLLOWING) ||
    last.getRootNode() !== field.getRootNode();
  const isFull = last instanceof HTMLInputElement && last.value.length === last.maxLength;
  return !wasShowing(field) || (hasKey && isNext && (isFull || valueOf(field).length <= 1));
}

/** Keeps the text's keys from any field that it may not follow to, and from whatever is no field.
 * @param {Event} event */
function followFocus(event) {
  if (!event.isTrusted || strays === null || entryEpoch !== activity.epoch || !activity.armed) return;
  const field = editableAt(focusedElement());
  // The key that moved the focus away is released there, and that does no harm.
  if (event.type === "keyup" && !strays) return;
  if (field && !strays && mayFollowTo(field)) {
    if (!(event instanceof KeyboardEvent)) return;
    noteEntry(field);
    const isCommand = event.ctrlKey || event.metaKey || (event.key.length > 2 && event.key !== "Enter");
    if (!isCommand) latestEntry = { field, hasKey: true, hasEnter: event.key === "Enter" };
    return;
  }
  if (event.type !== "keyup") strays += event instanceof InputEvent ? event.data?.length || 1 : 1;
  event.preventDefault();
  event.stopImmediatePropagation();
}

export function endEntry() {
  const kept = strays ?? 0;
  strays = null;
  return kept;
}

/** Readies the field that has the focus after a click on `el`; a page may pass the focus on.
 * @param {Element} el @param {Parameters<Api.Calls["beginEntry"]>[1]} where
 * @param {boolean} secret @param {string} text */
export function beginEntry(el, where, secret, text) {
  const replace = where === "instead";
  enteringAtCaret = where === "caret";
  /** A page may pass the focus to a field that it has just brought, or that nobody sees.
   * @param {Element | null} field */
  const serves = (field) =>
    !!field &&
    (contains(el, field) ||
      contains(field, el) ||
      !wasShowing(field) ||
      (!editableAt(el) && field !== focusBeforeClick && isBeside(field, el)));
  // A click that the page swallowed leaves the focus in whatever field had it before.
  if (!serves(editableAt(focusedElement())))
    /** @type {HTMLElement} */ (el.querySelector("textarea, input, [contenteditable]") ?? el).focus();
  const field = editableAt(focusedElement());
  if (!field || !serves(field)) {
    const instead = field ? `the page gave the focus to ${mention(field).text}` : "no field took the focus";
    throw new Refusal("FOCUS_REFUSED", { element: mention(el).text, instead });
  }
  [latestEntry, latestNumbered] = [{ field, hasKey: false, hasEnter: false }, store.entryOf.get(field)];
  entered = new Map();
  enteringSecret = secret;
  noteEntry(field);
  [strays, entryEpoch] = [0, activity.epoch];
  if (text && !isSecret(field)) typed = [...typed.slice(-20), text];
  watchForGlimpses();
  for (const type of ["keydown", "keyup", "beforeinput"])
    addEventListener(type, followFocus, { capture: true, signal: lifetime });
  const plain = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  if (plain && replace) field.select();
  else if (plain && where === "end" && field.selectionStart !== null)
    field.setSelectionRange(field.value.length, field.value.length);
  return {
    needsKeys: !plain || (!replace && field.selectionStart === null),
    isCode: isDrawnEditor(field) || matches(field, ".cm-content"),
    room: plain ? field.maxLength : -1,
    secret: isSecret(field),
    empty: !valueOf(field),
  };
}

/** @type {Element | null} */
let focusBeforeClick = null;

/** The fields that a person could see when the step took its element. @type {WeakSet<Element>} */
let fieldsBefore = new WeakSet();
/** @type {Entry | undefined} */
let latestNumbered;

export function noteFocus() {
  focusBeforeClick = editableAt(focusedElement());
}

export function noteFields() {
  const all = trees().flatMap((root) => [...root.querySelectorAll(`${TEXT_FIELD}, [contenteditable]`)]);
  fieldsBefore = new WeakSet(
    all.filter((field) => field.checkVisibility(SEEN)).flatMap((field) => editableAt(field) ?? []),
  );
}

/** Whether a field, or the one that it is the twin of, was on show before the step. @param {Element} field */
function wasShowing(field) {
  if (!isVisible(field)) return false;
  if (fieldsBefore.has(field)) return true;
  controlOnPage(field);
  return !!memory.last && wasIn(memory.last, store.entryOf.get(field));
}

/** @param {Element} field @param {Element} el */
function isBeside(field, el) {
  const holder = closest(el, (outer) => contains(outer, field));
  return !!holder && holder.querySelectorAll(TEXT_FIELD).length <= 1;
}

/** Readies the field for a second try, and says whether it holds anything. */
export function selectEntered() {
  const [field] = entered.keys();
  if (!(field instanceof HTMLInputElement)) return true;
  field.focus();
  field.select();
  strays &&= 0;
  return !!field.value || field.validity.badInput;
}

/** Counts a text as kept from the page if the focus has left its field. @param {string} text */
function isStillInField(text) {
  const field = editableAt(focusedElement());
  if (field && mayFollowTo(field)) return true;
  strays = (strays ?? 0) + text.length;
  return false;
}

/** Code editors indent and close brackets in what is typed, but leave what is pasted alone.
 * @param {string} text */
export function paste(text) {
  if (!isStillInField(text)) return;
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  focusedElement()?.dispatchEvent(
    new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true }),
  );
}

/** Puts a text in place of what is selected in a textarea, with no event. Chromium lays a field out
 * again for each line that it is sent, so it is sent only the end of a long text.
 * @param {string} text */
export function prefill(text) {
  const field = focusedElement();
  if (!(field instanceof HTMLTextAreaElement) || !mayFollowTo(field)) return false;
  field.setRangeText(text, field.selectionStart, field.selectionEnd, "end");
  return true;
}

/** The texts that have come onto the page since the entry began, outside these fields.
 * @param {Element[]} fields */
function textsBeside(fields) {
  const beside = freshNodes().filter((node) => !fields.some((field) => contains(field, node)));
  return beside.flatMap((node) => {
    const holder = node instanceof Element ? node : node.parentElement;
    return holder && isVisible(holder) ? (node.textContent ?? "") : [];
  });
}

/** The same as pieces, so that a chip is apart from its button and from what only a screen reader
 * is told. @param {Element[]} fields */
function piecesBeside(fields) {
  const beside = freshNodes().filter((node) => !fields.some((field) => contains(field, node)));
  const holders = new Set(
    beside.flatMap((node) => (node instanceof Element ? node : (node.parentElement ?? []))),
  );
  return [...holders]
    .filter(isVisible)
    .flatMap(phrasesIn)
    .map(({ text }) => text);
}

/** What became of the text. @param {string} text @param {boolean} replace @returns {Api.ReadBack} */
export function readBack(text, replace) {
  let fields = [...entered.keys()];
  if (!fields.length) throw new Refusal("NOT_HERE", { number: 0 });
  const before = [...entered.values()].join("");
  const successor = editableAt(focusedElement());
  // A page that renders the field anew on each input leaves the text in the last one.
  if (fields.some((field) => !field.isConnected)) fields = successor ? [successor] : fields.slice(-1);
  const [field] = fields;
  if (enteringSecret) store.secrets.add(field);
  const whole = replace && fields.length === 1 ? wholeValueOf(field) : null;
  const got = whole?.replaceAll("\r\n", "\n") ?? fields.map(valueOf).join("");
  if (field.isConnected && !isVisible(field) && !isDrawnEditor(field)) {
    const verdict = judgeRelayed(text, got, textsBeside(fields), !!pending().passedOn);
    return { verdict, field: null };
  }
  /** @type {Api.ReadBack["verdict"]} */
  let verdict = judge(replace ? text : before + text, got, before);
  if (enteringAtCaret && got !== before && got.includes(text)) verdict = "exact";
  if (!replace && verdict === "rejected" && got !== before) {
    // Typing may replace a mask's blanks or a default, or be completed by the page.
    verdict = judge(text, got, "") === "rejected" ? verdict : "reformatted";
  }
  const partlyDrawn = whole === null && drawnLines(field).length > 3;
  const lines = new Set(partlyDrawn && got.length < text.length ? text.split("\n") : []);
  if (lines.size && got.split("\n").every((line) => lines.has(line))) verdict = "exact";
  if (verdict === "rejected" && wasMovedOut(text, got, piecesBeside(fields))) verdict = "taken";
  // An outcome cuts a long value, so the changes give one that is not the caller's own.
  const isKnown = verdict === "exact" || got.length <= BRIEF_CHARACTERS;
  return { field: mention(field, true, isKnown), verdict, fields: fields.length };
}

/** All that is in the field that `el` is, or holds. @param {Element} el */
export function contentOf(el) {
  const field = fieldOf(el);
  const element = mention(el).text;
  if (!field) throw new Refusal("NO_DATA", { element, thing: "field or editor" });
  const text = isSecret(field) ? "***" : wholeValueOf(field);
  return { text: (text ?? valueOf(field)).toWellFormed(), isWhole: text !== null };
}

/** @param {Element} el */
function fieldOf(el) {
  const inside = [...el.querySelectorAll(`${TEXT_FIELD}, [contenteditable]`)].map(editableAt);
  const fields = new Set(inside.filter((field) => field?.checkVisibility()));
  return editableAt(el) ?? (fields.size === 1 ? [...fields][0] : null);
}
