"""Clicks and hovers."""

import asyncio

from browserd.v1.act_pb2 import Click, Target

from ...errors import OutsideViewport
from ...page.values import Point
from .. import keys
from ..aiming import ANYWHERE, PRESS, aim_and_arm
from ..handlers import handles
from ..keyboard import hold_modifiers
from ..pointer import Mouse, press_on
from ..step import Outcome, StepContext

_FIELD_KINDS = frozenset({"input", "textarea", "password", "editor"})


@handles("click", validate=lambda asked: [*map(keys.modifier, asked.modifiers)])
async def click(step: StepContext, asked: Click) -> Outcome:
    """Clicks an element or a point of the viewport, with any modifiers and hold asked for."""
    button = "right" if asked.right else "left"
    if asked.modifiers:
        await step.input.detect_mac()
    modifiers = [keys.modifier(name, step.input.on_mac) for name in asked.modifiers]
    outcome = Outcome("right-clicked" if asked.right else "clicked", needs_visible_effect=True)
    if modifiers:
        outcome.notes.append(f" with {'+'.join(modifiers)}")
    if asked.hold_seconds:
        outcome.notes.append(f", held for {asked.hold_seconds:g} s")
    if asked.WhichOneof("place") == "at":
        await _click_at(step, step.expect(outcome), asked, button, modifiers)
        return outcome
    subject = outcome.subject = await step.take(asked.target, PRESS)
    # A click on a text field only focuses it, so the page need not change.
    outcome.needs_visible_effect = subject.element.kind not in _FIELD_KINDS
    if subject.needs_no_pointer and not asked.hold_seconds:
        outcome.notes.append(" (as a screen reader would: no pointer reaches it)")
    step.expect(outcome)
    await press_on(step, subject, button, modifiers=modifiers, hold_seconds=asked.hold_seconds)
    return outcome


async def _click_at(
    step: StepContext, outcome: Outcome, asked: Click, button: str, modifiers: list[str]
) -> None:
    """Clicks a point of the viewport, and names in the outcome whatever is there."""
    at = Point(asked.at.x, asked.at.y)
    spot = await step.tab.main.page.spot_at(at)
    if not spot.inside:
        raise OutsideViewport(x=f"{at.x:g}", y=f"{at.y:g}")
    outcome.did += f" at {at.x:g},{at.y:g}" + (" on" if spot.mention else "")
    outcome.subject = spot.mention
    await step.arm()
    async with hold_modifiers(step.input, modifiers) as bits:
        mouse = Mouse(step.input, button, bits)
        await asyncio.gather(mouse.move(at), mouse.down(at))
        await mouse.up_after(at, asked.hold_seconds)


@handles("dblclick")
async def dblclick(step: StepContext, target: Target) -> Outcome:
    """Double-clicks an element."""
    subject = await step.take(target, PRESS)
    outcome = step.expect(Outcome("double-clicked", subject, needs_visible_effect=True))
    await press_on(step, subject, count=2)
    return outcome


@handles("hover")
async def hover(step: StepContext, target: Target) -> Outcome:
    """Moves the pointer onto any part of an element, even a disabled one."""
    subject = await step.take(target, ANYWHERE)
    outcome = Outcome(
        "hovered over", subject, needs_visible_effect=True, verify=subject.page.note_hover
    )
    at = await aim_and_arm(step, subject, ANYWHERE)
    step.expect(outcome)
    await Mouse(step.input).move(at)
    return outcome
