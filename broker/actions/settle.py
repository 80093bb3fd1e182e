"""Waits for what a step caused: navigations, tabs, requests, timers, animations and downloads."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from browserd.v1 import event_pb2

from ..page.network import caused_requests
from ..page.network.request_log import brief_url
from ..page.reading.snapshot import PENDING
from ..page.reporting.grammar import inline
from ..page.tabs.tab import Tab
from ..page.values import Underway
from ..polling import poll
from .step import PAGE_GONE_ERRORS, StepContext, after_input, best_effort

# Each of these is the longest time to wait for one kind of work.
_TOTAL_SECONDS = 15
_NAVIGATION_START_SECONDS = 0.5
_PARSING_SECONDS = 8
_LOAD_SECONDS = 2
_REQUESTS_SECONDS = 5
_REQUESTS_ON_LOAD_SECONDS = 3
_BLANK_SECONDS = 10
_BLANK_RETRY_SECONDS = 2
_OTHER_FRAMES_SECONDS = 1
_DOWNLOAD_START_SECONDS = 3
_DOWNLOADS_SECONDS = 10
_LATE_CHANGE_SECONDS = 0.5
# A page that opened a popup usually polls at least once a second to see whether it has closed.
_OPENER_SECONDS = 1.1
_SCHEDULED_WORK_SECONDS = 2
_POLL_SECONDS = 0.02
_HELD_WRITE_SECONDS = 0.2
# A timer that is due later than this is not worth naming.
_MAX_REPORTED_TIMER_SECONDS = 10
_PENDING_MESSAGES = {
    "download": "a download was asked for, and has not begun",
    "stream": "still receiving a streamed response",
    "worker": "a worker has not answered yet",
    "animation": "still animating",
    "timers": "the page is still changing",
    "loop": "still running a script that the step started",
    "sign": "the page shows that it is still loading",
    "blank": "the page is still blank, or only now being drawn",
}


async def settle(step: StepContext) -> None:
    """Waits for the work that a step caused, and notes in the journal whatever is unfinished."""
    step.journal.withdraw(PENDING)
    if pending := await _Settling(step).run():
        step.journal.add(event_pb2.EVENT_KIND_PENDING, pending, PENDING)


async def watch(step: StepContext) -> None:
    """Waits a little longer on a page that has not changed, in case of undetected pending work."""
    with after_input():
        await step.arm()
        await _Settling(step).watch(_LATE_CHANGE_SECONDS)
    await settle(step)


class _Settling:
    """One wait for the page.

    Methods that return text describe what is still pending, or give "".
    """

    def __init__(self, step: StepContext) -> None:
        self._step = step
        self._ends_at = time.monotonic() + _TOTAL_SECONDS

    def _capped_seconds(self, max_seconds: float) -> float:
        """Returns `max_seconds`, cut to what is left of this wait and of the call's deadline."""
        return self._step.deadline.remaining(min(max_seconds, self._ends_at - time.monotonic()))

    def _is_interrupted(self, tab: Tab) -> bool:
        """Returns whether the tab is no longer current, is navigating, or cannot be used."""
        return bool(
            self._step.browser.current_tab != tab.number
            or tab.navigation.is_pending
            or tab.obstacle()
        )

    async def _wait(self, tab: Tab, done: Callable[[], object], max_seconds: float) -> bool:
        """Waits until `done` or an interruption, and returns False if time ran out first."""
        return await self._step.until(
            lambda: done() or self._is_interrupted(tab), self._capped_seconds(max_seconds)
        )

    async def watch(self, seconds: float) -> None:
        """Waits `seconds`, and then for any work that is soon due in any frame, hidden or not."""
        tab = await self._step.browser.current()
        await self._wait(tab, lambda: False, seconds)
        if self._is_interrupted(tab):
            return
        frames = [frame for frame in tab.frames.values() if not frame.failed]
        # A hidden frame has not been read, so it must first be sent our script.
        limit = self._capped_seconds(_SCHEDULED_WORK_SECONDS)
        answers = await asyncio.gather(
            *(best_effort(frame.page.next_work(), limit) for frame in frames)
        )
        due = {frame: ms / 1000 for frame, ms in zip(frames, answers, strict=True) if ms and ms > 0}
        if (
            soonest := min(due.values(), default=_SCHEDULED_WORK_SECONDS)
        ) < _SCHEDULED_WORK_SECONDS:
            await self._wait(tab, lambda: False, soonest + 2 * _POLL_SECONDS)
        elif later := [
            delay
            for frame, delay in due.items()
            if frame is not tab.main and delay < _MAX_REPORTED_TIMER_SECONDS
        ]:
            self._step.timer_seconds = self._step.timer_seconds or min(later)

    async def run(self) -> str:
        """Waits for the current tab, starting again whenever the tab or its document changes."""
        step, popup = self._step, self._step.tab
        while True:
            tab = await step.browser.current()
            # The step's input closed a popup, so its opener is given time to notice and react.
            if popup.closed and step.expected and popup.opener_id == tab.target_id:
                popup = tab
                await self.watch(_OPENER_SECONDS)
            await self._wait_for_navigation_start(tab)
            if tab.navigation.is_pending:
                await tab.arrived()
                if not tab.navigation.is_parsed:
                    self._ends_at = max(self._ends_at, time.monotonic() + _LOAD_SECONDS)
            await self._wait_for_close(tab)
            if tab.closed or self._step.browser.current_tab != tab.number:
                continue
            if tab.obstacle():
                return ""
            document = tab.navigation.documents
            try:
                pending = await self._settle_document(tab)
            except PAGE_GONE_ERRORS:
                await asyncio.sleep(0)
                pending = None
            starting = tab.navigation.awaits_start or tab.is_closing
            if pending is not None and not (
                starting or self._is_interrupted(tab) or document != tab.navigation.documents
            ):
                return await self._wait_for_downloads(tab) or pending
            if not self._capped_seconds(_TOTAL_SECONDS) and not tab.navigation.is_pending:
                return pending or "still loading"

    async def _wait_for_navigation_start(self, tab: Tab) -> None:
        """Waits for a navigation that the page asked for to begin.

        It may never do so, as with a mailto: link.
        """
        await self._wait(tab, lambda: not tab.navigation.awaits_start, _NAVIGATION_START_SECONDS)
        tab.navigation.requests_lapsed()

    async def _wait_for_close(self, tab: Tab) -> None:
        """Waits briefly for a tab that is being closed to go."""
        await self._step.until(
            lambda: tab.closed or not tab.is_closing, self._capped_seconds(_LOAD_SECONDS)
        )

    async def _settle_document(self, tab: Tab) -> str:
        """Waits for the current document to load, and for its scripts and requests to finish."""
        step = self._step
        loading = tab is not step.tab or tab.navigation.documents != step.document
        if loading:
            if not await self._wait(tab, lambda: tab.navigation.is_parsed, _PARSING_SECONDS):
                return "still loading"
            await self._wait(tab, lambda: not tab.main.loading, _LOAD_SECONDS)
        ends = time.monotonic() + (_REQUESTS_ON_LOAD_SECONDS if loading else _REQUESTS_SECONDS)
        blank_ends = time.monotonic() + self._capped_seconds(_BLANK_SECONDS)

        # These are the scripts, style sheets and frames that began loading during the step.
        def fetching() -> list[str]:
            loads = tab.navigation.loads_since(step.began)
            return [load for load in loads if not step.browser.writes.blocking(load)]

        while True:
            underway = await self._unless_held(
                self._settle_frames(tab, loading, self._capped_seconds(ends - time.monotonic()))
            )
            pending = self._describe(underway, tab)
            if self._is_interrupted(tab):
                return pending
            # A blank page that was at work until time ran out has nothing to show yet.
            now = time.monotonic()
            if underway and underway.what == "blank" and ends <= now < blank_ends:
                ends = min(now + _BLANK_RETRY_SECONDS, blank_ends)
                continue
            if not (loading or fetching()) and await self._wait_for_requests(tab, ends):
                continue
            if not fetching():
                return pending or ("" if loading else self._describe_open_request(tab))
            if not await self._wait(tab, lambda: not fetching(), ends - time.monotonic()):
                request = self._step.network.latest(fetching()[0])
                return (
                    self._loading_message(request.url, tab)
                    if request
                    else "a frame is still loading"
                )

    async def _unless_held(self, settling: Awaitable[Underway | None]) -> Underway | None:
        """Awaits `settling`, but gives up once the page waits only for writes that are held."""
        browser = self._step.browser
        if not browser.policy.network.gates_writes:
            return await settling
        task = asyncio.ensure_future(settling)
        try:
            while not (await asyncio.wait([task], timeout=_HELD_WRITE_SECONDS))[0]:
                requests = browser.requests_of_current_tab()
                if caused_requests.wait_only_for_approval(requests, self._step.began):
                    return None
            return task.result()
        finally:
            task.cancel()

    def _open_requests(self) -> list[caused_requests.OpenRequest]:
        """Returns the step's unfinished requests that the page's hook does not follow."""
        step = self._step
        requests, hooked = (
            step.browser.requests_of_current_tab(),
            {entry.id for entry in step.frames()},
        )
        return caused_requests.unfinished(requests, step.began, hooked)

    async def _wait_for_requests(self, tab: Tab, ends: float) -> bool:
        """Waits for requests that only network events reveal. Returns whether there were any."""

        def is_busy() -> bool:
            return not self._is_interrupted(tab) and any(
                entry.until > time.monotonic() for entry in self._open_requests()
            )

        async def is_quiet(is_last: bool) -> bool | None:
            return None if is_busy() else True

        seconds = self._capped_seconds(ends - time.monotonic())
        if not (seconds and is_busy()):
            return False
        await poll(is_quiet, pause=_POLL_SECONDS, seconds=seconds)
        return True

    def _describe_open_request(self, tab: Tab) -> str:
        """Returns a message that names one of the step's unfinished requests, or ""."""
        return next(
            (self._loading_message(entry.request.url, tab) for entry in self._open_requests()), ""
        )

    async def _settle_frames(self, tab: Tab, loading: bool, seconds: float) -> Underway | None:
        """Has each frame that has been read wait for the work that the step started in it.

        `loading` says that the document is new since the step began.
        """
        calls = []
        for frame in self._step.frames():
            if frame is not tab.main and self._step.browser.writes.blocking(frame.id):
                continue
            is_primary = frame is tab.main or frame is self._step.frame
            limit = seconds if is_primary else min(seconds, _OTHER_FRAMES_SECONDS)
            call = frame.page.settle(limit * 1000, loading, not is_primary)
            calls.append(
                call if frame is tab.main else best_effort(call, limit + _NAVIGATION_START_SECONDS)
            )
        found = [underway for underway in await asyncio.gather(*calls) if underway]
        if asked := [underway for underway in found if underway.what == "download"]:
            downloads, before = self._step.downloads, self._step.downloads_before
            if not await self._wait(tab, lambda: downloads.begun > before, _DOWNLOAD_START_SECONDS):
                return asked[0]
        # "later" is a timer too far off to wait for. Any other pending work is reported before it.
        match min(found, key=lambda underway: underway.what == "later", default=None):
            case Underway("later", ms=ms) if ms / 1000 < _MAX_REPORTED_TIMER_SECONDS:
                self._step.timer_seconds = ms / 1000
            case Underway(what) as first if what not in ("later", "download"):
                return first
        return None

    def _describe(self, underway: Underway | None, tab: Tab) -> str:
        match underway:
            case None:
                return ""
            case Underway("request", url=url):
                return self._loading_message(url, tab)
            case Underway("app", url=scheme):
                return f"the page asked for an app ({inline(scheme, 60)}), which was not opened"
        return _PENDING_MESSAGES[underway.what]

    def _loading_message(self, url: str, tab: Tab) -> str:
        where = inline(brief_url(self._step.secrets.mask(url), tab.url), 120)
        return f"still loading: {where}"

    async def _wait_for_downloads(self, tab: Tab) -> str:
        """Waits for the downloads if the step began one, and names any that is still running."""
        downloads = self._step.downloads
        if downloads.begun > self._step.downloads_before:
            await self._wait(tab, lambda: not downloads.running, _DOWNLOADS_SECONDS)
        for download in downloads.running.values():
            return f"still downloading: {inline(download['suggestedFilename'])}"
        return ""
