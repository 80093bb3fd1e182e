"""A reply has what the next step needs, and little else."""

import pytest

CARDS = """<div id=side></div><div id=list></div><script>
let people = ["Ada", "Bob", "Cy", "Dee"], tab = "All";
const card = (name) => `<div class=card><div>${name}</div><div>${name}@example.com</div><div>Since 2020</div>
  <div>On the free plan</div><div>No notes</div><div><button onclick="drop('${name}')">Delete</button></div></div>`;
function draw() {
  side.innerHTML = ["Home", "Help", "Terms", "Privacy"].map((text) => `<p>${text}</p>`).join("")
    + `<button onclick="people = ['Eve', 'Fay']; draw()">Others</button>`;
  list.innerHTML = people.map(card).join("");
}
const drop = (name) => { people = people.filter((other) => other !== name); draw() };
draw()</script>"""


def test_find_gives_the_whole_card_of_a_match(pages):
    pages.visit(CARDS)
    assert pages.snapshot("--find", "bob@").lines[1:] == [
        "Bob",
        "Bob@example.com",
        "Since 2020",
        "On the free plan",
        "No notes",
        "[]<button>Delete />",
    ]


def test_act_prints_only_what_is_found(pages):
    pages.visit(CARDS)
    lines = pages.act("click", "button=Others", "--find", "privacy|ada").lines
    assert lines == ["ok clicked []<button>Others />", "Privacy"]
    assert pages.act("wait", 0, "--find", "ada").lines[-1] == "(no match)"


def test_a_bad_pattern_is_refused_before_any_step(pages):
    pages.visit(CARDS)
    assert "BAD_PATTERN" in pages.act("click", "button=Others", "--find", "(", code=2)
    assert "Ada" in pages.snapshot()


def test_start_prints_only_what_is_found(cli, site):
    url = site.page(CARDS)
    assert "BAD_PATTERN" in cli("start", "--url", url, "--find", "[", code=2)
    assert cli("start", "--url", url, "--find", "terms").lines[1:] == ["Terms"]


def test_a_deletion_lists_what_was_deleted(pages):
    pages.visit(CARDS)
    lines = pages.act("click", "text=Dee >> button=Delete").lines[1:]
    assert lines[:2] == ["- Dee", "- Dee@example.com"] and all(line[0] == "-" for line in lines)


def test_what_is_only_drawn_again_around_a_new_region_is_left_out(pages):
    pages.visit(CARDS)
    reply = pages.act("click", "button=Others")
    assert "+ Eve" in reply and "+ Fay" in reply and "Privacy" not in reply


def test_lines_between_two_distant_changes_are_left_out(pages):
    rows = "".join(f"<p>Row {letter}</p>" for letter in "abcdef")
    menu = "<p>Cut<p>Copy<p>Paste<p>Share<p>Print<p>Rename<p>Move<p>Pin<p>Hide<p>Sort<p>Tag<p>Zip<p>Mail"
    pages.visit(
        f"""<button onclick="this.textContent = 'Close'; out.innerHTML = '{menu}'">Open</button>{rows}<div id=out></div>"""
    )
    reply = pages.act("click", "button=Open")
    assert "+ Paste" in reply and "Row" not in reply


def test_what_a_step_removed_after_a_redraw_is_not_put_down_to_the_page(pages):
    pages.visit(
        """<button onclick="out.innerHTML = '<p>Second'">Next</button><div id=out><p>First</p></div>"""
    )
    pages.eval("out.innerHTML = out.innerHTML")
    assert pages.act("click", "button=Next").lines[1:] == ["- First", "+ Second"]


def test_like_buttons_of_one_record_keep_their_numbers(pages):
    page = pages.visit(
        """<div id=bar></div><p id=out></p><script>const draw = () => bar.innerHTML = "<div>Style " + ["plain", "under", "struck"]
        .map((style) => `<button data-style=${style} onclick="out.textContent = this.dataset.style; draw()">Ab</button>`).join("") + "</div>";
        draw()</script>"""
    )
    first = int(page.out.split("]<button")[0].rpartition("[")[2])
    assert "+ under" in pages.act("click", first, ",", "click", first + 2, ",", "click", first + 1)


