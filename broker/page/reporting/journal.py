"""The events that the next reply will report."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

from browserd.v1 import event_pb2
from browserd.v1.event_pb2 import Event, EventKind

from .grammar import count
from .secrets import Secrets

_MAX_HELD = 200
# A page can make any number of these, so a reply takes a few of each.
_MAX_REPORTED = {
    event_pb2.EVENT_KIND_WRITE_REFUSED: 5,
    event_pb2.EVENT_KIND_REQUEST_FAILED: 3,
    event_pb2.EVENT_KIND_PAGE_ERROR: 2,
}
_DEFAULT_MAX_REPORTED = 10
_MAX_PROBLEMS = 20
# These kinds of event are no evidence that a step had an effect.
_INCIDENTAL = {
    event_pb2.EVENT_KIND_HINT,
    event_pb2.EVENT_KIND_RECOVERED,
    event_pb2.EVENT_KIND_SHOWN_BRIEFLY,
}


class Journal:
    """Holds events by key until a reply reports them, and knows which a step may have caused."""

    def __init__(self, secrets: Secrets) -> None:
        # Callers mask a value with this before they truncate it. It leaves credentials in URLs,
        # which `--reveal` may show, to be masked when a reply is sent.
        self.mask = functools.partial(secrets.mask, reveal=True)
        self._events: dict[object, Event] = {}
        self._overflow = 0
        # `serial` counts events. `_effects` has the serial of each that a step may have caused.
        self.serial = 0
        self._effects: dict[object, int] = {}
        # These are the keys of events that came with no step under way, as a failing poll's do.
        self._background: dict[object, None] = {}
        self.in_step = False
        # These are the errors since the trace's last step, and whether a step caused each.
        self.problems: dict[str, bool] = {}

    @contextmanager
    def during_step(self) -> Iterator[None]:
        """Counts the events that are added in the block as coming during a step."""
        self.in_step = True
        try:
            yield
        finally:
            self.in_step = False

    def __bool__(self) -> bool:
        return bool(self._events)

    def add(
        self, kind: EventKind.ValueType, text: str, key: object = None, **facts: object
    ) -> None:
        """Queues an event for the next reply.

        It replaces an unreported one with the same `key`, which is its text by default.
        """
        key = key or text
        self._events.pop(key, None)
        self._classify(kind, key)
        if kind in _MAX_REPORTED and len(self.problems) < _MAX_PROBLEMS:
            place = str(facts.get("url", "")).partition("?")[0]
            named_problem = [facts.get(name) for name in ("message", "method", "reason")]
            problem = self.mask(" ".join(map(str, filter(None, [place, *named_problem]))))[:300]
            self.problems[problem] = key not in self._background
        if kind in _MAX_REPORTED and len(self._events) >= _MAX_HELD:
            self._overflow += 1
            return
        named = {name: str(value) for name, value in facts.items()}
        self._events[key] = Event(kind=kind, text=text, facts=named)
        if len(self._events) > 2 * _MAX_HELD:
            del self._events[next(iter(self._events))]
            self._overflow += 1

    def amend(self, key: object, text: str, **facts: str) -> None:
        """Replaces the text of an event that is still waiting, and adds to its facts."""
        self._events[key].text = text
        self._events[key].facts.update(facts)

    def take(self, key: object) -> list[Event]:
        """Removes the event with this key, and returns a list of it, or an empty list."""
        return [self._events.pop(key)] if key in self._events else []

    @contextmanager
    def muted(self) -> Iterator[None]:
        """Drops the events that are added during the block."""
        events, overflow = dict(self._events), self._overflow
        try:
            yield
        finally:
            self._events, self._overflow = events, overflow

    def has(self, key: object) -> bool:
        return key in self._events

    def withdraw(self, key: object) -> None:
        """Drops the event with this key, if it is still waiting."""
        self._events.pop(key, None)

    def waiting(self) -> list[Event]:
        return list(self._events.values())

    def kinds(self) -> set[int]:
        return {event.kind for event in self._events.values()}

    def _classify(self, kind: EventKind.ValueType, key: object) -> None:
        """Records whether an event is background activity, or may be the effect of a step."""
        self.serial += 1
        if kind in _MAX_REPORTED and not self.in_step:
            self._background[key] = None
        if kind not in _INCIDENTAL and key not in self._background:
            self._effects[key] = self.serial
        for table in (self._background, self._effects):
            if len(table) > 2 * _MAX_HELD:
                del table[next(iter(table))]

    def has_effects(self, since: int) -> bool:
        """Returns whether a step may have caused any waiting event after the serial `since`."""
        return any(at > since and key in self._events for key, at in self._effects.items())

    @contextmanager
    def reporting(self, max_bytes: int = 2000) -> Iterator[list[Event]]:
        """Yields the events for a reply, and then removes them.

        They are kept if the reply fails.
        """
        taken, overflow = dict(self._events), self._overflow
        yield _select(list(taken.values()), overflow, max_bytes)
        self._overflow -= overflow
        for key, event in taken.items():
            if self._events.get(key) is event:
                del self._events[key]


def _select(events: list[Event], omitted: int, max_bytes: int) -> list[Event]:
    """Returns the events that fit the budget and each kind's limit, and a count of the rest.

    `omitted` is how many events were dropped earlier. Errors and failed requests are fitted in
    last.
    """
    chosen: set[int] = set()
    tally: dict[int, int] = {}
    bytes_left = max_bytes - 90
    by_importance = sorted(enumerate(events), key=lambda item: item[1].kind in _MAX_REPORTED)
    for index, event in by_importance:
        tally[event.kind] = tally.get(event.kind, 0) + 1
        size = len(line(event).encode()) + 1
        if (
            tally[event.kind] <= _MAX_REPORTED.get(event.kind, _DEFAULT_MAX_REPORTED)
            and size <= bytes_left
        ):
            chosen.add(index)
            bytes_left -= size
    omitted += len(events) - len(chosen)
    selected = [event for index, event in enumerate(events) if index in chosen]
    if omitted:
        text = f"{count(omitted, 'more event')}: session inspect network, or console"
        facts = {"count": str(omitted)}
        selected.append(Event(kind=event_pb2.EVENT_KIND_OMITTED, text=text, facts=facts))
    return selected


def line(event: Event) -> str:
    return f"<sys>{event.text}</sys>"
