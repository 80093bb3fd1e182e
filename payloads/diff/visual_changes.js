// What an action changed in the picture without changing any text: a class that draws a tick, an
// icon, a canvas, a scroll. What the pointer and the focus draw is not counted.
import { activity, onChange, trees } from "../dom/activity.js";
import { closest, focusedElement, matches, parentOf } from "../dom/flat_tree.js";
import { onDrawing } from "../dom/main_world_link.js";
import { lifetime } from "../dom/store.js";
import { isVisible } from "../dom/visibility.js";

const MOST_NOTED = 200;
const PASSING = /hover|focus|ripple|pressed|wave/i;
// These draw something by themselves; any other attribute needs a rule that mentions it.
const DRAWING =
  /^(?:style|src|srcset|href|xlink:href|width|height|hidden|open|value|poster|color|bgcolor|dir)$/;
const STEADY_MS = 1000;

/** What each changed attribute held before the action. @type {Map<Element, Map<string, string | null>>} */
let attributes = new Map();
/** Elements that have come, gone from the element given, been drawn on or scrolled.
 * @type {Map<Element, Element | null>} */
let others = new Map();
/** When each was last scrolled or animated with no action under way. @type {WeakMap<object, number>} */
const restless = new WeakMap();
let armedAt = 0;
/** @type {Element | null} */
let pickerBefore = null;

/** The field whose list or picker the browser itself is showing. */
function openPicker() {
  const el = focusedElement();
  return el && matches(el, ":is(select, input):is(:open)") ? el : null;
}

/** @param {Element} el @param {Element | null} formerParent */
function noteOther(el, formerParent = null) {
  if (others.size < MOST_NOTED) others.set(el, formerParent);
}

onChange(({ type, target, attributeName, oldValue, addedNodes, removedNodes }, author) => {
  if (author !== "action" || !activity.armed) return;
  const holder = target instanceof ShadowRoot ? target.host : target;
  if (!(holder instanceof Element)) return;
  if (type === "attributes" && attributeName && attributes.size < MOST_NOTED) {
    const before = attributes.get(holder) ?? new Map();
    if (!before.has(attributeName)) before.set(attributeName, oldValue);
    attributes.set(holder, before);
  }
  for (const node of addedNodes) if (node instanceof Element) noteOther(node);
  for (const node of removedNodes) {
    // One that the action itself had added leaves nothing changed.
    if (node instanceof Element && !others.delete(node)) noteOther(node, holder);
  }
});

onDrawing((canvas) => activity.armed && noteOther(canvas));

for (const type of ["scroll", "play", "pause"]) {
  addEventListener(
    type,
    ({ target }) => {
      const el = target instanceof Element ? target : document.documentElement;
      if (!activity.armed) restless.set(el, performance.now());
      else if (armedAt - (restless.get(el) ?? -Infinity) > STEADY_MS && !scrolledByUs(el)) noteOther(el);
    },
    { capture: true, passive: true, signal: lifetime },
  );
}

/** The fields that a form has found invalid. The browser puts a bubble on the one that it focuses.
 * @type {Set<EventTarget | null>} */
const refused = new Set();

/** @param {Event} event */
function noteRefusal({ isTrusted, target }) {
  if (isTrusted && activity.armed) refused.add(target);
}

/** Where each scroller was when the action began. @type {WeakMap<Element, string>} */
let positions = new WeakMap();

/** @param {Element} el */
const positionOf = (el) => `${el.scrollLeft},${el.scrollTop}`;

/** Aiming scrolls just before the action begins, and the event for that comes just after.
 * @param {Element} el */
function scrolledByUs(el) {
  return positions.get(el) === positionOf(el);
}

