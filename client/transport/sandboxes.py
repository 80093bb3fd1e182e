"""Tells when a coding agent's sandbox forbids what browserd needs, and which setting allows it."""

import errno
import os
import socket

from .errors import Exit, Failure

_OUTSIDE = 'list "session *" in the setting sandbox.excludedCommands'
WRITING = (
    "If this is a coding agent's sandbox, let it write there: in Claude Code by the setting "
    "sandbox.filesystem.allowWrite, and in Codex by sandbox_workspace_write.writable_roots."
)
# A sandbox gives the first two. The last is also what a folder's own mode gives.
DENIALS = (errno.EPERM, errno.EROFS, errno.EACCES)


def sockets_denied() -> Failure:
    message = (
        "this process may not use local sockets, as in a coding agent's sandbox. Nothing was done. "
        f"In Claude Code, {_OUTSIDE}. In Codex, set sandbox_workspace_write.network_access = true."
    )
    return Failure("SANDBOXED", message, Exit.UNAVAILABLE)


def require_room_for_a_broker(socket_path: str) -> None:
    try:
        with socket.create_server(("127.0.0.1", 0)):
            pass
        with socket.socket(socket.AF_UNIX) as probe:
            # A folder's path makes no socket, but a sandbox refuses before it looks at that.
            probe.bind(os.path.dirname(socket_path))
    except PermissionError:
        raise sockets_denied() from None
    except OSError:
        pass
