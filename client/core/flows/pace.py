"""Works out from a recording's times how much time a replay must give a page's own timers."""

from dataclasses import dataclass

from ..trace_format import Step

# These verbs give a page something that it may go on to save by itself.
_ENTERING_VERBS = ("fill", "type", "press", "select", "check", "uncheck", "upload", "drag")


@dataclass(frozen=True)
class Timing:
    """When a step came in the life of its page. Its times are never too short."""

    # This is the number of the step that opened the page.
    page: int
    # These are the seconds from the start of that step, and from the start of the step before.
    page_age: float
    since_previous: float
    # This counts the steps that have entered something on the page, with this one.
    entries: int
    is_first_entry: bool


def _starts(steps: list[Step]) -> list[float]:
    """Returns when each step began. A trace has only the time at which each command ended."""
    starts: list[float] = []
    for step in reversed(steps):
        ended = step.time.timestamp() if step.time else 0
        starts.append((starts[-1] if starts and not step.last else ended) - step.ms / 1000)
    return starts[::-1]


def timings_of(steps: list[Step]) -> dict[int, Timing]:
    """Returns the timing of each step, by its number."""
    timings: dict[int, Timing] = {}
    starts = _starts(steps)
    opened = previous = min(starts, default=0)
    page = entries = 0
    for step, began in zip(steps, starts, strict=True):
        is_entry = step.verb in _ENTERING_VERBS
        entries += is_entry
        age, gap = max(began - opened, 0), max(began - previous, 0)
        timings[step.step] = Timing(page, age, gap, entries, is_entry and entries == 1)
        previous = began
        if step.caused.navigated or step.effects.replaced:
            page, opened, entries = step.step, began, 0
    return timings
