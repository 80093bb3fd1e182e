"""Limits how many calls a tenant may make each second, and how many it may have open at once."""

import contextlib
import math
import time
from collections.abc import Iterator

from ..errors.tenancy import TooManyCalls

_BURST_SECONDS = 2
_MAX_OPEN_CALLS = 100


class Rate:
    """A token bucket that holds `_BURST_SECONDS` worth of calls. A rate of 0 means no limit."""

    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._credit = float(per_second * _BURST_SECONDS)
        self._counted_at = time.monotonic()
        self._open_calls = 0

    def charge(self) -> None:
        """Takes one call from the bucket, or raises TooManyCalls."""
        if self._open_calls >= _MAX_OPEN_CALLS:
            raise TooManyCalls(limit=f"{_MAX_OPEN_CALLS} calls at once", retry_ms=1000)
        if not self._per_second:
            return
        now = time.monotonic()
        earned = (now - self._counted_at) * self._per_second
        self._credit = min(self._credit + earned, self._per_second * _BURST_SECONDS)
        self._counted_at = now
        if self._credit < 1:
            wait_ms = math.ceil((1 - self._credit) / self._per_second * 1000)
            raise TooManyCalls(limit=f"{self._per_second} calls a second", retry_ms=wait_ms)
        self._credit -= 1

    @contextlib.contextmanager
    def count_open_call(self) -> Iterator[None]:
        """Counts the block against the limit on calls that are open at once."""
        self._open_calls += 1
        try:
            yield
        finally:
            self._open_calls -= 1
