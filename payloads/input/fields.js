// Prepares fields for text, and reads them back.
import { activity, observedRoots } from "../dom/activity.js";
import { closest, contains, focusedElement, matches } from "../dom/flat_tree.js";
import { pending } from "../dom/main_world_link.js";
import { Refusal, lifetime, store } from "../dom/store.js";
import { phrasesIn } from "../matching/pieces.js";
import { SEEN, isVisible } from "../paint/tree.js";
import { controlOnPage } from "../refs/twins.js";
import { drawnToggle } from "../semantics/drawn_toggles.js";
import {
  drawnLines,
  isCodeEditor,
  isDrawnEditor,
  isRichEditor,
  plainValueOf,
  wholeValueOf,
} from "../semantics/editors.js";
import { PICKERS, TOGGLES } from "../semantics/kinds.js";
import { checkedState, isSecret } from "../semantics/states.js";
import { freshNodes, watchBriefTexts } from "../snapshot/brief_text.js";
import { memory, wasIn } from "../snapshot/last_shown.js";
import { mention } from "../snapshot/mention.js";
import { BRIEF_CHARACTERS } from "../snapshot/print.js";
import { leadsAway } from "./expanders.js";
import { judgeValue, judgeRelayed, wasMovedOut } from "./readback.js";
import { pasteHtml } from "./rich_text.js";
import { isRating, isStepped } from "./sliders.js";

const TEXT_FIELD =
  "textarea, input:not([type=checkbox], [type=radio], [type=file], [type=button], [type=submit], [type=reset], [type=image], [type=hidden])";

/** The fields that the current step has put text in, each with its earlier value.
 * @type {Map<Element, string>} */
let enteredFields = new Map();
let enteringSecret = false;
let enteringAtCaret = false;
/** The number of keystrokes that have been blocked. It is null while no text is being entered.
 * @type {number | null} */
let blockedKeyCount = null;
/** The count of actions when the entry began. Keys are guarded only during that same action. */
let entryEpoch = 0;
/** The latest texts that steps have entered. @type {string[]} */
let recentTexts = [];

/** Returns whether any text that a recent step entered passes `test`.
 * @param {(text: string) => boolean} test */
export function wasTyped(test) {
  return recentTexts.some(test);
}

/** Returns the text field or editor that `el` is or is part of, or null. @param {Element | null} el */
export function editableAt(el) {
  const editor = closest(el, isDrawnEditor);
  if (editor || !el) return editor;
  if (matches(el, TEXT_FIELD)) return el;
  if (!(el instanceof HTMLElement) || !el.isContentEditable) return null;
  return closest(el, (outer) => outer === document.body || !outer.parentElement?.isContentEditable);
}

/** Returns whether a text field or an editor has the focus. */
export function focusIsInField() {
  return !!editableAt(focusedElement());
}

/** Returns whether a text field near `el` is rendered but cannot be seen, as a terminal's is.
 * @param {Element} el */
function hasHiddenField(el) {
  const near = el.parentElement?.parentElement ?? el;
  return [...near.querySelectorAll(TEXT_FIELD)].some((field) => field.checkVisibility() && !isVisible(field));
}

