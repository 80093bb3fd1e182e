"""Shares one debugging pipe between the broker and any number of guests.

The broker gets the pipe's own CDP session, which stays open while no broker is there. Each guest,
such as Playwright, gets a browser session of its own.
"""

import hmac
import json
import os
import selectors
import signal
import socket
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...cdp.framing import messages_to
from . import OWN_SESSION, REMEMBER
from .child import Child
from .deadline import Deadline
from .streams import Stream

if TYPE_CHECKING:
    from .websocket import WebSocket

Json = dict[str, Any]

_CHECK_SECONDS = 2
_GREETING_SECONDS = 10
_LAST_SCRIPT_SECONDS = 2
_MOST_GREETING_BYTES = 8192
_MOST_STRANGERS = 64
_MOST_ENDED_DOWNLOADS = 100
_SESSION_KEY = b',"sessionId":"'
_REMEMBER = f'"method":"{REMEMBER}"'.encode()
_STATE_EVENTS = (
    b'{"method":"Target.attachedToTarget"',
    b'{"method":"Target.detachedFromTarget"',
    b'{"method":"Page.javascriptDialog',
    b'{"method":"Inspector.target',
    b'{"method":"Fetch.',
    b'{"method":"Browser.download',
)


class Guest:
    """A client with a browser session of its own, which it takes for the root."""

    def __init__(self, send: Callable[[bytes], None], close: Callable[[], None]) -> None:
        self.send = send
        self.close = close
        self.root = ""
        self.early: list[Json] = []
        self.gone = False


