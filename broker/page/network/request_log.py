"""What the session's pages and workers have requested, and how it went."""

import base64
import contextlib
import itertools
import re
import time
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

from browserd.v1 import event_pb2

from ...cdp.connection import Channel, Json
from ...policy import canonical_host
from ..reporting.grammar import inline
from ..reporting.journal import Journal
from ..storage.web_storage import origin_of, split_origin

Key = TypeVar("Key")
Value = TypeVar("Value")

_LOGIN_HINT = "the server asks for an HTTP login; give it with `session emulate --auth`"
_MAX_REQUESTS = 1000
_MAX_BYTES = 16 << 20
_MAX_URL_CHARACTERS = 16_000
_MAX_MESSAGES = 200
_PERIOD_TOLERANCE = 0.25
_MAX_MESSAGE_CHARACTERS = 2000
# A missing image or font is seldom why a step did not work.
_WORTH_REPORTING = frozenset(
    {"document", "fetch", "xhr", "script", "stylesheet", "eventsource", "websocket"}
)
SCRIPTED_TYPES = frozenset({"fetch", "xhr"})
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
# This is all that the browser says of a connection that the keeper's proxy did not make.
_PROXY_FAILED = "net::ERR_SOCKS_CONNECTION_FAILED"
_BLOCKERS = {"csp": "CSP", "inspector": "a route"}


def explain(error_text: str) -> str:
    """Returns one of Chromium's network errors in plain words, if it is a known one."""
    if error_text.startswith("net::ERR_CERT_"):
        ways = "a session that is started with --trust-ca FILE or --insecure can accept it"
        return f"its certificate is not trusted ({error_text}); {ways}"
    return _CAUSES.get(error_text, error_text)


def brief_url(url: str, page_url: str) -> str:
    """Returns the URL without its origin, if that is the page's."""
    origin, rest = split_origin(url)
    return rest if rest and origin == origin_of(page_url) else url


@dataclass
class Chain:
    """A request and its redirects, which CDP knows by one id."""

    id: str
    hops: list["Request"] = field(default_factory=list)
    # These are the headers that went over the wire, cookies included. The browser reports them
    # apart from the hops, early or late.
    wire_requests: list[Json] = field(default_factory=list)
    wire_responses: list[Json] = field(default_factory=list)
    # Whether a route answered it. `weight` is roughly how many bytes the log holds for it.
    mocked: bool = False
    weight: int = 0
    # This says why the gate on writes has not sent the last hop, if it has not.
    withheld: str = ""


class Streamed(NamedTuple):
    """A message of a WebSocket or an event stream."""

    sent: bool
    text: str


