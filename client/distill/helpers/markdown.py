"""Fills a rich editor from Markdown, as the broker does."""

import html
import re
from typing import Any

from playwright.sync_api import Locator

PASTE = """(el, [markup, text]) => {
  const data = new DataTransfer();
  const how = { bubbles: true, cancelable: true, composed: true };
  data.setData("text/html", markup);
  data.setData("text/plain", text);
  const events = [
    new ClipboardEvent("paste", { ...how, clipboardData: data }),
    new InputEvent("beforeinput", { ...how, inputType: "insertFromPaste", dataTransfer: data }),
  ];
  if (!events.every((event) => el.dispatchEvent(event))) return;
  if (el.matches(":focus")) el.replaceChildren();
  document.execCommand("insertHTML", false, markup);
}"""
IS_ON_BLANK_LINE = """() => {
  const { isCollapsed, anchorNode: node } = getSelection();
  const block = (node.closest ? node : node.parentElement).closest("p, div, li");
  return isCollapsed && !block.textContent.trim() && !block.querySelector("img, hr");
}"""


def fill_markdown(editor: Locator, text: str, repaste: bool = False) -> None:
    """Pastes the text over all that the editor holds. It needs the package markdown-it-py.

    `repaste` is for an editor that gives a paste the look of the block that it replaces.
    """
    from markdown_it import MarkdownIt

    def inline_html(renderer: Any, tokens: Any, at: int, *rest: Any) -> str:
        tag: str = tokens[at].content
        return tag if re.fullmatch("</?(u|sub|sup|br|em|strong|s)>", tag) else html.escape(tag)

    def press(key: str) -> None:
        # Editors learn of the caret, and of the selection, from events that come a little later.
        frame = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
        editor.evaluate(frame)
        editor.press(key)
        editor.evaluate(frame)

    parser = MarkdownIt("js-default", {"html": True}).disable("html_block")
    parser.add_render_rule("html_inline", inline_html)
    blank_header = r"<thead>\s*<tr>(\s*<th[^>]*></th>)+\s*</tr>\s*</thead>"
    markup = re.sub(blank_header, "", parser.render(text)).strip().replace("\n</code>", "</code>")
    editor.click()
    editor.evaluate("(el) => { el.focus(); getSelection().selectAllChildren(el) }")
    press("ControlOrMeta+a")
    editor.evaluate(PASTE, [markup, text])
    if repaste:
        for key in ("ControlOrMeta+a", "Backspace", "Backspace"):
            press(key)
        editor.evaluate(PASTE, [f"{markup}<p><br></p>", text])
        press("Shift")
        if editor.evaluate(IS_ON_BLANK_LINE):
            press("Backspace")
