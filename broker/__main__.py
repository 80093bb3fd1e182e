"""The broker's process. `browserd serve` decides where things go, and then runs this."""

import argparse
import asyncio
import contextlib
import fcntl
import gc
import marshal
import os
import resource
import socket
import sys
import time
from pathlib import Path

from . import config, logs
from .chromium import command, launch
from .chromium.spare import Options, Spare
from .errors import BrokerError
from .policy import NetworkRules

# A broker that is exiting still holds the lock for a moment.
_LOCK_WAIT_SECONDS = 5
_EXIT_BAD_CONFIG = 2
_EXIT_ALREADY_RUNNING = 3
# This is macOS's OPEN_MAX. It may refuse a higher limit, though its hard limit is infinite.
_OPEN_FILES = 10_240


def _is_listening(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def _take_lock(home: Path, socket_path: Path) -> None:
    """Locks the home until the process ends, or exits if another broker has it.

    Binding the socket would not keep a second broker out, since gRPC binds over one in use.
    """
    lock = os.open(home / "broker.lock", os.O_CREAT | os.O_RDWR, 0o600)
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if _is_listening(socket_path) or time.monotonic() > deadline:
                advice = "See `browserd status`, or end it with `browserd stop`."
                print(
                    f"error BROKER_RUNNING: {home} already has a broker. {advice}", file=sys.stderr
                )
                sys.exit(_EXIT_ALREADY_RUNNING)
            time.sleep(0.02)


def _allow_more_open_files() -> None:
    """Raises the limit for the broker and its keepers, whose proxy needs two for a connection."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _notify_systemd_ready() -> None:
    """Tells systemd that the broker is serving, if systemd started it."""
    if address := os.environ.pop("NOTIFY_SOCKET", None):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            # A leading "@" means Linux's abstract socket namespace, whose names begin with NUL.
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
        sys.exit(_EXIT_BAD_CONFIG)


def _launch_first_browser(spare: Spare) -> None:
    """Launches a spare browser, if standard input gives the environment variables for one.

    A client that starts a broker for a new session sends them, so that the browser can start while
    the broker is still importing its modules.
    """
    with contextlib.suppress(EOFError, BrokerError):
        variables = marshal.load(sys.stdin.buffer)
        # Behind a proxy, the first session needs a browser with other rules.
        if variables is not None and not any(map(variables.get, command.PROXY_VARIABLES)):
            launch.require_process_list()
            program = command.build(variables, False, command.DEFAULT_VIEWPORT)
            if (options := Options(program, NetworkRules())).allows_spare:
                spare.launch(options)


def _serve(options: argparse.Namespace, settings: config.Config) -> None:
    """Locks the home, sets up the process, and runs the server until it stops."""
    _take_lock(options.home, options.socket)
    os.umask(0o077)
    _allow_more_open_files()
    on_demand = options.on_demand is not None
    logs.begin(options.home / "broker.log" if on_demand else None)
    # With fork support on, gRPC's fork handlers can kill a child before it has run anything.
    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    spare = Spare(options.home)
    # Under a policy, the first session may need a browser with other rules.
    if on_demand and config.load_policy(options.home) == config.UNLIMITED:
        _launch_first_browser(spare)
    # Imports make many objects and no garbage, so collecting during them would waste time.
    gc.disable()
    from .memory import release_large_blocks_when_freed
    from .rpc.server import serve

    release_large_blocks_when_freed()
    gc.freeze()
    gc.enable()
    # A client that started the broker on demand waits for this descriptor to close.
    ready = (lambda: os.close(options.on_demand)) if on_demand else _notify_systemd_ready
    asyncio.run(serve(options.home, options.socket, settings, spare, on_demand, ready))


main()
