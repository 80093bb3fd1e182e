"""Says which requests a step has caused, and which of those are not over."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from .request_log import Request

# The page's own hook follows its scripts' requests, since it knows what each one leads to.
_SCRIPTED = frozenset({"fetch", "xhr"})
_PICTURES = frozenset({"image", "font"})
_STREAMS = frozenset({"websocket", "eventsource"})
_READS = frozenset({"GET", "HEAD", "OPTIONS"})
_BEACONS = frozenset({"ping", "cspviolationreport"})
_PICTURE_SECONDS = 2
_FIRST_MESSAGE_SECONDS = 1
_NEXT_MESSAGE_SECONDS = 0.5


@dataclass(frozen=True)
class Open:
    request: Request
    # This is when, on the monotonic clock, it stops being worth a wait.
    until: float
    # Whether it is still to be named once that time has passed.
    is_owed: bool = True


def _open_stream(stream: Request, since: float) -> Open | None:
    """A stream counts from when the step opens it or sends on it, while its messages come."""
    heard = [one.at for one in stream.messages if not one.sent]
    asked = [stream.seen_at, *(one.at for one in stream.messages if one.sent)][-1]
    if asked >= since and not (heard and heard[-1] >= asked):
        return Open(stream, asked + _FIRST_MESSAGE_SECONDS)
    was_talking = sum(since - 2 * _FIRST_MESSAGE_SECONDS < at < since for at in heard) > 1
    if heard and heard[-1] >= since and (asked >= since or not was_talking):
        is_ticker = was_talking and stream.has_talked_alone
        return None if is_ticker else Open(stream, heard[-1] + _NEXT_MESSAGE_SECONDS, False)
    return None


def still_open(requests: Iterable[Request], since: float) -> list[Open]:
    """Those that the page's hook cannot see: pictures, fonts, streams and workers' requests."""
    found: list[Open | None] = []
    for one in (one for one in requests if not one.finished):
        if one.type in _STREAMS:
            found.append(_open_stream(one, since))
        elif one.seen_at < since or one.is_periodic:
            continue
        elif one.type in _PICTURES:
            found.append(Open(one, since + _PICTURE_SECONDS))
        elif one.type in _SCRIPTED and one.is_workers:
            found.append(Open(one, float("inf")))
    now = time.monotonic()
    return [one for one in found if one and (one.is_owed or one.until > now)]


def writes(requests: Iterable[Request], since: float) -> list[Request]:
    return [
        one
        for one in requests
        if one.seen_at >= since
        and not (one.method in _READS or one.type in _BEACONS or one.is_periodic)
    ]
