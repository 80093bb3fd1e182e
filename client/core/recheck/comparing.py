"""Says how what a command did this time differs from what it did before."""

import re
import time
from collections.abc import Callable, Iterable

from ..trace_format import Shown, Step, Trace
from .steady_text import readable, shape, steady

# How long a line may come late, and long enough for a clock to tick.
_LATE_SECONDS = 3
_TICK_SECONDS = 1.2
_PAUSE_SECONDS = 0.15


def _said(lines: Iterable[str]) -> str:
    return " and ".join(f"`{readable(line)[:160]}`" for line in [*lines][:3])


def _lines(listed: list[str]) -> dict[str, str]:
    """By their steady forms. A cut says nothing of the page."""
    return {steady(one): one for one in listed if steady(one) and not one.lstrip().startswith("…")}


def _outcome(text: str) -> str:
    """Without what only a reply's changes decide."""
    return steady(re.sub(r"; (?:no change seen|the text is the same).*", "", text))


class Comparer:
    def __init__(self, before: Trace, read_page: Callable[[], str]) -> None:
        """`read_page` gives the whole of the new session's page."""
        self._read_page = read_page
        # The first release recorded neither changes nor errors.
        self._has_errors = before.policy is not None
        steps = before.steps
        self._errors = {steady(one) for step in steps for one in step.errors + step.other_errors}
        shown = [step.shown for step in steps if step.shown]
        self._seen = {steady(one) for part in shown for one in part.added + part.unprompted}

    def of_step(self, before: Step, now: Step) -> str:
        """Empty if there is none."""
        new = [one for one in now.errors if steady(one) not in self._errors]
        if new and self._has_errors:
            return f"it now causes the error {_said(new)}"
        if _outcome(before.outcome) != _outcome(now.outcome):
            return f"its outcome is now {_said([now.outcome])}"
        if before.caused.download != now.caused.download and before.verb != "wait":
            return f"it {'now begins' if now.caused.download else 'no longer begins'} a download"
        if before.caused.dialog != now.caused.dialog:
            return f"it now opens {now.caused.dialog or 'no'} dialog"
        return ""

    def of_page(self, before: Shown, now: Shown) -> str:
        was, gone = _lines(before.added), _lines(before.removed)
        added, removed = _lines(now.added), _lines(now.removed)
        missing = {key: line for key, line in was.items() if key not in added}
        staying = {key: line for key, line in gone.items() if key not in removed and key not in was}
        is_comparable = before.whole == now.whole and not before.cut
        extra = {
            key: line for key, line in added.items() if is_comparable and key not in self._seen
        }
        if not (missing or staying or extra):
            return ""
        began, first = time.monotonic(), None
        while True:
            page = self._read_page()
            whole, lines = " ".join(map(steady, page.splitlines())), set(page.splitlines())
            first = first or lines
            ticking = set(map(shape, lines ^ first))
            missing = {
                k: one for k, one in missing.items() if k not in whole and shape(one) not in ticking
            }
            staying = {
                k: one for k, one in staying.items() if k in whole and not now.cut and not now.whole
            }
            extra = {k: one for k, one in extra.items() if shape(one) not in ticking}
            waited = time.monotonic() - began
            if waited > (_LATE_SECONDS if missing or staying else _TICK_SECONDS) or not (
                missing or staying or extra
            ):
                break
            time.sleep(_PAUSE_SECONDS)
        parts = [("no longer shows", missing), ("now shows", extra), ("still shows", staying)]
        return "; ".join(
            f"the page {what} {_said(found.values())}" for what, found in parts if found
        )

    def missing_errors(self, before: Step, now: list[Step]) -> str:
        seen = {steady(one) for step in now for one in step.errors + step.other_errors}
        lacking = [one for one in before.errors if steady(one) not in seen]
        return f"it no longer causes the error {_said(lacking)}" if lacking else ""
