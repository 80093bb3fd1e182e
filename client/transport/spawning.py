"""Starts a broker on demand, and waits for one to go."""

import contextlib
import fcntl
import marshal
import os
import re
import select
import socket
import subprocess
import threading
import time

from .. import sockets
from . import sandboxes
from .errors import Exit, Failure
from .home import Home

_LOCK = "start.lock"
_START_SECONDS = 30
_EXIT_SECONDS = 15
# All that such a broker, and so its browsers, inherit. Secrets in a caller's environment have no
# business in a process that outlives it.
_INHERITED_VARIABLES = re.compile(
    r"HOME|PATH|USER|LOGNAME|TMPDIR|TZ|LANG|LANGUAGE|SSL_CERT_\w+"
    r"|(LC|XDG|PYTHON|LD|DYLD|DBUS|FONTCONFIG|CHROME|GRPC)\w*"
)


def is_served(path: str) -> bool:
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
    home.make()
    try:
        # Of several callers, one starts it, and the rest wait here.
        with (home.path / _LOCK).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_served(home.socket):
                sandboxes.require_room_for_a_broker(home.socket)
                _spawn_and_wait(home, environment)
    except OSError as error:
        raise home.not_writable(error) from error
    if not is_served(home.socket):
        said = home.log.read_text(errors="replace").strip().rpartition("\n")[2][:200]
        message = f"the broker did not start: {said or 'it said nothing'}. See {home.log}."
        raise Failure("NO_BROKER", message, Exit.UNAVAILABLE)


def start_broker_ahead(home: Home, environment: dict[str, str], browser: dict[str, str]) -> None:
    """Returns at once, and says nothing if it fails: `start_broker` waits for it, or tries again.

    The broker launches a browser with these variables before all else.
    """
    with contextlib.suppress(Failure, OSError):
        home.make()
        with (home.path / _LOCK).open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not is_served(home.socket):
                sandboxes.require_room_for_a_broker(home.socket)
                _spawn(home, environment, lock.fileno(), browser)


def _spawn_and_wait(home: Home, environment: dict[str, str]) -> None:
    ready, readiness = os.pipe()
    with open(ready, "rb"):
        with open(readiness, "wb"):
            _spawn(home, environment, readiness, None)
        select.select([ready], [], [], _START_SECONDS)


def _spawn(
    home: Home, environment: dict[str, str], readiness: int, browser: dict[str, str] | None
) -> None:
    """The broker closes `readiness` once it is serving."""
    inherited = {
        name: value for name, value in environment.items() if _INHERITED_VARIABLES.fullmatch(name)
    }
    with open(home.log, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
        process = subprocess.Popen(
            [*home.broker_command(), "--on-demand", str(readiness)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[readiness],
            cwd="/",
            env=inherited,
            start_new_session=True,
        )
    # Not as arguments, which any user can read: a proxy's address may hold a password.
    assert process.stdin
    with contextlib.suppress(BrokenPipeError), process.stdin:
        process.stdin.write(marshal.dumps(browser))
    threading.Thread(target=process.wait, daemon=True).start()


def wait_for_exit(pid: int) -> None:
    import psutil

    deadline = time.monotonic() + _EXIT_SECONDS
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.01)
