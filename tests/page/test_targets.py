"""Targets by name, by focus and by point, and the gestures that take them."""

import json

import pytest

LOG = "<script>log = []; onclick = (event) => log.push(event.composedPath()[0].id)</script>"


def test_every_command_that_names_an_element_takes_a_name(pages):
    pages.visit(
        f"""{LOG}<form aria-label=Save><button type=button id=save>SAVE</button></form>
        <p id=prose>Save often</p><a href=# id=policy>Our refund policy</a><p id=sum>12 euros</p>"""
    )
    pages.act("click", "text=save")
    assert pages.eval("log") == ["save"]
    assert pages.snapshot("--in", "text=Save").lines[1].startswith("[]<form")
    assert pages.eval("(one, other) => one.id + other.id", "a=*policy", "css=#sum") == "policysum"
    assert 'id="policy"' in pages("inspect", "element", "a=*policy")
    assert pages.snapshot("--in", "css=#prose").lines[1:] == ["Save often"]


def test_a_name_reaches_frames_and_shadow_roots_and_is_never_guessed(pages, site):
    inner = site.page(
        "<p>Invoice 7</p><button onclick='this.append(`!`)'>Pay</button><button>Delete</button>",
        "localhost",
    )
    pages.visit(
        f"""<div><template shadowrootmode=closed><input aria-label=Note></template></div>
        <ul><li><p>Invoice 3</p><button>Delete</button></ul><iframe src={inner}></iframe>"""
    )
    assert ">Pay! />" in pages.act("fill", "input=Note", "x", ",", "click", "text=Pay")
    refusal = pages.act("click", "button=Delete", code=1).err.splitlines()
    assert "AMBIGUOUS_TARGET" in refusal[0] and "Nothing was done" in refusal[0]
    assert (
        "Invoice 3" in refusal[1] and "Invoice 7" in refusal[2] and "<button>Delete" in refusal[2]
    )
    missing = pages.act("click", "a=Delet", "--timeout", 1000, code=1)
    assert "NO_SUCH_NAME" in missing and "The nearest: []<button>Delete />" in missing


def test_a_name_waits_through_a_navigation_that_comes_late(pages, site):
    last = site.page("<button onclick='document.title = `Done`'>Finish</button>")
    pages.visit(f"<button onclick='setTimeout(() => location = `{last}`, 1500)'>Next</button>")
    assert "Done |" in pages.act("click", "text=Next", ",", "click", "text=Finish")


@pytest.mark.parametrize(
    ("target", "advice"),
    [("link=Home", "a=NAME"), ("text= ", "from 1 to"), ("at=3", "at=X,Y"), ("Save", "text=Save")],
)
def test_a_bad_target_stops_every_step(pages, target, advice):
    pages.visit(f"{LOG}<button>Save</button>")
    assert advice in pages.act("click", "text=Save", ",", "hover", target, code=2)
    assert pages.eval("log") == []


def test_points_are_in_a_screenshots_pixels(cli):
    cli.visit(
        """<body style='margin: 0'><canvas aria-label=Pad tabindex=0 style='display: block; margin: 20px; width: 300px; height: 2000px'></canvas>
        <script>log = []; for (const type of ['click', 'dblclick', 'pointerdown', 'pointermove'])
          addEventListener(type, (event) => log.push([type, event.pageX, event.pageY, event.buttons]))</script>"""
    )

    def seen(kind, *steps):
        cli.act(*steps)
        return [
            one[1:3]
            for one in cli.eval("log.splice(0)")
            if one[0] == kind and (one[3] or kind != "pointermove")
        ]

    cli("emulate", "--device", "Desktop Chrome HiDPI")
    assert seen("click", "click", "at=100,120") == [[50, 60]]
    assert seen("click", "click", "--at", 100, 120) == [[100, 120]]
    assert seen("dblclick", "dblclick", "canvas=Pad@20,40") == [[30, 40]]
    path = seen("pointermove", "drag", "at=100,100", "at=100,300", "canvas=Pad@260,260")
    assert [50, 150] in path and path[-1] == [150, 150]
    assert all(x == 50 or y == 150 for x, y in path)
    assert seen("click", "click", "canvas=Pad@20,3600") == [[30, 1820]]
    assert "OUTSIDE_VIEWPORT" in cli.act("hover", "at=9000,5", code=1)


