// Reads an element afresh, for `expect`.
import { closest, focusedElement } from "../dom/flat_tree.js";
import { isVisible } from "../paint/tree.js";
import { mention } from "../snapshot/mention.js";
import { Printer, describe } from "../snapshot/print.js";
import { fold } from "../text/folding.js";
import { mask } from "../text/mask.js";
import { controlsIn } from "../text/parts.js";
import { identityOf } from "../trace/evidence.js";
import { walk } from "../walk/walk.js";
import { clickTargetsOf } from "./aim.js";

const MAX_CHARACTERS = 200_000;

/** Returns an element's current visibility, states and content, and which of `texts` it contains. An empty
 * string in `texts` matches only an element with no content.
 * @param {Element} el @param {string[]} texts @returns {Api.Observed} */
export function observe(el, texts) {
  const { lines } = walk([el]);
  const control = controlsIn(lines).find((candidate) => candidate.el === el);
  const textPrinter = new Printer({ text: true });
  const states = [...(control?.states ?? [])];
  if (closest(focusedElement(), (outer) => outer === el)) states.push(["focused", true]);
  const { text, element } = control ? describe(control) : mention(el);
  /** @param {string} whole */
  const maskAndTruncate = (whole) => mask(whole).slice(0, MAX_CHARACTERS).toWellFormed();
  const content = maskAndTruncate(lines.map((line) => textPrinter.text(line, Infinity, null)).join(" "));
  return {
    text,
    element,
    visible: isVisible(el) || clickTargetsOf(el).length > 0,
    states: Object.fromEntries(
      states.map(([name, value]) => [name, value === true ? "" : maskAndTruncate(`${value}`)]),
    ),
    content,
    textsHeld: texts.filter((sought) => (sought ? fold(content).includes(fold(sought)) : !content)),
    identity: identityOf(el),
  };
}
