"""Runs the replay, in a session of its own, and a second one where that must show what varies."""

import contextlib
import dataclasses
import re
import secrets
import time
from collections.abc import Callable, Iterator
from functools import partial

from browserd.v1.state_pb2 import LoadStateRequest

from ...transport.errors import Exit, Failure
from ...transport.invocation import Invocation
from .. import lifecycle, trace_format, traces, values
from ..flows import model
from ..flows.templates import VaryingNumbers
from ..trace_format import Step, Trace
from . import comparing, replays
from .observations import Observation, Replay

_WARNING = (
    "<sys>recheck repeats the real actions of {steps}, such as a purchase, in a new browser</sys>"
)
_SECOND_RUN_WARNING = (
    "<sys>step {step} shows other text than before, so a second browser repeats the steps up to "
    "it, to see whether that varies by itself</sys>"
)
# An effect may come this much later than it did, which is also long enough for a clock to tick.
_LATE_SECONDS = 3


def _count_of_steps(count: int) -> str:
    return f"{count} step{'' if count == 1 else 's'}"


def recheck(
    invocation: Invocation,
    file: str | None = None,
    steps: str = "",
    check_files: replays.FileCheck = lambda _: None,
) -> str:
    """Do the session's steps again in a new browser, and fail at the first that goes otherwise.

    It repeats their real effects.
    """
    chosen = model.parse_range(steps, "Nothing was done.")
    if file is None:
        trace = trace_format.read(traces.fetch(invocation))
    else:
        trace = trace_format.read(values.file_content(invocation, file, trace_format.MAX_BYTES))
    if trace.steps and trace.steps[0].step > max(chosen.start, 1):
        raise replays.cannot_recheck(trace.steps[0], "the trace no longer has the steps before it")
    flow = model.flow_of(trace, chosen)
    settings = [
        model.FlowStep(step)
        for step in trace.steps
        if step.step < chosen.start and step.verb in ("emulate", "route")
    ]
    commands = replays.commands_of(settings + flow.steps, invocation, check_files)
    if not (count := sum(not command.step.is_opening for command in commands) - len(settings)):
        message = "no chosen step of the trace can be repeated. Nothing was done."
        raise Failure("CANNOT_RECHECK", message, Exit.USAGE)
    logins = _logins(invocation, trace, file)
    invocation.warn(_WARNING.format(steps=_count_of_steps(count)))
    left_out = [
        str(step.recorded.step) for step in flow.steps if replays.is_left_out(step.recorded)
    ]
    if left_out:
        invocation.warn(f"<sys>it leaves out the script of step {', '.join(left_out)}</sys>")
    with contextlib.ExitStack() as sessions:

        def start_replay() -> Replay:
            call = sessions.enter_context(_replay_session(invocation, trace, file is None))
            if logins:
                broker = lifecycle.broker_of_session(call)
                request = LoadStateRequest(session=call.session, json=logins)
                broker.call(broker.browser.LoadState, request)
            return Replay(call, invocation.timeout_ms)

        compare = partial(comparing.compare, known=flow.known, knows_errors=trace.records_errors)
        _Recheck(invocation, start_replay, compare).run(commands)
    omission = f", without the script of step {', '.join(left_out)}" if left_out else ""
    return f"no difference in {_count_of_steps(count)}{omission}"


def _logins(invocation: Invocation, trace: Trace, file: str | None) -> bytes:
    """Returns the logins with which the session began, or nothing if it loaded none."""
    if not (given := next((step for step in trace.steps if step.verb == "state"), None)):
        return b""
    try:
        if file is None:
            return traces.fetch(invocation, start_state=True)
    except Failure as failure:
        if failure.reason == "LOGINS_NOT_EXPORTABLE":
            raise
    raise replays.cannot_recheck(given, "it gave logins, which only the running session holds")


@contextlib.contextmanager
def _replay_session(
    invocation: Invocation, trace: Trace, is_callers_trace: bool
) -> Iterator[Invocation]:
    """Yields an invocation on a temporary session with the trace's viewport and policy.

    With `is_callers_trace`, it also takes the settings of the caller's session, if that still
    exists.
    """
    call = dataclasses.replace(
        invocation, chosen_session=f"recheck-{secrets.token_hex(4)}", json=False, wants_data=False
    )
    options: lifecycle.StartOptions = {"viewport": trace.viewport, "idle": "2m", "expire": "10m"}
    if policy := trace.policy:
        options |= {
            "allow_hosts": policy.allow_hosts,
            "block_private_network": policy.block_private_network,
            "scripts": policy.scripts,
            "downloads": policy.downloads,
            "writes": policy.writes,
            "allow_writes": policy.allow_writes,
        }
    request = lifecycle.start_request(call, options)
    request.settings_of = invocation.session if is_callers_trace else ""
    try:
        lifecycle.start(call, request)
    except Failure as failure:
        if failure.reason != "NO_SUCH_SESSION":
            raise
        request.ClearField("settings_of")
        lifecycle.start(call, request)
    try:
        yield call
    finally:
        # This is a new invocation, since `call` may have been cancelled.
        last = Invocation(
            [], call.folder, call.environment, call.umask, chosen_session=call.session
        )
        with contextlib.suppress(Failure):
            lifecycle.end(last)


