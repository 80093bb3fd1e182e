"""Holds each tenant to its live sessions, across the fleet.

A browser has the key `live/TENANT/NAME`, under its broker's lease, and so dies with it.
"""

import asyncio
import collections
import contextlib
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from ..config import Config
from ..errors.quotas import NoRoom
from ..page.tabs.deadline import Deadline
from .directory import Directory
from .lease import Lease
from .waiting import patiently

# Longer than it takes a broker to report a browser that has closed.
_LOOK_SECONDS = 0.3


class BrowserCounts:
    def __init__(self, config: Config, directory: Directory, lease: Lease) -> None:
        self._config = config
        self._etcd = directory.etcd
        self._directory = directory
        self._lease = lease
        # The lease of each key that this broker has put; 0 if that is not known.
        self._counted: dict[str, int] = {}
        self._launching: set[str] = set()
        self._turns: dict[str, asyncio.Lock] = collections.defaultdict(asyncio.Lock)
        # Asks a broker to hibernate an idle session of a tenant's, and gives whether it did.
        self.make_way: Callable[[str, str], Awaitable[bool]] | None = None

    def _quota_of(self, path: str) -> int:
        return self._config.limits_of(path.partition("/")[0]).live_sessions

    @contextlib.asynccontextmanager
    async def admitting(self, path: str, deadline: Deadline) -> AsyncIterator[None]:
        self._launching.add(path)
        try:
            if self._quota_of(path):
                await self._wait_for_room(path, deadline)
            yield
        finally:
            self._launching.discard(path)

    async def _wait_for_room(self, path: str, deadline: Deadline) -> None:
        settings, tenant = self._config.host, path.partition("/")[0]
        # The rest of the time is for the launch.
        seconds = deadline.spare() * 2 / 3
        gives_up, has_asked = time.monotonic() + min(seconds, settings.wait_seconds), False
        while not await patiently(lambda: self._count_in(path), seconds):
            if has_asked and time.monotonic() > gives_up:
                problem = f"the tenant's {self._quota_of(path)} browsers are all in use"
                raise NoRoom(problem=problem, retry_ms=round(max(1, settings.idle_seconds) * 1000))
            has_asked = True
            holders = await self._etcd.under(f"live/{tenant}", str)
            brokers = list({item.value for item in holders.values()})
            for broker in random.sample(brokers, len(brokers)):
                if self.make_way and await self.make_way(broker, tenant):
                    break
            await asyncio.sleep(_LOOK_SECONDS)

    async def _count_in(self, path: str) -> bool:
        etcd, tenant = self._etcd, path.partition("/")[0]
        async with self._turns[tenant]:
            while self._counted.get(path) != (lease := self._lease.require()):
                count, none_added = await etcd.count(f"live/{tenant}")
                if count >= self._quota_of(path) and not await etcd.get(f"live/{path}", str):
                    return False
                self._counted[path] = 0
                if await etcd.commit(
                    [none_added], etcd.put(f"live/{path}", self._directory.me, lease)
                ):
                    self._counted[path] = lease
        return True

    async def reconcile(self, is_running: Callable[[str], bool], paths: set[str]) -> None:
        """`paths` are of all the sessions that this broker holds."""
        etcd, lease = self._etcd, self._lease.require()

        def is_right(path: str) -> bool:
            wanted = lease if self._quota_of(path) and is_running(path) else None
            return path in self._launching or self._counted.get(path) == wanted

        for path in [one for one in paths | self._counted.keys() if not is_right(one)]:
            async with self._turns[path.partition("/")[0]]:
                key = f"live/{path}"
                if is_right(path):
                    continue
                self._counted[path] = 0
                if is_running(path):
                    await etcd.commit([], etcd.put(key, self._directory.me, lease))
                    self._counted[path] = lease
                else:
                    await etcd.commit([etcd.leased(key, lease)], etcd.delete(key))
                    del self._counted[path]
