// Sets the fields that take no typed text: selects, pickers and sliders.
import { elementAt, styleOf } from "../dom/flat_tree.js";
import { Refusal } from "../dom/store.js";
import { PICKERS } from "../semantics/kinds.js";
import { checkedState, offeredOptions, optionLabel } from "../semantics/states.js";
import { mention } from "../snapshot/mention.js";
import { head, tidy } from "../text/grammar.js";

// The width of the thumb that Chromium draws.
const THUMB = 16;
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

/** @param {HTMLElement} field */
function announce(field) {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** A copy of the input that holds this value. Refuses if the browser would alter it.
 * @param {HTMLInputElement} input @param {string} text */
function tried(input, text) {
  const trial = /** @type {HTMLInputElement} */ (input.cloneNode());
  const wanted = text.trim();
  trial.value = wanted;
  const fits =
    input.type === "range"
      ? wanted && Number(wanted) === trial.valueAsNumber
      : input.type === "color"
        ? /^#(?:[\da-f]{3}){1,2}$/i.test(wanted)
        : !wanted || trial.value;
  if (!fits) {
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

/** Sets a date, time or colour. @param {HTMLInputElement} input @param {string} text */
export function pick(input, text) {
  const { value } = tried(input, text);
  input.focus();
  input.value = value;
  announce(input);
  return value;
}

/** Brings a slider to one step from its value, so that a real key can take it the last.
 * @param {HTMLInputElement} input @param {string} text @returns {Api.SliderMove} */
export function approach(input, text) {
  const trial = tried(input, text);
  const { value, valueAsNumber } = trial;
  const step =
    input.step === "any"
      ? (Number(input.max || 100) - Number(input.min || 0)) / 100
      : Number(input.step) || 1;
  // From the side that it is on now, unless it is there already.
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

/** Sets a slider if its key has left it anywhere else. Gives the middle of its thumb, if a pointer
 * would hit the input itself there. @param {HTMLInputElement} input @param {string} value */
export function holdSlider(input, value) {
  if (input.value !== value) {
    input.value = value;
    announce(input);
  }
  const { left, top, width, height } = input.getBoundingClientRect();
  const { direction, writingMode } = styleOf(input);
  const [min, max] = [Number(input.min || 0), Number(input.max || 100)];
  const share = (input.valueAsNumber - min) / (max - min || 1);
  const point = {
    x: left + THUMB / 2 + (width - THUMB) * (direction === "rtl" ? 1 - share : share),
    y: top + height / 2,
  };
  // One that is no wider than a thumb lies inside the thumb of a slider that the page draws.
  return writingMode === "horizontal-tb" && width > 4 * THUMB && elementAt(point) === input ? point : null;
}

/** Makes the options with these labels the whole selection, and returns their labels.
 * @param {HTMLSelectElement} select @param {string[]} labels */
export function choose(select, labels) {
  const element = mention(select).text;
  if (labels.length > 1 && !select.multiple) throw new Refusal("ONE_ONLY", { element, thing: "option" });
  const options = offeredOptions(select);
  const chosen = labels.map((label) => {
    const wanted = tidy(label);
    /** @type {((option: HTMLOptionElement) => boolean)[]} */
    const tests = [
      (option) => optionLabel(option) === wanted,
      (option) => optionLabel(option).toLowerCase() === wanted.toLowerCase(),
      (option) => option.value === label,
    ];
    const found = tests.map((test) => options.filter(test)).find((list) => list.length);
    if (!found)
      throw new Refusal("NO_SUCH_OPTION", {
        element,
        label,
        options: nearest(options.map(optionLabel), wanted),
      });
    const usable = found.filter((option) => !option.matches(":disabled"));
    if (!usable.length) throw new Refusal("OPTION_DISABLED", { element, label });
    const values = new Set(usable.map((option) => option.value));
    if (values.size > 1)
      throw new Refusal("OPTION_NOT_UNIQUE", { element, label, values: [...values].join("|") });
    return usable[0];
  });
  select.focus();
  if (select.multiple) for (const option of select.options) option.selected = chosen.includes(option);
  else select.selectedIndex = chosen[0].index;
  announce(select);
  return `${heldBy(select, chosen)}`;
}

/** The labels that are most like `wanted` first, as many as suit an error.
 * @param {string[]} labels @param {string} wanted */
function nearest(labels, wanted) {
  const start = wanted.toLowerCase().slice(0, 3);
  const all = labels.join("|");
  if (all.length <= 200) return all;
  const like = labels.filter((label) => label.toLowerCase().includes(start));
  return `${head([...new Set([...like, ...labels])].join("|"), 180)}… (${labels.length} in all)`;
}

/** @param {Element} el @param {HTMLOptionElement[]} [options] */
function heldBy(el, options) {
  if (el instanceof HTMLSelectElement) {
    const chosen = new Set(options ?? el.selectedOptions);
    return [...el.options]
      .filter((option) => chosen.has(option))
      .map(optionLabel)
      .join("|");
  }
  return el instanceof HTMLInputElement && PICKERS.has(el.type) ? el.value : checkedState(el);
}

/** Whether a select, picker or box now holds `wanted`. @param {Element} el
 * @param {string | boolean} wanted @returns {Api.ReadBack} */
export function confirmValue(el, wanted) {
  const kept = heldBy(el) === wanted;
  return { field: mention(el, true), verdict: kept ? "exact" : "rejected" };
}
