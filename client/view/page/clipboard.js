// Passes text between the person's clipboard and the page.
import { $, onSubmit } from "./elements.js";
import { showError } from "./inputs.js";
import { focusPage, sendKeys } from "./keyboard.js";

/** @param {string | undefined} text */
function paste(text) {
  if (text) sendKeys({ paste: text });
  else showError("There is no text to paste.");
}

/** @param {ClipboardEvent} event */
function onPaste(event) {
  event.preventDefault();
  paste(event.clipboardData?.getData("text/plain"));
  closePasteBox();
}

function closePasteBox() {
  $("pasted").value = "";
  $("paste-box").hidden = true;
  focusPage();
}

$("keys").addEventListener("paste", onPaste);
$("pasted").addEventListener("paste", onPaste);
$("paste-cancel").addEventListener("click", closePasteBox);
// A phone's keyboard may insert what it offers from the clipboard as if it were typed.
onSubmit("paste-box", () => {
  paste($("pasted").value);
  closePasteBox();
});
// Where the browser does not let the clipboard be read, the person pastes into a field instead.
$("paste").addEventListener("click", async () => {
  try {
    paste(await navigator.clipboard.readText());
  } catch {
    $("paste-box").hidden = false;
    $("pasted").focus();
  }
});

let copied = "";

/** Puts text that was copied in the session on the person's clipboard. If the browser wants a click first, it
 * shows a button for that.
 * @param {string} text */
export async function receiveCopy(text) {
  copied = text;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    $("copy").hidden = false;
  }
}

// Copying by `execCommand` also works where the view is not served over https.
$("copy-here").addEventListener("click", () => {
  /** @param {ClipboardEvent} event */
  const writeCopiedText = (event) => {
    event.clipboardData?.setData("text/plain", copied);
    event.preventDefault();
  };
  document.addEventListener("copy", writeCopiedText, { once: true });
  if (!document.execCommand("copy")) showError("This browser did not allow the copy.");
  $("copy").hidden = true;
  focusPage();
});
