"""Waits for what a step caused: navigations, tabs, requests, timers, animations and downloads."""

import asyncio
import time
from collections.abc import Callable

from browserd.v1 import event_pb2

from ..page.network import caused_requests
from ..page.network.request_log import brief_url
from ..page.reading.snapshot import PENDING
from ..page.reporting.grammar import inline
from ..page.tabs.tab import Tab
from ..page.values import Underway
from .step import SWEPT_AWAY, StepContext, after_input, bystander

# The longest waits, in seconds.
_IN_ALL = 15
_FOR_A_START = 0.5
_FOR_PARSING = 8
_FOR_LOAD = 2
_FOR_REQUESTS = 5
_FOR_REQUESTS_ON_LOAD = 3
_FOR_OTHER_FRAMES = 1
_FOR_A_DOWNLOAD_TO_BEGIN = 3
_FOR_DOWNLOADS = 10
_FOR_A_LATE_CHANGE = 0.5
# An opener looks at its popup once a second, or more often.
_FOR_AN_OPENER = 1.1
_FOR_DISTANT_WORK = 2
_PAUSE = 0.02
# A timer that is due later than this is not worth naming.
_NAMED = 10
_STILL = {
    "stream": "still receiving a streamed response",
    "worker": "a worker has not answered yet",
    "animation": "still animating",
    "timers": "the page is still changing",
    "loop": "still running a script that the step started",
    "sign": "the page shows that it is still loading",
    "blank": "the page is still blank",
}


async def settle(step: StepContext) -> None:
    """Leaves word in the journal of whatever is still under way."""
    step.journal.withdraw(PENDING)
    if pending := await _Settling(step).run():
        step.journal.add(event_pb2.EVENT_KIND_PENDING, pending, PENDING)


async def watch(step: StepContext) -> None:
    """Gives a page that has shown no change a moment more, for work that cannot be seen coming."""
    with after_input():
        await step.arm()
        await _Settling(step).watch(_FOR_A_LATE_CHANGE)
    await settle(step)


