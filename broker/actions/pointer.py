"""Clicks and hovers."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Sequence

from browserd.v1.act_pb2 import Click, Point, Target

from ..cdp.connection import Json
from ..errors import BrokerError, ClickLost, ElementMoving, OutsideViewport
from . import keys
from .acting import Acting, Done, Subject, after_input
from .aiming import Aim, aim, through_frames
from .keyboard import holding, strike
from .settle import settle

_BUTTON_BITS = {"left": 1, "right": 2}
_MOST_ATTEMPTS = 8
_PICTURE_SECONDS = 3
_FIELDS = frozenset({"input", "textarea", "password", "editor"})


class Mouse:
    def __init__(self, acting: Acting, button: str = "left", modifiers: int = 0) -> None:
        self._acting = acting
        self._button = button
        self._modifiers = modifiers
        self._held = False

    def _send(self, kind: str, at: Aim, **event: object) -> Awaitable[Json]:
        return self._acting.input(
            "dispatchMouseEvent",
            type=kind,
            x=at.x,
            y=at.y,
            buttons=_BUTTON_BITS[self._button] * self._held,
            force=0.5 * self._held,
            modifiers=self._modifiers,
            **event,
        )

    def move(self, to: Aim) -> Awaitable[Json]:
        return self._send("mouseMoved", to, button=self._button if self._held else "none")

    def down(self, at: Aim, count: int = 1) -> Awaitable[Json]:
        self._held = True
        return self._send("mousePressed", at, button=self._button, clickCount=count)

    def up(self, at: Aim, count: int = 1) -> Awaitable[Json]:
        self._held = False
        return self._send("mouseReleased", at, button=self._button, clickCount=count)

    def wheel(self, at: Aim, right: float, down: float) -> Awaitable[Json]:
        return self._send("mouseWheel", at, deltaX=right, deltaY=down)


async def missed(subject: Subject) -> bool:
    """Lifts the guards, and says whether one of them kept the press from the page."""
    frames = [subject.frame, *(frame for frame, _ in subject.place.holders)]
    with after_input():
        verdicts = await asyncio.gather(*(frame.call("liftGuard") for frame in frames))
        subject.slipped = "slipped" in verdicts
        return "missed" in verdicts
    return False


async def click_on(
    acting: Acting,
    subject: Subject,
    button: str = "left",
    count: int = 1,
    modifiers: Sequence[str] = (),
) -> None:
    """A press that would miss never reaches the page, so trying again repeats no input."""
    if subject.needs_no_pointer and (button, count) == ("left", 1) and not modifiers:
        return await _activate(acting, subject)
    sent, since = acting.sent, time.time()
    for _ in range(_MOST_ATTEMPTS):
        at = await aim(acting, subject, press=True)
        await acting.arm()
        with after_input():
            async with holding(acting, modifiers) as bits:
                await _press(Mouse(acting, button, bits), subject, at, count)
        if not await missed(subject):
            return
        acting.sent = sent
        await subject.frame.call("nextFrame")
        await _await_pictures(acting, since)
    raise ElementMoving(element=subject.text)


async def _activate(acting: Acting, subject: Subject) -> None:
    await acting.arm()
    with after_input():
        key = await subject.frame.call("activate", subject.number)
        if key:
            await strike(acting, keys.parse(key))
    acting.sent, acting.settled = True, False


async def _await_pictures(acting: Acting, since: float) -> None:
    """An icon that changes its picture on hover has no size until the new one has come."""
    requests = acting.shared.network.all()
    asked = [one for one in requests if one.type == "image" and one.started >= since]
    seconds = acting.deadline.spare(since + _PICTURE_SECONDS - time.time())
    await acting.shared.until(lambda: all(one.finished for one in asked), seconds)


async def require_reaction(acting: Acting, subject: Subject) -> None:
    """For a press that slipped, which is enough only for a control that acts as it is pressed."""
    await settle(acting)
    with after_input():
        if acting.shared.journal.has_effects():
            return
        if not any([await frame.call("hasReacted") for frame in {subject.frame, acting.tab.main}]):
            raise ClickLost(element=subject.text)


async def _press(mouse: Mouse, subject: Subject, at: Aim, count: int) -> None:
    events = [mouse.move(at), mouse.down(at)]
    if at.leaves_field:
        await asyncio.gather(*events)
        # A message that appears as the field is left may have pushed the element away.
        with contextlib.suppress(BrokerError):
            if point := await subject.frame.call("aimAgain", subject.number):
                at = await through_frames(subject, point)
        events = []
    events.append(mouse.up(at))
    if count == 2:
        events += [mouse.down(at, 2), mouse.up(at, 2)]
    await asyncio.gather(*events)


async def click(acting: Acting, step: Click) -> Done:
    button = "right" if step.right else "left"
    modifiers = [keys.modifier(name) for name in step.modifiers]
    verb = "right-clicked" if step.right else "clicked"
    held = f" with {'+'.join(modifiers)}" if modifiers else ""
    if step.WhichOneof("place") == "at":
        return Done(
            f"{verb} {await _click_at(acting, step.at, button, modifiers)}{held}", blind=True
        )
    subject = await acting.take(step.target)
    await click_on(acting, subject, button, modifiers=modifiers)
    how = " (as a screen reader would: no pointer reaches it)" if subject.needs_no_pointer else held
    return Done(f"{verb} {subject.text}{how}", subject, blind=subject.described[1] not in _FIELDS)


async def _click_at(acting: Acting, point: Point, button: str, modifiers: list[str]) -> str:
    there = await acting.tab.main.call("mentionAt", {"x": point.x, "y": point.y})
    if not there["inside"]:
        raise OutsideViewport(x=f"{point.x:g}", y=f"{point.y:g}")
    await acting.arm()
    at = Aim(point.x, point.y)
    with after_input():
        async with holding(acting, modifiers) as bits:
            mouse = Mouse(acting, button, bits)
            await asyncio.gather(mouse.move(at), mouse.down(at), mouse.up(at))
    return f"at {point.x:g},{point.y:g}" + (f" on {there['text']}" if there["text"] else "")


async def dblclick(acting: Acting, target: Target) -> Done:
    subject = await acting.take(target)
    await click_on(acting, subject, count=2)
    return Done(f"double-clicked {subject.text}", subject, blind=True)


async def hover(acting: Acting, target: Target) -> Done:
    subject = await acting.take(target)
    at = await aim(acting, subject, enabled=False, anyPart=True)
    await acting.arm()
    with after_input():
        await Mouse(acting).move(at)
    return Done(f"hovered over {subject.text}", subject, blind=True)
