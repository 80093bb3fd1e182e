"""`start --attach`, on browsers that browserd did not launch."""

import contextlib
import json
import os
import select
import signal
import socket
import socketserver
import subprocess
import threading
import urllib.request

import pytest

from local_fleet import free_port
from support.cli import BROWSERS
from support.faults import kill
from support.programs import display, listens, their_browser
from support.waiting import until

# It tells its server what becomes of it, so that a test need not touch the tab to know.
THEIRS = """<title>Their draft</title><input aria-label=Draft value="half a letter" id=draft><script>
document.cookie = 'login=theirs'; localStorage.token = 'their token';
const opening = indexedDB.open('auth'); opening.onupgradeneeded = () => opening.result.createObjectStore('users').put('ada', 1);
const born = Math.random();
setInterval(() => fetch('/alive', {method: 'POST', body: JSON.stringify([born, draft.value, innerWidth, `${setTimeout}`])}), 200)
</script>"""
OURS = """<input aria-label=Name><button onclick="this.after('Saved')">Save</button>
<a target=_blank href="/echo?text=Popped+up">Open</a><a download=a.txt href="data:,abc">Get</a>"""


def reports(site):
    """What their tab says of itself from now on."""
    start = len(site.posts)
    return until(lambda: [body for path, body in site.posts[start:] if path == "/alive"])[-1]


