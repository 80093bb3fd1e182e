"""Whichever broker of a fleet is called, a tenant sees one."""

import collections
import contextlib
import itertools
import json
import secrets
import ssl

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from browserd.v1 import files_pb2, session_pb2, snapshot_pb2, tunnel_pb2
from browserd.v1.browser_pb2_grpc import BrowserServiceStub
from support.fleet import listed, log_in, needs_fleet, new_fleet, require_login
from support.rpcs import call, methods
from support.waiting import until

pytestmark = needs_fleet


@pytest.fixture(scope="module")
def fleet():
    with new_fleet() as fleet:
        fleet.configure(
            "lease_seconds = 60\n[tenants.few]\nsessions = 2\n[tenants.tight]\ndisk_mb = 30\n"
            "[tenants.two]\nlive_sessions = 2\n[host]\nidle_seconds = 0"
        )
        fleet.start()
        yield fleet


@pytest.fixture
def tenant(fleet):
    """Its sessions end with the test, since the next one may count the fleet's browsers."""
    with contextlib.ExitStack() as endings:

        def make(name):
            cli = fleet.tenant(name)
            endings.callback(cli, "end", "--all")
            return cli

        yield make


@pytest.fixture
def ada(tenant):
    return tenant(f"ada-{secrets.token_hex(4)}")


def audited(broker):
    return [json.loads(line) for line in (broker.home / "audit.log").read_text().splitlines()]


def bearer(cli):
    return [("authorization", f"Bearer {cli.token}")]


def test_replies_errors_and_streams_are_forwarded(fleet, ada, site):
    file = site.file(b"a,b", {"Content-Disposition": "attachment; filename=orders.csv"})
    page = log_in(ada, site, page=f"<input type=file aria-label=Scan><a href={file}>Export</a>")
    owner, far = fleet.owner(ada), ada.via(fleet.stranger(ada))
    failed = far.act("fill", page.number("City"), "Oslo", ",", "click", 9999, "--json", code=1)
    direct = ada.via(owner).act("click", 9999, "--json", code=1)
    assert failed.json["error"]["reason"] == direct.json["error"]["reason"]
    assert "Oslo" in failed.json["outcomes"][0]["text"]

    (far.folder / "scan.bin").write_bytes(bytes(6 << 20))
    for cli in (far, ada):
        cli.act("upload", page.number("Scan"), "scan.bin")
        assert cli.eval("document.querySelector('[type=file]').files[0].size") == 6 << 20
        assert len(cli.eval("'x'.repeat(5_000_000)")) == 5_000_000
    assert "orders.csv" in far.act("click", page.number("Export"))
    assert next(far.home.glob("downloads/default/*")).read_bytes() == b"a,b"
    (far.folder / "flow.py").write_text(
        "def run(page, params):\n    return page.get_by_label('City').input_value()\n"
    )
    assert far("run", "flow.py").json == ada("run", "flow.py").json == "Oslo"

    fills = [
        (broker, entry)
        for broker in fleet.brokers
        if (broker.home / "audit.log").exists()
        for entry in audited(broker)
        if entry.get("token") == ada.token[9:21] and "fill" in entry.get("verbs", [])
    ]
    assert [(broker, entry["origins"]) for broker, entry in fills] == [(owner, [site.url("")[:-1]])]


def test_an_error_in_the_middle_of_an_upload_is_forwarded(fleet, tenant, site):
    tight = tenant("tight")
    page = tight("start", "--url", site.page("<input type=file aria-label=Scan>"))
    (tight.folder / "scan.bin").write_bytes(bytes(60 << 20))
    for cli in (tight.via(fleet.stranger(tight)), tight):
        assert "OVER_DISK_QUOTA" in cli.act("upload", page.number("Scan"), "scan.bin", code=3)


def test_a_caller_that_stops_reading_holds_up_nobody_else(fleet, ada, tenant, site):
    file = site.file(bytes(20 << 20), {"Content-Disposition": "attachment; filename=big.bin"})
    ada("start", "--url", site.page(f"<a href={file}>Get</a>"))
    ada.act("click", "css=a")
    until(lambda: "big.bin 21 MB" in ada("inspect", "downloads"))
    other, request = tenant("other"), files_pb2.FetchDownloadRequest(name="big.bin")
    with grpc.insecure_channel(fleet.haproxy.address, [("grpc.http2.bdp_probe", 0)]) as channel:
        stalled = BrowserServiceStub(channel).FetchDownload(request, metadata=bearer(ada))
        next(stalled)
        for _ in range(9):
            other("list")
        stalled.cancel()


