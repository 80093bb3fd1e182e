"""A pause of the debugger, in which a script can be evaluated with no way to change anything.

The engine's check for side effects ends with the evaluation, but an async function that returns a
thenable queues a microtask for after it. So the pause is inside a microtask of ours, during which
no other runs, and a guard that is queued ahead of the script's has the queue emptied.
"""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass

from browserd.payloads import bundle

from ...cdp.connection import Channel, Json
from ...errors import PageChanged
from .. import target_setup
from ..change_notifier import ChangeNotifier
from ..tabs.tab import Tab
from ..tabs.world import World

# By these names, an expression reads the pause's arguments and the value last given to `hold`.
GIVEN, HELD = "browserdGiven", "browserdHeld"
# This limit stops a script whose broker has died.
_MAX_EVALUATION_MS = 120_000
_STOP_SECONDS = 1


@dataclass(frozen=True)
class Pause:
    tab: Tab
    channel: Channel
    call_frame: str

    async def hold(self, value: Json) -> None:
        """Stores a value in the variable `HELD`, for later expressions to read."""
        await self.tab.calls.send(
            self.channel,
            "Debugger.setVariableValue",
            callFrameId=self.call_frame,
            scopeNumber=0,
            variableName=HELD,
            newValue=value,
        )

    async def evaluate(self, expression: str, group: str) -> Json:
        """Evaluates an expression, with side effects refused.

        Of the calls that work in a pause, only this one can be stopped if it spins.
        """
        reply = self.tab.calls.send(
            self.channel,
            "Debugger.evaluateOnCallFrame",
            callFrameId=self.call_frame,
            expression=expression,
            objectGroup=group,
            throwOnSideEffect=True,
            timeout=_MAX_EVALUATION_MS,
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
    changes: ChangeNotifier,
    input_lock: asyncio.Lock,
    tab: Tab,
    channel: Channel,
    world: World,
    object_id: str,
    arguments: list[Json],
) -> AsyncIterator[Pause]:
    """Pauses the page for the length of the block, in the world that `object_id` belongs to.

    `world` is our own world in the same document. `arguments` are CDP CallArguments, which an
    expression can read as `GIVEN`. `input_lock` holds back a person's input from the live view,
    which Chromium would drop during the pause.
    """
    name = f"pause{secrets.token_hex(8)}"
    body = f"let {HELD}; await 0; debugger; return [{HELD}, {GIVEN}];\n//# sourceURL={name}\n"
    async with input_lock:
        tab.paused_in = ended = None
        try:
            # Blackboxing every other script skips the page's own `debugger` statements.
            others = [f"^(?!{name})"]
            channel.post("Debugger.setBlackboxPatterns", patterns=others, skipAnonymous=True)
            channel.post("Debugger.enable", maxScriptsCacheSize=0)
            ended = tab.calls.send(
                channel,
                "Runtime.callFunctionOn",
                objectId=object_id,
                functionDeclaration=f"async function {name}(...{GIVEN}) {{ {body} }}",
                arguments=arguments,
            )
            ended.add_done_callback(lambda _: changes.notify())
            await changes.until(lambda: tab.paused_in or ended.done())
            frame: Json = tab.paused_in or {}
            if frame.get("functionName") != name:
                raise PageChanged
            binding, notice = target_setup.NOTICES, target_setup.DISCARD_MICROTASKS
            await world.run(bundle("microtask_guard"), {"value": binding}, {"value": notice})
            yield Pause(tab, channel, frame["callFrameId"])
        finally:
            target_setup.unpause(channel)
            # Input goes by another route, and could overtake the order to resume.
            if ended and tab.paused_in:
                await asyncio.wait([ended], timeout=_STOP_SECONDS)