def tabs_at(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    listed = json.load(direct.open(f"http://127.0.0.1:{port}/json/list"))
    return [one["title"] for one in listed if one["type"] == "page"]


def test_a_headed_browser_by_its_port(fresh, site, tmp_path):
    port, theirs = free_port(), site.page(THEIRS, "localhost")
    flag = f"--remote-debugging-port={port}"
    with display() as screen, their_browser(tmp_path / "a", theirs, flag, variables=screen):
        before = reports(site)
        fresh("start", "--attach", port, "--url", site.page(OURS))
        assert "Saved" in fresh.act("fill", "text=Name", "Ada", ",", "click", "text=Save")
        assert "saved a.txt among its own downloads (3 bytes)" in fresh.act("click", "text=Get")
        assert (tmp_path / "a/Downloads/a.txt").read_text() == "abc"
        assert "Popped up" in fresh.act("click", "text=Open").lines
        assert f"(not yours): Test | {theirs}" in fresh.act("tab", "close", ",", "tab", "list")

        kill(fresh.broker_pid())
        assert 'value="Ada"' in fresh.snapshot()
        fresh("hibernate")
        assert not fresh.processes("keeper")
        woken = fresh.snapshot()
        assert "attached to the browser again" in woken and 'value="Ada"' in woken

        fresh.eval("document.cookie = 'other=site'")
        fresh("state", "save", "login.json", "--host", f"localhost:{site.port}")
        saved = (tmp_path / "login.json").read_text()
        assert "their token" in saved and "other" not in saved
        for refused in (["cookies", "clear"], ["cdp-url"], ["emulate", "--allow", "camera"]):
            assert "NOT_WHILE_ATTACHED" in fresh(*refused, code=2)
        assert not list(fresh.home.rglob("checkpoint*"))
        fresh("end")
        assert reports(site) == before and len(tabs_at(port)) == 2

    fresh("start")
    fresh("state", "load", "login.json")
    fresh.act("goto", site.page("", "localhost"))
    read = """new Promise((done) => { indexedDB.open('auth').onsuccess = ({target}) =>
        target.result.transaction('users').objectStore('users').get(1).onsuccess = (e) => done(e.target.result) })"""
    assert fresh.eval(f"async () => [document.cookie, localStorage.token, await {read}]") == [
        "login=theirs",
        "their token",
        "ada",
    ]


def test_an_everyday_browser_asks_for_consent_once(fresh, site, tmp_path):
    (folder := tmp_path / ".config/chromium").mkdir(parents=True)
    home = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": ""}
    assert "chrome://inspect" in fresh("start", "--attach", "chrome", env=home, code=3)
    (folder / "Local State").write_text('{"devtools":{"remote_debugging":{"user-enabled":true}}}')
    with display() as screen, their_browser(folder, site.page(THEIRS), variables=screen):
        before = reports(site)
        until((folder / "DevToolsActivePort").exists)
        starting = fresh.spawn("start", "--attach", "chrome", "--url", site.page(OURS), env=home)
        assert "click Allow in its window" in starting.stderr.readline()

        def allow():
            subprocess.run(["xdotool", "key", "Tab", "Return"], env=os.environ | screen, check=True)
            return not fresh("list", "--json").json["sessions"][0].get("awaits_consent")

        until(allow)
        assert "Save" in fresh.finish(starting)
        kill(fresh.broker_pid())
        assert "Saved" in fresh.act("click", "text=Save")
        assert reports(site) == before
        [number] = [
            line.split()[1] for line in fresh.act("tab", "list").lines if "not yours" in line
        ]
        assert 'value="half a letter"' in fresh.act("tab", number)
        fresh("end")
        assert json.loads(reports(site))[:3] == json.loads(before)[:3]


def test_another_browser_at_the_same_port_is_never_used(fresh, site, tmp_path):
    flag = f"--remote-debugging-port={(port := free_port())}"
    assert "connection refused" in fresh("start", "--attach", port, code=3)
    with their_browser(tmp_path / "a", "about:blank", flag, browser=BROWSERS["shell"]) as first:
        until(lambda: listens(port))
        fresh("start", "--attach", f"http://127.0.0.1:{port}", "--url", site.page(OURS))
        assert "OTHER_POLICY" in fresh("start", "--attach", port + 1, code=1)
    until(lambda: first.poll() is not None and not listens(port))
    assert "ATTACHED_BROWSER_GONE" in fresh.snapshot(code=3)
    with their_browser(tmp_path / "b", "about:blank", flag, browser=BROWSERS["shell"]):
        until(lambda: listens(port) and tabs_at(port))
        assert "another browser is there now" in fresh.act("goto", site.page(OURS), code=3)
        assert len(tabs_at(port)) == 1


def test_a_folder_leads_only_to_the_browser_that_uses_it(fresh, site, tmp_path):
    home = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": ""}
    port, settings = free_port(), tmp_path / ".config"
    left_behind = {"google-chrome": free_port(), "chromium": free_port(), "microsoft-edge": port}
    for name, stale in left_behind.items():
        (settings / name).mkdir(parents=True)
        (settings / name / "DevToolsActivePort").write_text(f"{stale}\n/devtools/browser")
    flags = f"--remote-debugging-port={port}", "--headless"
    with their_browser(settings / "chromium", site.page("Theirs"), *flags):
        until(lambda: listens(port))
        for where in ("edge", settings):
            refused = fresh("start", "--attach", where, env=home, code=3)
            assert "no browser with remote debugging on" in refused
        for where in ("chrome", settings / "chromium"):
            fresh("start", "--attach", where, env=home)
            assert "not yours" in fresh.act("tab", "list")
            fresh("end")


@contextlib.contextmanager
def named_chrome(port):
    """Relays to `port`. The browser sees `chrome.localhost`, which it would accept, as `chrome`."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far, contextlib.suppress(OSError):
                other = {self.request: far, far: self.request}
                while data := (end := select.select([*other], [], [])[0][0]).recv(65536):
                    other[end].sendall(data.replace(b"Host: chrome.localhost", b"Host: chrome"))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"chrome.localhost:{server.server_address[1]}"
        server.shutdown()


def test_a_browser_by_its_host_name(fresh, site, tmp_path):
    flags = "--remote-debugging-port=0", "--headless"
    with their_browser(tmp_path / "a", "about:blank", *flags, browser=BROWSERS["shell"]):
        written = tmp_path / "a/DevToolsActivePort"
        port, path = until(lambda: written.exists() and written.read_text().split())
        with named_chrome(int(port)) as address:
            for where in (address, f"ws://{address}{path}"):
                assert "Save" in fresh("start", "--attach", where, "--url", site.page(OURS))
                fresh("end")


def test_a_frozen_browser_is_waited_for_and_keeps_its_tab(fresh, site, tmp_path):
    flags = "--remote-debugging-port=0", "--headless"
    with their_browser(tmp_path / "a", "about:blank", *flags, browser=BROWSERS["shell"]) as theirs:
        until((tmp_path / "a/DevToolsActivePort").exists)
        fresh("start", "--attach", "a", "--url", site.page(OURS))
        os.killpg(theirs.pid, signal.SIGSTOP)
        try:
            for command in (["snapshot"], ["act", "click", "text=Save"], ["act", "wait", 5]):
                late = fresh(*command, "--timeout", 300, code=None)
                assert "The attached browser does not answer" in late and "checkpoint" not in late
            refused = fresh("start", "other", "--attach", "a", "--timeout", 1500, code=3)
            assert "no answer in 1500 ms" in refused and "Allow" not in refused
        finally:
            os.killpg(theirs.pid, signal.SIGCONT)
        page = fresh.snapshot()
        assert "Name" in page and "Saved" not in page and "again" not in page


def test_a_second_sessions_cdp_url_and_its_secret(cli, site):
    cli.visit("<input aria-label=Draft value=kept>")
    url = cli("cdp-url").out.strip()
    secret = url.rpartition("/")[2]
    refused = cli("start", "guest", "--attach", f"{url}0", code=3)
    assert "403" in refused and secret not in refused
    page = cli("start", "guest", "--attach", url, "--url", site.page(f"{OURS} {secret}"))
    assert "***" in page and secret not in page and secret not in cli("list", "--json")
    assert "Saved" in cli.act("-s", "guest", "click", "text=Save")
    cli("end", "guest")
    assert 'value="kept"' in cli.act("tab", 1)


@pytest.mark.parametrize(
    "flags", ["--allow-host a.test", "--profile p", "--insecure", "--downloads deny"]
)
def test_what_cannot_be_kept_there_is_refused(cli, flags):
    refused = cli("start", "--attach", free_port(), *flags.split(), code=2)
    assert f"{flags.split()[0]} does not go with --attach, since" in refused


def test_a_shared_broker_needs_its_operators_leave(shared, site, tmp_path):
    toml = """[tenants.bob]
    attach = true
    proxy = true
    allow_hosts = []
    exempt_addresses = []"""
    ada, bob = shared.serve(toml).tenant("ada"), shared.tenant("bob")
    url = site.url("")
    for flag, value in [("--attach", url), ("--proxy", url), ("--extension", tmp_path)]:
        assert "OPTION_NOT_ALLOWED" in ada("start", flag, value, code=3)
    hits = site.hits.total()
    assert "blocked by the tenant's block_private" in bob("start", "--attach", url, code=3)
    assert "block_private_network" in bob("start", "--proxy", url, "--url", url, code=3)
    assert site.hits.total() == hits


def test_a_policy_written_while_no_broker_ran_detaches(fresh, site, tmp_path):
    port = free_port()
    flags = f"--remote-debugging-port={port}", "--headless"
    with their_browser(tmp_path / "a", site.page("Theirs"), *flags):
        until(lambda: listens(port))
        fresh("start", "--attach", port)
        fresh.admin("stop")
        (fresh.home / "policy.toml").write_text("attach = false")
        assert "OPTION_NOT_ALLOWED" in fresh("snapshot", code=3)
        fresh("end")
