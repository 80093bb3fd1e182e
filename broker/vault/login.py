"""The Login call: a session's turn, and a reply like that of an Act."""

import asyncio
import contextlib

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse
from browserd.v1.vault_pb2 import LoginRequest

from ..actions.acting import Acting, Done
from ..actions.report import Report
from ..errors import BrokerError
from ..page import journal
from ..page.browser import Browser
from ..page.deadline import DEFAULT_MS, Deadline
from ..page.snapshot import DEFAULT_BYTES
from ..sessions.checkpointer import NOT_SAVED
from ..sessions.session import Session
from ..sessions.turns import events_of, using
from .entries import check_user
from .filling import Filling
from .store import Vault

# What a failure says of the page must fit in gRPC's trailers.
_FAILURE_BYTES = 2000
_FAILURE_SECONDS = 1.5


async def log_in(session: Session, vault: Vault, request: LoginRequest) -> ActResponse:
    if request.user or request.sign_up:
        check_user(request.user)
    deadline = Deadline(request.timeout_ms or DEFAULT_MS)
    async with session.turn(deadline):
        async with using(session, deadline) as running:
            reply = await _perform(session, running.browser, vault, request, deadline)
        told = any(event.kind == event_pb2.EVENT_KIND_NOT_SAVED for event in reply.events)
        if session.shared.journal.has(NOT_SAVED) and not told:
            late = events_of(session)
            reply.events.extend(late)
            reply.text = "\n".join([reply.text, *map(journal.line, late)])
    return reply


async def _perform(
    session: Session, browser: Browser, vault: Vault, request: LoginRequest, deadline: Deadline
) -> ActResponse:
    await browser.current()
    acting = Acting(browser, deadline, patient=bool(request.timeout_ms))
    done: list[Done] = []
    session.shared.screen.require_agent()
    report = Report(acting, ActRequest(text_only=request.text_only), done)
    filling = Filling(acting, vault, done, report.recording)
    try:
        async with deadline.enforce(browser, "the login", "Check with `session snapshot`."):
            await (filling.sign_up if request.sign_up else filling.log_in)(request.user)
            await report.read_page(DEFAULT_BYTES)
    except BrokerError as error:
        if done or acting.sent:
            with contextlib.suppress(BrokerError, TimeoutError):
                async with asyncio.timeout(_FAILURE_SECONDS):
                    await report.read_page(_FAILURE_BYTES)
        error.partial = report.finish(session.nudges, failed=True)
        raise
    finally:
        report.recording.write()
    return report.finish(session.nudges)
