"""A number means one element, for good."""

import pytest

from support.cli import numbers
from support.waiting import until

ROWS = """<ul id=list></ul><p id=log></p><script>
let people = ["Ann", "Bob", "Cy"];
const row = (name) => `<li><span>${name}</span> <button>Delete</button></li>`;
const rebuild = () => list.innerHTML = people.map(row).join("");
const reuse = () => people.forEach((name, at) => list.children[at].firstChild.textContent = name);
list.onclick = ({target}) => log.append(`deleted ${target.parentNode.firstChild.textContent}`);
rebuild();
</script>"""


def delete_button(page, name):
    return (
        next(line for line in page.out.splitlines() if name in line)
        .rpartition("[")[2]
        .partition("]")[0]
    )


@pytest.mark.parametrize("leave", ["reload", "goto", "back"])
@pytest.mark.one_build
def test_a_number_from_a_page_that_was_left_is_refused(each_browser, site, leave):
    cli, url = each_browser, site.page("<button onclick='document.title = `hit`'>Pay</button>")
    old = cli.visit(url).number("Pay")
    steps = {
        "reload": ["reload"],
        "goto": ["goto", url],
        "back": ["goto", site.page("Away"), ",", "back"],
    }
    new = cli.act(*steps[leave]).number("Pay")
    assert int(new) > int(old)
    assert "STALE_NUMBER" in cli.act("click", old, code=1)
    assert cli.eval("document.title") == "Test"


def test_numbers_stay_when_the_page_grows(pages):
    save = pages.visit("<button>Save</button>").number("Save")
    pages.eval("document.body.insertAdjacentHTML('afterbegin', '<button>New</button>')")
    assert pages.snapshot().number("Save") == save


@pytest.mark.parametrize("render", ["rebuild", "reuse"])
def test_reordered_rows_never_send_an_action_to_another_record(pages, render):
    ann = delete_button(pages.visit(ROWS), "Ann")
    pages.eval(f"(people.reverse(), {render}())")
    [outcome] = pages.act("click", ann, "--json").json["outcomes"]
    assert outcome["used_twin"] and "twin" not in outcome["text"]
    assert pages.eval("log.textContent") == "deleted Ann"


@pytest.mark.parametrize("render", ["rebuild", "reuse"])
def test_a_record_that_has_gone_is_refused(pages, render):
    ann = delete_button(pages.visit(ROWS), "Ann")
    pages.eval(f"(people[0] = 'Dee', {render}())")
    assert "STALE_NUMBER" in pages.act("click", ann, code=1)
    assert pages.eval("log.textContent") == ""
    assert delete_button(pages.snapshot(), "Dee") != ann


def test_an_element_with_two_twins_is_refused(pages):
    go = pages.visit("<div id=box><button>Go</button></div>").number("Go")
    pages.eval("box.innerHTML = '<button>Go</button><button>Go</button>'")
    refusal = pages.act("click", go, code=1)
    assert "more than one" in refusal
    pages.act("click", numbers(refusal.err, "Go")[-1])


def test_a_button_that_the_page_relabelled_is_refused_once(pages):
    button = pages.visit("<button id=b>Keep</button>").number("Keep")
    pages.snapshot()
    pages.act("wait", 0)
    pages.eval("b.textContent = 'Delete all'")
    assert "has since become []<button>Delete all />" in pages.act("click", button, code=1)
    assert "clicked []<button>Delete all />" in pages.act("click", button)


def test_a_number_in_another_tab_names_the_tab(cli, site):
    save = cli.visit("<button>Save</button>").number("Save")
    cli.act("tab", "new", site.page("<button>Save</button>"))
    assert "session act tab 1" in cli.act("click", save, code=1)
    cli.act("tab", 1, ",", "click", save)


def test_a_reused_row_that_only_its_button_names_gets_a_new_number(pages):
    row = "<li><button>{}</button> today"
    first = pages.visit(f"<ul id=list>{row.format('a.txt')}{row.format('b.txt')}</ul>").number(
        "a.txt"
    )
    pages.eval(
        "list.querySelectorAll('button').forEach((b, at) => b.textContent = ['b.txt', 'a.txt'][at])"
    )
    assert pages.snapshot().number("b.txt") != first


def test_a_label_that_flips_keeps_its_number(pages):
    row = "<li>{} <button onclick='this.textContent = `Unfollow`'>Follow</button>"
    follow = pages.visit(f"<ul>{row.format('Ann')}{row.format('Bob')}</ul>").number("Follow")
    assert pages.act("click", follow).number("Unfollow") == follow


