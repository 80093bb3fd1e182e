// The element that a step is about, and how outcomes and errors name it.
import { ARIA, attributeFlags } from "../dom/attributes.js";
import { closest, matches, unclobbered } from "../dom/flat_tree.js";
import { Refusal, store } from "../dom/store.js";
import { currentNumber, numberFor } from "../refs/numbers.js";
import { controlOnPage } from "../refs/twins.js";
import { isField } from "../semantics/kinds.js";
import { ariaName, textOf } from "../semantics/names.js";
import { statesOf } from "../semantics/states.js";
import { head, tidy } from "../text/grammar.js";
import { controlsIn } from "../text/parts.js";
import { walk } from "../walk/walk.js";
import { rememberState } from "./last_shown.js";
import { describe } from "./print.js";

/** The node that was given `number`, whatever has become of it. @param {number} number */
export function nodeOf(number) {
  const el = store.entries.get(number)?.ref.deref();
  if (!el) throw new Refusal("NOT_HERE", { number });
  return el;
}

/** @param {Element} el @returns {Control} */
function controlFor(el) {
  const onPage = controlOnPage(el);
  if (onPage) numberFor(onPage);
  const entry = store.entryOf.get(el);
  if (entry && !entry.retired && (!el.isConnected || currentNumber(el))) {
    const { kind, name } = entry;
    const states = statesOf(
      el,
      kind,
      name,
      isField(el.localName, kind),
      attributeFlags(el instanceof HTMLFormElement ? unclobbered(el) : el) | ARIA,
    );
    return { el, kind, name, states: entry.guessed ? [...states, ["guessed", true]] : states };
  }
  const found = controlsIn(walk([el]).lines).find((control) => control.el === el);
  const kind = el.localName.replace(/[^a-z\d-]/g, "");
  return (
    found ?? {
      el,
      kind,
      name: head(ariaName(el) || textOf(el) || (el instanceof HTMLImageElement ? el.alt : ""), 200),
      states: [],
    }
  );
}

/** @param {Element} el @param {boolean} withStates
 * @param {boolean} isTold whether the next changes can then leave those states out */
export function mention(el, withStates = false, isTold = withStates) {
  const control = controlFor(el);
  if (isTold) rememberState(control);
  if (!withStates) control.states = control.states.filter(([name]) => name === "guessed");
  return describe(control);
}

/** What a person would say is in the way, given the element that a pointer hits.
 * @param {Element} hit @param {Element} wanted */
export function mentionCover(hit, wanted) {
  /** @param {(el: Element) => unknown} test */
  const around = (test) => closest(hit, (el) => !el.contains(wanted) && test(el));
  const cover =
    around((el) => matches(el, "dialog, [role=dialog], [role=alertdialog]")) ??
    around((el) => /fixed|sticky/.test(getComputedStyle(el).position)) ??
    around(currentNumber) ??
    hit;
  if (currentNumber(cover)) return mention(cover).text;
  const text = ariaName(cover) || tidy(/** @type {HTMLElement} */ (cover).innerText);
  const kind = matches(cover, "dialog, [role$=dialog]") ? "dialog" : "overlay";
  return describe({ el: cover, kind, name: head(text, 200), states: [] }, 80).text;
}
