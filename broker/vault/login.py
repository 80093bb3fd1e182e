"""The Login call: a session's turn, and a reply like that of an Act."""

from browserd.v1.act_pb2 import ActRequest, ActResponse
from browserd.v1.vault_pb2 import LoginRequest

from ..actions.report import Report
from ..actions.runner import Runner
from ..errors import BrokerError
from ..page.reading.snapshot import DEFAULT_BYTES
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline
from ..sessions.call_scope import add_late_warning, using
from ..sessions.session import Session
from .entries import check_user
from .filling import Filling
from .store import Vault


async def log_in(session: Session, vault: Vault, request: LoginRequest) -> ActResponse:
    if request.user or request.sign_up:
        check_user(request.user)
    deadline = Deadline.of(request.timeout_ms)
    async with session.turn(deadline):
        async with using(session, deadline) as running:
            reply = await _perform(session, running.browser, vault, request, deadline)
        add_late_warning(session, reply)
    return reply


async def _perform(
    session: Session, browser: Browser, vault: Vault, request: LoginRequest, deadline: Deadline
) -> ActResponse:
    await browser.current()
    runner = Runner(browser, deadline)
    session.shared.screen.require_agent()
    report = Report(runner, ActRequest(text_only=request.text_only))
    filling = Filling(runner, vault)
    try:
        async with deadline.enforce(browser, "the login", "Check with `session snapshot`."):
            await (filling.sign_up if request.sign_up else filling.log_in)(request.user)
            await report.read_page(DEFAULT_BYTES)
    except BrokerError as error:
        if runner.has_acted:
            await report.read_after_failure()
        error.partial = report.finish(session.loop_hints, failed=True)
        raise
    finally:
        runner.recording.write()
    return report.finish(session.loop_hints)
