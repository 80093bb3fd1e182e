// Finds the part of a tree node, a section or a menu that opens and shuts it.
import { closest, contains, matches, parentOf, styleOf } from "../dom/flat_tree.js";
import { PRESS, store } from "../dom/store.js";
import { isVisible } from "../dom/visibility.js";
import { boxesOf, onOneLine, textNodesIn } from "../matching/pieces.js";
import { recordAround } from "../matching/scopes.js";
import { hasAddress, isWholePage } from "../refs/records.js";
import { expandedState } from "../semantics/states.js";
import { keyOf } from "../snapshot/last_shown.js";
import { mention } from "../snapshot/mention.js";
import { WORDY } from "../text/grammar.js";
import { readPage } from "../walk/page.js";

const STATED = "[aria-expanded], summary";
const NODE = "[role=treeitem], [role=row], tr, li";
const EXPANDER_WORD = /expand|collaps|toggl|switcher|arrow|chevron|caret|twist|disclos|ocl/i;
const OTHER_CONTROL =
  "input, label, [role=checkbox], [class*=checkbox i], [class*=drag i], [class*=indent i]";

/** Whether a click on it would leave the page or send a form. @param {Element} el */
export function leadsAway(el) {
  const control = closest(el, (outer) => matches(outer, "a, button, input"));
  if (!control || matches(control, "[aria-haspopup], [aria-expanded]")) return false;
  const { type, form } = /** @type {HTMLButtonElement} */ (control);
  return (
    hasAddress(control) || (!!form && control.hasAttribute("type") && /^(?:submit|reset|image)$/.test(type))
  );
}

/** The parts of a row, without those of the rows within it. @param {Element} row @param {string} selector */
function ownParts(row, selector) {
  return [...row.querySelectorAll(selector)].filter(
    (part) => closest(part, (outer) => outer === row || matches(outer, `${NODE}, [role=group]`)) === row,
  );
}

/** What says whether `el` is open: itself, what it is the title of, or a part of it or of its row.
 * @param {Element} el */
function ownerOf(el) {
  const row = recordAround(el);
  const around = closest(
    el,
    (outer) => expandedState(outer) !== null || outer === row || matches(outer, NODE) || isWholePage(outer),
  );
  if (around && expandedState(around) !== null) {
    const [title] = textNodesIn(around).filter(({ data }) => WORDY.test(data));
    if (around === el || matches(around, `button, summary, ${NODE}`) || contains(el, title)) return around;
  }
  for (const holder of [el, parentOf(el), row]) {
    const stated =
      holder && !isWholePage(holder) ? ownParts(holder, STATED).filter((one) => isVisible(one)) : [];
    const [part] = stated.length === 1 ? stated : stated.filter((one) => !matches(one, "[aria-haspopup]"));
    // A row's menu is not what opens the row.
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

/** The small sign on the line of a row's title that opens the row. @param {Element} row */
function expanderIn(row) {
  const title = textNodesIn(row).find(({ data }) => WORDY.test(data));
  const [line] = title ? boxesOf(title) : [];
  if (!line) return null;
  const signs = ownParts(row, "*").filter((part) => {
    const box = part.getBoundingClientRect();
    if (!box.width || box.width > 60 || !onOneLine(box, line) || !isVisible(part)) return false;
    return (
      !textNodesIn(part).some(({ data }) => WORDY.test(data)) &&
      !closest(part, (outer) => contains(row, outer) && outer !== row && matches(outer, OTHER_CONTROL))
    );
  });
  /** @param {Element} part */
  const saysSo = (part) =>
    matches(part, STATED) ||
    /^[▸▶►▹▷▾▼▿▽›❯⌄>+−-]$/.test(part.textContent.trim()) ||
    EXPANDER_WORD.test(
      ["class", "aria-label", "title", "data-testid"].map((name) => part.getAttribute(name)).join(" "),
    );
  /** @param {Element} part */
  function leads(part) {
    const { left, right } = part.getBoundingClientRect();
    const isBefore = styleOf(row).direction === "rtl" ? left >= line.right - 1 : right <= line.left + 1;
    const isPressed =
      (store.listeners.get(part) ?? 0) & PRESS ||
      matches(part, "svg, button") ||
      styleOf(part).cursor !== styleOf(row).cursor;
    return isBefore && !!isPressed;
  }
  return signs.find(saysSo) ?? signs.find(leads) ?? null;
}

/** The lines of the page, and the place of the one that follows `el`. @param {Element} el */
function linesAfter(el) {
  const { lines } = readPage();
  const at = lines.findIndex(({ sources }) =>
    sources.some(
      (source) =>
        contains(el, source) ||
        (source instanceof Element && contains(source, el) && source.textContent === el.textContent),
    ),
  );
  return { count: lines.length, following: lines.slice(at + 1).map(keyOf) };
}

/** @type {ReturnType<typeof linesAfter> | null} */
let before = null;

/** @param {Element} el @returns {Api.Expandable} */
export function planExpansion(el) {
  const owner = ownerOf(el);
  const row = owner ?? recordAround(el) ?? (el.childElementCount ? el : (parentOf(el) ?? el));
  const sign = isWholePage(row) || matches(row, "button, summary, [role=button]") ? null : expanderIn(row);
  const isLeaf = !owner && !sign && !!closest(el, (outer) => outer.role === "treeitem");
  const isField = matches(el, "input, select, textarea");
  before = owner ? null : linesAfter(el);
  return {
    owner: owner && mention(owner),
    isOpen: owner && expandedState(owner),
    sign: sign ? mention(sign).element[0] : 0,
    takesArrows: !!owner && matches(owner, "[role=treeitem], [role=row]"),
    takesClick: owner ? !hasAddress(owner) || !sign : !isLeaf && !isField && !leadsAway(el),
    hasPopup: !!owner && matches(owner, "[aria-haspopup], [role=combobox]"),
  };
}

/** Whether it is open. One that does not say is judged by whether the step has brought lines or taken
 * them away, and gives null if it has done neither. @param {Element} el */
export function isExpanded(el) {
  if (!before) return expandedState(el);
  const [was, now] = [before, linesAfter(el)];
  if (was.following[0] === now.following[0]) return now.count === was.count ? null : now.count > was.count;
  return !was.following.length || now.following.includes(was.following[0]);
}
