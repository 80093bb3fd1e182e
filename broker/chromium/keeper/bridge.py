"""Connects to a browser that is already running, and makes it look like one on a pair of pipes."""

import contextlib
import http.client
import json
import os
import ssl
import sys
import threading
from base64 import b64encode
from collections.abc import Callable
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from ...cdp.framing import messages_to
from ...policy import NetworkRules
from . import AWAITING_CONSENT, OWN_SESSION
from .child import Child
from .dialing import Dialer, cause_of
from .upstream import NotConnected

_ENDPOINT = "/devtools/browser"
# Chrome answers a handshake at once, unless it is asking its user.
_CONSENT_DELAY_SECONDS = 0.7
_MAX_VERSION_BYTES = 1 << 16
_MAX_MESSAGE_BYTES = 256 << 20
# Chromium answers so, with the status 500, to a `Host` that is neither an address nor `localhost`.
_NAME_REFUSAL = b"Host header is specified and is not an IP address or localhost"
_REFUSALS = {
    401: "it wants a login (401)",
    403: "it refused the connection (403), as Chrome does if its user declines",
    404: "it has no such endpoint (404)",
}


class _NameRefused(NotConnected):
    """The browser does not answer to the name in the request's `Host` header."""


class Bridge:
    """Copies CDP messages between a running browser's WebSocket and a pair of pipes.

    `browser` holds the pipes' other ends, which the hub (the keeper's message router) uses as it
    would those of a browser that the keeper had launched.
    """

    def __init__(self, url: str, headers: dict[str, str], rules: NetworkRules) -> None:
        self._url = urlsplit(url)
        self._is_secure = self._url.scheme in ("https", "wss")
        # This is what requests give as their `Host`. Connections always go to the URL's own host.
        self._host = self._url.netloc.rpartition("@")[2]
        self._headers = headers
        if self._url.username:
            login = f"{unquote(self._url.username)}:{unquote(self._url.password or '')}"
            self._headers = {
                "Authorization": f"Basic {b64encode(login.encode()).decode()}"
            } | headers
        self._dialer = Dialer(rules)
        self._commands, commands = os.pipe()
        replies, self._replies = os.pipe()
        self.browser = Child(0, commands, replies)

    def start(self, report: Callable[[str, dict[str, Any]], None]) -> None:
        """Connects in a thread. `report` sends the broker an event, given its method and params."""
        threading.Thread(target=self._run, args=[report], daemon=True).start()

    def _run(self, report: Callable[[str, dict[str, Any]], None]) -> None:
        """Connects, and copies the browser's messages to the pipe until the connection ends.

        The last line that it prints tells the broker why there is no browser.
        """
        # Closing this pipe stops the hub, and so the keeper.
        with open(self._replies, "wb") as replies:
            try:
                with self._connect(lambda: report(AWAITING_CONSENT, {})) as link:
                    threading.Thread(
                        target=self._forward_commands, args=[link], daemon=True
                    ).start()
                    for message in link:
                        replies.write(_in_chromium_key_order(message) + b"\0")
                        replies.flush()
                cause = "it closed the connection"
            except OSError as error:
                cause = cause_of(error)
            except NotConnected as error:
                cause = str(error)
            except (WebSocketException, http.client.HTTPException, ValueError, LookupError):
                cause = "it closed the connection, or does not speak the DevTools protocol"
            print(cause, file=sys.stderr, flush=True)

    def _dial(self) -> Any:
        """Returns a socket to the browser's host, if the network rules allow one."""
        port = self._url.port or (443 if self._is_secure else 80)
        return self._dialer.connect(self._url.hostname or "", port).socket

    def _get(self, target: str) -> tuple[int, bytes]:
        """Makes an HTTP request of the browser, and returns the status and the body."""
        connection = http.client.HTTPConnection(self._host)
        connection.sock = self._dial()
        if self._is_secure:
            connection.default_port = 443
            context = ssl.create_default_context()
            connection.sock = context.wrap_socket(
                connection.sock, server_hostname=self._url.hostname
            )
        with contextlib.closing(connection):
            connection.request("GET", target, headers=self._headers)
            answer = connection.getresponse()
            return answer.status, answer.read(_MAX_VERSION_BYTES)

    def _endpoint(self) -> SplitResult:
        """Returns the WebSocket URL, asking `/json/version` for it if given an HTTP one.

        Only the path is taken from the answer, so that our headers go to no other host.
        """
        url = self._url._replace(netloc=self._host, fragment="")
        if url.scheme.startswith("ws"):
            return url
        query = f"?{url.query}" if url.query else ""
        path = url.path.rstrip("/").removesuffix("/json/version")
        status, body = self._get(f"{path}/json/version{query}")
        # A Chrome that asks for consent does not serve this.
        if status == 404:
            advertised = urlsplit(_ENDPOINT)
        elif status == 200:
            advertised = urlsplit(json.loads(body)["webSocketDebuggerUrl"])
        else:
            raise _refusal(status, body)
        scheme = "wss" if self._is_secure else "ws"
        return url._replace(
            scheme=scheme, path=advertised.path, query=advertised.query or url.query
        )

    def _connect(self, on_awaiting_consent: Callable[[], None]) -> ClientConnection:
        """Opens the WebSocket, under the name `localhost` if the browser refuses its own.

        Its own comes first, since a proxy in front of the browser may route by it.
        """
        try:
            return self._open(on_awaiting_consent)
        except _NameRefused:
            self._host = "localhost"
            return self._open(on_awaiting_consent)

    def _open(self, on_awaiting_consent: Callable[[], None]) -> ClientConnection:
        """Opens the WebSocket, and calls back if Chrome seems to be asking its user for consent."""
        url, link = self._endpoint(), self._dial()

        def report_unless_frozen() -> None:
            # A frozen browser answers no handshake either, but one that is asking answers this.
            with contextlib.suppress(OSError, NotConnected, http.client.HTTPException):
                self._get("/json/version")
                if not consent_timer.finished.is_set():
                    on_awaiting_consent()

        consent_timer = threading.Timer(_CONSENT_DELAY_SECONDS, report_unless_frozen)
        consent_timer.daemon = True
        # Only Chrome's own endpoint asks for consent. Any other is merely slow.
        if url.path.startswith(_ENDPOINT) and not self._is_secure:
            consent_timer.start()
        try:
            return connect(
                url.geturl(),
                sock=link,
                server_hostname=self._url.hostname,
                additional_headers=self._headers,
                compression=None,
                open_timeout=None,
                ping_timeout=None,
                max_size=_MAX_MESSAGE_BYTES,
            )
        except InvalidStatus as error:
            raise _refusal(error.response.status_code, bytes(error.response.body)) from None
        finally:
            consent_timer.cancel()

    def _forward_commands(self, link: ClientConnection) -> None:
        feed = messages_to(lambda message: link.send(message, text=True))
        with contextlib.suppress(WebSocketException):
            while data := os.read(self._commands, 1 << 18):
                feed(data)


def _refusal(status: int, body: bytes) -> NotConnected:
    kind = _NameRefused if _NAME_REFUSAL in body else NotConnected
    return kind(_REFUSALS.get(status, f"it answered {status}"))


def _in_chromium_key_order(message: str | bytes) -> bytes:
    """Returns the message with its keys in the order in which Chromium writes them.

    The hub routes by the order of the keys, which a service in between may have changed.
    """
    fields = json.loads(message)
    order = "id", "method", "params", "result", "error", "sessionId"
    ordered = {key: fields[key] for key in order if key in fields}
    # The browser must not be able to forge the keeper's own events.
    if ordered.get("sessionId") == OWN_SESSION:
        raise ValueError(OWN_SESSION)
    return json.dumps(ordered, separators=(",", ":")).encode()
