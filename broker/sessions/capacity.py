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

from ..chromium.launch import Keeper
from ..chromium.spare import Options, Spare
from ..config import Config
from ..errors.quotas import NoRoom
from ..page.tabs.deadline import Deadline
from .browser_process import BrowserProcess
from .spare_keeping import SpareKeeping

_BROWSER_BYTES = 512 << 20
_NO_CAP = 1_000_000
_LOOK_SECONDS = 0.05
# So that one tenant cannot fill the queue.
_TENANTS_SHARE = 0.25


class Member(Protocol):
    """A session."""

    process: BrowserProcess

    @property
    def busy(self) -> bool: ...

    def idle_seconds(self) -> float: ...

    async def make_way(self, idle_seconds: float) -> None: ...


@dataclass(eq=False)
class _Waiter:
    member: Member
    admitted: asyncio.Event = field(default_factory=asyncio.Event)
    # The hibernation that is under way on its behalf.
    making_room: asyncio.Task[None] | None = None

    @property
    def tenant(self) -> str:
        return self.member.process.tenant.name


class Capacity:
    def __init__(self, config: Config, spare: Spare | None) -> None:
        self._settings = config.host
        by_memory = max(1, psutil.virtual_memory().total // _BROWSER_BYTES) if config.listen else 0
        self._most = by_memory if config.host.live_sessions is None else config.host.live_sessions
        self.members: set[Member] = set()
        self._launching: set[Member] = set()
        self._leaving: dict[Member, asyncio.Task[None]] = {}
        self._queue: list[_Waiter] = []
        self._turns = itertools.count(1)
        self._last_turn: dict[str, int] = {}
        self._serving: asyncio.Task[None] | None = None
        self._spare = spare and SpareKeeping(spare, lambda: any(one.busy for one in self.members))

    @property
    def waiting(self) -> int:
        return len(self._queue)

    @property
    def free(self) -> int:
        """Below 0 while calls wait."""
        return (self._most or _NO_CAP) - len(self._live()) - self.waiting

    def _live(self) -> list[Member]:
        return [one for one in self.members if one.process.record.keeper or one in self._launching]

    def _crowd(self, member: Member) -> tuple[list[Member], str]:
        """Those of which one must go before `member` can have a browser, and why."""
        tenant, live = member.process.tenant, self._live()
        own = [one for one in live if one.process.tenant is tenant]
        if 0 < tenant.limits.live_sessions <= len(own):
            return own, f"the tenant's {tenant.limits.live_sessions} browsers are all in use"
        if 0 < self._most <= len(live):
            return live, "the host's browsers are all in use"
        return [], ""

    @contextlib.asynccontextmanager
    async def admitting(self, member: Member, deadline: Deadline) -> AsyncIterator[None]:
        """Holds a place while its browser is launched. One that has just died keeps its place."""
        try:
            if not member.process.record.keeper and (self._queue or self._crowd(member)[0]):
                await self._wait(_Waiter(member), deadline)
            self._launching.add(member)
            if self._spare and self._crowd(member)[0]:
                # This browser takes the last place, which the spare had.
                await self._spare.discard()
            yield
        finally:
            self._launching.discard(member)

    async def take_spare(self, member: Member, options: Options) -> Keeper | None:
        def has_room() -> bool:
            return not (self._queue or self._crowd(member)[0])

        folder = member.process.folder
        return await self._spare.take(options, folder, has_room) if self._spare else None

    async def _wait(self, waiter: _Waiter, deadline: Deadline) -> None:
        settings = self._settings
        self._queue.append(waiter)
        try:
            self._serve_queue()
            if waiter.admitted.is_set():
                return
            own = sum(other.tenant == waiter.tenant for other in self._queue)
            full = len(self._queue) > settings.queue or own > math.ceil(
                settings.queue * _TENANTS_SHARE
            )
            if not full or waiter.making_room:
                if not self._serving or self._serving.done():
                    self._serving = asyncio.create_task(self._keep_serving())
                # The rest of the time is for the launch.
                seconds = deadline.spare() * 2 / 3
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        if waiter.making_room:
                            await asyncio.wait([waiter.making_room])
                            self._serve_queue()
                        await asyncio.wait_for(waiter.admitted.wait(), settings.wait_seconds)
            if not waiter.admitted.is_set():
                problem = self._crowd(waiter.member)[1] or "others were waiting for a browser"
                raise NoRoom(problem=problem, retry_ms=round(max(1, settings.idle_seconds) * 1000))
        finally:
            if waiter in self._queue:
                self._queue.remove(waiter)

    async def _keep_serving(self) -> None:
        while self._queue:
            await asyncio.sleep(_LOOK_SECONDS)
            self._serve_queue()

    def _serve_queue(self) -> None:
        """The tenant with the fewest browsers goes first, and then the one served longest ago."""
        left = list(self._queue)
        while left:
            held = collections.Counter(one.process.tenant.name for one in self._live())
            waiter = min(
                left, key=lambda one: (held[one.tenant], self._last_turn.get(one.tenant, 0))
            )
            left.remove(waiter)
            if not (crowd := self._crowd(waiter.member)[0]):
                self._queue.remove(waiter)
                self._launching.add(waiter.member)
                self._last_turn[waiter.tenant] = next(self._turns)
                waiter.admitted.set()
            elif not waiter.making_room or waiter.making_room.done():
                waiter.making_room = self._make_room(crowd, held)

    def _make_room(
        self, crowd: list[Member], held: collections.Counter[str]
    ) -> asyncio.Task[None] | None:
        """At the cost of the tenant with the most browsers."""
        enough = self._settings.idle_seconds
        idle = [one for one in crowd if one.idle_seconds() > enough and one not in self._leaving]
        if not idle:
            return None
        member = max(idle, key=lambda one: (held[one.process.tenant.name], one.idle_seconds()))
        leaving = self._leaving[member] = asyncio.create_task(member.make_way(enough))
        leaving.add_done_callback(lambda _: self._leaving.pop(member))
        return leaving

    async def free_one_of(self, tenant: str) -> bool:
        """For a session elsewhere. Gives whether an idle one of the tenant's was hibernated."""
        own = [one for one in self._live() if one.process.tenant.name == tenant]
        if leaving := self._make_room(own, collections.Counter()):
            await asyncio.wait([leaving])
        return any(not one.process.record.keeper for one in own)

    async def close(self) -> None:
        """A browser that is half closed is not left for the next broker."""
        await asyncio.gather(*self._leaving.values())
        if self._spare:
            await self._spare.close()
