"""A browser's tabs, and which of them is in use."""

import contextlib
from collections.abc import AsyncIterator

from browserd.v1 import event_pb2

from ...cdp.connection import Channel, Connection, Json
from ...errors import BrowserLost, NoSuchTab
from ...errors.quotas import TooManyTabs
from .. import target_setup
from ..browser_state import BrowserState
from ..network.request_log import Request
from ..sources.places import Context
from . import workers
from .tab import ADDRESS, Tab

_CLOSING_SECONDS = 0.5


class Browser:
    def __init__(
        self,
        connection: Connection,
        shared: BrowserState,
        tab_numbers: dict[str, int],
        next_tab: int,
    ) -> None:
        """`tab_numbers` are those that an earlier broker gave, by target id."""
        self.connection = connection
        self.shared = shared
        self.tabs: dict[int, Tab] = {}
        self._known_numbers = tab_numbers
        self.next_tab = next_tab
        # 0 for any number.
        self.most_tabs = 0
        # The tab that the caller was last shown.
        self.shown_tab = shared.current_tab
        # Whether a quiet command has acted since the page was last shown.
        self.has_backlog = False
        shared.guests.clear()
        shared.overrides.forget_all()
        shared.passkeys.forget_tabs()
        shared.screen.follow(self._ready_channel)
        # Empty while a scratch tab is being opened.
        self._scratch_id: str | None = None
        self._attached = False
        connection.root.listen(self._on_event)
        connection.on_close = self._interrupt

    async def attach(self) -> None:
        root = self.connection.root
        self._claim_downloads()
        self.shared.overrides.permit(root)
        await root.call(
            "Target.setAutoAttach",
            autoAttach=True,
            waitForDebuggerOnStart=True,
            flatten=True,
            filter=[{"type": kind} for kind in ("page", "shared_worker", "service_worker")],
        )
        await self.current()
        self._attached = True

    def _claim_downloads(self) -> None:
        self.connection.root.post(
            "Browser.setDownloadBehavior",
            behavior="allowAndName",
            downloadPath=str(self.shared.downloads.folder),
            eventsEnabled=True,
        )

    async def pid_of(self, kind: str) -> int:
        """Of the "browser", say: what was launched may be a wrapper script. 0 if there is none."""
        processes = (await self.connection.root.call("SystemInfo.getProcessInfo"))["processInfo"]
        return int(next((process["id"] for process in processes if process["type"] == kind), 0))

    async def current(self) -> Tab:
        """Opens a blank tab if none is left."""
        if not self.tabs and self._attached:
            await self.open_tab()
        await self.shared.until(lambda: self.tabs or self.connection.closed)
        if self.connection.closed:
            raise BrowserLost
        if self.shared.current_tab not in self.tabs:
            self.use(self.tabs[max(self.tabs)])
        return self.tabs[self.shared.current_tab]

    @property
    def _is_full(self) -> bool:
        return 0 < self.most_tabs <= len(self.tabs)

    async def open_tab(self) -> Tab:
        if self._is_full:
            raise TooManyTabs(limit=self.most_tabs)
        made = await self.connection.root.call("Target.createTarget", url="about:blank")
        tab = await self._tab_of(made["targetId"])
        self.shared.journal.withdraw(("opened", tab.number))
        return tab

    async def _tab_of(self, target_id: str) -> Tab:
        await self.shared.until(lambda: self.by_target(target_id) or self.connection.closed)
        if not (tab := self.by_target(target_id)):
            raise BrowserLost
        return tab

    @contextlib.asynccontextmanager
    async def scratch_tab(self) -> AsyncIterator[str]:
        """The target id of a tab for the broker's own work, which callers never see."""
        root = self.connection.root
        self._scratch_id = ""
        try:
            yield (await root.call("Target.createTarget", url="about:blank", background=True))[
                "targetId"
            ]
        finally:
            if self._scratch_id:
                root.post("Target.closeTarget", targetId=self._scratch_id)
            self._scratch_id = None

    async def close_tab(self, tab: Tab) -> None:
        """Chromium forgets a request to close that meets a new document, so it is repeated."""
        while not tab.closed:
            self.connection.root.post("Target.closeTarget", targetId=tab.target_id)
            await self.shared.until(lambda: tab.closed or self.connection.closed, _CLOSING_SECONDS)
            if self.connection.closed:
                raise BrowserLost

    def _ready_channel(self) -> Channel | None:
        tab = self.tabs.get(self.shared.current_tab)
        is_ready = tab and tab.prepared and not (tab.crashed or self.connection.closed)
        return tab.channel if tab and is_ready else None

    def requests_of_current_tab(self) -> list[Request]:
        """Those of workers are included, since a worker may serve several tabs."""
        others = (tab for tab in self.tabs.values() if tab.number != self.shared.current_tab)
        foreign = {frame.channel for tab in others for frame in tab.frames.values()}
        return [one for one in self.shared.network.all() if one.channel not in foreign]

    def tab_numbers(self) -> dict[str, int]:
        """By target id."""
        return {tab.target_id: number for number, tab in self.tabs.items()}

    async def find(self, number: int) -> Tab:
        if number not in self.tabs:
            raise NoSuchTab(tab=number)
        return self.tabs[number]

    def use(self, tab: Tab) -> None:
        self.shared.current_tab = tab.number
        self.shared.journal.withdraw(ADDRESS)
        tab.channel.post("Page.bringToFront")

    async def titles(self) -> dict[int, Json]:
        """Each tab's `title` and `url`. The browser answers, so a stuck page cannot block."""
        targets = (await self.connection.root.call("Target.getTargets"))["targetInfos"]
        by_id = {target["targetId"]: target for target in targets}
        return {n: by_id[tab.target_id] for n, tab in self.tabs.items() if tab.target_id in by_id}

    async def title_and_url(self) -> tuple[str, str]:
        """Of the current tab, unmasked; empty if it has just closed."""
        target = (await self.titles()).get(self.shared.current_tab, {})
        return target.get("title", ""), target.get("url", "")

    def by_target(self, target_id: str) -> Tab | None:
        return next((tab for tab in self.tabs.values() if tab.target_id == target_id), None)

    def _interrupt(self) -> None:
        for tab in self.tabs.values():
            tab.recheck_calls()
        self.shared.notify()

    def _on_event(self, method: str, params: Json) -> None:
        match method:
            case "Target.attachedToTarget" if params["targetInfo"]["type"] == "page":
                self._attached_to(params)
            case "Target.attachedToTarget" if params["targetInfo"]["type"] == "browser":
                self.shared.guests.add(params["sessionId"])
            case "Target.attachedToTarget" if params["targetInfo"]["type"] in workers.KINDS:
                workers.attach(self.connection.root, params, self.shared)
            case "Target.detachedFromTarget" if params["sessionId"] in self.shared.guests:
                self.shared.guests.discard(params["sessionId"])
                # What a guest has set is undone as it leaves, whoever had set it before.
                self._claim_downloads()
                self.shared.overrides.apply(self.connection.root, afresh=True)
            case "Target.detachedFromTarget":
                self.shared.on_event(Context(self.connection.root, "", ""), method, params)
                for tab in list(self.tabs.values()):
                    if tab.channel.session_id == params["sessionId"]:
                        self._closed(tab)
            case "Browser.downloadWillBegin" if params.get("adopted"):
                self.shared.downloads.begin(params)
            case "Browser.downloadWillBegin":
                self.shared.downloads.begin(params)
                for tab in self.tabs.values():
                    tab.asked_at = tab.window_asked_at = 0
                self._close_if_only_for_download(self.by_target(params["frameId"]))
            case "Browser.downloadProgress":
                if not self.shared.downloads.progress(params):
                    self.connection.root.post("Browser.cancelDownload", guid=params["guid"])
        self.shared.notify()

    def _close_if_only_for_download(self, tab: Tab | None) -> None:
        """Full Chromium closes such a tab by itself, and the headless shell does not."""
        if tab and tab.opener_id and tab.url in ("", "about:blank") and not tab.has_content:
            tab.is_closing = True
            self.connection.root.post("Target.closeTarget", targetId=tab.target_id)

    def _attached_to(self, params: Json) -> None:
        target = params["targetInfo"]
        known = target["targetId"] == self._scratch_id or self.by_target(target["targetId"])
        if not known and self._scratch_id == "" and "openerId" not in target:
            self._scratch_id = target["targetId"]
            target_setup.resume(Channel(self.connection, params["sessionId"]))
        elif not known and self._is_full:
            self._turn_away(params)
        elif not known:
            self._opened(params)
        elif params.get("adopted"):
            # Only a scratch tab has a second session, and the broker that wanted it has gone.
            self.connection.root.post("Target.closeTarget", targetId=target["targetId"])

    def _turn_away(self, params: Json) -> None:
        # Its opener waits for as long as it does.
        target_setup.resume(Channel(self.connection, params["sessionId"]))
        self.connection.root.post("Target.closeTarget", targetId=params["targetInfo"]["targetId"])
        for tab in self.tabs.values():
            tab.window_asked_at = 0
        text = f"a new tab was closed at once: the session has its limit of {self.most_tabs}"
        self.shared.journal.add(event_pb2.EVENT_KIND_TAB_CLOSED, text)

    def _opened(self, params: Json) -> None:
        number = self._known_numbers.pop(params["targetInfo"]["targetId"], 0)
        is_new = not number
        if is_new:
            number, self.next_tab = self.next_tab, self.next_tab + 1
        channel = Channel(self.connection, params["sessionId"])
        tab = self.tabs[number] = Tab(number, channel, params, self.shared, self._interrupt)
        for other in self.tabs.values():
            other.window_asked_at = 0
        if is_new:
            self.use(tab)
        if is_new and number > 1:
            text = f"tab {number} opened, and is now in use"
            self.shared.journal.add(
                event_pb2.EVENT_KIND_TAB_OPENED, text, ("opened", number), tab=number
            )

    def _closed(self, tab: Tab) -> None:
        shared = self.shared
        del self.tabs[tab.number]
        shared.storage.session.pop(tab.number, None)
        tab.close()
        if shared.overrides.emulation.locale or shared.overrides.emulation.timezone:
            # These belong to a process, and go with the tab that set them first.
            shared.overrides.apply(self.connection.root)
        never_told = shared.journal.has(("opened", tab.number))
        text = f"tab {tab.number} {'opened and closed' if never_told else 'closed'}"
        if shared.current_tab == tab.number and self.tabs:
            self.use(self.by_target(tab.opener_id) or self.tabs[max(self.tabs)])
            text += f"; tab {shared.current_tab} is in use"
        shared.journal.withdraw(("opened", tab.number))
        shared.journal.add(
            event_pb2.EVENT_KIND_TAB_CLOSED,
            text,
            ("closed", tab.number),
            tab=tab.number,
            current=shared.current_tab,
        )
