// The state of a control that matters to someone about to use it.
import { ARIA, DISABLED, FOCUSABLE } from "../dom/attributes.js";
import { closest, matches, referenced } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { tidy } from "../text/grammar.js";
import { placeholderOf, undrawnPartsOf, valueOf } from "./editors.js";
import { TOGGLES } from "./kinds.js";
import { textOf } from "./names.js";

/** Once a password field, always one: "show password" must not show it here.
 * @param {Element} el */
export function isSecret(el) {
  if (el instanceof HTMLInputElement && el.type === "password") store.secrets.add(el);
  return store.secrets.has(el);
}

/** What each input's `aria-checked` said when it was last read, and whether that is what counts.
 * @type {WeakMap<Element, {said: string, counts: boolean}>} */
const ariaTicks = new WeakMap();

/** Some pages keep an input's state in `aria-checked` alone, and others set that once and forget it.
 * So it counts once it has been seen to change, or if it overrules the input from the start.
 * @param {HTMLInputElement} input */
function followsAria(input) {
  const [said, last] = [input.ariaChecked, ariaTicks.get(input)];
  if (!said) return false;
  const overrules = said === "true" ? !input.checked : input.checked && !!input.role;
  const counts = last ? last.counts || last.said !== said : overrules;
  ariaTicks.set(input, { said, counts });
  return counts;
}

/** @param {Element} el @returns {boolean | "mixed"} */
export function checkedState(el) {
  if (el instanceof HTMLInputElement && (el.type === "checkbox" || el.type === "radio") && !followsAria(el))
    return el.indeterminate && el.type === "checkbox" ? "mixed" : el.checked;
  const value = (el.getAttribute("aria-checked") ?? el.getAttribute("aria-pressed"))?.toLowerCase();
  return value === "mixed" ? value : value === "true";
}

/** Whether a tree node, a section or a menu is open; null if it does not say. @param {Element} el */
export function expandedState(el) {
  const given = el.getAttribute("aria-expanded")?.toLowerCase();
  if (given === "true" || given === "false") return given === "true";
  const details = el.localName === "summary" ? el.parentElement : null;
  return details instanceof HTMLDetailsElement ? details.open : null;
}

/** A bound that an ARIA slider or spin button declares. Some libraries give the largest number that
 * there is, to say that it has none. @param {Element} el @param {"min" | "max"} side */
export function ariaBound(el, side) {
  const bound = parseFloat(el.getAttribute(`aria-value${side}`) ?? "");
  return Math.abs(bound) < 1e15 ? bound : null;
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
  const placeholder = value ? "" : placeholderOf(el);
  if (isSecret(el)) {
    if (value) states.push(["filled", true]);
  } else if (value) states.push(["value", value]);
  else if (placeholder && placeholder !== name) states.push(["placeholder", placeholder]);
  const undrawn = kind === "editor" ? undrawnPartsOf(el) : "";
  if (undrawn) states.push(["partial", undrawn]);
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
  if (/^(?:|false|undefined)$/i.test(el.getAttribute("aria-invalid") ?? "")) return false;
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
  for (const side of /** @type {const} */ (["min", "max"])) {
    const bound = matches(el, "[role=slider], [role=spinbutton]") ? ariaBound(el, side) : null;
    if (bound !== null && !states.some(([name]) => name === side)) states.push([side, bound]);
  }
  for (const name of ["selected", "pressed"]) {
    const given = el.getAttribute(`aria-${name}`)?.toLowerCase();
    if (given === "true" || (given === "mixed" && name === "pressed"))
      states.push([given === "true" ? name : given, true]);
  }
  if ((el.getAttribute("aria-current") || "false") !== "false") states.push(["current", true]);
}

/** @param {Element} el @param {string} kind @param {string} name @param {boolean} field
 * @param {number} flags from attributes.js @returns {State[]} */
export function statesOf(el, kind, name, field, flags) {
  /** @type {State[]} */
  const states = [];
  const aria = flags & ARIA;
  if (kind === "a" && !(flags & (ARIA | DISABLED))) return states;
  if (TOGGLES.has(kind) || (aria && el.hasAttribute("aria-checked"))) {
    const checked = checkedState(el);
    if (checked) states.push([checked === true ? "checked" : checked, true]);
  } else if (field && kind !== "button" && kind !== "a") addValue(el, kind, name, states);
  if (aria) addAria(el, states);
  const isOpen = aria || el.localName === "summary" ? expandedState(el) : null;
  // A field's list is shut whenever it is not in use, so that is no news.
  if (isOpen || (isOpen === false && !field && kind !== "combobox"))
    states.push([isOpen ? "expanded" : "collapsed", true]);
  // Chromium passes a holder's aria-disabled on only to what can take the focus.
  const inherits =
    flags & DISABLED && (field || flags & FOCUSABLE || matches(el, "a[href], button, summary"));
  if (inherits || matches(el, ":disabled, [aria-disabled=true]")) states.push(["disabled", true]);
  if (!field && !aria) return states;
  if (matches(el, "[readonly], [aria-readonly=true]")) states.push(["readonly", true]);
  if (matches(el, ":required, [aria-required=true]")) states.push(["required", true]);
  const invalid = invalidity(el);
  if (invalid) states.push(["invalid", invalid]);
  return states;
}
