"""Real component libraries: each page is read against Chromium, and operated from the replies."""

import csv
import io
import re
import shlex

import pytest

from support.checks import assert_agrees, assert_usable
from support.libraries import library_page

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("library", ["react-aria", "mui", "radix", "antd", "shoelace"])
def test_forms_menus_dialogs_and_toasts(cli, site, bundles, library, long):
    url = library_page(library, site, bundles)
    page = cli.visit(url)
    assert_agrees(cli)

    def act(verb, reply, pattern, *arguments):
        done = cli.act(verb, reply.number(f"(?i){pattern}"), *arguments)
        print(done.out)
        return done

    act("fill", page, "<input.*>Name", "Ada")
    act("check", page, ">Newsletter")
    act("check", page, ">Team")
    act("check", page, ">Dark mode")
    options = act("click", page, "<(combobox|button).*Fruit")
    assert_agrees(cli)
    assert "Banana" in act("click", options, ">Banana")
    if re.search(r"<range.*>Volume", page.out):
        act("fill", page, "<range.*>Volume", "31")
    else:
        assert 'value="31"' in act("click", page, "<slider.*>Volume", ",", "press", "ArrowRight")
    menu = act("click", page, ">Actions")
    assert_agrees(cli)
    act("click", menu, "<menuitem.*>Archive")
    dialog = act("click", page, ">Publish")
    assert "Are you sure?" in dialog and "Newsletter" not in cli.snapshot()
    assert_agrees(cli)
    toast = act("click", dialog, ">Confirm")
    assert "It is live" in toast
    act("click", toast, "<button.*Undo")
    wanted = {"name": "Ada", "news": True, "plan": "Team", "dark": True, "fruit": "Banana"}
    wanted |= {"volume": 31, "action": "Archive", "undone": True}
    if "<table" in page:
        row = re.search(r"(?m)^\|.*\[(\d+)\]<checkbox.*\bBo\b.*York", page.out)
        cli.act("check", row[1])
        wanted["rows"] = [2]
    if "notes.txt" in page:
        act("click", act("click", page, "notes.txt", "--right"), "Share")
        wanted["context"] = "Share"
    assert cli.eval("state") == wanted
    page = cli.visit(url)
    assert "Apple|Banana" in cli.act(
        "select", page.number("<(combobox|button).*Fruit"), "Kiwi", code=1
    )
    assert 'ok selected "Banana"' in act(
        "select", cli.snapshot(), "<(combobox|button).*Fruit", "banana"
    )
    assert cli.eval("state") == {"fruit": "Banana"}
    cli.visit(url)
    assert_usable(cli, every=1 if long else 3)


def test_select_in_lists_that_are_searched_virtual_or_multiple(cli, site, bundles):
    cli.visit(library_page("long-lists", site, bundles))
    cli.act("select", "combobox=Virtual", "Town 75", ",", "select", "combobox=Searched", "Town 41")
    cli.act(
        "select", "combobox=Tags", "Town 3", "Town 250", ",", "select", "combobox=Typed", "Town 2"
    )
    cli.act("select", "listbox=Several", "Town 1", "Town 4")
    cli.act("select", "listbox=Several", "Town 4", "Town 2")
    wanted = {"virtual": "Town 75", "searched": "Town 41", "tags": ["Town 3", "Town 250"]}
    wanted |= {"typed": "Town 2", "several": ["Town 2", "Town 4"]}
    assert cli.eval("state") == wanted
    assert "NO_SUCH_OPTION" in cli.act("select", "combobox=Typed", "Atlantis", code=1)
    assert cli.eval("state") == wanted and 'value="Town 2"' in cli.snapshot("--find", "Typed")


def rows_of(reply):
    plain = re.sub(
        r"\*?\[\d+\]<(?:draggable|icon|checkbox).*? />|\*?\[\d+\]<\w+>| />", "", reply.out
    )
    return [
        [cell.strip() for cell in row.split("|")] for row in re.findall(r"(?m)^\|(.*)\|$", plain)
    ]


def test_a_virtual_grid_with_pinned_columns(cli, site, bundles):
    page = cli.visit(library_page("ag-grid", site, bundles))
    assert re.search(r'<table rows=\d+ partial="\d+ of 100 rows, \d+ of 34 columns"', page.out)
    assert_agrees(cli)
    grid = page.number("<table")
    data = cli.snapshot("--in", grid, "--as", "csv", "--timeout", 120_000)
    records = list(csv.DictReader(io.StringIO(data.out)))
    assert not data.err and [
        (one["Item"], one["W15"], one["W30"], one["Total"]) for one in records
    ] == [(f"Item {n}", str(n * 100 + 14), str(n * 100 + 29), str(1000 - n)) for n in range(100)]
    assert rows_of(cli.snapshot()) == rows_of(page)
    page = cli.snapshot()
    cli.act("check", re.search(r">Item 2 />.*?\[(\d+)\]<checkbox", page.out)[1])
    editing = cli.act("dblclick", page.number(">Shelf 1"))
    cli.act("fill", editing.number("<input"), "Attic", ",", "press", "Enter")
    assert cli.eval("state") == {"rows": ["Item 2"], "edit": ["Item 1", "Attic"]}
    # The grid now reuses its rows and cells in another order.
    cli.act("scroll", "down", 3, "--in", grid, ",", "scroll", "right", 2, "--in", grid)
    cli.act("scroll", "up", 0.5, "--in", grid, ",", "scroll", "left", 0.5, "--in", grid)
    header, *rows = rows_of(cli.snapshot("--in", grid))
    items = [int(row[0].removeprefix("Item ")) for row in rows]
    assert items == sorted(items) and items[-1] > 25 and "W15" in header
    for item, row in zip(items, rows, strict=True):
        cells = dict(zip(header, row, strict=True))
        assert (cells["W15"], cells["Total"]) == (str(item * 100 + 14), str(1000 - item))


