// Names the controls that the walk finds, and judges those that only behave like one.
import { labelsOf, matches, referenced } from "./dom.js";
import { tidy } from "./grammar.js";
import { OPAQUE, TOGGLES, likeSiblings } from "./kinds.js";
import { ariaName, guessName, labelledName, textOf } from "./names.js";
import { statesOf } from "./states.js";
import { DROP, HOVER, PRESS, store } from "./store.js";
import { isVisible } from "./visibility.js";

const WORDY = /[\p{L}\p{N}]/u;
const LABELLED_FIELD =
  "input, select, textarea, [role=checkbox], [role=switch], [role=radio], [role=combobox], [role=textbox], [role=slider]";
const NEARBY_LABEL = 60;
const SENTENCE = /[.!…]$|(?:\S+ ){6}/;
// A window has a handle on every side and corner, and one corner is enough.
const DRAG_CURSOR = /^(?:move|grab|(?:e|se|ew|ns|nwse|col|row)-resize)$/;

// What an element's attributes say about it, as bits.
export const ARIA = 1;
export const ROLE = 2;
export const INERT = 4;
export const EDITABLE = 8;
const ACTION = 16;
const DRAGGABLE = 32;
const DATA = 64;
const FOCUSABLE = 128;
export const HIDDEN = 256;

/** @type {Map<string, number>} */
const attributeBits = new Map();

/** @param {string} name */
function bitOf(name) {
  if (name.startsWith("aria-")) return ARIA;
  if (
    /^(?:data-(?:action|(?:bs-)?(?:toggle|dismiss)|href)|ng-click|hx-(?:get|post|put|patch|delete))$/.test(
      name,
    )
  ) {
    return ACTION | DATA;
  }
  if (name.startsWith("data-")) return DATA;
  return (
    Number(
      {
        role: ROLE,
        inert: INERT,
        hidden: HIDDEN,
        contenteditable: EDITABLE,
        draggable: DRAGGABLE,
        tabindex: FOCUSABLE,
      }[name],
    ) || 0
  );
}

/** @param {Element} el */
export function attributeFlags(el) {
  let flags = 0;
  if (!el.hasAttributes()) return flags;
  for (const name of el.getAttributeNames()) {
    if (name === "class" || name === "href" || name === "id") continue;
    let bit = attributeBits.get(name);
    if (bit === undefined) attributeBits.set(name, (bit = bitOf(name)));
    flags |= bit;
  }
  return flags;
}

/** The kind of an element that behaves like a control without saying so, or nothing.
 * @param {Element} el @param {number} flags @param {string} cursor its own, not inherited
 * @param {boolean} delegated whether something close above it listens for clicks */
export function impliedKind(el, flags, cursor, delegated) {
  const listens = store.listeners.get(el) ?? 0;
  if (flags & DRAGGABLE && el.getAttribute("draggable") === "true") return "draggable";
  if (cursor && DRAG_CURSOR.test(cursor)) return "draggable";
  if (listens & DROP) return "dropzone";
  if (listens & PRESS || cursor === "pointer" || flags & ACTION) return "clickable";
  if (store.delegated && matches(el, store.delegated)) return "clickable";
  if (delegated && isItem(el, flags)) return "clickable";
  if (listens & HOVER && flags & FOCUSABLE) return "clickable";
  if (listens & HOVER || store.hoverTriggers.has(el)) return "hover";
  if (flags & FOCUSABLE && flags & ARIA && matches(el, "[aria-haspopup], [aria-expanded]"))
    return "clickable";
  return "";
}

/** Whether a listener on a container is likely to be meant for this part of it.
 * @param {Element} el @param {number} flags */
function isItem(el, flags) {
  if (el.localName === "li" || (el.localName === "tr" && !el.closest("thead"))) return true;
  if (!/^(?:div|span|td|img|article)$/.test(el.localName) || !likeSiblings(el).length) return false;
  if (flags & (DATA | FOCUSABLE)) return true;
  const parent = el.parentElement;
  const uniform = parent?.firstElementChild?.className === parent?.lastElementChild?.className;
  const listens = parent && (store.listeners.get(parent) ?? 0) & PRESS;
  return (
    !!listens &&
    uniform &&
    el.localName !== "td" &&
    (el.hasAttribute("class") || !!parent.firstElementChild?.nextElementSibling?.nextElementSibling)
  );
}

/** Whether a styled label, a thumb, or the box itself made transparent, stands in for a hidden input.
 * @param {Element} el */
