// Finds the options of a dropdown or a listbox, which the broker then picks as a person would.
import { observedRoots } from "../dom/activity.js";
import { closest, contains, matches, parentOf, referenced, styleOf } from "../dom/flat_tree.js";
import { store } from "../dom/store.js";
import { Matcher, PATTERN_RANK, bestOf } from "../matching/names.js";
import { phrasesIn, textNodesIn } from "../matching/pieces.js";
import { isVisible } from "../paint/tree.js";
import { numberFor } from "../refs/numbers.js";
import { readNumbered } from "../refs/twins.js";
import { valueOf } from "../semantics/editors.js";
import { CONTAINERS } from "../semantics/kinds.js";
import { expandedState, isDisabled } from "../semantics/states.js";
import { forgetBriefTextsIn } from "../snapshot/brief_text.js";
import { mention } from "../snapshot/mention.js";
import { fold, sameText } from "../text/folding.js";
import { WORDY, tidy } from "../text/grammar.js";
import { controlsIn } from "../text/parts.js";
import { appearedSince, recordVisibleElements, popupAround, wasVisible } from "./popups.js";

/** @typedef {{el: Element, name: string, control?: Control}} Choice */

const LIST = "[role=listbox], [role=tree]";
const MULTIPLE = "[aria-multiselectable=true]";
const CHOICE = "[role=option], [role=treeitem], [role^=menuitem], [aria-selected]";
const FIELDS = /^(?:input|combobox|editor|textarea)$/;
const REMOVE_WORD = /remove|close|delete|dismiss/i;

/** @param {Element} el */
const hasArea = (el) => el.getBoundingClientRect().height > 1 && el.getBoundingClientRect().width > 1;
/** @param {Element} el */
const isRendered = (el) => el.checkVisibility({ visibilityProperty: true });

/** Returns whether a choice, or the option around it, is marked as selected or checked.
 * @param {Choice} choice */
function isSelected({ el, control }) {
  if (control?.states.some(([state]) => state === "selected" || state === "checked")) return true;
  const own = closest(el, (outer) => matches(outer, CHOICE));
  return !!own && matches(own, "[aria-selected=true], [aria-checked=true]");
}

/** Returns the rendered lists of options that have an area, including those in shadow trees. */
const visibleLists = () =>
  observedRoots().flatMap((root) =>
    [...root.querySelectorAll(LIST)].filter((list) => isRendered(list) && hasArea(list)),
  );

/** The lists in which the step has found an option, each with its `markupOf`. @type {Map<Element, string>} */
const foundIn = new Map();

/** Returns what a list has in common with a copy that the page draws in its place. @param {Element} list */
const markupOf = (list) => `${list.localName} ${list.role} ${list.classList[0]} ${styleOf(list).position}`;

/** Returns whether something that has appeared during the step may hold the dropdown's options. Anything may,
 * until an option is found. A choice can then bring other things, such as a table's rows, so only that option's
 * list counts, with a redrawn copy of it, or a submenu while it is open.
 * @param {Element} popup */
function mayHoldOptions(popup) {
  if (!foundIn.size) return true;
  return [...foundIn].some(([list, markup]) => {
    const [isCopy, floats] = [markupOf(popup) === markup, /absolute|fixed/.test(styleOf(popup).position)];
    if (!list.isConnected) return isCopy;
    return isVisible(list) && (contains(popup, list) || contains(list, popup) || isCopy || floats);
  });
}

/** Returns whether an element is a list of options by its role, and opens no other. @param {Element} el */
const isOwnList = (el) => matches(el, LIST) && !matches(el, "[aria-expanded]");

/** Returns whether an element is read as a pane, as a column of a time picker is. @param {Element} el */
const isPane = (el) => store.entryOf.get(el)?.kind === "pane";

