"""Starts and ends a session, and keeps track of which `with` block must end it."""

from browserd.v1.session_pb2 import EndSessionRequest, StartSessionRequest, StartSessionResponse

from ..connection import connect, local_environment
from ..errors import Failure
from .calling import Call
from .errors import NoSuchSession, error_of

_START_ATTEMPTS = 3
_BROKER_LEAVING = ("NO_BROKER", "BROKER_STOPPING", "BROKER_LOST")


def start(call: Call) -> StartSessionResponse:
    """Launch the browser, or attach to the one that has the name and leave its page as it is."""
    request = StartSessionRequest(environment=local_environment(call.invocation))
    request.MergeFrom(call.handle._start)
    attempts_left = _START_ATTEMPTS
    while True:
        attempts_left -= 1
        try:
            broker = connect(call.invocation, start=True)
            return broker.call(broker.browser.StartSession, request)
        except Failure as failure:
            # An idle broker may have been on its way out. A second start at worst attaches.
            if not (failure.reason in _BROKER_LEAVING and attempts_left):
                raise


def end(call: Call) -> None:
    """Close the browser and delete its data, whoever started it. A profile is kept."""
    broker = call.broker()
    broker.call(broker.browser.EndSession, EndSessionRequest(session=call.handle.name))
    # Whatever has the name from now on is not theirs.
    call.handle._blocks[:] = [False] * len(call.handle._blocks)


def enter(call: Call) -> None:
    reply = start(call)
    call.handle.events.extend(reply.events)
    call.handle._blocks.append(not reply.attached)


def leave(call: Call) -> None:
    try:
        if call.handle._blocks.pop():
            end(call)
    except Failure as failure:
        if not isinstance(error_of(failure), NoSuchSession):
            raise
