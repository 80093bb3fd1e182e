"""Measures a fleet on loopback: what forwarding costs, and what a session costs in memory, in etcd
and in the store. Run it with `scripts/fleet --benchmark`.
"""

import collections
import contextlib
import os
import re
import shlex
import statistics
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path

import grpc
import psutil
from harness import OFFLINE, serving

from browserd.v1 import act_pb2, session_pb2, snapshot_pb2
from browserd.v1.browser_pb2_grpc import BrowserServiceStub

sys.path.append(str(Path(__file__).parents[1] / "deploy"))
from local_fleet import LocalFleet, Server

_SESSIONS = 12
_ROUNDS = 500
_IDLE_SECONDS = 30
_PAGE = """<!doctype html><title>Shop</title><button onclick="this.textContent++">1</button>
<script>document.cookie = `sid=${localStorage.token = crypto.randomUUID()}`</script>"""
_CONFIG = """[defaults]
calls_per_second = 0
live_sessions = 50
allow_hosts = ["127.0.0.1"]
exempt_addresses = ["127.0.0.1"]
"""
_COUNTERS = {
    "requests": r"grpc_server_started_total",
    "writes": r"etcd_server_proposals_committed_total",
    "bytes": r"etcd_network_client_grpc_(?:received|sent)_bytes_total",
}


def etcd_counters(fleet: LocalFleet) -> collections.Counter[str]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    text = direct.open(f"{fleet.etcd.url}/metrics").read().decode()
    found = {name: re.findall(rf"(?m)^{_COUNTERS[name]}\S* (\S+)", text) for name in _COUNTERS}
    return collections.Counter({name: round(sum(map(float, found[name]))) for name in found})


@contextlib.contextmanager
def etcd_cost(fleet: LocalFleet, what: str, times: int, idle: dict[str, float]) -> Iterator[None]:
    """Beyond `idle`, which is what the fleet uses each second with nothing to do."""
    before, began = etcd_counters(fleet), time.monotonic()
    yield
    used, seconds = etcd_counters(fleet) - before, time.monotonic() - began
    each = {name: max(0, used[name] - idle.get(name, 0) * seconds) / times for name in _COUNTERS}
    print(f"etcd, {what}: " + ", ".join(f"{each[name]:.1f} {name}" for name in each))
    if not idle:
        idle |= {name: used[name] / seconds for name in _COUNTERS}


def megabytes(processes: list[psutil.Process]) -> float:
    return sum(int(one.memory_full_info().pss) for one in processes) / 1e6


def timed(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - began) * 1000


def measure(fleet: LocalFleet, url: str) -> None:
    token = fleet.brokers[0].admin("token", "create", "bench").strip()
    parts: list[Server] = [*fleet.brokers, fleet.haproxy]
    stubs = {part: BrowserServiceStub(grpc.insecure_channel(part.address)) for part in parts}

    def call(part: Server, rpc: str, request: object) -> object:
        return getattr(stubs[part], rpc)(request, metadata=[("authorization", f"Bearer {token}")])

    def owner_of(name: str) -> Server:
        reply = call(fleet.haproxy, "GetSession", session_pb2.GetSessionRequest(session=name))
        assert isinstance(reply, session_pb2.GetSessionResponse)
        return next(one for one in fleet.brokers if one.id == reply.session.broker)

    def snapshot(part: Server, name: str = "s0") -> None:
        call(part, "Snapshot", snapshot_pb2.SnapshotRequest(session=name))

    idle: dict[str, float] = {}
    with etcd_cost(fleet, "an idle broker, a second", _IDLE_SECONDS * len(fleet.brokers), idle):
        time.sleep(_IDLE_SECONDS)
    names = [f"s{n}" for n in range(_SESSIONS)]
    with etcd_cost(fleet, "a start", _SESSIONS, idle):
        for name in names:
            call(
                fleet.haproxy,
                "StartSession",
                session_pb2.StartSessionRequest(session=name, url=url),
            )

    brokers = [psutil.Process(one.process.pid) for one in fleet.brokers if one.process]
    browsers = [child for one in brokers for child in one.children(recursive=True)]
    print(f"memory: {megabytes(browsers) / _SESSIONS:.0f} MB a session, ", end="")
    print(f"{megabytes(brokers) / len(brokers):.0f} MB a broker")

    owner = owner_of("s0")
    other = next(one for one in fleet.brokers if one is not owner)
    routes = {"to the owner": owner, "forwarded": other, "through HAProxy": fleet.haproxy}
    times: dict[str, list[float]] = {route: [] for route in routes}
    for _ in range(_ROUNDS):
        for route, part in routes.items():
            times[route].append(timed(snapshot, part))
    for route, each in times.items():
        p99 = statistics.quantiles(each, n=100)[-1]
        print(f"Snapshot {route}: median {statistics.median(each):.1f} ms, p99 {p99:.1f} ms")

    click = act_pb2.Step(click=act_pb2.Click(target=act_pb2.Target(css="button")))
    with etcd_cost(fleet, "a forwarded step", 100, idle):
        for _ in range(100):
            call(other, "Act", act_pb2.ActRequest(session="s0", steps=[click]))

    owners = {name: owner_of(name) for name in names}
    drained, killed, last = fleet.brokers
    moved = [name for name in names if owners[name] is drained]
    print(f"drain of {len(moved)} sessions: {timed(drained.admin, 'drain'):.0f} ms")
    sizes: dict[str, list[float]] = {kind: [] for kind in ("", ".zip")}
    for path in fleet.folder.glob("store/sessions/*/*"):
        sizes[path.suffix].append(path.stat().st_size / 1e3)
    print(f"store: {max(sizes['']):.1f} KB of state, {max(sizes['.zip']):.0f} KB of data a session")
    with etcd_cost(fleet, "a move", len(moved), idle):
        woken = statistics.median(timed(snapshot, last, name) for name in moved)
    print(f"waking on another broker: median {woken:.0f} ms")

    victim = next(name for name in names if owners[name] is killed)
    for process in [brokers[1], *brokers[1].children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    print(f"the first call after a host is killed: {timed(snapshot, last, victim) / 1000:.1f} s")
    idle = {name: rate * 2 / 3 for name, rate in idle.items()}
    with etcd_cost(fleet, "an end", _SESSIONS, idle):
        for name in names:
            call(last, "EndSession", session_pb2.EndSessionRequest(session=name))


def main() -> None:
    environment = os.environ | {"BROWSERD_CHROMIUM_ARGS": shlex.join(OFFLINE)}
    with tempfile.TemporaryDirectory(dir="/tmp") as name, serving(folder := Path(name)) as site:
        (folder / "shop.html").write_text(_PAGE)
        fleet = LocalFleet(folder, environment)
        fleet.configure(_CONFIG)
        try:
            fleet.start()
            measure(fleet, f"{site}/shop.html")
        finally:
            fleet.stop()


if __name__ == "__main__":
    main()
