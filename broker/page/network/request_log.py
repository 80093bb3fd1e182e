"""What the session's pages and workers have requested, and how it went."""

import base64
import contextlib
import itertools
import re
import time
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

from browserd.v1 import event_pb2

from ...cdp.connection import Channel, Json
from ...policy import canonical_host
from ..reporting.grammar import inline
from ..reporting.journal import Journal

Key = TypeVar("Key")
Value = TypeVar("Value")

_LOGIN_HINT = "the server asks for an HTTP login; give it with `session emulate --auth`"
_MOST_REQUESTS = 1000
_MOST_BYTES = 16 << 20
_MOST_URL_CHARACTERS = 16_000
_MOST_MESSAGES = 200
_BEAT_JITTER = 0.25
_MESSAGE_CHARACTERS = 2000
# A missing image or font is seldom why a step did not work.
_WORTH_REPORTING = frozenset(
    {"document", "fetch", "xhr", "script", "stylesheet", "eventsource", "websocket"}
)
CANCELLED = "cancelled"
_CAUSES = {
    "net::ERR_ABORTED": CANCELLED,
    "net::ERR_CONNECTION_REFUSED": "connection refused",
    "net::ERR_CONNECTION_RESET": "connection reset",
    "net::ERR_EMPTY_RESPONSE": "the server closed the connection",
    "net::ERR_INTERNET_DISCONNECTED": "offline",
    "net::ERR_NAME_NOT_RESOLVED": "host not found (DNS)",
    "net::ERR_UNEXPECTED_PROXY_AUTH": "the proxy answered 407: its password is missing or wrong",
    "net::ERR_UNSAFE_PORT": "browsers do not connect to that port",
}
# All that the browser can say of a connection that the keeper's proxy did not make.
_PROXY_FAILED = "net::ERR_SOCKS_CONNECTION_FAILED"
_BLOCKERS = {"csp": "CSP", "inspector": "a route"}


def explain(error_text: str) -> str:
    if error_text.startswith("net::ERR_CERT_"):
        ways = "a session that is started with --trust-ca FILE or --insecure can accept it"
        return f"its certificate is not trusted ({error_text}); {ways}"
    return _CAUSES.get(error_text, error_text)


def brief_url(url: str, page_url: str) -> str:
    """Without its origin, if that is the page's."""
    scheme, host = urlsplit(page_url)[:2] if page_url.startswith("http") else ("", "")
    origin = f"{scheme}://{host}"
    return url.removeprefix(origin) if url.startswith(f"{origin}/") else url


@dataclass
class Chain:
    """A request and its redirects, which CDP knows by one id."""

    id: str
    hops: list["Request"] = field(default_factory=list)
    # What went over the wire, cookies included. It is told apart from the hops, early or late.
    wire_requests: list[Json] = field(default_factory=list)
    wire_responses: list[Json] = field(default_factory=list)
    mocked: bool = False
    weight: int = 0


class Streamed(NamedTuple):
    """A message of a WebSocket or an event stream."""

    sent: bool
    text: str
    # This is on the monotonic clock.
    at: float


@dataclass
class Request:
    """One hop. Nothing in it is masked."""

    id: int
    chain: Chain
    # The session that can give its body.
    channel: Channel
    method: str
    url: str
    type: str
    headers: dict[str, str]
    # None if there is one that the browser did not give.
    body: bytes | None
    # In seconds: since 1970, and on the browser's own clock.
    started: float
    began: float
    response: Json = field(default_factory=dict)
    on_wire: bool = True
    failure: str = ""
    # Whether the network policy refused it.
    blocked: bool = False
    finished: bool = False
    size: float = 0
    duration_ms: float = 0
    # The latest, of `message_count`.
    messages: list[Streamed] = field(default_factory=list)
    message_count: int = 0
    # This is when the broker heard of it, on the monotonic clock.
    seen_at: float = field(default_factory=time.monotonic)
    is_workers: bool = False
    # Whether the page asks for this address by itself, at a steady rate.
    is_periodic: bool = False
    # Whether its messages have kept coming with no step under way.
    has_talked_alone: bool = False

    def _wire(self, told: list[Json]) -> Json:
        index = sum(hop.on_wire for hop in self.chain.hops if hop.id < self.id)
        return told[index] if self.on_wire and index < len(told) else {}

    @property
    def status(self) -> int:
        """Also of an answer that CORS kept from the page."""
        wire = self._wire(self.chain.wire_responses)
        return int(self.response.get("status") or wire.get("statusCode", 0))

    @property
    def is_last(self) -> bool:
        return self is self.chain.hops[-1]

    def sent_headers(self) -> list[tuple[str, str]]:
        return _pairs(self._wire(self.chain.wire_requests).get("headers") or self.headers)

    def received_headers(self) -> list[tuple[str, str]]:
        wire = self._wire(self.chain.wire_responses)
        # A 304 from the server is a whole answer from the cache to the page.
        told = wire if wire.get("statusCode") == self.status else self.response
        return _pairs(told.get("headers", {}))

    def end(self, timestamp: float, size: float) -> None:
        self.finished, self.size = True, max(size, self.size)
        self.duration_ms = round(max(0, timestamp - self.began) * 1000, 1)