/** Returns what kind of input `el` takes, and the states that decide how the broker enters it. In `takes`,
 * "picked" is an input such as a date, whose value is set and not typed, "steps" is an ARIA slider or spin
 * button, and "tick" is a toggle.
 * @param {Element} el */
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
  else if (kind === "button" && drawnToggle(el)) takes = "tick";
  // Some widgets, such as terminals, take text by passing the focus to an invisible field.
  else if (/^(?:clickable|canvas|pane)$/.test(kind) && hasHiddenField(el)) takes = "text";
  return {
    takes,
    isRich: takes === "text" && isRichEditor(editableAt(el) ?? fieldOf(el) ?? el),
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

/** Records that a field is receiving text, with its earlier value, and marks it secret if the text is.
 * @param {Element} field */
function noteEntry(field) {
  if (enteringSecret) store.secrets.add(field);
  if (!enteredFields.has(field)) enteredFields.set(field, plainValueOf(field));
}

/** The field that last received text, whether it has had a key, and whether that key was Enter. A key may
 * move the focus on.
 * @type {{field: Element, hasKey: boolean, hasEnter: boolean} | null} */
let latestEntry = null;

/** Returns whether the rest of the text may go to `field`. Text may follow the focus to the next box of a
 * code, or to a re-rendered copy of its field, but not to a field that the page has only sent the focus back
 * to.
 * @param {Element} field */
function mayContinueIn(field) {
  if (!latestEntry || field === latestEntry.field || latestEntry.hasEnter) return true;
  const { field: last, hasKey } = latestEntry;
  if (!last.isConnected) return !wasVisibleBefore(field) || store.entryOf.get(field) === startingFieldEntry;
  const isNext =
    !!(last.compareDocumentPosition(field) & Node.DOCUMENT_POSITION_FOLLOWING) ||
    last.getRootNode() !== field.getRootNode();
  const isFull = last instanceof HTMLInputElement && last.value.length === last.maxLength;
  return !wasVisibleBefore(field) || (hasKey && isNext && (isFull || plainValueOf(field).length <= 1));
}

/** Handles key and input events while text is entered. It blocks and counts those that would go to the wrong
 * field, or to something that is not a field.
 * @param {Event} event */
function blockStrayKeys(event) {
  if (!event.isTrusted || blockedKeyCount === null || entryEpoch !== activity.epoch || !activity.armed)
    return;
  const field = editableAt(focusedElement());
  // A key that moved the focus is released on the new element. That is harmless, so let it through.
  if (event.type === "keyup" && !blockedKeyCount) return;
  if (field && !blockedKeyCount && mayContinueIn(field)) {
    if (!(event instanceof KeyboardEvent)) return;
    noteEntry(field);
    // A key with a long name, such as "Backspace", types no character.
    const isCommand = event.ctrlKey || event.metaKey || (event.key.length > 2 && event.key !== "Enter");
    if (!isCommand) latestEntry = { field, hasKey: true, hasEnter: event.key === "Enter" };
    return;
  }
  if (event.type !== "keyup") blockedKeyCount += event instanceof InputEvent ? event.data?.length || 1 : 1;
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Stops guarding the keys, and returns how many were blocked. */
export function endEntry() {
  const blocked = blockedKeyCount ?? 0;
  blockedKeyCount = null;
  return blocked;
}

/** Prepares the field that has the focus after a click on `el`, which the page may have passed to another
 * element. It places the selection, starts guarding the keys, and returns what the broker needs in order to
 * type. Throws if no suitable field has the focus. `where` says whether the text goes "instead" of the value,
 * at its "end", or at the "caret". In the result, `needsKeys` says that only key presses can place the
 * selection, and `room` is the field's maximum length, or -1.
 * @param {Element} el @param {Parameters<Api.Calls["beginEntry"]>[1]} where @param {boolean} secret
 * @param {string} text */
export function beginEntry(el, where, secret, text) {
  const replace = where === "instead";
  enteringAtCaret = where === "caret";
  /** Returns whether the focused field can take the text that is meant for `el`. A page may pass the focus to
   * a field that it has just added, or to an invisible one.
   * @param {Element | null} field */
  const belongsToTarget = (field) =>
    !!field &&
    (contains(el, field) ||
      contains(field, el) ||
      !wasVisibleBefore(field) ||
      (!editableAt(el) && field !== focusBeforeClick && isOnlyFieldNear(field, el)));
  // A click that the page swallowed leaves the focus in whatever field had it before.
  if (!belongsToTarget(editableAt(focusedElement())))
    /** @type {HTMLElement} */ (el.querySelector("textarea, input, [contenteditable]") ?? el).focus();
  // The click may have focused a nested editable part, such as a table cell. All of the editor's text is to
  // be replaced, so focus the editor itself and select everything.
  if (
    replace &&
    el instanceof HTMLElement &&
    isRichEditor(el) &&
    el !== focusedElement() &&
    contains(el, focusedElement())
  ) {
    el.focus();
    getSelection()?.selectAllChildren(el);
  }
  const field = editableAt(focusedElement());
  if (!field || !belongsToTarget(field)) {
    const instead = field ? `the page gave the focus to ${mention(field).text}` : "no field took the focus";
    throw new Refusal("FOCUS_REFUSED", { element: mention(el).text, instead });
  }
  [latestEntry, startingFieldEntry] = [{ field, hasKey: false, hasEnter: false }, store.entryOf.get(field)];
  enteredFields = new Map();
  enteringSecret = secret;
  noteEntry(field);
  [blockedKeyCount, entryEpoch] = [0, activity.epoch];
  if (text && !isSecret(field)) recentTexts = [...recentTexts.slice(-20), text];
  watchBriefTexts();
  for (const type of ["keydown", "keyup", "beforeinput"])
    addEventListener(type, blockStrayKeys, { capture: true, signal: lifetime });
  const isNativeField = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  if (isNativeField && replace) field.select();
  else if (isNativeField && where === "end" && field.selectionStart !== null)
    field.setSelectionRange(field.value.length, field.value.length);
  return {
    needsKeys: !isNativeField || (!replace && field.selectionStart === null),
    heedsOnlyKeys: isNativeField && store.keyListeners.has(field),
    isCode: isCodeEditor(field),
    room: isNativeField ? field.maxLength : -1,
    secret: isSecret(field),
    empty: !plainValueOf(field),
  };
}

/** The field that had the focus before the step's click. @type {Element | null} */
let focusBeforeClick = null;

/** The fields that were visible when the step resolved its target. @type {WeakSet<Element>} */
let fieldsBefore = new WeakSet();
/** The numbering entry of the field in which the text began. @type {Entry | undefined} */
let startingFieldEntry;

/** Records which field has the focus before a click. */
export function noteFocus() {
  focusBeforeClick = editableAt(focusedElement());
}

/** Records which fields are visible before a step. */
export function noteFields() {
  const all = observedRoots().flatMap((root) => [
    ...root.querySelectorAll(`${TEXT_FIELD}, [contenteditable]`),
  ]);
  fieldsBefore = new WeakSet(
    all.filter((field) => field.checkVisibility(SEEN)).flatMap((field) => editableAt(field) ?? []),
  );
}

/** Returns whether a field, or the one that it has replaced, was visible before the step.
 * @param {Element} field */
function wasVisibleBefore(field) {
  if (!isVisible(field)) return false;
  if (fieldsBefore.has(field)) return true;
  // This reads the page if necessary, so that a re-rendered field takes over the number of the one it
  // replaced.
  controlOnPage(field);
  return !!memory.last && wasIn(memory.last, store.entryOf.get(field));
}

/** Returns whether `field` is the only text field in the nearest ancestor that it shares with `el`.
 * @param {Element} field @param {Element} el */
function isOnlyFieldNear(field, el) {
  const holder = closest(el, (outer) => contains(outer, field));
  return !!holder && holder.querySelectorAll(TEXT_FIELD).length <= 1;
}

/** Selects the input's text for a second attempt, and returns whether it has any content. For any other kind
 * of field, it only returns true. */
export function selectEntered() {
  const [field] = enteredFields.keys();
  if (!(field instanceof HTMLInputElement)) return true;
  field.focus();
  field.select();
  blockedKeyCount &&= 0;
  return !!field.value || field.validity.badInput;
}

/** Returns whether the focus is still in a field that may take `text`. If not, it counts the text as
 * blocked.
 * @param {string} text */
function isStillInField(text) {
  const field = editableAt(focusedElement());
  if (field && mayContinueIn(field)) return true;
  blockedKeyCount = (blockedKeyCount ?? 0) + text.length;
  return false;
}

/** Sends `text` to the focused field as a paste event. Code editors indent and close brackets in what is
 * typed, but leave what is pasted alone.
 * @param {string} text */
export function paste(text) {
  if (!isStillInField(text)) return;
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  focusedElement()?.dispatchEvent(
    new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true }),
  );
}

