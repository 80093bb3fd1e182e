"""Waits for an element to be in some states, and otherwise says what is there."""

import contextlib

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
from ...page import values
from ...page.reading import elements
from ...page.reading.finder import Finder, Found, is_sought, spelling_of
from ...page.reporting.grammar import inline, quoted
from ...page.tabs.deadline import Deadline
from ...page.values import Observed
from ..handlers import handles
from ..step import Outcome, StepContext

_FLAGS = """checked mixed selected pressed expanded collapsed current focused disabled readonly
    required invalid filled distinct struck multiple visible gone""".split()  # noqa: SIM905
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


def _holds(state: Expectation, seen: Observed | None) -> bool:
    """Of an element that is gone, only that holds: a box that is not there is not unchecked."""
    if state.name in ("gone", "visible"):
        return ((state.name == "visible") == bool(seen and seen.visible)) != state.negated
    if not (seen and seen.visible):
        return False
    if not state.HasField("value"):
        return (state.name in seen.states) != state.negated
    if state.name == "text":
        return (state.value in seen.texts_held) != state.negated
    return (seen.states.get(state.name, "") == state.value) != state.negated


def _spelled(state: Expectation) -> str:
    value = f"={quoted(state.value, 80)}" if state.HasField("value") else ""
    return f"{'!' * state.negated}{state.name}{value}"


def _found(asked: Expect, seen: Observed | None, text: str) -> str:
    if not (seen and seen.visible):
        return "it is not showing"
    if any(state.name == "text" for state in asked.states):
        return f"it is {seen.text}, with the text {quoted(text, 300)}"
    return f"it is {seen.text}"


class _Undecided(Exception):
    """The page may be about to show a better match, or is between two documents."""


async def _locate(finder: Finder, target: Target, is_last: bool) -> Found | None:
    """None if the element is not there."""
    try:
        if not is_sought(target):
            return await finder.find(target)
        look = await finder.look(target)
    except (NoSuchName, StaleNumber, NotHere):
        return None
    except SelectorNotUnique as error:
        if error.facts["count"] != "0":
            raise
        return None
    if not (is_last or finder.is_settled(look)):
        raise _Undecided
    return look.only() if look.count else None


async def _observe(step: StepContext, asked: Expect, found: Found) -> Observed | None:
    texts = [state.value for state in asked.states if state.name == "text"]
    try:
        await found.place.frame.page.take(values.Target(number=found.number))
        seen = await found.place.frame.page.observe(found.number, texts)
    except (StaleNumber, NotHere):
        if is_sought(asked.target):
            raise _Undecided from None
        return None
    seen.states = {name: step.secrets.mask(value) for name, value in seen.states.items()}
    # The latest is traced, since a locator may rest on the very text that is awaited.
    if seen.visible or not step.identities:
        step.identities[:] = [await elements.identity_of(found.place, seen.identity)]
    return seen


@handles("expect", validate=_validate)
async def expect(step: StepContext, asked: Expect) -> Outcome:
    mask, deadline = step.secrets.mask, step.deadline
    wanted = mask(" ".join(map(_spelled, asked.states)))
    called = inline(mask(spelling_of(asked.target)))
    seconds = deadline.spare() if deadline.patient else deadline.spare(_USUAL_SECONDS)
    # A trace's path is looked for once in each turn, as a name is.
    finder = Finder(step.browser, Deadline(0) if asked.target.recorded else deadline)
    seen: Observed | None = None

    async def look(is_last: bool) -> bool | None:
        nonlocal seen
        with contextlib.suppress(PageChanged, TabClosed, ElementChanged, _Undecided):
            found = await _locate(finder, asked.target, is_last)
            seen = await _observe(step, asked, found) if found else None
            return all(_holds(state, seen) for state in asked.states) or None
        return None

    if not await deadline.poll(look, seconds):
        found = _found(asked, seen, mask(seen.content) if seen else "")
        raise NotAsExpected(wanted=wanted, target=called, ms=round(seconds * 1000), found=found)
    if seen and seen.visible:
        return Outcome(f"{wanted} holds of", seen)
    if not step.identities:
        step.identities.append(await _absent(step, asked.target))
    return Outcome(f"{called} is gone")


async def _absent(step: StepContext, target: Target) -> dict[str, object]:
    """What a trace can say of an element that was not there to be asked."""
    if target.HasField("anchor") or "*" in target.name.text:
        return {"locator_note": "it was gone, and its name is no locator"}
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
