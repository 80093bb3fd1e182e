"""Steps on widgets whose effects, or whose neighbours, could be misread."""

import re

import pytest


def body_of(page):
    return page.lines[page.lines.index("[Start of page]") + 1 : -1]


PAGE_SIZE = """<input id=size readonly aria-label=Size aria-haspopup=listbox value=2 onclick='menu.hidden = false'>
<div id=menu {role} hidden style='position: absolute; background: white'
  onclick='size.value = event.target.textContent; hidden = true; draw()'><p {option}>2<p {option}>4</div>
<table id=rows></table><script>const draw = () => {{
  while (rows.rows.length < size.value) rows.insertRow().innerHTML = `<td>Order<td>${{rows.rows.length}}` }}; draw()</script>"""


def test_the_rows_that_a_choice_brings_are_not_its_list(pages):
    for role, option in (("role=listbox", "role=option"), ("", "")):
        pages.visit(PAGE_SIZE.format(role=role, option=option))
        reply = pages.act("select", "text=Size", 4)
        assert reply.lines[0] == 'ok selected "4" in []<input value="4" readonly>Size />'
        assert pages.eval("[menu.hidden, rows.rows.length]") == [True, 4]


def test_the_options_that_select_passed_are_not_said_to_have_shown_briefly(pages):
    pages.visit(
        """<input id=box readonly aria-label=Size onclick='out.innerHTML = `<p>Small<p>Large`'>
        <div id=out style='position: absolute' onclick='box.value = event.target.textContent; innerHTML = ``'></div>"""
    )
    assert "Small" not in pages.act("select", "text=Size", "Large")


def test_a_list_that_scrolls_only_under_the_pointer_is_read_whole(pages):
    options = "".join(f"<p role=option onclick='parentNode.remove()'>{n} min" for n in range(10))
    listbox = f"<div role=listbox aria-label=Minutes style='height: 60px'>{options}</div>"
    style = "<style>div { overflow: hidden } p { margin: 0; height: 20px } %s</style>"
    page = pages.visit(style % "" + listbox)
    assert '<listbox items=3 partial="3 of 10 items">' in page
    page = pages.visit(style % "div:hover { overflow-y: auto }" + listbox)
    assert "<listbox items=10 below=2.3>" in page
    reply = pages.act("select", "listbox=Minutes", "9 min")
    assert reply.lines[0].endswith("<listbox>Minutes />, which is no longer shown")


def test_a_box_that_selects_all_and_keeps_no_state_has_done_its_work(pages):
    table = """<table id=list></table><script>const draw = (on) => list.innerHTML =
      `<tr><th><input type=checkbox aria-label=All onchange='draw(%s)'><th>Name` +
      ['Ann', 'Bob'].map((name) => `<tr><td><input type=checkbox ${on ? 'checked' : ''}><td>${name}`).join(''); draw()</script>"""
    pages.visit(table % "checked")
    assert pages.act("check", "text=All").lines[0] == (
        "ok clicked []<checkbox>All />, which is not checked itself, but has checked all 2 boxes under it"
    )
    assert "INPUT_REJECTED" in pages.act("check", "text=All", code=1)
    pages.visit(table % "false")
    assert "INPUT_REJECTED" in pages.act("check", "text=All", code=1)


def test_a_slider_in_a_fields_popup_is_set_without_closing_it(pages):
    pages.visit(
        """<input aria-label=Colour onfocus='popup.hidden = false' onblur='popup.hidden = true'>
        <div id=popup hidden style='position: absolute' onmousedown='event.preventDefault()'>
        <div id=hue role=slider aria-label=Hue aria-valuenow=0 aria-valuemax=100 style='width: 300px; height: 12px; background: red'
          onpointerup='ariaValueNow = Math.round(event.offsetX / 3)'></div></div>"""
    )
    for tab_index, value in ((-1, 70), (0, 20)):
        pages.eval(f"hue.tabIndex = {tab_index}")
        pages.act("click", "text=Colour", ",", "fill", "text=Hue", value)
        assert pages.eval("[popup.hidden, +hue.ariaValueNow]") == [False, value]


