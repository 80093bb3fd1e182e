// Keeps track of input that closing the browser would lose.
import { focusedElement } from "../dom/flat_tree.js";
import { lifetime, store } from "../dom/store.js";
import { valueOf } from "../semantics/editors.js";

const options = { capture: true, signal: lifetime };

/** Stops tracking the edited fields that pass `test`. @param {(field: Element) => boolean} test */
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

// Playwright or a person may have typed before this script was first run in the document.
// `store.channel` is empty only on that first run.
if (!store.channel && navigator.userActivation.hasBeenActive) {
  for (const field of document.querySelectorAll(":user-valid, :user-invalid")) store.edited.add(field);
  // A field matches those selectors only once it has lost the focus.
  const field = focusedElement();
  const isField = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  if (isField && field.value !== field.defaultValue) store.edited.add(field);
}

/** Returns whether a field has been edited and its form has not been submitted or reset since. */
export function hasUnsentInput() {
  return [...store.edited].some(
    (field) => field.isConnected && (field instanceof HTMLSelectElement || valueOf(field).trim()),
  );
}

/** Returns whether a `beforeunload` listener would ask before the page is left. Many listeners guard nothing,
 * or only while there are changes, so it runs them to find out. */
export function objectsToUnloading() {
  // Only this kind of event has a text for its `returnValue`, and it has no constructor.
  const event = document.createEvent("BeforeUnloadEvent");
  event.initEvent("beforeunload", false, true);
  return !dispatchEvent(event) || event.returnValue !== "";
}
