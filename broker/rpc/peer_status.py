"""Sends a forwarded call's status as a last message, when the call streams its requests.

grpc.aio loses the status of a call that ends while it is written to (grpc issue 36066). So the
broker that owns the session sends the status as a message, and leaves it to the forwarding broker
to close the call.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any, NoReturn, cast

import grpc
import msgspec

from ..fleet.waiting import run_shielded
from .status import Context

# No protobuf message begins with this byte.
_STATUS_PREFIX = b"\0"


class _Status(msgspec.Struct):
    code: str = "OK"
    details: str = ""
    trailers: tuple[tuple[str, bytes], ...] = ()


class _StatusCapturingContext:
    """Stands in for a call's context. Its `abort` keeps the status, and leaves the call open."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._write_lock = asyncio.Lock()
        self.status = _Status()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    async def write(self, reply: object) -> None:
        # gRPC goes on with a write whose caller was cancelled, and refuses another meanwhile.
        await run_shielded(self._write_locked(reply))

    async def _write_locked(self, reply: object) -> None:
        async with self._write_lock:
            await self._context.write(reply)

    async def abort(
        self, code: grpc.StatusCode, details: str, trailers: tuple[tuple[str, bytes], ...] = ()
    ) -> NoReturn:
        self.status = _Status(code.name, details, trailers)
        raise grpc.aio.AbortError


@contextlib.asynccontextmanager
async def ending_by_message(context: Context) -> AsyncIterator[Context]:
    """Yields a context whose status is sent as a last message, and then waits to be cancelled.

    The call's serializer must let bytes through.
    """
    capturing = _StatusCapturingContext(context)
    with contextlib.suppress(grpc.aio.AbortError):
        yield cast(Context, capturing)
    await capturing.write(_STATUS_PREFIX + msgspec.msgpack.encode(capturing.status))
    await asyncio.Event().wait()


async def replies_of(call: Any) -> AsyncIterator[bytes]:
    """Yields a forwarded call's replies.

    Raises AioRpcError if it fails, by status or by message.
    """
    while (reply := await call.read()) is not grpc.aio.EOF:
        if reply.startswith(_STATUS_PREFIX):
            status = msgspec.msgpack.decode(reply.removeprefix(_STATUS_PREFIX), type=_Status)
            if (code := grpc.StatusCode[status.code]) == grpc.StatusCode.OK:
                return
            trailers = grpc.aio.Metadata(*status.trailers)
            raise grpc.aio.AioRpcError(code, grpc.aio.Metadata(), trailers, status.details)
        yield reply
