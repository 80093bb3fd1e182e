"""Rules on what a browser may reach, and what its caller may do.

They are pure, and need only the standard library, since the keeper imports them.
"""

import contextlib
import dataclasses
import hashlib
import ipaddress
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_network
from urllib.parse import unquote, urlsplit

Address = IPv4Address | IPv6Address

# Each tuple runs from the loosest setting to the strictest.
SCRIPTS = ("any", "read-only", "none")
DOWNLOADS = WRITES = ("allow", "ask", "deny")
MAX_RULES = 1000
_PROXY_PORTS = {"http": 80, "https": 443, "socks5": 1080}

# These networks are listed because `ipaddress.is_global` differs between versions of Python.
_NOT_PUBLIC = tuple(
    map(
        ip_network,
        """0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16
        172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15
        198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32 3fff::/20""".split(),  # noqa: SIM905
    )
)
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# An ISATAP address has one of these just before the IPv4 address in its last 32 bits.
_ISATAP = (0x00005EFE, 0x02005EFE)


class BadRule(Exception):
    """A rule is malformed. `key` is the name of the setting that holds it."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def unmapped(address: Address) -> Address:
    """Returns the IPv4 address inside an IPv4-mapped one, and any other address as it is."""
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def is_private(address: Address) -> bool:
    """Returns whether an address is not public, or is a tunnel to one that is not."""
    address = unmapped(address)
    if isinstance(address, IPv6Address):
        # NAT64, 6to4 and ISATAP addresses each embed an IPv4 address, which is checked too.
        last = IPv4Address(int(address) & 0xFFFFFFFF)
        if address in _NAT64:
            return is_private(last)
        tunnelled = [
            address.sixtofour,
            last if int(address) >> 32 & 0xFFFFFFFF in _ISATAP else None,
        ]
        if address not in _GLOBAL_UNICAST or any(
            inner and is_private(inner) for inner in tunnelled
        ):
            return True
    return any(address in network for network in _NOT_PUBLIC)


def canonical_host(host: str) -> str:
    """Returns a host in the form for comparing: lower case, no final dot, and IPv6 compressed."""
    try:
        return IPv6Address(host).compressed
    except ValueError:
        return host.lower().removesuffix(".")


def _split_port(rule: str) -> tuple[str, int | None]:
    """Splits a rule into its host and its port, which is None if any port will do."""
    found = re.fullmatch(r"(?:\[(.+:.*|:.+)\]|([^:]+))(?::(\d{1,5}|\*))?", rule, re.A)
    if not found:
        return rule, None
    port = None if found[3] in (None, "*") else int(found[3])
    if port is not None and not 0 < port < 65_536:
        raise ValueError(port)
    return found[1] or found[2], port


@dataclass(frozen=True)
class HostPattern:
    """An allowed host, which may have wildcards, and its port, or None for any."""

    host: str
    port: int | None

    @classmethod
    def parse(cls, rule: str) -> "HostPattern":
        try:
            host, port = _split_port(rule)
            if ":" in host:
                IPv6Address(host)
            elif len(host) > 253 or not re.fullmatch(r"[\w*-]+(\.[\w*-]+)*\.?", host, re.A):
                raise ValueError(host)
        except ValueError:
            raise BadRule(
                "allow_hosts",
                f"{rule[:80]!r} is not a host such as example.com, *.example.com or "
                "localhost:8000: give one, in ASCII, with no scheme or path",
            ) from None
        return cls(canonical_host(host), port)

    def matches(self, host: str, port: int) -> bool:
        """Returns whether the pattern allows a host and port.

        A `*` matches within one label. A leading `*.` matches one or more labels, and a lone `*`
        matches every host.
        """
        if self.port not in (None, port):
            return False
        host = canonical_host(host)
        if self.host in ("*", host):
            return True
        pattern_labels, labels = self.host.split("."), host.split(".")
        if re.fullmatch(r"[\d*.]+", self.host):
            # 10.0.0.* must not match a name that someone has registered.
            if not all(label.isdigit() for label in labels):
                return False
        elif pattern_labels[0] == "*":
            labels = labels[-len(pattern_labels) :]
        return len(labels) == len(pattern_labels) and all(map(fnmatchcase, labels, pattern_labels))


@dataclass(frozen=True)
class Exemption:
    """A network and port that a rule does not apply to. A port of None means any."""

    network: ipaddress.IPv4Network | ipaddress.IPv6Network
    port: int | None

    @classmethod
    def parse(cls, rule: str) -> "Exemption":
        try:
            network, port = _split_port(rule)
            return cls(ip_network(network), port)
        except ValueError:
            raise BadRule(
                "exempt_addresses",
                f"{rule[:80]!r} is not an address or a network, such as 10.1.2.3:443, "
                "10.1.0.0/16 or [fd00::/8]:443",
            ) from None

    def covers(self, address: Address, port: int) -> bool:
        return self.port in (None, port) and unmapped(address) in self.network


@dataclass(frozen=True, repr=False)
class Upstream:
    """The address and login of a proxy that the keeper connects through."""

    scheme: str
    host: str
    port: int
    user: str
    password: str

    @classmethod
    def parse(cls, url: str) -> "Upstream":
        try:
            parts = urlsplit(url)
            scheme = "socks5" if parts.scheme == "socks5h" else parts.scheme
            port = parts.port or _PROXY_PORTS[scheme]
            if scheme not in _PROXY_PORTS or not parts.hostname or parts.path.strip("/"):
                raise ValueError(url)
            login = unquote(parts.username or ""), unquote(parts.password or "")
            if parts.query or parts.fragment or not re.fullmatch(r"[\w.:-]+", parts.hostname, re.A):
                raise ValueError(url)
            return cls(scheme, parts.hostname, port, *login)
        except (ValueError, KeyError):
            # The error does not quote the URL, since it may hold a password.
            raise BadRule(
                "upstream_proxy",
                "it must be http://[USER:PASSWORD@]HOST:PORT, or the same with https or socks5, "
                "with any / ? or # in the password percent-encoded",
            ) from None


class Bypass:
    """The hosts that are reached without a session's proxy."""

    def __init__(self, rules: Iterable[str]) -> None:
        self._networks = [Exemption.parse(rule) for rule in rules if "/" in rule]
        self._patterns = [HostPattern.parse(rule) for rule in rules if "/" not in rule]

    def covers(self, host: str, port: int) -> bool:
        with contextlib.suppress(ValueError):
            if any(network.covers(ipaddress.ip_address(host), port) for network in self._networks):
                return True
        return any(pattern.matches(host, port) for pattern in self._patterns)


