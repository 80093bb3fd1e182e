"""Scrolls a virtual or endless list until the element with a given name is rendered."""

import time

from browserd.v1.act_pb2 import Target

from ..page.api import PageApi
from ..page.reading.finder import Finder, Found, Look
from ..page.reporting.grammar import count
from ..page.tabs.locate import Place, child_of
from .settle import settle
from .step import StepContext, Subject

# Each scroll overlaps the previous view, so that a row on the edge is not skipped.
_SCROLL_FRACTION = 0.85
# A list whose end is in view is given this long, once the page is at rest, to load more.
_REST_SECONDS = 0.5
# This much of the call's time is kept for the reply.
_RESERVE_SECONDS = 0.5


class _Search:
    """One search for a target by scrolling. With `inside`, only what that holds can match.

    A pane is an element that scrolls. It is named by its number, and 0 is the page.
    """

    def __init__(self, step: StepContext, target: Target, inside: Found | None) -> None:
        self._step = step
        self._target = target
        self._inside = inside
        self.finder = Finder(step.browser, step.deadline)
        # How many lengths of a pane have been searched.
        self.distance = 0.0

    @property
    def has_time(self) -> bool:
        return self._step.deadline.remaining() > _RESERVE_SECONDS

    async def look(self, nearest: bool = False) -> Look:
        """Matches the target once against what is drawn now."""
        return await self.finder.look(self._target, nearest, self._inside)

    async def find_here(self) -> Found | None:
        """Returns the target if it is drawn at this scroll position.

        A match on only some of a text's words counts only if nothing better has come once the page
        is at rest.
        """

        async def attempt(is_last: bool) -> Look | None:
            look = await self.look()
            return look if self.finder.is_settled(look, is_last) else None

        look = await self._step.deadline.poll(attempt)
        return look.only() if look and look.count else None

    async def _scroll_pane(self, page: PageApi, pane: int, lengths: float) -> float:
        """Scrolls a pane by this many of its lengths, settles, and returns how far it moved."""
        await self._step.arm()
        if moved := await page.step_pane(pane, lengths):
            self._step.input.note_scroll()
            await settle(self._step)
        return moved

    async def _wait_for_more(self, page: PageApi, pane: int, direction: int) -> float:
        """Waits at a list's end for more rows, and returns how far the pane then moved.

        It returns 0 if the target has appeared, or if nothing has loaded.
        """
        began = time.monotonic()

        async def attempt(is_last: bool) -> float | None:
            if (await self.look()).count:
                return 0
            if moved := await self._scroll_pane(page, pane, direction * _SCROLL_FRACTION):
                return moved
            rest = min(self.finder.seconds_at_rest, time.monotonic() - began)
            return 0 if rest >= _REST_SECONDS or not self.has_time else None

        return await self._step.deadline.poll(attempt) or 0

    async def sweep(self, page: PageApi, pane: int) -> Found | None:
        """Searches a pane down to its end, and then from the starting position up to its top.

        The page is read only at an end, or if a scroll has changed the DOM.
        """
        searched_version = None
        for direction in (1, -1):
            travelled, moved = 0.0, 1.0
            while moved and self.has_time:
                moved = await self._scroll_pane(page, pane, direction * _SCROLL_FRACTION)
                if not moved and (direction > 0 or travelled):
                    moved = await self._wait_for_more(page, pane, direction)
                travelled += moved
                self.distance += abs(moved)
                version = await page.dom_version()
                if (version != searched_version or not moved) and (found := await self.find_here()):
                    return found
                searched_version = version
            # A search that runs out of time can be taken up again from where it stopped.
            if self.has_time:
                await self._scroll_pane(page, pane, -travelled)
        return None


async def scroll_until_found(
    step: StepContext, target: Target, pane: Subject | None
) -> tuple[Found, int]:
    """Scrolls `pane`, or else each likely pane, until the target is drawn.

    It returns the match, and the number of the pane that was scrolled, or 0.
    """
    place, number = (pane.place, pane.number) if pane else (Place(step.tab.main), 0)
    search = _Search(step, target, Found(place, number) if pane else None)
    if found := await search.find_here():
        return found, 0
    is_frame = pane and pane.element.kind == "iframe"
    if is_frame and (child := await child_of(step.tab, place.frame, number)):
        place, number = Place(child), 0

    async def attempt(is_last: bool) -> tuple[Found, int] | None:
        if found := await search.find_here():
            return found, 0
        # The panes are swept only once. Until one has moved, each attempt looks for panes again.
        for pane_number in (
            [] if search.distance else await place.frame.page.panes_to_search(number)
        ):
            if found := await search.sweep(place.frame.page, pane_number):
                return found, pane_number
        is_searched = search.distance and not step.deadline.patient
        if not (is_last or is_searched or search.finder.has_given_up() or not search.has_time):
            return None
        distance_text = f"It scrolled through {count(round(search.distance, 1), 'page')}"
        end = "to the end. " if search.has_time else "and can go on from there. "
        advice = f"{distance_text}, {end}" if search.distance else ""
        raise search.finder.not_found(await search.look(nearest=True), advice)

    result = await step.deadline.poll(attempt)
    assert result, "the last attempt raises"
    return result
