"""Clicks, hovers, scrolls and drags."""

import pytest

LOG = """<p id=log style='position: fixed; right: 0; top: 0'></p><script>
const note = (text) => log.append(` ${text}`);
addEventListener("click", (event) => note(event.isTrusted ? event.target.id || "miss" : "fake"));
</script>"""


def logged(cli):
    return cli.eval("log.textContent.trim()")


@pytest.mark.parametrize(
    "html",
    [
        "<div style='height: 3000px'></div><button id=it>Target</button>",
        "<div style='height: 99px; overflow: auto'><div style='height: 900px'></div><button id=it>Target</button></div>",
        "<div style='width: 99px; overflow: auto'><button id=it style='margin-left: 900px'>Target</button></div>",
        "<p style='width: 200px; line-height: 4'>Some words to fill up <a id=it href=#x>Target that wraps</a> on</p>",
        "<header style='position: fixed; inset: 0 0 auto; height: 450px; background: red'></header>"
        "<button id=it style='margin: 1000px 0'>Target</button><script>scrollTo(0, 900)</script>",
        "<button id=it style='width: 200px'>Target</button>"
        "<div style='position: absolute; top: 0; left: 0; width: 170px; height: 50px'></div>",
        "<div id=it role=button style='width: 300px; text-align: center'>Target<br><a href=#x>inner link</a><br>&nbsp;</div>",
        "<button id=it disabled>Target</button><script>setTimeout(() => it.disabled = false, 1500)</script>",
        "<button id=it>Target</button><div id=veil style='position: fixed; inset: 0'></div>"
        "<script>setTimeout(() => veil.remove(), 1500)</script>",
        "<style>html { scroll-behavior: smooth }</style><button id=it style='margin-top: 3000px'>Target</button>",
        "<svg width=99 height=99><a href=#x><circle id=it cx=50 cy=50 r=40 fill=none stroke=red stroke-width=12 /><title>Target</title></a></svg>",
    ],
    ids="below pane sideways wrapped sticky half-covered nested enabled-later veiled smooth ring".split(),  # noqa: SIM905
)
def test_a_click_really_hits(pages, html):
    pages.act("click", pages.visit(html + LOG).number("Target"))
    assert logged(pages) == "it"


def test_a_click_waits_for_an_icon_that_has_no_width_until_its_hover_picture_comes(cli):
    delays = range(0, 400, 40)
    icons = "".join(
        f"<style>#i{ms} {{ content: url(/pixel.svg); height: 30px }}"
        f"#i{ms}:hover {{ content: url(/pixel.svg?delay={ms}) }}</style>"
        f"<p><span id=i{ms} role=button aria-label='Icon {ms}.'></span></p>"
        for ms in delays
    )
    page = cli.visit(icons + LOG)
    for ms in delays:
        cli.act("click", page.number(rf"Icon {ms}\."))
    assert logged(cli).split() == [f"i{ms}" for ms in delays]


def test_a_press_that_is_released_on_something_else(cli):
    page = cli.visit(
        """<button onmousedown="this.style.marginLeft = '300px'" onclick="this.remove()">Shy</button>
        <button onmousedown="menu.hidden = false">Sizes</button>
        <div id=menu hidden style="position: fixed; inset: 0">Small or large</div>"""
    )
    lost = cli.act("click", page.number("Shy"), code=1)
    assert "CLICK_LOST" in lost and "ok " not in lost.out
    opened = cli.act("click", page.number("Sizes"))
    assert "something else was there by the release" in opened and "Small or large" in opened


def test_a_press_that_the_page_acts_on_before_anything_else_is_not_repeated(cli):
    page = cli.visit(
        """<button id=it>Next</button><script>let presses = 0;
        addEventListener("pointerdown", () => {
          it.style.marginLeft = `${++presses * 99}px`;
          document.body.append(`Pressed ${presses}.`);
        }, true)</script>"""
    )
    assert "Pressed 1." in cli.act("click", page.number("Next"))
    assert cli.eval("presses") == 1


