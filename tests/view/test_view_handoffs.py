"""A hand-off, a person's control and their answer outlast whatever else happens meanwhile."""

import contextlib
import json
import re

from playwright.sync_api import expect

from browserd.client.transport.invocation import Invocation
from browserd.client.view.server import View
from local_fleet import free_port
from support import faults
from support.cli import Cli
from support.people import (
    answer,
    assert_accessible,
    button,
    click_at,
    handed_off,
    link_of,
    picture,
    press,
    read,
)
from support.programs import running
from support.waiting import until

FIELD = "<input id=code aria-label=Code style='width: 90vw; height: 90vh'>"
NGINX = """daemon off; pid nginx.pid; events {{}}
http {{
  access_log access.log;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://127.0.0.1:{view}; {limit} }} }}
}}"""
SET_HIDDEN = """(hidden) => {
  Object.defineProperty(document, 'hidden', {value: hidden, configurable: true});
  document.dispatchEvent(new Event('visibilitychange'));
}"""


def sessions_for(cli, people, url):
    """Starts a session for each person, and gives each one's page and command line."""
    pairs = [(Cli(cli.home, cli.folder, BROWSERD_SESSION=name), people[name]) for name in people]
    for own, _ in pairs:
        own("start", "--url", url)
    return pairs


def test_control_and_done_work_with_many_windows_open(cli, site, person):
    cli("start", "--url", site.page(FIELD))
    url = cli("view").out.strip()
    for window in [*(person.context.new_page() for _ in range(4)), person]:
        window.goto(url)
        expect(picture(window)).to_be_visible()
    press(button(person, "Take control"))
    expect(person.get_by_role("status")).to_have_text("You have control.")
    press(button(person, "Done"))
    expect(person.get_by_role("status")).to_have_text("The agent has control.")


def test_done_while_the_page_is_loading_or_busy(cli, site, people):
    gate, work = site.gate(), site.gate()
    # The script stays busy until its request is answered.
    busy = f"const asked = new XMLHttpRequest(); asked.open(`GET`, `/echo?gate={work}`, false); asked.send(); this.after(`Worked`)"
    page = f"""<style>a, button {{ display: block; width: 90vw; height: 45vh }}</style>
    <button onclick='{busy}'>Work</button><a href='/echo?text=Paid&gate={gate}'>Pay</a>"""
    pairs = sessions_for(cli, people, site.page(page))
    for down, held, state, after in [(0.2, work, "busy", "Worked"), (0.7, gate, "loading", "Paid")]:
        commands = [handed_off(own, person)[0] for own, person in pairs]
        for _, person in pairs:
            click_at(person, 0.5, down)
        until(lambda held=held: site.hits[held] == len(pairs))
        for _, person in pairs:
            if state == "loading":
                expect(person.get_by_role("progressbar", name="Loading")).to_be_visible()
                assert_accessible(person, "loading")
            answer(person, "It is paid")
            expect(person.get_by_role("status")).to_contain_text("Thank you")
        for reply in map(cli.finish, commands):
            assert reply.lines[0] == 'ok a person pressed Done, and answered "It is paid"'
            assert f"the page is still {state}" in reply
        site.open(held)
        for own, _ in pairs:
            own.act("wait", "--text", after)


def test_an_answer_is_never_an_old_one_and_never_cut(cli, person):
    cli("start")
    person.goto(cli("view").out.strip())
    first = cli.spawn("handoff", "Which code?")
    answer(person, "x" * 8001)
    expect(person.get_by_role("alert")).to_contain_text("Shorten it from 8001 to 8000 characters")
    assert_accessible(person, "too-long")
    refused = cli("handoff", "Another", code=1)
    assert "HANDOFF_WAITING" in refused and "http" not in refused
    answer(person, longest := '"é' * 4000)
    assert json.dumps(longest, ensure_ascii=False) in cli.finish(first).out
    expect(person.get_by_role("status")).to_contain_text("Thank you")
    assert_accessible(person, "thanks")

    person.evaluate(SET_HIDDEN, True)
    cli("end")
    cli("start")
    second = cli.spawn("handoff", "Which code?")
    expect(person).to_have_title("Your help is needed | browserd")
    person.evaluate(SET_HIDDEN, False)
    expect(person.get_by_label("Answer")).to_be_visible()
    expect(person.get_by_label("Answer")).to_have_value("")
    press(button(person, "Done"))
    assert cli.finish(second).lines[0] == "ok a person pressed Done"


