"""The gate on writes, against servers that each test starts on loopback."""

import json
import re
import socket

import grpc
import psutil
import pytest
import trustme

from browserd.v1.view_pb2 import ControlRequest, WatchRequest
from browserd.v1.view_pb2_grpc import ViewServiceStub
from support import faults
from support.cli import BROWSERS
from support.programs import signed_site
from support.site import Site
from support.waiting import until
from support.writing_pages import (
    KINDS,
    RULE,
    arrived,
    delegated_writes,
    every_write,
    have_been_tried,
)

# The browser's resolver rules do not apply behind a proxy, so only a list keeps tests on loopback.
LOOPBACK = "--allow-host", "127.0.0.1", "--allow-host", "localhost"
BANK = """<form method=post action=/echo?text=Transferred><input name=to aria-label=To>
<input name=password type=password aria-label=PIN><button>Transfer</button></form>
<button onclick="send('/w/like', 'id=4')">Like</button><p id=said></p>
<script>const send = (url, body, more) => fetch(url, {method: 'POST', body, ...more})
  .then(() => said.textContent = 'Sent', () => said.textContent = 'Failed')</script>"""


@pytest.fixture
def site():
    site = Site()
    yield site
    site.close()


@pytest.mark.one_build
def test_no_kind_of_write_arrives_with_the_broker_alive_or_killed(either_build, site):
    cli, page = either_build, every_write(site)
    cli("start", *LOOPBACK, "--writes", "deny", "--allow-write", RULE)
    # The first tab's blank page is older than any other.
    cli("eval", f"fetch('{site.url('w/blank')}', {{method: 'POST'}}).catch(() => 0)")
    cli.act("goto", page)
    assert "write refused: POST /w/" in cli("eval", "go()")
    until(lambda: have_been_tried(site), 60, "every kind to be tried")
    assert len(site.posts) == 2 and not arrived(site)

    site.hits.clear()
    cli.act("tab", "new", every_write(site))
    gate = site.gate()
    cli(
        "eval",
        f"""async () => {{
          for (const old of await navigator.serviceWorker.getRegistrations()) await old.unregister();
          fetch('/echo?gate={gate}').then(go);
        }}""",
    )
    faults.kill(cli.broker_pid())
    site.open(gate)
    until(lambda: have_been_tried(site), 60, "every kind to be tried")
    assert "write refused: POST" in cli.snapshot()
    cli("end")
    assert len(site.posts) == 4 and not arrived(site)

    # The control: without the gate, every kind arrives.
    cli("start", *LOOPBACK, "--url", page)
    cli("eval", "go()")
    until(lambda: arrived(site) == KINDS, what="every kind to arrive")


@pytest.mark.skipif(not BROWSERS["full"], reason="no full Chromium is installed")
def test_the_browser_sends_no_write_on_a_pages_behalf(fresh):
    cli, authority = fresh, trustme.CA()
    authority.cert_pem.write_to_path(cli.folder / "ca.pem")
    cli.environment["BROWSERD_CHROMIUM_ARGS"] += " --short-reporting-delay"
    with signed_site(authority) as site, signed_site(authority) as control:
        flags = *LOOPBACK, "--trust-ca", "ca.pem"
        cli("start", *flags, "--url", delegated_writes(site), "--writes", "deny")
        until(lambda: site.hits["/tried"])
        # The control begins later, and the gated browser goes on running meanwhile.
        cli("start", "control", *flags, "--url", delegated_writes(control))
        until(lambda: arrived(control) == {"background", "report", "sync"})
        assert not arrived(site)


