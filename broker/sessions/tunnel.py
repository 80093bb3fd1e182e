"""Carries CDP between a caller's stream and a session's keeper, whose secret stays here."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from ..errors import BadRequest, BrowserLost
from . import scripting
from .session import Session

_MOST_MESSAGE_BYTES = 256 << 20
_CHUNK = 1 << 19


async def carry(
    session: Session,
    watch_only: bool,
    incoming: AsyncIterator[bytes],
    send: Callable[[bytes], Awaitable[None]],
) -> None:
    """Until either side closes."""
    url = (await scripting.cdp_url(session, ready=False)).url
    async with session.until_ended():
        if watch_only:
            await send(b"")
            await asyncio.Event().wait()
        try:
            keeper = await connect(
                url, max_size=None, compression=None, proxy=None, ping_interval=None
            )
        except (OSError, WebSocketException) as error:
            raise BrowserLost from error
        await send(b"")
        ways = [
            asyncio.create_task(_inward(incoming, keeper)),
            asyncio.create_task(_outward(keeper, send)),
        ]
        try:
            done, _ = await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)
            with contextlib.suppress(WebSocketException):
                await asyncio.gather(*done)
        finally:
            for way in ways:
                way.cancel()
            keeper.transport.abort()


async def _inward(incoming: AsyncIterator[bytes], keeper: ClientConnection) -> None:
    begun = bytearray()
    async for data in incoming:
        *ends, rest = data.split(b"\0")
        for end in ends:
            await keeper.send(bytes(begun) + end, text=True)
            begun.clear()
        begun += rest
        if len(begun) > _MOST_MESSAGE_BYTES:
            raise BadRequest(problem="a CDP message is over the limit of 256 MiB")


async def _outward(keeper: ClientConnection, send: Callable[[bytes], Awaitable[None]]) -> None:
    while True:
        message = await keeper.recv(decode=False) + b"\0"
        for start in range(0, len(message), _CHUNK):
            await send(message[start : start + _CHUNK])
