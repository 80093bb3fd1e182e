"""Makes the connections that the rules allow."""

import base64
import contextlib
import errno
import re
import socket
from ipaddress import ip_address
from typing import NamedTuple

from ...policy import Address, Bypass, Judge, NetworkRules, Upstream, canonical_host, unmapped
from .upstream import NotConnected, tunnel

_CONNECT_SECONDS = 25
# For an address that has another after it.
_ATTEMPT_SECONDS = 4
_NOT_FOUND = "host not found (DNS)"
_CAUSES = {
    errno.ECONNREFUSED: "connection refused",
    errno.ECONNRESET: "connection reset",
    errno.EHOSTUNREACH: "the address cannot be reached",
    errno.ENETUNREACH: "the address cannot be reached",
}


class Link(NamedTuple):
    socket: socket.socket
    # The HTTP proxy at its other end, if that is to forward a request and has made no tunnel.
    forwarder: Upstream | None = None


class Blocked(NotConnected):
    def __init__(self, rule: str) -> None:
        super().__init__(f"blocked by {rule}")


def cause_of(error: OSError) -> str:
    if problem := getattr(error, "verify_message", ""):
        return f"its certificate is not trusted ({problem})"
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
        self._rules = rules
        self._judge = Judge(rules)
        self._upstream = Upstream.parse(rules.upstream_proxy) if rules.upstream_proxy else None
        self._bypass = Bypass(rules.proxy_bypass or ())
        # The way to the session's own proxy. The session's rules are for its pages alone.
        self._to_proxy = None
        if rules.plain_proxy or rules.secure_proxy:
            tenants = rules.tenant_hosts, rules.tenant_blocks_private, rules.exempt_addresses
            self._to_proxy = Dialer(NetworkRules(*tenants, rules.upstream_proxy))

    def connect(self, host: str, port: int, is_plain: bool = False) -> Link:
        """`is_plain` is for an `http:` URL. Raises NotConnected."""
        # It may be written into a request to a proxy.
        if not re.fullmatch(r"[\w.:-]+", host, re.A):
            raise NotConnected(_NOT_FOUND)
        if rule := self._judge.on_host(host, port):
            raise Blocked(rule)
        url = self._rules.plain_proxy if is_plain else self._rules.secure_proxy
        own = Upstream.parse(url) if url and not self._bypass.covers(host, port) else None
        proxy, blocks_private = own or self._upstream, self._rules.blocks_private
        if own and is_plain and own.scheme != "socks5" and not blocks_private:
            return Link(self._reach(own, _CONNECT_SECONDS), forwarder=own)
        targets = self._judged(host, port) if blocks_private or not proxy else [host]
        failures = []
        for target in targets:
            seconds = _CONNECT_SECONDS if target == targets[-1] else _ATTEMPT_SECONDS
            try:
                if proxy:
                    return Link(self._through(proxy, target, port, seconds))
                return Link(socket.create_connection((target, port), seconds))
            except OSError as error:
                failures.append(NotConnected(cause_of(error)))
            except NotConnected as error:
                failures.append(error)
        raise failures[0]

    def _judged(self, host: str, port: int) -> list[str]:
        """Addresses, so that no second answer from DNS can take their place."""
        rules = {one: self._judge.on_address(one, port) for one in _resolve(host, port)}
        if all(rules.values()):
            raise Blocked(next(iter(rules.values())))
        return [str(address) for address, rule in rules.items() if not rule]

    def _name_of(self, proxy: Upstream) -> str:
        return "the upstream proxy" if proxy is self._upstream else "the proxy"

    def _reach(self, proxy: Upstream, seconds: float) -> socket.socket:
        try:
            if self._to_proxy and proxy is not self._upstream:
                link = self._to_proxy.connect(proxy.host, proxy.port).socket
            else:
                link = socket.create_connection((proxy.host, proxy.port), seconds)
            return self._secured(link, proxy.host) if proxy.scheme == "https" else link
        except (OSError, NotConnected) as error:
            cause = cause_of(error) if isinstance(error, OSError) else error
            raise NotConnected(f"{self._name_of(proxy)} failed: {cause}") from None

    def _secured(self, link: socket.socket, host: str) -> socket.socket:
        # Most keepers never need it.
        import ssl

        context = ssl.create_default_context()
        if self._rules.insecure:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        for authority in self._rules.trusted_cas or ():
            context.load_verify_locations(cadata=base64.b64decode(authority))
        return context.wrap_socket(link, server_hostname=host)

    def _through(self, proxy: Upstream, host: str, port: int, seconds: float) -> socket.socket:
        with contextlib.ExitStack() as on_failure:
            link = on_failure.enter_context(self._reach(proxy, seconds))
            try:
                tunnel(link, proxy, self._name_of(proxy), host, port)
            except OSError:
                raise NotConnected(f"{self._name_of(proxy)} gave no answer") from None
            on_failure.pop_all()
            return link
