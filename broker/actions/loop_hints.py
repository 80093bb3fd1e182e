"""Notices a caller that is going round in circles."""

import re
from collections import deque
from collections.abc import Sequence

from browserd.v1.act_pb2 import Step

from .step import Outcome, Result

_WINDOW = 20
_REPEATS = (5, 8, 12)
_IDLE_RUN = 5
# In the name of a control.
_PAGING = re.compile(r"next|prev|more|older|newer|page|[›»→‹«←]", re.I)
_SUBSTANTIAL_LINES = 3


def _pages(steps: Sequence[Step], outcomes: list[Outcome]) -> bool:
    names = (one.subject.element.name for one in outcomes if one.subject)
    return (
        any(one.scrolled for one in outcomes)
        or any(step.press.key.lower().startswith("arrow") for step in steps)
        or any(map(_PAGING.search, names))
    )


def _essence(outcome: Outcome) -> tuple[object, ...]:
    """What was done, whatever the number of its element."""
    element = outcome.subject.element if outcome.subject else None
    named = (element.kind, element.name, *element.states) if element else ()
    return outcome.did, *named, *outcome.notes


class LoopHints:
    def __init__(self) -> None:
        self._recent: deque[int | None] = deque(maxlen=_WINDOW)
        self._results: deque[int] = deque(maxlen=_WINDOW)
        self._idle = 0

    def advice(
        self, steps: Sequence[Step], outcomes: list[Outcome], page: Result, idle: bool
    ) -> str:
        """`idle` is whether nothing changed."""
        if all(step.WhichOneof("verb") in ("wait", "tab", "dialog") for step in steps):
            return ""
        done = tuple(map(_essence, outcomes))
        result = hash((done, page.digest))
        paged = len(page.lines) >= _SUBSTANTIAL_LINES or page.is_new or _pages(steps, outcomes)
        progress = not idle and paged and result not in self._results
        self._results.append(result)
        # A new page renumbers everything, so there the same action has another number each time.
        action = hash(done if page.is_new else tuple(step.SerializeToString() for step in steps))
        self._recent.append(None if progress else action)
        self._idle = self._idle + 1 if idle else 0
        if not progress and (repeats := self._recent.count(action)) in _REPEATS:
            return f"the same action {repeats} times in the last {_WINDOW}; try another way"
        if self._idle and self._idle % _IDLE_RUN == 0:
            return f"{self._idle} actions in a row changed nothing; read `session snapshot` again"
        return ""
