"""Passes events from the keeper's other threads to its main thread, which writes to the broker."""

import json
import os
import selectors
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from . import OWN_SESSION
from .streams import Stream

_SEND_SECONDS = 2


class Notices:
    """A queue of events for the broker. The thread that runs `selector` passes each to `send`."""

    def __init__(self, selector: selectors.BaseSelector, send: Callable[[bytes], object]) -> None:
        self._send = send
        self._waiting: deque[tuple[bytes, threading.Event]] = deque()
        wake_reader, self._wake_writer = os.pipe()
        Stream(selector, wake_reader).on_data = self._deliver

    def post(self, method: str, params: dict[str, Any]) -> None:
        """Sends an event to the broker, and waits so that it precedes the browser's next one."""
        sent = threading.Event()
        event = {"method": method, "params": params, "sessionId": OWN_SESSION}
        self._waiting.append((json.dumps(event).encode(), sent))
        os.write(self._wake_writer, b".")
        sent.wait(_SEND_SECONDS)

    def _deliver(self, _: bytes) -> None:
        while self._waiting:
            message, sent = self._waiting.popleft()
            self._send(message)
            sent.set()
