// Passes the person's keys and composed text to the page.
import { view } from "./calls.js";
import { $ } from "./elements.js";
import { send } from "./inputs.js";
import { keepInSight } from "./zoom.js";

const MODIFIERS = /** @type {const} */ ({
  Control: "ctrlKey",
  Alt: "altKey",
  Meta: "metaKey",
  Shift: "shiftKey",
});
// The field that captures keys always holds this text, since a phone's Backspace fires no event in an empty
// field.
const FILLER = " ";
// A short text like this is sent key by key, since a page may move on to another box after each.
const TYPEABLE = /^[!-~]{1,16}$/;
const KEY_BY_INPUT_TYPE = {
  deleteContentBackward: "Backspace",
  insertLineBreak: "Enter",
  insertParagraph: "Enter",
};

/** Returns the modifiers that are held in an event. A Mac's Command key becomes whichever key the remote
 * page's platform uses for shortcuts.
 * @param {KeyboardEvent | MouseEvent} event */
export const heldKeys = (event) =>
  Object.entries(MODIFIERS)
    .filter(([, field]) => event[field])
    .map(([name]) => (name === "Meta" ? "ControlOrMeta" : name));

const field = $("keys");
const reset = () => (field.value = FILLER);
field.addEventListener("focus", reset);

/** Points the keys at the page. A touch screen's keyboard stays down until the person asks for it. */
export function focusPage() {
  if (document.activeElement === field) return;
  field.inputMode = matchMedia("(pointer: coarse)").matches ? "none" : "text";
  field.focus({ preventScroll: true });
}

/** Gives the field the focus anew, which raises a dismissed keyboard and makes it forget its word. */
function refocus() {
  field.blur();
  field.focus({ preventScroll: true });
}

/** Sends what was typed or pasted. It is queued even before control is confirmed, so that no key that follows
 * Take control is lost, and the server says so if control is not the person's.
 * @param {Record<string, string>} input */
export function sendKeys(input) {
  if (view.state) send(input);
}

/** @param {string} text */
function type(text) {
  if (TYPEABLE.test(text)) for (const key of text) sendKeys({ key });
  else sendKeys({ text });
}

/** Returns the key of a shortcut. It is the Latin letter of that key, whatever the layout and Caps Lock say.
 * @param {KeyboardEvent} event */
function shortcutKey({ key, code }) {
  if (/^[a-z]$/i.test(key)) return key.toLowerCase();
  return /^\p{L}$/u.test(key) && code.startsWith("Key") ? code[3].toLowerCase() : key;
}

/** Returns whether the key makes the person's own browser fire a paste event. @param {KeyboardEvent} event */
function isPaste(event) {
  if (event.key === "Insert") return event.shiftKey;
  const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey);
  return event.key === "Paste" || (isShortcut && shortcutKey(event) === "v");
}

field.addEventListener("keydown", (event) => {
  // Browsers report key code 229 for a key that an input method is handling.
  const isComposing = event.isComposing || event.keyCode === 229;
  if (isPaste(event) || isComposing || /^(?:Dead|Process|Unidentified|AltGraph|CapsLock)$/.test(event.key))
    return;
  if (event.key === "Tab" && !view.state?.yours) return;
  event.preventDefault();
  // Tab goes to the remote page, so Alt+Q is how a keyboard user moves the focus back to the view's buttons.
  if (event.altKey && !event.ctrlKey && event.code === "KeyQ") return $("done").focus();
  if (event.key === "ArrowDown" && !$("suggestions").hidden)
    return $("suggested").querySelector("button")?.focus();
  if (event.key in MODIFIERS) return;
  // A character is sent without modifiers, since `event.key` already reflects Shift, AltGr and Option.
  const isCharacter = [...event.key].length === 1;
  const isPlainCharacter =
    isCharacter && !event.metaKey && (!event.ctrlKey || event.getModifierState("AltGraph"));
  const chord = isPlainCharacter ? [event.key] : [...heldKeys(event), shortcutKey(event)];
  sendKeys({ key: chord.map((key) => (key === " " ? "Space" : key)).join("+") });
});

field.addEventListener("beforeinput", (event) => {
  if (event.isComposing || event.inputType === "insertCompositionText") return;
  event.preventDefault();
  const key = Reflect.get(KEY_BY_INPUT_TYPE, event.inputType);
  if (key) sendKeys({ key });
  else if (event.data) type(event.data);
});

/** What an input method is composing, or null if it is not. @type {string | null} */
let composing = null;

/** Gives the page the final text of the composition, unless it has had that. @param {string} text */
function commit(text) {
  if (composing !== null) sendKeys(text ? { text } : { composing: "" });
  composing = null;
}

field.addEventListener("compositionstart", () => (composing = ""));
field.addEventListener("compositionupdate", ({ data }) => {
  if (composing !== null) sendKeys({ composing: (composing = data) });
});
field.addEventListener("compositionend", ({ data }) => {
  commit(data);
  reset();
});
// A press may move the page's focus, so the word is first finished where it was begun.
addEventListener(
  "pointerdown",
  () => {
    if (composing === null) return;
    commit(composing);
    refocus();
  },
  { capture: true },
);

// A key that is typed while nothing has the focus is meant for the page. It goes on to arrive in the field.
addEventListener("keydown", (event) => {
  const isForPage = event.key.length === 1 || isPaste(event);
  if (isForPage && view.state?.yours && event.target === document.body) focusPage();
});

$("keyboard").addEventListener("click", () => {
  keepInSight();
  field.inputMode = "text";
  refocus();
});
