"""A browser that browserd did not launch, such as the user's own.

Only the tabs that the session opens, or is told to use, are attached to. The others are only
numbered, so that they can be listed and chosen.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from ...cdp.connection import Json
from ...cdp.errors import CdpError
from ...errors import BrokerError, NoSuchTab
from .browser import Browser
from .tab import Tab

# A tab with no opener is taken for ours only this soon after one of ours asked for a window.
_WINDOW_SECONDS = 1


def _is_tab(target: Json) -> bool:
    is_browsers_own = target["url"].startswith(("devtools:", "chrome-extension:", "chrome://omni"))
    return target["type"] == "page" and not is_browsers_own and "subtype" not in target


class AttachedBrowser(Browser):
    is_attached = True

    async def attach(self) -> None:
        """Starts to watch for tabs, and takes the session's earlier tab or opens a new one."""
        root, saved_tab = self.connection.root, self.current_tab
        self._catching_up: set[asyncio.Task[None]] = set()
        await root.call("Target.setDiscoverTargets", discover=True, filter=[{"type": "page"}])
        self._attached = True
        if saved_tab in self._known_numbers.values():
            with contextlib.suppress(NoSuchTab):
                self.use(await self.find(saved_tab))
        try:
            await self.current()
        except CdpError:
            # An Electron app opens no tabs, so its window is used.
            self.use(await self.find(min(await self.titles(), default=0)))

    async def claim_downloads(self) -> None:
        """Does nothing, so that the browser keeps saving downloads where its owner wants them."""

    def tab_numbers(self) -> dict[str, int]:
        return self._known_numbers | super().tab_numbers()

    async def titles(self) -> dict[int, Json]:
        """Returns the target info of all the browser's tabs, and numbers those that are new."""
        targets = (await self.connection.root.call("Target.getTargets"))["targetInfos"]
        by_id = {target["targetId"]: target for target in targets}
        self._known_numbers = {
            target_id: n for target_id, n in self._known_numbers.items() if target_id in by_id
        }
        known = {*self.tab_numbers(), self._scratch_id}
        for target in filter(_is_tab, reversed(targets)):
            if target["targetId"] not in known:
                self._known_numbers[target["targetId"]] = self.next_tab
                self.next_tab += 1
        return {
            n: by_id[target_id] for target_id, n in self.tab_numbers().items() if target_id in by_id
        }

    async def find(self, number: int) -> Tab:
        """Returns the tab with this number, and first attaches to it if need be."""
        if number not in self.tabs and (target := (await self.titles()).get(number)):
            with contextlib.suppress(CdpError):
                await self._tab_of(target["targetId"])
        return await super().find(number)

    async def _tab_of(self, target_id: str) -> Tab:
        """Attaches to the target unless that has been done, and returns its tab."""
        if not self.by_target(target_id):
            root = self.connection.root
            await root.call("Target.attachToTarget", targetId=target_id, flatten=True)
        tab = await super()._tab_of(target_id)
        await _read_missed_url(tab)
        return tab

    @contextlib.asynccontextmanager
    async def scratch_tab(self) -> AsyncIterator[str]:
        """Opens a background tab for the broker's own work, and yields its target id."""
        root = self.connection.root
        made = await root.call("Target.createTarget", url="about:blank", background=True)
        self._scratch_id = made["targetId"]
        try:
            yield made["targetId"]
        finally:
            root.post("Target.closeTarget", targetId=made["targetId"])

    def _is_our_popup(self, target: Json) -> bool:
        """Returns whether one of the session's tabs opened this one, or probably did."""
        if opener := target.get("openerId"):
            return bool(self.by_target(opener))
        asked_at = max(
            (tab.navigation.window_requested_at for tab in self.tabs.values()), default=0
        )
        return time.monotonic() - asked_at < _WINDOW_SECONDS

    def _on_event(self, method: str, params: Json) -> None:
        """Attaches to the popups of our tabs, ignores the browser's downloads, and passes the rest.

        The base class handles the events that are passed on.
        """
        if method == "Target.targetCreated":
            target = params["targetInfo"]
            if self._attached and _is_tab(target) and self._is_our_popup(target):
                task = asyncio.create_task(self._follow(target["targetId"]))
                self._catching_up.add(task)
                task.add_done_callback(self._catching_up.discard)
        elif not method.startswith("Browser.download"):
            super()._on_event(method, params)

    async def _follow(self, target_id: str) -> None:
        """Attaches to a popup, unless it has closed already."""
        with contextlib.suppress(BrokerError, CdpError):
            await self._tab_of(target_id)


async def _read_missed_url(tab: Tab) -> None:
    """Reads the URL of a tab that has none yet, since it may have loaded before we attached."""
    with contextlib.suppress(CdpError, LookupError):
        if not tab.url:
            history = await tab.channel.call("Page.getNavigationHistory")
            if url := history["entries"][history["currentIndex"]]["url"]:
                url = tab.url or url
                tab.navigation.found_at(url, url, tab.navigation.posted)
