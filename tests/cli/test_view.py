"""The live view, driven by a second browser."""

import http.client
import re
import socket

import pytest
from playwright.sync_api import expect, sync_playwright

from support.cli import BROWSERS, OFFLINE
from support.waiting import until

CHALLENGE = """<title>&lt;img src=x onerror=alert(1)&gt;</title><body style=margin:0>
<input id=code aria-label=Code style="position:absolute;left:0;top:0;width:50vw;height:50vh">
<button style="position:absolute;left:50vw;top:50vh;width:50vw;height:50vh" onclick="confirm('Sure?') && (said.textContent = `Passed with ${code.value.length} signs`)">Check</button>
<p id=said style="position:absolute;top:60vh"></p>"""


@pytest.fixture
def person():
    with sync_playwright() as playwright:
        flags = [flag.replace('"', "") for flag in OFFLINE.split(" ", 1)]
        browser = playwright.chromium.launch(
            executable_path=BROWSERS["shell"] or BROWSERS["full"], args=flags
        )
        expect.set_options(timeout=30_000)
        yield browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()


def click_at(person, across, down):
    screen = person.get_by_alt_text("The session's page")
    expect(screen).to_be_visible()
    box = screen.bounding_box()
    screen.click(position={"x": box["width"] * across, "y": box["height"] * down})


def test_a_second_browser_completes_a_hand_off_on_a_shared_broker(shared, site, person):
    ada = shared.serve().tenant("ada")
    shared.tenant("bob")("start", "his")
    ada("start", "--url", site.file(CHALLENGE.encode(), {"Content-Type": "text/html"}))
    waiting = ada.spawn("handoff", "Enter the <b>code</b>")
    person.goto(re.search(r"http\S+(?=</sys>)", waiting.stderr.readline())[0])
    expect(person.get_by_role("status")).to_have_text("The agent asks: Enter the <b>code</b>")
    expect(person.get_by_role("navigation", name="Sessions")).to_have_text(
        "default: <img src=x onerror=alert(1)>"
    )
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
    expect(person.locator("#steps")).to_contain_text("2 ok a person pressed Done")
    assert not re.search("Zq7|past|all yours", ada("trace").out)
    assert "step 2 cannot be replayed: a person did it" in ada("distill", "-o", "flow.py")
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
    assert status("GET", f"/{secret}/") == status("POST", f"/{secret}/sessions", **own) == 200
    assert status("GET", "/") == status("POST", f"/{secret[:-1]}/sessions", **own) == 403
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
