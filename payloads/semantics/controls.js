// Gives the controls that the walk finds their names and states.
import { ARIA, NAMED } from "../dom/attributes.js";
import { labelsOf, referenced } from "../dom/flat_tree.js";
import { isMarked, isStruck, spelled, unmarked } from "../text/formatting.js";
import { WORDY, tidy } from "../text/grammar.js";
import { showsPlaceholder } from "./editors.js";
import { guessName, hiddenFieldName, tooltipOf } from "./guessed_names.js";
import { OPAQUE, TOGGLES } from "./kinds.js";
import { accessibleName, ariaName, textOf } from "./names.js";
import { statesOf } from "./states.js";

const NEARBY_LABEL = 60;
const SENTENCE = /[.!…]$|(?:\S+ ){6}/;
// What these show is their value.
const VALUED = /^(?:combobox|input|number|slider)$/;

/** What the markup offers as a name, though Chromium does not take it. @param {Element} el */
export function spareName(el) {
  const labels = [...referenced(el, "aria-labelledby"), ...labelsOf(el)].map((label) => textOf(label, el));
  const inner = el.querySelector("textarea[aria-label], [role=textbox][aria-label]");
  const own = ["title", "placeholder"].map((name) => el.getAttribute(name)).find(Boolean);
  return tidy(labels.join(" ")) || (inner ? ariaName(inner) : "") || tidy(own);
}

/** A control whose content is its value. An unnamed one is left for `nameByNeighbours`.
 * @param {Element} el @param {string} kind @param {number} flags @returns {Control} */
export function fieldControl(el, kind, flags) {
  const given = accessibleName(el, false);
  const name = given || spareName(el);
  const states = OPAQUE.has(kind) ? [] : statesOf(el, kind, name, true, flags);
  const shown = kind === "button" ? tidy(el.getAttribute("value")) : "";
  if (shown && !saysAll(name, shown)) states.unshift(["text", shown]);
  // The field inside a drawn editor is the one that has the name.
  if (name && !given && !(kind === "editor" && !el.hasAttribute("contenteditable")))
    states.push(["guessed", true]);
  return { el, kind, name, states };
}

/** Whether every word of `text` is in `name`. @param {string} name @param {string} text */
function saysAll(name, text) {
  if (name === text) return true;
  const said = name.toLowerCase();
  return (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).every((word) => said.includes(word));
}

/** A field that is made of ARIA, and shows its value as text.
 * @param {Element} el @param {string} kind @param {number} flags @param {string} text
 * @returns {Control} */
function valuedControl(el, kind, flags, text) {
  const name = accessibleName(el, false);
  const states = statesOf(el, kind, name, false, flags);
  const value = states.find(([state]) => state === "value");
  if (text && showsPlaceholder(el)) states.unshift(["placeholder", text]);
  else if (text && !value) states.unshift(["value", text]);
  else if (text && !saysAll(`${name} ${value?.[1]}`, text)) states.unshift(["text", text]);
  return { el, kind, name, states };
}

/**
 * What the walk found inside a control.
 * @typedef {object} Content
 * @property {string} text what it shows, with the marks of formatting.js
 * @property {boolean} whole whether `text` is all of it, with no other control inside
 * @property {boolean} plain whether it has only markup that leaves `text` as its name
 * @property {boolean} [hasLigature] whether some of `text` is drawn as an icon
 */

/** A control that is named by its content.
 * @param {Element} el @param {string} kind @param {number} flags
 * @param {boolean} declared whether it says what it is, and so has an accessible name
 * @param {Content} content @returns {Control} */
export function contentControl(el, kind, flags, declared, { text: marked, whole, plain, hasLigature }) {
  const formatted = /[\ufdd0-\ufdd5]/.test(marked);
  let text = formatted ? tidy(unmarked(marked)) : marked;
  if (VALUED.test(kind)) return valuedControl(el, kind, flags, whole ? text : "");
  // An image's description often repeats the caption beside it.
  if (!plain || !declared) text = /^(.{3,100}) \1$/.exec(text)?.[1] ?? text;
  let name = text;
  let guessed = false;
  if (!declared) name = (flags & ARIA && ariaName(el)) || text || (whole && textOf(el)) || tooltipOf(el);
  else if (!plain || !text || (flags & ARIA && flags & NAMED) || (kind !== "a" && labelsOf(el).length)) {
    name = accessibleName(el, true);
    if (!name) guessed = !!(name = text || (whole ? textOf(el) : ""));
  }
  if (!name && kind === "clickable") guessed = !!(name = hiddenFieldName(el));
  if (!name && (whole || declared) && kind !== "item") guessed = !!(name = guessName(el, whole));
  if (kind === "clickable" && whole && !text && !(flags & ARIA && ariaName(el))) kind = "icon";
  const states = statesOf(el, kind, name, false, flags);
  if (formatted && isStruck(marked) && saysAll(name, text)) states.push(["struck", true]);
  else if (whole && formatted && isMarked(marked)) states.unshift(["text", spelled(marked)]);
  else if (whole && !hasLigature && !saysAll(name, text)) states.unshift(["text", text]);
  const tooltip = name && !WORDY.test(name) ? tooltipOf(el) : "";
  if (tooltip) states.push(["title", tooltip]);
  if (guessed) states.push(["guessed", true]);
  return { el, kind, name, states };
}

/** Gives an unnamed field the short text beside it, which is then not printed again.
 * @param {Control} control @param {Line} line @param {Line | undefined} above */
export function nameByNeighbours(control, line, above) {
  const { parts } = line;
  const at = parts.indexOf(control);
  const step =
    TOGGLES.has(control.kind) && (typeof parts[at + 1] === "string" || (!at && parts[1] === null)) ? 1 : -1;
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
    control.kind !== "button" &&
    control.kind !== "a"
  ) {
    control.name = text.trim();
    if (!inNextCell) from.splice(index, 1);
  } else if (control.kind !== "editor") control.name = guessName(control.el);
  if (control.name) control.states.push(["guessed", true]);
}
