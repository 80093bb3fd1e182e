"""Selects, boxes, pickers and sliders, and which verb suits which element."""

import asyncio

from browserd.v1.act_pb2 import Select, Target

from ...errors import InputRejected, NotReady, ReadOnly, WrongVerb
from ...page.values import Aim, Needs
from .. import keys
from ..aiming import ANY_PART, aim_and_arm
from ..frame_points import through_frames
from ..handlers import handles
from ..keyboard import pressing
from ..listboxes import pick_options
from ..pointer import Mouse, click_on
from ..step import Outcome, StepContext, Subject, after_input

_ADVICE = {
    "text": "Use fill or type.",
    "picked": "Use fill.",
    "steps": "Use fill.",
    "option": "Use select.",
    "tick": "Use check or uncheck.",
    "file": "Use upload.",
}


async def _advice_for(subject: Subject) -> str:
    field = subject.field
    if field.is_rating:
        return "Use fill, with the number of stars."
    if field.has_list and (field.readonly or not field.holds_text):
        return "Use select."
    if field.takes != "nothing":
        return _ADVICE[field.takes]
    if fields := await subject.page.fields_near(subject.number):
        return f"It is no field. Use one that is near it: {' '.join(fields)}"
    return "It is no field: use click."


async def require(subject: Subject, verb: str, *takes: str) -> None:
    """That the field takes a value in one of these ways."""
    if subject.field.takes not in takes:
        raise WrongVerb(verb=verb, element=subject.text, advice=await _advice_for(subject))


async def _expect_value(
    step: StepContext, outcome: Outcome, subject: Subject, wanted: str | bool
) -> Outcome:
    """Reads the value now, in case the page then leaves, and again once the page has settled."""
    kept, earlier = True, outcome.verify

    async def read() -> None:
        nonlocal kept
        found = await subject.page.confirm_value(subject.number, wanted)
        subject.update(found.field)
        kept = found.verdict != "rejected"

    async def verify() -> None:
        if earlier:
            await earlier()
        # A box that stands for a request may turn only when that has been answered.
        with after_input():
            await read()
        if not kept and step.document == step.tab.documents and not step.tab.obstacle():
            raise InputRejected(element=subject.text, advice="See what the page needs first.")

    outcome.verify = verify
    await read()
    return outcome


@handles("select")
async def select(step: StepContext, asked: Select) -> Outcome:
    subject = await step.take(asked.target)
    field = subject.field
    may_open_list = field.takes in ("nothing", "text") and not (field.leads_away or field.is_rating)
    is_editor = subject.element.kind in ("textarea", "editor", "password")
    if (
        field.takes != "option"
        and asked.labels
        and (field.has_list or (may_open_list and not is_editor))
    ):
        return await pick_options(step, subject, list(asked.labels))
    await require(subject, "select", "option")
    await aim_and_arm(step, subject, ANY_PART)
    outcome = step.expect(Outcome("selected", subject))
    chosen = await step.input.in_page(subject.page.choose(subject.number, list(asked.labels)))
    return await _expect_value(step, outcome, subject, chosen)


async def pick(step: StepContext, subject: Subject, text: str) -> Outcome:
    """`fill` for a date, time, colour or range, which take no typed text."""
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
    """Many pages take a slider's value only when a key or the pointer is released, so both are."""
    move = await step.input.in_page(subject.page.approach(subject.number, text))
    async with pressing(step.input, keys.parse(move.key or "Shift")):
        if thumb := await subject.page.hold_slider(subject.number, move.value):
            try:
                at = await through_frames(subject.place, subject.text, Aim(thumb.x, thumb.y))
            except NotReady:
                return move.value
            mouse = Mouse(step.input)
            await asyncio.gather(mouse.move(at), mouse.down(at))
            await subject.page.hold_slider(subject.number, move.value)
            await mouse.up(at)
    return move.value


async def _set_box(step: StepContext, target: Target, verb: str, wanted: bool) -> Outcome:
    subject = await step.take(target)
    await require(subject, verb, "tick")
    if subject.field.checked == wanted:
        subject.update(await subject.page.mention(subject.number))
        return Outcome(f"already {verb}ed:", subject, idle=True)
    if not wanted and subject.element.kind == "radio":
        raise WrongVerb(verb=verb, element=subject.text, advice="Check another of its group.")
    outcome = step.expect(Outcome(f"{verb}ed", subject))

    async def note_dialog() -> None:
        if step.browser.shared.dialog:
            outcome.did, outcome.notes = "clicked", [", which waits on a dialog"]

    outcome.verify = note_dialog
    await click_on(step, subject)
    # A box that was neither on nor off may have gone the other way.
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
