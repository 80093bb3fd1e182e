"""Tells the caller, through the journal, when the current tab's address changes."""

from collections.abc import Callable

from browserd.v1 import event_pb2

from ..reporting.grammar import inline
from ..reporting.journal import Journal
from ..reporting.secrets import Secrets

# The journal keeps the latest change of address under this key.
ADDRESS = "address"


class AddressReporter:
    def __init__(
        self, journal: Journal, secrets: Secrets, is_current: Callable[[int], bool]
    ) -> None:
        self._journal = journal
        self._secrets = secrets
        self._is_current = is_current

    def navigated(self, tab: int, url: str, status: int, has_failed: bool) -> None:
        """Reports the current tab's new document. `status` is 0 if there was no HTTP response."""
        if not self._is_current(tab):
            return
        facts = {"status": status} if status else {}
        outcome = status or ("failed" if has_failed else "")
        where = inline(self._secrets.mask(url))
        text = f"navigated: {outcome} {where}" if outcome else f"navigated: {where}"
        self._journal.add(event_pb2.EVENT_KIND_NAVIGATED, text, ADDRESS, url=url, **facts)

    def moved_within_document(self, tab: int, url: str) -> None:
        """Reports that the current tab's URL has changed without a new document."""
        # A page that has only just loaded gives its address in its snapshot.
        if self._is_current(tab) and event_pb2.EVENT_KIND_NAVIGATED not in self._journal.kinds():
            text = f"url: {inline(self._secrets.mask(url))}"
            self._journal.add(event_pb2.EVENT_KIND_URL_CHANGED, text, ADDRESS, url=url)
