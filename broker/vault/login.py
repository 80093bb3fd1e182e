"""The Login call, which fills in forms from the vault, and replies as the Act call does."""

from browserd.v1.act_pb2 import ActRequest, ActResponse
from browserd.v1.vault_pb2 import LoginRequest

from ..actions.report import Report
from ..actions.runner import Runner
from ..errors import BrokerError
from ..page.reading.snapshot import DEFAULT_BYTES
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline
from ..sessions.call_queue.call_scope import add_late_warning, using_browser
from ..sessions.call_queue.session import Session
from .entries import check_user
from .filling import Filling
from .store import Vault


async def log_in(session: Session, vault: Vault, request: LoginRequest) -> ActResponse:
    """Waits for the session's turn, and then logs in or signs up from the vault."""
    if request.user or request.sign_up:
        check_user(request.user)
    deadline = Deadline.of(request.timeout_ms)
    async with session.turn(deadline):
        async with using_browser(session, deadline) as running:
            reply = await _perform(session, running.browser, vault, request, deadline)
        add_late_warning(session, reply)
    return reply


async def _perform(
    session: Session, browser: Browser, vault: Vault, request: LoginRequest, deadline: Deadline
) -> ActResponse:
    """Fills the forms and returns the reply. An error carries the reply so far."""
    await browser.current()
    runner = Runner(browser, deadline)
    session.process.screen.require_agent()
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
