"""Lets a coroutine wait for a condition that the browser's events may make true."""

import asyncio
import contextlib
from collections.abc import Callable


class ChangeNotifier:
    def __init__(self) -> None:
        self._changed = asyncio.Event()

    def notify(self) -> None:
        """Makes every `until` check its condition again."""
        self._changed.set()
        self._changed.clear()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Waits up to `seconds` for the condition, and returns whether it holds."""
        if not condition():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not condition():
                        await self._changed.wait()
        return bool(condition())
