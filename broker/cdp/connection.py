"""A link to a keeper, which carries NUL-terminated CDP messages."""

import asyncio
import itertools
import json
import logging
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from ..errors import BrowserLost
from .errors import AlreadyOver, ContextGone, TargetGone, classify
from .framing import messages_to

Json = dict[str, Any]
Listener = Callable[[str, Json], None]

# A post is a call that nobody awaits. Some are never answered, so only the latest are remembered.
_MAX_POSTS = 2000

log = logging.getLogger(__name__)


class _Call(NamedTuple):
    session_id: str
    method: str
    reply: asyncio.Future[Json]


class Connection(asyncio.Protocol):
    """Sends CDP calls to one browser through its keeper, and routes replies and events.

    `secret` proves to the keeper that this is its broker. `root` is the browser's own channel.
    """

    def __init__(self, secret: str) -> None:
        self._secret = secret
        self._transport: asyncio.WriteTransport | None = None
        self._feed = messages_to(self._receive)
        # Ids start at random, so that late replies to an earlier broker's calls match none of ours.
        self._ids = itertools.count(random.randrange(1, 1 << 29))
        self._waiting: dict[int, _Call] = {}
        # These are the methods of the posts that await a reply, by id.
        self._posted: dict[int, str] = {}
        # These are the methods and error codes of the refusals that have been logged.
        self._logged: set[tuple[str, int]] = set()
        self._listeners: dict[str, Listener] = {}
        self.closed = False
        self.on_close: Callable[[], None] = lambda: None
        self.root = Channel(self, "")

    async def open(self, port: int) -> None:
        """Connects to the keeper.

        Listen on `root` first, because the keeper begins by repeating what is still attached.
        """
        try:
            await asyncio.get_running_loop().create_connection(lambda: self, "127.0.0.1", port)
        except OSError as error:
            raise BrowserLost from error

    def close(self) -> None:
        if self._transport:
            self._transport.abort()
        else:
            self.closed = True

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport  # type: ignore[assignment]
        self._write(f"BROKER {self._secret}\n".encode())

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed = True
        for _, _, reply in self._waiting.values():
            if not reply.done():
                reply.set_exception(BrowserLost())
        self.on_close()

    def data_received(self, data: bytes) -> None:
        self._feed(data)

    def _receive(self, message: bytes) -> None:
        try:
            self._dispatch(self._parse(message))
        except Exception:
            # One odd event must not cost the session its browser.
            log.exception("a CDP message could not be handled")

    def _parse(self, message: bytes) -> Json:
        """Decodes a message.

        Unpaired surrogates are replaced, except in DOMStorage messages, whose values must be saved
        exactly and are never shown.
        """
        try:
            parsed: Json = msgspec.json.decode(message)
        except ValueError:
            parsed = json.loads(message.decode(errors="replace"))
            call = self._waiting.get(parsed.get("id", 0))
            if not (call.method if call else parsed.get("method", "")).startswith("DOMStorage."):
                return parse(message)
        return parsed

    def _dispatch(self, message: Json) -> None:
        """Passes an event to its CDP session's listener, or a reply to the call that awaits it."""
        if "id" not in message:
            if listener := self._listeners.get(message.get("sessionId", "")):
                listener(message["method"], message.get("params", {}))
            return
        if (method := self._posted.pop(message["id"], None)) and "error" in message:
            self._log_failed_post(method, message["error"])
        _, _, reply = self._waiting.get(message["id"], ("", "", None))
        if reply is None or reply.done():
            return
        if "error" in message:
            reply.set_exception(classify(message["error"]["message"]))
        else:
            reply.set_result(message["result"])

    def _log_failed_post(self, method: str, error: Json) -> None:
        """Logs that the browser refused a call which nobody awaits.

        Each kind is logged once. The browser's text is left out, as it may quote a page.
        """
        is_moot = isinstance(classify(error["message"]), TargetGone | ContextGone | AlreadyOver)
        code = error.get("code", 0)
        if not is_moot and (method, code) not in self._logged:
            self._logged.add((method, code))
            log.warning("the browser refused a call", extra={"method": method, "code": code})

    def _write(self, data: bytes) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.write(data)

    def _send(self, session_id: str, method: str, params: Json) -> int:
        """Writes a call to the socket, and returns its id."""
        message = {"id": next(self._ids), "method": method, "params": params}
        if session_id:
            message["sessionId"] = session_id
        try:
            encoded = msgspec.json.encode(message)
        except UnicodeEncodeError:
            # msgspec cannot write half of a surrogate pair, which web storage may hold.
            encoded = json.dumps(message).encode()
        self._write(encoded + b"\0")
        return message["id"]  # type: ignore[return-value]

    def post(self, session_id: str, method: str, params: Json) -> None:
        """Sends a call that nobody awaits, and remembers its method so as to log a refusal."""
        self._posted[self._send(session_id, method, params)] = method
        if len(self._posted) > _MAX_POSTS:
            del self._posted[next(iter(self._posted))]

    def call(self, session_id: str, method: str, params: Json) -> asyncio.Future[Json]:
        """Sends a call, and returns its future result, which may be a CdpError or BrowserLost."""
        if self.closed:
            raise BrowserLost
        call_id = self._send(session_id, method, params)
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._waiting[call_id] = _Call(session_id, method, reply)

        def forget(done: asyncio.Future[Json]) -> None:
            del self._waiting[call_id]
            if not done.cancelled():
                done.exception()  # A caller that has given up is not an error to log.

        reply.add_done_callback(forget)
        return reply

    def listen(self, session_id: str, listener: Listener) -> None:
        self._listeners[session_id] = listener

    def forget(self, session_id: str) -> None:
        """Fails the calls of a session that has detached, since no reply will come."""
        self._listeners.pop(session_id, None)
        for owner, _, reply in self._waiting.values():
            if owner == session_id and not reply.done():
                reply.set_exception(TargetGone("Target closed"))


def parse(message: bytes) -> Json:
    """Decodes JSON, and replaces any half of a surrogate pair."""
    try:
        parsed: Json = msgspec.json.decode(message)
    except ValueError:
        # Pages can make strings with half a surrogate pair, which are not Unicode.
        text = json.dumps(json.loads(message.decode(errors="replace")), ensure_ascii=False)
        parsed = msgspec.json.decode(text.encode(errors="replace"))
    return parsed


class Channel:
    """One CDP session: the browser's own, a tab's, or that of a frame in another process."""

    def __init__(self, connection: Connection, session_id: str) -> None:
        self.connection = connection
        self.session_id = session_id

    def call(self, method: str, **params: Any) -> asyncio.Future[Json]:
        """Sends a call, and returns its future reply.

        It is sent at once, so calls that are not awaited in between still go in order.
        """
        return self.connection.call(self.session_id, method, params)

    def post(self, method: str, **params: Any) -> None:
        """Sends a call without waiting, as its reply may never come. A refusal is logged."""
        self.connection.post(self.session_id, method, params)

    def listen(self, listener: Listener) -> None:
        self.connection.listen(self.session_id, listener)
