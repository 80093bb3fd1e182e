"""Lends a session's current tab to Playwright, in either of its APIs."""

import contextlib
from typing import Any

from browserd.v1.run_pb2 import FinishScriptRequest
from browserd.v1.session_pb2 import GetCdpUrlRequest, GetCdpUrlResponse

from ..core.lifecycle import broker_of_session
from ..core.public_errors import BrowserdError, NoSuchSession, error_of
from ..scripts.awaiting import maybe_await
from ..transport.errors import Failure
from .calling import Call


def lend(call: Call) -> GetCdpUrlResponse:
    """Readies the session for Playwright, and returns its CDP address and current tab."""
    broker = broker_of_session(call)
    request = GetCdpUrlRequest(session=call.handle.name, ready=True)
    return broker.call(broker.browser.GetCdpUrl, request)


def take_back(call: Call) -> None:
    """Tells the broker that Playwright is done, unless the session has ended."""
    try:
        broker = broker_of_session(call)
        request = FinishScriptRequest(session=call.handle.name)
        call.handle.events.extend(broker.call(broker.browser.FinishScript, request).events)
    except Failure as failure:
        if not isinstance(error_of(failure), NoSuchSession):
            raise


async def attach(playwright: Any, address: GetCdpUrlResponse) -> Any:
    """Connects Playwright, and returns a Browser whose `close` only disconnects."""
    from playwright.sync_api import Error

    try:
        return await maybe_await(
            playwright.chromium.connect_over_cdp(address.url, no_defaults=True)
        )
    except Error as error:
        # The rest is a log of the call. The address holds a secret.
        cause = error.message.partition("\n")[0].replace(address.url, "the session")
    raise _failed(cause)


async def current_page(browser: Any, address: GetCdpUrlResponse) -> Any:
    """Returns Playwright's page for the session's current tab."""
    from playwright.sync_api import Error

    context = browser.contexts[0]
    for page in context.pages:
        # Another tab may be closing.
        with contextlib.suppress(Error):
            # The CDP session is never detached: that would clear the tab's emulation, whoever had
            # set it.
            session = await maybe_await(context.new_cdp_session(page))
            reply = await maybe_await(session.send("Target.getTargetInfo"))
            if reply["targetInfo"]["targetId"] == address.target_id:
                return page
    raise _failed("the session's tab has closed")


def _failed(cause: str) -> BrowserdError:
    message = f"Playwright did not attach: {cause}. Nothing was done. See `list_tabs()`."
    return BrowserdError("ATTACH_FAILED", message)
