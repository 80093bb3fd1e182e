// Finds the current step of a stepper by how its steps are drawn: done, current, and still to come.
import { Box } from "../paint/box.js";
import { colorOf } from "../paint/colors.js";
import { rectOf } from "../paint/regions.js";
import { contrastOf } from "./prominence.js";
import { fillOf, isColorful } from "./shapes.js";

const MAX_STEPS = 12;
const MAX_PARTS = 16;
const STEP_CLASS = /(?<![a-z])(?:step(?:s|per)?|wizard)(?![a-z])|Step(?![a-z])/;

/** Returns whether these are called steps, or stand in a row and count up. @param {Box[]} members */
export function areSteps(members) {
  const [first, last] = [members[0], members[members.length - 1]];
  if (members.length > MAX_STEPS) return false;
  if (STEP_CLASS.test(`${first.classes} ${first.parent?.classes}`)) return true;
  // A step that is done often has a tick in place of its number.
  const isNumberedInOrder = members.every((member, at) => {
    const number = parseInt(member.firstText()?.data ?? "");
    return number === at + 1 || (!number && member !== last);
  });
  return isNumberedInOrder && Math.abs(rectOf(first.real).top - rectOf(last.real).top) < 8;
}

/** Returns a step's colours as a key, the weight of its label, and a score for how prominent it is.
 * @param {Box} step */
function lookOf(step) {
  /** @type {Box[]} */
  const parts = [];
  for (const stack = [step]; stack.length && parts.length < MAX_PARTS;) {
    const part = /** @type {Box} */ (stack.pop());
    if (part.isSeen) parts.push(part);
    stack.push(...part.boxes().reverse());
  }
  const label =
    parts.find(({ children }) =>
      children.some(
        (child) => !(child instanceof Box) && /\p{L}/u.test(typeof child === "string" ? child : child.data),
      ),
    ) ?? step;
  const marker = parts.find(({ real, style }) => {
    const { width, height } = rectOf(real);
    return width > 8 && Math.abs(width - height) <= 4 && (fillOf(style) || style.borderWidth !== "0px");
  });
  const style = marker?.style ?? getComputedStyle(step.real, "::before");
  const colors = [label.style.color, step.style.backgroundColor, style.backgroundColor, style.borderTopColor];
  const color = colorOf(label.style.color);
  const strength =
    contrastOf(color, label) * +step.style.opacity + 255 * colors.map(colorOf).filter(isColorful).length;
  return { key: `${colors} ${step.style.opacity}`, weight: +label.style.fontWeight, strength };
}

/** Returns the index of the current step, or -1 if their looks do not tell. @param {Box[]} steps */
export function currentStep(steps) {
  const looks = steps.map(lookOf);
  const maxWeight = Math.max(...looks.map(({ weight }) => weight));
  const bold = [...looks.keys()].filter((at) => looks[at].weight === maxWeight);
  if (bold.length === 1) return bold[0];
  // Find where each run of steps with the same colours begins. Three runs are done, current and to come.
  const starts = [...looks.keys()].filter((at) => looks[at].key !== looks[at - 1]?.key);
  if (starts.length === 3) return starts[2] - starts[1] === 1 ? starts[1] : -1;
  if (starts.length !== 2) return -1;
  // With two runs, the current step is known only if it is alone at one end, and is the more prominent.
  const [before, after] = starts.map((at) => looks[at].strength);
  if (starts[1] === 1 && before > after) return 0;
  return starts[1] === steps.length - 1 && after >= before ? starts[1] : -1;
}
