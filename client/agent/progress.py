"""Counts a run's consecutive failures, warns the model of them, and ends a run that is stuck."""

from .results import Ended, one_line

_FAILURES_TO_WARN = 3
_FAILURES_TO_END = 5


class FailureTracker:
    def __init__(self) -> None:
        self._last_failure = ""
        self._identical_failures = self._consecutive_failures = 0

    def note(self, failure: str, plan: str | None) -> str:
        """Records a turn's failure ("" if it succeeded), and returns any warning for the model.

        `plan` is the model's current plan, or None if it keeps none. Raises Ended if the same
        failure keeps coming.
        """
        if failure:
            self._identical_failures = (
                self._identical_failures + 1 if failure == self._last_failure else 1
            )
            self._consecutive_failures += 1
        else:
            self._identical_failures = self._consecutive_failures = 0
        self._last_failure = failure
        if self._identical_failures >= _FAILURES_TO_END:
            detail = f"the same failure came {_FAILURES_TO_END} times running: {one_line(failure)}"
            raise Ended("no_progress", detail)
        notes = []
        if self._identical_failures == _FAILURES_TO_WARN:
            notes.append(
                f"Warning: the same failure has come {_FAILURES_TO_WARN} times running, and "
                f"{_FAILURES_TO_END} end the run. Try another way, or call done with success false."
            )
        if (
            plan is not None
            and self._consecutive_failures
            and self._consecutive_failures % _FAILURES_TO_WARN == 0
        ):
            notes.append(
                f"Revise your plan, and give it with your next call. It was: {plan or '(none)'}"
            )
        return "\n".join(notes)
