"""Serves the page, and passes what it asks for on to the broker."""

import contextlib
import hmac
import json
import secrets
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from typing import Any

from google.protobuf import json_format

from browserd.v1.session_pb2 import ListSessionsRequest
from browserd.v1.view_pb2 import ControlRequest, WatchRequest
from browserd.v1.view_pb2_grpc import ViewServiceStub

from ..core.rendering import as_dict
from ..transport.connection import connect
from ..transport.errors import Abandoned, Failure, NoBroker
from ..transport.invocation import Invocation

_MOST_BODY_BYTES = 1 << 20
_FILES = {
    "": ("page.html", "text/html"),
    "page.js": ("page.js", "text/javascript"),
    "page.css": ("page.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Server(ThreadingHTTPServer):
    def __init__(self, invocation: Callable[[], Invocation]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.invocation = invocation
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.secret = secrets.token_urlsafe(24)
        self.url = f"http://{self.host}/{self.secret}/"
        self.stopped = threading.Event()
        self.watching: set[object] = set()
        self.last_used = time.monotonic()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def _name(self) -> str | None:
        """What is asked for; None, having refused, unless the request is the page's own."""
        server, origin = self.server, self.headers.get("Origin")
        secret, _, name = self.path.removeprefix("/").partition("/")
        # Another name for this address is another site's, whose pages could then read the answers.
        ours = self.headers.get("Host") == server.host and (
            origin == f"http://{server.host}" or (origin is None and self.command == "GET")
        )
        if ours and hmac.compare_digest(secret.encode(), server.secret.encode()):
            server.last_used = time.monotonic()
            return name
        self._begin(HTTPStatus.FORBIDDEN)
        return None

    def _begin(self, status: HTTPStatus, kind: str = "application/json") -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": f"{kind}; charset=utf-8"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _line(self, fields: dict[str, Any]) -> None:
        self.wfile.write(json.dumps(fields).encode() + b"\n")

    def do_GET(self) -> None:
        if (name := self._name()) in _FILES:
            file, kind = _FILES[name]
            self._begin(HTTPStatus.OK, kind)
            self.wfile.write(resources.files(__package__).joinpath(file).read_bytes())
        elif name is not None:
            self._begin(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        """Answers with lines of JSON, of which one with `error` is the last."""
        if (name := self._name()) is None:
            return
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > _MOST_BODY_BYTES:
            return self._begin(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        body = self.rfile.read(int(length))
        self._begin(HTTPStatus.OK)
        with contextlib.suppress(OSError, Abandoned):
            try:
                self._call(name, body)
            except Failure as failure:
                self._line({"error": failure.message})
            except (json_format.ParseError, UnicodeDecodeError):
                self._line({"error": "The request cannot be read."})

    def _call(self, name: str, body: bytes) -> None:
        if name == "stop":
            return self.server.stopped.set()
        invocation = self.server.invocation()
        try:
            broker = connect(invocation)
        except NoBroker:
            return self._line({"sessions": []})
        view = ViewServiceStub(broker.channel)
        if name == "sessions":
            self._line(
                as_dict(broker.all_pages(broker.browser.ListSessions, ListSessionsRequest()))
            )
        elif name == "control":
            broker.call(view.Control, json_format.Parse(body, ControlRequest()))
        elif name == "watch":
            request = json_format.Parse(body, WatchRequest())
            threading.Thread(target=self._cancel_on_leaving, args=[invocation], daemon=True).start()
            self.server.watching.add(self)
            try:
                for reply in broker.stream(view.Watch, request, None):
                    self._line(as_dict(reply))
            finally:
                self.server.watching.discard(self)
                self.server.last_used = time.monotonic()

    def _cancel_on_leaving(self, invocation: Invocation) -> None:
        """A page that stands still is sent nothing, so no failed write would tell."""
        with contextlib.suppress(OSError):
            while True:
                with contextlib.suppress(TimeoutError):
                    if not self.connection.recv(1):
                        break
        invocation.cancel()

    def log_message(self, *_: object) -> None:
        """A request's path holds the secret."""
