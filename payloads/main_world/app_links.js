// Full Chromium asks whether to open an app, and its prompt then swallows all input to the tab.

const APP_SCHEME = /^(?!(?:https?|about|blob|data|javascript|file|filesystem|chrome[\w-]*):)([\w+.-]+):/;

/** Gives a function that names the scheme which the current action asked for, if any.
 * @param {import("./causes.js").Hooks} hooks */
export function refuseAppLinks({ intercept, action }) {
  const match = RegExp.prototype.exec.bind(APP_SCHEME);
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
