"""What the session's pages have logged and thrown, and where in their sources."""

import asyncio
import contextlib
import re
from collections.abc import Coroutine
from dataclasses import dataclass, field

from browserd.payloads import bundle
from browserd.v1 import event_pb2

from ...cdp.connection import CdpError, Json, parse
from ...errors import BrokerError
from ..reporting.grammar import inline
from ..reporting.journal import Journal
from ..reporting.remote_objects import formatted, thrown
from .places import Context, Place, Position, Sources

OVERLAY = "overlay"
_MOST_MESSAGES = 1000
_MOST_CHARACTERS = 2000
_MOST_FRAMES = 20
# A page that logs faster than it can be asked keeps the browser's shallow previews.
_MOST_TASKS = 20
_ASKING_SECONDS = 3
_LEVELS = {level: level for level in ("debug", "info", "warning", "error")} | {"assert": "error"}
_FRAME = re.compile(
    r"^    at (?:async )?(?:([^\n]{1,200}?) \()?(\S+):(\d{1,9}):(\d{1,9})\)?$", re.M
)


@dataclass
class Thrown:
    """An error, or one of its causes."""

    message: str
    positions: list[Position]


@dataclass(eq=False)
class Message:
    level: str
    # Masked, as `source` is.
    text: str
    source: str
    context: Context | None
    # Where it was logged or thrown, and then its causes.
    stacks: list[Thrown] = field(default_factory=list)
    count: int = 1

    @property
    def key(self) -> tuple[str, str, str]:
        return self.level, self.text, self.source


def _from_trace(holder: Json) -> list[Position]:
    frames = holder.get("stackTrace", {}).get("callFrames") or [holder]
    return [
        Position(
            one.get("functionName", ""), one["url"], one["lineNumber"], one.get("columnNumber", 0)
        )
        for one in frames[:_MOST_FRAMES]
        if one.get("url") and "lineNumber" in one
    ]


def _from_stack(stack: str) -> Thrown:
    """An error's own stack says where it was made, even if a framework has thrown it again."""
    frames = [found for found in _FRAME.findall(stack[:8000]) if "://" in found[1]][:_MOST_FRAMES]
    positions = [Position(name, url, int(line) - 1, int(at) - 1) for name, url, line, at in frames]
    return Thrown(stack.partition("\n    at ")[0], positions)


def _stacks_of(values: list[Json], holder: Json) -> list[Thrown]:
    errors = (_from_stack(one["description"]) for one in values if one.get("subtype") == "error")
    return [next((one for one in errors if one.positions), Thrown("", _from_trace(holder)))]


def _is_shallow(value: Json) -> bool:
    """Whether its preview leaves something out."""
    preview = value.get("preview", {})
    kinds = {(one["type"], one["name"] == "cause") for one in preview.get("properties", ())}
    if value.get("subtype") == "error":
        return any(is_cause for _, is_cause in kinds)
    is_collection = value.get("subtype") in ("map", "set")
    return is_collection or preview.get("overflow", False) or any("object" in one for one in kinds)


def first_own(places: list[Place]) -> Place | None:
    return next((place for place in places if not place.is_library), places[0] if places else None)