@pytest.mark.parametrize(
    "record",
    [
        "<div><b>{}</b> <a href=# onclick='hit(this)'>Delete</a></div>",
        "<p><span onclick='hit(this)'>Delete</span> <b>{}</b></p>",
        "<b>{}</b><button onclick='hit(this)'>Delete</button>",
        "<li><input value={}><button onclick='hit(this)'>Delete</button></li>",
    ],
    ids=["link", "listener", "flat", "field"],
)
def test_records_of_any_shape_are_told_apart_when_their_nodes_are_reused(pages, record):
    page = pages.visit(
        f"<main>{record.format('Ann')}{record.format('Bob')}</main><script>"
        "const names = [...document.querySelectorAll('b, input')], key = names[0].localName == 'b' ? 'textContent' : 'value';"
        "const actions = [...document.querySelectorAll('[onclick]')];"
        "const hit = (action) => document.title = names[actions.indexOf(action)][key]</script>"
    )
    pages.eval("([names[0][key], names[1][key]] = ['Bob', 'Ann'])")
    reply = pages.act("click", page.number("Delete"), code=None)
    assert pages.eval("document.title") == ("Test" if reply.code else "Ann")


def test_filling_the_field_that_names_a_row_keeps_its_numbers(pages):
    row = "<li><input aria-label=Name value={}><button>Save</button>"
    page = pages.visit(f"<ul>{row.format('Ann')}{row.format('Bob')}</ul>")
    pages.act(
        "fill", page.number("Name"), "Cy", ",", "press", "a", ",", "click", page.number("Save")
    )


def test_the_panels_of_an_app_are_no_records(pages):
    panel = "<div class=panel><div class=bar>{}</div>{}</div>"
    save = "<button onclick='state.textContent = `Saved`'>Save</button>"
    page = pages.visit(
        panel.format("<span id=state>Edited</span>", f"<main>{save}<input aria-label=Title></main>")
        + panel.format("Status", "<div></div>")
    )
    assert pages.act("click", page.number("Save")).lines[1:] == ["- Edited", "+ Saved"]
    pages.act("fill", page.number("Title"), "Notes")


def test_a_notebooks_cell_keeps_its_number_when_it_is_run(pages):
    cell = "<li><span>{}</span><div contenteditable aria-label={}>1 + 1</div><output></output></li>"
    page = pages.visit(cell.format("[ ]:", "Cell") + cell.format("1042", "Note"))
    pages.eval(
        "document.querySelectorAll('li').forEach((row, at) => {"
        "row.firstChild.textContent = ['[1]:', '1043'][at]; row.lastChild.textContent = 'two' })"
    )
    pages.act("fill", page.number("Cell"), "2 + 2")
    assert "STALE_NUMBER" in pages.act("fill", page.number("Note"), "paid", code=1)


DETAIL = """<article id=pane></article><button onclick='show(8)'>Skip</button><script>paid = [];
show = (n) => pane.innerHTML = `<h2>Invoice ${n}</h2><p>Due soon</p><button onclick='paid.push(${n})'>Pay</button>`;
show(7)</script>"""


def test_a_lone_button_keeps_its_number_when_a_step_brings_another_record(pages):
    page = pages.visit(DETAIL)
    assert pages.act("click", page.number("Skip")).lines[1:] == ["+ ## Invoice 8"]
    pages.act("click", page.number("Pay"))
    assert pages.eval("paid") == [8]


@pytest.mark.parametrize("change", ["show(9)", "pane.firstChild.textContent = 'Invoice 9'"])
def test_a_lone_button_is_refused_once_when_the_page_brings_another_record(pages, change):
    pay = pages.visit(DETAIL).number("Pay")
    pages.eval(f"void ({change})")
    refusal = pages.act("click", pay, code=1)
    assert "ELEMENT_CHANGED" in refusal and "Invoice 9" in refusal and pages.eval("paid") == []
    pages.act("click", pay)


def test_a_clock_beside_a_button_costs_no_refusal(pages):
    page = pages.visit(
        "<p>Ends in <b id=left></b> <button>Extend</button></p><script>n = 0;"
        "setInterval(() => left.textContent = `${9000 - n++} ms`, 20)</script>"
    )
    for count in (5, 15):
        until(lambda: pages.eval("n") > count)  # noqa: B023
        pages.act("click", page.number("Extend"))


def test_an_edited_row_that_is_drawn_again_keeps_its_number(pages):
    page = pages.visit(
        """<div id=list></div><script>rows = {Owner: 'Ann', Weight: 'Light', Label: 'Bug'};
        draw = () => list.innerHTML = Object.entries(rows).map(([key, value]) => `<div class=row><b>${key}</b>
          <i>${value}</i> <button onclick="rows.${key} += '!'; draw()">Edit</button></div>`).join(''); draw()</script>"""
    )
    weight = delete_button(page, "Weight")
    assert "*[" not in pages.act("click", weight, ",", "click", weight).out
    assert pages.eval("rows.Weight") == "Light!!"


def test_a_row_of_another_page_is_another_record(pages):
    page = pages.visit(
        """<main id=main></main><script>draw = (who) => { history.pushState(0, '', `?${who}`); main.innerHTML =
          `<h1>${who}</h1><h2>Contact</h2><ul><li>Email <button>Clear</button><li>Phone <button>Clear</button></ul>` };
        draw('Ann')</script><button onclick='draw(`Bob`)'>Next</button>"""
    )
    reply = pages.act("click", page.number("Next"), ",", "click", page.number("Clear"), code=1)
    assert "STALE_NUMBER" in reply
