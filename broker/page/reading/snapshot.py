"""The reply to Snapshot, which StartSession and Act also give."""

import shlex
from dataclasses import dataclass, field

import regress

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import Target
from browserd.v1.snapshot_pb2 import Element, Snapshot, SnapshotRequest, SnapshotResponse

from ...errors import BadPattern, BadRequest, DialogOpen, PageChanged
from ...polling import poll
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
_MIN_BYTES = 500
_BUDGET_BYTES_PER_MESSAGE = 1500
_PARSING_SECONDS = 2
_MAPPING_SECONDS = 2
_PAGE_MARKERS = ["[Start of page]", "[End of page]"]
# The journal keeps the latest event about unfinished work under this key.
PENDING = "pending"
CAPTCHA = "a CAPTCHA is showing, which needs a person"


@dataclass
class Reading:
    """A snapshot before it is text."""

    snapshot: Snapshot
    events: list[event_pb2.Event]
    header: str
    body: list[str] = field(default_factory=list)
    # After a step, this is a hash of the page's lines.
    digest: int = 0


def element_of(described: Described) -> Element:
    """Converts the page's description of an element to the API's."""
    return Element(
        number=described.number,
        kind=described.kind,
        name=described.name,
        states={name: "" if value is True else str(value) for name, value in described.states},
        is_new=described.is_new,
    )


def note_dialog(browser: Browser) -> None:
    """Puts the open dialog, if any, in the journal, so that every reply reports it."""
    browser.journal.withdraw("dialog")
    if dialog := browser.dialogs.first:
        where = "" if dialog.tab == browser.current_tab else f" in tab {dialog.tab}"
        answer = "accept [TEXT]" if dialog.type == "prompt" else "accept"
        text = f"dialog{where}: {dialog}. Answer: session act dialog {answer} | dismiss"
        kind = event_pb2.EVENT_KIND_DIALOG
        browser.journal.add(kind, text, "dialog", type=dialog.type, message=dialog.message[:2000])


def _options(request: SnapshotRequest) -> ViewOptions:
    """Converts a request's options to those that the page takes, apart from the budget."""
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


def validate_pattern(pattern: str) -> None:
    """Raises BadPattern for an invalid `find`, so that a call can refuse it before it acts."""
    try:
        regress.Regex(pattern, "i")
    except regress.RegressError as error:
        raise BadPattern(message=str(error).rstrip(".")) from None


def budget_of(request: SnapshotRequest) -> int:
    """Returns the request's limit in bytes, or 0 for no limit."""
    if 0 < request.max_bytes < _MIN_BYTES:
        raise BadRequest(problem=f"--max-bytes must be at least {_MIN_BYTES}")
    is_whole = request.all or request.HasField("within") or request.HasField("scope")
    return request.max_bytes or (0 if is_whole else DEFAULT_BYTES)


async def number_scope(browser: Browser, request: SnapshotRequest, deadline: Deadline) -> None:
    """Resolves the request's `scope`, a target, and stores the element's number in `within`.

    A scope of `page=N` names a page of a PDF, and is only checked.
    """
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
    """Returns a snapshot of the current tab.

    `settled` says that the page has already been given its time to load.
    """
    found = await read(browser, request, budget, after_step=settled)
    text = "\n".join([found.header, *map(journal.line, found.events), *found.body])
    return SnapshotResponse(snapshot=found.snapshot, events=found.events, text=text)


async def read(
    browser: Browser, request: SnapshotRequest, budget: int, after_step: bool
) -> Reading:
    """Reads the current tab, and tries again whenever its document changes meanwhile.

    `after_step` says that a step has just waited for the page, so parsing is not waited for.
    """

    async def check(is_last: bool) -> Reading | None:
        try:
            return await _read_once(browser, request, budget, after_step)
        except PageChanged:
            return None
        except DialogOpen:
            return await _behind_dialog(browser)

    return await poll(check, pause=0.01)


