// Finds the options of an ARIA combobox or listbox, which the broker then picks as a person would.
import { trees } from "../dom/activity.js";
import { closest, contains, matches, nextFrame, parentOf, referenced } from "../dom/flat_tree.js";
import { isVisible } from "../dom/visibility.js";
import { numberFor } from "../refs/numbers.js";
import { valueOf } from "../semantics/editors.js";
import { CONTAINERS } from "../semantics/kinds.js";
import { isDisabled } from "../semantics/states.js";
import { mention } from "../snapshot/mention.js";
import { tidy } from "../text/grammar.js";
import { controlsIn } from "../text/parts.js";
import { readPage } from "../walk/page.js";

const LIST = "[role=listbox], [role=tree]";
const MULTIPLE = "[aria-multiselectable=true]";
const FIELDS = /^(?:input|combobox|editor|textarea)$/;

/** @param {Element} el */
const hasArea = (el) => el.getBoundingClientRect().height > 1 && el.getBoundingClientRect().width > 1;

/** @param {Control} option */
const isSelected = ({ states }) => states.some(([state]) => state === "selected" || state === "checked");

/** @param {Element} el */
const shows = (el) => el.checkVisibility({ visibilityProperty: true });
const allLists = () => trees().flatMap((root) => [...root.querySelectorAll(LIST)]);

/** Those that showed when the step began. @type {WeakSet<Element>} */
let earlierLists = new WeakSet();

/** The list that `el` is, or has opened. @param {Element} el */
function listOf(el) {
  if (matches(el, LIST) && !matches(el, "[aria-expanded]")) return el;
  const parts = [el, ...el.querySelectorAll("[aria-controls], [aria-owns]")];
  const named = parts.flatMap((part) => [
    ...referenced(part, "aria-controls"),
    ...referenced(part, "aria-owns"),
  ]);
  const isClosed = el.ariaExpanded === "false";
  const unnamed = () => allLists().filter((one) => el.ariaExpanded === "true" || !earlierLists.has(one));
  const list = (named.length ? named : unnamed().reverse()).find(shows);
  if (!list || isClosed) return null;
  // A virtual list may keep its role on an empty box, beside the options that it draws.
  const drawn = closest(list, hasArea);
  return drawn && isVisible(drawn) && (drawn === list || !contains(drawn, el)) ? drawn : null;
}

/** @param {Element} list */
function optionsIn(list) {
  const inside = controlsIn(readPage().lines).filter(
    ({ el, kind }) => contains(list, el) && !CONTAINERS.has(kind) && !FIELDS.test(kind),
  );
  const declared = inside.filter(({ kind }) => kind === "option" || kind === "treeitem");
  return declared.length ? declared : inside;
}

/** @param {Control[]} options @param {string} label */
function matching(options, label) {
  const wanted = tidy(label);
  /** @type {((option: Control) => boolean)[]} */
  const tests = [
    ({ name }) => name === wanted,
    ({ name }) => name.toLowerCase() === wanted.toLowerCase(),
    ({ el }) => ["value", "data-value"].some((name) => el.getAttribute(name) === label),
  ];
  return tests.map((test) => options.filter(test)).find((found) => found.length) ?? [];
}

/** What the combobox shows as chosen, which may be drawn beside its field. @param {Element} el */
function shownBy(el) {
  let box = el;
  for (let outer = parentOf(el), level = 0; outer && level < 4; outer = parentOf(outer), level++) {
    const isOwn =
      outer.querySelectorAll("[role=combobox], [aria-haspopup=listbox]").length <= 1 &&
      !outer.querySelector(`${LIST}, [role=option]`) &&
      outer.getBoundingClientRect().height < el.getBoundingClientRect().height + 120;
    if (!isOwn || outer === document.body || !matches(el, "input")) break;
    box = outer;
  }
  const fields = [el, ...el.querySelectorAll("input")].filter((one) => matches(one, "input"));
  return tidy([...fields.map(valueOf), /** @type {HTMLElement} */ (box).innerText].join(" "));
}

/** @param {Element} el @param {string} label @param {boolean} isFirst in this step
 * @returns {Api.Listed} */
export function listed(el, label, isFirst) {
  if (isFirst) earlierLists = new WeakSet(allLists().filter(shows));
  const list = listOf(el);
  const options = list ? optionsIn(list) : [];
  /** @param {Control} option @returns {Api.Option} */
  const described = (option) => ({
    number: numberFor(option),
    name: option.name,
    disabled: isDisabled(option.el),
    selected: isSelected(option),
  });
  const search = list?.querySelector("input:not([type=checkbox], [type=radio])");
  const field = [el, el.querySelector("input"), search].find(
    (one) => one && matches(one, "input:not([readonly])") && one.checkVisibility(),
  );
  return {
    isOpen: !!list,
    multiple: !!list && (matches(list, MULTIPLE) || !!list.querySelector(MULTIPLE)),
    matches: matching(options, label).map(described),
    selected: options.filter(isSelected).map(described),
    labels: options.map(({ name }) => name),
    filter: field ? mention(field).element[0] : 0,
    filterText: field ? valueOf(field) : "",
    shown: list === el ? "" : shownBy(el),
  };
}

/** Says whether the list moved. @param {Element} el @param {boolean} toTop or else on by most of a page */
export async function scrollList(el, toTop) {
  const list = listOf(el);
  const [option] = list ? optionsIn(list) : [];
  const pane = closest(
    option?.el ?? null,
    (outer) => outer.scrollHeight > outer.clientHeight + 4 && getComputedStyle(outer).overflowY !== "visible",
  );
  if (!list || !pane || (!contains(list, pane) && contains(pane, el))) return false;
  const from = pane.scrollTop;
  pane.scrollTo({ top: toTop ? 0 : from + 0.9 * pane.clientHeight, behavior: "instant" });
  await nextFrame();
  await nextFrame();
  return pane.scrollTop !== from;
}
