"""Chooses the steps of a trace that make up a flow, and says which of their effects are steady."""

import re
from dataclasses import dataclass, field, replace

from browserd.v1 import act_pb2

from ...transport.errors import Usage
from ..trace_format import Step, Trace, bad_trace
from .effects import Effect, EffectReader
from .pace import Timing, timings_of
from .requests import request_of
from .templates import differ_only_in_numbers

WAITING_VERBS = ("wait", "expect")
_MAX_LATE_SECONDS = 60
_MAX_PAUSE_SECONDS = 5
# A write that came no later than this after a step is that step's, if the page had been edited.
_LATE_WRITE_MS = 5000


@dataclass
class FlowStep:
    recorded: Step
    # A replay of the step must bring about these effects, and take those facts off the page.
    caused: list[Effect] = field(default_factory=list)
    removed: list[Effect] = field(default_factory=list)
    # Whether the trace has no such step, and it only opens the page on which the flow begins.
    is_opening: bool = False
    # The effects may have come up to this long after the step's reply.
    late_seconds: float = 0
    # A replay leaves the page alone for this long before the step.
    pause_seconds: float = 0

    @property
    def request(self) -> act_pb2.Step:
        """What the step asked for. It raises BAD_TRACE if the trace's arguments are not valid."""
        try:
            return request_of(self.recorded)
        except TypeError:
            raise bad_trace(
                f"step {self.recorded.step} of the trace lacks what its verb needs"
            ) from None


@dataclass
class Flow:
    steps: list[FlowStep]
    # These are all the effects that were seen at any time, whoever caused them.
    known: list[Effect]


def parse_range(text: str, consequence: str) -> range:
    """Parses --steps, such as 3-9, 3- or -9. An error's message ends with `consequence`."""
    if not (found := re.fullmatch(r" *(\d{0,9}) *(?:(-|\.\.|:) *(\d{0,9}))? *", text, re.A)):
        raise Usage(f"--steps takes a range such as 3-9, 3- or -9. {consequence}")
    last = found[3] if found[2] else found[1]
    return range(int(found[1] or 1), int(last or 1 << 31) + 1)


def opening(step: Step) -> FlowStep | None:
    """Returns a step that opens the page on which this one began, if it needs that."""
    if step.verb == "goto" or not step.url.startswith("http"):
        return None
    goto = Step(step.step, "goto", True, "opened its page", {"url": step.url}, step.tab)
    return FlowStep(goto, is_opening=True)


def _took_effect(step: Step) -> bool:
    """Returns whether a step succeeded, or changed something before it failed."""
    if step.ok or not step.sent_input:
        return step.ok
    if step.effects.writes or step.caused.download or step.caused.dialog or step.caused.opened:
        return True
    # A page that did not load shows the browser's error, and a list that lacked its option only
    # opened.
    return bool(step.effects.changes) and step.verb not in ("goto", "tab", "select")


def _without_stray_writes(step: Step, caused: list[Effect]) -> list[Effect]:
    """Drops the writes that the step did its work without, and their errors.

    Those are the refused ones, if another succeeded or if the page sent them by itself. A step
    that leaves its page with a write of its own also gives the page's timers no further chance.
    """
    succeeded = [effect for effect in caused if 0 < effect.status < 400]
    stray = [it for it in caused if it.is_refused and (succeeded or it.is_unprompted)]
    caused = [effect for effect in caused if effect not in stray and not effect.is_error_of(stray)]
    if step.caused.navigated and not all(write.is_unprompted for write in succeeded):
        return [it for it in caused if not (it.kind == "write" and it.is_unprompted)]
    return caused


def _without_progress(
    step: Step, following: Step, caused: list[Effect], reader: EffectReader
) -> list[Effect]:
    """Drops the unprompted facts that came while the page was at work, and did not last.

    Such a fact, like `Saving…`, is seen or missed according to when a run looks at the page.
    """
    is_at_work = any(write.unprompted for write in step.effects.writes) or any(
        effect.is_unprompted for effect in reader.added(following.effects)
    )
    gone = reader.removed(following.meanwhile) + reader.removed(following.effects)
    facts = [it for it in caused if is_at_work and it.is_unprompted and it.kind != "write"]
    passing = [fact for fact in facts if following.effects.replaced or fact in gone]
    return [effect for effect in caused if effect not in passing]


