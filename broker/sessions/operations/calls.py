"""The calls that read a page, act on it and put it to sleep."""

import asyncio

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse, Outcome
from browserd.v1.event_pb2 import Event
from browserd.v1.files_pb2 import PrintPdfRequest, ScreenshotRequest
from browserd.v1.snapshot_pb2 import SnapshotRequest, SnapshotResponse

from ...actions import act
from ...actions.recording import Recording
from ...actions.verbs import tabs
from ...errors import BrowserLost, NoDialog, StorageFailed, TabCrashed, Timeout
from ...page.reading import data, lookup, screenshots, snapshot
from ...page.tabs.deadline import Deadline
from ..call_queue.call_scope import (
    add_late_warning,
    browser_call,
    explaining_detachment,
    take_events,
    using_browser,
)
from ..call_queue.session import Session
from ..lifetime import losses
from ..settings import policies
from . import tracing

_NOT_SAVED = "Nothing was saved."


async def take_snapshot(
    session: Session,
    request: SnapshotRequest,
    deadline: Deadline,
    settled: bool = False,
    attached: str = "",
) -> SnapshotResponse:
    """Reads the page as the request asks.

    `attached` is what to tell a caller of StartSession who found the session already there.

    `settled` says that the caller has already waited for the page to settle.
    """
    budget = snapshot.budget_of(request)
    data.validate(request)
    async with session.turn(deadline), explaining_detachment(session):
        # Reading changes nothing, so it can be tried again on a page that has been brought back.
        for may_retry in (True, False):
            browser = (await session.awake(deadline)).browser
            if attached:
                session.process.journal.add(event_pb2.EVENT_KIND_ATTACHED, attached)
            try:
                async with deadline.enforce(
                    browser, "the snapshot", "The page is very large, or busy."
                ):
                    await snapshot.number_scope(browser, request, deadline)
                    if request.HasField("name"):
                        reply = await lookup.take(browser, request, deadline)
                    elif request.format:
                        reply = await data.take(browser, request, deadline)
                    else:
                        reply = await snapshot.take(browser, request, budget, settled)
                    if request.format or request.HasField("find"):
                        await Recording(browser).write_read(request)
                break
            except (BrowserLost, TabCrashed):
                if not may_retry:
                    raise
    return reply


async def perform(
    session: Session, request: ActRequest, deadline: Deadline | None = None
) -> ActResponse:
    """Runs the request's steps in the session's turn, at most once for each request id.

    It raises if a person has control in the live view, or if the policy forbids a step.
    """
    act.validate(request)
    session.process.screen.require_agent()
    policies.check_steps(session.process.policy, request.steps)
    limit = deadline or act.deadline_of(request)
    # The call that has the turn may itself be blocked by the dialog, so the answer cannot wait.
    if request.steps[0].HasField("dialog") and session.busy and not request.request_id:
        return await _answer_out_of_turn(session, request, limit)

    async def steps() -> ActResponse:
        async with using_browser(session, limit) as running:
            reply = await act.perform(running.browser, session.loop_hints, request, limit)
        add_late_warning(session, reply)
        return reply

    done = None
    try:
        async with session.turn(limit):
            done = await session.request_ids.once(request, ActResponse, steps)
    except StorageFailed as error:
        if done:
            # The numbers in the reply could not be reserved, so only its outcomes are given.
            lines = [f"ok {outcome.text}" for outcome in done.outcomes]
            error.partial = ActResponse(outcomes=done.outcomes, text="\n".join(lines))
            error.message = f"every step was performed, but browserd {error.message}"
        raise
    return done


async def _answer_out_of_turn(
    session: Session, request: ActRequest, deadline: Deadline
) -> ActResponse:
    """Answers a dialog without waiting in the queue, and then performs any further steps.

    The call that has the turn reports what follows from the answer.
    """
    async with session.until_ended():
        if not (running := session.process.running):
            raise NoDialog
        done = await tabs.answer(running.browser, request.steps[0].dialog)
    answer = request.steps[0].dialog
    # The answer's text may be a secret, so the trace leaves it out, and marks the step as `cut`.
    tracing.note(
        session, "dialog", done.text, {"accept": answer.accept, "cut": answer.HasField("text")}
    )
    reply = ActResponse(outcomes=[Outcome(text=done.text, verb="dialog")], text=f"ok {done.text}")
    del request.steps[0]
    if request.steps:
        rest = await perform(session, request, deadline)
        rest.text = f"{reply.text}\n{rest.text}"
        reply.MergeFrom(rest)
    return reply


async def screenshot(session: Session, request: ScreenshotRequest) -> tuple[bytes, list[Event]]:
    """Waits for the session's turn, and returns a PNG with the events yet to be reported."""
    async with browser_call(session, request.timeout_ms, "the screenshot", _NOT_SAVED) as running:
        png = await screenshots.screenshot(running.browser, request)
    return png, take_events(session)


async def print_pdf(session: Session, request: PrintPdfRequest) -> tuple[bytes, list[Event]]:
    """Waits for the session's turn, and returns a PDF with the events yet to be reported."""
    async with browser_call(session, request.timeout_ms, "printing", _NOT_SAVED) as running:
        pdf = await screenshots.pdf(running.browser, request)
    return pdf, take_events(session)


async def hibernate(session: Session, timeout_ms: int) -> list[Event]:
    """Closes the session's browser, and returns an event for each thing that was lost with it."""
    session.process.screen.require_agent()
    deadline, lost = Deadline.of(timeout_ms), []
    async with session.turn(deadline):
        try:
            async with asyncio.timeout_at(deadline.at):
                if (running := session.process.running) and not session.process.is_attached:
                    lost = await losses.everything(running.browser, deadline)
                await session.process.close()
        except TimeoutError:
            raise Timeout(what="hibernating", ms=deadline.ms, state="See `session list`.") from None
    kind = event_pb2.EVENT_KIND_NOT_SAVED
    return [Event(kind=kind, text=f"lost by hibernating: {loss}") for loss in lost]
