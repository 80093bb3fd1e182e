// Reads the states of a control that matter to someone about to use it.
import { ARIA, DISABLED, FOCUSABLE } from "../dom/attributes.js";
import { closest, matches, referenced } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { tidy } from "../text/grammar.js";
import { drawnToggle } from "./drawn_toggles.js";
import { placeholderOf, undrawnPartsOf, valueOf } from "./editors.js";
import { overlaidStateOf } from "./field_frames.js";
import { TOGGLES } from "./kinds.js";
import { textOf } from "./names.js";
import { groupsOf, offeredOptions, optionNamer } from "./options.js";

/** Returns whether an element is or ever was a password field, so that "show password" does not reveal it
 * here. @param {Element} el */
export function isSecret(el) {
  if (el instanceof HTMLInputElement && el.type === "password") store.secrets.add(el);
  return store.secrets.has(el);
}

/** What each input's `aria-checked` said when it was last read, and whether that is what counts.
 * @type {WeakMap<Element, {ariaChecked: string, isTrusted: boolean}>} */
const ariaCheckedHistory = new WeakMap();

/** Returns whether an input's `aria-checked` counts, and not its `checked`. Some pages keep an input's state
 * in `aria-checked` alone, and others set that once and forget it. So it counts once it has been seen to
 * change, or if it overrules the input from the start. @param {HTMLInputElement} input */
function followsAria(input) {
  const [ariaChecked, last] = [input.ariaChecked, ariaCheckedHistory.get(input)];
  if (!ariaChecked) return false;
  // ARIA overrules the input if it says checked and the input is not, or if it says otherwise of a checked
  // input that has an explicit role.
  const overrules = ariaChecked === "true" ? !input.checked : input.checked && !!input.role;
  const isTrusted = last ? last.isTrusted || last.ariaChecked !== ariaChecked : overrules;
  ariaCheckedHistory.set(input, { ariaChecked, isTrusted });
  return isTrusted;
}

/** Returns whether a control is checked, by its input, its ARIA, or how it is drawn.
 * @param {Element} el @returns {boolean | "mixed"} */
export function checkedState(el) {
  if (el instanceof HTMLInputElement && (el.type === "checkbox" || el.type === "radio") && !followsAria(el))
    return el.indeterminate && el.type === "checkbox" ? "mixed" : el.checked;
  const value = (el.getAttribute("aria-checked") ?? el.getAttribute("aria-pressed"))?.toLowerCase();
  if (value === undefined) return !!drawnToggle(el)?.isOn;
  return value === "mixed" ? value : value === "true";
}

/** Returns whether a control's line says already whether it is chosen. @param {Control} control */
export function showsChoice({ kind, states }) {
  return (
    TOGGLES.has(kind) ||
    states.some(([state]) => /^(?:checked|mixed|selected|pressed|current|distinct)$/.test(state))
  );
}

/** Returns whether a tree node, a section or a menu is open; null if it does not say. @param {Element} el */
export function expandedState(el) {
  const given = el.getAttribute("aria-expanded")?.toLowerCase();
  if (given === "true" || given === "false") return given === "true";
  const details = el.localName === "summary" ? el.parentElement : null;
  return details instanceof HTMLDetailsElement ? details.open : null;
}

/** Returns a bound that an ARIA slider or spin button declares. Some libraries give the largest number that
 * there is, to say that it has none. @param {Element} el @param {"min" | "max"} side */
export function ariaBound(el, side) {
  const bound = parseFloat(el.getAttribute(`aria-value${side}`) ?? "");
  return Math.abs(bound) < 1e15 ? bound : null;
}

/** Returns whether an element is disabled by HTML, or is within something that ARIA calls disabled.
 * @param {Element} el */
export function isDisabled(el) {
  return matches(el, ":disabled") || closest(el, (outer) => matches(outer, "[aria-disabled=true]")) !== null;
}

/** Appends a field's value to `states`, or its placeholder, with any options and bounds.
 * @param {Element} el @param {string} kind @param {string} name @param {State[]} states */
function addValue(el, kind, name, states) {
  if (el instanceof HTMLSelectElement) {
    const [nameOf, groups] = [optionNamer(el), groupsOf(el)];
    const chosen = [...el.selectedOptions].map(nameOf).join("|");
    if (chosen) states.push(["value", chosen]);
    states.push(["options", offeredOptions(el).map(nameOf).join("|")]);
    if (groups) states.push(["groups", groups]);
    if (el.multiple) states.push(["multiple", true]);
    return;
  }
  const files = el instanceof HTMLInputElement && el.files;
  const value = files ? [...files].map((file) => file.name).join("|") : valueOf(el);
  const placeholder = value ? "" : placeholderOf(el);
  const overlaid = kind === "combobox" ? overlaidStateOf(el) : null;
  if (isSecret(el)) {
    if (value) states.push(["filled", true]);
  } else if (value) states.push(["value", value]);
  else if (overlaid) states.push(overlaid);
  else if (placeholder && placeholder !== name) states.push(["placeholder", placeholder]);
  const undrawn = kind === "editor" ? undrawnPartsOf(el) : "";
  if (undrawn) states.push(["partial", undrawn]);
  if (kind === "range" && el instanceof HTMLInputElement) {
    states.push(["min", Number(el.min || 0)], ["max", Number(el.max || 100)]);
  }
}

/** Returns a field's error message, true if it is invalid with no message to show, or false. An empty
 * required field is not yet wrong: it is reported once a submit has been tried.
 * @param {Element} el @returns {string | boolean} */
function invalidity(el) {
  const field = /** @type {HTMLInputElement} */ (el);
  if (field.validity && !field.validity.valid && field.willValidate) {
    const shouldReport = !field.validity.valueMissing || matches(el, ":user-invalid");
    // The browser's message can quote the value.
    if (shouldReport) return isSecret(el) || field.validationMessage;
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

/** Appends the value, the bounds and the selection that ARIA declares to `states`.
 * @param {Element} el @param {State[]} states */
function addAria(el, states) {
  const value = el.getAttribute("aria-valuetext") ?? el.getAttribute("aria-valuenow");
  // A spin button that is a text field shows its own text, and may declare 0 while that is empty.
  const isTyped = matches(el, "input[role=spinbutton]");
  if (value && !isTyped && !states.some(([name]) => name === "value")) states.push(["value", value]);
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

/** Returns the states that a snapshot prints for a control, such as its value, `checked` or `disabled`.
 * `field` says that its content is its value, as an input's is. In `flags`, ARIA means that it has an
 * `aria-*` attribute, DISABLED that it is within `aria-disabled`, and FOCUSABLE that it has a `tabindex`.
 * @param {Element} el @param {string} kind @param {string} name @param {boolean} field
 * @param {number} flags from attributes.js @returns {State[]} */
export function statesOf(el, kind, name, field, flags) {
  /** @type {State[]} */
  const states = [];
  const aria = flags & ARIA;
  if (kind === "a" && !(flags & (ARIA | DISABLED))) return states;
  if (TOGGLES.has(kind) || (aria && el.hasAttribute("aria-checked"))) {
    const checked = checkedState(el);
    if (checked) states.push([checked === true ? "checked" : checked, true]);
  } else if (kind === "button" && drawnToggle(el)?.isOn) states.push(["checked", true]);
  else if (field && kind !== "button" && kind !== "a") addValue(el, kind, name, states);
  if (aria) addAria(el, states);
  const isOpen = aria || el.localName === "summary" ? expandedState(el) : null;
  // A field's list is collapsed whenever it is not in use, so that is not reported.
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
