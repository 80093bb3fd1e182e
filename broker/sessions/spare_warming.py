"""Has a spare browser do what is slow only the first time, and leaves its blank page as it was.

That is loading fonts, drawing controls, starting the network service and compiling our scripts.
"""

import asyncio
import contextlib

from ..cdp.connection import CdpError, Channel, Connection
from ..chromium.launch import Keeper
from ..errors import BrowserLost
from ..page import target_setup

_SAMPLE = "<h1>A</h1><p><a href=#>b</a> <b>c</b> <input value=d> <button>e</button></p>"
_WORLD = "warming"
_VIEW = '{"name": "view", "args": [{"budget": 8000, "header": ""}], "next": 1, "confirmed": 1}'
_SCRIPT = f"""async function (sample, view) {{
  document.body.innerHTML = sample;
  await {target_setup.PRELOADED}("").call(view);
  await new Promise(requestAnimationFrame);
  browserdStop.abort();
  document.body.replaceChildren();
}}"""
# Less than a spare lives with no word from its broker.
_MOST_SECONDS = 8


async def warm(keeper: Keeper) -> bool:
    """Says whether it ran to its end. If not, the browser must not be used."""
    connection = Connection(keeper.broker_secret)
    with contextlib.closing(connection), contextlib.suppress(BrowserLost, CdpError, TimeoutError):
        async with asyncio.timeout(_MOST_SECONDS):
            await connection.open(keeper.port)
            await _warm(connection)
        return True
    return False


async def _warm(connection: Connection) -> None:
    root = connection.root
    pages: list[str] = []
    await root.call("Storage.getCookies")
    while not pages:
        targets = (await root.call("Target.getTargets"))["targetInfos"]
        pages = [one["targetId"] for one in targets if one["type"] == "page"]
    attached = await root.call("Target.attachToTarget", targetId=pages[0], flatten=True)
    tab = Channel(connection, attached["sessionId"])
    await tab.call("Page.enable")
    source = target_setup.preloading_script()
    await tab.call(
        "Page.addScriptToEvaluateOnNewDocument",
        source=source,
        worldName=_WORLD,
        runImmediately=True,
    )
    world = await tab.call("Page.createIsolatedWorld", frameId=pages[0], worldName=_WORLD)
    done = await tab.call(
        "Runtime.callFunctionOn",
        functionDeclaration=_SCRIPT,
        arguments=[{"value": _SAMPLE}, {"value": _VIEW}],
        awaitPromise=True,
        **world,
    )
    if "exceptionDetails" in done:
        raise CdpError("the sample was not read")
    await root.call("Target.detachFromTarget", sessionId=attached["sessionId"])
