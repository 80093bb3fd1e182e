"""The process that serves CDP on loopback, through a shared broker, until the session ends."""

import contextlib
import hmac
import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from browserd.v1.tunnel_pb2 import TunnelCdpRequest

from ..transport.background_servers import Job
from ..transport.connection import connect
from ..transport.errors import FLEET_IS_BUSY, Abandoned, Failure
from .downloads import Downloads

_CHUNK_BYTES = 1 << 19
_MAX_MESSAGE_BYTES = 256 << 20
# How long the tunnel waits for a broker that has gone, and may be restarting.
_RECONNECT_SECONDS = 60
_RETRYABLE_REASONS = frozenset({"BROKER_LOST", "NO_BROKER", "TOO_MANY_CALLS", *FLEET_IS_BUSY})


class Tunnel:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.path = f"/{secrets.token_hex(16)}"

    def _open(self, messages: Iterable[bytes], watch_only: bool = False) -> Iterator[bytes]:
        """Opens a TunnelCdp stream that sends `messages`, and returns the data that comes back.

        With `watch_only`, the stream carries no CDP, and only shows that the session is still
        there.
        """

        def requests() -> Iterator[TunnelCdpRequest]:
            yield TunnelCdpRequest(session=self._job.session, watch_only=watch_only)
            for message in messages:
                for start in range(0, len(message), _CHUNK_BYTES):
                    yield TunnelCdpRequest(data=message[start : start + _CHUNK_BYTES])

        broker = connect(self._job.invocation())
        return (reply.data for reply in broker.stream(broker.browser.TunnelCdp, requests(), None))

    def check_path(self, websocket: ServerConnection, request: Request) -> Response | None:
        """Refuses a WebSocket handshake unless its path is the secret one."""
        known = hmac.compare_digest(request.path.encode(), self.path.encode())
        return None if known else websocket.respond(HTTPStatus.FORBIDDEN, "")

    def relay(self, websocket: ServerConnection) -> None:
        """Relays CDP messages between a WebSocket and the broker, where a null byte ends each."""
        downloads = Downloads(self._job.invocation(), self._job.session)

        def sent() -> Iterator[bytes]:
            with contextlib.suppress(ConnectionClosed):
                while True:
                    downloads.note_call(message := websocket.recv(decode=False))
                    yield message + b"\0"

        partial_message = bytearray()
        with contextlib.suppress(Failure, Abandoned, ConnectionClosed):
            for data in self._open(sent()):
                *ends, rest = data.split(b"\0")
                for end in ends:
                    websocket.send(downloads.deliver(bytes(partial_message) + end), text=True)
                    partial_message.clear()
                partial_message += rest

    def watch(self) -> Iterator[None]:
        """Yields whenever it has reached the session. Raises the Failure that ends the tunnel."""
        lost_at = None
        while True:
            try:
                for _ in self._open([], watch_only=True):
                    lost_at = None
                    yield
            except Failure as failure:
                lost_at = lost_at or time.monotonic()
                if (
                    failure.reason not in _RETRYABLE_REASONS
                    or time.monotonic() - lost_at > _RECONNECT_SECONDS
                ):
                    raise
            time.sleep(1)


def main() -> None:
    """Serves the tunnel on loopback, and gives the starting command its URL or an error."""
    job = Job()
    tunnel = Tunnel(job)
    # No Origin is accepted, so that a page which has learnt the URL still cannot use it.
    server = serve(
        tunnel.relay,
        "127.0.0.1",
        0,
        origins=[None],
        process_request=tunnel.check_path,
        compression=None,
        max_size=_MAX_MESSAGE_BYTES,
        ping_interval=None,
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}{tunnel.path}"
    try:
        for _ in tunnel.watch():
            job.answer(url=url)
    except Failure as failure:
        job.answer(error=failure.message)
    finally:
        job.end()


main()
