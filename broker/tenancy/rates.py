"""How many calls a tenant may make: a second, and at once."""

import contextlib
import math
import time
from collections.abc import Iterator

from ..errors.tenancy import TooManyCalls

_BURST_SECONDS = 2
_MOST_AT_ONCE = 100


class Rate:
    """A token bucket."""

    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._credit = float(per_second * _BURST_SECONDS)
        self._counted_at = time.monotonic()
        self._open = 0

    def charge(self) -> None:
        if self._open >= _MOST_AT_ONCE:
            raise TooManyCalls(limit=f"{_MOST_AT_ONCE} calls at once", retry_ms=1000)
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
    def holding(self) -> Iterator[None]:
        self._open += 1
        try:
            yield
        finally:
            self._open -= 1
