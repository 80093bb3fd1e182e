// Follows the work that the browser does for a page in the background, which is neither a timer nor a request.

const CRYPTO = "decrypt deriveBits deriveKey digest encrypt generateKey importKey sign unwrapKey verify";

/** Wraps the APIs for crypto, blobs, image decoding, WebAssembly, IndexedDB and view transitions. `follow`
 * makes the action that called one wait briefly for its promise.
 * @param {import("./causes.js").Hooks} hooks */
export function followBackgroundTasks({ wrap, follow }) {
  const { apply } = Reflect;
  const { Promise } = window;
  const { then } = Promise.prototype;
  const { addEventListener } = EventTarget.prototype;

  /** Wraps methods so that the action waits for the promises that they return.
   * @param {any} owner @param {string} names methods that return a promise */
  function followResults(owner, names) {
    for (const name of names.split(" "))
      wrap(owner, name, (native, self, args) => follow(apply(native, self, args), name));
  }
  followResults(window.SubtleCrypto?.prototype, CRYPTO);
  followResults(Blob.prototype, "arrayBuffer text");
  followResults(HTMLImageElement.prototype, "decode");
  followResults(window, "createImageBitmap");
  followResults(window.WebAssembly, "compile compileStreaming instantiate instantiateStreaming");

  /** Wraps methods so that the action waits until `onEnd` calls `end`.
   * @param {object} owner @param {string} names
   * @param {(result: any, self: any, end: (value: unknown) => void) => void} onEnd */
  function followCalls(owner, names, onEnd) {
    for (const name of names.split(" "))
      wrap(owner, name, (native, self, args) => {
        const result = apply(native, self, args);
        follow(new Promise((end) => onEnd(result, self, end)), name);
        return result;
      });
  }
  /** @param {EventTarget} target @param {string} type @param {Function} listener */
  const once = (target, type, listener) => apply(addEventListener, target, [type, listener, { once: true }]);
  followCalls(IDBFactory.prototype, "open", (request, _, end) => {
    once(request, "success", end);
    once(request, "error", end);
  });
  followCalls(IDBDatabase.prototype, "transaction", (transaction, _, end) => {
    once(transaction, "complete", end);
    once(transaction, "abort", end);
  });
  followCalls(FileReader.prototype, "readAsArrayBuffer readAsDataURL readAsText", (_, reader, end) =>
    once(reader, "loadend", end),
  );
  followCalls(Document.prototype, "startViewTransition", (transition, _, end) =>
    apply(then, transition.finished, [end, end]),
  );
}
