// Shows the writes that wait for approval, each with buttons to approve or deny it.
import { call, view } from "./calls.js";
import { $, create } from "./elements.js";
import { showError } from "./inputs.js";

// When a write goes, the next one moves under the pointer. This pause keeps a double click from approving it.
const SETTLE_MS = 500;

/** The panel of each write that is shown, by its session and content. @type {Map<string, HTMLElement>} */
const panels = new Map();

/** Returns a panel that shows a write as text. @param {string} session @param {HeldWrite} write */
function panelFor(session, { id, method, url, body, body_bytes: bytes, body_is_cut: isCut }) {
  /** @param {string} name */
  const decide = (name) => async () => {
    const { error } = await call(name, { session, id });
    if (error) showError(error);
  };
  const panel = create("div", { className: "panel", role: "group", ariaLabel: `Write ${id}` });
  panel.append(
    create("p", { textContent: `Write ${id} is held: ${method} ${url}` }),
    create("button", { textContent: "Approve", className: "chief", onclick: decide("approve_write") }),
    create("button", { textContent: "Deny", onclick: decide("deny_write") }),
  );
  if (body) panel.append(create("pre", { textContent: body, tabIndex: 0 }));
  if (isCut)
    panel.append(create("p", { textContent: `Only part of the body is shown, of ${bytes} bytes or more.` }));
  return panel;
}

let settleTimer = 0;

/** Disables the buttons for a moment. */
function pauseButtons() {
  $("writes").disabled = true;
  clearTimeout(settleTimer);
  settleTimer = setTimeout(() => ($("writes").disabled = false), SETTLE_MS);
}

/** Adds a panel for each new write, and removes those of the writes that are over.
 * @param {HeldWrite[]} writes */
export function showHeldWrites(writes) {
  const wanted = new Map(writes.map((write) => [JSON.stringify([view.session, write]), write]));
  for (const [key, panel] of panels) {
    if (wanted.has(key)) continue;
    panel.remove();
    panels.delete(key);
    pauseButtons();
  }
  for (const [key, write] of wanted)
    if (!panels.has(key)) panels.set(key, $("writes").appendChild(panelFor(view.session, write)));
  $("writes").hidden = !writes.length;
}
