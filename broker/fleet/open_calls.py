"""Tracks the calls that run on each session, so that they can be cancelled when it moves."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from ..errors.fleet import BrokerLost


@dataclass(eq=False)
class _Call:
    scope: asyncio.Timeout
    # Whether the call has no end of its own, as with a live view. A drain does not wait for it.
    is_endless: bool
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    cancel_reason: str = ""


class OpenCalls:
    def __init__(self) -> None:
        self._by_path: dict[str, set[_Call]] = {}

    @contextlib.asynccontextmanager
    async def running(self, path: str, is_endless: bool) -> AsyncIterator[None]:
        """Tracks a call for the length of the block, and raises BrokerLost if it is cancelled.

        `path` is the session's `TENANT/NAME`.
        """
        call = _Call(asyncio.timeout(None), is_endless)
        calls = self._by_path.setdefault(path, set())
        try:
            async with call.scope:
                calls.add(call)
                yield
        except TimeoutError:
            if call.cancel_reason:
                raise BrokerLost(how=call.cancel_reason) from None
            raise
        finally:
            call.ended.set()
            calls.discard(call)
            if not calls:
                del self._by_path[path]

    def cancel(self, path: str, reason: str) -> None:
        """Cancels the session's calls. `reason` says what happened to the broker."""
        for call in self._by_path.get(path, ()):
            if not call.cancel_reason:
                call.cancel_reason = reason
                call.scope.reschedule(0)

    async def finish(self, path: str, seconds: float) -> None:
        """Waits up to `seconds` for the session's calls to end, and cancels the rest.

        The caller must admit no new call meanwhile.
        """
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for call in [
                    other for other in self._by_path.get(path, ()) if not other.is_endless
                ]:
                    await call.ended.wait()
        self.cancel(path, "was drained")
