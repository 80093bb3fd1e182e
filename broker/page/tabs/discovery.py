"""Tells a world what only the debugger can see: listeners, closed roots and foreign sheets."""

import asyncio
import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable

from ...cdp.connection import CdpError, Json
from .world import World

# The bits of `store.listeners` in payloads/dom/store.js.
_PRESS, _HOVER, _DROP, _WHEEL, _ROOT = 1, 2, 4, 8, 16
_BITS = {
    **dict.fromkeys(("click", "dblclick", "contextmenu", "mousedown", "mouseup"), _PRESS),
    **dict.fromkeys(("pointerdown", "pointerup"), _PRESS),
    **dict.fromkeys(("mouseenter", "mouseover", "pointerenter", "pointerover"), _HOVER),
    "drop": _DROP,
    "wheel": _WHEEL,
}
_GROUP = "browserd-discovery"
_KINDS_OF_A_ROOT = 40
# A handler on this share of a document's elements may be a recorder's.
_BLANKET_SHARE = 0.4
_NODES_PER_CALL = 2000
_LONGEST_SHEET = 4 << 20
_HANDLERS_PER_PASS = 8
_MOST_SELECTORS = 100
_SELECTOR_TEST = re.compile(r"""\.(?:closest|matches)\(\s*(["'`])([^\n\\$]{1,200}?)\1\s*\)""")
_CLASS_TEST = re.compile(r"""target\.classList\.contains\(\s*["'`]([\w-]+)["'`]""")


# Where a handler's function begins: its script, line and column.
_Place = tuple[str, int, int]


def _place(listener: Json) -> _Place:
    return listener["scriptId"], listener["lineNumber"], listener["columnNumber"]


def _bits_of(types: set[str]) -> int:
    """A framework's root listens for every kind of event, which says nothing about it."""
    if len(types) >= _KINDS_OF_A_ROOT:
        return _ROOT
    bits = _ROOT if "click" in types and types & {"contextmenu", "dblclick"} else 0
    for name in types:
        bits |= _BITS.get(name, 0)
    return bits