def test_a_refusal_names_the_rule_that_lets_it_through(cli, site):
    page = site.page(BANK)
    cli("start", *LOOPBACK, "--url", page, "--writes", "deny")
    refused = cli.act("fill", 1, "Eve", ",", "click", "text=Transfer")
    rule = f"POST {site.url('echo')}"
    assert refused.lines[2:] == [
        f"<sys>write refused: POST /echo; allow it with --allow-write '{rule}'</sys>"
    ]
    assert 'value="Eve"' in cli.snapshot()
    liked = cli.act("click", "text=Like")
    assert "+ Failed" in liked and "sent:" not in liked
    assert "refused by the policy on writes" in cli("inspect", "network")
    for body, outcome in [("{me}", "Sent"), ("mutation {pay}", "Failed")]:
        assert cli.eval(f"send('/graphql', JSON.stringify({{query: '{body}'}}))") == outcome
    ask_api = "send('/w/api', JSON.stringify({query: '%s'}))"
    api_rule = f"GRAPHQL {site.url('w/api')}"
    assert f"allow it with --allow-write '{api_rule}'" in cli("eval", ask_api % "{me}")
    socket_url = site.url("w/socket").replace("http", "ws")
    connect = f"new Promise(done => new WebSocket('{socket_url}').onerror = () => done(1))"
    socket_rule = f"GET ws://127.0.0.1:{site.port}/*"
    assert f"allow it with --allow-write '{socket_rule}'" in cli("eval", connect)

    # A mock never leaves the browser, and a mock's redirect or an added header meets the gate.
    cli("route", "mock", "/w/like", "--body", "{}")
    assert cli.eval("send('/w/like')") == "Sent"
    cli("route", "mock", "/hop", "--status", "307", "--header", "Location: /w/routed")
    assert cli.eval("send('/hop')") == "Failed"
    cli("emulate", "--header", "X-HTTP-Method-Override: DELETE")
    assert "write refused: GET as DELETE" in cli.act("goto", site.url("w/header"), code=1)
    assert site.posts == [("/graphql", b'{"query":"{me}"}')] and not arrived(site)

    cli.write({"flow.py": "def run(page, params): pass", "add-on/manifest.json": "{}"})
    for way_round in (
        ["cdp-url"],
        ["run", "flow.py"],
        ["distill", "-o", "verified.py", "--verify"],
        ["start", "other", "--writes", "ask", "--extension", "add-on"],
    ):
        assert "BYPASSES_WRITE_GATE" in cli(*way_round, code=3)
    assert "--writes" in cli("start", "other", "--writes", "deny", "--attach", site.port, code=2)
    assert "OTHER_POLICY" in cli("start", "--writes", "allow", code=1)
    assert "goes with --writes" in cli("start", "other", "--allow-write", rule, code=2)
    cli("recheck", "--steps", "1-3", code=None)
    assert len(site.posts) == 1

    cli("end")
    rules = "--allow-write", rule, "--allow-write", socket_rule, "--allow-write", api_rule
    cli("start", *LOOPBACK, "--url", page, "--writes", "deny", *rules)
    cli("eval", connect)
    assert "Transferred" in cli.act("click", "text=Transfer") and arrived(site) == {"socket"}
    cli.act("goto", page)
    assert [cli.eval(ask_api % text) for text in ("{me}", "mutation {pay}")] == ["Sent", "Failed"]


def test_webrtc_sends_nothing_over_tcp(cli, site):
    with socket.create_server(("127.0.0.1", 0)) as relay:
        relay.settimeout(20)
        cli("start", *LOOPBACK, "--url", site.page("Hi"), "--writes", "deny")
        server = {"urls": f"turn:127.0.0.1:{relay.getsockname()[1]}?transport=tcp"}
        servers = json.dumps([server | {"username": "a", "credential": "b"}])
        cli(
            "eval",
            f"""() => {{
              window.peer = new RTCPeerConnection({{iceServers: {servers}}});
              peer.createDataChannel('x');
              return peer.setLocalDescription();
            }}""",
        )
        with relay.accept()[0] as link:
            assert link.recv(100) == b""


def test_a_held_write_is_sent_once_and_only_if_it_is_approved(fresh, site):
    cli = fresh
    cli("start", *LOOPBACK, "--url", site.page(BANK), "--writes", "ask")
    held = cli.act("click", "text=Like")
    assert "<sys>write 1 is held: POST /w/like</sys>" in held
    assert "sent:" not in held and "still loading" not in held and "no change seen" not in held
    assert cli("writes", "deny", 1).lines == ["denied write 1"]
    assert "write 1 was denied" in cli.act("wait", "--text", "Failed")

    held = cli.act("fill", 1, "Bob", ",", "fill", 2, "hunter2-pin", ",", "click", "text=Transfer")
    assert "<sys>write 2 is held: POST /echo</sys>" in held
    assert "WRITE_HELD" in cli.act("click", "text=Like", code=1)
    assert "WAIT_TIMEOUT" in cli.act("wait", "--text", "Transferred", "--timeout", 300, code=1)
    faults.kill(cli.broker_pid())
    assert "write 2 is held" in cli.snapshot()
    listed = [f"2 POST {site.url('echo?text=Transferred')}", "  to=Bob&password=***"]
    assert cli("writes", "list").lines == listed and not site.posts
    cli("writes", "approve", 2)
    assert "NO_HELD_WRITE" in cli("writes", "approve", 2, code=None)
    assert "write 2 was approved and sent" in cli.act("wait", "--text", "Transferred")
    assert site.posts == [("/echo", b"to=Bob&password=hunter2-pin")]
    assert "which the policy on writes has stopped" in cli.act("reload")
    cli("writes", "deny", 3)
    assert cli("writes", "list").lines == ["(no held writes)"] and len(site.posts) == 1

    cli.act("goto", site.page(BANK))
    fields = "const form = new FormData(); form.set('_csrf', 'k3y'); form.set('title', 'Hi')"
    cli("eval", f"() => {{ {fields}; send('/w/form', form) }}")
    until(lambda: cli("writes", "list").lines[1:] == ["  _csrf=***", "  title=Hi"])
    cli.act("reload")
    assert "NO_HELD_WRITE" in cli("writes", "approve", 4, code=3) and len(site.posts) == 1


