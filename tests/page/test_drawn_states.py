"""States and names that a page gives only by how it draws its controls."""

import re

import pytest

from support.libraries import library_page

STYLE = """<style>
.a, .b, .c, .x, i { display: inline-block; cursor: pointer; vertical-align: middle }
.a { position: relative; width: 40px; height: 22px; padding: 0; border: 0; border-radius: 11px; background: #ccc }
.a::after { content: ""; position: absolute; top: 2px; left: 2px; width: 18px; height: 18px;
  border-radius: 50%; background: #fff; transition: translate 60s }
.a[data-v] { background: #07c } .a[data-v]::after { translate: 18px }
.b, .c { width: 16px; height: 16px; border: 1px solid #555 } .b[data-v] { background: #07c }
.x, i { width: 20px; height: 20px }
</style>"""
FLIP = "onclick=\"this.toggleAttribute('data-v')\""
TICK = "<svg viewBox='0 0 24 24' width=16><path d='M9 16 5 12l-1 1 5 6L21 7l-1-1z'/></svg>"
DOT = "<svg width=16 height=16><circle cx=8 cy=8 r=7 /></svg>"
DROP = "ondrop=''"


def icon(path):
    return f"<svg viewBox='0 0 24 24' width=16><path d='{path}' fill=none stroke=black /></svg>"


