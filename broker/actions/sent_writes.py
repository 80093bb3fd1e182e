"""Names the writes that a command has caused, on one short line."""

from collections import Counter

from browserd.v1 import event_pb2

from ..page.network import caused_requests
from ..page.network.request_log import CANCELLED, Request, brief_url
from ..page.reporting.grammar import inline
from ..page.tabs.browser import Browser

_MAX_NAMED = 3
_MAX_URL_BYTES = 60


def _described(browser: Browser, write: Request) -> str:
    tab = browser.tabs.get(browser.shared.current_tab)
    url = brief_url(write.url.partition("?")[0], tab.url if tab else "")
    ended = "cancelled" if write.failure == CANCELLED else "failed" if write.failure else "pending"
    place = inline(browser.shared.secrets.mask(url), _MAX_URL_BYTES)
    return f"{inline(write.method, 20)} {place} {write.status or ended}"


def note_writes(browser: Browser, since: float) -> bool:
    """Gives whether there were any. Those to the page's own origin come first."""
    writes = caused_requests.writes(browser.requests_of_current_tab(), since)
    counts = Counter(_described(browser, one) for one in writes)
    ranked = sorted(counts, key=lambda text: "://" in text)
    named = [text + f" ×{counts[text]}" * (counts[text] > 1) for text in ranked[:_MAX_NAMED]]
    if rest := sum(counts[text] for text in ranked[_MAX_NAMED:]):
        named.append(f"and {rest} more")
    if writes:
        text, ids = f"sent: {', '.join(named)}", " ".join(str(one.id) for one in writes[:100])
        browser.shared.journal.add(event_pb2.EVENT_KIND_SENT, text, ids=ids)
    return bool(writes)
