"""A frame, through the documents that it shows one after another."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ...cdp.connection import CdpError, Channel, Json
from ...errors import PageChanged
from ..api import WALKS, typed
from ..browser_state import BrowserState
from ..renderer_calls import Calls
from ..target_setup import WORLD
from .discovery import Discovery
from .world import World

# The browser's answers to a call that found its document gone, and so never ran.
_NEVER_RAN = ("Cannot find context", "Could not find object", "uniqueContextId not found")


class Frame:
    def __init__(
        self, frame_id: str, channel: Channel, calls: Calls, shared: BrowserState, is_owned: bool
    ) -> None:
        """`is_owned` says that another document holds it, or has opened it."""
        self.id = frame_id
        # Worlds of one name share their wrappers of a node across a process. A wrapper that was
        # made in one document is no `Element` in another, so documents that can reach each other
        # have worlds of different names.
        self.world_name = f"{WORLD} {frame_id}" if is_owned else WORLD
        self.channel = channel
        self._calls = calls
        self._shared = shared
        self._installing = asyncio.Lock()
        self._world: World | None = None
        self._discovery: Discovery | None = None
        self.page = typed(self._call)
        # The same, without asking the debugger before a walk.
        self.page_as_known = typed(self._call_as_it_is)
        self.loader_id = ""
        # Whether it shows the browser's error page.
        self.failed = False
        self.loading = False
        # Whether a document that had been shown has gone, and no reply has said so.
        self.was_replaced = False
        self.unique_context_id: str | None = None
        # Frame ids, by the number of the element that holds each.
        self.children: dict[int, str] = {}

    @property
    def has_world(self) -> bool:
        return self._world is not None

    def navigated(self, channel: Channel, description: Json) -> None:
        self.channel = channel
        self.loader_id = description["loaderId"]
        self.failed = "unreachableUrl" in description
        self.was_replaced |= self.was_viewed
        self.forget_world()

    def forget_world(self) -> None:
        self._world = self._discovery = self.unique_context_id = None
        self.children = {}

    async def _enter(self) -> World:
        async with self._installing:
            if not self._world:
                channel, loader_id = self.channel, self.loader_id
                made = await self._calls.send(
                    channel, "Page.createIsolatedWorld", frameId=self.id, worldName=self.world_name
                )
                context = made["executionContextId"], self.unique_context_id
                world = await World.install(
                    channel, self._calls, self._shared, *context, self.world_name == WORLD
                )
                if loader_id != self.loader_id:
                    raise PageChanged
                self._world, self._discovery = world, Discovery(world, self.id)
            return self._world

    @asynccontextmanager
    async def world(self) -> AsyncIterator[World]:
        """Raises PageChanged if the document goes away meanwhile."""
        world = None
        try:
            world = await self._enter()
            yield world
        except CdpError as error:
            if self._world is world and str(error).startswith(_NEVER_RAN):
                self.forget_world()
            raise PageChanged from error

    @property
    def was_viewed(self) -> bool:
        """Whether there is a view of its document to compare with."""
        return bool(self._world and self._world.was_viewed)

    async def discover(self) -> None:
        """Asks the debugger for what a walk cannot see."""
        async with self.world():
            discovery = self._discovery
            if discovery and (overlay := await discovery.refresh(self.loader_id, not self.loading)):
                self._shared.console.overlaid(overlay)

    async def _call(self, name: str, args: tuple[object, ...]) -> object:
        if name in WALKS:
            await self.discover()
        return await self._call_as_it_is(name, args)

    async def _call_as_it_is(self, name: str, args: tuple[object, ...]) -> object:
        try:
            async with self.world() as world:
                return await world.call(name, args)
        except PageChanged as error:
            if not str(error.__cause__).startswith(_NEVER_RAN):
                raise
        async with self.world() as world:
            return await world.call(name, args)
