"""Closes a tab that shows a document which the policy forbids.

This is a backstop: `goto` refuses such URLs, and Chromium keeps web pages from opening them.
"""

import asyncio
from collections.abc import Callable

from browserd.v1 import event_pb2

from ...cdp.connection import Channel, Json
from ...policy import Policy
from ..reporting.journal import Journal


class DocumentGuard:
    def __init__(
        self, root: Channel, policy: Policy, journal: Journal, on_block: Callable[[], None]
    ) -> None:
        self._root = root
        self._policy = policy
        self._journal = journal
        self._on_block = on_block
        self._blocked: set[str] = set()

    def has_blocked(self, target_id: str) -> bool:
        return target_id in self._blocked

    def check(self, target_id: str, url: str) -> None:
        """Closes the tab, and reports that, if the policy forbids the URL."""
        if self.has_blocked(target_id) or not self._policy.forbids_document(url):
            return
        self._blocked.add(target_id)
        self._on_block()
        self._root.post("Target.closeTarget", targetId=target_id)
        text = f"a shared broker shows no {url.partition(':')[0]}: page, so its tab is closed"
        self._journal.add(event_pb2.EVENT_KIND_HINT, text)

    def check_address_bar(self, target_id: str) -> None:
        """Checks the tab's URL as the address bar has it, on a shared broker.

        A `view-source:` page can be recognised only there, since its frame reports the plain URL.
        """

        def check(reply: asyncio.Future[Json]) -> None:
            if not reply.cancelled() and not reply.exception():
                self.check(target_id, reply.result()["targetInfo"]["url"])

        if self._policy.is_remote:
            self._root.call("Target.getTargetInfo", targetId=target_id).add_done_callback(check)
