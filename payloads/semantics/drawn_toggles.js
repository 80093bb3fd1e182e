// Says whether a control that declares no state is drawn as a toggle, and whether that is on.
import { matches } from "../dom/flat_tree.js";
import { switchStateIn } from "./drawn_switches.js";
import { tickStateIn } from "./drawn_tick_boxes.js";
import { withTransitionsFinished, elementsIn, fillOf, isShown, pseudoShapesOf, shapeOf } from "./shapes.js";
import { classWordsOf, hasLabel, isOnInMarkup, stateWordsOf } from "./state_words.js";

/** @typedef {import("./shapes.js").Shape} Shape */
/** @typedef {{kind: "switch" | "checkbox" | "radio", isOn: boolean}} Toggle */

const [MAX_WIDTH_PIXELS, MAX_HEIGHT_PIXELS] = [128, 64];
const MAX_PARTS = 12;
// Once this many controls with the same markup have proved not to be toggles, the rest are not measured.
const MAX_MISSES = 8;
const DECLARES_STATE =
  "[aria-checked], [aria-pressed], [aria-selected], [aria-expanded], [aria-haspopup], summary, input";

/** The elements whose markup has named a checked state. They stay toggles after that class or attribute is
 * removed. @type {WeakSet<Element>} */
const onceChecked = new WeakSet();
/** A cache of each control's verdict, and of how often controls of each description were no toggles. A
 * reading asks about a control more than once, and a long list has the same control many times. The cache
 * lasts only until the page can run again.
 * @type {{verdicts: Map<Element, Toggle | null>, misses: Map<string, number>} | null} */
let readingCache = null;

/** Returns the small shapes in a control that hold none of its label. @param {Element} el */
function shapesIn(el) {
  const shapes = hasLabel(el) ? pseudoShapesOf(shapeOf(el)) : [];
  const parts = [el];
  for (const part of parts) {
    if (!hasLabel(part)) {
      const shape = shapeOf(part);
      if (!isShown(shape)) continue;
      shapes.push(shape, ...pseudoShapesOf(shape));
    }
    if (part.firstElementChild && !(part instanceof SVGElement))
      parts.push(...elementsIn(part).slice(0, MAX_PARTS - parts.length));
  }
  return shapes.filter(
    (shape) =>
      shape.width <= MAX_WIDTH_PIXELS &&
      shape.height <= MAX_HEIGHT_PIXELS &&
      (!shape.isPseudo || isShown(shape)),
  );
}

/** Returns the switch, checkbox or radio button that these shapes draw, or null.
 * @param {Element} el @param {Shape[]} shapes @returns {Toggle | null} */
function toggleIn(el, shapes) {
  const isOn = switchStateIn(el, shapes);
  if (isOn !== null) return { kind: "switch", isOn };
  const isTicked = tickStateIn(el, shapes);
  if (isTicked === null) return null;
  const isRadio = classWordsOf(el, ...shapes.map((shape) => shape.el)).some((words) =>
    words.includes("radio"),
  );
  return { kind: isRadio ? "radio" : "checkbox", isOn: isTicked };
}

/** Returns a checkbox if a control has a ballot box sign, or markup that says or once said that it is
 * checked. @param {Element} el @returns {Toggle | null} */
function toggleByMarkup(el) {
  const sign = /^\s*([☐☑])/.exec(el.textContent)?.[1];
  if (sign) return { kind: "checkbox", isOn: sign === "☑" };
  const mayBeNamed = /checked/i.test(el.className) || matches(el, "[data-checked], [data-state]");
  const isNamed =
    mayBeNamed &&
    (stateWordsOf(el).some((word) => word.endsWith("checked")) ||
      matches(el, "[data-state=on], [data-state=off]"));
  if (isNamed) onceChecked.add(el);
  return onceChecked.has(el) ? { kind: "checkbox", isOn: !!isOnInMarkup(el) } : null;
}

/** Returns the toggle that a control's shapes draw once its transitions have ended, or null.
 * @param {Element} el @returns {Toggle | null} */
function toggleByShape(el) {
  const shapes = shapesIn(el);
  const isPainted = shapes.some(
    ({ style }) => fillOf(style) || style.borderWidth !== "0px" || style.boxShadow !== "none",
  );
  return isPainted
    ? withTransitionsFinished(el, (isMoving) => toggleIn(el, isMoving ? shapesIn(el) : shapes))
    : null;
}

/** Returns the kind and state of the toggle that a control is drawn as. Returns null if it is none, or if it
 * declares its state. @param {Element} el a control that holds no other @returns {Toggle | null} */
export function drawnToggle(el) {
  if (!(el instanceof HTMLElement) || el instanceof HTMLFormElement || matches(el, DECLARES_STATE))
    return null;
  if (!readingCache) queueMicrotask(() => (readingCache = null));
  const { verdicts, misses } = (readingCache ??= { verdicts: new Map(), misses: new Map() });
  let toggle = verdicts.get(el);
  if (toggle !== undefined) return toggle;
  const description = [el.parentElement, el, el.firstElementChild]
    .map((part) => `${part?.localName} ${part?.getAttribute("class")} ${part?.getAttribute("style")}`)
    .join();
  const missed = misses.get(description) ?? 0;
  toggle = missed < MAX_MISSES ? toggleByShape(el) : null;
  misses.set(description, toggle ? -Infinity : missed + 1);
  verdicts.set(el, (toggle ??= toggleByMarkup(el)));
  return toggle;
}
