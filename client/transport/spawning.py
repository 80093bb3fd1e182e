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
from .errors import Exit, Failure
from .home import Home

_START_SECONDS = 30
_EXIT_SECONDS = 15
# All that such a broker, and so its browsers, inherit. Secrets in a caller's environment have no
# business in a process that outlives it.
_INHERITED_VARIABLES = re.compile(
    r"HOME|PATH|USER|LOGNAME|TMPDIR|TZ|LANG|LANGUAGE|SSL_CERT_\w+"
    r"|(LC|XDG|PYTHON|LD|DYLD|DBUS|FONTCONFIG|CHROME|GRPC)\w*"
)


def is_served(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return sockets.is_private(path) and probe.connect_ex(path) == 0


def start_broker(
    home: Home, environment: dict[str, str], first_browser: dict[str, str] | None = None
) -> None:
    """With the variables of a `first_browser`, the broker launches that before all else."""
    home.make()
    try:
        # Of several callers, one starts it, and the rest wait here.
        with (home.path / "start.lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_served(home.socket):
                _spawn(home, environment, first_browser)
    except OSError as error:
        raise home.unusable(f"{error.filename or home.path}: {error.strerror}") from error
    if not is_served(home.socket):
        said = home.log.read_text(errors="replace").strip().rpartition("\n")[2][:200]
        message = f"the broker did not start: {said or 'it said nothing'}. See {home.log}."
        raise Failure("NO_BROKER", message, Exit.UNAVAILABLE)


def _spawn(home: Home, environment: dict[str, str], first_browser: dict[str, str] | None) -> None:
    inherited = {
        name: value for name, value in environment.items() if _INHERITED_VARIABLES.fullmatch(name)
    }
    ready, readiness = os.pipe()
    try:
        with (
            open(home.log, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as log,
            open(readiness, "wb"),
        ):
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
            process.stdin.write(marshal.dumps(first_browser))
        threading.Thread(target=process.wait, daemon=True).start()
        select.select([ready], [], [], _START_SECONDS)
    finally:
        os.close(ready)


def wait_for_exit(pid: int) -> None:
    import psutil

    deadline = time.monotonic() + _EXIT_SECONDS
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.01)
