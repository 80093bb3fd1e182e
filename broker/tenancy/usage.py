"""Holds each tenant to its memory and disk, by measuring them every few seconds."""

import asyncio
import collections
import contextlib
import os
from pathlib import Path

import psutil

from ..chromium.launch import Process
from ..sessions.registry import Registry
from ..sessions.session import Session

_MEGABYTE = 1 << 20
# A browser's own housekeeping stays under this.
_NOTABLE_GROWTH = 5 * _MEGABYTE


def _memory_if_over(keepers: list[Process], limit: int) -> list[int]:
    """The bytes of each one's processes, or nothing if they are within `limit` together."""
    children = collections.defaultdict(list)
    for process in psutil.process_iter(["ppid"]):
        children[process.info["ppid"]].append(process)
    families = [[found] if (found := keeper.find()) else [] for keeper in keepers]
    for family in families:
        for member in family:
            family += children[member.pid]

    def size(process: psutil.Process, exact: bool) -> int:
        with contextlib.suppress(psutil.AccessDenied, AttributeError):
            # A sandboxed process keeps this from its own user.
            return int(process.memory_full_info().pss) if exact else process.memory_info().rss
        usage = process.memory_info()
        return int(usage.rss - getattr(usage, "shared", 0))

    # The quick measure counts shared pages many times, so it can only show that all is well.
    for exact in (False, True):
        sizes = [0] * len(families)
        for index, family in enumerate(families):
            for member in family:
                with contextlib.suppress(psutil.Error):
                    sizes[index] += size(member, exact)
        if sum(sizes) <= limit:
            return []
    return sizes


def _disk_by_part(folder: Path) -> collections.Counter[Path]:
    """By the folder of each session, profile and so on."""
    used: collections.Counter[Path] = collections.Counter()
    for parent, _, names in os.walk(folder):
        part = folder.joinpath(*Path(parent).relative_to(folder).parts[:2])
        for name in names:
            with contextlib.suppress(OSError):
                used[part] += os.lstat(os.path.join(parent, name)).st_blocks * 512
    return used


class Usage:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._limits = registry.tenant.limits
        # What growth is counted from, so that slow writing adds up. None until it is measured.
        self._disk: collections.Counter[Path] | None = None

    async def enforce(self) -> None:
        live = {
            one: keeper.process
            for one in self._registry.sessions()
            if (keeper := one.process.record.keeper)
        }
        if live and (megabytes := self._limits.memory_mb):
            sizes = await asyncio.to_thread(
                _memory_if_over, [*live.values()], megabytes * _MEGABYTE
            )
            if sizes:
                await [*live][sizes.index(max(sizes))].stop_for(f"{megabytes} MB of memory")
        if self._limits.disk_mb and (live or self._disk is None or not self._registry.disk_room):
            await self._enforce_disk([*live])

    async def _enforce_disk(self, live: list[Session]) -> None:
        registry, megabytes = self._registry, self._limits.disk_mb
        now = await asyncio.to_thread(_disk_by_part, registry.home)
        registry.disk_room = max(0, megabytes * _MEGABYTE - now.total())
        for session in registry.sessions():
            session.shared.downloads.room = registry.disk_room
        if registry.disk_room or self._disk is None:
            self._disk = now
        for session in live:
            # Pages can write without downloading, to IndexedDB say.
            if sum(now[part] - self._disk[part] for part in session.folders()) > _NOTABLE_GROWTH:
                await session.stop_for(f"{megabytes} MB of disk")
                for part in session.folders():
                    self._disk[part] = now[part]
