"""Finds the parts of a text that were read off the clock, and so differ in every run."""

import calendar
import contextlib
import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass

from .templates import OPEN

_TIME = re.compile(
    r"(?<![\d:])(\d\d?):(\d\d)(?::\d\d(?:[.,]\d+)?)?(?:\s?([ap])\.?m\b\.?)?(?![\d:])", re.I
)
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)")
_UNIT_SECONDS = {
    **dict.fromkeys(("second", "sec", "s"), 1),
    **dict.fromkeys(("minute", "min", "m"), 60),
    **dict.fromkeys(("hour", "h"), 3600),
    **dict.fromkeys(("day", "d"), 86_400),
    "week": 604_800,
    "month": 2_629_800,
    "year": 31_557_600,
}
_DURATION = re.compile(rf"(an?|a few|\d{{1,9}}) ?({'|'.join(_UNIT_SECONDS)})s?,? ", re.I | re.A)
_AGE = re.compile(rf"\b(?:just now|(?:{_DURATION.pattern})+ago)\b", re.I | re.A)


@dataclass(frozen=True)
class Age:
    """A text such as `2 minutes ago`, with the span of time in which the moment it names lies."""

    text: str
    earliest: float
    latest: float
    # This is when the run that showed it began.
    run_began: float

    def agrees_with(self, other: "Age") -> bool:
        """Returns whether the later run names the same moment, or one since the earlier began."""
        old, new = sorted((self, other), key=lambda age: age.run_began)
        is_same_moment = new.earliest <= old.latest and old.earliest <= new.latest
        return old.text == new.text or is_same_moment or new.latest >= old.run_began


def _spellings(date: datetime.date) -> str:
    """Returns a regex for the usual ways to write this date."""

    def short_or_long(name: str) -> str:
        return rf"(?:{name}|{name[:4]}\.?|{name[:3]}\.?)"

    day, month, year = f"0?{date.day}", f"0?{date.month}", f"(?:{date.year}|{date:%y})"
    ordinal, named = f"{day}(?:st|nd|rd|th)?", short_or_long(calendar.month_name[date.month])
    in_words = rf"(?:{ordinal}\.? {named}|{named} {ordinal})(?:,? {date.year})?"
    in_digits = rf"{date.year}[-/.]{month}[-/.]{day}|(?:{day}[-/.]{month}|{month}/{day})[-/.]{year}"
    weekday = short_or_long(calendar.day_name[date.weekday()])
    return rf"\b(?:{weekday},? )?(?:{in_words}|{in_digits})(?!\d)"


class Clock:
    """Knows what a clock showed during a run, in UTC and in this machine's time zone."""

    def __init__(self, instants: Iterable[datetime.datetime | None]) -> None:
        minutes = {int(instant.timestamp() // 60) for instant in instants if instant}
        shown = [
            datetime.datetime.fromtimestamp(60 * (minute + slack), zone)
            for minute in minutes
            if 0 < minute < 1 << 28
            for slack in (-1, 0, 1)
            for zone in (datetime.UTC, None)
        ]
        self._began, self._ended = 60 * min(minutes, default=0), 60 * max(minutes, default=0) + 60
        self._times = {(moment.hour, moment.minute) for moment in shown}
        dates = {moment.date() for moment in shown}
        self._dates = re.compile("|".join(map(_spellings, dates)) or "(?!)", re.I)

    def opened(self, text: str) -> str:
        """Returns the text with the run's own times and dates, and any age, as open parts."""

        def time_or_open(found: re.Match[str]) -> str:
            hour, minute = int(found[1]), int(found[2])
            if found[3]:
                hour = hour % 12 + (12 if found[3].lower() == "p" else 0)
            return OPEN if (hour, minute) in self._times else found[0]

        def timestamp_or_open(found: re.Match[str]) -> str:
            with contextlib.suppress(ValueError):
                seconds = datetime.datetime.fromisoformat(found[0]).timestamp()
                if self._began - 60 <= seconds <= self._ended + 60:
                    return OPEN
            return found[0]

        text = _TIME.sub(time_or_open, _TIMESTAMP.sub(timestamp_or_open, text))
        return _AGE.sub(OPEN, self._dates.sub(OPEN, text))

    def ages_in(self, text: str) -> tuple[Age, ...]:
        """Returns the ages in a text. A page may have rounded each, up or down."""
        ages = []
        for found in _AGE.finditer(text):
            seconds, slack = 0, 60
            for count, unit in _DURATION.findall(found[0]):
                length = _UNIT_SECONDS[unit.lower()]
                seconds += length * (int(count) if count.isdigit() else 1)
                slack = max(60, length * (5 if count.lower() == "a few" else 1))
            span = self._began - seconds - slack, self._ended - seconds + slack
            ages.append(Age(found[0], *span, self._began))
        return tuple(ages)
