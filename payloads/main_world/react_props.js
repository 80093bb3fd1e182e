// Runs in the page's own world, the only one that can see React's props, and tells the isolated world which
// elements have handlers. The question is an event on `performance`, which both worlds see, with React's root
// as its `relatedTarget`. The answer is another event, with JSON as its `detail`. The page may replace
// built-ins later, so those used here are captured first, and no iterator is used.

/** Starts to answer each question about a React root with the handlers in it. @param {string} channel */
export function answerForProps(channel) {
  // The bits of `store.listeners`.
  const [PRESS, DROP] = [1, 4];
  const { apply, getOwnPropertyDescriptor } = Reflect;
  const { CustomEvent, performance } = window;
  const { keys } = Object;
  const { stringify } = JSON;
  const { startsWith } = String.prototype;
  const { querySelectorAll } = Element.prototype;
  const { addEventListener, dispatchEvent } = EventTarget.prototype;
  const relatedTarget = /** @type {Function} */ (
    getOwnPropertyDescriptor(FocusEvent.prototype, "relatedTarget")?.get
  );

  /** Returns the first of an element's own keys that begins with `prefix`, or "".
   * @param {any} el @param {string} prefix */
  function keyOf(el, prefix) {
    const names = keys(el);
    for (let at = 0; at < names.length; at++) if (apply(startsWith, names[at], [prefix])) return names[at];
    return "";
  }

  /** Returns the listener bits of the elements in a root, by index, or null if the root is not React's.
   * @param {Element} root */
  function handlersIn(root) {
    if (!keyOf(root, "__react") && !keyOf(root, "_react")) return null;
    /** @type {Record<string, any>} */
    const found = { __proto__: null };
    /** @type {any} */
    const elements = apply(querySelectorAll, root, ["*"]);
    let key = "";
    for (let at = 0, el; (el = elements[at]); at++) {
      if (!el[key]) key = keyOf(el, "__reactProps$") || key;
      const props = el[key];
      if (!props) continue;
      const pressed =
        props.onClick ||
        props.onContextMenu ||
        props.onDoubleClick ||
        props.onMouseDown ||
        props.onPointerDown;
      const bits = (pressed ? PRESS : 0) | (props.onDrop ? DROP : 0);
      if (bits) found[at] = bits;
    }
    return found;
  }

  apply(addEventListener, performance, [
    `${channel}#`,
    (/** @type {Event} */ question) => {
      const detail = stringify(handlersIn(apply(relatedTarget, question, [])));
      apply(dispatchEvent, performance, [new CustomEvent(`${channel}!`, { detail })]);
    },
  ]);
}
