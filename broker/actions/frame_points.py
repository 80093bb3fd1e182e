"""Converts a point from a frame's viewport to the tab's."""

from ..errors import ElementMoving
from ..page.tabs.locate import Place
from ..page.values import Aim


class Scrolled(ElementMoving):
    """Aiming scrolled the page, so the caller must wait and aim again.

    Hit testing in out-of-process iframes sees a scroll only a few animation frames later.
    """


async def to_tab_viewport(place: Place, element: str, point: Aim, press: bool = False) -> Aim:
    """Converts a point in a frame to the tab's viewport.

    It raises NotReady if an enclosing frame is in the way, or if anything had to be scrolled.

    `element` names the element in errors. With `press`, each enclosing frame also sets the guard
    that blocks a press which would miss.
    """
    scrolled, outer = point.scrolled, point
    for frame, holder in place.holders:
        outer = await frame.page.aim_through(holder, outer, element, press)
        scrolled |= outer.scrolled
    if scrolled and place.holders:
        raise Scrolled(element=element)
    return Aim(outer.x, outer.y, leaves_field=point.leaves_field)