@dataclass
class Request:
    """One hop of a chain of redirects. Nothing in it is masked."""

    id: int
    chain: Chain
    # This CDP session can give the response's body.
    channel: Channel
    method: str
    url: str
    type: str
    headers: dict[str, str]
    # This is None if the request has a body that the browser did not give.
    body: bytes | None
    # These are the start time in seconds: since 1970, and on the browser's own clock.
    started: float
    began: float
    response: Json = field(default_factory=dict)
    # Whether the browser reports wire headers for this hop. It does not for a cache hit.
    on_wire: bool = True
    failure: str = ""
    # This is the browser's own name for the failure, such as `net::ERR_NAME_NOT_RESOLVED`.
    error_text: str = ""
    # Whether the network policy refused it.
    blocked: bool = False
    finished: bool = False
    size: float = 0
    duration_ms: float = 0
    # These are the latest messages of a stream. `message_count` counts them all.
    messages: list[Streamed] = field(default_factory=list)
    message_count: int = 0
    # This is when the broker heard of it, on the monotonic clock.
    seen_at: float = field(default_factory=time.monotonic)
    # A worker's request has no frame.
    frame_id: str = ""
    # These are when the page last sent on it, and when its latest messages or chunks came.
    sent_at: float = field(default_factory=time.monotonic)
    received_at: deque[float] = field(default_factory=lambda: deque(maxlen=_MAX_MESSAGES))
    # Whether the page asks for this address by itself, at a steady rate.
    is_periodic: bool = False
    # Whether our hook saw it come from work that the current step did not start.
    is_unprompted: bool = False
    # Whether its messages have kept coming with no step under way.
    has_background_messages: bool = False

    def _wire_details(self, details: list[Json]) -> Json:
        """Returns this hop's entry in one of the chain's lists of wire headers, or {}."""
        index = sum(hop.on_wire for hop in self.chain.hops if hop.id < self.id)
        return details[index] if self.on_wire and index < len(details) else {}

    @property
    def status(self) -> int:
        """The HTTP status, even of a response that CORS kept from the page, or 0."""
        wire = self._wire_details(self.chain.wire_responses)
        return int(self.response.get("status") or wire.get("statusCode", 0))

    @property
    def is_last(self) -> bool:
        return self is self.chain.hops[-1]

    @property
    def is_withheld(self) -> bool:
        """Whether the gate on writes holds it, or has failed it."""
        return bool(self.chain.withheld) and self.is_last

    def sent_headers(self) -> list[tuple[str, str]]:
        return _pairs(self._wire_details(self.chain.wire_requests).get("headers") or self.headers)

    def received_headers(self) -> list[tuple[str, str]]:
        wire = self._wire_details(self.chain.wire_responses)
        # After a 304 the page sees the cached response, so that response's headers are used.
        details = wire if wire.get("statusCode") == self.status else self.response
        return _pairs(details.get("headers", {}))

    @property
    def asks_for_login(self) -> bool:
        """Whether its last answer was a demand for an HTTP login."""
        wire = self.chain.wire_responses[-1] if self.chain.wire_responses else {}
        return wire.get("statusCode") == 401 and _asks_for_a_login(wire["headers"])

    def end(self, timestamp: float, size: float) -> None:
        self.finished, self.size = True, max(size, self.size)
        self.duration_ms = round(max(0, timestamp - self.began) * 1000, 1)


def _pairs(headers: dict[str, str]) -> list[tuple[str, str]]:
    """Returns (name, value) pairs. CDP joins the values of a repeated header with newlines."""
    return [(name, line) for name, value in headers.items() for line in value.split("\n")]


def _body_of(sent: Json) -> bytes | None:
    """Returns a request's body, or None if the browser did not give all of it."""
    entries = sent.get("postDataEntries", [])
    if sent.get("hasPostData") and not (entries and all("bytes" in entry for entry in entries)):
        return None
    return b"".join(base64.b64decode(entry["bytes"]) for entry in entries)


def _asks_for_a_login(headers: dict[str, str]) -> bool:
    challenges = (value for name, value in headers.items() if name.lower() == "www-authenticate")
    return any(re.match(r"(?i)basic|digest|ntlm|negotiate", value) for value in challenges)


def _header_bytes(details: Json) -> int:
    return sum(map(len, details.get("headers", {}).values()))


def _remember(cache: dict[Key, Value], key: Key, value: Value) -> None:
    """Stores the value as the newest, and drops the oldest if there are too many."""
    cache.pop(key, None)
    cache[key] = value
    if len(cache) > _MAX_REQUESTS:
        del cache[next(iter(cache))]


