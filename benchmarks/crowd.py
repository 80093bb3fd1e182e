"""Holds many logged-in sessions under a cap on live browsers, and times their waking.

Exits 1 if a login is lost, or the cap is ever passed.
"""

import argparse
import contextlib
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import psutil
from harness import Browserd, Failed, Tool, private_browserd, serving

_TENANTS = 5
# A page logs in from its query, once, with a session cookie and a stored token.
_PAGE = """<!doctype html><title>Shop</title><p id=who></p><script>
if (location.search) {
  document.cookie = `user=${localStorage.token = location.search.slice(1)}`;
  history.replaceState(null, "", location.pathname);
}
who.textContent = `${document.cookie} token=${localStorage.token}.`
</script>"""
_CONFIG = """
[host]
live_sessions = {cap}
idle_seconds = 0

[defaults]
live_sessions = {cap}
allow_hosts = ["127.0.0.1"]
exempt_addresses = ["127.0.0.1"]
"""


@contextlib.contextmanager
def shared(browserd: Browserd, config: Path) -> Iterator[tuple[str, psutil.Process]]:
    """Gives its address and its process."""
    command = browserd.admin.program, "serve", "--listen", "127.0.0.1:0", "--config", config
    with subprocess.Popen(command, env=browserd.environment, stderr=subprocess.DEVNULL) as broker:
        try:
            while broker.poll() is None:
                with contextlib.suppress(Failed):
                    if found := re.search(r"listen: (\S+)", browserd.admin("status")):
                        break
            else:
                raise Failed("the broker did not start")
            yield found[1], psutil.Process(broker.pid)
        finally:
            browserd.admin("stop", "--end-sessions")


def watch(broker: psutil.Process, counts: list[int], done: threading.Event) -> None:
    """Counts the keepers, which are the broker's children, and not what the broker says."""
    while not done.wait(0.1):
        with contextlib.suppress(psutil.Error):
            counts.append(sum(one.status() != psutil.STATUS_ZOMBIE for one in broker.children()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=50)
    parser.add_argument("--cap", type=int, default=10)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "shop.html").write_text(_PAGE)
        (folder / "browserd.toml").write_text(_CONFIG.format(cap=options.cap))
        site = stack.enter_context(serving(folder))
        browserd = stack.enter_context(private_browserd())
        address, broker = stack.enter_context(shared(browserd, folder / "browserd.toml"))
        counts, done = [0], threading.Event()
        stack.callback(done.set)
        threading.Thread(target=watch, args=(broker, counts, done)).start()

        def tenant(name: str) -> Tool:
            token = browserd.admin("token", "create", name).strip()
            where = {"BROWSERD_HOME": str(browserd.home), "BROWSERD_ADDRESS": address}
            return Tool(browserd.program, BROWSERD_TOKEN=token, **where)

        tenants = [tenant(f"t{number}") for number in range(_TENANTS)]
        sessions = [(tenants[n % _TENANTS], f"s{n}") for n in range(options.sessions)]
        starts = [
            session.timed("start", name, "--url", f"{site}/shop.html?{name}")[0]
            for session, name in sessions
        ]
        times: dict[str, list[float]] = {"start": starts, "wake": [], "live snapshot": []}
        lost = 0
        for session, name in random.Random(1).sample(sessions, len(sessions)):
            for _ in range(2):
                seconds, page = session.timed("-s", name, "snapshot")
                times["wake" if "woke from hibernation" in page else "live snapshot"].append(
                    seconds
                )
            lost += f"user={name} token={name}." not in page
    print(f"{len(sessions)} sessions, {max(counts)} browsers at most, {lost} logins lost")
    for what, samples in times.items():
        if samples:
            median, worst = statistics.median(samples) * 1000, max(samples) * 1000
            print(f"{what}: {len(samples)} times, median {median:.0f} ms, worst {worst:.0f} ms")
    sys.exit(bool(lost) or max(counts) > options.cap)


if __name__ == "__main__":
    main()
