"""Decides whether a request is a write, and what the rules of a session and its owner do with it.

The owner's rules are those of `policy.toml`, or of a tenant's table in a shared broker's config.
"""

import re
import shlex
import string
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qsl, quote, unquote, unquote_plus, urlsplit

from . import graphql_requests
from .policy import MAX_RULES, WRITES, BadRule, HostPattern, NetworkRules

_READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
# In a rule, this word in place of a method names an endpoint whose GraphQL queries are reads. It
# is kept in lower case, so that it never equals a request's method.
_GRAPHQL = "graphql"
_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
_SOCKET_SCHEMES = ("ws", "wss")
_RULE = re.compile(r"\s*(\*|[A-Za-z-]+)\s+(?:(https?|wss?|\*)://)?(?=\S)([^/\s]*)(\S*)\s*")
# Frameworks let these headers, or a field named `_method`, replace a request's method.
_OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
_OVERRIDE_FIELD = re.compile(
    r"""(?:^|[?&;]) [_.]method = \s*([a-z]+)
    | "_method" \s*:\s* "([a-z]+)
    | name="?_method"? (?:\r\n[^\r\n]+){0,5} \r\n\r\n ([a-z]+)""",
    re.I | re.X,
)
_JSON_ESCAPE = re.compile(r"\\u00([0-7][\da-f])", re.I)


class Request(NamedTuple):
    method: str
    url: str
    # The names are in lower case.
    headers: dict[str, str]
    # This is as much of the body as the browser shows, which leaves out the contents of files.
    body: bytes = b""
    is_body_whole: bool = True


class Verdict(NamedTuple):
    """What becomes of a request. `action` is one of WRITES."""

    action: str
    # These are the methods that make it a write, including any that an override names.
    methods: tuple[str, ...] = ()
    # This says which rules would let it through, as the end of a sentence, if any would.
    advice: str = ""


def _matches(text: str, glob: str) -> bool:
    """Returns whether part of a URL fits a glob, whose `*` is any text and `%2A` a real star."""
    return fnmatchcase(text.replace("*", "%2A"), glob.replace("[", "[[]").replace("?", "[?]"))


def _matches_query(query: str, glob: str) -> bool:
    """Returns whether a query fits a glob, and adds no second value to a parameter that it names.

    Servers differ in which of two values they take, so `do=search&do=delete` may delete.
    """
    named, given = (
        [name for name, _ in parse_qsl(text.replace(";", "&"), keep_blank_values=True)]
        for text in (glob, query)
    )
    return _matches(query, glob) and all(given.count(name) <= named.count(name) for name in named)


@dataclass(frozen=True)
class WriteRule:
    """A method and a pattern of URLs, as in `POST https://example.com/login`."""

    method: str
    # An empty scheme stands for both http and https.
    scheme: str
    host: HostPattern
    # This glob is for the path, and also for the query if it has a `?`.
    path: str

    @classmethod
    def parse(cls, rule: str) -> "WriteRule":
        problem = f"{rule[:80]!r} is not a method and a URL, such as 'POST example.com/login'"
        if not (found := _RULE.fullmatch(rule)):
            raise BadRule("allow_writes", problem)
        method, scheme, authority, path = found.groups("")
        if authority == "*" and not scheme:
            path = f"*{path}"
        path = path or ("*" if authority.endswith("*") else "/")
        try:
            host = HostPattern.parse(authority or "*")
        except BadRule:
            raise BadRule("allow_writes", problem) from None
        if scheme in _DEFAULT_PORTS and not (host.port or authority.endswith("*")):
            host = HostPattern(host.host, _DEFAULT_PORTS[scheme])
        if scheme in _SOCKET_SCHEMES and path not in ("*", "/*"):
            whole_host = f"{method} {scheme}://{authority}/*"
            raise BadRule(
                "allow_writes", f"a socket is allowed only for a whole host, as in {whole_host!r}"
            )
        method = _GRAPHQL if method.lower() == _GRAPHQL else method.upper()
        # The browser percent-encodes what is not ASCII, so the rule must too.
        return cls(method, scheme.strip("*"), host, quote(path, string.punctuation))

    def allows(self, method: str, url: SplitResult) -> bool:
        """Returns whether the rule covers an HTTP request."""
        port = url.port or _DEFAULT_PORTS.get(url.scheme, 0)
        path, has_query, query = self.path.partition("?")
        # A server may resolve an escaped `..`, and so serve a path that the rule does not name.
        climbs = re.search(r"[/\\]\.\.(?:[/\\;]|$)", unquote(url.path))
        return (
            self.method in ("*", method)
            and self.scheme in ("", url.scheme)
            and self.host.matches(url.hostname or "", port)
            and _matches(url.path, path)
            and (not has_query or _matches_query(url.query, query))
            and not climbs
        )

    def allows_socket(self, host: str, port: int) -> bool:
        return self.scheme in _SOCKET_SCHEMES and self.host.matches(host, port)