class _Settling:
    def __init__(self, step: StepContext) -> None:
        self._step = step
        self._shared = step.browser.shared
        self._ends = time.monotonic() + _IN_ALL

    def _time_for(self, most: float) -> float:
        return self._step.deadline.spare(min(most, self._ends - time.monotonic()))

    def _moved_on(self, tab: Tab) -> bool:
        return bool(self._shared.current_tab != tab.number or tab.navigation or tab.obstacle())

    async def _wait(self, tab: Tab, done: Callable[[], object], most: float) -> bool:
        return await self._shared.until(lambda: done() or self._moved_on(tab), self._time_for(most))

    async def watch(self, seconds: float) -> None:
        """Waits that long, and then for any work that is soon due in any frame, hidden or not."""
        tab = await self._step.browser.current()
        await self._wait(tab, lambda: False, seconds)
        if self._moved_on(tab):
            return
        frames = [frame for frame in tab.frames.values() if not frame.failed]
        answers = await asyncio.gather(*(bystander(frame.page.next_work()) for frame in frames))
        due = {frame: ms / 1000 for frame, ms in zip(frames, answers, strict=True) if ms and ms > 0}
        if (soonest := min(due.values(), default=_FOR_DISTANT_WORK)) < _FOR_DISTANT_WORK:
            await self._wait(tab, lambda: False, soonest + 2 * _PAUSE)
        elif later := [one for frame, one in due.items() if frame is not tab.main and one < _NAMED]:
            self._step.timer_seconds = self._step.timer_seconds or min(later)

    async def run(self) -> str:
        step, popup = self._step, self._step.tab
        while True:
            tab = await step.browser.current()
            if popup.closed and step.expected and popup.opener_id == tab.target_id:
                popup = tab
                await self.watch(_FOR_AN_OPENER)
            await self._starts(tab)
            if tab.navigation:
                await tab.arrived()
                self._ends = max(self._ends, time.monotonic() + _FOR_LOAD * (not tab.parsed))
            await self._closes(tab)
            if tab.closed or self._shared.current_tab != tab.number:
                continue
            if tab.obstacle():
                return ""
            document = tab.documents
            try:
                pending = await self._in_document(tab)
            except SWEPT_AWAY:
                await asyncio.sleep(0)
                pending = None
            starting = tab.asked_at or tab.window_asked_at or tab.is_closing
            if pending is not None and not (
                starting or self._moved_on(tab) or document != tab.documents
            ):
                return await self._downloads(tab) or pending
            if not self._time_for(_IN_ALL) and not tab.navigation:
                return pending or "still loading"

    async def _starts(self, tab: Tab) -> None:
        """A navigation that the page asked for may come to nothing, as a mailto: link does."""
        await self._wait(tab, lambda: not (tab.asked_at or tab.window_asked_at), _FOR_A_START)
        tab.asked_at = tab.window_asked_at = 0

    async def _closes(self, tab: Tab) -> None:
        await self._shared.until(
            lambda: tab.closed or not tab.is_closing, self._time_for(_FOR_LOAD)
        )

    async def _in_document(self, tab: Tab) -> str:
        step = self._step
        loading = tab is not step.tab or tab.documents != step.document
        if loading:
            if not await self._wait(tab, lambda: tab.parsed, _FOR_PARSING):
                return "still loading"
            await self._wait(tab, lambda: not tab.main.loading, _FOR_LOAD)
        ends = time.monotonic() + (_FOR_REQUESTS_ON_LOAD if loading else _FOR_REQUESTS)

        def fetching() -> list[str]:
            begun = {**tab.blocking, **tab.frames_loading}
            return [key for key, since in begun.items() if since >= step.began]

        while True:
            pending = await self._in_frames(tab, loading, self._time_for(ends - time.monotonic()))
            if self._moved_on(tab):
                return pending
            if not (loading or fetching()) and await self._traffic(tab, ends):
                continue
            if not fetching():
                return pending or ("" if loading else self._open_traffic(tab))
            if not await self._wait(tab, lambda: not fetching(), ends - time.monotonic()):
                request = self._shared.network.latest(fetching()[0])
                return (
                    self._waiting_for(request.url, tab) if request else "a frame is still loading"
                )

    def _open(self) -> list[caused_requests.Open]:
        step = self._step
        return caused_requests.still_open(step.browser.requests_of_current_tab(), step.began)

    async def _traffic(self, tab: Tab, ends: float) -> bool:
        """Waits for what only the network's events tell of. Gives whether there was any."""
        has_waited = False
        while self._time_for(ends - time.monotonic()) and not self._moved_on(tab):
            if not any(one.until > time.monotonic() for one in self._open()):
                break
            await asyncio.sleep(_PAUSE)
            has_waited = True
        return has_waited

    def _open_traffic(self, tab: Tab) -> str:
        return next((self._waiting_for(one.request.url, tab) for one in self._open()), "")

    async def _in_frames(self, tab: Tab, loading: bool, seconds: float) -> str:
        calls = []
        for frame in self._step.frames():
            central = frame is tab.main or frame is self._step.frame
            limit = seconds if central else min(seconds, _FOR_OTHER_FRAMES)
            call = frame.page.settle(limit * 1000, loading, not central)
            calls.append(call if frame is tab.main else bystander(call, limit + _FOR_A_START))
        found = [underway for underway in await asyncio.gather(*calls) if underway]
        if any(underway.what == "download" for underway in found):
            downloads, before = self._shared.downloads, self._step.downloads_before
            if not await self._wait(
                tab, lambda: downloads.begun > before, _FOR_A_DOWNLOAD_TO_BEGIN
            ):
                return "a download was asked for, and has not begun"
        # One frame's distant timer must not hide what another is still doing.
        match min(found, key=lambda underway: underway.what == "later", default=None):
            case Underway("request", url=url):
                return self._waiting_for(url, tab)
            case Underway("app", url=scheme):
                return f"the page asked for an app ({inline(scheme, 60)}), which was not opened"
            case Underway(what) if what in _STILL:
                return _STILL[what]
            case Underway("later", ms=ms) if ms / 1000 < _NAMED:
                self._step.timer_seconds = ms / 1000
        return ""

    def _waiting_for(self, url: str, tab: Tab) -> str:
        where = inline(brief_url(self._shared.secrets.mask(url), tab.url), 120)
        return f"still loading: {where}"

    async def _downloads(self, tab: Tab) -> str:
        downloads = self._shared.downloads
        if downloads.begun > self._step.downloads_before:
            await self._wait(tab, lambda: not downloads.running, _FOR_DOWNLOADS)
        for download in downloads.running.values():
            return f"still downloading: {inline(download['suggestedFilename'])}"
        return ""
