"""Waits for a time, a text or a URL."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from browserd.v1.act_pb2 import Wait

from ...errors import BadRequest, PageChanged, TabClosed, WaitTimeout
from ...errors.policy import WriteHeld
from ...page.network.globs import matches_glob
from ...page.reading import views
from ...page.reporting.grammar import inline, quoted
from ...page.tabs.tab import Tab
from ..handlers import handles
from ..step import Outcome, StepContext

_MAX_SECONDS = 3600


def _validate(step: Wait) -> None:
    condition = step.WhichOneof("condition")
    if condition == "seconds" and not 0 <= step.seconds <= _MAX_SECONDS:
        raise BadRequest(problem=f"a wait can last from 0 to {_MAX_SECONDS} seconds")
    if condition != "seconds" and not (condition and getattr(step, condition).strip()):
        raise BadRequest(problem="a wait needs something to wait for")


@handles("wait", validate=_validate, needs_page=False)
async def wait(step: StepContext, asked: Wait) -> Outcome:
    """Waits for some seconds, for a text to show or go, or for the URL to match a pattern."""

    async def at_url(tab: Tab) -> bool:
        return matches_glob(asked.url, tab.url)

    async def shows(tab: Tab) -> bool:
        return bool(await views.shows(tab, asked.text, even_if_typed=False))

    async def lacks(tab: Tab) -> bool:
        """Returns whether no frame or field has the text. A frame that is busy may have it."""
        return (
            tab.navigation.is_parsed
            and await views.shows(tab, asked.gone, even_if_typed=True) is False
        )

    match asked.WhichOneof("condition"):
        case "seconds":
            await asyncio.sleep(asked.seconds)
            return Outcome(f"waited {asked.seconds:g} s")
        case "text":
            text = quoted(step.secrets.mask(asked.text), 80)
            return await _poll(step, shows, f"saw {text}", f"{text} had not shown")
        case "gone":
            text = quoted(step.secrets.mask(asked.gone), 80)
            return await _poll(step, lacks, f"{text} is gone", f"{text} was still showing")
        case _:
            glob = step.secrets.mask(asked.url)
            failure = f"the URL did not match {quoted(glob, 80)}"
            return await _poll(step, at_url, f"the URL matches {inline(glob, 80)}", failure)


async def _poll(
    step: StepContext, holds: Callable[[Tab], Awaitable[bool]], success: str, failure: str
) -> Outcome:
    """Waits until `holds` is true of the current tab, or raises WaitTimeout with `failure`."""

    async def look(is_last: bool) -> Outcome | None:
        tab = await step.browser.current()
        with contextlib.suppress(PageChanged, TabClosed, WriteHeld):
            if await holds(tab):
                arrived = tab is not step.tab or tab.navigation.documents != step.document
                return Outcome(success, arrived=arrived)
        return None

    if outcome := await step.deadline.poll(look):
        return outcome
    raise WaitTimeout(condition=failure, ms=step.deadline.ms)
