"""Sessions, brokers and keepers: what starts, what survives and what is left behind."""

import json
import os
import shutil
import signal
import socket
import stat

import psutil
import pytest

from local_fleet import free_port
from support.cli import BROWSER_ARGS, BROWSERS, Cli
from support.faults import kill
from support.programs import display
from support.waiting import until

FORM = "<label>City <input></label><button>Save</button>"


def nothing_of_any_session(cli):
    return not cli.processes("sessions/") and not any((cli.home / "sessions").iterdir())


def test_the_loop(fresh, site):
    fresh.may_fork = False
    page = fresh("start", "--url", site.page(f"{FORM}<script>document.title = 'Hi'</script>"))
    assert page.lines[0].startswith("Hi | http://127.0.0.1:")
    filled = fresh.act("fill", page.number("City"), "Oslo")
    assert filled.lines == ['ok filled []<input value="Oslo">City />']
    assert 'value="Oslo"' in fresh.snapshot()
    assert fresh("end").out == "ended default\n"
    assert "NO_SUCH_SESSION" in fresh.snapshot(code=3)


def test_six_starts_at_once_give_one_broker_and_one_browser(fresh, site):
    url = site.page(FORM)
    replies = [
        fresh.finish(start) for start in [fresh.spawn("start", "--url", url) for _ in range(6)]
    ]
    assert sorted("attached to default" in reply for reply in replies) == [False] + [True] * 5
    assert len({reply.number("Save") for reply in replies}) == 1
    assert len(fresh.processes("browserd.broker serve")) == 1
    [keeper] = fresh.processes("chromium.keeper")
    assert fresh.browser_pid() in [child.pid for child in keeper.children(recursive=True)]
    assert len(list((fresh.home / "sessions").iterdir())) == 1


@pytest.mark.parametrize("build", BROWSERS)
def test_end_leaves_no_process_or_file(fresh, site, build, tmp_path_factory):
    if not BROWSERS[build]:
        pytest.skip(f"no {build} Chromium is installed")
    temporary = tmp_path_factory.mktemp("t")
    fresh.environment |= {"BROWSERD_CHROMIUM": BROWSERS[build], "TMPDIR": str(temporary)}
    fresh("start", "--url", site.page(FORM))
    browser = psutil.Process(fresh.browser_pid())
    assert "--type=" not in " ".join(browser.cmdline())
    assert not browser.exe().endswith(("/sh", "/dash", "/bash"))
    [keeper] = fresh.processes("chromium.keeper")
    family = [keeper, *keeper.children(recursive=True)]
    assert len(family) > 3
    fresh("end")
    assert not [process for process in family if process.is_running()]
    assert nothing_of_any_session(fresh)
    assert not list(temporary.iterdir())


def test_sessions_share_nothing(fresh, site):
    url = site.page(FORM)
    fresh("start", "a", "--url", url)
    fresh("-s", "b", "start", "--url", url)
    fresh("eval", "document.cookie = 'who=a'", "-s", "a")
    assert fresh("eval", "document.cookie", env={"BROWSERD_SESSION": "b"}).json == ""
    listed = fresh("--json", "list").json["sessions"]
    assert [(one["name"], one["title"], one["url"]) for one in listed] == [
        ("a", "Test", url),
        ("b", "Test", url),
    ]
    assert fresh("end", "--all").lines == ["ended a", "ended b"]


def test_attaching_leaves_the_page_alone_and_says_so(fresh, site):
    page = fresh("start", "--url", site.page(FORM))
    fresh.act("fill", page.number("City"), "Oslo")
    again = fresh("start", "--url", site.page("Elsewhere"))
    assert "--url was not opened" in again
    assert 'value="Oslo"' in again


def test_with_nothing_stored_nothing_is_started(fresh):
    assert fresh("list", "--json").json["sessions"] == []
    assert fresh("end", "--all").out == ""
    assert "NO_BROKER" in fresh.admin("status", code=3)
    assert "session start" in fresh.snapshot(code=3)
    assert not fresh.home.exists()


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_a_new_broker_adopts_the_browser(fresh, site, how):
    page = fresh("start", "--url", site.page(f"{FORM}<a href='{site.page(FORM)}'>On</a>"))
    fresh.act("fill", page.number("City"), "Oslo")
    before = fresh.broker_pid(), fresh.browser_pid()
    kill(before[0]) if how == "kill" else fresh.admin("stop")
    assert 'value="Oslo!"' in fresh.act("type", page.number("City"), "!")
    assert fresh.broker_pid() != before[0]
    assert fresh.browser_pid() == before[1]
    assert int(fresh.act("click", page.number("On")).number("City")) > int(page.number("On"))


