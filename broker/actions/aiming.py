"""Finds where in the tab a pointer would hit an element, waiting out obstacles that may pass."""

import asyncio
import time
from dataclasses import dataclass

from ..cdp.connection import Json
from ..errors import ElementMoving, NotReady
from .acting import Acting, Subject

_PATIENCE_SECONDS = 5
# A page with nothing scheduled is given this long all the same: some causes cannot be seen.
_IDLE_SECONDS = 0.2
_PAUSE_SECONDS = 0.03


@dataclass(frozen=True)
class Aim:
    x: float
    y: float
    # Whether a press there takes the focus from a field, which often makes a form move.
    leaves_field: bool = False


async def through_frames(subject: Subject, point: Json, press: bool = False) -> Aim:
    """From the viewport of the subject's frame to that of the tab."""
    scrolled = point.get("scrolled", False)
    leaves_field = point.get("leavesField", False)
    for frame, holder in subject.place.holders:
        point = await frame.call("aimThrough", holder, point, subject.text, press)
        scrolled |= point["scrolled"]
    if scrolled and subject.place.holders:
        raise _Scrolled(element=subject.text)
    return Aim(point["x"], point["y"], leaves_field)


class _Scrolled(ElementMoving):
    """A scroll reaches frames in other processes, and their hit testing, only some frames later."""


async def aim(acting: Acting, subject: Subject, **needs: bool) -> Aim:
    """`needs` are those of payloads/aim.js; `press` also sets the guard in every frame."""
    began = busy_at = time.monotonic()
    while True:
        try:
            point = await subject.frame.call("aim", subject.number, needs)
            subject.twin |= point["number"] != subject.number
            subject.number = point["number"]
            return await through_frames(subject, point, needs.get("press", False))
        except NotReady as obstacle:
            now = time.monotonic()
            frames = [subject.frame, *(frame for frame, _ in subject.place.holders)]
            if isinstance(obstacle, _Scrolled):
                await asyncio.gather(*(frame.call("nextFrame") for frame in frames))
                busy_at = now
            elif any([await frame.call("isBusy") for frame in frames]):
                busy_at = now
            weary = now - began > _PATIENCE_SECONDS or now - busy_at > _IDLE_SECONDS
            if (weary and not acting.patient) or acting.deadline.spare() < 2 * _PAUSE_SECONDS:
                for frame in frames:
                    await frame.call("liftGuard")
                if isinstance(obstacle, _Scrolled):
                    raise ElementMoving(element=subject.text) from None
                raise
        await asyncio.sleep(_PAUSE_SECONDS)
