"""Calls to a renderer, which gives no answer once it shows a dialog, has crashed or has closed."""

import asyncio
from collections.abc import Callable
from typing import Any

from ..cdp.connection import Channel, Json
from ..errors import BrokerError


class Calls:
    """Fails a call, at once or while it waits, if `obstacle` gives an error."""

    def __init__(self, obstacle: Callable[[], BrokerError | None]) -> None:
        self._obstacle = obstacle
        self._waiting: set[asyncio.Future[Json]] = set()

    def send(self, channel: Channel, method: str, **params: Any) -> asyncio.Future[Json]:
        if error := self._obstacle():
            raise error
        reply = channel.call(method, **params)
        self._waiting.add(reply)
        reply.add_done_callback(self._waiting.discard)
        return reply

    def recheck(self) -> None:
        """Fails the calls that are waiting, if there is now an obstacle."""
        for reply in self._waiting:
            if not reply.done() and (error := self._obstacle()):
                reply.set_exception(error)
