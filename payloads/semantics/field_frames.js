// Reads the fields that a page draws from several elements: a frame, a bare input inside it, icons, and for a
// dropdown, a text that lies over the input and shows what is chosen.
import { closest, labelsOf, matches, parentOf, referenced, styleOf } from "../dom/flat_tree.js";
import { blend, colorOf } from "../paint/colors.js";
import { isVisible } from "../paint/tree.js";
import { tidy } from "../text/grammar.js";
import { INTERACTIVE } from "./kinds.js";
import { countBorders, fillOf, pixels, shapeOf } from "./shapes.js";

const TEXT_INPUT = "input:not([type=checkbox], [type=radio], [type=range], [type=hidden], [type=file])";
const DROPDOWN_ARROW = /^(?:(?:arrow|caret|chevron|down|up|search)[- ]?)+$/;
const SLIDER_PART = /\b(?:rail|track|mark|step|dot|tick)\b/;
const MAX_LEVELS = 4;
const MAX_LINE_PIXELS = 64;
const MAX_FRAME_PIXELS = 120;
// A placeholder is drawn no further than this from its background, on a scale of 255.
const MAX_FAINT_CONTRAST = 130;

/** Returns the element whose text lies over an empty combobox, and so is what the combobox shows, or null.
 * @param {Element} input */
export function overlaidTextOf(input) {
  if (!(input instanceof HTMLInputElement) || input.role !== "combobox" || input.value) return null;
  if (!input.checkVisibility({ visibilityProperty: true }) || input.ariaHidden === "true") return null;
  const own = input.getBoundingClientRect();
  const { paddingLeft, paddingRight } = styleOf(input);
  const [left, right] = [own.left + pixels(paddingLeft), own.right - pixels(paddingRight)];
  const middle = own.top + own.height / 2;
  const labels = [...labelsOf(input), ...referenced(input, "aria-labelledby")];
  /** @param {Element} el */
  function liesOverInput(el) {
    const box = Element.prototype.getBoundingClientRect.call(el);
    const overlap = Math.min(box.right, right) - Math.max(box.left, left);
    if (overlap < 1 || box.top > middle || box.bottom < middle || box.height > MAX_LINE_PIXELS) return false;
    const isOther = `label, legend, fieldset, ${INTERACTIVE}`;
    if (matches(el, `${isOther}, :has(${isOther})`) || labels.some((label) => el.contains(label)))
      return false;
    return !!tidy(el.textContent) && isVisible(el);
  }
  /** @type {Element} */
  let part = input;
  for (let level = 0; level < 2 && part.parentElement; level++, part = part.parentElement) {
    const found = [part.previousElementSibling, part.nextElementSibling].find(
      (el) => el && liesOverInput(el),
    );
    if (found) return found;
  }
  return null;
}

/** Returns whether an element's text is drawn as pale as a placeholder is. @param {Element} el */
function isFaint(el) {
  const holder = closest(el, (outer) => (fillOf(styleOf(outer))?.[3] ?? 0) > 0.9);
  const behind = (holder && fillOf(styleOf(holder))) ?? [255, 255, 255, 1];
  const ink = blend(colorOf(styleOf(el).color), behind, 1);
  return ink.every((channel, at) => Math.abs(channel - behind[at]) <= MAX_FAINT_CONTRAST);
}

/** Returns the `value` or `placeholder` that the text over a combobox stands for, or null if it has none. A
 * value is pale too while its list is open or its field is disabled, but only a value repeats its text as a
 * tooltip. @param {Element} input @returns {State | null} */
export function overlaidStateOf(input) {
  const shown = overlaidTextOf(input);
  if (!(shown instanceof HTMLElement)) return null;
  const text = tidy(shown.innerText);
  return [isFaint(shown) && tidy(shown.title) !== text ? "placeholder" : "value", text];
}

/** Returns whether an element draws the outline of a field, or has a text cursor. @param {Element} el */
function isFrame(el) {
  const style = styleOf(el);
  return style.cursor === "text" || countBorders(style) === 4 || style.boxShadow.includes("inset");
}

/** @param {Control} control */
const isSlider = ({ kind }) => kind === "range" || kind === "slider";
/** @param {Control} control */
const isBareIcon = ({ kind, name }) => kind === "icon" && (!name || SLIDER_PART.test(name));

/** Returns the icons in a field's frame that only draw it: a slider's rail and marks, or a dropdown's arrow.
 * @param {Control[]} inner the controls in the frame */
export function drawnPartsAmong(inner) {
  if (inner.some(isSlider)) return inner.filter((control) => isBareIcon(control) && !control.el.firstChild);
  if (!inner.some(({ kind }) => kind === "combobox")) return [];
  return inner.filter(({ kind, name }) => kind === "icon" && DROPDOWN_ARROW.test(name));
}

/** Returns whether a wrapper with a listener is only the outside of the field that it holds, so that a click
 * on it means that field.
 * @param {Element} el @param {Control[]} inner the controls that it holds @param {string} text its own text */
export function onlyFramesField(el, inner, text) {
  const fields = inner.filter(({ kind }) => /^(?:input|combobox|password|number|range|slider)$/.test(kind));
  if (!fields.length || matches(el, "tr, td, li, [role=row], [role=gridcell], [aria-label]")) return false;
  if (shapeOf(el).height > MAX_FRAME_PIXELS) return false;
  // The text on a slider's track is its scale, or the value in a bubble.
  if (inner.every((control) => isSlider(control) || isBareIcon(control))) return !/\p{L}{3}/u.test(text);
  if (!text) return true;
  const [field] = fields;
  if (fields.length > 1 || !matches(field.el, TEXT_INPUT) || countBorders(styleOf(field.el))) return false;
  if (field.kind !== "combobox" && styleOf(el).cursor === "pointer") return false;
  const first = el.firstElementChild;
  return isFrame(el) || (field.kind === "combobox" && !!first?.contains(field.el) && isFrame(first));
}

/** Returns whether an icon stands in a field's frame, and has no label but the name of its drawing, such as
 * `calendar`. @param {Element} icon */
export function adornsField(icon) {
  const drawing = icon.matches("[data-icon]") ? icon : icon.firstElementChild;
  if (!icon.ariaLabel || drawing?.getAttribute("data-icon") !== icon.ariaLabel) return false;
  let outer = parentOf(icon);
  for (let level = 0; outer && level < MAX_LEVELS; level++, outer = parentOf(outer)) {
    if (shapeOf(outer).height > MAX_FRAME_PIXELS) return false;
    const input = outer.querySelector(TEXT_INPUT);
    if (input) return !matches(outer, "tr, [role=row]") && !countBorders(styleOf(input));
  }
  return false;
}
