// Finds the triggers of menus that a style sheet opens on hover.
import { matches, parentElementOf } from "./flat_tree.js";
import { noteChangeIn } from "./steadiness.js";
import { store } from "./store.js";
import { readSheets } from "./stylesheets.js";

/** @typedef {{trigger: string, menu: string}} Reveal */

/** @type {WeakMap<CSSStyleRule[], Reveal[]>} */
const scanned = new WeakMap();

/** @param {CSSStyleRule[]} rules @param {Reveal[]} reveals */
function scan(rules, reveals) {
  for (const rule of rules) {
    const { display, visibility, opacity, maxHeight, height, left } = rule.style;
    if (!(
      (display && display !== "none") ||
      visibility === "visible" ||
      +opacity > 0 ||
      maxHeight ||
      height ||
      left
    )) {
      continue;
    }
    for (const selector of rule.selectorText.split(/,(?![^(]*\))/)) {
      const [, trigger, rest] = /^\s*(.*[^\s>+~(]):hover([^\s>+~]*[\s>+~].*)$/.exec(selector) ?? [];
      if (trigger && !rest.includes("::") && CSS.supports(`selector(${trigger})`)) {
        reveals.push({ trigger, menu: trigger + rest });
      }
    }
  }
}

/** @param {CSSStyleRule[]} rules one sheet's, for `:hover` */
function revealsOf(rules) {
  let reveals = scanned.get(rules);
  if (!reveals) {
    scanned.set(rules, (reveals = []));
    scan(rules, reveals);
  }
  return reveals;
}

/** @param {Element} menu @param {string} selector */
function triggerOf(menu, selector) {
  for (let /** @type {Element | null} */ el = menu; el; el = parentElementOf(el)) {
    if (el !== menu && matches(el, selector)) return el;
    if (el.previousElementSibling && matches(el.previousElementSibling, selector))
      return el.previousElementSibling;
  }
  return null;
}

/** Marks whatever would reveal one of these hidden elements, and says whether any of it is new.
 * @param {Element[]} hidden */
export function markHoverTriggers(hidden) {
  let found = false;
  const menus = hidden.filter((el) => el.firstChild);
  for (const [root, candidates] of Map.groupBy(menus, (el) => /** @type {Document} */ (el.getRootNode()))) {
    const reveals = readSheets(root).flatMap(revealsOf);
    const anyMenu = reveals.map(({ menu }) => menu).join(",");
    for (const el of anyMenu ? candidates : []) {
      const reveal = matches(el, anyMenu) && reveals.find(({ menu }) => matches(el, menu));
      const trigger = reveal && triggerOf(el, reveal.trigger);
      if (!trigger || store.hoverTriggers.has(trigger)) continue;
      store.hoverTriggers.add(trigger);
      noteChangeIn(trigger);
      found = true;
    }
  }
  return found;
}