async def _read_once(
    browser: Browser, request: SnapshotRequest, budget: int, after_step: bool
) -> Reading:
    """Reads the current tab once. Events and lines share `budget`, where 0 is no limit."""
    tab = await browser.current()
    await tab.arrived()
    if not after_step and not await browser.changes.until(
        lambda: tab.navigation.is_parsed or tab.obstacle(), _PARSING_SECONDS
    ):
        browser.journal.add(event_pb2.EVENT_KIND_PENDING, "still loading", PENDING)
    options = _options(request)
    options.after_step = after_step
    frame = tab.main
    if options.within is not None:
        frame = (await locate(browser, tab, options.within)).frame
    options.header = tab.url if tab.main.failed or frame is not tab.main else ""
    whole = options.within is None and options.find is None and not request.readable_text
    marks = _PAGE_MARKERS if whole else []
    offered, tools = tab.tools.listing(browser.secrets, budget // 4) if whole else ([], [])
    marks = [*marks[:1], *offered, *marks[1:]]
    await browser.console.wait_for_source_maps(_MAPPING_SECONDS)
    note_dialog(browser)
    with browser.journal.reporting(min(2000, budget // 3) or 2000) as events:

        async def read_within_budget() -> views.View:
            options.budget = budget and max(
                1, budget - size_of([*map(journal.line, events), *marks])
            )
            return await views.read(tab, frame, options)

        view = await read_within_budget()
        if view.is_pdf:
            pdf_budget = options.budget and max(options.budget - size_of([view.header]), 1)
            return await _read_pdf(browser, tab, request, pdf_budget, events)
        # Events that the reading found count against the budget, so the page may no longer fit.
        late_events = [
            toasts.event_for(browser.secrets.mask(text)) for text in view.missed_messages
        ]
        late_events = late_events[: (budget or DEFAULT_BYTES) // _BUDGET_BYTES_PER_MESSAGE]
        if view.captcha and whole:
            late_events.append(event_pb2.Event(kind=event_pb2.EVENT_KIND_HINT, text=CAPTCHA))
        # A dev server's error overlay is reported only if no page error already is.
        if not any(event.kind == event_pb2.EVENT_KIND_PAGE_ERROR for event in events):
            late_events += browser.journal.take(OVERLAY)
        events += late_events
        lines = [
            view.header,
            *map(journal.line, events),
            *marks,
            *(line.text for line in view.lines),
        ]
        if late_events and 0 < budget < size_of(lines):
            view = await read_within_budget()
    browser.shown_tab = tab.number
    browser.has_backlog &= not whole
    tab.has_content |= bool(view.lines)
    body = [line.text for line in view.lines]
    if not body and options.find is not None:
        body = ["(no match)"]
    snapshot = Snapshot(title=view.title, url=view.url, cut=view.cut, tools=tools)
    if not request.text_only:
        described = (element for line in view.lines for element in line.elements)
        snapshot.elements.extend(element_of(element) for element in described)
    body = [*marks[:1], *body, *marks[1:]]
    return Reading(snapshot, events, view.header, body, view.digest)


async def _read_pdf(
    browser: Browser, tab: Tab, request: SnapshotRequest, budget: int, events: list[event_pb2.Event]
) -> Reading:
    """Reads the PDF that the tab shows. The request's scope, `page=N`, chooses its pages."""
    secrets = browser.secrets
    find = request.find if request.HasField("find") else None
    options = pdfs.ReadOptions(request.scope.name.text, find, budget, "session snapshot --in page=")
    found = await pdfs.read(await pdfs.content_of(tab), tab.url, options, secrets)
    browser.shown_tab, tab.has_content = tab.number, True
    snapshot = Snapshot(title=found.title, url=secrets.mask(tab.url), cut=found.cut)
    header = f"{inline(found.title, 80) or '(a PDF)'} | {inline(snapshot.url, 400)}"
    return Reading(snapshot, events, header, found.lines)


async def _behind_dialog(browser: Browser) -> Reading:
    """Returns only the title, URL and events, of a page that a dialog or a held write blocks."""
    tab = await browser.current()
    if held := browser.writes.blocking(tab.target_id):
        text = f"the page cannot be read while write {held.shown.id} is held"
        browser.journal.add(event_pb2.EVENT_KIND_PENDING, text, PENDING)
    title, url = map(browser.secrets.mask, await browser.title_and_url())
    note_dialog(browser)
    with browser.journal.reporting() as events:
        snapshot = Snapshot(title=title, url=url, cut=True)
        return Reading(snapshot, events, f"{inline(title)} | {inline(url)}")
