"""The one way by which a step reaches the page, and so the one record of whether it has."""

import asyncio
import time
from collections.abc import Awaitable
from typing import Any, TypeVar

from browserd.v1.act_pb2 import DialogAnswer

from ..cdp.connection import CdpError, Channel, Json
from ..errors import BrokerError
from ..page.browser_state import Dialog
from ..page.tabs.tab import Tab
from .keys import IS_MAC

Result = TypeVar("Result")


class Input:
    def __init__(self, tab: Tab) -> None:
        self.tab = tab
        # How many things have been sent, and how many of those were the pointer's.
        self.count = 0
        self._by_pointer = 0
        # Whether the page takes itself to be on a Mac, once `learn_system` has asked it.
        self.on_mac = IS_MAC

    async def learn_system(self) -> bool:
        """An emulated device or a remote browser has another system than the broker's."""
        self.on_mac = await self.tab.main.page.is_mac()
        return self.on_mac

    @property
    def sent(self) -> bool:
        return self.count > 0

    def _send(self, channel: Channel, method: str, params: Json) -> asyncio.Future[Json]:
        # This raises, with nothing sent, if the tab cannot take a call.
        reply = self.tab.calls.send(channel, method, **params)
        self.count += 1
        return reply

    def mouse(self, **event: Any) -> Awaitable[Json]:
        reply = self._send(self.tab.channel, "Input.dispatchMouseEvent", event)
        self._by_pointer += 1
        self.tab.note_pointer(event)
        return reply

    def press_was_withheld(self) -> None:
        """The guard kept the pointer's events from the page, or they never came to it."""
        self.count -= self._by_pointer
        self._by_pointer = 0

    def press_has_landed(self) -> None:
        """A later press that is withheld does not undo this one."""
        self._by_pointer = 0

    def note_scroll(self) -> None:
        """Our script has scrolled a pane, which the page may act on."""
        self.count += 1

    def key(self, **event: Any) -> Awaitable[Json]:
        return self._send(self.tab.channel, "Input.dispatchKeyEvent", event)

    def release_key(self, **event: Any) -> None:
        """Whatever has become of the page, so that no key stays down."""
        self.tab.channel.post("Input.dispatchKeyEvent", type="keyUp", **event)

    def text(self, text: str) -> Awaitable[Json]:
        return self._send(self.tab.channel, "Input.insertText", {"text": text})

    def drag(self, **event: Any) -> Awaitable[Json]:
        return self._send(self.tab.channel, "Input.dispatchDragEvent", event)

    def files(self, channel: Channel, node: int, paths: list[str]) -> Awaitable[Json]:
        return self._send(channel, "DOM.setFileInputFiles", {"files": paths, "backendNodeId": node})

    def tool(self, channel: Channel, **call: Any) -> Awaitable[Json]:
        return self._send(channel, "WebMCP.invokeTool", call)

    async def navigate(self, method: str, **params: Any) -> Json:
        """Raises CdpError, with nothing sent, if the browser will not have the address."""
        self.tab.crashed = False
        self.tab.asked_at = time.monotonic()
        try:
            return await self._send(self.tab.channel, method, params)
        except CdpError:
            self.count -= 1
            raise

    async def answer(self, dialog: Dialog, answer: DialogAnswer) -> None:
        text = answer.text if answer.HasField("text") else dialog.default
        dialog.answered = True
        await dialog.channel.call(
            "Page.handleJavaScriptDialog", accept=answer.accept, promptText=text
        )
        self.count += 1

    async def in_page(self, change: Awaitable[Result]) -> Result:
        """A change that our script makes in the page. If that refuses, it has changed nothing."""
        self.count += 1
        try:
            return await change
        except BrokerError as error:
            self.count -= error.is_refusal_by_page
            raise
