"""Says which requests a step has caused, and which of those are not over."""

import time
from collections.abc import Container, Iterable
from dataclasses import dataclass

from .request_log import SCRIPTED_TYPES, Request

_PICTURE_TYPES = frozenset({"image", "font"})
_STREAM_TYPES = frozenset({"websocket", "eventsource"})
_READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_BEACON_TYPES = frozenset({"ping", "cspviolationreport"})
_PICTURE_SECONDS = 2
_FIRST_MESSAGE_SECONDS = 1
_NEXT_MESSAGE_SECONDS = 0.5
# A stream that had several messages in this long before a step was already active.
_RECENT_SECONDS = 2


@dataclass(frozen=True)
class OpenRequest:
    request: Request
    # The step stops waiting for the request at this time, on the monotonic clock.
    until: float
    # Whether the reply still names the request as pending once that time has passed.
    reports_when_overdue: bool = True


def _open_stream(stream: Request, since: float) -> OpenRequest | None:
    """Returns how long to wait for a stream, or None if the step did not cause its traffic.

    If the step sent on the stream, it waits briefly for a first answer. After that it waits for as
    long as messages keep coming, unless the stream was already active by itself.
    """
    was_sent_on, last = stream.sent_at >= since, max(stream.received_at, default=0)
    if was_sent_on and last < stream.sent_at:
        return OpenRequest(stream, stream.sent_at + _FIRST_MESSAGE_SECONDS)
    was_active = sum(since - _RECENT_SECONDS < at < since for at in stream.received_at) > 1
    # An active stream still counts if this step sent on it and it has no background traffic, since
    # its earlier messages may have answered the previous step.
    if last < since or (was_active and (stream.has_background_messages or not was_sent_on)):
        return None
    return OpenRequest(stream, last + _NEXT_MESSAGE_SECONDS, reports_when_overdue=False)


def _is_streamed(request: Request) -> bool:
    """Returns whether the response is a stream.

    A response of no stated length may go on for as long as its server likes.
    """
    if request.type not in SCRIPTED_TYPES or not request.response or request.status == 204:
        return request.type in _STREAM_TYPES
    return all(name.lower() != "content-length" for name in request.response.get("headers", {}))


def unfinished(
    requests: Iterable[Request], since: float, hooked: Container[str]
) -> list[OpenRequest]:
    """Returns the requests of a step that began at `since` which are not over.

    `hooked` has the ids of the frames in which our script follows fetch and XHR requests. Those are
    left out unless they stream, since the script can tell a step's request from background polling,
    and network events cannot.
    """
    found: list[OpenRequest | None] = []
    for request in requests:
        if request.finished or request.is_periodic or request.is_withheld:
            continue
        if _is_streamed(request):
            found.append(_open_stream(request, since))
        elif request.seen_at < since:
            continue
        elif request.type in _PICTURE_TYPES:
            found.append(OpenRequest(request, since + _PICTURE_SECONDS))
        elif request.type in SCRIPTED_TYPES and request.frame_id not in hooked:
            found.append(OpenRequest(request, float("inf")))
    now = time.monotonic()
    return [item for item in found if item and (item.reports_when_overdue or item.until > now)]


def wait_only_for_approval(requests: Iterable[Request], since: float) -> bool:
    """Returns whether scripts have requests open since that time, and all of those are held."""
    scripted = [
        request
        for request in requests
        if request.seen_at >= since
        and request.type in SCRIPTED_TYPES
        and not (request.finished or request.is_periodic)
    ]
    return bool(scripted) and all(request.is_withheld for request in scripted)


def writes(requests: Iterable[Request], since: float, withheld: bool = False) -> list[Request]:
    """Returns the requests since that time that may have changed something on a server.

    With `withheld`, it returns those that the gate on writes has kept from doing so.
    """
    return [
        request
        for request in requests
        if request.seen_at >= since
        and request.is_withheld == withheld
        and not (
            request.method in _READ_METHODS or request.type in _BEACON_TYPES or request.is_periodic
        )
    ]