def test_rows_that_a_scroll_redraws_are_no_ticker(cli, site, bundles):
    """The page itself scrolls the grid, so that its cells are redrawn with no step about."""
    cli.visit(library_page("ag-grid", site, bundles))
    cli.eval("""async () => {
      for (const left of [100, 250, 400, 550]) {
        document.querySelector(".ag-body-horizontal-scroll-viewport").scrollLeft = left;
        await new Promise((done) => setTimeout(done, 60));
      }
    }""")
    before = cli.snapshot("--all")
    far = re.findall(r"\[(\d+)\]<[^>]*>W\d+ />", before.out)[-1]
    reply = cli.act("hover", far)
    new = set(cli.snapshot("--all").lines) - set(before.lines)
    assert any("Item 0" in line for line in new)
    told = {line.removeprefix("+ ").replace("*[", "[") for line in reply.lines}
    assert "[Start of page]" in told or new <= told, reply


def act_in_turn(cli, *steps):
    for step in steps:
        print(cli.act(*shlex.split(step)).out)


def test_an_element_plus_form_by_names_alone(cli, site, bundles):
    cli.visit(library_page("element-plus", site, bundles))
    act_in_turn(
        cli,
        "fill text=Name Ada , check text=Breakfast , check text=Breakfast , uncheck text=Parking",
        "fill text=Budget 3217 , fill 'slider=*start*' 5 , fill 'slider=*end*' 9",
        "fill text=Guests 4 , fill text=Comfort 4",
        "select text=Room Suite , select text=Extras Desk Safe , select text=Town 'Town 40'",
        "select text=Country Asia Japan , expand text=Europe , click text=Norway",
        "click 'text=Bo >> column=Home'",
    )
    wanted = {"name": "Ada", "breakfast": True, "parking": False, "budget": 3217, "floors": [5, 9]}
    wanted |= {"guests": 4, "comfort": 4, "room": "Suite", "extras": ["Desk", "Safe"], "town": 40}
    wanted |= {"country": ["as", "jp"], "node": "Norway", "cell": ["Bo", "Home"]}
    assert cli.eval("JSON.parse(JSON.stringify(state))") == wanted


def test_ant_designs_trees_cascades_and_chips_by_names_alone(cli, site, bundles):
    cli.visit(library_page("antd-choices", site, bundles))
    act_in_turn(
        cli,
        "select text=Office Bergen , select text=Route Asia Japan Kyoto",
        "select text=Visited 'Town 1' 'Town 77' , fill text=Comfort 4 , fill text=Comfort 4",
        "fill text=Budget 7350 , expand text=Asia , expand text=Japan , click text=Kyoto",
        "select button=More Archive , click 'text=Bo >> text=Edit'",
    )
    wanted = {"office": "Bergen", "route": ["Asia", "Japan", "Kyoto"], "comfort": 4, "budget": 7350}
    wanted |= {
        "visited": ["Town 1", "Town 77"],
        "node": ["Kyoto"],
        "menu": "Archive",
        "edited": "Bo",
    }
    assert cli.eval("state") == wanted


def test_a_calendars_events_are_added_and_moved_by_names_alone(cli, site, bundles):
    later = cli.visit(library_page("fullcalendar", site, bundles)).number("Next Month")
    act_in_turn(cli, "click text=25", "drag text=Dentist text=20", "drag text=Booking text=27")
    cli.act("click", later, ",", "click", later, ",", "click", "text=9")
    assert cli.eval("events()") == [
        "Dentist 2031-03-20",
        "Booking 2031-03-27",
        "Booking 2031-05-09",
    ]


def test_a_highlighted_option_is_not_taken_for_a_chosen_one(cli, site, bundles):
    cli.visit(library_page("small-widgets", site, bundles))

    def chosen(name):
        return sorted(cli.eval(f"[...{name}.selectedOptions].map(({{text}}) => text)"))

    for name, target in [("choices", "input=choices"), ("tom", "combobox=tom")]:
        for labels in (["Bo"], ["Ada", "Cy"], ["Cy", "Dee"]):
            cli.act("select", target, *labels)
            assert chosen(name) == labels
    assert "others stay selected" in cli.act("select", "combobox=bare", "Bo", code=1)
    assert chosen("bare") == ["Ada", "Bo"]


def test_a_grid_that_estimates_where_its_rows_lie(cli, site, bundles):
    cli.visit(library_page("small-widgets", site, bundles))
    assert cli.snapshot("--in", "css=#long", "--as", "csv").lines == [
        "N,Paid",
        *(f"{n},{'false' if n % 2 else 'true'}" for n in range(200)),
    ]
    grouped = cli.snapshot("--in", "css=#grouped", "--as", "csv")
    assert grouped.lines == ["Name", "Ely", "Ada", "York", "Bo"]
