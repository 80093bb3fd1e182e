"""Performs the steps of an Act in order."""

from collections.abc import Iterator

from google.protobuf.message import Message

from browserd.v1.act_pb2 import ActRequest, ActResponse, Step, Target, Wait

from ..errors import NOTHING_DONE, BadRequest, BrokerError, Timeout
from ..page.reading import targets
from ..page.reading.snapshot import DEFAULT_BYTES
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import DEFAULT_MS, Deadline, free, leave_running, unblock
from . import verbs
from .coverage import Coverage
from .handlers import HANDLERS
from .loop_hints import LoopHints
from .report import Report
from .runner import WAITS, Runner, times_of

_MOST_STEPS = 200
_LONGEST_HOLD_SECONDS = 60
_MAX_TIMES = 1000
# A step that is repeated gets this much more time for each repeat.
_REPEAT_SECONDS = 0.5

_NO_PAGE = frozenset({"NAVIGATION_FAILED", "HOST_BLOCKED"})
_UNCERTAIN = frozenset({"BROWSER_LOST", "TAB_CRASHED", "TIMEOUT", "INTERNAL"})

verbs.load_all()


def validate(request: ActRequest) -> None:
    """Before any step runs, so that a slip in the last does not leave the job half done."""
    if not 0 < len(request.steps) <= _MOST_STEPS:
        raise BadRequest(problem=f"an act takes from 1 to {_MOST_STEPS} steps")
    for step in request.steps:
        if not (verb := step.WhichOneof("verb")) or verb not in HANDLERS:
            raise BadRequest(problem="a step has no verb, or one that this broker does not know")
        if check := HANDLERS[verb].validate:
            check(getattr(step, verb))
        if not 0 <= _hold_of(step) <= _LONGEST_HOLD_SECONDS:
            raise BadRequest(problem=f"a hold can last up to {_LONGEST_HOLD_SECONDS} seconds")
        if times_of(step) > _MAX_TIMES:
            raise BadRequest(problem=f"a step can be repeated up to {_MAX_TIMES} times")
        for target in _targets_in(step):
            targets.validate(target)


def _hold_of(step: Step) -> float:
    return step.click.hold_seconds + step.press.hold_seconds + step.drag.hold_seconds


def _targets_in(message: Message) -> Iterator[Target]:
    if isinstance(message, Target):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _targets_in(inner)


def deadline_of(request: ActRequest) -> Deadline:
    pauses = sum(
        step.wait.seconds
        + _hold_of(step) * (times_of(step) or 1)
        + _REPEAT_SECONDS * times_of(step)
        for step in request.steps
    )
    return Deadline.of(request.timeout_ms, DEFAULT_MS + round(pauses * 1000))


async def perform(
    browser: Browser, loop_hints: LoopHints, request: ActRequest, deadline: Deadline
) -> ActResponse:
    await browser.current()
    if request.steps[0].WhichOneof("verb") not in (*WAITS, "dialog", "tab"):
        await unblock(browser, deadline)
    runner = Runner(browser, deadline)
    steps = [
        *request.steps,
        *([Step(wait=Wait(text=request.until))] if request.until.strip() else []),
    ]
    report = Report(runner, request)
    coverage = Coverage(browser, deadline) if request.why else None
    try:
        try:
            async with deadline.timeout():
                if coverage:
                    await coverage.begin()
                for step in steps:
                    await runner.perform(step)
                if request.quiet:
                    browser.has_backlog |= runner.step.input.sent
                else:
                    await report.read_page(DEFAULT_BYTES)
                if coverage:
                    await coverage.report()
        except TimeoutError:
            raise await _timed_out(runner, steps) from None
    except BrokerError as error:
        if len(steps) > 1 and len(runner.outcomes) < len(steps):
            error.message = f"step {len(runner.outcomes) + 1} of {len(steps)}: {error.message}"
        if runner.has_acted and not request.quiet and error.reason not in _NO_PAGE:
            await report.read_after_failure()
        if coverage and runner.has_acted:
            await coverage.report()
        error.partial = report.finish(loop_hints, failed=True)
        error.harmless = not (runner.has_acted or error.reason in _UNCERTAIN)
        error.partial.nothing_done = error.harmless
        raise
    finally:
        if coverage:
            coverage.end()
        runner.recording.write()
    return report.finish(loop_hints)


async def _timed_out(runner: Runner, steps: list[Step]) -> Timeout:
    """A page is stopped only if it kept the command from beginning, or its server is silent."""
    browser, done = runner.browser, len(runner.outcomes)
    verb = (steps[done].WhichOneof("verb") or "") if done < len(steps) else ""
    tab = browser.tabs.get(browser.shared.current_tab)
    may_stop = verb not in WAITS and (not runner.has_acted or bool(tab and tab.navigation))
    state = await (free(browser) if may_stop else leave_running(browser))
    if not verb:
        progress = "Every step was performed."
    elif verb in WAITS and done:
        progress = "The steps before it were performed."
    else:
        progress = "It may have taken effect." if runner.step.input.sent else NOTHING_DONE
        progress = f"{runner.progress} {progress}".strip()
    what = verb or "the wait for the page"
    return Timeout(what=what, ms=runner.deadline.ms, state=f"{progress} {state}".strip())
