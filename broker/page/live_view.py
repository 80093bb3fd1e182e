"""Who is watching a session, what they were last shown, and whether a person has control."""

import asyncio
from dataclasses import dataclass, field

from ..cdp.connection import Channel, Json
from ..errors.view import PersonInControl

_ACK_SECONDS = 0.15


@dataclass
class Handoff:
    reason: str
    answer: asyncio.Future[str] = field(default_factory=asyncio.Future)


class Screen:
    def __init__(self) -> None:
        self.watchers = 0
        self.taken = False
        self.handoff: Handoff | None = None
        # CDP's latest screencastFrame.
        self.frame: Json = {}
        self._casting: Channel | None = None

    @property
    def person_in_control(self) -> bool:
        return self.taken or self.handoff is not None

    def require_agent(self) -> None:
        if self.person_in_control:
            error = PersonInControl()
            error.harmless = True
            raise error

    def cast(self, channel: Channel | None) -> None:
        """Has that tab, and no other, send pictures."""
        if channel is self._casting:
            return
        if self._casting:
            self._casting.post("Page.stopScreencast")
        self._casting, self.frame = channel, {}
        if channel:
            # An earlier broker may have left one running, and stalled.
            channel.post("Page.stopScreencast")
            channel.post(
                "Page.startScreencast", format="jpeg", quality=70, maxWidth=1920, maxHeight=1920
            )

    def on_frame(self, channel: Channel, frame: Json) -> None:
        if channel is self._casting:
            self.frame = frame
            # The browser sends no more than a few ahead, so this sets the rate.
            ack = {"sessionId": frame["sessionId"]}
            asyncio.get_running_loop().call_later(
                _ACK_SECONDS, lambda: channel.post("Page.screencastFrameAck", **ack)
            )
