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
from ...cdp.keeper_messages import DECIDE_WRITE
from . import OWN_SESSION, REMEMBER
from .child import Child
from .deadline import Deadline
from .streams import Stream

if TYPE_CHECKING:
    from .gate import Gate
    from .websocket import WebSocket

Json = dict[str, Any]

_CHECK_SECONDS = 2
_GREETING_SECONDS = 10
_LAST_SCRIPT_SECONDS = 2
_MAX_GREETING_BYTES = 8192
_MAX_UNAUTHENTICATED = 64
_MAX_ENDED_DOWNLOADS = 100
_SESSION_KEY = b',"sessionId":"'
_REMEMBER = f'"method":"{REMEMBER}"'.encode()
_DECIDE_WRITE = f'"method":"{DECIDE_WRITE}"'.encode()
_CLOSE_BROWSER = b'"method":"Browser.close"'
_STATE_EVENTS = (
    b'{"method":"Target.attachedToTarget"',
    b'{"method":"Target.detachedFromTarget"',
    b'{"method":"Page.javascriptDialog',
    b'{"method":"Inspector.target',
    b'{"method":"Fetch.',
    b'{"method":"Browser.download',
)


class Guest:
    """A CDP client other than the broker.

    It has a browser session of its own. The hub adds and strips that session's id, so that the
    client sees it as the connection's root session.
    """

    def __init__(self, send: Callable[[bytes], None], close: Callable[[], None]) -> None:
        self.send = send
        self.close = close
        # The id of the guest's browser session. Its messages are queued until it has one.
        self.root = ""
        self.queued_messages: list[Json] = []
        self.gone = False


