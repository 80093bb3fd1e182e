"""The calls of the live view, in which a person watches a session or takes control of it.

A viewer is the id of one window of the live view, and may be empty.
"""

import asyncio
import base64
import contextlib
import itertools
import time
from collections.abc import Awaitable, Callable, Sequence

from browserd.v1 import view_pb2 as api

from ...actions.person import delivery, pickers
from ...cdp.errors import CdpError
from ...errors import BadRequest, BrokerError, BrowserLost
from ...errors.view import AnswerTooLong, HeldByAnother, NotInControl, PromptGone
from ...page.storage.downloads import Downloads
from ...page.tabs import clipboard
from ...page.tabs.browser import Browser
from ..call_queue.session import Session
from ..settings import policies
from . import handoffs, view_notices

_POLL_SECONDS = 0.05
_POLLS_PER_TITLE_READ = 10
_COPY_SECONDS = 2
_DOWNLOAD_SHOWN_SECONDS = 15
_MAX_MESSAGE_LENGTH = 10_000


async def _tabs(session: Session) -> list[api.TabSummary]:
    """Returns the session's tabs with masked titles and URLs, or none if it has no browser."""
    mask, current = session.process.secrets.mask, session.process.current_tab
    with contextlib.suppress(BrowserLost):
        if running := session.process.running:
            return [
                api.TabSummary(
                    number=n,
                    title=mask(tab["title"])[:200],
                    url=mask(tab["url"])[:2000],
                    current=n == current,
                )
                for n, tab in sorted((await running.browser.titles()).items())
            ]
    return []


def _latest_download(downloads: Downloads) -> api.LatestDownload | None:
    if running := list(downloads.running.values()):
        return api.LatestDownload(name=running[-1].get("suggestedFilename"), state="running")
    ended = downloads.last_ended
    if ended and time.monotonic() - ended.at < _DOWNLOAD_SHOWN_SECONDS:
        return api.LatestDownload(name=ended.name, state=ended.state)
    return None


def _add_page_state(state: api.WatchResponse, browser: Browser) -> None:
    """Adds the open dialog, and whether the tab is loading."""
    if dialog := browser.dialogs.first:
        state.dialog = str(dialog)
        state.open_dialog.prompt_id, state.open_dialog.type = dialog.prompt_id, dialog.type
        state.open_dialog.message = dialog.message[:_MAX_MESSAGE_LENGTH]
        if dialog.type == "prompt":
            state.dialog_default = dialog.default
    if (tab := browser.tabs.get(browser.current_tab)) and not tab.crashed:
        state.loading = tab.navigation.is_pending or tab.main.loading


async def _state(
    session: Session, viewer: str, tabs: Sequence[api.TabSummary]
) -> api.WatchResponse:
    """Returns everything that one viewer is shown, apart from the picture."""
    process, screen, running = session.process, session.process.screen, session.process.running
    holder, handoff, shown = screen.control.holder, screen.handoff, screen.frame.get("metadata")
    state = api.WatchResponse(
        tabs=tabs,
        steps=process.trace.recent,
        person_in_control=screen.person_in_control,
        yours=screen.person_in_control and (holder == viewer or not viewer),
        held_by_another=screen.person_in_control and holder not in ("", viewer),
        handoff_reason=handoff.reason if handoff else "",
        handoff_prompt_id=handoff.prompt_id if handoff else "",
        handoff_outcome=view_notices.handoff_outcome(process),
        handoffs=screen.control.handoffs,
        held_writes=process.writes.listed(),
        notice=view_notices.notice(process),
        download=_latest_download(process.downloads),
        page_width=shown["deviceWidth"] / shown["pageScaleFactor"] if shown else 0,
    )
    if running:
        _add_page_state(state, running.browser)
        if state.yours and (picker := await pickers.current(running.browser)):
            state.picker.CopyFrom(picker)
    return state


