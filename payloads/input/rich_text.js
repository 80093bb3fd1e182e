// Gives a rich editor formatted text, by the steps that a browser takes for a paste.
import { focusedElement } from "../dom/flat_tree.js";
import { blockOf } from "../matching/pieces.js";

/** Returns whether the caret is in a block that has no text, image or rule. */
export function isOnBlankLine() {
  const { isCollapsed, anchorNode } = getSelection() ?? {};
  const block = isCollapsed && anchorNode ? blockOf(anchorNode) : null;
  return !!block && !block.textContent.trim() && !block.querySelector("img, hr");
}

/** Dispatches the events of a paste, and then inserts the HTML. A page's handler cancels one of the events if
 * it has inserted the text itself.
 * @param {Element} editor @param {string} html
 * @param {string} text the plain text, for an editor that takes no HTML */
export function pasteHtml(editor, html, text) {
  const data = new DataTransfer();
  data.setData("text/html", html);
  data.setData("text/plain", text);
  const options = { bubbles: true, cancelable: true, composed: true };
  const events = [
    new ClipboardEvent("paste", { ...options, clipboardData: data }),
    new InputEvent("beforeinput", { ...options, inputType: "insertFromPaste", dataTransfer: data }),
  ];
  if (!events.every((event) => (focusedElement() ?? editor).dispatchEvent(event))) return;
  // Empty the editor first, or Chromium would give the new text the style of the first block that it
  // replaces.
  if (focusedElement() === editor) editor.replaceChildren();
  document.execCommand("insertHTML", false, html);
}
