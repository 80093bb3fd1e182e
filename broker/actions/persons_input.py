"""Passes a person's input on from the live view, and notes for the trace what they did."""

import asyncio
import contextlib
import math
import re
from typing import Literal

from browserd.payloads import bundle
from browserd.v1 import view_pb2 as api
from browserd.v1.act_pb2 import Step

from ..cdp.connection import CdpError, Json, parse
from ..errors import BadRequest, BrokerError, LastTab, NoHistory
from ..errors.attaching import NotWhileAttached
from ..page.live_view import OpenPicker
from ..page.reporting.grammar import inline, quoted
from ..page.reporting.persons_text import without_query
from ..page.tabs.browser import Browser
from ..page.tabs.frame import Frame
from ..page.tabs.tab import Tab
from . import keyboard, keys
from .input import Input
from .urls import normalize

_MOUSE = {
    "move": "mouseMoved",
    "down": "mousePressed",
    "up": "mouseReleased",
    "wheel": "mouseWheel",
}
_BUTTONS = {"": 0, "left": 1, "right": 2, "middle": 4}
_ASKING_SECONDS = 0.5
_CLOSING_SECONDS = 3
_MOST_FRAMES = 30
_MOST_DEEDS = 100
_TYPED = "typed into"
# Keypads have names such as `7`, `7 PQRS`, `digit 7`, `seven` and `k`.
_KEY_NAME = re.compile(
    r"(?i)(?<!\d)\d(?!\d)|^\S$|^(?:zero|one|two|three|four|five|six|seven|eight|nine)$"
)


def note(browser: Browser, deed: str) -> None:
    deeds = browser.shared.screen.deeds
    if len(deeds) < _MOST_DEEDS and deeds[-1:] != [deed]:
        deeds.append(deed)


async def send(browser: Browser, request: api.ControlRequest) -> None:
    input, typed = Input(tab := await browser.current()), browser.shared.persons_text
    match request.WhichOneof("input"):
        case "tab":
            browser.use(await browser.find(request.tab))
            note(browser, f"used tab {request.tab}")
        case "key":
            chord = keys.parse(request.key)
            if chord.key.key in ("Enter", "Tab", "Escape"):
                typed.end_run()
                note(browser, f"pressed {chord}")
            elif chord.key.key == "Backspace":
                typed.erase()
            elif chord.key.text and set(chord.modifiers) <= {"Shift"}:
                await _note_typing(browser, tab, chord.key.text)
            else:
                typed.end_run()
            await keyboard.strike(input, chord)
        case "text":
            await _note_typing(browser, tab, request.text)
            await input.text(request.text)
        case "composing":
            end = len(request.composing.encode("utf-16-le")) // 2
            await tab.send(
                "Input.imeSetComposition",
                text=request.composing,
                selectionStart=end,
                selectionEnd=end,
            )
        case "mouse":
            await _point(browser, input, request.mouse)
        case "browse":
            await _browse(browser, tab, request.browse)
        case "pick":
            await _pick(browser, input, request.pick)
        case _:
            raise BadRequest(problem="the request names no input")


async def _ask(frame: Frame, question: str) -> Json:
    async with frame.world() as world:
        reply = await world.send(
            "Runtime.callFunctionOn",
            executionContextId=world.context_id,
            functionDeclaration=bundle("persons_control"),
            arguments=[{"value": question}],
        )
    result: Json = reply["result"]
    return result


async def _control(tab: Tab, by: Literal["pointer", "focus"]) -> tuple[Frame, Json] | None:
    """A frame that is busy is passed over, since the input must not wait for it."""

    async def ask(frame: Frame) -> tuple[Frame, Json] | None:
        with contextlib.suppress(BrokerError, TimeoutError):
            told = (await asyncio.wait_for(_ask(frame, by), _ASKING_SECONDS)).get("value")
            return (frame, parse(told.encode())) if told else None
        return None

    if found := await ask(tab.main):
        return found
    others = [frame for frame in tab.frames.values() if frame is not tab.main][:_MOST_FRAMES]
    return next(filter(None, await asyncio.gather(*map(ask, others))), None)


def _called(browser: Browser, found: tuple[Frame, Json] | None) -> str:
    if not found or found[1]["tag"] in ("html", "body"):
        return "the page"
    name = browser.shared.persons_text.mask(browser.shared.secrets.mask(found[1]["name"]))
    return f"the {inline(found[1]['tag'], 40)} {quoted(name, 80) * bool(name)}".strip()


async def _note_typing(browser: Browser, tab: Tab, text: str) -> None:
    browser.shared.persons_text.type(text, tab.url)
    if not "".join(browser.shared.screen.deeds[-1:]).startswith(_TYPED):
        note(browser, f"{_TYPED} {_called(browser, await _control(tab, 'focus'))}")


def _note_click(browser: Browser, tab: Tab, found: tuple[Frame, Json] | None) -> None:
    """A click on a keypad is typing, so the name of its key is left out."""
    typed, name = browser.shared.persons_text, found[1]["name"] if found else ""
    if key := _KEY_NAME.search(name):
        typed.type(key[0] if len(key[0]) == 1 else "", tab.url)
        note(browser, "clicked a control that may be a keypad's")
    else:
        typed.end_run()
        note(browser, f"clicked {_called(browser, found)}")


