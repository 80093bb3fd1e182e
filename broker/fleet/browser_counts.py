"""Enforces each tenant's quota of running browsers, across the fleet.

A session's `path` is `TENANT/NAME`. Each browser has the etcd key `live/PATH` under its broker's
lease, so the key is deleted when that lease ends.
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
from ..polling import poll
from .directory import Directory
from .lease import Lease
from .waiting import with_retries

# Longer than it takes a broker to report a browser that has closed.
_POLL_SECONDS = 0.3


class BrowserCounts:
    def __init__(self, config: Config, directory: Directory, lease: Lease) -> None:
        self._config = config
        self._etcd = directory.etcd
        self._directory = directory
        self._lease = lease
        # The lease of each key that this broker has put; 0 if that is not known.
        self._key_leases: dict[str, int] = {}
        self._launching: set[str] = set()
        self._tenant_locks: dict[str, asyncio.Lock] = collections.defaultdict(asyncio.Lock)
        # A callback that asks a broker to hibernate an idle session of a tenant, and returns
        # whether it did.
        self.hibernate_if_idle: Callable[[str, str], Awaitable[bool]] | None = None

    def _quota_of(self, path: str) -> int:
        """Returns how many browsers the session's tenant may run, or 0 for no limit."""
        return self._config.limits_of(path.partition("/")[0]).live_sessions

    @contextlib.asynccontextmanager
    async def admitting(self, path: str, deadline: Deadline) -> AsyncIterator[None]:
        """Waits until the tenant's quota allows a browser, and holds the slot for its launch."""
        self._launching.add(path)
        try:
            if self._quota_of(path):
                await self._wait_for_slot(path, deadline)
            yield
        finally:
            self._launching.discard(path)

    async def _wait_for_slot(self, path: str, deadline: Deadline) -> None:
        """Registers the browser once the quota has room, or raises NoRoom if time runs out.

        Meanwhile it asks the brokers that run the tenant's browsers to hibernate an idle one.
        """
        settings, tenant = self._config.host, path.partition("/")[0]
        # The rest of the time is for the launch.
        seconds = deadline.remaining() * 2 / 3
        give_up_at = time.monotonic() + min(seconds, settings.wait_seconds)
        has_asked = False

        async def check(is_last: bool) -> bool | None:
            nonlocal has_asked
            if await with_retries(lambda: self._try_register(path), seconds):
                return True
            if has_asked and time.monotonic() > give_up_at:
                problem = f"the tenant's {self._quota_of(path)} browsers are all in use"
                raise NoRoom(problem=problem, retry_ms=round(max(1, settings.idle_seconds) * 1000))
            has_asked = True
            holders = await self._etcd.under(f"live/{tenant}", str)
            brokers = list({item.value for item in holders.values()})
            for broker in random.sample(brokers, len(brokers)):
                if self.hibernate_if_idle and await self.hibernate_if_idle(broker, tenant):
                    break
            return None

        # `check` keeps the time itself, since a whole pause must follow each request to hibernate.
        await poll(check, pause=_POLL_SECONDS)

    async def _try_register(self, path: str) -> bool:
        """Puts the browser's key in etcd. Returns False if the tenant's quota is used up."""
        etcd, tenant = self._etcd, path.partition("/")[0]
        async with self._tenant_locks[tenant]:
            while self._key_leases.get(path) != (lease := self._lease.require()):
                count, none_added = await etcd.count(f"live/{tenant}")
                # A session that already has a key is included in the count.
                if count >= self._quota_of(path) and not await etcd.get(f"live/{path}", str):
                    return False
                self._key_leases[path] = 0
                if await etcd.commit(
                    [none_added], etcd.put(f"live/{path}", self._directory.me, lease)
                ):
                    self._key_leases[path] = lease
        return True

    async def reconcile(self, is_running: Callable[[str], bool], paths: set[str]) -> None:
        """Adds and deletes this broker's keys so that they match the browsers that are running.

        `paths` names at least those of the sessions here that have a browser.
        """
        etcd, lease = self._etcd, self._lease.require()

        def is_up_to_date(path: str) -> bool:
            expected_lease = lease if self._quota_of(path) and is_running(path) else None
            return path in self._launching or self._key_leases.get(path) == expected_lease

        for path in [
            candidate
            for candidate in paths | self._key_leases.keys()
            if not is_up_to_date(candidate)
        ]:
            async with self._tenant_locks[path.partition("/")[0]]:
                key = f"live/{path}"
                if is_up_to_date(path):
                    continue
                self._key_leases[path] = 0
                if is_running(path):
                    await etcd.commit([], etcd.put(key, self._directory.me, lease))
                    self._key_leases[path] = lease
                else:
                    await etcd.commit([etcd.leased(key, lease)], etcd.delete(key))
                    del self._key_leases[path]
