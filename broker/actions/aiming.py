"""Finds where in the tab a pointer would hit an element, waiting out obstacles that may pass."""

import asyncio
import time

from msgspec.structs import replace

from ..errors import ElementCovered, ElementHidden, ElementMoving, ElementUnreachable, NotReady
from ..page.reading.finder import Found
from ..page.values import Aim, Needs
from .frame_points import Scrolled, to_tab_viewport
from .step import StepContext, Subject

PRESS = Needs(press=True)
ANY_PART = Needs(any_part=True)
ANYWHERE = Needs(any_part=True, may_be_disabled=True)

# A control may show, or take the pointer, only while its row is hovered.
_HOVER_MAY_HELP = (ElementHidden, ElementUnreachable, ElementCovered)
_MAX_WAIT_SECONDS = 5
# Aiming waits this long even on an idle page, since not all pending work can be detected.
_IDLE_SECONDS = 0.2


async def _point_on(subject: Subject, needs: Needs) -> Aim:
    """Returns the point to aim at, in the tab's viewport, or raises NotReady.

    `needs` says what must hold of the element, such as that it is enabled. A point that the caller
    gave is used as it is.
    """
    if subject.point:
        return Aim(subject.point.x, subject.point.y)
    point, subject.aim = subject.aim, None
    if not point:
        needs = replace(needs, offset=subject.offset, text=subject.matched)
        point = await subject.page.aim(subject.number, needs)
    return await to_tab_viewport(subject.place, subject.text, point, needs.press)


async def aim(step: StepContext, subject: Subject, needs: Needs) -> Aim:
    """Returns a point at which the pointer would hit the element.

    While something is in the way it tries again, until the page is idle or time is up, and then
    raises NotReady. If the caller set a timeout (`deadline.patient`), it tries for all of it.
    """
    pages = [subject.page, *(frame.page for frame, _ in subject.place.holders)]
    began = busy_at = time.monotonic()
    has_hovered = False

    async def try_aim(is_last: bool) -> Aim | None:
        nonlocal busy_at, has_hovered
        try:
            return await _point_on(subject, needs)
        except NotReady as obstacle:
            if isinstance(obstacle, _HOVER_MAY_HELP) and not step.deadline.patient:
                # Waiting is pointless behind a lasting modal that the caller has already seen.
                is_last |= await subject.page.is_behind_shown_modal(subject.number)
            if isinstance(obstacle, Scrolled):
                await asyncio.gather(*(page.next_frame() for page in pages))
                busy_at = time.monotonic()
            elif isinstance(obstacle, _HOVER_MAY_HELP) and not (has_hovered or is_last):
                await step.hover(Found(subject.place, subject.number))
                busy_at, has_hovered = time.monotonic(), True
            elif any([await page.is_busy() for page in pages]):
                busy_at = time.monotonic()
            now = time.monotonic()
            has_waited_enough = now - began > _MAX_WAIT_SECONDS or now - busy_at > _IDLE_SECONDS
            if not is_last and (step.deadline.patient or not has_waited_enough):
                return None
            for page in pages:
                await page.lift_guard()
            if isinstance(obstacle, Scrolled):
                raise ElementMoving(element=subject.text) from None
            raise

    point = await step.deadline.poll(try_aim)
    assert point, "the last try raises"
    return point


async def aim_and_arm(step: StepContext, subject: Subject, needs: Needs) -> Aim:
    """Aims at the element, and then has each frame track the work that the step starts."""
    # If `subject.aim` is set, the call that resolved the element has already armed its frame.
    armed = subject.place.frame if subject.aim else None
    at = await aim(step, subject, needs)
    await step.arm(besides=armed)
    return at