class Hub:
    """Routes CDP messages between the browser, the broker and the guests, in one thread."""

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
        # The connections that have not shown a secret yet, and when each was accepted.
        self._unauthenticated: dict[Stream, float] = {}
        # The guest that owns each CDP session, by session id.
        self._guests: dict[str, Guest] = {}
        # The keeper's own unanswered calls, by id, with any guest that awaits the reply.
        self._own_calls: dict[int, Guest | None] = {}
        self._last_id = 0
        # The events that tell a new broker what is attached, has a dialog open, has crashed,
        # waits for a route's answer, or is being downloaded.
        self._state_events: dict[tuple[str, str], Json] = {}
        # What the broker last asked the keeper to hold for the next broker.
        self._remembered: Json = {}
        self._is_stopping = False
        # The gate on writes, if the session has one. There can then be no guests.
        self.gate: Gate | None = None

    def stop_on(self, signal_number: int) -> None:
        """Has `run` return at that signal, between two messages and never within one."""
        wake_reader, wake_writer = os.pipe()
        signal.signal(signal_number, lambda *_: os.write(wake_writer, b"."))

        def stop(_: bytes) -> None:
            self._is_stopping = True

        Stream(self.selector, wake_reader).on_data = stop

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
            if self.gate:
                self.gate.expire(now)
            for stream, since in list(self._unauthenticated.items()):
                if now - since > _GREETING_SECONDS:
                    stream.close()

    def run_in_every_frame(self, source: str) -> None:
        """Disconnects the broker, and runs a script in every attached page and frame.

        A page that is too busy to answer runs the script later.
        """
        self.selector.unregister(self._listener.fileno())
        if self._broker:
            self._broker.close()
        for (kind, session), event in list(self._state_events.items()):
            if kind == "attached" and event["params"]["targetInfo"]["type"] in ("page", "iframe"):
                script = {"source": source, "runImmediately": True}
                self.call("Page.addScriptToEvaluateOnNewDocument", script, session)
        ends = time.monotonic() + _LAST_SCRIPT_SECONDS
        while self._own_calls and not self._replies.closed and time.monotonic() < ends:
            for key, events in self.selector.select(ends - time.monotonic()):
                key.data(events)

    def _accept(self, _: int) -> None:
        """Accepts a connection, whose first line must hold the broker's secret or the guests'."""
        try:
            connection, _address = self._listener.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except OSError:
            return
        if len(self._unauthenticated) >= _MAX_UNAUTHENTICATED:
            next(iter(self._unauthenticated)).close()
        stream = Stream(self.selector, connection.detach())
        self._unauthenticated[stream] = time.monotonic()
        received = bytearray()

        def forget() -> None:
            self._unauthenticated.pop(stream, None)

        def greet(data: bytes) -> None:
            received.extend(data)
            line, found, rest = bytes(received).partition(b"\n")
            if not found and len(received) < _MAX_GREETING_BYTES:
                return
            forget()
            if hmac.compare_digest(line, self._greeting):
                self._connect_broker(stream, rest)
            elif hmac.compare_digest(line, self._request_line) and not self.gate:
                # The WebSocket library is slow to import, and most browsers never have a guest.
                from .websocket import WebSocket

                self._connect_guest(stream, WebSocket(stream), bytes(received))
            else:
                stream.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
                stream.close()

        stream.on_data, stream.on_close = greet, forget

    def _connect_broker(self, stream: Stream, first: bytes) -> None:
        """Replaces any earlier broker, and replays the stored events.

        `first` is data already read.
        """
        if self._broker:
            self._broker.close()
        self._broker = stream
        stream.on_close = self._on_broker_closed
        stream.on_data = messages_to(self._from_broker)
        remembered = {"method": REMEMBER, "params": self._remembered, "sessionId": OWN_SESSION}
        for event in (remembered, *self._state_events.values()):
            stream.write(json.dumps(event).encode() + b"\0")
        for (kind, guid), event in list(self._state_events.items()):
            # A cancelled download has no file to deal with, so one replay is enough.
            if kind == "downloaded" and event["params"]["state"] == "canceled":
                self._forget_download(guid)
        if self.gate:
            self.gate.replay()
        stream.on_data(first)

    def _from_broker(self, message: bytes) -> None:
        """Forwards a broker's message to the browser, unless it is for the keeper itself."""
        if _REMEMBER in message[:50]:
            self._remembered = json.loads(message)["params"]
            return
        if self.gate and _DECIDE_WRITE in message[:50]:
            self._decide_write(self.gate, json.loads(message))
            return
        if self.gate and _CLOSE_BROWSER in message[:50]:
            self.gate.is_running = False
        # The broker is answering a paused request, so the next broker need not hear of it.
        if b'"method":"Fetch.' in message[:50]:
            self._state_events.pop(("paused", json.loads(message)["params"].get("requestId")), None)
        self._commands.write(message + b"\0")

    def _decide_write(self, gate: "Gate", call: Json) -> None:
        """Sends or fails a held write under the id of the broker's call, which gets the reply."""
        if decision := gate.decide(call["params"]["id"], call["params"]["approve"]):
            self._to_browser({"id": call["id"], "method": decision[0], "params": decision[1]})
        else:
            error = {"code": -32602, "message": "Invalid InterceptionId."}
            self.to_broker(json.dumps({"id": call["id"], "error": error}).encode())

    def _on_broker_closed(self) -> None:
        """Resumes the targets that were waiting for the broker to set them up."""
        self._broker = None
        for kind, session in self._state_events:
            if kind == "attached" and session not in self._guests:
                self.call("Runtime.runIfWaitingForDebugger", {}, session)

    def call(
        self, method: str, params: Json, session: str = "", guest: Guest | None = None
    ) -> None:
        """Sends a CDP call of the keeper's own.

        With `guest`, the reply gives that guest's session.
        """
        # The keeper's ids are negative, so that they never clash with the broker's.
        self._last_id -= 1
        self._own_calls[self._last_id] = guest
        message = {"id": self._last_id, "method": method, "params": params}
        self._to_browser(message | {"sessionId": session} if session else message)

    def _to_browser(self, message: Json) -> None:
        self._commands.write(json.dumps(message).encode() + b"\0")

    def _from_browser(self, message: bytes) -> None:
        """Routes a browser's message to a guest, to the gate, to the keeper, or to the broker."""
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
        elif self.gate and event and not session and event["method"] == "Fetch.requestPaused":
            self.gate.on_paused(event["params"])
        # A negative id marks the reply to one of the keeper's own calls.
        elif message.startswith(b'{"id":-'):
            self._on_own_reply(json.loads(message))
        else:
            if event:
                self._track_state(event, session)
            self.to_broker(message)

    def to_broker(self, message: bytes) -> bool:
        """Sends the broker a message, and returns whether there is a broker."""
        if self._broker:
            self._broker.write(message + b"\0")
        return bool(self._broker)

    def _track_state(self, event: Json, session: str) -> None:
        """Updates the events that are stored for the next broker.

        An event marked `adopted` tells that broker that it is a replay, and not news.
        """
        params = event["params"]
        match event["method"]:
            case "Target.attachedToTarget":
                self._state_events["attached", params["sessionId"]] = event
                params["adopted"] = True
                if params["waitingForDebugger"] and not self._broker:
                    self.call("Runtime.runIfWaitingForDebugger", {}, params["sessionId"])
            case "Target.detachedFromTarget":
                for kind in ("attached", "dialog", "crashed"):
                    self._state_events.pop((kind, params["sessionId"]), None)
                for key, paused in list(self._state_events.items()):
                    if key[0] == "paused" and paused["sessionId"] == params["sessionId"]:
                        del self._state_events[key]
                if guest := self._guests.get(params["sessionId"]):
                    guest.close()
            case "Fetch.requestPaused" | "Fetch.authRequired":
                self._state_events["paused", params["requestId"]] = event
            case "Browser.downloadWillBegin":
                params["adopted"] = True
                self._state_events["download", params["guid"]] = event
            case "Browser.downloadProgress" if params["state"] == "canceled" and self._broker:
                self._forget_download(params["guid"])
            case "Browser.downloadProgress" if params["state"] != "inProgress":
                # The event is kept even if a broker is there, which may die before it names the
                # file.
                params["adopted"] = True
                self._state_events["downloaded", params["guid"]] = event
                ended = [guid for kind, guid in self._state_events if kind == "downloaded"]
                for guid in ended[:-_MAX_ENDED_DOWNLOADS]:
                    self._forget_download(guid)
            case "Page.javascriptDialogOpening":
                self._state_events["dialog", session] = event
            case "Page.javascriptDialogClosed":
                self._state_events.pop(("dialog", session), None)
            case "Inspector.targetCrashed":
                self._state_events["crashed", session] = event
            case "Inspector.targetReloadedAfterCrash":
                self._state_events.pop(("crashed", session), None)

    def _forget_download(self, guid: str) -> None:
        for kind in ("download", "downloaded"):
            self._state_events.pop((kind, guid), None)

    def _on_own_reply(self, reply: Json) -> None:
        """Gives a guest its new session and sends its queued messages, if the reply is for one."""
        if self.gate:
            self.gate.on_reply(reply)
        guest = self._own_calls.pop(reply["id"], None)
        if guest is None:
            return
        if "error" in reply:
            guest.close()
            return
        guest.root = reply["result"]["sessionId"]
        self._guests[guest.root] = guest
        while guest.queued_messages:
            self._from_guest(guest, guest.queued_messages.pop(0))
        if guest.gone:
            self._detach_guest(guest)

    def _connect_guest(self, stream: Stream, websocket: "WebSocket", first: bytes) -> None:
        """Asks the browser for a new guest's session. `first` is the data already read."""
        guest = Guest(websocket.send, stream.close)
        websocket.on_message = lambda message: self._from_guest(guest, message)
        stream.on_close = lambda: self._detach_guest(guest)
        self.call("Target.attachToBrowserTarget", {}, guest=guest)
        stream.on_data(first)

    def _from_guest(self, guest: Guest, message: Json) -> None:
        """Forwards a guest's message to the browser, if it is for one of that guest's sessions."""
        if not guest.root:
            guest.queued_messages.append(message)
            return
        session = message["sessionId"] = message.get("sessionId") or guest.root
        if self._guests.get(str(session)) is guest:
            self._to_browser(message)
        else:
            error = {"code": -32001, "message": "Session with given id not found."}
            guest.send(json.dumps({"id": message.get("id"), "error": error}).encode())

    def _detach_guest(self, guest: Guest) -> None:
        """Forgets a guest that has disconnected, and ends its browser session if it has one."""
        guest.gone = True
        if guest.root:
            self._guests = {key: owner for key, owner in self._guests.items() if owner is not guest}
            self.call("Target.detachFromTarget", {"sessionId": guest.root})
