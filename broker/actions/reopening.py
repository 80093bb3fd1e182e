"""Reloads a page after its renderer or its browser has died. It never resubmits a form."""

import asyncio
import contextlib
import re

from browserd.v1 import event_pb2

from ..cdp.errors import CdpError
from ..errors import BrokerError
from ..page.tabs.address_reporter import ADDRESS
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline
from ..page.tabs.tab import Tab
from .settle import settle
from .step import StepContext

_ARRIVAL_SECONDS = 10
LOST_STATE_NOTE = "typed text and numbers were lost"


def begin(tab: Tab, url: str) -> None:
    """Starts loading the URL in the tab, or a blank page if its scheme cannot be reopened."""
    tab.crashed = False
    if re.match("https?:|data:", url):
        tab.navigation.reopening_requested(url)
    else:
        url = "about:blank"
    tab.before_opening(url)
    tab.channel.post("Page.navigate", url=url)


async def finish(browser: Browser, tab: Tab, documents: int, deadline: Deadline) -> bool:
    """Waits for the page for part of the remaining time, and returns whether it loaded.

    `documents` is the number of documents that the tab had committed before `begin`.
    """
    seconds = min(_ARRIVAL_SECONDS, deadline.remaining() / 2)
    await browser.changes.until(
        lambda: tab.navigation.documents > documents or tab.obstacle(), seconds
    )
    if tab.navigation.documents == documents:
        tab.channel.post("Page.stopLoading")
        return False
    # Settling gets half of the remaining time, in milliseconds.
    step = StepContext(browser, Deadline(round(deadline.remaining() * 500)))
    step.document = documents
    with contextlib.suppress(BrokerError, CdpError, TimeoutError):
        async with asyncio.timeout_at(step.deadline.at):
            await settle(step)
    browser.journal.withdraw(ADDRESS)
    return not tab.main.failed


async def reopen(browser: Browser, deadline: Deadline) -> None:
    """Loads the current tab's page again if the tab has crashed, and notes that in the journal."""
    tab = await browser.current()
    if not tab.crashed:
        return
    documents = tab.navigation.documents
    page = "the page before its form was sent" if tab.navigation.posted else "its page"
    # `safe_url` is the tab's last URL that did not come from a form's POST.
    begin(tab, tab.navigation.safe_url)
    has_loaded = await finish(browser, tab, documents, deadline)
    outcome = "was opened again" if has_loaded else "did not load again"
    text = f"the tab crashed, and {page} {outcome}; {LOST_STATE_NOTE}"
    browser.journal.add(event_pb2.EVENT_KIND_RECOVERED, text)
