"""Spots a purchase with no call to a model, and keeps it from being made unasked, or repeated.

The model is asked to mark one, but a page may talk it out of that, so words are looked for too.
"""

import copy
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from browserd.v1.act_pb2 import ActResponse
from browserd.v1.inspect_pb2 import InspectResponse
from browserd.v1.session_pb2 import StartSessionResponse
from browserd.v1.snapshot_pb2 import Element, SnapshotResponse

from ..core.tools.output import Output
from ..transport.errors import Exit, Failure
from .buying_words import buys
from .results import one_line
from .summaries import notes_of
from .transcript import Purchase

Step = dict[str, Any]

_LITERAL = re.compile(r"""(?<=['"`])[^'"`\n]{1,100}(?=['"`])""")
_SENDS = re.compile(
    r"click|submit|dispatchEvent|\.(press|tap)\(|\b(POST|PUT|PATCH)\b|sendBeacon", re.I
)
_SUBMITTING_KEYS = ("enter", "return", "space", " ")
_WITH_A_SNAPSHOT = (ActResponse, SnapshotResponse, StartSessionResponse)
_MOST_NAMES = 20_000
_LOOK_FIRST = "Look for proof of it with snapshot, inspect, goto or links"


@dataclass(frozen=True)
class Marks:
    """What the model says of a call."""

    purchase: bool = False
    again: bool = False


def _is_trigger(step: Step) -> bool:
    """Whether it could set a purchase off. Reloading sends a form again."""
    last = str((step.get("args") or [""])[-1])
    return (
        step["verb"] in ("click", "dblclick", "reload", "call")
        or (step["verb"] == "press" and last.lower().endswith(_SUBMITTING_KEYS))
        or (step["verb"] == "type" and bool(re.search(r"[\r\n]", last)))
    )


def _target_of(step: Step) -> str:
    return str(step["args"][0]) if "click" in step["verb"] and step.get("args") else ""


def _did_nothing(failure: Failure) -> bool:
    return failure.code == Exit.USAGE or bool(failure.partial and failure.partial.nothing_done)


def _refusal(reason: str, message: str) -> Failure:
    return Failure(reason, f"{message}.", Exit.FAILED)


