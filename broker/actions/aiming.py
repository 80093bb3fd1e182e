"""Finds where in the tab a pointer would hit an element, waiting out obstacles that may pass."""

import asyncio
import time

from msgspec.structs import replace

from ..errors import ElementMoving, NotReady
from ..page.tabs.locate import Place
from ..page.values import Aim, Needs
from .step import StepContext, Subject

PRESS = Needs(press=True)
ANY_PART = Needs(any_part=True)
ANYWHERE = Needs(any_part=True, may_be_disabled=True)

_PATIENCE_SECONDS = 5
# A page with nothing scheduled is given this long all the same: some causes cannot be seen.
_IDLE_SECONDS = 0.2
_PAUSE_SECONDS = 0.03


class Scrolled(ElementMoving):
    """A scroll reaches frames in other processes, and their hit testing, only some frames later."""


async def through_frames(place: Place, element: str, point: Aim, press: bool = False) -> Aim:
    """From the viewport of a frame to that of the tab."""
    scrolled, outer = point.scrolled, point
    for frame, holder in place.holders:
        outer = await frame.page.aim_through(holder, outer, element, press)
        scrolled |= outer.scrolled
    if scrolled and place.holders:
        raise Scrolled(element=element)
    return Aim(outer.x, outer.y, leaves_field=point.leaves_field)


async def _point_on(subject: Subject, needs: Needs) -> Aim:
    if subject.point:
        return Aim(subject.point.x, subject.point.y)
    point, subject.aim = subject.aim, None
    if not point:
        point = await subject.page.aim(subject.number, replace(needs, offset=subject.offset))
        subject.twin |= point.number != subject.number
        subject.element.number = point.number
    return await through_frames(subject.place, subject.text, point, needs.press)


async def aim(step: StepContext, subject: Subject, needs: Needs) -> Aim:
    pages = [subject.page, *(frame.page for frame, _ in subject.place.holders)]
    began = busy_at = time.monotonic()
    with step.deadline.polling():
        while True:
            try:
                return await _point_on(subject, needs)
            except NotReady as obstacle:
                now = time.monotonic()
                if isinstance(obstacle, Scrolled):
                    await asyncio.gather(*(page.next_frame() for page in pages))
                    busy_at = now
                elif any([await page.is_busy() for page in pages]):
                    busy_at = now
                weary = now - began > _PATIENCE_SECONDS or now - busy_at > _IDLE_SECONDS
                if (weary and not step.patient) or step.deadline.spare() < 2 * _PAUSE_SECONDS:
                    for page in pages:
                        await page.lift_guard()
                    if isinstance(obstacle, Scrolled):
                        raise ElementMoving(element=subject.text) from None
                    raise
            await asyncio.sleep(_PAUSE_SECONDS)


async def aim_and_arm(step: StepContext, subject: Subject, needs: Needs) -> Aim:
    armed = subject.place.frame if subject.aim else None
    at = await aim(step, subject, needs)
    await step.arm(besides=armed)
    return at
