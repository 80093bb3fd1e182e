"""Waits for an element to be in some states, and otherwise says what is there."""

import contextlib
import time

from browserd.v1.act_pb2 import Expect, Expectation, Target

from ...errors import (
    BadRequest,
    ElementChanged,
    NotHere,
    PageChanged,
    SelectorNotUnique,
    StaleNumber,
    TabClosed,
)
from ...errors.targets import NoSuchName, NotAsExpected
from ...page.reading import elements
from ...page.reporting.grammar import inline, quoted
from ...page.tabs.deadline import Deadline
from ...page.tabs.locate import Place
from ...page.values import Observed
from ..handlers import handles
from ..step import Outcome, StepContext

_FLAGS = """checked mixed selected pressed expanded current focused disabled readonly required
    invalid filled distinct struck multiple visible gone""".split()  # noqa: SIM905
_VALUED = (
    "text",
    "value",
    "placeholder",
    "options",
    "invalid",
    "min",
    "max",
    "title",
    "rows",
    "items",
)
_ROLES = {"a": "link", "input": "textbox", "textarea": "textbox", "select": "combobox"} | {
    kind: kind
    for kind in (
        "button",
        "tab",
        "menuitem",
        "option",
        "checkbox",
        "radio",
        "switch",
        "dialog",
        "table",
    )
}
_USUAL_SECONDS = 5


def _validate(asked: Expect) -> None:
    for state in asked.states or [Expectation()]:
        if state.name not in (_VALUED if state.HasField("value") else _FLAGS):
            known = " ".join([*_FLAGS, *(f"{name}=" for name in _VALUED)])
            raise BadRequest(problem=f"{quoted(state.name, 40)} is not one of the states: {known}")


def _fold(text: str) -> str:
    return " ".join(text.split()).casefold()


def _holds(state: Expectation, seen: Observed | None, text: str) -> bool:
    """Of an element that is gone, only that holds: a box that is not there is not unchecked."""
    if state.name in ("gone", "visible"):
        return ((state.name == "visible") == bool(seen and seen.visible)) != state.negated
    if not (seen and seen.visible):
        return False
    if not state.HasField("value"):
        return (state.name in seen.states) != state.negated
    if state.name == "text":
        return (_fold(state.value) in _fold(text) if state.value else not text) != state.negated
    return (seen.states.get(state.name, "") == state.value) != state.negated


def _spelled(state: Expectation) -> str:
    value = f"={quoted(state.value, 80)}" if state.HasField("value") else ""
    return f"{'!' * state.negated}{state.name}{value}"


def _called(target: Target) -> str:
    named = target.name.text and f"{target.name.kind or 'text'}={target.name.text}"
    return inline(named or (f"[{target.number}]" if target.number else target.css) or "the element")


def _found(asked: Expect, seen: Observed | None, text: str) -> str:
    if not (seen and seen.visible):
        return "it is not showing"
    if any(state.name == "text" for state in asked.states):
        return f"it is {seen.text}, with the text {quoted(text, 300)}"
    return f"it is {seen.text}"


async def _look(step: StepContext, target: Target) -> tuple[Place, Observed] | None:
    try:
        place, taken = await elements.take(step.browser, target, Deadline(0))
    except (NoSuchName, StaleNumber, NotHere):
        return None
    except SelectorNotUnique as error:
        if error.facts["count"] != "0":
            raise
        return None
    seen = await place.frame.page.observe(taken.element.number)
    seen.states = {name: step.secrets.mask(value) for name, value in seen.states.items()}
    return place, seen


@handles("expect", validate=_validate)
async def expect(step: StepContext, asked: Expect) -> Outcome:
    mask, began = step.secrets.mask, time.monotonic()
    wanted = mask(" ".join(map(_spelled, asked.states)))
    seconds = step.deadline.spare() if step.patient else step.deadline.spare(_USUAL_SECONDS)
    with step.deadline.polling():
        while True:
            looked_at = time.monotonic()
            with contextlib.suppress(PageChanged, TabClosed, ElementChanged):
                place, seen = await _look(step, asked.target) or (None, None)
                text = mask(seen.content) if seen else ""
                # The latest, since a locator may rest on the very text that is awaited.
                if place and seen and (seen.visible or not step.identities):
                    step.identities[:] = [await elements.identity_of(place, seen.identity)]
                if all(_holds(state, seen, text) for state in asked.states):
                    break
                if time.monotonic() - began >= seconds:
                    ms, found = round(seconds * 1000), _found(asked, seen, text)
                    raise NotAsExpected(
                        wanted=wanted, target=mask(_called(asked.target)), ms=ms, found=found
                    )
            await step.deadline.pause_after_look(looked_at)
    if seen and seen.visible:
        return Outcome(f"{wanted} holds of", seen)
    if not step.identities:
        step.identities.append(await _absent(step, asked.target))
    return Outcome(f"{mask(_called(asked.target))} is gone")


async def _absent(step: StepContext, target: Target) -> dict[str, object]:
    """What a trace can say of an element that was not there to be asked."""
    if target.css:
        return elements.identity_by("locator", target.css)
    kind, name = target.name.kind, target.name.text
    if target.number:
        kind, name = await step.tab.main.page.last_seen(target.number)
    exact = {"exact": True} if target.number else {}
    if not name:
        return {"locator_note": "it was gone, and had no name"}
    if role := _ROLES.get(kind):
        return elements.identity_by("get_by_role", role, name=name, **exact)
    return elements.identity_by("get_by_text", name, **exact)
