"""Detects steps that may buy something, blocks repeats, and asks a person if that is required.

It calls no model. The model is asked to mark a purchase itself, but a page's text may persuade it
not to, so the names of controls are also checked for words about buying.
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
from .buying_words import is_buy_control
from .results import one_line
from .summaries import sys_lines_of
from .transcript import Purchase

Step = dict[str, Any]

# Matches the text between two quotes in a script, which may be the name of a control.
_LITERAL = re.compile(r"""(?<=['"`])[^'"`\n]{1,100}(?=['"`])""")
_SUBMITTING_CODE = re.compile(
    r"click|submit|dispatchEvent|\.(press|tap)\(|\b(POST|PUT|PATCH)\b|sendBeacon", re.I
)
_SUBMITTING_KEYS = ("enter", "return", "space", " ")
_WITH_A_SNAPSHOT = (ActResponse, SnapshotResponse, StartSessionResponse)
_MAX_NAMES = 20_000
_LOOK_FIRST_ADVICE = "Look for proof of it with snapshot, inspect, goto or links"


@dataclass(frozen=True)
class PurchaseFlags:
    """The `purchase` and `again` arguments that the model gave with a call.

    `purchase` says that the call buys something, and `again` that a repeat is intended.
    """

    purchase: bool = False
    again: bool = False


def _may_trigger_purchase(step: Step) -> bool:
    """Returns whether the step could set off a purchase. Reloading sends a form again."""
    last = str((step.get("args") or [""])[-1])
    return (
        step["verb"] in ("click", "dblclick", "reload", "call")
        or (step["verb"] == "press" and last.lower().endswith(_SUBMITTING_KEYS))
        or (step["verb"] == "type" and bool(re.search(r"[\r\n]", last)))
    )


def _target_of(step: Step) -> str:
    """Returns the target of a click or a double click, and "" for any other step."""
    return str(step["args"][0]) if "click" in step["verb"] and step.get("args") else ""


def _did_nothing(failure: Failure) -> bool:
    """Returns whether the failed call is known to have sent no input to the page."""
    return failure.code == Exit.USAGE or bool(failure.partial and failure.partial.nothing_done)


def _refusal(reason: str, message: str) -> Failure:
    return Failure(reason, f"{message}.", Exit.FAILED)


class PurchaseGuard:
    def __init__(
        self,
        state: Purchase,
        inspect_target: Callable[[str], Output],
        confirm: Callable[[str], str] | None,
        save: Callable[[], None],
    ) -> None:
        """`confirm` asks a person, if purchases need that, and `save` saves the transcript."""
        self._state = state
        self._inspect = inspect_target
        self._confirm = confirm
        self._save = save
        # The names of the current page's elements by number, and whether one of them that is not a
        # link (whose kind is "a") has a name such as "Place order".
        self._names: dict[str, str] = {}
        self._page_has_buy_button = False

    def read(self, output: Output, is_whole_page: bool = True) -> None:
        """Records the elements and clicks in a tool's output.

        `is_whole_page` says whether a snapshot in it covers the page, and so replaces the known
        names.
        """
        for reply in output.replies:
            outcomes = reply.outcomes if isinstance(reply, ActResponse) else []
            for outcome in outcomes:
                if outcome.verb in ("click", "dblclick") and outcome.HasField("element"):
                    self._note_click(outcome.element)
            elements = [outcome.element for outcome in outcomes]
            if isinstance(reply, ActResponse):
                elements += [element for change in reply.changes for element in change.elements]
            if isinstance(reply, InspectResponse):
                elements.append(reply.element.element)
            elif isinstance(reply, _WITH_A_SNAPSHOT) and reply.HasField("snapshot"):
                if is_whole_page or len(self._names) > _MAX_NAMES:
                    self._names, self._page_has_buy_button = {}, False
                elements += reply.snapshot.elements
            for element in elements:
                self._names[str(element.number)] = element.name
                self._page_has_buy_button |= element.kind != "a" and is_buy_control(element.name)

    def _note_click(self, element: Element) -> None:
        """Records a click that may have placed an order.

        `last_button` ignores links, and clicks made after an answer has failed its check.
        """
        if element.kind != "a" and not self._state.doubted:
            self._state.last_button = element.name
        if is_buy_control(element.name):
            self._state.note_submission(element.name)

    def _authorize(self, what: str, name: str, may_buy: bool, flags: PurchaseFlags) -> None:
        """Raises a Failure if an action may repeat an order, or a person declines it.

        Otherwise it records a possible purchase, if `may_buy`. `what` describes the action to the
        person, and `name` is the control's name, if that is known.
        """
        state = self._state
        repeats = bool(name) and name in state.controls
        # `doubted` means that the last answer failed its check, so nobody knows whether the order
        # went through. Only a person can then allow a possible repeat: `again` is not enough.
        in_doubt = state.doubted and (
            repeats or (may_buy and state.submitted) or bool(name and name == state.last_button)
        )
        if self._confirm and (may_buy or repeats or in_doubt):
            warning = " An order may have been placed already." if repeats or in_doubt else ""
            answer = self._confirm(
                f"The agent wants to {one_line(what, 1500)}, which may buy something.{warning} "
                "Answer yes to allow it."
            )
            if answer.strip(" .!\r\n").lower() not in ("y", "yes"):
                raise _refusal("NOT_CONFIRMED", f"the person said {answer!r}, so this was not done")
        elif in_doubt or (repeats and not flags.again):
            alternative = "call done with success false"
            if not in_doubt:
                alternative = "if there surely is none, or the task asks for another, set `again`"
            problem = "the order may already have been placed, so this was not done"
            raise _refusal("NOT_AGAIN", f"{problem}. {_LOOK_FIRST_ADVICE}; or {alternative}")
        if may_buy:
            state.note_submission(name)
            # The state is saved first, so that a run resumed after a crash knows of this order.
            self._save()

    def _authorize_step(self, step: Step, flags: PurchaseFlags, is_marked: bool) -> list[str]:
        """Inspects a step's target, and raises a Failure if the step must not run.

        `is_marked` says that the model marked the call as a purchase, and that `act` has authorized
        it as a whole. Returns the <sys> lines that came with the inspection.
        """
        state, target = self._state, _target_of(step)
        if step["verb"] == "reload":
            # An order was sent, or the task looks like a purchase and a button has been pressed.
            if state.submitted or (state.suspected and state.last_button):
                raise _refusal("NOT_AGAIN", f"a reload may order again. {_LOOK_FIRST_ADVICE}")
            return []
        # A button may have been renamed since it was shown.
        seen = self._inspect(target) if target else Output()
        details = (item.element for item in seen.replies if isinstance(item, InspectResponse))
        found = next((item.element for item in details), None)
        name = found.name if found else ""
        if step["verb"] == "call":
            # `call` runs a tool of the page, with a name such as place_order or placeOrder.
            name = re.sub(r"[_.-]|(?<=[a-z])(?=[A-Z])", " ", str([*step.get("args", ()), ""][0]))
        if name and is_buy_control(name) and step["verb"] == "dblclick":
            raise _refusal("NOT_AGAIN", "a double click may order twice, so use click")
        # A step with no control's name, such as pressing Enter, counts as a purchase if the task or
        # the page is about buying.
        is_near_purchase = (state.suspected or self._page_has_buy_button) and not (
            name or is_marked
        )
        what = f"click “{name}”" if name and found else f"do {json.dumps(step, ensure_ascii=False)}"
        self._authorize(what, name, is_buy_control(name) or is_near_purchase, flags)
        if is_marked and found and found.kind != "a":
            state.note_submission(name)
        return sys_lines_of(seen)

    def act(
        self, steps: list[Step], flags: PurchaseFlags, perform: Callable[[list[Step], bool], Output]
    ) -> Output:
        """Performs the steps, and returns their combined output.

        If a purchase is possible, they are split into batches before each step that could trigger
        one, and that step is checked just before it runs. `perform` gets each batch, and whether it
        is the last. The first failure stops the rest. If that batch was refused or did nothing, the
        purchase state is rolled back to what it was before the batch.
        """
        state = self._state
        # A target such as button=Pay may match a button on a page that has not been seen yet.
        by_name = any("=" in _target_of(step).removeprefix("css=") for step in steps)
        by_name |= any(step["verb"] == "call" for step in steps)
        if not (
            self._confirm
            or state.suspected
            or flags.purchase
            or self._page_has_buy_button
            or by_name
        ):
            return perform(steps, True)
        starts = [
            index for index, step in enumerate(steps) if _may_trigger_purchase(step) or not index
        ]
        is_named = any(is_buy_control(self._names.get(_target_of(step), "")) for step in steps)
        # If the model says that the call buys, but no target has a buying name, it is unknown which
        # step does. The whole call is then authorized before its first step.
        is_marked = flags.purchase and not is_named
        outs: list[str] = []
        errs: list[str] = []
        replies: list[Message] = []
        for start, end in zip(starts, [*starts[1:], len(steps)], strict=True):
            before = copy.deepcopy(state)
            try:
                if is_marked and not start:
                    self._authorize(f"do {json.dumps(steps, ensure_ascii=False)}", "", True, flags)
                if _may_trigger_purchase(steps[start]):
                    errs += self._authorize_step(steps[start], flags, is_marked)
                output = perform(steps[start:end], end == len(steps))
            except Failure as failure:
                output = Output.of_failure(failure)
                state.copy_from(before)
            if output.failure and _did_nothing(output.failure):
                state.copy_from(before)
            outs.append(output.out)
            errs.append(output.err)
            replies += output.replies
            self.read(output)
            if output.failure:
                break
        out, err = ("\n".join(filter(None, lines)) for lines in (outs, errs))
        return Output(out, err, tuple(replies), output.failure)

    def script(self, source: str, flags: PurchaseFlags) -> None:
        """Raises a Failure if the script must not run. A script that only reads is no purchase."""
        if not (flags.purchase or _SUBMITTING_CODE.search(source)):
            return
        literals, known = _LITERAL.findall(source), set(self._names.values())
        named = [text for text in literals if text in known and is_buy_control(text)] or [
            *filter(is_buy_control, literals)
        ]
        # Where the task or the page is about buying, the script counts as a purchase unless it
        # names a known control. After an answer has failed its check, it always counts.
        is_near_purchase = (self._state.suspected or self._page_has_buy_button) and (
            self._state.doubted or not known.intersection(literals)
        )
        may_buy = bool(flags.purchase or named or is_near_purchase)
        self._authorize(f"run the script {source}", named[0] if named else "", may_buy, flags)
