"""The console."""

from browserd.v1.inspect_pb2 import ConsoleMessage, ConsoleQuery, InspectResponse

from ..errors import BadRequest
from ..page.reporting.console import Console
from ..page.reporting.grammar import inline
from .listing import Asking, fit

_LEVELS = ("debug", "log", "info", "warning", "error", "uncaught")


def inspect(console: Console, query: ConsoleQuery, asking: Asking) -> InspectResponse:
    levels = {"warning" if level == "warn" else level for level in map(str.lower, query.levels)}
    if levels - set(_LEVELS):
        raise BadRequest(problem=f"a level must be one of {', '.join(_LEVELS)}")
    levels |= {"uncaught"} if "error" in levels else set()
    scrub = asking.secrets.scrub_sent
    messages = [
        ConsoleMessage(level=level, text=scrub(text), source=scrub(source), count=count)
        for (level, text, source), count in console.messages.items()
        if level in levels or not levels
    ]

    def line(message: ConsoleMessage) -> str:
        repeats = f" (×{message.count})" if message.count > 1 else ""
        source = f" at {inline(message.source, 120)}" if message.source else ""
        return f"{message.level}: {inline(message.text, asking.budget // 12)}{repeats}{source}"

    reply = InspectResponse(dropped=console.dropped)
    reply.console.extend(fit(reply, asking, messages, line, "no messages"))
    return reply
