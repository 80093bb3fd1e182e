// Gives the controls that the walk finds their names and states.
//
// The state `guessed` says that a name is not the accessible one, and `text` gives visible words that the
// name lacks. `flags` has ARIA if the element has an `aria-*` attribute, and NAMED if it has a title or an
// ARIA label. A line's `parts` are strings, controls, and nulls for cell borders.
import { ARIA, NAMED } from "../dom/attributes.js";
import { closest, contains, labelsOf, parentOf, referenced } from "../dom/flat_tree.js";
import { rectOf } from "../paint/regions.js";
import { isMarked, isStruck, withMarksAsText, withoutMarks } from "../text/formatting.js";
import { WORDY, tidy } from "../text/grammar.js";
import { columnHeadingOf } from "./columns.js";
import { captionOf } from "./drag_targets.js";
import { drawnToggle } from "./drawn_toggles.js";
import { showsPlaceholder } from "./editors.js";
import { guessFieldName, guessName, hiddenFieldName, tooltipOf } from "./guessed_names.js";
import { OPAQUE, TOGGLES } from "./kinds.js";
import { accessibleName, ariaName, textOf } from "./names.js";
import { withoutState } from "./state_words.js";
import { statesOf } from "./states.js";
import { sampleColorIn } from "./swatches.js";

export const MAX_NEARBY_LABEL_CHARS = 60;
const SENTENCE = /[.!…]$|(?:\S+ ){6}/;
// The text in a control of these kinds is its value, and not its name.
const VALUE_KINDS = /^(?:combobox|input|number|slider)$/;
// A name such as `×`, `B` or `Ab` is a sign, which a tooltip may explain.
const SIGN = /^(?:[^\p{L}\p{N}]+|[A-Za-z]{1,2})$/u;
const EXPANDER_LABEL = /^(?:(?:caret|chevron|arrow)[- ])?(?:up|down|left|right)$|^(?:expanded|collapsed)$/;

/** Returns a name from labels, a title or a placeholder, for a field to which Chromium gives none.
 * @param {Element} el */
export function fallbackName(el) {
  const labels = [...referenced(el, "aria-labelledby"), ...labelsOf(el)].map((label) => textOf(label, el));
  const inner = el.querySelector("textarea[aria-label], [role=textbox][aria-label]");
  const own = ["title", "placeholder"].map((name) => el.getAttribute(name)).find(Boolean);
  return tidy(labels.join(" ")) || (inner ? ariaName(inner) : "") || tidy(own);
}

/** Builds a control whose content is its value. An unnamed one is left for `nameByNeighbours`.
 * @param {Element} el @param {string} kind @param {number} flags @returns {Control} */
export function fieldControl(el, kind, flags) {
  const given = accessibleName(el, false);
  const name = given || fallbackName(el);
  const states = OPAQUE.has(kind) ? [] : statesOf(el, kind, name, true, flags);
  const shown = kind === "button" ? tidy(el.getAttribute("value")) : "";
  if (shown && !includesAllWords(name, shown)) states.unshift(["text", shown]);
  // A code editor's name comes from the hidden field inside it, and does not count as a guess.
  if (name && !given && !(kind === "editor" && !el.hasAttribute("contenteditable")))
    states.push(["guessed", true]);
  return { el, kind, name, states };
}

/** Returns whether every word of `text` is in `name`. @param {string} name @param {string} text */
function includesAllWords(name, text) {
  if (name === text) return true;
  const lowerName = name.toLowerCase();
  return (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).every((word) => lowerName.includes(word));
}

/** Builds the control for a field that is made of ARIA, and shows its value as text.
 * @param {Element} el @param {string} kind @param {number} flags @param {string} text
 * @returns {Control} */
function ariaFieldControl(el, kind, flags, text) {
  const name = accessibleName(el, false);
  const states = statesOf(el, kind, name, false, flags);
  const value = states.find(([state]) => state === "value");
  if (text && showsPlaceholder(el)) states.unshift(["placeholder", text]);
  else if (text && !value) states.unshift(["value", text]);
  else if (text && !includesAllWords(`${name} ${value?.[1]}`, text)) states.unshift(["text", text]);
  return { el, kind, name, states };
}

/** Returns a name without the label of the arrow at its start or end, since a state says what that shows.
 * @param {Element} el a control that can be expanded @param {string} name */
function withoutExpander(el, name) {
  const label = el.querySelector("[role=img][aria-label]")?.ariaLabel ?? "";
  if (!EXPANDER_LABEL.test(label) || el.ariaLabel) return name;
  if (name.startsWith(`${label} `)) return name.slice(label.length + 1);
  return name.endsWith(` ${label}`) ? name.slice(0, -label.length - 1) : name;
}

