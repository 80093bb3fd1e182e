"""Sends the page one of a person's keys, mouse events, texts or picks."""

import math

from browserd.v1 import view_pb2 as api

from ...errors import BadRequest
from ...page.tabs import clipboard
from ...page.tabs.browser import Browser
from ...page.tabs.tab import Tab
from .. import keyboard, keys
from ..input import Input
from . import controls, pickers
from .notes import note_click, note_typing, note_user_action

_MOUSE_EVENT_TYPES = {
    "move": "mouseMoved",
    "down": "mousePressed",
    "up": "mouseReleased",
    "wheel": "mouseWheel",
}
_BUTTON_BITS = {"": 0, "left": 1, "right": 2, "middle": 4}


async def send(browser: Browser, tab: Tab, request: api.ControlRequest) -> None:
    """Sends the input, and waits until the page has taken it."""
    match request.WhichOneof("input"):
        case "key":
            await _press(browser, tab, keys.parse(request.key))
        case "text":
            await note_typing(browser, tab, request.text)
            await Input(tab).text(request.text)
            await pickers.update(browser, tab, may_suggest=True)
        case "paste":
            await note_typing(browser, tab, request.paste)
            async with clipboard.holding(browser, request.paste):
                await keyboard.press_chord(Input(tab), keys.parse("ControlOrMeta+v"))
        case "composing":
            end = len(request.composing.encode("utf-16-le")) // 2
            await tab.send(
                "Input.imeSetComposition",
                text=request.composing,
                selectionStart=end,
                selectionEnd=end,
            )
        case "mouse":
            await _send_mouse(browser, tab, request.mouse)
        case "pick":
            await pickers.answer(browser, tab, request.pick, request.prompt_id)
        case _:
            raise BadRequest(problem="the request names no input")


async def _press(browser: Browser, tab: Tab, chord: keys.Chord) -> None:
    """Presses a key, and keeps the text that is to be masked in step with it."""
    typed, ends_entry = browser.persons_text, chord.key.key in ("Enter", "Tab", "Escape")
    if ends_entry:
        typed.end_run()
        note_user_action(browser, f"pressed {chord}")
        browser.screen.picker = None
    elif chord.key.key == "Backspace":
        typed.erase()
    elif chord.key.text and set(chord.modifiers) <= {"Shift"}:
        await note_typing(browser, tab, chord.key.text)
    else:
        typed.end_run()
    await keyboard.press_chord(Input(tab), chord)
    await pickers.update(browser, tab, may_suggest=not ends_entry)


async def _send_mouse(browser: Browser, tab: Tab, mouse: api.MouseInput) -> None:
    """Sends a mouse event, whose position is given as fractions of the viewport."""
    screen, input = browser.screen, Input(tab)
    if (
        mouse.kind not in _MOUSE_EVENT_TYPES
        or mouse.button not in _BUTTON_BITS
        or not all(map(math.isfinite, (mouse.at.x, mouse.at.y, mouse.wheel.x, mouse.wheel.y)))
    ):
        raise BadRequest(problem="that is not an event of the mouse")
    if not (metadata := screen.frame.get("metadata")):
        raise BadRequest(problem="no picture of this tab has been shown yet")
    place = {
        "x": mouse.at.x * metadata["deviceWidth"] / metadata["pageScaleFactor"],
        "y": mouse.at.y * metadata["deviceHeight"] / metadata["pageScaleFactor"],
        "modifiers": sum(keys.MODIFIERS[name] for name in {*map(keys.modifier, mouse.modifiers)}),
    }
    if mouse.kind == "down":
        screen.picker = tab.file_chooser = None
        await input.mouse(type="mouseMoved", **place)
        note_click(browser, tab, await controls.find(tab, "pointer"))
    await input.mouse(
        type=_MOUSE_EVENT_TYPES[mouse.kind],
        button=mouse.button or "none",
        buttons=0 if mouse.kind == "up" else _BUTTON_BITS[mouse.button],
        clickCount=min(mouse.clicks, 3),
        deltaX=mouse.wheel.x,
        deltaY=mouse.wheel.y,
        **place,
    )
    if mouse.kind in ("down", "up"):
        await pickers.update(browser, tab, may_suggest=mouse.kind == "up")
    if mouse.kind == "up" and mouse.button == "left" and not screen.picker:
        await pickers.open_for_click(browser, tab)
