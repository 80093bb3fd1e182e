"""The reply to Snapshot, which StartSession and Act also give."""

import asyncio
import shlex
from dataclasses import dataclass, field

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import Target
from browserd.v1.snapshot_pb2 import Element, Snapshot, SnapshotRequest, SnapshotResponse

from ...errors import BadRequest, DialogOpen, PageChanged
from ..browser_state import BrowserState
from ..reporting import journal, toasts
from ..reporting.grammar import inline, size_of
from ..sources.console import OVERLAY
from ..tabs.browser import Browser
from ..tabs.deadline import Deadline
from ..tabs.locate import locate
from ..tabs.tab import Tab
from ..values import Described, ViewOptions
from . import elements, pdfs, views

DEFAULT_BYTES = 8000
_FEWEST_BYTES = 500
_BYTES_FOR_A_MESSAGE = 1500
_PARSING_SECONDS = 2
_MAPPING_SECONDS = 2
_MARKS = ["[Start of page]", "[End of page]"]
# The journal key of the latest word on what has not finished.
PENDING = "pending"
CAPTCHA = "a CAPTCHA is showing, which needs a person"


@dataclass
class Reading:
    """A snapshot before it is text."""

    snapshot: Snapshot
    events: list[event_pb2.Event]
    header: str
    body: list[str] = field(default_factory=list)
    # After a step, as `Shown` has them.
    news: list[str] = field(default_factory=list)
    digest: int = 0


def element_of(described: Described) -> Element:
    return Element(
        number=described.number,
        kind=described.kind,
        name=described.name,
        states={name: "" if value is True else str(value) for name, value in described.states},
        is_new=described.is_new,
    )


def note_dialog(shared: BrowserState) -> None:
    """An open dialog is reported in every reply."""
    shared.journal.withdraw("dialog")
    if dialog := shared.dialog:
        where = "" if dialog.tab == shared.current_tab else f" in tab {dialog.tab}"
        answer = "accept [TEXT]" if dialog.type == "prompt" else "accept"
        text = f"dialog{where}: {dialog}. Answer: session act dialog {answer} | dismiss"
        kind = event_pb2.EVENT_KIND_DIALOG
        shared.journal.add(kind, text, "dialog", type=dialog.type, message=dialog.message[:2000])


def _options(request: SnapshotRequest) -> ViewOptions:
    options = ViewOptions(
        text=request.readable_text, urls=request.urls, elements=not request.text_only
    )
    within = f" --in {request.within}" if request.HasField("within") else ""
    if within:
        options.within = request.within
    if request.HasField("find"):
        options.find = request.find
        pattern = shlex.quote(request.find) if len(request.find) < 60 else "REGEX"
        options.find_all = f"--all{within} --find {inline(pattern)}"
    return options


def budget_of(request: SnapshotRequest) -> int:
    if 0 < request.max_bytes < _FEWEST_BYTES:
        raise BadRequest(problem=f"--max-bytes must be at least {_FEWEST_BYTES}")
    is_whole = request.all or request.HasField("within") or request.HasField("scope")
    return request.max_bytes or (0 if is_whole else DEFAULT_BYTES)


async def number_scope(browser: Browser, request: SnapshotRequest, deadline: Deadline) -> None:
    """Sets `within` to what the request's `scope` means now."""
    if request.HasField("scope"):
        await (tab := await browser.current()).arrived()
        if request.scope.name.kind == "page":
            if request.format or not await tab.main.page.is_pdf():
                raise BadRequest(problem="page=N is for a tab that shows a PDF, and takes no --as")
            return
        target = Target.FromString(request.scope.SerializeToString())
        _, taken = await elements.take(browser, target, deadline, scoping=True)
        request.within = taken.element.number


async def take(
    browser: Browser, request: SnapshotRequest, budget: int, settled: bool = False
) -> SnapshotResponse:
    """`settled` says that the page has already been given its time to load."""
    found = await read(browser, request, budget, after_step=settled)
    text = "\n".join([found.header, *map(journal.line, found.events), *found.body])
    return SnapshotResponse(snapshot=found.snapshot, events=found.events, text=text)