/** Returns the field that the step has put its text in, or the one that the page has rendered in its
 * place. */
export function enteredField() {
  const [first] = enteredFields.keys();
  const field = first?.isConnected ? first : editableAt(focusedElement());
  if (!first || !field) throw new Refusal("NOT_HERE", { number: 0 });
  return field;
}

/** Pastes HTML into the editor, unless the focus has left it.
 * @param {string} html @param {string} text the source from which the HTML was made */
export function pasteFormatted(html, text) {
  if (isStillInField(text)) pasteHtml(enteredField(), html, text);
}

/** Replaces the selection of the focused textarea with `text`, with no event, and returns whether it could.
 * Chromium lays a field out again for each line that it is sent, so the broker sends only the end of a long
 * text as input.
 * @param {string} text */
export function prefill(text) {
  const field = focusedElement();
  if (!(field instanceof HTMLTextAreaElement) || !mayContinueIn(field)) return false;
  field.setRangeText(text, field.selectionStart, field.selectionEnd, "end");
  return true;
}

/** Returns the visible texts that have appeared outside `fields` since the entry began.
 * @param {Element[]} fields */
function newTextsOutside(fields) {
  const outside = freshNodes().filter((node) => !fields.some((field) => contains(field, node)));
  return outside.flatMap((node) => {
    const holder = node instanceof Element ? node : node.parentElement;
    return holder && isVisible(holder) ? (node.textContent ?? "") : [];
  });
}

