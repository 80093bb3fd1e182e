"""A named session: the order of the calls on it, and what it does between them."""

import asyncio
import contextlib
import logging
import time
import weakref
from collections.abc import AsyncIterator
from functools import partial

from browserd.v1 import event_pb2, session_pb2

from ...actions.loop_hints import LoopHints
from ...actions.reopening import reopen
from ...cdp.errors import CdpError
from ...chromium import launch
from ...errors import BrokerError, BrowserLost, SessionBusy, SessionEnded
from ...page.tabs.deadline import DEFAULT_MS, Deadline
from ..lifetime import losses
from ..lifetime.browser_process import BrowserProcess, Running
from ..lifetime.capacity import Capacity
from ..persistence.records import LastPage
from ..settings import proxies
from .handover import Handover
from .request_ids import RequestIds

_MAINTENANCE_SECONDS = 0.7
_RESPONSE_TIMEOUT_SECONDS = 2
_OPEN_PROXY_IDLE_SECONDS = 10

log = logging.getLogger(__name__)


class Session:
    """Queues the calls on one session. A call "has the turn" while it holds the queue's lock.

    `process` owns the session's record and its browser. `capacity` limits how many browsers the
    host runs.
    """

    def __init__(self, process: BrowserProcess, capacity: Capacity) -> None:
        self.process = process
        self._capacity = capacity
        capacity.members.add(self)
        self.name = process.record.name
        self.request_ids = RequestIds(
            process.folder, process.publish, process.secrets, process.tenant.sealer
        )
        self.loop_hints = LoopHints()
        self.handover = Handover(process)
        self.ended = False
        self._turn_lock = asyncio.Lock()
        # Each open call has a timeout with no deadline, which `end` fires to cancel the call.
        self._calls: set[asyncio.Timeout] = set()
        self._last_used = time.monotonic()
        # The session refused to hibernate, so the broker does not ask again before this time.
        self._no_hibernation_until = 0.0
        # The tab that last objected to being closed, which is the first to be asked again.
        self._objecting_tab = 0
        self._maintenance_task: asyncio.Task[None] | None = None
        # These are the tasks that have been given this object, and when the last one was.
        self._callers: weakref.WeakSet[asyncio.Task[object]] = weakref.WeakSet()
        self.named_at = 0.0
        self.note_caller()
        # This is the size of the session's files when it was loaded, if that is known.
        self.first_disk_bytes = process.record.disk_bytes if process.record.started else 0

    @property
    def busy(self) -> bool:
        """Whether a call has its turn."""
        return self._turn_lock.locked()

    @property
    def expired(self) -> bool:
        """Whether the session has had no browser for longer than its `expire_seconds`."""
        is_in_use = self.busy or self.process.screen.person_in_control
        return not is_in_use and time.time() > self.process.record.expires_at

    def note_caller(self) -> None:
        """Keeps the session loaded until the calling task is done."""
        self.named_at = time.monotonic()
        if task := asyncio.current_task():
            self._callers.add(task)

    @property
    def is_dormant(self) -> bool:
        """Whether the session has no browser and nobody is using it, so that it can be unloaded."""
        record, screen = self.process.record, self.process.screen
        if record.keeper or not record.started or self.ended or self.busy or self._calls:
            return False
        if (
            screen.watchers
            or screen.recorder
            or screen.person_in_control
            or self.handover.is_saving
        ):
            return False
        return all(task.done() for task in [*self._callers, self._maintenance_task] if task)

    def retire(self) -> None:
        """Lets go of a session that has been unloaded. This object takes no further call."""
        self.ended = True
        self.handover.cancel_timers()
        self._capacity.members.discard(self)
        self.process.console.sources.release()

    async def end(self) -> None:
        """Cancels the session's calls, and removes its browser and its files."""
        await self.release()
        self.ended = True
        self.process.screen.recorder = None
        for call in self._calls:
            if not call.expired():
                call.reschedule(0)
        try:
            async with self._turn_lock:
                await self.process.remove()
        finally:
            self._capacity.members.discard(self)

    async def release(self) -> None:
        """Stops the maintenance task, and leaves the browser running."""
        await self.handover.release()
        if self._maintenance_task:
            self._maintenance_task.cancel()
            await asyncio.wait([self._maintenance_task])

    @contextlib.asynccontextmanager
    async def until_ended(self) -> AsyncIterator[None]:
        """Interrupts the block with SessionEnded if the session is ended meanwhile."""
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
        """Waits in the session's queue, runs the block alone, and then saves the record."""
        async with self.until_ended():
            try:
                async with asyncio.timeout_at(deadline.at):
                    await self._turn_lock.acquire()
            except TimeoutError:
                raise SessionBusy(ms=deadline.ms) from None
            try:
                yield
            except asyncio.CancelledError:
                # The caller has gone. If the page is stuck, the next call interrupts it.
                running = self.process.running
                if running and (tab := running.browser.tabs.get(self.process.current_tab)):
                    tab.may_be_stuck = True
                raise
            finally:
                try:
                    if not self.ended:
                        await self.process.save_record()
                finally:
                    self.mark_used()
                    self._turn_lock.release()

    def mark_used(self) -> None:
        """Starts the time until hibernation again."""
        self._last_used = time.monotonic()

    async def follow_policy(self) -> None:
        """Takes up any change to the owner's policy file, or raises BadPolicy."""
        self.process.tenant.reload_policy()
        if self.process.limits != self.process.tenant.limits:
            async with self.turn(Deadline(DEFAULT_MS)):
                await self.process.take_up_limits()

    async def awake(self, deadline: Deadline) -> Running:
        """Returns the running browser, and launches it if need be.

        The caller must have the turn.
        """
        if running := self.process.running:
            # A browser that has only just died may still look connected.
            process = self.process.record.browser
            if process and launch.is_gone(process.pid):
                self.process.disconnect()
                running = None
        self.process.explain_crash()
        if not running:
            async with (
                self.process.tenant.ownership_hooks.admitting(self.process.paths, deadline),
                self._capacity.admitting(self, deadline),
            ):
                running = await self.process.launch(
                    deadline, partial(self._capacity.take_spare, self)
                )
            self._log("launched")
        self.start_maintenance()
        await reopen(running.browser, deadline)
        return running

    def start_maintenance(self) -> None:
        """Starts the task that saves checkpoints between calls, and hibernates an idle session."""
        if running := self.process.running:
            running.browser.max_tabs = self.process.tenant.limits.tabs
        if not self._maintenance_task or self._maintenance_task.done():
            self._maintenance_task = asyncio.create_task(self._maintenance_loop())

    async def _maintenance_loop(self) -> None:
        """Saves checkpoints and hibernates when idle, for as long as there is a browser.

        Once the browser has gone, it cleans up what is left of its processes.
        """
        while running := self.process.running:
            await asyncio.sleep(_MAINTENANCE_SECONDS)
            try:
                launch.trim_log(self.process.folder)
                await running.checkpointer.read_storage()
                await running.checkpointer.save_or_warn()
                if 0 < (limit := self._idle_limit()) < self.idle_seconds():
                    await self.hibernate_if_idle(limit)
            except (BrokerError, CdpError, TimeoutError):
                pass  # The next round tries again, if there is still a browser.
            except Exception:
                log.exception("session maintenance failed", extra={"session": self.name})
            if not self.process.running:
                async with self._turn_lock:
                    if not self.process.running:
                        await self.process.clean_up()

    def _idle_limit(self) -> int:
        """Returns how many idle seconds lead to hibernation, or 0 for never.

        The keeper of an earlier release lets any local process use its proxy. If that proxy has a
        login, the limit is short, so that the keeper is replaced at the first pause.
        """
        record = self.process.record
        limit, keeper = record.settings.idle_seconds, record.keeper
        is_open = keeper and not (keeper.checks_peers or record.settings.attach)
        if is_open and proxies.has_login(self.process.policy.network):
            return min(limit or _OPEN_PROXY_IDLE_SECONDS, _OPEN_PROXY_IDLE_SECONDS)
        return limit

    def _log(self, event: str) -> None:
        log.info(event, extra={"session": self.process.tenant.qualified(self.name)})

    def idle_seconds(self) -> float:
        """Returns the time since the last call, or 0 if the session is in use or has no browser."""
        now = time.monotonic()
        in_use = (
            self.busy
            or self.ended
            or not self.process.record.started
            or now < self._no_hibernation_until
        )
        return 0 if in_use or not self.process.running else now - self._last_used

    async def hibernate_if_idle(self, idle_seconds: float) -> None:
        """Hibernates, if it has been idle that long and nothing would be lost.

        Otherwise the session counts as in use for a while, so that it is not asked again at once.
        """
        if not (running := self.process.running):
            return
        with contextlib.suppress(BrokerError, CdpError, TimeoutError):
            is_needed = self._is_in_use(running) or await losses.unsent_input(running.browser)
            if not is_needed and self.idle_seconds() > idle_seconds:
                async with self._turn_lock, asyncio.timeout(DEFAULT_MS / 1000):
                    if not (
                        await self._has_beforeunload_objection(running) or self._is_in_use(running)
                    ):
                        await self.process.close()
                        self._log("hibernated")
                        return
        self._no_hibernation_until = time.monotonic() + max(_MAINTENANCE_SECONDS, idle_seconds / 10)

    def _is_in_use(self, running: Running) -> bool:
        """Returns whether a live view, a download, a dialog or a CDP client is open."""
        screen = self.process.screen
        is_watched = screen.watchers or screen.person_in_control
        return bool(is_watched or losses.in_progress(running.browser))

    async def _has_beforeunload_objection(self, running: Running) -> bool:
        """Returns whether any tab objects to being closed.

        Asking runs a page's listeners, so this check comes last, and stops at the first objection.
        """
        if self.process.is_attached:
            return False  # Its tabs stay open.
        tabs = running.browser.tabs
        for tab in sorted(tabs.values(), key=lambda tab: tab.number != self._objecting_tab):
            if await losses.beforeunload_loss(running.browser, tab):
                self._objecting_tab = tab.number
                return True
        return False

    async def stop_over_quota(self, quota: str) -> None:
        """Saves what it can, and disconnects the browser, which the maintenance loop then ends.

        `quota` names the limit for the caller, as in "4096 MB of memory".
        """
        if not (running := self.process.running):
            return
        with contextlib.suppress(BrokerError, CdpError, TimeoutError):
            await asyncio.wait_for(running.checkpointer.save(), _RESPONSE_TIMEOUT_SECONDS)
        text = f"the browser was stopped, since the tenant was over its {quota}"
        self.process.journal.add(event_pb2.EVENT_KIND_RECOVERED, text)
        self.process.disconnect()
        self._log("stopped over a quota")

    async def describe(self) -> session_pb2.Session:
        """Returns the session's state for the API, from its browser or else its last checkpoint."""
        process, page = self.process, LastPage()
        if running := process.running:
            title = url = ""
            with contextlib.suppress(BrowserLost, TimeoutError):
                async with asyncio.timeout(_RESPONSE_TIMEOUT_SECONDS / 2):
                    title, url = await running.browser.title_and_url()
            page = process.masked_page(title, url, len(running.browser.tabs))
        if process.record.started and not process.running:
            page = await asyncio.to_thread(process.last_page)
        record = process.record
        described = record.describe(page)
        if process.running:
            if record.started:
                described.state = session_pb2.SESSION_STATE_LIVE
            if record.browser and not record.settings.attach:
                described.browser_pid = record.browser.pid
        if handoff := process.screen.handoff:
            described.handoff_reason = handoff.reason
        described.held_writes = len(process.writes.held)
        described.awaits_consent = process.awaits_consent
        return described
