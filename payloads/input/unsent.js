// Keeps track of input that closing the browser would lose.
import { focusedElement } from "../dom/flat_tree.js";
import { lifetime, store } from "../dom/store.js";
import { valueOf } from "../semantics/editors.js";

const options = { capture: true, signal: lifetime };

/** @param {(field: Element) => boolean} test */
function forget(test) {
  for (const field of store.edited) if (test(field)) store.edited.delete(field);
}

addEventListener(
  "input",
  (event) => {
    forget((field) => !field.isConnected);
    const [target] = /** @type {Element[]} */ (event.composedPath());
    store.edited.add(store.closedRoots.has(target) ? (focusedElement() ?? target) : target);
  },
  options,
);

for (const type of ["submit", "reset"]) {
  addEventListener(
    type,
    ({ target }) => forget((field) => "form" in field && field.form === target),
    options,
  );
}

export function hasUnsentInput() {
  return [...store.edited].some(
    (field) => field.isConnected && (field instanceof HTMLSelectElement || valueOf(field).trim()),
  );
}
