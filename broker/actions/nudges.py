"""Notices a caller that is going round in circles."""

import re
from collections import deque

from browserd.v1.act_pb2 import ActRequest, ActResponse

_WINDOW = 20
_REPEATS = (5, 8, 12)
_IDLE_RUN = 5
_PAGING = re.compile(
    r"^scrolled|^pressed (Page|Arrow)|next|prev|more|older|newer|page|[›»→‹«←]", re.I
)
_SUBSTANTIAL_LINES = 3


def _without_numbers(text: str) -> str:
    return re.sub(r"\*?\[\d+\]<", "<", text)


class Nudges:
    def __init__(self) -> None:
        self._recent: deque[int | None] = deque(maxlen=_WINDOW)
        self._results: deque[int] = deque(maxlen=_WINDOW)
        self._idle = 0

    def advice(self, request: ActRequest, reply: ActResponse, shown: list[str], idle: bool) -> str:
        """`shown` are the reply's lines of page content; `idle` is whether nothing changed."""
        if all(step.WhichOneof("verb") in ("wait", "tab", "dialog") for step in request.steps):
            return ""
        outcomes = "\n".join(outcome.text for outcome in reply.outcomes)
        result = hash(_without_numbers("\n".join([outcomes, *shown])))
        paged = len(shown) >= _SUBSTANTIAL_LINES or _PAGING.search(outcomes)
        progress = not idle and paged and result not in self._results
        self._results.append(result)
        # A new page renumbers everything, so there the same action has another number each time.
        steps = tuple(step.SerializeToString() for step in request.steps)
        action = hash(_without_numbers(outcomes) if reply.HasField("snapshot") else steps)
        self._recent.append(None if progress else action)
        self._idle = self._idle + 1 if idle else 0
        if not progress and (repeats := self._recent.count(action)) in _REPEATS:
            return f"the same action {repeats} times in the last {_WINDOW}; try another way"
        if self._idle and self._idle % _IDLE_RUN == 0:
            return f"{self._idle} actions in a row changed nothing; read `session snapshot` again"
        return ""
