"""Finds the debugging port of the browser that is using a user-data folder.

The folder's `DevToolsActivePort` is not enough. A browser writes none if its port is fixed, and it
leaves the file behind when it exits, after which another browser may take the port.
"""

import contextlib
import os
import re
import socket
from pathlib import Path
from typing import NamedTuple

import psutil

_CONNECT_SECONDS = 1


class _Listener(NamedTuple):
    process: psutil.Process
    ip: str
    port: int

    @property
    def address(self) -> str:
        """The host and port at which it is reached from this machine."""
        if ":" not in self.ip:
            return f"{self.ip.replace('0.0.0.0', '127.0.0.1')}:{self.port}"
        return f"[{'::1' if self.ip == '::' else self.ip}]:{self.port}"


def url_for(folders: list[Path]) -> str | None:
    """Returns the debugging URL of the first of the folders whose browser has one."""
    listeners = _listeners()
    urls = (_url_for(Path(os.path.realpath(folder)), listeners) for folder in folders)
    return next(filter(None, urls), None)


def _url_for(folder: Path, listeners: list[_Listener]) -> str | None:
    port, path = _port_file(folder)
    for listener in listeners:
        with contextlib.suppress(psutil.Error):
            is_fixed = listener.port == _fixed_port(listener.process)
            if (is_fixed or listener.port == port) and _is_using(listener.process, folder):
                return (
                    f"http://{listener.address}" if is_fixed else f"ws://{listener.address}{path}"
                )
    # A browser in a container, or of another user, is not among the processes that can be seen.
    if port and all(listener.port != port for listener in listeners) and _accepts(port):
        return f"ws://127.0.0.1:{port}{path}"
    return None


def _listeners() -> list[_Listener]:
    """Returns the listening sockets of each process, since only root may list them all on macOS."""
    return [
        _Listener(process, *link.laddr)
        for process in psutil.process_iter(["net_connections"])
        for link in process.info["net_connections"] or ()
        if link.status == psutil.CONN_LISTEN
    ]


def _port_file(folder: Path) -> tuple[int, str]:
    """Returns the port and the WebSocket's path that a browser last wrote there, or 0 and ""."""
    with contextlib.suppress(OSError):
        text = (folder / "DevToolsActivePort").read_text(errors="replace")
        if (found := re.match(r"(\d{1,5})\s+(/[!-~]*)", text)) and int(found[1]) < 1 << 16:
            return int(found[1]), found[2]
    return 0, ""


def _fixed_port(process: psutil.Process) -> int:
    """Returns the debugging port on the process's command line, where the last counts, or 0."""
    # On Linux, Chromium joins its arguments into one.
    ports = re.findall(r"-remote-debugging-port=(\d+)", " ".join(process.cmdline()))
    return int(ports[-1]) if ports else 0


def _is_using(process: psutil.Process, folder: Path) -> bool:
    """Returns whether the process holds the folder's lock, or has one of its profile's files open.

    The headless shell and most Electron apps take no lock.
    """
    with contextlib.suppress(OSError):
        if os.readlink(folder / "SingletonLock").endswith(f"-{process.pid}"):
            return True
    profile = {folder, folder / "Default"}
    stores = profile | {parent / "Local Storage/leveldb" for parent in profile}
    return any(Path(file.path).parent in stores for file in process.open_files())


def _accepts(port: int) -> bool:
    with (
        contextlib.suppress(OSError),
        socket.create_connection(("127.0.0.1", port), _CONNECT_SECONDS),
    ):
        return True
    return False
