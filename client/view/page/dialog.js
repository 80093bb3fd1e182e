// Shows the page's alert, confirm or prompt, or its question before it is left.
import { $, setText } from "./elements.js";
import { Prompt } from "./prompt.js";

const LEAVING = "Leave this page? Changes that you made may not be saved.";

const prompt = new Prompt(
  "dialog",
  () => prompt.answer({ dialog: { accept: true, text: $("reply").hidden ? undefined : $("reply").value } }),
  () => prompt.answer({ dialog: {} }),
);

/** What the person has entered stays until the next dialog. @param {Watched | null} state */
export function showDialog(state) {
  const { open_dialog: dialog, dialog_default: defaultReply, yours = false } = state ?? {};
  const isNew = prompt.show(dialog?.prompt_id ?? "");
  const becomesYours = yours && $("accept").disabled;
  for (const id of ["reply", "accept", "dismiss"]) $(id).disabled = !yours;
  if (!dialog) return;
  setText("question", dialog.type === "beforeunload" ? LEAVING : `The page says: ${dialog.message}`);
  $("reply").hidden = defaultReply === undefined;
  $("dismiss").hidden = dialog.type === "alert";
  if (isNew) $("reply").value = defaultReply ?? "";
  // The focus is not taken from an answer that is being typed, whose next key would accept the dialog.
  if ((isNew || becomesYours) && document.activeElement !== $("answer")) {
    $($("reply").hidden ? "accept" : "reply").focus();
    $("reply").select();
  }
}