/**
 * What the walk found inside a control.
 * @typedef {object} Content
 * @property {string} text what it shows, with the marks of formatting.js
 * @property {boolean} whole whether `text` is all of it, with no other control inside
 * @property {boolean} plain whether it has only markup that leaves `text` as its name
 * @property {boolean} [hasLigature] whether some of `text` is drawn as an icon
 */

/** Builds a control that is named by its content. A declared control gets its accessible name, and any other
 * gets its ARIA name, its text or its tooltip. Failing that, the name is guessed. A `clickable` may become a
 * toggle if it is drawn as one, or an `icon` if it has no text.
 * @param {Element} el @param {string} kind @param {number} flags
 * @param {boolean} declared whether it says what it is, and so has an accessible name
 * @param {Content} content @returns {Control} */
export function contentControl(el, kind, flags, declared, { text: marked, whole, plain, hasLigature }) {
  const hasMarks = /[\ufdd0-\ufdd5]/.test(marked);
  let text = hasMarks ? tidy(withoutMarks(marked)) : marked;
  if (VALUE_KINDS.test(kind)) return ariaFieldControl(el, kind, flags, whole ? text : "");
  // An image's description often repeats the caption beside it.
  if (!plain || !declared) text = /^(.{3,100}) \1$/.exec(text)?.[1] ?? text;
  let name = text;
  let guessed = false;
  if (!declared) name = (flags & ARIA && ariaName(el)) || text || (whole && textOf(el)) || tooltipOf(el);
  else if (!plain || !text || (flags & ARIA && flags & NAMED) || (kind !== "a" && labelsOf(el).length)) {
    name = accessibleName(el, true);
    if (!name) guessed = !!(name = text || (whole ? textOf(el) : ""));
  }
  if (!plain && flags & ARIA && el.ariaExpanded)
    [name, text] = [name, text].map((all) => withoutExpander(el, all));
  const toggle = whole && (kind === "clickable" || (kind === "button" && !name)) ? drawnToggle(el) : null;
  if (toggle && !declared) kind = toggle.kind;
  if (toggle && !declared) [name, text] = [name, text].map(withoutState);
  if (!name && kind === "clickable") guessed = !!(name = hiddenFieldName(el));
  if (!name && kind === "dropzone") guessed = !!(name = captionOf(el));
  // A toggle is left for `nameByNeighbours`.
  if (!name && (whole || declared) && kind !== "item" && !toggle)
    guessed = !!(name = TOGGLES.has(kind) && whole ? guessFieldName(el, kind) : guessName(el, whole));
  if (!name && whole && !toggle && /^(?:button|clickable)$/.test(kind))
    guessed = !!(name = sampleColorIn(el));
  if (kind === "clickable" && whole && !text && !(flags & ARIA && ariaName(el))) kind = "icon";
  const states = statesOf(el, kind, name, false, flags);
  if (hasMarks && isStruck(marked) && includesAllWords(name, text)) states.push(["struck", true]);
  else if (whole && hasMarks && isMarked(marked)) states.unshift(["text", withMarksAsText(marked)]);
  else if (whole && !hasLigature && !includesAllWords(name, text)) states.unshift(["text", text]);
  const tooltip = SIGN.test(name) ? tooltipOf(el) : "";
  if (tooltip && tooltip !== name) states.push(["title", tooltip]);
  if (guessed) states.push(["guessed", true]);
  return { el, kind, name, states };
}

/** Returns whether the text of the cell beside a field is its label. The cells beside a field are its labels
 * only in a table that lays out a form. In a table of records, they hold other values.
 * @param {Element} field @param {Line} line @param {string} text */
function isLabelCell(field, line, text) {
  if (text.endsWith(":")) return true;
  const table = field.closest("table, [role=table], [role=grid], [role=treegrid]");
  const heading = table?.querySelector("tr, [role=row]");
  if (heading?.querySelector("th + th, td + th, [role=columnheader]") || heading?.closest("thead"))
    return false;
  const texts = line.parts.filter((part) => typeof part === "string");
  const controls = line.parts.filter((part) => part && typeof part !== "string");
  return /\p{L}/u.test(text) && (line.parts[0] === text || texts.length <= controls.length);
}

/** Returns the first line of the text that shares a row with a toggle, such as a title over a description.
 * @param {Element} el @param {Line[]} lines */
function labelBeside(el, lines) {
  let row = el.parentElement;
  while (row && row.childElementCount <= 2 && !WORDY.test(row.textContent)) row = row.parentElement;
  if (!row || row.childElementCount > 3) return undefined;
  const line = lines.find(({ sources, parts }) => parts.length && row.contains(sources[0]));
  if (line?.parts.length !== 1 || line.lead) return undefined;
  const [own, label] = [rectOf(el), rectOf(line.sources[0])];
  return label.right <= own.left || label.left >= own.right ? line : undefined;
}

