"""A browser's tabs, and which of them is in use."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import InitVar, dataclass
from functools import partial
from typing import ClassVar

from browserd.v1 import event_pb2

from ...cdp.connection import Channel, Connection, Json
from ...errors import BrowserLost, NoSuchTab
from ...errors.quotas import TooManyTabs
from ...policy import Policy
from .. import target_setup
from ..change_notifier import ChangeNotifier
from ..clipboard_cache import ClipboardCache
from ..element_numbers import ElementNumbers
from ..live_view import Screen
from ..network.overrides import Overrides
from ..network.request_log import Network, Request
from ..network.withheld_writes import WithheldWrites
from ..reporting.journal import Journal
from ..reporting.persons_text import PersonsText
from ..reporting.secrets import Secrets
from ..reporting.trace import Trace
from ..sources.console import Console
from ..sources.places import Context
from ..storage.downloads import Downloads
from ..storage.passkeys import Passkeys
from ..storage.uploads import Staging
from ..storage.web_storage import Storage
from .address_reporter import ADDRESS, AddressReporter
from .dialogs import Dialogs
from .document_guard import DocumentGuard
from .event_router import EventRouter
from .instrumentation import Instrumentation
from .tab import Tab
from .workers import WORKER_TYPES, Workers
from .world import WorldInstaller

_CLOSING_SECONDS = 0.5


@dataclass(eq=False, repr=False, kw_only=True)
class Browser:
    """A browser, for as long as its connection lasts.

    It is given the parts of the session that outlive it.
    """

    # An attached browser is somebody else's.
    is_attached: ClassVar[bool] = False

    connection: Connection
    current_tab: int
    next_tab: int
    # An earlier broker gave these numbers, which are listed by target id.
    known_tabs: InitVar[dict[str, int]]
    hook_name: InitVar[str]
    init_scripts: InitVar[tuple[str, ...]]
    policy: Policy
    journal: Journal
    secrets: Secrets
    persons_text: PersonsText
    trace: Trace
    network: Network
    writes: WithheldWrites
    overrides: Overrides
    console: Console
    downloads: Downloads
    uploads: Staging
    storage: Storage
    passkeys: Passkeys
    screen: Screen
    clipboard: ClipboardCache
    numbers: ElementNumbers
    changes: ChangeNotifier

    def __post_init__(
        self, known_tabs: dict[str, int], hook_name: str, init_scripts: tuple[str, ...]
    ) -> None:
        self.tabs: dict[int, Tab] = {}
        self._known_numbers = known_tabs
        # These are the CDP sessions of other clients, such as Playwright.
        self.guests: set[str] = set()
        self.dialogs = Dialogs(
            self.journal, self.secrets, lambda: bool(self.guests), self.recheck_calls
        )
        self._router = EventRouter(
            journal=self.journal,
            network=self.network,
            console=self.console,
            overrides=self.overrides,
            storage=self.storage,
            passkeys=self.passkeys,
            downloads=self.downloads,
            clipboard=self.clipboard,
            screen=self.screen,
            is_attached=self.is_attached,
            is_current=self._is_current,
        )
        instrumentation = Instrumentation(
            hook_name, init_scripts, self.overrides, self.passkeys, self.is_attached
        )
        self._workers = Workers(
            instrumentation, self._router, self.network, self.writes, self.changes
        )
        self._new_tab = partial(
            Tab,
            instrumentation=instrumentation,
            router=self._router,
            workers=self._workers,
            worlds=WorldInstaller(hook_name, self.numbers, self.secrets),
            network=self.network,
            writes=self.writes,
            dialogs=self.dialogs,
            guard=DocumentGuard(
                self.connection.root, self.policy, self.journal, self.recheck_calls
            ),
            reporter=AddressReporter(self.journal, self.secrets, self._is_current),
            changes=self.changes,
        )
        # This is the limit on open tabs, or 0 for no limit.
        self.max_tabs = 0
        # This is the tab that the caller was last shown.
        self.shown_tab = self.current_tab
        # Whether a quiet command has acted since the page was last shown.
        self.has_backlog = False
        self.overrides.forget_all()
        self.passkeys.forget_tabs()
        self.screen.follow(self._ready_channel)
        # This is the scratch tab's target id. It is empty while that tab is being opened.
        self._scratch_id: str | None = None
        self._attached = False
        self.connection.root.listen(self._on_event)
        self.connection.on_close = self.recheck_calls

    def _is_current(self, tab: int) -> bool:
        return tab == self.current_tab

    def current_url(self) -> str:
        return self.tabs[self.current_tab].url if self.current_tab in self.tabs else ""

    async def attach(self) -> None:
        """Sets up downloads and permissions, attaches to every tab, and waits for the first."""
        root = self.connection.root
        await self.claim_downloads()
        self.overrides.permit(root)
        await root.call(
            "Target.setAutoAttach",
            autoAttach=True,
            waitForDebuggerOnStart=True,
            flatten=True,
            filter=[{"type": kind} for kind in ("page", "shared_worker", "service_worker")],
        )
        await self.current()
        self._attached = True

    async def claim_downloads(self) -> None:
        """Has the browser save downloads where the policy wants, and waits until it has agreed."""
        await self.connection.root.call("Browser.setDownloadBehavior", **self._download_behavior())

    def _download_behavior(self) -> Json:
        return {
            "behavior": "allowAndName",
            "downloadPath": str(self.downloads.browsers_folder),
            "eventsEnabled": True,
        }

    async def pid_of(self, kind: str) -> int:
        """Returns the id of the first process of a type, such as "browser", or 0 if there is none.

        The process that was launched may be only a wrapper script. A confined browser gives the id
        that the process has within its walls.
        """
        processes = (await self.connection.root.call("SystemInfo.getProcessInfo"))["processInfo"]
        return int(next((process["id"] for process in processes if process["type"] == kind), 0))

    async def current(self) -> Tab:
        """Returns the tab in use. It opens a blank tab if none is left."""
        if not self.tabs and self._attached:
            await self.open_tab()
        await self.changes.until(lambda: self.tabs or self.connection.closed)
        if self.connection.closed:
            raise BrowserLost
        if self.current_tab not in self.tabs:
            self.use(self.tabs[max(self.tabs)])
        return self.tabs[self.current_tab]

    @property
    def _is_full(self) -> bool:
        return 0 < self.max_tabs <= len(self.tabs)

    async def open_tab(self) -> Tab:
        """Opens a blank tab, which becomes the current one, or raises TooManyTabs."""
        if self._is_full:
            raise TooManyTabs(limit=self.max_tabs)
        made = await self.connection.root.call("Target.createTarget", url="about:blank")
        tab = await self._tab_of(made["targetId"])
        self.journal.withdraw(("opened", tab.number))
        return tab

    async def _tab_of(self, target_id: str) -> Tab:
        """Waits until the target has attached, and returns its tab."""
        await self.changes.until(lambda: self.by_target(target_id) or self.connection.closed)
        if not (tab := self.by_target(target_id)):
            raise BrowserLost
        return tab

    @contextlib.asynccontextmanager
    async def scratch_tab(self) -> AsyncIterator[str]:
        """Opens a tab for the broker's own work, hidden from callers, and yields its target id."""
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
        """Closes a tab.

        Chromium forgets a request to close that meets a new document, so it is repeated.
        """
        while not tab.closed:
            self.connection.root.post("Target.closeTarget", targetId=tab.target_id)
            await self.changes.until(lambda: tab.closed or self.connection.closed, _CLOSING_SECONDS)
            if self.connection.closed:
                raise BrowserLost

    def _ready_channel(self) -> Channel | None:
        """Returns the current tab's channel, if that tab is set up and alive."""
        tab = self.tabs.get(self.current_tab)
        is_ready = tab and tab.prepared and not (tab.crashed or self.connection.closed)
        return tab.channel if tab and is_ready else None

    def requests_of_current_tab(self) -> list[Request]:
        """Returns the current tab's requests and all workers', which may serve several tabs."""
        others = (tab for tab in self.tabs.values() if tab.number != self.current_tab)
        foreign = {frame.channel for tab in others for frame in tab.frames.values()}
        return [request for request in self.network.all() if request.channel not in foreign]

    def tab_numbers(self) -> dict[str, int]:
        """Returns the number of each tab, by its target id."""
        return {tab.target_id: number for number, tab in self.tabs.items()}

    async def find(self, number: int) -> Tab:
        if number not in self.tabs:
            raise NoSuchTab(tab=number)
        return self.tabs[number]

    def use(self, tab: Tab) -> None:
        """Makes the tab current, and brings it to the front.

        Any unreported change of address is dropped, since it was the last tab's.
        """
        self.current_tab = tab.number
        self.journal.withdraw(ADDRESS)
        tab.channel.post("Page.bringToFront")

    async def titles(self) -> dict[int, Json]:
        """Returns each tab's `title` and `url`.

        The browser answers, so a stuck page cannot block.
        """
        targets = (await self.connection.root.call("Target.getTargets"))["targetInfos"]
        by_id = {target["targetId"]: target for target in targets}
        return {n: by_id[tab.target_id] for n, tab in self.tabs.items() if tab.target_id in by_id}

    async def title_and_url(self) -> tuple[str, str]:
        """Returns the current tab's title and URL, unmasked.

        They are empty if it has just closed.
        """
        target = (await self.titles()).get(self.current_tab, {})
        return target.get("title", ""), target.get("url", "")

    def by_target(self, target_id: str) -> Tab | None:
        return next((tab for tab in self.tabs.values() if tab.target_id == target_id), None)

    def recheck_calls(self) -> None:
        """Fails the calls that a dialog, a block or a lost connection leaves unanswerable."""
        for tab in self.tabs.values():
            tab.recheck_calls()
        self.changes.notify()

    def _on_event(self, method: str, params: Json) -> None:
        """Handles the browser's own events: targets that attach or detach, and downloads."""
        match method:
            case "Target.attachedToTarget" if params["targetInfo"]["type"] == "page":
                self._attached_to(params)
            case "Target.attachedToTarget" if params["targetInfo"]["type"] == "browser":
                self.guests.add(params["sessionId"])
            case "Target.attachedToTarget" if params["targetInfo"]["type"] in WORKER_TYPES:
                self._workers.attach(self.connection.root, params)
            case "Target.detachedFromTarget" if params["sessionId"] in self.guests:
                self.guests.discard(params["sessionId"])
                # When another client leaves, Chromium resets what it had set, even over our
                # settings.
                self.connection.root.post(
                    "Browser.setDownloadBehavior", **self._download_behavior()
                )
                self.overrides.apply(self.connection.root, afresh=True)
            case "Target.detachedFromTarget":
                self._router.route(Context(self.connection.root, "", ""), method, params)
                for tab in list(self.tabs.values()):
                    if tab.channel.session_id == params["sessionId"]:
                        self._closed(tab)
            case "Browser.downloadWillBegin" if params.get("adopted"):
                self.downloads.begin(params)
            case "Browser.downloadWillBegin":
                self.downloads.begin(params)
                for tab in self.tabs.values():
                    tab.navigation.requests_lapsed()
                self._close_if_only_for_download(self.by_target(params["frameId"]))
            case "Browser.downloadProgress":
                if not self.downloads.progress(params):
                    self.connection.root.post("Browser.cancelDownload", guid=params["guid"])
        self.changes.notify()

    def _close_if_only_for_download(self, tab: Tab | None) -> None:
        """Closes a blank popup that was opened only to start a download.

        Full Chromium closes such a tab by itself, and the headless shell does not.
        """
        if tab and tab.opener_id and tab.url in ("", "about:blank") and not tab.has_content:
            tab.is_closing = True
            self.connection.root.post("Target.closeTarget", targetId=tab.target_id)

    def _attached_to(self, params: Json) -> None:
        """Takes a page that has attached as the scratch tab or a new tab, or closes it.

        The scratch tab is a hidden one for the broker's own work. "adopted" marks a target that an
        earlier broker had attached to.
        """
        target = params["targetInfo"]
        known = target["targetId"] == self._scratch_id or self.by_target(target["targetId"])
        if not known and self._scratch_id == "" and "openerId" not in target:
            self._scratch_id = target["targetId"]
            target_setup.resume(Channel(self.connection, params["sessionId"]))
        elif not known and self._is_full:
            self._close_excess_tab(params)
        elif not known:
            self._opened(params)
        elif params.get("adopted"):
            # Only a scratch tab has a second session, and the broker that wanted it has gone.
            self.connection.root.post("Target.closeTarget", targetId=target["targetId"])

    def _close_excess_tab(self, params: Json) -> None:
        """Closes a new tab that is over the session's limit, and reports that."""
        # The new tab must be resumed, because its opener is blocked for as long as it is paused.
        target_setup.resume(Channel(self.connection, params["sessionId"]))
        self.connection.root.post("Target.closeTarget", targetId=params["targetInfo"]["targetId"])
        for tab in self.tabs.values():
            tab.navigation.window_opened()
        text = f"a new tab was closed at once: the session has its limit of {self.max_tabs}"
        self.journal.add(event_pb2.EVENT_KIND_TAB_CLOSED, text)

    def _opened(self, params: Json) -> None:
        """Registers a tab. A new one becomes current, and an earlier broker's keeps its number."""
        number = self._known_numbers.pop(params["targetInfo"]["targetId"], 0)
        is_new = not number
        if is_new:
            number, self.next_tab = self.next_tab, self.next_tab + 1
        channel = Channel(self.connection, params["sessionId"])
        tab = self.tabs[number] = self._new_tab(number, channel, params)
        for other in self.tabs.values():
            other.navigation.window_opened()
        if is_new:
            self.use(tab)
        if is_new and number > 1:
            text = f"tab {number} opened, and is now in use"
            self.journal.add(event_pb2.EVENT_KIND_TAB_OPENED, text, ("opened", number), tab=number)

    def _closed(self, tab: Tab) -> None:
        """Forgets a tab that has closed, and reports it.

        If it was the current tab, its opener or else the newest tab becomes current.
        """
        del self.tabs[tab.number]
        self.storage.session.pop(tab.number, None)
        tab.close()
        if self.overrides.emulation.locale or self.overrides.emulation.timezone:
            # Locale and time zone are set per process, and end with the tab that set them first.
            self.overrides.apply(self.connection.root)
        was_never_reported = self.journal.has(("opened", tab.number))
        text = f"tab {tab.number} {'opened and closed' if was_never_reported else 'closed'}"
        if self.current_tab == tab.number and self.tabs:
            self.use(self.by_target(tab.opener_id) or self.tabs[max(self.tabs)])
            text += f"; tab {self.current_tab} is in use"
        self.journal.withdraw(("opened", tab.number))
        self.journal.add(
            event_pb2.EVENT_KIND_TAB_CLOSED,
            text,
            ("closed", tab.number),
            tab=tab.number,
            current=self.current_tab,
        )
