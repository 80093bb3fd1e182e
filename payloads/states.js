// The state of a control that matters to someone about to use it.
import { closest, matches, referenced } from "./dom.js";
import { tidy } from "./grammar.js";
import { DRAWN_EDITOR, TOGGLES } from "./kinds.js";
import { textOf } from "./names.js";
import { store } from "./store.js";

/** @param {Element} el */
export function isDrawnEditor(el) {
  return DRAWN_EDITOR.test(el.getAttribute("class") ?? "");
}

/** What a field or an editor holds. A code editor draws only the lines near its viewport.
 * @param {Element} el @returns {string} */
export function valueOf(el) {
  if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) return el.value;
  const drawn = [...el.querySelectorAll(".CodeMirror-line, .view-line, .ace_line, .cm-line")].filter((line) =>
    line.checkVisibility({ visibilityProperty: true }),
  );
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
    .map((line) => ({ top: line.getBoundingClientRect().top, line }))
    .sort((a, b) => a.top - b.top)
    .map(({ line }) => (line.querySelector(".cm-placeholder") ? "" : line.textContent))
    .join("\n")
    .replaceAll("\xa0", " ")
    .replaceAll("\u200b", "");
}

/** Once a password field, always one: "show password" must not show it here.
 * @param {Element} el */
export function isSecret(el) {
  if (el instanceof HTMLInputElement && el.type === "password") store.secrets.add(el);
  return store.secrets.has(el);
}

/** @param {Element} el @returns {boolean | "mixed"} */
export function checkedState(el) {
  if (el instanceof HTMLInputElement) return el.indeterminate ? "mixed" : el.checked;
  const value = el.getAttribute("aria-checked") ?? el.getAttribute("aria-pressed");
  return value === "mixed" ? value : value === "true";
}

/** @param {Element} el */
export function isDisabled(el) {
  return matches(el, ":disabled") || closest(el, (outer) => matches(outer, "[aria-disabled=true]")) !== null;
}

/** @param {HTMLOptionElement} option */
export function optionLabel(option) {
  return tidy(option.label || option.text);
}

/** @param {HTMLSelectElement} select */
export function offeredOptions(select) {
  return [...select.options].filter((option) => !option.hidden);
}

/** @param {Element} el @param {string} kind @param {string} name @param {State[]} states */
function addValue(el, kind, name, states) {
  if (el instanceof HTMLSelectElement) {
    const chosen = [...el.selectedOptions].map(optionLabel).join("|");
    if (chosen) states.push(["value", chosen]);
    states.push(["options", offeredOptions(el).map(optionLabel).join("|")]);
    if (el.multiple) states.push(["multiple", true]);
    return;
  }
  const files = el instanceof HTMLInputElement && el.files;
  const value = files ? [...files].map((file) => file.name).join("|") : valueOf(el);
  const placeholder = tidy(el.getAttribute("placeholder"));
  if (isSecret(el)) {
    if (value) states.push(["filled", true]);
  } else if (value) states.push(["value", value]);
  else if (placeholder && placeholder !== name) states.push(["placeholder", placeholder]);
  if (kind === "range" && el instanceof HTMLInputElement) {
    states.push(["min", Number(el.min || 0)], ["max", Number(el.max || 100)]);
  }
}

/** An empty required field is not yet wrong: it is reported once a submit has been tried.
 * @param {Element} el @returns {string | boolean} */
function invalidity(el) {
  const field = /** @type {HTMLInputElement} */ (el);
  if (field.validity && !field.validity.valid && field.willValidate) {
    const due = !field.validity.valueMissing || matches(el, ":user-invalid");
    // The browser's message can quote the value.
    if (due) return isSecret(el) || field.validationMessage;
  }
  if (!/^(?:true|grammar|spelling)$/.test(el.getAttribute("aria-invalid") ?? "")) return false;
  return (
    tidy(
      referenced(el, "aria-errormessage")
        .map((message) => textOf(message))
        .join(" "),
    ) || true
  );
}

/** @param {Element} el @param {State[]} states */
function addAria(el, states) {
  const value = el.getAttribute("aria-valuetext") ?? el.getAttribute("aria-valuenow");
  if (value && !states.some(([name]) => name === "value")) states.push(["value", value]);
  if (el.getAttribute("aria-selected") === "true") states.push(["selected", true]);
  if (el.getAttribute("aria-pressed") === "true") states.push(["pressed", true]);
  if (el.getAttribute("aria-expanded") === "true") states.push(["expanded", true]);
  if ((el.getAttribute("aria-current") ?? "false") !== "false") states.push(["current", true]);
}

/** @param {Element} el @param {string} kind @param {string} name @param {boolean} field
 * @param {boolean} aria whether it has any ARIA attribute @returns {State[]} */
export function statesOf(el, kind, name, field, aria) {
  /** @type {State[]} */
  const states = [];
  if (kind === "a" && !aria) return states;
  if (TOGGLES.has(kind)) {
    const checked = checkedState(el);
    if (checked) states.push([checked === true ? "checked" : checked, true]);
  } else if (field && kind !== "button") addValue(el, kind, name, states);
  if (aria) addAria(el, states);
  if (el.localName === "summary" && el.parentElement?.hasAttribute("open")) states.push(["expanded", true]);
  if (matches(el, ":disabled, [aria-disabled=true]")) states.push(["disabled", true]);
  if (!field && !aria) return states;
  if (matches(el, "[readonly], [aria-readonly=true]")) states.push(["readonly", true]);
  if (matches(el, ":required, [aria-required=true]")) states.push(["required", true]);
  const invalid = invalidity(el);
  if (invalid) states.push(["invalid", invalid]);
  return states;
}
