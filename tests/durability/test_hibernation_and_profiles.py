"""Sessions that sleep, profiles that outlive them, and storage states."""

import codecs
import json
import shlex
import stat

import pytest
from playwright.sync_api import sync_playwright

from support.cli import BROWSER_ARGS, BROWSERS
from support.waiting import until

LOGIN = {"Set-Cookie": "sid=s1; HttpOnly; Path=/"}
COOKIES = "fetch('/cookies').then((reply) => reply.text())"
DATABASE = """new Promise((done) => {
  const request = indexedDB.open("db");
  request.onupgradeneeded = () => request.result.createObjectStore("s").put("%s", "k");
  request.onsuccess = () => request.result.transaction("s").objectStore("s").get("k").onsuccess = (e) => done(e.target.result);
})"""


def states(cli):
    return {
        one["name"]: one["state"].removeprefix("SESSION_STATE_")
        for one in cli("list", "--json").json["sessions"]
    }


def test_hibernating_frees_the_browser_and_the_next_command_wakes_it(either_build, site):
    cli, url = either_build, site.page("Inbox")
    cli("start", "--url", site.page("", headers=LOGIN))
    cli.act("goto", url)
    cli.eval(DATABASE % "kept")
    assert cli("hibernate").out == "hibernated default\n"
    assert not cli.processes("sessions/")
    cli.admin("stop")
    assert cli("list").out == f"default hibernated Test | {url}\n"
    woken = cli.snapshot()
    assert "<sys>woke from hibernation: restored 1 tab, 1 cookie" in woken and "Inbox" in woken
    assert cli.eval(COOKIES) == "sid=s1" and cli.eval(DATABASE % "new") == "kept"


def test_a_hibernated_session_is_listed_with_the_last_title_of_its_page(fresh, site):
    fresh("start", "--url", url := site.page("Inbox"))
    fresh.eval("document.title = '3 unread'")
    fresh("hibernate")
    assert fresh("list").out == f"default hibernated 3 unread | {url}\n"


def test_idle_sessions_hibernate_unless_that_would_lose_something(fresh, site):
    form = site.page("<input aria-label=Draft>")
    endless = site.file(
        b"x" * 50_000,
        {"Content-Disposition": "attachment", "Content-Length": 99_999, "X-Linger": site.gate()},
    )
    fresh("start", "draft", "--idle", "2s", "--url", form)
    fresh("-s", "draft", "act", "fill", "css=input", "unsent")
    fresh("start", "download", "--idle", "2s", "--url", site.page(f"<a href={endless}>Get</a>"))
    assert "still downloading" in fresh(
        "-s", "download", "act", "click", "css=a", "--timeout", 2000
    )
    fresh("start", "never", "--idle", "never")
    fresh("start", "idle", "--idle", "4s", "--url", form)
    until(lambda: states(fresh)["idle"] == "HIBERNATED")
    assert states(fresh) == {
        "draft": "LIVE",
        "download": "LIVE",
        "never": "LIVE",
        "idle": "HIBERNATED",
    }
    fresh("-s", "draft", "act", "fill", "css=input", "")
    until(lambda: states(fresh)["draft"] == "HIBERNATED")


def test_a_session_that_sleeps_too_long_expires(fresh):
    fresh("start", "--expire", "1s")
    fresh("hibernate")
    until(lambda: not states(fresh))
    until(lambda: not list(fresh.home.glob("sessions/*")))
    assert "such as 90s" in fresh("start", "--idle", "30", code=2)


def test_profiles(either_build, site):
    cli, url = either_build, site.page("Inbox")
    assert cli("profile", "list").out == ""
    cli("start", "a", "--profile", "Work", "--url", site.page("", headers=LOGIN))
    cli("-s", "a", "eval", f"(localStorage.token = 't', {DATABASE % 'kept'})")
    assert cli("profile", "list").out == "Work held by a\n"
    assert "held by the session a" in cli("start", "b", "--profile", "Work", code=1)
    assert "held by the session a" in cli("profile", "delete", "Work", code=1)
    assert "OTHER_PROFILE" in cli("start", "a", "--profile", "home", code=1)
    cli("end", "a")
    assert not cli.processes("sessions/") and not cli.processes("profiles/")
    cli.admin("stop")

    assert "<sys>" not in cli("start", "--profile", "Work", "--url", url)
    assert [cli.eval(script) for script in (COOKIES, "localStorage.token", DATABASE % "new")] == [
        "sid=s1",
        "t",
        "kept",
    ]
    cli("end")
    assert cli("profile", "delete", "Work").out == "deleted Work\n"
    assert "NO_SUCH_PROFILE" in cli("profile", "delete", "Work", code=3)
    cli("start", "--profile", "Work", "--url", url)
    assert cli.eval(COOKIES) == ""