class _Recheck:
    def __init__(
        self,
        invocation: Invocation,
        start_replay: Callable[[], Replay],
        compare: Callable[[model.FlowStep, Observation], comparing.Comparison],
    ) -> None:
        self._invocation = invocation
        self._start_replay = start_replay
        self._compare_with_recording = compare
        self._varying: set[VaryingNumbers] = set()
        self._first = start_replay()
        self._may_open_tabs = False
        # The second run starts only if it is needed, and goes no further than it must.
        self._second: Replay | None = None
        self._second_is_behind_by: list[replays.Command] = []

    def run(self, commands: list[replays.Command]) -> None:
        """Repeats the commands, and raises RECHECK_DIFFERS at the first that goes otherwise."""
        # A tab of our own would change the numbers by which such steps name theirs.
        self._may_open_tabs = all(command.step.recorded.verb != "tab" for command in commands)
        for command in commands:
            step, seen = command.step, self._first.perform(command)
            self._second_is_behind_by.append(command)
            if difference := comparing.outright_difference(step, seen) or self._settle(step, seen):
                raise _differs(step.recorded, difference)

    def _compare(self, step: model.FlowStep, seen: Observation) -> comparing.Comparison:
        comparison = self._compare_with_recording(step, seen)
        comparison.excuse_numbers(self._varying)
        return comparison

    def _settle(self, step: model.FlowStep, seen: Observation) -> str:
        """Describes the differences that are neither late nor seen to vary, or returns ""."""
        deadline = time.monotonic() + _LATE_SECONDS + step.recorded.ms / 1000 + step.late_seconds
        if self._may_open_tabs and seen.step and seen.step.caused.navigated:
            self._learn_by_reloading(step, seen)
        while (comparison := self._compare(step, seen)).differs and time.monotonic() < deadline:
            if comparison.is_final:
                break
            seen = self._first.look_again()
        if not comparison.differs:
            return ""
        if comparison.may_vary() and (second := self._run_second(step.recorded)):
            replay, again = second
            deadline = time.monotonic() + _LATE_SECONDS
            while True:
                self._varying |= comparing.numbers_that_vary(seen, again)
                comparison = self._compare(step, seen)
                comparison.excuse_by(again)
                agrees = all(effect in again.gained for effect in comparison.unknown)
                if not comparison.differs or agrees or time.monotonic() > deadline:
                    break
                again = replay.look_again()
        return comparison.describe() if comparison.differs else ""

    def _learn_by_reloading(self, step: model.FlowStep, seen: Observation) -> None:
        """Finds which numbers of a new page vary, such as the time that its server took.

        Two runs may agree on a small number by chance, and a reload repeats none of the job.
        """
        comparison = self._compare(step, seen)
        if comparison.is_final or not comparison.has_other_numbers:
            return
        with contextlib.closing(self._first.reloads()) as reloads:
            for added in reloads:
                self._varying |= comparing.numbers_changed_by_reload(seen.present, added)
                if not self._compare(step, seen).has_other_numbers:
                    return

    def _run_second(self, step: Step) -> tuple[Replay, Observation] | None:
        """Brings the second run as far as the first, or returns None if a step fails in it."""
        self._invocation.warn(_SECOND_RUN_WARNING.format(step=step.step))
        self._second = self._second or self._start_replay()
        seen = Observation()
        while self._second_is_behind_by:
            command = self._second_is_behind_by.pop(0)
            if comparing.outright_difference(command.step, seen := self._second.perform(command)):
                return None
        return self._second, seen


def _differs(step: Step, difference: str) -> Failure:
    # An element's number and its focus mean nothing outside the session that was recorded.
    outcome = re.sub(r"\[\d+\](?=<)| focused(?=[ >])", "", step.outcome)[:160]
    message = (
        f"step {step.step} ({outcome}) differs: {difference.rstrip('.')}. The steps up to it took "
        "effect."
    )
    tidy = "".join(char if char.isprintable() else " " for char in message)
    return Failure("RECHECK_DIFFERS", tidy, Exit.FAILED, {"step": str(step.step)})
