"""One frame of a tab, and our isolated world in whichever document it now shows."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from ...cdp.connection import Channel, Json
from ...cdp.errors import CdpError, ContextGone
from ...errors import PageChanged
from ..api import WALKS, typed
from ..renderer_calls import Calls
from ..target_setup import WORLD
from .discovery import Discovery
from .world import World, WorldInstaller


class Frame:
    def __init__(
        self,
        frame_id: str,
        channel: Channel,
        calls: Calls,
        worlds: WorldInstaller,
        on_overlay: Callable[[str], None],
        is_owned: bool,
    ) -> None:
        """`is_owned` is True for a child frame or a popup, which another document can reach.

        `on_overlay` is called with the text of a development server's error overlay.
        """
        self.id = frame_id
        # Worlds of one name share their wrappers of a node across a process. A wrapper that was
        # made in one document is no `Element` in another, so documents that can reach each other
        # have worlds of different names.
        self.world_name = f"{WORLD} {frame_id}" if is_owned else WORLD
        self.channel = channel
        self._calls = calls
        self._worlds = worlds
        self._on_overlay = on_overlay
        self._installing = asyncio.Lock()
        self._world: World | None = None
        self._discovery: Discovery | None = None
        self.page = typed(self._call)
        # This is the same API as `page`, but it does not ask the debugger before a walk.
        self.page_as_known = typed(self._call_without_discovery)
        self.loader_id = ""
        # Whether it shows the browser's error page.
        self.failed = False
        self.loading = False
        # Whether a document that had been shown has gone, and no reply has said so.
        self.was_replaced = False
        # This is CDP's description of our world's context, once the browser has announced one.
        self.context: Json | None = None
        # These are the ids of child frames, by the number of the element that holds each.
        self.children: dict[int, str] = {}

    @property
    def has_world(self) -> bool:
        return self._world is not None

    def navigated(self, channel: Channel, description: Json) -> None:
        """Records the frame's new document, which `description`, a CDP Frame, describes."""
        self.channel = channel
        self.loader_id = description["loaderId"]
        self.failed = "unreachableUrl" in description
        self.was_replaced |= self.was_viewed
        self.forget_world()

    def forget_world(self) -> None:
        self._world = self._discovery = self.context = None
        self.children = {}

    async def _context_ids(self) -> tuple[int, str | None]:
        """Returns the plain and the unique id of our world's context, and makes it if need be."""
        if self.context:
            return self.context["id"], self.context["uniqueId"]
        made = await self._calls.send(
            self.channel, "Page.createIsolatedWorld", frameId=self.id, worldName=self.world_name
        )
        return made["executionContextId"], (self.context or {}).get("uniqueId")

    async def _ensure_world(self) -> World:
        """Returns the document's isolated world, and first installs it if there is none."""
        async with self._installing:
            if not self._world:
                channel, loader_id = self.channel, self.loader_id
                context = await self._context_ids()
                world = await self._worlds.install(
                    channel, self._calls, *context, self.world_name == WORLD
                )
                if loader_id != self.loader_id:
                    raise PageChanged
                self._world, self._discovery = world, Discovery(world, self.id)
            return self._world

    @asynccontextmanager
    async def world(self) -> AsyncIterator[World]:
        """Yields the document's isolated world.

        Raises PageChanged if the document goes away meanwhile.
        """
        world = None
        try:
            world = await self._ensure_world()
            yield world
        except CdpError as error:
            if self._world is world and isinstance(error, ContextGone):
                self.forget_world()
            raise PageChanged from error

    @property
    def was_viewed(self) -> bool:
        """Whether there is a view of its document to compare with."""
        return bool(self._world and self._world.was_viewed)

    @property
    def has_numbers(self) -> bool:
        """Whether this broker has seen the frame's document give out any number."""
        return bool(self._world and self._world.issued)

    def has_issued(self, number: int) -> bool:
        """Returns whether this broker has seen the frame's document give out the number."""
        return bool(self._world and any(number in numbers for numbers in self._world.issued))

    async def discover(self) -> None:
        """Asks the debugger for what a walk cannot see."""
        async with self.world():
            discovery = self._discovery
            if discovery and (overlay := await discovery.refresh(self.loader_id, not self.loading)):
                self._on_overlay(overlay)

    async def _call(self, name: str, args: tuple[object, ...]) -> object:
        """Calls the page's API, after `discover` if the call walks the DOM."""
        if name in WALKS:
            await self.discover()
        return await self._call_without_discovery(name, args)

    async def _call_without_discovery(self, name: str, args: tuple[object, ...]) -> object:
        """Calls the page's API, and tries once more if the call found its context gone."""
        try:
            async with self.world() as world:
                return await world.call(name, args)
        except PageChanged as error:
            if not isinstance(error.__cause__, ContextGone):
                raise
        async with self.world() as world:
            return await world.call(name, args)
