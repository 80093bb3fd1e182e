"""Runs JavaScript in the page, through the broker."""

from browserd.v1.run_pb2 import RunRequest, RunResponse

from ..transport.connection import Broker
from ..transport.decoding import require_text
from .inputs import Script

_MAX_SCRIPT_SECONDS = 120


def text_of(script: Script) -> str:
    return require_text(script.source, script.name, "Nothing was run.")


def run_javascript(broker: Broker, request: RunRequest) -> RunResponse:
    """Runs the request, and returns the pieces of the broker's stream as one reply."""
    pieces = list(broker.stream(broker.browser.Run, request, _MAX_SCRIPT_SECONDS))
    return RunResponse(
        json="".join(piece.json for piece in pieces),
        events=[event for piece in pieces for event in piece.events],
    )
