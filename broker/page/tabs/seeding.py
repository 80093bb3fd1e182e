"""Puts cookies and storage into a browser, or reads storage out, with no request to any server."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass

from browserd.payloads import bundle

from ...cdp.connection import Channel, Connection, Json
from ...cdp.errors import CdpError
from ..storage.web_storage import Items, Origins, storage_id
from .browser import Browser

_COOKIE_FIELDS = frozenset(
    {"name", "value", "domain", "path", "secure", "httpOnly", "sameSite", "priority"}
    | {"sourceScheme", "sourcePort", "partitionKey", "url"}
)
_EMPTY_PAGE = [
    {"name": "Content-Type", "value": "text/html"},
    {"name": "Cache-Control", "value": "no-store"},
]


async def set_cookies(root: Channel, cookies: list[Json]) -> int:
    """Sets the cookies, and returns how many the browser refused."""

    def parameter(cookie: Json) -> Json:
        expiry = {"expires": cookie["expires"]} if cookie.get("expires", -1) >= 0 else {}
        return {key: cookie[key] for key in _COOKIE_FIELDS & cookie.keys()} | expiry

    try:
        await root.call("Storage.setCookies", cookies=list(map(parameter, cookies)))
    except CdpError:
        if len(cookies) <= 1:
            return len(cookies)
        # One bad cookie fails them all.
        half = len(cookies) // 2
        return await set_cookies(root, cookies[:half]) + await set_cookies(root, cookies[half:])
    return 0


class _Seeder:
    """A CDP session of its own on a tab, in which every request gets an empty page."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        channel.listen(self._on_event)
        channel.post("Page.enable")
        channel.post("Network.enable")

    def _on_event(self, method: str, params: Json) -> None:
        if method == "Fetch.requestPaused":
            answer = {"responseCode": 200, "responseHeaders": _EMPTY_PAGE, "body": ""}
            self.channel.post("Fetch.fulfillRequest", requestId=params["requestId"], **answer)

    async def visit(self, origin: str) -> None:
        """Navigates the tab to an empty page of the origin."""
        channel = self.channel
        # A site's service worker would otherwise answer, and could tell its server.
        bypass = channel.call("Network.setBypassServiceWorker", bypass=True)
        await asyncio.gather(bypass, channel.call("Fetch.enable"))
        if failure := (await channel.call("Page.navigate", url=f"{origin}/")).get("errorText"):
            raise CdpError(failure)
        # The new document answers this call, so it waits until there is one.
        await channel.call("Page.getFrameTree")

    async def run(self, origin: str, function: str, *arguments: str) -> str:
        """Calls one of the bundles in an empty page of the origin."""
        await self.visit(origin)
        expression = f"({bundle(function)})(...{json.dumps(arguments)})"
        answer = await self.channel.call(
            "Runtime.evaluate", expression=expression, awaitPromise=True
        )
        if "exceptionDetails" in answer:
            raise CdpError(answer["exceptionDetails"]["text"])
        return str(answer["result"].get("value"))

    async def write(self, origin: str, local: bool, items: Items, replace: bool) -> None:
        """Writes items to an origin's local or session storage, after clearing it if `replace`."""
        channel, area = self.channel, storage_id(origin, local)
        await self.visit(origin)
        calls = [channel.call("DOMStorage.clear", storageId=area)] if replace else []
        for key, value in items.items():
            calls.append(
                channel.call("DOMStorage.setDOMStorageItem", storageId=area, key=key, value=value)
            )
        await asyncio.gather(*calls)


@contextlib.asynccontextmanager
async def _seeder(connection: Connection, target_id: str) -> AsyncIterator[_Seeder]:
    """Attaches a new CDP session to the tab, and yields a `_Seeder` on it."""
    attached = await connection.root.call("Target.attachToTarget", targetId=target_id, flatten=True)
    try:
        yield _Seeder(Channel(connection, attached["sessionId"]))
    finally:
        connection.forget(attached["sessionId"])
        connection.root.post("Target.detachFromTarget", sessionId=attached["sessionId"])


@contextlib.asynccontextmanager
async def empty_page(browser: Browser, origin: str) -> AsyncIterator[Channel]:
    """Opens a hidden tab on an empty page of the origin, and yields a CDP session on it."""
    async with browser.scratch_tab() as tab, _seeder(browser.connection, tab) as seeder:
        await seeder.visit(origin)
        yield seeder.channel


async def _write_all(
    connection: Connection, target_id: str, origins: Origins, local: bool, replace: bool
) -> list[str]:
    """Writes each origin's items through the tab, and returns the origins that were refused."""
    refused = []
    async with _seeder(connection, target_id) as seeder:
        for origin, items in origins.items():
            try:
                await seeder.write(origin, local, items, replace)
            except CdpError:
                refused.append(origin)
    return refused


async def set_local_storage(browser: Browser, origins: Origins, replace: bool) -> list[str]:
    """Writes local storage, and returns the origins whose storage the browser refused."""
    if not origins:
        return []
    async with browser.scratch_tab() as target_id:
        return await _write_all(browser.connection, target_id, origins, local=True, replace=replace)


async def set_session_storage(
    connection: Connection, target_id: str, origins: Origins
) -> list[str]:
    """Writes a tab's session storage, and returns the origins that the browser refused.

    It leaves the tab on an empty page.
    """
    return (
        await _write_all(connection, target_id, origins, local=False, replace=True)
        if origins
        else []
    )


@dataclass
class SiteData:
    items: Items
    # `databases` is IndexedDB in Playwright's form. `lost` has the types that it cannot hold.
    databases: list[Json]
    lost: list[str]
    # Whether the origin's private file system has anything in it.
    has_files: bool


async def read_sites(browser: Browser, origins: Iterable[str]) -> dict[str, SiteData | None]:
    """Returns each origin's local storage and IndexedDB, or None for one that cannot be read."""
    found: dict[str, SiteData | None] = dict.fromkeys(origins)
    if found:
        async with browser.scratch_tab() as tab, _seeder(browser.connection, tab) as seeder:
            for origin in found:
                with contextlib.suppress(CdpError):
                    found[origin] = SiteData(**json.loads(await seeder.run(origin, "site_read")))
    return found


async def set_databases(browser: Browser, databases: dict[str, list[Json]]) -> list[str]:
    """Writes IndexedDB databases, and returns the origins that the browser refused."""
    refused = dict(databases)
    if refused:
        async with browser.scratch_tab() as tab, _seeder(browser.connection, tab) as seeder:
            for origin, contents in databases.items():
                with contextlib.suppress(CdpError):
                    await seeder.run(origin, "site_write", json.dumps(contents))
                    del refused[origin]
    return [*refused]
