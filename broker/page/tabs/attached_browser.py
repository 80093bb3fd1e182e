"""Somebody else's browser. Only the tabs that the session opens, or is told to use, are touched.

The others have numbers, so that they can be listed and chosen, and nothing more.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from ...cdp.connection import CdpError, Json
from ...errors import BrokerError, NoSuchTab
from .browser import Browser
from .tab import Tab

# A tab with no opener is taken for ours only this soon after one of ours asked for a window.
_WINDOW_SECONDS = 1


def _is_tab(target: Json) -> bool:
    is_browsers_own = target["url"].startswith(("devtools:", "chrome-extension:", "chrome://omni"))
    return target["type"] == "page" and not is_browsers_own and "subtype" not in target


class AttachedBrowser(Browser):
    async def attach(self) -> None:
        root, wanted = self.connection.root, self.shared.current_tab
        self._catching_up: set[asyncio.Task[None]] = set()
        await root.call("Target.setDiscoverTargets", discover=True, filter=[{"type": "page"}])
        self._attached = True
        if wanted in self._known_numbers.values():
            with contextlib.suppress(NoSuchTab):
                self.use(await self.find(wanted))
        try:
            await self.current()
        except CdpError:
            # An Electron app opens no tabs, so its window is used.
            self.use(await self.find(min(await self.titles(), default=0)))

    def _claim_downloads(self) -> None:
        pass

    def tab_numbers(self) -> dict[str, int]:
        return self._known_numbers | super().tab_numbers()

    async def titles(self) -> dict[int, Json]:
        targets = (await self.connection.root.call("Target.getTargets"))["targetInfos"]
        by_id = {target["targetId"]: target for target in targets}
        self._known_numbers = {one: n for one, n in self._known_numbers.items() if one in by_id}
        known = {*self.tab_numbers(), self._scratch_id}
        for target in filter(_is_tab, reversed(targets)):
            if target["targetId"] not in known:
                self._known_numbers[target["targetId"]] = self.next_tab
                self.next_tab += 1
        return {n: by_id[one] for one, n in self.tab_numbers().items() if one in by_id}

    async def find(self, number: int) -> Tab:
        if number not in self.tabs and (target := (await self.titles()).get(number)):
            with contextlib.suppress(CdpError):
                await self._tab_of(target["targetId"])
        return await super().find(number)

    async def _tab_of(self, target_id: str) -> Tab:
        if not self.by_target(target_id):
            root = self.connection.root
            await root.call("Target.attachToTarget", targetId=target_id, flatten=True)
        tab = await super()._tab_of(target_id)
        await _catch_up(tab)
        return tab

    @contextlib.asynccontextmanager
    async def scratch_tab(self) -> AsyncIterator[str]:
        root = self.connection.root
        made = await root.call("Target.createTarget", url="about:blank", background=True)
        self._scratch_id = made["targetId"]
        try:
            yield made["targetId"]
        finally:
            root.post("Target.closeTarget", targetId=made["targetId"])

    def _is_our_popup(self, target: Json) -> bool:
        if opener := target.get("openerId"):
            return bool(self.by_target(opener))
        asked_at = max((tab.window_asked_at for tab in self.tabs.values()), default=0)
        return time.monotonic() - asked_at < _WINDOW_SECONDS

    def _on_event(self, method: str, params: Json) -> None:
        if method == "Target.targetCreated":
            target = params["targetInfo"]
            if self._attached and _is_tab(target) and self._is_our_popup(target):
                task = asyncio.create_task(self._follow(target["targetId"]))
                self._catching_up.add(task)
                task.add_done_callback(self._catching_up.discard)
        elif not method.startswith("Browser.download"):
            super()._on_event(method, params)

    async def _follow(self, target_id: str) -> None:
        with contextlib.suppress(BrokerError, CdpError):
            await self._tab_of(target_id)


async def _catch_up(tab: Tab) -> None:
    """The tab did not wait for us, and may have loaded its page meanwhile."""
    with contextlib.suppress(CdpError, LookupError):
        if not tab.url:
            history = await tab.channel.call("Page.getNavigationHistory")
            if url := history["entries"][history["currentIndex"]]["url"]:
                tab.url = tab.safe_url = tab.url or url
                tab.asked_at = 0