class Discovery:
    def __init__(self, world: World, frame_id: str) -> None:
        self._world = world
        self._frame_id = frame_id
        self._document = ""
        self._listeners: dict[int, int] = {}
        # Nodes of the frames within, which the debugger lists along with this document's.
        self._foreign: set[int] = set()
        self._handlers_read: set[_Place] = set()
        self._is_blanket: dict[_Place, bool] = {}
        self._selectors: dict[str, None] = {}
        self._roots: set[int] = set()
        self._markup_searched = False
        self._holds_handles = False

    async def refresh(self, loader_id: str, loaded: bool) -> str:
        """Gives what a new error overlay says, if there is one."""
        world = self._world
        self._document = self._document or await self._pages_own_document()
        listing = world.send(
            "DOMDebugger.getEventListeners", objectId=self._document, depth=-1, pierce=True
        )
        try:
            survey = await world.page.survey()
            if survey.closed_roots | await self._in_markup(loader_id, loaded):
                await self._note_closed_roots()
            await asyncio.gather(*map(self._note_sheet, survey.sheets))
            listeners = [one for one in (await listing)["listeners"] if "backendNodeId" in one]
            listeners = await self._without_blankets(listeners, survey.elements)
            await self._note_listeners(listeners)
            await self._note_delegation(listeners)
            return survey.overlay
        finally:
            listing.cancel()
            if self._holds_handles:
                self._holds_handles = False
                world.release_group(_GROUP)

    async def _pages_own_document(self) -> str:
        """Asked for listeners through our world's handle, Chromium can leave the page's own
        wrapper of a node in our world."""
        world = self._world
        ours = (await world.invoke("document"))["objectId"]
        node = (await world.send("DOM.describeNode", objectId=ours))["node"]["backendNodeId"]
        return str((await world.send("DOM.resolveNode", backendNodeId=node))["object"]["objectId"])

    async def _in_markup(self, loader_id: str, loaded: bool) -> bool:
        """Whether the document may declare closed roots, which no script is seen to make."""
        if self._markup_searched:
            return False
        self._markup_searched = loaded
        try:
            found = await self._world.send(
                "Network.searchInResponseBody", requestId=loader_id, query="shadowrootmode"
            )
        except CdpError:
            return True
        return bool(found["result"])

    async def _note_sheet(self, url: str) -> None:
        """A sheet from another origin. Without it the page is read as truly, but more slowly."""
        with contextlib.suppress(CdpError):
            sheet = await self._world.send(
                "Page.getResourceContent", frameId=self._frame_id, url=url
            )
            if not sheet["base64Encoded"] and len(sheet["content"]) <= _LONGEST_SHEET:
                await self._world.page.note_foreign_sheet(url, sheet["content"])

    async def _resolve(self, nodes: Iterable[int]) -> dict[int, Json]:
        """As CallArguments, without those that have been collected."""
        world = self._world
        self._holds_handles = True
        asked = {
            node: world.send(
                "DOM.resolveNode",
                backendNodeId=node,
                executionContextId=world.context_id,
                objectGroup=_GROUP,
            )
            for node in nodes
        }
        resolved = {}
        for node, reply in asked.items():
            with contextlib.suppress(CdpError, KeyError):
                resolved[node] = {"objectId": (await reply)["object"]["objectId"]}
        return resolved

    async def _note_closed_roots(self) -> None:
        closed = []
        # One reply cannot nest very deep, so a deep tree is fetched in layers.
        layer: list[Json] = [{"objectId": self._document}]
        while layer:
            replies = [
                self._world.send("DOM.describeNode", depth=60, pierce=True, **top) for top in layer
            ]
            nodes, layer = [reply["node"] for reply in await asyncio.gather(*replies)], []
            while nodes:
                node = nodes.pop()
                if node.get("shadowRootType") == "user-agent":
                    continue
                if node.get("shadowRootType") == "closed":
                    closed.append(node["backendNodeId"])
                if node.get("childNodeCount") and "children" not in node:
                    layer.append({"backendNodeId": node["backendNodeId"]})
                else:
                    nodes += node.get("children", []) + node.get("shadowRoots", [])
        fresh = await self._resolve(set(closed) - self._roots)
        if fresh:
            await self._world.invoke("noteClosedRoots", *fresh.values())
        self._roots = set(closed)

    async def _without_blankets(self, listeners: list[Json], elements: int) -> list[Json]:
        holders: dict[_Place, set[int]] = defaultdict(set)
        for one in listeners:
            if one["type"] in _BITS:
                holders[_place(one)].add(one["backendNodeId"])
        for place, nodes in holders.items():
            if place not in self._is_blanket and len(nodes) > max(2, _BLANKET_SHARE * elements):
                sample = await self._resolve(sorted(nodes)[:_NODES_PER_CALL])
                verdict = await self._world.invoke("isBlanket", *sample.values())
                self._is_blanket[place] = verdict["value"]
        return [one for one in listeners if not self._is_blanket.get(_place(one))]

    async def _note_listeners(self, listeners: list[Json]) -> None:
        types: dict[int, set[str]] = defaultdict(set)
        for listener in listeners:
            types[listener["backendNodeId"]].add(listener["type"])
        now = {node: bits for node, names in types.items() if (bits := _bits_of(names))}
        changed = sorted({node for node, _ in now.items() ^ self._listeners.items()})
        for start in range(0, len(changed), _NODES_PER_CALL):
            nodes = await self._resolve(changed[start : start + _NODES_PER_CALL])
            kinds = [now.get(node, 0) for node in nodes]
            owned = await self._world.invoke("noteListeners", {"value": kinds}, *nodes.values())
            self._foreign |= {
                node for node, own in zip(nodes, owned["value"], strict=True) if own == "0"
            }
        self._foreign &= now.keys()
        self._listeners = now

    async def _note_delegation(self, listeners: list[Json]) -> None:
        """A handler on a container usually names, in its source, the parts that it serves."""
        holders: dict[int, None] = {}
        for listener in listeners:
            node, place = listener["backendNodeId"], _place(listener)
            presses = _BITS.get(listener["type"]) == _PRESS and self._listeners[node] & _PRESS
            unread = presses and place not in self._handlers_read and node not in self._foreign
            if unread and len(holders) < _HANDLERS_PER_PASS:
                self._handlers_read.add(place)
                holders[node] = None
        if not holders:
            return
        source = "\n".join(await asyncio.gather(*map(self._handlers_of, holders)))
        found = [selector for _, selector in _SELECTOR_TEST.findall(source)]
        found += [f".{name}" for name in _CLASS_TEST.findall(source)]
        found = [part.strip() for selector in found for part in selector.split(",")]
        # A bare tag name says too little.
        telling = [selector for selector in found if re.search(r"[.#\[]", selector)]
        if telling and len(self._selectors) < _MOST_SELECTORS:
            self._selectors.update(dict.fromkeys(telling))
            await self._world.invoke("noteDelegated", {"value": list(self._selectors)})

    async def _handlers_of(self, node: int) -> str:
        send = self._world.send
        self._holds_handles = True
        try:
            # In the page's own world, where its handlers are.
            held = await send("DOM.resolveNode", backendNodeId=node, objectGroup=_GROUP)
            reply = await send("DOMDebugger.getEventListeners", objectId=held["object"]["objectId"])
        except (CdpError, KeyError):
            return ""
        return "\n".join(
            listener.get("handler", {}).get("description", "")
            for listener in reply["listeners"]
            if _BITS.get(listener["type"]) == _PRESS
        )
