"""The hand-off, in which an agent gives a person control and waits for their answer."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse, Step, Wait
from browserd.v1.act_pb2 import Outcome as OutcomeMessage
from browserd.v1.event_pb2 import Event
from browserd.v1.view_pb2 import HandoffResponse, StreamHandoffRequest

from ...actions.report import Report
from ...actions.runner import Runner
from ...actions.step import Outcome
from ...cdp.errors import CdpError
from ...errors import BadRequest, BrokerError
from ...errors.view import NobodyCame, NoSuchHandoff
from ...page.control_state import Handoff
from ...page.live_view import Screen
from ...page.reading.snapshot import DEFAULT_BYTES, PENDING
from ...page.reporting import journal
from ...page.reporting.grammar import quoted
from ...page.tabs.browser import Browser
from ...page.tabs.deadline import DEFAULT_MS, Deadline
from ..call_queue.call_scope import using_browser
from ..call_queue.handover import PRESSED_DONE
from ..call_queue.session import Session
from .view_notices import HANDOFF_OUTCOMES

MAX_ANSWER_LENGTH = 8000
_MAX_REASON_LENGTH = 2000
_DEFAULT_MS = 600_000
# After Done, the page has this long to finish loading, and then this long to be read.
_LOADING_SECONDS = 3
_READING_MS = 8000
_LEFT_AS_IT_IS = (
    "the page is still {state}, and was left to finish; wait with `session act wait --text TEXT`"
)


def require_waiting(screen: Screen, handoff_id: str) -> None:
    """Raises NoSuchHandoff if an id is given, and is not that of the waiting hand-off."""
    if handoff_id and not (screen.handoff and screen.handoff.id == handoff_id):
        last = screen.control.last_handoff
        outcome = last.outcome if last and last.id == handoff_id else ""
        how = HANDOFF_OUTCOMES.get(outcome, "It has ended, or has not begun.")
        raise NoSuchHandoff(how=how, outcome=outcome)


async def wake(session: Session) -> None:
    """Launches the session's browser, in the session's turn, unless it is running."""
    await session.follow_policy()
    if not session.process.running:
        deadline = Deadline(DEFAULT_MS)
        async with session.turn(deadline):
            await session.awake(deadline)


async def _begin_or_resume(session: Session, request: StreamHandoffRequest) -> Handoff:
    last = session.process.screen.control.last_handoff
    # One that was given up only because its caller was slow to come back begins again.
    begins_again = last and last.outcome == "abandoned" and time.time() < last.ends_at
    if request.resume and last and last.id == request.id and not begins_again:
        return last
    if not 0 < len(request.reason.strip()) <= _MAX_REASON_LENGTH:
        problem = f"a hand-off needs a reason, of up to {_MAX_REASON_LENGTH} characters"
        raise BadRequest(problem=problem)
    await wake(session)
    return session.handover.begin(request.id, request.reason, request.timeout_ms or _DEFAULT_MS)


async def hand_off(
    session: Session,
    request: StreamHandoffRequest,
    is_stopping: Callable[[], bool],
    on_begun: Callable[[], Awaitable[None]] | None = None,
) -> HandoffResponse:
    """Waits until a person presses Done, and returns their answer and the page's changes.

    The hand-off ends with this call, unless `is_stopping` says that the broker has cut it off.
    """
    handoff = await _begin_or_resume(session, request)
    try:
        with session.handover.waiting_for(handoff):
            async with session.until_ended():
                await session.handover.flush()
                if on_begun:
                    await on_begun()
                seconds = handoff.ends_at - time.time()
                await session.process.changes.until(lambda: handoff.outcome, seconds)
    finally:
        if not (session.ended or is_stopping()):
            session.handover.abandon(handoff)
    if handoff.outcome != "done":
        raise NobodyCame(ms=handoff.timeout_ms)
    outcome = Outcome(PRESSED_DONE)
    if handoff.answer:
        outcome.notes.append(f", and answered {quoted(handoff.answer, 4 * MAX_ANSWER_LENGTH)}")
    return HandoffResponse(answer=handoff.answer, result=await _report(session, outcome))


async def _report(session: Session, outcome: Outcome) -> ActResponse:
    """Returns the outcome with the page's changes. No failure to read those loses the outcome."""
    try:
        async with (
            session.turn(Deadline(_READING_MS)),
            using_browser(session, Deadline(DEFAULT_MS)) as running,
        ):
            await running.browser.current()
            runner = Runner(running.browser, Deadline(DEFAULT_MS))
            runner.outcomes.append(outcome)
            # The report is made as for a `wait` step, so that it shows every change on the page.
            report = Report(runner, ActRequest(steps=[Step(wait=Wait())]))
            if state := await _read_without_interrupting(running.browser, report):
                text = _LEFT_AS_IT_IS.format(state=state)
                session.process.journal.add(event_pb2.EVENT_KIND_PENDING, text, PENDING)
            return report.finish(session.loop_hints)
    except (BrokerError, CdpError) as error:
        cause = error.message if isinstance(error, BrokerError) else "see `session snapshot`"
        event = Event(kind=event_pb2.EVENT_KIND_HINT, text=f"the page was not read: {cause}")
        return ActResponse(
            outcomes=[OutcomeMessage(text=outcome.text)],
            events=[event],
            text=f"ok {outcome.text}\n{journal.line(event)}",
        )


async def _read_without_interrupting(browser: Browser, report: Report) -> str:
    """Reads the page if it soon can be. Returns "loading" or "busy" if it still is, or else "".

    The page is never stopped, since the person may have begun what it is doing, such as a payment.
    """
    tab = await browser.current()
    navigation = tab.navigation
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_READING_MS / 1000):
            if browser.screen.pending_inputs:
                await asyncio.wait(browser.screen.pending_inputs)
            has_loaded = await browser.changes.until(
                lambda: (navigation.is_parsed and not navigation.is_pending) or tab.obstacle(),
                _LOADING_SECONDS,
            )
            if has_loaded or not navigation.is_pending:
                await report.read_page(DEFAULT_BYTES)
            return "" if has_loaded else "loading"
    return "loading" if navigation.is_pending else "busy"
