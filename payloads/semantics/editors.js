// What fields and editors hold, as against what they only draw: placeholders, gutters and gaps.
import { closest, focusedElement, matches, styleOf } from "../dom/flat_tree.js";
import { modelTextOf } from "../dom/main_world_link.js";
import { tidy } from "../text/grammar.js";
import { DRAWN_EDITOR } from "./kinds.js";

const CODE_LINE = ".CodeMirror-line, .view-line, .ace_line, .cm-line";
// What is as tall as all of the text, in the editors that draw their own.
const WHOLE_TEXT = ".CodeMirror-sizer, .view-lines, .ace_scrollbar-v > .ace_scrollbar-inner";
const NAMED_PLACEHOLDER = "[class*=placeholder i], [data-placeholder], [data-slate-placeholder]";

/** @param {Element} el */
export function isDrawnEditor(el) {
  return DRAWN_EDITOR.test(el.getAttribute("class") ?? "");
}

/** The lines that a code editor has drawn, from the top. @param {Element} el */
export function drawnLines(el) {
  return [...el.querySelectorAll(CODE_LINE)]
    .filter((line) => line.checkVisibility({ visibilityProperty: true }))
    .map((line) => ({ box: line.getBoundingClientRect(), line }))
    .sort((a, b) => a.box.top - b.box.top);
}

/** The element within `el` that holds all its text and is only a placeholder, if there is one.
 * @param {Element} el an editor, or a combobox that shows its value */
function placeholderIn(el) {
  const text = el.textContent.trim();
  if (!text || text.length > 300) return null;
  const walker = document.createTreeWalker(el, NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && !/[^\s\ufeff\u200b]/.test(/** @type {Text} */ (walker.currentNode).data));
  const editable = el instanceof HTMLElement && el.isContentEditable;
  const found = closest(walker.currentNode, (part) => {
    if (part === el) return true;
    const named = matches(part, NAMED_PLACEHOLDER);
    if (!editable) return named && part.getAttribute("data-placeholder") !== "false";
    const fixed = !(/** @type {HTMLElement} */ (part).isContentEditable);
    if (named && tidy(part.textContent) === declaredPlaceholder(el)) return true;
    return (fixed && (named || part.ariaHidden === "true")) || styleOf(part).pointerEvents === "none";
  });
  // An editor's own attribute more often holds the placeholder's words, than says that it is showing.
  if (found === el)
    return (editable ? /^true$/ : /^(?:true)?$/).test(el.getAttribute("data-placeholder") ?? "-") ? el : null;
  return found && tidy(found.textContent).length + 2 >= tidy(text).length ? found : null;
}

/** @param {Element} el */
function declaredPlaceholder(el) {
  return tidy(el.getAttribute("placeholder") ?? el.ariaPlaceholder ?? el.getAttribute("data-placeholder"));
}

/** Whether the text in `el` is a placeholder rather than a value. @param {Element} el */
export function showsPlaceholder(el) {
  return !!placeholderIn(el);
}

/** What an empty field shows. @param {Element} el */
export function placeholderOf(el) {
  if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) return declaredPlaceholder(el);
  const drawn =
    placeholderIn(el) ?? el.querySelector(".CodeMirror-placeholder, .ace_placeholder, .editorPlaceholder");
  const inner = el.querySelector("[data-placeholder]");
  return tidy(drawn?.textContent) || declaredPlaceholder(el) || (inner ? declaredPlaceholder(inner) : "");
}

/** What a field or an editor holds. A code editor draws only the lines near its viewport.
 * @param {Element} el @returns {string} */
export function valueOf(el) {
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

/** For a Monaco that keeps its interface to itself: selects all, copies to no clipboard, and puts the
 * cursor back. @param {Element} el */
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
    press("U");
  }
  if (before !== input) input.blur();
  if (before instanceof HTMLElement) before.focus({ preventScroll: true });
  return selected && clipboardData.types.includes("text/plain") ? clipboardData.getData("text/plain") : null;
}

/** All that a field or an editor holds, or null if only a part can be had. @param {Element} el */
export function wholeValueOf(el) {
  const isCode = isDrawnEditor(el) || matches(el, ".cm-content");
  const hasText = isCode && !!(valueOf(el) || undrawnPartsOf(el));
  const whole = isCode ? (modelTextOf(el) ?? (hasText ? copiedFromMonaco(el) : null)) : null;
  return whole ?? (undrawnPartsOf(el) ? null : valueOf(el));
}

/** Whether `el` is an empty block that stands for lines which are not rendered. @param {Element} el */
function isGap(el) {
  if (el.firstChild || !(el instanceof HTMLDivElement)) return false;
  return el.classList.contains("cm-gap") || (!el.isContentEditable && el.offsetHeight > 30);
}

/** Where an editor has text that it has not drawn, or nothing. @param {Element} el */
export function undrawnPartsOf(el) {
  const whole = el.querySelector(WHOLE_TEXT);
  const lines = whole ? drawnLines(el) : [];
  let [above, between, below] = [false, false, false];
  if (whole && lines.length) {
    const [first, last] = [lines[0].box, lines[lines.length - 1].box];
    const all = whole.getBoundingClientRect();
    above = first.top - all.top > first.height;
    // Some editors scroll on past their last line, but then they stop drawing before their edge.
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

/** Whether `el` is the column of line numbers beside an editor. @param {Element} el */
export function isGutter(el) {
  const beside = [el.nextElementSibling, el.previousElementSibling].some(
    (other) =>
      other?.matches("[contenteditable], textarea") ||
      other?.querySelector(":scope > :is([contenteditable], textarea)"),
  );
  return beside && el.childElementCount > 0 && /^[^\p{L}]*\d[^\p{L}]*$/u.test(el.textContent);
}
