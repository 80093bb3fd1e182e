"""Carries CDP between a caller's stream and a session's keeper, whose secret stays here."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from ...confined_folders import INNER_DOWNLOADS
from ...errors import BadRequest, BrowserLost
from ..call_queue.session import Session
from . import scripting

_MAX_MESSAGE_BYTES = 256 << 20
_CHUNK_SIZE = 1 << 19


async def carry(
    session: Session,
    watch_only: bool,
    incoming: AsyncIterator[bytes],
    send: Callable[[bytes], Awaitable[None]],
) -> None:
    """Relays messages both ways until either side closes.

    An empty first reply says that the tunnel is open. With `watch_only`, nothing is relayed, and
    the call lasts until the session ends.
    """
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
        is_confined = bool(session.process.downloads.confined)
        pumps = [
            asyncio.create_task(_pump_to_keeper(incoming, keeper, is_confined)),
            asyncio.create_task(_pump_to_caller(keeper, send)),
        ]
        try:
            done, _ = await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
            with contextlib.suppress(WebSocketException):
                await asyncio.gather(*done)
        finally:
            for pump in pumps:
                pump.cancel()
            keeper.transport.abort()


def _with_inner_downloads(message: bytes) -> bytes:
    """Replaces any folder that a call chooses for downloads, which may lie outside the walls."""
    if b'.setDownloadBehavior"' in message:
        with contextlib.suppress(ValueError, RecursionError):
            match call := json.loads(message):
                case {"params": {"downloadPath": _}}:
                    call["params"]["downloadPath"] = str(INNER_DOWNLOADS)
                    return json.dumps(call).encode()
    return message


async def _pump_to_keeper(
    incoming: AsyncIterator[bytes], keeper: ClientConnection, is_confined: bool
) -> None:
    """Splits the caller's bytes at each NUL, and sends each message to the keeper."""
    partial_message = bytearray()
    async for data in incoming:
        *ends, rest = data.split(b"\0")
        for end in ends:
            message = bytes(partial_message) + end
            await keeper.send(_with_inner_downloads(message) if is_confined else message, text=True)
            partial_message.clear()
        partial_message += rest
        if len(partial_message) > _MAX_MESSAGE_BYTES:
            raise BadRequest(problem="a CDP message is over the limit of 256 MiB")


async def _pump_to_caller(
    keeper: ClientConnection, send: Callable[[bytes], Awaitable[None]]
) -> None:
    """Sends each of the keeper's messages to the caller, in chunks, ending with a NUL."""
    while True:
        message = await keeper.recv(decode=False) + b"\0"
        for start in range(0, len(message), _CHUNK_SIZE):
            await send(message[start : start + _CHUNK_SIZE])
