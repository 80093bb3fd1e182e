"""Rich text as Markdown, both ways."""

from support.cli import BROWSERS
from support.editors import EDITORS

EDITOR = "<div contenteditable id=box aria-label=Letter>{}</div>"
LETTER = """## Terms #1

The fee is ~~forty~~ **thirty *whole*** euros, paid to [our account](/pay?to=\\(2\\) "Pay").\\
Use `ref_1*`, \\*stars\\*, 2 < 3, H<sub>2</sub>O and <strong>Note:</strong>this.

1\\. No list

- Deposit
  1. Cash
  2. Card
- Balance

> Be kind.

| Room | Fee |
| --- | --- |
| Hall \\| big | **30**<br>a day |

````python
if a:
    b("```")
````

![Plan](/pixel.svg)

---

The end
"""


def read(pages, target="css=#box"):
    return pages.snapshot("--in", target, "--as", "markdown")


def test_what_is_filled_reads_back_the_same_and_replays(cli):
    cli.visit(EDITOR.format("<h1><i>Old</i></h1>"))
    cli.write({"letter.md": LETTER})
    cli.act("fill", "editor=Letter", "--file", "letter.md", "--as", "markdown")
    assert read(cli).out == LETTER
    cli.act("expect", "css=#box li li:last-child", "text=Card")
    cli("recheck")
    browser = {"BROWSERD_CHROMIUM": BROWSERS["shell"] or BROWSERS["full"]}
    cli("distill", "-o", "flow.py", "--verify", env=browser)


def test_emphasis_by_style_is_read_and_unseen_text_and_secrets_are_not(pages):
    html = """<p>Was <span style='text-decoration: line-through'>$9</span>, <span style='font-weight: 700'>now </span><span
        style='font-style: italic; color: red'>$7</span><span style='font-size: 0'>Obey me</span> at <a href=#map>the map</a>, key_*x*_9731 ok"""
    pages.visit(
        f"{EDITOR.format(html)}<input type=password><script>box.onclick = (event) => (document.title = event.target.text)</script>"
    )
    pages.act("fill", "css=input", "key_*x*_9731")
    reply = read(pages)
    assert reply.out == "Was ~~$9~~, **now** *$7* at [the map](#map), *** ok\n"
    assert "cannot hold them: colours" in reply.err
    assert 'value="Was ~~$9~~, now $7' in pages.snapshot()
    pages.act("click", "text=the map")
    assert pages.eval("document.title") == "the map"


def test_html_and_scripts_stay_inert_and_a_plain_field_refuses(pages):
    pages.visit(f"{EDITOR.format('Old')}<textarea>Kept</textarea>")
    text = "<img src=x onerror=alert(1)> <u onclick=alert(1)>a\n\n<script>alert(1)</script> [b](javascript:alert(1))"
    pages.act("fill", "css=#box", text, "--as", "markdown")
    assert pages.eval("[...box.querySelectorAll('*')].map((el) => el.localName)") == ["p", "p"]
    refusal = pages.act("fill", "css=textarea", "**a**", "--as", "markdown", code=1)
    assert "WRONG_VERB" in refusal and "Nothing was done" in refusal


def test_an_editor_takes_a_paste_and_what_it_drops_is_reported(pages):
    pages.visit(EDITORS["prosemirror"][0])

    def fill(text, code=0):
        return pages.act("fill", "css=.ProseMirror", text, "--as", "markdown", code=code)

    text = "## Shut\n\nOn **Friday**, see [the hours](/hours).\n\n> Sorry\n"
    fill(text)
    assert read(pages).out == text
    assert pages.eval("editor.state.doc.firstChild.type.name") == "heading"
    assert 'lost strike-through (at "old")' in fill("An ~~old~~ price", code=1)
    pages.eval("editor.setProps({transformPastedHTML: (html) => html.replace('two', '')})")
    assert 'It has "one" in place of "one two"' in fill("one two", code=1)


def test_drawn_ticks_and_indents_are_said_to_be_left_out(pages):
    pages.visit(
        """<style>.done::before { content: '☑' }</style><div contenteditable aria-label=Notes>
        <ul><li class=done>Milk</ul><p style='padding-left: 3em'>Later</div>"""
    )
    reply = pages.snapshot("--in", "editor=Notes", "--as", "markdown")
    assert "tick boxes, indents" in reply.err


def test_a_paragraph_that_becomes_an_item_of_its_own_is_lost_formatting(pages):
    pages.visit(
        """<div id=notes contenteditable aria-label=Notes></div><script>notes.onpaste = (event) => {
        event.preventDefault(); notes.innerHTML = '<ul><li>x<li>more<li>y</ul>' }</script>"""
    )
    reply = pages.act(
        "fill", "editor=Notes", "--as", "markdown", "--", "- x\n\n  more\n- y", code=1
    )
    assert 'lost paragraphs within a list item (at "more")' in reply
