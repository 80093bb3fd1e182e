"""The live view's HTTP server, which serves its page and checks each request's link and origin."""

import contextlib
import json
import re
import threading
import time
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from pathlib import Path

from google.protobuf import json_format

from ..core.attachments import MAX_UPLOAD_BYTES
from ..transport.errors import Failure
from ..transport.invocation import Invocation
from .feed import Feeds, Poll
from .links import Link, Links
from .relay import Relay
from .wording import Fields, describe

_MAX_BODY_BYTES = 4 << 20
_CHUNK_BYTES = 1 << 20
_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_REFUSAL = b"This link does not work here, or no longer does. Ask for a new one."


class View:
    """Serves the page on a port, and on the port of each hand-off's link from an earlier view."""

    def __init__(self, invocation: Callable[[], Invocation], port: int, links_file: Path) -> None:
        self._invocation = invocation
        self.feeds = Feeds()
        self.stopped = threading.Event()
        self.last_used = time.monotonic()
        self._listeners = listeners = [_Listener(self, port)]
        self.links = Links(port := listeners[0].server_port, links_file, self._is_waiting)
        for earlier_port in {link.port for link in self.links.of_handoffs} - {port}:
            with contextlib.suppress(OSError):
                listeners.append(_Listener(self, earlier_port))
        for listener in listeners:
            threading.Thread(target=listener.serve_forever, daemon=True).start()

    def close(self) -> None:
        for listener in self._listeners:
            listener.shutdown()
            listener.server_close()

    def relay_for(self, link: Link) -> Relay:
        return Relay(self._invocation(), link)

    def _is_waiting(self, link: Link) -> bool:
        return self.relay_for(link).has_waiting_handoff()

    def is_needed(self, idle_seconds: float) -> bool:
        """Returns whether it has been used lately, or has a link out for a waiting hand-off."""
        if time.monotonic() - self.last_used < idle_seconds:
            return True
        if is_waiting := any(map(self._is_waiting, self.links.latest())):
            self.last_used = time.monotonic()
        return is_waiting


class _Listener(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, view: View, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.view = view


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
    timeout = 30

    def _authorize(self) -> tuple[Link, str] | None:
        """Returns the request's link and the rest of its path.

        Unless the request is the page's own, it sends a refusal and returns None.
        """
        view, origin = self.server.view, self.headers.get("Origin")
        key, _, name = self.path.removeprefix("/").partition("/")
        if link := view.links.find(key):
            origins = view.links.origins_of(link)
            # This stops DNS rebinding: a site whose name resolves to this address could read the
            # answers.
            is_our_host = self.headers.get("Host") in [one.partition("://")[2] for one in origins]
            if is_our_host and (origin in origins or (origin is None and self.command == "GET")):
                view.last_used = time.monotonic()
                return link, name.partition("?")[0]
        self._send(HTTPStatus.FORBIDDEN, _REFUSAL)
        return None

    def _send(self, status: HTTPStatus, body: bytes = b"", kind: str = "text/plain") -> None:
        """Sends the response, unless the page has gone."""
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        with contextlib.suppress(OSError):
            self.send_response(status)
            for name, value in (_HEADERS | own).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def do_GET(self) -> None:
        """Serves one of the page's own files, if the link is valid."""
        if not (authorized := self._authorize()):
            return
        name = re.fullmatch(r"\w+\.(html|js|css)", authorized[1] or "index.html")
        if name and (file := resources.files(__package__).joinpath("page", name[0])).is_file():
            self._send(HTTPStatus.OK, file.read_bytes(), _TYPES[name[1]])
        else:
            self._send(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        """Answers one of the page's calls with JSON, which has `error` if the call failed."""
        if not (authorized := self._authorize()):
            return
        (link, name), length = authorized, self.headers.get("Content-Length", "0")
        limit = MAX_UPLOAD_BYTES if name == "stage" else _MAX_BODY_BYTES
        if not length.isdecimal() or int(length) > limit:
            return self._send(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        # A hand-off's link is limited to one session, so it may not stop the view or make links.
        if link.session and name in ("stop", "link"):
            return self._send(HTTPStatus.FORBIDDEN)
        try:
            if name == "stage":
                reply = self._stage(link, int(length))
            else:
                reply = self._call(link, name, self.rfile.read(int(length)))
        except Failure as failure:
            reply = describe(failure)
        except (
            json_format.ParseError,
            ValueError,
            LookupError,
            AttributeError,
            TypeError,
            OSError,
        ):
            reply = {"error": "The request cannot be read."}
        self._send(HTTPStatus.OK, json.dumps(reply).encode(), "application/json")

    def _call(self, link: Link, name: str, body: bytes) -> Fields:
        view, arguments = self.server.view, json.loads(body or b"{}")
        relay = view.relay_for(link)
        match name:
            case "watch":
                return view.feeds.poll(link.key, relay, Poll(**arguments))
            case "leave":
                view.feeds.close(link.key, arguments["feed"])
            case "control":
                relay.control(body)
            case "approve_write" | "deny_write":
                relay.decide_write(name == "approve_write", body)
            case "link":
                if (public_url := arguments.get("public_url")) is not None:
                    view.links.set_public_url(public_url)
                session, handoff_id = arguments.get("session", ""), arguments.get("handoff_id", "")
                return {"url": view.links.url_for(session, handoff_id)}
            case "stop":
                view.stopped.set()
        return {}

    def _stage(self, link: Link, length: int) -> Fields:
        """Passes on an upload: a line of JSON that lists its files, and then all of their bytes."""
        upload = json.loads(listing := self.rfile.readline(min(length, _MAX_BODY_BYTES)))
        sizes = [(str(file["path"]), int(file["size"])) for file in upload["files"]]
        if len(listing) + sum(abs(size) for _, size in sizes) != length:
            raise ValueError
        files = ((path, self._read_chunks(size)) for path, size in sizes)
        return self.server.view.relay_for(link).stage(upload["session"], upload["name"], files)

    def _read_chunks(self, length: int) -> Iterator[bytes]:
        while length > 0:
            if not (chunk := self.rfile.read(min(length, _CHUNK_BYTES))):
                raise ConnectionError
            length -= len(chunk)
            yield chunk

    def log_message(self, *_: object) -> None:
        """Logs nothing, since a request's path holds the secret."""
