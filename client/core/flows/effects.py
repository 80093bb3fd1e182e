"""Turns what a trace says of a step into effects, which two runs can be compared by."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, unquote, urlsplit

from ..trace_format import Change, Effects, Step, Write
from .clock import Age, Clock

# These stand in for a write's HTTP status.
UNANSWERED = 0
FAILED = -1


@dataclass(frozen=True)
class Effect:
    """One thing that a step brought about."""

    # This is `write`, `error`, `url`, `query`, `title`, `dialog`, or the kind of a `Change`.
    kind: str
    text: str
    # This is the text with an open part for whatever was read off the clock.
    steady: str = field(compare=False)
    status: int = UNANSWERED
    # Whether it is one of the page's messages, or a write to the page's own host.
    is_primary: bool = field(default=False, compare=False)
    # Whether the page showed it on both sides of the step, and only its count changed.
    is_repeat: bool = field(default=False, compare=False)
    # Whether the page brought it about in its own time, so that the pace decides its step.
    is_unprompted: bool = field(default=False, compare=False)
    ages: tuple[Age, ...] = field(default=(), compare=False)

    def is_met_by(self, other: "Effect") -> bool:
        """Returns whether an effect of another run is the same as this one."""
        return self.is_comparable_to(other) and (
            self.text == other.text
            or (self.steady == other.steady and all(map(Age.agrees_with, self.ages, other.ages)))
        )

    def is_comparable_to(self, other: "Effect") -> bool:
        """Returns whether an effect of another run differs from this one in its text at most."""
        has_status = other.status == self.status or (
            self.status == UNANSWERED and 0 < other.status < 400
        )
        return has_status and other.kind == ("text" if self.kind == "fragment" else self.kind)

    @property
    def is_refused(self) -> bool:
        """Whether it is a write that failed, or that was answered with an error."""
        return not 0 <= self.status < 400

    def is_error_of(self, writes: Iterable["Effect"]) -> bool:
        """Returns whether this is the error by which one of these writes was reported."""
        paths = (write.text.partition(" ")[2] for write in writes)
        return self.kind == "error" and any(f"{path} " in self.text for path in paths)

    def __str__(self) -> str:
        if self.kind == "write":
            status = {UNANSWERED: "unanswered", FAILED: "failed"}.get(self.status, self.status)
            return f"{self.text} {status}"
        is_bare = self.kind in ("text", "fragment", "error")
        return self.text if is_bare else f"{self.kind}: {self.text}"


def place_of(url: str) -> tuple[str, list[str]]:
    """Returns a web address's path, with any route in its fragment, and its query's pairs."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "", []
    if parts.scheme not in ("http", "https"):
        return "", []
    route, _, more = parts.fragment.partition("?")
    path = (parts.path or "/") + (f"#{route}" if re.match("!?/", route) else "")
    return unquote(path), [f"{name}={value}" for name, value in parse_qsl(f"{parts.query}&{more}")]


class EffectReader:
    """Reads the effects of the steps of one run."""

    def __init__(self, steps: list[Step]) -> None:
        self._clock = Clock(step.time for step in steps)
        self._answers: dict[tuple[int, str], Write] = {
            (write.id, write.path): write
            for step in steps
            for write in step.effects.answered + step.meanwhile.answered
        }

    def _effect(self, kind: str, text: str) -> Effect:
        return Effect(kind, text, self._clock.opened(text), ages=self._clock.ages_in(text))

    def of_change(self, change: Change) -> Effect:
        effect = self._effect(change.kind, change.text)
        is_repeat = bool(change.before and change.after)
        return replace(
            effect, is_primary=change.message, is_repeat=is_repeat, is_unprompted=change.unprompted
        )

    def of_write(self, write: Write) -> Effect:
        answered = self._answers.get((write.id, write.path), write)
        effect = self._effect("write", f"{write.method} {unquote(write.path)}")
        status = FAILED if answered.failed else answered.status
        return replace(
            effect, status=status, is_primary=not write.foreign, is_unprompted=write.unprompted
        )

    def added(self, effects: Effects) -> list[Effect]:
        """Returns the writes that were sent, and the facts that the page has gained."""
        gained = [change for change in effects.changes if change.after > change.before]
        return [*map(self.of_write, effects.writes), *map(self.of_change, gained)]

    def removed(self, effects: Effects) -> list[Effect]:
        return [
            self.of_change(change) for change in effects.changes if change.after < change.before
        ]

    def errors(self, texts: Iterable[str]) -> list[Effect]:
        return [self._effect("error", text) for text in texts]

    def address(self, url: str) -> list[Effect]:
        """Returns the effects of coming to a URL: its path, and then each pair of its query."""
        path, query = place_of(url)
        pairs = [self._effect("query", pair) for pair in query]
        return [self._effect("url", path), *pairs] if path else []

    def caused(self, step: Step) -> list[Effect]:
        """Returns all that a step brought about, apart from what it removed."""
        added = self.added(step.effects)
        refused = [effect for effect in added if effect.is_refused and effect.is_unprompted]
        errors = [
            replace(error, is_unprompted=error.is_error_of(refused))
            for error in self.errors(step.errors)
        ]
        # The step's own effect comes first, and so stands for an equal one that was unprompted.
        found = errors + sorted(added, key=lambda effect: effect.is_unprompted)
        before, after = self.address(step.url), self.address(step.caused.url)
        is_same_path = before[:1] == after[:1]
        found += [pair for pair in after if pair not in before] if is_same_path else after[:1]
        if step.caused.title:
            found.append(self._effect("title", step.caused.title))
        if step.caused.dialog_text:
            found.append(self._effect("dialog", step.caused.dialog_text))
        return list(dict.fromkeys(found))
