// Tells apart a pair of arrows that would otherwise have one name, or none.
import { parentOf } from "../dom/flat_tree.js";
import { WORDY } from "../text/grammar.js";
import { figureIn } from "./outlines.js";
import { elementsIn, pseudoShapesOf, shapeOf } from "./shapes.js";

const DIRECTION = /(?:^| )(?:up|down|left|right)(?= |$)/g;

/** Returns a string that records how an element and its icon are rotated, and which of their borders are
 * drawn. @param {Element} el */
function orientationOf(el) {
  return [el, ...elementsIn(el)]
    .map(shapeOf)
    .flatMap((shape) => [shape, ...pseudoShapesOf(shape)])
    .map(({ style }) => [
      // Drop the matrix's last two values, which are its translation.
      style.transform.replace(/(?:, [^,]+){2}$/, ""),
      style.rotate,
      style.scale,
      style.borderWidth,
      style.backgroundPosition,
    ])
    .join();
}

/** Returns which way each of two arrows points, or else which side each is on. Returns null if they are no
 * such pair. @param {Control[]} pair */
function directionsOf(pair) {
  const [first, second] = pair.map(({ el }) => el.getBoundingClientRect());
  if (Math.abs(first.top - second.top) > 2 || Math.abs(first.width - second.width) > 2) return null;
  const drawn = pair.map(({ el }) => figureIn(el));
  if (drawn.includes("left") && drawn.includes("right")) return drawn;
  const between = new Range();
  between.setStartAfter(pair[0].el);
  between.setEndBefore(pair[1].el);
  const flanksText = WORDY.test(`${between}`);
  const isArrow = /arrow|chevron|caret|angle/.test(pair[0].name);
  const isTurned = (flanksText || isArrow) && orientationOf(pair[0].el) !== orientationOf(pair[1].el);
  if (!isTurned && !(flanksText && isArrow)) return null;
  return first.left < second.left ? ["left", "right"] : ["right", "left"];
}

/** Adds "left" or "right" to the names of sibling arrows that share a name.
 * @param {Control[]} controls the controls that show no text, and whose names are guessed or empty */
export function nameArrows(controls) {
  /** Returns a control's parent, or its grandparent if the parent wraps nothing else, as a list's item often
   * does. @param {Control} control */
  const holderOf = ({ el }) => {
    const parent = parentOf(el);
    return parent?.childElementCount === 1 ? parentOf(parent) : parent;
  };
  for (const siblings of Map.groupBy(controls, holderOf).values()) {
    for (const namesakes of Map.groupBy(siblings, ({ name }) => name).values()) {
      const pair = [namesakes[0], namesakes[namesakes.length - 1]];
      const directions =
        namesakes.length === 2
          ? directionsOf(pair)
          : namesakes.map(({ el }) => (namesakes.length > 2 && namesakes.length < 7 ? figureIn(el) : ""));
      if (!directions?.includes("left") || !directions.includes("right")) continue;
      namesakes.forEach((control, at) => {
        if (directions[at] !== "left" && directions[at] !== "right") return;
        if (!control.name) control.states.push(["guessed", true]);
        control.name = `${control.name.replace(DIRECTION, "").trim() || "arrow"} ${directions[at]}`;
      });
    }
  }
}
