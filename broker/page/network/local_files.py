"""Answers requests for local pages with what a client supplies. The broker opens no path.

Each local folder is served as a "site", at https://SITE.local.invalid. A label before the site
makes another origin, whose files a page can show but its scripts cannot read.
"""

import asyncio
import base64
import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from browserd.v1 import event_pb2
from browserd.v1.files_pb2 import SuppliedFile, WantedFile

from ...cdp.connection import Channel, Json
from ..reporting.grammar import inline
from ..reporting.journal import Journal
from . import local_reads, permissions

PATTERN = "https://*.local.invalid/*"
_URL = re.compile(r"https://(?:[a-z\d]{1,16}\.)?([a-z\d-]{1,63})\.local\.invalid/", re.I)
_MAX_WAITING = 2000
_MAX_SITES = 200
_SUPPLY_TIMEOUT_SECONDS = 10
_ADVICE = "to allow that, open the page with --share-folder"
# The browser says this of a CSS module, which is given an `@import` in place of its rules.
_IMPORT_IGNORED = "@import rules are not allowed"


def site_of(url: str) -> str:
    """Returns the site that stands for a local page's folder, or "" for any other URL."""
    return found[1].lower() if (found := _URL.match(url)) else ""


def origin_of_site(site: str, label: str = "") -> str:
    """Returns a local folder's origin, or with `label`, one of its other origins."""
    prefix = f"{label}." if label else ""
    return f"https://{prefix}{site}.local.invalid"


@dataclass
class _Paused:
    wanted: WantedFile
    channel: Channel
    event: Json
    is_main_frame: bool


