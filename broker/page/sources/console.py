"""What the session's pages have logged and thrown, and where in their sources."""

import asyncio
import contextlib
import re
from collections.abc import Coroutine
from dataclasses import dataclass, field

from browserd.payloads import bundle
from browserd.v1 import event_pb2

from ...cdp.connection import Json, parse
from ...cdp.errors import CdpError
from ...errors import BrokerError
from ..reporting.grammar import inline
from ..reporting.journal import Journal
from ..reporting.remote_objects import formatted, thrown
from .places import Context, Place, Position, Sources

OVERLAY = "overlay"
_MAX_MESSAGES = 1000
_MAX_CHARACTERS = 2000
_MAX_FRAMES = 20
# This limits the tasks that expand logged objects or map errors. Beyond it, a message keeps the
# browser's shallow preview and its unmapped position.
_MAX_TASKS = 20
_EXPAND_TIMEOUT_SECONDS = 3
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
    # `text` and `source` are masked.
    text: str
    source: str
    context: Context | None
    # The first stack is where the message was logged or thrown. The rest are its causes.
    stacks: list[Thrown] = field(default_factory=list)
    count: int = 1

    @property
    def key(self) -> tuple[str, str, str]:
        return self.level, self.text, self.source


def _from_trace(holder: Json) -> list[Position]:
    """Returns the positions in an event's CDP stack trace, or else its own position."""
    frames = holder.get("stackTrace", {}).get("callFrames") or [holder]
    return [
        Position(
            frame.get("functionName", ""),
            frame["url"],
            frame["lineNumber"],
            frame.get("columnNumber", 0),
        )
        for frame in frames[:_MAX_FRAMES]
        if frame.get("url") and "lineNumber" in frame
    ]


def _from_stack(stack: str) -> Thrown:
    """Parses an error's `stack` string.

    An error's own stack says where it was made, even if a framework has thrown it again.
    """
    frames = [found for found in _FRAME.findall(stack[:8000]) if "://" in found[1]][:_MAX_FRAMES]
    positions = [Position(name, url, int(line) - 1, int(at) - 1) for name, url, line, at in frames]
    return Thrown(stack.partition("\n    at ")[0], positions)


def _stacks_of(values: list[Json], holder: Json) -> list[Thrown]:
    """Returns the stack of the first error among the values, or else that of the event."""
    errors = (
        _from_stack(value["description"]) for value in values if value.get("subtype") == "error"
    )
    return [next((error for error in errors if error.positions), Thrown("", _from_trace(holder)))]


def _is_shallow(value: Json) -> bool:
    """Returns whether the browser's preview of a value leaves something out."""
    preview = value.get("preview", {})
    kinds = {(prop["type"], prop["name"] == "cause") for prop in preview.get("properties", ())}
    if value.get("subtype") == "error":
        return any(is_cause for _, is_cause in kinds)
    is_collection = value.get("subtype") in ("map", "set")
    return (
        is_collection or preview.get("overflow", False) or any("object" in kind for kind in kinds)
    )


def first_app_place(places: list[Place]) -> Place | None:
    """Returns the first place that is not in a library, or else the first of all."""
    return next((place for place in places if not place.is_library), places[0] if places else None)