def _pairs(headers: dict[str, str]) -> list[tuple[str, str]]:
    return [(name, line) for name, value in headers.items() for line in value.split("\n")]


def _body_of(sent: Json) -> bytes | None:
    entries = sent.get("postDataEntries", [])
    if sent.get("hasPostData") and not (entries and all("bytes" in one for one in entries)):
        return None
    return b"".join(base64.b64decode(one["bytes"]) for one in entries)


def _asks_for_a_login(headers: dict[str, str]) -> bool:
    challenges = (value for name, value in headers.items() if name.lower() == "www-authenticate")
    return any(re.match(r"(?i)basic|digest|ntlm|negotiate", value) for value in challenges)


def _weight(told: Json) -> int:
    return sum(map(len, told.get("headers", {}).values()))


def _remember(held: dict[Key, Value], key: Key, value: Value) -> None:
    held.pop(key, None)
    held[key] = value
    if len(held) > _MOST_REQUESTS:
        del held[next(iter(held))]


class Network:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._ids = itertools.count(1)
        self._chains: dict[str, Chain] = {}
        self._weight = 0
        self.dropped = 0
        # By type, method and address: when it was last asked for, and whether during a step.
        self._beats: dict[tuple[str, str, str], list[tuple[float, bool]]] = {}
        # What the proxy last said of each host and port.
        self._proxy_failures: dict[tuple[str, int], Json] = {}

    def on_proxy_event(self, _: str, params: Json) -> None:
        """It is reported only if a page's request fails by it: the browser makes its own, too."""
        _remember(self._proxy_failures, (params["host"], params["port"]), params)

    def all(self) -> list[Request]:
        hops = (hop for chain in self._chains.values() for hop in chain.hops)
        return sorted(hops, key=lambda hop: hop.id)

    def last_of(self, url: str) -> Request | None:
        hops = (hop for chain in reversed(self._chains.values()) for hop in chain.hops)
        return next((hop for hop in hops if hop.url == url), None)

    def latest(self, cdp_id: str) -> Request | None:
        chain = self._chains.get(cdp_id)
        return chain.hops[-1] if chain and chain.hops else None

    def chain(self, cdp_id: str, weight: int = 0) -> Chain:
        """`weight` is how many bytes are about to be added to it."""
        chain = self._chains[cdp_id] = self._chains.get(cdp_id) or Chain(cdp_id)
        chain.weight += weight
        self._weight += weight
        while len(self._chains) > _MOST_REQUESTS or self._weight > _MOST_BYTES:
            oldest = self._chains.pop(next(iter(self._chains)))
            self._weight -= oldest.weight
            self.dropped += len(oldest.hops)
        return chain

    def on_event(
        self, channel: Channel, name: str, params: Json, page_url: str, is_page: bool = False
    ) -> Request | None:
        """Gives the request that the event is about. `is_page` if that is a tab's document."""
        cdp_id = params.get("requestId", "")
        request = self.latest(cdp_id)
        match name:
            case "requestWillBeSent":
                return self._begin(channel, request, params)
            case "requestWillBeSentExtraInfo":
                wire = {"headers": params["headers"]}
                self.chain(cdp_id, _weight(wire)).wire_requests.append(wire)
            case "responseReceivedExtraInfo":
                wire = {"headers": params["headers"], "statusCode": params["statusCode"]}
                self.chain(cdp_id, _weight(wire)).wire_responses.append(wire)
                if params["statusCode"] == 401 and _asks_for_a_login(params["headers"]):
                    self._journal.add(event_pb2.EVENT_KIND_HINT, _LOGIN_HINT)
            case "responseReceived" if request:
                request.channel = channel
                self._respond(request, params["response"], params["hasExtraInfo"])
                if request.status >= 400 and not is_page:
                    self._report(request, f"status {request.status}", page_url)
            case "loadingFinished" if request:
                request.end(params["timestamp"], params["encodedDataLength"])
            case "loadingFailed" if request:
                self._fail(request, params, page_url)
            case "eventSourceMessageReceived" if request:
                named = f"{params['eventName']}: " * (params["eventName"] != "message")
                self._streamed(request, False, named + params["data"])
            case "webSocketCreated":
                sent = {"method": "GET", "url": params["url"], "headers": {}}
                begun = {"request": sent, "type": "websocket", "wallTime": time.time()}
                # This event alone has no time on the browser's clock, which is this machine's.
                self._begin(channel, None, params | begun | {"timestamp": time.monotonic()})
            case _ if request and name.startswith("webSocket"):
                self._on_socket_event(request, name, params, page_url)
        return request

    def _on_socket_event(self, request: Request, name: str, params: Json, page_url: str) -> None:
        match name:
            case "webSocketWillSendHandshakeRequest":
                request.headers, request.began = params["request"]["headers"], params["timestamp"]
            case "webSocketHandshakeResponseReceived":
                self._respond(request, params["response"] | {"encodedDataLength": 0}, False)
            case "webSocketFrameSent" | "webSocketFrameReceived":
                data, is_text = params["response"]["payloadData"], params["response"]["opcode"] == 1
                text = (
                    data
                    if is_text
                    else f"({len(data.rstrip('=')) * 3 // 4} bytes that are not text)"
                )
                self._streamed(request, name == "webSocketFrameSent", text)
            case "webSocketFrameError":
                said = params["errorMessage"]
                code = re.search(r"net::ERR_\w+", said)
                cause = code[0] if code else said.removeprefix("Error during WebSocket ")[:200]
                self._fail(
                    request, params | {"errorText": cause or "the connection failed"}, page_url
                )
            case "webSocketClosed" if not request.finished:
                request.end(params["timestamp"], 0)

    def _streamed(self, request: Request, is_sent: bool, text: str) -> None:
        request.message_count += 1
        # Only the first ones weigh, since each later one takes the place of another.
        is_more = len(request.messages) < _MOST_MESSAGES
        self.chain(request.chain.id, _MESSAGE_CHARACTERS * is_more)
        kept = self._journal.mask(text[: 4 * _MESSAGE_CHARACTERS])[:_MESSAGE_CHARACTERS]
        request.messages = [
            *request.messages[1 - _MOST_MESSAGES :],
            Streamed(is_sent, kept, time.monotonic()),
        ]
        request.has_talked_alone |= (
            not (is_sent or self._journal.in_step) and request.message_count > 2
        )

    def _begin(self, channel: Channel, before: Request | None, params: Json) -> Request:
        if before and (redirect := params.get("redirectResponse")):
            self._respond(before, redirect, params["redirectHasExtraInfo"])
            before.end(params["timestamp"], 0)
        elif before:
            return before  # Both a worker and its page tell of the worker's script.
        sent = params["request"]
        body, url = _body_of(sent), sent["url"][:_MOST_URL_CHARACTERS]
        chain = self.chain(params["requestId"], len(url) + len(body or b"") + _weight(sent))
        request = Request(
            next(self._ids),
            chain,
            channel,
            sent["method"],
            url,
            params.get("type", "other").lower(),
            sent["headers"],
            body,
            params["wallTime"],
            params["timestamp"],
        )
        request.is_periodic = self._keeps_a_beat(request)
        chain.hops.append(request)
        return request

    def _keeps_a_beat(self, request: Request) -> bool:
        """An agent's steps can be regular too, so a beat must have been heard outside of one."""
        key = request.type, request.method, request.url.partition("?")[0]
        earlier = self._beats.get(key, [])
        _remember(self._beats, key, [*earlier[-2:], (request.began, self._journal.in_step)])
        if len(earlier) < 2 or all(in_step for _, in_step in earlier):
            return False
        last, before = request.began - earlier[-1][0], earlier[-1][0] - earlier[-2][0]
        return abs(last - before) <= _BEAT_JITTER * before

    def _respond(self, request: Request, response: Json, on_wire: bool) -> None:
        kept = ("status", "statusText", "headers", "mimeType", "protocol")
        request.response = {key: response[key] for key in kept if key in response}
        request.on_wire, request.size = on_wire, response["encodedDataLength"]
        self.chain(request.chain.id, _weight(response))

    def _fail(self, request: Request, params: Json, page_url: str) -> None:
        request.end(params["timestamp"], 0)
        if cors := params.get("corsErrorStatus"):
            request.failure = f"blocked by CORS ({cors['corsError']})"
        elif blocked := params.get("blockedReason"):
            request.failure = f"blocked by {_BLOCKERS.get(blocked, blocked)}"
        elif params["errorText"] == _PROXY_FAILED:
            told = self._told_by_proxy(request.url)
            request.failure = told.get("cause", "the proxy did not connect")
            request.blocked = told.get("blocked", False)
        elif request.response.get("status", 0) < 400:
            request.failure = explain(params["errorText"])
        if request.failure not in ("", CANCELLED):
            self._report(request, request.failure, page_url)

    def _told_by_proxy(self, url: str) -> Json:
        with contextlib.suppress(ValueError):
            parts = urlsplit(url)
            port = parts.port or (443 if parts.scheme in ("https", "wss") else 80)
            return self._proxy_failures.get((canonical_host(parts.hostname or ""), port), {})
        return {}

    def _report(self, request: Request, reason: str, page_url: str) -> None:
        if request.type not in _WORTH_REPORTING and not request.blocked:
            return
        url = self._journal.mask(request.url)[:2000]
        self._journal.add(
            event_pb2.EVENT_KIND_REQUEST_FAILED,
            f"request {request.id} failed: {inline(request.method, 20)} "
            f"{inline(brief_url(url, page_url), 120)}, {reason}",
            key=failure_key(request),
            id=request.id,
            method=request.method,
            url=url,
            reason=reason,
        )


def failure_key(request: Request) -> object:
    """A poll that fails again and again is one event."""
    return "failed", request.method, request.url.partition("?")[0]
