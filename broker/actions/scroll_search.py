"""Scrolls a virtual or endless list until a name is drawn."""

import time

from browserd.v1.act_pb2 import Target

from ..page.api import PageApi
from ..page.reading.finder import Finder, Found, Look
from ..page.reporting.grammar import count
from ..page.tabs.locate import Place, child_of
from .settle import settle
from .step import StepContext, Subject

# Each stop shows a little of the last, so that a row on the edge is not passed over.
_STRIDE = 0.85
# A list whose end is in view is given this long, once the page is at rest, to load more.
_REST_SECONDS = 0.5
# This much of the call's time is kept for the reply.
_RESERVE_SECONDS = 0.5


class _Search:
    def __init__(self, step: StepContext, target: Target, inside: Found | None) -> None:
        self._step = step
        self._target = target
        self._inside = inside
        self.finder = Finder(step.browser, step.deadline)
        # How many lengths of a pane have been searched.
        self.distance = 0.0

    @property
    def has_time(self) -> bool:
        return self._step.deadline.spare() > _RESERVE_SECONDS

    async def look(self, nearest: bool = False) -> Look:
        return await self.finder.look(self._target, nearest, self._inside)

    async def find_here(self) -> Found | None:
        """Some of a text's words count only if nothing better has come once the page is at rest."""

        async def attempt(is_last: bool) -> Look | None:
            look = await self.look()
            return look if self.finder.is_settled(look, is_last) else None

        look = await self._step.deadline.poll(attempt)
        return look.only() if look and look.count else None

    async def _move(self, page: PageApi, pane: int, lengths: float) -> float:
        await self._step.arm()
        if moved := await page.step_pane(pane, lengths):
            self._step.input.note_scroll()
            await settle(self._step)
        return moved

    async def _wait_for_more(self, page: PageApi, pane: int, way: int) -> float:
        """Says how far the pane could move after all, or 0 if the name has come or nothing has."""
        began = time.monotonic()

        async def attempt(is_last: bool) -> float | None:
            if (await self.look()).count:
                return 0
            if moved := await self._move(page, pane, way * _STRIDE):
                return moved
            rest = min(self.finder.seconds_at_rest, time.monotonic() - began)
            return 0 if rest >= _REST_SECONDS or not self.has_time else None

        return await self._step.deadline.poll(attempt) or 0

    async def sweep(self, page: PageApi, pane: int) -> Found | None:
        """Searches on to the end, and then from where it began back to the start."""
        for way in (1, -1):
            travelled, moved = 0.0, 1.0
            while moved and self.has_time:
                moved = await self._move(page, pane, way * _STRIDE)
                if not moved and (way > 0 or travelled):
                    moved = await self._wait_for_more(page, pane, way)
                travelled += moved
                self.distance += abs(moved)
                if found := await self.find_here():
                    return found
            # A search that runs out of time can be taken up again from where it stopped.
            if self.has_time:
                await self._move(page, pane, -travelled)
        return None


async def scroll_until_found(
    step: StepContext, target: Target, pane: Subject | None
) -> tuple[Found, int]:
    """Also gives the number of the pane that it has scrolled, or 0."""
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
        # A page that has nothing to scroll yet is waited for, as it is for any name.
        for one in [] if search.distance else await place.frame.page.panes_to_search(number):
            if found := await search.sweep(place.frame.page, one):
                return found, one
        is_searched = search.distance and not step.deadline.patient
        if not (is_last or is_searched or search.finder.has_given_up() or not search.has_time):
            return None
        far = f"It scrolled through {count(round(search.distance, 1), 'page')}"
        end = "to the end. " if search.has_time else "and can go on from there. "
        advice = f"{far}, {end}" if search.distance else ""
        raise search.finder.not_found(await search.look(nearest=True), advice)

    result = await step.deadline.poll(attempt)
    assert result, "the last attempt raises"
    return result