/** Returns the visible element with a list role that `el` is or has opened, or null. @param {Element} el */
function declaredList(el) {
  if (isOwnList(el)) return el;
  const parts = [el, ...el.querySelectorAll("[aria-controls], [aria-owns]")];
  const named = parts.flatMap((part) => [
    ...referenced(part, "aria-controls"),
    ...referenced(part, "aria-owns"),
  ]);
  const unnamed = () =>
    visibleLists().filter((candidate) => !wasVisible(candidate) && mayHoldOptions(candidate));
  const list = (named.length ? named : unnamed().reverse()).find(isRendered);
  if (!list || el.ariaExpanded === "false") return null;
  // A virtual list may keep its role on an empty box, beside the options that it draws.
  const drawn = closest(list, hasArea);
  return drawn && isVisible(drawn) && (drawn === list || !contains(drawn, el)) ? drawn : null;
}

/** The popup that was open before the step began, where no attribute names it. @type {Element | null} */
let openBefore = null;

/** The dropdown that the step operates, and where it stood when it was last read.
 * @type {{el: Element, kind: string, place: DOMRect | null} | null} */
let dropdown = null;

/** Returns the elements that hold the options of `el`, or none if the options are not showing.
 * @param {Element} el */
function listsOf(el) {
  if (isOwnList(el) || isPane(el)) return isRendered(el) ? [el] : [];
  const declared = declaredList(el);
  if (declared) return [declared];
  if (openBefore?.isConnected && isVisible(openBefore)) return [openBefore];
  if (el.ariaExpanded === "false") return [];
  // Take what has newly appeared above or below the dropdown. Anything within its box, such as a chip or its
  // new value, is not a list.
  const { bottom, top } = dropdownBoxOf(el).getBoundingClientRect();
  return appearedSince(el).filter((popup) => {
    const box = popup.getBoundingClientRect();
    return (box.bottom > bottom + 4 || box.top < top - 4) && mayHoldOptions(popup);
  });
}

/** Returns the controls in `lists` that can be chosen, preferring those with an option's role.
 * @param {Control[]} controls @param {Element[]} lists @returns {Choice[]} */
function choicesIn(controls, lists) {
  const inside = controls.filter(
    ({ el, kind }) => lists.some((list) => contains(list, el)) && !CONTAINERS.has(kind) && !FIELDS.test(kind),
  );
  const declared = inside.filter(({ el }) => matches(el, CHOICE));
  return (declared.length ? declared : inside).map((control) => ({ ...control, control }));
}

/** Returns the options whose name is `label`, preferring the same letter case. If there are none, it returns
 * those whose value is `label`.
 * @param {Line[]} lines @param {Element[]} lists @param {Choice[]} choices @param {string} label
 * @returns {Choice[]} */