async def _point(browser: Browser, input: Input, mouse: api.MouseInput) -> None:
    screen, numbers = browser.shared.screen, (mouse.at.x, mouse.at.y, mouse.wheel.x, mouse.wheel.y)
    if (
        mouse.kind not in _MOUSE
        or mouse.button not in _BUTTONS
        or not all(map(math.isfinite, numbers))
    ):
        raise BadRequest(problem="that is not an event of the mouse")
    if not (shown := screen.frame.get("metadata")):
        raise BadRequest(problem="no picture of this tab has been shown yet")
    place = {
        "x": mouse.at.x * shown["deviceWidth"] / shown["pageScaleFactor"],
        "y": mouse.at.y * shown["deviceHeight"] / shown["pageScaleFactor"],
        "modifiers": sum(keys.MODIFIERS[one] for one in {*map(keys.modifier, mouse.modifiers)}),
    }
    if mouse.kind == "down":
        screen.picker = input.tab.file_chooser = None
        await input.mouse(type="mouseMoved", **place)
        found = await _control(input.tab, "pointer")
        _note_click(browser, input.tab, found)
        if found and found[1]["picker"] and mouse.button == "left":
            return await _open_picker(browser, *found)
    elif mouse.kind == "up" and screen.picker:
        return
    await input.mouse(
        type=_MOUSE[mouse.kind],
        button=mouse.button or "none",
        buttons=0 if mouse.kind == "up" else _BUTTONS[mouse.button],
        clickCount=min(mouse.clicks, 3),
        deltaX=mouse.wheel.x,
        deltaY=mouse.wheel.y,
        **place,
    )


async def _open_picker(browser: Browser, frame: Frame, control: Json) -> None:
    if handle := (await _ask(frame, "element")).get("objectId"):
        shown = api.Picker(name=control["name"], **control["picker"])
        browser.shared.screen.picker = OpenPicker(shown, frame.channel, handle)


def picker_of(browser: Browser) -> api.Picker | None:
    tab, picker = browser.tabs.get(browser.shared.current_tab), browser.shared.screen.picker
    if tab and tab.file_chooser and "backendNodeId" in tab.file_chooser[1]:
        return api.Picker(kind="file", multiple=tab.file_chooser[1]["mode"] == "selectMultiple")
    return picker.shown if picker else None


async def _pick(browser: Browser, input: Input, pick: api.Pick) -> None:
    shared, tab = browser.shared, input.tab
    picker, chooser = shared.screen.picker, tab.file_chooser
    shared.screen.picker = tab.file_chooser = None
    if chooser and pick.file_ids:
        if not shared.sees_our_files:
            raise NotWhileAttached(what="a file", reason="that browser is on another machine")
        paths = [shared.uploads.path(one) for one in pick.file_ids]
        note(browser, f"gave the page {inline(', '.join(path.name for path in paths))}")
        await input.files(chooser[0], chooser[1]["backendNodeId"], [*map(str, paths)])
    elif picker and pick.HasField("value"):
        shared.persons_text.type("", tab.url)
        note(browser, f"made a choice in the {picker.shown.kind}")
        await tab.calls.send(
            picker.channel,
            "Runtime.callFunctionOn",
            objectId=picker.handle,
            functionDeclaration=bundle("persons_control"),
            arguments=[{"value": "set"}, {"objectId": picker.handle}, {"value": pick.value}],
        )


async def _browse(browser: Browser, tab: Tab, step: Step) -> None:
    """Nothing is waited for, since the person sees the page come."""
    verb = step.WhichOneof("verb")
    if verb == "tab" and step.tab.HasField("close"):
        doomed = await browser.find(step.tab.close or tab.number)
        if len(browser.tabs) == 1:
            raise LastTab
        note(browser, f"closed tab {doomed.number}")
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(browser.close_tab(doomed), _CLOSING_SECONDS)
    elif verb == "goto" or step.tab.HasField("open"):
        url = normalize(step.goto.url if verb == "goto" else step.tab.open or "about:blank")
        tab = tab if verb == "goto" else await browser.open_tab()
        await browser.shared.until(lambda: tab.prepared or tab.obstacle())
        browser.shared.persons_text.type("", url)
        note(
            browser,
            f"opened {inline(without_query(url))}" + f" in tab {tab.number}" * (verb == "tab"),
        )
        tab.channel.post("Page.navigate", url=url)
    elif verb == "reload":
        note(browser, "reloaded")
        tab.before_opening(tab.url)
        tab.channel.post("Page.reload")
    elif verb in ("back", "forward"):
        with contextlib.suppress(CdpError):
            history = await tab.channel.call("Page.getNavigationHistory")
            index = history["currentIndex"] + (1 if verb == "forward" else -1)
            if not 0 <= index < len(history["entries"]):
                raise NoHistory(direction=verb)
            note(browser, f"went {verb}")
            tab.before_opening((entry := history["entries"][index])["url"])
            tab.channel.post("Page.navigateToHistoryEntry", entryId=entry["id"])
    else:
        raise BadRequest(problem="that is not a step that a person can take here")
