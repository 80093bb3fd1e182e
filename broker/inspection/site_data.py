"""Downloads, cookies and storage."""

import datetime

from browserd.v1.inspect_pb2 import Cookie, Download, InspectResponse, StoredItem

from ..cdp.connection import Json
from ..page.reporting.credentials import holds_credential
from ..page.reporting.grammar import head, inline
from ..page.reporting.spellings import MASK
from ..page.storage.downloads import Downloads
from ..page.storage.web_storage import Storage, origin_of
from ..page.tabs.tab import Tab
from .listing import Asking, fit, size_text


def downloads(files: Downloads, asking: Asking) -> InspectResponse:
    listed = [
        Download(name=path.name, path=files.path_of(path), size=path.stat().st_size, finished=True)
        for path in files.finished()
    ]
    listed += [
        Download(name=path.name, size=path.stat().st_size, finished=True, held=True)
        for path in files.held()
    ]
    listed += [
        Download(name=one["suggestedFilename"], size=one.get("received", 0))
        for one in files.running.values()
    ]

    def line(one: Download) -> str:
        state = inline(one.path, 1000) if one.finished else "so far"
        state = "held for approval" if one.held else state
        return f"{inline(one.name)} {size_text(one.size)} {state}".rstrip()

    reply = InspectResponse()
    reply.downloads.extend(fit(reply, asking, listed, line, "no downloads"))
    return reply


def cookie_of(found: Json, value: str) -> Cookie:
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
        "HttpOnly" * cookie.http_only,
        "Secure" * cookie.secure,
        f"SameSite={cookie.same_site}" * bool(cookie.same_site),
    ]
    pair = f"{inline(cookie.name, 100)}={inline(cookie.value, 4096)}"
    return f"{pair} {inline(cookie.domain + cookie.path)} {' '.join(filter(None, flags))}"


def cookies(held: list[Json], asking: Asking) -> InspectResponse:
    listed = [
        cookie_of(one, asking.mask_traffic(one["value"]) if asking.reveal else MASK) for one in held
    ]
    reply = InspectResponse()
    reply.cookies.extend(fit(reply, asking, listed, cookie_line, "no cookies"))
    return reply


def storage(held: Storage, tab: Tab, asking: Asking) -> InspectResponse:
    def shown(key: str, value: str) -> str:
        if holds_credential(key) and not asking.reveal:
            return MASK
        return head(asking.mask_traffic(value), asking.budget // 16)

    origin = origin_of(tab.url)
    areas = {"local": held.local, "session": held.session.get(tab.number, {})}
    listed = [
        StoredItem(area=area, key=asking.mask_traffic(key), value=shown(key, value))
        for area, origins in areas.items()
        for key, value in sorted(origins.get(origin, {}).items())
    ]

    def line(item: StoredItem) -> str:
        return f"{item.area} {inline(item.key, 100)}={inline(item.value, asking.budget)}"

    reply = InspectResponse()
    reply.storage.extend(fit(reply, asking, listed, line, "nothing is stored for this page"))
    return reply
