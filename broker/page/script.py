"""Runs a caller's JavaScript in the page's own world."""

from collections.abc import Sequence

import orjson

from browserd.payloads import function as payload

from ..cdp.connection import CdpError, Json
from ..errors import BadRequest, ResultTooLarge, ScriptFailed, ScriptInterrupted
from .browser import Browser
from .console import thrown
from .frame import Frame
from .grammar import inline
from .locate import locate
from .tab import Tab

MOST_RESULT_MEGABYTES = 64
_GROUP = "browserd-script"


async def run(browser: Browser, source: str, numbers: Sequence[int]) -> str:
    """The value of an expression, a function or some statements, as JSON."""
    if not source.strip():
        raise BadRequest(problem="the script is empty")
    tab = await browser.current()
    await tab.arrived()
    frames = {(await locate(browser, tab, number)).frame for number in numbers}
    if len(frames) > 1:
        raise BadRequest(problem="the elements of one script must be in one frame")
    script = _Script(browser, tab, frames.pop() if frames else tab.main)
    try:
        result = await script.evaluate(source, [await script.element(n) for n in numbers])
    except CdpError as error:
        raise ScriptInterrupted from error
    finally:
        script.release()
    if result is None:
        raise ResultTooLarge(megabytes=MOST_RESULT_MEGABYTES)
    return browser.shared.secrets.mask(result)


class _Script:
    def __init__(self, browser: Browser, tab: Tab, frame: Frame) -> None:
        self._secrets = browser.shared.secrets
        self._tab = tab
        self._frame = frame

    async def _send(self, method: str, **params: object) -> Json:
        reply = await self._tab.calls.send(
            self._frame.channel, method, objectGroup=_GROUP, **params
        )
        if details := reply.get("exceptionDetails"):
            raise ScriptFailed(message=inline(self._secrets.mask(thrown(details)), 600))
        found: Json = reply.get("result") or reply["object"]
        return found

    def release(self) -> None:
        self._frame.channel.post("Runtime.releaseObjectGroup", objectGroup=_GROUP)

    async def element(self, number: int) -> Json:
        current = (await self._frame.call("take", {"number": number}))["element"][0]
        async with self._frame.world() as world:
            node = (await world.describe(current))["backendNodeId"]
        return {"objectId": (await self._send("DOM.resolveNode", backendNodeId=node))["objectId"]}

    async def evaluate(self, source: str, elements: list[Json]) -> str | None:
        home = elements[0] if elements else await self._send("Runtime.evaluate", expression="this")
        # In brackets, `{a: 1}` and `function () {}` are values.
        expression = f"({source.rstrip().rstrip(';')}\n)"
        if not await self._compiles(f"async () => {expression}"):
            if elements:
                raise BadRequest(problem="a script that takes elements must be one function")
            value = await self._send("Runtime.evaluate", expression=source, replMode=True)
            if "objectId" not in value:
                return orjson.dumps(value.get("value", value.get("description"))).decode()
            expression, elements = "arguments[0]", [{"objectId": value["objectId"]}]
            passed = ""
        else:
            passed = ", ...arguments"
        # One call, so that the value of a script that navigates is not lost with its page.
        finish = payload("result", "finish")
        call = f"({finish})({MOST_RESULT_MEGABYTES << 20}, {expression}{passed})"
        result = await self._send(
            "Runtime.callFunctionOn",
            objectId=home["objectId"],
            functionDeclaration=f"async function () {{ return {call}; }}",
            arguments=elements,
            awaitPromise=True,
        )
        text: str | None = result.get("value")
        return text

    async def _compiles(self, source: str) -> bool:
        checked = await self._tab.send(
            "Runtime.compileScript", expression=source, sourceURL="", persistScript=False
        )
        return "exceptionDetails" not in checked
