// Finds what a style sheet does on hover: the menus that it opens, and the panes that it lets scroll.
import { matches, parentElementOf, styleOf } from "./flat_tree.js";
import { store } from "./store.js";
import { readSheets } from "./stylesheets.js";

/** The selectors of a hovered element and of the menu that it shows.
 * @typedef {{trigger: string, menu: string}} Reveal */

/** @type {WeakMap<CSSStyleRule[], Reveal[]>} */
const revealsByRules = new WeakMap();

/** Adds to `reveals` the selectors of each rule that may show one element while another is hovered.
 * @param {CSSStyleRule[]} rules @param {Reveal[]} reveals */
function collectReveals(rules, reveals) {
  for (const rule of rules) {
    const { display, visibility, opacity, maxHeight, height, left, position } = rule.style;
    if (!(
      (display && display !== "none") ||
      visibility === "visible" ||
      +opacity > 0 ||
      maxHeight ||
      height ||
      left ||
      position
    )) {
      continue;
    }
    for (const selector of rule.selectorText.split(/,(?![^(]*\))/)) {
      // Split a selector such as `.nav li:hover > ul` into `.nav li` and ` > ul`.
      const [, trigger, rest] = /^\s*(.*[^\s>+~(]):hover([^\s>+~]*[\s>+~].*)$/.exec(selector) ?? [];
      if (trigger && !rest.includes("::") && CSS.supports(`selector(${trigger})`)) {
        reveals.push({ trigger, menu: trigger + rest });
      }
    }
  }
}

/** Returns the trigger and menu selectors in a sheet's rules, from a cache.
 * @param {CSSStyleRule[]} rules the `:hover` rules of one sheet */
function revealsOf(rules) {
  let reveals = revealsByRules.get(rules);
  if (!reveals) {
    revealsByRules.set(rules, (reveals = []));
    collectReveals(rules, reveals);
  }
  return reveals;
}

/** Returns the nearest ancestor of a menu, or previous sibling of it or of an ancestor, that matches
 * `selector`. @param {Element} menu @param {string} selector */
function triggerOf(menu, selector) {
  for (let /** @type {Element | null} */ el = menu; el; el = parentElementOf(el)) {
    if (el !== menu && matches(el, selector)) return el;
    if (el.previousElementSibling && matches(el.previousElementSibling, selector))
      return el.previousElementSibling;
  }
  return null;
}

/** These are the hidden elements that a rule shows on hover. @type {WeakSet<Element>} */
const hoverMenus = new WeakSet();

/** Returns whether `markHoverTriggers` has found that a rule shows this element on hover.
 * @param {Element} el */
export const isHoverMenu = (el) => hoverMenus.has(el);

/** Returns whether an element keeps its space in its row, but is shifted off the page until the row is
 * hovered. @param {Element} el */
export function isPushedAsideUntilHover(el) {
  const { position, left } = styleOf(el);
  return hoverMenus.has(el) && position === "relative" && left !== "0px";
}

/** Records which of these hidden elements a rule shows on hover, and adds their triggers to the store.
 * @param {Element[]} hidden */
export function markHoverTriggers(hidden) {
  const menus = hidden.filter((el) => el.firstChild);
  for (const [root, candidates] of Map.groupBy(menus, (el) => /** @type {Document} */ (el.getRootNode()))) {
    const reveals = readSheets(root).flatMap(revealsOf);
    const anyMenu = reveals.map(({ menu }) => menu).join(",");
    for (const el of anyMenu ? candidates : []) {
      const reveal = matches(el, anyMenu) && reveals.find(({ menu }) => matches(el, menu));
      const trigger = reveal && triggerOf(el, reveal.trigger);
      if (!trigger) continue;
      hoverMenus.add(el);
      if (!isPushedAsideUntilHover(el)) store.hoverTriggers.add(trigger);
    }
  }
}

/** For one sheet's `:hover` rules, the selectors of the elements that they let scroll.
 * @type {WeakMap<CSSStyleRule[], string[]>} */
const scrollersByRules = new WeakMap();

/** Returns the selectors of the elements that these rules let scroll, as they match without the pointer.
 * @param {CSSStyleRule[]} rules the `:hover` rules of one sheet */
function scrollersOf(rules) {
  let selectors = scrollersByRules.get(rules);
  if (!selectors) {
    // The `&` of a nested rule would match any element.
    selectors = rules
      .filter(({ style, selectorText }) => /auto|scroll/.test(style.overflowY) && !selectorText.includes("&"))
      .map(({ selectorText }) => `:is(${selectorText.replace(/(?<!\\):hover/g, ":is(*)")})`);
    scrollersByRules.set(rules, selectors);
  }
  return selectors;
}

/** Returns whether a rule gives an element a vertical scrollbar on hover. @param {Element} el */
export function scrollsOnHover(el) {
  const sheets = readSheets(/** @type {Document} */ (Node.prototype.getRootNode.call(el)));
  return sheets.flatMap(scrollersOf).some((selector) => matches(el, selector));
}
