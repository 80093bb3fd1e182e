"""The live view, driven by a second browser."""

import contextlib
import http.client
import json
import re
import socket

import pytest
from playwright.sync_api import expect

from local_fleet import free_port
from support import faults
from support.people import RACES, assert_accessible, click_at, handed_off, read
from support.waiting import until

CHALLENGE = """<title>&lt;img src=x onerror=alert(1)&gt;</title><body style=margin:0>
<input id=code aria-label=Code style="position:absolute;left:0;top:0;width:50vw;height:50vh">
<button style="position:absolute;left:50vw;top:50vh;width:50vw;height:50vh" onclick="confirm('Sure?') && (said.textContent = `Passed with ${code.value.length} signs`)">Check</button>
<p id=said style="position:absolute;top:60vh"></p>"""


@pytest.fixture
def person(desk):
    return desk


def test_a_second_browser_completes_a_hand_off_on_a_shared_broker(shared, site, person):
    ada = shared.serve().tenant("ada")
    shared.tenant("bob")("start", "his")
    ada("start", "--url", site.file(CHALLENGE.encode(), {"Content-Type": "text/html"}))
    waiting = ada.spawn("handoff", "Enter the <b>code</b>")
    person.goto(re.search(r"http\S+(?=</sys>)", waiting.stderr.readline())[0])
    expect(person.get_by_role("status")).to_have_text("The agent asks: Enter the <b>code</b>")
    expect(person.get_by_role("navigation", name="Tabs")).to_have_text(
        "1 <img src=x onerror=alert(1)>"
    )
    expect(person.get_by_role("button", name="Done")).to_be_visible()
    assert "PERSON_IN_CONTROL" in ada.act("click", 2, code=1) and "PERSON_IN_CONTROL" in ada(
        "eval", "1", code=1
    )

    click_at(person, 0.25, 0.25)
    person.keyboard.type("Zq7+ x")
    person.keyboard.press("Backspace")
    person.evaluate("navigator.clipboard.writeText('pasté')")
    person.keyboard.press("Control+v")
    until(lambda: 'value="Zq7+ pasté"' in ada.snapshot())
    click_at(person, 0.75, 0.75)
    person.get_by_role("button", name="Accept").click()
    person.get_by_label("Answer").fill("all yours")
    person.get_by_role("button", name="Done").click()

    reply = ada.finish(waiting)
    assert reply.lines[0] == 'ok a person pressed Done, and answered "all yours"'
    assert "Passed with 10 signs" in reply
    expect(person.get_by_role("status")).to_contain_text("The hand-off is done")
    expect(person.get_by_alt_text("The session's page")).to_be_hidden()
    assert not re.search("Zq7|past|all yours", ada("trace").out)
    did = 'they clicked the input "Code"; typed into the input "Code"; clicked the button "Check"'
    assert f"step 2 cannot be replayed: a person did it: {did}" in ada("distill", "-o", "flow.py")
    ada.act("fill", 1, "mine again")
    ada("view", "--stop")


def test_a_person_takes_over_while_the_agent_waits_and_leaving_returns_control(fresh, site, person):
    fresh("start", "--url", site.file(CHALLENGE.encode(), {"Content-Type": "text/html"}))
    url = fresh("view").out.strip()
    assert fresh("view").out.strip() == url
    agent = fresh.spawn(
        "act", "fill", 1, "begun", ",", "wait", "--text", "Passed", ",", "fill", 1, "too late"
    )
    person.goto(url)
    first = person.get_by_alt_text("The session's page")
    expect(first).to_be_visible()
    person.get_by_role("button", name="Take control").click()
    expect(person.get_by_role("status")).to_have_text("You have control.")
    click_at(person, 0.75, 0.75)
    person.get_by_role("button", name="Accept").click()
    fresh.finish(agent, code=1)
    assert "too late" not in fresh.snapshot() and "Passed" in fresh.snapshot()
    person.close()
    until(lambda: fresh.act("fill", 1, "mine again", code=None).code == 0)
    assert "NOBODY_CAME" in fresh("handoff", "Anyone?", "--timeout", 100, code=1)
    fresh.act("fill", 1, "still mine")
    fresh("view", "--stop")


