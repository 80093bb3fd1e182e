"""Reports, on one line, the write requests (POST, PUT and so on) that a command has caused."""

from collections import Counter
from urllib.parse import urlsplit

from browserd.v1 import event_pb2

from ..page.network import caused_requests
from ..page.network.request_log import CANCELLED, Request, brief_url
from ..page.reporting.grammar import inline
from ..page.tabs.browser import Browser

_MAX_NAMED = 3
_MAX_URL_BYTES = 60


def _describe_write(browser: Browser, write: Request, page_url: str) -> str:
    """Returns a request's method, masked URL and status, such as "POST /orders 201"."""
    url = brief_url(write.url.partition("?")[0], page_url)
    ended = "cancelled" if write.failure == CANCELLED else "failed" if write.failure else "pending"
    place = inline(browser.secrets.mask(url), _MAX_URL_BYTES)
    return f"{inline(write.method, 20)} {place} {write.status or ended}"


def note_writes(browser: Browser, since: float) -> bool:
    """Adds an event for the write requests since `since`, and returns whether there were any.

    Requests to the page's own host come first.
    """
    writes = caused_requests.writes(browser.requests_of_current_tab(), since)
    if not writes:
        return False
    tab = browser.tabs.get(browser.current_tab)
    page_url = tab.url if tab else ""
    ranked = sorted(
        writes, key=lambda write: urlsplit(write.url).netloc != urlsplit(page_url).netloc
    )
    counts = list(Counter(_describe_write(browser, write, page_url) for write in ranked).items())
    named = [f"{text} ×{times}" if times > 1 else text for text, times in counts[:_MAX_NAMED]]
    if rest := sum(times for _, times in counts[_MAX_NAMED:]):
        named.append(f"and {rest} more")
    ids = " ".join(str(write.id) for write in writes[:100])
    browser.journal.add(event_pb2.EVENT_KIND_SENT, f"sent: {', '.join(named)}", ids=ids)
    return True
