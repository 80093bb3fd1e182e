"""Where a home's unix sockets are. The launcher uses this, so it imports only what is built in."""

import posix

# sockaddr_un holds 104 bytes on macOS, and 108 on Linux.
_MAX_PATH_BYTES = 100
_MAX_NAME_BYTES = len("/warm-0123456789abcdef.sock")
_MASK = (1 << 64) - 1
_PRIVATE_FOLDER_MODE = 0o040700


def digest(*parts: object) -> str:
    """Returns an FNV-1a hash, since hashlib takes longer to import than a command takes to run."""
    value = 0xCBF29CE484222325
    for byte in ascii(parts).encode():
        value = (value ^ byte) * 0x100000001B3 & _MASK
    return f"{value:016x}"


def _fallback_prefix(*owner: object) -> str:
    """Returns a prefix under /tmp, for sockets that cannot be in the home."""
    # This ignores TMPDIR, which differs between shells that must find the same socket.
    return f"/tmp/browserd-{posix.getuid()}/{digest(*owner)}-"


def prefix_in(home: str) -> str:
    """Returns what the paths of a home's sockets begin with, given its absolute path."""
    folder = f"{home}/run"
    fits = len(folder.encode(errors="surrogateescape")) + _MAX_NAME_BYTES <= _MAX_PATH_BYTES
    # gRPC treats a comma as a separator between addresses, however it is escaped.
    return f"{folder}/" if fits and "," not in folder else _fallback_prefix(folder)


def warm_prefix(environment: "dict[bytes, bytes]", folder: str) -> str:
    """Returns what the paths of the warm clients' sockets begin with.

    Unless BROWSERD_HOME is an absolute path, finding the home would need slow imports. The prefix
    is then a hash of what decides the home: the variables, and the working `folder` if the path is
    relative.
    """
    home = environment.get(b"BROWSERD_HOME", b"")
    if home.startswith(b"/"):
        return f"{prefix_in(home.decode(errors='surrogateescape').rstrip('/'))}warm-"
    deciding = environment.get(b"HOME"), environment.get(b"XDG_STATE_HOME"), home, home and folder
    return f"{_fallback_prefix(deciding)}warm-"


def is_private(socket_path: str) -> bool:
    """Returns whether only this user can have put a socket there, or can reach it."""
    try:
        folder = posix.lstat(socket_path.rpartition("/")[0])
    except OSError:
        return False
    # The mask keeps the file type and the permissions, which must be those of a folder with mode
    # 700.
    return folder.st_mode & 0o170777 == _PRIVATE_FOLDER_MODE and folder.st_uid == posix.getuid()
