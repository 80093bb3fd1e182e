"""`highlight`, checked against the selection that the browser or the editor itself reports."""

import pytest

from support.editors import EDITORS

SELECTED = "`${getSelection()}`"
PROSE = """<p id=one>Concatenate the <b>quick</b>
  brown <a href=/elsewhere>fox</a>, then the cat. The cat sleeps.<span hidden>Unseen</span></p>
<p id=rtl dir=rtl>שלום עולם יפה</p><div style="height: 3000px"></div>
<div id=far><p>First part</p><p>second part</p></div>
<p id=locked style="user-select: none">Not for copying</p>
<script>released = []; addEventListener("mouseup", (e) => released.push([e.isTrusted, `${getSelection()}`]))</script>"""


@pytest.mark.parametrize(
    ("target", "text", "selected"),
    [
        ("#one", "quick brown fox", "quick brown fox"),
        ("#one", "the  CAT", "the cat"),
        ("#one", "caten", "caten"),
        ("#rtl", "עולם", "עולם"),
        ("#far", "part second", "part\n\nsecond"),
        ("#far", "", "First part\n\nsecond part"),
    ],
)
def test_the_page_sees_a_release_with_exactly_that_text_selected(pages, target, text, selected):
    pages.visit(PROSE)
    assert "ok highlighted" in pages.act("highlight", f"css={target}", *filter(None, [text]))
    assert pages.eval(f"[{SELECTED}, released]") == [selected, [[True, selected]]]


def test_a_whole_word_comes_before_part_of_one_and_other_matches_are_counted(pages):
    pages.visit(PROSE)
    assert "(the first of 2)" in pages.act("highlight", "css=#one", "cat")
    assert (
        pages.eval("getSelection().anchorNode.data.slice(0, getSelection().anchorOffset)")
        == ", then the "
    )
    # A press inside the last selection would drag it.
    pages.act("highlight", "css=#one", "at. The")
    assert pages.eval(SELECTED) == "at. The"


def test_a_link_is_selected_and_not_followed(pages):
    link = pages.visit(PROSE).number("fox")
    assert "navigated" not in pages.act("highlight", link)
    assert pages.eval(SELECTED) == "fox"


def test_text_that_is_absent_or_locked_is_refused_with_nothing_done(pages):
    pages.visit(PROSE)
    for words, reason in [
        (["css=#one", "Unseen"], "NO_SUCH_TEXT"),
        (["css=#locked"], "NOT_SELECTABLE"),
    ]:
        refusal = pages.act("highlight", *words, code=1)
        assert reason in refusal and "Nothing was done" in refusal
    assert pages.eval("released") == []


@pytest.mark.parametrize(
    "field", ["<input {}>", "<input type=email {}>", "<textarea {}>one.two.three</textarea>"]
)
def test_keys_replace_what_is_highlighted_in_a_field(pages, field):
    pages.visit(field.format("id=box value=one.two.three"))
    pages.act("highlight", "css=#box", "two", ",", "press", "2")
    assert pages.eval("box.value") == "one.2.three"
    pages.act("highlight", "css=#box", ",", "press", "0")
    assert pages.eval("box.value") == "0"


def test_a_password_cannot_be_searched(pages):
    pages.visit("<input id=pin type=password value=hunter22>")
    assert "NOT_SELECTABLE" in pages.act("highlight", "css=#pin", "hunter", code=1)
    pages.act("highlight", "css=#pin", ",", "press", "0")
    assert pages.eval("pin.value") == "0"


@pytest.mark.parametrize("name", EDITORS)
def test_keys_replace_what_is_highlighted_in_an_editor(pages, name):
    html, value = EDITORS[name]
    pages.visit(html)
    pages.act("wait", "--text", "old text")
    editor = pages.find("<editor")
    assert "since changed" not in pages.act("highlight", editor, "old", ",", "press", "1")
    assert pages.eval(value).replace("\xa0", " ") == "1 text"
    pages.act("highlight", editor, ",", "press", "2")
    assert pages.eval(value) == "2"


def test_a_page_that_takes_the_selection_over_is_reported(pages):
    inner = """<p id=text>Mark these words</p><script>text.onmouseup = () => {
      getSelection().getRangeAt(0).surroundContents(document.createElement("button")); getSelection().empty() }</script>"""
    pages.visit(f"<iframe style='margin: 80px' srcdoc='{inner}'></iframe>")
    reply = pages.act("highlight", pages.find("Mark these"), "these")
    assert "the page has since changed the selection" in reply and "<button>these />" in reply
