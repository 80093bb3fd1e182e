"""Whatever dies, no login is lost and nothing is done twice."""

import json
import re
import resource
import stat
import sys

import psutil
import pytest

from support import faults
from support.faults import FAULTS, kill
from support.waiting import until

LOGIN = {"Set-Cookie": "sid=s1; HttpOnly; Path=/"}
FORM = "<label>City <input></label><button onclick='fetch(`/echo`, {method: `POST`, body: location})'>Pay</button>"
STATE = "[document.cookie, localStorage.token, sessionStorage.step]"


def log_in(cli, site):
    url = site.page(FORM, headers=LOGIN)
    page = cli("start", "--url", url)
    cli.eval(
        "(document.cookie = 'seen=1; max-age=9999; path=/', localStorage.token = 'tök', sessionStorage.step = '2')"
    )
    site.pages[url.partition(str(site.port))[2]][1].pop("Set-Cookie")
    return page


def is_logged_in(cli):
    sent = cli.eval("fetch('/cookies').then((reply) => reply.text())")
    return sorted(sent.split("; ")) == ["seen=1", "sid=s1"]


def checkpoint(cli):
    [path] = cli.home.glob("sessions/*/checkpoint.json")
    return path


def saved(cli, text):
    until(
        lambda: any(
            text in path.read_text() for path in cli.home.glob("sessions/*/checkpoint.json")
        )
    )


def payments(site, page):
    return sum(body == page.lines[0].partition(" | ")[2].encode() for _, body in site.posts)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.one_build
def test_a_session_comes_back_logged_in(either_build, site, fault):
    cli = either_build
    page = log_in(cli, site)
    other = site.page("Second", "localhost")
    cli.act("tab", "new", other)
    cli.eval("(localStorage.token = 'other', sessionStorage.step = 'second')")
    cli.act("tab", 1, ",", "fill", page.number("City"), "Oslo")
    saved(cli, '"current_tab":1')
    hits = dict(site.hits)
    FAULTS[fault](cli)

    refused = cli.act("click", page.number("Pay"), code=1)
    assert "STALE_NUMBER" in refused and payments(site, page) == 0
    assert (
        "<sys>the browser had died: restored 2 tabs, 2 cookies, the storage of 2 origins; typed text and numbers were lost</sys>"
        in refused.lines
    )
    assert site.hits["/"] == hits.get("/", 0)
    back = cli.snapshot()
    assert back.lines == page.lines and int(back.number("City")) > int(page.number("Pay"))
    assert is_logged_in(cli) and cli.eval(STATE) == ["seen=1", "tök", "2"]
    assert "NO_HISTORY" in cli.act("back", code=1)
    assert "Second" in cli.act("tab", 2)
    assert cli.eval(STATE) == ["", "other", "second"]
    assert "opened tab 3" in cli.act("tab", "new")
    assert len(cli.processes("chromium.keeper")) == 1


def test_a_login_is_saved_before_the_reply_and_a_logout_too(fresh, site):
    log_in(fresh, site)
    assert (
        "s1" in checkpoint(fresh).read_text()
        and stat.S_IMODE(checkpoint(fresh).stat().st_mode) == 0o600
    )
    fresh("hibernate")
    fresh.eval("(document.cookie = 'seen=; max-age=0; path=/', localStorage.clear())")
    FAULTS["machine"](fresh)
    assert fresh.eval(STATE) == ["", None, "2"]


def test_storage_is_saved_before_the_reply_although_its_events_come_later(fresh, site):
    fresh("start", "--url", site.page(FORM))
    for turn in range(10):
        fresh.eval(f"for (let n = 0; n < 300; n++) localStorage[n] = `turn {turn}, ${{n}}`")
        assert f"turn {turn}, 299" in checkpoint(fresh).read_text()


def test_what_the_page_changes_by_itself_is_saved(fresh, site):
    gate = site.gate()
    fresh("start", "--url", site.page(FORM))
    fresh.eval(
        f"void fetch('/echo?gate={gate}').then(() => {{ document.cookie = 'late=1'; localStorage.token = 'renewed' }})"
    )
    site.open(gate)
    saved(fresh, "renewed")
    FAULTS["machine"](fresh)
    assert fresh.eval(STATE) == ["late=1", "renewed", None]


