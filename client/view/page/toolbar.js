// The browser's own controls and signs: its tabs, its address, and whether it is loading or downloading.
import { $, fillList, onSubmit, setText } from "./elements.js";
import { send } from "./inputs.js";
import { focusPage } from "./keyboard.js";

/** @type {Record<string, (name: string) => string>} */
const DOWNLOAD_SENTENCES = {
  running: (name) => `Downloading “${name}”…`,
  saved: (name) => `“${name}” was downloaded. The agent has it.`,
  held: (name) => `“${name}” was downloaded, and is held until it is approved.`,
  failed: (name) => `“${name}” could not be downloaded.`,
};

/** Whether the address field holds what the person is typing, and not the tab's address. */
let isEditingAddress = false;

/** Sends an input that leaves the page or the tab, and points the keys at what comes next.
 * @param {Record<string, unknown>} input */
function browse(input) {
  send(input);
  $("address").blur();
  focusPage();
}

/** @param {Watched | null} state */
export function showToolbar(state) {
  const { tabs = [], yours = false, loading = false, download } = state ?? {};
  $("browser").hidden = !tabs.length;
  $("browser").disabled = !yours;
  $("close-tab").hidden = tabs.length < 2;
  $("loading").hidden = !loading;
  const url = tabs.find((tab) => tab.current)?.url ?? "";
  if (!(isEditingAddress && yours) && $("address").value !== url) $("address").value = url;
  const buttons = tabs.map(({ number, title, current }) => ({
    text: `${number} ${title}`,
    current,
    click: () => browse({ tab: number }),
  }));
  fillList("tabs", "button", buttons);
  setText("download", download ? DOWNLOAD_SENTENCES[download.state](download.name) : "");
}

$("address").addEventListener("focus", () => {
  isEditingAddress = true;
  $("address").select();
});
$("address").addEventListener("blur", () => (isEditingAddress = false));
onSubmit("go", () => browse({ browse: { goto: { url: $("address").value } } }));
for (const verb of ["back", "forward", "reload"])
  $(verb).addEventListener("click", () => browse({ browse: { [verb]: {} } }));
$("new-tab").addEventListener("click", () => {
  send({ browse: { tab: { open: "" } } });
  $("address").value = "";
  $("address").focus();
});
// Tab 0 means the current tab.
$("close-tab").addEventListener("click", () => browse({ browse: { tab: { close: 0 } } }));
