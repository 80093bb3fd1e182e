// Blocks links that open another app, such as `mailto:`. Full Chromium would show a prompt, which then
// swallows all input to the tab.

const APP_SCHEME = /^(?!(?:https?|about|blob|data|javascript|file|filesystem|chrome[\w-]*):)([\w+.-]+):/;

/** Cancels each navigation to an app's scheme. Returns a function that names the scheme which the current
 * action asked for, if any. @param {import("./causes.js").Hooks} hooks */
export function refuseAppLinks({ intercept, action }) {
  const match = RegExp.prototype.exec.bind(APP_SCHEME);
  // This is the last scheme that was blocked. `epoch` is the serial number of the action at that time.
  let app = { scheme: "", epoch: -1 };
  if (window.navigation) {
    intercept(navigation, "navigate", (/** @type {NavigateEvent} */ event) => {
      const scheme = match(event.destination.url);
      if (!scheme) return;
      event.preventDefault();
      app = { scheme: scheme[1], epoch: action.epoch() };
    });
  }
  return () => (app.epoch === action.epoch() ? app.scheme : "");
}