class Hub:
    def __init__(self, browser: Child, listener: int, broker_secret: str, secret: str) -> None:
        self.selector = selectors.DefaultSelector()
        self._greeting = f"BROKER {broker_secret}".encode()
        self._request_line = f"GET /{secret} HTTP/1.1\r".encode()
        self._listener = socket.socket(fileno=listener)
        self._listener.setblocking(False)
        self.selector.register(listener, selectors.EVENT_READ, self._accept)
        self._commands = Stream(self.selector, browser.commands)
        self._replies = Stream(self.selector, browser.replies)
        self._replies.on_data = messages_to(self._from_browser)
        self._broker: Stream | None = None
        self._strangers: dict[Stream, float] = {}
        self._guests: dict[str, Guest] = {}
        self._own_calls: dict[int, Guest | None] = {}
        self._last_id = 0
        # The events that tell a new broker what is attached, has a dialog open, has crashed,
        # waits for a route's answer, or is being downloaded.
        self._standing: dict[tuple[str, str], Json] = {}
        self._remembered: Json = {}
        self._is_stopping = False

    def stop_on(self, signal_number: int) -> None:
        """Has `run` return at that signal, between two messages and never within one."""
        rung, bell = os.pipe()
        signal.signal(signal_number, lambda *_: os.write(bell, b"."))

        def stop(_: bytes) -> None:
            self._is_stopping = True

        Stream(self.selector, rung).on_data = stop

    def run(self, folder: str) -> None:
        """Serves until the browser exits, its folder is deleted or its deadline passes."""
        next_check, deadline = 0.0, Deadline(folder)
        while not (self._replies.closed or self._is_stopping):
            ready = self.selector.select(min(_CHECK_SECONDS, deadline.seconds_left()))
            if not deadline.seconds_left():
                return
            for key, events in ready:
                key.data(events)
            if (now := time.monotonic()) < next_check:
                continue
            next_check = now + _CHECK_SECONDS / 2
            if not os.path.isdir(folder):
                return
            deadline.read()
            for stream, since in list(self._strangers.items()):
                if now - since > _GREETING_SECONDS:
                    stream.close()

    def run_in_every_frame(self, source: str) -> None:
        """Serves no broker any more. A page that is too busy to answer runs the script later."""
        self.selector.unregister(self._listener.fileno())
        if self._broker:
            self._broker.close()
        for (kind, session), event in list(self._standing.items()):
            if kind == "attached" and event["params"]["targetInfo"]["type"] in ("page", "iframe"):
                script = {"source": source, "runImmediately": True}
                self._call("Page.addScriptToEvaluateOnNewDocument", script, session)
        ends = time.monotonic() + _LAST_SCRIPT_SECONDS
        while self._own_calls and not self._replies.closed and time.monotonic() < ends:
            for key, events in self.selector.select(ends - time.monotonic()):
                key.data(events)

    def _accept(self, _: int) -> None:
        try:
            connection, _address = self._listener.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except OSError:
            return
        if len(self._strangers) >= _MOST_STRANGERS:
            next(iter(self._strangers)).close()
        stream = Stream(self.selector, connection.detach())
        self._strangers[stream] = time.monotonic()
        received = bytearray()

        def forget() -> None:
            self._strangers.pop(stream, None)

        def greet(data: bytes) -> None:
            received.extend(data)
            line, found, rest = bytes(received).partition(b"\n")
            if not found and len(received) < _MOST_GREETING_BYTES:
                return
            forget()
            if hmac.compare_digest(line, self._greeting):
                self._welcome_broker(stream, rest)
            elif hmac.compare_digest(line, self._request_line):
                # The WebSocket library is slow to import, and most browsers never have a guest.
                from .websocket import WebSocket

                self._welcome_guest(stream, WebSocket(stream), bytes(received))
            else:
                stream.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
                stream.close()

        stream.on_data, stream.on_close = greet, forget

    def _welcome_broker(self, stream: Stream, first: bytes) -> None:
        if self._broker:
            self._broker.close()
        self._broker = stream
        stream.on_close = self._lose_broker
        stream.on_data = messages_to(self._from_broker)
        remembered = {"method": REMEMBER, "params": self._remembered, "sessionId": OWN_SESSION}
        for event in (remembered, *self._standing.values()):
            stream.write(json.dumps(event).encode() + b"\0")
        for (kind, guid), event in list(self._standing.items()):
            if kind == "downloaded" and event["params"]["state"] == "canceled":
                self._forget_download(guid)
        stream.on_data(first)

    def _from_broker(self, message: bytes) -> None:
        if _REMEMBER in message[:50]:
            self._remembered = json.loads(message)["params"]
            return
        if b'"method":"Fetch.' in message[:50]:
            self._standing.pop(("paused", json.loads(message)["params"].get("requestId")), None)
        self._commands.write(message + b"\0")

    def _lose_broker(self) -> None:
        self._broker = None
        for kind, session in self._standing:
            if kind == "attached" and session not in self._guests:
                self._call("Runtime.runIfWaitingForDebugger", {}, session)

    def _call(
        self, method: str, params: Json, session: str = "", guest: Guest | None = None
    ) -> None:
        # Negative, so that they never meet the broker's.
        self._last_id -= 1
        self._own_calls[self._last_id] = guest
        message = {"id": self._last_id, "method": method, "params": params}
        self._to_browser(message | {"sessionId": session} if session else message)

    def _to_browser(self, message: Json) -> None:
        self._commands.write(json.dumps(message).encode() + b"\0")

    def _from_browser(self, message: bytes) -> None:
        # Chromium writes the session last, so routing needs no parsing.
        start = message.rfind(_SESSION_KEY, -80) if message.endswith(b'"}') else -1
        session = message[start + len(_SESSION_KEY) : -2].decode() if start >= 0 else ""
        event = json.loads(message) if message.startswith(_STATE_EVENTS) else None
        if guest := self._guests.get(session):
            if event and event["method"] == "Target.attachedToTarget":
                self._guests[event["params"]["sessionId"]] = guest
            elif event and event["method"] == "Target.detachedFromTarget":
                self._guests.pop(event["params"]["sessionId"], None)
            guest.send(message[:start] + b"}" if session == guest.root else message)
        elif message.startswith(b'{"id":-'):
            self._own_reply(json.loads(message))
        else:
            if event:
                self._note(event, session)
            self.to_broker(message)

    def to_broker(self, message: bytes) -> None:
        if self._broker:
            self._broker.write(message + b"\0")

    def _note(self, event: Json, session: str) -> None:
        params = event["params"]
        match event["method"]:
            case "Target.attachedToTarget":
                self._standing["attached", params["sessionId"]] = event
                params["adopted"] = True
                if params["waitingForDebugger"] and not self._broker:
                    self._call("Runtime.runIfWaitingForDebugger", {}, params["sessionId"])
            case "Target.detachedFromTarget":
                for kind in ("attached", "dialog", "crashed"):
                    self._standing.pop((kind, params["sessionId"]), None)
                for key, held in list(self._standing.items()):
                    if key[0] == "paused" and held["sessionId"] == params["sessionId"]:
                        del self._standing[key]
                if guest := self._guests.get(params["sessionId"]):
                    guest.close()
            case "Fetch.requestPaused" | "Fetch.authRequired":
                self._standing["paused", params["requestId"]] = event
            case "Browser.downloadWillBegin":
                params["adopted"] = True
                self._standing["download", params["guid"]] = event
            case "Browser.downloadProgress" if params["state"] == "canceled" and self._broker:
                self._forget_download(params["guid"])
            case "Browser.downloadProgress" if params["state"] != "inProgress":
                # Kept even if a broker is there, since it may die before it has named the file.
                params["adopted"] = True
                self._standing["downloaded", params["guid"]] = event
                ended = [guid for kind, guid in self._standing if kind == "downloaded"]
                for guid in ended[:-_MOST_ENDED_DOWNLOADS]:
                    self._forget_download(guid)
            case "Page.javascriptDialogOpening":
                self._standing["dialog", session] = event
            case "Page.javascriptDialogClosed":
                self._standing.pop(("dialog", session), None)
            case "Inspector.targetCrashed":
                self._standing["crashed", session] = event
            case "Inspector.targetReloadedAfterCrash":
                self._standing.pop(("crashed", session), None)

    def _forget_download(self, guid: str) -> None:
        for kind in ("download", "downloaded"):
            self._standing.pop((kind, guid), None)

    def _own_reply(self, reply: Json) -> None:
        guest = self._own_calls.pop(reply["id"], None)
        if guest is None:
            return
        if "error" in reply:
            guest.close()
            return
        guest.root = reply["result"]["sessionId"]
        self._guests[guest.root] = guest
        while guest.early:
            self._from_guest(guest, guest.early.pop(0))
        if guest.gone:
            self._dismiss(guest)

    def _welcome_guest(self, stream: Stream, websocket: "WebSocket", first: bytes) -> None:
        guest = Guest(websocket.send, stream.close)
        websocket.on_message = lambda message: self._from_guest(guest, message)
        stream.on_close = lambda: self._dismiss(guest)
        self._call("Target.attachToBrowserTarget", {}, guest=guest)
        stream.on_data(first)

    def _from_guest(self, guest: Guest, message: Json) -> None:
        if not guest.root:
            guest.early.append(message)
            return
        session = message["sessionId"] = message.get("sessionId") or guest.root
        if self._guests.get(str(session)) is guest:
            self._to_browser(message)
        else:
            error = {"code": -32001, "message": "Session with given id not found."}
            guest.send(json.dumps({"id": message.get("id"), "error": error}).encode())

    def _dismiss(self, guest: Guest) -> None:
        guest.gone = True
        if guest.root:
            self._guests = {key: held for key, held in self._guests.items() if held is not guest}
            self._call("Target.detachFromTarget", {"sessionId": guest.root})
