// Prepares fields for text, sets those that take none, and reads them back.
import { closest, contains, focusedElement, matches } from "./dom.js";
import { drawnLines, isDrawnEditor, valueOf } from "./editors.js";
import { head, tidy } from "./grammar.js";
import { PICKERS, TOGGLES } from "./kinds.js";
import { judge } from "./readback.js";
import { checkedState, isSecret, offeredOptions, optionLabel } from "./states.js";
import { Refusal, lifetime, store } from "./store.js";
import { mention } from "./subject.js";
import { isVisible } from "./visibility.js";

const TEXT_FIELD =
  "textarea, input:not([type=checkbox], [type=radio], [type=file], [type=button], [type=submit], [type=reset], [type=image], [type=hidden])";
/** @type {Record<string, string>} */
const FORMATS = {
  date: "2031-03-14",
  time: "13:45",
  "datetime-local": "2031-03-14T13:45",
  month: "2031-03",
  week: "2031-W11",
  color: "#3366cc",
  range: "a number",
};

/** The fields that the current step has put text in, with what each held before.
 * @type {Map<Element, string>} */
let entered = new Map();
let enteringSecret = false;

/** The field or editor that `el` is, or is part of. @param {Element | null} el */
function editableAt(el) {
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
  };
}

/** @param {Element} field */
function noteEntry(field) {
  if (enteringSecret) store.secrets.add(field);
  if (!entered.has(field)) entered.set(field, valueOf(field));
}

/** @param {Event} event */
function followFocus(event) {
  const field = event.isTrusted && entered.size && editableAt(focusedElement());
  if (field) noteEntry(field);
}

/** Readies the field that has the focus after a click on `el`; a page may pass the focus on.
 * @param {Element} el @param {{replace: boolean, secret: boolean}} options */
export function beginEntry(el, { replace, secret }) {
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
  addEventListener("keydown", followFocus, { capture: true, signal: lifetime });
  const plain = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  if (plain && replace) field.select();
  else if (plain && field.selectionStart !== null)
    field.setSelectionRange(field.value.length, field.value.length);
  return {
    // Only keys move the caret in an editor, or in an email or number input.
    needsKeys: !plain || (!replace && field.selectionStart === null),
    code: isDrawnEditor(field) || matches(field, ".cm-content"),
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

/** Readies the field for a second try. */
export function selectEntered() {
  const [field] = entered.keys();
  if (!(field instanceof HTMLInputElement)) return;
  field.focus();
  field.select();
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

/** What became of the text; null if it went to a field that only relays it.
 * @param {{text: string, replace: boolean}} entry */
export function readBack({ text, replace }) {
  let fields = [...entered.keys()];
  if (!fields.length) throw new Refusal("NOT_HERE", { number: 0 });
  const before = [...entered.values()].join("");
  const successor = editableAt(focusedElement());
  // A page that renders the field anew on each input leaves the text in the last one.
  if (fields.some((field) => !field.isConnected)) fields = successor ? [successor] : fields.slice(-1);
  const [field] = fields;
  if (enteringSecret) store.secrets.add(field);
  if (!store.entryOf.has(field) && field.isConnected && !isVisible(field)) return null;
  const got = fields.map(valueOf).join("");
  let verdict = judge(replace ? text : before + text, got, before);
  if (!replace && verdict === "rejected" && got !== before) {
    // Typing may replace a mask's blanks or a default, or be completed by the page.
    verdict = judge(text, got, "") === "rejected" ? verdict : "reformatted";
  }
  const partlyDrawn = drawnLines(field).length > 3;
  const lines = new Set(partlyDrawn && got.length < text.length ? text.split("\n") : []);
  if (lines.size && got.split("\n").every((line) => lines.has(line))) verdict = "exact";
  return { ...mention(field, true), verdict, fields: fields.length };
}

/** @param {HTMLElement} field */
function announce(field) {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Sets a date, time, colour or range. Nothing is touched if the browser would alter the value.
 * @param {HTMLInputElement} input @param {string} text */
export function pick(input, text) {
  const trial = /** @type {HTMLInputElement} */ (input.cloneNode());
  const wanted = text.trim();
  trial.value = wanted;
  const fits =
    input.type === "range"
      ? wanted && Number(wanted) === trial.valueAsNumber
      : input.type === "color"
        ? /^#(?:[\da-f]{3}){1,2}$/i.test(wanted)
        : !wanted || trial.value;
  if (!fits) {
    const limits =
      input.type === "range"
        ? ` from ${input.min || 0} to ${input.max || 100}, in steps of ${input.step || 1}`
        : "";
    throw new Refusal("BAD_VALUE", {
      element: mention(input).text,
      format: FORMATS[input.type] + head(tidy(limits).replace(/^./, " $&"), 80),
    });
  }
  input.focus();
  input.value = trial.value;
  announce(input);
  return trial.value;
}

/** Makes the options with these labels the whole selection, and returns their labels.
 * @param {HTMLSelectElement} select @param {string[]} labels */
export function choose(select, labels) {
  const element = mention(select).text;
  if (labels.length > 1 && !select.multiple) throw new Refusal("ONE_ONLY", { element, thing: "option" });
  const options = offeredOptions(select);
  const chosen = labels.map((label) => {
    const wanted = tidy(label);
    /** @type {((option: HTMLOptionElement) => boolean)[]} */
    const tests = [
      (option) => optionLabel(option) === wanted,
      (option) => optionLabel(option).toLowerCase() === wanted.toLowerCase(),
      (option) => option.value === label,
    ];
    const found = tests.map((test) => options.filter(test)).find((list) => list.length);
    if (!found)
      throw new Refusal("NO_SUCH_OPTION", {
        element,
        label,
        options: nearest(options.map(optionLabel), wanted),
      });
    const usable = found.filter((option) => !option.matches(":disabled"));
    if (!usable.length) throw new Refusal("OPTION_DISABLED", { element, label });
    const values = new Set(usable.map((option) => option.value));
    if (values.size > 1)
      throw new Refusal("OPTION_NOT_UNIQUE", { element, label, values: [...values].join("|") });
    return usable[0];
  });
  select.focus();
  if (select.multiple) for (const option of select.options) option.selected = chosen.includes(option);
  else select.selectedIndex = chosen[0].index;
  announce(select);
  return heldBy(select, chosen);
}

/** The labels that are most like `wanted` first, as many as suit an error.
 * @param {string[]} labels @param {string} wanted */
function nearest(labels, wanted) {
  const start = wanted.toLowerCase().slice(0, 3);
  const all = labels.join("|");
  if (all.length <= 200) return all;
  const like = labels.filter((label) => label.toLowerCase().includes(start));
  return `${head([...new Set([...like, ...labels])].join("|"), 180)}… (${labels.length} in all)`;
}

/** @param {Element} el @param {HTMLOptionElement[]} [options] */
function heldBy(el, options) {
  if (el instanceof HTMLSelectElement) {
    const chosen = new Set(options ?? el.selectedOptions);
    return [...el.options]
      .filter((option) => chosen.has(option))
      .map(optionLabel)
      .join("|");
  }
  return el instanceof HTMLInputElement && PICKERS.has(el.type) ? el.value : checkedState(el);
}

/** Whether a select, picker or box now holds `wanted`. @param {Element} el
 * @param {string | boolean} wanted */
export function confirmValue(el, wanted) {
  const kept = heldBy(el) === wanted;
  return { ...mention(el, true), verdict: kept ? "exact" : "rejected", fields: 1 };
}
