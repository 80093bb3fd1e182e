"""Network policy, against servers that each test starts on loopback."""

import base64
import json
import select
import socket
import socketserver
import threading

import pytest

from local_fleet import free_port
from support.site import Site
from support.waiting import until

SCRIPT = {"Content-Type": "text/javascript"}
KINDS = {
    *("fetch", "image", "beacon", "events", "frame", "popup", "redirect", "socket"),
    *("worker", "worker-socket", "shared", "service", "install"),
}
GATHER = """async () => {
  const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:127.0.0.1:%d'}]});
  window.peer = peer;
  peer.createDataChannel('x');
  await peer.setLocalDescription();
}"""


@pytest.fixture
def other():
    other = Site()
    yield other
    other.close()


def every_kind(site, target):
    """A page that makes each kind of request, and is titled `done` when all have ended."""
    http, ws = target.url(""), target.url("").replace("http", "ws")
    tools = f"""const get = kind => fetch('{http}' + kind, {{mode: 'no-cors'}}).catch(() => 0);
        const failed = thing => new Promise(done => thing.onerror = done);
        const socket = kind => failed(new WebSocket('{ws}' + kind));"""

    def script(source):
        return site.file(f"{tools}{source}".encode(), SCRIPT)

    worker = script(
        "Promise.all([get('worker'), socket('worker-socket')]).then(() => postMessage(1))"
    )
    shared = script("onconnect = e => get('shared').then(() => e.ports[0].postMessage(1))")
    service = script(
        "const first = get('service');"
        "oninstall = e => e.waitUntil(Promise.all([first, get('install')]))"
    )
    redirect = site.file(b"", {"Location": f"{http}redirect"})
    return site.page(f"""<body><script>{tools}
        const said = port => new Promise(done => port.onmessage = done);
        async function go() {{
          const frame = Object.assign(document.createElement('iframe'), {{src: '{http}frame'}});
          const events = new EventSource('{http}events');
          navigator.sendBeacon('{http}beacon');
          await Promise.all([
            get('fetch'), socket('socket'), failed(events).then(() => events.close()),
            failed(Object.assign(new Image(), {{src: '{http}image'}})),
            new Promise(done => document.body.appendChild(frame).onload = done),
            fetch('{redirect}?status=302', {{mode: 'no-cors'}}).catch(() => 0),
            said(new Worker('{worker}')), said(new SharedWorker('{shared}').port),
            navigator.serviceWorker.register('{service}').then(() => navigator.serviceWorker.ready),
          ]);
          open('{http}popup');
        }}</script>""")


def blocked(cli):
    listed = cli("inspect", "network").out.splitlines()
    return {
        kind for kind in KINDS for line in listed if f"/{kind} " in line and "blocked by" in line
    }


def test_no_kind_of_request_gets_past_the_list(either_build, site, other):
    cli, own = either_build, ("--allow-host", f"127.0.0.1:{site.port}")
    started = cli("start", "--url", every_kind(site, other), *own)
    assert "failed" not in started
    cli("eval", "go()")
    until(lambda: blocked(cli) == KINDS, what="every kind to be listed as blocked")
    assert not other.hits
    cli("end")
    # The control: the same page reaches a server that is on the list.
    cli("start", "--url", every_kind(site, other), *own, "--allow-host", f"127.0.0.1:{other.port}")
    cli("eval", "go()")
    until(lambda: {path[1:] for path in other.hits} >= KINDS, what="every kind to arrive")


def test_webrtc_sends_no_datagram(either_build, site):
    cli = either_build
    flags = " --allow-loopback-in-peer-connection --disable-features=WebRtcHideLocalIpsWithMdns"
    cli.environment["BROWSERD_CHROMIUM_ARGS"] += flags
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        cli("start", "--url", site.page("Hi"), "--allow-host", f"127.0.0.1:{site.port}")
        cli("eval", GATHER % stun.getsockname()[1])
        until(lambda: cli.eval("peer.iceGatheringState") == "complete")
        assert not select.select([stun], [], [], 0)[0]
        cli("end")
        # The control has no proxy, so the browser's resolver rules keep it on loopback.
        cli("start", "--url", site.page("Hi"))
        cli("eval", GATHER % stun.getsockname()[1])
        assert select.select([stun], [], [], 20)[0]


