"""Shares the host's browsers out among the tenants."""

import asyncio
import collections
import contextlib
import itertools
import math
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Protocol

import psutil

from ...chromium.launch import Keeper
from ...chromium.spare import Options, Spare
from ...config import Config
from ...errors.quotas import NoRoom
from ...page.tabs.deadline import Deadline
from .browser_process import BrowserProcess
from .spare_manager import SpareManager

# By default, a shared broker runs one browser for each this many bytes of the host's memory.
_BROWSER_BYTES = 512 << 20
_NO_CAP = 1_000_000
_POLL_SECONDS = 0.05
# One tenant may take only this share of the queue, so that it cannot fill it.
_MAX_QUEUE_SHARE = 0.25


class Member(Protocol):
    """What `Capacity` needs of a session."""

    process: BrowserProcess

    @property
    def busy(self) -> bool: ...

    def idle_seconds(self) -> float: ...

    async def hibernate_if_idle(self, idle_seconds: float) -> None: ...


@dataclass(eq=False)
class _Waiter:
    member: Member
    admitted: asyncio.Event = field(default_factory=asyncio.Event)
    # The hibernation that is under way to free a slot for this waiter.
    pending_hibernation: asyncio.Task[None] | None = None

    @property
    def tenant(self) -> str:
        return self.member.process.tenant.name


