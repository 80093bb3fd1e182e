"""Notices when a run is getting nowhere."""

from .results import Ended, one_line

_WARNED_AT = 3
_ENDED_AT = 5


class Progress:
    def __init__(self) -> None:
        self._last = ""
        self._same = self._any = 0

    def note(self, failure: str, plan: str | None) -> str:
        """For each turn, with how it failed, if it did. Gives what the model must be told."""
        self._same = self._same + 1 if failure and failure == self._last else bool(failure)
        self._any, self._last = (self._any + 1) * bool(failure), failure
        if self._same >= _ENDED_AT:
            detail = f"the same failure came {_ENDED_AT} times running: {one_line(failure)}"
            raise Ended("no_progress", detail)
        notes = []
        if self._same == _WARNED_AT:
            notes.append(
                f"Warning: the same failure has come {_WARNED_AT} times running, and {_ENDED_AT} "
                "end the run. Try another way, or call done with success false."
            )
        if plan is not None and self._any and self._any % _WARNED_AT == 0:
            notes.append(
                f"Revise your plan, and give it with your next call. It was: {plan or '(none)'}"
            )
        return "\n".join(notes)
