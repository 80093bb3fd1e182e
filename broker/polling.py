"""The broker's one way to wait for something that no event announces."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar, overload

Found = TypeVar("Found")
# A check is told whether it is the last one, and returns None to be run again.
Check = Callable[[bool], Awaitable[Found | None]]


@overload
async def poll(check: Check[Found], *, pause: float) -> Found: ...
@overload
async def poll(
    check: Check[Found],
    *,
    pause: float,
    seconds: float,
    max_pause: float = 0,
    is_costly: bool = False,
) -> Found | None: ...
async def poll(
    check: Check[Found],
    *,
    pause: float,
    seconds: float = math.inf,
    max_pause: float = 0,
    is_costly: bool = False,
) -> Found | None:
    """Runs `check` until it finds something, and for the last time once `seconds` are up.

    With `max_pause`, the pause doubles after each check, up to that length. After a check that
    `is_costly`, the pause is at least as long as the check took. A large page thus gets as much
    time for itself as is spent reading it.
    """
    ends = time.monotonic() + seconds
    while True:
        began = time.monotonic()
        is_last = began >= ends
        if (found := await check(is_last)) is not None or is_last:
            return found
        now = time.monotonic()
        delay = max(pause, now - began) if is_costly else pause
        await asyncio.sleep(min(delay, ends - now))
        pause = min(2 * pause, max_pause or pause)
