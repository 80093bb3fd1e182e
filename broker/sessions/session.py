"""A named session: the order of the calls on it, and what it does between them."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from browserd.v1 import event_pb2, session_pb2

from ..actions.loop_hints import LoopHints
from ..actions.reopening import reopen
from ..cdp.connection import CdpError
from ..chromium import launch
from ..errors import BrokerError, BrowserLost, SessionBusy, SessionEnded
from ..page.tabs.deadline import DEFAULT_MS, Deadline
from . import losses, profiles, proxies
from .browser_process import BrowserProcess, Running
from .capacity import Capacity
from .request_ids import RequestIds

_TEND_SECONDS = 0.7
_ANSWER_SECONDS = 2
_OPEN_PROXY_IDLE_SECONDS = 10

log = logging.getLogger(__name__)


class Session:
    def __init__(self, process: BrowserProcess, capacity: Capacity) -> None:
        self.process = process
        self._capacity = capacity
        capacity.members.add(self)
        self.name = process.record.name
        self.shared = process.shared
        self.request_ids = RequestIds(
            process.folder, process.publish, process.shared.secrets, process.tenant.sealer
        )
        self.loop_hints = LoopHints()
        self.ended = False
        self._turns = asyncio.Lock()
        self._calls: set[asyncio.Timeout] = set()
        self._last_used = time.monotonic()
        # Until then it is not asked again to make way.
        self._needed_until = 0.0
        # The tab that last objected to being closed, which is the first to be asked again.
        self._guarded_tab = 0
        self._tending: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        """Whether a call has its turn."""
        return self._turns.locked()

    @property
    def expired(self) -> bool:
        record = self.process.record
        limit = record.settings.expire_seconds
        return bool(
            limit
            and record.down_since
            and not self.busy
            and time.time() > record.down_since + limit
        )

    async def end(self) -> None:
        await self.release()
        self.ended = True
        self.shared.screen.recorder = None
        for call in self._calls:
            if not call.expired():
                call.reschedule(0)
        try:
            async with self._turns:
                await self.process.remove()
        finally:
            self._capacity.members.discard(self)

    async def release(self) -> None:
        if self._tending:
            self._tending.cancel()
            await asyncio.wait([self._tending])

    @contextlib.asynccontextmanager
    async def until_ended(self) -> AsyncIterator[None]:
        if self.ended:
            raise SessionEnded
        scope = asyncio.timeout(None)
        try:
            async with scope:
                self._calls.add(scope)
                yield
        except (TimeoutError, BrowserLost):
            if self.ended:
                raise SessionEnded from None
            raise
        finally:
            self._calls.discard(scope)

    @contextlib.asynccontextmanager
    async def turn(self, deadline: Deadline) -> AsyncIterator[None]:
        async with self.until_ended():
            try:
                async with asyncio.timeout_at(deadline.at):
                    await self._turns.acquire()
            except TimeoutError:
                raise SessionBusy(ms=deadline.ms) from None
            try:
                yield
            except asyncio.CancelledError:
                # The caller has gone. If the page is stuck, the next one frees it.
                running = self.process.running
                if running and (tab := running.browser.tabs.get(self.shared.current_tab)):
                    tab.may_be_stuck = True
                raise
            finally:
                try:
                    if not self.ended:
                        await self.process.save_record()
                finally:
                    self._last_used = time.monotonic()
                    self._turns.release()

    async def awake(self, deadline: Deadline) -> Running:
        """The browser, brought back if need be. The caller must have the turn."""
        if running := self.process.running:
            # One that has only just died may not have been missed yet.
            process = self.process.record.browser
            if process and launch.is_gone(process.pid):
                self.process.disconnect()
                running = None
        if not running:
            async with (
                self.process.tenant.ownership_hooks.admitting(self.process.places, deadline),
                self._capacity.admitting(self, deadline),
            ):
                running = await self.process.launch(
                    deadline, partial(self._capacity.take_spare, self)
                )
            self._log("launched")
        self.tend()
        await reopen(running.browser, deadline)
        return running

    def tend(self) -> None:
        """Looks after the browser between calls, for as long as it runs."""
        if running := self.process.running:
            running.browser.most_tabs = self.process.tenant.limits.tabs
        if not self._tending or self._tending.done():
            self._tending = asyncio.create_task(self._tend())

    async def _tend(self) -> None:
        while running := self.process.running:
            await asyncio.sleep(_TEND_SECONDS)
            try:
                launch.trim_log(self.process.folder)
                await running.checkpointer.read_storage()
                await running.checkpointer.save_or_warn()
                if 0 < (limit := self._idle_limit()) < self.idle_seconds():
                    await self.make_way(limit)
            except (BrokerError, CdpError, TimeoutError):
                pass  # The next round tries again, if there is still a browser.
            except Exception:
                log.exception("tending failed", extra={"session": self.name})
            if not self.process.running:
                async with self._turns:
                    if not self.process.running:
                        await self.process.clear_away()

    def _idle_limit(self) -> int:
        """A keeper that lends a proxy's login to any process is replaced at the first pause."""
        record = self.process.record
        limit, keeper = record.settings.idle_seconds, record.keeper
        is_open = keeper and not (keeper.checks_peers or record.settings.attach)
        if is_open and proxies.has_login(self.shared.policy.network):
            return min(limit or _OPEN_PROXY_IDLE_SECONDS, _OPEN_PROXY_IDLE_SECONDS)
        return limit

    def _log(self, event: str) -> None:
        log.info(event, extra={"session": self.process.tenant.qualified(self.name)})

    def idle_seconds(self) -> float:
        """0 while it is in use, or has no browser to give up."""
        now = time.monotonic()
        in_use = (
            self.busy or self.ended or not self.process.record.started or now < self._needed_until
        )
        return 0 if in_use or not self.process.running else now - self._last_used

    async def make_way(self, idle_seconds: float) -> None:
        """Hibernates, if it has been idle that long and nothing would be lost."""
        if not (running := self.process.running):
            return
        with contextlib.suppress(BrokerError, CdpError, TimeoutError):
            is_needed = self._is_in_use(running) or await losses.unsent_input(running.browser)
            if not is_needed and self.idle_seconds() > idle_seconds:
                async with self._turns, asyncio.timeout(DEFAULT_MS / 1000):
                    if not (await self._is_guarded(running) or self._is_in_use(running)):
                        await self.process.close()
                        self._log("hibernated")
                        return
        self._needed_until = time.monotonic() + max(_TEND_SECONDS, idle_seconds / 10)

    def _is_in_use(self, running: Running) -> bool:
        screen = self.shared.screen
        is_watched = screen.watchers or screen.person_in_control
        return bool(is_watched or losses.in_progress(running.browser))

    async def _is_guarded(self, running: Running) -> bool:
        """Asking runs a page's listeners, so it comes last, and stops at the first objection."""
        if self.shared.is_attached:
            return False  # Its tabs stay open.
        tabs = running.browser.tabs
        for tab in sorted(tabs.values(), key=lambda tab: tab.number != self._guarded_tab):
            if await losses.guarded_work(running.browser, tab):
                self._guarded_tab = tab.number
                return True
        return False

    async def stop_for(self, quota: str) -> None:
        """Ends the browser at once, whatever it is doing, having saved what can be."""
        if not (running := self.process.running):
            return
        with contextlib.suppress(BrokerError, CdpError, TimeoutError):
            await asyncio.wait_for(running.checkpointer.save(), _ANSWER_SECONDS)
        text = f"the browser was stopped, since the tenant was over its {quota}"
        self.shared.journal.add(event_pb2.EVENT_KIND_RECOVERED, text)
        self.process.disconnect()
        self._log("stopped over a quota")

    def folders(self) -> list[Path]:
        """Those that its browser writes to."""
        profile = self.process.record.settings.profile
        return [
            self.process.folder,
            *[profiles.folder_of(self.process.tenant.folder, profile)] * bool(profile),
        ]

    async def describe(self) -> session_pb2.Session:
        record, mask = self.process.record, self.shared.secrets.mask
        described = session_pb2.Session(name=self.name, profile=record.settings.profile)
        title = url = ""
        if handoff := self.shared.screen.handoff:
            described.handoff_reason = handoff.reason
        if attach := record.settings.attach:
            described.attached_to = attach.address
            described.awaits_consent = self.process.awaits_consent
        if running := self.process.running:
            described.state, described.tabs = (
                session_pb2.SESSION_STATE_LIVE,
                len(running.browser.tabs),
            )
            described.browser_pid = record.browser.pid if record.browser and not attach else 0
            with contextlib.suppress(BrowserLost, TimeoutError):
                async with asyncio.timeout(_ANSWER_SECONDS / 2):
                    title, url = await running.browser.title_and_url()
        if not record.started:
            described.state = session_pb2.SESSION_STATE_STARTING
        elif not self.process.running:
            asleep, crashed = (
                session_pb2.SESSION_STATE_HIBERNATED,
                session_pb2.SESSION_STATE_CRASHED,
            )
            described.state, described.browser_pid = asleep if record.hibernated else crashed, 0
            with contextlib.suppress(BrokerError):
                if last := await asyncio.to_thread(self.process.checkpoint):
                    title, url, described.tabs = last.title, last.url, len(last.tabs)
        described.title, described.url = mask(title), mask(url)[:2000]
        return described
