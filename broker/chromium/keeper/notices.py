"""Carries the keeper's own events from other threads to the hub's."""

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
    def __init__(self, selector: selectors.BaseSelector, send: Callable[[bytes], None]) -> None:
        self._send = send
        self._waiting: deque[tuple[bytes, threading.Event]] = deque()
        rung, self._bell = os.pipe()
        Stream(selector, rung).on_data = self._deliver

    def post(self, method: str, params: dict[str, Any]) -> None:
        """Waits until it has been sent, so that it precedes what the browser says next."""
        sent = threading.Event()
        event = {"method": method, "params": params, "sessionId": OWN_SESSION}
        self._waiting.append((json.dumps(event).encode(), sent))
        os.write(self._bell, b".")
        sent.wait(_SEND_SECONDS)

    def _deliver(self, _: bytes) -> None:
        while self._waiting:
            message, sent = self._waiting.popleft()
            self._send(message)
            sent.set()