class Capacity:
    """Limits how many browsers run, queues launches, and hibernates idle sessions to make room.

    A limit of 0 means none.
    """

    def __init__(self, config: Config, spare: Spare | None) -> None:
        self._settings = config.host
        by_memory = max(1, psutil.virtual_memory().total // _BROWSER_BYTES) if config.listen else 0
        self._max_browsers = (
            by_memory if config.host.live_sessions is None else config.host.live_sessions
        )
        self.members: set[Member] = set()
        self._launching: set[Member] = set()
        self._hibernating: dict[Member, asyncio.Task[None]] = {}
        self._queue: list[_Waiter] = []
        self._turns = itertools.count(1)
        # When each tenant was last admitted, as a number from `_turns`.
        self._last_turn: dict[str, int] = {}
        self._serving: asyncio.Task[None] | None = None
        self._spare = spare and SpareManager(
            spare, lambda: any(member.busy for member in self.members)
        )

    @property
    def waiting(self) -> int:
        return len(self._queue)

    @property
    def free(self) -> int:
        """The number of further browsers that may run. It is below 0 while calls wait."""
        return (self._max_browsers or _NO_CAP) - len(self.live()) - self.waiting

    def live(self) -> list[Member]:
        """Returns the sessions that hold a slot, since they have a keeper or are launching one."""
        return [
            member
            for member in self.members
            if member.process.record.keeper or member in self._launching
        ]

    def _competitors(self, member: Member) -> tuple[list[Member], str]:
        """Returns the sessions of which one must hibernate before `member` can launch, and why."""
        tenant, live = member.process.tenant, self.live()
        own = [other for other in live if other.process.tenant is tenant]
        if 0 < tenant.limits.live_sessions <= len(own):
            return own, f"the tenant's {tenant.limits.live_sessions} browsers are all in use"
        if 0 < self._max_browsers <= len(live):
            return live, "the host's browsers are all in use"
        return [], ""

    @contextlib.asynccontextmanager
    async def admitting(self, member: Member, deadline: Deadline) -> AsyncIterator[None]:
        """Waits for a slot, and holds it during a launch.

        A browser that just died keeps its slot.
        """
        try:
            if not member.process.record.keeper and (self._queue or self._competitors(member)[0]):
                await self._wait(_Waiter(member), deadline)
            self._launching.add(member)
            if self._spare and self._competitors(member)[0]:
                # This browser takes the last slot, which the spare had.
                await self._spare.discard()
            yield
        finally:
            self._launching.discard(member)

    async def take_spare(self, member: Member, options: Options) -> Keeper | None:
        """Returns the keeper of the spare browser, if there is one with these options."""

        def has_room() -> bool:
            return not (self._queue or self._competitors(member)[0])

        folder = member.process.folder
        return await self._spare.take(options, folder, has_room) if self._spare else None

    async def _wait(self, waiter: _Waiter, deadline: Deadline) -> None:
        """Queues the waiter until it is admitted.

        Raises NoRoom if the queue is full or time runs out.
        """
        settings = self._settings
        self._queue.append(waiter)
        try:
            self._serve_queue()
            if waiter.admitted.is_set():
                return
            own = sum(other.tenant == waiter.tenant for other in self._queue)
            is_queue_full = len(self._queue) > settings.queue or own > math.ceil(
                settings.queue * _MAX_QUEUE_SHARE
            )
            # A waiter for which a slot is already being freed may stay, even in a full queue.
            if not is_queue_full or waiter.pending_hibernation:
                if not self._serving or self._serving.done():
                    self._serving = asyncio.create_task(self._keep_serving())
                # The rest of the time is for the launch.
                seconds = deadline.remaining() * 2 / 3
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        if waiter.pending_hibernation:
                            await asyncio.wait([waiter.pending_hibernation])
                            self._serve_queue()
                        await asyncio.wait_for(waiter.admitted.wait(), settings.wait_seconds)
            if not waiter.admitted.is_set():
                problem = self._competitors(waiter.member)[1] or "others were waiting for a browser"
                raise NoRoom(problem=problem, retry_ms=round(max(1, settings.idle_seconds) * 1000))
        finally:
            if waiter in self._queue:
                self._queue.remove(waiter)

    async def _keep_serving(self) -> None:
        while self._queue:
            await asyncio.sleep(_POLL_SECONDS)
            self._serve_queue()

    def _serve_queue(self) -> None:
        """Admits the waiters that fit, and starts a hibernation for each of the others.

        The tenant with the fewest browsers goes first, and then the one served longest ago.
        """
        unserved = list(self._queue)
        while unserved:
            browsers_by_tenant = collections.Counter(
                other.process.tenant.name for other in self.live()
            )
            waiter = min(
                unserved,
                key=lambda other: (
                    browsers_by_tenant[other.tenant],
                    self._last_turn.get(other.tenant, 0),
                ),
            )
            unserved.remove(waiter)
            if not (competitors := self._competitors(waiter.member)[0]):
                self._queue.remove(waiter)
                self._launching.add(waiter.member)
                self._last_turn[waiter.tenant] = next(self._turns)
                waiter.admitted.set()
            elif not waiter.pending_hibernation or waiter.pending_hibernation.done():
                waiter.pending_hibernation = self._start_hibernation(
                    competitors, browsers_by_tenant
                )

    def _start_hibernation(
        self, competitors: list[Member], browsers_by_tenant: collections.Counter[str]
    ) -> asyncio.Task[None] | None:
        """Starts to hibernate an idle session, from the tenant with the most browsers.

        Returns the task, or None if no session is idle.
        """
        min_idle_seconds = self._settings.idle_seconds
        idle = [
            other
            for other in competitors
            if other.idle_seconds() > min_idle_seconds and other not in self._hibernating
        ]
        if not idle:
            return None
        member = max(
            idle,
            key=lambda other: (browsers_by_tenant[other.process.tenant.name], other.idle_seconds()),
        )
        hibernation = self._hibernating[member] = asyncio.create_task(
            member.hibernate_if_idle(min_idle_seconds)
        )
        hibernation.add_done_callback(lambda _: self._hibernating.pop(member))
        return hibernation

    async def hibernate_one_of(self, tenant: str) -> bool:
        """Hibernates an idle session of the tenant, for another broker. Returns whether it did."""
        own = [member for member in self.live() if member.process.tenant.name == tenant]
        if hibernation := self._start_hibernation(own, collections.Counter()):
            await asyncio.wait([hibernation])
        return any(not member.process.record.keeper for member in own)

    async def close(self) -> None:
        """Waits for hibernations, so that no browser is left half closed, and ends the spare."""
        await asyncio.gather(*self._hibernating.values())
        if self._spare:
            await self._spare.close()
