"""The console."""

import asyncio
import contextlib
import itertools

from browserd.v1.inspect_pb2 import ConsoleMessage, ConsoleQuery, InspectResponse

from ..errors import BadRequest
from ..page.reporting.grammar import count, inline
from ..page.sources.console import Console, Message, first_own
from ..page.sources.places import Place
from .listing import Asking, fit

_LEVELS = ("debug", "log", "info", "warning", "error", "uncaught")
_MAPPING_SECONDS = 3
# No budget shows more.
_MOST_MAPPED = 200


async def inspect(console: Console, query: ConsoleQuery, asking: Asking) -> InspectResponse:
    levels = {"warning" if level == "warn" else level for level in map(str.lower, query.levels)}
    if levels - set(_LEVELS):
        raise BadRequest(problem=f"a level must be one of {', '.join(_LEVELS)}")
    levels |= {"uncaught"} if "error" in levels else set()
    mask = asking.mask_traffic
    await console.caught_up(_MAPPING_SECONDS / 6, with_values=True)
    chosen = {
        one: ConsoleMessage(
            level=one.level, text=mask(one.text), source=mask(one.source), count=one.count
        )
        for one in console.messages
        if one.level in levels or not levels
    }
    mapped = set()

    async def add_stack(message: Message, shown: ConsoleMessage) -> None:
        is_error = message.level in ("error", "uncaught")
        for index, thrown in enumerate(message.stacks):
            assert message.context
            places = await console.places_of(
                message.context, thrown.positions[: None if is_error else 1]
            )
            if index:
                shown.stack.append(f"caused by: {mask(thrown.message)[:500]}")
            elif place := first_own(places):
                shown.place = mask(str(place))
                mapped.update([id(shown)] * place.is_mapped)
            shown.stack.extend(map(mask, _frames(places)) if is_error else ())

    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_MAPPING_SECONDS):
            await asyncio.gather(*itertools.starmap(add_stack, [*chosen.items()][-_MOST_MAPPED:]))

    def line(message: ConsoleMessage) -> str:
        repeats = f" (×{message.count})" if message.count > 1 else ""
        source = message.place if id(message) in mapped else message.source
        at = f" at {inline(source, 120)}" if source else ""
        first = f"{message.level}: {inline(message.text, asking.budget // 12)}{repeats}{at}"
        # A lone frame would only repeat the place.
        stack = message.stack[: asking.budget // 400] if len(message.stack) > 1 else []
        return "\n  ".join([first, *(inline(one, 160) for one in stack)])

    reply = InspectResponse(dropped=console.dropped)
    reply.console.extend(fit(reply, asking, [*chosen.values()], line, "no messages"))
    return reply


def _frames(places: list[Place]) -> list[str]:
    lines = []
    for is_library, group in itertools.groupby(places, lambda place: place.is_library):
        run = [*group]
        if is_library and len(run) > 1:
            lines.append(f"({count(len(run), 'frame')} in libraries, from {run[0]})")
        else:
            lines += [" ".join(filter(None, ["at", one.function, str(one)])) for one in run]
    return lines
