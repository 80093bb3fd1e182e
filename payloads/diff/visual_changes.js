// Detects what an action changed on the screen without changing any text: a class that draws a tick,
// an icon, a canvas, a scroll. Hover and focus effects are not counted. `activity.armed` is true from the
// start of an action until it is reported.
import { activity, onChange, observedRoots } from "../dom/activity.js";
import { closest, focusedElement, matches, parentOf } from "../dom/flat_tree.js";
import { onDrawing } from "../dom/main_world_link.js";
import { lifetime } from "../dom/store.js";
import { isVisible } from "../paint/tree.js";

const MAX_NOTED = 200;
const TRANSIENT_STATE = /hover|focus|ripple|pressed|wave/i;
// These attributes affect rendering by themselves. Any other does so only if a selector mentions it.
const VISUAL_ATTRIBUTE =
  /^(?:style|src|srcset|href|xlink:href|width|height|hidden|open|value|poster|color|bgcolor|dir)$/;
// An element that scrolled, played or paused by itself within this time before the action is ignored.
const STEADY_MS = 1000;

/** What each changed attribute held before the action. @type {Map<Element, Map<string, string | null>>} */
let oldAttributes = new Map();
/** The elements that were added, removed, drawn on or scrolled. A removed element maps to its former
 * parent.
 * @type {Map<Element, Element | null>} */
let changedElements = new Map();
/** When each element last scrolled, played or paused while no action was under way.
 * @type {WeakMap<object, number>} */
const lastIdleEventAt = new WeakMap();
let armedAt = 0;
/** @type {Element | null} */
let pickerBefore = null;

/** Returns the field whose native list or picker is open, or null. */
function openPicker() {
  const el = focusedElement();
  return el && matches(el, ":is(select, input):is(:open)") ? el : null;
}

/** Records an element as changed, up to a limit. `formerParent` is given if it was removed.
 * @param {Element} el @param {Element | null} formerParent */
function noteChangedElement(el, formerParent = null) {
  if (changedElements.size < MAX_NOTED) changedElements.set(el, formerParent);
}

onChange(({ type, target, attributeName, oldValue, addedNodes, removedNodes }, author) => {
  if (author !== "action" || !activity.armed) return;
  const holder = target instanceof ShadowRoot ? target.host : target;
  if (!(holder instanceof Element)) return;
  if (type === "attributes" && attributeName && oldAttributes.size < MAX_NOTED) {
    const before = oldAttributes.get(holder) ?? new Map();
    if (!before.has(attributeName)) before.set(attributeName, oldValue);
    oldAttributes.set(holder, before);
  }
  for (const node of addedNodes) if (node instanceof Element) noteChangedElement(node);
  for (const node of removedNodes) {
    // Removing an element that the action itself had added leaves nothing changed.
    if (node instanceof Element && !changedElements.delete(node)) noteChangedElement(node, holder);
  }
});

onDrawing((canvas) => activity.armed && noteChangedElement(canvas));

for (const type of ["scroll", "play", "pause"]) {
  addEventListener(
    type,
    ({ target }) => {
      const el = target instanceof Element ? target : document.documentElement;
      if (!activity.armed) lastIdleEventAt.set(el, performance.now());
      else if (armedAt - (lastIdleEventAt.get(el) ?? -Infinity) > STEADY_MS && !wasScrolledByAiming(el))
        noteChangedElement(el);
    },
    { capture: true, passive: true, signal: lifetime },
  );
}

/** The fields that a form has found invalid. The browser puts a bubble on the one that it focuses.
 * @type {Set<EventTarget | null>} */
const invalidFields = new Set();

/** Records a field that the browser's form validation has rejected during an action. @param {Event} event */
function noteInvalidField({ isTrusted, target }) {
  if (isTrusted && activity.armed) invalidFields.add(target);
}

/** Where each scroller was when the action began. @type {WeakMap<Element, string>} */
let positions = new WeakMap();

/** @param {Element} el */
const positionOf = (el) => `${el.scrollLeft},${el.scrollTop}`;

/** Returns whether `el` is still where it was when the action began. Aiming scrolls just before the action
 * begins, and the event for that comes just after.
 * @param {Element} el */
function wasScrolledByAiming(el) {
  return positions.get(el) === positionOf(el);
}

/** Starts recording visual changes, as an action begins.
 * @param {Element | null} target the element that has been scrolled into view */