def test_a_dialog_can_be_answered_through_a_new_broker(fresh, site):
    page = fresh(
        "start", "--url", site.page("<button onclick='this.append(confirm(`Sure?`))'>Go</button>")
    )
    fresh.act("click", page.number("Go"))
    kill(fresh.broker_pid())
    assert 'confirm "Sure?"' in fresh.snapshot()
    assert "Gotrue" in fresh.act("dialog", "accept")


def test_a_stuck_call_delays_no_other_session_and_not_end(fresh, site):
    gate = site.gate()
    fresh("start", "slow")
    fresh("start", "quick", "--url", site.page(FORM))
    stuck = fresh.spawn(
        "-s", "slow", "act", "goto", site.url(f"echo?gate={gate}"), "--timeout", 100_000
    )
    until(lambda: site.hits[gate])
    assert "City" in fresh("-s", "quick", "snapshot")
    assert len(fresh("list").lines) == 2
    assert "SESSION_BUSY" in fresh("-s", "slow", "snapshot", "--timeout", 200, code=1)
    fresh("end", "-s", "slow")
    assert "SESSION_ENDED" in fresh.finish(stuck, code=3)


def test_calls_on_one_session_run_in_order(cli, site):
    gate = site.gate()
    cli.visit(FORM)
    first = cli.spawn("eval", f"fetch('/echo?gate={gate}').then(() => window.order = ['first'])")
    until(lambda: site.hits[gate])
    second = cli.spawn("eval", "window.order ?? 'too early'")
    cli("list")
    site.open(gate)
    assert cli.finish(first).json == cli.finish(second).json == ["first"]


@pytest.mark.parametrize("warm", ["0", "1"])
def test_interrupting_a_start_leaks_nothing(fresh, site, warm):
    fresh("start", "other")
    until(lambda: list(fresh.home.glob("run/warm-*")))
    gate = site.gate()
    start = fresh.spawn(
        "start", "--url", site.url(f"echo?gate={gate}"), env={"BROWSERD_WARM": warm}
    )
    until(lambda: site.hits[gate])
    start.send_signal(signal.SIGINT)
    assert fresh.finish(start, code=130).err == ""
    until(
        lambda: (
            not fresh.processes("sessions/default")
            and not list(fresh.home.glob("sessions/default*"))
        )
    )
    assert fresh("list").out.split()[0::5] == ["other"]


def test_a_killed_client_frees_its_session(cli, site):
    gate = site.gate()
    cli.visit(FORM)
    waiting = cli.spawn("act", "goto", site.url(f"echo?gate={gate}"), "--timeout", 100_000)
    until(lambda: site.hits[gate])
    waiting.kill()
    cli.finish(waiting, code=None)
    assert "City" in cli.snapshot()


def test_a_start_that_fails_leaves_nothing(fresh):
    refused = fresh("start", "--url", f"127.0.0.1:{free_port()}", code=1)
    assert "connection refused" in refused and "No session was started" in refused
    assert nothing_of_any_session(fresh)
    until(lambda: not fresh.processes(), what="the unused broker to leave")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("#!/bin/sh\necho 'libfoo.so is missing' >&2; exit 1", "libfoo.so is missing"),
        ("#!/no/such/shell", "No such file"),
    ],
)
def test_a_browser_that_will_not_launch(fresh, script, cause):
    (fresh.folder / "broken").write_text(script)
    (fresh.folder / "broken").chmod(0o755)
    reply = fresh("start", env={"BROWSERD_CHROMIUM": "./broken"}, code=3)
    assert "LAUNCH_FAILED" in reply and cause in reply and "session doctor" in reply
    assert nothing_of_any_session(fresh)
    assert cause in fresh("doctor", env={"BROWSERD_CHROMIUM": "./broken"}, code=1)
    fresh("start")


def test_a_browser_that_never_answers(fresh):
    (fresh.folder / "mute").write_text("#!/bin/sh\nsleep 1000")
    (fresh.folder / "mute").chmod(0o755)
    assert "no answer in 500 ms" in fresh(
        "start", "--timeout", 500, env={"BROWSERD_CHROMIUM": "./mute"}, code=3
    )
    assert nothing_of_any_session(fresh)


def test_no_browser(fresh):
    assert "BROWSERD_CHROMIUM is /no/such" in fresh(
        "start", env={"BROWSERD_CHROMIUM": "/no/such"}, code=3
    )
    bare = {
        "PATH": str(fresh.folder),
        "BROWSERD_CHROMIUM": "",
        "PLAYWRIGHT_BROWSERS_PATH": str(fresh.folder),
    }
    if not os.path.exists("/Applications"):
        assert "session install-browser" in fresh("start", env=bare, code=3)


