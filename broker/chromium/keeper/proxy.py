"""The SOCKS5 proxy (RFC 1928) through which the browser makes all its connections.

The keeper runs it only if the browser is confined, or the session has network rules, a gate on
writes, or a proxy of its own.
"""

import contextlib
import enum
import errno
import select
import socket
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...policy import NetworkRules, canonical_host
from .dialing import Blocked, Dialer, Link
from .peers import BrowserPeers
from .upstream import NotConnected, forwarded, read, read_head, read_socks_address

if TYPE_CHECKING:
    from .gate import Gate

# Connections beyond this number wait in the listener's queue.
_MAX_CONNECTIONS = 400
_GREETING_SECONDS = 10
_CHUNK_BYTES = 1 << 16
# The start of a request: version 5, the CONNECT command, and a reserved byte.
_CONNECT = b"\5\1\0"
# 2 and 3 are SSL_ERROR_WANT_READ and SSL_ERROR_WANT_WRITE, which saves importing `ssl`.
_WOULD_BLOCK_ERRNOS = (errno.EAGAIN, 2, 3)
_SUCCEEDED, _FAILED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 1))

Report = Callable[[str, dict[str, Any]], None]


class Traffic(enum.Enum):
    """What the browser uses a listener for, in the order of the listeners."""

    # These are `http:` URLs.
    PLAIN = enum.auto()
    # These are `https:` URLs and WebRTC, and WebSockets too unless they have a listener.
    SECURE = enum.auto()
    # WebSockets have a listener of their own under a gate, which cannot see them otherwise.
    SOCKETS = enum.auto()


def _read_https_hello(client: socket.socket) -> bytes:
    """Reads a connection's first TLS record, and raises ConnectionError unless it offers HTTP.

    That refuses WebRTC over TCP, whose messages the gate cannot see.
    """
    header = read(client, 5)
    is_handshake = header.startswith(b"\x16\3")
    record = read(client, int.from_bytes(header[3:])) if is_handshake else b""
    if b"\x08http/1.1" not in record:
        raise ConnectionError
    return header + record


def _read_destination(client: socket.socket) -> tuple[str, int]:
    """Performs the SOCKS greeting, and returns the host and port that the client asks for."""
    version, methods = read(client, 2)
    # Method 0 is "no authentication", the only one that Chromium offers.
    if version != 5 or 0 not in read(client, methods):
        raise ConnectionError
    client.sendall(b"\5\0")
    if read(client, 3) != _CONNECT:
        raise ConnectionError
    return read_socks_address(client)


def _relay(client: socket.socket, server: socket.socket, may_send: Callable[[], bool]) -> None:
    """Copies bytes both ways until either side closes, or `may_send` returns False.

    It uses one thread, since two cannot share a TLS connection.
    """
    for link in (client, server):
        link.setblocking(False)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    unsent = {client: b"", server: b""}
    while True:
        awaited, has_moved = {client: 0, server: 0}, False
        for source, sink in ((client, server), (server, client)):
            try:
                unsent[sink] = unsent[sink] or source.recv(_CHUNK_BYTES)
                if not (unsent[sink] and may_send()):
                    return
                unsent[sink], has_moved = unsent[sink][sink.send(unsent[sink]) :], True
            except OSError as error:
                if error.errno not in _WOULD_BLOCK_ERRNOS:
                    raise
                link, event = (sink, select.POLLOUT) if unsent[sink] else (source, select.POLLIN)
                awaited[link] |= event
        if not has_moved:
            waiting = select.poll()
            for link in filter(awaited.get, awaited):
                waiting.register(link, awaited[link])
            waiting.poll()


class Proxy:
    def __init__(
        self, rules: NetworkRules, report: Report, gate: "Gate | None", checks_peers: bool
    ) -> None:
        """`checks_peers` is needed unless the listeners are in a network of the browser's own."""
        self._dialer = Dialer(rules)
        self._gate = gate
        self._report = report
        self._peers = BrowserPeers() if checks_peers else None
        self._connection_slots = threading.Semaphore(_MAX_CONNECTIONS)

    def start(self, listener: int, traffic: Traffic) -> None:
        """Serves a listener in a thread."""
        arguments = socket.socket(fileno=listener), traffic
        threading.Thread(target=self._accept, args=arguments, daemon=True).start()

    def _accept(self, listener: socket.socket, traffic: Traffic) -> None:
        """Accepts connections for ever, and serves each in a thread of its own."""
        while self._connection_slots.acquire():
            try:
                client, _ = listener.accept()
                threading.Thread(target=self._serve, args=[client, traffic], daemon=True).start()
            except (OSError, RuntimeError):
                # The process is out of descriptors or threads, for now.
                self._connection_slots.release()
                time.sleep(0.1)

    def _serve(self, client: socket.socket, traffic: Traffic) -> None:
        """Connects one client of the browser's to its destination, or reports why it cannot."""
        try:
            with client, contextlib.suppress(OSError):
                if self._peers and not self._peers.includes(client):
                    return
                client.settimeout(_GREETING_SECONDS)
                host, port = _read_destination(client)
                try:
                    server, forwarder = self._connect(host, port, traffic)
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
                    # `server` is an HTTP proxy and not a tunnel, so the request is rewritten.
                    if forwarder:
                        # The browser may keep a connection ready for a later request.
                        client.settimeout(None)
                        first = forwarded(read_head(client), forwarder, host, port)
                    else:
                        is_checked = self._gate and traffic is Traffic.SECURE
                        first = _read_https_hello(client) if is_checked else b""
                    if self._may_send():
                        server.sendall(first)
                        _relay(client, server, self._may_send)
        finally:
            self._connection_slots.release()

    def _connect(self, host: str, port: int, traffic: Traffic) -> Link:
        """Connects to a host, or raises NotConnected if that fails or a rule forbids it."""
        if (
            self._gate
            and traffic is Traffic.SOCKETS
            and (advice := self._gate.checker.advice_for_socket(host, port))
        ):
            raise Blocked(f"the policy on writes; allow it with {advice}")
        return self._dialer.connect(host, port, traffic is Traffic.PLAIN)

    def _may_send(self) -> bool:
        return not self._gate or self._gate.is_running
