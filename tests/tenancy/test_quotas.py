"""No tenant can use up a shared broker."""

import collections
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import trustme
from google.rpc import error_details_pb2, status_pb2

from browserd.v1 import session_pb2
from browserd.v1.browser_pb2_grpc import BrowserServiceStub
from local_fleet import free_port
from support.shared import metrics
from support.waiting import until

FORM = "<label>City <input></label><button onclick='this.append(`d`)'>Save</button>"
SENT = "fetch('/cookies').then((reply) => reply.text())"


def states(cli):
    return dict(line.split()[:2] for line in cli("list").lines)


def test_idle_sessions_hibernate_if_idle_and_wake_logged_in(shared, site):
    shared.serve("[host]\nlive_sessions = 2\nidle_seconds = 0\nwait_seconds = 1", sessions=2)
    ada, bob = shared.tenant("ada"), shared.tenant("bob")
    bob("start", "--url", site.page(FORM))
    for name in ("one", "two"):
        ada("start", name, "--url", site.page(FORM))
        ada("-s", name, "cookies", "set", "sid", name)
    assert states(bob) == {"default": "hibernated"}
    assert "TOO_MANY_SESSIONS" in ada("start", "three", code=3)
    assert "woke from hibernation" in bob.snapshot()
    assert states(ada) == {"one": "hibernated", "two": "live"}

    # Typed text is never given up for another's sake.
    bob.act("fill", "css=input", "Oslo")
    ada("-s", "two", "act", "fill", "css=input", "Rome")
    refused = ada("-s", "one", "snapshot", code=3)
    assert (
        "NO_ROOM: the host's browsers are all in use" in refused and "Retry in 1000 ms" in refused
    )
    bob("end")
    assert ada("-s", "one", "eval", SENT).json == "sid=one"


def test_the_queue_is_bounded_and_fair(shared, site):
    port = free_port()
    shared.serve(
        f'metrics = "127.0.0.1:{port}"\n[host]\nlive_sessions = 2\nidle_seconds = 3600\nqueue = 8\nwait_seconds = 100'
    )
    ada, bob = shared.tenant("ada"), shared.tenant("bob")

    def waiting(count):
        until(lambda: f"browserd_waiting {count}.0" in metrics(port))

    ada("start", "a1"), ada("start", "a2")
    queued = [ada.spawn("start", name, "--timeout", 150_000) for name in ("a3", "a4")]
    waiting(2)
    assert "NO_ROOM" in ada("start", "a5", code=3)
    late = bob.spawn("start", "--timeout", 150_000)
    waiting(3)
    ada("end", "a1")
    bob.finish(late)
    assert states(ada) == {"a2": "live", "a3": "starting", "a4": "starting"}
    ada("end", "--all")
    for process in queued:
        assert "SESSION_ENDED" in ada.finish(process, code=3)
    waiting(0)


def test_tabs(shared, site):
    ada = shared.serve(tabs=2).tenant("ada")
    ada(
        "start",
        "--url",
        site.page("<button onclick='for (const _ of `abcd`) window.open()'>More</button>"),
    )
    opened = ada.act("click", "css=button").out + ada.act("tab", 1).out
    until(lambda: ada.eval("1"))
    assert "its limit of 2" in opened + ada.snapshot().out
    assert ada.act("tab", "list").lines[0] == "ok 2 tabs"
    assert "TOO_MANY_TABS" in ada.act("tab", "new", code=3)


def test_a_memory_hog_loses_its_browser_but_not_its_login(shared, site):
    shared.serve(memory_mb=900)
    ada, bob = shared.tenant("ada"), shared.tenant("bob")
    for cli in (ada, bob):
        cli("start", "--url", site.page(FORM))
    bob.act("fill", "css=input", "Oslo")
    ada("cookies", "set", "sid", "kept")
    ada("eval", "void (hoard = new Uint8Array(1e9).fill(1))", code=None)
    until(lambda: states(ada) == {"default": "crashed"})
    assert "the tenant was over its 900 MB of memory" in ada.snapshot()
    assert ada.eval(SENT) == "sid=kept" and 'value="Oslo"' in bob.snapshot()


def test_disk(shared, site):
    ada = shared.serve(disk_mb=40).tenant("ada")
    huge = site.file(b"x" * 50_000_000, {"Content-Disposition": "attachment; filename=huge.bin"})
    ada("start", "--url", site.page(f"<input type=file><a href={huge}>Get</a>"))
    (ada.folder / "big.bin").write_bytes(b"x" * 50_000_000)
    said = [ada.act("click", "css=a").out]
    until(lambda: said.append(ada.snapshot().out) or "download of huge.bin failed" in "".join(said))
    assert "OVER_DISK_QUOTA" in ada.act("upload", "css=input", "big.bin", code=3)
    hoard = """async () => { const file = await (await navigator.storage.getDirectory()).getFileHandle('hoard', {create: true});
      const pen = await file.createWritable(); await pen.write(new Uint8Array(6e7).fill(1)); await pen.close() }"""
    ada("eval", hoard, code=None)
    until(lambda: states(ada) == {"default": "crashed"})
    assert "OVER_DISK_QUOTA" in ada("start", "other", code=3)
    assert "over its 40 MB of disk" in ada.snapshot()
    ada("end")
    until(lambda: ada("start", "other", code=None).code == 0)


def test_two_tenants_finish_their_jobs_over_tls_while_a_third_floods(shared, site):
    folder, authority = shared.operator.folder, trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        folder / "server.pem"
    )
    shared.serve(
        '[tls]\ncertificate = "server.pem"\nkey = "server.pem"\n[host]\nlive_sessions = 3\nwait_seconds = 1\n[tenants.flood]\nlive_sessions = 1\ncalls_per_second = 10'
    )
    workers = [
        shared.tenant(name, BROWSERD_TLS_CA=str(folder / "ca.pem")) for name in ("ada", "bob")
    ]
    metadata = [("authorization", f"Bearer {shared.token('flood')}")]
    done, outcomes = threading.Event(), collections.Counter()

    def flood(browser, name):
        while not done.is_set():
            try:
                browser.StartSession(
                    session_pb2.StartSessionRequest(session=name), metadata=metadata
                )
                outcomes["OK"] += 1
            except grpc.RpcError as error:
                info, retry = error_details_pb2.ErrorInfo(), error_details_pb2.RetryInfo()
                status = status_pb2.Status.FromString(
                    dict(error.trailing_metadata())["grpc-status-details-bin"]
                )
                assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
                assert status.details[0].Unpack(info) and status.details[1].Unpack(retry)
                assert retry.retry_delay.ToMilliseconds() > 0
                outcomes[info.reason] += 1

    def job(cli):
        cli("start", "--url", site.page(FORM))
        for round in range(1, 6):
            assert f"Save{'d' * round} />" in cli.act("fill", 1, f"City {round}", ",", "click", 2)

    credentials = grpc.ssl_channel_credentials(authority.cert_pem.bytes())
    with (
        grpc.secure_channel(shared.address, credentials) as channel,
        ThreadPoolExecutor(10) as pool,
    ):
        floods = [pool.submit(flood, BrowserServiceStub(channel), f"f{n % 4}") for n in range(8)]
        try:
            until(lambda: outcomes["TOO_MANY_CALLS"] > 100 and outcomes["NO_ROOM"])
            list(pool.map(job, workers))
        finally:
            done.set()
        for one in floods:
            one.result()
