"""Runs three brokers with many logged-in sessions, kills one, and checks a sample of the logins.

Run it with `scripts/fleet --large`. It exits 1 if a login is lost, or a session is not listed.
"""

import argparse
import contextlib
import os
import random
import shlex
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import grpc
import logins
import psutil
from fleet import etcd_cost
from harness import OFFLINE, Failed, Tool, cpu_seconds

from browserd.v1 import session_pb2
from browserd.v1.browser_pb2_grpc import BrowserServiceStub

sys.path.append(str(Path(__file__).parents[1] / "deploy"))
from local_fleet import Broker, LocalFleet

_TENANT = "bench"
_IDLE_SECONDS = 60
_LIVE_SESSIONS = 9
_JOIN_SECONDS = 1800


def process_of(broker: Broker) -> psutil.Process:
    assert broker.process
    return psutil.Process(broker.process.pid)


def running(fleet: LocalFleet) -> list[psutil.Process]:
    return [process_of(one) for one in fleet.brokers if one.process and one.process.poll() is None]


@contextlib.contextmanager
def timing(fleet: LocalFleet, what: str) -> Iterator[None]:
    """Prints the block's time, with the CPU time that the brokers used in it, and their memory."""
    began, before = time.perf_counter(), {one: cpu_seconds(one) for one in running(fleet)}
    yield
    seconds, brokers = time.perf_counter() - began, running(fleet)
    used = sum(cpu_seconds(one) - before.get(one, 0) for one in brokers)
    memory = max(one.memory_info().rss for one in brokers) / 1e6
    print(f"{what}: {seconds:.2f} s, {used:.2f} s of CPU, at most {memory:.0f} MB a broker")


def kill_host(broker: Broker) -> None:
    """Kills a broker with its keepers and browsers, and gives none of them time to react."""
    family = [process_of(broker), *process_of(broker).children(recursive=True)]
    for how in (signal.SIGSTOP, signal.SIGKILL):
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(how)
    assert broker.process
    broker.process.wait()


class Trial:
    """The sessions `names` are dealt out to the brokers in turn."""

    def __init__(self, fleet: LocalFleet, site: logins.Site, names: list[str]) -> None:
        self._fleet, self._site, self._names = fleet, site, names
        self._token = fleet.brokers[0].admin("token", "create", _TENANT).strip()
        self.session = Tool(
            Path(sys.executable).with_name("session"),
            BROWSERD_HOME=str(fleet.folder / "client"),
            BROWSERD_ADDRESS=fleet.haproxy.address,
            BROWSERD_TOKEN=self._token,
        )

    def check_list(self) -> None:
        address, login = self._fleet.haproxy.address, (("authorization", f"Bearer {self._token}"),)
        with grpc.insecure_channel(address) as channel, timing(self._fleet, "first page"):
            BrowserServiceStub(channel).ListSessions(
                session_pb2.ListSessionsRequest(), metadata=login
            )
        with timing(self._fleet, "`session list`"):
            listing = self.session("list")
        logins.require_listed(listing, self._site, self._names)

    def check_logins(self, what: str, names: list[str]) -> None:
        times = [logins.require_login(self.session, self._site, name) for name in names]
        median, worst = statistics.median(times), max(times)
        print(f"{what}: {len(names)} logins kept, median {median:.2f} s, worst {worst:.2f} s")

    def log_in_again(self, names: list[str]) -> None:
        """Gives each session a new login, so that no earlier copy of it would pass a check."""
        for name in names:
            self.session("-s", name, "act", "goto", self._site.url)
            logins.sign_in(self.session, name)

    def idle(self) -> None:
        with timing(self._fleet, f"idle for {_IDLE_SECONDS} s"):
            seconds = _IDLE_SECONDS * len(self._fleet.brokers)
            with etcd_cost(self._fleet, "an idle broker, a second", seconds, {}):
                time.sleep(_IDLE_SECONDS)

    def run(self, woken: list[str], unwoken: list[str]) -> None:
        """`woken` are used before the first broker is killed, and its `unwoken` only after."""
        fleet = self._fleet
        killed, restarted, _ = fleet.brokers
        restarted.stop(signal.SIGTERM)
        with timing(fleet, "a restart"):
            fleet.start_brokers(restarted)
        self.idle()
        self.check_list()
        self.check_logins("woken", woken)
        self.log_in_again(woken)
        live = {line.split()[0] for line in self.session("list").splitlines() if " live " in line}
        its_own = set(self._names[:: len(fleet.brokers)])
        print(f"killing the host of {len(its_own & {*woken})} of them, {len(its_own & live)} live")
        kill_host(killed)
        self.check_logins("the first call after the kill", unwoken[:1])
        self.check_logins("woken before the kill", woken)
        self.check_logins("of the killed broker, and never woken", unwoken[1:])
        self.check_list()
        with timing(fleet, "the killed broker's return"):
            fleet.start_brokers(killed)
        with timing(fleet, "a drain"):
            lines = restarted.admin("drain").splitlines()
        if kept := [line for line in lines if line.startswith("kept")]:
            raise Failed(f"the drain {kept[0]}")
        self.check_logins("after the return and the drain", woken + unwoken)
        self.check_list()
        with timing(fleet, "`session end --all`"):
            self.session("end", "--all")


def print_sizes(fleet: LocalFleet) -> None:
    store = sum(path.stat().st_size for path in fleet.folder.glob("store/sessions/*/*"))
    etcd = (fleet.etcd.folder / "data/member/snap/db").stat().st_size
    print(f"store: {store / 1e6:.0f} MB; etcd's database: {etcd / 1e6:.1f} MB")


def measure(fleet: LocalFleet, site: logins.Site, options: argparse.Namespace) -> None:
    names, size = [f"s{number:06}" for number in range(options.sessions)], len(fleet.brokers)
    chance = random.Random(options.seed)
    woken = chance.sample(names, options.sample)
    unwoken = chance.sample(sorted({*names[::size]} - {*woken}), options.sample // size)
    with logins.cloner_for(site) as cloner:
        for first, broker in enumerate(fleet.brokers):
            broker.start_seconds = _JOIN_SECONDS
            cloner.prepare(broker.home)
            for name in names[first::size]:
                cloner.clone(broker.home, _TENANT, name, name in woken + unwoken)
    with timing(fleet, f"three brokers join with {len(names)} sessions, and store them"):
        fleet.start()
    print_sizes(fleet)
    trial = Trial(fleet, site, names)
    try:
        trial.run(woken, unwoken)
    finally:
        Tool(trial.session.program.with_name("browserd"), **trial.session.environment)("stop")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--sample", type=int, default=60, help="how many are woken before the kill")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    environment = os.environ | {"BROWSERD_CHROMIUM_ARGS": shlex.join(OFFLINE)}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, logins.running_site() as site:
        fleet = LocalFleet(Path(folder), environment)
        fleet.configure(f"{logins.LIMITS}live_sessions = {_LIVE_SESSIONS}\n")
        try:
            measure(fleet, site, options)
        finally:
            fleet.stop()


if __name__ == "__main__":
    main()
