"""Sends keys to whatever has the focus."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from ..cdp.connection import Json
from . import keys
from .input import Input
from .keys import MODIFIERS, Chord, Key

# On macOS it is the window system, not the browser, that turns keys into editing commands.
# Agents write Control where a Mac has Command, so either edits. The page sees the key as given.
_EDITS = {"a": "selectAll", "c": "copy", "v": "paste", "x": "cut", "z": "undo", "y": "redo"}
_MAC_COMMANDS = {
    **{f"{held}+{key}": edit for held in ("Meta", "Control") for key, edit in _EDITS.items()},
    "Meta+Shift+Z": "redo",
    "Control+Shift+Z": "redo",
    "Control+End": "moveToEndOfDocument",
    "Control+Home": "moveToBeginningOfDocument",
    "Meta+ArrowDown": "moveToEndOfDocument",
    "Meta+ArrowUp": "moveToBeginningOfDocument",
    "Backspace": "deleteBackward",
    "Delete": "deleteForward",
}
BACKSPACE = keys.parse("Backspace")


def _event(key: Key, bits: int) -> Json:
    return {
        "key": key.key,
        "code": key.code,
        "windowsVirtualKeyCode": key.key_code,
        "modifiers": bits,
    }


@asynccontextmanager
async def holding(input: Input, modifiers: Iterable[str]) -> AsyncIterator[int]:
    """Holds modifier keys down, and gives their CDP bits."""
    held = [keys.NAMED[name.lower()] for name in dict.fromkeys(modifiers)]
    bits = 0
    for key in held:
        bits |= MODIFIERS[key.key]
        await input.key(type="rawKeyDown", location=1, **_event(key, bits))
    try:
        yield bits
    finally:
        for key in reversed(held):
            bits &= ~MODIFIERS[key.key]
            input.release_key(location=1, **_event(key, bits))


@asynccontextmanager
async def pressing(input: Input, chord: Chord) -> AsyncIterator[None]:
    """Holds down a key that makes no text."""
    event = _event(chord.key, 0)
    await input.key(type="rawKeyDown", **event)
    try:
        yield
    except BaseException:
        input.release_key(**event)
        raise
    await input.key(type="keyUp", **event)


async def strike(input: Input, chord: Chord, hold_seconds: float = 0) -> None:
    async with holding(input, chord.modifiers) as bits:
        key = chord.key
        event = _event(key, bits | MODIFIERS["Shift"] * key.shifted)
        text = "" if bits & ~MODIFIERS["Shift"] else key.text
        command = _MAC_COMMANDS.get(str(chord)) if input.on_mac or keys.IS_MAC else None
        down = {"text": text, "unmodifiedText": text, "commands": [command] if command else []}
        pressed = input.key(type="keyDown" if text else "rawKeyDown", **event, **down)
        if hold_seconds:
            try:
                await pressed
                await asyncio.sleep(hold_seconds)
            except BaseException:
                input.release_key(**event)
                raise
        await asyncio.gather(pressed, input.key(type="keyUp", **event))


async def select_all(input: Input) -> None:
    await strike(input, keys.parse("ControlOrMeta+a", await input.learn_system()))


async def move_to_end(input: Input) -> None:
    await strike(
        input, keys.parse("Meta+ArrowDown" if await input.learn_system() else "Control+End")
    )