/** For when an action begins. @param {Element | null} target what has been scrolled into view */
export function watchLooks(target) {
  if (!activity.armed) {
    [attributes, others, pickerBefore] = [new Map(), new Map(), openPicker()];
    refused.clear();
  }
  for (const root of trees())
    root.addEventListener("invalid", noteRefusal, { capture: true, signal: lifetime });
  armedAt = performance.now();
  positions = new WeakMap();
  for (let el = target; el; el = parentOf(el)) positions.set(el, positionOf(el));
  positions.set(document.documentElement, positionOf(document.documentElement));
}

/** @param {Animation} animation one that the action started */
export function noteAnimation(animation) {
  const { effect } = animation;
  // A transition follows from a change that is judged by itself, or from the pointer.
  if (animation instanceof CSSTransition || animation instanceof CSSAnimation) return;
  if (
    effect instanceof KeyframeEffect &&
    effect.target &&
    /forwards|both/.test(effect.getTiming().fill ?? "")
  )
    noteOther(effect.target);
}

/** @param {CSSRuleList} rules @returns {string} */
function selectorsIn(rules) {
  let all = "";
  for (const rule of /** @type {Iterable<CSSStyleRule & CSSImportRule>} */ (rules)) {
    const inner = rule.cssRules ?? rule.styleSheet?.cssRules;
    all += `${rule.selectorText ?? ""}\n${inner ? selectorsIn(inner) : ""}`;
  }
  return all;
}

/** Every selector of the page, or null if some sheet cannot be read. */
function allSelectors() {
  try {
    const sheets = trees().flatMap((root) => [...root.styleSheets, ...root.adoptedStyleSheets]);
    return [...new Set(sheets)].map((sheet) => selectorsIn(sheet.cssRules)).join("");
  } catch (error) {
    if (error instanceof DOMException) return null;
    throw error;
  }
}

/** @param {Element} el @param {string} name @param {string | null} before
 * @param {(piece: string) => boolean} isStyled whether some selector has this in it */
function draws(el, name, before, isStyled) {
  const now = Element.prototype.getAttribute.call(el, name);
  if (now === before || PASSING.test(name) || (name === "style" && (now || "") === (before || "")))
    return false;
  if (name !== "class")
    return (
      (DRAWING.test(name) && (name !== "href" || el instanceof SVGElement)) ||
      (el instanceof SVGElement && !/^(?:aria|data)-/.test(name)) ||
      isStyled(`[${name}`)
    );
  const [had, has] = [before, now].map((list) => new Set(list?.match(/\S+/g)));
  const changed = [...had.symmetricDifference(has)].filter((token) => !PASSING.test(token));
  return changed.some((token) => isStyled(`.${CSS.escape(token)}`) || isStyled("[class"));
}

/** @param {Element} el */
const isPassing = (el) => !!closest(el, (outer) => matches(outer, "[class*=ripple i], [class*=wave i]"));

/** An element whose look the action has changed, if there is one. */
export function redrawnElement() {
  const picker = openPicker();
  if (picker !== pickerBefore) return picker ?? pickerBefore;
  if (refused.size && refused.has(focusedElement())) return focusedElement();
  /** @type {string | null | undefined} */
  let selectors;
  /** @param {string} piece */
  const isStyled = (piece) =>
    (selectors === undefined ? (selectors = allSelectors()) : selectors)?.includes(piece) ?? true;
  for (const [el, before] of attributes) {
    // It may be by this very change that it is no longer seen.
    const around = el.isConnected && (parentOf(el) ?? el);
    if (!around || isPassing(el) || !(isVisible(around) || isVisible(el))) continue;
    if ([...before].some(([name, value]) => draws(el, name, value, isStyled))) return el;
  }
  for (const [el, formerParent] of others) {
    if (matches(el, "script, template, link, meta, title, head") || isPassing(el)) continue;
    if (matches(el, "style")) return document.documentElement;
    const place = formerParent && !el.isConnected ? formerParent : el;
    const { width, height } = Element.prototype.getBoundingClientRect.call(place);
    if (place.isConnected && width && height && isVisible(place)) return place;
  }
  return null;
}
