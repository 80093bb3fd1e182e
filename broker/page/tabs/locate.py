"""Finds the frame that contains the element with a given number."""

import asyncio
import contextlib
from dataclasses import dataclass

from ...errors import (
    InAnotherTab,
    NotHere,
    PageChanged,
    StaleNumber,
    TabClosed,
    TabCrashed,
    UnknownNumber,
)
from .browser import Browser
from .frame import Frame
from .tab import Tab

# A frame from another site may be stuck while the page around it is well.
FRAME_SECONDS = 2


@dataclass(frozen=True)
class Place:
    """A frame, with the path to it from the top of its tab."""

    frame: Frame
    # These are the frames around this one, innermost first, each with the number of its <iframe>.
    holders: tuple[tuple[Frame, int], ...] = ()


async def child_of(tab: Tab, parent: Frame, number: int) -> Frame | None:
    """Returns the frame that the element `number` holds, if it holds one."""
    if parent.children.get(number) not in tab.frames:
        async with parent.world() as world:
            node = await world.describe(number)
        if "frameId" not in node:
            return None
        parent.children[number] = node["frameId"]
    return tab.frame(parent.children[number], parent.channel)


async def _search(tab: Tab, place: Place, number: int) -> Place | None:
    """Returns the frame, at or under `place`, whose document has the number."""
    frame = place.frame
    if await frame.page.has(number):
        return place

    def is_unlikely(holder: int) -> bool:
        child = tab.frames.get(frame.children.get(holder, ""))
        return not (child and child.has_issued(number))

    for holder in sorted(await frame.page.frames(), key=is_unlikely):
        with contextlib.suppress(PageChanged, NotHere, TimeoutError):
            async with asyncio.timeout(FRAME_SECONDS):
                child = await child_of(tab, frame, holder)
                inner = child and Place(child, ((frame, holder), *place.holders))
                if (
                    inner
                    and not inner.frame.failed
                    and (found := await _search(tab, inner, number))
                ):
                    return found
    return None


def require_issued(browser: Browser, number: int) -> None:
    """Raises UnknownNumber unless the session has given this number to an element."""
    if not browser.numbers.was_issued(number):
        raise UnknownNumber(number=number)


async def locate(browser: Browser, tab: Tab, number: int) -> Place:
    """Returns the tab's frame that has the number, or raises an error that says why none has."""
    require_issued(browser, number)
    if place := await _search(tab, Place(tab.main), number):
        return place
    for other in list(browser.tabs.values()):
        with contextlib.suppress(PageChanged, TabClosed, TabCrashed, TimeoutError):
            async with asyncio.timeout(FRAME_SECONDS):
                if other is not tab and await _search(other, Place(other.main), number):
                    raise InAnotherTab(number=number, tab=other.number)
    raise StaleNumber(element=f"[{number}]", why="was on a page that has since been left")
