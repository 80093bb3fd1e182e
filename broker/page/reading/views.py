"""Joins what each frame of a tab says of itself into one view, within one budget."""

import asyncio
from dataclasses import dataclass, field

from msgspec.structs import replace

from ...errors import PageChanged
from ..reporting.grammar import inline, size_of
from ..tabs.frame import Frame
from ..tabs.locate import FRAME_SECONDS
from ..tabs.tab import Tab
from ..values import ChangeOptions, PageChanges, Printed, Shown, ViewOptions
from .child_frames import ChildFrames

_INDENT = "  "
_SMALLEST_SHARE = 200
_MOST_REFITS = 6


@dataclass
class Joined:
    """The lines of a frame and of those within it. The other fields are those of `Shown`."""

    lines: list[Printed] = field(default_factory=list)
    captcha: bool = False
    missed_messages: list[str] = field(default_factory=list)
    news: list[str] = field(default_factory=list)
    digest: int = 0

    def include(self, inner: "Joined | Shown") -> None:
        self.captcha |= inner.captcha
        self.missed_messages += inner.missed_messages
        self.digest = hash((self.digest, inner.digest))


@dataclass
class View(Joined):
    cut: bool = False
    header: str = ""
    title: str = ""
    url: str = ""
    is_pdf: bool = False


@dataclass
class Changes(Joined):
    caused: bool = False
    redrawn: str = ""
    title: str | None = None


def _size(lines: list[Printed]) -> int:
    return size_of([line.text for line in lines])


def _indented(lines: list[Printed], indent: str) -> list[Printed]:
    if not indent:
        return lines
    return [replace(line, text=indent + line.text.replace("\n", f"\n{indent}")) for line in lines]


async def read(tab: Tab, frame: Frame, options: ViewOptions) -> View:
    await frame.discover()
    return await _read(tab, frame, options, "")


