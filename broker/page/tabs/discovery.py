"""Gives our script in a page what only the debugger can see.

That is event listeners, closed shadow roots, and style sheets from other origins. A "world" is the
isolated JavaScript context in which our script runs.
"""

import asyncio
import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable

from ...cdp.connection import Json
from ...cdp.errors import CdpError
from .world import World

# These are the bits of `store.listeners` in payloads/dom/store.js.
_PRESS, _HOVER, _DROP, _WHEEL, _ROOT, _KEY_UP = 1, 2, 4, 8, 16, 32
_BITS = {
    **dict.fromkeys(("click", "dblclick", "contextmenu", "mousedown", "mouseup"), _PRESS),
    **dict.fromkeys(("pointerdown", "pointerup"), _PRESS),
    **dict.fromkeys(("mouseenter", "mouseover", "pointerenter", "pointerover"), _HOVER),
    "drop": _DROP,
    "wheel": _WHEEL,
}
_GROUP = "browserd-discovery"
_MIN_ROOT_EVENT_TYPES = 40
# A handler on more than this share of the elements may belong to an analytics script.
_BLANKET_SHARE = 0.4
_NODES_PER_CALL = 2000
_MAX_SHEET_CHARACTERS = 4 << 20
_HANDLERS_PER_PASS = 8
_MAX_SELECTORS = 100
_SELECTOR_TEST = re.compile(r"""\.(?:closest|matches)\(\s*(["'`])([^\n\\$]{1,200}?)\1\s*\)""")
_CLASS_TEST = re.compile(r"""target\.classList\.contains\(\s*["'`]([\w-]+)["'`]""")


# This is where a handler's function begins: its script, line and column.
_Place = tuple[str, int, int]


def _place(listener: Json) -> _Place:
    return listener["scriptId"], listener["lineNumber"], listener["columnNumber"]


def _bits_of(types: set[str]) -> int:
    """Returns the listener bits for a node that listens for these types of event.

    A framework's root listens for every kind of event, which says nothing about it.
    """
    if len(types) >= _MIN_ROOT_EVENT_TYPES:
        return _ROOT
    # Listening for several kinds of click also suggests a root that handles its descendants'.
    bits = _ROOT if "click" in types and types & {"contextmenu", "dblclick"} else 0
    for name in types:
        bits |= _BITS.get(name, 0)
    return bits | _KEY_UP if "keyup" in types and "input" not in types else bits


