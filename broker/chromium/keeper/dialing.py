"""Opens the keeper's outgoing TCP connections, directly or by a proxy, under the network rules."""

import base64
import contextlib
import errno
import re
import socket
from ipaddress import ip_address
from typing import NamedTuple

from ...policy import Address, Bypass, NetworkRules, RuleChecker, Upstream, canonical_host, unmapped
from .upstream import NotConnected, tunnel

_CONNECT_SECONDS = 25
# This shorter timeout is for an address that has another to try after it.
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
    """Returns a short phrase for why a connection failed."""
    if problem := getattr(error, "verify_message", ""):
        return f"its certificate is not trusted ({problem})"
    if isinstance(error, socket.gaierror):
        return _NOT_FOUND
    if isinstance(error, TimeoutError):
        return "the connection timed out"
    return _CAUSES.get(error.errno or 0) or error.strerror or "the connection failed"


def _resolve(host: str, port: int) -> list[Address]:
    """Returns the host's distinct IP addresses, or raises NotConnected if it has none."""
    # Browsers take `localhost` and its subdomains for loopback, without asking DNS.
    if f".{canonical_host(host)}".endswith(".localhost"):
        return [ip_address("127.0.0.1"), ip_address("::1")]
    try:
        found = socket.getaddrinfo(host.encode(), port, type=socket.SOCK_STREAM)
    except OSError:
        raise NotConnected(_NOT_FOUND) from None
    return list(dict.fromkeys(unmapped(ip_address(info[4][0])) for info in found))


class Dialer:
    """Opens connections that the rules allow, through the tenant's or the session's proxy."""

    def __init__(self, rules: NetworkRules) -> None:
        self._rules = rules
        self._checker = RuleChecker(rules)
        # The tenant's proxy, which the broker's operator sets. A session may have its own too.
        self._upstream = Upstream.parse(rules.upstream_proxy) if rules.upstream_proxy else None
        self._bypass = Bypass(rules.proxy_bypass or ())
        # This dials the session's own proxy, without the session's rules, which are for its pages.
        self._proxy_dialer = None
        if rules.plain_proxy or rules.secure_proxy:
            tenant_rules = rules.tenant_hosts, rules.tenant_blocks_private, rules.exempt_addresses
            self._proxy_dialer = Dialer(NetworkRules(*tenant_rules, rules.upstream_proxy))

    def connect(self, host: str, port: int, is_plain: bool = False) -> Link:
        """Connects to a host, directly or by a proxy, or raises NotConnected.

        `is_plain` says that the connection is for an `http:` URL.
        """
        # The host is checked because it may be written into a request to a proxy.
        if not re.fullmatch(r"[\w.:-]+", host, re.A):
            raise NotConnected(_NOT_FOUND)
        if rule := self._checker.rule_blocking_host(host, port):
            raise Blocked(rule)
        url = self._rules.plain_proxy if is_plain else self._rules.secure_proxy
        session_proxy = Upstream.parse(url) if url and not self._bypass.covers(host, port) else None
        proxy, blocks_private = session_proxy or self._upstream, self._rules.blocks_private
        # An HTTP proxy forwards an `http:` request without a tunnel. It then resolves the host
        # itself, so this cannot be used if private addresses must be blocked.
        if session_proxy and is_plain and session_proxy.scheme != "socks5" and not blocks_private:
            return Link(
                self._connect_to_proxy(session_proxy, _CONNECT_SECONDS), forwarder=session_proxy
            )
        # A proxy is left to resolve the name, unless the addresses must be checked here.
        targets = self._allowed_addresses(host, port) if blocks_private or not proxy else [host]
        failures = []
        for target in targets:
            seconds = _CONNECT_SECONDS if target == targets[-1] else _ATTEMPT_SECONDS
            try:
                if proxy:
                    return Link(self._tunnel_through(proxy, target, port, seconds))
                return Link(socket.create_connection((target, port), seconds))
            except OSError as error:
                failures.append(NotConnected(cause_of(error)))
            except NotConnected as error:
                failures.append(error)
        raise failures[0]

    def _allowed_addresses(self, host: str, port: int) -> list[str]:
        """Resolves a host, and returns the addresses that the rules allow, or raises Blocked.

        The caller connects by address, so that no second answer from DNS can take their place.
        """
        rules = {ip: self._checker.rule_blocking_address(ip, port) for ip in _resolve(host, port)}
        if all(rules.values()):
            raise Blocked(next(iter(rules.values())))
        return [str(address) for address, rule in rules.items() if not rule]

    def _name_of(self, proxy: Upstream) -> str:
        return "the upstream proxy" if proxy is self._upstream else "the proxy"

    def _connect_to_proxy(self, proxy: Upstream, seconds: float) -> socket.socket:
        """Returns a socket to the proxy itself, with TLS if its URL is `https:`."""
        try:
            if self._proxy_dialer and proxy is not self._upstream:
                link = self._proxy_dialer.connect(proxy.host, proxy.port).socket
            else:
                link = socket.create_connection((proxy.host, proxy.port), seconds)
            return self._start_tls(link, proxy.host) if proxy.scheme == "https" else link
        except (OSError, NotConnected) as error:
            cause = cause_of(error) if isinstance(error, OSError) else error
            raise NotConnected(f"{self._name_of(proxy)} failed: {cause}") from None

    def _start_tls(self, link: socket.socket, host: str) -> socket.socket:
        # Most keepers never need `ssl`, so it is imported late.
        import ssl

        context = ssl.create_default_context()
        if self._rules.insecure:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        for authority in self._rules.trusted_cas or ():
            context.load_verify_locations(cadata=base64.b64decode(authority))
        return context.wrap_socket(link, server_hostname=host)

    def _tunnel_through(
        self, proxy: Upstream, host: str, port: int, seconds: float
    ) -> socket.socket:
        """Returns a socket that reaches the host through the proxy, or raises NotConnected."""
        with contextlib.ExitStack() as on_failure:
            link = on_failure.enter_context(self._connect_to_proxy(proxy, seconds))
            try:
                tunnel(link, proxy, self._name_of(proxy), host, port)
            except OSError:
                raise NotConnected(f"{self._name_of(proxy)} gave no answer") from None
            on_failure.pop_all()
            return link
