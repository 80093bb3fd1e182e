"""Warms up a spare browser, so that the session that takes it has a fast first step.

It does what is slow only the first time: loading fonts, drawing controls, starting the network
service and compiling our scripts. The blank page is left as it was.
"""

import asyncio
import contextlib

from ...cdp.connection import Channel, Connection
from ...cdp.errors import CdpError
from ...chromium.launch import Keeper
from ...errors import BrowserLost
from ...page import target_setup
from ...page.values import ChangeOptions, Needs, Search, Target, ViewOptions

_SAMPLE = """
<style>p { cursor: pointer } b::before { content: "b" } li:hover b { opacity: 1 }</style>
<nav><h1>A</h1><a href=#>b <svg><path d="M0 0h9v9"/></svg></a></nav>
<ul><li><b>c</b> <button>d</button><li><b>e</b> <button>d</button></ul>
<table><tr><th>f<th>g<tr><td><input type=checkbox><td><select><option>h</select></table>
<p style="position: relative; overflow: hidden"><label>i <input value=j></label></p>"""
_WORLD = "warming"
# These calls to our script are the ones that a snapshot and a click make, with their arguments.
_CALLS: dict[str, list[object]] = {
    "survey": [],
    "view": [ViewOptions(8000, header="")],
    "findNamed": [Search("b", "", scoping=False, nearest=False, max_hits=1)],
    "prepare": [Target(css="li:first-child button"), Needs(press=True)],
    "liftGuard": [],
    "settle": [0, False, False],
    "changes": [ChangeOptions(4000, scrolled=False, waited=False)],
    "pageFacts": [False],
}
# This shows the sample, makes the calls, and then stops our script and empties the page.
_SCRIPT = f"""async function (sample, calls) {{
  document.body.innerHTML = sample;
  const api = {target_setup.PRELOADED}("");
  let next = 1;
  for (const [name, args] of Object.entries(calls)) {{
    const answer = await api.call(JSON.stringify({{ name, args, next, confirmed: next }}));
    next = JSON.parse(answer).next;
  }}
  browserdStop.abort();
  document.body.replaceChildren();
}}"""
# This must be under the 10 s after which a spare's keeper exits, since nothing extends its deadline
# during the warm-up.
_MAX_SECONDS = 8


async def warm(keeper: Keeper) -> bool:
    """Warms the browser up, and returns whether that finished. If not, it must not be used."""
    connection = Connection(keeper.broker_secret)
    with contextlib.closing(connection), contextlib.suppress(BrowserLost, CdpError, TimeoutError):
        async with asyncio.timeout(_MAX_SECONDS):
            await connection.open(keeper.port)
            await _warm(connection)
        return True
    return False


async def _warm(connection: Connection) -> None:
    """Runs `_SCRIPT` in the browser's first tab. Raises CdpError if the script throws."""
    root = connection.root
    pages: list[str] = []
    # Asking for cookies starts the network service.
    await root.call("Storage.getCookies")
    while not pages:
        targets = (await root.call("Target.getTargets"))["targetInfos"]
        pages = [target["targetId"] for target in targets if target["type"] == "page"]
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
        arguments=[{"value": _SAMPLE}, {"value": _CALLS}],
        awaitPromise=True,
        **world,
    )
    if "exceptionDetails" in done:
        raise CdpError("the sample was not read")
    await root.call("Target.detachFromTarget", sessionId=attached["sessionId"])
