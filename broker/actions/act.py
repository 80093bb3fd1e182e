"""Performs the steps of an Act in order."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from browserd.v1.act_pb2 import ActRequest, ActResponse, Step, Wait

from ..errors import NOTHING_DONE, BadRequest, BrokerError, Timeout
from ..page.browser import Browser
from ..page.deadline import DEFAULT_MS, Deadline, free
from ..page.snapshot import DEFAULT_BYTES
from . import (
    choices,
    dragging,
    keyboard,
    keys,
    navigation,
    pointer,
    scrolling,
    tabs,
    text,
    uploading,
    waiting,
)
from .nudges import Nudges
from .report import Report
from .runner import Handler, Runner
from .step import Outcome, StepContext
from .urls import normalize

_MOST_STEPS = 200

_VERBS: dict[str, Callable[[StepContext, Any], Awaitable[Outcome]]] = {
    "click": pointer.click,
    "dblclick": pointer.dblclick,
    "hover": pointer.hover,
    "fill": text.fill,
    "type": text.type_text,
    "press": keyboard.press,
    "select": choices.select,
    "check": choices.check,
    "uncheck": choices.uncheck,
    "scroll": scrolling.scroll,
    "drag": dragging.drag,
    "upload": uploading.upload,
    "goto": navigation.goto,
    "back": navigation.back,
    "forward": navigation.forward,
    "reload": navigation.reload,
    "tab": tabs.tab,
    "dialog": tabs.dialog,
    "wait": waiting.wait,
}
_NO_PAGE = frozenset({"goto", "back", "forward", "reload", "tab", "dialog", "wait"})

_NO_PAGE = frozenset({"NAVIGATION_FAILED", "HOST_BLOCKED"})
_UNCERTAIN = frozenset({"BROWSER_LOST", "TAB_CRASHED", "TIMEOUT", "INTERNAL"})


def validate(request: ActRequest) -> None:
    """Before any step runs, so that a slip in the last does not leave the job half done."""
    if not 0 < len(request.steps) <= _MOST_STEPS:
        raise BadRequest(problem=f"an act takes from 1 to {_MOST_STEPS} steps")
    for step in request.steps:
        match step.WhichOneof("verb"):
            case None:
                raise BadRequest(
                    problem="a step has no verb, or one that this broker does not know"
                )
            case "click":
                for name in step.click.modifiers:
                    keys.modifier(name)
            case "press":
                keys.parse(step.press.key)
            case "goto":
                normalize(step.goto.url)
            case "tab" if step.tab.open:
                normalize(step.tab.open)
            case "scroll":
                scrolling.validate(step.scroll)
            case "wait":
                waiting.validate(step.wait)


def time_allowed(request: ActRequest) -> int:
    pauses = sum(step.wait.seconds for step in request.steps)
    return request.timeout_ms or DEFAULT_MS + round(pauses * 1000)


async def perform(
    browser: Browser, nudges: Nudges, request: ActRequest, deadline: Deadline
) -> ActResponse:
    await browser.current()
    runner = Runner(browser, deadline, patient=bool(request.timeout_ms))
    steps = [
        *request.steps,
        *([Step(wait=Wait(text=request.until))] if request.until.strip() else []),
    ]
    report = Report(runner, request)
    try:
        try:
            async with asyncio.timeout_at(deadline.at):
                for step in steps:
                    await runner.perform(step, _handler_of(step))
                if not request.quiet:
                    await report.read_page(DEFAULT_BYTES)
        except TimeoutError:
            raise await _timed_out(runner, steps) from None
    except BrokerError as error:
        if len(steps) > 1 and len(runner.outcomes) < len(steps):
            error.message = f"step {len(runner.outcomes) + 1} of {len(steps)}: {error.message}"
        if runner.has_acted and not request.quiet and error.reason not in _NO_PAGE:
            await report.read_after_failure()
        error.partial = report.finish(nudges, failed=True)
        error.harmless = not (runner.has_acted or error.reason in _UNCERTAIN)
        error.facts["acted"] = "no" if error.harmless else "perhaps"
        raise
    finally:
        runner.recording.write()
    return report.finish(nudges)


def _handler_of(asked: Step) -> Handler:
    verb = asked.WhichOneof("verb") or ""
    return lambda step: _VERBS[verb](step, getattr(asked, verb))


async def _timed_out(runner: Runner, steps: list[Step]) -> Timeout:
    state = await free(runner.browser)
    if len(runner.outcomes) == len(steps):
        what, progress = "the wait for the page", "Every step was performed."
    else:
        what = steps[len(runner.outcomes)].WhichOneof("verb") or ""
        progress = "It may have taken effect." if runner.step.input.sent else NOTHING_DONE
    return Timeout(what=what, ms=runner.deadline.ms, state=f"{progress} {state}".strip())
