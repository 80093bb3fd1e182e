// The numbers that the browser draws but tells no script: those of list items, and CSS counters.
import { childrenOf, closest, parentOf, styleOf, unclobbered } from "./flat_tree.js";
import { COUNTED, GENERATED, mayHave } from "./stylesheets.js";

const NUMERALS = Object.entries({ m: 1000, cm: 900, d: 500, cd: 400, c: 100, xc: 90, l: 50, xl: 40 }).concat(
  Object.entries({ x: 10, ix: 9, v: 5, iv: 4, i: 1 }),
);
const ALPHABETS = { alpha: "abcdefghijklmnopqrstuvwxyz", greek: "αβγδεζηθικλμνξοπρστυφχψω" };
const MAX_DEPTH = 1000;

/** @type {Map<Element, number>} */
let ordinals = new Map();
/** By pseudo-element: the values of each counter there, outermost first.
 * @type {Record<string, Map<Element, Map<string, number[]>>> | null} */
let counted = null;

/** Styles can change with no trace in the DOM, so each walk counts afresh. */
export function forgetCounts() {
  ordinals = new Map();
  counted = null;
}

/** A number in a counter style. One that is not known here is written in digits.
 * @param {number} n @param {string} style */
export function formatCount(n, style) {
  if (/^(?:none|disc|circle|square|disclosure-\w+)$/.test(style)) return "";
  if (style === "decimal-leading-zero") return `${n}`.padStart(2, "0");
  const [, size, system] = /^(lower|upper)-(roman|alpha|latin|greek)$/.exec(style) ?? [];
  if (!system || n < 1 || n > 3999) return `${n}`;
  let text = "";
  if (system === "roman") {
    for (const [numeral, worth] of NUMERALS) for (; n >= worth; n -= worth) text += numeral;
  } else {
    const letters = ALPHABETS[system === "greek" ? system : "alpha"];
    for (; n > 0; n = Math.floor((n - 1) / letters.length)) text = letters[(n - 1) % letters.length] + text;
  }
  return size === "upper" ? text.toUpperCase() : text;
}

/** @param {Element} el */
const isList = (el) => /^(?:ol|ul|menu)$/.test(el.localName);

/** @param {Element} parent @param {Element[]} items */
function itemsIn(parent, items = []) {
  for (const node of parent.localName === "ol" ? parent.children : childrenOf(parent)) {
    if (!(node instanceof Element) || isList(node)) continue;
    const { display } = styleOf(node);
    if (display.includes("list-item")) items.push(node);
    else if (display !== "none") itemsIn(node, items);
  }
  return items;
}

/** The place of an item in its list. @param {Element} item */
export function ordinalOf(item) {
  const parent = parentOf(item);
  if (parent && !ordinals.has(item)) {
    const list = /** @type {HTMLOListElement} */ (closest(parent, isList) ?? parent);
    const items = itemsIn(list);
    const step = list.reversed ? -1 : 1;
    let next = list.hasAttribute("start") ? (list.start ?? 1) : list.reversed ? items.length : 1;
    for (const one of items) {
      const given = one.localName === "li" ? parseInt(one.getAttribute("value") ?? "") : NaN;
      if (!Number.isNaN(given)) next = given;
      ordinals.set(one, next);
      next += step;
    }
  }
  return ordinals.get(item) ?? 1;
}

/** @param {string} value of counter-reset, counter-increment or counter-set */
function changesIn(value) {
  return [...value.matchAll(/(\S+) (-?\d+)/g)].map(([, name, amount]) => ({ name, amount: +amount }));
}

/** Follows every counter through the document. A counter lasts until its maker's parent ends. */
function countAll() {
  /** @type {NonNullable<typeof counted>} */
  const found = { "::marker": new Map(), "::before": new Map(), "::after": new Map() };
  /** @type {Map<string, {owner: Element | null, value: number}[]>} */
  const stacks = new Map();
  /** @param {string} name @param {Element | null} owner @param {boolean} fresh */
  function counter(name, owner, fresh) {
    const stack = stacks.get(name) ?? [];
    stacks.set(name, stack);
    if (!stack.length || (fresh && stack[stack.length - 1].owner !== owner)) stack.push({ owner, value: 0 });
    return stack[stack.length - 1];
  }
  /** @param {CSSStyleDeclaration} style @param {Element | null} owner */
  function apply(style, owner) {
    for (const { name, amount } of changesIn(style.counterReset)) counter(name, owner, true).value = amount;
    for (const { name, amount } of changesIn(style.counterIncrement))
      counter(name, owner, false).value += amount;
    for (const { name, amount } of changesIn(style.counterSet)) counter(name, owner, false).value = amount;
  }
  /** @param {Element} el @param {string} side */
  function visitPseudo(el, side) {
    const style = getComputedStyle(el, side);
    if (/^(?:none|normal)$/.test(style.content) || style.display === "none") return;
    apply(style, el);
    const values = stacks.entries().map(([name, stack]) => [name, stack.map(({ value }) => value)]);
    found[side].set(el, new Map(/** @type {Iterable<[string, number[]]>} */ (values)));
  }
  /** @param {Element} el @param {Element | null} parent @param {number} depth */
  function visit(el, parent, depth) {
    if (depth > MAX_DEPTH || styleOf(el).display === "none") return;
    const bits = mayHave(el instanceof HTMLFormElement ? unclobbered(el) : el);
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

/** The values of a counter at a pseudo-element, outermost first.
 * @param {Element} el @param {string} side @param {string} name */
export function counterAt(el, side, name) {
  if (name !== "list-item") {
    const values = (counted ??= countAll())[side].get(el)?.get(name);
    return values?.length ? values : [0];
  }
  const values = [];
  for (let /** @type {Element | null} */ item = el; item; item = parentOf(item)) {
    if (styleOf(item).display.includes("list-item")) values.unshift(ordinalOf(item));
  }
  return values.length ? values : [0];
}
