"""Fetches the record of a session's steps."""

import json

from browserd.v1.trace_pb2 import GetTraceRequest
from browserd.v1.trace_pb2_grpc import TraceServiceStub

from ..transport.connection import connect
from ..transport.invocation import Invocation
from .values import require_name


def fetch(invocation: Invocation, start_state: bool = False) -> bytes:
    """Returns the trace as JSON Lines, or with `start_state`, the logins with which it began."""
    broker = connect(invocation, start=True)
    request = GetTraceRequest(
        session=require_name(invocation.session), start_state=start_state, with_read=True
    )
    pieces = broker.stream(TraceServiceStub(broker.channel).GetTrace, request)
    return b"".join(piece.data for piece in pieces)


def lines(invocation: Invocation) -> list[str]:
    return fetch(invocation).decode().split("\n")[:-1]


def brief(invocation: Invocation) -> str:
    """Returns one line for each step, with its number, success and outcome."""
    # The first line is the trace's header.
    steps = map(json.loads, lines(invocation)[1:])
    return "\n".join(
        f"{step['step']} {'ok' if step['ok'] else 'failed'} {step['outcome']}"
        for step in steps
        if step["kind"] == "step"
    )