class Console:
    """The session's latest console messages and uncaught errors, with repeats counted."""

    def __init__(self, journal: Journal, sources: Sources) -> None:
        self._journal = journal
        self.sources = sources
        # This is an ordered set, with the latest message last.
        self.messages: dict[Message, None] = {}
        self._by_key: dict[tuple[str, str, str], Message] = {}
        self.dropped = 0
        self._expansion_tasks: set[asyncio.Task[None]] = set()
        self._mapping_tasks: set[asyncio.Task[None]] = set()

    def logged(self, params: Json, context: Context) -> None:
        """Records a page's call to the console."""
        values, callers = params["args"], params.get("stackTrace", {}).get("callFrames") or [{}]
        level = _LEVELS.get(params["type"], "log")
        message = self._message(level, formatted(values), callers[0], context)
        message.stacks = _stacks_of(values, params)
        self._add(message, values)

    def browser_logged(self, entry: Json) -> None:
        """Records the browser's own warnings and errors, which explain refusals such as CORS's."""
        callers = entry.get("stackTrace", {}).get("callFrames", ())
        # Only our own scripts have no URL.
        is_ours = entry["source"] == "security" and callers and not _from_trace(entry)
        is_reported = entry["level"] in ("warning", "error") and not is_ours
        # Failed requests and workers' messages are recorded from their own events.
        if is_reported and entry["source"] not in ("network", "worker"):
            self._add(self._message(entry["level"], entry["text"], entry, None), [])

    def threw(self, params: Json, context: Context) -> None:
        """Records and reports an uncaught error, and starts to map it to its source file."""
        details = params["exceptionDetails"]
        values = [details["exception"]] if "exception" in details else []
        message = self._message("uncaught", thrown(details), details, context)
        message.stacks = _stacks_of(values, details)
        text, positions = message.text, message.stacks[0].positions
        self._add(message, values)
        self._report(
            text,
            first_app_place([self.sources.unmapped(context, position) for position in positions]),
        )

        async def place() -> None:
            found = first_app_place(await self.places_of(context, positions))
            if self._journal.has(("page error", text)):
                self._report(text, found, is_new=False)

        if positions and len(self._mapping_tasks) < _MAX_TASKS:
            _start(place(), self._mapping_tasks)

    def overlay_shown(self, text: str) -> None:
        """Records and reports the error that a development server has put over the page."""
        message = self._message("uncaught", f"the dev server shows: {text}", {}, None)
        self._add(message, [])
        self._report(message.text, None, key=OVERLAY)

    def _report(
        self, message: str, place: Place | None, is_new: bool = True, key: object = None
    ) -> None:
        """Adds a page error to the journal, or updates the one there if `is_new` is False."""
        at = self._journal.mask(str(place)) if place else ""
        text = f"page error: {inline(message)}"
        if at:
            text += f" at {inline(at, 120)}"
        facts = {"message": message} | ({"place": at} if at else {})
        key = key or ("page error", message)
        if is_new:
            self._journal.add(event_pb2.EVENT_KIND_PAGE_ERROR, text, key, **facts)
        else:
            self._journal.amend(key, text, **facts)

    async def places_of(self, context: Context, positions: list[Position]) -> list[Place]:
        """Returns the source file and line of each position, by its script's source map if any."""
        return await asyncio.gather(
            *(self.sources.place_of(context, position) for position in positions)
        )

    async def wait_for_source_maps(self, seconds: float, with_values: bool = False) -> None:
        """Waits up to `seconds` for thrown errors to be mapped to their sources.

        With `with_values`, it also waits for logged objects to be expanded.
        """
        if (
            tasks := self._mapping_tasks | self._expansion_tasks
            if with_values
            else self._mapping_tasks
        ):
            await asyncio.wait(tasks, timeout=seconds)

    def _message(self, level: str, text: str, place: Json, context: Context | None) -> Message:
        """Builds a masked message. `place` is any CDP object that has a URL and a line."""
        mask = self._journal.mask
        line = f":{place['lineNumber'] + 1}" if "lineNumber" in place else ""
        source = mask(place["url"])[:300] + line if place.get("url") else ""
        return Message(level, mask(text)[:_MAX_CHARACTERS], source, context)

    def _add(self, message: Message, values: list[Json]) -> None:
        """Stores a message, and starts to expand its values if their previews leave parts out."""
        self.messages[message] = None
        if len(self._expansion_tasks) < _MAX_TASKS and any(map(_is_shallow, values)):
            _start(self._expand_values(message, values), self._expansion_tasks)
        else:
            self._merge(message)

    def _merge(self, message: Message) -> None:
        """Merges a finished message with an equal one, and drops the oldest if need be."""
        if message in self.messages:
            if earlier := self._by_key.get(message.key):
                message.count += earlier.count
                del self.messages[earlier]
            self._by_key[message.key] = message
        while len(self.messages) > _MAX_MESSAGES:
            del self.messages[oldest := next(iter(self.messages))]
            self.dropped += oldest.count
            if self._by_key.get(oldest.key) is oldest:
                del self._by_key[oldest.key]

    async def _expand_values(self, message: Message, values: list[Json]) -> None:
        """Replaces a message's shallow previews with fuller text from the page.

        This runs at once, since a value may change, and is lost with its page.
        """
        objects = [value for value in values if "objectId" in value and value["type"] == "object"]
        with contextlib.suppress(
            CdpError, BrokerError, TimeoutError, LookupError, ValueError, TypeError, AttributeError
        ):
            assert message.context
            async with asyncio.timeout(_EXPAND_TIMEOUT_SECONDS):
                reply = await message.context.channel.call(
                    "Runtime.callFunctionOn",
                    objectId=objects[0]["objectId"],
                    functionDeclaration=bundle("logged_value"),
                    arguments=[{"objectId": value["objectId"]} for value in objects],
                    silent=True,
                )
            expanded = parse(reply["result"]["value"].encode())
            deep = {
                value["objectId"]: {"type": "object", "description": str(text)}
                for value, text in zip(objects, expanded["texts"], strict=True)
                if _is_shallow(value) and value.get("subtype") != "error"
            }
            if deep:
                text = formatted([deep.get(value.get("objectId"), value) for value in values])
                message.text = self._journal.mask(text)[:_MAX_CHARACTERS]
            message.stacks += map(_from_stack, expanded["stacks"][1:5])
        self._merge(message)


def _start(work: Coroutine[None, None, None], running: set[asyncio.Task[None]]) -> None:
    """Runs `work` as a task, which is in `running` until it ends."""
    running.add(task := asyncio.create_task(work))
    task.add_done_callback(running.discard)
