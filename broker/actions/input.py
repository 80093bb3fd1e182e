"""Sends all of a step's input to the page, and so records whether any was sent."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

from browserd.v1.act_pb2 import DialogAnswer

from ..cdp.connection import Channel, Json
from ..cdp.errors import CdpError
from ..errors import BrokerError
from ..page.tabs.dialogs import Dialog
from ..page.tabs.tab import Tab
from .keys import IS_MAC

Result = TypeVar("Result")


class Input:
    """Sends one step's mouse, key and other input to a tab by CDP, and counts it.

    The count tells an error whether it may say "Nothing was done".
    """

    def __init__(self, tab: Tab) -> None:
        self.tab = tab
        # `count` is the number of input events and commands that the step has sent to the page. The
        # second counter is how many of those are mouse events that may yet prove to have been
        # blocked.
        self.count = 0
        self._pointer_event_count = 0
        # Whether the page's `navigator.platform` is Apple's. Until `detect_mac` runs, this is
        # whether the broker's own machine is a Mac.
        self.on_mac = IS_MAC

    async def detect_mac(self) -> bool:
        """Asks the page whether it is on a Mac, and stores the answer in `on_mac`.

        An emulated device or a remote browser has another system than the broker's.
        """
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
        """Sends a mouse event, and passes it to the video recorder if one is running."""
        reply = self._send(self.tab.channel, "Input.dispatchMouseEvent", event)
        self._pointer_event_count += 1
        self.tab.note_pointer(event)
        return reply

    def press_was_withheld(self) -> None:
        """Stops counting the pointer's events as sent, since they never reached the page."""
        self.count -= self._pointer_event_count
        self._pointer_event_count = 0

    def press_has_landed(self) -> None:
        """Keeps the mouse events so far in `count`, even if a later press is withheld."""
        self._pointer_event_count = 0

    def note_scroll(self) -> None:
        """Counts a scroll by our script as input, since the page may act on it."""
        self.count += 1

    def key(self, **event: Any) -> Awaitable[Json]:
        return self._send(self.tab.channel, "Input.dispatchKeyEvent", event)

    def release_key(self, **event: Any) -> None:
        """Releases a key whatever has become of the page, so that no key stays down."""
        self.tab.channel.post("Input.dispatchKeyEvent", type="keyUp", **event)

    def text(self, text: str) -> Awaitable[Json]:
        return self._send(self.tab.channel, "Input.insertText", {"text": text})

    def drag(self, **event: Any) -> Awaitable[Json]:
        return self._send(self.tab.channel, "Input.dispatchDragEvent", event)

    def files(self, channel: Channel, node: int, paths: list[str]) -> Awaitable[Json]:
        """Gives files to the file input whose backend node id is `node`."""
        return self._send(channel, "DOM.setFileInputFiles", {"files": paths, "backendNodeId": node})

    def tool(self, channel: Channel, **call: Any) -> Awaitable[Json]:
        """Invokes a tool that the page offers by WebMCP."""
        return self._send(channel, "WebMCP.invokeTool", call)

    async def navigate(self, method: str, **params: Any) -> Json:
        """Sends a CDP navigation command.

        It raises CdpError, with nothing counted as sent, if the browser refuses the address.
        """
        self.tab.crashed = False
        self.tab.navigation.requested()
        try:
            return await self._send(self.tab.channel, method, params)
        except CdpError:
            self.count -= 1
            raise

    async def answer(self, dialog: Dialog, answer: DialogAnswer) -> None:
        """Accepts or dismisses a dialog. A prompt that is given no text gets its default."""
        text = answer.text if answer.HasField("text") else dialog.default
        dialog.answered = True
        await dialog.channel.call(
            "Page.handleJavaScriptDialog", accept=answer.accept, promptText=text
        )
        self.count += 1

    async def in_page(self, change: Awaitable[Result]) -> Result:
        """Awaits a change that our script makes in the page, and counts it unless it is refused."""
        self.count += 1
        try:
            return await change
        except BrokerError as error:
            if error.is_refusal_by_page:
                self.count -= 1
            raise