@pytest.mark.parametrize(
    ("html", "says"),
    [
        (
            "<button>Target</button><div style='position: fixed; inset: 0'>Cookies</div>",
            "is behind []<overlay>Cookies />",
        ),
        ("<button disabled>Target</button>", "ELEMENT_DISABLED"),
        ("<button aria-disabled=true>Target</button>", "ELEMENT_DISABLED"),
        ("<button style='pointer-events: none'>Target</button>", "ELEMENT_UNREACHABLE"),
        (
            "<button onmouseover='trap.hidden = false'>Target</button>"
            "<div id=trap hidden style='position: fixed; inset: 0'>Advert</div>",
            "is behind []<overlay>Advert />",
        ),
        (
            "<style>button:active { margin-left: 300px }</style><button>Target</button>",
            "ELEMENT_MOVING",
        ),
    ],
    ids=["covered", "disabled", "aria-disabled", "no-pointer", "covered-on-hover", "flees"],
)
def test_a_click_that_cannot_hit_does_nothing(cli, html, says):
    reply = cli.act("click", cli.visit(html + LOG).number("Target"), code=1)
    assert says in reply and "Nothing was done" in reply
    assert logged(cli) == ""


def test_an_element_that_was_hidden_or_put_behind_a_modal_is_refused(pages):
    page = pages.visit(
        f"<button id=a>One</button><button>Two</button><dialog id=d aria-label=Sure>?</dialog>{LOG}"
    )
    pages.eval("a.hidden = true")
    assert "ELEMENT_HIDDEN" in pages.act("click", page.number("One"), code=1)
    pages.eval("d.showModal()")
    assert "is behind []<dialog>Sure />" in pages.act("click", page.number("Two"), code=1)


def test_a_click_follows_a_button_that_leaving_a_field_pushes_away(pages):
    page = pages.visit(
        "<input aria-label=Name onblur='hint.hidden = false'><p id=hint hidden style='height: 99px'>Hm</p>"
        f"<div><button id=it>Save</button></div>{LOG}"
    )
    pages.act("fill", page.number("Name"), "x", ",", "click", page.number("Save"))
    assert logged(pages).split()[1:] == ["it"]


def test_a_frame_that_is_covered_or_turned(each_browser, site):
    inner = site.page(
        "<button style='margin: 70px 200px 0 10px' onclick='this.append(`!`)'>Pay</button>",
        "localhost",
    )
    cli = each_browser
    page = cli.visit(
        f"<iframe style='margin-top: 2000px; rotate: 140deg; padding: 9px' src={inner}></iframe>"
    )
    assert "Pay!" in cli.act("click", page.number("Pay"))
    cli.eval(
        "document.body.insertAdjacentHTML('beforeend', `<p style='position: fixed; inset: -50px'>Wait`)"
    )
    assert "ELEMENT_COVERED" in cli.act("click", page.number("Pay"), code=1)


def test_kinds_of_click(cli):
    page = cli.visit(
        "<canvas aria-label=Pad style='position: fixed; left: 0; top: 100px'></canvas><button>Go</button><p id=log></p><script>"
        "for (const type of ['click', 'dblclick', 'contextmenu']) addEventListener(type, (event) => {"
        "log.append(` ${type}${event.ctrlKey ? '+ctrl' : ''}${event.shiftKey ? '+shift' : ''}`);"
        "if (event.target.localName == 'canvas') log.append(`@${event.offsetX},${event.offsetY}`) })</script>"
    )
    go = page.number("Go")
    reply = cli.act(
        "dblclick",
        go,
        ",",
        "click",
        go,
        "--right",
        ",",
        "click",
        go,
        "--with",
        "Shift",
        ",",
        "click",
        "--at",
        20,
        130,
    )
    assert "ok clicked at 20,130 on []<canvas>Pad />" in reply.lines
    assert logged(cli) == "click click dblclick contextmenu click+shift click@20,30"
    assert "OUTSIDE_VIEWPORT" in cli.act("click", "--at", 5000, 5, code=1)


@pytest.mark.one_build
def test_a_hover_menu(each_browser, site):
    cli = each_browser
    page = cli.visit(site.url("golden/unlabelled.html"))
    opened = cli.act("hover", page.number("Account"))
    assert "+ *[]<a>Sign out />" in opened.lines
    assert "/out" in cli.act("click", opened.number("Sign out"))


@pytest.mark.one_build
def test_scrolling_the_page(each_browser):
    cli = each_browser
    page = cli.visit(
        "<body style='margin: 0; height: 2880px'><button style='position: absolute; top: 2500px'>Low</button>"
    )
    assert cli.act("scroll", "up").lines[0] == "ok already at the top; nothing scrolled"
    assert cli.act("scroll", "down").lines[0] == "ok scrolled down; 2 pages below"
    assert cli.eval("scrollY") == 720
    assert cli.act("scroll", "down", 9).lines[0] == "ok scrolled down; at the bottom"
    cli.act("scroll", "up", 9, ",", "scroll", "--to", page.number("Low"))
    assert 1800 < cli.eval("scrollY") < 2500


