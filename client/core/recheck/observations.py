"""Performs a flow's steps in a session, and reads from that session's trace what each did."""

import contextlib
import time
from collections.abc import Generator
from dataclasses import dataclass, field
from itertools import pairwise

from ...transport.errors import Exit, Failure
from ...transport.invocation import Invocation
from .. import acting, trace_format, traces, verbs
from ..flows.effects import Effect, EffectReader
from ..flows.model import FlowStep, opening
from ..flows.templates import differ_only_in_numbers
from ..trace_format import Effects, Step, as_file_url
from .replays import Command

# A step that took this many times as long as before has gone wrong.
_TIMEOUT_FACTOR = 4
_MIN_TIMEOUT_MS = 8000
_PAUSE_SECONDS = 0.25
_MAX_RELOADS = 12


@dataclass
class Observation:
    """What a step did in a replay, and what the page has done by itself since."""

    # This is the replay's own record of the step. Settings that were already in force leave none.
    step: Step | None = None
    refusal: Failure | None = None
    caused: list[Effect] = field(default_factory=list)
    removed: list[Effect] = field(default_factory=list)
    # These came before the step, and may be the ones that were unprompted in its recording.
    early: list[Effect] = field(default_factory=list)
    # For each later look at the page, these are what it had lost and what it had gained.
    later: list[tuple[list[Effect], list[Effect]]] = field(default_factory=list)
    # These are the facts that the page is known to show now.
    present: list[Effect] = field(default_factory=list)
    # These are the errors of the whole replay, whatever caused them.
    errors: list[Effect] = field(default_factory=list)

    @property
    def gained(self) -> list[Effect]:
        return self.early + self.caused + [effect for _, added in self.later for effect in added]

    @property
    def lost(self) -> list[Effect]:
        return self.removed + [effect for removed, _ in self.later for effect in removed]


class Replay:
    """One run of a flow, in a session that is already started."""

    def __init__(self, call: Invocation, timeout_ms: int) -> None:
        self._call = call
        self._timeout_ms = timeout_ms
        self._steps: list[Step] = []
        # This is the number of the trace's last step before the latest command.
        self._earlier = 0
        self._refusal: Failure | None = None
        # These are the flow's steps so far, each with what `_earlier` was when it began.
        self._performed: list[tuple[FlowStep, int]] = []
        # These tabs were opened only to load a page again, and are no part of the flow.
        self._side_tabs: set[int] = set()

    @property
    def _url(self) -> str:
        return next((step.caused.url for step in reversed(self._steps) if step.caused.url), "")

    def perform(self, command: Command) -> Observation:
        recorded = command.step.recorded
        self._call.timeout_ms = self._timeout_ms or _MIN_TIMEOUT_MS + _TIMEOUT_FACTOR * recorded.ms
        self._refusal = None
        time.sleep(command.step.pause_seconds)
        try:
            if command.follows_a_gap:
                self._catch_up(recorded)
            self._earlier = self._steps[-1].step if self._steps else 0
            self._performed.append((command.step, self._earlier))
            command.perform(self._call)
        except Failure as failure:
            if failure.code != Exit.FAILED:
                raise
            self._refusal = failure
        return self._observe()

    def _catch_up(self, recorded: Step) -> None:
        """Opens the page on which a step began, if a step that was left out had led there."""
        if opening(recorded) and as_file_url(self._url) != as_file_url(recorded.url):
            acting.act(self._call, [verbs.step.goto(as_file_url(recorded.url))])
            self._observe()

    def look_again(self) -> Observation:
        """Waits a moment, and returns the observation of the last step as it then stands."""
        self._call.timeout_ms = _MIN_TIMEOUT_MS
        with contextlib.suppress(Failure):
            acting.act(self._call, [verbs.step.wait(_PAUSE_SECONDS)])
        return self._observe()

    def reloads(self) -> Generator[list[Effect], None, None]:
        """Loads the current page again and again in another tab, and yields what each load adds.

        It stops if the page sends a write as it loads. The caller must close the iterator.
        """
        own_tab = self._steps[-1].caused.tab
        self._call.timeout_ms = self._timeout_ms
        self._side_tabs.add(side_tab := self._act(verbs.step.new_tab()).caused.tab)
        try:
            with contextlib.suppress(Failure):
                load = self._act(verbs.step.goto(as_file_url(self._url)))
                for _ in range(_MAX_RELOADS):
                    if any(not write.foreign for write in load.effects.writes):
                        return
                    load = self._act(verbs.step.reload())
                    yield EffectReader([load]).added(load.effects)
        finally:
            self._act(verbs.step.use_tab(own_tab))
            self._act(verbs.step.close_tab(side_tab))

    def _act(self, step: verbs.Step) -> Step:
        """Performs a step that is not the flow's, and returns its record."""
        acting.act(self._call, [step], quiet=True)
        return self._traced_steps()[-1]

    def _traced_steps(self) -> list[Step]:
        return trace_format.read(traces.fetch(self._call)).steps

    def _came_early(self, wanted: Effect, reader: EffectReader) -> list[Effect]:
        """Returns the effects like `wanted` that came before the current step.

        Those up to an earlier step that needed such an effect itself are left out.
        """

        def is_like(effect: Effect) -> bool:
            return wanted.kind == effect.kind and (
                wanted.steady == effect.steady
                or differ_only_in_numbers(wanted.steady, effect.steady)
            )

        ends = [
            end
            for (step, _), (_, end) in pairwise(self._performed)
            if any(map(is_like, step.caused))
        ]
        return [
            effect
            for step in self._steps
            if max(ends, default=0) < step.step <= self._earlier + 1
            for effect in reader.added(step.meanwhile)
            + (reader.caused(step) if step.step <= self._earlier else [])
            if is_like(effect)
        ]

    def _observe(self) -> Observation:
        self._steps = [it for it in self._traced_steps() if it.caused.tab not in self._side_tabs]
        reader, seen = EffectReader(self._steps), Observation(refusal=self._refusal)
        present: dict[Effect, None] = {}

        def apply(effects: Effects, is_current: bool) -> None:
            # A new page lists only what the last one lacked, so the rest may still be there.
            if effects.replaced and not is_current:
                present.clear()
            for change in effects.changes:
                present.pop(effect := reader.of_change(change), None)
                if change.after:
                    present[effect] = None

        for step in self._steps:
            is_current = step.step > self._earlier
            apply(step.meanwhile, is_current=False)
            apply(step.effects, is_current)
            seen.errors += reader.errors(step.errors + step.other_errors)
            if is_current and seen.step:
                gained = reader.added(step.meanwhile) + reader.caused(step)
                seen.later.append((reader.removed(step.effects), gained))
            elif is_current:
                seen.step, seen.caused = step, reader.caused(step)
                seen.removed = reader.removed(step.effects)
        for wanted in self._performed[-1][0].caused if self._performed else ():
            seen.early += self._came_early(wanted, reader) if wanted.is_unprompted else []
        seen.present = [*present, *reader.address(self._url)]
        return seen
