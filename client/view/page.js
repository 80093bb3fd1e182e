// The live view. Whatever comes from a session is only ever set as text.
const $ = (id) => document.getElementById(id);
const BUTTONS = ["left", "middle", "right"];
const MODIFIERS = { Control: "ctrlKey", Alt: "altKey", Meta: "metaKey", Shift: "shiftKey" };

let state = {};
let watching = new AbortController();
const chosen = () => location.hash.slice(1);

/** Yields each line of the answer. */
async function* call(name, request = {}, signal = undefined) {
  const answer = await fetch(name, { method: "POST", body: JSON.stringify(request), signal });
  const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done;) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const reply of lines.map((line) => JSON.parse(line))) {
      if (reply.error) throw new Error(reply.error);
      yield reply;
    }
  }
}

function complain(error) {
  if (error.name === "AbortError") return;
  const gone = error instanceof TypeError;
  $("problem").textContent = gone ? "The view has stopped. `session view` opens another." : error.message;
}

/** Leaves the list alone if it reads the same, since a click may be under way in it. */
function fill(id, tag, items) {
  const key = JSON.stringify(items);
  if ($(id).shown === key) return;
  $(id).shown = key;
  const made = items.map(({ text, current, click }) =>
    Object.assign(document.createElement(tag), { textContent: text, ariaCurrent: !!current, onclick: click }),
  );
  $(id).replaceChildren(...made);
}

const queue = [];

/** One at a time, so that input arrives in order. Of the moves that wait, only the last counts. */
async function send(input) {
  const isMove = (one) => one.mouse?.kind === "move";
  if (queue.length > 1 && isMove(input) && isMove(queue.at(-1))) queue.pop();
  if (queue.push({ session: chosen(), ...input }) > 1) return;
  while (queue.length) {
    await call("control", queue[0]).next().catch(complain);
    // A tenant's calls are limited in rate.
    if (isMove(queue[0]) || queue[0].mouse?.kind === "wheel") await new Promise((go) => setTimeout(go, 30));
    queue.shift();
  }
}

function show(next) {
  state = next;
  const { tabs = [], steps = [], person_in_control: yours, handoff_reason: reason, dialog } = state;
  document.body.classList.toggle("yours", !!yours);
  document.title = reason ? "Your help is needed | browserd" : "browserd";
  const usual = tabs.length
    ? "The agent has control."
    : state.tabs
      ? "This session is asleep."
      : "Choose a session.";
  $("status").textContent = reason ? `The agent asks: ${reason}` : yours ? "You have control." : usual;
  $("take").hidden = yours || !state.tabs;
  $("done").hidden = !yours;
  $("answer").hidden = !reason;
  $("dialog").hidden = !dialog;
  $("question").textContent = dialog;
  $("reply").hidden = !dialog?.startsWith("prompt");
  $("address").textContent = tabs.find((tab) => tab.current)?.url ?? "";
  if (state.jpeg) $("screen").src = `data:image/jpeg;base64,${state.jpeg}`;
  if (state.jpeg || !tabs.length) $("screen").hidden = !tabs.length;
  fill(
    "tabs",
    "button",
    tabs.map(({ number, title, current }) => ({
      text: `${number} ${title}`,
      current,
      click: () => state.person_in_control && send({ tab: number }),
    })),
  );
  fill(
    "steps",
    "li",
    steps.toReversed().map((text) => ({ text })),
  );
}

let watched = "";

/** A hidden page goes on watching only so that the person keeps control. */
async function watch() {
  const wanted = document.hidden && !state.person_in_control ? "" : chosen();
  if (wanted === watched) return;
  watching.abort();
  const { signal } = (watching = new AbortController());
  watched = wanted;
  show({});
  try {
    for await (const reply of wanted ? call("watch", { session: wanted }, signal) : []) {
      if (!state.tabs) $("problem").textContent = "";
      show(reply);
    }
  } catch (error) {
    complain(error);
  }
  if (wanted && !signal.aborted) watched = "";
}

async function refresh() {
  watch();
  if (document.hidden) return;
  try {
    for await (const { sessions } of call("sessions")) {
      if (!chosen() && sessions.length === 1) location.hash = sessions[0].name;
      fill(
        "sessions",
        "button",
        sessions.map(({ name, title }) => ({
          text: title ? `${name}: ${title}` : name,
          current: name === chosen(),
          click: () => (location.hash = name),
        })),
      );
    }
  } catch (error) {
    complain(error);
  }
}

function point(kind, event) {
  if (!state.person_in_control) return;
  event.preventDefault();
  const box = $("screen").getBoundingClientRect();
  const at = { x: (event.clientX - box.x) / box.width, y: (event.clientY - box.y) / box.height };
  const button = kind === "down" || kind === "up" ? BUTTONS[event.button] : event.buttons & 1 ? "left" : "";
  const wheel = { x: event.deltaX ?? 0, y: event.deltaY ?? 0 };
  send({ mouse: { kind, at, button, wheel, clicks: event.detail } });
}

let pressing = false;
$("screen").addEventListener("mousedown", (event) => {
  pressing = true;
  $("screen").focus({ preventScroll: true });
  point("down", event);
});
// A drag may leave the picture before it ends.
addEventListener("mousemove", (event) => (pressing || event.target === $("screen")) && point("move", event));
addEventListener("mouseup", (event) => {
  if (pressing) point("up", event);
  pressing = false;
});
$("screen").addEventListener("wheel", (event) => point("wheel", event), { passive: false });
$("screen").addEventListener("contextmenu", (event) => state.person_in_control && event.preventDefault());
$("screen").addEventListener("keydown", (event) => {
  const isCharacter = [...event.key].length === 1;
  const isPaste = (event.ctrlKey || event.metaKey) && event.key === "v";
  if (
    !state.person_in_control ||
    isPaste ||
    /^(?:Dead|Process|Unidentified|AltGraph|CapsLock)$/.test(event.key)
  )
    return;
  event.preventDefault();
  if (event.key in MODIFIERS) return;
  // Shift, AltGr and Option are in the character already.
  const plain = isCharacter && !event.metaKey && (!event.ctrlKey || event.getModifierState("AltGraph"));
  const held = plain ? [] : Object.keys(MODIFIERS).filter((name) => event[MODIFIERS[name]]);
  const keys = [
    ...held.map((name) => (name === "Meta" ? "ControlOrMeta" : name)),
    event.key === " " ? "Space" : event.key,
  ];
  send({ key: keys.join("+") });
});
addEventListener("paste", (event) => {
  if (state.person_in_control && document.activeElement === $("screen"))
    send({ text: event.clipboardData.getData("text") });
});
$("take").addEventListener("click", () => send({ take: {} }));
$("bar").addEventListener("submit", (event) => {
  event.preventDefault();
  send({ done: $("answer").value });
  $("answer").value = "";
});
$("accept").addEventListener("click", () =>
  send({ dialog: { accept: true, text: $("reply").hidden ? undefined : $("reply").value } }),
);
$("dismiss").addEventListener("click", () => send({ dialog: {} }));
addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, 2000);
refresh();
