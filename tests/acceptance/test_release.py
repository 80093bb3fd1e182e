"""What the last release offered still works, and what any release stored still opens.

scripts/check holds the .proto files to the same release, with `buf breaking`.
"""

import functools
import json
import subprocess

import pytest

from support.cli import BIN, Cli
from support.installs import LAST_RELEASE, RELEASES, copy_release, install
from support.site import ROOT
from support.waiting import until

# The last release declared these reasons, but never gave them.
RETIRED = {"reason NOT_SCROLLABLE is REFUSED", "reason PASSING is UNAVAILABLE"}
PASSWORD = "correct horse 9!"
PAGE = """<label>User <input></label> <label>Password <input type=password></label>
<button onclick="out.textContent = `Hello, ${document.querySelector('input').value}`">Log in</button> <p id=out></p>"""
DATABASE = """(mode, use) => new Promise((done) => { const open = indexedDB.open("app");
  open.onupgradeneeded = () => open.result.createObjectStore("kept");
  open.onsuccess = () => { const all = open.result.transaction("kept", mode), one = use(all.objectStore("kept"));
    all.oncomplete = () => done(one.result) } })"""


@pytest.fixture(scope="session")
def install_release(tmp_path_factory):
    return functools.cache(
        lambda commit: install(copy_release(commit, tmp_path_factory.mktemp("release") / "source"))
    )


@pytest.fixture
def released_bin(request, install_release):
    """The last release's programs, unless the test's parameter names another commit."""
    return install_release(getattr(request, "param", LAST_RELEASE))


@pytest.fixture
def old(fresh, released_bin):
    """The release's commands, on the same home as `fresh`."""
    return Cli(fresh.home, fresh.folder, released_bin)


def version(cli):
    return cli.admin("status", "--json").json["version"]


def test_every_command_flag_reason_signature_and_tool_is_still_there(fresh, released_bin):
    def facts(bin):
        command = [bin / "python", "-P", ROOT / "tests/support/surface.py"]
        return set(json.loads(subprocess.check_output(command, env=fresh.environment)))

    released, now = facts(released_bin) - RETIRED, facts(BIN)
    assert not released - now, "\n".join(sorted(released - now))
    assert released >= {
        "session start: --allow-host repeats",
        "verb scroll: --to",
        "reason STALE_NUMBER is REFUSED",
        "reason SKILL_EDITED of the client",
        "exit 3 is UNAVAILABLE",
        "browserd.Session.fill: keyword secret",
        "browserd.session: keyword viewport",
        "tool act.steps[].verb may be click",
    }


@pytest.mark.parametrize("released_bin", RELEASES, indirect=True, ids=lambda commit: commit[:7])
def test_a_home_that_a_release_wrote_opens_whole(old, fresh, site):
    url = site.page(PAGE)
    for name, flags in [("default", []), ("kept", ["--profile", "work"])]:
        old("start", name, "--url", url, *flags)
        old(
            "-s",
            name,
            "eval",
            f"document.cookie = 'who={name}'; localStorage.a = 1; sessionStorage.b = 2",
        )
        old("-s", name, "eval", f"({DATABASE})('readwrite', (store) => store.put('{name}', 'key'))")
    old("end", "kept")
    old("emulate", "--locale", "de-DE")
    old("route", "mock", "/stock", "--body", "3")
    first = old.act(
        "fill", "css=input:not([type])", "ada", ",", "click", "css=button", "--request-id", "once"
    )
    old(
        "vault",
        "add",
        site.url("").rstrip("/"),
        "--user",
        "grace",
        "--env",
        "PW",
        env={"PW": PASSWORD},
    )
    # Release 0.1.0 refused the second step, with a reason that no longer exists.
    wheel = "hover", "css=button", ",", "scroll", "down", "--in", old.find("Log in")
    old.act(*wheel, "--request-id", "wheel", code=None)
    token = old.admin("token", "create", "acme").out.strip()
    trace, tokens = old("trace").out, old.admin("token", "list").out
    old("hibernate")
    old.admin("stop")

    stored = f"({DATABASE})('readonly', (store) => store.get('key'))"
    assert fresh("trace").out == trace and fresh.admin("token", "list").out == tokens
    assert fresh.eval("[document.cookie, localStorage.a, sessionStorage.b]") == [
        "who=default",
        "1",
        "2",
    ]
    assert fresh.eval(stored) == "default" and fresh.eval("navigator.language") == "de-DE"
    assert fresh.eval("fetch('/stock').then((reply) => reply.json())") == 3
    again = fresh.act(
        "fill", "css=input:not([type])", "ada", ",", "click", "css=button", "--request-id", "once"
    )
    assert again.out.endswith(first.out) and fresh.eval("out.textContent") == ""
    repeated = fresh.act(*wheel, "--request-id", "wheel", code=None)
    assert "ALREADY_DONE" in repeated or "was answered before" in repeated
    fresh("distill", "-o", "flow.py", "--steps", "1-7")
    assert '.fill("ada")' in (fresh.folder / "flow.py").read_text()
    fresh("login", code=None)
    assert fresh.eval("document.querySelector('[type=password]').value.length") == len(PASSWORD)

    fresh("start", "later", "--profile", "work", "--url", url)
    assert fresh("-s", "later", "eval", f"{stored}.then((one) => [one, document.cookie])").json == [
        "kept",
        "who=kept",
    ]

    fresh.admin("stop")
    with fresh.spawn("serve", "--listen", "127.0.0.1:0", program="browserd") as serving:
        try:
            address = until(lambda: fresh.admin("status", "--json", code=None).json.get("listen"))
            tenant = Cli(
                fresh.home.with_name("acme"),
                fresh.folder,
                BROWSERD_ADDRESS=address,
                BROWSERD_TOKEN=token,
            )
            assert tenant("list", "--json").json["sessions"] == []
        finally:
            serving.terminate()


