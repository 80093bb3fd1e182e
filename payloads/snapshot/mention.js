// Describes a single element, as outcomes and errors name it.
import { ARIA, attributeFlags } from "../dom/attributes.js";
import { closest, matches, unclobbered } from "../dom/flat_tree.js";
import { Refusal, store } from "../dom/store.js";
import { currentNumber, numberFor } from "../refs/numbers.js";
import { controlOnPage } from "../refs/twins.js";
import { INTERACTIVE, isField } from "../semantics/kinds.js";
import { ariaName, textOf } from "../semantics/names.js";
import { statesOf } from "../semantics/states.js";
import { head, tidy } from "../text/grammar.js";
import { controlsIn } from "../text/parts.js";
import { walk } from "../walk/walk.js";
import { rememberState } from "./last_shown.js";
import { describe } from "./print.js";

/** Returns the element that was given `number`, even if it has left the page. Throws if it no longer
 * exists.
 * @param {number} number */
export function nodeOf(number) {
  const el = store.entries.get(number)?.ref.deref();
  if (!el) throw new Refusal("NOT_HERE", { number });
  return el;
}

/** Returns the kind, name and states of any element, using its recorded name if it has a number.
 * @param {Element} el @returns {Control} */
function controlFor(el) {
  const onPage = controlOnPage(el);
  if (onPage) numberFor(onPage);
  const entry = store.entryOf.get(el);
  // An element that is no control is named by its text, which may have changed since it was numbered.
  const isPlain = el.isConnected && entry?.kind === el.localName && !onPage && !matches(el, INTERACTIVE);
  // An entry is `retired` once the page has reused its node for another record, so its name no longer
  // applies.
  if (entry && !entry.retired && !isPlain && (!el.isConnected || currentNumber(el))) {
    const { kind, name } = entry;
    // Setting the ARIA bit makes `statesOf` read the aria-* states. A form is wrapped by `unclobbered`, since
    // its fields' names can shadow its properties.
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

/** Returns a short description of `el`, such as `[3]<button>Save />`, as text and as data. It gives the
 * element a number if it has none.
 * @param {Element} el @param {boolean} withStates
 * @param {boolean} shouldRemember whether the next diff can then leave those states out */
export function mention(el, withStates = false, shouldRemember = withStates) {
  const control = controlFor(el);
  if (shouldRemember) rememberState(control);
  if (!withStates) control.states = control.states.filter(([name]) => name === "guessed");
  return describe(control);
}

/** Describes what covers `target`, given the element that a pointer hits there. It names the dialog or fixed
 * layer around that element, as a person would.
 * @param {Element} hit @param {Element} target */
export function mentionCover(hit, target) {
  /** @param {(el: Element) => unknown} test */
  const around = (test) => closest(hit, (el) => !el.contains(target) && test(el));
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
