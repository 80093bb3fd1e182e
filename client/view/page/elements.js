// The page's own elements. Whatever comes from a session is only ever set as text.

/** Each is typed as a field, which has all that the others have. @param {string} id */
export const $ = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {Map<string, string>} */
const filledWith = new Map();

/** Leaves the list alone if it reads the same, since a click may be under way in it.
 * @param {string} id @param {string} tag
 * @param {{text: string, current?: boolean, className?: string, click?: () => unknown}[]} items */
export function fill(id, tag, items) {
  const key = JSON.stringify(items);
  if (filledWith.get(id) === key) return;
  filledWith.set(id, key);
  const made = items.map(({ text, current, className = "", click }) =>
    Object.assign(document.createElement(tag), {
      textContent: text,
      ariaCurrent: !!current,
      className,
      onclick: click,
    }),
  );
  $(id).replaceChildren(...made);
}

/** @param {string} id @param {() => unknown} handle */
export function onSubmit(id, handle) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}
