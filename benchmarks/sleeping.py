"""Measures what sleeping sessions cost one shared broker, beside a broker that has only one.

Exits 1 if a session is missing from the list, or the one that is woken has lost its login.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import grpc
import psutil
from harness import Browserd, Failed, Tool, cpu_seconds
from logins import LIMITS, Cloner, Site, cloner_for, require_listed, require_login, running_site

from browserd.v1 import session_pb2
from browserd.v1.browser_pb2_grpc import BrowserServiceStub

sys.path.append(str(Path(__file__).parents[1] / "deploy"))
from local_fleet import free_port

# This holds the samples of each measure, by its name.
Figures = dict[str, list[float]]


class Run:
    """One life of a broker, whose measures are added to `figures`."""

    def __init__(self, browserd: Browserd, config: Path, figures: Figures) -> None:
        self._browserd, self._figures = browserd, figures
        self.address = f"127.0.0.1:{free_port()}"
        command = browserd.admin.program, "serve", "--listen", self.address, "--config", config
        began = time.perf_counter()
        self._process = subprocess.Popen(command, env=browserd.environment, stderr=subprocess.PIPE)
        self._broker = psutil.Process(self._process.pid)
        assert self._process.stderr
        if not any(b'"serving"' in line for line in self._process.stderr):
            raise Failed("the broker did not start")
        figures["start, s"].append(time.perf_counter() - began)
        figures["start, s of CPU"].append(cpu_seconds(self._broker))

    @contextlib.contextmanager
    def timing(self, what: str) -> Iterator[None]:
        began, used = time.perf_counter(), cpu_seconds(self._broker)
        yield
        self._figures[f"{what}, s"].append(time.perf_counter() - began)
        self._figures[f"{what}, s of CPU"].append(cpu_seconds(self._broker) - used)

    def idle(self, what: str, seconds: float) -> None:
        used = cpu_seconds(self._broker)
        time.sleep(seconds)
        share = (cpu_seconds(self._broker) - used) / seconds
        self._figures[f"{what}, % of a core"].append(100 * share)

    def note_memory(self) -> None:
        self._figures["memory (RSS), MB"].append(self._broker.memory_info().rss / 1e6)

    def stop(self) -> None:
        began = time.perf_counter()
        self._process.terminate()
        self._process.communicate()
        self._figures["stop, s"].append(time.perf_counter() - began)


def exercise(run: Run, browserd: Browserd, site: Site, names: list[str], idle: float) -> None:
    """Lists the first tenant's sessions, which are `names`, wakes one, and starts another."""
    token = browserd.admin("token", "create", "t0").strip()
    where = {"BROWSERD_HOME": str(browserd.home), "BROWSERD_ADDRESS": run.address}
    session = Tool(browserd.program, BROWSERD_TOKEN=token, **where)
    with grpc.insecure_channel(run.address) as channel, run.timing("first page of the list"):
        BrowserServiceStub(channel).ListSessions(
            session_pb2.ListSessionsRequest(), metadata=(("authorization", f"Bearer {token}"),)
        )
    run.idle("idle", idle)
    with run.timing("`session list`"):
        listing = session("list")
    require_listed(listing, site, names)
    with run.timing("a wake"):
        require_login(session, site, names[0])
    run.idle("idle with a live session", idle)
    with run.timing("a new session"):
        session("start", "new", "--url", site.url)
    session("end", "new")
    session("-s", names[0], "hibernate")
    run.note_memory()


def measure(cloner: Cloner, site: Site, count: int, options: argparse.Namespace) -> Figures:
    figures: Figures = defaultdict(list)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        browserd = Browserd(Path(folder, "home"), Path(sys.executable).parent)
        (config := Path(folder, "browserd.toml")).write_text(LIMITS)
        cloner.prepare(browserd.home)
        names = [f"s{number:06}" for number in range(count)]
        for number, name in enumerate(names):
            cloner.clone(browserd.home, f"t{number % options.tenants}", name, not number)
        for _ in range(options.rounds):
            run = Run(browserd, config, figures)
            try:
                exercise(run, browserd, site, names[:: options.tenants], options.idle)
            finally:
                run.stop()
        browserd.admin("stop")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--tenants", type=int, default=1, help="how many share the sessions")
    parser.add_argument("--rounds", type=int, default=3, help="how often the broker is started")
    parser.add_argument("--idle", type=float, default=10, help="seconds of each idle measure")
    options = parser.parse_args()
    with running_site() as site, cloner_for(site) as cloner:
        one, many = (measure(cloner, site, count, options) for count in (1, options.sessions))
    print(f"{'The median, with sessions:':40}{1:>8}{options.sessions:>8}{'worst':>8}")
    for what, samples in many.items():
        medians = "".join(f"{statistics.median(each):8.2f}" for each in (one[what], samples))
        print(f"{what:40}{medians}{max(samples):8.2f}")


if __name__ == "__main__":
    main()
