"""Opens a page again after its renderer or its browser has gone. It never sends a form."""

import asyncio
import contextlib
import re
import time

from browserd.v1 import event_pb2

from ..cdp.connection import CdpError
from ..errors import BrokerError
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline
from ..page.tabs.tab import ADDRESS, Tab
from .settle import settle
from .step import StepContext

_ARRIVAL_SECONDS = 10
LOST = "typed text and numbers were lost"


def begin(tab: Tab, url: str) -> None:
    tab.crashed = False
    if re.match("https?:|data:", url):
        tab.safe_url, tab.asked_at = url, time.monotonic()
    else:
        url = "about:blank"
    tab.before_opening(url)
    tab.channel.post("Page.navigate", url=url)


async def finish(browser: Browser, tab: Tab, documents: int, deadline: Deadline) -> bool:
    """Lets the page load for part of the time that is left, and says whether it came.

    `documents` is the tab's count from before `begin`.
    """
    seconds = min(_ARRIVAL_SECONDS, deadline.spare() / 2)
    await browser.shared.until(lambda: tab.documents > documents or tab.obstacle(), seconds)
    if tab.documents == documents:
        tab.channel.post("Page.stopLoading")
        return False
    step = StepContext(browser, Deadline(round(deadline.spare() * 500)))
    step.document = documents
    with contextlib.suppress(BrokerError, CdpError, TimeoutError):
        async with asyncio.timeout_at(step.deadline.at):
            await settle(step)
    browser.shared.journal.withdraw(ADDRESS)
    return not tab.main.failed


async def reopen(browser: Browser, deadline: Deadline) -> None:
    """The current tab, if it has crashed."""
    tab = await browser.current()
    if not tab.crashed:
        return
    documents = tab.documents
    page = "the page before its form was sent" if tab.posted else "its page"
    begin(tab, tab.safe_url)
    came = await finish(browser, tab, documents, deadline)
    outcome = "was opened again" if came else "did not load again"
    text = f"the tab crashed, and {page} {outcome}; {LOST}"
    browser.shared.journal.add(event_pb2.EVENT_KIND_RECOVERED, text)
