"""Tells the browser's connections from those of any other process.

Chromium cannot give a SOCKS proxy a password, so the keeper asks the system who is calling. The
browser is the keeper's only child, so its processes are the keeper's descendants.
"""

import contextlib
import os
import socket
import struct
import sys

# These are from sock_diag(7). A request is an nlmsghdr and an inet_diag_req_v2, and the reply is
# an nlmsghdr and an inet_diag_msg, of which only the type and the inode are read.
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_REQUEST = struct.Struct("=IHH8xBB2xI4s16s16s4x8s")
_REPLY = struct.Struct("=4xH78xI")
_ALL_STATES, _NO_COOKIE = 0xFFFFFFFF, b"\xff" * 8

Endpoint = tuple[str, int]


class BrowserPeers:
    def __init__(self) -> None:
        # One process makes all the connections, until it dies and Chromium replaces it.
        self._last_pid = 0

    def includes(self, client: socket.socket) -> bool:
        """Returns whether a browser process holds the other end of an accepted connection."""
        ends = client.getpeername(), client.getsockname()
        if (inode := _inode_of(*ends)) is None:
            pid = _caller_by_psutil(*ends, self._last_pid)
        else:
            pid = _caller_by_inode(inode, self._last_pid)
        self._last_pid = pid or self._last_pid
        return bool(pid)


def _inode_of(source: Endpoint, destination: Endpoint) -> int | None:
    """Returns the inode of the socket at `source`, or None if the system cannot look it up."""
    if sys.platform != "linux":
        return None
    request = _REQUEST.pack(
        *(_REQUEST.size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST),
        *(socket.AF_INET, socket.IPPROTO_TCP, _ALL_STATES),
        struct.pack("!HH", source[1], destination[1]),
        *(socket.inet_aton(source[0]), socket.inet_aton(destination[0]), _NO_COOKIE),
    )
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(request)
            kind, inode = _REPLY.unpack_from(kernel.recv(1024))
    except (OSError, struct.error):
        return None
    return inode if kind == _SOCK_DIAG_BY_FAMILY else None


def _caller_by_inode(inode: int, likely_pid: int) -> int:
    """Returns the id of the descendant that holds the socket, or 0."""

    def is_caller(pid: int) -> bool:
        try:
            return _is_descendant(pid) and _has_socket_open(pid, inode)
        except OSError:
            return False

    if is_caller(likely_pid):
        return likely_pid
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return next(filter(is_caller, reversed(pids)), 0)


def _is_descendant(pid: int) -> bool:
    while pid > 1:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            # The line is `PID (NAME) STATE PARENT ...`, and NAME may itself contain ")".
            pid = int(stat.read().rpartition(b")")[2].split()[1])
        if pid == os.getpid():
            return True
    return False


def _has_socket_open(pid: int, inode: int) -> bool:
    folder = f"/proc/{pid}/fd"
    # The newest descriptor is usually among the last.
    for descriptor in reversed(os.listdir(folder)):
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(f"{folder}/{descriptor}") == f"socket:[{inode}]":
                return True
    return False


def _caller_by_psutil(source: Endpoint, destination: Endpoint, likely_pid: int) -> int:
    """Returns the id of the descendant that made the connection, or 0.

    This is for macOS. On Linux psutil reads all the machine's connections, and so is the last
    resort.
    """
    # Most keepers never need psutil, so it is imported late.
    import psutil

    def is_caller(pid: int) -> bool:
        try:
            process = psutil.Process(pid)
            ends = [
                (connection.laddr, connection.raddr)
                for connection in process.net_connections("tcp4")
            ]
            return (source, destination) in ends and psutil.Process() in process.parents()
        except (OSError, psutil.Error):
            return False

    if likely_pid and is_caller(likely_pid):
        return likely_pid
    pids = [child.pid for child in psutil.Process().children(recursive=True)]
    return next(filter(is_caller, pids), 0)