def test_refusals_name_their_rule_and_outlast_the_broker(fresh, site, other):
    cli, listed = fresh, ("--allow-host", "127.0.0.1")
    assert "not a host" in cli("start", "--allow-host", "http://127.0.0.1/", code=2)
    private = cli("start", "--url", other.url("echo"), *listed, "--block-private-network", code=3)
    assert "blocked by --block-private-network" in private and not cli("list").out
    elsewhere = other.url("echo", "localhost")
    button = f"<button onclick=\"new Image().src = '{elsewhere}'; fetch('/echo?delay=200')\">Go"
    page = site.page(f"{button}</button>")
    cli("start", "--url", page, *listed)
    assert f"GET {elsewhere}, blocked by --allow-host</sys>" in cli.act("click", 1)
    closed = f"http://127.0.0.1:{free_port()}/"
    assert "did not load: connection refused" in cli.act("goto", closed, code=1)
    cli.act("goto", page)
    for interruption in (lambda: cli.admin("stop"), lambda: cli("hibernate")):
        interruption()
        refused = cli.act("goto", elsewhere, code=3)
        assert f"{elsewhere} did not load: blocked by --allow-host" in refused
        assert "policy has changed" not in refused
        assert "Go" in cli.act("goto", page)
    assert not other.hits


def test_a_session_only_narrows_and_a_narrowed_tenant_keeps_its_logins(shared, site, other):
    shared.serve(
        exempt_addresses=json.dumps([f"127.0.0.1:{port}" for port in (site.port, other.port)])
    )
    ada = shared.tenant("ada")
    ada("start", "--url", site.page("<script>document.cookie = 'in=1; path=/'</script>"))
    assert "reached" in ada.act("goto", other.url("echo?text=reached"))
    ada.act("goto", site.url("cookies"))
    exempt = "--allow-host", "*", "--block-private-network", "--url", site.url("echo")
    assert "blocked by --block-private-network" in ada("start", "b", *exempt, code=3)
    other.hits.clear()
    shared.serve(allow_hosts='["127.0.0.1"]', exempt_addresses=f'["127.0.0.0/8:{site.port}"]')
    woken = ada.snapshot()
    assert "the network policy has changed" in woken and "in=1" in woken
    assert "the tenant's block_private_network" in ada.act("goto", other.url("echo"), code=3)
    wider = "--allow-host", "localhost", "--url", other.url("echo", "localhost")
    assert "the tenant's allow_hosts" in ada("start", "b", *wider, code=3)
    assert not other.hits


def test_an_upstream_proxy_gets_only_judged_addresses(shared, site, other):
    heads = []

    class Upstream(socketserver.StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
            heads.append(head)
            if f":{site.port} " not in head:
                return self.wfile.write(b"HTTP/1.1 403 No\r\n\r\n")
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nby upstream")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Upstream) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        shared.serve(
            upstream_proxy=f'"http://ada:hush%40hush@127.0.0.1:{server.server_address[1]}"'
        )
        ada = shared.tenant("ada")
        assert "by upstream" in ada("start", "--url", site.url("echo", "localhost"))
        assert "the upstream proxy answered 403" in ada.act("goto", other.url("echo"), code=1)
        assert not shared.operator.processes("hush") and "hush" not in shared.log()
        server.shutdown()
    assert heads[0].startswith(f"CONNECT 127.0.0.1:{site.port} ")
    assert base64.b64encode(b"ada:hush@hush").decode() in heads[0]
    assert not other.hits
