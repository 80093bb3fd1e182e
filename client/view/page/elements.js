// Finds and fills the view's own elements. Whatever comes from a session is only ever set as text.

/** Returns the element with an id. It is typed as an input, which has every property that the view uses.
 * @param {string} id */
export const $ = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @param {string} tag @param {object} properties */
export const create = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** Sets an element's text if it differs, since a screen reader announces each change.
 * @param {string} id @param {string} text */
export function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

/** The items that each list was last filled with, as JSON, by the list's id. @type {Map<string, string>} */
const filledWith = new Map();

/** Replaces the children of an element with one `tag` for each item. It does nothing if the items are
 * unchanged, since a click may be under way on one.
 * @param {string} id @param {string} tag
 * @param {{text: string, current?: boolean, className?: string, click?: () => unknown}[]} items */
export function fillList(id, tag, items) {
  const key = JSON.stringify(items);
  if (filledWith.get(id) === key) return;
  filledWith.set(id, key);
  const children = items.map(({ text, current, className = "", click }) =>
    create(tag, { textContent: text, ariaCurrent: !!current, className, onclick: click }),
  );
  $(id).replaceChildren(...children);
}

/** Calls `handle` when the form with this id is submitted, in place of the browser's own submission.
 * @param {string} id @param {() => unknown} handle */
export function onSubmit(id, handle) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}
