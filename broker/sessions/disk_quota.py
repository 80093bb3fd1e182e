"""How much of a tenant's disk quota is left. Measuring it reads few of the sleepers' files."""

import asyncio
import contextlib
import os

from ..errors.quotas import OverDiskQuota
from .persistence import files
from .roster import Roster
from .settings.tenant import Tenant, disk_parts

# A sleeper's files change only by somebody's hand, so each measure looks again at only this many.
_RECHECKED_SLEEPERS = 10
# Calls wait this long at most for the first measure, which is slow if many sizes are unknown.
_FIRST_MEASURE_SECONDS = 1


class DiskQuota:
    """A *part* is an entry two levels into the tenant's folder, such as `traces/a.jsonl`."""

    def __init__(self, tenant: Tenant, roster: Roster) -> None:
        self._tenant = tenant
        self._roster = roster
        # The bytes left, as last measured, or None if there is no quota.
        self.bytes_left: int | None = (tenant.limits.disk_mb << 20) or None
        self._measuring = asyncio.Lock()
        self._first_measure: asyncio.Task[object] | None = None
        self._first_measure_due = 0.0
        self._to_recheck: list[str] = []
        # These are the parts that belong to no session, and what they were worked out from.
        self._other_parts: list[str] = []
        self._listed: object = None

    def use(self, size: int) -> None:
        """Counts `size` bytes against the quota.

        Raises OverDiskQuota if none would be left, so a size of 0 checks that there is still room.
        """
        if self.bytes_left is not None:
            if size >= self.bytes_left:
                raise OverDiskQuota(megabytes=self._tenant.limits.disk_mb)
            self.bytes_left -= size

    async def ensure_measured(self) -> None:
        """Begins the first measure, which a tenant that makes no call never needs, and waits."""
        if self.bytes_left is None:
            return
        now = asyncio.get_running_loop().time()
        if not self._first_measure:
            self._first_measure = asyncio.create_task(self.measure())
            self._first_measure_due = now + _FIRST_MEASURE_SECONDS
        if not self._first_measure.done() and now < self._first_measure_due:
            await asyncio.wait([self._first_measure], timeout=self._first_measure_due - now)

    async def measure(self) -> dict[str, int]:
        """Updates `bytes_left`, and returns the size of each part of the loaded sessions."""
        async with self._measuring:
            roster, top = self._roster, self._tenant.folder
            loaded = [part for one in roster.loaded.values() for part in one.process.disk_parts]
            sleepers, version = list(roster.sleepers.values()), roster.version
            self._to_recheck = self._to_recheck or list(roster.sleepers)
            rechecked = set(self._to_recheck[-_RECHECKED_SLEEPERS:])
            del self._to_recheck[-_RECHECKED_SLEEPERS:]

            def work() -> tuple[dict[str, int], int]:
                for one in sleepers:
                    if one.disk_bytes is None or one.name in rechecked:
                        parts = disk_parts(one.name, one.folder, one.profile)
                        one.disk_bytes = files.disk_bytes(top, parts)
                if (listed := (version, self._change_times())) != self._listed:
                    others = self._all_parts().difference(loaded)
                    for one in sleepers:
                        others.difference_update(disk_parts(one.name, one.folder, one.profile))
                    self._other_parts, self._listed = list(others), listed
                asleep = sum(one.disk_bytes or 0 for one in sleepers)
                sizes = {part: files.disk_bytes(top, [part]) for part in loaded}
                return sizes, asleep + files.disk_bytes(top, self._other_parts)

            sizes, rest = await asyncio.to_thread(work)
            self.bytes_left = max(
                0, (self._tenant.limits.disk_mb << 20) - rest - sum(sizes.values())
            )
            for session in roster.loaded.values():
                session.process.downloads.quota_bytes_left = self.bytes_left
            return sizes

    def _all_parts(self) -> set[str]:
        """Returns every part, and any file that is directly in the tenant's folder."""
        parts = set()
        for name in files.names_in(top := self._tenant.folder):
            inner = files.names_in(top / name)
            parts |= {f"{name}/{entry}" for entry in inner} if (top / name).is_dir() else {name}
        return parts

    def _change_times(self) -> dict[str, int]:
        """Returns when each entry of the tenant's folder last changed, by its name."""
        times = {}
        for name in files.names_in(self._tenant.folder):
            with contextlib.suppress(OSError):
                times[name] = os.stat(self._tenant.folder / name).st_mtime_ns
        return times
