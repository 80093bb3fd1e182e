"""The warm client: runs `session` commands for launchers, with its imports and channel ready.

It is only a cache. It holds no state, and leaves when it is idle or its broker has gone.

    python -m browserd.client.warm OWN_SOCKET BROKER_SOCKET LISTENER_FD SOCKET_INODE
"""

import contextlib
import marshal
import os
import selectors
import socket
import sys
import threading
import time
from pathlib import Path

from ..programs.session import execute
from ..transport.invocation import Invocation
from ..transport.spawning import is_listening
from .launcher import ACCEPTED

_IDLE_SECONDS = 600
_CHECK_SECONDS = 1


def _serve_command(link: socket.socket, hangups: selectors.BaseSelector) -> None:
    """Runs one launcher's command on the streams that it passed, and sends the exit code."""
    streams: list[int] = []
    try:
        try:
            # The launcher sends the request's length in 4 bytes, with its 3 standard streams.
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
        # The main thread closes `link` when the launcher exits, which may be before the command
        # ends. So the exit code is sent on a duplicate.
        reply = link.dup()
        hangups.register(link, selectors.EVENT_READ, invocation)
        code = execute(invocation)
    finally:
        for stream in streams:
            os.close(stream)
    with reply, contextlib.suppress(OSError):
        reply.sendall(bytes([code]))


def serve(path: str, broker_socket: str, listener: socket.socket, own_inode: int) -> None:
    """Runs each command that arrives in a thread, until it is no longer needed.

    `listener` is bound to `path` already, where its file has `own_inode`.
    """

    def is_ours() -> bool:
        """Returns whether the socket at `path` is still the one that this process listens on."""
        with contextlib.suppress(OSError):
            return os.stat(path).st_ino == own_inode
        return False

    def has_broker() -> bool:
        """Returns whether the broker still listens. A shared broker has no socket to check."""
        return not broker_socket or is_listening(broker_socket)

    selector = selectors.DefaultSelector()
    selector.register(listener, selectors.EVENT_READ)
    workers: list[threading.Thread] = []
    last_used = time.monotonic()
    while True:
        events = selector.select(_CHECK_SECONDS)
        workers = [worker for worker in workers if worker.is_alive()]
        for key, _ in events:
            last_used = time.monotonic()
            # A launcher's link has its Invocation as `data`, and becomes readable when the launcher
            # exits. The listener has no `data`.
            if key.data:
                key.data.cancel()
                selector.unregister(key.fileobj)
                key.fileobj.close()  # type: ignore[union-attr]
            else:
                workers.append(
                    threading.Thread(target=_serve_command, args=(listener.accept()[0], selector))
                )
                workers[-1].start()
        idle = time.monotonic() - last_used > _IDLE_SECONDS
        if not events and not workers and (idle or not is_ours() or not has_broker()):
            break
    if is_ours():
        os.unlink(path)


if __name__ == "__main__":
    own_path, broker_path, descriptor, inode = sys.argv[1:]
    serve(own_path, broker_path, socket.socket(fileno=int(descriptor)), int(inode))