/** Returns the name of the button or item that is all else on a toggle's line, or "". If the line below only
 * repeats that name, it is emptied. @param {Control} toggle @param {Line} line @param {Line | undefined} below */
function takeRowName(toggle, { parts }, below) {
  const row = parts.length === 2 ? parts.find((part) => part !== toggle) : null;
  if (!row || typeof row === "string" || !/^(?:button|clickable|option|menuitem|treeitem)$/.test(row.kind))
    return "";
  if (row.states.some(([state]) => state === "guessed") || !WORDY.test(row.name)) return "";
  if (below?.parts.length === 1 && below.parts[0] === row.name && row.el.contains(below.sources[0]))
    below.parts.length = 0;
  return row.name.length <= MAX_NEARBY_LABEL_CHARS ? row.name : "";
}

/** Returns whether a text is in an element that holds another field and not `field`, as the last text of the
 * row above is. @param {Node} text @param {Element} field */
function isWithAnotherField(text, field) {
  const branch = closest(text, (outer) => contains(parentOf(outer) ?? outer, field));
  return (
    !!branch &&
    !contains(branch, field) &&
    !!Element.prototype.querySelector.call(branch, "input, select, textarea")
  );
}

/** Names an unnamed field or toggle by the short text beside it, which is then not printed again. Failing
 * that, it takes its column's heading, the name of the control that it shares a row with, or a guess.
 * @param {Control} control @param {Line} line
 * @param {{above: Line[], below: Line[], header?: Line, samples: string[]}} nearby the few lines on either side
 * of its own, the headings of its table, and the texts that stand for samples of colour */
export function nameByNeighbours(control, line, nearby) {
  /** Returns a text without the samples of colour in it. @param {Line["parts"][number]} part */
  const wordsOf = (part) =>
    typeof part === "string"
      ? tidy(nearby.samples.reduce((rest, sample) => rest.replaceAll(sample, ""), part))
      : part;
  /** @param {Line["parts"]} some */
  const areSamples = (some) => some.every((part) => wordsOf(part) === "");
  const above = nearby.above.findLast(({ parts }) => !parts.length || !areSamples(parts));
  const { parts } = line;
  const { el, kind } = control;
  const at = parts.indexOf(control);
  const isToggle = TOGGLES.has(kind) || (kind === "button" && !!drawnToggle(el));
  // A tick box comes before its label. A switch that has text on both sides comes after it.
  const followsLabel = kind !== "checkbox" && kind !== "radio" && typeof parts[at - 1] === "string";
  // Look after the control (1) for a toggle that is followed by text or by another cell, and otherwise before
  // it (-1).
  const step =
    isToggle && !followsLabel && (typeof parts[at + 1] === "string" || (!at && parts[1] === null)) ? 1 : -1;
  const block =
    isToggle && parts.length === 1 ? labelBeside(el, [...nearby.above, ...nearby.below]) : undefined;
  // A toggle that shares its line belongs to that line, and not to the text above.
  const isUnderLoneText =
    areSamples(parts.slice(0, at)) &&
    !(isToggle && parts.length > 1) &&
    above?.parts.length === 1 &&
    !above.lead &&
    above.group === line.group &&
    !isWithAnotherField(above.sources[0], el);
  // The label comes from a block beside the toggle, from the line above, or from the control's own line.
  const [from, index] = block
    ? [block.parts, 0]
    : isUnderLoneText && step < 0
      ? [above.parts, 0]
      : [parts, at + step];
  const inNextCell = from[index] === null;
  const source = from[inNextCell ? index + step : index];
  const text = wordsOf(source);
  const labelLike = typeof text === "string" && text.length <= MAX_NEARBY_LABEL_CHARS && WORDY.test(text);
  // A number beside a slider is its value, or a mark of its scale.
  const isReading = labelLike && /^(?:range|slider)$/.test(kind) && !/\p{L}/u.test(text);
  // A sentence on the line above is an instruction, not a label.
  if (
    labelLike &&
    !isReading &&
    (from === parts || !SENTENCE.test(text)) &&
    (!inNextCell || isLabelCell(el, line, text)) &&
    (isToggle || !/^(?:editor|button|a)$/.test(kind))
  ) {
    control.name = text;
    // A label stays in its line if a sample follows it, since it may be that sample's label too.
    const isByItself =
      tidy(`${source}`) === text &&
      (from !== above?.parts || !!block || (!at && above === nearby.above.at(-1)));
    if (!inNextCell && isByItself) from.splice(index, 1);
  } else {
    control.name =
      (nearby.header && columnHeadingOf(control, line, nearby.header)) ||
      (isToggle && takeRowName(control, line, nearby.below[0])) ||
      (kind === "editor" ? "" : guessFieldName(el, kind));
  }
  if (control.name) control.states.push(["guessed", true]);
}
