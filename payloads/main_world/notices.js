// Runs in the page's own world, and tells the broker what Chromium has no event for: that the page
// has used the clipboard, asked for a permission or a passkey, or made a request that no action caused.
// broker/page/tabs/event_router.py listens.

/** `binding` is the function that the broker has put on the window.
 * @typedef {{binding: string, isHeadless: boolean, hasPasskeys: boolean}} Settings */

/** Hooks the clipboard, passkeys and permission requests, so that each use is reported to the broker.
 * `follow` makes the current action wait briefly for a promise. `hasPasskeys` says that the session has a
 * virtual authenticator. It returns the function that sends a notice, if the broker listens.
 * @param {Settings} settings @param {import("./causes.js").Hooks} hooks
 * @returns {((notice: string) => void) | undefined} */
export function reportToBroker({ binding, isHeadless, hasPasskeys }, { wrap, intercept, follow }) {
  const { apply } = Reflect;
  const { DOMException, Promise, navigator } = window;
  const { then } = Promise.prototype;
  const notifyBroker = Reflect.get(window, binding);
  Reflect.deleteProperty(window, binding);
  if (!notifyBroker) return;

  const clipboard = window.Clipboard?.prototype;
  for (const name of ["writeText", "write"]) {
    wrap(clipboard, name, (native, self, args) =>
      follow(apply(then, apply(native, self, args), [() => void notifyBroker("copied")])),
    );
  }
  // The clipboard may hold a secret, so a page reads it only in answer to a click or a key.
  for (const name of ["readText", "read"]) {
    wrap(clipboard, name, (native, self, args) =>
      navigator.userActivation.isActive
        ? follow(apply(native, self, args))
        : Promise.reject(new DOMException("Read permission denied.", "NotAllowedError")),
    );
  }
  /** Reports a copy or a cut. With nothing selected, only the page's own handler can have copied anything.
   * @param {Event} event */
  const noteCopy = (event) =>
    event.isTrusted && notifyBroker(`${getSelection()}` ? "copied" : "maybe copied");
  for (const type of ["copy", "cut"]) intercept(window, type, noteCopy);

  for (const name of ["create", "get"]) {
    wrap(window.CredentialsContainer?.prototype, name, (native, self, args) => {
      // A conditional request only offers passkeys in a field's menu, and is meant to wait.
      if (!args[0]?.publicKey || args[0].mediation === "conditional") return apply(native, self, args);
      if (hasPasskeys) return follow(apply(native, self, args));
      notifyBroker("passkey");
      if (!isHeadless) return apply(native, self, args);
      return Promise.reject(new DOMException("There is no authenticator.", "NotAllowedError"));
    });
  }

  /** Wraps a method so that each call reports the permissions that it needs, and the action waits for its
   * result. @param {any} owner @param {string} name @param {(wanted: any) => string} permissions */
  function reportPermissionRequests(owner, name, permissions) {
    wrap(owner, name, (native, self, args) => {
      notifyBroker(permissions(args[0]));
      const answer = apply(native, self, args);
      return answer instanceof Promise ? follow(answer) : answer;
    });
  }
  /** @param {MediaStreamConstraints | undefined} constraints */
  const devicePermissions = (constraints) =>
    `${constraints?.video ? "camera" : ""} ${constraints?.audio ? "microphone" : ""}`;
  // The headless shell ignores permissions for its fake camera and microphone, so enforce them here.
  // Otherwise the owner is false, and `wrap` does nothing.
  wrap(isHeadless && window.MediaDevices?.prototype, "getUserMedia", async (native, self, args) => {
    for (const name of /** @type {PermissionName[]} */ (
      devicePermissions(args[0]).split(" ").filter(Boolean)
    )) {
      if ((await navigator.permissions.query({ name })).state !== "granted")
        throw new DOMException("Permission denied", "NotAllowedError");
    }
    return apply(native, self, args);
  });
  reportPermissionRequests(window.Notification, "requestPermission", () => "notifications");
  reportPermissionRequests(window.PushManager?.prototype, "subscribe", () => "notifications");
  reportPermissionRequests(window.Geolocation?.prototype, "getCurrentPosition", () => "geolocation");
  reportPermissionRequests(window.Geolocation?.prototype, "watchPosition", () => "geolocation");
  reportPermissionRequests(window.MediaDevices?.prototype, "getUserMedia", devicePermissions);
  reportPermissionRequests(Navigator.prototype, "getUserMedia", devicePermissions);
  reportPermissionRequests(Navigator.prototype, "requestMIDIAccess", () => "midi");
  reportPermissionRequests(Reflect.get(window, "IdleDetector"), "requestPermission", () => "idle-detection");
  reportPermissionRequests(window, "queryLocalFonts", () => "local-fonts");
  reportPermissionRequests(window, "getScreenDetails", () => "window-management");
  return notifyBroker;
}
