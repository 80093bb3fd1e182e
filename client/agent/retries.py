"""Decides which model to ask after a failure, and when."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from .clock import Clock
from .conversation import Model, ModelBusy, ModelError

_MAX_BACKOFF_SECONDS = 30
# A model is retried for this long after it was first asked, before a fallback gets its turn.
_FAILOVER_SECONDS = 2


@dataclass(eq=False)
class _Candidate:
    model: Model
    # The monotonic time at which the model may be asked again.
    due_at: float = 0
    # The retries so far, by the error's retry limit, so that timeouts and busy answers are counted
    # separately.
    retries: Counter[int] = field(default_factory=Counter)


class Retries:
    """The tries at getting one reply. Once each model has been asked, the first that is due is."""

    def __init__(self, models: Sequence[Model], clock: Clock) -> None:
        self._clock = clock
        self._unasked = list(models)
        self._asked: list[_Candidate] = []
        self._take_unasked()

    @property
    def model(self) -> Model:
        """The model to ask next."""
        return self._current.model

    @property
    def seconds_to_wait(self) -> float:
        return max(0, self._current.due_at - time.monotonic())

    @property
    def remaining_models(self) -> list[Model]:
        """The models that have not been given up, with the current one first."""
        others = [entry.model for entry in self._asked if entry is not self._current]
        return [self.model, *self._unasked, *others]

    def _take_unasked(self) -> None:
        self._current = _Candidate(self._unasked.pop(0))
        self._asked.append(self._current)
        self._failover_at = time.monotonic() + _FAILOVER_SECONDS

    def _schedule_retry(self, error: ModelBusy) -> bool:
        """Sets when the current model is due, and returns whether that is within the limits."""
        wait, retries = error.retry_after, self._current.retries[error.max_retries]
        if wait is None:
            wait = min(2**retries, _MAX_BACKOFF_SECONDS) * random.uniform(0.5, 1)
        self._current.retries[error.max_retries] += 1
        self._current.due_at = time.monotonic() + wait
        return retries < error.max_retries and wait <= self._clock.seconds_left

    def move_on(self, error: ModelError) -> bool:
        """Chooses the next try after the current one's error. Returns False if there is none."""
        if not (isinstance(error, ModelBusy) and self._schedule_retry(error)):
            self._asked.remove(self._current)
        if self._unasked:
            if self._current not in self._asked or self._current.due_at > self._failover_at:
                self._take_unasked()
        elif self._asked:
            self._current = min(self._asked, key=lambda entry: entry.due_at)
        return bool(self._asked)
