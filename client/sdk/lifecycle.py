"""Starts and ends a session, and keeps track of which `with` block must end it."""

from browserd.v1.session_pb2 import StartSessionResponse

from ..core import lifecycle
from ..core.public_errors import NoSuchSession, error_of
from ..transport.errors import Failure
from .calling import Call


def start(call: Call) -> StartSessionResponse:
    """Launch the browser, or attach to the one that has the name and leave its page as it is."""
    return lifecycle.start(call, call.handle._start)


def end(call: Call) -> None:
    """Close the browser and delete its data, whoever started it. A profile is kept."""
    lifecycle.end(call)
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