def test_cookies_outlive_the_network_process(either_build, site):
    log_in(either_build, site)
    sent = "fetch('/cookies').then((reply) => reply.text())"
    # Some of these deaths come while the broker is asking for the cookies.
    for _ in range(10):
        kill(*faults.children(either_build, "NetworkService"))
        until(lambda: either_build("eval", sent, code=None).out.count("=") == 2)
    assert "s1" in checkpoint(either_build).read_text()


@pytest.mark.parametrize("how", ["browser", "renderer", "hibernate"])
@pytest.mark.one_build
def test_no_recovery_sends_a_form_again(either_build, site, how):
    cli, receipt = either_build, site.page("Receipt")
    page = cli(
        "start",
        "--url",
        site.page(f"<form method=post action={receipt}><button>Buy</button></form>"),
    )
    assert "Receipt" in cli.act("click", page.number("Buy"))
    saved(cli, '"posted":true')
    if how == "hibernate":
        cli("hibernate")
    else:
        kill(*faults.children(cli, "--type=renderer")) if how == "renderer" else FAULTS[how](cli)
    back = cli.snapshot()
    assert "the page before its form" in back and "Buy" in back
    assert sum(receipt.endswith(path) for path, _ in site.posts) == 1


def test_a_crashed_tab_is_reported_at_once_and_opened_again(either_build, site):
    cli, gate = either_build, site.gate()
    page = log_in(cli, site)
    renderers = faults.children(cli, "--type=renderer")
    waiting = cli.spawn("eval", f"fetch('/echo?gate={gate}')", "--timeout", 120_000)
    until(lambda: site.hits[gate])
    kill(*renderers)
    assert "TAB_CRASHED" in cli.finish(waiting, code=1)
    back = cli.snapshot()
    assert (
        "<sys>the tab crashed, and its page was opened again" in back
        and back.lines[2:] == page.lines[1:]
    )
    assert is_logged_in(cli)


@pytest.mark.parametrize("spin", ["for (;;);", "setInterval(() => { for (;;); }, 5)"])
def test_a_page_that_spins_is_stopped_with_its_text_kept(cli, spin):
    page = cli.visit(f"<input aria-label=City><button onclick='{spin}'>Spin</button>")
    cli.act("fill", page.number("City"), "Oslo")
    assert "left running" in cli.act("click", page.number("Spin"), "--timeout", 1500, code=1)
    typed = cli.act("type", page.number("City"), "!", "--timeout", 6000)
    assert 'value="Oslo!"' in typed and "was stopped" in typed


@pytest.mark.parametrize("victim", ["broker", "browser"])
def test_an_action_that_is_cut_off_is_never_repeated(fresh, site, victim):
    gate = site.gate()
    page = fresh("start", "--url", site.page(FORM.replace("/echo", f"/echo?gate={gate}")))
    pid = fresh.broker_pid() if victim == "broker" else fresh.browser_pid()
    pay = ["act", "click", "css=button", "--until", "Never", "--request-id", "pay-1"]
    paying = fresh.spawn(*pay)
    until(lambda: site.hits[gate])
    kill(pid)
    cut_off = fresh.finish(paying, code=None)
    assert cut_off.code and "the outcome is unknown" in cut_off
    assert "OUTCOME_UNKNOWN" in fresh(*pay, code=1)
    assert "Pay" in fresh.snapshot() and payments(site, page) == 1


def test_a_repeated_request_id_gets_the_first_answer(fresh, site):
    page = fresh("start", "--url", site.page(FORM))
    pay = ["click", page.number("Pay"), "--request-id", "a"]
    first = fresh.act(*pay)
    assert fresh("eval", "window.n = (window.n ?? 0) + 1", "--request-id", "b").json == 1
    kill(fresh.broker_pid())
    again = fresh.act(*pay)
    assert "nothing was done again" in again.lines[0] and again.lines[1:] == first.lines
    assert fresh("eval", "window.n = (window.n ?? 0) + 1", "--request-id", "b").json == 1
    assert "different request" in fresh.act("reload", "--request-id", "a", code=2)
    for _ in range(2):
        fresh.act("click", page.number("Pay"), ",", "click", 9999, "--request-id", "c", code=1)
    assert payments(site, page) == 2
    # What was refused outright has not used its id up.
    fresh.act("click", "css=a", "--request-id", "d", code=1)
    fresh.eval("void document.body.insertAdjacentHTML('beforeend', '<a href=#x>Now</a>')")
    fresh.act("click", "css=a", "--request-id", "d")


