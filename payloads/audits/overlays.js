// Reads the error overlays of development servers, whose errors never reach the console.
import { head, tidy } from "../text/grammar.js";
import { mask } from "../text/mask.js";

/** Each overlay's tag or id, with a selector for its parts that say what is wrong and where. */
const OVERLAYS = [
  ["vite-error-overlay", ".message-body, .file"],
  ["nextjs-portal", "#nextjs__container_errors_desc, [data-nextjs-terminal] pre"],
  ["#webpack-dev-server-client-overlay", "#webpack-dev-server-client-overlay-div"],
];
let lastText = "";

/** Returns the text of the page's error overlay, or "" if there is none or it is unchanged since the last
 * call. */
export function newOverlay() {
  const previousText = lastText;
  lastText = "";
  for (const [name, parts] of OVERLAYS) {
    const el =
      name[0] === "#" ? document.getElementById(name.slice(1)) : document.getElementsByTagName(name)[0];
    const root = el instanceof HTMLIFrameElement ? el.contentDocument : el?.shadowRoot;
    lastText ||= tidy(Array.from(root?.querySelectorAll(parts) ?? [], (part) => part.textContent).join(" "));
  }
  return lastText === previousText ? "" : head(mask(lastText), 1000);
}
