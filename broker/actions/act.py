"""Performs the steps of an Act in order."""

from browserd.v1.act_pb2 import ActRequest, ActResponse, Step, Wait
from browserd.v1.snapshot_pb2 import SnapshotRequest

from ..errors import NOTHING_DONE, BadRequest, BrokerError, Timeout
from ..page.reading import targets
from ..page.reading.snapshot import DEFAULT_BYTES, validate_pattern
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import DEFAULT_MS, Deadline, interrupt_page, leave_running, unblock
from . import verbs
from .coverage import Coverage
from .handlers import HANDLERS
from .loop_hints import LoopHints
from .report import Report
from .runner import WAITING_VERBS, Runner, repeat_count, targets_in

_MAX_STEPS = 200
_MAX_HOLD_SECONDS = 60
_MAX_TIMES = 1000
# A step that is repeated gets this much more time for each repeat.
_REPEAT_SECONDS = 0.5
# A failed step's effects are read for the trace within this time, even past the deadline.
_AFTER_FAILURE_SECONDS = 1

# After these errors there is no page worth reading for the reply.
_NO_PAGE_REASONS = frozenset({"NAVIGATION_FAILED", "HOST_BLOCKED"})
# After these errors the broker cannot promise that the call had no effect.
_UNCERTAIN_REASONS = frozenset({"BROWSER_LOST", "TAB_CRASHED", "TIMEOUT", "INTERNAL"})

verbs.load_all()


def validate(request: ActRequest) -> None:
    """Raises BadRequest if any step is malformed.

    It is called before any step runs, so that a slip in the last does not leave the job half done.
    """
    if not 0 < len(request.steps) <= _MAX_STEPS:
        raise BadRequest(problem=f"an act takes from 1 to {_MAX_STEPS} steps")
    validate_pattern(request.find)
    for step in request.steps:
        if not (verb := step.WhichOneof("verb")) or verb not in HANDLERS:
            raise BadRequest(problem="a step has no verb, or one that this broker does not know")
        if check := HANDLERS[verb].validate:
            check(getattr(step, verb))
        if not 0 <= _hold_seconds(step) <= _MAX_HOLD_SECONDS:
            raise BadRequest(problem=f"a hold can last up to {_MAX_HOLD_SECONDS} seconds")
        if repeat_count(step) > _MAX_TIMES:
            raise BadRequest(problem=f"a step can be repeated up to {_MAX_TIMES} times")
        for target in targets_in(step):
            targets.validate(target)


def _hold_seconds(step: Step) -> float:
    """Returns how long the step holds a button or a key down, or 0."""
    return step.click.hold_seconds + step.press.hold_seconds + step.drag.hold_seconds


def deadline_of(request: ActRequest) -> Deadline:
    """Returns the caller's deadline, or the default plus the time for waits, holds and repeats."""
    pauses = sum(
        step.wait.seconds
        + _hold_seconds(step) * (repeat_count(step) or 1)
        + _REPEAT_SECONDS * repeat_count(step)
        for step in request.steps
    )
    return Deadline.of(request.timeout_ms, DEFAULT_MS + round(pauses * 1000))


async def perform(
    browser: Browser, loop_hints: LoopHints, request: ActRequest, deadline: Deadline
) -> ActResponse:
    """Runs the steps in order and returns the reply. An error carries the reply so far.

    Each step is added to the trace. The reply has the steps' outcomes, the journal's events and,
    unless the request is `quiet`, the page's changes or the lines that match its `find`.
    `loop_hints` adds a hint if the caller keeps repeating itself.
    A request's `until` becomes a last `wait` step.
    """
    await browser.current()
    if request.steps[0].WhichOneof("verb") not in (*WAITING_VERBS, "dialog", "tab"):
        # If an earlier command left the page busy, this waits briefly and then stops it.
        await unblock(browser, deadline)
    runner = Runner(browser, deadline)
    steps = [
        *request.steps,
        *([Step(wait=Wait(text=request.until))] if request.until.strip() else []),
    ]
    report = Report(runner, request)
    # With `why`, the reply also reports which of the page's code the steps ran.
    coverage = Coverage(browser, deadline) if request.why else None
    try:
        try:
            async with deadline.timeout():
                if coverage:
                    await coverage.begin()
                for step in steps:
                    await runner.perform(step)
                if request.quiet or request.HasField("find"):
                    # The changes are not shown now, so a later reply will include them.
                    browser.has_backlog |= runner.step.input.sent
                    if request.HasField("find"):
                        await report.read_matches(DEFAULT_BYTES)
                    await runner.recording.note_effects(deadline.remaining())
                else:
                    await report.read_page(DEFAULT_BYTES)
                if coverage:
                    await coverage.report(report.has_seen_no_change)
        except TimeoutError:
            raise await _handle_timeout(runner, steps) from None
    except BrokerError as error:
        if len(steps) > 1 and len(runner.outcomes) < len(steps):
            error.message = f"step {len(runner.outcomes) + 1} of {len(steps)}: {error.message}"
        is_quiet = request.quiet and not request.HasField("find")
        if runner.has_acted and not is_quiet and error.reason not in _NO_PAGE_REASONS:
            await report.read_after_failure()
        if runner.has_acted:
            await runner.recording.note_effects(_AFTER_FAILURE_SECONDS)
        if coverage and runner.has_acted:
            await coverage.report(report.has_seen_no_change)
        error.partial = report.finish(loop_hints, failed=True)
        error.had_no_effect = not (runner.has_acted or error.reason in _UNCERTAIN_REASONS)
        error.partial.nothing_done = error.had_no_effect
        raise
    finally:
        if coverage:
            coverage.end()
        runner.recording.write()
    if request.HasField("find"):
        await runner.recording.write_read(SnapshotRequest(find=request.find))
    return report.finish(loop_hints)


async def _handle_timeout(runner: Runner, steps: list[Step]) -> Timeout:
    """Returns the Timeout to raise, which says how far the steps came.

    Unless the step was only waiting, it also interrupts the page if no input had been sent yet, or
    if a navigation is still waiting for its server.
    """
    browser, done = runner.browser, len(runner.outcomes)
    verb = (steps[done].WhichOneof("verb") or "") if done < len(steps) else ""
    tab = browser.tabs.get(browser.current_tab)
    may_stop = verb not in WAITING_VERBS and (
        not runner.has_acted or bool(tab and tab.navigation.is_pending)
    )
    state = await (interrupt_page(browser) if may_stop else leave_running(browser))
    if not verb:
        progress = "Every step was performed."
    elif verb in WAITING_VERBS and done:
        progress = "The steps before it were performed."
    else:
        progress = "It may have taken effect." if runner.step.input.sent else NOTHING_DONE
        progress = f"{runner.progress} {progress}".strip()
    what = verb or "the wait for the page"
    return Timeout(what=what, ms=runner.deadline.ms, state=f"{progress} {state}".strip())
