"""The `session` command: hands its work to the warm client, if one is running.

Importing click and gRPC takes ten times as long as the rest of a command, so this imports neither
unless it has to do the work itself.
"""

import _socket
import marshal
import os
import sys

from . import sockets

# The warm client sends this before it does anything, and then the exit code.
ACCEPTED = b"+"
_INTERRUPTED = 130
_LOST = (
    b"error CLIENT_LOST: the warm client died, and the outcome is unknown. "
    b"Check with `session snapshot`.\n"
)


def warm_path(environment: "dict[str, str]") -> str:
    """A new install gets a new warm client."""
    build = sockets.digest(sys.executable, __file__, os.stat(__file__).st_ctime_ns)
    return f"{sockets.warm_prefix(environment)}{build}.sock"


def _delegate(path: str, environment: "dict[str, str]") -> "int | None":
    """The exit code, or None if nothing was done."""
    if not sockets.is_private(path):
        return None
    link = _socket.socket(_socket.AF_UNIX)
    try:
        os.umask(umask := os.umask(0))
        request = marshal.dumps((sys.argv[1:], os.getcwd(), environment, umask))
        streams = b"".join(fd.to_bytes(4, sys.byteorder) for fd in range(3))
        link.connect(path)
        link.sendmsg(
            [len(request).to_bytes(4)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)]
        )
        link.sendall(request)
        if link.recv(1) != ACCEPTED:
            return None
    except OSError:
        return None
    try:
        return link.recv(1)[0]
    except (OSError, IndexError):
        os.write(2, _LOST)
        return 3


def main() -> None:
    environment = dict(os.environ)
    # Such a path means something else in another process.
    own_files = any(argument.startswith(("/dev/", "/proc/self/")) for argument in sys.argv)
    try:
        path = (
            "" if environment.get("BROWSERD_WARM") == "0" or own_files else warm_path(environment)
        )
        if path and (code := _delegate(path, environment)) is not None:
            os._exit(code)
        from .direct import run_session

        run_session(path)
    except KeyboardInterrupt:
        os._exit(_INTERRUPTED)
