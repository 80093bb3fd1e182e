"""The `session` command: hands its work to the warm client, if one is running.

Importing click and gRPC takes ten times as long as the rest of a command, and even `os` and `site`
take a good part of it. So this needs none of them, unless it has to do the work itself.
"""

import _socket
import marshal
import posix
import sys

from .. import sockets

# The warm client sends this before it does anything, and then the exit code.
ACCEPTED = b"+"
_INTERRUPTED_EXIT_CODE = 130
# These commands keep their own process, with its streams, its signals and its proxy variables.
_LONG_LIVED = {"mcp", "exec", "models", "doctor", "install-browser"}
_OPTIONS_WITH_VALUES = {"-s", "--session", "--timeout"}
_CLIENT_LOST_ERROR = (
    b"error CLIENT_LOST: the warm client died, and the outcome is unknown. "
    b"Check with `session snapshot`.\n"
)


def is_long_lived(arguments: list[str]) -> bool:
    """Returns whether the subcommand is one of those that must run in their own process."""
    words = iter(arguments)
    for word in words:
        if word in _OPTIONS_WITH_VALUES:
            next(words, None)
        elif not word.startswith("-"):
            return word in _LONG_LIVED
    return False


def _warm_path() -> str:
    """Returns the warm client's socket, or "" if the command must run by itself.

    A new install gets a new warm client.
    """
    # A path such as /dev/stdin would name the warm client's own file, and not this process's.
    own_files = any(argument.startswith(("/dev/", "/proc/self/")) for argument in sys.argv)
    if own_files or is_long_lived(sys.argv[1:]) or posix.environ.get(b"BROWSERD_WARM") == b"0":
        return ""
    installed = posix.stat(__file__)
    build = sockets.digest(installed.st_dev, installed.st_ino, installed.st_ctime_ns)
    try:
        return f"{sockets.warm_prefix(posix.environ, posix.getcwd())}{build}.sock"
    except FileNotFoundError:
        return ""


def _delegate(path: str) -> "int | None":
    """Has the warm client run the command. Returns its exit code, or None if nothing was done."""
    if not sockets.is_private(path):
        return None
    try:
        link = _socket.socket(_socket.AF_UNIX)
        posix.umask(umask := posix.umask(0))
        request = marshal.dumps((sys.argv[1:], posix.getcwd(), posix.environ, umask))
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
        posix.write(2, _CLIENT_LOST_ERROR)
        return 3


def main() -> None:
    try:
        path = _warm_path()
        if path and (code := _delegate(path)) is not None:
            posix._exit(code)
        # The `session` script starts Python with -S for speed, but the full client needs `site`.
        if sys.flags.no_site:
            import site

            site.main()
        from .direct import run_session

        run_session(path, is_long_lived(sys.argv[1:]))
    except KeyboardInterrupt:
        posix._exit(_INTERRUPTED_EXIT_CODE)
