"""Sends mouse events, and makes sure that a press lands where it was aimed."""

import asyncio
import contextlib
from collections.abc import Awaitable, Sequence

from ..cdp.connection import Json
from ..errors import BrokerError
from ..page.values import Aim, Point, PressVerdict
from . import keys
from .aiming import PRESS, aim_and_arm
from .frame_points import to_tab_viewport
from .input import Input
from .keyboard import hold_modifiers, press_chord
from .step import Missed, StepContext, Subject, after_input

_BUTTON_BITS = {"left": 1, "right": 2}


class Mouse:
    """Sends the events of one mouse button. `modifiers` is CDP's bit mask of the keys held."""

    def __init__(self, input: Input, button: str = "left", modifiers: int = 0) -> None:
        self._input = input
        self._button = button
        self._modifiers = modifiers
        self._is_down = False

    def _send(self, kind: str, at: Point, **event: object) -> Awaitable[Json]:
        return self._input.mouse(
            type=kind,
            x=at.x,
            y=at.y,
            buttons=_BUTTON_BITS[self._button] if self._is_down else 0,
            force=0.5 if self._is_down else 0.0,
            modifiers=self._modifiers,
            **event,
        )

    def move(self, to: Point) -> Awaitable[Json]:
        return self._send("mouseMoved", to, button=self._button if self._is_down else "none")

    def down(self, at: Point, count: int = 1) -> Awaitable[Json]:
        self._is_down = True
        return self._send("mousePressed", at, button=self._button, clickCount=count)

    def up(self, at: Point, count: int = 1) -> Awaitable[Json]:
        self._is_down = False
        return self._send("mouseReleased", at, button=self._button, clickCount=count)

    async def up_after(self, at: Point, seconds: float) -> None:
        """Releases the button after `seconds`, or sooner if the call is cancelled."""
        try:
            await asyncio.sleep(seconds)
        finally:
            released = self.up(at)
        await released

    def wheel(self, at: Point, right: float, down: float) -> Awaitable[Json]:
        return self._send("mouseWheel", at, deltaX=right, deltaY=down)


async def confirm_press(step: StepContext) -> PressVerdict:
    """Removes the guards of the step's press, if any, and returns their verdict.

    A guard is a listener in the page that blocks a press unless it hits the intended element. This
    raises Missed if the press was blocked ("missed") or never reached the document ("lost").
    "replaced" means that it hit a re-rendered copy of the element, "slipped" that the release hit
    something else, and "unseen" that there is no verdict.
    """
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
    hold_seconds: float = 0,
) -> None:
    """Sends a click. The caller must then call `confirm_press` to learn whether it landed.

    A plain click on an element that no pointer can reach activates it as a screen reader would.
    """
    if (
        subject.needs_no_pointer
        and (button, count, hold_seconds) == ("left", 1, 0)
        and not modifiers
    ):
        await step.arm()
        if key := await step.input.in_page(subject.page.activate(subject.number)):
            await press_chord(step.input, keys.parse(key))
        return
    at = await aim_and_arm(step, subject, PRESS)
    step.pressed = subject
    async with hold_modifiers(step.input, modifiers) as bits:
        mouse = Mouse(step.input, button, bits)
        if hold_seconds:
            await press_down(step, mouse, subject, at)
            await mouse.up_after(at, hold_seconds)
        else:
            await _send_click(mouse, subject, at, count)


async def press_down(step: StepContext, mouse: Mouse, subject: Subject, at: Point) -> None:
    """Presses the button and leaves it down. If the press misses, releases it and raises Missed."""
    await asyncio.gather(mouse.move(at), mouse.down(at))
    step.pressed = subject
    try:
        await confirm_press(step)
    except Missed:
        await mouse.up(at)
        step.input.press_was_withheld()
        raise


async def click_on(step: StepContext, subject: Subject) -> None:
    """Clicks and confirms that the click landed, for a step that has more input to send."""
    await press_on(step, subject)
    await confirm_press(step)
    step.pressed = None
    step.input.press_has_landed()


async def _send_click(mouse: Mouse, subject: Subject, at: Aim, count: int) -> None:
    """Sends the events of a single or double click, aiming again if the press blurs a field."""
    events = [mouse.move(at), mouse.down(at)]
    if at.leaves_field:
        await asyncio.gather(*events)
        # A message that appears as the field is left may have pushed the element away.
        with contextlib.suppress(BrokerError):
            if point := await subject.page.aim_again(subject.number):
                at = await to_tab_viewport(subject.place, subject.text, point)
        events = []
    events.append(mouse.up(at))
    if count == 2:
        events += [mouse.down(at, 2), mouse.up(at, 2)]
    await asyncio.gather(*events)
