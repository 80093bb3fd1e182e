"""A tab follows its own CDP events, to keep its frames and its navigation up to date."""

import asyncio
from functools import partial
from typing import Any

from ...cdp.connection import Channel, Json
from ...errors import BrokerError, BrowserLost, DialogOpen, PageChanged, TabClosed, TabCrashed
from ...errors.policy import WriteHeld
from .. import target_setup
from ..change_notifier import ChangeNotifier
from ..network.request_log import Network
from ..network.withheld_writes import WithheldWrites
from ..renderer_calls import Calls
from ..sources.places import Context
from .address_reporter import AddressReporter
from .dialogs import Dialogs
from .document_guard import DocumentGuard
from .event_router import EventRouter
from .frame import Frame
from .instrumentation import Instrumentation
from .navigation import Navigation
from .page_tools import PageTools
from .traced_page import TracedPage
from .workers import WORKER_TYPES, Workers
from .world import WorldInstaller

# These requests hold up what a page shows, and payloads/main_world/causes.js cannot see them.
_BLOCKING_TYPES = frozenset({"script", "stylesheet"})


class Tab:
    def __init__(
        self,
        number: int,
        channel: Channel,
        attached: Json,
        *,
        instrumentation: Instrumentation,
        router: EventRouter,
        workers: Workers,
        worlds: WorldInstaller,
        network: Network,
        writes: WithheldWrites,
        dialogs: Dialogs,
        guard: DocumentGuard,
        reporter: AddressReporter,
        changes: ChangeNotifier,
    ) -> None:
        """Sets up the target that `attached`, a `Target.attachedToTarget` event, describes.

        `instrumentation` puts our scripts and the emulation on it, and `worlds` installs our
        isolated world. `router` passes its events to the rest of the session. `guard` closes it if
        the policy forbids its document, and `reporter` reports each new address.
        """
        target = attached["targetInfo"]
        self.number = number
        self.channel = channel
        self.target_id: str = target["targetId"]
        self.opener_id: str = target.get("openerId", "")
        self.navigation = Navigation(target["url"])
        self._instrumentation = instrumentation
        self._router = router
        self._workers = workers
        self._worlds = worlds
        self._network = network
        self._writes = writes
        self._dialogs = dialogs
        self._guard = guard
        self._reporter = reporter
        self._changes = changes
        self.calls = Calls(self.obstacle)
        # Chromium holds back calls to a document while its successor is being fetched.
        self._document_calls = Calls(
            lambda: self.obstacle() or (PageChanged() if self.navigation.is_pending else None)
        )
        self.frames: dict[str, Frame] = {}
        self.main = self.frame(self.target_id, channel)
        self.closed = self.crashed = False
        self.is_closing = False
        # Whether a command gave up on it while it may have been busy.
        self.may_be_stuck = False
        # Whether a snapshot has found anything in it, as in a blank popup that its opener writes.
        self.has_content = False
        self.file_chooser: tuple[Channel, Json] | None = None
        self.drag_data: Json | None = None
        self.tools = PageTools()
        self.traced = TracedPage()
        # This has the debugger's account of each script, by session and id. It is None unless a
        # caller is collecting them.
        self.scripts: dict[tuple[str, str], Json] | None = None
        self.prepared = False
        # This is the call frame in which the debugger last stopped.
        self.paused_in: Json | None = None
        channel.listen(partial(self._on_event, channel))
        instrumentation.prepare_tab(channel, attached).add_done_callback(self._on_prepared)
        target_setup.resume(channel)
        guard.check(self.target_id, self.url)

    @property
    def url(self) -> str:
        return self.navigation.url

    def obstacle(self) -> BrokerError | None:
        """Returns the error that keeps the tab from answering calls now, if there is one."""
        if self.channel.connection.closed:
            return BrowserLost()
        if self.closed or self._guard.has_blocked(self.target_id):
            return TabClosed()
        if dialog := self._dialogs.first:
            return DialogOpen(dialog=dialog)
        if held := self._writes.blocking(self.target_id):
            return WriteHeld(id=held.shown.id)
        return TabCrashed() if self.crashed else None

    async def catch_up(self, saved_url: str, saved_posted: bool) -> None:
        """Restores the URL of a tab that an earlier broker attached to, and whether a POST gave it.

        The arguments are what that broker last saved.
        """
        history = await self.channel.call("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"]]
        url, transition = entry["url"], entry["transitionType"]
        # History does not record the method. A form submission is taken for a POST if its URL is
        # not the saved one, since the saved URL is the last that came from a GET.
        by_form = transition == "form_submit" and saved_url not in ("", url)
        posted = by_form or (saved_posted and transition in ("form_submit", "reload"))
        self.navigation.found_at(url, saved_url if posted else url, posted)

    def context_of(self, channel: Channel) -> Context:
        """Returns the frame and page that a channel's scripts run in, for fetching source maps."""
        frames = (frame.id for frame in self.frames.values() if frame.channel is channel)
        return Context(channel, next(frames, self.main.id), self.url)

    def note_pointer(self, event: Json) -> None:
        """Passes a mouse event to the video recorder, if one is running."""
        self._router.pointer_sent(event)

    def before_opening(self, url: str) -> None:
        """Prepares for the broker to navigate to `url`, which matters if that is a local file."""
        self._instrumentation.before_opening(self.main.id, url)

    def recheck_calls(self) -> None:
        """Fails the waiting calls that the tab can no longer answer."""
        self.calls.recheck()
        self._document_calls.recheck()

    async def arrived(self) -> None:
        """Waits until no next document is being fetched."""
        await self._changes.until(lambda: not self.navigation.is_pending or self.obstacle())

    def send(self, method: str, **params: Any) -> asyncio.Future[Json]:
        """Makes a CDP call to the tab, which fails at once if `obstacle` gives an error."""
        return self.calls.send(self.channel, method, **params)

    def frame(self, frame_id: str, channel: Channel) -> Frame:
        """Returns the frame with this id, and makes it if it is new.

        `channel` is where to look for a frame that is not known to be elsewhere.
        """
        if frame_id not in self.frames:
            is_owned = frame_id != self.target_id or bool(self.opener_id)
            calls = self._document_calls
            self.frames[frame_id] = Frame(
                frame_id, channel, calls, self._worlds, self._router.error_overlay_shown, is_owned
            )
        return self.frames[frame_id]

    def _on_prepared(self, _: object) -> None:
        """Emulates the screen, now that the renderer has answered, and marks the tab as ready."""
        if not self.closed:
            self._instrumentation.emulate_screen(self.channel)
        self.prepared = True
        self._changes.notify()

    def close(self) -> None:
        """Marks a tab that has gone as closed, fails its calls, and forgets its CDP sessions."""
        self.closed = True
        self._writes.on_tab_closed(self.target_id)
        self._dialogs.page_gone(self.number)
        self.recheck_calls()
        for channel in {self.channel, *(frame.channel for frame in self.frames.values())}:
            channel.connection.forget(channel.session_id)
            self._instrumentation.forget(channel)

    def _on_event(self, channel: Channel, method: str, params: Json) -> None:
        """Updates the tab from an event of its own or of a frame's, and then routes the event."""
        domain, _, name = method.partition(".")
        if domain == "Network":
            self._on_network(channel, name, params)
        elif domain == "Page":
            self._on_page(channel, name, params)
        else:
            self._on_other(channel, method, params)
        context = self.context_of(channel)
        self._router.route_from_tab(self.number, self.main.id, context, method, params)
        self._changes.notify()

    def _on_network(self, channel: Channel, name: str, params: Json) -> None:
        """Logs a Network event, and tracks the next document and the scripts and sheets loading."""
        navigation, request_id = self.navigation, params.get("requestId", "")
        is_page = request_id == navigation.pending_request
        request = self._network.on_event(channel, name, params, self.url, is_page)
        match name:
            case "requestWillBeSent" if request:
                self._writes.on_request_began(request)
                if request.type == "document" and params.get("frameId") == self.main.id:
                    navigation.fetch_began(request_id)
                    self.recheck_calls()
                # A worker's script has no loader id. It is skipped, since only the worker hears it
                # end.
                elif request.type in _BLOCKING_TYPES and params["loaderId"]:
                    navigation.load_began(request_id)
            case "loadingFinished":
                navigation.load_ended(request_id)
            case "loadingFailed":
                self._writes.on_request_failed(request_id)
                navigation.load_ended(request_id)
                # After any other failure, an error page is still to come.
                if is_page and params["errorText"] == "net::ERR_ABORTED":
                    navigation.aborted()

    def _on_page(self, channel: Channel, name: str, params: Json) -> None:
        """Tracks navigations, frames, dialogs and file choosers from a Page event."""
        navigation = self.navigation
        is_main = params.get("frameId") == self.main.id
        match name:
            case "frameRequestedNavigation" if params["disposition"] != "currentTab":
                navigation.window_requested()
            case "frameRequestedNavigation" if is_main:
                navigation.requested()
            case "windowOpen":
                navigation.window_requested()
            case "frameRequestedNavigation" | "frameStartedLoading":
                self.frame(params["frameId"], channel).loading = name == "frameStartedLoading"
                if not is_main:
                    navigation.load_began(params["frameId"])
            case "frameStoppedLoading":
                navigation.load_ended(params["frameId"])
                if frame := self.frames.get(params["frameId"]):
                    frame.loading = False
                if is_main:
                    navigation.stopped_loading()
            case "frameNavigated":
                self._frame_navigated(channel, params["frame"])
                if params.get("type") == "BackForwardCacheRestore":
                    self._instrumentation.hook_open_documents(channel)
            case "domContentEventFired" if channel is self.channel:
                navigation.parsed()
            case "navigatedWithinDocument" if is_main:
                if params["url"] != self.url:
                    self._reporter.moved_within_document(self.number, params["url"])
                navigation.moved(params["url"])
            case "frameDetached" if params["reason"] == "remove":
                self.frames.pop(params["frameId"], None)
                self.tools.forget(params["frameId"])
                navigation.load_ended(params["frameId"])
            case "javascriptDialogOpening":
                self._dialogs.opened(self.number, channel, params)
            case "javascriptDialogClosed":
                self._dialogs.closed(self.number, params["result"])
            case "downloadWillBegin" | "downloadProgress" if self._instrumentation.is_attached:
                navigation.requests_lapsed()
            case "fileChooserOpened":
                self.file_chooser = channel, params

    def _on_other(self, channel: Channel, method: str, params: Json) -> None:
        """Tracks workers, out-of-process frames, crashes, pauses, drags and the page's tools."""
        match method:
            case "Debugger.scriptParsed" if self.scripts is not None:
                self.scripts[channel.session_id, params["scriptId"]] = params
            case _ if method.startswith("WebMCP."):
                self.tools.on_event(channel, method, params)
            case "Runtime.executionContextCreated":
                context = params["context"]
                frame = self.frames.get(context.get("auxData", {}).get("frameId"))
                if frame and context["name"] == frame.world_name:
                    frame.context = context
            case "Debugger.paused":
                self.paused_in = params["callFrames"][0]
            case "Input.dragIntercepted":
                self.drag_data = params["data"]
            case "Target.attachedToTarget" if params["targetInfo"]["type"] in WORKER_TYPES:
                self._workers.attach(channel, params)
            case "Target.attachedToTarget":
                # Any other target is a frame in another process, which has a CDP session of its
                # own.
                remote = Channel(channel.connection, params["sessionId"])
                frame = self.frame(params["targetInfo"]["targetId"], remote)
                frame.channel = remote
                frame.was_replaced |= frame.was_viewed
                frame.forget_world()
                remote.listen(partial(self._on_event, remote))
                self._instrumentation.prepare_frame(remote, params)
                target_setup.resume(remote)
            case "Target.detachedFromTarget":
                for frame in list(self.frames.values()):
                    if frame.channel.session_id == params["sessionId"]:
                        del self.frames[frame.id]
                        self.navigation.load_ended(frame.id)
            case "Inspector.targetCrashed" if channel is self.channel:
                self.crashed = True
                self._dialogs.page_gone(self.number)
                self.main.forget_world()
                self.recheck_calls()
            case "Inspector.targetCrashed":
                for frame in self.frames.values():
                    frame.failed |= frame.channel is channel
            case "Inspector.targetReloadedAfterCrash" if channel is self.channel:
                self.crashed = False

    def _frame_navigated(self, channel: Channel, description: Json) -> None:
        """Checks a frame's new document against the policy, and drops the old one's state."""
        self._guard.check(self.target_id, description["url"])
        is_top = "parentId" not in description and channel is self.channel
        self.tools.forget(None if is_top else description["id"])
        self.frame(description["id"], channel).navigated(channel, description)
        if description["id"] == self.main.id:
            self._committed(description)

    def _committed(self, description: Json) -> None:
        """Records and reports the main frame's new document."""
        url = description.get("unreachableUrl") or (
            description["url"] + description.get("urlFragment", "")
        )
        request = self._network.latest(description["loaderId"])
        self.navigation.committed(url, posted=bool(request and request.method != "GET"))
        self.crashed = False
        self.frames = {self.main.id: self.main}
        self._router.document_committed(self.channel)
        self._guard.check_address_bar(self.target_id)
        self._reporter.navigated(
            self.number, url, request.status if request else 0, self.main.failed
        )
