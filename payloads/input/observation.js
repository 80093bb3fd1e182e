// Reads an element afresh, for `expect`.
import { closest, focusedElement } from "../dom/flat_tree.js";
import { isVisible } from "../dom/visibility.js";
import { mention } from "../snapshot/mention.js";
import { Printer, describe } from "../snapshot/print.js";
import { fold } from "../text/folding.js";
import { mask } from "../text/mask.js";
import { controlsIn } from "../text/parts.js";
import { identityOf } from "../trace/evidence.js";
import { walk } from "../walk/walk.js";
import { surfacesOf } from "./aim.js";

const MOST_CHARACTERS = 200_000;

/** @param {Element} el @param {string[]} texts @returns {Api.Observed} */
export function observe(el, texts) {
  const { lines } = walk([el]);
  const control = controlsIn(lines).find((one) => one.el === el);
  const plain = new Printer({ text: true });
  const states = [...(control?.states ?? [])];
  if (closest(focusedElement(), (outer) => outer === el)) states.push(["focused", true]);
  const { text, element } = control ? describe(control) : mention(el);
  /** @param {string} whole */
  const sent = (whole) => mask(whole).slice(0, MOST_CHARACTERS).toWellFormed();
  const content = sent(lines.map((line) => plain.text(line, Infinity, null)).join(" "));
  return {
    text,
    element,
    visible: isVisible(el) || surfacesOf(el).length > 0,
    states: Object.fromEntries(states.map(([name, value]) => [name, value === true ? "" : sent(`${value}`)])),
    content,
    textsHeld: texts.filter((one) => (one ? fold(content).includes(fold(one)) : !content)),
    identity: identityOf(el),
  };
}
