"""The one time limit of a call, and how a page is freed when it runs out."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from browserd.v1 import event_pb2

from ...cdp.connection import CdpError
from ...errors import BrokerError, Timeout
from .browser import Browser
from .tab import Tab

Found = TypeVar("Found")

DEFAULT_MS = 30_000
_MARGIN_SECONDS = 1
_PAUSE_SECONDS = 0.04
_PING_SECONDS = 0.3
_STOP_SECONDS = 1
_MOST_STOPS = 3
_HUNG_SECONDS = 8
_UNBLOCK_SECONDS = 8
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
        """The limit of a request, whose `timeout_ms` is 0 if the caller gave none."""
        return cls(timeout_ms or default_ms, patient=bool(timeout_ms))

    def spare(self, most: float = float("inf")) -> float:
        """How long one may wait, in seconds, and still have time to reply."""
        return max(0, min(most, self.at - self._margin - asyncio.get_running_loop().time()))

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
        """Looks again and again until `look` finds something, or `seconds` have passed.

        `look` is told whether it is the last. That one gets a whole margin, however short the
        limit, to say what is there. A wait that fails keeps that time for its report.
        """
        ends = time.monotonic() + seconds
        self._expire_at(self.at - self._margin + _MARGIN_SECONDS)
        while True:
            began = time.monotonic()
            is_last = began >= ends or not self.spare()
            if (found := await look(is_last)) is not None:
                self._expire_at(self.at)
                return found
            if is_last:
                return None
            # A large page gets at least as much time for itself as is spent reading it.
            await asyncio.sleep(self.spare(max(_PAUSE_SECONDS, time.monotonic() - began)))

    def _expire_at(self, when: float) -> None:
        if self._timer and not self._timer.expired():
            self._timer.reschedule(when)

    @contextlib.asynccontextmanager
    async def enforce(self, browser: Browser, what: str, otherwise: str) -> AsyncIterator[None]:
        """`otherwise` tells the state of things if the page turns out not to be stuck."""
        try:
            async with self.timeout():
                await unblock(browser, self)
                yield
        except TimeoutError:
            state = await free(browser)
            raise Timeout(what=what, ms=self.ms, state=state or otherwise) from None


async def free(browser: Browser, patience: float = _PING_SECONDS) -> str:
    """Stops whatever keeps the current tab from answering, and says what that was."""
    tab = browser.tabs.get(browser.shared.current_tab)
    if not tab:
        return ""
    if tab.navigation:
        tab.channel.post("Page.stopLoading")
        await browser.shared.until(lambda: not tab.navigation, _STOP_SECONDS)
        return "The server did not answer, so loading was stopped; it may have got the request."
    if await _answers(tab, patience):
        return ""
    # A load that began under an earlier broker is not known of.
    tab.channel.post("Page.stopLoading")
    for _ in range(_MOST_STOPS):
        tab.channel.post("Runtime.terminateExecution")
        if await _answers(tab, _STOP_SECONDS):
            return "A script was keeping the page busy, and was stopped."
    return (
        await _if_hung(browser)
        or "The page does not answer; `session act tab new URL` opens another."
    )


async def leave_running(browser: Browser) -> str:
    """Says whether the page is busy, and leaves any stopping to the next command."""
    tab = browser.tabs.get(browser.shared.current_tab)
    if not tab or (not tab.navigation and await _answers(tab, _PING_SECONDS)):
        return ""
    tab.may_be_stuck = True
    return await _if_hung(browser) or _LEFT_RUNNING


async def unblock(browser: Browser, deadline: Deadline) -> None:
    """Frees a page that an earlier command left busy, unless it finishes soon by itself."""
    tab = browser.tabs.get(browser.shared.current_tab)
    if not (tab and tab.may_be_stuck):
        return
    ends = time.monotonic() + min(_UNBLOCK_SECONDS, deadline.spare() / 2)
    await browser.shared.until(
        lambda: not tab.navigation or tab.obstacle(), ends - time.monotonic()
    )
    if state := await free(browser, max(_PING_SECONDS, ends - time.monotonic())):
        browser.shared.journal.add(event_pb2.EVENT_KIND_RECOVERED, state)
    tab.may_be_stuck = False


async def _if_hung(browser: Browser) -> str:
    with contextlib.suppress(BrokerError, TimeoutError):
        await asyncio.wait_for(browser.connection.root.call("Browser.getVersion"), _HUNG_SECONDS)
        return ""
    browser.connection.close()
    return "The browser has hung. The next command replaces it, from its checkpoint."


async def _answers(tab: Tab, seconds: float) -> bool:
    try:
        async with asyncio.timeout(seconds):
            await tab.send("Runtime.evaluate", expression="0")
    except TimeoutError:
        return False
    except (BrokerError, CdpError):
        pass
    return True