@dataclass(frozen=True, repr=False)
class NetworkRules:
    """A tenant's and a session's rules, both of which a connection must pass.

    An empty list of hosts allows all.
    """

    tenant_hosts: tuple[str, ...] = ()
    tenant_blocks_private: bool = False
    exempt_addresses: tuple[str, ...] = ()
    upstream_proxy: str = ""
    session_hosts: tuple[str, ...] = ()
    session_blocks_private: bool = False
    # The session's proxies for `http:` URLs and for all others, and the hosts that bypass them.
    plain_proxy: str | None = None
    secure_proxy: str | None = None
    proxy_bypass: tuple[str, ...] | None = None
    # For a proxy that speaks TLS: extra authorities to trust, in DER and base64, and whether to
    # accept any certificate.
    trusted_cas: tuple[str, ...] | None = None
    insecure: bool | None = None
    # What becomes of writes, which is `ask` or `deny`, and the rules for those that may pass.
    tenant_writes: str | None = None
    tenant_allow_writes: tuple[str, ...] | None = None
    session_writes: str | None = None
    session_allow_writes: tuple[str, ...] | None = None

    @property
    def gates_writes(self) -> bool:
        return bool(self.tenant_writes or self.session_writes)

    @property
    def blocks_private(self) -> bool:
        return self.tenant_blocks_private or self.session_blocks_private

    @property
    def is_restricted(self) -> bool:
        hosts = self.tenant_hosts or self.session_hosts
        return bool(hosts or self.upstream_proxy or self.blocks_private)

    def encode(self) -> str:
        """Returns the rules as a line of JSON, or "" if no proxy is needed.

        It may hold a password.
        """
        needed = self.is_restricted or self.gates_writes or self.plain_proxy or self.secure_proxy
        # What is not set is left out, so that an upgrade does not change a fingerprint.
        fields = {
            name: value for name, value in dataclasses.asdict(self).items() if value is not None
        }
        return json.dumps(fields) if needed else ""

    @classmethod
    def decode(cls, line: str) -> "NetworkRules":
        return cls(**json.loads(line))

    def fingerprint(self) -> str:
        """Returns a hash of the rules, or "" if no proxy is needed."""
        return (line := self.encode()) and hashlib.sha256(line.encode()).hexdigest()


class RuleChecker:
    """Checks connections. Each method returns the name of the rule that refuses, or ""."""

    def __init__(self, rules: NetworkRules) -> None:
        self._rules = rules
        self._exempt = list(map(Exemption.parse, rules.exempt_addresses))
        self._lists = {
            "the tenant's allow_hosts": list(map(HostPattern.parse, rules.tenant_hosts)),
            "--allow-host": list(map(HostPattern.parse, rules.session_hosts)),
        }

    def rule_blocking_host(self, host: str, port: int) -> str:
        for name, patterns in self._lists.items():
            if patterns and not any(pattern.matches(host, port) for pattern in patterns):
                return name
        return ""

    def rule_blocking_address(self, address: Address, port: int) -> str:
        if not is_private(address):
            return ""
        exempt = any(exemption.covers(address, port) for exemption in self._exempt)
        if self._rules.tenant_blocks_private and not exempt:
            return "the tenant's block_private_network"
        return "--block-private-network" if self._rules.session_blocks_private else ""


@dataclass(frozen=True)
class Policy:
    """The restrictions on one session."""

    network: NetworkRules
    scripts: str
    downloads: str
    # Whether the caller is a tenant of a shared broker, and so must not see the broker's machine.
    is_remote: bool

    @property
    def writes(self) -> str:
        """The stricter of the tenant's and the session's settings for writes."""
        modes = self.network.tenant_writes, self.network.session_writes
        return max((mode or "allow" for mode in modes), key=WRITES.index)

    def forbids_document(self, url: str) -> bool:
        """Returns whether the URL would show the broker's machine to a remote caller."""
        schemes = ("file:", "chrome:", "devtools:", "view-source:")
        return self.is_remote and url.lower().startswith(schemes)


def check_rules(
    allow_hosts: Iterable[str], exempt_addresses: Iterable[str] = (), upstream_proxy: str = ""
) -> None:
    """Raises BadRule if a rule is malformed, or if there are too many."""
    counts = {
        "allow_hosts": len(list(map(HostPattern.parse, allow_hosts))),
        "exempt_addresses": len(list(map(Exemption.parse, exempt_addresses))),
    }
    for key, count in counts.items():
        if count > MAX_RULES:
            raise BadRule(key, f"there can be at most {MAX_RULES}")
    if upstream_proxy:
        Upstream.parse(upstream_proxy)
