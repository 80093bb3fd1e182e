"""Finds the source file and line of a place in a script, through the script's source map."""

import asyncio
import base64
import contextlib
import re
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes, urljoin

from ...cdp.connection import Channel
from ...cdp.errors import CdpError
from ...errors import BrokerError
from ...memory import trim_heap
from ..network.request_log import Network, Request
from ..storage.web_storage import origin_of
from .file_names import file_name
from .source_maps import SourceMap, link_in

MAX_MAP_BYTES = 24 << 20
_MAX_CACHE_BYTES = 48 << 20
_MAX_CACHED_MAPS = 2000
_FETCH_SECONDS = 10
# Each load holds a map's whole text until it has been parsed.
_MAX_LOADS = 4
_LIBRARY = re.compile(
    r"node_modules/|bower_components/|/vendors?[/.~-]|/@vite/|/@react-refresh|/@id/|\(webpack\)"
    r"|/webpack/(?:runtime|bootstrap)|\.min\.js$|^[\w-]+-extension:|\0|rolldown[/:]runtime"
)


@dataclass(frozen=True)
class Position:
    """A position in a script as the browser runs it. Lines and columns count from 0."""

    function: str
    url: str
    line: int
    column: int


@dataclass(frozen=True)
class Place:
    """A line of a source file, as it is reported to the caller."""

    function: str
    file: str
    # Lines count from 1.
    line: int
    is_library: bool
    is_mapped: bool = False

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Context:
    """Where a script ran."""

    channel: Channel
    # This is empty for a worker.
    frame_id: str
    page_url: str


class Sources:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._maps: dict[object, asyncio.Task[SourceMap | None]] = {}
        self._sizes: dict[object, int] = {}
        self._loading = asyncio.Semaphore(_MAX_LOADS)
        # Parsing takes several times a map's size, and threads would not make it any faster.
        self._parsing = asyncio.Lock()
        self._is_released = False

    def release(self) -> None:
        """Drops every map, and any that is still being loaded, when the session has ended."""
        self._is_released = True
        had_maps = any(self._sizes.values())
        self._maps.clear()
        self._sizes.clear()
        if had_maps:
            trim_heap()

    def unmapped(self, context: Context, position: Position) -> Place:
        """Returns the place in the script itself, without using a source map."""
        file = file_name(position.url, context.page_url)
        is_library = "://" in file or bool(_LIBRARY.search(re.split("[?#]", position.url)[0]))
        return Place(position.function, file, position.line + 1, is_library)

    async def place_of(self, context: Context, position: Position, link: str = "") -> Place:
        """Returns the source's place for a position. `link` is the map's URL, if that is known."""
        plain = self.unmapped(context, position)
        # A package's own map is large, and would only lead to another file of that package.
        if "node_modules/" in position.url:
            return plain
        if not (found := await self._map_of(context, position.url, link)):
            return plain
        if not (original := found.at(position.line, position.column)):
            # Code that a map does not cover is taken to be the bundler's own.
            return Place(plain.function, plain.file, plain.line, is_library=True)
        is_library = original.is_ignored or bool(_LIBRARY.search(original.url))
        file = file_name(original.url, position.url)
        return Place(original.name or plain.function, file, original.line + 1, is_library, True)

    async def _map_of(self, context: Context, url: str, link: str) -> SourceMap | None:
        """Returns a script's source map, which is loaded once and then cached."""
        request = self._network.last_of(url)
        # A script that has been fetched again may have been edited.
        key = url, request and request.id, hash(link)
        if key not in self._maps:
            self._maps[key] = asyncio.create_task(self._load(context, url, link, request, key))
        return await asyncio.shield(self._maps[key])

    async def _load(
        self, context: Context, url: str, link: str, request: Request | None, key: object
    ) -> SourceMap | None:
        """Reads a map, and evicts the oldest ones if the cache is then over its limits."""
        async with self._loading:
            found = await self._read(context, url, link, request)
        if self._is_released:
            return None
        self._sizes[key] = found.size_in_memory() if found else 0
        # The newest stays even if it is over the limit alone, or each error would load it again.
        while len(self._sizes) > 1 and (
            len(self._sizes) > _MAX_CACHED_MAPS or sum(self._sizes.values()) > _MAX_CACHE_BYTES
        ):
            del self._sizes[oldest := next(iter(self._sizes))], self._maps[oldest]
        return found

    async def _read(
        self, context: Context, url: str, link: str, request: Request | None
    ) -> SourceMap | None:
        """Fetches and parses a script's map. It returns None if there is none that can be used."""
        text = b""
        with contextlib.suppress(CdpError, BrokerError, TimeoutError, ValueError):
            async with asyncio.timeout(_FETCH_SECONDS):
                link = link or await _link_of(context, url, request)
                if link.startswith("data:"):
                    kind, _, data = link.partition(",")
                    text = (base64.b64decode if kind.endswith("base64") else unquote_to_bytes)(data)
                elif link:
                    text = await _fetch(context, url := urljoin(url, link))
            if 0 < len(text) <= MAX_MAP_BYTES:
                async with self._parsing:
                    if not self._is_released:
                        return await asyncio.to_thread(SourceMap, text, url)
        return None


async def _link_of(context: Context, url: str, request: Request | None) -> str:
    """Returns the URL of a script's map, from its headers or its last comment, or else ""."""
    if request and request.type == "document":
        return ""
    headers = {name.lower(): value for name, value in request.received_headers()} if request else {}
    if link := headers.get("sourcemap") or headers.get("x-sourcemap"):
        return link
    source = ""
    if request:
        with contextlib.suppress(CdpError):
            held = await request.channel.call("Network.getResponseBody", requestId=request.chain.id)
            source = "" if held["base64Encoded"] else held["body"]
    source = source or (await _fetch(context, url)).decode(errors="replace")
    return link_in(source)


async def _fetch(context: Context, url: str) -> bytes:
    """Fetches a URL through the browser, and so under the session's policy.

    The result is empty if that fails, or is too large.
    """
    if not origin_of(url):
        return b""
    channel, frame = context.channel, {"frameId": context.frame_id} if context.frame_id else {}
    options = {"disableCache": True, "includeCredentials": True}
    loaded = await channel.call("Network.loadNetworkResource", url=url, options=options, **frame)
    if not (stream := loaded["resource"].get("stream")):
        return b""
    data = bytearray()
    try:
        while len(data) <= MAX_MAP_BYTES:
            piece = await channel.call("IO.read", handle=stream, size=1 << 20)
            is_encoded = piece.get("base64Encoded")
            data += base64.b64decode(piece["data"]) if is_encoded else piece["data"].encode()
            if piece["eof"]:
                return bytes(data)
        return b""
    finally:
        channel.post("IO.close", handle=stream)