def test_a_field_is_named_by_its_label_and_not_by_a_sample_of_colour(pages):
    sample = "<div style='background: #228be6; width: 20px; height: 20px'></div>"
    page = pages.visit(f"<div><p>Ring</p>{sample}<input></div><div>{sample}<input></div>")
    assert body_of(page) == [
        "Ring",
        "(image: #228be6)",
        "[]<input guessed>Ring />",
        "(image: #228be6)",
        "[]<input> />",
    ]


def test_a_button_that_shows_only_a_colour_is_named_by_it(pages):
    sample = "<div style='background: #228be6; width: 20px; height: 20px'></div>"
    page = pages.visit(f"<p><button>{sample}</button><hr><button title=Ink>{sample}</button>")
    assert body_of(page)[0] == "[]<button guessed>#228be6 />"
    assert ">Ink />" in page


def test_an_empty_field_has_no_value_whatever_it_declares(pages):
    page = pages.visit("<input role=spinbutton aria-label=Hour aria-valuenow=0>")
    assert body_of(page) == ["[]<input>Hour />"]


def test_a_line_under_one_that_changed_has_not_moved(pages):
    pages.visit(
        """<style>.used { color: red }</style><p id=out>None</p>
        <p><button onclick='out.textContent = `Ada`; className = `used`'>Apply</button>"""
    )
    changes = pages.act("click", "text=Apply").lines[1:]
    assert changes == ["- None", "+ Ada", "+ []<button restyled>Apply />"]


def test_a_filled_icon_among_outlines_is_distinct(pages):
    def marked(*paths):
        row = "<p>Post <button aria-label=Save><svg width=16 height=16 stroke=gray><path {} /></svg></button>"
        return [
            "distinct" in line for line in body_of(pages.visit("".join(map(row.format, paths))))
        ]

    solid, ring = "d='M3 1h10v14H3z'", "d='M3 1h10v14H3zM5 3v10h6V3z'"
    assert marked(solid, f"{solid} fill=none", solid) == [True, False, True]
    assert marked(ring, solid, ring) == [False, True, False]
    bars, triangle = "d='M3 1h3v14H3zM10 1h3v14h-3z'", "d='M3 1l10 7L3 15z'"
    assert marked(bars, triangle, bars) == [False, False, False]
    assert marked(ring, "d='M6 6h3v3H6z'", ring) == [False, False, False]


def test_a_control_that_was_drawn_again_before_its_click_is_restyled(pages):
    pages.visit(
        """<style>.kept { color: red }</style><button onclick='out.innerHTML += ``'>Redraw</button>
        <p id=out><button onclick='className = `kept`'>Keep</button></p>"""
    )
    assert "<button restyled>Keep" in pages.act("click", "text=Redraw", ",", "click", "text=Keep")


def test_matches_that_share_a_place_are_told_apart(pages):
    buttons = "".join(f"<button>{name}</button>" for name in ("Red", "Pink", "Blue", "Pink"))
    table = (
        "<table><tr><td>Ann<td><button>Edit</button><tr><td>Bob<td><button>Void</button></table>"
    )
    pages.visit(f"<p>Colours</p><div>{buttons}</div><p>Staff</p>{table}<p>Guests</p>{table}")
    refusal = pages.act("click", "button=Pink", code=1)
    assert re.findall("right after: (.*)", refusal.err) == ["Red", "Blue"]
    refusal = pages.act("click", "button=Void", code=1)
    assert re.findall("further back: (.*)", refusal.err) == ["Staff", "Guests"]


