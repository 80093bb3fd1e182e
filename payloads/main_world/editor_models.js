// Runs in the page's own world, the only one that can reach a code editor's API, and gives the isolated world
// an editor's whole text. The question is an event on `performance`, which both worlds see, with the editor
// as its `relatedTarget`. The answer is another event, with JSON as its `detail`.

/** Starts to answer each question about an editor with its whole text. @param {string} channel */
export function answerForEditors(channel) {
  const { apply } = Reflect;
  const { CustomEvent, performance } = window;
  const { stringify } = JSON;
  const { addEventListener, dispatchEvent } = EventTarget.prototype;

  /** Returns the text of a CodeMirror, Ace or Monaco editor, by its own API. @param {any} el */
  function textOf(el) {
    if (el.CodeMirror) return el.CodeMirror.getValue();
    if (el.env?.editor) return el.env.editor.getValue();
    const codeMirror6 = el.cmTile?.view ?? el.cmView?.view;
    if (codeMirror6) return codeMirror6.state.doc.toString();
    const monaco = Reflect.get(window, "monaco")?.editor.getEditors();
    return monaco?.find((/** @type {any} */ editor) => editor.getDomNode() === el)?.getValue();
  }

  apply(addEventListener, performance, [
    `${channel}=`,
    (/** @type {FocusEvent} */ question) => {
      let text = null;
      try {
        text = textOf(question.relatedTarget);
      } catch {
        // It only looks like one of those editors.
      }
      const detail = stringify(typeof text === "string" ? text : null);
      apply(dispatchEvent, performance, [new CustomEvent(`${channel}!`, { detail })]);
    },
  ]);
}
