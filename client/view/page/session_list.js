// Lists the sessions, and announces each hand-off.
import { view } from "./calls.js";
import { $, fill } from "./elements.js";

/** @type {Listed["sessions"]} */
let sessions = [];
/** @type {Set<string>} */
let announced = new Set();

export function showSessions(now = sessions) {
  sessions = now;
  const asking = sessions.filter(({ handoff_reason: reason }) => reason);
  const isNeeded = asking.length || view.state?.handoff_reason;
  document.title = isNeeded ? "Your help is needed | browserd" : "browserd";
  const items = sessions.map(({ name, title, handoff_reason: reason }) => ({
    text: reason ? `${name} needs your help: ${reason}` : title ? `${name}: ${title}` : name,
    current: name === view.session,
    className: reason && "asking",
    click: () => (location.hash = name),
  }));
  fill("sessions", "button", items);
  $("notify").hidden = window.Notification?.permission !== "default";
  for (const { name, handoff_reason: reason } of asking) {
    const isUnseen = document.hidden || name !== view.session;
    if (isUnseen && !announced.has(`${name} ${reason}`)) notify(name, reason);
  }
  announced = new Set(asking.map(({ name, handoff_reason: reason }) => `${name} ${reason}`));
}

/** @param {string} name @param {string} reason */
function notify(name, reason) {
  if (window.Notification?.permission !== "granted") return;
  try {
    new Notification(`${name} needs your help`, { body: reason, tag: name }).addEventListener("click", () => {
      location.hash = name;
      focus();
    });
  } catch {
    // A phone's browser takes them only from a service worker. The title still tells.
  }
}

$("notify").addEventListener("click", () => Notification.requestPermission().then(() => showSessions()));
