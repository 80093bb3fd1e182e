"""A pause of the debugger, in which a script can be evaluated with no way to change anything.

The engine's check for side effects ends with the evaluation, but an async function that returns a
thenable queues a microtask for after it. So the pause is inside a microtask of ours, and ending
that one empties the queue.
"""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass

from ...cdp.connection import Channel, Json
from ...errors import PageChanged
from .. import target_setup
from ..browser_state import BrowserState
from ..tabs.tab import Tab

# What an expression calls the pause's arguments, and the value that it was last given to hold.
GIVEN, HELD = "browserdGiven", "browserdHeld"
# For a script whose broker has died.
_LONGEST_MS = 120_000
_STOP_SECONDS = 1


@dataclass(frozen=True)
class Pause:
    tab: Tab
    channel: Channel
    call_frame: str

    async def hold(self, value: Json) -> None:
        await self.tab.calls.send(
            self.channel,
            "Debugger.setVariableValue",
            callFrameId=self.call_frame,
            scopeNumber=0,
            variableName=HELD,
            newValue=value,
        )

    async def evaluate(self, expression: str, group: str) -> Json:
        """Of the calls that work in a pause, only this one can be stopped if it spins."""
        reply = self.tab.calls.send(
            self.channel,
            "Debugger.evaluateOnCallFrame",
            callFrameId=self.call_frame,
            expression=expression,
            objectGroup=group,
            throwOnSideEffect=True,
            timeout=_LONGEST_MS,
        )
        try:
            return await asyncio.shield(reply)
        except asyncio.CancelledError:
            # Once the pause has been told to end, the engine takes no other request to stop.
            self.channel.post("Runtime.terminateExecution")
            await asyncio.wait([reply], timeout=_STOP_SECONDS)
            raise


@contextlib.asynccontextmanager
async def paused(
    shared: BrowserState, tab: Tab, channel: Channel, home: str, arguments: list[Json]
) -> AsyncIterator[Pause]:
    """`home` is an object of the world to pause in."""
    name = f"pause{secrets.token_hex(8)}"
    body = f"let {HELD}; await 0; debugger; return [{HELD}, {GIVEN}];\n//# sourceURL={name}\n"
    async with shared.screen.input_lock:
        tab.paused_in = ended = None
        try:
            # So that the page's own `debugger` statements are passed over.
            others = [f"^(?!{name})"]
            channel.post("Debugger.setBlackboxPatterns", patterns=others, skipAnonymous=True)
            channel.post("Debugger.enable", maxScriptsCacheSize=0)
            ended = tab.calls.send(
                channel,
                "Runtime.callFunctionOn",
                objectId=home,
                functionDeclaration=f"async function {name}(...{GIVEN}) {{ {body} }}",
                arguments=arguments,
            )
            ended.add_done_callback(lambda _: shared.notify())
            await shared.until(lambda: tab.paused_in or ended.done())
            frame: Json = tab.paused_in or {}
            if frame.get("functionName") != name:
                raise PageChanged
            yield Pause(tab, channel, frame["callFrameId"])
        finally:
            target_setup.unpause(channel)
            # Input goes by another route, and could overtake the order to resume.
            if ended and tab.paused_in:
                await asyncio.wait([ended], timeout=_STOP_SECONDS)
