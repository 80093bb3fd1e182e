"""Performs the steps of an Act in order."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse, Step, Wait

from ..errors import BadRequest, BrokerError, DialogOpen, Timeout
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
from .acting import Acting, Done
from .nudges import Nudges
from .recording import Recording
from .report import Report
from .settle import settle
from .urls import normalize

_MOST_STEPS = 200

_VERBS: dict[str, Callable[[Acting, Any], Awaitable[Done]]] = {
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
# These work on a tab whose page is on its way out, or has crashed.
_NEED_NO_PAGE = frozenset({"goto", "back", "forward", "reload", "tab", "dialog", "wait"})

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
    acting = Acting(browser, deadline, patient=bool(request.timeout_ms))
    steps = [
        *request.steps,
        *([Step(wait=Wait(text=request.until))] if request.until.strip() else []),
    ]
    done: list[Done] = []
    report = Report(acting, request, done)
    try:
        try:
            async with asyncio.timeout_at(deadline.at):
                for step in steps:
                    await _perform_one(acting, step, done, report.recording)
                if not request.quiet:
                    await report.read_page(DEFAULT_BYTES)
        except TimeoutError:
            raise await _timed_out(acting, steps, len(done)) from None
    except BrokerError as error:
        if len(steps) > 1 and len(done) < len(steps):
            error.message = f"step {len(done) + 1} of {len(steps)}: {error.message}"
        if (done or acting.sent) and not request.quiet and error.reason not in _NO_PAGE:
            await report.read_after_failure()
        error.partial = report.finish(nudges, failed=True)
        error.harmless = not (done or acting.sent or error.reason in _UNCERTAIN)
        raise
    finally:
        report.recording.write()
    return report.finish(nudges)


async def _perform_one(acting: Acting, step: Step, done: list[Done], recording: Recording) -> None:
    acting.begin_step(await acting.browser.current())
    acting.shared.screen.require_agent()
    with recording.step(step, done):
        await _act(acting, step, done)


async def _act(acting: Acting, step: Step, done: list[Done]) -> None:
    verb, tab = step.WhichOneof("verb") or "", acting.tab
    if verb not in ("dialog", "tab") and (dialog := acting.shared.dialog):
        raise DialogOpen(dialog=dialog)
    if verb not in _NEED_NO_PAGE:
        await tab.arrived()
        acting.begin_step(tab)
    outcome = await _VERBS[verb](acting, getattr(step, verb))
    if outcome.subject and outcome.subject.twin:
        outcome.text += " (its twin: the element named had been replaced)"
    if outcome.subject and outcome.subject.slipped and verb in ("click", "dblclick"):
        await pointer.require_reaction(acting, outcome.subject)
        outcome.text += " (pressed on it, but something else was there by the release)"
    done.append(outcome)
    if acting.sent:
        await settle(acting)
    if acting.tab.file_chooser:
        outcome.blind = False
        hint = "that opened a file chooser; use `session act upload N FILE` instead"
        acting.shared.journal.add(event_pb2.EVENT_KIND_HINT, hint)


async def _timed_out(acting: Acting, steps: list[Step], finished: int) -> Timeout:
    state = await free(acting.browser)
    if finished == len(steps):
        what, progress = "the wait for the page", "Every step was performed."
    else:
        what = steps[finished].WhichOneof("verb") or ""
        progress = "It may have taken effect." if acting.sent else "Nothing was done."
    return Timeout(what=what, ms=acting.deadline.ms, state=f"{progress} {state}".strip())
