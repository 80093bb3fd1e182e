"""Asks a tab's frames which control a person is pointing at or typing into."""

import asyncio
import contextlib
from dataclasses import dataclass
from typing import Literal

import msgspec

from browserd.payloads import bundle

from ...cdp.connection import Json
from ...errors import BrokerError
from ...page.tabs.frame import Frame
from ...page.tabs.tab import Tab

_FRAME_QUERY_SECONDS = 0.5
_MAX_FRAMES = 30

# "popup" is the control whose popup is open, or else the one that has the focus.
Where = Literal["pointer", "focus", "popup"]


class Description(msgspec.Struct):
    """What payloads/input/persons_controls.js says of a control."""

    tag: str
    name: str
    # These are fields of a Picker, if the control has a popup of the browser's own.
    picker: Json | None
    # Whether that popup is open, or None if the browser is too old to say.
    is_open: bool | None

    @property
    def kind(self) -> str:
        """The kind of its picker, or "" if it has none."""
        return str(self.picker["kind"]) if self.picker else ""


@dataclass(frozen=True)
class Control:
    frame: Frame
    description: Description


def description_in(result: Json) -> Description | None:
    """Returns the description in the page script's result, as CDP gives that."""
    text = result.get("value")
    return msgspec.json.decode(text, type=Description) if text else None


async def _ask(frame: Frame, operation: Literal["describe", "element"], where: Where) -> Json:
    """Runs the page script in a frame, and returns its result as CDP gives it."""
    async with frame.world() as world:
        reply = await world.send(
            "Runtime.callFunctionOn",
            executionContextId=world.context_id,
            functionDeclaration=bundle("persons_control"),
            arguments=[{"value": operation}, {"value": where}],
        )
    result: Json = reply["result"]
    return result


async def handle_of(control: Control, where: Where) -> str:
    """Returns the CDP object id of a control that was just found there, or "" if it has gone."""
    return str((await _ask(control.frame, "element", where)).get("objectId", ""))


async def find(tab: Tab, where: Where) -> Control | None:
    """Returns the control that is there. A busy frame is passed over, so that no input waits."""

    async def ask(frame: Frame) -> Control | None:
        with contextlib.suppress(BrokerError, TimeoutError):
            async with asyncio.timeout(_FRAME_QUERY_SECONDS):
                if description := description_in(await _ask(frame, "describe", where)):
                    return Control(frame, description)
        return None

    if found := await ask(tab.main):
        return found
    others = [frame for frame in tab.frames.values() if frame is not tab.main][:_MAX_FRAMES]
    return next(filter(None, await asyncio.gather(*map(ask, others))), None)
