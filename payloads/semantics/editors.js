// Reads what fields and editors hold, without what they only draw: placeholders, gutters and gaps.
import { closest, focusedElement, matches, styleOf } from "../dom/flat_tree.js";
import { modelTextOf } from "../dom/main_world_link.js";
import { illegibleTextIn } from "../paint/tree.js";
import { withMarksAsText, markStruck } from "../text/formatting.js";
import { tidy } from "../text/grammar.js";
import { DRAWN_EDITOR } from "./kinds.js";

const CODE_LINE = ".CodeMirror-line, .view-line, .ace_line, .cm-line";
// In the editors that draw their own text, these elements are as tall as all of that text.
const WHOLE_TEXT = ".CodeMirror-sizer, .view-lines, .ace_scrollbar-v > .ace_scrollbar-inner";
const NAMED_PLACEHOLDER = "[class*=placeholder i], [data-placeholder], [data-slate-placeholder]";

/** Returns whether an element is a code editor that draws its own text, and keeps the focus in a hidden
 * field. @param {Element} el */
export function isDrawnEditor(el) {
  return DRAWN_EDITOR.test(el.getAttribute("class") ?? "");
}

/** Returns whether an element is a code editor that draws its own text, or is CodeMirror 6's content.
 * @param {Element} el */
export function isCodeEditor(el) {
  return isDrawnEditor(el) || matches(el, ".cm-content");
}

/** Returns whether an element is an editor whose text can be formatted, and not only a part of one.
 * @param {Element} el */
export function isRichEditor(el) {
  if (!(el instanceof HTMLElement) || !el.isContentEditable || el.contentEditable === "plaintext-only")
    return false;
  return (el === document.body || !el.parentElement?.isContentEditable) && !isCodeEditor(el);
}

/** Returns the lines that a code editor has drawn, from the top. @param {Element} el */
export function drawnLines(el) {
  return [...el.querySelectorAll(CODE_LINE)]
    .filter((line) => line.checkVisibility({ visibilityProperty: true }))
    .map((line) => ({ box: line.getBoundingClientRect(), line }))
    .sort((a, b) => a.box.top - b.box.top);
}

/** Returns the element within `el` that holds all its text and is only a placeholder, if there is one.
 * @param {Element} el an editor, or a combobox that shows its value */
function placeholderIn(el) {
  const text = el.textContent.trim();
  if (!text || text.length > 300) return null;
  const walker = document.createTreeWalker(el, NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && !/[^\s\ufeff\u200b]/.test(/** @type {Text} */ (walker.currentNode).data));
  const editable = el instanceof HTMLElement && el.isContentEditable;
  const found = closest(walker.currentNode, (part) => {
    if (part === el) return true;
    const isNamedPlaceholder = matches(part, NAMED_PLACEHOLDER);
    if (!editable) return isNamedPlaceholder && part.getAttribute("data-placeholder") !== "false";
    const isReadOnly = !(/** @type {HTMLElement} */ (part).isContentEditable);
    if (isNamedPlaceholder && tidy(part.textContent) === declaredPlaceholder(el)) return true;
    return (
      (isReadOnly && (isNamedPlaceholder || part.ariaHidden === "true")) ||
      styleOf(part).pointerEvents === "none"
    );
  });
  // On the editor itself, `data-placeholder` usually holds the placeholder's text. It means that the
  // placeholder is showing only if it is "true", or is empty on an element that is not editable.
  if (found === el)
    return (editable ? /^true$/ : /^(?:true)?$/).test(el.getAttribute("data-placeholder") ?? "-") ? el : null;
  return found && tidy(found.textContent).length + 2 >= tidy(text).length ? found : null;
}

/** Returns the placeholder that an element's attributes give. @param {Element} el */
function declaredPlaceholder(el) {
  return tidy(el.getAttribute("placeholder") ?? el.ariaPlaceholder ?? el.getAttribute("data-placeholder"));
}

/** Returns whether the text in `el` is a placeholder rather than a value. @param {Element} el */
export function showsPlaceholder(el) {
  return !!placeholderIn(el);
}

/** Returns what an empty field shows. @param {Element} el */
export function placeholderOf(el) {
  if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) return declaredPlaceholder(el);
  const drawn =
    placeholderIn(el) ?? el.querySelector(".CodeMirror-placeholder, .ace_placeholder, .editorPlaceholder");
  const inner = el.querySelector("[data-placeholder]");
  return tidy(drawn?.textContent) || declaredPlaceholder(el) || (inner ? declaredPlaceholder(inner) : "");
}

/** Marks the parts of an editor's text that are struck out, and drops those that are illegible.
 * @param {string} text @param {Element} el */
function asDrawn(text, el) {
  const isStruck = (/** @type {Element} */ part) => styleOf(part).textDecorationLine.includes("line-through");
  const parts = new Set([...el.querySelectorAll("*")].filter(isStruck));
  const illegible = illegibleTextIn(el);
  if (!parts.size && !illegible.size) return text;
  // The text and its nodes agree in their letters, though not in their spacing or their case.
  const fold = (/** @type {string} */ letters) =>
    letters.replace(/\s/g, "").replace(/\p{L}/gu, (letter) => letter.toLowerCase().slice(0, letter.length));
  const [letters, places] = [fold(text), [...text.matchAll(/\S/g)].map(({ index }) => index)];
  const walker = document.createTreeWalker(el, NodeFilter.SHOW_TEXT);
  let marked = "";
  let copiedUpTo = 0;
  let at = 0;
  for (let node; (node = walker.nextNode());) {
    const own = node.parentElement?.checkVisibility({ visibilityProperty: true })
      ? fold(node.nodeValue ?? "")
      : "";
    const start = own ? letters.indexOf(own, at) : -1;
    if (start < 0) continue;
    at = start + own.length;
    const isIllegible = illegible.has(/** @type {Text} */ (node));
    if (!isIllegible && !closest(node, (outer) => parts.has(outer))) continue;
    const [from, to] = [places[start], places[at - 1] + 1];
    marked += text.slice(copiedUpTo, from) + (isIllegible ? "" : markStruck(text.slice(from, to)));
    copiedUpTo = to;
  }
  return withMarksAsText(marked + text.slice(copiedUpTo));
}

