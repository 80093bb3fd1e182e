"""Lists downloads, cookies and web storage for `inspect`."""

import datetime

from browserd.v1.inspect_pb2 import Cookie, Download, InspectResponse, StoredItem

from ..cdp.connection import Json
from ..page.reporting.credentials import holds_credential
from ..page.reporting.grammar import head, inline
from ..page.reporting.spellings import MASK
from ..page.storage.downloads import Downloads
from ..page.storage.web_storage import Storage, origin_of
from ..page.tabs.tab import Tab
from .listing import InspectOptions, fit, format_size


def downloads(files: Downloads, options: InspectOptions) -> InspectResponse:
    """Lists the downloads that are finished, held for approval, or still running."""
    listed = [
        Download(name=path.name, path=files.path_of(path), size=path.stat().st_size, finished=True)
        for path in files.finished()
    ]
    listed += [
        Download(name=path.name, size=path.stat().st_size, finished=True, held=True)
        for path in files.held()
    ]
    listed += [
        Download(name=download["suggestedFilename"], size=download.get("received", 0))
        for download in files.running.values()
    ]

    def line(download: Download) -> str:
        state = inline(download.path, 1000) if download.finished else "so far"
        state = "held for approval" if download.held else state
        return f"{inline(download.name)} {format_size(download.size)} {state}".rstrip()

    reply = InspectResponse()
    reply.downloads.extend(fit(reply, options, listed, line, "no downloads"))
    return reply


def cookie_of(found: Json, value: str) -> Cookie:
    """Converts a CDP cookie to the API's, with `value` in place of its own."""
    return Cookie(
        name=found["name"],
        value=value,
        domain=found["domain"],
        path=found["path"],
        expires=max(0, found["expires"]),
        http_only=found["httpOnly"],
        secure=found["secure"],
        same_site=found.get("sameSite", ""),
    )


def cookie_line(cookie: Cookie) -> str:
    ends = datetime.datetime.fromtimestamp(cookie.expires, datetime.UTC)
    flags = [
        f"until {ends:%Y-%m-%dT%H:%MZ}" if cookie.expires else "session",
        "HttpOnly" if cookie.http_only else "",
        "Secure" if cookie.secure else "",
        f"SameSite={cookie.same_site}" if cookie.same_site else "",
    ]
    pair = f"{inline(cookie.name, 100)}={inline(cookie.value, 4096)}"
    return f"{pair} {inline(cookie.domain + cookie.path)} {' '.join(filter(None, flags))}"


def cookies(stored: list[Json], options: InspectOptions) -> InspectResponse:
    """Lists cookies, with their values masked unless the caller asked to reveal them."""
    listed = [
        cookie_of(cookie, options.mask_traffic(cookie["value"]) if options.reveal else MASK)
        for cookie in stored
    ]
    reply = InspectResponse()
    reply.cookies.extend(fit(reply, options, listed, cookie_line, "no cookies"))
    return reply


def storage(stored: Storage, tab: Tab, options: InspectOptions) -> InspectResponse:
    """Lists the local and session storage of the tab's origin, with credentials masked."""

    def shown(key: str, value: str) -> str:
        if holds_credential(key) and not options.reveal:
            return MASK
        return head(options.mask_traffic(value), options.budget // 16)

    origin = origin_of(tab.url)
    areas = {"local": stored.local, "session": stored.session.get(tab.number, {})}
    listed = [
        StoredItem(area=area, key=options.mask_traffic(key), value=shown(key, value))
        for area, origins in areas.items()
        for key, value in sorted(origins.get(origin, {}).items())
    ]

    def line(item: StoredItem) -> str:
        return f"{item.area} {inline(item.key, 100)}={inline(item.value, options.budget)}"

    reply = InspectResponse()
    reply.storage.extend(fit(reply, options, listed, line, "nothing is stored for this page"))
    return reply
