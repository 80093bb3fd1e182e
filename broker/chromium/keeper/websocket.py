"""Speaks WebSocket to one guest."""

import json
from collections.abc import Callable
from typing import Any

from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

from .streams import Stream

_MOST_MESSAGE_BYTES = 256 << 20


class WebSocket:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        # No Origin is accepted, so that a page which has learnt the URL still cannot use it.
        self._protocol = ServerProtocol(origins=[None], max_size=_MOST_MESSAGE_BYTES)
        self._fragments: list[bytes] = []
        self.on_message: Callable[[dict[str, Any]], None] = lambda _: None
        stream.on_data = self._receive

    def send(self, message: bytes) -> None:
        if self._protocol.state is State.OPEN:
            self._protocol.send_text(message)
            self._flush()

    def _receive(self, data: bytes) -> None:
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
        for data in self._protocol.data_to_send():
            if data:
                self._stream.write(data)
            else:
                self._stream.close()
