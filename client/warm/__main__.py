"""The warm client: runs `session` commands for launchers, with its imports and channel ready.

It is only a cache. It holds no state, and leaves when it is idle or its broker has gone.

    python -m browserd.client.warm OWN_SOCKET BROKER_SOCKET
"""

import contextlib
import fcntl
import marshal
import os
import selectors
import socket
import sys
import threading
import time
from pathlib import Path

from .. import sockets
from ..programs.session import execute
from ..transport.invocation import Invocation
from ..transport.spawning import is_served
from .launcher import ACCEPTED

_IDLE_SECONDS = 600
_CHECK_SECONDS = 1


def _serve_one(link: socket.socket, hangups: selectors.BaseSelector) -> None:
    streams: list[int] = []
    try:
        try:
            header, streams, _, _ = socket.recv_fds(link, 4, 3)
            request = link.recv(int.from_bytes(header), socket.MSG_WAITALL)
            arguments, folder, variables, umask = marshal.loads(request)
            stdin, stdout, stderr = streams
            link.sendall(ACCEPTED)
        except (OSError, EOFError, ValueError):
            link.close()
            return
        environment = {os.fsdecode(name): os.fsdecode(value) for name, value in variables.items()}
        invocation = Invocation(arguments, Path(folder), environment, umask, stdin, stdout, stderr)
        # The main thread closes the link when the launcher has gone, early or not.
        reply = link.dup()
        hangups.register(link, selectors.EVENT_READ, invocation)
        code = execute(invocation)
    finally:
        for stream in streams:
            os.close(stream)
    with reply, contextlib.suppress(OSError):
        reply.sendall(bytes([code]))


def serve(path: str, broker_socket: str) -> None:
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    if not sockets.is_private(path):
        return
    listener = socket.socket(socket.AF_UNIX)
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    if is_served(path):
        return
    Path(path).unlink(missing_ok=True)
    listener.bind(path)
    listener.listen(128)
    own = os.stat(path).st_ino
    os.close(folder)

    def is_ours() -> bool:
        with contextlib.suppress(OSError):
            return os.stat(path).st_ino == own
        return False

    def has_broker() -> bool:
        """A shared one has no socket here."""
        return not broker_socket or is_served(broker_socket)

    selector = selectors.DefaultSelector()
    selector.register(listener, selectors.EVENT_READ)
    workers: list[threading.Thread] = []
    last_used = time.monotonic()
    while True:
        events = selector.select(_CHECK_SECONDS)
        workers = [worker for worker in workers if worker.is_alive()]
        for key, _ in events:
            last_used = time.monotonic()
            if key.data:
                key.data.cancel()
                selector.unregister(key.fileobj)
                key.fileobj.close()  # type: ignore[union-attr]
            else:
                workers.append(
                    threading.Thread(target=_serve_one, args=(listener.accept()[0], selector))
                )
                workers[-1].start()
        idle = time.monotonic() - last_used > _IDLE_SECONDS
        if not events and not workers and (idle or not is_ours() or not has_broker()):
            break
    if is_ours():
        os.unlink(path)


if __name__ == "__main__":
    serve(*sys.argv[1:])