@pytest.mark.parametrize("released_bin", RELEASES, indirect=True, ids=lambda commit: commit[:7])
def test_a_trace_that_a_release_wrote_is_distilled_and_rechecked(old, fresh, site):
    url = site.page(PAGE)
    old("start", "--url", url)
    old.act("fill", "css=input:not([type])", "ada", ",", "click", "css=button")
    old("end")
    old.admin("stop")
    assert "no difference in 3 steps" in fresh("recheck")
    fresh("distill", "-o", "flow.py", "--verify", "--param", "user=ada")
    page, headers = site.pages[path := url.partition(str(site.port))[2]]
    site.pages[path] = page.replace(b"Hello", b"Go away"), headers
    assert "no longer shows `Hello, ada`" in fresh("recheck", code=1)
    assert "step 3" in fresh("distill", "-o", "flow.py", "--verify", code=1).err


def test_a_live_session_of_the_release_is_adopted(old, fresh, site):
    page = old(
        "start",
        "--url",
        site.page(
            f"{PAGE}<iframe srcdoc='<button onclick=\"this.after(`Inner`)\">In</button>'></iframe>"
        ),
    )
    old.act(
        "fill",
        page.number("User"),
        "ada",
        ",",
        "fill",
        page.number("Password"),
        "--env",
        "PW",
        env={"PW": PASSWORD},
    )
    browser, released = old.browser_pid(), version(old)

    assert "Hello, ada" in fresh.act("click", page.number("Log in"))
    assert fresh.browser_pid() == browser and version(fresh) != released
    assert fresh.eval("document.querySelector('[type=password]').value") == "***"
    assert "Inner" in fresh.act("click", fresh.find(">In "))
    assert "Next" in fresh.act(
        "goto",
        site.page("<button onclick='setTimeout(() => this.after(`Done`), 200)'>Next</button>"),
    )
    assert "+ " in fresh.act("click", "css=button") and "Done" in fresh.snapshot()


def test_the_client_of_the_release_works_with_this_broker(old, fresh, site):
    fresh("start", "other")
    current = version(fresh)
    (old.folder / "note.txt").write_text("Leave it at the door")
    page = old("start", "--url", site.page(f"{PAGE}<input type=file aria-label=Note>"))
    steps = "fill", page.number("User"), "ada", ",", "upload", page.number("<file"), "note.txt"
    assert "+ Hello, ada" in old.act(*steps, ",", "click", page.number("Log in"))
    assert old.eval("document.querySelector('[type=file]').files[0].size") == 20
    assert "UNKNOWN_NUMBER" in old.act("click", 999, code=1)
    assert "GET" in old("inspect", "network") and old("screenshot", "a.png").code == 0
    old("distill", "-o", "flow.py")
    old("end")
    assert version(old) == current
