// Finds the options of a dropdown or a listbox, which the broker then picks as a person would.
import { trees } from "../dom/activity.js";
import { closest, contains, matches, parentOf, referenced } from "../dom/flat_tree.js";
import { isVisible } from "../dom/visibility.js";
import { Matcher, PATTERN, bestOf } from "../matching/names.js";
import { phrasesIn, textNodesIn } from "../matching/pieces.js";
import { numberFor } from "../refs/numbers.js";
import { readNumbered } from "../refs/twins.js";
import { valueOf } from "../semantics/editors.js";
import { CONTAINERS } from "../semantics/kinds.js";
import { expandedState, isDisabled } from "../semantics/states.js";
import { mention } from "../snapshot/mention.js";
import { fold, sameText } from "../text/folding.js";
import { WORDY, tidy } from "../text/grammar.js";
import { controlsIn } from "../text/parts.js";
import { appearedSince, noteDrawn, popupAround, wasDrawn } from "./popups.js";

/** @typedef {{el: Element, name: string, control?: Control}} Choice */

const LIST = "[role=listbox], [role=tree]";
const MULTIPLE = "[aria-multiselectable=true]";
const CHOICE = "[role=option], [role=treeitem], [role^=menuitem], [aria-selected]";
const FIELDS = /^(?:input|combobox|editor|textarea)$/;
const REMOVES = /remove|close|delete|dismiss/i;

/** @param {Element} el */
const hasArea = (el) => el.getBoundingClientRect().height > 1 && el.getBoundingClientRect().width > 1;
/** @param {Element} el */
const shows = (el) => el.checkVisibility({ visibilityProperty: true });

/** @param {Choice} choice */
function isSelected({ el, control }) {
  if (control?.states.some(([state]) => state === "selected" || state === "checked")) return true;
  const own = closest(el, (outer) => matches(outer, CHOICE));
  return !!own && matches(own, "[aria-selected=true], [aria-checked=true]");
}

const drawnLists = () =>
  trees().flatMap((root) => [...root.querySelectorAll(LIST)].filter((list) => shows(list) && hasArea(list)));

/** The list with a role that `el` is, or has opened. @param {Element} el */
function declaredList(el) {
  if (matches(el, LIST) && !matches(el, "[aria-expanded]")) return el;
  const parts = [el, ...el.querySelectorAll("[aria-controls], [aria-owns]")];
  const named = parts.flatMap((part) => [
    ...referenced(part, "aria-controls"),
    ...referenced(part, "aria-owns"),
  ]);
  const unnamed = () => drawnLists().filter((one) => !wasDrawn(one));
  const list = (named.length ? named : unnamed().reverse()).find(shows);
  if (!list || el.ariaExpanded === "false") return null;
  // A virtual list may keep its role on an empty box, beside the options that it draws.
  const drawn = closest(list, hasArea);
  return drawn && isVisible(drawn) && (drawn === list || !contains(drawn, el)) ? drawn : null;
}

/** The popup that was open before the step began, where no attribute names it. @type {Element | null} */
let openBefore = null;

/** What holds the options of `el`, if they are showing. @param {Element} el */
function listsOf(el) {
  const declared = declaredList(el);
  if (declared) return [declared];
  if (openBefore?.isConnected && isVisible(openBefore)) return [openBefore];
  if (el.ariaExpanded === "false") return [];
  // What the dropdown draws in itself, such as a chip or its new value, is no list.
  const { bottom, top } = boxOf(el).getBoundingClientRect();
  return appearedSince(el).filter((one) => {
    const box = one.getBoundingClientRect();
    return box.bottom > bottom + 4 || box.top < top - 4;
  });
}

/** @param {Control[]} controls @param {Element[]} lists @returns {Choice[]} */
function choicesIn(controls, lists) {
  const inside = controls.filter(
    ({ el, kind }) => lists.some((list) => contains(list, el)) && !CONTAINERS.has(kind) && !FIELDS.test(kind),
  );
  const declared = inside.filter(({ el }) => matches(el, CHOICE));
  return (declared.length ? declared : inside).map((control) => ({ ...control, control }));
}

