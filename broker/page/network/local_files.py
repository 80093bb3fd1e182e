"""Answers requests for local pages with what a client supplies. The broker opens no path."""

import asyncio
import base64
import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from browserd.v1.files_pb2 import SuppliedFile, WantedFile

from ...cdp.connection import Channel, Json

PATTERN = "https://*.local.invalid/*"
_URL = re.compile(r"https://([a-z\d-]{1,63})\.local\.invalid/", re.I)
_MOST_WAITING = 2000
_PATIENCE_SECONDS = 10
# With these, another site can neither read, frame nor keep a handle on a page, nor learn its name.
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'self'",
    "Cross-Origin-Opener-Policy": "same-origin-allow-popups",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def site_of(url: str) -> str:
    """Empty if it is not a local page's."""
    return found[1].lower() if (found := _URL.match(url)) else ""


@dataclass
class _Paused:
    wanted: WantedFile
    channel: Channel
    request_id: str


class LocalFiles:
    def __init__(self) -> None:
        # Until then, no request is intercepted for it.
        self.in_use = False
        self._ids = map(str, itertools.count())
        self._waiting: dict[str, _Paused] = {}
        # By frame: the site that it shows, or that the broker has sent it to.
        self._frames: dict[str, str] = {}

    def note_frame(self, frame_id: str, url: str) -> None:
        if site := site_of(url):
            self._frames[frame_id] = site
        else:
            self._frames.pop(frame_id, None)

    def ask(self, channel: Channel, paused: Json) -> None:
        request = paused["request"]
        site, ticket = site_of(request["url"]), paused["requestId"]
        askers = site_of(request["headers"].get("Referer", "")), self._frames.get(paused["frameId"])
        if site not in askers or len(self._waiting) >= _MOST_WAITING:
            channel.post("Fetch.failRequest", requestId=ticket, errorReason="AccessDenied")
            return
        wanted = WantedFile(id=next(self._ids), site=site, path=urlsplit(request["url"]).path)
        self._waiting[wanted.id] = _Paused(wanted, channel, ticket)
        if paused["resourceType"] == "Document":
            reason = (
                b"No client supplied this local file. Open it again from the machine that has it."
            )
            late = SuppliedFile(id=wanted.id, status=504, data=reason)
            asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self.answer, late)

    def wanted(self, sites: Collection[str]) -> list[WantedFile]:
        return [one.wanted for one in self._waiting.values() if one.wanted.site in sites]

    def answer(self, file: SuppliedFile) -> None:
        if paused := self._waiting.pop(file.id, None):
            kind = re.sub("[^ -~]", "", file.content_type) or "text/plain; charset=utf-8"
            headers = _HEADERS | {"Content-Type": kind}
            paused.channel.post(
                "Fetch.fulfillRequest",
                requestId=paused.request_id,
                responseCode=file.status if 200 <= file.status < 600 else 500,
                responsePhrase="Local",
                responseHeaders=[{"name": name, "value": value} for name, value in headers.items()],
                body=base64.b64encode(file.data).decode(),
            )
