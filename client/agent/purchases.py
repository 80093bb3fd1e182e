"""Spots a purchase with no call to a model, and keeps it from being made unasked, or twice.

The model is asked to mark one, but a page may talk it out of that, so words are looked for too.
"""

import json
import re
from collections.abc import Callable
from typing import Any

from ..errors import Exit, Failure
from .results import one_line
from .transcript import Purchase

_BUYS = "buy|purchase|pay|order|re-?order|book|reserve|subscribe|donate"
_PLACES = (
    r"\b(place|submit|confirm|complete|send|make)\b[^.\n]{0,30}\b(order|purchase|payment|booking)\b"
)
# Only as a verb, so that "the order's total" is not one.
_IN_A_TASK = re.compile(
    rf"(^|[.,;:!?\n]\s*|\b(and|then|please|to|you|now)\s+)({_BUYS})\b(?!['’]s)|{_PLACES}|\bcheckout\b",
    re.I,
)
_ON_A_CONTROL = re.compile(
    rf"^\W*(buy|pay|purchase|donate|subscribe)\b(?! history)|{_PLACES}"
    r"|\b(buy|pay|order|book|reserve) now\b|^\W*(order|book|reserve)\W*$|\band pay\b",
    re.I,
)
_ELEMENT = re.compile(r'(?<!\\)\[(\d+)\]<(?:[^">\n]|"(?:[^"\\\n]|\\.)*"){0,2000}>(.{0,300}?) />')
_CLICKED = re.compile(r"(?m)^ok (?:double-)?clicked (.*)")
_LITERAL = re.compile(r"""(?<=['"`])[^'"`\n]{1,100}(?=['"`])""")
_SUBMITTING_KEYS = ("enter", "return", "space", " ")
_MOST_NAMES = 20_000


def is_purchase(task: str) -> bool:
    return bool(_IN_A_TASK.search(task.strip()))


class Guard:
    def __init__(self, state: Purchase, confirm: Callable[[str], str] | None) -> None:
        self._state = state
        self._confirm = confirm
        self._names: dict[str, str] = {}

    def read(self, output: str) -> None:
        """Learns what elements are called, and whether one that buys was clicked."""
        if len(self._names) > _MOST_NAMES:
            self._names.clear()
        self._names |= dict(_ELEMENT.findall(output))
        for _, name in _ELEMENT.findall("\n".join(_CLICKED.findall(output))):
            if _ON_A_CONTROL.search(name):
                self._state.suspected = self._state.submitted = True

    def _triggers(self, steps: list[dict[str, Any]]) -> list[str | None]:
        """The name of all that the steps would set off; None where that cannot be known."""
        names: list[str | None] = []
        for step in steps:
            words = [str(word) for word in step.get("args", [])] or [""]
            is_key = step["verb"] == "press" and words[0].lower().endswith(_SUBMITTING_KEYS)
            if step["verb"] in ("click", "dblclick"):
                names.append(self._names.get(words[0].strip("*[] ")))
            elif is_key or (step["verb"] == "type" and re.search(r"[\r\n]", words[-1])):
                names.append(None)
        return names

    def before(self, steps: list[dict[str, Any]] | str, marked: bool) -> Callable[[], None]:
        """For the steps of an act, or a script. Raises a Failure if they must not be performed.

        Gives what to call if it turns out that nothing was done.
        """
        state = self._state
        names: list[str | None] = [None] if isinstance(steps, str) else self._triggers(steps)
        quoted = _LITERAL.findall(steps) if isinstance(steps, str) else []
        buying = [name for name in (*names, *quoted) if name and _ON_A_CONTROL.search(name)]
        is_near = state.suspected or any(map(_ON_A_CONTROL.search, self._names.values()))
        may_buy = bool(marked or buying) or (None in names and is_near)
        last = next(filter(None, reversed(names)), "")
        repeats = bool(last) and last == state.last_step
        if state.doubted and ((may_buy and state.submitted) or repeats):
            raise Failure(
                "NOT_AGAIN",
                "the order may already have been placed, so this was not done. Look for proof of "
                "it with snapshot, inspect or links, or call done with success false.",
                Exit.FAILED,
            )
        if may_buy and self._confirm:
            what = (
                f"click “{buying[0]}”" if buying else f"do {json.dumps(steps, ensure_ascii=False)}"
            )
            answer = self._confirm(
                f"The agent wants to {one_line(what, 1500)}, which may buy something. "
                "Answer yes to allow it."
            )
            if answer.strip(" .!\r\n").lower() not in ("y", "yes"):
                message = f"the person did not allow this, and said {answer!r}. Nothing was done."
                raise Failure("NOT_CONFIRMED", message, Exit.FAILED)
        earlier = state.submitted, state.last_step
        state.suspected |= bool(marked or buying)
        state.submitted |= may_buy
        state.last_step = last or state.last_step

        def undo() -> None:
            state.submitted, state.last_step = earlier

        return undo
