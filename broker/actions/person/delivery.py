"""Gives the page a person's inputs in order, however long it is busy."""

import asyncio
import contextlib
from collections.abc import Iterator

from browserd.v1.view_pb2 import ControlRequest

from ...cdp.errors import CdpError
from ...errors import BrokerError
from ...errors.view import PageBusy, PromptGone
from ...page.tabs.browser import Browser
from ...page.tabs.tab import Tab
from ..step import PAGE_GONE_ERRORS
from ..verbs import tabs
from . import browsing, input, pickers
from .notes import note_reply, note_user_action

# A caller waits this long for the page to take an input, which then goes on waiting without it.
_REPLY_SECONDS = 2
_BROWSING_SECONDS = 5
_MAX_PENDING_INPUTS = 2000
_PICKER_POLL_SECONDS = 0.4
# A page may open a popup a little after an input, so it is looked for this many times.
_PICKER_POLLS = 4


@contextlib.contextmanager
def _page_may_go() -> Iterator[None]:
    """Ignores the errors of a page that the input itself has taken away or stopped."""
    with contextlib.suppress(*PAGE_GONE_ERRORS, CdpError):
        yield


async def deliver(browser: Browser, request: ControlRequest) -> None:
    """Performs one input from the live view, or queues it if the page is busy."""
    tab, pending = await browser.current(), browser.screen.pending_inputs
    kind = request.WhichOneof("input")
    if kind == "dialog":
        return await _answer_dialog(browser, request)
    if kind in ("tab", "browse"):
        # The person is leaving the page, which may be the only way out of one that is stuck.
        for task in pending:
            task.cancel()
        with _page_may_go(), contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_BROWSING_SECONDS):
                if kind == "tab":
                    return await browsing.use_tab(browser, request.tab)
                await browsing.browse(browser, tab, request.browse)
        return
    is_behind = bool(pending)
    if is_behind and request.mouse.kind == "move" and not request.mouse.button:
        return
    if len(pending) >= _MAX_PENDING_INPUTS:
        raise PageBusy
    pending.add(task := asyncio.create_task(_send_in_turn(browser, tab, request)))
    task.add_done_callback(pending.discard)
    if not is_behind:
        await asyncio.wait([task], timeout=_REPLY_SECONDS)
        if task.done() and not task.cancelled() and (error := task.result()):
            raise error


async def _send_in_turn(browser: Browser, tab: Tab, request: ControlRequest) -> BrokerError | None:
    """Sends an input after those before it. It returns any error, as its caller may be gone."""
    screen = browser.screen
    try:
        async with screen.input_lock:
            with _page_may_go():
                await input.send(browser, tab, request)
    except BrokerError as error:
        return error
    if request.mouse.kind not in ("move", "wheel"):
        if screen.picker_task:
            screen.picker_task.cancel()
        screen.picker_task = asyncio.create_task(_follow_pickers(browser, tab))
    return None


async def _follow_pickers(browser: Browser, tab: Tab) -> None:
    """Looks for a popup for a moment after an input, and keeps an open picker up to date."""
    screen, polls = browser.screen, 0
    with contextlib.suppress(BrokerError, CdpError, TimeoutError):
        while polls < _PICKER_POLLS or screen.picker:
            await asyncio.sleep(_PICKER_POLL_SECONDS)
            if not screen.person_in_control or tab.number != browser.current_tab:
                return
            async with screen.input_lock, asyncio.timeout(_REPLY_SECONDS):
                await pickers.update(browser, tab)
            polls += 1


async def _answer_dialog(browser: Browser, request: ControlRequest) -> None:
    dialog = browser.dialogs.first
    if request.prompt_id and not (dialog and dialog.prompt_id == request.prompt_id):
        raise PromptGone
    if request.dialog.text:
        note_reply(browser, request.dialog.text)
    note_user_action(browser, (await tabs.answer(browser, request.dialog)).did)
