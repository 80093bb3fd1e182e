"""Joins what each frame of a tab says of itself into one view, within one budget."""

import asyncio
from dataclasses import dataclass

from ..cdp.connection import Json
from ..errors import PageChanged
from .frame import Frame
from .grammar import size_of
from .locate import FRAME_SECONDS, child_of
from .tab import Tab

_INDENT = "  "
_SMALLEST_SHARE = 200
_MOST_REFITS = 6


@dataclass
class View:
    """`lines` are as payloads/print.js gives them: `text`, `elements` and `frame`."""

    lines: list[Json]
    cut: bool = False
    captcha: bool = False
    header: str = ""
    title: str = ""
    url: str = ""


def _size(lines: list[Json]) -> int:
    return size_of([line["text"] for line in lines])


def _note(text: str) -> list[Json]:
    return [{"text": text, "elements": [], "frame": 0}]


def _indented(lines: list[Json], indent: str) -> list[Json]:
    if not indent:
        return lines
    return [line | {"text": indent + line["text"].replace("\n", f"\n{indent}")} for line in lines]


async def read(tab: Tab, frame: Frame, options: Json, budget: int, indent: str = "") -> View:
    """`options` are the ViewOptions of payloads/types.d.ts. A `budget` of 0 is none."""
    page = await frame.read("view", options | {"budget": budget})
    header = size_of([page["header"]]) if page["header"] else 0
    holders = [line["frame"] for line in page["printed"] if line["frame"]]
    inherited = {key: options[key] for key in options.keys() - {"within", "header"}}
    pool = max(budget - header - page["size"], budget // 2)
    inner: dict[int, View] = {}
    for index, number in enumerate(holders):
        share = min(pool, max(pool // (len(holders) - index), 2 * _SMALLEST_SHARE))
        if not budget or share >= _SMALLEST_SHARE:
            inner[number] = await _read_child(tab, frame, number, inherited, share * bool(budget))
            pool -= _size(inner[number].lines)
    for _ in range(_MOST_REFITS):
        lines = _indented(_weave(page["printed"], inner), indent)
        if not budget or (excess := header + _size(lines) - budget) <= 0:
            break
        smaller = {"again": True, "budget": max(1, header + page["size"] - excess)}
        page = await frame.call("view", options | smaller)
    while budget and lines and header + _size(lines) > budget:
        lines.pop()
    unread = any(line["frame"] and line["frame"] not in inner for line in page["printed"])
    return View(
        lines,
        page["cut"] or unread or any(view.cut for view in inner.values()),
        page["captcha"] or any(view.captcha for view in inner.values()),
        page["header"],
        page["title"],
        page["url"],
    )


def _weave(printed: list[Json], inner: dict[int, View]) -> list[Json]:
    lines = []
    for line in printed:
        if line["text"]:
            lines.append(line)
        if number := line["frame"]:
            unread = _note(f"{_INDENT}… the frame's content: session snapshot --in {number}")
            lines += inner[number].lines if number in inner else unread
    return lines


async def _read_child(tab: Tab, parent: Frame, number: int, options: Json, budget: int) -> View:
    later = f"{_INDENT}… the frame is still loading, or busy: session snapshot --in {number}"
    try:
        async with asyncio.timeout(FRAME_SECONDS if budget else 5 * FRAME_SECONDS):
            child = await child_of(tab, parent, number)
            # An <embed> may turn out to hold no document.
            if not child:
                return View([])
            if child.failed:
                return View(
                    [] if "find" in options else _note(f"{_INDENT}… the frame did not load")
                )
            view = await read(tab, child, options, budget, _INDENT)
    except (PageChanged, TimeoutError):
        return View(_note(later), cut=True)
    return View(_note(later), cut=True) if child.loading and not view.lines else view


@dataclass
class Changes:
    lines: list[Json]
    # Whether any of it is the action's doing.
    caused: bool
    captcha: bool
    # The page's new title, if it has one.
    title: str | None


async def changes(tab: Tab, frame: Frame, options: Json, budget: int) -> Changes | None:
    """How the page differs from when it was last shown; None if a snapshot would serve better."""
    page = await frame.read("changes", options | {"budget": budget})
    if page is None:
        return None
    found = Changes([], page["caused"], page["captcha"], page["title"])
    room = budget - page["size"]
    appeared = set()
    for line in page["printed"]:
        found.lines.append(line)
        if line["frame"] and line["text"].startswith("+"):
            appeared.add(line["frame"])
            room -= await _add_whole(tab, frame, line["frame"], room, found)
    for number in page["frames"]:
        if number in appeared:
            continue
        try:
            async with asyncio.timeout(FRAME_SECONDS):
                child = await child_of(tab, frame, number)
                if not child or child.failed:
                    continue
                inner = await changes(tab, child, options, max(room, _SMALLEST_SHARE))
        except (PageChanged, TimeoutError):
            continue
        if inner is None:
            room -= await _add_whole(tab, frame, number, room, found)
        else:
            found.lines += inner.lines
            found.caused |= inner.caused
            room -= _size(inner.lines)
    return found if room >= -budget // 4 else None


async def _add_whole(tab: Tab, parent: Frame, number: int, room: int, found: Changes) -> int:
    view = await _read_child(
        tab, parent, number, {"elements": True}, max(room, 2 * _SMALLEST_SHARE)
    )
    added = _indented(view.lines, "+ ")
    found.lines += added
    found.caused |= bool(added)
    return _size(added)


async def shows(tab: Tab, text: str) -> bool:
    for frame in list(tab.frames.values()):
        try:
            async with asyncio.timeout(None if frame is tab.main else FRAME_SECONDS):
                if not frame.failed and await frame.read("shows", text):
                    return True
        except (PageChanged, TimeoutError):
            if frame is tab.main:
                raise
    return False