class LocalFiles:
    """Holds each paused request for a local file until the client supplies the file."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        # No request is intercepted for local files until this is set.
        self.in_use = False
        # The sites that a caller has opened, and whether each one's scripts may read its files.
        self.sites: dict[str, bool] = {}
        self._ids = map(str, itertools.count())
        self._waiting: dict[str, _Paused] = {}
        # This has the file to serve after each redirect to another origin, by request id.
        self._redirected: dict[str, SuppliedFile] = {}
        # This has the URL of each frame that shows a local PDF.
        self._pdfs: dict[str, str] = {}
        # This has the site that each frame shows, or that the broker has sent it to.
        self._frames: dict[str, str] = {}

    def note_opening(self, url: str, share_folder: bool) -> None:
        """Records that a caller is opening a URL, and whether its scripts may read its folder."""
        if site := site_of(url):
            self.sites.pop(site, None)
            self.sites = dict([*self.sites.items(), (site, share_folder)][-_MAX_SITES:])

    def note_frame(self, frame_id: str, url: str, content_type: str = "") -> None:
        """Records the site, and any PDF, that a frame now shows."""
        self._pdfs.pop(frame_id, None)
        if site_of(url) and content_type == "application/pdf":
            self._pdfs[frame_id] = url
        if site := site_of(url):
            self._frames[frame_id] = site
        else:
            self._frames.pop(frame_id, None)

    def note_event(self, page_url: str, method: str, params: Json) -> None:
        """Reports the reads that the browser itself refuses, which make no request."""
        if not (site := site_of(page_url)) or self.sites.get(site):
            return
        match method:
            case "Runtime.exceptionThrown":
                thrown = params["exceptionDetails"].get("exception", {})
                if thrown.get("description", "").startswith("SecurityError"):
                    self._hint("the files of its folder")
            case "Log.entryAdded" if params["entry"]["text"].startswith(_IMPORT_IGNORED):
                self._hint("a style sheet as a module")
            case "Page.windowOpen" if "noopener" not in params["windowFeatures"]:
                if site_of(params["url"]) == site:
                    self._hint("the window that it opened")

    def ask(self, channel: Channel, event: Json, is_main_frame: bool) -> None:
        """Refuses a paused request for a local file, or queues it for the client to supply."""
        url = event["request"]["url"]
        wanted = WantedFile(id=next(self._ids), site=site_of(url), path=urlsplit(url).path)
        paused = _Paused(wanted, channel, event, is_main_frame)
        if file := self._redirected.pop(event.get("redirectedRequestId", ""), None):
            _fulfill(paused, file)
            return
        requesting_sites = (
            site_of(local_reads.header(event, "referer")),
            self._frames.get(event["frameId"]),
        )
        # Only the site's own pages, or a frame that the broker sent there, may request its files.
        if wanted.site not in requesting_sites or len(self._waiting) >= _MAX_WAITING:
            _deny(paused)
        elif not self._may_read(paused) and local_reads.is_read(event):
            self._refuse(paused)
        else:
            self._wait_for_client(paused)

    def _may_read(self, paused: _Paused) -> bool:
        """Returns whether the requesting frame may read the file's content.

        It may if the folder was opened with --share-folder. A frame that shows a PDF may also fetch
        that PDF: no page script runs there, and browserd needs the bytes to read it.
        """
        event = paused.event
        is_own_pdf = self._pdfs.get(event["frameId"]) == event["request"]["url"]
        return bool(self.sites.get(paused.wanted.site)) or (
            is_own_pdf and event["resourceType"] != "Document"
        )

    def _wait_for_client(self, paused: _Paused) -> None:
        """Queues a request. A document that no client supplies in time gets a 504."""
        self._waiting[paused.wanted.id] = paused
        if paused.event["resourceType"] != "Document":
            return
        if paused.is_main_frame:
            for method, params in permissions.for_local_page(origin_of_site(paused.wanted.site)):
                paused.channel.connection.root.post(method, **params)
        reason = b"No client supplied this local file. Open it again from the machine that has it."
        timeout_page = SuppliedFile(id=paused.wanted.id, status=504, data=reason)
        asyncio.get_running_loop().call_later(_SUPPLY_TIMEOUT_SECONDS, self.answer, timeout_page)

    def wanted(self, sites: Collection[str]) -> list[WantedFile]:
        """Returns the files of these sites that requests are waiting for."""
        return [paused.wanted for paused in self._waiting.values() if paused.wanted.site in sites]

    def answer(self, file: SuppliedFile) -> None:
        """Delivers a file that the client has supplied to the request that waits for it."""
        if paused := self._waiting.pop(file.id, None):
            self._deliver(paused, file)

    def _deliver(self, paused: _Paused, file: SuppliedFile) -> None:
        """Serves the file, redirects to an origin that scripts cannot read, or refuses it."""
        site, event = paused.wanted.site, paused.event
        if self._may_read(paused) or file.status >= 400:
            _fulfill(paused, file)
            return
        url, kind = event["request"]["url"], event["resourceType"]
        label = local_reads.origin_label(event, file.content_type, paused.is_main_frame)
        if label is None:
            self._refuse(paused)
            return
        moved = origin_of_site(site, label) + url[url.index("/", len("https://")) :]
        if kind == "Stylesheet" and local_reads.uses_cors(event):
            # The page could read this sheet's rules, but not those of one that it imports.
            rule = f'@import "{quote(moved, safe="%/:?&=+,;@!$*~")}";'
            _fulfill(paused, SuppliedFile(status=200, content_type="text/css", data=rule.encode()))
        elif kind == "Document" or label != local_reads.label_of(url):
            self._redirect(paused, file, moved)
        else:
            _fulfill(paused, file)

    def _redirect(self, paused: _Paused, file: SuppliedFile, url: str) -> None:
        """Redirects the request to `url`, and keeps the file to serve when that is requested."""
        request_id = paused.event["requestId"]
        self._redirected[request_id] = file
        asyncio.get_running_loop().call_later(
            _SUPPLY_TIMEOUT_SECONDS, self._redirected.pop, request_id, None
        )
        if paused.event["resourceType"] == "Document" and not paused.is_main_frame:
            self._hint(f"its frame {_name_of(paused)}")
        # A folder's pages have one origin, so no window may keep a handle on another. The browser
        # cuts every such handle when this policy changes in the course of a navigation.
        headers = {"Location": url, "Cross-Origin-Opener-Policy": "same-origin"}
        _fulfill(paused, SuppliedFile(status=307), headers)

    def _refuse(self, paused: _Paused) -> None:
        """Fails the request, and tells the caller why."""
        _deny(paused)
        # The debugger's own requests, by which the broker reads style sheets, have no such id.
        if "networkId" in paused.event:
            self._hint(_name_of(paused))

    def _hint(self, what: str) -> None:
        text = f"a local page's scripts cannot read {what}; {_ADVICE}"
        self._journal.add(event_pb2.EVENT_KIND_HINT, text, key=_ADVICE)


def _name_of(paused: _Paused) -> str:
    return inline(unquote(paused.wanted.path.rpartition("/")[2]) or "index.html", 80)


def _headers_for(paused: _Paused) -> dict[str, str]:
    """Returns headers that stop other sites from framing a page, reaching it or seeing its URL."""
    site = paused.wanted.site
    ancestors = f"{origin_of_site(site)} {origin_of_site(site, '*')}"
    headers = {
        "Cache-Control": "no-store",
        "Content-Security-Policy": f"frame-ancestors {ancestors}",
        "Cross-Origin-Opener-Policy": "same-origin-allow-popups",
        "Cross-Origin-Resource-Policy": "same-site",
        "Referrer-Policy": "same-origin",
    }
    if paused.event["resourceType"] == "Font":
        # A style sheet names its fonts in its own origin, and fonts are always loaded with CORS.
        headers["Access-Control-Allow-Origin"] = "*"
    return headers


def _deny(paused: _Paused) -> None:
    request_id = paused.event["requestId"]
    paused.channel.post("Fetch.failRequest", requestId=request_id, errorReason="AccessDenied")


def _fulfill(
    paused: _Paused, file: SuppliedFile, extra_headers: dict[str, str] | None = None
) -> None:
    """Answers a paused request with the file, and with the headers that isolate its site."""
    kind = re.sub("[^ -~]", "", file.content_type) or "text/plain; charset=utf-8"
    headers = _headers_for(paused) | {"Content-Type": kind} | (extra_headers or {})
    paused.channel.post(
        "Fetch.fulfillRequest",
        requestId=paused.event["requestId"],
        responseCode=file.status if 200 <= file.status < 600 else 500,
        responsePhrase="Local",
        responseHeaders=[{"name": name, "value": value} for name, value in headers.items()],
        body=base64.b64encode(file.data).decode(),
    )
