// For the live view: what a person is pointing at or typing into, and the controls whose own popups
// no picture shows. It gives out no numbers, since the agent may be reading the page meanwhile.

const PICKED = /^(?:date|time|datetime-local|month|week|color)$/;
// A bare :hover matches only links in a page that has no doctype.
const HOVERED = ":is(*):hover";
const CONTROL = "a, button, input, select, textarea, label, summary, [role], [contenteditable]";

/** @param {"pointer" | "focus"} by */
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

/** Never what a field holds. @param {Element} el */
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

/** @param {Element} el */
function pickerOf(el) {
  if (el.matches(":disabled, [readonly]")) return null;
  if (el instanceof HTMLInputElement && PICKED.test(el.type)) return { kind: el.type, value: el.value };
  if (!(el instanceof HTMLSelectElement) || el.multiple || el.size > 1) return null;
  const options = [...el.options].map((one) =>
    one.matches(":disabled") || one.hidden ? "" : one.label || " ",
  );
  return { kind: "select", value: `${el.selectedIndex}`, options: options.slice(0, 5000) };
}

/** With `element`, it gives the control itself. With `set`, it takes that and its value.
 * @param {"pointer" | "focus" | "element" | "set"} asked @param {any} control @param {string} value */
export function personsControl(asked, control, value) {
  if (asked === "set") {
    if (control instanceof HTMLSelectElement) control.selectedIndex = Number(value);
    else control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
    return control.dispatchEvent(new Event("change", { bubbles: true }));
  }
  const found = innermost(asked === "focus" ? asked : "pointer");
  const el = found?.closest(CONTROL) ?? found;
  if (asked === "element") /** @type {HTMLElement | null} */ (el)?.focus({ preventScroll: true });
  if (!el || asked === "element") return el;
  return JSON.stringify({ tag: el.localName, name: nameOf(el).toWellFormed(), picker: pickerOf(el) });
}
