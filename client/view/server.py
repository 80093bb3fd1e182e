"""Serves the page, and decides whom to answer."""

import contextlib
import hmac
import json
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from urllib.parse import parse_qsl

from google.protobuf import json_format

from ..core.attachments import MOST_UPLOAD_BYTES
from ..transport.errors import Abandoned, Failure
from ..transport.invocation import Invocation
from .relay import Line, Relay, Scope, line_of

_MOST_BODY_BYTES = 1 << 20
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    # So that nginx passes each picture on at once.
    "X-Accel-Buffering": "no",
}


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, invocation: Callable[[], Invocation], port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.invocation = invocation
        self._origin = f"http://127.0.0.1:{self.server_address[1]}"
        # That of a tunnel or a proxy in front, if there is one.
        self.public_url = ""
        self._secret = secrets.token_urlsafe(24)
        self.url = f"{self._origin}/{self._secret}/"
        self.stopped = threading.Event()
        self.watching: set[object] = set()
        self.last_used = time.monotonic()

    @property
    def origins(self) -> list[str]:
        return [self._origin, *filter(None, [self.public_url])]

    def _key_of(self, scope: Scope) -> str:
        if not scope.session:
            return self._secret
        named = f"{scope.session}.{scope.handoff_id}"
        return (
            f"{named}.{hmac.new(self._secret.encode(), named.encode(), 'sha256').hexdigest()[:32]}"
        )

    def link_to(self, scope: Scope) -> str:
        return f"{self.origins[-1]}/{self._key_of(scope)}/"

    def scope_of(self, key: str) -> Scope | None:
        scope = Scope(*key.split(".")[:2]) if "." in key else Scope()
        return scope if hmac.compare_digest(key.encode(), self._key_of(scope).encode()) else None


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def _admit(self) -> tuple[Scope, str] | None:
        """With what is asked for. None, having refused, unless the request is the page's own."""
        server, origin = self.server, self.headers.get("Origin")
        key, _, name = self.path.removeprefix("/").partition("/")
        # Another name for this address is another site's, whose pages could then read the answers.
        is_our_host = self.headers.get("Host") in [
            one.partition("://")[2] for one in server.origins
        ]
        is_our_page = origin in server.origins or (origin is None and self.command == "GET")
        if is_our_host and is_our_page and (scope := server.scope_of(key)):
            server.last_used = time.monotonic()
            return scope, name
        self._begin(HTTPStatus.FORBIDDEN, "text/plain")
        self.wfile.write(b"This link does not work here, or no longer does. Ask for a new one.")
        return None

    def _begin(self, status: HTTPStatus, kind: str = "application/json") -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": f"{kind}; charset=utf-8"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _line(self, fields: Line) -> None:
        self.wfile.write(json.dumps(fields).encode() + b"\n")

    def do_GET(self) -> None:
        if not (admitted := self._admit()):
            return
        name = re.fullmatch(r"\w+\.(html|js|css)", admitted[1].partition("?")[0] or "index.html")
        if name and (file := resources.files(__package__).joinpath("page", name[0])).is_file():
            self._begin(HTTPStatus.OK, _TYPES[name[1]])
            self.wfile.write(file.read_bytes())
        else:
            self._begin(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        """Answers with lines of JSON, of which one with `error` is the last."""
        if not (admitted := self._admit()):
            return
        scope, (name, _, query) = admitted[0], admitted[1].partition("?")
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > (
            MOST_UPLOAD_BYTES if name == "stage" else _MOST_BODY_BYTES
        ):
            return self._begin(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        if scope.session and name in ("stop", "link"):
            return self._begin(HTTPStatus.FORBIDDEN)
        body = b"" if name == "stage" else self.rfile.read(int(length))
        # Proxies pass this type on without buffering it.
        self._begin(
            HTTPStatus.OK,
            "text/event-stream" if name in ("watch", "sessions") else "application/json",
        )
        relay = Relay(invocation := self.server.invocation(), scope)
        with contextlib.suppress(OSError, Abandoned):
            try:
                if name == "stage":
                    given = dict(parse_qsl(query))
                    self._line(
                        relay.stage(given["session"], given["name"], self._chunks(int(length)))
                    )
                else:
                    self._call(relay, invocation, name, body)
            except Failure as failure:
                self._line(line_of(failure))
            except (json_format.ParseError, ValueError, LookupError, AttributeError):
                self._line({"error": "The request cannot be read."})

    def _chunks(self, length: int) -> Iterator[bytes]:
        while length:
            if not (chunk := self.rfile.read(min(length, _MOST_BODY_BYTES))):
                raise ConnectionError
            length -= len(chunk)
            yield chunk

    def _call(self, relay: Relay, invocation: Invocation, name: str, body: bytes) -> None:
        server, asked = self.server, json.loads(body or b"{}")
        if name == "stop":
            server.stopped.set()
        elif name == "link":
            if (public_url := asked.get("public_url")) is not None:
                server.public_url = re.sub(
                    r"^(https://.*):443$|^(http://.*):80$", r"\1\2", public_url.lower().rstrip("/")
                )
            self._line(
                {
                    "url": server.link_to(
                        Scope(asked.get("session", ""), asked.get("handoff_id", ""))
                    )
                }
            )
        elif name == "control":
            relay.control(body)
        elif name in ("sessions", "watch"):
            threading.Thread(target=self._cancel_on_leaving, args=[invocation], daemon=True).start()
            server.watching.add(self)
            try:
                for line in (
                    relay.watch(body) if name == "watch" else relay.sessions(asked.get("follow"))
                ):
                    self._line(line)
            finally:
                server.watching.discard(self)
                server.last_used = time.monotonic()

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