@pytest.mark.parametrize(
    "shown",
    [
        "<div style='height: 0; overflow: hidden'><p>Clipped suggestion</div>",
        "<span class=notification-count>4</span>",
    ],
    ids=["never seen", "a badge"],
)
def test_nothing_is_said_to_have_shown_briefly_but_a_message(pages, shown):
    pages.visit(
        f"""<button onclick="out.innerHTML = html; setTimeout(() => {{ out.innerHTML = ''; done.textContent = html.includes('4') ? 'Done' : '' }}, 150)">Go</button>
        <div id=out></div><p id=done></p><script>const html = `{shown}`</script>"""
    )
    assert "briefly" not in pages.act("click", "button=Go")


def test_a_number_behind_a_modal_is_not_said_to_have_gone(pages):
    page = pages.visit(
        """<div id=side><button>Home</button></div><button onclick="side.innerHTML += ''; box.showModal()">Open</button><dialog id=box>Hello</dialog>"""
    )
    pages.act("click", "button=Open")
    assert "behind the open dialog" in pages.act("click", page.number("Home"), code=1)


def test_each_line_that_moved_says_where_to(pages):
    pages.visit(
        """<button onclick="done.after(one); todo.after(five)">Go</button><h2 id=todo>To do</h2><p id=one>One<p>Two<p>Three
        <h2 id=done>Done</h2><p>Four<p id=five>Five"""
    )
    assert pages.act("click", "button=Go").lines[-1] == (
        '… "Five" only moved, to after "## To do"; "One" only moved, to after "## Done"'
    )


def test_a_slider_keeps_its_number_when_its_value_appears_beside_it(pages):
    page = pages.visit(
        """<section><h3>Buffer</h3><div><input type=range max=10 value=4 oninput="bubble.textContent = value"><span id=bubble></span></div></section>"""
    )
    number = int(page.out.split("]<range")[0].rpartition("[")[2])
    assert f'[{number}]<range value="7"' in pages.act("fill", number, 6, ",", "fill", number, 7).out


LABELS = """<form><div><p>Owner</p><input placeholder=Choose></div><div><p>Backup</p><input id=b placeholder=Choose></div>
<div><p>Dates</p><input placeholder=From><input placeholder=To></div></form>"""


def test_a_label_that_is_not_tied_to_its_field_names_it_all_the_same(pages):
    pages.visit(LABELS)
    pages.act("fill", "text=Backup", "Nina")
    assert pages.eval("[...document.forms[0]].map((field) => field.value)") == ["", "Nina", "", ""]
    assert "WRONG_VERB" in pages.act("fill", "text=Dates", "May", code=1)


def test_find_gives_a_label_with_its_field(pages):
    pages.visit("<div><p>Backup</p><input placeholder=Choose></div><p>Help</p>")
    assert pages.snapshot("--find", "backup").lines[1:] == ["Backup", "[]<input>Choose />"]


def test_a_tick_box_is_not_named_by_the_row_above(pages):
    row = "<div><div><input type=checkbox></div><div><a href=#>Open</a></div><div>{}</div></div>"
    page = pages.visit(row.format("Feb 24") + row.format("Feb 23"))
    assert "Feb 24" in page.lines


def test_the_icon_that_removes_a_chip_has_a_number(pages):
    pages.visit(
        """<div role=button><span>example.net</span><svg class=delete-icon width=16 height=16 onclick="parentNode.remove()"><circle r=8 cx=8 cy=8 /></svg></div>"""
    )
    pages.act("click", "text=example.net >> text=delete")
    assert "example.net" not in pages.snapshot()


def test_find_gives_one_row_of_a_short_list(pages):
    rows = "".join(
        f"<div class=row><span>Job {n}</span> <button>Hold</button></div>" for n in "ABCDEFGH"
    )
    queue = f"<div class=queue><b>Queue</b><div>{rows}</div><button>Save</button></div>"
    pages.visit(queue + queue.replace("Job", "Task"))
    assert pages.snapshot("--find", "job c").lines[1:] == ["Job C []<button>Hold />"]


def test_a_page_that_is_blank_while_it_works_is_waited_for(pages):
    script = "let left = 8; (function step() { const end = Date.now() + 400; while (Date.now() < end); left-- ? setTimeout(step.bind(), 100 + left) : out.textContent = 'Drawn' })()"
    page = pages.visit(
        f"<div id=out></div><script>onload = () => setTimeout(() => {{ {script} }}, 50)</script>"
    )
    assert "Drawn" in page and "blank" not in page
