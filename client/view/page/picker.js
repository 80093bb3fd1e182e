// Shows a select's list, a field's suggestions, a date picker, a file chooser or an HTTP login.
import { call, view } from "./calls.js";
import { $, create, fillList, setText } from "./elements.js";
import { showError } from "./inputs.js";
import { Prompt } from "./prompt.js";

/** @type {Record<string, string>} */
const LABELS = { file: "A file for the page", folder: "A folder for the page" };

/** @type {Picker | undefined} */
let shown;

const picker = new Prompt("picker", submit, () => picker.answer({ pick: {} }));
const suggestions = new Prompt(
  "suggestions",
  () => {},
  () => suggestions.answer({ pick: {} }),
);

/** Returns the options of a select, within their groups. A closed list shows no group, so an option whose
 * text is not the only such one also has its group in its text.
 * @param {Picker} select */
function optionsOf({ options, labels }) {
  /** @type {HTMLElement[]} */
  const children = [];
  for (const [at, text] of options.entries()) {
    const label = labels[at];
    if (label && label !== labels[at - 1]) children.push(create("optgroup", { label }));
    // An option that is disabled or hidden in the page comes with no text.
    if (!text) continue;
    const isRepeated = options.indexOf(text) !== options.lastIndexOf(text);
    if (label) children.at(-1)?.append(new Option(isRepeated ? `${label}: ${text}` : text, `${at}`));
    else children.push(new Option(text, `${at}`));
  }
  return children;
}

/** Returns the local fields that stand in for the page's picker. @param {Picker} picker */
function fieldsFor({ kind, value, multiple }) {
  const id = "picked";
  if (kind === "select") return [create("select", { id })];
  if (kind === "folder") return [create("input", { id, type: "file", webkitdirectory: true })];
  if (kind !== "login") return [create("input", { id, type: kind, value, multiple })];
  return [
    create("input", { id, ariaLabel: "User name", placeholder: "User name", autocapitalize: "off" }),
    create("input", { id: "password", ariaLabel: "Password", placeholder: "Password", type: "password" }),
  ];
}

/** @param {Picker} latest @param {boolean} isNew */
function fillPicker(latest, isNew) {
  const { kind, name, value } = latest;
  setText("picker-label", kind === "login" ? `Log in to ${name}` : name || LABELS[kind] || "Your choice");
  setText("use", kind === "login" ? "Log in" : "Use it");
  if (isNew) $("picker-fields").replaceChildren(...fieldsFor(latest));
  // A page may fill a list after it has been opened, which must not undo the person's choice.
  if (kind === "select" && JSON.stringify(latest) !== JSON.stringify(shown)) {
    const chosen = isNew || $("picked").value === shown?.value ? "" : shown?.options[+$("picked").value];
    const kept = chosen && latest.options[+$("picked").value] === chosen ? $("picked").value : value;
    $("picked").replaceChildren(...optionsOf(latest));
    $("picked").value = kept;
  }
  if (isNew) $("picked").focus();
}

/** Suggestions do not take the focus, since the person is typing. @param {Picker} list */
function fillSuggestions({ options, labels }) {
  const items = options.map((value, at) => ({
    text: labels[at] ? `${value} — ${labels[at]}` : value,
    click: () => suggestions.answer({ pick: { value } }),
  }));
  fillList("suggested", "button", items);
}

/** What the person has entered stays until the next picker. @param {Picker | undefined} latest */
export function showPicker(latest) {
  const isList = latest?.kind === "suggestions";
  suggestions.show(isList && latest.options.length ? latest.prompt_id : "");
  const isNew = picker.show(latest && !isList ? latest.prompt_id : "");
  if (isList) fillSuggestions(latest);
  else if (latest) fillPicker(latest, isNew);
  shown = latest;
}

/** Uploads a lone file, or the files of a folder. Returns the server's reply. @param {File[]} files */
function upload(files) {
  const [folder] = files[0].webkitRelativePath.split("/");
  const listing = {
    session: view.session,
    name: folder || files[0].name,
    files: files.map(({ webkitRelativePath: path, size }) => ({ path: path.slice(folder.length + 1), size })),
  };
  return call("stage", new Blob([`${JSON.stringify(listing)}\n`, ...files]));
}

/** @param {File[]} files */
async function submitFiles(files) {
  const asked = shown;
  const uploads = asked?.kind === "folder" && files.length ? [files] : files.map((file) => [file]);
  const ids = [];
  $("use").ariaBusy = "true";
  for (const each of uploads) {
    const { file_id: id, error } = await upload(each);
    if (error) showError(`The upload failed. ${error}`);
    if (error) break;
    ids.push(id);
  }
  $("use").ariaBusy = "false";
  if (ids.length < uploads.length) return;
  if (shown?.prompt_id === asked?.prompt_id) picker.answer({ pick: { file_ids: ids } });
  else showError("The page stopped asking for a file before the upload was done.");
}

function submit() {
  const { files, value } = $("picked");
  if (!files) picker.answer({ pick: { value, password: $("password")?.value } });
  else if ($("use").ariaBusy !== "true") submitFiles([...files]);
}

$("suggested").addEventListener("keydown", (event) => {
  const { nextElementSibling: next, previousElementSibling: before } = Object(event.target);
  if (!event.key.startsWith("Arrow")) return;
  event.preventDefault();
  (/Down|Right/.test(event.key) ? next : before)?.focus();
});
