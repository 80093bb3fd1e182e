"""A fleet loses no login to a dead host, a frozen broker, a drain or etcd."""

import itertools
import json
import signal

import grpc
import pytest

from browserd.v1 import act_pb2
from browserd.v1.browser_pb2_grpc import BrowserServiceStub
from support.fleet import listed, log_in, needs_fleet, new_fleet, require_login
from support.waiting import until

pytestmark = [needs_fleet, pytest.mark.slow, pytest.mark.timeout(400)]

SHORT_LEASE = "lease_seconds = 8"
# Each load of the page keeps telling the server that it is running.
BEACON = """<script>const load = Math.random();
setInterval(() => fetch('/echo', {{method: 'POST', body: `{} ${{load}}`}}), 250)</script>"""
INDEXED_DB = """(value) => new Promise((done) => {
  const opening = indexedDB.open('auth');
  opening.onupgradeneeded = () => opening.result.createObjectStore('keys');
  opening.onsuccess = () => {
    const work = opening.result.transaction('keys', 'readwrite'), keys = work.objectStore('keys');
    if (value) keys.put(value, 'user');
    const read = keys.get('user');
    work.oncomplete = () => done(read.result ?? null);
  };
})"""


@pytest.fixture
def fleet():
    with new_fleet() as fleet:
        yield fleet


@pytest.fixture
def pair():
    with new_fleet(2) as fleet:
        fleet.etcd.start()
        yield fleet


def loads_of(site, name):
    """In the order in which they were heard, with one entry for each unbroken run."""
    heard = [body for _, body in site.posts if body.startswith(f"{name} ".encode())]
    return [load for load, _ in itertools.groupby(heard)]


def test_no_login_is_lost_and_no_session_has_two_owners(fleet, site):
    fleet.configure(SHORT_LEASE)
    fleet.start()
    ada, (killed, frozen, drained) = fleet.tenant("ada"), fleet.brokers
    names = [f"shop{n}" for n in range(4)]
    numbers = {name: log_in(ada, site, name, page=BEACON.format(name)) for name in names}

    def held_by(broker, cli):
        held = [name for name, one in listed(cli).items() if one["broker"] == broker.id]
        assert held, listed(cli)
        return held

    def require_logins(cli, moved, saying):
        for name in names:
            assert (saying in require_login(cli, name).err) == (name in moved), name
            until(lambda name=name: loads_of(site, name))

    until(lambda: all(loads_of(site, name) for name in names))
    moved = held_by(killed, ada)
    fleet.kill_host(killed)
    require_logins(ada, moved, "its broker was lost, so it moved to another")
    assert "STALE" in ada("-s", moved[0], "act", "click", numbers[moved[0]].number("Save"), code=1)
    fleet.start_brokers(killed)
    assert not list(killed.home.glob("tenants/*/sessions/*"))

    moved, others = held_by(frozen, ada), ada.via(killed)
    with fleet.frozen(frozen):
        stored = {path: path.read_bytes() for path in fleet.folder.glob("store/sessions/*/*")}
        assert listed(others)[moved[0]]["state"] == "SESSION_STATE_UNREACHABLE"
        require_logins(others, moved, "its broker was lost")
        assert not fleet.browsers(frozen)
        for name in moved:
            others("-s", name, "eval", "void (localStorage.after = 'the freeze')")
        # As if the frozen broker's writes arrived only now.
        for path in [path for path in stored if not path.exists()]:
            path.write_bytes(stored[path])
    require_logins(ada.via(frozen), [], "restored")
    thawed = moved
    until(lambda: not list(frozen.home.glob("tenants/*/sessions/*")))

    moved = held_by(drained, ada)
    said = fleet.operator(drained).admin("drain")
    assert said.lines[:-1] == [f"moved ada/{name}" for name in moved]
    assert not fleet.browsers(drained)
    assert listed(ada)[moved[0]]["state"] == "SESSION_STATE_HIBERNATED"
    require_logins(ada, moved, "its broker was drained")
    ada.via(drained)("start", "late")
    assert drained.id not in {one["broker"] for one in listed(ada).values()}

    fleet.etcd.stop()
    fleet.etcd.start()
    for name in names:
        require_login(ada.via(drained), name)
    assert {ada("-s", name, "eval", "localStorage.after").json for name in thawed} == {"the freeze"}
    for name in names:
        loads = loads_of(site, name)
        assert len(loads) == len(set(loads)), f"two browsers of {name} ran at once"
    assert sum(len(loads_of(site, name)) for name in names) >= len(names) + 3


