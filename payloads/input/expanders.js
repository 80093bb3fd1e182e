// Finds the part of a tree node, a section or a menu that opens and shuts it.
import { closest, contains, matches, parentOf, styleOf } from "../dom/flat_tree.js";
import { PRESS, store } from "../dom/store.js";
import { boxesOf, onOneLine, textNodesIn } from "../matching/pieces.js";
import { recordAround } from "../matching/scopes.js";
import { isVisible } from "../paint/tree.js";
import { hasAddress, isWholePage } from "../refs/records.js";
import { expandedState } from "../semantics/states.js";
import { keyOf } from "../snapshot/last_shown.js";
import { mention } from "../snapshot/mention.js";
import { WORDY } from "../text/grammar.js";
import { readPage } from "../walk/page.js";

const HAS_EXPANDED_STATE = "[aria-expanded], summary";
const TREE_NODE = "[role=treeitem], [role=row], tr, li";
// "ocl" is the class of jsTree's open and close icon.
const EXPANDER_WORD = /expand|collaps|toggl|switcher|arrow|chevron|caret|twist|disclos|ocl/i;
const OTHER_CONTROL =
  "input, label, [role=checkbox], [class*=checkbox i], [class*=drag i], [class*=indent i]";

/** Returns whether a click on `el` would follow a link, or submit or reset a form. @param {Element} el */
export function leadsAway(el) {
  const control = closest(el, (outer) => matches(outer, "a, button, input"));
  if (!control || matches(control, "[aria-haspopup], [aria-expanded]")) return false;
  const { type, form } = /** @type {HTMLButtonElement} */ (control);
  return (
    hasAddress(control) || (!!form && control.hasAttribute("type") && /^(?:submit|reset|image)$/.test(type))
  );
}

/** Returns the descendants of `row` that match `selector`, apart from those in nested rows.
 * @param {Element} row @param {string} selector */
function ownParts(row, selector) {
  return [...row.querySelectorAll(selector)].filter(
    (part) => closest(part, (outer) => outer === row || matches(outer, `${TREE_NODE}, [role=group]`)) === row,
  );
}

/** Returns the element whose state says whether `el` is expanded: `el` itself, the element that it is the
 * title of, or a part of `el` or of its row. Returns null if there is none.
 * @param {Element} el */
function stateOwnerOf(el) {
  const row = recordAround(el);
  const around = closest(
    el,
    (outer) =>
      expandedState(outer) !== null || outer === row || matches(outer, TREE_NODE) || isWholePage(outer),
  );
  if (around && expandedState(around) !== null) {
    const [title] = textNodesIn(around).filter(({ data }) => WORDY.test(data));
    if (around === el || matches(around, `button, summary, ${TREE_NODE}`) || contains(el, title))
      return around;
  }
  for (const holder of [el, parentOf(el), row]) {
    const withState =
      holder && !isWholePage(holder)
        ? ownParts(holder, HAS_EXPANDED_STATE).filter((candidate) => isVisible(candidate))
        : [];
    const [part] =
      withState.length === 1
        ? withState
        : withState.filter((candidate) => !matches(candidate, "[aria-haspopup]"));
    // A menu button in the row has `aria-expanded` too, but that is the state of its menu and not of the row.
    const isRowsMenu = part && holder !== el && matches(part, "[aria-haspopup]");
    if (
      part &&
      !isRowsMenu &&
      expandedState(part) !== null &&
      (holder === el || onOneLine(part.getBoundingClientRect(), el.getBoundingClientRect()))
    )
      return part;
  }
  return null;
}

