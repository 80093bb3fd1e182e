// Prepares fields for text, and reads them back.
import { activity } from "../dom/activity.js";
import { closest, contains, focusedElement, matches } from "../dom/flat_tree.js";
import { pending } from "../dom/main_world_link.js";
import { Refusal, lifetime, store } from "../dom/store.js";
import { isVisible } from "../dom/visibility.js";
import { drawnLines, isDrawnEditor, valueOf, wholeValueOf } from "../semantics/editors.js";
import { PICKERS, TOGGLES } from "../semantics/kinds.js";
import { checkedState, isSecret } from "../semantics/states.js";
import { freshNodes, watchForGlimpses } from "../snapshot/brief_text.js";
import { mention } from "../snapshot/mention.js";
import { judge, judgeRelayed, wasMovedOut } from "./readback.js";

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
  };
}

/** @param {Element} field */
function noteEntry(field) {
  if (enteringSecret) store.secrets.add(field);
  if (!entered.has(field)) entered.set(field, valueOf(field));
}

/** Text follows the focus from field to field, but its keys must not press whatever else takes that.
 * @param {Event} event */
function followFocus(event) {
  if (!event.isTrusted || strays === null || entryEpoch !== activity.epoch || !activity.armed) return;
  const focus = focusedElement();
  const field = editableAt(focus);
  if (field) return event.type === "keydown" && noteEntry(field);
  // The key that moved the focus away is released there, and that does no harm.
  if (event.type === "keyup" && !strays) return;
  if (event.type === "keydown") strays++;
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
  const focus = editableAt(focusedElement());
  // A click that the page swallowed leaves the focus in whatever field had it before.
  if (!focus || (!contains(el, focus) && !contains(focus, el) && focus === focusBeforeClick)) {
    /** @type {HTMLElement} */ (el.querySelector("textarea, input, [contenteditable]") ?? el).focus();
  }
  const field = editableAt(focusedElement());
  if (
    !field ||
    (field === focusBeforeClick && isVisible(field) && !contains(el, field) && !contains(field, el))
  ) {
    throw new Refusal("FOCUS_REFUSED", { element: mention(el).text });
  }
  entered = new Map();
  enteringSecret = secret;
  noteEntry(field);
  [strays, entryEpoch] = [0, activity.epoch];
  if (text && !isSecret(field)) typed = [...typed.slice(-20), text];
  watchForGlimpses();
  for (const type of ["keydown", "keyup"])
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

export function noteFocus() {
  focusBeforeClick = editableAt(focusedElement());
}

/** Readies the field for a second try, and says whether it holds anything. */
export function selectEntered() {
  const [field] = entered.keys();
  if (!(field instanceof HTMLInputElement)) return true;
  field.focus();
  field.select();
  return !!field.value || field.validity.badInput;
}

/** Code editors indent and close brackets in what is typed, but leave what is pasted alone.
 * @param {string} text */
export function paste(text) {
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
  if (!(field instanceof HTMLTextAreaElement)) return false;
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
  if (verdict === "rejected" && wasMovedOut(text, got, textsBeside(fields))) verdict = "taken";
  return { field: mention(field, true), verdict, fields: fields.length };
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