def test_a_broker_that_restarts_in_time_keeps_its_browsers(pair, site):
    pair.configure("lease_seconds = 60")
    pair.start_brokers(*pair.brokers)
    ada = pair.tenant("ada")
    ada.act("fill", log_in(ada, site).number("City"), "Oslo")
    owner, other, pid = pair.owner(ada), ada.via(pair.stranger(ada)), ada.browser_pid()
    other.snapshot()
    for how in (signal.SIGKILL, signal.SIGTERM):
        owner.stop(how)
        assert "OWNER_UNREACHABLE" in other.act("press", "x", "--timeout", 1000, code=3)
        waiting = other.spawn("snapshot")
        pair.start_brokers(owner)
        assert 'value="Oslo"' in other.finish(waiting) and other.browser_pid() == pid

    pair.etcd.stop()
    assert 'value="Oslo"' in other.snapshot() and other.act("press", "x")
    assert "ETCD_UNAVAILABLE" in other("start", "new", "--timeout", 1000, code=3)
    assert "Nothing was done" in pair.operator(owner).admin("drain", code=3)
    assert not pair.operator(owner).admin("status", "--json").json["draining"]


def test_an_outage_of_etcd_stops_browsers_and_loses_no_session(fleet, site):
    fleet.configure(SHORT_LEASE)
    fleet.start()
    ada = fleet.tenant("ada")
    log_in(ada, site)
    owner = fleet.owner(ada)
    fleet.etcd.stop()
    until(lambda: not fleet.browsers(owner))
    assert "Nothing was done" in ada.via(owner).snapshot("--timeout", 1000, code=3)
    until(lambda: "NO_BROKER: " in ada.snapshot("--timeout", 1000, code=3))
    fleet.etcd.start()
    assert "its broker's lease ran out" in require_login(ada.via(owner)).err
    until(lambda: ada.snapshot(code=None).code == 0)


def test_a_call_that_loses_its_broker_is_not_made_twice(pair, site):
    pair.configure(SHORT_LEASE)
    pair.start_brokers(*pair.brokers)
    ada, gate = pair.tenant("ada"), site.gate()
    pay = f"<form method=post action=/echo/paid?gate={gate}><button>Pay</button></form>"
    log_in(ada, site, page=pay)
    owner, other = pair.owner(ada), pair.stranger(ada)
    click = act_pb2.Step(click=act_pb2.Click(target=act_pb2.Target(css="form button")))
    request = act_pb2.ActRequest(steps=[click], request_id="once", timeout_ms=60_000)
    metadata = [("authorization", f"Bearer {ada.token}")]
    with grpc.insecure_channel(other.address) as channel:
        act = BrowserServiceStub(channel).Act
        paying = act.future(request, metadata=metadata)
        until(lambda: site.hits[gate])
        pair.kill_host(owner)
        assert "the outcome is unknown" in paying.exception().details()
        with pytest.raises(grpc.RpcError, match="It was not repeated"):
            act(request, metadata=metadata)
    require_login(ada.via(other))
    assert site.hits[gate] == 1
    written = ada.via(other)("distill", "-o", "flow.py", code=None)
    assert "the trace has a gap here" in written


def test_a_drain_waits_for_calls_and_takes_site_data_and_traces_along(pair, site):
    pair.configure()
    pair.start_brokers(*pair.brokers)
    ada, gate = pair.tenant("ada"), site.gate()
    log_in(ada, site)
    ada.eval(f"({INDEXED_DB})('ada')")
    ada("emulate", "--timezone", "Asia/Tokyo")
    owner, steps = pair.owner(ada), ada("trace").out
    running = ada.spawn("eval", f"fetch('/echo?text=late&gate={gate}').then((r) => r.text())")
    until(lambda: site.hits[gate])
    operator = pair.operator(owner)
    draining = operator.spawn("drain", program="browserd")
    until(lambda: operator.admin("status", "--json").json["draining"])
    site.open(gate)
    assert ada.finish(running).json == "late" and "moved ada/default" in operator.finish(draining)
    assert "IndexedDB" not in require_login(ada).err
    assert ada.eval(f"({INDEXED_DB})()") == "ada" and ada("trace").out.startswith(steps)
    assert ada.eval("Intl.DateTimeFormat().resolvedOptions().timeZone") == "Asia/Tokyo"

    pair.operator(pair.owner(ada)).admin("drain")
    assert "NO_BROKER_OPEN" in ada.snapshot("--timeout", 1000, code=3)
    assert ada("end").lines == ["ended default"]
    assert not list((pair.folder / "store/sessions").iterdir())


