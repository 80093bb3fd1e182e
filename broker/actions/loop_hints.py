"""Detects a caller that keeps repeating an action, or whose actions change nothing."""

import re
from collections import deque
from collections.abc import Sequence

from browserd.v1.act_pb2 import Step

from .step import Outcome, Result

_HISTORY_LENGTH = 20
_REPEAT_COUNTS_TO_WARN_AT = (5, 8, 12)
_IDLE_CALLS_PER_HINT = 5
# This matches the name of a control that moves through pages.
_PAGING_NAME = re.compile(r"next|prev|more|older|newer|page|[›»→‹«←]", re.I)
_SUBSTANTIAL_LINES = 3


def _is_paging(steps: Sequence[Step], outcomes: list[Outcome]) -> bool:
    """Returns whether the steps scroll or turn pages, which is normal to repeat."""
    names = (outcome.subject.element.name for outcome in outcomes if outcome.subject)
    return (
        any(outcome.scrolled for outcome in outcomes)
        or any(step.press.key.lower().startswith("arrow") for step in steps)
        or any(map(_PAGING_NAME.search, names))
    )


def _signature(outcome: Outcome) -> tuple[object, ...]:
    """Returns a key for what was done that ignores the element's number."""
    element = outcome.subject.element if outcome.subject else None
    named = (element.kind, element.name, *element.states) if element else ()
    return outcome.did, *named, *outcome.notes


class LoopHints:
    def __init__(self) -> None:
        self._recent: deque[int | None] = deque(maxlen=_HISTORY_LENGTH)
        self._results: deque[int] = deque(maxlen=_HISTORY_LENGTH)
        self._idle_calls = 0

    def advice(
        self, steps: Sequence[Step], outcomes: list[Outcome], page: Result, idle: bool
    ) -> str:
        """Records a call, and returns a hint if the caller seems stuck, or else "".

        `idle` says that the call changed nothing.
        """
        if all(step.WhichOneof("verb") in ("wait", "tab", "dialog") for step in steps):
            return ""
        done = tuple(map(_signature, outcomes))
        result = hash((done, page.digest))
        paged = len(page.lines) >= _SUBSTANTIAL_LINES or page.is_new or _is_paging(steps, outcomes)
        # A call is progress if it brought substantial content, with a result not seen recently.
        progress = not idle and paged and result not in self._results
        self._results.append(result)
        # A new page renumbers everything, so there the same action has another number each time.
        action = hash(done if page.is_new else tuple(step.SerializeToString() for step in steps))
        self._recent.append(None if progress else action)
        self._idle_calls = self._idle_calls + 1 if idle else 0
        if not progress and (repeats := self._recent.count(action)) in _REPEAT_COUNTS_TO_WARN_AT:
            return f"the same action {repeats} times in the last {_HISTORY_LENGTH}; try another way"
        if self._idle_calls and self._idle_calls % _IDLE_CALLS_PER_HINT == 0:
            calls = self._idle_calls
            return f"{calls} actions in a row changed nothing; read `session snapshot` again"
        return ""