export function watchVisualChanges(target) {
  if (!activity.armed) {
    oldAttributes = new Map();
    changedElements = new Map();
    pickerBefore = openPicker();
    invalidFields.clear();
  }
  for (const root of observedRoots())
    root.addEventListener("invalid", noteInvalidField, { capture: true, signal: lifetime });
  armedAt = performance.now();
  positions = new WeakMap();
  for (let el = target; el; el = parentOf(el)) positions.set(el, positionOf(el));
  // After `document.open()`, a document has no element.
  if (document.documentElement) positions.set(document.documentElement, positionOf(document.documentElement));
}

/** Records the target of a scripted animation whose effect stays after it ends.
 * @param {Animation} animation an animation that the action started */
export function noteAnimation(animation) {
  const { effect } = animation;
  // CSS transitions and animations are skipped. They follow from hovering, or from a DOM change that is
  // recorded separately.
  if (animation instanceof CSSTransition || animation instanceof CSSAnimation) return;
  if (
    effect instanceof KeyframeEffect &&
    effect.target &&
    /forwards|both/.test(effect.getTiming().fill ?? "")
  )
    noteChangedElement(effect.target);
}

/** Returns the selectors of these rules and of their nested rules, one to a line.
 * @param {CSSRuleList} rules @returns {string} */
function selectorsIn(rules) {
  let all = "";
  for (const rule of /** @type {Iterable<CSSStyleRule & CSSImportRule>} */ (rules)) {
    const inner = rule.cssRules ?? rule.styleSheet?.cssRules;
    all += `${rule.selectorText ?? ""}\n${inner ? selectorsIn(inner) : ""}`;
  }
  return all;
}

/** Returns every selector of the page as one text, or null if some sheet cannot be read. */
function allSelectors() {
  try {
    const sheets = observedRoots().flatMap((root) => [...root.styleSheets, ...root.adoptedStyleSheets]);
    return [...new Set(sheets)].map((sheet) => selectorsIn(sheet.cssRules)).join("");
  } catch (error) {
    if (error instanceof DOMException) return null;
    throw error;
  }
}

/** Returns whether the change of attribute `name` from the value `before` may alter how `el` looks.
 * @param {Element} el @param {string} name @param {string | null} before
 * @param {(piece: string) => boolean} isStyled returns whether any selector contains a text */
function changesAppearance(el, name, before, isStyled) {
  const now = Element.prototype.getAttribute.call(el, name);
  if (now === before || TRANSIENT_STATE.test(name) || (name === "style" && (now || "") === (before || "")))
    return false;
  if (name !== "class")
    return (
      (VISUAL_ATTRIBUTE.test(name) && (name !== "href" || el instanceof SVGElement)) ||
      (el instanceof SVGElement && !/^(?:aria|data)-/.test(name)) ||
      isStyled(`[${name}`)
    );
  const [had, has] = [before, now].map((list) => new Set(list?.match(/\S+/g)));
  const changed = [...had.symmetricDifference(has)].filter((token) => !TRANSIENT_STATE.test(token));
  return changed.some((token) => isStyled(`.${CSS.escape(token)}`) || isStyled("[class"));
}

/** Returns whether `el` is part of a click ripple, which appears whether or not the click did anything.
 * @param {Element} el */
const isInRipple = (el) => !!closest(el, (outer) => matches(outer, "[class*=ripple i], [class*=wave i]"));

/** Returns an element whose appearance the action has changed, or null. */
export function redrawnElement() {
  const picker = openPicker();
  if (picker !== pickerBefore) return picker ?? pickerBefore;
  if (invalidFields.size && invalidFields.has(focusedElement())) return focusedElement();
  /** @type {string | null | undefined} */
  let selectors;
  /** @param {string} piece */
  const isStyled = (piece) =>
    (selectors === undefined ? (selectors = allSelectors()) : selectors)?.includes(piece) ?? true;
  for (const [el, before] of oldAttributes) {
    // This very change may have hidden the element, so a visible parent is enough.
    const around = el.isConnected && (parentOf(el) ?? el);
    if (!around || isInRipple(el) || !(isVisible(around) || isVisible(el))) continue;
    if ([...before].some(([name, value]) => changesAppearance(el, name, value, isStyled))) return el;
  }
  for (const [el, formerParent] of changedElements) {
    if (matches(el, "script, template, link, meta, title, head") || isInRipple(el)) continue;
    if (matches(el, "style")) return document.documentElement;
    const place = formerParent && !el.isConnected ? formerParent : el;
    const { width, height } = Element.prototype.getBoundingClientRect.call(place);
    if (place.isConnected && width && height && isVisible(place)) return place;
  }
  return null;
}
