"""The reply to Snapshot, which StartSession and Act also give."""

import asyncio
import shlex

from browserd.v1 import event_pb2
from browserd.v1.snapshot_pb2 import Element, SnapshotRequest, SnapshotResponse

from ..cdp.connection import Json
from ..errors import BadRequest, DialogOpen, PageChanged
from . import journal, views
from .browser import Browser
from .grammar import inline, size_of
from .locate import locate
from .secrets import Secrets
from .shared import Shared

DEFAULT_BYTES = 8000
_FEWEST_BYTES = 500
_PARSING_SECONDS = 2
_MARKS = ["[Start of page]", "[End of page]"]
# The journal key of the latest word on what has not finished.
PENDING = "pending"
CAPTCHA = "a CAPTCHA is showing, which needs a person"


def element_of(described: list[object], secrets: Secrets) -> Element:
    """From a `Described` of payloads/types.d.ts."""
    fields: Json = dict(zip(("number", "kind", "name", "states", "is_new"), described, strict=True))
    fields["name"] = secrets.mask(fields["name"])
    fields["states"] = {
        name: "" if value is True else secrets.mask(str(value)) for name, value in fields["states"]
    }
    return Element(**fields)


def note_dialog(shared: Shared) -> None:
    """An open dialog is reported in every reply."""
    shared.journal.withdraw("dialog")
    if dialog := shared.dialog:
        where = "" if dialog.tab == shared.current_tab else f" in tab {dialog.tab}"
        answer = "accept [TEXT]" if dialog.type == "prompt" else "accept"
        text = f"dialog{where}: {dialog}. Answer: session act dialog {answer} | dismiss"
        kind = event_pb2.EVENT_KIND_DIALOG
        shared.journal.add(kind, text, "dialog", type=dialog.type, message=dialog.message[:2000])


def _options(request: SnapshotRequest) -> Json:
    options: Json = {
        "text": request.readable_text,
        "urls": request.urls,
        "elements": not request.text_only,
    }
    within = f" --in {request.within}" if request.HasField("within") else ""
    if within:
        options["within"] = request.within
    if request.HasField("find"):
        options["find"] = request.find
        pattern = shlex.quote(request.find) if len(request.find) < 60 else "REGEX"
        options["findAll"] = f"--all{within} --find {inline(pattern)}"
    return options


def budget_of(request: SnapshotRequest) -> int:
    if 0 < request.max_bytes < _FEWEST_BYTES:
        raise BadRequest(problem=f"--max-bytes must be at least {_FEWEST_BYTES}")
    return request.max_bytes or (0 if request.all or request.HasField("within") else DEFAULT_BYTES)


async def take(
    browser: Browser, request: SnapshotRequest, budget: int, settled: bool = False
) -> SnapshotResponse:
    """`settled` says that the page has already been given its time to load."""
    while True:
        try:
            return await _attempt(browser, request, budget, settled)
        except PageChanged:
            await asyncio.sleep(0.01)
        except DialogOpen:
            return await _behind_dialog(browser)


async def _attempt(
    browser: Browser, request: SnapshotRequest, budget: int, settled: bool
) -> SnapshotResponse:
    shared = browser.shared
    tab = await browser.current()
    await tab.arrived()
    if not settled and not await shared.until(
        lambda: tab.parsed or tab.obstacle(), _PARSING_SECONDS
    ):
        shared.journal.add(event_pb2.EVENT_KIND_PENDING, "still loading", PENDING)
    options = _options(request)
    frame = tab.main
    if "within" in options:
        frame = (await locate(browser, tab, request.within)).frame
    options["header"] = tab.url if tab.main.failed or frame is not tab.main else ""
    whole = not options.keys() & {"within", "find"} and not request.readable_text
    marks = _MARKS if whole else []
    note_dialog(shared)
    with shared.journal.reporting(min(2000, budget // 3) or 2000) as events:
        notes = [journal.line(event) for event in events]
        room = budget and budget - size_of([*notes, *marks])
        view = await views.read(tab, frame, options, room)
        if view.captcha and whole:
            note = event_pb2.Event(kind=event_pb2.EVENT_KIND_HINT, text=CAPTCHA)
            events.append(note)
            notes.append(journal.line(note))
            view = await views.read(tab, frame, options, room and room - size_of(notes[-1:]))
    browser.shown_tab = tab.number
    body = [line["text"] for line in view.lines]
    if "find" in options and not body:
        body = ["(no match)"]
    mask = shared.secrets.mask
    reply = SnapshotResponse(
        events=events, text=mask("\n".join([view.header, *notes, *marks[:1], *body, *marks[1:]]))
    )
    reply.snapshot.title, reply.snapshot.url = mask(view.title), mask(view.url)
    reply.snapshot.cut = view.cut
    if not request.text_only:
        described = (element for line in view.lines for element in line["elements"])
        reply.snapshot.elements.extend(element_of(one, shared.secrets) for one in described)
    return reply


async def _behind_dialog(browser: Browser) -> SnapshotResponse:
    """The page cannot be read until its dialog is answered."""
    shared = browser.shared
    title, url = map(shared.secrets.mask, await browser.title_and_url())
    note_dialog(shared)
    with shared.journal.reporting() as events:
        lines = [f"{inline(title)} | {inline(url)}", *map(journal.line, events)]
        reply = SnapshotResponse(events=events, text="\n".join(lines))
    reply.snapshot.title, reply.snapshot.url, reply.snapshot.cut = title, url, True
    return reply
