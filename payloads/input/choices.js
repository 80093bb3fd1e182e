// Sets the fields that take no typed text: selects, pickers and sliders.
import { closest, elementAt, styleOf } from "../dom/flat_tree.js";
import { Refusal } from "../dom/store.js";
import { drawnToggle } from "../semantics/drawn_toggles.js";
import { PICKERS } from "../semantics/kinds.js";
import {
  areInterchangeable,
  groupLabel,
  offeredOptions,
  optionLabel,
  optionNamer,
} from "../semantics/options.js";
import { checkedState, isDisabled } from "../semantics/states.js";
import { mention } from "../snapshot/mention.js";
import { head, tidy } from "../text/grammar.js";

// Chromium draws a slider's thumb this wide.
const THUMB_PIXELS = 16;
const CHECKBOX = "input[type=checkbox], [role=checkbox]";
/** @type {Record<string, string>} */
const FORMATS = {
  date: "2031-03-14",
  time: "13:45",
  "datetime-local": "2031-03-14T13:45",
  month: "2031-03",
  week: "2031-W11",
  color: "#3366cc",
  range: "a number",
};

/** Sends the `input` and `change` events that follow a person's change to a field.
 * @param {HTMLElement} field */
function dispatchChangeEvents(field) {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Returns a copy of the input with `text` as its value. Throws if the browser would reject or alter the
 * value.
 * @param {HTMLInputElement} input @param {string} text */
function cloneWithValue(input, text) {
  const trial = /** @type {HTMLInputElement} */ (input.cloneNode());
  const wanted = text.trim();
  trial.value = wanted;
  const isValid =
    input.type === "range"
      ? wanted && Number(wanted) === trial.valueAsNumber
      : input.type === "color"
        ? /^#(?:[\da-f]{3}){1,2}$/i.test(wanted)
        : !wanted || trial.value;
  if (!isValid) {
    const limits =
      input.type === "range"
        ? ` from ${input.min || 0} to ${input.max || 100}, in steps of ${input.step || 1}`
        : "";
    throw new Refusal("BAD_VALUE", {
      element: mention(input).text,
      format: FORMATS[input.type] + head(tidy(limits).replace(/^./, " $&"), 80),
    });
  }
  return trial;
}

/** Sets a date, time or colour input, and returns the value as the browser normalised it.
 * @param {HTMLInputElement} input @param {string} text */
export function setPickerValue(input, text) {
  const { value } = cloneWithValue(input, text);
  input.focus();
  input.value = value;
  dispatchChangeEvents(input);
  return value;
}

/** Moves a slider to one step from the value, and returns the arrow key that takes the last step, so that the
 * page gets a real key event.
 * @param {HTMLInputElement} input @param {string} text @returns {Api.SliderMove} */
export function moveSliderNear(input, text) {
  const trial = cloneWithValue(input, text);
  const { value, valueAsNumber } = trial;
  const step =
    input.step === "any"
      ? (Number(input.max || 100) - Number(input.min || 0)) / 100
      : Number(input.step) || 1;
  // Approach from the side that the thumb is on now. If it has the value already, come from below.
  const rises =
    input.valueAsNumber === valueAsNumber
      ? valueAsNumber > Number(input.min || 0)
      : input.valueAsNumber < valueAsNumber;
  trial.valueAsNumber = valueAsNumber + (rises ? -step : step);
  input.focus();
  if (trial.value !== input.value) {
    input.value = trial.value;
    input.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  }
  return {
    value,
    key: trial.value === value || !input.matches(":focus") ? "" : rises ? "ArrowUp" : "ArrowDown",
  };
}

/** Sets a slider to `value` if the arrow key has left it anywhere else. Returns the middle of its thumb, or
 * null if a pointer would not hit the input itself there.
 * @param {HTMLInputElement} input @param {string} value */
export function ensureSliderValue(input, value) {
  if (input.value !== value) {
    input.value = value;
    dispatchChangeEvents(input);
  }
  const { left, top, width, height } = input.getBoundingClientRect();
  const { direction, writingMode } = styleOf(input);
  const [min, max] = [Number(input.min || 0), Number(input.max || 100)];
  const fraction = (input.valueAsNumber - min) / (max - min || 1);
  const point = {
    x: left + THUMB_PIXELS / 2 + (width - THUMB_PIXELS) * (direction === "rtl" ? 1 - fraction : fraction),
    y: top + height / 2,
  };
  // An input that is hardly wider than a thumb lies inside the thumb of a slider that the page draws.
  return writingMode === "horizontal-tb" && width > 4 * THUMB_PIXELS && elementAt(point) === input
    ? point
    : null;
}

/** Returns the ways to write an option after its group's label, such as "fruit: apple", in lower case.
 * @param {HTMLOptionElement} option */
function spellingsWithGroup(option) {
  const [group, label] = [groupLabel(option).toLowerCase(), optionLabel(option).toLowerCase()];
  return group ? [": ", " > ", " / ", "/"].map((separator) => group + separator + label) : [];
}

/** Makes the options with these labels the whole selection, and returns their labels. Throws if a label
 * matches no option, only disabled ones, or several that differ.
 * @param {HTMLSelectElement} select @param {string[]} labels */
export function selectOptions(select, labels) {
  const element = mention(select).text;
  if (labels.length > 1 && !select.multiple) throw new Refusal("ONE_ONLY", { element, thing: "option" });
  const [options, nameOf] = [offeredOptions(select), optionNamer(select)];
  const chosen = labels.map((label) => {
    const wanted = tidy(label);
    /** @type {((option: HTMLOptionElement) => boolean)[]} */
    const tests = [
      (option) => optionLabel(option) === wanted,
      (option) => optionLabel(option).toLowerCase() === wanted.toLowerCase(),
      (option) => option.value === label,
      (option) => spellingsWithGroup(option).includes(wanted.toLowerCase()),
      // A caller may have taken the label from the option's raw text, in which its parts are not spaced.
      (option) => tidy(option.text) === wanted,
    ];
    const found = tests.map((test) => options.filter(test)).find((list) => list.length);
    if (!found)
      throw new Refusal("NO_SUCH_OPTION", {
        element,
        label,
        options: listClosestLabels(options.map(nameOf), wanted),
      });
    const usable = found.filter((option) => !option.matches(":disabled"));
    if (!usable.length) throw new Refusal("OPTION_DISABLED", { element, label });
    if (!areInterchangeable(usable)) {
      // The error lists what tells the options apart: their names with their groups, or else their values.
      const names = usable.map(nameOf);
      const values = new Set(
        new Set(names).size === names.length && usable.every(groupLabel)
          ? names
          : usable.map((option) => (option.hasAttribute("value") ? option.value : nameOf(option))),
      );
      throw new Refusal("OPTION_NOT_UNIQUE", { element, label, values: [...values].join("|") });
    }
    return usable[0];
  });
  select.focus();
  if (select.multiple) for (const option of select.options) option.selected = chosen.includes(option);
  else select.selectedIndex = chosen[0].index;
  dispatchChangeEvents(select);
  return `${currentValueOf(select, chosen)}`;
}

/** Returns the labels joined for an error message. A long list is truncated, with the labels that are most
 * like `wanted` first.
 * @param {string[]} labels @param {string} wanted */
function listClosestLabels(labels, wanted) {
  const start = wanted.toLowerCase().slice(0, 3);
  const all = labels.join("|");
  if (all.length <= 200) return all;
  const similar = labels.filter((label) => label.toLowerCase().includes(start));
  return `${head([...new Set([...similar, ...labels])].join("|"), 180)}… (${labels.length} in all)`;
}

/** Returns a select's chosen labels (or those of `options`), a picker's value, or a toggle's state.
 * @param {Element} el @param {HTMLOptionElement[]} [options] */
function currentValueOf(el, options) {
  if (el instanceof HTMLSelectElement) {
    const chosen = new Set(options ?? el.selectedOptions);
    return [...el.options]
      .filter((option) => chosen.has(option))
      .map(optionNamer(el))
      .join("|");
  }
  if (el instanceof HTMLInputElement && PICKERS.has(el.type)) return el.value;
  // A custom toggle whose state can no longer be read gives undefined, which does not count as off.
  return el.matches("input, [role], [aria-checked], [aria-pressed]")
    ? checkedState(el)
    : drawnToggle(el)?.isOn;
}

/** Returns the states of the enabled checkboxes that `el` heads, which are the others of the smallest group
 * that it is the first of. @param {Element} el */
function statesOfBoxesUnder(el) {
  /** @param {Element} outer */
  const boxesIn = (outer) => [...Element.prototype.querySelectorAll.call(outer, CHECKBOX)];
  const group = closest(el, (outer) => boxesIn(outer).length > 1);
  const [first, ...others] = group ? boxesIn(group) : [];
  return first === el ? others.filter((box) => !isDisabled(box)).map(checkedState) : [];
}

/** The states of the checkboxes under the step's own, before its click. @type {(boolean | "mixed")[]} */
let statesBefore = [];

/** Records the states of the checkboxes that `el` heads, for `confirmValue`. @param {Element} el */
export function noteBoxesUnder(el) {
  statesBefore = statesOfBoxesUnder(el);
}

/** Reports whether a select, a picker or a checkbox now has the value `wanted`. A box that selects all of a
 * list may keep no state of its own, so this also counts the boxes under it, if the step has set them all.
 * @param {Element} el @param {string | boolean} wanted @returns {Api.KeptValue} */
export function confirmValue(el, wanted) {
  const isKept = currentValueOf(el) === wanted;
  const states = isKept ? [] : statesOfBoxesUnder(el);
  const hasSetAll =
    states.length === statesBefore.length &&
    states.every((state) => state === wanted) &&
    statesBefore.some((state) => state !== wanted);
  return { field: mention(el, true), isKept, boxesSet: hasSetAll ? states.length : 0 };
}
