"""The reply to Inspect: what the session's pages have logged and requested."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from browserd.v1.inspect_pb2 import ConsoleMessage, InspectRequest, InspectResponse, NetworkRequest

from ..errors import BadRequest
from .grammar import count, inline
from .shared import Shared
from .snapshot import DEFAULT_BYTES

Entry = TypeVar("Entry")


def inspect(shared: Shared, request: InspectRequest) -> InspectResponse:
    mask = shared.secrets.mask
    reply = InspectResponse()
    match request.WhichOneof("subject"):
        case "console":
            messages = list(shared.console.messages)
            for message in messages:
                message.text, message.source = mask(message.text), mask(message.source)
            lines = _newest(messages, _console_line)
            reply.console.extend(messages[len(messages) - len(lines) :])
            reply.omitted = shared.console.dropped + len(messages) - len(lines)
        case "network":
            requests = list(shared.network.requests.values())
            for one in requests:
                one.url = mask(one.url)
            lines = _newest(requests, _network_line)
            reply.network.extend(requests[len(requests) - len(lines) :])
            reply.omitted = shared.network.dropped + len(requests) - len(lines)
        case _:
            raise BadRequest(problem="the request names nothing to inspect")
    cut = [f"… {count(reply.omitted, 'older line')} left out"] if reply.omitted else []
    reply.text = "\n".join(cut + lines) or "(nothing recorded)"
    return reply


def _newest(entries: Sequence[Entry], line_of: Callable[[Entry], str]) -> list[str]:
    lines: list[str] = []
    room = DEFAULT_BYTES - 50
    for line in map(line_of, reversed(entries)):
        room -= len(line.encode()) + 1
        if room < 0:
            break
        lines.append(line)
    return lines[::-1]


def _console_line(message: ConsoleMessage) -> str:
    repeats = f" (×{message.count})" if message.count > 1 else ""
    source = f" at {inline(message.source, 120)}" if message.source else ""
    return f"{message.level}: {inline(message.text, 500)}{repeats}{source}"


def _network_line(request: NetworkRequest) -> str:
    outcome = request.failure or request.status or ("done" if request.finished else "pending")
    return (
        f"{request.id} {inline(request.method, 20)} {inline(request.url)} {request.type}: {outcome}"
    )