def test_a_failure_that_shows_the_backlog_is_the_only_reply_to_say_so(pages):
    pages.visit(
        "<button onclick='out.append(`Line`, document.createElement(`hr`))'>Add</button><div id=out></div>"
    )
    pages.act("click", "text=Add", "--quiet")
    assert "from earlier" in pages.act("click", "text=Add", ",", "click", "css=#absent", code=1)
    assert "from earlier" not in pages.act("click", "text=Add")


def test_a_named_field_is_filled_though_the_count_beside_it_changes_during_the_step(pages):
    pages.visit("<p id=progress>Copied 1 file</p><input id=note aria-label=Note disabled>")
    pages.eval(
        "void setTimeout(() => { progress.textContent = 'Copied 8 files'; note.disabled = false }, 700)"
    )
    pages.act("fill", "text=Note", "soon", "--timeout", 20_000)
    assert pages.eval("note.value") == "soon"


def test_select_in_a_column_clicks_that_option_and_nothing_else(pages):
    cells = "".join(f"<button style='display: block'>{n:02}</button>" for n in range(24))
    page = pages.visit(
        f"""<form aria-label=Time onclick='clicks.push(event.target.textContent); return false'>
        <div style='height: 90px; overflow: auto'>{cells}</div></form><script>clicks = []</script>"""
    )
    reply = pages.act("select", page.number("<pane"), 15)
    assert reply.lines[0].startswith('ok clicked "15" in []<pane>')
    assert "NO_SUCH_OPTION" in pages.act("select", page.number("<pane"), 77, code=1)
    assert "WRONG_VERB" in pages.act("select", "css=form", 15, code=1)
    assert pages.eval("clicks") == ["15"]


def test_a_listbox_that_hides_once_it_has_its_choice_has_not_rejected_it(pages):
    pages.visit(
        "<div role=listbox aria-label=Hour onclick='hidden = true'><p role=option>One<p role=option>Two</div>"
    )
    assert pages.act("select", "listbox=Hour", "Two").lines[0].endswith("no longer shown")


def test_a_dropdown_whose_name_holds_its_value_keeps_its_number(pages):
    page = pages.visit(
        """<div><span id=label>Rows:</span> <span id=box role=combobox tabindex=0 aria-labelledby='label box'
        onclick='menu.hidden = false'>3</span> <span id=range>1 to 3</span></div>
        <div id=menu role=listbox hidden onclick='box.textContent = 5; range.textContent = `1 to 5`; hidden = true'>
        <p role=option>5</div>"""
    )
    box = page.number("<combobox")
    assert f"[{box}]<combobox" in pages.act("select", box, 5).out
    assert pages.snapshot().number("<combobox") == box


@pytest.mark.parametrize("holder", ["<div>", "<div role=dialog aria-label=Choose>"])
def test_a_node_that_only_turns_its_arrow_is_expanded_and_keeps_its_number(pages, holder):
    page = pages.visit(
        f"""{holder}<ul role=tree><li role=treeitem tabindex=0><div style='cursor: pointer'
        onclick='sign.textContent = (kids.hidden = !kids.hidden) ? `▶` : `▼`'><span id=sign>▶</span>
        Catalog</div><ul id=kids role=group hidden><li role=treeitem>Hardware</ul></ul></div>"""
    )
    node = page.number("Catalog")
    assert pages.act("expand", node).lines[0].startswith("ok expanded")
    assert not pages.eval("kids.hidden")
    assert pages.act("expand", node).lines[0].startswith("ok already expanded")
    assert pages.act("collapse", node).lines[0].startswith("ok collapsed")
    assert pages.eval("kids.hidden")


def test_fill_on_a_splitter_names_the_verb_that_moves_it(pages):
    page = pages.visit(
        "<div role=separator tabindex=0 aria-valuenow=50 aria-label=Panes"
        " style='cursor: col-resize; width: 8px; height: 90px; background: gray'></div>"
    )
    assert "Use drag." in pages.act("fill", page.number("Panes"), 29, code=1)
