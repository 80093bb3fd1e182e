"""Sets up a tab, or a frame in another process, as it attaches.

Nothing is awaited: a renderer that spins or shows a dialog would never answer. All of it is safe
to repeat, as a broker does when it adopts a session.
"""

import asyncio
import zlib

import msgspec

from browserd.payloads import bundle

from ..cdp.connection import Channel, Json

WORLD = "browserd"
# payloads/main_world/notices.js reports through this binding, which it hides from the page.
NOTICES = "browserdNotice"
# With this notice, payloads/dom/microtasks.js asks to be terminated.
DISCARD_MICROTASKS = "discard microtasks"
# The name has a checksum, so that an API preloaded by an older broker is not used.
PRELOADED = f"browserdApi{zlib.crc32(bundle('api').encode())}"


def hook_script(name: str, is_headless: bool, has_passkeys: bool) -> str:
    """Returns the script that runs in the page's own world before any of the page's scripts."""
    settings = {"binding": NOTICES, "isHeadless": is_headless, "hasPasskeys": has_passkeys}
    return f"({bundle('causes')})({msgspec.json.encode([name, settings]).decode()[1:-1]})"


def unhook_script(name: str) -> str:
    """Returns the script that undoes `hook_script` in a document, until that runs there again.

    The hook listens for this event on `performance`, because `document.open()` removes the
    listeners of the window and of nodes.
    """
    event = msgspec.json.encode(f"{name}-").decode()
    return f"performance.dispatchEvent(new Event({event})); delete window.{NOTICES}"


def hook_open_documents(channel: Channel, hook: str) -> None:
    """Hooks the frames that have loaded already, as those of somebody else's tab may have."""

    def keep_from_later_documents(reply: asyncio.Future[Json]) -> None:
        if not reply.cancelled() and not reply.exception():
            channel.post("Page.removeScriptToEvaluateOnNewDocument", **reply.result())

    added = channel.call("Page.addScriptToEvaluateOnNewDocument", source=hook, runImmediately=True)
    added.add_done_callback(keep_from_later_documents)


def record_network(channel: Channel) -> asyncio.Future[Json]:
    """Turns on network events, and has the browser keep bodies across navigations.

    The body of a request that begins before this is answered may be lost with its page.
    """
    buffers = {"maxTotalBufferSize": 32 << 20, "maxResourceBufferSize": 10 << 20}
    channel.post("Network.enable", maxPostDataSize=1 << 20, **buffers)
    return channel.call("Network.configureDurableMessages", **buffers)


def observe(channel: Channel, children: list[str]) -> asyncio.Future[Json]:
    """Turns on a target's console and network events, and attaches to the targets that it starts.

    `children` are the types of those. It returns what `record_network` does.
    """
    channel.post("Runtime.enable")
    recording = record_network(channel)
    channel.post(
        "Target.setAutoAttach",
        autoAttach=True,
        waitForDebuggerOnStart=True,
        flatten=True,
        filter=[{"type": kind} for kind in children],
    )
    return recording


def instrument(channel: Channel, hook: str) -> asyncio.Future[Json]:
    """Turns on a frame's events and installs the hook. It returns what `record_network` does."""
    channel.post("Page.enable")
    channel.post("Inspector.enable")
    channel.post("Log.enable")
    channel.post("DOMStorage.enable")
    channel.post("WebMCP.enable")
    channel.post("Runtime.addBinding", name=NOTICES)
    channel.post("Page.addScriptToEvaluateOnNewDocument", source=hook)
    channel.post("Page.setInterceptFileChooserDialog", enabled=True)
    return observe(channel, ["iframe", "worker"])


def preloading_script() -> str:
    return f"globalThis.{PRELOADED} = {bundle('api')}"


def preload_api(channel: Channel) -> None:
    """Has each new document define the page API in our world, under the name `PRELOADED`.

    Sending it takes ten times as long as installing it, and V8 keeps what it has compiled of such a
    script from one document to the next.
    """
    source = preloading_script()
    channel.post("Page.addScriptToEvaluateOnNewDocument", source=source, worldName=WORLD)


def unpause(channel: Channel) -> None:
    """Ends the pause in which a read-only script runs."""
    channel.post("Debugger.resume")
    channel.post("Debugger.disable")


def first_document(channel: Channel, hook: str) -> asyncio.Future[Json]:
    """Hooks the document that a tab begins with, which a popup's opener may write into."""
    return channel.call("Runtime.evaluate", expression=hook)


def resume(channel: Channel) -> None:
    """Lets a new target run. The browser pauses each one until it has been set up."""
    channel.post("Runtime.runIfWaitingForDebugger")
