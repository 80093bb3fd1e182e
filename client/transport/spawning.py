"""Starts a broker on demand, and waits for a broker to exit."""

import contextlib
import fcntl
import marshal
import os
import re
import select
import socket
import time

from .. import sockets
from . import background, sandboxes
from .errors import Exit, Failure
from .home import Home, open_private

_LOCK = "start.lock"
_START_SECONDS = 30
_EXIT_SECONDS = 15
# These are all the variables that such a broker, and so its browsers, inherit. Secrets in a
# caller's environment have no business in a process that outlives it.
_INHERITED_VARIABLES = re.compile(
    r"HOME|PATH|USER|LOGNAME|TMPDIR|TZ|LANG|LANGUAGE|SSL_CERT_\w+"
    r"|(LC|XDG|PYTHON|LD|DYLD|DBUS|FONTCONFIG|CHROME|GRPC)\w*"
)


def is_listening(path: str) -> bool:
    """Returns whether a process accepts connections on this socket, in a private folder."""
    try:
        with socket.socket(socket.AF_UNIX) as probe:
            if sockets.is_private(path):
                probe.connect(path)
                return True
    except PermissionError:
        raise sandboxes.sockets_denied() from None
    except OSError:
        pass
    return False


def start_broker(home: Home, environment: dict[str, str]) -> None:
    """Starts a broker unless one is running, and waits until it serves."""
    home.make()
    try:
        # Of several callers, one starts it, and the rest wait here.
        with (home.path / _LOCK).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_listening(home.socket):
                sandboxes.require_local_sockets(home.socket)
                _spawn_and_wait(home, environment)
    except OSError as error:
        raise home.not_writable(error) from error
    if not is_listening(home.socket):
        last_log_line = home.log.read_text(errors="replace").strip().rpartition("\n")[2][:200]
        message = f"the broker did not start: {last_log_line or 'it said nothing'}. See {home.log}."
        raise Failure("NO_BROKER", message, Exit.UNAVAILABLE)


def start_broker_ahead(home: Home, environment: dict[str, str], browser: dict[str, str]) -> None:
    """Starts a broker without waiting for it, and has it launch a browser at once.

    `browser` holds the environment variables for that browser. Failures are ignored, since the
    command later calls `start_broker`, which waits for this broker or starts another.
    """
    with contextlib.suppress(Failure, OSError):
        home.make()
        with (home.path / _LOCK).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not is_listening(home.socket):
                sandboxes.require_local_sockets(home.socket)
                # The broker inherits the lock, and so holds it until it is serving.
                _spawn(home, environment, lock.fileno(), browser)


def _spawn_and_wait(home: Home, environment: dict[str, str]) -> None:
    """Starts the broker, and waits until it is serving, has exited or has run out of time."""
    ready, readiness = os.pipe()
    with open(ready, "rb"):
        with open(readiness, "wb"):
            _spawn(home, environment, readiness, None)
        select.select([ready], [], [], _START_SECONDS)


def _spawn(
    home: Home, environment: dict[str, str], readiness: int, browser: dict[str, str] | None
) -> None:
    """Starts the broker's process, which closes `readiness` once it is serving."""
    inherited = {
        name: value for name, value in environment.items() if _INHERITED_VARIABLES.fullmatch(name)
    }
    with open(home.log, "ab", opener=open_private) as log:
        background.spawn(
            [*home.broker_command(), "--on-demand", str(readiness)],
            environment=inherited,
            message=marshal.dumps(browser),
            stdout=log,
            stderr=log,
            pass_fds=[readiness],
        )


def wait_for_exit(pid: int) -> None:
    """Waits for the process to exit, and gives up silently after a while."""
    import psutil

    deadline = time.monotonic() + _EXIT_SECONDS
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.01)
