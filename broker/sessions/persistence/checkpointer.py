"""Keeps the checkpoint of one running browser current."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from browserd.v1 import event_pb2

from ...cdp.connection import Json
from ...cdp.errors import CdpError
from ...chromium.launch import is_gone
from ...errors import BrokerError, StorageFailed
from ...page.storage.web_storage import copy_of, origin_of, storage_id
from ...page.tabs import seeding
from ...page.tabs.browser import Browser
from ...page.tabs.tab import Tab
from . import checkpoints, files
from .checkpoints import Checkpoint, SavedTab, identity_of

_READ_SECONDS = 1
# Storage that is larger than this is too slow to read after every call, and is followed by events
# alone.
_MAX_REREAD_CHARACTERS = 100_000
# A call about cookies is never answered if the network process dies while it has it.
_COOKIE_SECONDS = 2
_NETWORK_SERVICE = "network.mojom.NetworkService"
NOT_SAVED = "not saved"


class Checkpointer:
    """Reads a browser's cookies, storage and tabs, and saves them in `folder` when they change.

    `last` is the checkpoint that the browser began with. `publish` copies a new one to a fleet's
    store. `host_pid` turns the browser's id for one of its processes into ours.
    """

    def __init__(
        self,
        browser: Browser,
        folder: Path,
        last: Checkpoint | None,
        publish: Callable[[], Awaitable[None]],
        host_pid: Callable[[int], int],
    ) -> None:
        self._host_pid = host_pid
        self._publish = publish
        self._browser = browser
        self._writer = checkpoints.Writer(folder, bool(last and not last.is_fallback))
        self._saving = asyncio.Lock()
        self._reading = asyncio.Lock()
        self._cookies = last.cookies if last else []
        self._network_pid = 0
        self._saved_logins: object = None
        self._saved_tabs: object = None
        self._saved_title = ""
        self._is_stopped = False
        # For each tab, how many documents it had loaded when its storage was last read whole.
        self._read_at: dict[int, int] = {}

    async def _read_cookies(self) -> list[Json]:
        """Returns all the browser's cookies, sorted. It asks again if no answer comes."""
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_COOKIE_SECONDS):
                    answer = await self._browser.connection.root.call("Storage.getCookies")
                return sorted(answer["cookies"], key=identity_of)

    async def _network_process(self) -> int:
        """Returns the pid of the browser's network process, or 0 while there is none.

        The browser goes on naming a process for a moment after it has died.
        """
        pid = self._host_pid(await self._browser.pid_of(_NETWORK_SERVICE))
        return 0 if not pid or is_gone(pid) else pid

    async def cookies(self, thorough: bool = False) -> list[Json]:
        """Returns the browser's cookies, after putting back any that a crash lost.

        Chromium replaces a network process that dies, but not the cookies that were in it. So
        cookies that vanish while the process id changes are restored. With `thorough`, the id is
        checked even if no cookie has changed. Otherwise a later logout might be mistaken for a
        crash, and undone.
        """
        async with self._reading:
            cookies = await self._read_cookies()
            if cookies == self._cookies and not thorough:
                return cookies
            pid = await self._network_process()
            known = set(map(identity_of, self._cookies))
            if self._network_pid and (
                pid != self._network_pid or known - set(map(identity_of, cookies))
            ):
                # The cookies are read again between two checks of the process id, to be sure which
                # process they came from. If the id changes meanwhile, the last known ones are
                # returned.
                cookies = await self._read_cookies()
                missing = known - set(map(identity_of, cookies))
                if missing and pid not in (0, self._network_pid):
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(_COOKIE_SECONDS):
                            await seeding.set_cookies(self._browser.connection.root, self._cookies)
                    cookies = await self._read_cookies()
                if not pid or pid != await self._network_process():
                    return self._cookies
            self._network_pid, self._cookies = pid, cookies
            return cookies

    async def read_storage(self, everything: bool = False) -> None:
        """Reads the web storage of each tab that has a new document, or of every tab.

        Events miss what a profile already held, and what changed while no broker was there.
        """
        tabs = self._browser.tabs
        self._read_at = {n: at for n, at in self._read_at.items() if n in tabs and not everything}
        unread = [
            tab
            for tab in tabs.values()
            if self._read_at.get(tab.number) != tab.navigation.documents
        ]
        await asyncio.gather(
            *(self._read_tab_storage(tab) for tab in unread if not tab.navigation.is_pending)
        )

    async def _read_tab_storage(self, tab: Tab) -> None:
        """Copies a tab's web storage from the browser, and gives up silently if that is slow."""
        documents = tab.navigation.documents
        with contextlib.suppress(BrokerError, TimeoutError):
            async with asyncio.timeout(_READ_SECONDS):
                while not await self._try_copy_storage(tab):
                    pass
            self._read_at[tab.number] = documents

    async def _try_copy_storage(self, tab: Tab) -> bool:
        """Copies the tab's local and session storage from the browser.

        Returns False if an event came meanwhile, since the answer may then be older than our copy.
        """
        storage, origin = self._browser.storage, origin_of(tab.url)
        if not origin or tab.main.failed:
            return True
        version = storage.version
        with contextlib.suppress(CdpError):
            areas = {
                local: tab.send(
                    "DOMStorage.getDOMStorageItems", storageId=storage_id(origin, local)
                )
                for local in (True, False)
            }
            answers = await asyncio.gather(*areas.values())
            if version != storage.version:
                return False
            for local, answer in zip(areas, answers, strict=True):
                storage.replace(tab.number, local, origin, dict(answer["entries"]))
        return True

    async def save_after_call(self) -> None:
        """Saves any changed login, after reading the current tab's storage again.

        The event for a change of storage can come after the answer to the call that made it.
        """
        tab = self._browser.tabs.get(self._browser.current_tab)
        size = self._browser.storage.size(tab.number, origin_of(tab.url)) if tab else 0
        rereads = tab and not tab.navigation.is_pending and size < _MAX_REREAD_CHARACTERS
        await self.save_or_warn(logins_only=True, reread=tab if rereads else None)

    async def save(
        self, logins_only: bool = False, reread: Tab | None = None, title_counts: bool = True
    ) -> None:
        """Writes and publishes a checkpoint, if anything has changed.

        With `logins_only`, a change of tabs does not count. The storage of the tab `reread` is read
        again first.

        Without `title_counts`, a change of the page's title alone does not count.
        """
        async with self._saving:
            storage = self._read_tab_storage(reread) if reread else asyncio.sleep(0)
            cookies, _ = await asyncio.gather(self.cookies(thorough=not logins_only), storage)
            tabs = [
                SavedTab(
                    number,
                    tab.navigation.safe_url,
                    tab.navigation.posted,
                    self._browser.storage.session.get(number, {}),
                )
                for number, tab in self._browser.tabs.items()
            ]
            logins = cookies, self._browser.storage.version, self._browser.passkeys.all()
            tab_state = (
                [(tab.number, tab.url, tab.posted) for tab in tabs],
                self._browser.current_tab,
            )
            same_tabs = logins_only or tab_state == self._saved_tabs
            is_same = logins == self._saved_logins and same_tabs
            # A browser with no tab is exiting, and its state must not be saved.
            if (is_same and not title_counts) or not tabs:
                return
            title, _ = await self._browser.title_and_url()
            if self._is_stopped or (is_same and title == self._saved_title):
                return
            checkpoint = Checkpoint(
                cookies,
                copy_of(self._browser.storage.local),
                [replace(tab, session_storage=copy_of(tab.session_storage)) for tab in tabs],
                self._browser.current_tab,
                title,
                self._browser.passkeys.all(),
            )
            await files.in_thread(self._writer.write, checkpoint)
            await self._publish()
            self._saved_logins, self._saved_tabs, self._saved_title = logins, tab_state, title
            self._browser.journal.withdraw(NOT_SAVED)

    def stop(self) -> None:
        """Prevents any further save.

        A browser that is closing drops its tabs one by one, and none of that must be saved.

        This also holds for a save that has begun, and is still reading.
        """
        self._is_stopped = True

    async def save_or_warn(self, logins_only: bool = False, reread: Tab | None = None) -> None:
        """Saves a checkpoint, and turns a failure to store it into a warning for the caller."""
        try:
            # This is called again and again, and a page may change its title every second.
            await self.save(logins_only, reread, title_counts=False)
        except StorageFailed as error:
            self.warn(error.facts["cause"])

    def warn(self, cause: str) -> None:
        """Has the next reply say that no checkpoint was saved, and why."""
        text = f"no checkpoint was saved ({cause}); a crash would lose changes"
        self._browser.journal.add(event_pb2.EVENT_KIND_NOT_SAVED, text, NOT_SAVED)
