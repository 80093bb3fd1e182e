"""What every call that uses a session's browser does before and after its own work."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import ActResponse
from browserd.v1.event_pb2 import Event

from ..cdp.connection import CdpError
from ..errors import BrokerError, BrowserLost
from ..page.reporting import journal
from ..page.tabs.deadline import Deadline
from .browser_process import Running
from .checkpointer import NOT_SAVED
from .session import Session

_SAVE_SECONDS = 5
_DETACHED = (
    "the attached browser went away during this call, and the outcome is unknown. "
    "The next command tries to reach it again."
)


@contextlib.asynccontextmanager
async def explaining_detachment(session: Session) -> AsyncIterator[None]:
    """It goes inside `RequestIds.once`, which stores errors."""
    try:
        yield
    except BrokerError as error:
        if isinstance(error, BrowserLost) and session.shared.is_attached:
            error.message = _DETACHED
        raise


@contextlib.asynccontextmanager
async def using(session: Session, deadline: Deadline) -> AsyncIterator[Running]:
    """Saves any login that the call brought, however the call ends."""
    try:
        running = await session.awake(deadline)
    except BrokerError as error:
        error.harmless = True
        raise
    try:
        async with explaining_detachment(session):
            yield running
    except BrokerError:
        await _save_logins(running)
        raise
    await _save_logins(running)


async def _save_logins(running: Running) -> None:
    try:
        async with asyncio.timeout(_SAVE_SECONDS):
            await running.checkpointer.save_after_call()
    except TimeoutError:
        running.checkpointer.warn(f"it took over {_SAVE_SECONDS} s")
    except CdpError:
        pass  # The next round of tending tries again.


def add_late_warning(session: Session, reply: ActResponse) -> None:
    """The checkpoint is saved after the reply has been put together, and may fail then."""
    told = any(event.kind == event_pb2.EVENT_KIND_NOT_SAVED for event in reply.events)
    if session.shared.journal.has(NOT_SAVED) and not told:
        late = events_of(session)
        reply.events.extend(late)
        reply.text = "\n".join([reply.text, *map(journal.line, late)])
    session.shared.journal.withdraw(NOT_SAVED)


def events_of(session: Session) -> list[Event]:
    with session.shared.journal.reporting() as events:
        return events


@contextlib.asynccontextmanager
async def simple_call(
    session: Session, timeout_ms: int, what: str, otherwise: str
) -> AsyncIterator[Running]:
    deadline = Deadline.of(timeout_ms)
    async with (
        session.turn(deadline),
        using(session, deadline) as running,
        deadline.enforce(running.browser, what, otherwise),
    ):
        yield running
