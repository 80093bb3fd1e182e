"""Stands in for the browser's own popups, which no picture shows.

A person's input reaches the page as it is. If that opens a popup, such as a select's list, the
popup is closed again, and the live view shows a picker with its contents.
"""

import asyncio
import contextlib

from browserd.payloads import bundle
from browserd.v1 import view_pb2 as api
from browserd.v1.control_pb2 import HttpAuth

from ...cdp.connection import Json
from ...cdp.errors import CdpError
from ...errors import BrokerError
from ...errors.attaching import NotWhileAttached
from ...errors.view import PromptGone
from ...page.control_state import new_prompt_id
from ...page.live_view import OpenPicker
from ...page.reporting.grammar import inline
from ...page.storage.web_storage import origin_of
from ...page.tabs.browser import Browser
from ...page.tabs.tab import Tab
from ..input import Input
from . import controls
from .controls import Control, Description, Where
from .notes import note_reply, note_user_action

_SUGGESTIONS = "suggestions"
_DESCRIBE_SECONDS = 1


async def _call(tab: Tab, picker: OpenPicker, operation: str, value: str = "") -> Json:
    """Runs the page script on the picker's control, and returns its result as CDP gives it."""
    reply = await tab.calls.send(
        picker.channel,
        "Runtime.callFunctionOn",
        objectId=picker.handle,
        functionDeclaration=bundle("persons_control"),
        arguments=[{"value": operation}, {"objectId": picker.handle}, {"value": value}],
    )
    result: Json = reply["result"]
    return result


def _picker_of(description: Description, prompt_id: str) -> api.Picker:
    return api.Picker(name=description.name, prompt_id=prompt_id, **description.picker or {})


async def _open(browser: Browser, control: Control, where: Where) -> None:
    if handle := await controls.handle_of(control, where):
        shown = _picker_of(control.description, new_prompt_id())
        browser.screen.picker = OpenPicker(shown, control.frame.channel, handle)


async def update(browser: Browser, tab: Tab, may_suggest: bool = False) -> None:
    """Replaces a popup that has opened with a picker, or reads the open picker's control again.

    `may_suggest` says that the person has just clicked or typed, which shows a field's suggestions.
    """
    screen = browser.screen
    control = await controls.find(tab, "popup")
    kind = control.description.kind if control else ""
    if control and kind not in ("", _SUGGESTIONS) and control.description.is_open:
        await _open(browser, control, "popup")
        # The popup takes this key, so the page does not see it.
        await Input(tab).key(type="rawKeyDown", key="Escape", windowsVirtualKeyCode=27)
    elif control and kind == _SUGGESTIONS and may_suggest and not screen.picker:
        await _open(browser, control, "popup")
    elif picker := screen.picker:
        # A page may fill a list after it has been opened.
        now = controls.description_in(await _call(tab, picker, "describe"))
        if now and now.picker and (picker.shown.kind != _SUGGESTIONS or kind == _SUGGESTIONS):
            picker.shown = _picker_of(now, picker.shown.prompt_id)
        else:
            screen.picker = None


async def open_for_click(browser: Browser, tab: Tab) -> None:
    """Opens the picker of a date or time field that was clicked, even beside its small icon.

    It does the same for a select, if the browser is too old to say whether its list is open.
    """
    control = await controls.find(tab, "pointer")
    if not control or control.description.kind in ("", _SUGGESTIONS):
        return
    if control.description.kind != "select" or control.description.is_open is None:
        await _open(browser, control, "pointer")


async def _file_picker(tab: Tab) -> api.Picker | None:
    """Returns the picker for the tab's file chooser, if one is open."""
    if not (tab.file_chooser and "backendNodeId" in tab.file_chooser[1]):
        return None
    channel, chooser = tab.file_chooser
    if "picker" not in chooser:
        with contextlib.suppress(BrokerError, CdpError, TimeoutError):
            async with asyncio.timeout(_DESCRIBE_SECONDS):
                described = await tab.calls.send(
                    channel, "DOM.describeNode", backendNodeId=chooser["backendNodeId"]
                )
            takes_folder = "webkitdirectory" in described["node"]["attributes"][::2]
            shown = api.Picker(
                kind="folder" if takes_folder else "file",
                multiple=chooser["mode"] == "selectMultiple",
                prompt_id=new_prompt_id(),
            )
            chooser.setdefault("picker", shown)
    return chooser.get("picker")


def _login_picker(browser: Browser, tab: Tab) -> api.Picker | None:
    """Returns a picker for the HTTP login that the server of the page or of a frame asks for."""
    for frame in tab.frames.values():
        request = browser.network.latest(frame.loader_id)
        if request and request.asks_for_login and frame.loader_id != browser.screen.answered_login:
            return api.Picker(kind="login", name=origin_of(request.url), prompt_id=frame.loader_id)
    return None


async def current(browser: Browser) -> api.Picker | None:
    """Returns the picker that the live view should show, if any."""
    if not (tab := browser.tabs.get(browser.current_tab)):
        return None
    picker = browser.screen.picker
    return await _file_picker(tab) or (picker.shown if picker else _login_picker(browser, tab))


async def answer(browser: Browser, tab: Tab, pick: api.Pick, prompt_id: str) -> None:
    """Gives the page what the person chose, and closes the picker."""
    screen, shown = browser.screen, await current(browser)
    if not shown or prompt_id not in ("", shown.prompt_id):
        if pick.ListFields():
            raise PromptGone
        return
    picker, chooser = screen.picker, tab.file_chooser
    screen.picker = tab.file_chooser = None
    if shown.kind == "login":
        screen.answered_login = shown.prompt_id
        if pick.HasField("value"):
            login = HttpAuth(username=pick.value, password=pick.password, origin=shown.name)
            await _log_in(browser, tab, login)
    elif chooser and pick.file_ids:
        if not browser.uploads.is_visible_to_browser:
            raise NotWhileAttached(what="a file", reason="that browser is on another machine")
        paths = [browser.uploads.path(file_id) for file_id in pick.file_ids]
        note_user_action(browser, f"gave the page {inline(', '.join(path.name for path in paths))}")
        files = [browser.uploads.browsers_path(path) for path in paths]
        await Input(tab).files(chooser[0], chooser[1]["backendNodeId"], files)
    elif picker and pick.HasField("value"):
        # Even an empty reply marks this page as one that may show what the person entered.
        note_reply(browser, pick.value if shown.kind == _SUGGESTIONS else "")
        note_user_action(browser, f"made a choice in the {shown.kind}")
        await _call(tab, picker, "set", pick.value)


async def _log_in(browser: Browser, tab: Tab, login: HttpAuth) -> None:
    """Makes the login the session's, as `emulate --auth` does, and loads the page again."""
    browser.secrets.add(login.password)
    note_reply(browser, login.username)
    note_user_action(browser, f"gave an HTTP login to {inline(login.origin)}")
    browser.overrides.emulation.http_auth.CopyFrom(login)
    await browser.overrides.take_effect(browser.connection.root)
    tab.before_opening(tab.url)
    tab.channel.post("Page.reload")
