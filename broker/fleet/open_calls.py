"""The calls that are running on each session, so that it can be taken from under them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from ..errors.fleet import BrokerLost


@dataclass(eq=False)
class _Call:
    scope: asyncio.Timeout
    # Such as a live view, which is not worth waiting for.
    endless: bool
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    cut_since: str = ""


class OpenCalls:
    def __init__(self) -> None:
        self._by_path: dict[str, set[_Call]] = {}

    @contextlib.asynccontextmanager
    async def running(self, path: str, endless: bool) -> AsyncIterator[None]:
        call = _Call(asyncio.timeout(None), endless)
        calls = self._by_path.setdefault(path, set())
        try:
            async with call.scope:
                calls.add(call)
                yield
        except TimeoutError:
            if call.cut_since:
                raise BrokerLost(how=call.cut_since) from None
            raise
        finally:
            call.ended.set()
            calls.discard(call)
            if not calls:
                del self._by_path[path]

    def cut(self, path: str, since: str) -> None:
        for call in self._by_path.get(path, ()):
            if not call.cut_since:
                call.cut_since = since
                call.scope.reschedule(0)

    async def finish(self, path: str, seconds: float) -> None:
        """No new one may be let in meanwhile."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for call in [one for one in self._by_path.get(path, ()) if not one.endless]:
                    await call.ended.wait()
        self.cut(path, "was drained")
