"""Tracks the open JavaScript dialogs. One tab's dialog stops every tab in its process."""

from collections.abc import Callable
from dataclasses import dataclass, field

from browserd.v1 import event_pb2

from ...cdp.connection import Channel, Json
from ..control_state import new_prompt_id
from ..reporting.grammar import quoted
from ..reporting.journal import Journal
from ..reporting.secrets import Secrets


@dataclass
class Dialog:
    channel: Channel
    tab: int
    type: str
    message: str
    default: str
    # Whether a caller has sent its answer.
    answered: bool = False
    prompt_id: str = field(default_factory=new_prompt_id)

    def __str__(self) -> str:
        if self.type == "beforeunload":
            return 'beforeunload "Leave this page? Changes may not be saved."'
        return f"{self.type} {quoted(self.message, 400)}"


class Dialogs:
    def __init__(
        self,
        journal: Journal,
        secrets: Secrets,
        has_guests: Callable[[], bool],
        on_open: Callable[[], None],
    ) -> None:
        """`has_guests` says whether another CDP client is connected, which may answer a dialog."""
        self._journal = journal
        self._secrets = secrets
        self._has_guests = has_guests
        self._on_open = on_open
        self.by_tab: dict[int, Dialog] = {}

    @property
    def first(self) -> Dialog | None:
        """The dialog that has been open for longest."""
        return next(iter(self.by_tab.values()), None)

    def opened(self, tab: int, channel: Channel, params: Json) -> None:
        """Stores a tab's new dialog, with its message masked, and calls `on_open`."""
        message, default = self._secrets.mask(params["message"]), params.get("defaultPrompt", "")
        self.by_tab[tab] = Dialog(channel, tab, params["type"], message, default)
        self._on_open()

    def closed(self, tab: int, accepted: bool) -> None:
        """Forgets a tab's dialog, and reports it if another CDP client may have answered it."""
        dialog = self.by_tab.pop(tab, None)
        if dialog and not dialog.answered and self._has_guests():
            text = f"{dialog} was {'accepted' if accepted else 'dismissed'} by a script"
            facts = {"type": dialog.type, "message": dialog.message[:2000]}
            self._journal.add(event_pb2.EVENT_KIND_DIALOG_ANSWERED, text, None, **facts)

    def answered(self, dialog: Dialog) -> None:
        """Forgets a dialog that the caller has answered. The page's next dialog, if open, stays."""
        if self.by_tab.get(dialog.tab) is dialog:
            del self.by_tab[dialog.tab]

    def page_gone(self, tab: int) -> None:
        self.by_tab.pop(tab, None)
