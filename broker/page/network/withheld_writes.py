"""Follows the writes that the keeper's gate holds or refuses, and passes decisions back to it."""

import re
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from browserd.v1 import event_pb2
from browserd.v1.approval_pb2 import HeldWrite

from ...cdp.connection import Channel, Json
from ...cdp.errors import AlreadyOver
from ...cdp.keeper_messages import DECIDE_WRITE, WRITE_EXPIRED, WRITE_HELD, WRITE_REFUSED
from ...errors import BrowserLost
from ...errors.policy import NoHeldWrite
from ..reporting.grammar import head, inline, sanitize
from ..reporting.journal import Journal
from ..reporting.persons_text import PersonsText
from ..reporting.secrets import Secrets
from .request_log import Network, Request, brief_url

_MAX_BODY_BYTES = 8000
# A page's request may be announced this long after the gate has stopped a worker's copy of it.
_LATE_EVENT_SECONDS = 1
_HOW_TO_DECIDE = "a held write is not sent until a person approves it, as in `session view`"


@dataclass(frozen=True)
class Held:
    # This is what a person is shown, with secrets masked.
    shown: HeldWrite
    # This is the method and a short URL, as in `POST /transfer`.
    summary: str
    # This is the id of the frame that the write would navigate, or "" if it is no navigation.
    navigated_frame: str
    # These are the ids in Network events of the request, and of any that a worker made it for.
    network_ids: tuple[str, ...]
    is_from_step: bool


def _as_fields(body: str) -> str:
    """Shortens each field of a multipart form to a line NAME=VALUE. Other bodies are unchanged."""
    if not (first_line := re.match(r"--[\w-]{1,70}(?=\r\n)", body)):
        return body
    boundary = rf"(?:^|\r\n){first_line[0]}"
    fields = re.sub(
        rf'{boundary}\r\nContent-Disposition: form-data; name="([^"\r\n]*)"\r\n\r\n', r"\n\1=", body
    )
    return re.sub(rf"{boundary}--\r\n$", "", fields).lstrip("\n")


def _is_alike(request: Request, notice: Json) -> bool:
    return bool((request.method, request.url) == (notice["method"], notice["url"]))


def _passed_on(notice: Json, alike: list[Request]) -> Request | None:
    """Returns which of a page's requests a service worker is passing on as this write, if any."""
    # A write that a frame makes itself is known by that frame's id.
    is_direct = any(request.frame_id == notice["frame_id"] for request in alike)
    return None if is_direct else next(iter(alike), None)


def _network_ids(notice: Json, origin: Request | None) -> tuple[str, ...]:
    return (notice["network_id"], origin.chain.id) if origin else (notice["network_id"],)


