"""Joins the snapshots or diffs of a tab's frames into one, within one budget of bytes."""

import asyncio
import math
from dataclasses import dataclass, field

from msgspec.structs import replace

from ...errors import PageChanged
from ..reporting.grammar import inline, quoted, size_of
from ..storage.web_storage import origin_of
from ..tabs.frame import Frame
from ..tabs.locate import FRAME_SECONDS
from ..tabs.tab import Tab
from ..values import ChangeOptions, PageChanges, Printed, Shown, ViewOptions
from .child_frames import ChildFrames

_INDENT = "  "
_MIN_FRAME_BYTES = 200
_MAX_REFITS = 6


@dataclass
class Joined:
    """The lines of a frame and of those within it. The other fields are those of `Shown`."""

    lines: list[Printed] = field(default_factory=list)
    captcha: bool = False
    missed_messages: list[str] = field(default_factory=list)
    digest: int = 0

    def include(self, inner: "Joined | Shown") -> None:
        """Merges in a frame's CAPTCHA flag, missed messages and digest, but not its lines."""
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
    """Returns the view of a frame and of those within it."""
    await frame.discover()
    return await _read(tab, frame, options, "")


async def _read(tab: Tab, frame: Frame, options: ViewOptions, indent: str) -> View:
    """Reads a frame, shares the remaining budget among its children, and fits them together.

    `frame.discover()` must just have run.
    """
    budget = options.budget
    page = await frame.page_as_known.view(options)
    frame.was_replaced = False
    view = View(header=page.header, title=page.title, url=page.url)
    view.include(page)
    if page.is_pdf:
        # The viewer is a frame of the browser's own.
        view.is_pdf = True
        note = Printed(f"{indent}… a PDF: open it with `session act goto {inline(page.url)}`")
        view.lines = [note] if options.find is None else []
        return view
    header = size_of([page.header]) if page.header else 0
    backdrops = {line.frame: line.backdrop or [] for line in page.printed if line.frame}
    holders = list(backdrops)
    # Child frames get what the parent leaves, and at least half. The parent is then cut to fit.
    # A frame for which there is no room needs a note instead.
    pool = max(budget - header - page.size - _size_of_notes(holders), budget // 2)
    inner: dict[int, View] = {}
    with ChildFrames(tab, frame, holders) as children:
        for index, number in enumerate(holders):
            share = min(pool, max(pool // (len(holders) - index), 2 * _MIN_FRAME_BYTES))
            if not budget or share >= _MIN_FRAME_BYTES:
                inherited = replace(options, within=None, header=None, backdrop=backdrops[number])
                inherited.budget = share if budget else 0
                inner[number] = await _read_child(tab, children, number, inherited)
                view.include(inner[number])
                pool -= _size(inner[number].lines)
    for _ in range(_MAX_REFITS):
        lines = view.lines = _indented(_insert_frames(page.printed, inner, page.url), indent)
        if not budget or (excess := header + _size(lines) - budget) <= 0:
            break
        # A frame's note goes with its line, so the notes bear their share of the cut.
        notes = _size_of_notes(_frames_not_in(inner, page.printed))
        cut = math.ceil(excess * page.size / max(1, page.size + notes))
        smaller = replace(options, again=True, budget=max(1, header + page.size - cut))
        page = await frame.page_as_known.view(smaller)
    while budget and lines and header + _size(lines) > budget:
        lines.pop()
    unread = _frames_not_in(inner, page.printed)
    await _take_baselines(tab, frame, {number: backdrops.get(number, []) for number in unread})
    view.cut = page.cut or bool(unread) or any(child.cut for child in inner.values())
    return view


def _frames_not_in(inner: dict[int, View], printed: list[Printed]) -> list[int]:
    return [line.frame for line in printed if line.frame and line.frame not in inner]


def _unread_note(number: int) -> Printed:
    return Printed(f"{_INDENT}… the frame's content: session snapshot --in {number}")


def _size_of_notes(numbers: list[int]) -> int:
    return _size([_unread_note(number) for number in numbers])


async def _take_baselines(tab: Tab, frame: Frame, backdrops: dict[int, list[float]]) -> None:
    """Reads the child frames that there was no room to print, so that a step can tell what changed.

    `backdrops` has the colour behind each frame, by the number of its element.
    """
    numbers = [number for number in backdrops if not _is_known(tab, frame, number)]
    with ChildFrames(tab, frame, numbers) as children:
        for number in numbers:
            await _read_child(tab, children, number, ViewOptions(1, backdrop=backdrops[number]))


def _is_known(tab: Tab, parent: Frame, number: int) -> bool:
    """Returns whether the child frame `number` has been read, or an element in it was named."""
    child = tab.frames.get(parent.children.get(number, ""))
    return bool(child and (child.was_viewed or child.was_replaced or child.has_numbers))


def _with_origin(line: Printed, url: str, outer_url: str) -> Printed:
    """Adds `origin=` to the line of a frame from another origin.

    The broker does this because a page cannot learn where such a frame has gone.
    """
    origin = origin_of(url)
    is_foreign = origin not in ("", origin_of(outer_url))
    if not (is_foreign and line.frame_tail):
        return line
    # `frame_tail` is how far from the line's end a further attribute belongs.
    start, end = line.text[: -line.frame_tail], line.text[-line.frame_tail :]
    elements = [
        replace(element, states=[("origin", origin), *element.states])
        if element.number == line.frame
        else element
        for element in line.elements
    ]
    return replace(line, text=f"{start} origin={quoted(origin)}{end}", elements=elements)


def _insert_frames(printed: list[Printed], inner: dict[int, View], url: str) -> list[Printed]:
    """Returns the lines, with each child frame's lines after the line of its element."""
    lines = []
    for line in printed:
        if line.text:
            lines.append(_with_origin(line, inner.get(line.frame, View()).url, url))
        if number := line.frame:
            lines += inner[number].lines if number in inner else [_unread_note(number)]
    return lines


async def _read_child(tab: Tab, children: ChildFrames, number: int, options: ViewOptions) -> View:
    """Returns a child frame's view, or a one-line note if it is busy or did not load."""
    note = f"{_INDENT}… the frame is still loading, or busy: session snapshot --in {number}"
    still_loading = View([Printed(note)], cut=True)
    try:
        async with asyncio.timeout(FRAME_SECONDS if options.budget else 5 * FRAME_SECONDS):
            # An <embed> may turn out to hold no document.
            if not (child := await children.discovered(number)):
                return View()
            if child.failed:
                return View(
                    [Printed(f"{_INDENT}… the frame did not load")] if options.find is None else []
                )
            view = await _read(tab, child, options, _INDENT)
    except (PageChanged, TimeoutError):
        return still_loading
    return still_loading if child.loading and not view.lines else view


async def changes(tab: Tab, frame: Frame, options: ChangeOptions) -> Changes | None:
    """Returns how the page differs from when it was last shown, or None if a snapshot is better."""
    if not frame.was_viewed:
        return None
    await frame.discover()
    return await _changes(tab, frame, options)


async def _changes(tab: Tab, frame: Frame, options: ChangeOptions) -> Changes | None:
    """Returns the changes in a frame and those within it, or None if a snapshot is better.

    `frame.discover()` must just have run. It gives the page what only the debugger can see.
    """
    if not (page := await frame.page_as_known.changes(options)):
        return None
    added = [line.frame for line in page.printed if line.frame and line.change == "added"]
    # A frame that was cut from the snapshot unread has nothing to be compared with.
    page.frames += [number for number in page.cut_frames if _is_known(tab, frame, number)]
    with ChildFrames(tab, frame, [*added, *page.frames]) as children:
        return await _with_frames(tab, page, children, options)


async def _with_frames(
    tab: Tab, page: PageChanges, children: ChildFrames, options: ChangeOptions
) -> Changes | None:
    """Adds the child frames' changes to a document's, or returns None if far over budget."""
    found = Changes(caused=page.caused, redrawn=page.redrawn, title=page.title)
    found.include(page)
    bytes_left = options.budget - page.size
    appeared = set()
    for line in page.printed:
        if line.frame and line.change == "added":
            appeared.add(line.frame)
            view = await _read_whole(tab, children, line.frame, bytes_left, line.backdrop or [])
            found.lines.append(_with_origin(line, view.url, page.url))
            bytes_left -= _add_as_new(view, found)
        else:
            found.lines.append(line)
    for number in page.frames:
        if number in appeared:
            continue
        try:
            async with asyncio.timeout(FRAME_SECONDS):
                child = await children.discovered(number)
                if not child or child.failed:
                    continue
                inner = await _changes(
                    tab, child, replace(options, budget=max(bytes_left, _MIN_FRAME_BYTES))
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
            bytes_left -= _add_as_new(await _read_whole(tab, children, number, bytes_left), found)
        else:
            found.include(inner)
            found.lines += inner.lines
            found.caused |= inner.caused
            found.redrawn = found.redrawn or inner.redrawn
            bytes_left -= _size(inner.lines)
    return found if bytes_left >= -options.budget // 4 else None


async def _read_whole(
    tab: Tab,
    children: ChildFrames,
    number: int,
    bytes_left: int,
    backdrop: list[float] | None = None,
) -> View:
    """Returns the full view of a child frame that has no earlier view to compare with.

    `backdrop` is the colour behind the frame, which is needed to tell whether its text is visible.
    """
    budget = max(bytes_left, 2 * _MIN_FRAME_BYTES)
    options = ViewOptions(budget, elements=True, after_step=True, backdrop=backdrop)
    return await _read_child(tab, children, number, options)


def _add_as_new(view: View, found: Changes) -> int:
    """Adds all of a view's lines to the changes as new ones, and returns their size in bytes."""
    found.include(view)
    found.lines += [replace(line, change="added") for line in view.lines]
    found.caused |= bool(view.lines)
    return _size(_indented(view.lines, "+ "))


async def shows(tab: Tab, text: str, even_if_typed: bool) -> bool | None:
    """Returns whether a frame shows the text, or None if none does but one was too busy to say.

    With `even_if_typed`, text that was typed into a field counts too.
    """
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
