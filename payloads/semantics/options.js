// Reads the labels of a select's options, and the groups that they are in.
import { styleOf } from "../dom/flat_tree.js";
import { tidy } from "../text/grammar.js";

/** Returns the text of a part of an option. A customisable select lays out the parts of an option, so those
 * that are not inline stand apart. @param {Node} node @returns {string} */
function textIn(node) {
  if (!(node instanceof Element)) return node instanceof Text ? node.data : "";
  const { display } = styleOf(node);
  if (display === "none" || node.matches("script, style, title")) return "";
  const text = [...node.childNodes].map(textIn).join("");
  return display === "inline" && node.localName !== "br" ? text : ` ${text} `;
}

/** Returns an option's text, or else the description of its picture. @param {HTMLOptionElement} option */
export function optionLabel(option) {
  const isRich = option.firstElementChild && !option.getAttribute("label");
  const shown = tidy(isRich ? [...option.childNodes].map(textIn).join("") : option.label || option.text);
  if (shown) return shown;
  const picture = option.querySelector("[alt]:not([alt='']), [aria-label], [title], title");
  const described = ["alt", "aria-label", "title"].map((name) => picture?.getAttribute(name)).find(Boolean);
  return tidy(
    option.ariaLabel || described || picture?.textContent || option.title || (isRich ? option.value : ""),
  );
}

/** Returns the label of an option's <optgroup>, or "". @param {HTMLOptionElement} option */
export function groupLabel(option) {
  const group = option.closest("optgroup");
  return group ? tidy(group.label || group.querySelector("legend")?.textContent) : "";
}

/** Returns the options that are not hidden. @param {HTMLSelectElement} select */
export function offeredOptions(select) {
  return [...select.options].filter((option) => !option.hidden && !option.parentElement?.hidden);
}

/** Returns whether it makes no difference which of these options is chosen. Options with no `value` of their
 * own may still be told apart by their groups. @param {HTMLOptionElement[]} options */
export function areInterchangeable([first, ...rest]) {
  return rest.every(
    (option) =>
      option.value === first.value &&
      (option.hasAttribute("value") || groupLabel(option) === groupLabel(first)),
  );
}

/** Returns a function that gives an option's label, after its group's if another group has the same label.
 * @param {HTMLSelectElement} select @returns {(option: HTMLOptionElement) => string} */
export function optionNamer(select) {
  if (!select.querySelector("optgroup")) return optionLabel;
  const namesakes = Map.groupBy(offeredOptions(select), optionLabel);
  return (option) => {
    const [label, group] = [optionLabel(option), groupLabel(option)];
    const same = namesakes.get(label) ?? [option];
    const needsGroup =
      group && same.some((other) => groupLabel(other) !== group) && !areInterchangeable(same);
    return needsGroup ? `${group}: ${label}` : label;
  };
}

/** Returns a summary that lists each group with its first and last options.
 * @param {HTMLSelectElement} select */
export function groupsOf(select) {
  if (!select.querySelector("optgroup")) return "";
  const groups = Map.groupBy(offeredOptions(select).filter(groupLabel), (option) =>
    option.closest("optgroup"),
  );
  return [...groups.values()]
    .map((options) => {
      const ends = options.filter((_, at) => !at || at === options.length - 1).map(optionLabel);
      return `${groupLabel(options[0])}: ${ends.join(options.length > 2 ? " … " : ", ")}`;
    })
    .join("|");
}