def test_a_stream_that_ends_while_it_is_written_to_keeps_its_status(fleet, ada):
    ada("start")
    misnamed = files_pb2.StageFileRequest(name="a/b", data=bytes(1000))
    not_utf8 = tunnel_pb2.TunnelCdpRequest(data=b"\xff\0")
    with grpc.insecure_channel(fleet.stranger(ada).address) as channel:
        stub, endings = BrowserServiceStub(channel), collections.Counter()
        for _ in range(40):
            upload = stub.StageFile.future(itertools.repeat(misnamed), metadata=bearer(ada))
            tunnel = stub.TunnelCdp(itertools.repeat(not_utf8), metadata=bearer(ada))
            with contextlib.suppress(grpc.RpcError):
                list(tunnel)
            endings[upload.code().name, tunnel.code().name] += 1
    assert endings == {("INVALID_ARGUMENT", "OK"): 40}


@pytest.mark.parametrize("through", ["a broker", "haproxy"])
def test_deadlines_and_cancellations_reach_the_owner(fleet, ada, site, through):
    ada("start", "--url", site.page("Hello"))
    far, gate = ada.via(fleet.stranger(ada)) if through == "a broker" else ada, site.gate()
    waiting = far.spawn("eval", f"fetch('/echo?gate={gate}')", "--timeout", 120_000)
    until(lambda: site.hits[gate])
    with grpc.insecure_channel(far.environment["BROWSERD_ADDRESS"]) as channel:
        snapshot = BrowserServiceStub(channel).Snapshot
        with pytest.raises(grpc.RpcError) as failed:
            snapshot(snapshot_pb2.SnapshotRequest(), metadata=bearer(ada), timeout=1)
    assert failed.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
    waiting.kill()
    waiting.communicate()
    assert "Hello" in far.snapshot()


def test_racing_starts_make_one_session_and_others_spread(fleet, ada, site):
    clis = [ada.via(broker) for broker in fleet.brokers * 2]
    racing = [cli.spawn("start", "--url", site.page("Hello")) for cli in clis]
    assert sum("attached" not in ada.finish(one) for one in racing) == 1
    assert sum(bool(fleet.browsers(broker)) for broker in fleet.brokers) == 1
    for name in ("b", "c"):
        clis[0]("start", name)
    assert len({one["broker"] for one in listed(ada).values()}) == 3

    with grpc.insecure_channel(fleet.haproxy.address) as channel:
        stub, ask = BrowserServiceStub(channel), session_pb2.ListSessionsRequest
        first = stub.ListSessions(ask(page_size=2), metadata=bearer(ada))
        rest = stub.ListSessions(ask(page_token=first.next_page_token), metadata=bearer(ada))
    assert [one.name for one in (*first.sessions, *rest.sessions)] == ["b", "c", "default"]
    assert rest.sessions[0].title == "Test" and not rest.next_page_token
    assert clis[1]("end", "--all").lines == ["ended b", "ended c", "ended default"]
    assert not any(fleet.browsers(broker) for broker in fleet.brokers)
    assert all("goto" in cli("trace") for cli in clis[:3])
    assert "NO_SUCH_SESSION" in ada.snapshot(code=3) and "NO_SUCH_SESSION" in ada("end", code=3)


def test_a_start_that_fails_leaves_the_name_free(ada, site):
    assert "No session was started" in ada("start", "--url", "http://127.0.0.1:1/", code=1)
    assert not listed(ada) and "attached" not in ada("start")


def test_a_tenants_sessions_are_counted_across_the_fleet(fleet, tenant):
    few = tenant("few")
    racing = [few.via(broker).spawn("start", broker.id) for broker in fleet.brokers]
    replies = sorted((few.finish(one, code=None) for one in racing), key=lambda one: one.code)
    assert [one.code for one in replies] == [0, 0, 3] and "TOO_MANY_SESSIONS" in replies[2]


def test_profiles_and_the_vault_are_shared_and_encrypted(fleet, ada, site):
    first, second, third = (ada.via(broker) for broker in fleet.brokers)
    log_in(first, site, "default", "--profile", "work")
    assert "PROFILE_IN_USE" in second("start", "other", "--profile", "work", code=1)
    assert third("profile", "list").lines == ["work held by default"]
    second("start", "copy", "--from-profile", "work", "--url", site.page("From its holder"))
    require_login(third, "copy", of="default")
    third("end", "--all")
    assert not list(fleet.folder.glob("broker*/home/tenants/*/profiles/work"))
    first("start", "copy", "--from-profile", "work", "--url", site.page("From the store"))
    require_login(third, "copy", of="default")
    third("end", "copy")
    form = "<form method=post action=/echo/in><input name=u><input name=p type=password><button>Log in</button></form>"
    second("start", "other", "--profile", "work", "--url", site.page(form))
    require_login(third, "other", of="default")

    adding = [
        (
            cli,
            cli.spawn(
                "vault",
                "add",
                site.url(""),
                "--user",
                f"user{n}",
                "--env",
                "PW",
                env={"PW": "open sesame"},
            ),
        )
        for n, cli in enumerate((first, second, third))
    ]
    for cli, process in adding:
        cli.finish(process)
    assert len(first("vault", "list").lines) == 3
    third("-s", "other", "login", "--user", "user1")
    until(lambda: ("/echo/in", b"u=user1&p=open+sesame") in site.posts)

    kept = [path for part in ("store", "etcd") for path in (fleet.folder / part).rglob("*")]
    everything = b"".join(path.read_bytes() for path in kept if path.is_file())
    for secret in ("default-cookie", "default-token", "open sesame", ada.token[22:]):
        assert secret.encode() not in everything
    first("end", "other")
    second("profile", "delete", "work")
    third("start", "--profile", "work", "--url", site.url("cookies"))
    assert "sid=" not in third.snapshot()


