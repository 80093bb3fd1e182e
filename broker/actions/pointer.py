"""Clicks and hovers."""

import asyncio
import contextlib
from collections.abc import Awaitable, Sequence

from browserd.v1 import act_pb2
from browserd.v1.act_pb2 import Click, Target

from ..cdp.connection import Json
from ..errors import BrokerError, OutsideViewport
from ..page.values import Aim, Point, PressVerdict
from . import keys
from .aiming import ANYWHERE, PRESS, aim_and_arm, through_frames
from .input import Input
from .keyboard import holding, strike
from .step import Missed, Outcome, StepContext, Subject, after_input

_BUTTON_BITS = {"left": 1, "right": 2}
_FIELDS = frozenset({"input", "textarea", "password", "editor"})


class Mouse:
    def __init__(self, input: Input, button: str = "left", modifiers: int = 0) -> None:
        self._input = input
        self._button = button
        self._modifiers = modifiers
        self._held = False

    def _send(self, kind: str, at: Point, **event: object) -> Awaitable[Json]:
        return self._input.mouse(
            type=kind,
            x=at.x,
            y=at.y,
            buttons=_BUTTON_BITS[self._button] * self._held,
            force=0.5 * self._held,
            modifiers=self._modifiers,
            **event,
        )

    def move(self, to: Point) -> Awaitable[Json]:
        return self._send("mouseMoved", to, button=self._button if self._held else "none")

    def down(self, at: Point, count: int = 1) -> Awaitable[Json]:
        self._held = True
        return self._send("mousePressed", at, button=self._button, clickCount=count)

    def up(self, at: Point, count: int = 1) -> Awaitable[Json]:
        self._held = False
        return self._send("mouseReleased", at, button=self._button, clickCount=count)

    def wheel(self, at: Point, right: float, down: float) -> Awaitable[Json]:
        return self._send("mouseWheel", at, deltaX=right, deltaY=down)


async def confirm_press(step: StepContext) -> PressVerdict:
    """Lifts the guards of the step's press, if it has made one. Raises if that did not land."""
    if not (subject := step.pressed):
        return "unseen"
    pages = [subject.page, *(frame.page for frame, _ in subject.place.holders)]
    verdicts: Sequence[PressVerdict] = ["unseen"]
    with after_input():
        verdicts = await asyncio.gather(*(page.lift_guard() for page in pages))
    subject.twin |= verdicts[0] == "replaced"
    step.pressed = subject if verdicts[0] == "slipped" else None
    if "missed" in verdicts or verdicts[0] == "lost":
        step.input.press_was_withheld()
        raise Missed(subject, is_lost="missed" not in verdicts)
    return verdicts[0]


async def press_on(
    step: StepContext,
    subject: Subject,
    button: str = "left",
    count: int = 1,
    modifiers: Sequence[str] = (),
) -> None:
    """Sends a click, and leaves `confirm_press` to be called."""
    if subject.needs_no_pointer and (button, count) == ("left", 1) and not modifiers:
        await step.arm()
        if key := await step.input.in_page(subject.page.activate(subject.number)):
            await strike(step.input, keys.parse(key))
        return
    at = await aim_and_arm(step, subject, PRESS)
    step.pressed = subject
    async with holding(step.input, modifiers) as bits:
        await _press(Mouse(step.input, button, bits), subject, at, count)


async def click_on(step: StepContext, subject: Subject) -> None:
    """For a step that has more to send once its click has landed."""
    await press_on(step, subject)
    await confirm_press(step)
    step.pressed = None


async def _press(mouse: Mouse, subject: Subject, at: Aim, count: int) -> None:
    events = [mouse.move(at), mouse.down(at)]
    if at.leaves_field:
        await asyncio.gather(*events)
        # A message that appears as the field is left may have pushed the element away.
        with contextlib.suppress(BrokerError):
            if point := await subject.page.aim_again(subject.number):
                at = await through_frames(subject.place, subject.text, point)
        events = []
    events.append(mouse.up(at))
    if count == 2:
        events += [mouse.down(at, 2), mouse.up(at, 2)]
    await asyncio.gather(*events)


async def click(step: StepContext, asked: Click) -> Outcome:
    button = "right" if asked.right else "left"
    modifiers = [keys.modifier(name) for name in asked.modifiers]
    outcome = Outcome("right-clicked" if asked.right else "clicked", blind=True)
    outcome.notes += [f" with {'+'.join(modifiers)}"] * bool(modifiers)
    if asked.WhichOneof("place") == "at":
        await _click_at(step, step.expect(outcome), asked.at, button, modifiers)
        return outcome
    subject = outcome.subject = await step.take(asked.target, PRESS)
    outcome.blind = subject.element.kind not in _FIELDS
    if subject.needs_no_pointer:
        outcome.notes.append(" (as a screen reader would: no pointer reaches it)")
    step.expect(outcome)
    await press_on(step, subject, button, modifiers=modifiers)
    return outcome


async def _click_at(
    step: StepContext, outcome: Outcome, given: act_pb2.Point, button: str, modifiers: list[str]
) -> None:
    at = Point(given.x, given.y)
    there = await step.tab.main.page.spot_at(at)
    if not there.inside:
        raise OutsideViewport(x=f"{at.x:g}", y=f"{at.y:g}")
    outcome.did += f" at {at.x:g},{at.y:g}" + " on" * bool(there.mention)
    outcome.subject = there.mention
    await step.arm()
    async with holding(step.input, modifiers) as bits:
        mouse = Mouse(step.input, button, bits)
        await asyncio.gather(mouse.move(at), mouse.down(at), mouse.up(at))


async def dblclick(step: StepContext, target: Target) -> Outcome:
    subject = await step.take(target, PRESS)
    outcome = step.expect(Outcome("double-clicked", subject, blind=True))
    await press_on(step, subject, count=2)
    return outcome


async def hover(step: StepContext, target: Target) -> Outcome:
    subject = await step.take(target, ANYWHERE)
    outcome = Outcome("hovered over", subject, blind=True, verify=subject.page.note_hover)
    at = await aim_and_arm(step, subject, ANYWHERE)
    step.expect(outcome)
    await Mouse(step.input).move(at)
    return outcome
