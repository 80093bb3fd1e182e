"""Work that must not be cut short, and work that is worth trying again."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from ..errors.fleet import EtcdUnconfirmed, Passing
from ..page.tabs.deadline import DEFAULT_MS

Result = TypeVar("Result")

_PAUSES = 0.02, 0.5
_running: set[asyncio.Task[Any]] = set()


def _forget(task: asyncio.Task[Any]) -> None:
    _running.discard(task)
    if not task.cancelled():
        task.exception()  # A caller that has left is not an error to log.


async def to_the_end(work: Coroutine[Any, Any, Result]) -> Result:
    """It goes on even if the caller is cancelled."""
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_forget)
    return await asyncio.shield(task)


async def patiently(
    attempt: Callable[[], Awaitable[Result]], seconds: float = DEFAULT_MS / 1000
) -> Result:
    until, (pause, longest) = time.monotonic() + seconds, _PAUSES
    unconfirmed = None
    while True:
        try:
            return await attempt()
        except Passing as error:
            # No later failure may then say that nothing was done.
            unconfirmed = error if isinstance(error, EtcdUnconfirmed) else unconfirmed
            if time.monotonic() + pause > until:
                raise (unconfirmed or error) from None
        await asyncio.sleep(pause)
        pause = min(2 * pause, longest)
