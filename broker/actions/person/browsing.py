"""Does what a person asks of the browser itself: navigating, and opening and closing tabs."""

import asyncio
import contextlib

from browserd.v1.act_pb2 import Step

from ...cdp.errors import CdpError
from ...errors import BadRequest, LastTab, NoHistory
from ...page.reporting.grammar import inline
from ...page.reporting.persons_text import without_query
from ...page.tabs.browser import Browser
from ...page.tabs.tab import Tab
from ..urls import normalize
from .notes import note_user_action

_CLOSING_SECONDS = 3


async def use_tab(browser: Browser, number: int) -> None:
    browser.use(await browser.find(number))
    note_user_action(browser, f"used tab {number}")


async def browse(browser: Browser, tab: Tab, step: Step) -> None:
    """Navigates, or opens or closes a tab. It waits for no load, since the person sees that."""
    verb = step.WhichOneof("verb")
    if verb == "tab" and step.tab.HasField("close"):
        closing_tab = await browser.find(step.tab.close or tab.number)
        if len(browser.tabs) == 1:
            raise LastTab
        note_user_action(browser, f"closed tab {closing_tab.number}")
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(browser.close_tab(closing_tab), _CLOSING_SECONDS)
    elif verb == "goto" or step.tab.HasField("open"):
        url = normalize(step.goto.url if verb == "goto" else step.tab.open or "about:blank")
        tab = tab if verb == "goto" else await browser.open_tab()
        await browser.changes.until(lambda: tab.prepared or tab.obstacle())
        browser.persons_text.type("", url)
        note_user_action(
            browser,
            f"opened {inline(without_query(url))}"
            + (f" in tab {tab.number}" if verb == "tab" else ""),
        )
        tab.channel.post("Page.navigate", url=url)
    elif verb == "reload":
        note_user_action(browser, "reloaded")
        tab.before_opening(tab.url)
        tab.channel.post("Page.reload")
    elif verb in ("back", "forward"):
        with contextlib.suppress(CdpError):
            history = await tab.channel.call("Page.getNavigationHistory")
            index = history["currentIndex"] + (1 if verb == "forward" else -1)
            if not 0 <= index < len(history["entries"]):
                raise NoHistory(direction=verb)
            note_user_action(browser, f"went {verb}")
            tab.before_opening((entry := history["entries"][index])["url"])
            tab.channel.post("Page.navigateToHistoryEntry", entryId=entry["id"])
    else:
        raise BadRequest(problem="that is not a step that a person can take here")
