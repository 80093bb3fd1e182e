"""What every call that uses a session's browser does before and after its own work."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import ActResponse
from browserd.v1.event_pb2 import Event

from ...cdp.errors import CdpError
from ...errors import BrokerError, BrowserLost
from ...page.reporting import journal
from ...page.tabs.deadline import Deadline
from ..lifetime.browser_process import Running
from ..persistence.checkpointer import NOT_SAVED
from .session import Session

_SAVE_SECONDS = 5
_DETACHED = (
    "the attached browser went away during this call, and the outcome is unknown. "
    "The next command tries to reach it again."
)


@contextlib.asynccontextmanager
async def explaining_detachment(session: Session) -> AsyncIterator[None]:
    """Rewords BrowserLost for an attached browser.

    Use it inside `RequestIds.once`, which stores errors.
    """
    try:
        yield
    except BrokerError as error:
        if isinstance(error, BrowserLost) and session.process.is_attached:
            error.message = _DETACHED
        raise


@contextlib.asynccontextmanager
async def using_browser(session: Session, deadline: Deadline) -> AsyncIterator[Running]:
    """Wakes the session and yields its browser.

    Then it saves any new login, even after an error.
    """
    try:
        running = await session.awake(deadline)
    except BrokerError as error:
        # The page was sent nothing, so the request's id may be used again.
        error.had_no_effect = True
        raise
    try:
        async with explaining_detachment(session):
            yield running
    except BrokerError:
        await _save_logins(running)
        raise
    await _save_logins(running)


async def _save_logins(running: Running) -> None:
    """Saves a checkpoint if cookies or storage have changed, and warns if that takes too long."""
    try:
        async with asyncio.timeout(_SAVE_SECONDS):
            await running.checkpointer.save_after_call()
    except TimeoutError:
        running.checkpointer.warn(f"it took over {_SAVE_SECONDS} s")
    except CdpError:
        pass  # The next round of maintenance tries again.


def add_late_warning(session: Session, reply: ActResponse) -> None:
    """Adds to the reply the warning that no checkpoint was saved, if it lacks that.

    The checkpoint is saved after the reply has been put together, and may fail then.
    """
    is_reported = any(event.kind == event_pb2.EVENT_KIND_NOT_SAVED for event in reply.events)
    if session.process.journal.has(NOT_SAVED) and not is_reported:
        late = take_events(session)
        reply.events.extend(late)
        reply.text = "\n".join([reply.text, *map(journal.line, late)])
    session.process.journal.withdraw(NOT_SAVED)


def take_events(session: Session) -> list[Event]:
    """Takes from the session's journal the events that are yet to be reported."""
    with session.process.journal.reporting() as events:
        return events


@contextlib.asynccontextmanager
async def browser_call(
    session: Session, timeout_ms: int, what: str, otherwise: str
) -> AsyncIterator[Running]:
    """Takes the session's turn, and yields its running browser under a deadline.

    If time runs out, the error names the work by `what`, and describes the state by `otherwise`.
    """
    deadline = Deadline.of(timeout_ms)
    async with (
        session.turn(deadline),
        using_browser(session, deadline) as running,
        deadline.enforce(running.browser, what, otherwise),
    ):
        yield running
