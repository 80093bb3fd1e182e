// Gives the data in a box that shows no text of its own: a field's value, or an icon's words.
import { ARIA } from "../dom/attributes.js";
import { declaredKind, TOGGLES } from "../semantics/kinds.js";
import { isStyledInput } from "../semantics/labels.js";
import { optionLabel } from "../semantics/options.js";
import { altTextOf, labelOfGraphic, wordsForIcon } from "../semantics/pictures.js";
import { isGauge, gaugeTextOf } from "../semantics/progress.js";
import { checkedState, isSecret } from "../semantics/states.js";

/** @typedef {import("../paint/box.js").Box} Box */

/** Returns whether a field is visible, or is hidden while its label is drawn in its place.
 * @param {Box} box */
const isShown = (box) => box.isSeen || isStyledInput(box.real);

/** Returns the kind of control that a box's tag or role declares, such as "button" or "a".
 * @param {Box} box */
export const kindOf = ({ el, tag, role }) => declaredKind(el, tag, role);

/** Returns the checked state of a checkbox, a switch or a toggle button, or null for any other box.
 * @param {Box} box */
export function tickOf(box) {
  // The ARIA bit says that the element has some aria-* attribute. A toggle button counts only if it has no
  // text.
  const isToggle = TOGGLES.has(kindOf(box)) || (box.flags & ARIA && box.el.ariaPressed && !box.words);
  return isToggle && isShown(box) ? checkedState(box.real) : null;
}

/** Returns the value of a field, or of a gauge that has no text to show it, or null for any other box. A
 * secret is masked.
 * @param {Box} box */
export function shownValueOf(box) {
  const { real, role, words } = box;
  if (real instanceof HTMLSelectElement)
    return isShown(box) ? [...real.selectedOptions].map(optionLabel).join(", ") : null;
  if (real instanceof HTMLInputElement || real instanceof HTMLTextAreaElement) {
    if (kindOf(box) === "button" || TOGGLES.has(kindOf(box)) || !isShown(box)) return null;
    if (isSecret(real)) return real.value && "***";
    const files = real instanceof HTMLInputElement && real.files;
    return files ? [...files].map(({ name }) => name).join(", ") : real.value;
  }
  if (!box.isSeen) return null;
  if (isSecret(real)) return "***";
  if (words) return null;
  if (isGauge(box)) return gaugeTextOf(real).trim();
  return role === "slider" || role === "spinbutton" ? (real.ariaValueText ?? real.ariaValueNow) : null;
}

/** Returns the text alternative that the page gives for an image or an icon, or "".
 * @param {Box} box @param {number} at the box's index among its parent's children */
export function iconWordsOf(box, at) {
  if (!box.isSeen) return wordsForIcon(box, at);
  return box.words && !isIconFont(box) ? "" : altTextOf(box) || labelOfGraphic(box);
}

/** Returns whether a box's text is drawn as an icon by its font. It goes by the name of the first font
 * family, as in "Material Icons".
 * @param {Box} box */
export function isIconFont({ style, children }) {
  return children.length === 1 && /^"?[^,]*(?:icon|symbols)/i.test(style.fontFamily);
}
