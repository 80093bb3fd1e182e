"""What the session's pages have requested, and how it went."""

import itertools
from urllib.parse import urlsplit

from browserd.v1 import event_pb2
from browserd.v1.inspect_pb2 import NetworkRequest

from ..cdp.connection import Json
from .grammar import inline
from .journal import Journal

_MOST_REQUESTS = 1000
_MOST_URL_CHARACTERS = 2000
# A missing image or font is seldom why a step did not work.
_WORTH_REPORTING = frozenset({"document", "fetch", "xhr", "script", "stylesheet", "eventsource"})
CANCELLED = "cancelled"
_CAUSES = {
    "net::ERR_ABORTED": CANCELLED,
    "net::ERR_CONNECTION_REFUSED": "connection refused",
    "net::ERR_CONNECTION_RESET": "connection reset",
    "net::ERR_EMPTY_RESPONSE": "the server closed the connection",
    "net::ERR_INTERNET_DISCONNECTED": "offline",
    "net::ERR_NAME_NOT_RESOLVED": "host not found",
    "net::ERR_UNSAFE_PORT": "browsers do not connect to that port",
}


def explain(error_text: str) -> str:
    return _CAUSES.get(error_text, error_text)


def brief_url(url: str, page_url: str) -> str:
    """Without its origin, if that is the page's."""
    scheme, host = urlsplit(page_url)[:2] if page_url.startswith("http") else ("", "")
    origin = f"{scheme}://{host}"
    return url.removeprefix(origin) if url.startswith(f"{origin}/") else url


class Network:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._ids = itertools.count(1)
        self.requests: dict[str, NetworkRequest] = {}
        self.dropped = 0

    def begin(self, params: Json) -> NetworkRequest:
        """A redirect keeps its request's entry, under the new URL."""
        request = self.requests.get(params["requestId"]) or NetworkRequest(id=next(self._ids))
        request.method = params["request"]["method"]
        request.url = params["request"]["url"][:_MOST_URL_CHARACTERS]
        request.type = params.get("type", "other").lower()
        self.requests[params["requestId"]] = request
        if len(self.requests) > _MOST_REQUESTS:
            del self.requests[next(iter(self.requests))]
            self.dropped += 1
        return request

    def respond(self, params: Json, page_url: str, is_page: bool) -> None:
        if request := self.requests.get(params["requestId"]):
            request.status = params["response"]["status"]
            if request.status >= 400 and not is_page:
                self._report(request, f"status {request.status}", page_url)

    def finish(self, params: Json) -> None:
        if request := self.requests.get(params["requestId"]):
            request.finished = True

    def fail(self, params: Json, page_url: str) -> None:
        request = self.requests.get(params["requestId"])
        if not request:
            return
        request.finished = True
        if cors := params.get("corsErrorStatus"):
            request.failure = f"blocked by CORS ({cors['corsError']})"
        elif blocked := params.get("blockedReason"):
            request.failure = f"blocked by {'CSP' if blocked == 'csp' else blocked}"
        elif request.status < 400:
            request.failure = explain(params["errorText"])
        if request.failure not in ("", CANCELLED):
            self._report(request, request.failure, page_url)

    def _report(self, request: NetworkRequest, reason: str, page_url: str) -> None:
        if request.type not in _WORTH_REPORTING:
            return
        where = inline(brief_url(self._journal.mask(request.url), page_url), 120)
        self._journal.add(
            event_pb2.EVENT_KIND_REQUEST_FAILED,
            f"request {request.id} failed: {inline(request.method, 20)} {where}, {reason}",
            key=failure_key(request),
            id=request.id,
            method=request.method,
            url=request.url,
            reason=reason,
        )


def failure_key(request: NetworkRequest) -> object:
    """A poll that fails again and again is one event."""
    return "failed", request.method, request.url.partition("?")[0]