def test_doctor(fresh):
    findings = fresh("doctor", "--json").json["findings"]
    assert [(one["subject"], one["ok"]) for one in findings] == [
        ("browser", True),
        ("sandbox", True),
        ("folders", True),
        ("broker", True),
    ]
    assert nothing_of_any_session(fresh)
    (fresh.folder / "file").touch()
    assert "PROBLEM folders" in fresh("doctor", env={"BROWSERD_HOME": "file/home"}, code=1)


@pytest.mark.parametrize("name", ["my home 100% #1?", "long" * 40])
def test_awkward_homes(tmp_path, site, name):
    cli = Cli(tmp_path / name, tmp_path)
    try:
        assert "City" in cli("start", "--url", site.page(FORM))
        assert stat.S_IMODE(cli.home.stat().st_mode) == 0o700
        assert "City" in cli.snapshot()
    finally:
        cli.close()


def test_deleting_the_home_ends_everything(fresh):
    fresh("start")
    fresh.admin("stop")
    shutil.rmtree(fresh.home, ignore_errors=True)
    until(lambda: not fresh.processes())


def test_one_broker_to_a_home(fresh):
    server = fresh.spawn("serve", program="browserd")
    status = until(
        lambda: (reply := fresh.admin("status", "--json", code=None)).code == 0 and reply.json
    )
    assert (status["pid"], status["on_demand"]) == (server.pid, False)
    assert "already has a broker" in fresh.admin("serve", code=3)
    fresh("start")
    server.terminate()
    fresh.finish(server)
    assert fresh("list").out.startswith("default live")


@pytest.mark.skipif(not (shutil.which("Xvfb") and BROWSERS["full"]), reason="needs Xvfb")
def test_headed(fresh, site):
    fresh.environment |= {
        "BROWSERD_CHROMIUM": BROWSERS["full"],
        "DISPLAY": "",
        "WAYLAND_DISPLAY": "",
    }
    assert "needs a display" in fresh("start", "--headed", code=3)
    with display() as variables:
        page = fresh("start", "--headed", "--url", site.page(FORM), env=variables)
        assert 'value="Oslo"' in fresh.act("fill", page.number("City"), "Oslo")
        assert "Headless" not in fresh.eval("navigator.userAgent")
        fresh("end")


def test_the_sandbox_is_off_only_for_root(cli):
    cli.visit(FORM)
    assert ("--no-sandbox" in " ".join(psutil.Process(cli.browser_pid()).cmdline())) == (
        os.geteuid() == 0
    )


def test_viewport_and_browser_flags(fresh):
    flags = {"BROWSERD_CHROMIUM_ARGS": f"{BROWSER_ARGS} '--user-agent=Two words'"}
    fresh("start", "--viewport", "500x400", env=flags)
    assert fresh.eval("[innerWidth, innerHeight, navigator.userAgent]") == [500, 400, "Two words"]


def test_the_callers_secrets_do_not_outlive_it(fresh):
    fresh("start", env={"API_TOKEN": "hunter2"})
    assert "API_TOKEN" not in psutil.Process(fresh.broker_pid()).environ()


def test_playwright_attaches_by_the_secret_url_alone(each_browser):
    from playwright.sync_api import sync_playwright

    cli = each_browser
    page = cli.visit(FORM)
    url = cli("cdp-url").out.strip()
    with sync_playwright() as playwright:
        for text in ("Oslo", "Bergen"):
            browser = playwright.chromium.connect_over_cdp(url)
            browser.contexts[0].pages[0].get_by_label("City").fill(text)
            assert f'value="{text}!"' in cli.act("type", page.number("City"), "!")
            browser.close()

    port, secret = url.removeprefix("ws://127.0.0.1:").split("/")
    upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
    for path, origin, status in [
        (secret, "", b"101"),
        ("json/list", "", b"403"),
        (secret[:-1], "", b"403"),
        (secret, "Origin: http://localhost\r\n", b"403"),
    ]:
        with socket.create_connection(("127.0.0.1", int(port))) as link:
            link.sendall(f"GET /{path} HTTP/1.1\r\nHost: x\r\n{upgrade}{origin}\r\n".encode())
            assert link.recv(100).split()[1] == status
    assert not cli.processes(secret)


def test_records_are_private_and_versioned(fresh):
    fresh("start")
    [record] = fresh.home.glob("sessions/*/record.json")
    assert stat.S_IMODE(record.stat().st_mode) == 0o600
    assert json.loads(record.read_text())["format"] == 1
