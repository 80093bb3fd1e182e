"""How a session's owner ends a forwarded stream of requests.

grpc.aio loses the status of a call that ends while it is written to (grpc issue 36066). So the
owner sends the status as a last message, and leaves it to the forwarder to close the call.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any, NoReturn, cast

import grpc
import msgspec

from ..fleet.waiting import to_the_end
from .status import Context

# No protobuf message begins with it.
_MARK = b"\0"


class _Status(msgspec.Struct):
    code: str = "OK"
    details: str = ""
    trailers: tuple[tuple[str, bytes], ...] = ()


class _KeptOpen:
    """Stands in for a call's context."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._turn = asyncio.Lock()
        self.status = _Status()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    async def write(self, reply: object) -> None:
        # gRPC goes on with a write whose caller was cancelled, and refuses another meanwhile.
        await to_the_end(self._write_in_turn(reply))

    async def _write_in_turn(self, reply: object) -> None:
        async with self._turn:
            await self._context.write(reply)

    async def abort(
        self, code: grpc.StatusCode, details: str, trailers: tuple[tuple[str, bytes], ...] = ()
    ) -> NoReturn:
        self.status = _Status(code.name, details, trailers)
        raise grpc.aio.AbortError


@contextlib.asynccontextmanager
async def ending_by_message(context: Context) -> AsyncIterator[Context]:
    """The call's serializer must let bytes through. The block is left only by cancellation."""
    kept = _KeptOpen(context)
    with contextlib.suppress(grpc.aio.AbortError):
        yield cast(Context, kept)
    await kept.write(_MARK + msgspec.msgpack.encode(kept.status))
    await asyncio.Event().wait()


async def replies_of(call: Any) -> AsyncIterator[bytes]:
    """Raises AioRpcError if the call fails, however its owner says so."""
    while (reply := await call.read()) is not grpc.aio.EOF:
        if reply.startswith(_MARK):
            status = msgspec.msgpack.decode(reply.removeprefix(_MARK), type=_Status)
            if (code := grpc.StatusCode[status.code]) == grpc.StatusCode.OK:
                return
            trailers = grpc.aio.Metadata(*status.trailers)
            raise grpc.aio.AioRpcError(code, grpc.aio.Metadata(), trailers, status.details)
        yield reply
