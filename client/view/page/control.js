// The bar at the top, which says who has control, and where a person takes it, answers and gives it back.
import { view } from "./calls.js";
import { $, onSubmit, setText } from "./elements.js";
import { send } from "./inputs.js";
import { focusPage } from "./keyboard.js";

/** What has been typed as the answer to each hand-off, by its prompt id. @type {Map<string, string>} */
const drafts = new Map();
/** The hand-off to which the answer field belongs. */
let promptId = "";

/** Returns what the agent asks, who has control, and what is wrong. @param {Watched} state */
function statusOf({ handoff_reason: reason, yours, held_by_another: isHeld, notice }) {
  let holder = "";
  if (isHeld) holder = "Another window has control.";
  else if (!reason && yours) holder = "You have control.";
  else if (!reason && !notice) holder = "The agent has control.";
  return [reason && `The agent asks: ${reason}`, `${holder} ${notice}`.trim()].filter(Boolean).join(" — ");
}

/** Shows the state of control. @param {string} idleStatus the status if nothing is known of a session */
export function showControl(idleStatus) {
  const { state, problem } = view;
  const { yours = false, handoff_prompt_id: waiting = "", tabs = [] } = state ?? {};
  setText("status", problem?.error ?? (state ? statusOf(state) : idleStatus));
  const isSuccess = problem ? problem.is_done : state?.handoff_outcome === "done" && !!tabs.length;
  $("bar").classList.toggle("success", !!isSuccess);
  // Taking control also starts a browser that has stopped.
  $("take").hidden = !state || !!problem || (yours && !!tabs.length);
  setText("take", yours ? "Restart the browser" : "Take control");
  $("done").hidden = $("hint").hidden = !yours;
  $("answer").hidden = !(waiting && yours);
  if (waiting !== promptId) $("answer").value = drafts.get((promptId = waiting)) ?? "";
}

/** Takes control. The keys that are typed from now on go to the page. */
export function take() {
  if (document.activeElement !== $("answer")) focusPage();
  send({ take: {} });
}

$("take").addEventListener("click", take);
$("answer").addEventListener("input", () => drafts.set(promptId, $("answer").value));
onSubmit("bar", async () => {
  if (!view.state?.yours || $("done").ariaBusy === "true") return;
  $("done").ariaBusy = "true";
  await send({ done: $("answer").value, prompt_id: promptId });
  $("done").ariaBusy = "false";
});
