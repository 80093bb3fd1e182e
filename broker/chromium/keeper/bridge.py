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
_ASKING_SECONDS = 0.7
_MOST_VERSION_BYTES = 1 << 16
_MOST_MESSAGE_BYTES = 256 << 20
_REFUSALS = {
    401: "it wants a login (401)",
    403: "it refused the connection (403), as Chrome does if its user declines",
    404: "it has no such endpoint (404)",
}


class Bridge:
    def __init__(self, url: str, headers: dict[str, str], rules: NetworkRules) -> None:
        self._url = urlsplit(url)
        self._is_secure = self._url.scheme in ("https", "wss")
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
        threading.Thread(target=self._run, args=[report], daemon=True).start()

    def _run(self, report: Callable[[str, dict[str, Any]], None]) -> None:
        """The last line that it prints tells the broker why there is no browser."""
        # The hub leaves when this closes.
        with open(self._replies, "wb") as replies:
            try:
                with self._connect(lambda: report(AWAITING_CONSENT, {})) as link:
                    threading.Thread(target=self._send, args=[link], daemon=True).start()
                    for message in link:
                        replies.write(_as_chromium_writes(message) + b"\0")
                        replies.flush()
                cause = "it closed the connection"
            except InvalidStatus as error:
                cause = _refusal(error.response.status_code)
            except OSError as error:
                cause = cause_of(error)
            except NotConnected as error:
                cause = str(error)
            except (WebSocketException, http.client.HTTPException, ValueError, LookupError):
                cause = "it closed the connection, or does not speak the DevTools protocol"
            print(cause, file=sys.stderr, flush=True)

    def _dial(self) -> Any:
        port = self._url.port or (443 if self._is_secure else 80)
        return self._dialer.connect(self._url.hostname or "", port).socket

    def _endpoint(self) -> SplitResult:
        """Only the path is taken from the answer, so that our headers go to no other host."""
        url = self._url._replace(netloc=self._url.netloc.rpartition("@")[2], fragment="")
        if url.scheme.startswith("ws"):
            return url
        asking = http.client.HTTPConnection(url.netloc)
        asking.sock = self._dial()
        if self._is_secure:
            asking.default_port = 443
            context = ssl.create_default_context()
            asking.sock = context.wrap_socket(asking.sock, server_hostname=url.hostname)
        with contextlib.closing(asking):
            query = f"?{url.query}" * bool(url.query)
            path = url.path.rstrip("/").removesuffix("/json/version")
            asking.request("GET", f"{path}/json/version{query}", headers=self._headers)
            answer = asking.getresponse()
            # A Chrome that asks for consent does not serve this.
            if answer.status == 404:
                told = urlsplit(_ENDPOINT)
            elif answer.status == 200:
                told = urlsplit(
                    json.loads(answer.read(_MOST_VERSION_BYTES))["webSocketDebuggerUrl"]
                )
            else:
                raise NotConnected(_refusal(answer.status))
        scheme = "wss" if self._is_secure else "ws"
        return url._replace(scheme=scheme, path=told.path, query=told.query or url.query)

    def _connect(self, on_asking: Callable[[], None]) -> ClientConnection:
        url, link = self._endpoint(), self._dial()
        asking = threading.Timer(_ASKING_SECONDS, on_asking)
        asking.daemon = True
        if url.path.startswith(_ENDPOINT) and not self._is_secure:
            asking.start()
        try:
            return connect(
                url.geturl(),
                sock=link,
                additional_headers=self._headers,
                compression=None,
                open_timeout=None,
                ping_timeout=None,
                max_size=_MOST_MESSAGE_BYTES,
            )
        finally:
            asking.cancel()

    def _send(self, link: ClientConnection) -> None:
        feed = messages_to(lambda message: link.send(message, text=True))
        with contextlib.suppress(WebSocketException):
            while data := os.read(self._commands, 1 << 18):
                feed(data)


def _refusal(status: int) -> str:
    return _REFUSALS.get(status, f"it answered {status}")


def _as_chromium_writes(message: str | bytes) -> bytes:
    """The hub routes by the order of the keys, which a service in between may have changed."""
    fields = json.loads(message)
    order = "id", "method", "params", "result", "error", "sessionId"
    ordered = {key: fields[key] for key in order if key in fields}
    if ordered.get("sessionId") == OWN_SESSION:
        raise ValueError(OWN_SESSION)
    return json.dumps(ordered, separators=(",", ":")).encode()