async def read(
    browser: Browser, request: SnapshotRequest, budget: int, after_step: bool
) -> Reading:
    while True:
        try:
            return await _attempt(browser, request, budget, after_step)
        except PageChanged:
            await asyncio.sleep(0.01)
        except DialogOpen:
            return await _behind_dialog(browser)


async def _attempt(
    browser: Browser, request: SnapshotRequest, budget: int, after_step: bool
) -> Reading:
    shared = browser.shared
    tab = await browser.current()
    await tab.arrived()
    if not after_step and not await shared.until(
        lambda: tab.parsed or tab.obstacle(), _PARSING_SECONDS
    ):
        shared.journal.add(event_pb2.EVENT_KIND_PENDING, "still loading", PENDING)
    options = _options(request)
    options.after_step = after_step
    frame = tab.main
    if options.within is not None:
        frame = (await locate(browser, tab, options.within)).frame
    options.header = tab.url if tab.main.failed or frame is not tab.main else ""
    whole = options.within is None and options.find is None and not request.readable_text
    marks = _MARKS if whole else []
    offered, tools = tab.tools.listing(shared.secrets, budget // 4) if whole else ([], [])
    marks = [*marks[:1], *offered, *marks[1:]]
    await shared.console.caught_up(_MAPPING_SECONDS)
    note_dialog(shared)
    with shared.journal.reporting(min(2000, budget // 3) or 2000) as events:

        async def fitted() -> views.View:
            options.budget = budget and max(
                1, budget - size_of([*map(journal.line, events), *marks])
            )
            return await views.read(tab, frame, options)

        view = await fitted()
        if view.is_pdf:
            room = options.budget and max(options.budget - size_of([view.header]), 1)
            return await _read_pdf(browser, tab, request, room, events)
        # What reading brought to light takes room from what was read.
        late = [toasts.event_for(shared.secrets.mask(text)) for text in view.missed_messages]
        late = late[: (budget or DEFAULT_BYTES) // _BYTES_FOR_A_MESSAGE]
        late += [event_pb2.Event(kind=event_pb2.EVENT_KIND_HINT, text=CAPTCHA)] * (
            view.captcha and whole
        )
        if not any(event.kind == event_pb2.EVENT_KIND_PAGE_ERROR for event in events):
            late += shared.journal.take(OVERLAY)
        if late:
            events += late
            view = await fitted()
    browser.shown_tab, browser.has_backlog = tab.number, False
    tab.has_content |= bool(view.lines)
    body = [line.text for line in view.lines] or ["(no match)"] * (options.find is not None)
    snapshot = Snapshot(title=view.title, url=view.url, cut=view.cut, tools=tools)
    if not request.text_only:
        described = (element for line in view.lines for element in line.elements)
        snapshot.elements.extend(element_of(one) for one in described)
    body = [*marks[:1], *body, *marks[1:]]
    return Reading(snapshot, events, view.header, body, view.news, view.digest)


async def _read_pdf(
    browser: Browser, tab: Tab, request: SnapshotRequest, budget: int, events: list[event_pb2.Event]
) -> Reading:
    secrets = browser.shared.secrets
    find = request.find if request.HasField("find") else None
    asked = pdfs.Asked(request.scope.name.text, find, budget, "session snapshot --in page=")
    found = await pdfs.read(await pdfs.content_of(tab), tab.url, asked, secrets)
    browser.shown_tab, tab.has_content = tab.number, True
    snapshot = Snapshot(title=found.title, url=secrets.mask(tab.url), cut=found.cut)
    header = f"{inline(found.title, 80) or '(a PDF)'} | {inline(snapshot.url, 400)}"
    return Reading(snapshot, events, header, found.lines)


async def _behind_dialog(browser: Browser) -> Reading:
    """The page cannot be read until its dialog is answered."""
    shared = browser.shared
    title, url = map(shared.secrets.mask, await browser.title_and_url())
    note_dialog(shared)
    with shared.journal.reporting() as events:
        snapshot = Snapshot(title=title, url=url, cut=True)
        return Reading(snapshot, events, f"{inline(title)} | {inline(url)}")