def test_only_the_page_itself_is_answered(fresh):
    _, _, host, secret, _ = fresh("view").out.strip().split("/")

    def status(method, path, **headers):
        link = http.client.HTTPConnection(host)
        link.request(method, path, headers=headers)
        return link.getresponse().status

    own = {"Origin": f"http://{host}"}
    assert status("GET", f"/{secret}/") == status("POST", f"/{secret}/watch", **own) == 200
    assert status("GET", "/") == status("POST", f"/{secret[:-1]}/watch", **own) == 403
    assert status("GET", f"/{secret}/", Host="rebound.test") == 403
    assert (
        status("POST", f"/{secret}/stop")
        == status("POST", f"/{secret}/stop", Origin="http://localhost")
        == 403
    )
    assert fresh("view", "--stop").lines == ["stopped the view"]

    def closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(host.partition(":")[2])))

    until(closed)


CONTROLS = """<style>body > * { position: absolute; left: 0; width: 50vw; height: 16vh; margin: 0; font-size: 40px }</style>
<input id=word aria-label=Word style="top: 0"><script>word.addEventListener("compositionupdate", (event) => window.composed = event.data)</script>
<select id=by aria-label=Delivery style="top: 20vh"><option>Post<option disabled>Drone<option>Courier</select>
<input id=day type=date aria-label=Day style="top: 40vh"><input id=file type=file style="top: 60vh">
<button style="top: 80vh" onclick="window.told = [event.shiftKey, prompt('Name', 'Ada')]">Ask</button>
<input id=slider onpointerdown="window.held = true" type=range value=0 style="left: 50vw; top: 0"><div style="left: 60vw; top: 300vh; width: 9px">End</div>"""


