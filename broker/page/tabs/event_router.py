"""Hands the CDP events of tabs, frames and workers to the parts of the session that want them."""

from collections.abc import Callable

from browserd.v1 import event_pb2

from ...cdp.connection import Channel, Json
from ..clipboard_cache import ClipboardCache
from ..live_view import Screen
from ..network import permissions
from ..network.overrides import Overrides
from ..network.request_log import Network
from ..reporting.journal import Journal
from ..sources.console import Console
from ..sources.places import Context
from ..storage.downloads import Downloads
from ..storage.passkeys import Passkeys
from ..storage.web_storage import Storage
from ..target_setup import DISCARD_MICROTASKS, NOTICES

_UNPROMPTED = "unprompted "


class EventRouter:
    def __init__(
        self,
        *,
        journal: Journal,
        console: Console,
        network: Network,
        overrides: Overrides,
        storage: Storage,
        passkeys: Passkeys,
        downloads: Downloads,
        clipboard: ClipboardCache,
        screen: Screen,
        is_attached: bool,
        is_current: Callable[[int], bool],
    ) -> None:
        self._journal = journal
        self._console = console
        self._network = network
        self._overrides = overrides
        self._storage = storage
        self._passkeys = passkeys
        self._downloads = downloads
        self._clipboard = clipboard
        self._screen = screen
        self._is_attached = is_attached
        self._is_current = is_current

    def route(self, context: Context, method: str, params: Json) -> None:
        """Routes the events that mean the same whether a tab, a frame or a worker sends them."""
        channel = context.channel
        match method:
            case "Runtime.consoleAPICalled":
                self._console.logged(params, context)
            case "Runtime.exceptionThrown":
                self._console.threw(params, context)
            case "Runtime.bindingCalled" if params["name"] == NOTICES:
                self._on_notice(channel, params["payload"])
            case "Log.entryAdded":
                self._console.browser_logged(params["entry"])
            case "Fetch.requestPaused":
                self._overrides.answer(channel, params)
            case "Fetch.authRequired":
                self._overrides.authenticate(channel, params)
            case _ if method.startswith("WebAuthn.credential"):
                self._passkeys.on_event(channel, params)
            case "Target.detachedFromTarget":
                channel.connection.forget(params["sessionId"])
                self._overrides.forget(params["sessionId"])

    def route_from_tab(
        self, tab: int, main_frame_id: str, context: Context, method: str, params: Json
    ) -> None:
        """Routes the events that only a tab and its frames send, and passes others to `route`."""
        domain, _, name = method.partition(".")
        match method:
            case _ if domain == "DOMStorage":
                self._storage.changed(tab, name, params)
            case "Page.screencastFrame":
                self._screen.on_frame(context.channel, params)
            case "Page.frameNavigated":
                frame = params["frame"]
                self._overrides.local_files.note_frame(frame["id"], frame["url"], frame["mimeType"])
            case "Page.downloadWillBegin" | "Page.downloadProgress" if self._is_attached:
                self._downloads.note_elsewhere(params)
            case "Fetch.requestPaused" if params["frameId"] == main_frame_id:
                if params["resourceType"] == "Document" and self._is_current(tab):
                    self._overrides.bind_headers(params["request"]["url"])
                self._overrides.answer(context.channel, params, is_main_frame=True)
            case _:
                self.route(context, method, params)
        self._overrides.local_files.note_event(context.page_url, method, params)

    def document_committed(self, channel: Channel) -> None:
        """Tells the live view that a tab has a new document."""
        self._screen.on_navigation(channel)

    def error_overlay_shown(self, text: str) -> None:
        self._console.overlay_shown(text)

    def pointer_sent(self, event: Json) -> None:
        """Passes a mouse event to the video recorder, if one is running."""
        if recorder := self._screen.recorder:
            recorder.pointer(event)

    def _on_notice(self, channel: Channel, notice: str) -> None:
        """Handles what our scripts in a page report, such as a copy or a request for a passkey."""
        if notice == DISCARD_MICROTASKS:
            channel.post("Runtime.terminateExecution")
        elif notice.startswith(_UNPROMPTED):
            self._network.expect_unprompted(notice.removeprefix(_UNPROMPTED))
        elif notice in ("copied", "maybe copied"):
            self._clipboard.page_copied(is_certain=notice == "copied")
        elif notice == "passkey":
            outcome = (
                "was refused; a session that is started with --passkeys can make and use them"
                if self._overrides.is_headless
                else "is waiting for a person to answer the browser's prompt"
            )
            self._journal.add(
                event_pb2.EVENT_KIND_HINT, f"the page asked for a passkey, and {outcome}"
            )
        else:
            permissions.report(self._journal, self._overrides.emulation, notice[:100].split())
