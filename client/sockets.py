"""Where a home's unix sockets are. The launcher uses this, so it imports only what is built in."""

import posix

# sockaddr_un holds 104 bytes on macOS, and 108 on Linux.
_MOST_PATH_BYTES = 100
_LONGEST_NAME = len("/warm-0123456789abcdef.sock")
_MASK = (1 << 64) - 1
_PRIVATE_FOLDER = 0o040700


def digest(*parts: object) -> str:
    """FNV-1a, since hashlib takes longer to import than a command takes to run."""
    value = 0xCBF29CE484222325
    for byte in ascii(parts).encode():
        value = (value ^ byte) * 0x100000001B3 & _MASK
    return f"{value:016x}"


def _spare_prefix(*owner: object) -> str:
    # Not TMPDIR, which differs between shells that must find the same socket.
    return f"/tmp/browserd-{posix.getuid()}/{digest(*owner)}-"


def prefix_in(home: str) -> str:
    """What the paths of a home's sockets begin with, given its absolute path."""
    folder = f"{home}/run"
    fits = len(folder.encode(errors="surrogateescape")) + _LONGEST_NAME <= _MOST_PATH_BYTES
    # gRPC takes a comma to part two addresses, however it is escaped.
    return f"{folder}/" if fits and "," not in folder else _spare_prefix(folder)


def warm_prefix(environment: "dict[bytes, bytes]", folder: str) -> str:
    """Working out a home that is not given in full takes imports, so its warm client is known by
    what decides it."""
    home = environment.get(b"BROWSERD_HOME", b"")
    if home.startswith(b"/"):
        return f"{prefix_in(home.decode(errors='surrogateescape').rstrip('/'))}warm-"
    deciding = environment.get(b"HOME"), environment.get(b"XDG_STATE_HOME"), home, home and folder
    return f"{_spare_prefix(deciding)}warm-"


def is_private(socket_path: str) -> bool:
    """Whether only this user can have put a socket there, or can reach it."""
    try:
        folder = posix.lstat(socket_path.rpartition("/")[0])
    except OSError:
        return False
    return folder.st_mode & 0o170777 == _PRIVATE_FOLDER and folder.st_uid == posix.getuid()