def test_with_no_store_a_session_waits_for_its_broker(pair, site):
    pair.configure(SHORT_LEASE, store="")
    pair.start_brokers(*pair.brokers)
    assert "sessions cannot move" in pair.brokers[0].log()
    ada = pair.tenant("ada")
    log_in(ada, site, "default", "--profile", "work")
    owner, other = pair.owner(ada), ada.via(pair.stranger(ada))
    assert "NO_STORE" in ada("vault", "list", code=1)
    pair.kill_host(owner)
    assert "STRANDED" in other.snapshot(code=3)
    assert listed(other)["default"]["state"] == "SESSION_STATE_UNREACHABLE"
    pair.start_brokers(owner)
    require_login(other)
    other("end")
    other("start", "again", "--profile", "work", "--url", site.page("Hello"))
    require_login(other, "again", of="default")
    assert "kept ada/again" in pair.operator(owner).admin("drain", code=1)


def test_a_session_with_no_broker_expires(pair, site):
    pair.configure("lease_seconds = 6")
    pair.start_brokers(*pair.brokers)
    ada = pair.tenant("ada")
    ada("start", "--expire", "3s")
    pair.operator(pair.owner(ada)).admin("drain")
    until(lambda: not listed(ada), 60)
    until(lambda: not list((pair.folder / "store/sessions").iterdir()))


def test_a_profile_that_is_too_large_to_move_is_kept_whole(pair, site):
    pair.configure()
    pair.start_brokers(*pair.brokers)
    ada = pair.tenant("ada")
    log_in(ada, site, "default", "--profile", "work")
    ada.eval(f"({INDEXED_DB})('ada')")
    owner, other = pair.owner(ada), ada.via(pair.stranger(ada))
    with (owner.home / "tenants/ada/profiles/work/chromium/Default/large").open("wb") as file:
        file.truncate(300 << 20)
    other("end")
    other("start", "--profile", "work", "--url", site.page("Hello"))
    assert other.eval(f"({INDEXED_DB})()") == "ada"
    other("end")
    assert "kept ada/work (a profile)" in pair.operator(owner).admin("drain", code=1)
    pair.operator(owner).admin("stop")
    assert "may be missing" in other("start", "--profile", "work", "--url", site.page("Hello"))
    require_login(other)


def test_a_profile_that_missed_the_store_is_stored_later(pair, site):
    pair.configure(SHORT_LEASE)
    pair.start_brokers(*pair.brokers)
    ada, store = pair.tenant("ada"), pair.folder / "store/sessions"
    ada("start", "--profile", "work", "--url", site.page("Hello"))
    owner, other = pair.owner(ada), ada.via(pair.stranger(ada))
    store.rename(aside := store.with_name("aside"))
    store.touch()
    assert "no checkpoint was saved" in ada("eval", "void (localStorage.late = 'kept')").err
    ada.act("tab", "new", ",", "tab", 1)
    ada("end")
    store.unlink()
    aside.rename(store)
    until(lambda: not (owner.home / "tenants/ada/profiles/work").exists(), 60)
    pair.kill_host(owner)
    other("start", "--profile", "work", "--url", site.page("Hello"))
    assert other.eval("localStorage.late") == "kept"


def test_a_large_checkpoint_is_not_stored_again_for_each_change(pair, site):
    pair.configure(SHORT_LEASE)
    pair.start_brokers(*pair.brokers)
    ada = pair.tenant("ada")
    log_in(ada, site)
    ada.eval("void (localStorage.big = '\\ud800'.repeat(15_000))")

    def large():
        stored = (path for path in pair.folder.glob("store/sessions/*/*") if path.is_file())
        return {path: path.stat().st_mtime_ns for path in stored if path.stat().st_size > 80_000}

    before = large()
    for tick in range(5):
        ada.eval(f"localStorage.tick = {tick}")
    assert before and large() == before
    other = ada.via(pair.stranger(ada))
    pair.kill_host(pair.owner(ada))
    require_login(other)
    assert other.eval("[localStorage.tick, localStorage.big == '\\ud800'.repeat(15_000)]") == [
        "4",
        True,
    ]
    assert not before.keys() & large().keys()


def test_a_lost_host_costs_no_origin_its_local_storage(pair, site):
    pair.configure(SHORT_LEASE)
    pair.start_brokers(*pair.brokers)
    cli, url = pair.tenant("acme"), site.page("Oldest")
    cli("start", "--url", url)
    cli.eval("localStorage.token = 'kept'")
    cli.act("goto", site.page("Elsewhere", "localhost"))
    items = [{"name": "a", "value": "1"}]
    origins = [{"origin": f"http://n{n}.localhost", "localStorage": items} for n in range(51)]
    cli.write({"state.json": json.dumps({"origins": origins})})
    cli("state", "load", "state.json", "--timeout", 90_000)
    survivor = cli.via(pair.stranger(cli))
    pair.kill_host(pair.owner(cli))
    assert "its broker was lost" in survivor.act("goto", url, "--timeout", 90_000)
    assert survivor.eval("localStorage.token") == "kept"
