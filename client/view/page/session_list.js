// Lists the sessions, and announces each that needs a person, for a hand-off or to approve a write.
import { view } from "./calls.js";
import { $, fillList } from "./elements.js";

/** @type {Record<string, string>} */
const STATE_MARKS = {
  SESSION_STATE_HIBERNATED: " (asleep)",
  SESSION_STATE_CRASHED: " (stopped)",
  SESSION_STATE_DAMAGED: " (damaged)",
};

/** @type {Listed["sessions"]} */
let sessions = [];
/** @type {Set<string>} */
let announced = new Set();

/** Returns what a session needs a person for, or "". @param {Listed["sessions"][number]} session */
export function needOf({ handoff_reason: reason, held_writes: writes }) {
  if (reason || !writes) return reason;
  return writes === 1 ? "a write is held for approval" : `${writes} writes are held for approval`;
}

/** @param {boolean} isOpen */
function setListOpen(isOpen) {
  document.body.classList.toggle("listing", isOpen);
  $("menu").ariaExpanded = `${isOpen}`;
}

/** @param {Listed["sessions"][number] & {reason: string}} session */
function itemFor({ name, title, state, reason }) {
  const label = [name + (STATE_MARKS[state] ?? ""), title].filter(Boolean).join(": ");
  return {
    text: reason ? `${name} needs your help: ${reason}` : label,
    current: name === view.session,
    className: reason ? "asking" : state in STATE_MARKS ? "down" : "",
    click: () => {
      location.hash = name;
      setListOpen(false);
    },
  };
}

/** Renders the list of sessions, and notifies the person of each new need that they cannot see. */
export function showSessions(latest = sessions) {
  sessions = latest;
  // The state of the session that is watched is newer than the list.
  const { handoff_reason, held_writes: writes } = view.state ?? {};
  const watched = writes && { handoff_reason, held_writes: writes.length };
  const listed = sessions.map((session) => ({
    ...session,
    reason: needOf(Object.assign({}, session, session.name === view.session && watched)),
  }));
  const needingHelp = listed.filter(({ reason }) => reason);
  const isNeeded = needingHelp.length || view.state?.handoff_reason || view.state?.held_writes.length;
  document.title = isNeeded ? "Your help is needed | browserd" : "browserd";
  fillList("sessions", "button", [...needingHelp, ...listed.filter(({ reason }) => !reason)].map(itemFor));
  // These are shown only on a small screen, where the list is put away.
  fillList("calls", "button", needingHelp.filter(({ name }) => name !== view.session).map(itemFor));
  $("notify").hidden = window.Notification?.permission !== "default";
  for (const { name, reason } of needingHelp) {
    const isUnseen = document.hidden || name !== view.session;
    if (isUnseen && !announced.has(`${name} ${reason}`)) notify(name, reason);
  }
  announced = new Set(needingHelp.map(({ name, reason }) => `${name} ${reason}`));
}

/** Shows a desktop notification that a session needs help, if that is permitted.
 * @param {string} name @param {string} reason */
function notify(name, reason) {
  if (window.Notification?.permission !== "granted") return;
  try {
    new Notification(`${name} needs your help`, { body: reason, tag: name }).addEventListener("click", () => {
      location.hash = name;
      focus();
    });
  } catch {
    // A phone's browser accepts notifications only from a service worker. The title still shows the request.
  }
}

$("menu").addEventListener("click", () => setListOpen(true));
$("close-list").addEventListener("click", () => setListOpen(false));
$("notify").addEventListener("click", () => Notification.requestPermission().then(() => showSessions()));
