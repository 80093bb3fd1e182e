"""Waits for a time, a text or a URL."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable

from browserd.v1.act_pb2 import Wait

from ..errors import BadRequest, PageChanged, TabClosed, WaitTimeout
from ..page import views
from ..page.globs import matches_glob
from ..page.grammar import inline, quoted
from ..page.tab import Tab
from .acting import Acting, Done

_LONGEST_SECONDS = 3600
_PAUSE_SECONDS = 0.04


def validate(step: Wait) -> None:
    condition = step.WhichOneof("condition")
    if condition == "seconds" and not 0 <= step.seconds <= _LONGEST_SECONDS:
        raise BadRequest(problem=f"a wait can last from 0 to {_LONGEST_SECONDS} seconds")
    if condition != "seconds" and not (condition and getattr(step, condition).strip()):
        raise BadRequest(problem="a wait needs something to wait for")


async def wait(acting: Acting, step: Wait) -> Done:
    async def at_url(tab: Tab) -> bool:
        return matches_glob(step.url, tab.url)

    async def lacks(tab: Tab) -> bool:
        return tab.parsed and not await views.shows(tab, step.gone)

    match step.WhichOneof("condition"):
        case "seconds":
            await asyncio.sleep(step.seconds)
            return Done(f"waited {step.seconds:g} s")
        case "text":
            failure = f"{quoted(step.text, 80)} had not shown"
            await _poll(acting, lambda tab: views.shows(tab, step.text), failure)
            return Done(f"saw {quoted(step.text, 80)}")
        case "gone":
            await _poll(acting, lacks, f"{quoted(step.gone, 80)} was still showing")
            return Done(f"{quoted(step.gone, 80)} is gone")
        case _:
            await _poll(acting, at_url, f"the URL did not match {quoted(step.url, 80)}")
            return Done(f"the URL matches {inline(step.url, 80)}")


async def _poll(acting: Acting, holds: Callable[[Tab], Awaitable[bool]], failure: str) -> None:
    while True:
        tab = await acting.browser.current()
        began = time.monotonic()
        with contextlib.suppress(PageChanged, TabClosed):
            if await holds(tab):
                # A page that has arrived meanwhile is given time to load.
                acting.sent = tab is not acting.tab or tab.documents != acting.document
                return
        if not acting.deadline.spare():
            raise WaitTimeout(condition=failure, ms=acting.deadline.ms)
        # A large page gets at least as much time for itself as is spent reading it.
        await asyncio.sleep(acting.deadline.spare(max(_PAUSE_SECONDS, time.monotonic() - began)))
