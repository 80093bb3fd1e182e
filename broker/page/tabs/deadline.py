"""The one time limit of a call, and how a busy page is interrupted when it runs out."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from browserd.v1 import event_pb2

from ...cdp.errors import CdpError
from ...errors import BrokerError, Timeout
from ...polling import poll
from .browser import Browser
from .tab import Tab

Found = TypeVar("Found")

DEFAULT_MS = 30_000
_MARGIN_SECONDS = 1
_PAUSE_SECONDS = 0.04
_PING_SECONDS = 0.3
_STOP_SECONDS = 1
_MAX_STOPS = 3
_HUNG_SECONDS = 8
_UNBLOCK_SECONDS = 8
_FROZEN_SECONDS = 1
_FROZEN = (
    "The attached browser does not answer, and was left as it is. If it was the connection that "
    "failed, `session hibernate` drops that, and the next command connects again."
)
_LEFT_RUNNING = (
    "The page is busy, and was left running. `session act wait` waits for it, and any other "
    f"command stops it after {_UNBLOCK_SECONDS} s."
)


class Deadline:
    def __init__(self, ms: int, patient: bool = False) -> None:
        self.ms = ms
        # Whether the caller chose the limit, and so wants obstacles waited out for all of it.
        self.patient = patient
        self.at = asyncio.get_running_loop().time() + ms / 1000
        self._margin = min(_MARGIN_SECONDS, ms / 1000 / 10)
        self._timer: asyncio.Timeout | None = None

    @classmethod
    def of(cls, timeout_ms: int, default_ms: int = DEFAULT_MS) -> "Deadline":
        """Returns the deadline of a request, whose `timeout_ms` is 0 if the caller gave none."""
        return cls(timeout_ms or default_ms, patient=bool(timeout_ms))

    def remaining(self, max_seconds: float = float("inf")) -> float:
        """Returns how long one may wait, in seconds, and still have time to reply."""
        return max(0, min(max_seconds, self.at - self._margin - asyncio.get_running_loop().time()))

    @contextlib.asynccontextmanager
    async def timeout(self) -> AsyncIterator[None]:
        """Raises TimeoutError when the time is up."""
        try:
            async with asyncio.timeout_at(self.at) as self._timer:
                yield
        finally:
            self._timer = None

    async def poll(
        self, look: Callable[[bool], Awaitable[Found | None]], seconds: float = float("inf")
    ) -> Found | None:
        """Calls `look` repeatedly until it finds something, or `seconds` have passed.

        `look` is told whether this is its last call. The time limit is extended so that the last
        call has `_MARGIN_SECONDS` to report what it sees, however short the limit. The extension is
        undone if something is found.
        """
        self._expire_at(self.at - self._margin + _MARGIN_SECONDS)
        found = await poll(
            look, pause=_PAUSE_SECONDS, seconds=self.remaining(seconds), is_costly=True
        )
        if found is not None:
            self._expire_at(self.at)
        return found

    def _expire_at(self, when: float) -> None:
        if self._timer and not self._timer.expired():
            self._timer.reschedule(when)

    @contextlib.asynccontextmanager
    async def enforce(self, browser: Browser, what: str, otherwise: str) -> AsyncIterator[None]:
        """Runs the block under the deadline.

        When time is up, it interrupts the page and raises Timeout. `otherwise` tells the state of
        things if the page turns out not to be stuck.
        """
        try:
            async with self.timeout():
                await unblock(browser, self)
                yield
        except TimeoutError:
            state = await interrupt_page(browser)
            raise Timeout(what=what, ms=self.ms, state=state or otherwise) from None


async def interrupt_page(browser: Browser, ping_seconds: float = _PING_SECONDS) -> str:
    """Stops whatever keeps the current tab from answering, and returns what that was, or ""."""
    tab = browser.tabs.get(browser.current_tab)
    if not tab or browser.writes.blocking(tab.target_id):
        return ""
    # A frozen browser would carry out the calls below whenever it woke.
    if browser.is_attached and (state := await _deal_with_hang(browser)):
        return state
    if tab.navigation.is_pending:
        tab.channel.post("Page.stopLoading")
        await browser.changes.until(lambda: not tab.navigation.is_pending, _STOP_SECONDS)
        return "The server did not answer, so loading was stopped; it may have got the request."
    if await _responds_within(tab, ping_seconds):
        return ""
    # A load that began under an earlier broker is not tracked, so loading is stopped in any case.
    tab.channel.post("Page.stopLoading")
    for _ in range(_MAX_STOPS):
        tab.channel.post("Runtime.terminateExecution")
        if await _responds_within(tab, _STOP_SECONDS):
            return await _what_was_stopped(tab)
    return (
        await _deal_with_hang(browser)
        or "The page does not answer; `session act tab new URL` opens another."
    )


async def _what_was_stopped(tab: Tab) -> str:
    """Returns a message that says whether our own reading or a script was interrupted."""
    stopped = "A script was keeping the page busy, and was stopped."
    with contextlib.suppress(BrokerError, TimeoutError):
        async with asyncio.timeout(_PING_SECONDS):
            if tab.main.has_world and await tab.main.page.was_reading_stopped():
                return "The page is too large to read in that time."
            if not await tab.main.page.are_observers_called():
                return f"{stopped} That broke the page's observers: run `session act reload`."
    return stopped


async def leave_running(browser: Browser) -> str:
    """Returns a message if the page is busy, and leaves any stopping to the next command."""
    tab = browser.tabs.get(browser.current_tab)
    if not tab or browser.writes.blocking(tab.target_id):
        return ""
    if not tab.navigation.is_pending and await _responds_within(tab, _PING_SECONDS):
        return ""
    tab.may_be_stuck = True
    return await _deal_with_hang(browser) or _LEFT_RUNNING


async def unblock(browser: Browser, deadline: Deadline) -> None:
    """Interrupts a page that an earlier command left busy, unless it finishes soon by itself."""
    tab = browser.tabs.get(browser.current_tab)
    if not (tab and tab.may_be_stuck):
        return
    ends = time.monotonic() + min(_UNBLOCK_SECONDS, deadline.remaining() / 2)
    await browser.changes.until(
        lambda: not tab.navigation.is_pending or tab.obstacle(), ends - time.monotonic()
    )
    if state := await interrupt_page(browser, max(_PING_SECONDS, ends - time.monotonic())):
        browser.journal.add(event_pb2.EVENT_KIND_RECOVERED, state)
    tab.may_be_stuck = False


async def _deal_with_hang(browser: Browser) -> str:
    """Returns a message if the whole browser does not answer, and otherwise "".

    A browser of our own is then disconnected, and so replaced, which is why it is given longer.
    """
    seconds = _FROZEN_SECONDS if browser.is_attached else _HUNG_SECONDS
    with contextlib.suppress(BrokerError, TimeoutError):
        await asyncio.wait_for(browser.connection.root.call("Browser.getVersion"), seconds)
        return ""
    if browser.is_attached:
        return _FROZEN
    browser.connection.close()
    return "The browser has hung. The next command replaces it, from its checkpoint."


async def _responds_within(tab: Tab, seconds: float) -> bool:
    """Returns False only if a trivial call to the tab neither succeeds nor fails in time."""
    try:
        async with asyncio.timeout(seconds):
            await tab.send("Runtime.evaluate", expression="0")
    except TimeoutError:
        return False
    except (BrokerError, CdpError):
        pass
    return True