async def _take_copied_text(session: Session) -> str | None:
    """Returns what the person has just copied, if anything. The agent is not told of it."""
    running, lock = session.process.running, session.process.screen.input_lock
    # A paste changes the clipboard for as long as it holds the lock.
    if running and session.process.clipboard.is_stale and not lock.locked():
        with contextlib.suppress(BrokerError, CdpError, TimeoutError):
            async with asyncio.timeout(_COPY_SECONDS), lock:
                return await clipboard.take_copy(running.browser)
    return None


async def watch(
    session: Session,
    request: api.WatchRequest,
    send: Callable[[api.WatchResponse], Awaitable[None]],
    is_stopping: Callable[[], bool],
) -> None:
    """Sends the viewer each change of the picture or the state, until the call ends.

    The viewer has then left, unless `is_stopping` says that the broker has cut the call off.
    """
    screen = session.process.screen
    handoffs.require_waiting(screen, request.handoff_id)
    sent, shown, tab = None, screen.frame.copy(), 0
    try:
        async with session.until_ended(), contextlib.AsyncExitStack() as stack:
            stack.enter_context(screen.watched(request.viewer))
            for polls in itertools.count():
                # Titles cost a call to the browser, so they are read only at intervals, or when the
                # current tab changes.
                is_fresh = (
                    sent and polls % _POLLS_PER_TITLE_READ and tab == session.process.current_tab
                )
                tab = session.process.current_tab
                tabs = sent.tabs if sent and is_fresh else await _tabs(session)
                handoffs.require_waiting(screen, request.handoff_id)
                state = await _state(session, request.viewer, tabs)
                copied = await _take_copied_text(session) if state.yours else None
                if state != sent or screen.frame is not shown or copied is not None:
                    is_new = screen.frame is not shown
                    shown, sent = screen.frame, state
                    jpeg = base64.b64decode(shown.get("data", "")) if is_new else None
                    reply = api.WatchResponse(jpeg=jpeg, copied=copied)
                    reply.MergeFrom(state)
                    await send(reply)
                await asyncio.sleep(_POLL_SECONDS)
    finally:
        if not (session.ended or is_stopping()):
            session.handover.viewer_left(request.viewer)


async def _take(session: Session, viewer: str) -> None:
    screen = session.process.screen
    await handoffs.wake(session)
    # Control returns to the agent when its viewer leaves, so there must be a viewer.
    if not (screen.viewers[viewer] if viewer else screen.watchers):
        raise BadRequest(problem="control can be taken only while the session is watched")
    session.handover.take(viewer)
    await session.handover.flush()


async def _give_back(session: Session, request: api.ControlRequest) -> None:
    handoff = session.process.screen.handoff
    if request.prompt_id and not (handoff and handoff.prompt_id == request.prompt_id):
        raise PromptGone
    if len(request.done) > handoffs.MAX_ANSWER_LENGTH:
        raise AnswerTooLong(length=len(request.done), limit=handoffs.MAX_ANSWER_LENGTH)
    session.handover.give_back(request.done)
    await session.handover.flush()


async def control(session: Session, request: api.ControlRequest) -> None:
    """Handles one input from the live view: taking or returning control, or using the page."""
    screen, kind = session.process.screen, request.WhichOneof("input")
    last = screen.control.last_handoff
    # A page sends Done again if it got no reply, as when the broker was restarting.
    if kind == "done" and last and (last.prompt_id, last.outcome) == (request.prompt_id, "done"):
        return
    handoffs.require_waiting(screen, request.handoff_id)
    if kind == "take":
        await _take(session, request.viewer)
    elif not screen.person_in_control:
        raise NotInControl
    elif request.viewer and screen.control.holder not in ("", request.viewer):
        raise HeldByAnother
    elif kind == "done":
        await _give_back(session, request)
    elif running := session.process.running:
        policies.check_steps(session.process.policy, [request.browse])
        await delivery.deliver(running.browser, request)
        if request.mouse.kind not in ("move", "wheel") and not session.ended:
            session.handover.save()
    else:
        raise BrowserLost
