// Stands in for what no picture shows: a dialog, a select's list, a date picker and a file chooser.
import { call, complain, send, view } from "./calls.js";
import { $, onSubmit } from "./elements.js";

/** @type {{dialog?: string, picker?: string}} */
const shown = {};

/** @param {Picker} picker */
function fieldFor({ kind, value, options, multiple }) {
  if (kind !== "select")
    return Object.assign(document.createElement("input"), { type: kind, value, multiple });
  const select = document.createElement("select");
  for (const [at, label] of options.entries()) if (label) select.add(new Option(label, `${at}`));
  return Object.assign(select, { value });
}

/** What the person is entering stays for as long as the question does. @param {Watched | null} state */
export function showPrompts(state) {
  const { dialog = "", dialog_default: offered, picker, yours = false } = state ?? {};
  $("dialog").hidden = !dialog;
  $("question").textContent = dialog;
  $("reply").hidden = offered === undefined;
  for (const id of ["reply", "accept", "dismiss"]) $(id).disabled = !yours;
  if (shown.dialog !== dialog) $("reply").value = offered ?? "";
  shown.dialog = dialog;

  $("picker").hidden = !picker;
  if (picker && shown.picker !== JSON.stringify(picker)) {
    $("picker-label").textContent =
      picker.name || (picker.kind === "file" ? "A file for the page" : "Your choice");
    $("picker-field").replaceChildren(Object.assign(fieldFor(picker), { id: "picked" }));
    $("picked").focus();
  }
  shown.picker = JSON.stringify(picker);
}

/** @param {File} file @returns {Promise<string>} */
async function stage(file) {
  const query = new URLSearchParams({ session: view.session, name: file.name });
  return (await call(`stage?${query}`, file).next()).value.file_id;
}

onSubmit("picker", async () => {
  const { files, value } = $("picked");
  try {
    send({ pick: files ? { file_ids: await Promise.all([...files].map(stage)) } : { value } });
  } catch (error) {
    complain(error);
  }
});
$("picker-cancel").addEventListener("click", () => send({ pick: {} }));
onSubmit("dialog", () =>
  send({ dialog: { accept: true, text: $("reply").hidden ? undefined : $("reply").value } }),
);
$("dismiss").addEventListener("click", () => send({ dialog: {} }));
