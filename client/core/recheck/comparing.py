"""Finds how a step's effects in a replay differ from the recorded ones, and which of those vary."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..flows import templates
from ..flows.effects import UNANSWERED, Effect
from ..flows.model import WAITING_VERBS, FlowStep
from .observations import Observation

# A number that has changed this many times with no step to cause it is a ticker's.
_MIN_TICKS = 2
# Where a list of changes was cut, the last few may have been pushed out by others.
_MAX_COMPARED_WHEN_CUT = 80
_TRAFFIC_KINDS = ("write", "error")
# A trace keeps no value or title that the page got between two steps. An older trace keeps no
# dialog's text.
_UNLISTED_KINDS = ("value", "title", "dialog")
_MIN_SIMILARITY = 0.5


def _quote(effects: Iterable[Effect]) -> str:
    """Returns the first three effects, shortened and quoted, for a message."""
    return " and ".join(f"`{str(effect)[:160]}`" for effect in [*effects][:3])


def _nearest(effect: Effect, others: Iterable[Effect]) -> Effect | None:
    """Returns the effect of the same kind and status whose text is most like this one's."""
    comparable = (other for other in others if effect.is_comparable_to(other))
    return max(comparable, key=lambda it: templates.similarity(effect.text, it.text), default=None)


def _with_other_numbers(effect: Effect, others: Iterable[Effect]) -> list[Effect]:
    """Returns those of `others` that have this effect's words, with other numbers."""
    comparable = (other for other in others if effect.is_comparable_to(other))
    return [it for it in comparable if templates.VaryingNumbers.of(effect.steady, it.steady)]


def _statuses(seen: Observation) -> set[int]:
    """Returns the statuses of the writes that succeeded."""
    return {effect.status for effect in seen.gained if 0 < effect.status < 400}


def _squeezed(text: str) -> str:
    return "".join(text.split()).casefold()


def _has_happened(effect: Effect, seen: Observation) -> bool:
    if effect.kind == "fragment":
        lines = [other.steady for other in seen.gained + seen.present]
        template = templates.OPEN + _squeezed(effect.steady) + templates.OPEN
        return templates.fits(template, _squeezed("".join(lines)))
    already = [] if effect.is_repeat else seen.present + seen.errors
    return any(map(effect.is_met_by, seen.gained + already))


def outright_difference(step: FlowStep, seen: Observation) -> str:
    """Describes a difference that neither waiting nor a second run could excuse, or returns ""."""
    before, now = step.recorded, seen.step
    if seen.refusal and not before.outcome.endswith(f": {seen.refusal.reason}"):
        errors = [effect for effect in seen.caused if effect.kind == "error"]
        caused = f" It caused the error {_quote(errors)}." if errors else ""
        return f"it now fails with {seen.refusal.reason}: {seen.refusal.message}{caused}"
    if not now or step.is_opening:
        return ""
    if 0 < before.caused.status < 400 <= now.caused.status:
        return f"its page now comes with the status {now.caused.status}"
    if before.caused.download != now.caused.download and before.verb != "wait":
        return f"it {'now begins' if now.caused.download else 'no longer begins'} a download"
    if before.caused.dialog != now.caused.dialog:
        return f"it now opens {now.caused.dialog or 'no'} dialog"
    return ""


