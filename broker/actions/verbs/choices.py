"""Handles selects, checkboxes and native pickers, and says which verb suits an element."""

import asyncio

from browserd.v1.act_pb2 import Select, Target

from ...errors import InputRejected, NotReady, ReadOnly, WrongVerb
from ...page.values import Aim, Needs
from .. import keys
from ..aiming import ANY_PART, aim_and_arm
from ..frame_points import to_tab_viewport
from ..handlers import handles
from ..keyboard import hold_key
from ..listboxes import pick_options
from ..pointer import Mouse, click_on
from ..step import Outcome, StepContext, Subject, after_input

# A click on an editor opens no list, and one on a container would land on whatever it holds.
_NEVER_DROPDOWNS = frozenset(
    {"textarea", "editor", "password", "nav", "table", "dialog", "form", "region", "iframe"}
)
# The key is a field's `takes`: "picked" is a native date, time, colour or range input, "steps" an
# ARIA slider or spin button, "option" a <select>, and "tick" a checkbox, radio or switch.
_ADVICE = {
    "text": "Use fill or type.",
    "picked": "Use fill.",
    "steps": "Use fill.",
    "option": "Use select.",
    "tick": "Use check or uncheck.",
    "file": "Use upload.",
}


async def _advice_for(subject: Subject) -> str:
    """Returns a sentence that names the right verb for the element."""
    field = subject.field
    if field.is_rating:
        return "Use fill, with the number of stars."
    if field.has_list and (field.readonly or not field.holds_text):
        return "Use select."
    if field.takes != "nothing":
        return _ADVICE[field.takes]
    if subject.element.kind == "draggable":
        return "Use drag."
    if fields := await subject.page.fields_near(subject.number):
        return f"It is no field. Use one that is near it: {' '.join(fields)}"
    return "It is no field: use click."


async def require(subject: Subject, verb: str, *takes: str) -> None:
    """Raises WrongVerb unless the field takes its value in one of the ways in `takes`."""
    if subject.field.takes not in takes:
        raise WrongVerb(verb=verb, element=subject.text, advice=await _advice_for(subject))


async def _expect_value(
    step: StepContext, outcome: Outcome, subject: Subject, wanted: str | bool
) -> Outcome:
    """Makes the outcome raise InputRejected unless the field keeps the value `wanted`.

    The value is read now, in case the page then navigates, and again once the page has settled.
    A checkbox has also done its work if it has given the value to all those under it.
    """
    kept, boxes_set, earlier_verify = True, 0, outcome.verify

    async def read() -> None:
        nonlocal kept, boxes_set
        found = await subject.page.confirm_value(subject.number, wanted)
        subject.update(found.field)
        kept, boxes_set = found.is_kept, found.boxes_set

    async def verify() -> None:
        if earlier_verify:
            await earlier_verify()
        # A checkbox that sends a request may change state only when the response has come.
        with after_input():
            await read()
        if boxes_set:
            state = "checked" if wanted else "unchecked"
            boxes = "the box" if boxes_set == 1 else f"all {boxes_set} boxes"
            outcome.did, outcome.manner = "clicked", "click"
            outcome.notes = [f", which is not {state} itself, but has {state} {boxes} under it"]
        elif (
            not kept and step.document == step.tab.navigation.documents and not step.tab.obstacle()
        ):
            raise InputRejected(element=subject.text, advice="See what the page needs first.")

    outcome.verify = verify
    await read()
    return outcome


@handles("select")
async def select(step: StepContext, asked: Select) -> Outcome:
    """Chooses options in a custom dropdown by clicking them, or in a <select> by script."""
    subject = await step.take_field(asked.target)
    field = subject.field
    may_open_list = field.takes in ("nothing", "text") and not (field.leads_away or field.is_rating)
    if (
        field.takes != "option"
        and asked.labels
        and (field.has_list or (may_open_list and subject.element.kind not in _NEVER_DROPDOWNS))
    ):
        return await pick_options(step, subject, list(asked.labels))
    await require(subject, "select", "option")
    await aim_and_arm(step, subject, ANY_PART)
    outcome = step.expect(Outcome("selected", subject))
    chosen = await step.input.in_page(subject.page.choose(subject.number, list(asked.labels)))
    return await _expect_value(step, outcome, subject, chosen)


async def pick(step: StepContext, subject: Subject, text: str) -> Outcome:
    """Fills a date, time, colour or range input, none of which takes typed text."""
    if subject.field.readonly:
        raise ReadOnly(element=subject.text, advice="Clicking it may open a picker.")
    await aim_and_arm(step, subject, Needs())
    outcome = step.expect(Outcome("filled", subject))
    if subject.element.kind == "range":
        value = await _slide(step, subject, text)
    else:
        value = await step.input.in_page(subject.page.pick(subject.number, text))
    return await _expect_value(step, outcome, subject, value)


async def _slide(step: StepContext, subject: Subject, text: str) -> str:
    """Sets a range input, and returns the value set.

    Many pages take a slider's value only when a key or the pointer is released, so this presses and
    releases both.
    """
    move = await step.input.in_page(subject.page.approach(subject.number, text))
    async with hold_key(step.input, keys.parse(move.key or "Shift")):
        if thumb := await subject.page.hold_slider(subject.number, move.value):
            try:
                at = await to_tab_viewport(subject.place, subject.text, Aim(thumb.x, thumb.y))
            except NotReady:
                return move.value
            mouse = Mouse(step.input)
            await asyncio.gather(mouse.move(at), mouse.down(at))
            await subject.page.hold_slider(subject.number, move.value)
            await mouse.up(at)
    return move.value


async def _set_box(step: StepContext, target: Target, verb: str, wanted: bool) -> Outcome:
    """Clicks a checkbox or radio button, unless it is already in the wanted state."""
    subject = await step.take_field(target)
    await require(subject, verb, "tick")
    if subject.field.checked == wanted:
        subject.update(await subject.page.mention(subject.number))
        return Outcome(f"already {verb}ed:", subject, idle=True)
    if not wanted and subject.element.kind == "radio":
        raise WrongVerb(verb=verb, element=subject.text, advice="Check another of its group.")
    outcome = step.expect(Outcome(f"{verb}ed", subject))

    async def note_dialog() -> None:
        if step.browser.dialogs.first:
            outcome.did, outcome.notes = "clicked", [", which waits on a dialog"]

    outcome.verify = note_dialog
    await click_on(step, subject)
    # A click on a mixed checkbox may give either state, so a second click may be needed.
    if subject.field.checked == "mixed":
        now = await subject.page.field_facts(subject.number)
        if now.checked == (not wanted):
            await click_on(step, subject)
    return await _expect_value(step, outcome, subject, wanted)


@handles("check")
async def check(step: StepContext, target: Target) -> Outcome:
    return await _set_box(step, target, "check", True)


@handles("uncheck")
async def uncheck(step: StepContext, target: Target) -> Outcome:
    return await _set_box(step, target, "uncheck", False)
