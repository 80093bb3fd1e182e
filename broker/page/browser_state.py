"""What all the tabs of one browser have in common."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from browserd.v1 import event_pb2

from ..cdp.connection import Channel, Json
from ..policy import Policy
from .live_view import Screen
from .network import permissions
from .network.overrides import Overrides
from .network.request_log import Network
from .reporting.grammar import quoted
from .reporting.journal import Journal
from .reporting.persons_text import PersonsText
from .reporting.secrets import Secrets
from .reporting.trace import Trace
from .sources.console import Console
from .sources.places import Context, Sources
from .storage.downloads import Downloads
from .storage.passkeys import Passkeys
from .storage.uploads import Staging
from .storage.web_storage import Storage
from .target_setup import NOTICES


@dataclass
class Dialog:
    channel: Channel
    tab: int
    type: str
    message: str
    default: str
    # Whether a caller has sent its answer.
    answered: bool = False

    def __str__(self) -> str:
        if self.type == "beforeunload":
            return 'beforeunload "Leave this page? Changes may not be saved."'
        return f"{self.type} {quoted(self.message, 400)}"


@dataclass
class Clipboard:
    """What is known of the browser's."""

    text: str = ""
    # Whether a page may have changed it since `text` was read, and whether one surely has.
    is_stale: bool = False
    was_copied_to: bool = False


class BrowserState:
    def __init__(
        self,
        hook_name: str,
        viewport: tuple[int, int] | None,
        policy: Policy,
        downloads: Path,
        held: Path,
        uploads: Path,
        trace: Path,
        next_number: int,
    ) -> None:
        # The event name by which the two worlds of a document talk. Pages must not learn it.
        self.hook_name = hook_name
        self.policy = policy
        self.next_number = next_number
        self.secrets = Secrets()
        self.journal = Journal(self.secrets)
        self.network = Network(self.journal)
        self.overrides = Overrides(viewport, self.network, self.journal)
        self.sources = Sources(self.network)
        self.console = Console(self.journal, self.sources)
        self.downloads = Downloads(downloads, held, policy, self.journal)
        self.uploads = Staging(uploads)
        self.storage = Storage()
        self.passkeys = Passkeys()
        self.init_scripts: tuple[str, ...] = ()
        # Whether the browser is somebody else's, and whether it can open this machine's paths.
        self.is_attached = False
        self.sees_our_files = True
        self.trace = Trace(trace, self.journal, self.secrets)
        self.persons_text = PersonsText()
        self.screen = Screen()
        self.clipboard = Clipboard()
        # By tab. One tab's dialog stops every tab in its process, so it is the session's state.
        self.dialogs: dict[int, Dialog] = {}
        self.current_tab = 0
        # The CDP sessions of Playwright and the like.
        self.guests: set[str] = set()
        self._changed = asyncio.Event()

    @property
    def dialog(self) -> Dialog | None:
        return next(iter(self.dialogs.values()), None)

    def dialog_closed(self, tab: int, accepted: bool) -> None:
        dialog = self.dialogs.pop(tab, None)
        if dialog and not dialog.answered and self.guests:
            text = f"{dialog} was {'accepted' if accepted else 'dismissed'} by a script"
            facts = {"type": dialog.type, "message": dialog.message[:2000]}
            self.journal.add(event_pb2.EVENT_KIND_DIALOG_ANSWERED, text, None, **facts)

    def on_event(self, context: Context, method: str, params: Json) -> None:
        """The events that mean the same from a tab, a frame or a worker."""
        channel = context.channel
        match method:
            case "Runtime.consoleAPICalled":
                self.console.logged(params, context)
            case "Runtime.exceptionThrown":
                self.console.threw(params, context)
            case "Runtime.bindingCalled" if params["name"] == NOTICES:
                self._noticed(params["payload"])
            case "Log.entryAdded":
                self.console.told(params["entry"])
            case "Fetch.requestPaused":
                self.overrides.answer(channel, params)
            case "Fetch.authRequired":
                self.overrides.authenticate(channel, params)
            case _ if method.startswith("WebAuthn.credential"):
                self.passkeys.on_event(channel, params)
            case "Target.detachedFromTarget":
                channel.connection.forget(params["sessionId"])
                self.overrides.forget(params["sessionId"])

    def _noticed(self, notice: str) -> None:
        if notice in ("copied", "maybe copied"):
            self.clipboard.is_stale = True
            self.clipboard.was_copied_to |= notice == "copied"
        elif notice == "passkey":
            outcome = (
                "was refused; a session that is started with --passkeys can make and use them"
                if self.overrides.is_headless
                else "is waiting for a person to answer the browser's prompt"
            )
            self.journal.add(
                event_pb2.EVENT_KIND_HINT, f"the page asked for a passkey, and {outcome}"
            )
        else:
            permissions.report(self.journal, self.overrides.emulation, notice[:100].split())

    def notify(self) -> None:
        """Has every `until` look again."""
        self._changed.set()
        self._changed.clear()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        if not condition():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not condition():
                        await self._changed.wait()
        return bool(condition())