export function isStyledInput(el) {
  const type = el instanceof HTMLSelectElement ? "select" : el instanceof HTMLInputElement ? el.type : "";
  if (!/^(?:select|checkbox|radio|file|range)$/.test(type)) return false;
  if (type !== "select" && type !== "range" && labelsOf(el).some(isVisible)) return true;
  const { width, height } = el.getBoundingClientRect();
  const present = width > 4 && height > 4 && el.checkVisibility({ visibilityProperty: true });
  if (!present || !el.parentElement || !isVisible(el.parentElement)) return false;
  const { opacity, pointerEvents } = getComputedStyle(el);
  // A slider's thumb holds its input. A select that no pointer can reach is only written to by its
  // widget, which would not show a choice made there.
  return type === "range" || (opacity === "0" && (type !== "select" || pointerEvents !== "none"));
}

/** Whether `label`'s text will be shown as the name of its control. @param {HTMLLabelElement} label */
export function namesItsControl(label) {
  const { control } = label;
  if (!control || control.matches("meter, output, progress")) return false;
  if (!isVisible(control) && !isStyledInput(control)) return false;
  const name = ariaName(control);
  return !name || name.includes(textOf(label, control).replace(/[\s:*]+$/, ""));
}

/** The elements whose text is shown as the name of a field, by aria-labelledby.
 * @param {ParentNode} root */
export function ariaLabelsIn(root) {
  return [...root.querySelectorAll("[aria-labelledby]")]
    .filter((el) => matches(el, LABELLED_FIELD))
    .filter(isVisible)
    .flatMap((field) =>
      referenced(field, "aria-labelledby").filter(
        (label) => !label.contains(field) && !field.contains(label),
      ),
    )
    .filter((label) => !/^(?:h\d|th|td|legend)$/.test(label.localName));
}

/** A control whose content is its value. An unnamed one is left for `nameByNeighbours`.
 * @param {Element} el @param {string} kind @param {number} flags @returns {Control} */
export function fieldControl(el, kind, flags) {
  const inner =
    kind === "editor" ? el.querySelector("textarea[aria-label], [role=textbox][aria-label]") : null;
  const name = (flags & ARIA && ariaName(el)) || labelledName(el) || (inner ? ariaName(inner) : "");
  return { el, kind, name, states: OPAQUE.has(kind) ? [] : statesOf(el, kind, name, true, !!(flags & ARIA)) };
}

/** A control that is named by its content.
 * @param {Element} el @param {string} kind @param {number} flags @param {string} text what it shows
 * @param {boolean} whole whether `text` is all of it, with no other control inside
 * @returns {Control} */
export function contentControl(el, kind, flags, text, whole) {
  const label =
    (flags & ARIA && ariaName(el)) ||
    (el.localName === "button" && labelsOf(el).length ? labelledName(el) : "");
  if (whole && (kind === "combobox" || kind === "input")) {
    // What it shows is its value, though pages often label it by that.
    const name = label.includes(text.replace(/^×\s*/, "")) && text ? tidy(label.replace(text, "")) : label;
    const states = statesOf(el, kind, name, false, !!(flags & ARIA));
    return { el, kind, name, states: text ? [["value", text], ...states] : states };
  }
  // An image's description often repeats the caption beside it.
  text = /^(.{3,100}) \1$/.exec(text)?.[1] ?? text;
  const worded = WORDY.test(text);
  let name = label || text;
  let guessed = false;
  if (!label && !worded) {
    const spoken = whole ? textOf(el) : "";
    name = (WORDY.test(spoken) && spoken) || labelledName(el) || text;
    if (!name && (whole || kind !== "clickable")) guessed = !!(name = guessName(el, whole));
    if (kind === "clickable" && whole && !text) kind = "icon";
  }
  const states = statesOf(el, kind, name, false, !!(flags & ARIA));
  if (label && worded && whole && !label.toLowerCase().includes(text.toLowerCase())) {
    states.unshift(["text", text]);
  }
  if (guessed) states.push(["guessed", true]);
  return { el, kind, name, states };
}

/** Gives an unnamed field the short text beside it, which is then not printed again.
 * @param {Control} control @param {Line} line @param {Line | undefined} above */
export function nameByNeighbours(control, line, above) {
  const { parts } = line;
  const at = parts.indexOf(control);
  const step = TOGGLES.has(control.kind) && typeof parts[at + 1] === "string" ? 1 : -1;
  const alone = !at && above?.parts.length === 1 && !above.lead && above.group === line.group;
  const [from, index] = alone && step < 0 ? [above.parts, 0] : [parts, at + step];
  const inNextCell = from[index] === null;
  const text = from[inNextCell ? index + step : index];
  const labelLike = typeof text === "string" && text.length <= NEARBY_LABEL && WORDY.test(text);
  // A sentence on the line above is an instruction, not a label.
  if (
    labelLike &&
    (from === parts || !SENTENCE.test(text)) &&
    control.kind !== "editor" &&
    control.kind !== "button"
  ) {
    control.name = text;
    if (!inNextCell) from.splice(index, 1);
  } else if (control.kind !== "editor") control.name = guessName(control.el);
  if (control.name) control.states.push(["guessed", true]);
}