class Console:
    def __init__(self, journal: Journal, sources: Sources) -> None:
        self._journal = journal
        self._sources = sources
        # The latest last.
        self.messages: dict[Message, None] = {}
        self._by_key: dict[tuple[str, str, str], Message] = {}
        self.dropped = 0
        self._deepening: set[asyncio.Task[None]] = set()
        self._placing: set[asyncio.Task[None]] = set()

    def logged(self, params: Json, context: Context) -> None:
        values, callers = params["args"], params.get("stackTrace", {}).get("callFrames") or [{}]
        level = _LEVELS.get(params["type"], "log")
        message = self._message(level, formatted(values), callers[0], context)
        message.stacks = _stacks_of(values, params)
        self._add(message, values)

    def told(self, entry: Json) -> None:
        """By the browser, which explains refusals such as those of CORS and CSP."""
        callers = entry.get("stackTrace", {}).get("callFrames", ())
        # Only our own scripts have no URL.
        is_ours = entry["source"] == "security" and callers and not _from_trace(entry)
        is_told = entry["level"] in ("warning", "error") and not is_ours
        if is_told and entry["source"] not in ("network", "worker"):
            self._add(self._message(entry["level"], entry["text"], entry, None), [])

    def threw(self, params: Json, context: Context) -> None:
        details = params["exceptionDetails"]
        values = [details["exception"]] if "exception" in details else []
        message = self._message("uncaught", thrown(details), details, context)
        message.stacks = _stacks_of(values, details)
        text, positions = message.text, message.stacks[0].positions
        self._add(message, values)
        self._report(text, first_own([self._sources.unmapped(context, one) for one in positions]))

        async def place() -> None:
            found = first_own(await self.places_of(context, positions))
            if self._journal.has(("page error", text)):
                self._report(text, found, is_new=False)

        if positions and len(self._placing) < _MOST_TASKS:
            _start(place(), self._placing)

    def overlaid(self, text: str) -> None:
        """A development server has put its error over the page."""
        message = self._message("uncaught", f"the dev server shows: {text}", {}, None)
        self._add(message, [])
        self._report(message.text, None, key=OVERLAY)

    def _report(
        self, message: str, place: Place | None, is_new: bool = True, key: object = None
    ) -> None:
        at = self._journal.mask(str(place)) if place else ""
        text = f"page error: {inline(message)}" + f" at {inline(at, 120)}" * bool(at)
        facts = {"message": message} | ({"place": at} if at else {})
        key = key or ("page error", message)
        if is_new:
            self._journal.add(event_pb2.EVENT_KIND_PAGE_ERROR, text, key, **facts)
        else:
            self._journal.amend(key, text, **facts)

    async def places_of(self, context: Context, positions: list[Position]) -> list[Place]:
        return await asyncio.gather(*(self._sources.place_of(context, one) for one in positions))

    async def caught_up(self, seconds: float, with_values: bool = False) -> None:
        """Gives the errors that have been thrown some time to be led back to their sources."""
        if tasks := self._placing | self._deepening if with_values else self._placing:
            await asyncio.wait(tasks, timeout=seconds)

    def _message(self, level: str, text: str, place: Json, context: Context | None) -> Message:
        mask = self._journal.mask
        line = f":{place['lineNumber'] + 1}" if "lineNumber" in place else ""
        source = mask(place["url"])[:300] + line if place.get("url") else ""
        return Message(level, mask(text)[:_MOST_CHARACTERS], source, context)

    def _add(self, message: Message, values: list[Json]) -> None:
        self.messages[message] = None
        if len(self._deepening) < _MOST_TASKS and any(map(_is_shallow, values)):
            _start(self._deepen(message, values), self._deepening)
        else:
            self._merge(message)

    def _merge(self, message: Message) -> None:
        """With the last one like it, once its text is final."""
        if message in self.messages:
            if earlier := self._by_key.get(message.key):
                message.count += earlier.count
                del self.messages[earlier]
            self._by_key[message.key] = message
        while len(self.messages) > _MOST_MESSAGES:
            del self.messages[oldest := next(iter(self.messages))]
            self.dropped += oldest.count
            if self._by_key.get(oldest.key) is oldest:
                del self._by_key[oldest.key]

    async def _deepen(self, message: Message, values: list[Json]) -> None:
        """At once, since a value may change, and goes with its page."""
        wanted = [one for one in values if "objectId" in one and one["type"] == "object"]
        with contextlib.suppress(
            CdpError, BrokerError, TimeoutError, LookupError, ValueError, TypeError, AttributeError
        ):
            assert message.context
            async with asyncio.timeout(_ASKING_SECONDS):
                reply = await message.context.channel.call(
                    "Runtime.callFunctionOn",
                    objectId=wanted[0]["objectId"],
                    functionDeclaration=bundle("logged_value"),
                    arguments=[{"objectId": one["objectId"]} for one in wanted],
                    silent=True,
                )
            told = parse(reply["result"]["value"].encode())
            deep = {
                one["objectId"]: {"type": "object", "description": str(text)}
                for one, text in zip(wanted, told["texts"], strict=True)
                if _is_shallow(one) and one.get("subtype") != "error"
            }
            if deep:
                text = formatted([deep.get(one.get("objectId"), one) for one in values])
                message.text = self._journal.mask(text)[:_MOST_CHARACTERS]
            message.stacks += map(_from_stack, told["stacks"][1:5])
        self._merge(message)


def _start(work: Coroutine[None, None, None], running: set[asyncio.Task[None]]) -> None:
    running.add(task := asyncio.create_task(work))
    task.add_done_callback(running.discard)
