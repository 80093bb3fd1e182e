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
# A sandbox denies a write with EPERM or EROFS. EACCES may also come from the folder's own mode.
DENIALS = (errno.EPERM, errno.EROFS, errno.EACCES)


def sockets_denied() -> Failure:
    message = (
        "this process may not use local sockets, as in a coding agent's sandbox. Nothing was done. "
        f"In Claude Code, {_OUTSIDE}. In Codex, set sandbox_workspace_write.network_access = true."
    )
    return Failure("SANDBOXED", message, Exit.UNAVAILABLE)


def require_local_sockets(socket_path: str) -> None:
    """Raises SANDBOXED if this process may not listen on a loopback port or a unix socket."""
    try:
        with socket.create_server(("127.0.0.1", 0)):
            pass
        with socket.socket(socket.AF_UNIX) as probe:
            # Binding to a folder's path always fails, and so creates no file. A sandbox fails it
            # with PermissionError, and any other error means that sockets are allowed.
            probe.bind(os.path.dirname(socket_path))
    except PermissionError:
        raise sockets_denied() from None
    except OSError:
        pass
