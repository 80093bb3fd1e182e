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
    # The open `with` blocks must not end a later session of the same name.
    call.handle._blocks[:] = [False] * len(call.handle._blocks)


def enter(call: Call) -> None:
    """Starts the session or attaches for a `with` block, and records which it did."""
    reply = start(call)
    call.handle.events.extend(reply.events)
    call.handle._blocks.append(not reply.attached)


def leave(call: Call) -> None:
    """Ends the session at the end of a `with` block, if that block started it."""
    try:
        if call.handle._blocks.pop():
            end(call)
    except Failure as failure:
        if not isinstance(error_of(failure), NoSuchSession):
            raise
