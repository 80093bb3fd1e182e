"""Decides when there should be a spare browser, and with which options."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from ..chromium.launch import Keeper
from ..chromium.spare import Options, Spare
from .spare_warming import warm

_LOOK_SECONDS = 0.1
_REST_SECONDS = 1
# With no call for this long, the next start is not worth a browser's memory.
_IDLE_SECONDS = 300
_FEWEST_FREE_BYTES = 1 << 30


class SpareKeeping:
    def __init__(self, spare: Spare, is_busy: Callable[[], bool]) -> None:
        """`is_busy` says whether any call is running."""
        self._spare = spare
        self._is_busy = is_busy
        # The options of the last new session, and whether the quotas leave room for another.
        self._wanted: tuple[Options, Callable[[], bool]] | None = None
        self._last_call = time.monotonic()
        self._changed = asyncio.Event()
        self._warming = asyncio.Lock()
        self._task = asyncio.create_task(self._keep())

    async def take(
        self, options: Options, folder: Path, has_room: Callable[[], bool]
    ) -> Keeper | None:
        """For a new session. The next spare will be like its browser."""
        if options.allow_a_spare:
            self._wanted = options, has_room
            self._changed.set()
        async with self._warming if options == self._spare.options else contextlib.nullcontext():
            return await self._spare.take(options, folder)

    async def discard(self) -> None:
        await self._spare.discard()

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        await self._spare.discard()

    async def _keep(self) -> None:
        was_busy = True
        while True:
            # A launch waits for a pause between calls, so that it slows none of them.
            if is_busy := self._is_busy():
                self._last_call = time.monotonic()
            await self._adjust(may_launch=not (is_busy or was_busy))
            was_busy = is_busy
            pending = self._wanted and self._wanted[0] != self._spare.options
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(
                    self._changed.wait(), _LOOK_SECONDS if pending else _REST_SECONDS
                )

    async def _adjust(self, may_launch: bool) -> None:
        spare = self._spare
        is_short = psutil.virtual_memory().available < _FEWEST_FREE_BYTES
        has_died = spare.options and not spare.keep_alive()
        if is_short or has_died or time.monotonic() - self._last_call > _IDLE_SECONDS:
            self._wanted = None
            await spare.discard()
        elif may_launch and self._wanted and self._wanted[0] != spare.options:
            options, has_room = self._wanted
            await spare.discard()
            async with self._warming:
                keeper = spare.launch(options) if has_room() else None
                if not (keeper and await warm(keeper)):
                    self._wanted = None
                    await spare.discard()