/** Returns the small icon beside a row's title that expands the row, or null. @param {Element} row */
function expanderIn(row) {
  const title = textNodesIn(row).find(({ data }) => WORDY.test(data));
  const [line] = title ? boxesOf(title) : [];
  if (!line) return null;
  const icons = ownParts(row, "*").filter((part) => {
    const box = part.getBoundingClientRect();
    if (!box.width || box.width > 60 || !onOneLine(box, line) || !isVisible(part)) return false;
    return (
      !textNodesIn(part).some(({ data }) => WORDY.test(data)) &&
      !closest(part, (outer) => contains(row, outer) && outer !== row && matches(outer, OTHER_CONTROL))
    );
  });
  /** @param {Element} part */
  const looksLikeExpander = (part) =>
    matches(part, HAS_EXPANDED_STATE) ||
    /^[▸▶►▹▷▾▼▿▽›❯⌄>+−-]$/.test(part.textContent.trim()) ||
    EXPANDER_WORD.test(
      ["class", "aria-label", "title", "data-testid"].map((name) => part.getAttribute(name)).join(" "),
    );
  /** Returns whether `part` comes before the title, and has a press listener or looks clickable.
   * @param {Element} part */
  function isClickableBeforeTitle(part) {
    const { left, right } = part.getBoundingClientRect();
    const isBefore = styleOf(row).direction === "rtl" ? left >= line.right - 1 : right <= line.left + 1;
    const isClickable =
      (store.listeners.get(part) ?? 0) & PRESS ||
      matches(part, "svg, button") ||
      styleOf(part).cursor !== styleOf(row).cursor;
    return isBefore && !!isClickable;
  }
  return icons.find(looksLikeExpander) ?? icons.find(isClickableBeforeTitle) ?? null;
}

/** Reads the page, and returns its number of lines and the keys of the lines that follow `el`.
 * @param {Element} el */
function linesAfter(el) {
  const { lines } = readPage();
  const own = lines.findIndex(({ sources }) => sources.some((source) => contains(el, source)));
  /** @param {Node} source */
  const wraps = (source) =>
    source instanceof Element && contains(source, el) && source.textContent === el.textContent;
  // An element with no line of its own is on that of the innermost control around it.
  const at = own < 0 ? lines.findLastIndex(({ sources }) => sources.some(wraps)) : own;
  return { count: lines.length, following: lines.slice(at + 1).map(keyOf) };
}

/** The page's lines before the step. They are recorded only if no element states whether the target is
 * expanded.
 * @type {ReturnType<typeof linesAfter> | null} */
let linesBefore = null;

/** Returns whether `el` is expanded, and the ways in which the broker can toggle it. `owner` is the element
 * that has the expanded state, and `sign` is the number of the icon that toggles it, or 0.
 * @param {Element} el @returns {Api.Expandable} */
export function planExpansion(el) {
  const owner = stateOwnerOf(el);
  const row = owner ?? recordAround(el) ?? (el.childElementCount ? el : (parentOf(el) ?? el));
  const sign = isWholePage(row) || matches(row, "button, summary, [role=button]") ? null : expanderIn(row);
  const isLeaf = !owner && !sign && !!closest(el, (outer) => outer.role === "treeitem");
  const isField = matches(el, "input, select, textarea");
  linesBefore = owner ? null : linesAfter(el);
  return {
    owner: owner && mention(owner),
    isOpen: owner && expandedState(owner),
    sign: sign ? mention(sign).element[0] : 0,
    takesArrows: !!owner && matches(owner, "[role=treeitem], [role=row]"),
    takesClick: owner ? !hasAddress(owner) || !sign : !isLeaf && !isField && !leadsAway(el),
    hasPopup: !!owner && matches(owner, "[aria-haspopup], [role=combobox]"),
  };
}

/** Returns whether `el` is expanded. If it has no such state, the answer depends on whether the step has
 * added or removed lines, and is null if it has done neither.
 * @param {Element} el */
export function isExpanded(el) {
  if (!linesBefore) return expandedState(el);
  const [was, now] = [linesBefore, linesAfter(el)];
  // If the same line still follows `el`, go by the number of lines. Otherwise `el` has expanded if that line
  // was pushed down, and has collapsed if it is gone.
  if (was.following[0] === now.following[0]) return now.count === was.count ? null : now.count > was.count;
  return !was.following.length || now.following.includes(was.following[0]);
}
