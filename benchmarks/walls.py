"""Times `session start` on two shared brokers in turn, of which one confines its browsers."""

import argparse
import contextlib
import statistics
import tempfile
from pathlib import Path

from crowd import shared
from harness import Failed, Tool, private_browserd, quiet_moment, serving

_CONFIG = """
[host]
walls = {walls}

[defaults]
allow_hosts = ["127.0.0.1"]
exempt_addresses = ["127.0.0.1"]
"""


def tenant_of_new_broker(stack: contextlib.ExitStack, folder: Path, has_walls: bool) -> Tool:
    """Serves a broker that keeps no spare browser, so that each start launches one."""
    config = folder / f"{has_walls}.toml"
    config.write_text(_CONFIG.format(walls=str(has_walls).lower()))
    browserd = stack.enter_context(private_browserd(BROWSERD_SPARE="0"))
    address, _ = stack.enter_context(shared(browserd, config))
    if has_walls != ("browsers are confined" in browserd("doctor")):
        raise Failed("this machine cannot confine browsers")
    token = browserd.admin("token", "create", "acme").strip()
    where = {"BROWSERD_HOME": str(browserd.home), "BROWSERD_ADDRESS": address}
    return Tool(browserd.program, BROWSERD_TOKEN=token, **where)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "index.html").write_text("<p>Hello")
        site = stack.enter_context(serving(folder))
        tenants = [tenant_of_new_broker(stack, folder, has_walls) for has_walls in (True, False)]
        times: list[list[float]] = [[], []]
        for _ in range(options.rounds):
            for session, samples in zip(tenants, times, strict=True):
                quiet_moment()
                samples.append(session.timed("start", "--url", site)[0])
                session("end")
    within, without = (statistics.median(samples) * 1000 for samples in times)
    print(f"start: {within:.0f} ms within walls, {without:.0f} ms without, {within / without:.2f}×")


if __name__ == "__main__":
    main()