def test_scrolling_shows_what_the_budget_had_cut(pages):
    page = pages.visit(
        "".join(f"<p>Paragraph {n}. {'Filler words. ' * 10}</p>" for n in range(600))
    )
    assert "Paragraph 599." not in page and "Paragraph 599." in pages.act("scroll", "down", 100)


@pytest.mark.one_build
def test_scrolling_panes_and_frames(each_browser, site):
    cli = each_browser
    inner = site.page(
        "<body style='height: 900px' onscroll='document.body.append(`Moved`)'>", "localhost"
    )
    page = cli.visit(
        "<div id=p aria-label=Wide style='width: 200px; height: 99px; overflow: auto'><div style='width: 800px'>"
        f"<div style='height: 99px; width: 190px; overflow: auto'><p style='width: 900px'>x</div></div></div><iframe src={inner}></iframe><button>Plain</button>"
    )
    assert "2 pages to the right" in cli.act("scroll", "right", "--in", page.number("Wide"))
    assert cli.eval("p.scrollLeft") == 200
    assert "Moved" in cli.act("scroll", "down", "--in", page.number("<iframe"))
    wheeled = cli.act("scroll", "down", "--in", page.number("Plain"))
    assert wheeled.lines == ["ok turned the wheel down over []<button>Plain />; no change seen"]


def test_a_list_that_scrolls_by_script_is_a_pane_and_a_map_is_not(pages):
    page = pages.visit(
        """<div id=list style="height: 100px; overflow: hidden"><div style="height: 500px">Cities</div></div>
        <div id=map style="height: 100px; overflow: hidden"><div style="height: 500px; width: 200%">Map</div></div>
        <script>for (const box of [list, map])
          box.addEventListener("wheel", ({deltaY}) => box.scrollTop += deltaY)</script>"""
    )
    assert [line for line in page.lines if "<pane" in line] == ["[]<pane below=4> />"]
    assert "3 pages below" in pages.act("scroll", "down", "--in", page.number("<pane"))


def test_a_page_whose_only_scroller_is_a_pane(pages):
    pages.visit(
        "<body style='margin: 0; overflow: hidden'><main id=m style='height: 100vh; overflow: auto'><p style='height: 3000px'>x"
    )
    assert "scrolled down in []<pane>" in pages.act("scroll", "down")
    assert pages.eval("m.scrollTop") == 720


@pytest.mark.parametrize("pointer_only", ["true", "false"])
@pytest.mark.one_build
def test_dragging_in_a_real_sortable_list(each_browser, pointer_only):
    cli = each_browser
    items = "".join(
        f"<li style='cursor: grab; height: 40px'>{name}" for name in ("Ann", "Bob", "Cy")
    )
    page = cli.visit(
        f"<ul id=list>{items}</ul><script src=/npm/sortablejs/Sortable.min.js></script>"
        f"<script>Sortable.create(list, {{forceFallback: {pointer_only}}})</script>"
    )
    cli.act("drag", page.number("Ann"), page.number("Cy"))
    assert cli.eval("list.innerText").split() == ["Bob", "Cy", "Ann"]


def test_dragging_by_a_distance(pages):
    page = pages.visit("<input type=range aria-label=Level id=r style='width: 216px'>")
    pages.act("drag", page.number("Level"), "--by", -50, 0)
    assert pages.eval("r.value") == "25"


def test_a_drop_that_the_page_does_not_take_fails(cli):
    page = cli.visit("<p draggable=true>Card</p><button>Wall</button>")
    assert "DROP_REFUSED" in cli.act("drag", page.number("Card"), page.number("Wall"), code=1)


def test_a_hover_menu_in_a_form_whose_field_is_named_like_a_property(cli):
    page = cli.visit(
        "<style>.menu { display: none } .outer:hover .menu { display: block }</style>"
        "<div class=outer>More<form><input name=parentElement aria-label=Note>"
        "<div class=menu><a href=#gone>Archive</a></div></form></div>"
    )
    assert "Archive" not in page and "Archive" in cli.act("hover", page.number("Note"))


def test_a_drag_whose_goal_goes_drops_nothing_on_the_way(pages):
    pages.visit(
        """<p draggable=true ondragstart="goal.hidden = true">Card</p>
        <p ondragover="return false" ondrop="document.title = 'Dropped'">Bin</p><p id=goal>Done</p>"""
    )
    assert "ELEMENT_HIDDEN" in pages.act("drag", "text=Card", "text=Bin", "text=Done", code=1)
    assert pages.eval("document.title") == "Test"
