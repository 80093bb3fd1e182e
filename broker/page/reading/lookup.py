"""Answers a Snapshot that asks which elements a name matches, as the SDK's `find` does."""

from browserd.v1.act_pb2 import Target
from browserd.v1.snapshot_pb2 import Snapshot, SnapshotRequest, SnapshotResponse

from ...errors import DialogOpen
from ..tabs.browser import Browser
from ..tabs.deadline import Deadline
from ..tabs.locate import locate
from . import targets
from .finder import Finder, Found, Look
from .snapshot import element_of

_MAX_MATCHES = 5000


async def take(browser: Browser, request: SnapshotRequest, deadline: Deadline) -> SnapshotResponse:
    """Returns the elements that a name matches, or the nearest names if none does.

    It waits only if a match is of some of a text's words, and then until the page is idle.
    """
    target = Target(name=request.name)
    targets.validate(target)
    if browser.dialogs.first:
        raise DialogOpen(dialog=browser.dialogs.first)
    tab, inside = await browser.current(), None
    finder = Finder(browser, deadline, max_hits=_MAX_MATCHES)
    if request.HasField("within"):
        inside = Found(await locate(browser, tab, request.within), request.within)

    async def attempt(is_last: bool) -> Look | None:
        look = await finder.look(target, nearest=True, inside=inside)
        return look if finder.is_settled(look, is_last) else None

    look = await deadline.poll(attempt) or Look("")
    elements = [element_of(hit.element) for _, hit in look.hits]
    nearest = [] if elements else [element_of(near.element) for near in look.nearest]
    snapshot = Snapshot(elements=elements, cut=look.count > len(elements))
    with browser.journal.reporting() as events:
        return SnapshotResponse(snapshot=snapshot, events=events, nearest=nearest)
