"""A walk reuses the blocks that cannot have changed. It must read just as a full walk does."""

import random

import pytest

from oracle.walk import FORGET
from support.cli import without_numbers


def assert_fresh(cli, after):
    def read():
        return without_numbers(cli.snapshot("--all").out).replace("*[]", "[]")

    reused = read()
    cli.eval(FORGET)
    assert reused == read(), after


@pytest.mark.parametrize("seed", range(2))
def test_a_snapshot_after_any_change_equals_a_full_one(cli, site, seed):
    chance = random.Random(seed)
    cli.visit(site.url("changing.html"))
    kinds = [*range(cli.eval(f"seed({seed}), draw(), changes.length"))] * 2
    chance.shuffle(kinds)
    cli.snapshot()
    for kind in kinds:
        cli.eval(f"change({kind})")
        assert_fresh(cli, f"change {kind}")
    for command in [
        ("act", "hover", "css=section:nth-of-type(3) > h2"),
        ("act", "hover", "css=#flag"),
        ("emulate", "--color-scheme", "dark"),
        ("emulate", "--viewport", "800x600"),
        ("eval", "editRule()"),
    ]:
        cli(*command, code=None if command[0] == "act" else 0)
        assert_fresh(cli, command)


PROSE = (
    "<b>one</b> <i id=word>two</i> <button id=use>three</button> <a href=#><u id=inner>four</u></a>"
)
# The style, and a change outside the paragraph or by no mutation, after which it reads otherwise.
UNSEEN_CHANGES = [
    (".on + div i { display: none }", "first.className = 'on'"),
    ("div:nth-child(2) > p i { display: none }", "first.after(document.createElement('hr'))"),
    (":empty + div i { display: none }", "first.textContent = ''"),
    ("body:has(.on) u { display: none }", "last.className = 'on'"),
    ("div:has(~ :checked) { --shown: none } i { display: var(--shown) }", "box.checked = true"),
    (
        "i { text-decoration: line-through } .on + div i { text-decoration: none }",
        "first.className = 'on'",
    ),
    ("", "word.animate({opacity: [0, 0]}, 1e6)"),
    ("", "holder.animate({visibility: ['hidden', 'hidden']}, 1e6)"),
    ("", "last.innerHTML = '<label for=use>Other</label>'"),
    ("", "last.innerHTML = '<input aria-labelledby=word>'"),
    ("", "word.addEventListener('click', () => {})"),
    ("", "prose.attachShadow({mode: 'open'}).append('Instead')"),
    (
        "@media all { i { display: none } }",
        "document.styleSheets[0].cssRules[0].media.mediaText = 'print'",
    ),
    ("@layer { i { display: none } }", "document.styleSheets[0].cssRules[0].deleteRule(0)"),
]


@pytest.mark.parametrize(("style", "change"), UNSEEN_CHANGES)
def test_a_change_from_outside_a_block_is_seen(pages, style, change):
    inner = f"<div id=holder><p id=prose>{PROSE}</p></div>"
    pages.visit(
        f"<style>{style}</style><div id=first>First</div>{inner}<div id=last></div><input type=checkbox id=box>"
    )

    def prose():
        lines = pages.snapshot().lines
        return [line for line in lines if any(word in line for word in ("one", "two", "Instead"))]

    before = prose()
    assert prose() == before
    pages.eval(f"void ({change})")
    assert prose() != before
    assert_fresh(pages, change)


@pytest.mark.parametrize(
    ("change", "second"),
    [
        ("list.start = 7", "8."),
        ("list.firstChild.value = 4", "5."),
        ("list.firstChild.remove()", "1."),
        ("list.firstChild.hidden = true", "1."),
        ("list.type = 'a'", "b."),
    ],
)
def test_an_unchanged_item_gets_its_new_number(pages, change, second):
    items = "".join(
        f"<li><b>{word}</b> <i>in</i> <u>a</u> <b>list</b></li>" for word in ("First", "Second")
    )
    # The field keeps the list as a whole from being reused.
    pages.visit(f"<ol id=list>{items}<li><input aria-label=Third></ol>")
    for _ in range(2):
        assert "2. Second in a list" in pages.snapshot().lines
    pages.eval(f"void ({change})")
    assert f"{second} Second in a list" in pages.snapshot().lines
