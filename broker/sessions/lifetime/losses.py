"""Finds what closing a browser would lose, since no checkpoint holds it.

Each loss is a phrase that completes "lost by hibernating:". A page that does not answer counts as a
loss, since it may have unsaved work.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator

from ...cdp.connection import Json
from ...cdp.errors import CdpError
from ...errors import BrokerError, DialogOpen
from ...page.reporting.grammar import count
from ...page.tabs.browser import Browser
from ...page.tabs.deadline import Deadline
from ...page.tabs.frame import Frame
from ...page.tabs.tab import Tab

_RESPONSE_TIMEOUT_SECONDS = 2

Question = Callable[[Frame], Awaitable[bool]]


def in_progress(browser: Browser) -> list[str]:
    """Returns the losses that the broker knows of without asking a page."""
    losses = []
    if browser.downloads.running:
        losses.append(count(len(browser.downloads.running), "unfinished download"))
    losses += [f"the open dialog of tab {number}" for number in browser.dialogs.by_tab]
    # A page's own beacons are held too, and must not keep the session awake for ever.
    if held := [write for write in browser.writes.held.values() if write.is_from_step]:
        losses.append(count(len(held), "held write"))
    if browser.guests:
        losses.append(count(len(browser.guests), "CDP connection"))
    return losses


async def unsent_input(
    browser: Browser, seconds: float = _RESPONSE_TIMEOUT_SECONDS
) -> dict[int, str]:
    """Returns a loss for each tab that has unsubmitted input. Asking changes nothing in a page."""

    def ask(frame: Frame) -> Awaitable[bool]:
        return frame.page.has_unsent_input()

    tabs, loss = list(browser.tabs.values()), "input that was not submitted"
    answers = await asyncio.gather(*(_loss_in(tab, ask, loss, seconds) for tab in tabs))
    return {tab.number: answer for tab, answer in zip(tabs, answers, strict=True) if answer}


async def beforeunload_loss(
    browser: Browser, tab: Tab, seconds: float = _RESPONSE_TIMEOUT_SECONDS
) -> str:
    """Returns a loss if the tab's page objects to unloading, and otherwise "".

    This runs its `beforeunload` listeners, so the browser should be about to close.
    """

    async def ask(frame: Frame) -> bool:
        had_dialog = bool(browser.dialogs.first)
        try:
            return await frame.page.objects_to_unloading()
        except DialogOpen:
            if had_dialog or not (dialog := browser.dialogs.by_tab.get(tab.number)):
                raise
            # The listener has called `confirm`, which Chromium suppresses on a real departure.
            await dialog.channel.call("Page.handleJavaScriptDialog", accept=False)
            await browser.changes.until(lambda: browser.dialogs.first is not dialog)
            return True

    return await _loss_in(tab, ask, "unsaved work that its page warned of (beforeunload)", seconds)


async def everything(browser: Browser, deadline: Deadline) -> list[str]:
    """Returns all the losses, for a browser that will be closed whatever they are.

    It uses only half of the remaining time, to leave the rest for closing.
    """
    ask_deadline = Deadline(round(deadline.remaining() * 1000 / 2))
    losses = in_progress(browser)
    by_tab = await unsent_input(
        browser, min(_RESPONSE_TIMEOUT_SECONDS, ask_deadline.remaining() / 2)
    )
    # The tabs take turns, since a dialog that one of them opens would cut the others off.
    for tab in list(browser.tabs.values()):
        seconds = ask_deadline.remaining(_RESPONSE_TIMEOUT_SECONDS)
        if loss := by_tab.get(tab.number) or await beforeunload_loss(browser, tab, seconds):
            losses.append(loss)
    return losses


async def _loss_in(tab: Tab, ask: Question, loss: str, seconds: float) -> str:
    """Asks each frame of the tab. Returns a loss if one says yes or does not answer, or else ""."""
    try:
        async with asyncio.timeout(seconds):
            answers = await asyncio.gather(*map(ask, await _frames_of(tab)), return_exceptions=True)
        if any(answer is True for answer in answers):
            return f"in tab {tab.number}, {loss}"
        for answer in answers:
            if isinstance(answer, BaseException):
                raise answer
    except (BrokerError, CdpError, TimeoutError):
        if not (tab.closed or tab.crashed):
            return f"in tab {tab.number}, any unsaved work, since its page did not answer"
    return ""


async def _frames_of(tab: Tab) -> list[Frame]:
    """Returns the tab's loaded frames.

    It asks the browser, since a frame that loaded under an earlier broker is not known.
    """
    frames = []
    for channel in {frame.channel for frame in tab.frames.values() if not frame.failed}:
        tree = (await tab.calls.send(channel, "Page.getFrameTree"))["frameTree"]
        frames += [tab.frame(frame_id, channel) for frame_id in _loaded_frame_ids(tree)]
    return frames


def _loaded_frame_ids(tree: Json) -> Iterator[str]:
    """Yields the ids in a CDP frame tree, except those of frames that show an error page."""
    if "unreachableUrl" not in tree["frame"]:
        yield tree["frame"]["id"]
    for child in tree.get("childFrames", ()):
        yield from _loaded_frame_ids(child)