/** The options that have a label, in its own case if some do; or else those that have it as their value.
 * @param {Line[]} lines @param {Element[]} lists @param {Choice[]} choices @param {string} label
 * @returns {Choice[]} */
function matching(lines, lists, choices, label) {
  const found = new Matcher(lines, { text: label, kind: "", scoping: false })
    .whole()
    .filter(({ el, control, rank }) => {
      const isOther = !!control && (CONTAINERS.has(control.kind) || FIELDS.test(control.kind));
      return rank < PATTERN && !isOther && lists.some((list) => contains(list, el));
    });
  // The heading of a group may read like an option.
  const declared = found.filter(({ el }) => closest(el, (outer) => matches(outer, CHOICE)));
  const named = bestOf(declared.length ? declared : found).map(({ el, control, text }) => ({
    el,
    control,
    name: control && sameText(control.name, label) ? control.name : text,
  }));
  const sameCase = named.filter(({ name }) => name === tidy(label));
  if (named.length) return sameCase.length ? sameCase : named;
  return choices.filter(({ el }) => ["value", "data-value"].some((name) => el.getAttribute(name) === label));
}

/** The box of a dropdown, which may draw what is chosen beside its field. @param {Element} el */
function boxOf(el) {
  let box = el;
  for (let outer = parentOf(el), level = 0; outer && level < 4; outer = parentOf(outer), level++) {
    const isOwn =
      outer.querySelectorAll(
        "[role=combobox], [aria-haspopup=listbox], input:not([type=hidden], [aria-hidden])",
      ).length <= 1 &&
      !outer.querySelector(`${LIST}, [role=option]`) &&
      outer.getBoundingClientRect().height < el.getBoundingClientRect().height + 120;
    if (!isOwn || outer === document.body || !matches(el, "input")) break;
    box = outer;
  }
  return box;
}

/** The chips that show a multiple choice, each with what takes it away. @param {Element} el
 * @returns {Api.Option[]} */
function chipsOf(el) {
  const box = boxOf(el);
  /** @param {Element} part */
  const removes = (part) =>
    !WORDY.test(part.textContent.replace(/^\s*x\s*$/i, "")) &&
    (/^\s*[×✕✖x]\s*$/i.test(part.textContent) ||
      REMOVES.test(["class", "aria-label", "title"].map((name) => part.getAttribute(name)).join(" ")));
  const removers = [...box.querySelectorAll("*")].filter((part) => removes(part) && hasArea(part));
  return removers.flatMap((remover) => {
    if (removers.some((outer) => outer !== remover && contains(outer, remover))) return [];
    /** @param {Element} chip */
    const labelOf = (chip) =>
      tidy(
        textNodesIn(chip, (part) => part === remover)
          .map(({ data }) => data)
          .join(" "),
      );
    const chip = closest(parentOf(remover), (outer) => outer === box || WORDY.test(labelOf(outer)));
    if (!chip || chip === box || chip.querySelector("input") || contains(chip, el)) return [];
    return { number: mention(remover).element[0], name: labelOf(chip), disabled: false, selected: true };
  });
}

/** @param {Choice} choice @returns {Api.Option} */
function described(choice) {
  return {
    number: choice.control ? numberFor(choice.control) : mention(choice.el).element[0],
    name: choice.name,
    disabled: isDisabled(choice.el),
    selected: isSelected(choice),
  };
}

/** @param {Element} el @param {string} label @param {string[]} chosen @param {boolean} isFirst in this step
 * @returns {Api.Listed} */
