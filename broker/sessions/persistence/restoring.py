"""Brings a checkpoint into a browser that has just started."""

import itertools
import time

from ...actions import reopening
from ...page.reporting.grammar import count
from ...page.storage.web_storage import MAX_RESTORED, copy_of
from ...page.tabs import seeding
from ...page.tabs.browser import Browser
from ...page.tabs.deadline import Deadline
from .checkpoints import Checkpoint


async def logins(browser: Browser, checkpoint: Checkpoint) -> list[str]:
    """Restores the cookies and local storage. Returns phrases for what could not be restored."""
    root = browser.connection.root
    # The profile may still hold cookies that have since been deleted.
    await root.call("Storage.clearCookies")
    cookies = await seeding.set_cookies(root, checkpoint.cookies)
    # Each origin costs a page load, so only those that changed last are restored. Chromium's own
    # files have the others, unless those files were left on another machine.
    limit = None if checkpoint.lacks_browser_files else MAX_RESTORED
    latest = dict(itertools.islice(reversed(checkpoint.local_storage.items()), limit))
    origins = await seeding.set_local_storage(browser, latest, replace=True)
    browser.storage.local = copy_of(checkpoint.local_storage)
    lost = [count(cookies, "cookie")] if cookies else []
    if checkpoint.is_fallback:
        saved_at = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(checkpoint.saved_at))
        lost.append(f"the changes to cookies, storage and tabs after {saved_at}")
    return lost + ([f"the storage of {count(len(origins), 'origin')}"] if origins else [])


async def tabs(
    browser: Browser, checkpoint: Checkpoint, next_tab: int, deadline: Deadline
) -> list[str]:
    """Reopens the checkpoint's tabs, and returns notes on what is not as it was.

    The browser's first tab must already have the first saved tab's number.

    `next_tab` is the least number that a later tab may get.
    """
    notes = []
    documents = {}
    with browser.journal.muted():
        for saved in checkpoint.tabs:
            if saved.number not in browser.tabs:
                browser.next_tab = saved.number
                await browser.open_tab()
            tab = browser.tabs[saved.number]
            await browser.changes.until(lambda tab=tab: tab.prepared or tab.obstacle())  # type: ignore[misc]
            kept = {origin: items for origin, items in saved.session_storage.items() if items}
            # The result is true if some of the storage could not be set.
            if await seeding.set_session_storage(browser.connection, tab.target_id, kept):
                notes.append(f"tab {saved.number} lost its session storage")
            browser.storage.session[saved.number] = copy_of(kept)
            if saved.posted:
                notes.append(
                    f"tab {saved.number} is on the page before its form, which was not sent again"
                )
        # The pages load only now, since a page that loads may open tabs and dialogs of its own.
        browser.next_tab = max(next_tab, *(saved.number + 1 for saved in checkpoint.tabs))
        for saved in checkpoint.tabs:
            documents[saved.number] = browser.tabs[saved.number].navigation.documents
            reopening.begin(browser.tabs[saved.number], saved.url)
        current = browser.tabs.get(checkpoint.current_tab) or await browser.current()
        browser.use(current)
    if not await reopening.finish(browser, current, documents[current.number], deadline):
        notes.append("the page did not load")
    for tab in browser.tabs.values():
        # Otherwise `back` would lead to the empty pages that storage was written in.
        tab.channel.post("Page.resetNavigationHistory")
    return notes


def summary(checkpoint: Checkpoint) -> str:
    """Returns a phrase that counts what the checkpoint holds, such as "2 tabs, 5 cookies"."""
    origins = {origin for origin, items in checkpoint.local_storage.items() if items}
    origins |= {
        origin for tab in checkpoint.tabs for origin, items in tab.session_storage.items() if items
    }
    storage = [f"the storage of {count(len(origins), 'origin')}"] if origins else []
    storage += [count(len(checkpoint.passkeys), "passkey")] if checkpoint.passkeys else []
    return ", ".join(
        [count(len(checkpoint.tabs), "tab"), count(len(checkpoint.cookies), "cookie"), *storage]
    )
