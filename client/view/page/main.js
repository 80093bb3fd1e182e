// The live view's entry point. It follows the list of sessions and the chosen one's state, and renders them.
// A hand-off is an agent's request that a person take control of its session.
import { view } from "./calls.js";
import { receiveCopy } from "./clipboard.js";
import { showControl, take } from "./control.js";
import { showDialog } from "./dialog.js";
import { $, fillList } from "./elements.js";
import { follow, followed, leave } from "./feed.js";
import { showHeldWrites } from "./held_writes.js";
import { showPicker } from "./picker.js";
import { needOf, showSessions } from "./session_list.js";
import { showToolbar } from "./toolbar.js";
import "./touch.js";
import { resetZoom } from "./zoom.js";

/** The latest list of sessions, or why there is none. @type {Listed | Problem | null} */
let listed = null;
/** The session of a link that opens no other. */
let onlySession = "";
/** Whether the session's state has come since it was last out of reach. */
let isCurrent = false;

/** Returns the text of the status line while no session's state has come. */
function idleStatus() {
  if (view.session || !listed) return "Connecting…";
  if ("error" in listed) return listed.error;
  return listed.sessions.length ? "Choose a session." : "There are no sessions yet.";
}

/** Updates every part of the view from `view.state`. */
function render() {
  const { state } = view;
  document.body.classList.toggle("yours", !!state?.yours);
  document.body.classList.toggle("unchosen", !view.session);
  document.body.classList.toggle("stale", !!view.problem);
  $("screen").hidden = !state?.page_width;
  $("menu").hidden = !!onlySession && !state;
  showControl(idleStatus());
  showToolbar(state);
  showDialog(state);
  showPicker(state?.picker);
  showHeldWrites(state?.held_writes ?? []);
  fillList(
    "steps",
    "li",
    (state?.steps ?? []).toReversed().map((text) => ({ text })),
  );
  showSessions();
}

/** @param {Watched | Problem} state */
function receiveState(state) {
  if ("error" in state) {
    view.problem = state;
    isCurrent = false;
    // What the person is typing stays on screen through a short break.
    if (!state.is_passing) view.state = null;
    if (state.is_done) leave();
    return;
  }
  const isNew = !isCurrent || view.state?.handoff_prompt_id !== state.handoff_prompt_id;
  Object.assign(view, { state, problem: null });
  isCurrent = true;
  // The first viewer to see a hand-off takes control.
  if (isNew && state.handoff_reason && !state.yours && !state.held_by_another) take();
}

/** Shows a new list of sessions. If none is chosen, it chooses the only one, or one that needs help.
 * @param {Listed | Problem} latest */
function receiveList(latest) {
  listed = latest;
  if ("error" in latest) return;
  const { sessions, only = "" } = latest;
  onlySession = only;
  $("owners").hidden = !!only;
  $("menu").textContent = only ? "Steps" : "Sessions";
  const defaultSession = sessions.length === 1 ? sessions[0] : sessions.find(needOf);
  if (!location.hash && defaultSession) location.hash = defaultSession.name;
  showSessions(sessions);
  followChosenSession();
}

/** @param {News} news */
function receive(news) {
  if (news.listed) receiveList(news.listed);
  if (news.state && followed()) receiveState(news.state);
  if (news.jpeg) $("screen").src = `data:image/jpeg;base64,${news.jpeg}`;
  if (news.copied) receiveCopy(news.copied);
  render();
}

/** Follows the link's only session, or else the one that the URL's fragment names. A hidden tab follows just
 * the list, unless the person has control and so must keep it. */
function followChosenSession() {
  const chosen = onlySession || location.hash.slice(1);
  const wanted = document.hidden && !view.state?.yours ? "" : chosen;
  if (chosen === view.session && (wanted === followed() || view.problem?.is_done)) return;
  if (chosen !== view.session) resetZoom();
  Object.assign(view, { session: chosen, state: null, problem: null });
  isCurrent = false;
  follow(wanted, receive);
  render();
}

addEventListener("hashchange", followChosenSession);
addEventListener("pageshow", () => {
  document.addEventListener("visibilitychange", followChosenSession);
  followChosenSession();
});
// A page that is closing becomes hidden after this, and must not begin to follow its session again.
addEventListener("pagehide", () => {
  document.removeEventListener("visibilitychange", followChosenSession);
  leave();
});