export function listed(el, label, chosen, isFirst) {
  const { lines } = readNumbered();
  if (isFirst) {
    noteDrawn();
    const mayBeOpen = !matches(el, `${LIST}, [aria-expanded=false]`);
    const showing = mayBeOpen
      ? matching(lines, [document.documentElement], [], label).map((one) => one.el)
      : [];
    const lists = el.ariaExpanded === "true" ? drawnLists() : [];
    openBefore = [...lists, ...showing].map((one) => popupAround(one, boxOf(el))).find(Boolean) ?? null;
  }
  const lists = listsOf(el);
  const choices = choicesIn(controlsIn(lines), lists);
  const search = lists
    .map((list) => list.querySelector("input:not([type=checkbox], [type=radio])"))
    .find(Boolean);
  const field = [el, el.querySelector("input"), search].find(
    (one) => one && matches(one, "input:not([readonly])") && one.checkVisibility(),
  );
  const fields = [el, ...el.querySelectorAll("input")].filter((one) => matches(one, "input"));
  const shown =
    lists[0] === el
      ? ""
      : tidy([...fields.map(valueOf), /** @type {HTMLElement} */ (boxOf(el)).innerText].join(" "));
  // A node of a tree, or of a cascade of menus, is marked along with the one that is chosen.
  const selected = choices.filter(
    (one) => isSelected(one) && !matches(one.el, "[role=treeitem], [aria-expanded], [aria-haspopup]"),
  );
  /** @param {Api.Option} option */
  const isUnwanted = ({ name }) => !chosen.some((one) => sameText(one, name));
  const chips = lists[0] === el ? [] : chipsOf(el);
  /** @param {string} name */
  const hasChip = (name) => chips.some((chip) => sameText(chip.name, name));
  const found = label && lists.length ? matching(lines, lists, choices, label).map(described) : [];
  const wanted = chosen.map((one) => (lists.length ? matching(lines, lists, choices, one) : []));
  /** @param {Choice} choice */
  const isChosen = (choice) => wanted.flat().some((one) => contains(choice.el, one.el));
  const hasDeclared = choices.some((one) => matches(one.el, CHOICE));
  return {
    isOpen: lists.length > 0,
    isDeclared: !!declaredList(el) || matches(el, "[role=combobox], [aria-haspopup]"),
    multiple:
      lists.some((list) => matches(list, MULTIPLE) || list.querySelector(MULTIPLE)) ||
      chips.length > 0 ||
      selected.filter((one) => one.el.parentNode === selected[0].el.parentNode).length > 1,
    matches: found,
    chip: chips.find(({ name }) => sameText(name, label))?.name ?? "",
    isMarked: chosen.every((name, at) => hasChip(name) || wanted[at].some(isSelected)),
    others: selected.filter((one) => !isChosen(one)).map(described),
    otherChips: chosen.every(hasChip) ? chips.filter(isUnwanted) : [],
    branches: choices
      .filter((one) => one.el.role === "treeitem" && expandedState(one.el) === false)
      .map(described),
    labels: hasDeclared ? choices.map(({ name }) => name) : lists.flatMap(phrasesIn).map(({ text }) => text),
    filter: field ? mention(field).element[0] : 0,
    filterText: field ? valueOf(field) : "",
    shown,
    showsChosen: chosen.every((one) => fold(shown).includes(fold(one))),
  };
}

/** Says whether the list moved. @param {Element} el @param {boolean} toTop or else on by most of a page */
export function scrollList(el, toTop) {
  const [list] = listsOf(el);
  const nodes = list ? textNodesIn(list) : [];
  const pane = closest(
    nodes[nodes.length >> 1] ?? null,
    (outer) =>
      outer.scrollHeight > outer.clientHeight + 4 &&
      (outer === document.scrollingElement || getComputedStyle(outer).overflowY !== "visible"),
  );
  // What scrolls a dropdown along with its list brings no further options.
  if (!pane || (list !== el && !contains(list, pane) && contains(pane, el))) return false;
  const from = pane.scrollTop;
  pane.scrollTo({ top: toTop ? 0 : from + 0.9 * pane.clientHeight, behavior: "instant" });
  return pane.scrollTop !== from;
}
