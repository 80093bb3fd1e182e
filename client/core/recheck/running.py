"""Runs the replay, in a session of its own."""

import contextlib
import dataclasses
import secrets
from collections.abc import Iterator

from browserd.v1.state_pb2 import LoadStateRequest

from ...transport.errors import Exit, Failure
from ...transport.invocation import Invocation
from .. import acting, lifecycle, reading, trace_format, traces, values, verbs
from ..trace_format import Step, Trace
from . import replays
from .comparing import Comparer
from .steady_text import readable

_WARNING = (
    "<sys>recheck repeats the real actions of {steps}, such as a purchase, in a new browser</sys>"
)
# A step that took this many times as long as before has gone wrong.
_PATIENCE = 4
_LEAST_MS = 8000
_LATE_ERROR_SECONDS = 1


def _steps(count: int) -> str:
    return f"{count} step{'s' * (count != 1)}"


def recheck(
    invocation: Invocation, file: str | None = None, fence: replays.Fence = lambda _: None
) -> str:
    """Do the session's steps again in a new browser, and fail at the first that goes otherwise.

    It repeats their real effects.
    """
    if file is None:
        trace = trace_format.read(traces.fetch(invocation))
    else:
        trace = trace_format.read(values.file_content(invocation, file, trace_format.MOST_BYTES))
    if trace.steps and trace.steps[0].step != 1:
        raise replays.cannot(trace.steps[0], "the trace no longer has the steps before it")
    if not (commands := replays.commands_of(trace, invocation, fence)):
        raise Failure(
            "CANNOT_RECHECK", "no step of the trace succeeded. Nothing was done.", Exit.USAGE
        )
    logins = _logins(invocation, trace, file)
    done = _steps(sum(len(command.steps) for command in commands))
    invocation.warn(_WARNING.format(steps=done))
    with _session_like(invocation, trace, file is None) as call:
        if logins:
            broker = lifecycle.broker_of_session(call)
            broker.call(
                broker.browser.LoadState, LoadStateRequest(session=call.session, json=logins)
            )
        replay = _Replay(call, trace, invocation.timeout_ms)
        for command in commands:
            replay.perform(command)
    return f"no difference in {done}"


def _logins(invocation: Invocation, trace: Trace, file: str | None) -> bytes:
    if not (given := next((step for step in trace.steps if step.verb == "state"), None)):
        return b""
    with contextlib.suppress(Failure):
        if file is None:
            return traces.fetch(invocation, start_state=True)
    raise replays.cannot(given, "it gave logins, which only the running session holds")


@contextlib.contextmanager
def _session_like(invocation: Invocation, trace: Trace, is_own: bool) -> Iterator[Invocation]:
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
        }
    request = lifecycle.start_request(call, options)
    request.settings_of = invocation.session * is_own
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
        # Not `call`, which may have been cancelled.
        last = Invocation(
            [], call.folder, call.environment, call.umask, chosen_session=call.session
        )
        with contextlib.suppress(Failure):
            lifecycle.end(last)


class _Replay:
    def __init__(self, call: Invocation, before: Trace, timeout_ms: int) -> None:
        self._call = call
        self._timeout_ms = timeout_ms
        self._comparer = Comparer(before, self._read_page)

    def _read_page(self) -> str:
        return reading.snapshot(self._call, all=True).text

    def _trace(self) -> list[Step]:
        return trace_format.read(traces.fetch(self._call)).steps

    def perform(self, command: replays.Command) -> None:
        earlier = max((step.step for step in self._trace()), default=0)
        usual = _LEAST_MS + _PATIENCE * sum(step.ms for step in command.steps)
        self._call.timeout_ms, refusal = self._timeout_ms or usual, None
        try:
            command.perform(self._call)
        except Failure as failure:
            if failure.code != Exit.FAILED:
                raise
            refusal = failure
        now = [step for step in self._trace() if step.step > earlier]
        is_comparable = command.steps[0].verb not in ("route", "emulate")
        for before, again in zip(command.steps, now if is_comparable else (), strict=False):
            if refusal and not again.ok:
                errors = [f"`{one}`" for step in now for one in step.errors][:2]
                caused = f" It caused the error {' and '.join(errors)}." * bool(errors)
                _differ(before, f"it now fails with {refusal.reason}: {refusal.message}{caused}")
            _differ(before, self._comparer.of_step(before, again))
        last = command.steps[-1]
        if refusal:
            _differ(last, f"it now fails with {refusal.reason}: {refusal.message}")
        if last.shown and now[-1].shown:
            _differ(last, self._comparer.of_page(last.shown, now[-1].shown))
        for before in command.steps:
            if self._comparer.missing_errors(before, self._trace()):
                acting.act(self._call, [verbs.step.wait(_LATE_ERROR_SECONDS)], quiet=True)
                _differ(before, self._comparer.missing_errors(before, self._trace()))


def _differ(step: Step, how: str) -> None:
    """Does nothing if `how` is empty."""
    if how:
        what = f"step {step.step} ({readable(step.outcome)[:160]})"
        message = f"{what} differs: {how.rstrip('.')}. The steps up to it took effect."
        tidy = "".join(one if one.isprintable() else " " for one in message)
        raise Failure("RECHECK_DIFFERS", tidy, Exit.FAILED, {"step": str(step.step)})
