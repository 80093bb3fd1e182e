"""Does the same work on many items, a few at a time."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")


async def for_each(
    items: Iterable[Item], work: Callable[[Item], Coroutine[Any, Any, object]], at_once: int
) -> None:
    """Runs `work` on each item in a task of its own, with at most `at_once` of them running.

    After a failure it begins no further item, waits for those under way, and raises that failure.
    """
    waiting = list(items)[::-1]

    async def worker() -> None:
        try:
            while waiting:
                await asyncio.create_task(work(waiting.pop()))
        finally:
            waiting.clear()

    workers = [worker() for _ in range(min(at_once, len(waiting)))]
    for outcome in await asyncio.gather(*workers, return_exceptions=True):
        if outcome:
            raise outcome
