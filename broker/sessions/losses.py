"""What closing a browser would lose, since no checkpoint holds it.

Each loss is given as the words that follow "lost by hibernating:". A page that does not answer has
not said that it has nothing to lose, so it counts as a loss.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator

from ..cdp.connection import CdpError, Json
from ..errors import BrokerError, DialogOpen
from ..page.reporting.grammar import count
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline
from ..page.tabs.frame import Frame
from ..page.tabs.tab import Tab

_ANSWER_SECONDS = 2

Question = Callable[[Frame], Awaitable[bool]]


def in_progress(browser: Browser) -> list[str]:
    """What the broker knows without asking a page."""
    shared, losses = browser.shared, []
    if shared.downloads.running:
        losses.append(count(len(shared.downloads.running), "unfinished download"))
    losses += [f"the open dialog of tab {number}" for number in shared.dialogs]
    if shared.guests:
        losses.append(count(len(shared.guests), "CDP connection"))
    return losses


async def unsent_input(browser: Browser, seconds: float = _ANSWER_SECONDS) -> dict[int, str]:
    """The losses by tab. Asking changes nothing in a page."""

    def ask(frame: Frame) -> Awaitable[bool]:
        return frame.page.has_unsent_input()

    tabs, loss = list(browser.tabs.values()), "input that was not submitted"
    answers = await asyncio.gather(*(_loss_in(tab, ask, loss, seconds) for tab in tabs))
    return {tab.number: answer for tab, answer in zip(tabs, answers, strict=True) if answer}


async def guarded_work(browser: Browser, tab: Tab, seconds: float = _ANSWER_SECONDS) -> str:
    """Runs the tab's `beforeunload` listeners, so the browser should be about to close."""

    async def ask(frame: Frame) -> bool:
        had_dialog = bool(browser.shared.dialog)
        try:
            return await frame.page.objects_to_unloading()
        except DialogOpen:
            if had_dialog or not (dialog := browser.shared.dialogs.get(tab.number)):
                raise
            # The listener has called `confirm`, which Chromium suppresses on a real departure.
            await dialog.channel.call("Page.handleJavaScriptDialog", accept=False)
            await browser.shared.until(lambda: browser.shared.dialog is not dialog)
            return True

    return await _loss_in(tab, ask, "unsaved work that its page warned of (beforeunload)", seconds)


async def everything(browser: Browser, deadline: Deadline) -> list[str]:
    """For a browser that will be closed whatever the answer is. It leaves time for that."""
    asking = Deadline(round(deadline.spare() * 1000 / 2))
    losses = in_progress(browser)
    by_tab = await unsent_input(browser, min(_ANSWER_SECONDS, asking.spare() / 2))
    # The tabs take turns, since a dialog that one of them opens would cut the others off.
    for tab in list(browser.tabs.values()):
        seconds = asking.spare(_ANSWER_SECONDS)
        if loss := by_tab.get(tab.number) or await guarded_work(browser, tab, seconds):
            losses.append(loss)
    return losses


async def _loss_in(tab: Tab, ask: Question, loss: str, seconds: float) -> str:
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
    """The browser is asked, since a frame that loaded under an earlier broker is not known."""
    frames = []
    for channel in {frame.channel for frame in tab.frames.values() if not frame.failed}:
        tree = (await tab.calls.send(channel, "Page.getFrameTree"))["frameTree"]
        frames += [tab.frame(frame_id, channel) for frame_id in _loaded_in(tree)]
    return frames


def _loaded_in(tree: Json) -> Iterator[str]:
    if "unreachableUrl" not in tree["frame"]:
        yield tree["frame"]["id"]
    for child in tree.get("childFrames", ()):
        yield from _loaded_in(child)
