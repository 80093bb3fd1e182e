"""Sets up a tab, or a frame in another process, as it attaches.

Nothing is awaited: a renderer that spins or shows a dialog would never answer. All of it is safe
to repeat, as a broker does when it adopts a session.
"""

import asyncio

import orjson

from browserd.payloads import function as payload

from ..cdp.connection import Channel, Json


def _hook(name: str) -> str:
    return f"({payload('causes', 'watchCauses')})({orjson.dumps(name).decode()})"


def instrument(channel: Channel, hook_name: str) -> None:
    channel.post("Page.enable")
    channel.post("Inspector.enable")
    channel.post("Runtime.enable")
    channel.post("DOMStorage.enable")
    channel.post("Network.enable", maxTotalBufferSize=20 << 20, maxResourceBufferSize=10 << 20)
    channel.post("Page.addScriptToEvaluateOnNewDocument", source=_hook(hook_name))
    channel.post("Page.setInterceptFileChooserDialog", enabled=True)
    channel.post(
        "Target.setAutoAttach",
        autoAttach=True,
        waitForDebuggerOnStart=True,
        flatten=True,
        filter=[{"type": "iframe"}],
    )


def first_document(channel: Channel, hook_name: str) -> asyncio.Future[Json]:
    """Hooks the document that a tab begins with, which a popup's opener may write into."""
    return channel.call("Runtime.evaluate", expression=_hook(hook_name))


def emulate(channel: Channel, viewport: tuple[int, int] | None) -> None:
    """Only once the renderer has answered: sent earlier, these can crash it as it navigates."""
    channel.post("Emulation.setFocusEmulationEnabled", enabled=True)
    if viewport:
        width, height = viewport
        channel.post(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            screenWidth=width,
            screenHeight=height,
            deviceScaleFactor=1,
            mobile=False,
        )


def resume(channel: Channel) -> None:
    channel.post("Runtime.runIfWaitingForDebugger")
