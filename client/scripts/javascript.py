"""Runs JavaScript in the page, through the broker."""

from browserd.v1.run_pb2 import RunRequest, RunResponse

from ..transport.connection import Broker
from ..transport.errors import Usage
from .inputs import Script

_LONGEST_SCRIPT_SECONDS = 120


def text_of(script: Script) -> str:
    try:
        return script.source.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Usage(
            f"{script.name} is not UTF-8, at line {line}. Nothing was run. Save it as UTF-8."
        ) from None


def run_javascript(broker: Broker, request: RunRequest) -> RunResponse:
    pieces = list(broker.stream(broker.browser.Run, request, _LONGEST_SCRIPT_SECONDS))
    return RunResponse(
        json="".join(piece.json for piece in pieces),
        events=[event for piece in pieces for event in piece.events],
    )