@pytest.mark.one_build
def test_sessions_begin_with_a_copy_of_a_profile(either_build, site):
    cli, url = either_build, site.page("Inbox")
    assert "NO_SUCH_PROFILE" in cli("start", "--from-profile", "work", code=3)
    assert "do not go together" in cli("start", "--from-profile", "a", "--profile", "a", code=2)
    cli("start", "--profile", "work", "--url", site.page("", headers=LOGIN))
    cli("eval", f"(localStorage.token = 't', {DATABASE % 'kept'})")
    read = f"async () => [await {COOKIES}, localStorage.token, await {DATABASE % 'new'}]"
    for name in ("while-held", "afterwards"):
        assert "<sys>" not in cli("start", name, "--from-profile", "work", "--url", url)
        assert cli("-s", name, "eval", read).json == ["sid=s1", "t", "kept"]
        cli("-s", name, "eval", "(localStorage.token = 'changed', document.cookie = 'more=1')")
        cli("end", "--all")
    assert cli("profile", "list").lines == ["work"]


def test_storage_states_go_both_ways_with_playwright(cli, site):
    url, other = site.page("Inbox"), site.page("Other", "localhost")
    cli.visit(
        site.page(
            "<script>localStorage.a = 'ours é'; document.cookie = 'seen=1; max-age=999; path=/'</script>",
            headers=LOGIN,
        )
    )
    cli.visit(other)
    assert cli("state", "save", "ours.json").out.startswith(
        "saved 2 cookies and the local storage of 1 origin to "
    )
    assert stat.S_IMODE((cli.folder / "ours.json").stat().st_mode) == 0o600
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=BROWSERS["shell"] or BROWSERS["full"], args=shlex.split(BROWSER_ARGS)
        )
        context = browser.new_context(storage_state=cli.folder / "ours.json")
        page = context.new_page()
        page.goto(url)
        assert page.evaluate("[localStorage.a, document.cookie]") == ["ours é", "seen=1"]
        assert "sid=s1" in page.evaluate(COOKIES)
        page.goto(other)
        page.evaluate("localStorage.b = 'theirs'; document.cookie = 'pw=2'")
        context.storage_state(path=cli.folder / "theirs.json")
        browser.close()
    cli("end")
    cli("start")
    assert (
        cli("state", "load", "theirs.json").out
        == "loaded 3 cookies and the local storage of 2 origins\n"
    )
    assert cli.act("tab", "list", "--quiet").lines[0] == "ok 1 tab"
    cli.visit(other)
    assert cli.eval("[localStorage.b, document.cookie]") == ["theirs", "pw=2"]
    cli.visit(url)
    assert "sid=s1" in cli.eval(COOKIES) and cli.eval("[localStorage.a, document.cookie]") == [
        "ours é",
        "seen=1",
    ]


def test_state_files_as_people_save_them(cli):
    cli("start")
    cookie = {"name": "a", "value": "s3cret", "domain": "localhost", "path": "/"}
    text = json.dumps({"cookies": [cookie], "origins": []}, indent=2).replace("\n", "\r\n")
    path = cli.folder / "state.json"
    for data in (codecs.BOM_UTF8 + text.encode(), text.encode("utf-16")):
        path.write_bytes(data)
        assert cli("state", "load", path).out.startswith("loaded 1 cookie ")
    for data, says in [
        ("", "line 1"),
        (text[:-3] + ",}", "line"),
        ("[]", "must be an object"),
        ("[" * 100_000, "nested too deeply"),
        (
            json.dumps({"cookies": [cookie, cookie | {"value": 5}]}),
            '"value" of cookie 2 must be text',
        ),
        (json.dumps({"cookies": [cookie | {"expires": 2e12}]}), "seconds since 1970"),
        (json.dumps({"origins": [{"origin": "file:///"}]}), "origin 1 must begin"),
    ]:
        path.write_text(data)
        reply = cli("state", "load", path, code=2)
        assert says in reply and "Nothing was loaded" in reply and "s3cret" not in reply
    path.write_text(
        json.dumps({"cookies": [cookie | {"expires": 5}, cookie | {"name": "a;b"}, cookie]})
    )
    assert cli("state", "load", path).lines == [
        "loaded 1 cookie and the local storage of 0 origins",
        "<sys>not loaded: 1 expired cookie; 1 cookie that the browser refused</sys>",
    ]