class Guard:
    def __init__(
        self,
        state: Purchase,
        look: Callable[[str], Output],
        confirm: Callable[[str], str] | None,
        save: Callable[[], None],
    ) -> None:
        """`look` inspects a target."""
        self._state = state
        self._look = look
        self._confirm = confirm
        self._save = save
        # The names of the current page's elements, and whether a button there buys.
        self._names: dict[str, str] = {}
        self._in_sight = False

    def read(self, output: Output, is_whole_page: bool = True) -> None:
        """`is_whole_page` says whether a snapshot in it is of more than a part."""
        for reply in output.replies:
            outcomes = reply.outcomes if isinstance(reply, ActResponse) else []
            for one in outcomes:
                if one.verb in ("click", "dblclick") and one.HasField("element"):
                    self._note_click(one.element)
            elements = [one.element for one in outcomes]
            if isinstance(reply, ActResponse):
                elements += [element for change in reply.changes for element in change.elements]
            if isinstance(reply, InspectResponse):
                elements.append(reply.element.element)
            elif isinstance(reply, _WITH_A_SNAPSHOT) and reply.HasField("snapshot"):
                if is_whole_page or len(self._names) > _MOST_NAMES:
                    self._names, self._in_sight = {}, False
                elements += reply.snapshot.elements
            for element in elements:
                self._names[str(element.number)] = element.name
                self._in_sight |= element.kind != "a" and buys(element.name)

    def _note_click(self, element: Element) -> None:
        if element.kind != "a" and not self._state.doubted:
            self._state.last_button = element.name
        if buys(element.name):
            self._state.note_submission(element.name)

    def _admit(self, what: str, name: str, may_buy: bool, marks: Marks) -> None:
        """`name` is that of the control, if it is known. Raises a Failure to refuse."""
        state = self._state
        repeats = bool(name) and name in state.controls
        in_doubt = state.doubted and (
            repeats or (may_buy and state.submitted) or bool(name and name == state.last_button)
        )
        if self._confirm and (may_buy or repeats or in_doubt):
            warning = " An order may have been placed already." * (repeats or in_doubt)
            answer = self._confirm(
                f"The agent wants to {one_line(what, 1500)}, which may buy something.{warning} "
                "Answer yes to allow it."
            )
            if answer.strip(" .!\r\n").lower() not in ("y", "yes"):
                raise _refusal("NOT_CONFIRMED", f"the person said {answer!r}, so this was not done")
        elif in_doubt or (repeats and not marks.again):
            other = "call done with success false"
            if not in_doubt:
                other = "if there surely is none, or the task asks for another, set `again`"
            problem = "the order may already have been placed, so this was not done"
            raise _refusal("NOT_AGAIN", f"{problem}. {_LOOK_FIRST}; or {other}")
        if may_buy:
            state.note_submission(name)
            # So that a run which dies here is resumed knowing what it may have done.
            self._save()

    def _admit_step(self, step: Step, marks: Marks, is_marked: bool) -> list[str]:
        """Gives the <sys> lines that came with looking at its target."""
        state, target = self._state, _target_of(step)
        if step["verb"] == "reload":
            if state.submitted or (state.suspected and state.last_button):
                raise _refusal("NOT_AGAIN", f"a reload may order again. {_LOOK_FIRST}")
            return []
        # A button may have been renamed since it was shown.
        seen = self._look(target) if target else Output()
        details = (one.element for one in seen.replies if isinstance(one, InspectResponse))
        found = next((one.element for one in details), None)
        name = found.name if found else ""
        if step["verb"] == "call":
            # A tool's name is written as in code, such as place_order or placeOrder.
            name = re.sub(r"[_.-]|(?<=[a-z])(?=[A-Z])", " ", str([*step.get("args", ()), ""][0]))
        if name and buys(name) and step["verb"] == "dblclick":
            raise _refusal("NOT_AGAIN", "a double click may order twice, so use click")
        is_near = (state.suspected or self._in_sight) and not (name or is_marked)
        what = f"click “{name}”" if name and found else f"do {json.dumps(step, ensure_ascii=False)}"
        self._admit(what, name, buys(name) or is_near, marks)
        if is_marked and found and found.kind != "a":
            state.note_submission(name)
        return notes_of(seen)

    def act(
        self, steps: list[Step], marks: Marks, perform: Callable[[list[Step], bool], Output]
    ) -> Output:
        """Near a purchase, each click is judged when it is due. `perform` is told of the last."""
        state = self._state
        # A name may stand for a button on a page that has not been seen yet.
        by_name = any("=" in _target_of(step).removeprefix("css=") for step in steps)
        by_name |= any(step["verb"] == "call" for step in steps)
        if not (self._confirm or state.suspected or marks.purchase or self._in_sight or by_name):
            return perform(steps, True)
        starts = [at for at, step in enumerate(steps) if _is_trigger(step) or not at]
        is_named = any(buys(self._names.get(_target_of(step), "")) for step in steps)
        is_marked = marks.purchase and not is_named
        outs: list[str] = []
        errs: list[str] = []
        replies: list[Message] = []
        for start, end in zip(starts, [*starts[1:], len(steps)], strict=True):
            before = copy.deepcopy(state)
            try:
                if is_marked and not start:
                    self._admit(f"do {json.dumps(steps, ensure_ascii=False)}", "", True, marks)
                if _is_trigger(steps[start]):
                    errs += self._admit_step(steps[start], marks, is_marked)
                output = perform(steps[start:end], end == len(steps))
            except Failure as failure:
                output = Output.of_failure(failure)
                state.become(before)
            if output.failure and _did_nothing(output.failure):
                state.become(before)
            outs.append(output.out)
            errs.append(output.err)
            replies += output.replies
            self.read(output)
            if output.failure:
                break
        out, err = ("\n".join(filter(None, lines)) for lines in (outs, errs))
        return Output(out, err, tuple(replies), output.failure)

    def script(self, source: str, marks: Marks) -> None:
        """Raises a Failure if it must not run. One that only reads is no purchase."""
        if not (marks.purchase or _SENDS.search(source)):
            return
        literals, known = _LITERAL.findall(source), set(self._names.values())
        named = [one for one in literals if one in known and buys(one)] or [*filter(buys, literals)]
        is_near = (self._state.suspected or self._in_sight) and (
            self._state.doubted or not known.intersection(literals)
        )
        may_buy = bool(marks.purchase or named or is_near)
        self._admit(f"run the script {source}", named[0] if named else "", may_buy, marks)
