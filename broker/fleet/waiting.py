"""Shields work from cancellation, and retries work that failed for a moment."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from ..errors.fleet import EtcdUnconfirmed, RetryableError
from ..page.tabs.deadline import DEFAULT_MS
from ..polling import poll

Result = TypeVar("Result")

_FIRST_PAUSE_SECONDS = 0.02
_MAX_PAUSE_SECONDS = 0.5
_running: set[asyncio.Task[Any]] = set()


def _forget(task: asyncio.Task[Any]) -> None:
    _running.discard(task)
    if not task.cancelled():
        task.exception()  # Otherwise asyncio would log it if the caller has been cancelled.


async def run_shielded(work: Coroutine[Any, Any, Result]) -> Result:
    """Awaits `work`, which goes on to its end even if the caller is cancelled."""
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_forget)
    return await asyncio.shield(task)


async def with_retries(
    attempt: Callable[[], Awaitable[Result]], seconds: float = DEFAULT_MS / 1000
) -> Result:
    """Calls `attempt`, and retries transient errors with backoff for up to `seconds`."""
    until = time.monotonic() + seconds
    unconfirmed = None

    # The result is put in a tuple, since it may be None, which would ask for another check.
    async def check(is_last: bool) -> tuple[Result] | None:
        nonlocal unconfirmed
        try:
            return (await attempt(),)
        except RetryableError as error:
            # Once a change is unconfirmed, no later failure may say that nothing was done.
            unconfirmed = error if isinstance(error, EtcdUnconfirmed) else unconfirmed
            # An attempt can be slow, so none follows one that has ended too late.
            if is_last or time.monotonic() >= until:
                raise (unconfirmed or error) from None
        return None

    found = await poll(
        check, pause=_FIRST_PAUSE_SECONDS, seconds=seconds, max_pause=_MAX_PAUSE_SECONDS
    )
    assert found, "the last attempt raises"
    return found[0]