def test_a_new_broker_keeps_the_viewport_and_the_tabs(fresh, site):
    fresh("start", "--viewport", "600x500", "--url", site.page("First"))
    fresh.act("tab", "new", site.page("Second"), ",", "tab", "new", ",", "tab", 2)
    kill(fresh.broker_pid())
    assert [line[:14] for line in fresh.act("tab", "list", "--quiet").lines] == [
        "ok 3 tabs",
        "tab 1: Test | ",
        "tab 2 (in use)",
        "tab 3: about:b",
    ]
    assert fresh.eval("innerWidth") == 600
    fresh("hibernate")
    assert "Second" in fresh.snapshot()


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_a_full_disk_never_costs_the_last_good_checkpoint(fresh, site):
    log_in(fresh, site)
    fresh("start", "other", "--url", site.page(FORM))
    good = next(fresh.home.glob("sessions/default.*/checkpoint.json"))
    before = good.read_text()
    broker = psutil.Process(fresh.broker_pid())
    limits = broker.rlimit(resource.RLIMIT_FSIZE)
    broker.rlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    assert (
        "no checkpoint was saved"
        in fresh("eval", "void (localStorage.big = 'x'.repeat(50_000))").err
    )
    assert "no checkpoint was saved" in fresh.act("reload")
    assert "STORAGE_FAILED" in fresh("hibernate", code=3)
    assert json.loads(good.read_text())["cookies"] == json.loads(before)["cookies"]
    assert "City" in fresh("-s", "other", "snapshot") and is_logged_in(fresh)
    broker.rlimit(resource.RLIMIT_FSIZE, limits)
    fresh("hibernate")
    assert fresh.eval("localStorage.big.length") == 50_000


def test_a_damaged_checkpoint(fresh, site):
    log_in(fresh, site)
    fresh.eval("localStorage.more = 1")
    fresh("hibernate")
    checkpoint(fresh).write_text('{"format": 1, "cook')
    assert "the one before it was used" in fresh.snapshot()
    assert is_logged_in(fresh)

    fresh("hibernate")
    both = list(fresh.home.glob("sessions/*/checkpoint*.json"))
    for path in both:
        path.write_text("")
    assert "SESSION_DAMAGED" in fresh.snapshot(code=3)
    checkpoint(fresh).write_text('{"format": 2}')
    assert "later browserd" in fresh("start", code=3)
    assert checkpoint(fresh).read_text() == '{"format": 2}' and not fresh.processes(
        "chromium.keeper"
    )


def test_a_damaged_record_stops_no_other_session(fresh, site):
    fresh("start", "bad")
    fresh("start", "good", "--url", site.page(FORM))
    fresh.admin("stop")
    next(fresh.home.glob("sessions/bad.*/record.json")).write_bytes(b"\0\0\0")
    assert "City" in fresh("-s", "good", "snapshot")
    assert fresh("list").lines[0] == "bad damaged"
    assert "session end bad" in fresh("-s", "bad", "snapshot", code=3)
    fresh("end", "bad")
    until(lambda: not fresh.processes("sessions/bad."))


def test_a_process_that_has_taken_over_an_id_is_left_alone(fresh):
    fresh("start")
    FAULTS["machine"](fresh)
    with psutil.Popen(["sleep", "600"]) as bystander:
        try:
            [path] = fresh.home.glob("sessions/*/record.json")
            path.write_text(re.sub(r'"pid":\d+', f'"pid":{bystander.pid}', path.read_text()))
            assert "the browser had died" in fresh.snapshot()
            fresh("end")
            assert bystander.poll() is None
        finally:
            bystander.kill()


def test_the_log_is_structured(fresh):
    fresh("start")
    fresh("end")
    entries = [json.loads(line) for line in fresh.log().splitlines()]
    assert [(entry["event"], entry.get("session")) for entry in entries] == [
        ("serving", None),
        ("launched", "default"),
        ("ended", "default"),
    ]


def test_a_request_id_is_refused_for_a_script_on_another_target(cli):
    cli.visit("<button>Pay</button><button>Cancel</button>")
    script = "eval", "(button) => button.textContent"
    assert cli(*script, "button=Pay", "--request-id", "once").json == "Pay"
    assert "different request" in cli(*script, "button=Cancel", "--request-id", "once", code=2)
