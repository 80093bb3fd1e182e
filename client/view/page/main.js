// The live view: follows the chosen session, and shows what is true of it now.
import { call, messageOf, send, sleep, view, viewer } from "./calls.js";
import { $, fill, onSubmit } from "./elements.js";
import { receiveCopy } from "./keyboard.js";
import { showPrompts } from "./prompts.js";
import { showSessions } from "./session_list.js";
import "./touch.js";

const RETRY_MS = 1000;

/** Why there is no state to show: of the list, and of the session. */
const problems = { list: "", session: "" };
let isListed = false;
let isLinkToOne = false;
/** The hand-off that the answer's box is for. */
let answering = "";

/** @param {Watched | null} state */
function statusOf(state) {
  if (!state)
    return (
      problems.list || problems.session || (view.session || !isListed ? "Connecting…" : "Choose a session.")
    );
  const { handoff_reason: reason, yours, held_by_another: isHeld, notice } = state;
  const holder = isHeld
    ? "Another window has control."
    : reason
      ? ""
      : yours
        ? "You have control."
        : notice
          ? ""
          : "The agent has control.";
  return [reason && `The agent asks: ${reason}`, holder, notice].filter(Boolean).join(" — ");
}

function show() {
  const { state } = view;
  const { tabs = [], steps = [], yours = false, handoff_reason: reason = "", handoffs } = state ?? {};
  document.body.classList.toggle("yours", yours);
  if ($("status").textContent !== statusOf(state)) $("status").textContent = statusOf(state);
  $("take").hidden = yours || !state;
  $("done").hidden = $("hint").hidden = !yours;
  $("answer").hidden = !(reason && yours);
  if (state && answering !== `${view.session} ${handoffs}`) {
    answering = `${view.session} ${handoffs}`;
    $("answer").value = "";
  }
  $("browser").hidden = !tabs.length;
  $("browser").disabled = $("keys").disabled = !yours;
  $("close-tab").hidden = tabs.length < 2;
  if (document.activeElement !== $("address"))
    $("address").value = tabs.find((tab) => tab.current)?.url ?? "";
  $("screen").hidden = !state?.page_width;
  const buttons = tabs.map(({ number, title, current }) => ({
    text: `${number} ${title}`,
    current,
    click: () => send({ tab: number }),
  }));
  fill("tabs", "button", buttons);
  fill(
    "steps",
    "li",
    steps.toReversed().map((text) => ({ text })),
  );
  showPrompts(state);
  showSessions();
}

/** @param {Watched} state */
function receive(state) {
  const isNew = !view.state || view.state.handoffs !== state.handoffs;
  view.state = state;
  if (state.jpeg) $("screen").src = `data:image/jpeg;base64,${state.jpeg}`;
  if (state.copied) receiveCopy(state.copied);
  // Whoever looks at a hand-off first has it.
  if (isNew && state.handoff_reason && !state.yours && !state.held_by_another) send({ take: {} });
  show();
}

let watching = new AbortController();
let watched = "";

/** A hidden page goes on watching only so that the person keeps control. */
async function watch() {
  const wanted = document.hidden && !view.state?.yours ? "" : view.session;
  if (wanted === watched) return;
  watching.abort();
  const { signal } = (watching = new AbortController());
  [watched, view.state, problems.session] = [wanted, null, ""];
  show();
  if (!wanted) return;
  while (!signal.aborted) {
    try {
      for await (const state of call("watch", { session: wanted, viewer }, signal)) receive(state);
    } catch (error) {
      if (signal.aborted) return;
      problems.session = messageOf(error);
    }
    view.state = null;
    show();
    await sleep(RETRY_MS);
  }
}

function choose() {
  if (!isLinkToOne) view.session = location.hash.slice(1);
  watch();
}

/** @param {Listed} listed */
function receiveList({ sessions, only, problem = "" }) {
  [isListed, isLinkToOne, problems.list] = [true, !!only, problem];
  $("owners").hidden = isLinkToOne;
  if (only) view.session = only;
  const obvious = sessions.length === 1 ? sessions[0] : sessions.find((one) => one.handoff_reason);
  if (!location.hash && obvious) location.hash = obvious.name;
  showSessions(sessions);
  choose();
  show();
}

async function followSessions() {
  do {
    try {
      for await (const listed of call("sessions", { follow: true })) receiveList(listed);
    } catch (error) {
      problems.list = messageOf(error);
      show();
    }
  } while (await sleep(RETRY_MS).then(() => !isLinkToOne));
}

$("take").addEventListener("click", () => send({ take: {} }));
onSubmit("bar", () => send({ done: $("answer").value }));
onSubmit("go", () => {
  send({ browse: { goto: { url: $("address").value } } });
  $("address").blur();
});
for (const verb of ["back", "forward", "reload"])
  $(verb).addEventListener("click", () => send({ browse: { [verb]: {} } }));
$("new-tab").addEventListener("click", () => send({ browse: { tab: { open: "" } } }));
$("close-tab").addEventListener("click", () => send({ browse: { tab: { close: 0 } } }));
addEventListener("hashchange", choose);
document.addEventListener("visibilitychange", watch);
followSessions();