class Discovery:
    def __init__(self, world: World, frame_id: str) -> None:
        self._world = world
        self._frame_id = frame_id
        self._document = ""
        self._listeners: dict[int, int] = {}
        # These are the nodes of child frames, which the debugger lists along with this document's.
        self._foreign: set[int] = set()
        self._handlers_read: set[_Place] = set()
        self._is_blanket: dict[_Place, bool] = {}
        self._selectors: dict[str, None] = {}
        self._roots: set[int] = set()
        self._markup_searched = False
        self._holds_handles = False

    async def refresh(self, loader_id: str, loaded: bool) -> str:
        """Updates the world's listeners, roots and sheets, and returns a new error overlay's text.

        `loader_id` is the id of the document's request, and `loaded` says that it has finished
        loading.
        """
        world = self._world
        try:
            listeners, survey, may_declare_roots = await asyncio.gather(
                self._list_listeners(),
                world.page.survey(),
                self._may_declare_closed_roots(loader_id, loaded),
            )
            if survey.closed_roots or may_declare_roots:
                await self._note_closed_roots()
            await asyncio.gather(*map(self._note_sheet, survey.sheets))
            listeners = await self._without_blankets(listeners, survey.elements)
            await self._note_listeners(listeners)
            await self._note_delegation(listeners)
            return survey.overlay
        finally:
            if self._holds_handles:
                self._holds_handles = False
                world.release_group(_GROUP)

    async def _list_listeners(self) -> list[Json]:
        """Returns the listeners of the document's nodes, and of those of its child frames."""
        self._document = self._document or await self._pages_own_document()
        listing = await self._world.send(
            "DOMDebugger.getEventListeners", objectId=self._document, depth=-1, pierce=True
        )
        return [listener for listener in listing["listeners"] if "backendNodeId" in listener]

    async def _pages_own_document(self) -> str:
        """Returns a handle on the document in the page's own world.

        If Chromium is asked for listeners through our world's handle, it can leave the page's own
        wrapper of a node in our world.
        """
        world = self._world
        ours = (await world.invoke("document"))["objectId"]
        node = (await world.send("DOM.describeNode", objectId=ours))["node"]["backendNodeId"]
        return str((await world.send("DOM.resolveNode", backendNodeId=node))["object"]["objectId"])

    async def _may_declare_closed_roots(self, loader_id: str, loaded: bool) -> bool:
        """Returns whether the HTML may have declarative shadow roots, which our hook cannot see."""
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
        """Gives the world a style sheet from another origin.

        Without it the page is read correctly, but more slowly.
        """
        with contextlib.suppress(CdpError):
            sheet = await self._world.send(
                "Page.getResourceContent", frameId=self._frame_id, url=url
            )
            if not sheet["base64Encoded"] and len(sheet["content"]) <= _MAX_SHEET_CHARACTERS:
                await self._world.page.note_foreign_sheet(url, sheet["content"])

    async def _resolve(self, nodes: Iterable[int]) -> dict[int, Json]:
        """Returns the nodes as CallArguments, without those that have been garbage collected."""
        world = self._world
        self._holds_handles = True
        replies = {
            node: world.send(
                "DOM.resolveNode",
                backendNodeId=node,
                executionContextId=world.context_id,
                objectGroup=_GROUP,
            )
            for node in nodes
        }
        resolved = {}
        for node, reply in replies.items():
            with contextlib.suppress(CdpError, KeyError):
                resolved[node] = {"objectId": (await reply)["object"]["objectId"]}
        return resolved

    async def _note_closed_roots(self) -> None:
        """Finds the document's closed shadow roots, and gives the new ones to the world."""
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
        """Drops blanket handlers, which an analytics recorder attaches to most of the elements."""
        holders: dict[_Place, set[int]] = defaultdict(set)
        for listener in listeners:
            if listener["type"] in _BITS:
                holders[_place(listener)].add(listener["backendNodeId"])
        for place, nodes in holders.items():
            if place not in self._is_blanket and len(nodes) > max(2, _BLANKET_SHARE * elements):
                sample = await self._resolve(sorted(nodes)[:_NODES_PER_CALL])
                verdict = await self._world.invoke("isBlanket", *sample.values())
                self._is_blanket[place] = verdict["value"]
        return [listener for listener in listeners if not self._is_blanket.get(_place(listener))]

    async def _note_listeners(self, listeners: list[Json]) -> None:
        """Tells the world of each node whose listener bits have changed."""
        types: dict[int, set[str]] = defaultdict(set)
        for listener in listeners:
            types[listener["backendNodeId"]].add(listener["type"])
        now = {node: bits for node, names in types.items() if (bits := _bits_of(names))}
        changed = sorted({node for node, _ in now.items() ^ self._listeners.items()})
        for start in range(0, len(changed), _NODES_PER_CALL):
            nodes = await self._resolve(changed[start : start + _NODES_PER_CALL])
            kinds = [now.get(node, 0) for node in nodes]
            owned = await self._world.invoke("noteListeners", {"value": kinds}, *nodes.values())
            # The page answers with a digit for each node: "0" if it is in another document.
            self._foreign |= {
                node for node, own in zip(nodes, owned["value"], strict=True) if own == "0"
            }
        self._foreign &= now.keys()
        self._listeners = now

    async def _note_delegation(self, listeners: list[Json]) -> None:
        """Gives the world the selectors that delegating click handlers test for.

        A handler on a container usually names, in its source, the parts that it serves.
        """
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
        specific = [selector for selector in found if re.search(r"[.#\[]", selector)]
        if specific and len(self._selectors) < _MAX_SELECTORS:
            self._selectors.update(dict.fromkeys(specific))
            await self._world.invoke("noteDelegated", {"value": list(self._selectors)})

    async def _handlers_of(self, node: int) -> str:
        """Returns the source code of a node's press handlers."""
        send = self._world.send
        self._holds_handles = True
        try:
            # The node is resolved in the page's own world, where its handlers are.
            held = await send("DOM.resolveNode", backendNodeId=node, objectGroup=_GROUP)
            reply = await send("DOMDebugger.getEventListeners", objectId=held["object"]["objectId"])
        except (CdpError, KeyError):
            return ""
        return "\n".join(
            listener.get("handler", {}).get("description", "")
            for listener in reply["listeners"]
            if _BITS.get(listener["type"]) == _PRESS
        )
