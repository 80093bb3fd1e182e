"""Where a home's unix sockets are. The launcher uses this, so it imports next to nothing."""

import os
import stat

# sockaddr_un holds 104 bytes on macOS, and 108 on Linux.
_MOST_PATH_BYTES = 100
_LONGEST_NAME = len("/warm-0123456789abcdef.sock")
_MASK = (1 << 64) - 1


def digest(*parts: object) -> str:
    """FNV-1a, since hashlib takes longer to import than a command takes to run."""
    value = 0xCBF29CE484222325
    for byte in ascii(parts).encode():
        value = (value ^ byte) * 0x100000001B3 & _MASK
    return f"{value:016x}"


def _spare_prefix(owner: object) -> str:
    # Not TMPDIR, which differs between shells that must find the same socket.
    return f"/tmp/browserd-{os.getuid()}/{digest(owner)}-"


def prefix_in(home: str) -> str:
    """What the paths of the home's sockets begin with."""
    folder = os.path.join(os.path.realpath(home), "run")
    fits = len(os.fsencode(folder)) + _LONGEST_NAME <= _MOST_PATH_BYTES
    return f"{folder}/" if fits else _spare_prefix(folder)


def warm_prefix(environment: "dict[str, str]") -> str:
    """Finding the default home takes an import, so its warm client is known by what decides it."""
    if home := environment.get("BROWSERD_HOME"):
        return f"{prefix_in(os.path.expanduser(home))}warm-"
    return _spare_prefix([environment.get(name) for name in ("HOME", "XDG_STATE_HOME")]) + "warm-"


def is_private(socket_path: str) -> bool:
    """Whether only this user can have put a socket there, or can reach it."""
    try:
        folder = os.lstat(os.path.dirname(socket_path))
    except OSError:
        return False
    return (
        stat.S_ISDIR(folder.st_mode) and folder.st_uid == os.getuid() and not folder.st_mode & 0o077
    )
