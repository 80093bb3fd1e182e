"""Who is watching or recording a session, its latest picture, and whether a person has control."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from browserd.v1.view_pb2 import Picker

from ..cdp.connection import Channel, Json
from ..errors import BrokerError
from ..errors.view import PersonInControl
from .control_state import ControlState, Handoff
from .storage.recorder import Recorder

_ACK_SECONDS = 0.12
_POLL_SECONDS = 0.03
# After this long with no picture, the screencast is restarted if one may have been dropped.
_QUIET_SECONDS = 0.25


@dataclass
class OpenPicker:
    """A picker that the live view draws in place of a control's native popup."""

    shown: Picker
    channel: Channel
    # This is the CDP object id of the picker's control, in the document that `channel` reaches.
    handle: str


class Screen:
    """A session's screencast, which live views and a recorder share, and who has control."""

    def __init__(self) -> None:
        self.watchers = 0
        self.recorder: Recorder | None = None
        self.control = ControlState()
        # This counts the open watches of each viewer.
        self.viewers: Counter[str] = Counter()
        self.picker: OpenPicker | None = None
        # This is the `prompt_id` of the HTTP login that the person last answered or cancelled.
        self.answered_login = ""
        # These tasks each send one input of the person's, which the page has yet to take.
        self.pending_inputs: set[asyncio.Task[BrokerError | None]] = set()
        # This task keeps `picker` up to date after an input.
        self.picker_task: asyncio.Task[None] | None = None
        # Chromium drops input while the debugger is paused, so a pause and a person take turns.
        self.input_lock = asyncio.Lock()
        # This is CDP's latest screencastFrame of the current tab.
        self.frame: Json = {}
        self._current: Callable[[], Channel | None] = lambda: None
        self._screencast_channel: Channel | None = None
        self._screencast_task: asyncio.Task[None] | None = None
        self._unacknowledged = 0
        # When the last picture came or was asked for, and whether a later one may be missing.
        self._last_picture_at = 0.0
        self._may_be_stale = False

    @property
    def handoff(self) -> Handoff | None:
        """The hand-off that is waiting for a person, if any."""
        return self.control.waiting_handoff

    @property
    def person_in_control(self) -> bool:
        return self.control.is_with_person

    def require_agent(self) -> None:
        """Raises PersonInControl unless the agent has control."""
        if self.person_in_control:
            error = PersonInControl()
            error.had_no_effect = True
            raise error

    def follow(self, current: Callable[[], Channel | None]) -> None:
        """Sets the function that returns the channel of the tab to show, if one can be shown."""
        self._current = current

    @contextlib.contextmanager
    def watched(self, viewer: str) -> Iterator[None]:
        """Counts the viewer as watching for the length of the block."""
        self.watchers += 1
        self.viewers[viewer] += 1
        self.start_screencast()
        try:
            yield
        finally:
            self.watchers -= 1
            self.viewers -= Counter([viewer])

    def start_screencast(self) -> None:
        """Starts the screencast, or has it send a fresh picture, for a new watcher or recorder."""
        self._may_be_stale = True
        if not self._screencast_task or self._screencast_task.done():
            self._screencast_task = asyncio.create_task(self._screencast_loop())

    async def _screencast_loop(self) -> None:
        """Keeps the screencast on the current tab while anyone watches or records."""
        while self.watchers or (self.recorder and not self.recorder.is_full):
            # A cast that began while the tab was between pages never gives a picture.
            is_due = (
                self._may_be_stale and time.monotonic() - self._last_picture_at > _QUIET_SECONDS
            )
            if (channel := self._current()) is not self._screencast_channel or (channel and is_due):
                self._restart_screencast(channel)
            await asyncio.sleep(_POLL_SECONDS)
        self._restart_screencast(None)

    def _restart_screencast(self, channel: Channel | None) -> None:
        """Starts the screencast afresh on this channel, or stops it for None."""
        if self._screencast_channel is not channel:
            self.frame, self.picker = {}, None
            if self._screencast_channel:
                self._screencast_channel.post("Page.stopScreencast")
        self._screencast_channel, self._may_be_stale = channel, True
        # A busy page gets time to give its first picture.
        self._last_picture_at = time.monotonic() + 2 * _QUIET_SECONDS
        if channel:
            channel.post("Page.stopScreencast")
            channel.post(
                "Page.startScreencast", format="jpeg", quality=70, maxWidth=1920, maxHeight=1920
            )

    def on_navigation(self, channel: Channel) -> None:
        """Closes any picker, and has the screencast restarted soon unless a picture comes."""
        self.picker = None
        if channel is self._screencast_channel:
            self._may_be_stale, self._last_picture_at = True, time.monotonic() - _QUIET_SECONDS / 2

    def on_frame(self, channel: Channel, frame: Json) -> None:
        """Stores and records a picture, and acknowledges it after a delay."""
        if channel is not self._screencast_channel:
            return
        is_new = frame["data"] != self.frame.get("data")
        # The browser drops pictures while too many are unacknowledged. Delaying each
        # acknowledgement thus limits the rate, but may lose the last picture.
        self._may_be_stale = is_new and self._unacknowledged > 0
        self._unacknowledged += 1
        self._last_picture_at = time.monotonic()
        if is_new or frame["metadata"].get("pageScaleFactor") != self.frame["metadata"].get(
            "pageScaleFactor"
        ):
            self.frame = frame
        if self.recorder:
            self.recorder.picture(self.frame)

        def answer() -> None:
            self._unacknowledged -= 1
            channel.post("Page.screencastFrameAck", sessionId=frame["sessionId"])

        asyncio.get_running_loop().call_later(_ACK_SECONDS, answer)
