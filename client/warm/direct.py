"""Runs a command in its own process, with no warm client."""

import contextlib
import fcntl
import gc
import os
import socket
import sys
from functools import partial
from pathlib import Path

from .. import sockets
from ..transport import background
from ..transport.errors import Failure
from ..transport.invocation import Invocation
from ..transport.spawning import is_listening
from .head_start import start_broker_early


def _listen_if_free(listener: socket.socket, path: str) -> int | None:
    """Listens at `path`, and returns its file's inode, or None if it is in use or not private."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    if not sockets.is_private(path):
        return None
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        # The lock keeps two commands that run together from both binding the socket.
        fcntl.flock(folder, fcntl.LOCK_EX)
        if is_listening(path):
            return None
        Path(path).unlink(missing_ok=True)
        listener.bind(path)
        listener.listen(128)
        return os.stat(path).st_ino
    finally:
        os.close(folder)


def _start_warm_client(warm_path: str, broker_socket: str) -> None:
    """Starts a warm client in the background, unless there is one. Commands work without it.

    Its socket listens from now on. A command that comes while it is still importing therefore waits
    for it, and does not import the same modules and start another.
    """
    # Each command brings its own proxy variables.
    environment = {
        name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")
    }
    command = [sys.executable, "-P", "-m", "browserd.client.warm", warm_path, broker_socket]
    with contextlib.suppress(OSError, Failure), socket.socket(socket.AF_UNIX) as listener:
        if (inode := _listen_if_free(listener, warm_path)) is not None:
            command += [str(listener.fileno()), str(inode)]
            background.spawn(command, environment=environment, pass_fds=[listener.fileno()])


def run_session(warm_path: str, is_long_lived: bool) -> None:
    """Runs the command in this process, and exits with its code.

    Once there is a broker to talk to, it starts a warm client at `warm_path`, if that is given.
    """
    invocation = Invocation.of_this_process()
    is_cold = start_broker_early(invocation)
    # Imports create many objects and little garbage, so collecting during them only wastes time.
    gc.disable()
    from ..programs.session import execute

    gc.freeze()
    gc.enable()
    # While a broker and a browser are starting, a warm client would only take a core from them.
    deferred_sockets: list[str] = []
    if warm_path:
        invocation.on_connect = (
            deferred_sockets.append if is_cold else partial(_start_warm_client, warm_path)
        )
    code = execute(invocation, is_long_lived)
    for broker_socket in deferred_sockets:
        _start_warm_client(warm_path, broker_socket)
    # Output is unbuffered, and taking the interpreter down in order costs tens of milliseconds.
    os._exit(code)
