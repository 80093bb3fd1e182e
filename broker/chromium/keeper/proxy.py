"""The SOCKS5 proxy (RFC 1928) that is a browser's only way out, when it has a network policy."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

from ...policy import NetworkRules, canonical_host
from .dialing import Blocked, Dialer, NotConnected

# More wait in the listener's queue.
_MOST_CONNECTIONS = 400
_GREETING_SECONDS = 10
_CHUNK_BYTES = 1 << 16
_CONNECT = b"\5\1\0"
_ADDRESS_BYTES = {1: 4, 4: 16}
_NAME = 3
_SUCCEEDED, _FAILED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 1))

Report = Callable[[str, dict[str, Any]], None]


def _read(client: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := client.recv(size - len(data))):
            raise ConnectionError
        data += more
    return data


def _destination(client: socket.socket) -> tuple[str, int]:
    version, methods = _read(client, 2)
    if version != 5 or 0 not in _read(client, methods):
        raise ConnectionError
    client.sendall(b"\5\0")
    request, kind = _read(client, 3), _read(client, 1)[0]
    if request != _CONNECT or kind not in (_NAME, *_ADDRESS_BYTES):
        raise ConnectionError
    if kind == _NAME:
        host = _read(client, _read(client, 1)[0]).decode(errors="replace")
    else:
        host = str(ip_address(_read(client, _ADDRESS_BYTES[kind])))
    return host, int.from_bytes(_read(client, 2))


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(_CHUNK_BYTES):
            sink.sendall(data)


def _shut(link: socket.socket, how: int) -> None:
    with contextlib.suppress(OSError):
        link.shutdown(how)


def _relay(client: socket.socket, server: socket.socket) -> None:
    def receive() -> None:
        _copy(server, client)
        _shut(client, socket.SHUT_WR)

    for link in (client, server):
        link.settimeout(None)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    receiving = threading.Thread(target=receive, daemon=True)
    receiving.start()
    _copy(client, server)
    # A browser never half closes, so a silent server must not keep the connection's place.
    _shut(server, socket.SHUT_RDWR)
    receiving.join()


class Proxy:
    def __init__(self, listener: int, rules: str, report: Report) -> None:
        self._listener = socket.socket(fileno=listener)
        self._dialer = Dialer(NetworkRules.decode(rules))
        self._report = report
        self._places = threading.Semaphore(_MOST_CONNECTIONS)

    def start(self) -> None:
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while self._places.acquire():
            try:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()
            except (OSError, RuntimeError):
                # Out of descriptors or threads, for now.
                self._places.release()
                time.sleep(0.1)

    def _serve(self, client: socket.socket) -> None:
        try:
            with client, contextlib.suppress(OSError):
                client.settimeout(_GREETING_SECONDS)
                host, port = _destination(client)
                try:
                    server = self._dialer.connect(host, port)
                except NotConnected as error:
                    # SOCKS gives the browser no cause, so the broker must have it first.
                    facts = {"cause": str(error), "blocked": isinstance(error, Blocked)}
                    self._report(
                        "Proxy.failed", {"host": canonical_host(host), "port": port} | facts
                    )
                    client.sendall(_FAILED)
                    return
                with server:
                    client.sendall(_SUCCEEDED)
                    _relay(client, server)
        finally:
            self._places.release()
