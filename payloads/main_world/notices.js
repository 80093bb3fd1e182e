// Runs in the page's own world, and tells the broker what Chromium has no event for: that the page
// has used the clipboard, or asked for a permission or a passkey.
// broker/page/browser_state.py listens.

/** `binding` is the function that the broker has put on the window.
 * @typedef {{binding: string, isHeadless: boolean, hasPasskeys: boolean}} Settings */

/** @param {Settings} settings @param {import("./causes.js").Hooks} hooks */
export function giveNotices({ binding, isHeadless, hasPasskeys }, { wrap, intercept, follow }) {
  const { apply } = Reflect;
  const { DOMException, Promise, navigator } = window;
  const { then } = Promise.prototype;
  const tell = Reflect.get(window, binding);
  Reflect.deleteProperty(window, binding);
  if (!tell) return;

  const clipboard = window.Clipboard?.prototype;
  for (const name of ["writeText", "write"]) {
    wrap(clipboard, name, (native, self, args) =>
      follow(apply(then, apply(native, self, args), [() => void tell("copied")])),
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
  /** With nothing selected, only the page's own handler can have copied anything. @param {Event} event */
  const noteCopy = (event) => event.isTrusted && tell(`${getSelection()}` ? "copied" : "maybe copied");
  for (const type of ["copy", "cut"]) intercept(window, type, noteCopy);

  for (const name of ["create", "get"]) {
    wrap(window.CredentialsContainer?.prototype, name, (native, self, args) => {
      // A conditional request only offers passkeys in a field's menu, and is meant to wait.
      if (!args[0]?.publicKey || args[0].mediation === "conditional") return apply(native, self, args);
      if (hasPasskeys) return follow(apply(native, self, args));
      tell("passkey");
      if (!isHeadless) return apply(native, self, args);
      return Promise.reject(new DOMException("There is no authenticator.", "NotAllowedError"));
    });
  }

  /** @param {any} owner @param {string} name @param {(wanted: any) => string} permissions */
  function asks(owner, name, permissions) {
    wrap(owner, name, (native, self, args) => {
      tell(permissions(args[0]));
      const answer = apply(native, self, args);
      return answer instanceof Promise ? follow(answer) : answer;
    });
  }
  /** @param {MediaStreamConstraints | undefined} wanted */
  const devices = (wanted) => `${wanted?.video ? "camera" : ""} ${wanted?.audio ? "microphone" : ""}`;
  // The headless shell gives its test devices to every page or to none, whatever is granted.
  wrap(isHeadless && window.MediaDevices?.prototype, "getUserMedia", async (native, self, args) => {
    for (const name of /** @type {PermissionName[]} */ (devices(args[0]).split(" ").filter(Boolean))) {
      if ((await navigator.permissions.query({ name })).state !== "granted")
        throw new DOMException("Permission denied", "NotAllowedError");
    }
    return apply(native, self, args);
  });
  asks(window.Notification, "requestPermission", () => "notifications");
  asks(window.PushManager?.prototype, "subscribe", () => "notifications");
  asks(window.Geolocation?.prototype, "getCurrentPosition", () => "geolocation");
  asks(window.Geolocation?.prototype, "watchPosition", () => "geolocation");
  asks(window.MediaDevices?.prototype, "getUserMedia", devices);
  asks(Navigator.prototype, "getUserMedia", devices);
  asks(Navigator.prototype, "requestMIDIAccess", () => "midi");
  asks(Reflect.get(window, "IdleDetector"), "requestPermission", () => "idle-detection");
  asks(window, "queryLocalFonts", () => "local-fonts");
  asks(window, "getScreenDetails", () => "window-management");
}
