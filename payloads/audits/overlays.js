// The error overlays of development servers, whose errors never reach the console.
import { head, tidy } from "../text/grammar.js";
import { mask } from "../text/mask.js";

/** By its tag or id: the parts of each that say what is wrong, and where. */
const OVERLAYS = [
  ["vite-error-overlay", ".message-body, .file"],
  ["nextjs-portal", "#nextjs__container_errors_desc, [data-nextjs-terminal] pre"],
  ["#webpack-dev-server-client-overlay", "#webpack-dev-server-client-overlay-div"],
];
let told = "";

/** Empty unless it says something new. */
export function newOverlay() {
  const before = told;
  told = "";
  for (const [name, parts] of OVERLAYS) {
    const el =
      name[0] === "#" ? document.getElementById(name.slice(1)) : document.getElementsByTagName(name)[0];
    const root = el instanceof HTMLIFrameElement ? el.contentDocument : el?.shadowRoot;
    told ||= tidy(Array.from(root?.querySelectorAll(parts) ?? [], (part) => part.textContent).join(" "));
  }
  return told === before ? "" : head(mask(told), 1000);
}
