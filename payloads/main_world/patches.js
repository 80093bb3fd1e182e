// Runs in the page's own world. Every built-in that our scripts replace, and every event that they intercept,
// goes through here, so that all of it can be undone when a session detaches from a tab. The page may replace
// built-ins later, so those used here are captured first, and no iterator is used.

/** A function that runs in place of a built-in, given that built-in, the receiver and the arguments.
 * @typedef {(native: Function, self: any, args: any[]) => any} Around */

/** Returns the functions that install patches, and those that remove and reinstall all of them. */
export function createPatches() {
  const { apply, defineProperty, getOwnPropertyDescriptor } = Reflect;
  const { Proxy } = window;
  const { addEventListener, removeEventListener } = EventTarget.prototype;
  /** @type {Record<string, any>} */
  const patches = { __proto__: null };
  let count = 0;
  let isOn = true;

  /** Installs a patch, and records how to remove it.
   * @param {() => void} install @param {() => void} remove */
  function add(install, remove) {
    patches[count++] = { install, remove };
    install();
  }

  /** Replaces a method, a getter or a setter with a proxy that calls `around`. A proxy still prints as native
   * code.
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
    /** This is null while the property holds neither our proxy nor a wrapper of it. @type {Function | null} */
    let proxy = null;
    /** Puts a proxy that calls `around` in the property, or reactivates the one that is there. */
    function install() {
      handler.apply = around;
      if (proxy || typeof (native = read()) !== "function") return;
      write((proxy = /** @type {Function} */ (new Proxy(native, handler))));
    }
    /** Stops the proxy from calling `around`, and restores the native function if the page has not
     * replaced the proxy. */
    function remove() {
      // The page may have kept the proxy, or wrapped it. With no trap, it only passes calls on.
      delete handler.apply;
      if (proxy && read() === proxy && write(native)) proxy = null;
    }
    if (owner) add(install, remove);
  }

  return {
    wrapProperty,
    /** Wraps a method. @param {any} owner @param {string} name @param {Around} around */
    wrap: (owner, name, around) => wrapProperty(owner, name, "value", around),
    /** Listens in the capturing phase.
     * @param {EventTarget} target @param {string} type @param {(event: any) => unknown} listener */
    intercept: (target, type, listener) =>
      add(
        () => apply(addEventListener, target, [type, listener, true]),
        () => apply(removeEventListener, target, [type, listener, true]),
      ),
    /** Has a listener called when the patches are removed. @param {() => void} listener */
    onRemoval: (listener) => add(() => {}, listener),
    isOn: () => isOn,
    /** Restores every built-in that has been wrapped. */
    removeAll() {
      // The last comes off first, since a built-in may have been wrapped twice.
      if (isOn) for (let at = count - 1; at >= 0; at--) patches[at].remove();
      isOn = false;
    },
    /** Wraps the built-ins again after `removeAll`. */
    reinstall() {
      if (!isOn) for (let at = 0; at < count; at++) patches[at].install();
      isOn = true;
    },
  };
}
