"""Carries a point from the viewport of a frame to that of the tab."""

from ..errors import ElementMoving
from ..page.tabs.locate import Place
from ..page.values import Aim


class Scrolled(ElementMoving):
    """A scroll reaches frames in other processes, and their hit testing, only some frames later."""


async def through_frames(place: Place, element: str, point: Aim, press: bool = False) -> Aim:
    scrolled, outer = point.scrolled, point
    for frame, holder in place.holders:
        outer = await frame.page.aim_through(holder, outer, element, press)
        scrolled |= outer.scrolled
    if scrolled and place.holders:
        raise Scrolled(element=element)
    return Aim(outer.x, outer.y, leaves_field=point.leaves_field)
