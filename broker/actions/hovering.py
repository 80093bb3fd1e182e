"""Hovers a row so that it shows its controls, before a step has sent any input of its own."""

import contextlib

from ..errors import NotReady
from ..page.reading.finder import Found
from ..page.tabs.tab import Tab
from ..page.values import Hovered
from .frame_points import to_tab_viewport

# Scrolling to the row may take a try for each frame around it.
_MAX_TRIES = 3


async def hover_row(tab: Tab, found: Found) -> Hovered | None:
    """Moves the pointer onto an element, or onto the nearest thing around it that is showing."""
    page = found.place.frame.page
    for _ in range(_MAX_TRIES):
        if not (hovered := await page.hover_point(found.number, found.text)):
            break
        with contextlib.suppress(NotReady):
            at = await to_tab_viewport(found.place, "", hovered.point)
            event = {"type": "mouseMoved", "x": at.x, "y": at.y}
            tab.note_pointer(event)
            await tab.send("Input.dispatchMouseEvent", **event)
            await page.next_frame()
            return hovered
        await page.next_frame()
    return None