@pytest.mark.one_build
def test_a_held_write_is_not_sent_however_its_browser_ends(either_build, site):
    cli = either_build
    page = site.page(
        f"{BANK}<script>onpagehide = () => send('/w/leaving', 'x', {{keepalive: true}})</script>"
    )
    cli("start", *LOOPBACK, "--url", page, "--writes", "ask")
    endings = [
        lambda: cli("hibernate"),
        lambda: faults.kill(faults.keeper(cli)),
        lambda: psutil.Process(cli.browser_pid()).terminate(),
        lambda: cli("end"),
    ]
    ids = []
    for end in endings:
        cli.snapshot()
        assert cli("writes", "list").lines == ["(no held writes)"]
        cli("eval", "void (send('/w/plain'), send('/w/keepalive', 'x', {keepalive: true}))")
        until(lambda: len(cli("writes", "list", "--json").json["writes"]) == 2)
        ids += re.findall(r"(?m)^\d+", cli("writes", "list").out)
        cli.snapshot()
        end()
        until(lambda: not cli.processes("--user-data-dir"))
        assert not arrived(site)
    assert len(set(ids)) == 2 * len(endings)


def test_the_policy_file_is_a_floor(fresh, site):
    cli, page = fresh, site.page(BANK)
    cli.home.mkdir(mode=0o700)
    policy = cli.home / "policy.toml"
    policy.write_text('write = "deny"')
    assert "policy.toml: unknown key 'write'" in cli("start", code=3)
    assert not cli.processes("--user-data-dir")

    # A change reaches a session that is running.
    policy.unlink()
    cli("start", "--url", page)
    lines = ['writes = "deny"', 'allow_writes = ["POST /echo"]', 'allow_hosts = ["127.0.0.1"]']
    lines.append('downloads = "ask"')
    policy.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert "the policy has changed" in cli.snapshot()
    assert "in the owner's allow_writes" in cli.act("click", "text=Like")
    cli.act("goto", site.page('<a download=a.txt href="data:,abc">Get</a>'))
    assert "download held for approval" in cli.act("click", "text=Get")
    assert [path.parent.name for path in cli.home.rglob("a.txt")] == ["held"]
    cli("end")

    cli("start", "--url", page, "--writes", "allow", "--allow-write", "* *")
    assert "+ Failed" in cli.act("click", "text=Like")
    assert "Transferred" in cli.act("click", "text=Transfer")
    for way_round in (
        ["cdp-url"],
        ["state", "save", "state.json"],
        ["inspect", "cookies", "--reveal"],
    ):
        assert "is refused" in cli(*way_round, code=3)
    assert "NOT_WHILE_ATTACHED" in cli("start", "other", "--attach", site.port, code=2)
    policy.write_text('writes = "never"')
    for command in ("start", "other"), ("snapshot",):
        assert "BAD_POLICY" in cli(*command, code=2)
    assert cli("end", "--all").lines == ["ended default"] and not arrived(site)


def test_only_an_approver_sends_a_tenants_write(shared, site):
    shared.serve(writes='"ask"')
    agent, person = shared.tenant("ada"), shared.tenant("ada", "--approver")
    agent("start", "--url", site.page(BANK), "--writes", "allow")
    agent.act("click", "text=Like")
    assert "NOT_AN_APPROVER" in agent("writes", "approve", 1, code=3)
    assert "id=4" in agent("writes", "list") and not site.posts
    person("writes", "approve", 1)
    agent.act("wait", "--text", "Sent")
    assert site.posts == [("/w/like", b"id=4")]

    # A number that the person has seen is not given to a write of the next session.
    agent("end")
    agent("start", "--url", site.page(BANK))
    assert "write 2 is held" in agent.act("click", "text=Like")
    assert "NO_HELD_WRITE" in person("writes", "approve", 1, code=3)


def test_what_a_person_types_is_masked_in_a_held_write(fresh, site):
    field = """<input type=password autofocus oninput="send('/w/login', 'pwd=' + value)">"""
    fresh("start", *LOOPBACK, "--url", site.page(field + BANK), "--writes", "ask")
    with grpc.insecure_channel(fresh.admin("status", "--json").json["address"]) as channel:
        view = ViewServiceStub(channel)
        next(watching := view.Watch(WatchRequest()))
        view.Control(ControlRequest(take={}))
        view.Control(ControlRequest(text="hunter2-pin"))
        [write] = next(state.held_writes for state in watching if state.held_writes)
    assert write.body == "pwd=***" and fresh("writes", "list").lines[1:] == ["  pwd=***"]


def test_a_write_that_a_service_worker_passes_on_is_held_as_the_pages(cli, site):
    script = b"onfetch = (event) => event.respondWith(fetch(event.request))"
    worker = site.file(script, {"Content-Type": "text/javascript"})
    cli("start", *LOOPBACK, "--writes", "ask", "--url", site.page(BANK))
    cli.eval(
        f"navigator.serviceWorker.register('{worker}').then(() => navigator.serviceWorker.ready)"
    )
    cli.act("reload")
    assert cli.eval("!!navigator.serviceWorker.controller")
    for button in ("Like", "Transfer"):
        reply = cli.act("click", f"button={button}")
        assert "is held" in reply and "sent:" not in reply
    assert not site.posts
    cli("writes", "approve", 2)
    assert "Transferred" in cli.act("wait", "--text", "Transferred")
    assert [path for path, _ in site.posts] == ["/echo"]
