// Runs in the page's own world. Every built-in that our scripts replace, and every event that they
// intercept, goes through here, so that all of it can be undone when a session lets go of a tab.
// As in causes.js, all that is used is captured first, and nothing is iterated.

/** @typedef {(native: Function, self: any, args: any[]) => any} Around */

export function createPatches() {
  const { apply, defineProperty, getOwnPropertyDescriptor } = Reflect;
  const { Proxy } = window;
  const { addEventListener, removeEventListener } = EventTarget.prototype;
  /** @type {Record<string, any>} */
  const patches = { __proto__: null };
  let count = 0;
  let isOn = true;

  /** @param {() => void} install @param {() => void} remove */
  function add(install, remove) {
    patches[count++] = { install, remove };
    install();
  }

  /** A proxy still prints as native code.
   * @param {any} owner @param {string} name @param {"value" | "get" | "set"} part @param {Around} around */
  function wrapProperty(owner, name, part, around) {
    const read = () => getOwnPropertyDescriptor(owner, name)?.[part];
    /** @param {Function} value */
    const write = (value) =>
      defineProperty(owner, name, /** @type {{}} */ ({ __proto__: null, [part]: value }));
    /** @type {any} */
    const handler = { __proto__: null };
    /** @type {Function} */
    let native;
    /** Is null while the property holds neither it nor a wrapper of it. @type {Function | null} */
    let proxy = null;
    function install() {
      handler.apply = around;
      if (proxy || typeof (native = read()) !== "function") return;
      write((proxy = /** @type {Function} */ (new Proxy(native, handler))));
    }
    function remove() {
      // The page may have kept the proxy, or wrapped it. With no trap, it only passes calls on.
      delete handler.apply;
      if (proxy && read() === proxy && write(native)) proxy = null;
    }
    if (owner) add(install, remove);
  }

  return {
    wrapProperty,
    /** @param {any} owner @param {string} name @param {Around} around */
    wrap: (owner, name, around) => wrapProperty(owner, name, "value", around),
    /** Listens in the capturing phase.
     * @param {EventTarget} target @param {string} type @param {(event: any) => unknown} listener */
    intercept: (target, type, listener) =>
      add(
        () => apply(addEventListener, target, [type, listener, true]),
        () => apply(removeEventListener, target, [type, listener, true]),
      ),
    /** @param {() => void} listener */
    onRemoval: (listener) => add(() => {}, listener),
    isOn: () => isOn,
    removeAll() {
      // The last comes off first, since a built-in may have been wrapped twice.
      if (isOn) for (let at = count - 1; at >= 0; at--) patches[at].remove();
      isOn = false;
    },
    reinstall() {
      if (!isOn) for (let at = 0; at < count; at++) patches[at].install();
      isOn = true;
    },
  };
}
