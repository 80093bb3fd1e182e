// Tells the live view which control a person is pointing at or typing into, and sets the controls whose
// native popups no screenshot shows. It assigns no numbers, since the agent may be reading the page.

/** @typedef {"pointer" | "focus" | "popup"} Where */

const PICKER_TYPE = /^(?:date|time|datetime-local|month|week|color)$/;
// A bare :hover matches only links in a page that has no doctype.
const HOVERED = ":is(*):hover";
const OPEN = "select:open, input:open";
const MAX_OPTIONS = 5000;
const MAX_SUGGESTIONS = 50;
const CONTROL = "a, button, input, select, textarea, label, summary, [role], [contenteditable]";

const knowsOpen = () => CSS.supports("selector(:open)");

/** Returns the innermost hovered or focused element, through open shadow roots. Returns null if that is in
 * another frame.
 * @param {"pointer" | "focus"} by */
function innermost(by) {
  /** @type {Element | null} */
  let el = null;
  for (let /** @type {Document | ShadowRoot | null} */ root = document; root; root = el?.shadowRoot ?? null) {
    /** @type {Element | null | undefined} */
    const inner = by === "focus" ? root.activeElement : [...root.querySelectorAll(HOVERED)].at(-1);
    if (!inner) break;
    el = inner;
  }
  const isHere = by === "pointer" || document.hasFocus();
  return isHere && !el?.matches("iframe, frame") ? el : null;
}

/** Returns a short name for a control. The name never includes what has been typed in a field.
 * @param {Element} el */
function nameOf(el) {
  const label = /** @type {HTMLInputElement} */ (el).labels?.[0];
  const own = [...(label?.childNodes ?? [])]
    .filter((node) => !node.contains(el))
    .map((node) => node.textContent);
  const holdsInput =
    el.matches("input, select, textarea, :read-write") || el.querySelector("textarea, :read-write");
  const text = holdsInput ? el.getAttribute("placeholder") : el.matches(CONTROL) && el.textContent;
  return (el.getAttribute("aria-label") || own.join(" ") || text || "")
    .replace(/\s+/g, " ")
    .trim()
    .slice(0, 300);
}

/** Returns the control that is under the pointer, has the focus, or has its popup open.
 * @param {Where} where */
function controlAt(where) {
  const found = innermost(where === "pointer" ? where : "focus");
  // A script can open the popup of a control that does not have the focus.
  const open = where === "popup" && knowsOpen() && document.querySelector(OPEN);
  return open || (found?.closest(CONTROL) ?? found);
}

/** Returns the suggestions of a field's datalist that match what it holds.
 * @param {HTMLInputElement} field @param {HTMLDataListElement} list */
function suggestionsOf(field, list) {
  const typed = field.value.trim().toLowerCase();
  const matching = [...list.options]
    .filter(({ disabled, value }) => !disabled && value && value !== field.value)
    .filter(({ value, label }) => `${value} ${label}`.toLowerCase().includes(typed))
    .slice(0, MAX_SUGGESTIONS);
  return {
    kind: "suggestions",
    options: matching.map(({ value }) => value),
    labels: matching.map(({ value, label }) => (label === value ? "" : label)),
  };
}

/** Returns a select's options, each with the label of its group. @param {HTMLSelectElement} select */
function choicesOf(select) {
  const options = [...select.options].slice(0, MAX_OPTIONS);
  /** @param {Element | null} el */
  const isHidden = (el) => !!el && getComputedStyle(el).display === "none";
  return {
    kind: "select",
    value: `${select.selectedIndex}`,
    // An option that cannot be chosen gets an empty label, which the live view skips, so the indexes still
    // match.
    options: options.map((option) =>
      option.matches(":disabled") || isHidden(option) || isHidden(option.closest("optgroup"))
        ? ""
        : option.label || " ",
    ),
    labels: options.map((option) => option.closest("optgroup")?.label ?? ""),
  };
}

/** Returns the contents of a control's native popup, or null if it has none. @param {Element} el */
function pickerOf(el) {
  if (el.matches(":disabled, input[readonly]")) return null;
  if (el instanceof HTMLInputElement) {
    if (PICKER_TYPE.test(el.type)) return { kind: el.type, value: el.value };
    return el.list && el.type !== "range" ? suggestionsOf(el, el.list) : null;
  }
  if (!(el instanceof HTMLSelectElement) || el.multiple || el.size > 1) return null;
  // The page itself draws the list of a select that it has styled in this way.
  return getComputedStyle(el, "::picker(select)").appearance === "base-select" ? null : choicesOf(el);
}

/** Sets a control's value, with the events that a choice in its own popup gives.
 * @param {HTMLSelectElement | HTMLInputElement} control @param {string} value */
function set(control, value) {
  const before = control instanceof HTMLSelectElement ? `${control.selectedIndex}` : control.value;
  if (value === before) return;
  if (control instanceof HTMLSelectElement) control.selectedIndex = Number(value);
  else control.value = value;
  control.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  control.dispatchEvent(new Event("change", { bubbles: true }));
}

/** "describe" returns JSON that describes the control, "element" returns the control itself, and "set" gives
 * it the `value`. `target` is the control, or says where to look for it.
 * @param {"describe" | "element" | "set"} operation @param {Where | HTMLSelectElement | HTMLInputElement} target
 * @param {string} value */
export function personsControl(operation, target, value) {
  if (operation === "set" && typeof target !== "string") return set(target, value);
  const el = typeof target === "string" ? controlAt(target) : target;
  if (!el?.isConnected) return null;
  if (operation === "element") return el;
  const isOpen = knowsOpen() ? el.matches(OPEN) : null;
  const description = { tag: el.localName, name: nameOf(el), picker: pickerOf(el), is_open: isOpen };
  return JSON.stringify(description, (_, part) => (typeof part === "string" ? part.toWellFormed() : part));
}
