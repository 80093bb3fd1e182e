"""Makes the connections that the rules allow."""

import base64
import errno
import re
import socket
from ipaddress import ip_address

from ...policy import Address, Judge, NetworkRules, Upstream, canonical_host, unmapped

_CONNECT_SECONDS = 25
# For an address that has another after it.
_ATTEMPT_SECONDS = 4
_MOST_HEAD_BYTES = 16_384
_NOT_FOUND = "host not found (DNS)"
_CAUSES = {
    errno.ECONNREFUSED: "connection refused",
    errno.ECONNRESET: "connection reset",
    errno.EHOSTUNREACH: "the address cannot be reached",
    errno.ENETUNREACH: "the address cannot be reached",
}


class NotConnected(Exception):
    """Says why, in the words of a `<sys>` line."""


class Blocked(NotConnected):
    def __init__(self, rule: str) -> None:
        super().__init__(f"blocked by {rule}")


def _cause(error: OSError) -> str:
    if isinstance(error, socket.gaierror):
        return _NOT_FOUND
    if isinstance(error, TimeoutError):
        return "the connection timed out"
    return _CAUSES.get(error.errno or 0) or error.strerror or "the connection failed"


def _resolve(host: str, port: int) -> list[Address]:
    # Browsers never ask DNS about these.
    if f".{canonical_host(host)}".endswith(".localhost"):
        return [ip_address("127.0.0.1"), ip_address("::1")]
    try:
        found = socket.getaddrinfo(host.encode(), port, type=socket.SOCK_STREAM)
    except OSError:
        raise NotConnected(_NOT_FOUND) from None
    return list(dict.fromkeys(unmapped(ip_address(one[4][0])) for one in found))


class Dialer:
    def __init__(self, rules: NetworkRules) -> None:
        self._judge = Judge(rules)
        self._upstream = Upstream.parse(rules.upstream_proxy) if rules.upstream_proxy else None
        self._resolves = rules.blocks_private or not self._upstream

    def connect(self, host: str, port: int) -> socket.socket:
        """Raises NotConnected."""
        # It may be written into a request to the upstream proxy.
        if not re.fullmatch(r"[\w.:-]+", host, re.A):
            raise NotConnected(_NOT_FOUND)
        if rule := self._judge.on_host(host, port):
            raise Blocked(rule)
        targets = self._judged(host, port) if self._resolves else [host]
        failures = []
        for target in targets:
            seconds = _CONNECT_SECONDS if target == targets[-1] else _ATTEMPT_SECONDS
            try:
                if self._upstream:
                    return _tunnel(self._upstream, target, port, seconds)
                return socket.create_connection((target, port), seconds)
            except OSError as error:
                failures.append(NotConnected(_cause(error)))
            except NotConnected as error:
                failures.append(error)
        raise failures[0]

    def _judged(self, host: str, port: int) -> list[str]:
        """Addresses, so that no second answer from DNS can take their place."""
        rules = {one: self._judge.on_address(one, port) for one in _resolve(host, port)}
        if all(rules.values()):
            raise Blocked(next(iter(rules.values())))
        return [str(address) for address, rule in rules.items() if not rule]


def _tunnel(upstream: Upstream, host: str, port: int, seconds: float) -> socket.socket:
    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    lines = [f"CONNECT {authority} HTTP/1.1", f"Host: {authority}"]
    if upstream.credentials:
        login = base64.b64encode(upstream.credentials.encode()).decode()
        lines.append(f"Proxy-Authorization: Basic {login}")
    try:
        with socket.create_connection((upstream.host, upstream.port), seconds) as link:
            link.sendall("\r\n".join([*lines, "", ""]).encode())
            head = b""
            # A byte at a time, since what follows the head is the server's.
            while not head.endswith(b"\r\n\r\n"):
                if len(head) > _MOST_HEAD_BYTES or not (byte := link.recv(1)):
                    raise NotConnected("the upstream proxy gave no answer")
                head += byte
            status = found[1].decode() if (found := re.match(rb"HTTP/\S+ (\d{3})", head)) else ""
            if not status.startswith("2"):
                raise NotConnected(f"the upstream proxy answered {status or 'not in HTTP'}")
            return link.dup()
    except OSError as error:
        raise NotConnected(f"the upstream proxy failed: {_cause(error)}") from None