function optionsMatching(lines, lists, choices, label) {
  const found = new Matcher(lines, { text: label, kind: "", scoping: false })
    .whole()
    .filter(({ el, control, rank }) => {
      const isOther = !!control && (CONTAINERS.has(control.kind) || FIELDS.test(control.kind));
      // A rank of PATTERN_RANK or more is a match by a `*` wildcard, which does not count here.
      return rank < PATTERN_RANK && !isOther && lists.some((list) => contains(list, el));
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

/** Returns the outer box of a dropdown, which may show the chosen values beside its input.
 * @param {Element} el */
function dropdownBoxOf(el) {
  const declared = matches(el, "input") && closest(parentOf(el), (outer) => outer.role === "combobox");
  if (declared) return declared;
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

/** Returns the chips that show a multiple selection, each with the number of its remove button.
 * @param {Element} el @param {Element[]} lists @returns {Api.Option[]} */
function chipsOf(el, lists) {
  const box = dropdownBoxOf(el);
  /** @param {Element} part */
  const isRemoveButton = (part) =>
    (!WORDY.test(part.textContent.replace(/^\s*x\s*$/i, "")) || part.localName === "button") &&
    (/^\s*[×✕✖x]\s*$/i.test(part.textContent) ||
      REMOVE_WORD.test(["class", "aria-label", "title"].map((name) => part.getAttribute(name)).join(" ")));
  const removers = [...box.querySelectorAll("*")].filter(
    (part) => isRemoveButton(part) && hasArea(part) && !lists.some((list) => contains(list, part)),
  );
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

/** Returns a choice as the broker receives it, and gives it a number if it has none.
 * @param {Choice} choice @returns {Api.Option} */
function describeOption(choice) {
  return {
    number: choice.control ? numberFor(choice.control) : mention(choice.el).element[0],
    name: choice.name,
    disabled: isDisabled(choice.el),
    selected: isSelected(choice),
  };
}

/** Returns the state of a custom dropdown or listbox: whether it is open, the options that match `label`, its
 * filter field, and how its selection differs from the labels in `chosen`.
 * @param {Element} el @param {string} label @param {string[]} chosen
 * @param {boolean} isFirst whether this is the step's first read @returns {Api.Listed} */
export function readDropdown(el, label, chosen, isFirst) {
  const { lines } = readNumbered();
  if (isFirst) {
    recordVisibleElements();
    foundIn.clear();
    dropdown = { el, kind: store.entryOf.get(el)?.kind ?? "", place: null };
    const mayBeOpen = !matches(el, `${LIST}, [aria-expanded=false]`);
    const showing = mayBeOpen
      ? optionsMatching(lines, [document.documentElement], [], label).map((item) => item.el)
      : [];
    const lists = el.ariaExpanded === "true" ? visibleLists() : [];
    openBefore =
      [...lists, ...showing].map((item) => popupAround(item, dropdownBoxOf(el))).find(Boolean) ?? null;
  }
  if (dropdown) Object.assign(dropdown, { el, place: el.getBoundingClientRect() });
  const lists = listsOf(el);
  const choices = choicesIn(controlsIn(lines), lists);
  const search = lists
    .map((list) => list.querySelector("input:not([type=checkbox], [type=radio])"))
    .find(Boolean);
  // A field in a pane may be anything but a filter.
  const field = (isPane(el) ? [] : [el, el.querySelector("input"), search]).find(
    (item) => item && matches(item, "input:not([readonly])") && item.checkVisibility(),
  );
  const fields = [el, ...el.querySelectorAll("input")].filter((item) => matches(item, "input"));
  const inBox =
    lists[0] === el
      ? []
      : phrasesIn(dropdownBoxOf(el), (part) => lists.includes(part)).map(({ text }) => text);
  const shown = lists[0] === el ? "" : tidy([...fields.map(valueOf), ...inBox].join(" "));
  /** @param {string} name */
  const isInBox = (name) =>
    inBox.some((text) => [text, ...text.split(",")].some((one) => sameText(one, name)));
  // Trees and cascading menus also mark the ancestors of the chosen option, so tree items and parents of
  // submenus are not counted as selected.
  const selected = choices.filter(
    (item) => isSelected(item) && !matches(item.el, "[role=treeitem], [aria-expanded], [aria-haspopup]"),
  );
  // Under a dropdown, `aria-selected` may only mark the option that Enter would choose. That is never more
  // than one.
  const [marked] = selected;
  const mayBeHighlight =
    lists[0] !== el &&
    selected.length === 1 &&
    !marked.control?.states.some(([state]) => state === "checked") &&
    !phrasesIn(marked.el).some(({ text }) => isInBox(text));
  /** @param {Api.Option} option */
  const isUnwanted = ({ name }) => !chosen.some((item) => sameText(item, name));
  const chips = lists[0] === el ? [] : chipsOf(el, lists);
  /** @param {string} name */
  const hasChip = (name) => chips.some((chip) => sameText(chip.name, name));
  const found = label && lists.length ? optionsMatching(lines, lists, choices, label) : [];
  for (const list of lists)
    if (found.some((option) => contains(list, option.el))) foundIn.set(list, markupOf(list));
  forgetBriefTextsIn(lists);
  const chosenMatches = chosen.map((item) =>
    lists.length ? optionsMatching(lines, lists, choices, item) : [],
  );
  /** @param {Choice} choice */
  const isChosen = (choice) => chosenMatches.flat().some((item) => contains(choice.el, item.el));
  const hasDeclared = choices.some((item) => matches(item.el, CHOICE));
  return {
    isOpen: lists.length > 0,
    isDeclared: !!declaredList(el) || matches(el, "[role=combobox], [aria-haspopup]"),
    multiple:
      lists.some((list) => matches(list, MULTIPLE) || list.querySelector(MULTIPLE)) ||
      chips.length > 0 ||
      selected.filter((item) => item.el.parentNode === selected[0].el.parentNode).length > 1,
    matches: found.map(describeOption),
    chip: chips.find(({ name }) => sameText(name, label))?.name ?? "",
    isMarked: chosen.every(
      (name, at) =>
        hasChip(name) || (!(mayBeHighlight && chips.length) && chosenMatches[at].some(isSelected)),
    ),
    mayBeHighlight,
    isMovedToBox: lists.length > 0 && chosen.every((name, at) => isInBox(name) && !chosenMatches[at].length),
    others: mayBeHighlight ? [] : selected.filter((item) => !isChosen(item)).map(describeOption),
    otherChips: chosen.every(hasChip) ? chips.filter(isUnwanted) : [],
    branches: choices
      .filter((item) => item.el.role === "treeitem" && expandedState(item.el) === false)
      .map(describeOption),
    labels: hasDeclared
      ? choices.map(({ name }) => name)
      : lists.flatMap((list) => phrasesIn(list)).map(({ text }) => text),
    filter: field ? mention(field).element[0] : 0,
    filterText: field ? valueOf(field) : "",
    shown,
    showsChosen: chosen.every((item) => fold(shown).includes(fold(item))),
  };
}

/** Describes the dropdown that `readDropdown` last read, by the name that it has now. If the page has replaced
 * it, this describes the control of its kind that stands in its place and shows `chosen`, or returns null.
 * @param {string} chosen */
export function mentionDropdown(chosen) {
  if (!dropdown?.place) return null;
  const { el, kind, place } = dropdown;
  /** @param {Control} control */
  function isSuccessor(control) {
    const value = control.states.find(([state]) => state === "value")?.[1] ?? "";
    if (control.kind !== kind || !fold(`${control.name} ${value}`).includes(fold(chosen))) return false;
    const { left, right, top, bottom } = control.el.getBoundingClientRect();
    return left < place.right && right > place.left && top < place.bottom && bottom > place.top;
  }
  const controls = controlsIn(readNumbered().lines);
  const found = controls.find(el.isConnected ? (control) => control.el === el : isSuccessor);
  if (found) numberFor(found);
  return found ? mention(found.el, true) : null;
}

/** Scrolls the list of options to its top, or else down by most of a page. Returns whether it moved.
 * @param {Element} el @param {boolean} toTop */
export function scrollList(el, toTop) {
  const [list] = listsOf(el);
  const nodes = list ? textNodesIn(list) : [];
  const pane = closest(
    nodes[nodes.length >> 1] ?? null,
    (outer) =>
      outer.scrollHeight > outer.clientHeight + 4 &&
      (outer === document.scrollingElement || getComputedStyle(outer).overflowY !== "visible"),
  );
  // Scrolling a pane that holds both the dropdown and its list would load no further options.
  if (!pane || (list !== el && !contains(list, pane) && contains(pane, el))) return false;
  const from = pane.scrollTop;
  pane.scrollTo({ top: toTop ? 0 : from + 0.9 * pane.clientHeight, behavior: "instant" });
  return pane.scrollTop !== from;
}
