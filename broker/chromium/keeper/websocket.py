"""The server side of a WebSocket to one guest, which is a CDP client such as Playwright."""

import json
from collections.abc import Callable
from typing import Any

from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

from .streams import Stream

_MAX_MESSAGE_BYTES = 256 << 20


class WebSocket:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        # A handshake with an Origin header is refused. Browsers always send one, so a page that has
        # learnt the URL still cannot use it.
        self._protocol = ServerProtocol(origins=[None], max_size=_MAX_MESSAGE_BYTES)
        self._fragments: list[bytes] = []
        self.on_message: Callable[[dict[str, Any]], None] = lambda _: None
        stream.on_data = self._receive

    def send(self, message: bytes) -> None:
        if self._protocol.state is State.OPEN:
            self._protocol.send_text(message)
            self._flush()

    def _receive(self, data: bytes) -> None:
        """Takes bytes from the guest: answers the handshake, and delivers each whole message."""
        self._protocol.receive_data(data)
        for event in self._protocol.events_received():
            if isinstance(event, Request):
                self._protocol.send_response(self._protocol.accept(event))
            elif isinstance(event, Frame) and event.opcode in (Opcode.TEXT, Opcode.CONT):
                self._fragments.append(bytes(event.data))
                if event.fin:
                    self._deliver(b"".join(self._fragments))
        self._flush()

    def _deliver(self, text: bytes) -> None:
        """Passes a whole message on, or closes the connection if it is no JSON object."""
        self._fragments.clear()
        try:
            message = json.loads(text)
        except (ValueError, RecursionError):
            message = None
        if isinstance(message, dict):
            self.on_message(message)
        else:
            self._stream.close()

    def _flush(self) -> None:
        """Writes the library's pending output, in which an empty chunk means to close."""
        for data in self._protocol.data_to_send():
            if data:
                self._stream.write(data)
            else:
                self._stream.close()
