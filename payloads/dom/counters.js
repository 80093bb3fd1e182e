// Computes the numbers of list items and CSS counters, which the browser draws but does not expose to
// scripts.
import { childrenOf, closest, parentOf, styleOf, unclobbered } from "./flat_tree.js";
import { COUNTED, GENERATED, possibleStyleBits } from "./stylesheets.js";

const NUMERALS = Object.entries({ m: 1000, cm: 900, d: 500, cd: 400, c: 100, xc: 90, l: 50, xl: 40 }).concat(
  Object.entries({ x: 10, ix: 9, v: 5, iv: 4, i: 1 }),
);
const ALPHABETS = { alpha: "abcdefghijklmnopqrstuvwxyz", greek: "αβγδεζηθικλμνξοπρστυφχψω" };
const MAX_DEPTH = 1000;

/** @type {Map<Element, number>} */
let ordinals = new Map();
/** The values of each counter at each pseudo-element, outermost first.
 * @type {Record<string, Map<Element, Map<string, number[]>>> | null} */
let counterValues = null;

/** Clears the cached numbers. Styles can change with no trace in the DOM, so each walk counts afresh. */
export function forgetCounts() {
  ordinals = new Map();
  counterValues = null;
}

/** Formats a number in a CSS counter style. An unknown style is written in digits.
 * @param {number} n @param {string} style */
export function formatCount(n, style) {
  if (/^(?:none|disc|circle|square|disclosure-\w+)$/.test(style)) return "";
  if (style === "decimal-leading-zero") return `${n}`.padStart(2, "0");
  const [, letterCase, system] = /^(lower|upper)-(roman|alpha|latin|greek)$/.exec(style) ?? [];
  if (!system || n < 1 || n > 3999) return `${n}`;
  let text = "";
  if (system === "roman") {
    for (const [numeral, amount] of NUMERALS) for (; n >= amount; n -= amount) text += numeral;
  } else {
    const letters = ALPHABETS[system === "greek" ? system : "alpha"];
    for (; n > 0; n = Math.floor((n - 1) / letters.length)) text = letters[(n - 1) % letters.length] + text;
  }
  return letterCase === "upper" ? text.toUpperCase() : text;
}

/** @param {Element} el */
const isList = (el) => /^(?:ol|ul|menu)$/.test(el.localName);

/** Returns the list items in `parent`, without those of nested lists.
 * @param {Element} parent @param {Element[]} items */
function itemsIn(parent, items = []) {
  for (const node of parent.localName === "ol" ? parent.children : childrenOf(parent)) {
    if (!(node instanceof Element) || isList(node)) continue;
    const { display } = styleOf(node);
    if (display.includes("list-item")) items.push(node);
    else if (display !== "none") itemsIn(node, items);
  }
  return items;
}

/** Returns a list item's number, which follows `start`, `reversed` and `value`. @param {Element} item */
export function ordinalOf(item) {
  const parent = parentOf(item);
  if (parent && !ordinals.has(item)) {
    const list = /** @type {HTMLOListElement} */ (closest(parent, isList) ?? parent);
    const items = itemsIn(list);
    const step = list.reversed ? -1 : 1;
    let next = list.hasAttribute("start") ? (list.start ?? 1) : list.reversed ? items.length : 1;
    for (const listItem of items) {
      const given = listItem.localName === "li" ? parseInt(listItem.getAttribute("value") ?? "") : NaN;
      if (!Number.isNaN(given)) next = given;
      ordinals.set(listItem, next);
      next += step;
    }
  }
  return ordinals.get(item) ?? 1;
}

/** Parses a counter property into names and amounts.
 * @param {string} value of counter-reset, counter-increment or counter-set */
function changesIn(value) {
  return [...value.matchAll(/(\S+) (-?\d+)/g)].map(([, name, amount]) => ({ name, amount: +amount }));
}

/** Returns the values of every CSS counter at each pseudo-element of the document. A counter is in scope
 * until the end of its `owner`, the parent of the element that created it. */
function countAll() {
  /** @type {NonNullable<typeof counterValues>} */
  const found = { "::marker": new Map(), "::before": new Map(), "::after": new Map() };
  /** @type {Map<string, {owner: Element | null, value: number}[]>} */
  const stacks = new Map();
  /** Returns the innermost counter of this name. Creates it if there is none, or if a reset needs one.
   * @param {string} name @param {Element | null} owner @param {boolean} isReset */
  function counter(name, owner, isReset) {
    const stack = stacks.get(name) ?? [];
    stacks.set(name, stack);
    if (!stack.length || (isReset && stack[stack.length - 1].owner !== owner))
      stack.push({ owner, value: 0 });
    return stack[stack.length - 1];
  }
  /** Applies a style's counter resets, increments and assignments.
   * @param {CSSStyleDeclaration} style @param {Element | null} owner */
  function apply(style, owner) {
    for (const { name, amount } of changesIn(style.counterReset)) counter(name, owner, true).value = amount;
    for (const { name, amount } of changesIn(style.counterIncrement))
      counter(name, owner, false).value += amount;
    for (const { name, amount } of changesIn(style.counterSet)) counter(name, owner, false).value = amount;
  }
  /** Applies a pseudo-element's counter changes, and records the values there. `side` is its name, such as
   * "::before". @param {Element} el @param {string} side */
  function visitPseudo(el, side) {
    const style = getComputedStyle(el, side);
    if (/^(?:none|normal)$/.test(style.content) || style.display === "none") return;
    apply(style, el);
    const values = stacks.entries().map(([name, stack]) => [name, stack.map(({ value }) => value)]);
    found[side].set(el, new Map(/** @type {Iterable<[string, number[]]>} */ (values)));
  }
  /** Applies the counter changes of an element, its pseudo-elements and its descendants in order. Then ends
   * the counters that its children began.
   * @param {Element} el @param {Element | null} parent @param {number} depth */
  function visit(el, parent, depth) {
    if (depth > MAX_DEPTH || styleOf(el).display === "none") return;
    const bits = possibleStyleBits(el instanceof HTMLFormElement ? unclobbered(el) : el);
    // Skip the pseudo-elements unless some rule may give this element generated text or a counter.
    const decorated = bits & (GENERATED | COUNTED);
    if (bits & COUNTED) apply(styleOf(el), parent);
    if (decorated) for (const side of ["::marker", "::before"]) visitPseudo(el, side);
    for (const child of childrenOf(el)) if (child instanceof Element) visit(child, el, depth + 1);
    if (decorated) visitPseudo(el, "::after");
    for (const stack of stacks.values()) while (stack.at(-1)?.owner === el) stack.pop();
  }
  visit(document.documentElement, null, 0);
  return found;
}

/** Returns the values of a counter at a pseudo-element, outermost first.
 * @param {Element} el @param {string} side @param {string} name */
export function counterAt(el, side, name) {
  if (name !== "list-item") {
    const values = (counterValues ??= countAll())[side].get(el)?.get(name);
    return values?.length ? values : [0];
  }
  const values = [];
  for (let /** @type {Element | null} */ item = el; item; item = parentOf(item)) {
    if (styleOf(item).display.includes("list-item")) values.unshift(ordinalOf(item));
  }
  return values.length ? values : [0];
}
