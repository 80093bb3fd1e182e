"""Who is watching or recording a session, its latest picture, and whether a person has control."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from browserd.v1.view_pb2 import Picker

from ..cdp.connection import Channel, Json
from ..errors.view import PersonInControl
from .storage.recorder import Recorder

_ACK_SECONDS = 0.12
_LOOK_SECONDS = 0.03
# After this long with no picture, one that the browser may have held back is asked for.
_QUIET_SECONDS = 0.25


@dataclass
class Handoff:
    id: str
    reason: str
    answer: asyncio.Future[str] = field(default_factory=asyncio.Future)


@dataclass
class OpenPicker:
    shown: Picker
    channel: Channel
    # The CDP object of its control.
    handle: str


class Screen:
    def __init__(self) -> None:
        self.watchers = 0
        self.recorder: Recorder | None = None
        self.taken = False
        self.handoff: Handoff | None = None
        # How many there have been, and the id of the last with how it ended.
        self.handoffs = 0
        self.last_handoff = "", ""
        # The viewer that has control, if one with an id has; and the watches of each.
        self.holder = ""
        self.viewers: Counter[str] = Counter()
        # For the trace: what the person in control has done, in words.
        self.deeds: list[str] = []
        self.picker: OpenPicker | None = None
        # Chromium drops input while the debugger is paused, so a pause and a person take turns.
        self.input_lock = asyncio.Lock()
        # CDP's latest screencastFrame, of the current tab.
        self.frame: Json = {}
        self._current: Callable[[], Channel | None] = lambda: None
        self._casting: Channel | None = None
        self._following: asyncio.Task[None] | None = None
        self._unanswered = 0
        # When the last picture came or was asked for, and whether a later one may be missing.
        self._heard_at = 0.0
        self._may_be_stale = False

    @property
    def person_in_control(self) -> bool:
        return self.taken or self.handoff is not None

    def require_agent(self) -> None:
        if self.person_in_control:
            error = PersonInControl()
            error.harmless = True
            raise error

    def follow(self, current: Callable[[], Channel | None]) -> None:
        """`current` gives the channel of the tab to show, if one can be shown."""
        self._current = current

    @contextlib.contextmanager
    def watched(self, viewer: str) -> Iterator[None]:
        self.watchers += 1
        self.viewers[viewer] += 1
        self.wake()
        try:
            yield
        finally:
            self.watchers -= 1
            self.viewers -= Counter([viewer])

    def wake(self) -> None:
        """For when there is a new watcher or recorder."""
        self._may_be_stale = True
        if not self._following or self._following.done():
            self._following = asyncio.create_task(self._keep_casting())

    async def _keep_casting(self) -> None:
        while self.watchers or (self.recorder and not self.recorder.is_full):
            # A cast that began while the tab was between pages never gives a picture.
            is_due = self._may_be_stale and time.monotonic() - self._heard_at > _QUIET_SECONDS
            if (channel := self._current()) is not self._casting or (channel and is_due):
                self._cast(channel)
            await asyncio.sleep(_LOOK_SECONDS)
        self._cast(None)

    def _cast(self, channel: Channel | None) -> None:
        if self._casting is not channel:
            self.frame, self.picker = {}, None
            if self._casting:
                self._casting.post("Page.stopScreencast")
        self._casting, self._may_be_stale = channel, True
        # A busy page gets time to give its first picture.
        self._heard_at = time.monotonic() + 2 * _QUIET_SECONDS
        if channel:
            channel.post("Page.stopScreencast")
            channel.post(
                "Page.startScreencast", format="jpeg", quality=70, maxWidth=1920, maxHeight=1920
            )

    def on_navigation(self, channel: Channel) -> None:
        self.picker = None
        if channel is self._casting:
            self._may_be_stale, self._heard_at = True, time.monotonic() - _QUIET_SECONDS / 2

    def on_frame(self, channel: Channel, frame: Json) -> None:
        if channel is not self._casting:
            return
        is_new = frame["data"] != self.frame.get("data")
        # The browser sends no more than a few ahead, and drops the rest. That sets the rate.
        self._may_be_stale = is_new and self._unanswered > 0
        self._unanswered += 1
        self._heard_at = time.monotonic()
        if is_new or frame["metadata"].get("pageScaleFactor") != self.frame["metadata"].get(
            "pageScaleFactor"
        ):
            self.frame = frame
        if self.recorder:
            self.recorder.picture(self.frame)

        def answer() -> None:
            self._unanswered -= 1
            channel.post("Page.screencastFrameAck", sessionId=frame["sessionId"])

        asyncio.get_running_loop().call_later(_ACK_SECONDS, answer)