def test_the_picture_and_the_mouse_follow_the_tab(fresh, site, person):
    fresh("start")
    person.goto(fresh("view").out.strip())
    for turn, race in enumerate([*RACES.values()] * 2):
        race(fresh, site, person, turn + turn // 3)
    fresh("view", "--stop")


def test_controls_that_no_picture_shows_and_every_kind_of_input(fresh, site, person):
    fresh("start", "--allow-host", "127.0.0.1", "--url", site.page(CONTROLS))
    waiting, _ = handed_off(fresh, person)
    assert_accessible(person, "handoff")
    click_at(person, 0.25, 0.28)
    person.get_by_label("Delivery").select_option("Courier")
    assert_accessible(person, "picker")
    for down, label, enter in [
        (0.48, "Day", lambda field: field.fill("2031-04-05")),
        (
            0.62,
            "A file",
            lambda field: field.set_input_files(
                {"name": "é.txt", "mimeType": "text/plain", "buffer": b"hi"}
            ),
        ),
        (0.88, None, None),
    ]:
        person.get_by_role("button", name="Use it").click()
        expect(person.get_by_role("button", name="Use it")).to_be_hidden()
        click_at(person, 0.03, down, modifiers=[] if label else ["Shift"])
        if label:
            enter(person.get_by_label(label))
    expect(person.get_by_label("Reply to the dialog")).to_have_value("Ada")
    assert_accessible(person, "prompt")
    person.get_by_role("button", name="Accept").click()
    expect(person.get_by_role("button", name="Accept")).to_be_hidden()

    click_at(person, 0.25, 0.08)
    until(lambda: read(fresh, "document.querySelector('#word:focus') !== null"))
    method = person.context.new_cdp_session(person)
    method.send("Input.imeSetComposition", {"text": "にほ", "selectionStart": 2, "selectionEnd": 2})
    until(lambda: read(fresh, "window.composed") == "にほ")
    method.send("Input.insertText", {"text": "日本"})
    person.keyboard.press("Control+a")
    person.keyboard.press("Control+c")
    until(lambda: person.evaluate("navigator.clipboard.readText()") == "日本")
    person.keyboard.press("Alt+q")
    expect(person.get_by_role("button", name="Done")).to_be_focused()
    values = "[...document.querySelectorAll('input, select')].map((one) => one.value).concat(told)"
    assert read(fresh, values) == [
        "日本",
        "Courier",
        "2031-04-05",
        "C:\\fakepath\\é.txt",
        "0",
        True,
        "Ada",
    ]

    address, status = person.get_by_label("Address"), person.get_by_role("status")
    for url, said in [
        ("file:///etc/hosts", "Addresses of that kind cannot be opened"),
        (site.url("", "localhost"), "may not open that site"),
    ]:
        address.fill(url)
        address.press("Enter")
        expect(person.get_by_role("main")).to_contain_text(said)
    expect(person.get_by_role("alert")).to_be_hidden()
    assert_accessible(person, "blocked")
    person.get_by_role("button", name="Back").click()
    expect(person.get_by_role("navigation", name="Tabs")).to_have_text("1 Test")
    person.get_by_role("button", name="New tab").click()
    person.get_by_role("button", name="Close tab").click()
    expect(person.get_by_role("navigation", name="Tabs")).to_have_text("1 Test")
    faults.kill(*faults.children(fresh, "renderer"))
    expect(status).to_contain_text("The tab has crashed")
    person.get_by_role("button", name="Reload").click()
    expect(status).not_to_contain_text("crashed")
    person.get_by_role("button", name="Done").click()
    assert "日本" not in fresh.finish(waiting).out + fresh("trace").out
    fresh("view", "--stop")


def test_no_input_is_lost_while_the_agent_reads_the_page(fresh, site, person):
    fresh("start", "--url", site.page(CONTROLS))
    waiting, _ = handed_off(fresh, person)
    click_at(person, 0.2, 0.05)
    until(lambda: read(fresh, "document.activeElement.id") == "word")
    slow = "(() => { const end = Date.now() + 3000; while (Date.now() < end); return 1 })()"
    reading, typed = fresh.spawn("eval", "--read-only", slow), ""
    while reading.poll() is None:
        person.keyboard.press("x", delay=100)
        typed += "x"
    fresh.finish(reading)
    person.get_by_role("button", name="Done").click()
    fresh.finish(waiting)
    assert typed and fresh.eval("word.value") == typed
    fresh("view", "--stop")


def test_a_phone(fresh, site, browser):
    fresh("start", "--url", site.page(CONTROLS))
    with browser.new_context(
        viewport={"width": 390, "height": 664}, has_touch=True, is_mobile=True
    ) as phone:
        waiting, _ = handed_off(fresh, person := phone.new_page())
        screen, fingers = (
            person.get_by_alt_text("The session's page"),
            phone.new_cdp_session(person),
        )
        for part in (
            screen,
            person.get_by_role("status"),
            person.get_by_role("button", name="Done"),
        ):
            expect(part).to_be_in_viewport(ratio=1)
        assert_accessible(person, "handoff")
        box = screen.bounding_box()

        def touch(kind, *places):
            points = [
                {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"], "id": n}
                for n, (x, y) in enumerate(places)
            ]
            fingers.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
            )

        screen.tap(position={"x": 50, "y": 15})
        person.get_by_role("button", name="Keyboard").tap()
        person.keyboard.insert_text("Oslo!")
        person.keyboard.press("Backspace")
        until(lambda: 'value="Oslo"' in fresh.snapshot())
        touch("Start", (0.51, 0.08))
        until(lambda: read(fresh, "window.held === true"))
        touch("Move", (0.999, 0.08))
        touch("End")
        until(lambda: read(fresh, "document.querySelector('#slider').value") == "100")
        touch("Start", (0.8, 0.9))
        touch("Move", (0.8, 0.4))
        touch("End")
        until(lambda: read(fresh, "scrollY") > 300)
        touch("Start", (0.4, 0.5), (0.6, 0.5))
        touch("Move", (0.2, 0.5), (0.8, 0.5))
        touch("End")
        until(lambda: screen.bounding_box()["width"] > 2.5 * box["width"])
        assert_accessible(person, "zoomed")
        person.get_by_role("button", name="Done").tap()
        fresh.finish(waiting)
        expect(person.get_by_role("status")).to_contain_text("The hand-off is done")
        assert_accessible(person, "ended")
    fresh("view", "--stop")


def test_one_holder_announcements_and_a_broker_that_stays_stopped(fresh, site, person):
    fresh("start", "--url", site.page(CONTROLS))
    fresh("start", "other")
    status, second = person.get_by_role("status"), person.context.new_page()
    person.goto(url := fresh("view", "-s", "default").out.strip())
    person.get_by_role("button", name="Take control").click()
    second.goto(url)
    expect(second.get_by_role("status")).to_have_text("Another window has control.")
    assert_accessible(second, "held")
    person.reload()
    expect(status).to_have_text("You have control.")
    second.get_by_role("button", name="Take control").click()
    expect(status).to_have_text("Another window has control.")
    second.get_by_role("button", name="Done").click()
    second.close()

    person.evaluate(
        "window.Notification = class { static permission = 'granted'; constructor(text) { window.told = text } addEventListener() {} }; 0"
    )
    for answer in ("first", "second"):
        waiting = fresh.spawn("handoff", "-s", "other", "Help")
        person.get_by_role("button", name="other needs your help: Help").click()
        expect(person).to_have_title("Your help is needed | browserd")
        expect(person.get_by_label("Answer")).to_have_value("")
        person.get_by_label("Answer").fill(answer)
        assert_accessible(person, "announced")
        waiting.kill()
        fresh.finish(waiting, code=None)
        expect(status).to_contain_text("The agent stopped waiting")
        expect(person).to_have_title("browserd")
    assert person.evaluate("told") == "other needs your help"

    fresh.admin("stop")
    expect(status).to_contain_text("The broker has stopped")
    assert_accessible(person, "stopped")
    person.reload()
    expect(status).to_contain_text("The broker has stopped")
    assert not fresh.processes("browserd.broker serve")
    fresh.snapshot()
    expect(status).to_contain_text("has control again")
    fresh("view", "--stop")


def test_a_hand_offs_link_at_a_public_address_opens_nothing_else(fresh):
    fresh("start")
    fresh("start", "private")
    public = "https://view.example.test"
    port = free_port()
    assert fresh("view", "--port", port, "--public-url", public).out.startswith(public)
    waiting = fresh.spawn("handoff", "Help")
    path = re.search(rf"{public}(\S+)#default</sys>", waiting.stderr.readline())[1]

    def post(name, path=path, **request):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as link:
            link.request(
                "POST",
                path + name,
                json.dumps(request),
                {"Host": "view.example.test", "Origin": public},
            )
            with link.getresponse() as answer:
                return answer.readline().decode() if answer.status == 200 else answer.status

    until(lambda: "Help" in post("watch", session="private"))
    assert "private" not in post("watch") and post("stop") == post("link") == 403
    assert post("watch", path.replace("default", "private")) == 403
    post("control", session="private", done="")
    fresh.finish(waiting)
    again = fresh.spawn("handoff", "Again")
    until(lambda: "Again" in fresh("list", "--json"))
    until(lambda: "is over" in post("watch", feed="late", session="default"))
    assert "is over" in post("control", done="")
    again.kill()
    fresh.finish(again, code=None)
    fresh("view", "--stop")


def test_what_a_person_typed_reaches_the_trace_by_no_later_step(fresh, site, person):
    place = "position:absolute;width:50vw;height:50vh;"
    page = f"""<body style=margin:0><form action=/echo id=form>
    <input name=text aria-label=Card style="{place}left:0;top:0" oninput="value = value.replace(/(\\d{{4}})(?=\\d)/g, '$1 '); history.replaceState(0, '', '?b=' + btoa(value))"></form>
    <div onclick="pin.append(event.target.textContent)"><button style="{place}left:50vw;top:0">7</button><button style="{place}left:50vw;top:50vh">3</button></div>
    <p style="{place}left:0;top:50vh">PIN <span id=pin></span> <button form=form>Pay</button>"""
    fresh("start", "--url", site.page(page))
    person.goto(fresh("view").out.strip())
    person.get_by_role("button", name="Take control").click()
    for down in (0.25, 0.75, 0.75, 0.25):
        click_at(person, 0.75, down)
    click_at(person, 0.25, 0.25)
    person.keyboard.type("49274163")
    until(lambda: 'value="4927 4163"' in fresh.snapshot("--json").json["text"])
    person.locator("#done").click()
    until(lambda: "took control" in fresh("trace"))
    assert "7337" in fresh.snapshot()
    fresh.admin("stop")
    assert "4927 4163" in fresh.act("click", "button=Pay")
    fresh.act("reload")
    fresh.act("goto", site.page("<p>Thanks for ordering"))
    steps = [json.loads(line) for line in fresh("trace").lines[2:]]
    told = json.dumps(
        [{k: v for k, v in step.items() if k not in ("ms", "time")} for step in steps]
    )
    assert not re.search(r'4927|4163|7337|NDkyN|\\"[37]\\"', told.replace(site.url(""), "/"))
    assert "/echo?text=***" in told and "Thanks for ordering" in told
    fresh.admin("stop")
