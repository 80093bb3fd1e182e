"""The gate on writes, which sees each request of the browser before it leaves.

It pauses requests on the browser's own CDP session, which covers every tab, frame and worker, and
comes after their routes. Chromium sends whatever is paused when that session ends, so the keeper's
proxy carries nothing unless the gate `is_running`.
"""

import base64
import itertools
import json
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from ...cdp.keeper_messages import WRITE_EXPIRED, WRITE_HELD, WRITE_REFUSED
from ...policy import NetworkRules
from ...write_rules import Request, Verdict, WriteChecker
from . import OWN_SESSION

Json = dict[str, Any]

# The hub counts its own ids down from -1, and never gets this far.
_ENABLE_ID = -(1 << 30)
# This is in the pipe before the browser starts, so that nothing runs before it.
ENABLE = json.dumps({"id": _ENABLE_ID, "method": "Fetch.enable"}).encode() + b"\0"
HOLD_SECONDS = 600
_MAX_HELD = 50
_MAX_MISSED_EVENTS = 50
_MAX_SHOWN_BYTES = 1 << 16
_MAX_URL_CHARACTERS = 16_000


class _Held(NamedTuple):
    # These are the parameters of the browser's event, less the request, and of ours.
    paused: Json
    notice: Json
    expires_at: float


def _request_of(sent: Json) -> Request:
    """Converts a CDP request to the form that the rules judge."""
    entries = sent.get("postDataEntries", [])
    body = b"".join(base64.b64decode(entry.get("bytes", "")) for entry in entries)
    is_whole = not sent.get("hasPostData") or (entries and all("bytes" in one for one in entries))
    headers = {name.lower(): value for name, value in sent["headers"].items()}
    return Request(sent["method"], sent["url"], headers, body, bool(is_whole))


def _failure_of(paused: Json) -> tuple[str, Json]:
    """Returns the call that fails a request. An aborted navigation leaves its page as it was."""
    reason = "Aborted" if paused["resourceType"] == "Document" else "BlockedByClient"
    return "Fetch.failRequest", {"requestId": paused["requestId"], "errorReason": reason}


class Gate:
    def __init__(
        self,
        rules: NetworkRules,
        first_id: int,
        call: Callable[[str, Json], None],
        to_broker: Callable[[bytes], bool],
    ) -> None:
        """Numbers held writes from `first_id`.

        `call` sends the browser a call. `to_broker` returns whether a broker was there.
        """
        self.checker = WriteChecker(rules)
        self.is_running = False
        self._ids = itertools.count(first_id)
        self._call = call
        self._to_broker = to_broker
        self._held: dict[int, _Held] = {}
        self._missed_events: deque[tuple[str, Json]] = deque(maxlen=_MAX_MISSED_EVENTS)

    def on_reply(self, reply: Json) -> None:
        """Opens the first tab once `ENABLE` is answered. An earlier tab would not be covered."""
        if reply["id"] != _ENABLE_ID:
            return
        if "error" in reply:
            raise SystemExit("this browser cannot pause its requests, which --writes needs")
        self.is_running = True
        self._call("Target.createTarget", {"url": "about:blank"})

    def on_paused(self, paused: Json) -> None:
        """Sends, holds or fails a request."""
        sent = paused.pop("request")
        try:
            request = _request_of(sent)
            verdict = self.checker.judge(request)
        except Exception:  # noqa: BLE001 - an odd request must neither pass nor end the browser.
            request, verdict = Request("", "", {}), Verdict("deny", (sent["method"],))
        if verdict.action == "allow":
            self._call("Fetch.continueRequest", {"requestId": paused["requestId"]})
            return
        url = sent["url"]
        notice = {
            "method": " as ".join(dict.fromkeys([sent["method"], *verdict.methods])),
            "url": url if len(url) <= _MAX_URL_CHARACTERS else url[:_MAX_URL_CHARACTERS] + "…",
            "type": paused["resourceType"],
            "frame_id": paused.get("frameId", ""),
            "network_id": paused.get("networkId", ""),
        }
        if verdict.action == "ask" and len(self._held) < _MAX_HELD:
            self._hold(paused, request, notice)
        else:
            facts = {"advice": verdict.advice, "is_full": verdict.action == "ask"}
            self._report(WRITE_REFUSED, notice | facts)
            self._call(*_failure_of(paused))

    def _hold(self, paused: Json, request: Request, notice: Json) -> None:
        """Leaves a write paused, and tells the broker of it and of its body."""
        notice |= {
            "id": next(self._ids),
            "body": request.body[:_MAX_SHOWN_BYTES].decode(errors="replace"),
            "body_bytes": len(request.body),
            "is_body_whole": request.is_body_whole and len(request.body) <= _MAX_SHOWN_BYTES,
        }
        self._held[notice["id"]] = _Held(paused, notice, time.monotonic() + HOLD_SECONDS)
        self._send(WRITE_HELD, notice)

    def decide(self, write_id: int, approve: bool) -> tuple[str, Json] | None:
        """Forgets a held write, and returns the call that sends or fails it, if it was held."""
        if not (held := self._held.pop(write_id, None)):
            return None
        if approve:
            return "Fetch.continueRequest", {"requestId": held.paused["requestId"]}
        return _failure_of(held.paused)

    def expire(self, now: float) -> None:
        """Fails the writes that have been held for too long. `now` is on the monotonic clock."""
        for write_id, held in list(self._held.items()):
            if now > held.expires_at:
                del self._held[write_id]
                self._report(WRITE_EXPIRED, held.notice | {"body": ""})
                self._call(*_failure_of(held.paused))

    def replay(self) -> None:
        """Tells a new broker what happened while there was none, and which writes are held."""
        while self._missed_events:
            self._send(*self._missed_events.popleft())
        for held in self._held.values():
            self._send(WRITE_HELD, held.notice)

    def _send(self, method: str, params: Json) -> bool:
        """Sends the broker an event, and returns whether there is a broker."""
        event = {"method": method, "params": params, "sessionId": OWN_SESSION}
        return self._to_broker(json.dumps(event).encode())

    def _report(self, method: str, params: Json) -> None:
        """Sends the broker an event, or keeps it for the next broker."""
        if not self._send(method, params):
            self._missed_events.append((method, params))