def test_control_and_the_hand_off_survive_an_end_a_restart_and_a_crash(fresh, site, people):
    pairs = sessions_for(fresh, people, site.page(FIELD))

    def assert_in_control():
        for own, _ in pairs:
            assert "PERSON_IN_CONTROL" in own("end", code=1)
            assert "PERSON_IN_CONTROL" in own.act("reload", code=1)
        assert "PERSON_IN_CONTROL" in fresh("end", "--all", code=1)

    for own, person in pairs:
        person.goto(own("view").out.strip() + f"#{own.environment['BROWSERD_SESSION']}")
        press(button(person, "Take control"))
        expect(button(person, "Done")).to_be_visible()
        click_at(person, 0.5, 0.5)
        person.keyboard.type("4927")
        until(lambda own=own: read(own, "document.querySelector('#code').value") == "4927")
    fresh.admin("stop")
    for _, person in pairs:
        expect(person.get_by_role("status")).to_contain_text("The broker has stopped")
        assert_accessible(person, "no-broker")
    assert_in_control()
    for own, person in pairs:
        expect(person.get_by_role("status")).to_have_text("You have control.")
        press(button(person, "Done"))
        until(lambda own=own: "typed into the input" in own("trace"))

    commands = [handed_off(own, person)[0] for own, person in pairs]
    for _, person in pairs:
        person.get_by_label("Answer").fill("Typed before")
    faults.kill(fresh.broker_pid())
    assert_in_control()
    faults.kill(*(one["browser_pid"] for one in fresh("list", "--json").json["sessions"]))
    for _, person in pairs:
        expect(person.get_by_role("status")).to_contain_text("browser has stopped")
        assert_accessible(person, "no-browser")
    assert_in_control()
    press(button(people["desk"], "Restart the browser"))
    expect(picture(people["desk"])).to_be_visible()
    for (own, person), command in zip(pairs, commands, strict=True):
        press(button(person, "Done"))
        assert 'answered "Typed before"' in fresh.finish(command)
        assert "4927" not in own("trace")
    fresh("view", "--stop")


def test_a_link_works_while_its_hand_off_waits_and_behind_nginx(
    fresh, site, people, tmp_path, long
):
    pairs = sessions_for(fresh, people, site.page(FIELD))
    commands = [handed_off(own, person)[0] for own, person in pairs]
    port, view = free_port(), free_port()
    public = fresh("view", "--port", view, "--public-url", f"http://127.0.0.1:{port}").out.strip()
    for person in people.values():
        person.reload()
        expect(button(person, "Done")).to_be_visible()

    # nginx gives up on a quiet answer after 60 seconds by default.
    seconds, limit = (60, "") if long else (4, "proxy_read_timeout 4s;")
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, view=view, limit=limit))
    with running("nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log", port=port):
        for name, person in people.items():
            person.goto(f"{public}#{name}")
            expect(picture(person)).to_be_visible()
            press(button(person, "Take control"))
        for person in people.values():
            person.wait_for_function(f"() => performance.now() > {1000 * (seconds + 2)}", timeout=0)
            answer(person, "Through nginx")
        assert all('answered "Through nginx"' in fresh.finish(one) for one in commands)
    assert "timed out" not in (tmp_path / "error.log").read_text()
    assert set(re.findall(r"/watch \S+ (\d+)", (tmp_path / "access.log").read_text())) == {"200"}
    fresh("view", "--stop")


def test_a_view_that_nobody_uses_is_needed_while_a_hand_off_waits(cli, person):
    cli("start")
    link = link_of(waiting := cli.spawn("handoff", "Take your time"))
    cli("view", "--stop")
    [links] = cli.home.glob("view-*.links")
    with contextlib.closing(
        View(lambda: Invocation([], cli.folder, cli.environment, 0o077), 0, links)
    ) as view:
        assert view.is_needed(idle_seconds=0)
        person.goto(link)
        answer(person, "Here at last")
        assert "Here at last" in cli.finish(waiting)
        assert not view.is_needed(idle_seconds=0)
