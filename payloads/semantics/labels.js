// Finds the labels whose text is shown as a name, and the elements that stand in for a hidden input.
import { closest, labelsOf, matches, parentOf, referenced, styleOf } from "../dom/flat_tree.js";
import { isVisible } from "../paint/tree.js";
import { ariaName, textOf } from "./names.js";

const LABELLED_FIELD =
  "input, select, textarea, [role=checkbox], [role=switch], [role=radio], [role=combobox], [role=textbox], [role=slider], [role=listbox], [role=spinbutton], [aria-haspopup=listbox]";
const MAX_WIDGET_PIXELS = 120;
const FIELD_GROUP = "[role=group], [role=radiogroup]";

/** Returns the thumb of a slider whose input is in a wrapper of one pixel inside it. @param {Element} el */
function thumbOf(el) {
  const wrapper = el instanceof HTMLInputElement && el.type === "range" ? el.parentElement : null;
  if (!wrapper || wrapper.clientWidth > 1 || wrapper.clientHeight > 1 || !el.checkVisibility()) return null;
  return wrapper.parentElement && isVisible(wrapper.parentElement) ? wrapper.parentElement : null;
}

/** Returns the visible ancestor that draws a combobox or a switch whose own <input> is invisible, or null.
 * @param {Element} el */
function widgetOf(el) {
  if (!matches(el, "input:is([role=combobox], [role=switch])") || el.ariaHidden === "true") return null;
  if (!el.checkVisibility({ visibilityProperty: true }) || isVisible(el)) return null;
  let box = parentOf(el);
  for (let level = 0; box && level < 3; level++, box = parentOf(box)) {
    if (
      box === document.body ||
      box.querySelectorAll("input:not([type=hidden]), select, textarea").length > 1
    )
      break;
    const { width, height } = box.getBoundingClientRect();
    if (width > 12 && height > 8 && isVisible(box)) return height < MAX_WIDGET_PIXELS ? box : null;
  }
  return null;
}

/** Returns what a person would press in place of `el`. @param {Element} el @returns {Element[]} */
export function standInsFor(el) {
  const [thumb, widget] = [thumbOf(el), widgetOf(el)];
  return thumb ? [thumb] : [...(widget ? [widget] : []), ...labelsOf(el)];
}

/** Returns whether a hidden input or select can still be operated: through a visible label, a slider's thumb
 * or a widget, or because it is only transparent and still receives clicks. @param {Element} el */
export function isStyledInput(el) {
  if (el instanceof HTMLInputElement && widgetOf(el)) return true;
  const type = el instanceof HTMLSelectElement ? "select" : el instanceof HTMLInputElement ? el.type : "";
  if (!/^(?:select|checkbox|radio|file|range)$/.test(type)) return false;
  if (type === "range" ? thumbOf(el) : type !== "select" && labelsOf(el).some(isVisible)) return true;
  // An input that ARIA hides only carries a widget's value into its form.
  if (el.ariaHidden === "true") return false;
  const { width, height } = el.getBoundingClientRect();
  const present = width > 4 && height > 4 && el.checkVisibility({ visibilityProperty: true });
  if (!present || !el.parentElement || !isVisible(el.parentElement)) return false;
  const { opacity, pointerEvents } = styleOf(el);
  // A hidden range input lies within its visible thumb. A select that ignores the pointer only mirrors a
  // custom widget, which would not show a choice that was made in it.
  return type === "range" || (opacity === "0" && (type !== "select" || pointerEvents !== "none"));
}

/** Returns the styled inputs that the walk would not come to, since what holds them is hidden too.
 * @param {Element} el a label, or a wrapper that is out of sight */
export function styledInputsFor(el) {
  const input = el instanceof HTMLLabelElement ? el.control : el.firstElementChild;
  if (!(input instanceof HTMLInputElement) || !isStyledInput(input)) return [];
  const holder = input.parentElement;
  const reached = !holder || styleOf(holder).display === "contents" || isVisible(holder);
  return reached || closest(input, (outer) => matches(outer, "[inert]")) ? [] : [input];
}

/** Returns whether a label has a number that is raised or struck out, which a name cannot show.
 * @param {Element} label */
function hasFormatting(label) {
  return [...label.querySelectorAll("*")].some((part) => {
    if (!/\d/.test(part.textContent)) return false;
    const { verticalAlign, textDecorationLine } = styleOf(part);
    return (
      part.localName === "sup" || verticalAlign === "super" || textDecorationLine.includes("line-through")
    );
  });
}

/** Returns whether `label`'s text will be shown as the name of its control.
 * @param {HTMLLabelElement} label */
export function namesItsControl(label) {
  const { control } = label;
  if (!control || control.matches("meter, output, progress") || hasFormatting(label)) return false;
  if (!isVisible(control) && !isStyledInput(control)) return false;
  const name = (ariaName(control) || ariaName(label)).toLowerCase();
  return (
    !name ||
    name.includes(
      textOf(label, control)
        .replace(/[\s:*]+$/, "")
        .toLowerCase(),
    )
  );
}

/** Returns the elements that label fields by aria-labelledby, each with whether the field's name shows all of
 * its text. @param {ParentNode} root @returns {[Element, boolean][]} */
export function ariaLabelsIn(root) {
  return [...root.querySelectorAll("[aria-labelledby]")]
    .filter((el) => matches(el, `${LABELLED_FIELD}, ${FIELD_GROUP}`) && (isVisible(el) || isStyledInput(el)))
    .flatMap((field) => {
      const isGroup = matches(field, FIELD_GROUP);
      return referenced(field, "aria-labelledby")
        .filter(
          (label) =>
            !label.contains(field) && (isGroup ? matches(label, "label, span") : !field.contains(label)),
        )
        .map((label) => /** @type {[Element, boolean]} */ ([label, !isGroup && isOnlyALabel(label)]));
    });
}

/** Returns whether nothing is lost if a label's text is shown only as a field's name.
 * @param {Element} label */
export function isOnlyALabel(label) {
  return !/^(?:h\d|th|td|legend)$/.test(label.localName) && !label.ariaLabel && !hasFormatting(label);
}
