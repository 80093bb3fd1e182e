// Reads an element afresh, for `expect`.
import { closest, focusedElement } from "../dom/flat_tree.js";
import { isVisible } from "../dom/visibility.js";
import { mention } from "../snapshot/mention.js";
import { Printer, describe } from "../snapshot/print.js";
import { mask } from "../text/mask.js";
import { controlsIn } from "../text/parts.js";
import { identityOf } from "../trace/evidence.js";
import { walk } from "../walk/walk.js";
import { surfacesOf } from "./aim.js";

const MOST_CHARACTERS = 200_000;

/** @param {Element} el @returns {Api.Observed} */
export function observe(el) {
  const { lines } = walk([el]);
  const control = controlsIn(lines).find((one) => one.el === el);
  const plain = new Printer({ text: true });
  const states = [...(control?.states ?? [])];
  if (closest(focusedElement(), (outer) => outer === el)) states.push(["focused", true]);
  const { text, element } = control ? describe(control) : mention(el);
  /** @param {string} whole */
  const sent = (whole) => mask(whole).slice(0, MOST_CHARACTERS).toWellFormed();
  return {
    text,
    element,
    visible: isVisible(el) || surfacesOf(el).length > 0,
    states: Object.fromEntries(states.map(([name, value]) => [name, value === true ? "" : sent(`${value}`)])),
    content: sent(lines.map((line) => plain.text(line, Infinity, null)).join(" ")),
    identity: identityOf(el),
  };
}