/** Returns the phrases that have appeared outside `fields` since the entry began. Splitting into phrases
 * separates a chip from its button, and from text that is only for screen readers.
 * @param {Element[]} fields */
function newPhrasesOutside(fields) {
  const outside = freshNodes().filter((node) => !fields.some((field) => contains(field, node)));
  const holders = new Set(
    outside.flatMap((node) => (node instanceof Element ? node : (node.parentElement ?? []))),
  );
  return [...holders]
    .filter(isVisible)
    .flatMap((part) => phrasesIn(part))
    .map(({ text }) => text);
}

/** Reads the fields that received `text`, and returns a verdict on whether the page accepted it. The verdict
 * is "exact", "reformatted", "rejected", "taken" (the page moved the text out of the field, as into a chip)
 * or "relayed" (an invisible field passed it on). `replace` says that the text was to replace the old value.
 * @param {string} text @param {boolean} replace @returns {Api.ReadBack} */
export function readBack(text, replace) {
  let fields = [...enteredFields.keys()];
  if (!fields.length) throw new Refusal("NOT_HERE", { number: 0 });
  const before = [...enteredFields.values()].join("");
  const successor = editableAt(focusedElement());
  // A page that renders the field anew on each input leaves the text in the last one.
  if (fields.some((field) => !field.isConnected)) fields = successor ? [successor] : fields.slice(-1);
  const [field] = fields;
  if (enteringSecret) store.secrets.add(field);
  const whole = replace && fields.length === 1 ? wholeValueOf(field, plainValueOf) : null;
  const actual = whole?.replaceAll("\r\n", "\n") ?? fields.map(plainValueOf).join("");
  if (field.isConnected && !isVisible(field) && !isDrawnEditor(field)) {
    const verdict = judgeRelayed(text, actual, newTextsOutside(fields), !!pending().passedOn);
    return { verdict, field: null };
  }
  /** @type {Api.ReadBack["verdict"]} */
  let verdict = judgeValue(replace ? text : before + text, actual, before);
  if (enteringAtCaret && actual !== before && actual.includes(text)) verdict = "exact";
  if (!replace && verdict === "rejected" && actual !== before) {
    // Typing may replace a mask's blanks or a default, or be completed by the page.
    verdict = judgeValue(text, actual, "") === "rejected" ? verdict : "reformatted";
  }
  // A code editor may render only some of its lines. It is then enough that each of those is a line of the
  // text.
  const partlyDrawn = whole === null && drawnLines(field).length > 3;
  const lines = new Set(partlyDrawn && actual.length < text.length ? text.split("\n") : []);
  if (lines.size && actual.split("\n").every((line) => lines.has(line))) verdict = "exact";
  if (verdict === "rejected" && wasMovedOut(text, actual, newPhrasesOutside(fields))) verdict = "taken";
  // A step's outcome truncates a long value, so leave it to the diff unless it is what the caller sent.
  const isKnown = verdict === "exact" || actual.length <= BRIEF_CHARACTERS;
  return { field: mention(field, true, isKnown), verdict, fields: fields.length };
}

/** Returns the text of the field that `el` is or contains, and whether that text is complete.
 * @param {Element} el */
export function contentOf(el) {
  const field = fieldOf(el);
  const element = mention(el).text;
  if (!field) throw new Refusal("NO_DATA", { element, thing: "field or editor" });
  const text = isSecret(field) ? "***" : wholeValueOf(field, plainValueOf);
  return { text: (text ?? plainValueOf(field)).toWellFormed(), isWhole: text !== null };
}

/** Returns the field that `el` is or is part of, or else the only visible field inside it, or null.
 * @param {Element} el */
function fieldOf(el) {
  const inside = [...el.querySelectorAll(`${TEXT_FIELD}, [contenteditable]`)].map(editableAt);
  const fields = new Set(inside.filter((field) => field?.checkVisibility()));
  return editableAt(el) ?? (fields.size === 1 ? [...fields][0] : null);
}