CASES = {
    "switches": (
        "<p>Mail <span class=a data-v></span><p>Post <span class=a></span>"
        "<div dir=rtl><p>Fax <span class=a data-v></span><p>Telex <span class=a></span></div>"
        "<div style='display: flex'><div><div>Calls</div><div>At any hour</div></div><button class=a data-v></button></div>"
        "<p style='cursor: pointer'><span class=a data-v></span> Texts",
        """[]<switch checked guessed>Mail />
        []<switch guessed>Post />
        []<switch checked guessed>Fax />
        []<switch guessed>Telex />
        At any hour
        []<button checked guessed>Calls />
        []<switch checked>Texts />""",
    ),
    "tick boxes and their lookalikes": (
        "<div><p><span class=b data-v></span> Filled<p><span class=b></span> Empty</div><hr>"
        f"<div><p><span class=c>{TICK}</span> Ticked</div><hr>"
        "<div><p><span class=c style='background: red'></span> North<p><span class=c style='background: blue'></span> South"
        f"<p><span class=c></span> West</div><p><button class=c style='padding: 0'>{TICK}</button> Approve",
        """[]<checkbox checked guessed>Filled />
        []<checkbox guessed>Empty />
        []<checkbox checked guessed>Ticked />
        []<icon guessed>#ff0000 /> North
        []<icon guessed>#0000ff /> South
        []<icon> /> West
        []<button> /> Approve""",
    ),
    "sets": (
        "<style>.tag, .k { background: #eee } .hot { background: #d22 } .p { color: green } .q { color: blue } .r { color: #aaa }</style>"
        "<p><a href=# class=tag>ui</a> <a href=# class='tag hot'>bug</a> <a href=# class=tag>docs</a>"
        "<p><span class=k>Paid</span> <span class='k hot'>Late</span> <span class=k>Sent</span>"
        "<p><button class=k>Day</button> <button class='k hot'>Week</button> <button class=k>Year</button>"
        "<p><button class='f active'>Tea</button> <button class=f>Milk</button> <button class='f active'>Jam</button>"
        "<p><span class='step p'>Cart</span> <span class='step q'>Ship</span> <span class='step r'>Pay</span>"
        "<p><span class='step q'>Cart</span> <span class='step q'>Ship</span> <span class='step r'>Pay</span>",
        """[]<a>ui /> []<a>bug /> []<a>docs />
        Paid Late Sent
        []<button>Day /> []<button distinct>Week /> []<button>Year />
        []<button distinct>Tea /> []<button>Milk /> []<button distinct>Jam />
        Cart []<item distinct>Ship /> Pay
        Cart Ship Pay""",
    ),
    "handles and drop zones": (
        f"<div {DROP}><div {DROP}><button>Open</button> Files</div></div>"
        "<div style='width: 4px; height: 90px; cursor: col-resize'></div>"
        "<div style='width: 200px; height: 6px; background: #ccc'><div style='width: 14px; height: 14px; cursor: ew-resize'></div></div><br>"
        f"<div {DROP}><div><h2>To do</h2><div {DROP}><p draggable=true>Card</div></div>"
        f"<div><h2>Done</h2><div {DROP} style='height: 40px'></div></div></div>"
        f"<div {DROP} style='height: 40px; border: dashed'></div><div {DROP} style='height: 40px'></div>",
        """[]<button>Open /> Files
        []<draggable> />
        ## To do
        []<dropzone guessed>To do /> []<draggable>Card />
        ## Done
        []<dropzone guessed>Done />
        []<dropzone> />""",
    ),
    "guessed names": (
        f"<p><button class='acme-focus-ring acme-Tool-root'>{DOT}</button> <button class='acme-focus-ring acme-Drawer-close'>{DOT}</button>"
        f" <button class=lasso>{DOT}</button> <button>{DOT}<b hidden title=Delete></b></button>"
        "<table><tr><th>Name<th>Count<tr><td>Nut<td><input></table><table><tr><td>Town<td><input></table>"
        f"<p><button>{icon('M15 6l-6 6 6 6')}</button><button>{icon('M5 12h14M12 5l7 7-7 7')}</button>"
        "<p><i class=icon-caret style='rotate: 90deg'></i> May <i class=icon-caret style='rotate: -90deg'></i>",
        """[]<button> /> []<button guessed>close /> []<button guessed>lasso /> []<button> />
        []<table rows=1> />
        | Name | Count |
        | Nut | []<input guessed>Count /> |
        | Town | []<input guessed>Town /> |
        []<button guessed>arrow left /> []<button guessed>arrow right />
        []<icon guessed>caret left /> May []<icon guessed>caret right />""",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_drawing_reads_as_a_person_would_read_it(pages, case):
    markup, expected = CASES[case]
    pages.visit(STYLE + markup)
    assert pages.snapshot().lines[2:-1] == expected.replace("\n        ", "\n").split("\n")


def test_check_and_uncheck_verify_a_drawn_toggle(pages):
    pages.visit(
        f"{STYLE}<p>Mail <span class=a {FLIP}></span><p>Post <button class=a data-v {FLIP}></button>"
        f"<p><span class=b {FLIP}></span> Gift<p>Stuck <span class=a></span>"
    )
    assert "<switch checked guessed>Mail" in pages.act("check", "text=Mail")
    assert "already checked" in pages.act("check", "text=Mail")
    assert "<button guessed>Post" in pages.act("uncheck", "text=Post")
    assert "<checkbox checked guessed>Gift" in pages.act("check", "text=Gift")
    assert "INPUT_REJECTED" in pages.act("check", "text=Stuck", code=1)


def test_a_control_is_restyled_only_while_it_is_drawn_differently(pages):
    page = pages.visit(
        "<style>button:hover { color: red } [data-v] { border-color: blue }</style>"
        "<p id=row><button onclick=\"this.toggleAttribute('data-v'); row.innerHTML += ''\">Pin</button></p>"
        "<div><p><button onclick=\"this.classList.add('is-hovered')\">Save</button></div>"
    )
    assert "<button restyled>Pin" in pages.act("click", page.number("Pin"))
    assert "<button>Pin" in pages.act("click", page.number("Pin"))
    assert "restyled" not in pages.act("click", page.number("Save"))


def test_an_option_that_is_in_two_groups_is_named_with_its_group(pages):
    page = pages.visit(
        "<select aria-label=City><optgroup label=Maine><option>Bath<option>Bangor<option>Portland</optgroup>"
        "<optgroup label=Oregon><option>Portland<option>Salem</select>"
        "<style>.rich, .rich::picker(select) { appearance: base-select }</style>"
        "<select aria-label=Post class=rich><option><b>Zone 1</b><b>5 days</b>"
        "<option><img alt=Air></select>"
    )
    assert 'options="Bath|Bangor|Maine: Portland|Oregon: Portland|Salem"' in page
    assert 'groups="Maine: Bath … Portland|Oregon: Portland, Salem"' in page
    assert 'options="Zone 1 5 days|Air"' in page
    city = page.number("City")
    assert "Maine: Portland|Oregon: Portland" in pages.act("select", city, "Portland", code=1)
    assert 'value="Oregon: Portland"' in pages.act("select", city, "Oregon: Portland")


@pytest.mark.slow
def test_the_steppers_of_libraries_mark_their_current_step(pages, site, tmp_path):
    pages.visit(library_page("steppers", site, tmp_path))
    pages.act("wait", "--text", "MUI now")
    page = pages.snapshot("--all")
    marked = re.findall(r"distinct>(?:\d />\s*|\d )?(\w+ \w+)", page.out)
    assert sorted(marked) == sorted(["Ant now", "Element now", "MUI now"] * 3)
