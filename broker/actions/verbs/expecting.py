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
from ...page.reading.finder import Finder, Found, format_target, needs_search
from ...page.reporting.grammar import inline, quoted
from ...page.tabs.deadline import Deadline
from ...page.values import Observed
from ..handlers import handles
from ..step import Outcome, StepContext

_BOOLEAN_STATES = """checked mixed selected pressed expanded collapsed current focused disabled
    readonly required invalid filled distinct restyled struck multiple visible
    gone""".split()  # noqa: SIM905
_STATES_WITH_VALUES = (
    "text",
    "value",
    "placeholder",
    "options",
    "groups",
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
_DEFAULT_SECONDS = 5


def _validate(asked: Expect) -> None:
    """Raises BadRequest if the step has no state, or one that is not known."""
    for state in asked.states or [Expectation()]:
        if state.name not in (_STATES_WITH_VALUES if state.HasField("value") else _BOOLEAN_STATES):
            known = " ".join([*_BOOLEAN_STATES, *(f"{name}=" for name in _STATES_WITH_VALUES)])
            raise BadRequest(problem=f"{quoted(state.name, 40)} is not one of the states: {known}")


def _holds(state: Expectation, seen: Observed | None) -> bool:
    """Returns whether the element is in the state.

    An element that is gone is in no other state: a box that is not there is not unchecked.
    """
    if state.name in ("gone", "visible"):
        return ((state.name == "visible") == bool(seen and seen.visible)) != state.negated
    if not (seen and seen.visible):
        return False
    if not state.HasField("value"):
        return (state.name in seen.states) != state.negated
    if state.name == "text":
        return (state.value in seen.texts_held) != state.negated
    return (seen.states.get(state.name, "") == state.value) != state.negated


def _format_state(state: Expectation) -> str:
    value = f"={quoted(state.value, 80)}" if state.HasField("value") else ""
    negation = "!" if state.negated else ""
    return f"{negation}{state.name}{value}"


def _describe_actual(asked: Expect, seen: Observed | None, text: str) -> str:
    """Returns a clause that says what the element is instead. `text` is its masked content."""
    if not (seen and seen.visible):
        return "it is not showing"
    if any(state.name == "text" for state in asked.states):
        return f"it is {seen.text}, with the text {quoted(text, 300)}"
    return f"it is {seen.text}"


class _Undecided(Exception):
    """The page may be about to show a better match, or is between two documents."""


async def _locate(finder: Finder, target: Target, is_last: bool) -> Found | None:
    """Returns the target's element, or None if it is not there. May raise `_Undecided`."""
    try:
        if not needs_search(target):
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
    """Returns the element's current states, masked, or None if it has gone.

    For a target that is a name, it raises `_Undecided` instead, so that the name is searched again.
    """
    texts = [state.value for state in asked.states if state.name == "text"]
    try:
        await found.place.frame.page.take(values.Target(number=found.number))
        seen = await found.place.frame.page.observe(found.number, texts)
    except (StaleNumber, NotHere):
        if needs_search(asked.target):
            raise _Undecided from None
        return None
    seen.states = {name: step.secrets.mask(value) for name, value in seen.states.items()}
    # The latest identity is traced, since a locator may rest on the very text that is awaited.
    if seen.visible or not step.identities:
        step.identities[:] = [await elements.identity_of(found.place, seen.identity)]
    return seen


@handles("expect", validate=_validate)
async def expect(step: StepContext, asked: Expect) -> Outcome:
    """Polls until the element is in all the states, or raises NotAsExpected.

    It waits for the caller's timeout if there is one, and otherwise for `_DEFAULT_SECONDS`.
    """
    mask, deadline = step.secrets.mask, step.deadline
    wanted = mask(" ".join(map(_format_state, asked.states)))
    target_text = inline(mask(format_target(asked.target)))
    seconds = deadline.remaining() if deadline.patient else deadline.remaining(_DEFAULT_SECONDS)
    # A recorded locator gets no wait of its own, since `look` below is already polled.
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
        found = _describe_actual(asked, seen, mask(seen.content) if seen else "")
        raise NotAsExpected(
            wanted=wanted, target=target_text, ms=round(seconds * 1000), found=found
        )
    if seen and seen.visible:
        return Outcome(f"{wanted} holds of", seen)
    if not step.identities:
        step.identities.append(await _identity_of_absent(step, asked.target))
    return Outcome(f"{target_text} is gone")


async def _identity_of_absent(step: StepContext, target: Target) -> dict[str, object]:
    """Returns a locator for the trace, or why there is none, for an element that is gone."""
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
