// Notes the shadow roots that scripts attach, since no other world hears of a closed one.

/** Hooks the calls that make shadow roots. Returns functions that count them and report new closed ones.
 * @param {import("./causes.js").Hooks} hooks */
export function watchShadowRoots({ wrap }) {
  const { apply } = Reflect;
  const { WeakRef } = window;
  const { deref } = WeakRef.prototype;
  const isConnected = /** @type {Function} */ (
    Object.getOwnPropertyDescriptor(Node.prototype, "isConnected")?.get
  );
  /** These are the hosts of closed roots that the broker has not been told of. @type {Record<string, any>} */
  const closedHosts = { __proto__: null };
  let [serial, attached] = [0, 0];
  wrap(Element.prototype, "attachShadow", (native, self, args) => {
    const root = apply(native, self, args);
    attached++;
    if (root.mode === "closed") closedHosts[serial++] = new WeakRef(self);
    return root;
  });
  // HTML may declare closed shadow roots, so assume that each such call has made one.
  for (const owner of [Element.prototype, ShadowRoot.prototype]) {
    wrap(owner, "setHTMLUnsafe", (native, self, args) => {
      const result = apply(native, self, args);
      closedHosts[serial++] = new WeakRef(self);
      return result;
    });
  }
  return {
    count: () => attached,
    /** Returns whether a closed root has come into the document since this was last asked. */
    takeClosed() {
      let found = false;
      for (const key in closedHosts) {
        const host = apply(deref, closedHosts[key], []);
        if (host && !apply(isConnected, host, [])) continue;
        found ||= !!host;
        delete closedHosts[key];
      }
      return found;
    },
  };
}
