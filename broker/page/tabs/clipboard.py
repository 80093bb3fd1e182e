"""Reads and sets the browser's clipboard, from a tab of the broker's own that no page can watch."""

import contextlib
from collections.abc import AsyncIterator

from browserd.v1 import event_pb2

from ...cdp.connection import Channel
from ..reporting.grammar import head, inline
from ..reporting.spellings import MASK
from .browser import Browser

MOST_BYTES = 4 << 20
_SHOWN_BYTES = 300
_ON_PASTE = (
    "document.onpaste = (event) => { "
    f"window.text = event.clipboardData.getData('text/plain').slice(0, {MOST_BYTES}) }}"
)
_COPY = """function (text) {
  document.oncopy = (event) => (event.clipboardData.setData("text/plain", text), false);
  document.execCommand("copy");
}"""


@contextlib.asynccontextmanager
async def _scratch(browser: Browser) -> AsyncIterator[Channel]:
    connection = browser.connection
    async with browser.scratch_tab() as target_id:
        made = await connection.root.call("Target.attachToTarget", targetId=target_id, flatten=True)
        try:
            channel = Channel(connection, made["sessionId"])
            channel.post("Emulation.setFocusEmulationEnabled", enabled=True)
            yield channel
        finally:
            connection.forget(made["sessionId"])


async def _pasted(channel: Channel) -> str:
    await channel.call("Runtime.evaluate", expression=_ON_PASTE)
    await channel.call("Input.dispatchKeyEvent", type="rawKeyDown", commands=["paste"])
    found = await channel.call("Runtime.evaluate", expression="(window.text ?? '').toWellFormed()")
    return str(found["result"]["value"])


async def write(browser: Browser, text: str) -> None:
    async with _scratch(browser) as channel:
        window = (await channel.call("Runtime.evaluate", expression="window"))["result"]
        await channel.call(
            "Runtime.callFunctionOn",
            objectId=window["objectId"],
            functionDeclaration=_COPY,
            arguments=[{"value": text}],
            userGesture=True,
        )
        browser.shared.clipboard.text = await _pasted(channel)


async def read(browser: Browser) -> str:
    """Masked. Of the desktop's clipboard, it gives only what this session has put there."""
    shared = browser.shared
    if shared.clipboard.is_stale:
        await report_copy(browser)
    elif shared.overrides.is_headless:
        async with _scratch(browser) as channel:
            shared.clipboard.text = await _pasted(channel)
    return _masked(browser)


def _masked(browser: Browser) -> str:
    text, secrets = browser.shared.clipboard.text, browser.shared.secrets
    return MASK if secrets.knows(text) else secrets.mask(text)


async def take_copy(browser: Browser) -> str | None:
    """If a page has copied anything since this was last asked, what the clipboard really holds."""
    shared, known = browser.shared, browser.shared.clipboard
    is_sure, before = known.was_copied_to, known.text
    if not known.is_stale or shared.dialog:
        return None
    known.is_stale = known.was_copied_to = False
    if not (is_sure or shared.overrides.is_headless):
        return None
    async with _scratch(browser) as channel:
        known.text = await _pasted(channel)
    return _masked(browser) if is_sure or known.text != before else None


async def report_copy(browser: Browser) -> None:
    if (text := await take_copy(browser)) is not None:
        line = inline(text, _SHOWN_BYTES)
        rest = "" if line == text else " (exactly: session clipboard)"
        told = f"copied: {line}{rest}" if text else "copied: something that has no text"
        facts = {"content": head(text, _SHOWN_BYTES)}
        browser.shared.journal.add(event_pb2.EVENT_KIND_COPIED, told, None, **facts)
