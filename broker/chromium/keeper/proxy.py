"""The SOCKS5 proxy (RFC 1928) that is a browser's only way out, under a policy or a proxy."""

import contextlib
import errno
import select
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

from ...policy import NetworkRules, canonical_host
from .dialing import Blocked, Dialer
from .peers import BrowserPeers
from .upstream import NotConnected, forwarded, read, read_head, read_socks_address

# More wait in the listener's queue.
_MOST_CONNECTIONS = 400
_GREETING_SECONDS = 10
_CHUNK_BYTES = 1 << 16
_CONNECT = b"\5\1\0"
# With SSL_ERROR_WANT_READ and SSL_ERROR_WANT_WRITE, which would take importing `ssl`.
_NOT_YET = (errno.EAGAIN, 2, 3)
_SUCCEEDED, _FAILED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 1))

Report = Callable[[str, dict[str, Any]], None]


def _destination(client: socket.socket) -> tuple[str, int]:
    version, methods = read(client, 2)
    if version != 5 or 0 not in read(client, methods):
        raise ConnectionError
    client.sendall(b"\5\0")
    if read(client, 3) != _CONNECT:
        raise ConnectionError
    return read_socks_address(client)


def _relay(client: socket.socket, server: socket.socket) -> None:
    """Until either closes. It takes one thread, since two cannot share a TLS connection."""
    for link in (client, server):
        link.setblocking(False)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    unsent = {client: b"", server: b""}
    while True:
        awaited, has_moved = {client: 0, server: 0}, False
        for source, sink in ((client, server), (server, client)):
            try:
                unsent[sink] = unsent[sink] or source.recv(_CHUNK_BYTES)
                if not unsent[sink]:
                    return
                unsent[sink], has_moved = unsent[sink][sink.send(unsent[sink]) :], True
            except OSError as error:
                if error.errno not in _NOT_YET:
                    raise
                link, event = (sink, select.POLLOUT) if unsent[sink] else (source, select.POLLIN)
                awaited[link] |= event
        if not has_moved:
            waiting = select.poll()
            for link in filter(awaited.get, awaited):
                waiting.register(link, awaited[link])
            waiting.poll()


class Proxy:
    def __init__(self, rules: NetworkRules, report: Report) -> None:
        self._dialer = Dialer(rules)
        self._report = report
        self._peers = BrowserPeers()
        self._places = threading.Semaphore(_MOST_CONNECTIONS)

    def start(self, listener: int, is_plain: bool) -> None:
        """`is_plain` if the browser comes to this listener for `http:` URLs."""
        arguments = socket.socket(fileno=listener), is_plain
        threading.Thread(target=self._accept, args=arguments, daemon=True).start()

    def _accept(self, listener: socket.socket, is_plain: bool) -> None:
        while self._places.acquire():
            try:
                client, _ = listener.accept()
                threading.Thread(target=self._serve, args=[client, is_plain], daemon=True).start()
            except (OSError, RuntimeError):
                # Out of descriptors or threads, for now.
                self._places.release()
                time.sleep(0.1)

    def _serve(self, client: socket.socket, is_plain: bool) -> None:
        try:
            with client, contextlib.suppress(OSError):
                if not self._peers.includes(client):
                    return
                client.settimeout(_GREETING_SECONDS)
                host, port = _destination(client)
                try:
                    server, forwarder = self._dialer.connect(host, port, is_plain)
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
                    if forwarder:
                        # The browser may keep a connection ready for a later request.
                        client.settimeout(None)
                        server.sendall(forwarded(read_head(client), forwarder, host, port))
                    _relay(client, server)
        finally:
            self._places.release()
