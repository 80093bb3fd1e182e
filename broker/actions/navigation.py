"""Opens pages, and moves through a tab's history."""

import time

from browserd.v1.act_pb2 import Goto, NoArguments

from ..cdp.connection import CdpError, Json
from ..errors import BadUrl, DialogOpen, NavigationFailed, NoHistory
from ..errors.policy import HostBlocked
from ..page.grammar import inline, quoted
from ..page.network import CANCELLED, explain, failure_key
from ..page.tab import ADDRESS
from .acting import Acting, Done, bystander
from .settle import settle
from .urls import normalize

_ADVICE = "Check the address, and that its server is running."
_DOWNLOAD_SECONDS = 0.5
_PREPARE_SECONDS = 5


async def _navigate(acting: Acting, method: str, **params: object) -> Json | None:
    """None if a dialog has got in the way."""
    tab = acting.tab
    await acting.shared.until(lambda: tab.prepared, _PREPARE_SECONDS)
    if tab.main.has_world and not tab.navigation:
        await bystander(acting.arm())
    tab.crashed = False
    acting.sent = True
    tab.asked_at = time.monotonic()
    try:
        return await tab.send(method, **params)
    except DialogOpen:
        return None


async def _arrive(acting: Acting, done: str, attempt: str) -> Done:
    tab, shared = acting.tab, acting.shared
    await settle(acting)
    if shared.dialog and shared.dialog.type == "beforeunload":
        return Done(f"asked to {attempt}, which waits on a dialog")
    if tab.main.failed and tab.documents != acting.document:
        request = shared.network.latest(tab.main.loader_id)
        if request and request.status:
            return Done(done)  # The server answered, with an error and no page of its own.
        if request:
            shared.journal.withdraw(failure_key(request))
        shared.journal.withdraw(ADDRESS)
        cause = request.failure if request else "it failed"
        if request and request.blocked:
            raise HostBlocked(url=inline(request.url), cause=cause)
        raise NavigationFailed(url=inline(tab.url), cause=cause, advice=_ADVICE)
    return Done(done)


async def goto(acting: Acting, step: Goto) -> Done:
    url = normalize(step.url)
    try:
        result = await _navigate(acting, "Page.navigate", url=url)
    except CdpError as error:
        acting.sent = False
        raise BadUrl(url=quoted(url, 100)) from error
    if result and explain(result.get("errorText", "")) == CANCELLED:
        downloads = acting.shared.downloads
        if await acting.shared.until(
            lambda: downloads.begun > acting.downloads_before, _DOWNLOAD_SECONDS
        ):
            return Done("began a download")
        advice = "The tab shows the page that it did before."
        raise NavigationFailed(url=inline(url), cause="it gave no page to show", advice=advice)
    return await _arrive(acting, "opened the page", "leave the page")


async def reload(acting: Acting, _: NoArguments) -> Done:
    done = "reloaded, which sent the page's form again" if acting.tab.posted else "reloaded"
    await _navigate(acting, "Page.reload")
    return await _arrive(acting, done, "reload")


async def _travel(acting: Acting, steps: int, direction: str) -> Done:
    history = await acting.tab.channel.call("Page.getNavigationHistory")
    entries, index = history["entries"], history["currentIndex"] + steps
    # The blank page that a tab begins with is not somewhere that anyone has been.
    first = int(entries[0]["url"] == "about:blank") if entries else 0
    if not first <= index < len(entries):
        raise NoHistory(direction=direction)
    await _navigate(acting, "Page.navigateToHistoryEntry", entryId=entries[index]["id"])
    return await _arrive(acting, f"went {direction}", f"go {direction}")


async def back(acting: Acting, _: NoArguments) -> Done:
    return await _travel(acting, -1, "back")


async def forward(acting: Acting, _: NoArguments) -> Done:
    return await _travel(acting, 1, "forward")
