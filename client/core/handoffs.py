"""The operation `handoff`, which waits for a person for as long as it takes, across brokers."""

import contextlib
import dataclasses
import secrets
import time
from collections.abc import Callable, Generator

from browserd.v1.view_pb2 import HandoffResponse, StreamHandoffRequest, StreamHandoffResponse
from browserd.v1.view_pb2_grpc import ViewServiceStub

from ..transport.connection import Broker, connect
from ..transport.errors import BROKER_IS_AWAY, FLEET_IS_BUSY, Failure
from ..transport.invocation import Invocation
from . import live_view
from .lifecycle import broker_of_session

_DEFAULT_MS = 600_000
# After the person's time is up, the broker may need this long to wake the session and read it.
_READING_MS = 60_000
_RETRY_SECONDS = 0.5


def handoff(
    invocation: Invocation, reason: str, show_url: Callable[[str], None]
) -> HandoffResponse:
    """Waits for a person. Once it has begun, `show_url` gets its link, which holds a secret."""
    request = StreamHandoffRequest(
        session=invocation.session,
        reason=reason,
        id=secrets.token_hex(8),
        timeout_ms=invocation.timeout_ms or _DEFAULT_MS,
    )
    ends_at = time.monotonic() + request.timeout_ms / 1000
    invocation = dataclasses.replace(invocation, timeout_ms=request.timeout_ms + _READING_MS)
    broker = broker_of_session(invocation)
    # A broker that someone else runs, as systemd may, is theirs to start again.
    may_start = not broker.remote and broker.status().on_demand
    with contextlib.closing(_replies(broker, request)) as replies:
        next(replies)
        show_url(live_view.link_for(invocation, request.id))
        try:
            done = next(replies)
        except Failure as failure:
            done = _resume(invocation, request, failure, may_start, ends_at)
    return HandoffResponse(answer=done.answer, result=done.result)


def _replies(
    broker: Broker, request: StreamHandoffRequest
) -> Generator[StreamHandoffResponse, None, None]:
    """Yields the hand-off's two replies. Closing it gives the hand-off up."""
    yield from broker.stream(ViewServiceStub(broker.channel).StreamHandoff, request)


def _resume(
    invocation: Invocation,
    request: StreamHandoffRequest,
    failure: Failure,
    may_start: bool,
    ends_at: float,
) -> StreamHandoffResponse:
    """Goes on waiting on the next broker if `failure` says that the last went away, or raises."""
    request.resume = True
    while failure.reason in (*BROKER_IS_AWAY, *FLEET_IS_BUSY) and time.monotonic() < ends_at:
        time.sleep(_RETRY_SECONDS)
        invocation.raise_if_cancelled()
        request.timeout_ms = max(1, round((ends_at - time.monotonic()) * 1000))
        try:
            *_, done = _replies(connect(invocation, start=may_start), request)
            return done
        except Failure as later:
            failure = later
    raise failure
