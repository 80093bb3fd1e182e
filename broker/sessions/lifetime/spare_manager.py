"""Decides when there should be a spare browser, and with which options."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from ...chromium.launch import Keeper
from ...chromium.spare import Options, Spare
from .spare_warming import warm

_POLL_SECONDS = 0.1
_SLOW_POLL_SECONDS = 1
# After this long with no call, the spare is discarded to free its memory.
_IDLE_SECONDS = 300
_MIN_FREE_BYTES = 1 << 30


class SpareManager:
    def __init__(self, spare: Spare, is_busy: Callable[[], bool]) -> None:
        """`is_busy` says whether any call is running."""
        self._spare = spare
        self._is_busy = is_busy
        # The options of the last new session, and whether the quotas leave room for another.
        self._wanted: tuple[Options, Callable[[], bool]] | None = None
        self._last_call = time.monotonic()
        self._changed = asyncio.Event()
        self._warming = asyncio.Lock()
        self._task = asyncio.create_task(self._maintenance_loop())

    async def take(
        self, options: Options, folder: Path, has_room: Callable[[], bool]
    ) -> Keeper | None:
        """Returns the spare's keeper if it suits a new session.

        The next spare gets these options.
        """
        if options.allows_spare:
            self._wanted = options, has_room
            self._changed.set()
        # If the spare suits but is still being warmed up, this waits for that to finish.
        async with self._warming if options == self._spare.options else contextlib.nullcontext():
            return await self._spare.take(options, folder)

    async def discard(self) -> None:
        await self._spare.discard()

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        await self._spare.discard()

    async def _maintenance_loop(self) -> None:
        """Keeps the spare as it should be, checking more often while a launch is pending."""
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
                    self._changed.wait(), _POLL_SECONDS if pending else _SLOW_POLL_SECONDS
                )

    async def _adjust(self, may_launch: bool) -> None:
        """Discards a spare that is dead or not worth its memory, or launches one that is wanted."""
        spare = self._spare
        is_low_on_memory = psutil.virtual_memory().available < _MIN_FREE_BYTES
        has_died = spare.options and not spare.keep_alive()
        if is_low_on_memory or has_died or time.monotonic() - self._last_call > _IDLE_SECONDS:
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
