"""Reads and sets the browser's clipboard, from a tab of the broker's own that no page can watch."""

import contextlib
from collections.abc import AsyncIterator

from browserd.v1 import event_pb2

from ...cdp.connection import Channel
from ..reporting.grammar import head, inline
from ..reporting.spellings import MASK
from .browser import Browser

MAX_BYTES = 4 << 20
_SHOWN_BYTES = 300
_ON_PASTE = (
    "document.onpaste = (event) => { "
    f"window.text = event.clipboardData.getData('text/plain').slice(0, {MAX_BYTES}) }}"
)
_COPY = """function (text) {
  document.oncopy = (event) => (event.clipboardData.setData("text/plain", text), false);
  document.execCommand("copy");
}"""


@contextlib.asynccontextmanager
async def _scratch(browser: Browser) -> AsyncIterator[Channel]:
    """Yields a channel to a new scratch tab that behaves as if it had the focus."""
    connection = browser.connection
    async with browser.scratch_tab() as target_id:
        made = await connection.root.call("Target.attachToTarget", targetId=target_id, flatten=True)
        try:
            channel = Channel(connection, made["sessionId"])
            channel.post("Emulation.setFocusEmulationEnabled", enabled=True)
            yield channel
        finally:
            connection.forget(made["sessionId"])


async def _read_by_pasting(channel: Channel) -> str:
    """Returns the clipboard's text, by pasting it into the scratch tab."""
    await channel.call("Runtime.evaluate", expression=_ON_PASTE)
    await channel.call("Input.dispatchKeyEvent", type="rawKeyDown", commands=["paste"])
    found = await channel.call("Runtime.evaluate", expression="(window.text ?? '').toWellFormed()")
    return str(found["result"]["value"])


async def _copy(channel: Channel, text: str) -> None:
    """Puts the text on the clipboard, by copying it from the scratch tab."""
    window = (await channel.call("Runtime.evaluate", expression="window"))["result"]
    await channel.call(
        "Runtime.callFunctionOn",
        objectId=window["objectId"],
        functionDeclaration=_COPY,
        arguments=[{"value": text}],
        userGesture=True,
    )


async def write(browser: Browser, text: str) -> None:
    """Puts the text on the browser's clipboard, and in the session's cache of that."""
    async with _scratch(browser) as channel:
        await _copy(channel, text)
        browser.clipboard.text = await _read_by_pasting(channel)


@contextlib.asynccontextmanager
async def holding(browser: Browser, text: str) -> AsyncIterator[None]:
    """Puts the text on the clipboard for the block, and then puts back the text that was there."""
    async with _scratch(browser) as channel:
        before = await _read_by_pasting(channel)
        await _copy(channel, text)
        # A paste is answered only once the copy has reached the clipboard.
        await _read_by_pasting(channel)
    try:
        yield
    finally:
        async with _scratch(browser) as channel:
            await _copy(channel, before)
            await _read_by_pasting(channel)


async def read(browser: Browser) -> str:
    """Returns the clipboard's text, masked.

    Of the desktop's clipboard, it returns only what this session has put there.
    """
    if browser.clipboard.is_stale:
        await report_copy(browser)
    elif browser.overrides.is_headless:
        async with _scratch(browser) as channel:
            browser.clipboard.text = await _read_by_pasting(channel)
    return _masked(browser)


def _masked(browser: Browser) -> str:
    text, secrets = browser.clipboard.text, browser.secrets
    return MASK if secrets.knows(text) else secrets.mask(text)


async def take_copy(browser: Browser) -> str | None:
    """Returns the clipboard's masked text if a page has copied since the last call."""
    cache = browser.clipboard
    before = cache.text
    if not cache.is_stale or browser.dialogs.first:
        return None
    is_certain = cache.begin_refresh()
    # A windowed browser has the desktop's clipboard, which is read only after a certain copy.
    if not (is_certain or browser.overrides.is_headless):
        return None
    async with _scratch(browser) as channel:
        cache.text = await _read_by_pasting(channel)
    return _masked(browser) if is_certain or cache.text != before else None


async def report_copy(browser: Browser) -> None:
    """Adds an event to the journal if a page has copied something."""
    if (text := await take_copy(browser)) is not None:
        line = inline(text, _SHOWN_BYTES)
        rest = "" if line == text else " (exactly: session clipboard)"
        description = f"copied: {line}{rest}" if text else "copied: something that has no text"
        facts = {"content": head(text, _SHOWN_BYTES)}
        browser.journal.add(event_pb2.EVENT_KIND_COPIED, description, None, **facts)