/** Returns what a field or an editor holds, with `~~` around what is struck out. @param {Element} el */
export function valueOf(el) {
  return isRichEditor(el) ? asDrawn(plainValueOf(el), el) : plainValueOf(el);
}

/** Returns the text of a field or an editor. A code editor draws only the lines near its viewport.
 * @param {Element} el @returns {string} */
export function plainValueOf(el) {
  if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) return el.value;
  if (!isDrawnEditor(el) && placeholderIn(el)) return "";
  const drawn = drawnLines(el);
  if (!drawn.length) {
    // `innerText` would put an empty line between paragraphs.
    const paragraphs = [...el.childNodes].every((node) => node instanceof HTMLParagraphElement);
    const blocks = /** @type {HTMLElement[]} */ (paragraphs ? [...el.children] : [el]);
    return blocks
      .map((block) => block.innerText.replace(/\n+$/, ""))
      .join("\n")
      .replaceAll("\xa0", " ");
  }
  return drawn
    .map(({ line }) => (line.querySelector(".cm-placeholder") ? "" : line.textContent))
    .join("\n")
    .replaceAll("\xa0", " ")
    .replaceAll("\u200b", "");
}

/** Returns the whole text of a Monaco editor whose API is out of reach, or null. It selects all, copies to no
 * real clipboard, and puts the cursor back. @param {Element} el */
function copiedFromMonaco(el) {
  const input = el.querySelector(".native-edit-context, textarea.inputarea");
  if (!(input instanceof HTMLElement)) return null;
  const [before, clipboardData] = [focusedElement(), new DataTransfer()];
  const modifier = navigator.platform.startsWith("Mac") ? "metaKey" : "ctrlKey";
  /** @param {string} key */
  const press = (key) => {
    const chord = { key, code: `Key${key}`, keyCode: key.charCodeAt(0), [modifier]: true };
    return !input.dispatchEvent(new KeyboardEvent("keydown", { ...chord, bubbles: true, cancelable: true }));
  };
  input.focus({ preventScroll: true });
  const selected = press("A");
  if (selected) {
    input.dispatchEvent(new ClipboardEvent("copy", { clipboardData, bubbles: true, cancelable: true }));
    // Ctrl+U, or Cmd+U, is Monaco's command to undo the last change of selection.
    press("U");
  }
  if (before !== input) input.blur();
  if (before instanceof HTMLElement) before.focus({ preventScroll: true });
  return selected && clipboardData.types.includes("text/plain") ? clipboardData.getData("text/plain") : null;
}

/** Returns all that a field or an editor holds, or null if only a part can be had.
 * @param {Element} el @param {(el: Element) => string} read gives what is drawn of it */
export function wholeValueOf(el, read = valueOf) {
  const isCode = isCodeEditor(el);
  const hasText = isCode && !!(valueOf(el) || undrawnPartsOf(el));
  const whole = isCode ? (modelTextOf(el) ?? (hasText ? copiedFromMonaco(el) : null)) : null;
  return whole ?? (undrawnPartsOf(el) ? null : read(el));
}

/** Returns whether `el` is an empty block that stands for lines which are not rendered.
 * @param {Element} el */
function isGap(el) {
  if (el.firstChild || !(el instanceof HTMLDivElement)) return false;
  return el.classList.contains("cm-gap") || (!el.isContentEditable && el.offsetHeight > 30);
}

/** Returns a text such as "more lines above and below" if an editor has lines that it has not drawn, and
 * otherwise "". @param {Element} el */
export function undrawnPartsOf(el) {
  const whole = el.querySelector(WHOLE_TEXT);
  const lines = whole ? drawnLines(el) : [];
  let [above, between, below] = [false, false, false];
  if (whole && lines.length) {
    const [first, last] = [lines[0].box, lines[lines.length - 1].box];
    const all = whole.getBoundingClientRect();
    above = first.top - all.top > first.height;
    // Some editors leave blank space after the last line. So lines are missing below only if the drawn ones
    // reach the editor's bottom edge.
    below =
      all.bottom - last.bottom > 1.5 * last.height && last.bottom >= el.getBoundingClientRect().bottom - 20;
  } else {
    const blocks = [...el.children];
    blocks.forEach((block, at) => {
      if (!isGap(block) || blocks.length < 2) return;
      if (!at) above = true;
      else if (at === blocks.length - 1) below = true;
      else between = true;
    });
  }
  const places = Object.entries({ above, between, below }).filter(([, has]) => has);
  return places.length ? `more lines ${places.map(([place]) => place).join(" and ")}` : "";
}

/** Returns whether `el` is the column of line numbers beside an editor. @param {Element} el */
export function isGutter(el) {
  const beside = [el.nextElementSibling, el.previousElementSibling].some(
    (sibling) =>
      sibling?.matches("[contenteditable], textarea") ||
      sibling?.querySelector(":scope > :is([contenteditable], textarea)"),
  );
  return beside && el.childElementCount > 0 && /^[^\p{L}]*\d[^\p{L}]*$/u.test(el.textContent);
}
