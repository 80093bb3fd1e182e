"""A tab: its frames, and how far its page has loaded."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from browserd.v1 import event_pb2

from ...cdp.connection import Channel, Json
from ...errors import BrokerError, BrowserLost, DialogOpen, PageChanged, TabClosed, TabCrashed
from .. import target_setup
from ..browser_state import BrowserState, Dialog
from ..renderer_calls import Calls
from ..reporting.grammar import inline
from ..sources.places import Context
from . import workers
from .frame import Frame
from .page_tools import PageTools

# The journal key of the latest change of address.
ADDRESS = "address"
# Requests that hold up what a page shows, and that payloads/main_world/causes.js cannot see.
_BLOCKING = frozenset({"script", "stylesheet"})


class Tab:
    def __init__(
        self,
        number: int,
        channel: Channel,
        attached: Json,
        shared: BrowserState,
        on_dialog: Callable[[], None],
    ) -> None:
        target = attached["targetInfo"]
        self.number = number
        self.channel = channel
        self.target_id: str = target["targetId"]
        self.opener_id: str = target.get("openerId", "")
        self.url: str = target["url"]
        # Where the tab can be opened again by GET: not `url` if a form's POST gave this page.
        self.safe_url = self.url
        self.posted = False
        self._shared = shared
        self._on_dialog = on_dialog
        self.calls = Calls(self.obstacle)
        # Chromium holds back calls to a document while its successor is being fetched.
        self._document_calls = Calls(
            lambda: self.obstacle() or (PageChanged() if self.navigation else None)
        )
        self.frames: dict[str, Frame] = {}
        self.main = self.frame(self.target_id, channel)
        self.closed = self.crashed = False
        self.is_closing = False
        # Whether a command gave up on it while it may have been busy.
        self.may_be_stuck = False
        # Whether a snapshot has found anything in it, as in a blank popup that its opener writes.
        self.has_content = False
        # It has shown a document that it must not, and is being closed.
        self._forbidden = False
        # The request for the next document, while it is being fetched.
        self.navigation = ""
        # When a navigation, or a window, was asked for that has not begun yet.
        self.asked_at = time.monotonic() if not self.url else 0.0
        self.window_asked_at = 0.0
        self.parsed = True
        self.documents = 0
        self.blocking: dict[str, float] = {}
        self.frames_loading: dict[str, float] = {}
        self.file_chooser: tuple[Channel, Json] | None = None
        self.drag_data: Json | None = None
        self.tools = PageTools()
        # While someone wants them: what the debugger says of each script, by session and id.
        self.scripts: dict[tuple[str, str], Json] | None = None
        self.prepared = False
        # The call frame in which the debugger last stopped.
        self.paused_in: Json | None = None
        self._hook = target_setup.hook_script(
            shared.hook_name, shared.overrides.is_headless, shared.passkeys.is_on
        )
        recording = self._prepare(channel, attached)
        if not (attached.get("adopted") or self.opener_id):
            target_setup.preload_api(channel)
        hooked = target_setup.first_document(channel, self._hook)
        ready = [recording, hooked, *shared.passkeys.equip(channel)]
        asyncio.gather(*ready, return_exceptions=True).add_done_callback(self._emulate)
        target_setup.resume(channel)
        self._vet(self.url)

    def obstacle(self) -> BrokerError | None:
        if self.channel.connection.closed:
            return BrowserLost()
        if self.closed or self._forbidden:
            return TabClosed()
        if dialog := self._shared.dialog:
            return DialogOpen(dialog=dialog)
        return TabCrashed() if self.crashed else None

    async def catch_up(self, saved_url: str, saved_posted: bool) -> None:
        """For a tab that an earlier broker attached to, given what that one last saved of it."""
        history = await self.channel.call("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"]]
        self.url, self.asked_at = entry["url"], 0
        by_form = entry["transitionType"] == "form_submit" and saved_url not in ("", self.url)
        self.posted = by_form or (
            saved_posted and entry["transitionType"] in ("form_submit", "reload")
        )
        self.safe_url = saved_url if self.posted else self.url

    def _vet(self, url: str) -> None:
        """A backstop: `goto` refuses these, and Chromium keeps web pages from opening them."""
        if self._forbidden or not self._shared.policy.forbids_document(url):
            return
        self._forbidden = True
        self.recheck_calls()
        self.channel.connection.root.post("Target.closeTarget", targetId=self.target_id)
        text = f"a shared broker shows no {url.partition(':')[0]}: page, so its tab is closed"
        self._shared.journal.add(event_pb2.EVENT_KIND_HINT, text)

    def _vet_address(self) -> None:
        """Only the address bar's URL tells a page's source from the page."""

        def vet(reply: asyncio.Future[Json]) -> None:
            if not reply.cancelled() and not reply.exception():
                self._vet(reply.result()["targetInfo"]["url"])

        root = self.channel.connection.root
        root.call("Target.getTargetInfo", targetId=self.target_id).add_done_callback(vet)

    def context_of(self, channel: Channel) -> Context:
        frames = (frame.id for frame in self.frames.values() if frame.channel is channel)
        return Context(channel, next(frames, self.main.id), self.url)

    def note_pointer(self, event: Json) -> None:
        if recorder := self._shared.screen.recorder:
            recorder.pointer(event)

    def before_opening(self, url: str) -> None:
        self._shared.overrides.before_opening(self.main.id, url)

    def recheck_calls(self) -> None:
        self.calls.recheck()
        self._document_calls.recheck()

    async def arrived(self) -> None:
        """Waits until no next document is being fetched."""
        await self._shared.until(lambda: not self.navigation or self.obstacle())

    def send(self, method: str, **params: Any) -> asyncio.Future[Json]:
        return self.calls.send(self.channel, method, **params)

    def frame(self, frame_id: str, channel: Channel) -> Frame:
        """`channel` is where to look for a frame that is not known to be elsewhere."""
        if frame_id not in self.frames:
            is_owned = frame_id != self.target_id or bool(self.opener_id)
            calls = self._document_calls
            self.frames[frame_id] = Frame(frame_id, channel, calls, self._shared, is_owned)
        return self.frames[frame_id]

    def _prepare(self, channel: Channel, attached: Json) -> asyncio.Future[Json]:
        channel.listen(partial(self._on_event, channel))
        if attached.get("adopted"):
            target_setup.unpause(channel)
            # It then tells of the page's tools again.
            channel.post("WebMCP.disable")
        recording = target_setup.instrument(channel, self._hook)
        if self._shared.is_attached:
            target_setup.hook_open_documents(channel, self._hook)
        # A session that an earlier broker set up has them already, and would run them twice.
        for source in () if attached.get("adopted") else self._shared.init_scripts:
            channel.post("Page.addScriptToEvaluateOnNewDocument", source=source)
        self._shared.overrides.adopt(channel)
        return recording

    def _emulate(self, _: object) -> None:
        if not self.closed:
            self._shared.overrides.adopt_screen(self.channel)
        self.prepared = True
        self._shared.notify()

    def close(self) -> None:
        self.closed = True
        self._shared.dialogs.pop(self.number, None)
        self._shared.passkeys.forget_tab(self.channel)
        self.recheck_calls()
        for channel in {self.channel, *(frame.channel for frame in self.frames.values())}:
            channel.connection.forget(channel.session_id)
            self._shared.overrides.forget(channel.session_id)

    def _on_event(self, channel: Channel, method: str, params: Json) -> None:
        domain, _, name = method.partition(".")
        if domain == "Network":
            self._on_network(channel, name, params)
        elif domain == "DOMStorage":
            self._shared.storage.changed(self.number, name, params)
        elif domain == "Page":
            self._on_page(channel, name, params)
        elif method == "Fetch.requestPaused" and params["frameId"] == self.main.id:
            self._on_main_frame_request(channel, params)
        else:
            self._on_other(channel, method, params)
        self._shared.overrides.local_files.note_event(self.url, method, params)
        self._shared.notify()

    def _on_main_frame_request(self, channel: Channel, paused: Json) -> None:
        overrides = self._shared.overrides
        if paused["resourceType"] == "Document" and self._shared.current_tab == self.number:
            overrides.bind_headers(paused["request"]["url"])
        overrides.answer(channel, paused, is_main_frame=True)

    def _on_network(self, channel: Channel, name: str, params: Json) -> None:
        request_id = params.get("requestId", "")
        is_page = request_id == self.navigation
        request = self._shared.network.on_event(channel, name, params, self.url, is_page)
        match name:
            case "requestWillBeSent" if request:
                if request.type == "document" and params.get("frameId") == self.main.id:
                    self.navigation, self.asked_at = request_id, 0
                    self.recheck_calls()
                # A worker's script has no loader, and its end is told to the worker.
                elif request.type in _BLOCKING and params["loaderId"]:
                    self.blocking[request_id] = time.monotonic()
            case "loadingFinished":
                self.blocking.pop(request_id, None)
            case "loadingFailed":
                self.blocking.pop(request_id, None)
                # After any other failure, an error page is still to come.
                if is_page and params["errorText"] == "net::ERR_ABORTED":
                    self.navigation = ""

    def _on_page(self, channel: Channel, name: str, params: Json) -> None:
        shared = self._shared
        is_main = params.get("frameId") == self.main.id
        match name:
            case "frameRequestedNavigation" if params["disposition"] != "currentTab":
                self.window_asked_at = time.monotonic()
            case "frameRequestedNavigation" if is_main:
                self.asked_at = time.monotonic()
            case "windowOpen":
                self.window_asked_at = time.monotonic()
            case "frameRequestedNavigation" | "frameStartedLoading":
                self.frame(params["frameId"], channel).loading = name == "frameStartedLoading"
                if not is_main:
                    self.frames_loading[params["frameId"]] = time.monotonic()
            case "frameStoppedLoading":
                self.frames_loading.pop(params["frameId"], None)
                if frame := self.frames.get(params["frameId"]):
                    frame.loading = False
                if is_main:
                    self.navigation, self.parsed = "", True
            case "frameNavigated":
                self._vet(url := params["frame"]["url"])
                self.tools.forget(
                    None
                    if "parentId" not in params["frame"] and channel is self.channel
                    else params["frame"]["id"]
                )
                shared.overrides.local_files.note_frame(
                    params["frame"]["id"], url, params["frame"]["mimeType"]
                )
                self.frame(params["frame"]["id"], channel).navigated(channel, params["frame"])
                if params["frame"]["id"] == self.main.id:
                    self._committed(params["frame"])
                if params.get("type") == "BackForwardCacheRestore":
                    target_setup.hook_open_documents(channel, self._hook)
            case "domContentEventFired" if channel is self.channel:
                self.parsed = True
            case "navigatedWithinDocument" if is_main:
                self._moved(params["url"])
            case "frameDetached" if params["reason"] == "remove":
                self.frames.pop(params["frameId"], None)
                self.tools.forget(params["frameId"])
                self.frames_loading.pop(params["frameId"], None)
            case "javascriptDialogOpening":
                message = shared.secrets.mask(params["message"])
                facts = params["type"], message, params.get("defaultPrompt", "")
                shared.dialogs[self.number] = Dialog(channel, self.number, *facts)
                self._on_dialog()
            case "javascriptDialogClosed":
                shared.dialog_closed(self.number, params["result"])
            case "downloadWillBegin" | "downloadProgress" if shared.is_attached:
                self.asked_at = self.window_asked_at = 0
                shared.downloads.note_elsewhere(params)
            case "screencastFrame":
                shared.screen.on_frame(channel, params)
            case "fileChooserOpened":
                self.file_chooser = channel, params

    def _on_other(self, channel: Channel, method: str, params: Json) -> None:
        self._shared.on_event(self.context_of(channel), method, params)
        match method:
            case "Debugger.scriptParsed" if self.scripts is not None:
                self.scripts[channel.session_id, params["scriptId"]] = params
            case _ if method.startswith("WebMCP."):
                self.tools.on_event(channel, method, params)
            case "Runtime.executionContextCreated":
                context = params["context"]
                frame = self.frames.get(context.get("auxData", {}).get("frameId"))
                if frame and context["name"] == frame.world_name:
                    frame.unique_context_id = context["uniqueId"]
            case "Debugger.paused":
                self.paused_in = params["callFrames"][0]
            case "Input.dragIntercepted":
                self.drag_data = params["data"]
            case "Target.attachedToTarget" if params["targetInfo"]["type"] in workers.KINDS:
                workers.attach(channel, params, self._shared)
            case "Target.attachedToTarget":
                remote = Channel(channel.connection, params["sessionId"])
                frame = self.frame(params["targetInfo"]["targetId"], remote)
                frame.channel = remote
                frame.was_replaced |= frame.was_viewed
                frame.forget_world()
                self._prepare(remote, params)
                target_setup.resume(remote)
            case "Target.detachedFromTarget":
                for frame in list(self.frames.values()):
                    if frame.channel.session_id == params["sessionId"]:
                        del self.frames[frame.id]
                        self.frames_loading.pop(frame.id, None)
            case "Inspector.targetCrashed" if channel is self.channel:
                self.crashed = True
                self._shared.dialogs.pop(self.number, None)
                self.main.forget_world()
                self.recheck_calls()
            case "Inspector.targetCrashed":
                for frame in self.frames.values():
                    frame.failed |= frame.channel is channel
            case "Inspector.targetReloadedAfterCrash" if channel is self.channel:
                self.crashed = False

    def _committed(self, description: Json) -> None:
        shared = self._shared
        self.url = description.get("unreachableUrl") or (
            description["url"] + description.get("urlFragment", "")
        )
        self.navigation, self.asked_at, self.parsed, self.crashed = "", 0, False, False
        self.documents += 1
        shared.screen.on_navigation(self.channel)
        if shared.policy.is_remote:
            self._vet_address()
        self.frames = {self.main.id: self.main}
        self.blocking.clear()
        self.frames_loading.clear()
        request = shared.network.latest(description["loaderId"])
        self.posted = bool(request and request.method != "GET")
        self.safe_url = self.safe_url if self.posted else self.url
        if shared.current_tab != self.number:
            return
        facts = {"status": request.status} if request and request.status else {}
        outcome = facts.get("status", "failed" if self.main.failed else "")
        where = inline(shared.secrets.mask(self.url))
        text = f"navigated: {outcome} {where}" if outcome else f"navigated: {where}"
        shared.journal.add(event_pb2.EVENT_KIND_NAVIGATED, text, ADDRESS, url=self.url, **facts)

    def _moved(self, url: str) -> None:
        shared = self._shared
        changed, self.url, self.asked_at = url != self.url, url, 0
        self.safe_url = self.safe_url if self.posted else url
        # A page that has only just loaded gives its address in its snapshot.
        loaded = event_pb2.EVENT_KIND_NAVIGATED in shared.journal.kinds()
        if changed and shared.current_tab == self.number and not loaded:
            text = f"url: {inline(shared.secrets.mask(url))}"
            shared.journal.add(event_pb2.EVENT_KIND_URL_CHANGED, text, ADDRESS, url=url)
