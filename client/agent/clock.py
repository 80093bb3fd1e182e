"""Enforces a run's time limit and its interruption, whatever the run is waiting for."""

import concurrent.futures
import math
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from .results import Ended

Value = TypeVar("Value")

_POLL_SECONDS = 0.05
_CANCEL_SECONDS = 3


class Clock:
    def __init__(self, ms: float = math.inf, interrupt: threading.Event | None = None) -> None:
        self._limit_ms = ms
        self._started_at = time.monotonic()
        self._interrupt = interrupt or threading.Event()

    @property
    def elapsed_ms(self) -> int:
        return round((time.monotonic() - self._started_at) * 1000)

    @property
    def seconds_left(self) -> float:
        return (self._limit_ms - self.elapsed_ms) / 1000

    def sleep(self, seconds: float) -> None:
        """Waits for `seconds` or an interruption, and raises Ended if the run is then over."""
        self._interrupt.wait(seconds)
        self.check()

    def check(self) -> None:
        """Raises Ended if the run has been interrupted or is out of time."""
        if self._interrupt.is_set():
            raise Ended("interrupted", "it was interrupted")
        if self.elapsed_ms > self._limit_ms:
            raise Ended("timeout", f"it had {self._limit_ms} ms, which --timeout can raise")

    def wait(
        self,
        work: Callable[[], Value],
        cancel: Callable[[], None] | None = None,
        ms: float = math.inf,
    ) -> Value:
        """Runs `work` in a thread and returns its result, checking the clock meanwhile.

        It raises TimeoutError after `ms`. With no `cancel`, unfinished work is abandoned.
        """
        self.check()
        outcome: concurrent.futures.Future[Value] = concurrent.futures.Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:  # noqa: BLE001 - it is raised in the thread that waits.
                outcome.set_exception(error)

        deadline_ms = self.elapsed_ms + ms
        threading.Thread(target=run, daemon=True).start()
        try:
            while not concurrent.futures.wait([outcome], _POLL_SECONDS).done:
                self.check()
                if self.elapsed_ms > deadline_ms:
                    raise TimeoutError
        except BaseException:
            if cancel:
                cancel()
                concurrent.futures.wait([outcome], _CANCEL_SECONDS)
            raise
        return outcome.result()