def test_type_focus_goes_to_the_caret_or_to_the_page(pages):
    pages.visit(
        "<input aria-label=Word value=ac><button>Go</button><p id=keys></p>"
        "<script>onkeydown = (event) => { if (event.target === document.body) keys.append(event.key) }</script>"
    )
    assert "+ wasd" in pages.act("type", "focus", "wasd").lines
    typed = pages.act(
        "click",
        "text=Word",
        ",",
        "press",
        "End",
        ",",
        "press",
        "ArrowLeft",
        ",",
        "type",
        "focus",
        "b",
    )
    assert 'ok typed into []<input value="abc">Word />' in typed.lines
    assert "WRONG_VERB" in pages.act("press", "Tab", ",", "type", "focus", "a b", code=1)


def test_a_key_is_held(pages):
    pages.visit(
        "<script>onkeydown = (e) => since = e.timeStamp; onkeyup = (e) => held = e.timeStamp - since</script>"
    )
    pages.act("press", "ArrowRight", "--hold", 0.4)
    assert pages.eval("held") >= 390
    assert "up to 60" in pages.act("press", "a", "--hold", 61, code=2)


def test_a_real_map_is_zoomed_and_panned(pages):
    pages.visit(
        """<link rel=stylesheet href=/npm/leaflet/dist/leaflet.css><script src=/npm/leaflet/dist/leaflet.js></script>
        <div style='height: 400px; overflow: auto'><div id=box aria-label=Map style='width: 600px; height: 300px'></div><p id=place style='height: 900px'></p></div>
        <script>map = L.map(box, {inertia: false}).setView([0, 0], 5).on('moveend', () =>
          place.textContent = `Zoom ${map.getZoom()} at ${map.getCenter().lng.toFixed(1)}`)</script>"""
    )
    assert "+ Zoom 6 at 0.0" in pages.act("scroll", "up", 0.5, "--in", "at=308,158").lines
    assert "+ Zoom 6 at 4.4" in pages.act("drag", "at=400,150", "at=200,150").lines
    assert "+ Zoom 5 at 4.4" in pages.act("scroll", "down", 0.5, "--in", "css=#box").lines


def test_gestures_are_distilled_and_replayed(cli):
    cli.visit(
        """<canvas id=pad aria-label=Pad tabindex=0></canvas><input aria-label=Note>
        <button role=combobox aria-controls=list aria-label=Size onclick='list.hidden = false'>none</button>
        <div role=listbox id=list hidden><div role=option onclick='list.hidden = true; log.push(list.previousElementSibling.textContent = `Large`)'>Large</div></div>
        <script>log = []; let since; pad.onpointerdown = (e) => since = e.timeStamp
        pad.onpointerup = (e) => log.push([e.offsetX, e.offsetY, e.timeStamp - since > 550 && e.offsetX == 5])
        pad.onwheel = (e) => log.push(e.deltaY); document.onpaste = (e) => log.push(e.clipboardData.getData('text'))</script>"""
    )
    cli.write({"note.txt": "one"})
    cli("clipboard", "two")
    steps = """click canvas=Pad@5,6 --hold 0.6 , drag at=20,20 at=40,90 canvas=Pad@70,30 , scroll up --in text=Pad ,
        fill text=Note --file note.txt , press Control+v , type focus three , select text=Size Large"""
    cli.act(*steps.split())
    wanted = [[5, 6, True], [70, 30, False], -100, "two", "Large", "onetwothree"]
    assert cli.eval("[...log, document.querySelector('input').value]") == wanted
    cli("distill", "-o", "flow.py")
    cli("clipboard", "other")
    assert json.loads(cli("run", "flow.py").out) == wanted


@pytest.mark.parametrize(
    ("steps", "finding"),
    [
        ("expect text=Gift !checked --timeout 300", "it is []<checkbox checked>Gift />"),
        ("wait --text Thanks --timeout 300", '"Thanks" had not shown'),
        ("click text=Gifts --timeout 300", "The nearest: "),
        ("click css=button --timeout 600", "disabled"),
    ],
)
def test_a_short_wait_on_a_slow_page_says_what_it_found(cli, steps, finding):
    cli.visit("<label><input type=checkbox checked> Gift</label> <button disabled>Pay</button>")
    cli.eval(
        "void setInterval(() => { for (const end = Date.now() + 70; Date.now() < end; ); }, 0)"
    )
    reply = cli.act(*steps.split(), code=1)
    assert finding in reply and "did not finish" not in reply
