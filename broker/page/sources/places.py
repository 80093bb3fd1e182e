"""Finds the source file and line of a place in a script, through the script's source map."""

import asyncio
import base64
import contextlib
import posixpath
import re
from dataclasses import dataclass
from urllib.parse import unquote, unquote_to_bytes, urljoin

from ...cdp.connection import CdpError, Channel
from ...errors import BrokerError
from ..network.request_log import Network, Request
from ..storage.web_storage import origin_of
from .source_maps import SourceMap

MOST_MAP_BYTES = 24 << 20
_MOST_HELD_BYTES = 48 << 20
_MOST_HELD = 2000
_FETCH_SECONDS = 10
_LINK = re.compile(r"^//[#@] *sourceMappingURL=(\S+)", re.M)
_LIBRARY = re.compile(
    r"node_modules/|bower_components/|/vendors?[/.~-]|/@vite/|/@react-refresh|/@id/|\(webpack\)"
    r"|/webpack/(?:runtime|bootstrap)|\.min\.js$|^[\w-]+-extension:|\0|rolldown[/:]runtime"
)


@dataclass(frozen=True)
class Position:
    """In a script, as the browser has it. Lines and columns count from 0."""

    function: str
    url: str
    line: int
    column: int


@dataclass(frozen=True)
class Place:
    function: str
    file: str
    # From 1.
    line: int
    is_library: bool
    is_mapped: bool = False

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Context:
    """Where a script ran."""

    channel: Channel
    # Empty for a worker.
    frame_id: str
    page_url: str


def _file_name(url: str, page_url: str) -> str:
    """As its author would write it."""
    path, origin = re.split("[?#]", url)[0], origin_of(url)
    if origin and origin != origin_of(page_url):
        return path
    # A bundler's own scheme is followed by the project's name.
    path = re.sub(r"^[\w+-]+://[^/]*/", "", path)
    return posixpath.normpath(unquote(path) or "index.html").removeprefix("/")


class Sources:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._maps: dict[object, asyncio.Task[SourceMap | None]] = {}
        self._sizes: dict[object, int] = {}

    def unmapped(self, context: Context, position: Position) -> Place:
        file = _file_name(position.url, context.page_url)
        is_library = "://" in file or bool(_LIBRARY.search(re.split("[?#]", position.url)[0]))
        return Place(position.function, file, position.line + 1, is_library)

    async def place_of(self, context: Context, position: Position, link: str = "") -> Place:
        """`link` is the map's URL, if the debugger has told that."""
        plain = self.unmapped(context, position)
        # A package's own map is large, and would only lead to another file of that package.
        if "node_modules/" in position.url:
            return plain
        if not (found := await self._map_of(context, position.url, link)):
            return plain
        if not (original := found.at(position.line, position.column)):
            return Place(plain.function, plain.file, plain.line, is_library=True)
        is_library = original.is_ignored or bool(_LIBRARY.search(original.url))
        file = _file_name(original.url, position.url)
        return Place(original.name or plain.function, file, original.line + 1, is_library, True)

    async def _map_of(self, context: Context, url: str, link: str) -> SourceMap | None:
        request = self._network.last_of(url)
        # A script that has been fetched again may have been edited.
        key = url, request and request.id, hash(link)
        if key not in self._maps:
            self._maps[key] = asyncio.create_task(self._load(context, url, link, request, key))
        return await asyncio.shield(self._maps[key])

    async def _load(
        self, context: Context, url: str, link: str, request: Request | None, key: object
    ) -> SourceMap | None:
        text, found = b"", None
        with contextlib.suppress(CdpError, BrokerError, TimeoutError, ValueError):
            async with asyncio.timeout(_FETCH_SECONDS):
                link = link or await _link_of(context, url, request)
                if link.startswith("data:"):
                    kind, _, data = link.partition(",")
                    text = (base64.b64decode if kind.endswith("base64") else unquote_to_bytes)(data)
                elif link:
                    text = await _fetch(context, url := urljoin(url, link))
            if 0 < len(text) <= MOST_MAP_BYTES:
                found = await asyncio.to_thread(SourceMap, text, url)
        self._sizes[key] = len(text) if found else 0
        while len(self._sizes) > _MOST_HELD or sum(self._sizes.values()) > _MOST_HELD_BYTES:
            del self._sizes[oldest := next(iter(self._sizes))], self._maps[oldest]
        return found


async def _link_of(context: Context, url: str, request: Request | None) -> str:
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
    return ["", *_LINK.findall(source)][-1]


async def _fetch(context: Context, url: str) -> bytes:
    """By the browser, and so under the session's policy. Empty if that fails, or is too large."""
    if not origin_of(url):
        return b""
    channel, frame = context.channel, {"frameId": context.frame_id} if context.frame_id else {}
    options = {"disableCache": True, "includeCredentials": True}
    loaded = await channel.call("Network.loadNetworkResource", url=url, options=options, **frame)
    if not (stream := loaded["resource"].get("stream")):
        return b""
    data = bytearray()
    try:
        while len(data) <= MOST_MAP_BYTES:
            piece = await channel.call("IO.read", handle=stream, size=1 << 20)
            is_encoded = piece.get("base64Encoded")
            data += base64.b64decode(piece["data"]) if is_encoded else piece["data"].encode()
            if piece["eof"]:
                return bytes(data)
        return b""
    finally:
        channel.post("IO.close", handle=stream)