@dataclass
class Comparison:
    seen: Observation
    known: list[Effect]
    # These recorded effects have not happened, and those facts have not gone.
    missing: list[Effect]
    kept: list[Effect]
    # These are the replay's effects that the recording never had. The `extra` ones among them are a
    # difference even if nothing is missing.
    unknown: list[Effect]
    extra: list[Effect]

    @property
    def differs(self) -> bool:
        return bool(self.missing or self.kept or self.extra)

    @property
    def is_final(self) -> bool:
        """Whether a write has had another answer than before, which no wait can change."""
        answered = {it.text for it in self.unknown if it.kind == "write" and it.status}
        # A page may try again a write that it sends by itself.
        writes = (it for it in self.missing if it.kind == "write" and not it.is_unprompted)
        return any(write.text in answered for write in writes)

    @property
    def has_other_numbers(self) -> bool:
        """Whether one of the differences is only in the numbers of a text."""
        shown = self.seen.gained + self.seen.present
        return any(_with_other_numbers(effect, shown) for effect in self.missing) or any(
            _with_other_numbers(effect, self.known) for effect in self.extra
        )

    def _excuse(self, varying: list[Effect], template: str) -> None:
        """Drops effects that were seen to vary, and the one missing effect that they stand for."""
        fitting = [
            effect
            for effect in self.missing
            if effect.is_comparable_to(varying[0]) and templates.fits(template, effect.steady)
        ]
        if fitting:
            alike = max(fitting, key=lambda it: templates.similarity(it.text, varying[0].text))
            self.missing.remove(alike)
        self.unknown = [effect for effect in self.unknown if effect not in varying]
        self.extra = [effect for effect in self.extra if effect not in varying]

    def excuse_tickers(self) -> None:
        """Excuses the numbers that have kept changing since the step."""
        histories: list[list[Effect]] = []
        for removed, added in self.seen.later:
            for old in removed:
                ticked = (it for it in added if templates.differ_only_in_numbers(old.text, it.text))
                if new := _nearest(old, ticked):
                    if not (history := next((it for it in histories if it[-1] == old), None)):
                        histories.append(history := [old])
                    history.append(new)
        for history in histories:
            if len(history) > _MIN_TICKS:
                self._excuse(history, templates.between(history[0].steady, history[-1].steady))

    def excuse_numbers(self, varying: Iterable[templates.VaryingNumbers]) -> None:
        """Excuses the numbers that a second run has seen to vary, at this step or an earlier."""
        for numbers in varying:
            found = [it for it in self.seen.gained + self.seen.present if numbers.fits(it.steady)]
            self.missing = [
                effect
                for effect in self.missing
                if not (numbers.fits(effect.steady) and any(map(effect.is_comparable_to, found)))
            ]
            found = [it for it in found if any(old.is_comparable_to(it) for old in self.known)]
            self.unknown, self.extra, self.kept = (
                [effect for effect in effects if effect not in found]
                for effects in (self.unknown, self.extra, self.kept)
            )

    def may_vary(self) -> bool:
        """Returns whether a second run could excuse all the differences."""
        has_counterparts = all(
            _nearest(effect, self.unknown) or _with_other_numbers(effect, self.seen.gained)
            for effect in self.missing
        )
        has_precedents = all(
            any(old.is_comparable_to(effect) for old in self.missing)
            or any(
                templates.differ_only_in_numbers(old.steady, effect.steady) for old in self.known
            )
            for effect in self.extra
        )
        return not self.kept and has_counterparts and has_precedents

    def excuse_by(self, second: Observation) -> None:
        """Excuses the words that differ again in a second run of the step."""
        # The first run's own effects may have made the job fail in the second, as a duplicate does.
        if not _statuses(self.seen) <= _statuses(second):
            return
        others = [it for it in second.gained if not any(map(it.is_met_by, self.seen.gained))]
        # A list that gains a row in each run still has the first run's id in the second.
        new_in_second = [it for it in others if not any(map(it.is_met_by, self.known))]
        self.extra = [
            effect
            for effect in self.extra
            if effect not in second.gained
            or not any(
                templates.differ_only_in_numbers(effect.steady, it.steady) for it in new_in_second
            )
        ]
        for effect in [it for it in self.unknown if not any(map(it.is_met_by, second.gained))]:
            if not (other := _nearest(effect, others)):
                continue
            # Another sentence altogether is another outcome, and not the same one with another id.
            if not templates.are_alike(effect.steady, other.steady):
                continue
            others.remove(other)
            # Where only this run had other words than the recording, it was this run that failed.
            is_recorded = any(old.is_met_by(other) for old in self.known)
            if not is_recorded or templates.differ_only_in_numbers(effect.text, other.text):
                self._excuse([effect], templates.between(effect.steady, other.steady))
        # Both runs may show a time of their own where the recording showed an earlier one.
        for effect in [it for it in self.unknown if it not in second.gained]:
            stands_for = (old for old in self.missing if templates.fits(effect.steady, old.steady))
            if any(map(effect.is_met_by, second.gained)) and any(stands_for):
                self._excuse([effect], effect.steady)

    def describe(self) -> str:
        """Says what is missing, and what is there in its place."""
        new = [
            it
            for it in self.unknown
            if it in self.seen.present + self.extra or it.kind in ("title", "dialog")
        ]
        lacking = [effect for effect in self.missing if effect.kind not in _TRAFFIC_KINDS]
        new = [effect for effect in new if effect.kind not in _TRAFFIC_KINDS]
        nearest = [
            other
            for effect in lacking[:3]
            if (other := _nearest(effect, self.seen.present))
            and templates.similarity(effect.text, other.text) > _MIN_SIMILARITY
            and other not in self.kept
        ]

        def of_kind(kind: str, effects: list[Effect]) -> list[Effect]:
            return [effect for effect in effects if effect.kind == kind]

        parts = [
            ("it now causes the error", of_kind("error", self.extra)),
            ("it no longer sends", of_kind("write", self.missing)),
            ("it now sends", of_kind("write", self.unknown)),
            ("the page no longer shows", lacking),
            ("the page now shows", list(dict.fromkeys(nearest + new))),
            ("the page still shows", self.kept),
            ("it no longer causes the error", of_kind("error", self.missing)),
        ]
        return "; ".join(f"{what} {_quote(effects)}" for what, effects in parts if effects)


