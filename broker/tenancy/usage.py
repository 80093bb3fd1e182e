"""Enforces each tenant's memory and disk quotas, by measuring its use every few seconds.

Under systemd, the kernel enforces memory between those measurements, and CPU too.
"""

import asyncio
import collections
import contextlib
import weakref

import psutil

from ..cgroups import UNIT_VARIABLE, browsers_unit
from ..chromium.launch import Process
from ..config import BadConfig, Config
from ..sessions.call_queue.session import Session
from ..sessions.registry import Registry
from ..sessions.settings.tenant import browser_parts

_MEGABYTE = 1 << 20
# Once the disk quota is used up, a session may still grow by this much, since even an idle browser
# writes a little.
_MAX_GROWTH_OVER_QUOTA_BYTES = 5 * _MEGABYTE


def require_cgroups(config: Config) -> None:
    """Raises BadConfig if the browsers' unit is unusable, or if a CPU quota would not hold."""
    try:
        unit = browsers_unit()
    except OSError as error:
        raise BadConfig(
            f"{UNIT_VARIABLE}: the browsers' unit cannot be used: {error}. docs/systemd.md says "
            "what it needs, and how to do without it"
        ) from None
    has_quota = any(limits.cpu_percent for limits in (config.defaults, *config.tenants.values()))
    if has_quota and not (unit and "cpu" in unit.controllers):
        raise BadConfig(
            "cpu_percent: only the kernel can enforce this, and the broker has no cgroup with the "
            "cpu controller. Run it as docs/systemd.md says, or remove that key"
        )


def _memory_if_over(keepers: list[Process], limit: int) -> list[int]:
    """Returns the memory of each keeper's process tree, or [] if the total is within `limit`."""
    children = collections.defaultdict(list)
    for process in psutil.process_iter(["ppid"]):
        children[process.info["ppid"]].append(process)
    # Each list starts with a keeper, and grows while it is walked until it has every descendant.
    families = [[found] if (found := keeper.find()) else [] for keeper in keepers]
    for family in families:
        for member in family:
            family += children[member.pid]

    def size(process: psutil.Process, exact: bool) -> int:
        with contextlib.suppress(psutil.AccessDenied, AttributeError):
            # A sandboxed process denies access to its PSS, so RSS less shared memory is the
            # fallback.
            return int(process.memory_full_info().pss) if exact else process.memory_info().rss
        usage = process.memory_info()
        return int(usage.rss - getattr(usage, "shared", 0))

    # RSS is quick to read, but counts shared pages many times. The slower PSS is read only if the
    # total by RSS is over the limit.
    for exact in (False, True):
        sizes = [0] * len(families)
        for index, family in enumerate(families):
            for member in family:
                with contextlib.suppress(psutil.Error):
                    sizes[index] += size(member, exact)
        if sum(sizes) <= limit:
            return []
    return sizes


class Usage:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._limits = registry.tenant.limits
        # Growth is counted from these sizes, so that slow writing adds up.
        self._disk_baselines: weakref.WeakKeyDictionary[Session, int] = weakref.WeakKeyDictionary()

    @property
    def needs_measuring(self) -> bool:
        """Whether a browser may be using more, or the disk is full and may have been freed."""
        sessions = self._registry.roster.loaded.values()
        is_full = self._registry.disk.bytes_left == 0
        return is_full or any(session.process.record.keeper for session in sessions)

    async def enforce(self) -> None:
        """Measures the tenant, and stops its largest session if it is over its memory quota.

        It then checks the disk.
        """
        live = {
            session: keeper.process
            for session in self._registry.sessions()
            if (keeper := session.process.record.keeper)
        }
        if live and (megabytes := self._limits.memory_mb):
            sizes = await asyncio.to_thread(
                _memory_if_over, [*live.values()], megabytes * _MEGABYTE
            )
            if sizes:
                await [*live][sizes.index(max(sizes))].stop_over_quota(f"{megabytes} MB of memory")
        if self._limits.disk_mb:
            await self._enforce_disk([*live])

    async def _enforce_disk(self, live: list[Session]) -> None:
        """Updates the disk space left, and stops the sessions that grow once there is none."""
        disk, baselines = self._registry.disk, self._disk_baselines
        sizes = await disk.measure()
        for session in live:
            process = session.process
            parts = browser_parts(process.folder.name, process.record.settings.profile)
            size, first = sum(sizes.get(part, 0) for part in parts), session.first_disk_bytes
            baseline = baselines.setdefault(session, size if first is None else min(size, first))
            if disk.bytes_left:
                baselines[session] = size
            # Pages can write without downloading, to IndexedDB say.
            elif size - baseline > _MAX_GROWTH_OVER_QUOTA_BYTES:
                await session.stop_over_quota(f"{self._limits.disk_mb} MB of disk")
                baselines[session] = size
