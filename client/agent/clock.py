"""A run's time limit and its interruption, which hold whatever the run is waiting for."""

import concurrent.futures
import math
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from .results import Ended

Value = TypeVar("Value")

_LOOK_SECONDS = 0.05
_CANCEL_SECONDS = 3


class Clock:
    def __init__(self, ms: float = math.inf, interrupt: threading.Event | None = None) -> None:
        self._ms = ms
        self._began = time.monotonic()
        self._interrupt = interrupt or threading.Event()

    @property
    def elapsed_ms(self) -> int:
        return round((time.monotonic() - self._began) * 1000)

    @property
    def seconds_left(self) -> float:
        return (self._ms - self.elapsed_ms) / 1000

    def sleep(self, seconds: float) -> None:
        self._interrupt.wait(seconds)
        self.check()

    def check(self) -> None:
        if self._interrupt.is_set():
            raise Ended("interrupted", "it was interrupted")
        if self.elapsed_ms > self._ms:
            raise Ended("timeout", f"it had {self._ms} ms, which --timeout can raise")

    def wait(
        self,
        work: Callable[[], Value],
        cancel: Callable[[], None] | None = None,
        ms: float = math.inf,
    ) -> Value:
        """Raises TimeoutError after `ms`. With no `cancel`, unfinished work is abandoned."""
        self.check()
        outcome: concurrent.futures.Future[Value] = concurrent.futures.Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:  # noqa: BLE001 - it is raised in the thread that waits.
                outcome.set_exception(error)

        gives_up = self.elapsed_ms + ms
        threading.Thread(target=run, daemon=True).start()
        try:
            while not concurrent.futures.wait([outcome], _LOOK_SECONDS).done:
                self.check()
                if self.elapsed_ms > gives_up:
                    raise TimeoutError
        except BaseException:
            if cancel:
                cancel()
                concurrent.futures.wait([outcome], _CANCEL_SECONDS)
            raise
        return outcome.result()