def _late_writes(following: Step, reader: EffectReader) -> list[Effect]:
    """Returns the successful writes to its own host that a page sent soon after a step."""
    writes = [
        replace(reader.of_write(write), is_unprompted=True)
        for write in following.meanwhile.writes
        if write.ms is not None and write.ms <= _LATE_WRITE_MS and not write.foreign
    ]
    return [write for write in writes if 0 < write.status < 400]


def _steady_step(step: Step, following: Step | None, reader: EffectReader) -> FlowStep:
    """Returns a step with its effects, less those that the page went on to change by itself."""
    caused, removed = _without_stray_writes(step, reader.caused(step)), reader.removed(step.effects)
    late_seconds = 0.0
    if following:
        caused = _without_progress(step, following, caused, reader)
        is_wait = following.verb in WAITING_VERBS
        idle = following.effects if is_wait else following.meanwhile
        gone, successors = reader.removed(idle), reader.added(idle)
        ticked = {
            effect
            for old in gone
            for new in successors
            if differ_only_in_numbers(old.text, new.text)
            for effect in (old, new)
        }
        # What gave way to something else was a passing state. A toast goes with no successor.
        has_moved_on = any(new.kind == "text" and new not in ticked for new in successors)
        passing = {
            old for old in gone if is_wait or old in ticked or (has_moved_on and not old.is_primary)
        }
        had_text = any(effect.kind == "text" for effect in caused)
        caused = [effect for effect in caused if effect not in passing]
        # If the reply saw only passing states, then what took their place is the step's result.
        if had_text and not is_wait and not any(effect.kind == "text" for effect in caused):
            late = [new for new in successors if new.kind == "text" and new not in ticked]
            caused += late
            if late and step.time and following.time:
                gap = following.time.timestamp() - step.time.timestamp()
                late_seconds = min(max(gap, 0), _MAX_LATE_SECONDS)
    if step.verb in WAITING_VERBS:
        # A wait has no part in what comes or goes while it lasts, such as an earlier step's toast.
        caused, removed = [replace(effect, is_unprompted=True) for effect in caused], []
    return FlowStep(step, caused, removed, late_seconds=late_seconds)


def _allow_for_timers(steps: list[FlowStep], timings: dict[int, Timing]) -> None:
    """Gives a replay the time that the recording had, where a page acted in its own time."""
    busy_pages = set()
    for step in reversed(steps):
        recorded, timing = step.recorded, timings[step.recorded.step]
        if unprompted := [effect for effect in step.caused if effect.is_unprompted]:
            busy_pages.add(timing.page)
        # A timer may have been running ever since the page was opened.
        if any(effect.kind == "write" for effect in unprompted):
            step.late_seconds = max(step.late_seconds, min(timing.page_age, _MAX_LATE_SECONDS))
        # A page may not watch for edits until some time after it has loaded.
        if timing.is_first_entry and timing.page in busy_pages:
            step.pause_seconds = min(timing.page_age, _MAX_PAUSE_SECONDS)
        # The step might cancel a timer that the recording let run out.
        elif unprompted and recorded.effects.has_unprompted:
            step.pause_seconds = min(timing.since_previous, _MAX_PAUSE_SECONDS)


def flow_of(trace: Trace, chosen: range) -> Flow:
    """Returns the chosen steps that took effect, after a step that opens their first page."""
    reader, timings, steps = EffectReader(trace.steps), timings_of(trace.steps), []
    for step, following in zip(trace.steps, [*trace.steps[1:], None], strict=False):
        if step.step in chosen and _took_effect(step):
            steps.append(steady := _steady_step(step, following, reader))
            timing = timings[step.step]
            if following and timing.entries and timings[following.step].page == timing.page:
                steady.caused = list(dict.fromkeys(steady.caused + _late_writes(following, reader)))
    _allow_for_timers(steps, timings)
    first = next((index for index, step in enumerate(steps) if step.recorded.url), None)
    if first is not None and (goto := opening(steps[first].recorded)):
        steps.insert(first, goto)
    known = [
        effect
        for step in trace.steps
        for effects in (
            reader.caused(step),
            reader.removed(step.effects),
            reader.added(step.meanwhile),
            reader.address(step.url),
            reader.errors(step.other_errors),
        )
        for effect in effects
    ]
    return Flow(steps, known)
