"""The helper process: serves CDP on loopback, through a shared broker, until the session ends.

Its job, which holds a token, is a line of JSON on standard input. It answers with another.
"""

import contextlib
import hmac
import json
import os
import secrets
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from browserd.v1.tunnel_pb2 import TunnelCdpRequest

from ..connection import connect
from ..errors import Abandoned, Failure
from ..invocation import Invocation

_CHUNK = 1 << 19
_MOST_MESSAGE_BYTES = 256 << 20
# How long it waits for a broker that has gone, and may be restarting.
_PATIENCE_SECONDS = 60
_PASSING = frozenset({"BROKER_LOST", "NO_BROKER", "TOO_MANY_CALLS"})


class Tunnel:
    def __init__(self, job: dict[str, Any]) -> None:
        self._job = job
        self.path = f"/{secrets.token_hex(16)}"

    def _open(self, messages: Iterable[bytes], watch_only: bool = False) -> Iterator[bytes]:
        def requests() -> Iterator[TunnelCdpRequest]:
            yield TunnelCdpRequest(session=self._job["session"], watch_only=watch_only)
            for message in messages:
                for start in range(0, len(message), _CHUNK):
                    yield TunnelCdpRequest(data=message[start : start + _CHUNK])

        invocation = Invocation([], Path(self._job["folder"]), self._job["variables"], 0o077)
        invocation.chosen_session = self._job["session"]
        broker = connect(invocation)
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
    job = json.loads(sys.stdin.readline())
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
        for count, _ in enumerate(tunnel.watch()):
            if not count:
                print(json.dumps({"url": url}), flush=True)
    except Failure as failure:
        print(json.dumps({"error": failure.message}), flush=True)
    finally:
        Path(job["path"]).unlink(missing_ok=True)
        os._exit(0)


main()