def test_a_token_that_one_broker_revokes_ends_streams_at_all(fleet, tenant):
    tenant("bob")("start")
    bob = fleet.tenant("bob")
    with grpc.insecure_channel(fleet.stranger(bob).address) as channel:
        watch = tunnel_pb2.TunnelCdpRequest(watch_only=True)
        replies = BrowserServiceStub(channel).TunnelCdp(iter([watch]), metadata=bearer(bob))
        next(replies)
        operator = fleet.operator(fleet.brokers[2])
        assert bob.token[9:21] in operator.admin("token", "list")
        operator.admin("token", "revoke", bob.token[9:21])
        with pytest.raises(grpc.RpcError, match="was revoked"):
            next(replies)
    for broker in fleet.brokers:
        assert "BAD_TOKEN" in bob.via(broker)("list", code=3)


def test_no_rpc_reaches_another_tenants_session(fleet, ada, site):
    ada("start", "hers", "--url", site.page("Hers"), "--profile", "hers")
    bob = fleet.tenant("bob", "--approver")
    with grpc.insecure_channel(fleet.stranger(ada, "hers").address) as channel:
        for method in methods():
            fields = set(method.input_type.fields_by_name)
            if {"session", "profile"} & fields and method.name != "StartSession":
                code, said = call(channel, method, bob.token, session="hers", profile="hers")
                assert code == grpc.StatusCode.NOT_FOUND, (method.name, said)
    assert not listed(bob) and bob("profile", "list").out == ""


def test_only_brokers_get_in_at_a_brokers_second_port(fleet, ada):
    broker = fleet.brokers[0]
    ports = {
        one.laddr.port
        for one in psutil.Process(broker.process.pid).net_connections()
        if one.status == psutil.CONN_LISTEN
    }
    (port,) = ports - {int(broker.address.partition(":")[2])}
    trusted = grpc.ssl_channel_credentials(ssl.get_server_certificate(("127.0.0.1", port)).encode())
    name = [("grpc.ssl_target_name_override", "browserd-peer")]
    with grpc.secure_channel(f"127.0.0.1:{port}", trusted, name) as channel:
        for method in ("/browserd.fleet.Peer/Ask", "/browserd.v1.BrowserService/ListSessions"):
            for secret in ([], [("browserd-peer-secret", "guess")]):
                with pytest.raises(grpc.RpcError, match="only for the fleet's brokers"):
                    channel.unary_unary(method)(b"", metadata=bearer(ada) + secret)
    with grpc.insecure_channel(broker.address) as channel, pytest.raises(grpc.RpcError) as failed:
        channel.unary_unary("/browserd.fleet.Peer/Ask")(b"{}", metadata=bearer(ada))
    assert failed.value.code() == grpc.StatusCode.UNIMPLEMENTED


def test_haproxy_sends_nothing_to_a_draining_broker():
    with new_fleet() as fleet:
        fleet.configure()
        fleet.start()
        ada, drained = fleet.tenant("ada"), fleet.brokers[1]
        for _ in range(6):
            ada("list")
        before = len(audited(drained))
        assert before
        fleet.operator(drained).admin("drain")
        until(lambda: "broker2 is DOWN" in fleet.haproxy.log())
        with grpc.insecure_channel(drained.address) as channel:
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert answer.status == answer.NOT_SERVING
        for _ in range(6):
            ada("list")
        assert len(audited(drained)) == before and "broker1 is DOWN" not in fleet.haproxy.log()


def test_a_tenants_browsers_are_counted_across_the_fleet(tenant, site):
    two, typed = tenant("two"), site.page("<input aria-label=City>")

    def live():
        return [name for name, one in listed(two).items() if one["state"] == "SESSION_STATE_LIVE"]

    for name in ("a", "b"):
        two("start", name, "--url", typed)
        two("-s", name, "act", "fill", 1, "Oslo")
    assert "NO_ROOM: the tenant's 2 browsers" in two("start", "c", "--timeout", 3000, code=3)
    two("-s", "b", "act", "goto", "about:blank")
    two("start", "c")
    assert live() == ["a", "c"] and listed(two)["c"]["broker"] != listed(two)["b"]["broker"]
    two("end", "c")
    two("-s", "b", "snapshot")
    assert live() == ["a", "b"]