def numbers_that_vary(first: Observation, second: Observation) -> set[templates.VaryingNumbers]:
    """Returns the texts whose numbers differ between two runs of a step."""
    others = [effect for effect in second.gained if effect not in first.gained]
    pairs = ((it, _nearest(it, others)) for it in first.gained if it not in second.gained)
    found = (templates.VaryingNumbers.of(one.steady, other.steady) for one, other in pairs if other)
    return {numbers for numbers in found if numbers}


def numbers_changed_by_reload(
    earlier: list[Effect], added: list[Effect]
) -> set[templates.VaryingNumbers]:
    """Returns the texts that came back with other numbers when their page was loaded again."""
    pairs = ((new, _nearest(new, _with_other_numbers(new, earlier))) for new in added)
    found = (templates.VaryingNumbers.of(old.steady, new.steady) for new, old in pairs if old)
    return {numbers for numbers in found if numbers}


def compare(
    step: FlowStep, seen: Observation, known: list[Effect], knows_errors: bool
) -> Comparison:
    """Compares a step's replay with its recording.

    `known` are all the recording's effects, and `knows_errors` says that they include its errors.
    """
    before, now = step.recorded.effects, seen.step.effects if seen.step else step.recorded.effects
    required = step.caused[:_MAX_COMPARED_WHEN_CUT] if now.cut else step.caused
    missing = [effect for effect in required if not _has_happened(effect, seen)]
    kept = [] if now.replaced else [it for it in step.removed if it not in seen.lost]
    kept = [effect for effect in kept if effect in seen.present]
    texts = {text for effect in known for text in (effect.text, effect.steady)}
    unknown = [
        effect
        for effect in dict.fromkeys(seen.gained)
        if not ({effect.text, effect.steady} & texts and any(it.is_met_by(effect) for it in known))
    ]
    # A state that gave way to another by itself was on its way there.
    passing = {effect for removed, added in seen.later if added for effect in removed}

    def is_extra(effect: Effect) -> bool:
        # The recording may have moved on before the page's timer ran out.
        if effect.is_unprompted:
            return False
        if effect.kind == "error":
            return knows_errors
        if effect.kind == "write":
            return before.observed and effect.is_primary and effect.status != UNANSWERED
        is_listed = before.observed and not before.cut and effect.kind not in _UNLISTED_KINDS
        return is_listed and effect not in passing

    is_own = not step.is_opening and step.recorded.verb not in WAITING_VERBS
    extra = [
        effect
        for effect in unknown
        if effect in seen.caused and is_extra(effect) and (is_own or effect.kind == "error")
    ]
    comparison = Comparison(seen, known, missing, kept, unknown, extra)
    comparison.excuse_tickers()
    return comparison
