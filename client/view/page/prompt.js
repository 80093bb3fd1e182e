// A form that stands in for one of the browser's own popups, which no picture shows.
import { $, onSubmit } from "./elements.js";
import { send } from "./inputs.js";
import { focusPage } from "./keyboard.js";

export class Prompt {
  /** The id of the prompt that is open in the session, and of the last that was answered here. */
  #id = "";
  #answeredId = "";
  #form;

  /** Enter submits the form, and Escape presses its button of the class `cancel`.
   * @param {string} formId @param {() => unknown} submit @param {() => unknown} cancel */
  constructor(formId, submit, cancel) {
    this.#form = $(formId);
    onSubmit(formId, submit);
    this.#form.querySelector(".cancel")?.addEventListener("click", cancel);
    this.#form.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      // A browser submits a form by itself only for Enter in a field of text.
      const isUnhandledEnter = event.key === "Enter" && Object(event.target).matches("select, [type=color]");
      if (event.key !== "Escape" && !isUnhandledEnter) return;
      event.preventDefault();
      (isUnhandledEnter ? submit : cancel)();
    });
  }

  /** Shows the form for the prompt with this id, or hides it for "". Returns whether that prompt is new.
   * @param {string} id */
  show(id) {
    const isNew = id !== this.#id;
    this.#id = id;
    this.#setOpen(!!id && id !== this.#answeredId);
    return isNew && !!id;
  }

  /** Sends the answer. The form closes at once, so that the next keys go to the page, and opens again if the
   * answer is not taken.
   * @param {Record<string, unknown>} input */
  async answer(input) {
    const id = (this.#answeredId = this.#id);
    focusPage();
    this.#setOpen(false);
    if ((await send({ ...input, prompt_id: id })) || id !== this.#id) return;
    this.#answeredId = "";
    this.#setOpen(true);
  }

  /** @param {boolean} isOpen */
  #setOpen(isOpen) {
    if (!isOpen && this.#form.contains(document.activeElement)) focusPage();
    this.#form.hidden = !isOpen;
  }
}
