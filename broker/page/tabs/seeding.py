"""Puts cookies and storage into a browser, or reads storage out, with no request to any server."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass

from browserd.payloads import bundle

from ...cdp.connection import CdpError, Channel, Connection, Json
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
    """Gives the number that the browser refused."""

    def parameter(cookie: Json) -> Json:
        lasting = {"expires": cookie["expires"]} if cookie.get("expires", -1) >= 0 else {}
        return {key: cookie[key] for key in _COOKIE_FIELDS & cookie.keys()} | lasting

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
        self._channel = channel
        channel.listen(self._on_event)
        channel.post("Page.enable")
        channel.post("Network.enable")
        channel.post("Network.setBypassServiceWorker", bypass=True)

    def _on_event(self, method: str, params: Json) -> None:
        if method == "Fetch.requestPaused":
            answer = {"responseCode": 200, "responseHeaders": _EMPTY_PAGE, "body": ""}
            self._channel.post("Fetch.fulfillRequest", requestId=params["requestId"], **answer)

    async def _visit(self, origin: str) -> None:
        channel = self._channel
        await channel.call("Fetch.enable")
        if failure := (await channel.call("Page.navigate", url=f"{origin}/")).get("errorText"):
            raise CdpError(failure)
        # Answered by the new document, once there is one.
        await channel.call("Page.getFrameTree")

    async def run(self, origin: str, function: str, *arguments: str) -> str:
        """Calls one of the bundles in an empty page of the origin."""
        await self._visit(origin)
        expression = f"({bundle(function)})(...{json.dumps(arguments)})"
        answer = await self._channel.call(
            "Runtime.evaluate", expression=expression, awaitPromise=True
        )
        if "exceptionDetails" in answer:
            raise CdpError(answer["exceptionDetails"]["text"])
        return str(answer["result"].get("value"))

    async def write(self, origin: str, local: bool, items: Items, replace: bool) -> None:
        channel, area = self._channel, storage_id(origin, local)
        await self._visit(origin)
        calls = [channel.call("DOMStorage.clear", storageId=area)] if replace else []
        for key, value in items.items():
            calls.append(
                channel.call("DOMStorage.setDOMStorageItem", storageId=area, key=key, value=value)
            )
        await asyncio.gather(*calls)


@contextlib.asynccontextmanager
async def _seeder(connection: Connection, target_id: str) -> AsyncIterator[_Seeder]:
    attached = await connection.root.call("Target.attachToTarget", targetId=target_id, flatten=True)
    try:
        yield _Seeder(Channel(connection, attached["sessionId"]))
    finally:
        connection.forget(attached["sessionId"])
        connection.root.post("Target.detachFromTarget", sessionId=attached["sessionId"])


async def _write_all(
    connection: Connection, target_id: str, origins: Origins, local: bool, replace: bool
) -> list[str]:
    refused = []
    async with _seeder(connection, target_id) as seeder:
        for origin, items in origins.items():
            try:
                await seeder.write(origin, local, items, replace)
            except CdpError:
                refused.append(origin)
    return refused


async def set_local_storage(browser: Browser, origins: Origins, replace: bool) -> list[str]:
    """Gives the origins whose storage the browser refused."""
    if not origins:
        return []
    async with browser.scratch_tab() as target_id:
        return await _write_all(browser.connection, target_id, origins, local=True, replace=replace)


async def set_session_storage(
    connection: Connection, target_id: str, origins: Origins
) -> list[str]:
    """Leaves the tab on an empty page. Gives the origins whose storage the browser refused."""
    return (
        await _write_all(connection, target_id, origins, local=False, replace=True)
        if origins
        else []
    )


@dataclass
class SiteData:
    items: Items
    # IndexedDB, in Playwright's form, and the types of its values that this cannot hold.
    databases: list[Json]
    lost: list[str]


async def read_sites(browser: Browser, origins: Iterable[str]) -> dict[str, SiteData | None]:
    """None for an origin that cannot be read."""
    found: dict[str, SiteData | None] = dict.fromkeys(origins)
    if found:
        async with browser.scratch_tab() as tab, _seeder(browser.connection, tab) as seeder:
            for origin in found:
                with contextlib.suppress(CdpError):
                    found[origin] = SiteData(**json.loads(await seeder.run(origin, "site_read")))
    return found


async def set_databases(browser: Browser, databases: dict[str, list[Json]]) -> list[str]:
    """Gives the origins whose IndexedDB the browser refused."""
    refused = dict(databases)
    if refused:
        async with browser.scratch_tab() as tab, _seeder(browser.connection, tab) as seeder:
            for origin, wanted in databases.items():
                with contextlib.suppress(CdpError):
                    await seeder.run(origin, "site_write", json.dumps(wanted))
                    del refused[origin]
    return [*refused]
