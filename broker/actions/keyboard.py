"""Sends keys to whatever has the focus."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import asynccontextmanager

from browserd.v1.act_pb2 import Press

from ..cdp.connection import Json
from ..page.grammar import inline
from . import keys
from .acting import Acting, Done, after_input, bystander
from .keys import MODIFIERS, Chord, Key
from .settle import settle

# On macOS it is the window system, not the browser, that turns keys into editing commands.
_MAC_COMMANDS = {
    "Meta+a": "selectAll",
    "Meta+c": "copy",
    "Meta+v": "paste",
    "Meta+x": "cut",
    "Meta+z": "undo",
    "Meta+ArrowDown": "moveToEndOfDocument",
    "Meta+ArrowUp": "moveToBeginningOfDocument",
    "Backspace": "deleteBackward",
    "Delete": "deleteForward",
}
SELECT_ALL = keys.parse("ControlOrMeta+a")
TO_END = keys.parse("Meta+ArrowDown" if keys.IS_MAC else "Control+End")
BACKSPACE = keys.parse("Backspace")


def _event(key: Key, bits: int) -> Json:
    return {
        "key": key.key,
        "code": key.code,
        "windowsVirtualKeyCode": key.key_code,
        "modifiers": bits,
    }


def _send(acting: Acting, kind: str, **event: object) -> Awaitable[Json]:
    return acting.input("dispatchKeyEvent", type=kind, **event)


@asynccontextmanager
async def holding(acting: Acting, modifiers: Iterable[str]) -> AsyncIterator[int]:
    """Holds modifier keys down, and gives their CDP bits."""
    held = [keys.NAMED[name.lower()] for name in dict.fromkeys(modifiers)]
    bits = 0
    for key in held:
        bits |= MODIFIERS[key.key]
        await _send(acting, "rawKeyDown", location=1, **_event(key, bits))
    try:
        yield bits
    finally:
        for key in reversed(held):
            bits &= ~MODIFIERS[key.key]
            acting.tab.channel.post(
                "Input.dispatchKeyEvent", type="keyUp", location=1, **_event(key, bits)
            )


async def strike(acting: Acting, chord: Chord) -> None:
    async with holding(acting, chord.modifiers) as bits:
        key = chord.key
        event = _event(key, bits | MODIFIERS["Shift"] * key.shifted)
        text = "" if bits & ~MODIFIERS["Shift"] else key.text
        command = _MAC_COMMANDS.get(str(chord)) if keys.IS_MAC else None
        down = {"text": text, "unmodifiedText": text, "commands": [command] if command else []}
        await asyncio.gather(
            _send(acting, "keyDown" if text else "rawKeyDown", **event, **down),
            _send(acting, "keyUp", **event),
        )


async def press(acting: Acting, step: Press) -> Done:
    chord = keys.parse(step.key)
    is_text = len(chord.key.key) == 1 and set(chord.modifiers) <= {"Shift"}
    asked = [bystander(frame.call("focusIsSecret")) for frame in acting.frames() if is_text]
    acting.secret_key = any(await asyncio.gather(*asked))
    await acting.arm()
    with after_input():
        await strike(acting, chord)
    done = Done(f"pressed {'a key' if acting.secret_key else inline(str(chord))}", blind=True)
    done.scrolled = chord.key.key in ("PageUp", "PageDown", "Home", "End", " ")
    if chord.key.key == "Tab":
        await settle(acting)
        with after_input():
            for frame in acting.frames():
                if focus := await frame.call("mentionFocus"):
                    done = Done(f"pressed {chord}; the focus is on {focus['text']}")
    return done