class Network:
    """The log of a session's latest requests, built from CDP's Network events."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._ids = itertools.count(1)
        self._chains: dict[str, Chain] = {}
        self._weight = 0
        self.dropped = 0
        # This has the last few times of each type, method and address, and whether each was during
        # a step.
        self._request_times: dict[tuple[str, str, str], list[tuple[float, bool]]] = {}
        # This has the proxy's last failure for each host and port.
        self._proxy_failures: dict[tuple[str, int], Json] = {}
        # These are the URLs that `expect_unprompted` was given, until their requests begin.
        self._unprompted: dict[str, bool] = {}

    def expect_unprompted(self, url: str) -> None:
        """Notes that the next request for this URL is the page's own doing."""
        _remember(self._unprompted, url.partition("#")[0][:_MAX_URL_CHARACTERS], True)

    def on_proxy_event(self, _: str, params: Json) -> None:
        """Remembers why the proxy did not make a connection.

        That is reported only if a page's request fails by it, since the browser makes requests of
        its own too.
        """
        _remember(self._proxy_failures, (params["host"], params["port"]), params)

    def all(self) -> list[Request]:
        hops = (hop for chain in self._chains.values() for hop in chain.hops)
        return sorted(hops, key=lambda hop: hop.id)

    def last_of(self, url: str) -> Request | None:
        """Returns the most recent request for this URL."""
        hops = (hop for chain in reversed(self._chains.values()) for hop in chain.hops)
        return next((hop for hop in hops if hop.url == url), None)

    def latest(self, cdp_id: str) -> Request | None:
        """Returns the last hop of the chain with this id."""
        chain = self._chains.get(cdp_id)
        return chain.hops[-1] if chain and chain.hops else None

    def chain(self, cdp_id: str, weight: int = 0) -> Chain:
        """Finds or makes the chain with this id, and drops old ones to stay within the limits.

        `weight` is how many bytes are about to be added to it.
        """
        chain = self._chains[cdp_id] = self._chains.get(cdp_id) or Chain(cdp_id)
        chain.weight += weight
        self._weight += weight
        while len(self._chains) > _MAX_REQUESTS or self._weight > _MAX_BYTES:
            oldest = self._chains.pop(next(iter(self._chains)))
            self._weight -= oldest.weight
            self.dropped += len(oldest.hops)
        return chain

    def on_event(
        self, channel: Channel, name: str, params: Json, page_url: str, is_page: bool = False
    ) -> Request | None:
        """Records a Network event, and returns the request that it is about.

        `is_page` says that the request is for a tab's document.
        """
        cdp_id = params.get("requestId", "")
        request = self.latest(cdp_id)
        match name:
            case "requestWillBeSent":
                return self._begin(channel, request, params)
            case "requestWillBeSentExtraInfo":
                wire = {"headers": params["headers"]}
                self.chain(cdp_id, _header_bytes(wire)).wire_requests.append(wire)
            case "responseReceivedExtraInfo":
                wire = {"headers": params["headers"], "statusCode": params["statusCode"]}
                self.chain(cdp_id, _header_bytes(wire)).wire_responses.append(wire)
                if params["statusCode"] == 401 and _asks_for_a_login(params["headers"]):
                    self._journal.add(event_pb2.EVENT_KIND_HINT, _LOGIN_HINT)
            case "responseReceived" if request:
                request.channel = channel
                self._respond(request, params["response"], params["hasExtraInfo"])
                if request.status >= 400 and not is_page:
                    self._report(request, f"status {request.status}", page_url)
            case "dataReceived" if request and request.type in SCRIPTED_TYPES:
                self._received(request)
            case "loadingFinished" if request:
                request.end(params["timestamp"], params["encodedDataLength"])
            case "loadingFailed" if request:
                self._fail(request, params, page_url)
            case "eventSourceMessageReceived" if request:
                named = "" if params["eventName"] == "message" else f"{params['eventName']}: "
                self._add_message(request, False, named + params["data"])
            case "webSocketCreated":
                sent = {"method": "GET", "url": params["url"], "headers": {}}
                begun = {"request": sent, "type": "websocket", "wallTime": time.time()}
                # This event alone has no time on the browser's clock, which is this machine's.
                self._begin(channel, None, params | begun | {"timestamp": time.monotonic()})
            case _ if request and name.startswith("webSocket"):
                self._on_socket_event(request, name, params, page_url)
        return request

    def _on_socket_event(self, request: Request, name: str, params: Json, page_url: str) -> None:
        """Records a WebSocket's handshake, message, error or close."""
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
                self._add_message(request, name == "webSocketFrameSent", text)
            case "webSocketFrameError":
                error_message = params["errorMessage"]
                code = re.search(r"net::ERR_\w+", error_message)
                cause = (
                    code[0] if code else error_message.removeprefix("Error during WebSocket ")[:200]
                )
                self._fail(
                    request, params | {"errorText": cause or "the connection failed"}, page_url
                )
            case "webSocketClosed" if not request.finished:
                request.end(params["timestamp"], 0)

    def _add_message(self, request: Request, is_sent: bool, text: str) -> None:
        """Keeps a stream's message, masked and cut short, and notes when it was sent or came."""
        request.message_count += 1
        # Only the first messages add to the size, since each later one replaces another.
        is_growing = len(request.messages) < _MAX_MESSAGES
        self.chain(request.chain.id, _MAX_MESSAGE_CHARACTERS if is_growing else 0)
        kept = self._journal.mask(text[: 4 * _MAX_MESSAGE_CHARACTERS])[:_MAX_MESSAGE_CHARACTERS]
        request.messages = [*request.messages[1 - _MAX_MESSAGES :], Streamed(is_sent, kept)]
        if is_sent:
            request.sent_at = time.monotonic()
        else:
            self._received(request)

    def _received(self, request: Request) -> None:
        """Records that a message or a chunk came, and whether they keep coming between steps."""
        request.received_at.append(time.monotonic())
        request.has_background_messages |= (
            not self._journal.in_step and len(request.received_at) > 2
        )

    def _begin(self, channel: Channel, before: Request | None, params: Json) -> Request:
        """Records a new request, and ends the hop that redirected to it."""
        if before and (redirect := params.get("redirectResponse")):
            self._respond(before, redirect, params["redirectHasExtraInfo"])
            before.end(params["timestamp"], 0)
        elif before:
            return before  # Both a worker and its page tell of the worker's script.
        sent = params["request"]
        body, url = _body_of(sent), sent["url"][:_MAX_URL_CHARACTERS]
        chain = self.chain(params["requestId"], len(url) + len(body or b"") + _header_bytes(sent))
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
            frame_id=params.get("frameId", ""),
        )
        request.is_periodic = self._is_periodic(request)
        request.is_unprompted = self._unprompted.pop(url, False)
        chain.hops.append(request)
        return request

    def _is_periodic(self, request: Request) -> bool:
        """Records the request's time, and returns whether the page repeats it at a steady rate.

        An agent's steps can be regular too, so one of the requests must have come outside a step.
        """
        key = request.type, request.method, request.url.partition("?")[0]
        earlier = self._request_times.get(key, [])
        _remember(self._request_times, key, [*earlier[-2:], (request.began, self._journal.in_step)])
        if len(earlier) < 2 or all(in_step for _, in_step in earlier):
            return False
        last, before = request.began - earlier[-1][0], earlier[-1][0] - earlier[-2][0]
        return abs(last - before) <= _PERIOD_TOLERANCE * before

    def _respond(self, request: Request, response: Json, on_wire: bool) -> None:
        """Stores a response's status and headers. `on_wire` is False if it came from a cache."""
        kept = ("status", "statusText", "headers", "mimeType", "protocol", "timing")
        request.response = {key: response[key] for key in kept if key in response}
        request.on_wire, request.size = on_wire, response["encodedDataLength"]
        self.chain(request.chain.id, _header_bytes(response))

    def _fail(self, request: Request, params: Json, page_url: str) -> None:
        """Ends a failed request with its cause, and reports it unless it was merely cancelled."""
        request.end(params["timestamp"], 0)
        request.error_text = params["errorText"]
        if request.is_withheld:
            # The gate's own event reports it.
            request.failure = request.chain.withheld
            return
        if cors := params.get("corsErrorStatus"):
            request.failure = f"blocked by CORS ({cors['corsError']})"
        elif blocked := params.get("blockedReason"):
            request.failure = f"blocked by {_BLOCKERS.get(blocked, blocked)}"
        elif params["errorText"] == _PROXY_FAILED:
            details = self._proxy_failure_for(request.url)
            request.failure = details.get("cause", "the proxy did not connect")
            request.blocked = details.get("blocked", False)
        elif request.response.get("status", 0) < 400:
            request.failure = explain(params["errorText"])
        if request.failure not in ("", CANCELLED):
            self._report(request, request.failure, page_url)

    def _proxy_failure_for(self, url: str) -> Json:
        """Returns the proxy's last failure for the URL's host and port, or {}."""
        with contextlib.suppress(ValueError):
            parts = urlsplit(url)
            port = parts.port or (443 if parts.scheme in ("https", "wss") else 80)
            return self._proxy_failures.get((canonical_host(parts.hostname or ""), port), {})
        return {}

    def _report(self, request: Request, reason: str, page_url: str) -> None:
        """Adds a failed request to the journal, if it is of a type that matters."""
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
    """Returns the journal key of a failure, so that a poll that keeps failing is one event."""
    return "failed", request.method, request.url.partition("?")[0]
