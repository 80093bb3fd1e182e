"""Sends keys to whatever has the focus."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from ..cdp.connection import Json
from . import keys
from .input import Input
from .keys import MODIFIERS, Chord, Key

# On macOS the window system, not the browser, turns keys into editing commands, so the broker must
# send the command with the key. Agents often write Control for Command, so both are mapped. The
# page still sees the key as it was given.
_EDITING_COMMANDS = {
    "a": "selectAll",
    "c": "copy",
    "v": "paste",
    "x": "cut",
    "z": "undo",
    "y": "redo",
}
_MAC_COMMANDS = {
    **{
        f"{held}+{key}": edit
        for held in ("Meta", "Control")
        for key, edit in _EDITING_COMMANDS.items()
    },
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


def _key_event(key: Key, modifier_bits: int) -> Json:
    return {
        "key": key.key,
        "code": key.code,
        "windowsVirtualKeyCode": key.key_code,
        "modifiers": modifier_bits,
    }


@asynccontextmanager
async def hold_modifiers(input: Input, modifiers: Iterable[str]) -> AsyncIterator[int]:
    """Holds modifier keys down for the block, and yields their CDP bit mask."""
    held = [keys.NAMED[name.lower()] for name in dict.fromkeys(modifiers)]
    modifier_bits = 0
    for key in held:
        modifier_bits |= MODIFIERS[key.key]
        await input.key(type="rawKeyDown", location=1, **_key_event(key, modifier_bits))
    try:
        yield modifier_bits
    finally:
        for key in reversed(held):
            modifier_bits &= ~MODIFIERS[key.key]
            input.release_key(location=1, **_key_event(key, modifier_bits))


@asynccontextmanager
async def hold_key(input: Input, chord: Chord) -> AsyncIterator[None]:
    """Holds down a key that makes no text."""
    event = _key_event(chord.key, 0)
    await input.key(type="rawKeyDown", **event)
    try:
        yield
    except BaseException:
        input.release_key(**event)
        raise
    await input.key(type="keyUp", **event)


async def press_chord(input: Input, chord: Chord, hold_seconds: float = 0) -> None:
    """Presses and releases a key, with its modifiers held down."""
    async with hold_modifiers(input, chord.modifiers) as modifier_bits:
        key = chord.key
        event = _key_event(key, modifier_bits | (MODIFIERS["Shift"] if key.shifted else 0))
        # A key types no text while any modifier other than Shift is held.
        text = "" if modifier_bits & ~MODIFIERS["Shift"] else key.text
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
    """Presses Control+A, or Command+A if the page is on a Mac."""
    await press_chord(input, keys.parse("ControlOrMeta+a", await input.detect_mac()))


async def move_to_end(input: Input) -> None:
    """Moves the caret to the end of the focused field."""
    await press_chord(
        input, keys.parse("Meta+ArrowDown" if await input.detect_mac() else "Control+End")
    )
