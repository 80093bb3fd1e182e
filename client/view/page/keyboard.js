// Passes keys, composed text and the clipboard between the person and the page.
import { complain, send } from "./calls.js";
import { $ } from "./elements.js";

const MODIFIERS = /** @type {const} */ ({
  Control: "ctrlKey",
  Alt: "altKey",
  Meta: "metaKey",
  Shift: "shiftKey",
});
// A phone's Backspace makes no event in an empty field.
const FILLER = " ";
const KEYS_OF_EDITS = {
  deleteContentBackward: "Backspace",
  insertLineBreak: "Enter",
  insertParagraph: "Enter",
};

/** A Mac's Command key means what the page's own platform uses for it.
 * @param {KeyboardEvent | MouseEvent} event */
export const heldKeys = (event) =>
  Object.entries(MODIFIERS)
    .filter(([, field]) => event[field])
    .map(([name]) => (name === "Meta" ? "ControlOrMeta" : name));

const field = $("keys");
const reset = () => (field.value = FILLER);
field.addEventListener("focus", reset);

field.addEventListener("keydown", (event) => {
  const isPaste = (event.ctrlKey || event.metaKey) && event.key === "v";
  const isComposing = event.isComposing || event.keyCode === 229;
  if (isPaste || isComposing || /^(?:Dead|Process|Unidentified|AltGraph|CapsLock)$/.test(event.key)) return;
  event.preventDefault();
  if (event.altKey && !event.ctrlKey && event.code === "KeyQ") return $("done").focus();
  if (event.key in MODIFIERS) return;
  // Shift, AltGr and Option are in the character already.
  const isCharacter = [...event.key].length === 1;
  const plain = isCharacter && !event.metaKey && (!event.ctrlKey || event.getModifierState("AltGraph"));
  send({ key: [...(plain ? [] : heldKeys(event)), event.key === " " ? "Space" : event.key].join("+") });
});

field.addEventListener("beforeinput", (event) => {
  if (event.isComposing || event.inputType === "insertCompositionText") return;
  event.preventDefault();
  const key = Reflect.get(KEYS_OF_EDITS, event.inputType);
  if (key) send({ key });
  else if (event.data) send({ text: event.data });
});
field.addEventListener("compositionupdate", ({ data }) => send({ composing: data }));
field.addEventListener("compositionend", ({ data }) => {
  send(data ? { text: data } : { composing: "" });
  reset();
});
field.addEventListener("paste", (event) => {
  event.preventDefault();
  send({ text: event.clipboardData?.getData("text") ?? "" });
});
$("keyboard").addEventListener("click", () => field.focus({ preventScroll: true }));

let copied = "";

/** A browser may want a click of its own first. @param {string} text */
export async function receiveCopy(text) {
  copied = text;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    $("copy").hidden = false;
  }
}

// This way also works where the view is not served over https.
$("copy-here").addEventListener("click", () => {
  /** @param {ClipboardEvent} event */
  const give = (event) => {
    event.clipboardData?.setData("text/plain", copied);
    event.preventDefault();
  };
  document.addEventListener("copy", give, { once: true });
  if (!document.execCommand("copy")) complain(new Error("This browser did not allow the copy."));
  $("copy").hidden = true;
});
