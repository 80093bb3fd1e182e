"""Lists the console's messages for `inspect`."""

import asyncio
import contextlib
import itertools

from browserd.v1.inspect_pb2 import ConsoleMessage, ConsoleQuery, InspectResponse

from ..errors import BadRequest
from ..page.reporting.grammar import count, inline
from ..page.sources.console import Console, Message, first_app_place
from ..page.sources.places import Place
from .listing import InspectOptions, fit

_LEVELS = ("debug", "log", "info", "warning", "error", "uncaught")
_MAPPING_SECONDS = 3
# Only this many of the latest messages are source-mapped, since no budget shows more.
_MAX_MAPPED = 200


async def inspect(
    console: Console, query: ConsoleQuery, options: InspectOptions
) -> InspectResponse:
    """Returns the latest messages of the wanted levels, with source-mapped places and stacks."""
    levels = {"warning" if level == "warn" else level for level in map(str.lower, query.levels)}
    if levels - set(_LEVELS):
        raise BadRequest(problem=f"a level must be one of {', '.join(_LEVELS)}")
    levels |= {"uncaught"} if "error" in levels else set()
    mask = options.mask_traffic
    await console.wait_for_source_maps(_MAPPING_SECONDS / 6, with_values=True)
    chosen = {
        entry: ConsoleMessage(
            level=entry.level, text=mask(entry.text), source=mask(entry.source), count=entry.count
        )
        for entry in console.messages
        if entry.level in levels or not levels
    }
    # The `id()` of each message whose place came from a source map.
    mapped = set()

    async def add_stack(message: Message, shown: ConsoleMessage) -> None:
        # Only an error shows its whole stack. The stacks after the first are those of its causes.
        is_error = message.level in ("error", "uncaught")
        for index, thrown in enumerate(message.stacks):
            assert message.context
            places = await console.places_of(
                message.context, thrown.positions[: None if is_error else 1]
            )
            if index:
                shown.stack.append(f"caused by: {mask(thrown.message)[:500]}")
            elif place := first_app_place(places):
                shown.place = mask(str(place))
                if place.is_mapped:
                    mapped.add(id(shown))
            shown.stack.extend(map(mask, _stack_lines(places)) if is_error else ())

    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_MAPPING_SECONDS):
            await asyncio.gather(*itertools.starmap(add_stack, [*chosen.items()][-_MAX_MAPPED:]))

    def line(message: ConsoleMessage) -> str:
        repeats = f" (×{message.count})" if message.count > 1 else ""
        source = message.place if id(message) in mapped else message.source
        at = f" at {inline(source, 120)}" if source else ""
        first = f"{message.level}: {inline(message.text, options.budget // 12)}{repeats}{at}"
        # A lone frame would only repeat the place.
        stack = message.stack[: options.budget // 400] if len(message.stack) > 1 else []
        return "\n  ".join([first, *(inline(frame, 160) for frame in stack)])

    reply = InspectResponse(dropped=console.dropped)
    reply.console.extend(fit(reply, options, [*chosen.values()], line, "no messages"))
    return reply


def _stack_lines(places: list[Place]) -> list[str]:
    """Returns a stack's lines, with each run of library frames folded into one."""
    lines = []
    for is_library, group in itertools.groupby(places, lambda place: place.is_library):
        run = [*group]
        if is_library and len(run) > 1:
            lines.append(f"({count(len(run), 'frame')} in libraries, from {run[0]})")
        else:
            lines += [" ".join(filter(None, ["at", frame.function, str(frame)])) for frame in run]
    return lines
