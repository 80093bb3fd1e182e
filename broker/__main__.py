"""The broker's process. `browserd serve` decides where things go, and then runs this."""

import argparse
import asyncio
import contextlib
import fcntl
import gc
import marshal
import os
import socket
import sys
import time
from pathlib import Path

from . import config, logs
from .chromium import command, launch
from .chromium.spare import Options, Spare
from .errors import BrokerError
from .policy import NetworkRules

# A broker that is on its way out still holds the lock for a moment.
_LOCK_SECONDS = 5
_BAD_CONFIG = 2
_ALREADY_RUNNING = 3


def _is_served(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def _take_lock(home: Path, served: Path) -> None:
    """Held until the process ends. Binding is no guard: gRPC takes over a live socket."""
    lock = os.open(home / "broker.lock", os.O_CREAT | os.O_RDWR, 0o600)
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if _is_served(served) or time.monotonic() > deadline:
                advice = "See `browserd status`, or end it with `browserd stop`."
                print(
                    f"error BROKER_RUNNING: {home} already has a broker. {advice}", file=sys.stderr
                )
                sys.exit(_ALREADY_RUNNING)
            time.sleep(0.02)


def _tell_systemd() -> None:
    if address := os.environ.pop("NOTIFY_SOCKET", None):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(b"READY=1", "\0" + address[1:] if address[0] == "@" else address)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["serve"])
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--socket", type=Path, required=True)
    parser.add_argument("--on-demand", type=int, metavar="FD", help="closed once it is serving")
    parser.add_argument("--config", type=Path)
    parser.add_argument("--listen", default="")
    parser.add_argument("--etcd", default="")
    options = parser.parse_args()
    try:
        _serve(options, config.load(options.config, options.listen, options.etcd))
    except config.BadConfig as error:
        where = f"{options.config}: " if options.config else ""
        print(f"error BAD_CONFIG: {where}{error}. The broker was not started.", file=sys.stderr)
        sys.exit(_BAD_CONFIG)


def _launch_first_browser(spare: Spare) -> None:
    """The client that starts a broker for a new session sends that browser's variables."""
    with contextlib.suppress(EOFError, BrokerError):
        if (variables := marshal.load(sys.stdin.buffer)) is not None:
            launch.require_process_list()
            program = command.build(variables, False, command.DEFAULT_VIEWPORT)
            if (options := Options(program, NetworkRules())).allow_a_spare:
                spare.launch(options)


def _serve(options: argparse.Namespace, settings: config.Config) -> None:
    _take_lock(options.home, options.socket)
    os.umask(0o077)
    on_demand = options.on_demand is not None
    logs.begin(options.home / "broker.log" if on_demand else None)
    # With it on, gRPC's fork handlers can kill a child before it has run anything.
    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    spare = Spare(options.home)
    if on_demand:
        _launch_first_browser(spare)
    # Imports make many objects and no garbage.
    gc.disable()
    from .rpc.server import serve

    gc.freeze()
    gc.enable()
    ready = (lambda: os.close(options.on_demand)) if on_demand else _tell_systemd
    asyncio.run(serve(options.home, options.socket, settings, spare, on_demand, ready))


main()