def check_write_rules(rules: Iterable[str]) -> None:
    """Raises BadRule if a rule is malformed, or if there are too many."""
    if len(list(map(WriteRule.parse, rules))) > MAX_RULES:
        raise BadRule("allow_writes", f"there can be at most {MAX_RULES}")


def _write_methods(request: Request, url: SplitResult) -> list[str]:
    """Returns the methods, other than reads, that a server may take the request for."""
    named = [request.method]
    named += (
        value
        for name, value in request.headers.items()
        if name.replace("_", "-") in _OVERRIDE_HEADERS
    )
    for text in (url.query, request.body.decode("latin-1")):
        plain = _JSON_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), unquote_plus(text))
        named += map("".join, _OVERRIDE_FIELD.findall(plain))
    methods = dict.fromkeys(method.strip().upper() for method in named)
    writes = [method for method in methods if method and method not in _READ_METHODS]
    if not writes and graphql_requests.has_mutation_in_url(url):
        return [request.method]
    return writes


def _is_graphql_query(request: Request, url: SplitResult) -> bool:
    """Returns whether the request's body is certainly nothing but GraphQL queries."""
    is_legible = request.is_body_whole and "content-encoding" not in request.headers
    content_type = request.headers.get("content-type", "")
    return is_legible and graphql_requests.only_reads(url, content_type, request.body)


def _narrowest_rule(method: str, url: SplitResult) -> str:
    """Returns the rule that allows just this method at this path, or "" if there is none."""
    path = url.path.replace("*", "%2A")
    rule = f"{method.upper()} {url.scheme}://{url.netloc.rpartition('@')[2]}{path}"
    try:
        return rule if "*" not in rule and WriteRule.parse(rule).allows(method, url) else ""
    except BadRule:
        return ""


@dataclass(frozen=True)
class _Layer:
    """The owner's or the session's mode, which is `ask` or `deny`, and the exceptions to it."""

    mode: str
    rules: list[WriteRule]
    is_owners: bool

    def allows(self, method: str, url: SplitResult) -> bool:
        return any(rule.allows(method, url) for rule in self.rules)

    def advice(self, rules: Iterable[str]) -> str:
        """Returns the words that say how to add these rules to this layer."""
        if self.is_owners:
            return f"{' and '.join(map(shlex.quote, rules))} in the owner's allow_writes"
        return " ".join(f"--allow-write {shlex.quote(rule)}" for rule in rules)


class WriteChecker:
    """Judges requests and sockets, each of which must pass both the owner's and its own rules."""

    def __init__(self, rules: NetworkRules) -> None:
        self._layers = [
            _Layer(mode, [*map(WriteRule.parse, allowed or ())], is_owners)
            for mode, allowed, is_owners in (
                (rules.tenant_writes, rules.tenant_allow_writes, True),
                (rules.session_writes, rules.session_allow_writes, False),
            )
            if mode
        ]

    def judge(self, request: Request) -> Verdict:
        url = urlsplit(request.url)
        methods = _write_methods(request, url)
        layers = [
            layer
            for layer in self._layers
            if not all(layer.allows(method, url) for method in methods)
        ]
        needed = methods
        # A server that does not speak GraphQL might ignore the body and act on the URL. So a query
        # is a read only at an endpoint that is known by its name, or by a rule.
        if layers and methods == ["POST"] and _is_graphql_query(request, url):
            is_usual = graphql_requests.is_usual_endpoint(url)
            layers = [layer for layer in layers if not (is_usual or layer.allows(_GRAPHQL, url))]
            needed = [_GRAPHQL]
        if not layers:
            return Verdict("allow")
        rules = [_narrowest_rule(method, url) for method in needed]
        advice = [layer.advice(rules) for layer in layers if all(rules)]
        action = max((layer.mode for layer in layers), key=WRITES.index)
        return Verdict(action, tuple(methods), " and ".join(advice))

    def advice_for_socket(self, host: str, port: int) -> str:
        """Returns which rules a WebSocket to the host lacks, or "" if it is allowed."""
        authority = f"[{host}]" if ":" in host else host
        origin = f"wss://{authority}" if port == 443 else f"ws://{authority}:{port}"
        return " and ".join(
            layer.advice([f"GET {origin}/*"])
            for layer in self._layers
            if not any(rule.allows_socket(host, port) for rule in layer.rules)
        )