class WithheldWrites:
    """A copy of the keeper's list of held writes, by id. The keeper has the requests."""

    def __init__(
        self,
        next_id: int,
        network: Network,
        journal: Journal,
        secrets: Secrets,
        persons_text: PersonsText,
    ) -> None:
        self.next_id = next_id
        self.held: dict[int, Held] = {}
        # This is when a navigation was last held or refused, on the monotonic clock.
        self.navigation_stopped_at = 0.0
        # These are the gate's latest notices that fitted no request of a frame, with their times.
        self._unmatched: deque[tuple[float, Json]] = deque(maxlen=50)
        self._network = network
        self._journal = journal
        self._secrets = secrets
        self._persons_text = persons_text
        self._keeper: Channel | None = None
        self._page_url: Callable[[], str] = str
        self._on_change: Callable[[], None] = lambda: None

    def follow(
        self, keeper: Channel, page_url: Callable[[], str], on_change: Callable[[], None]
    ) -> None:
        """Takes a new connection to a keeper, and a function that gives the current tab's URL."""
        self._keeper, self._page_url, self._on_change = keeper, page_url, on_change

    def listed(self) -> list[HeldWrite]:
        return [held.shown for held in self.held.values()]

    def holds(self, request: Request) -> bool:
        """Returns whether a request of the log is waiting for a person's decision."""
        return any(request.chain.id in held.network_ids for held in self.held.values())

    def blocking(self, frame_id: str) -> Held | None:
        """Returns the held write that a frame is waiting for as its next document, if any."""
        return next((one for one in self.held.values() if one.navigated_frame == frame_id), None)

    def on_keeper_event(self, method: str, notice: Json) -> None:
        """Records and reports that the gate has held or refused a write, or that one expired."""
        is_navigation = notice["type"] == "Document"
        alike = [] if is_navigation else self._open_requests_like(notice)
        origin = _passed_on(notice, alike)
        if is_navigation or (origin and origin.type == "document"):
            self.navigation_stopped_at = time.monotonic()
        elif method != WRITE_EXPIRED and not alike:
            self._unmatched.append((time.monotonic(), notice))
        if method == WRITE_HELD:
            self._hold(notice, origin)
        elif method == WRITE_REFUSED:
            self._note_refusal(notice, origin)
        elif method == WRITE_EXPIRED:
            held = self.held.get(notice["id"]) or self._held_of(notice, origin)
            self._end(held, "not sent, since nobody approved it in time")
        self._on_change()

    def _mask(self, text: str) -> str:
        """Masks secrets, and whatever a person typed in the live view, which may be one."""
        return self._persons_text.mask(self._secrets.mask_traffic(text))

    def _summary_of(self, notice: Json) -> str:
        url = brief_url(self._secrets.mask(notice["url"]).partition("?")[0], self._page_url())
        return f"{inline(notice['method'], 40)} {inline(url, 120)}"

    def _open_requests_like(self, notice: Json) -> list[Request]:
        """Returns the frames' unanswered requests that have the method and URL of this write."""
        return [
            request
            for request in self._network.all()
            if request.frame_id and _is_alike(request, notice)
            if not (request.finished or request.status or request.is_withheld)
        ]

    def on_request_began(self, request: Request) -> None:
        """Marks a frame's request as withheld, if a worker's copy of it already is."""
        since = time.monotonic() - _LATE_EVENT_SECONDS
        fitting = (it for it in self._unmatched if it[0] > since and _is_alike(request, it[1]))
        if not (found := next(fitting, None)):
            return
        self._unmatched.remove(found)
        _, notice = found
        if request.frame_id != notice["frame_id"] and notice["network_id"]:
            request.chain.withheld = self._network.chain(notice["network_id"]).withheld
            if held := self.held.get(notice.get("id", 0)):
                ids = (*held.network_ids, request.chain.id)
                self.held[held.shown.id] = replace(held, network_ids=ids)

    def _held_of(self, notice: Json, origin: Request | None) -> Held:
        """Converts the keeper's account of a held write, and masks it."""
        body = sanitize(_as_fields(self._mask(notice["body"])))
        shown = HeldWrite(
            id=notice["id"],
            method=inline(notice["method"], 40),
            url=self._mask(notice["url"]),
            body=head(body, _MAX_BODY_BYTES),
            body_bytes=notice["body_bytes"],
            body_is_cut=not notice["is_body_whole"] or len(body.encode()) > _MAX_BODY_BYTES,
        )
        frame_id = notice["frame_id"] if notice["type"] == "Document" else ""
        if origin and origin.type == "document":
            frame_id = origin.frame_id
        summary = self._summary_of(notice)
        return Held(shown, summary, frame_id, _network_ids(notice, origin), self._journal.in_step)

    def _mark_in_log(self, network_ids: tuple[str, ...], state: str) -> None:
        for network_id in filter(None, network_ids):
            self._network.chain(network_id).withheld = state

    def _hold(self, notice: Json, origin: Request | None) -> None:
        """Records a held write, and has the next reply say so."""
        held = self.held[notice["id"]] = self._held_of(notice, origin)
        self.next_id = max(self.next_id, notice["id"] + 1)
        self._mark_in_log(held.network_ids, "held for approval")
        shown = held.shown
        self._journal.add(
            event_pb2.EVENT_KIND_WRITE_HELD,
            f"write {shown.id} is held: {held.summary}",
            ("write", shown.id),
            id=shown.id,
            method=shown.method,
            url=shown.url[:2000],
        )
        self._journal.add(event_pb2.EVENT_KIND_HINT, _HOW_TO_DECIDE)

    def _note_refusal(self, notice: Json, origin: Request | None) -> None:
        self._mark_in_log(_network_ids(notice, origin), "refused by the policy on writes")
        if notice["is_full"]:
            advice = "too many are held already"
        elif notice["advice"]:
            advice = f"allow it with {inline(self._secrets.mask(notice['advice']), 500)}"
        else:
            advice = "it cannot be judged"
        self._journal.add(
            event_pb2.EVENT_KIND_WRITE_REFUSED,
            f"write refused: {self._summary_of(notice)}; {advice}",
            method=inline(notice["method"], 40),
            url=self._mask(notice["url"])[:2000],
        )

    def _end(self, held: Held, outcome: str, is_sent: bool = False) -> None:
        """Forgets a write, and has the next reply give its outcome, such as "denied"."""
        write_id = held.shown.id
        self.held.pop(write_id, None)
        self._mark_in_log(held.network_ids, "" if is_sent else outcome)
        if not self.held:
            self._journal.withdraw(_HOW_TO_DECIDE)
        self._journal.add(
            event_pb2.EVENT_KIND_WRITE_DECIDED,
            f"write {write_id} was {outcome}: {held.summary}",
            ("write", write_id),
            id=write_id,
            sent=str(is_sent).lower(),
        )

    async def decide(self, write_id: int, approve: bool) -> HeldWrite:
        """Has the keeper send or fail a write, and returns it. Raises NoHeldWrite if it is over."""
        if self._keeper and self._keeper.connection.closed:
            self.on_browser_gone()
        if not (self._keeper and (held := self.held.get(write_id))):
            raise NoHeldWrite(id=write_id)
        decided = self._keeper.call(DECIDE_WRITE, id=write_id, approve=approve)
        # The request's next events may be handled before the reply, so this is recorded first.
        self._end(held, "approved and sent" if approve else "denied", is_sent=approve)
        try:
            await decided
        except AlreadyOver:
            self._end(held, "not sent, since its page gave it up")
            raise NoHeldWrite(id=write_id) from None
        except BrowserLost:
            if approve:
                self._end(held, "approved as its browser closed, and may have been sent", True)
            raise
        finally:
            self._on_change()
        return held.shown

    def on_request_failed(self, network_id: str) -> None:
        """Drops a held write that its page has cancelled."""
        for held in [one for one in self.held.values() if network_id in one.network_ids]:
            self._drop(held, "its page gave it up")

    def on_tab_closed(self, frame_id: str) -> None:
        """Drops the held write that a tab was waiting for when it closed."""
        if held := self.blocking(frame_id):
            self._drop(held, "its tab closed")

    def on_browser_gone(self) -> None:
        """Drops every held write."""
        for held in list(self.held.values()):
            self._drop(held, "its browser closed")

    def _drop(self, held: Held, cause: str) -> None:
        if self._keeper:
            self._keeper.post(DECIDE_WRITE, id=held.shown.id, approve=False)
        self._end(held, f"not sent, since {cause}")
