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

_CHUNK = 1 << 19
_MOST_MESSAGE_BYTES = 256 << 20
# How long it waits for a broker that has gone, and may be restarting.
_PATIENCE_SECONDS = 60
_PASSING = frozenset({"BROKER_LOST", "NO_BROKER", "TOO_MANY_CALLS", *FLEET_IS_BUSY})


class Tunnel:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.path = f"/{secrets.token_hex(16)}"

    def _open(self, messages: Iterable[bytes], watch_only: bool = False) -> Iterator[bytes]:
        def requests() -> Iterator[TunnelCdpRequest]:
            yield TunnelCdpRequest(session=self._job.session, watch_only=watch_only)
            for message in messages:
                for start in range(0, len(message), _CHUNK):
                    yield TunnelCdpRequest(data=message[start : start + _CHUNK])

        broker = connect(self._job.invocation())
        return (reply.data for reply in broker.stream(broker.browser.TunnelCdp, requests(), None))

    def check(self, link: ServerConnection, request: Request) -> Response | None:
        known = hmac.compare_digest(request.path.encode(), self.path.encode())
        return None if known else link.respond(HTTPStatus.FORBIDDEN, "")

    def carry(self, link: ServerConnection) -> None:
        def sent() -> Iterator[bytes]:
            with contextlib.suppress(ConnectionClosed):
                while True:
                    yield link.recv(decode=False) + b"\0"

        begun = bytearray()
        with contextlib.suppress(Failure, Abandoned, ConnectionClosed):
            for data in self._open(sent()):
                *ends, rest = data.split(b"\0")
                for end in ends:
                    link.send(bytes(begun) + end, text=True)
                    begun.clear()
                begun += rest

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
                if failure.reason not in _PASSING or time.monotonic() - lost_at > _PATIENCE_SECONDS:
                    raise
            time.sleep(1)


def main() -> None:
    job = Job()
    tunnel = Tunnel(job)
    # No Origin is accepted, so that a page which has learnt the URL still cannot use it.
    server = serve(
        tunnel.carry,
        "127.0.0.1",
        0,
        origins=[None],
        process_request=tunnel.check,
        compression=None,
        max_size=_MOST_MESSAGE_BYTES,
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