async def _read(tab: Tab, frame: Frame, options: ViewOptions, indent: str) -> View:
    """`frame` must just have been discovered."""
    budget = options.budget
    page = await frame.page_as_known.view(options)
    frame.was_replaced = False
    view = View(news=page.news, header=page.header, title=page.title, url=page.url)
    view.include(page)
    if page.is_pdf:
        # The viewer is a frame of the browser's own.
        view.is_pdf = True
        note = Printed(f"{indent}… a PDF: open it with `session act goto {inline(page.url)}`")
        view.lines = [note] * (options.find is None)
        return view
    header = size_of([page.header]) if page.header else 0
    holders = [line.frame for line in page.printed if line.frame]
    pool = max(budget - header - page.size, budget // 2)
    inner: dict[int, View] = {}
    with ChildFrames(tab, frame, holders) as children:
        for index, number in enumerate(holders):
            share = min(pool, max(pool // (len(holders) - index), 2 * _SMALLEST_SHARE))
            if not budget or share >= _SMALLEST_SHARE:
                inherited = replace(options, within=None, header=None, budget=share * bool(budget))
                inner[number] = await _read_child(tab, children, number, inherited)
                view.include(inner[number])
                pool -= _size(inner[number].lines)
    for _ in range(_MOST_REFITS):
        lines = view.lines = _indented(_weave(page.printed, inner), indent)
        if not budget or (excess := header + _size(lines) - budget) <= 0:
            break
        smaller = replace(options, again=True, budget=max(1, header + page.size - excess))
        page = await frame.page_as_known.view(smaller)
    while budget and lines and header + _size(lines) > budget:
        lines.pop()
    unread = any(line.frame and line.frame not in inner for line in page.printed)
    view.cut = page.cut or unread or any(one.cut for one in inner.values())
    return view


def _weave(printed: list[Printed], inner: dict[int, View]) -> list[Printed]:
    lines = []
    for line in printed:
        if line.text:
            lines.append(line)
        if number := line.frame:
            unread = Printed(f"{_INDENT}… the frame's content: session snapshot --in {number}")
            lines += inner[number].lines if number in inner else [unread]
    return lines


async def _read_child(tab: Tab, children: ChildFrames, number: int, options: ViewOptions) -> View:
    note = f"{_INDENT}… the frame is still loading, or busy: session snapshot --in {number}"
    later = View([Printed(note)], cut=True)
    try:
        async with asyncio.timeout(FRAME_SECONDS if options.budget else 5 * FRAME_SECONDS):
            # An <embed> may turn out to hold no document.
            if not (child := await children.discovered(number)):
                return View()
            if child.failed:
                return View(
                    [Printed(f"{_INDENT}… the frame did not load")] * (options.find is None)
                )
            view = await _read(tab, child, options, _INDENT)
    except (PageChanged, TimeoutError):
        return later
    return later if child.loading and not view.lines else view


async def changes(tab: Tab, frame: Frame, options: ChangeOptions) -> Changes | None:
    """How the page differs from when it was last shown; None if a snapshot would serve better."""
    if not frame.was_viewed:
        return None
    await frame.discover()
    return await _changes(tab, frame, options)


async def _changes(tab: Tab, frame: Frame, options: ChangeOptions) -> Changes | None:
    if not (page := await frame.page_as_known.changes(options)):
        return None
    added = [line.frame for line in page.printed if line.frame and line.change == "added"]
    with ChildFrames(tab, frame, [*added, *page.frames]) as children:
        return await _with_frames(tab, page, children, options)


async def _with_frames(
    tab: Tab, page: PageChanges, children: ChildFrames, options: ChangeOptions
) -> Changes | None:
    found = Changes(news=page.news, caused=page.caused, redrawn=page.redrawn, title=page.title)
    found.include(page)
    room = options.budget - page.size
    appeared = set()
    for line in page.printed:
        found.lines.append(line)
        if line.frame and line.change == "added":
            appeared.add(line.frame)
            room -= await _add_whole(tab, children, line.frame, room, found)
    for number in page.frames:
        if number in appeared:
            continue
        try:
            async with asyncio.timeout(FRAME_SECONDS):
                child = await children.discovered(number)
                if not child or child.failed:
                    continue
                inner = await _changes(
                    tab, child, replace(options, budget=max(room, _SMALLEST_SHARE))
                )
        except PageChanged:
            continue
        except TimeoutError:
            busy = f"… the frame is busy, and may have changed: session snapshot --in {number}"
            found.lines.append(Printed(busy, change="cut"))
            continue
        if child.was_replaced:
            found.lines.append(
                Printed(f"… all earlier lines of the frame [{number}] gone", change="cut")
            )
            found.caused = True
        if inner is None:
            room -= await _add_whole(tab, children, number, room, found)
        else:
            found.include(inner)
            found.lines += inner.lines
            found.caused |= inner.caused
            found.redrawn = found.redrawn or inner.redrawn
            room -= _size(inner.lines)
    return found if room >= -options.budget // 4 else None


async def _add_whole(
    tab: Tab, children: ChildFrames, number: int, room: int, found: Changes
) -> int:
    options = ViewOptions(max(room, 2 * _SMALLEST_SHARE), elements=True, after_step=True)
    view = await _read_child(tab, children, number, options)
    found.include(view)
    found.lines += [replace(line, change="added") for line in view.lines]
    found.caused |= bool(view.lines)
    return _size(_indented(view.lines, "+ "))


async def shows(tab: Tab, text: str, even_if_typed: bool) -> bool | None:
    """Gives None if no frame has the text, but one was too busy to say."""
    found: bool | None = False
    for frame in list(tab.frames.values()):
        try:
            async with asyncio.timeout(None if frame is tab.main else FRAME_SECONDS):
                if not frame.failed and await frame.page.shows(text, even_if_typed):
                    return True
        except (PageChanged, TimeoutError) as error:
            if frame is tab.main:
                raise
            found = None if isinstance(error, TimeoutError) else found
    return found
