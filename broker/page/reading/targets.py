"""Finds the frame and the number of what a name, the focus or a point stands for."""

import asyncio
import contextlib
import difflib
import math
import time
from collections.abc import Awaitable, Callable

import msgspec

from browserd.v1.act_pb2 import Target
from browserd.v1.snapshot_pb2 import Name, Pixel

from ...errors import BadRequest, NotHere, OutsideViewport, PageChanged, TabClosed
from ...errors.targets import AmbiguousTarget, NoSuchName, NothingFocused
from ..reporting.grammar import inline, quoted
from ..tabs.browser import Browser
from ..tabs.deadline import Deadline
from ..tabs.locate import FRAME_SECONDS, Place, child_of
from ..tabs.tab import Tab
from ..values import Located, LocatorSteps, Matches, Point, Search
from ..values import Target as PageTarget

_KINDS = """a button tab menuitem option treeitem input textarea password combobox number editor
    date time datetime-local month week color range checkbox radio switch select file slider
    clickable icon hover draggable dropzone table nav form region dialog listbox pane iframe item
    canvas video audio""".split()  # noqa: SIM905
_OTHER_WORDS = {"link": "a", "textbox": "input", "grid": "table"}
_LONGEST_NAME = 1000
_LONGEST_PATH = 20_000
_FARTHEST = 1e6
_MOST_LISTED = 10
_PAUSE_SECONDS = 0.08
# How long a match in part is doubted, while the page may be about to show a whole one.
_DOUBT_SECONDS = 3


def validate(target: Target) -> None:
    name = target.name
    if target.HasField("name") and not (name.text.strip() and len(name.text) <= _LONGEST_NAME):
        raise BadRequest(problem=f"a target's name takes from 1 to {_LONGEST_NAME} characters")
    if name.kind and name.kind not in _KINDS:
        near = _OTHER_WORDS.get(name.kind) or [*difflib.get_close_matches(name.kind, _KINDS), ""][0]
        advice = f"{near}=NAME, or " * bool(near) + "text=NAME for any kind"
        raise BadRequest(problem=f"no element has the kind {quoted(name.kind, 40)}; use {advice}")
    if target.HasField("recorded"):
        _path_of(target.recorded)
    for pixel in (target.at, target.offset):
        if not math.hypot(pixel.x, pixel.y) < _FARTHEST:
            raise BadRequest(problem="a point must be two numbers, each under a million")
    if target.HasField("at") and target.HasField("offset"):
        raise BadRequest(problem="a point of the viewport takes no offset")


async def in_css_pixels(tab: Tab, pixel: Pixel) -> Point:
    scale = await tab.main.page.pixel_scale()
    return Point(pixel.x / scale, pixel.y / scale)


async def _innermost(
    tab: Tab, point: Point, find: Callable[[Place, Point], Awaitable[Located | None]]
) -> tuple[Place, int] | None:
    place, best = Place(tab.main), None
    while found := await find(place, point):
        best = place, found.number
        child = found.inner and await child_of(tab, place.frame, found.number)
        if not (found.inner and child) or child.failed:
            break
        place, point = Place(child, ((place.frame, found.number), *place.holders)), found.inner
    return best


async def at(tab: Tab, pixel: Pixel) -> tuple[Place, int]:
    point = await in_css_pixels(tab, pixel)
    if found := await _innermost(tab, point, lambda place, one: place.frame.page.find_at(one)):
        return found
    raise OutsideViewport(x=f"{pixel.x:g}", y=f"{pixel.y:g}")


async def focused(tab: Tab) -> tuple[Place, int]:
    if found := await _innermost(tab, Point(0, 0), lambda place, _: place.frame.page.find_focus()):
        return found
    raise NothingFocused


async def _search(tab: Tab, place: Place, search: Search) -> list[tuple[Place, Matches]]:
    matches = await place.frame.page.find_named(search)
    found = [(place, matches)]
    for holder in matches.frames:
        with contextlib.suppress(PageChanged, NotHere, TimeoutError):
            async with asyncio.timeout(FRAME_SECONDS):
                if (child := await child_of(tab, place.frame, holder)) and not child.failed:
                    inner = Place(child, ((place.frame, holder), *place.holders))
                    found += await _search(tab, inner, search)
    return found


async def named(
    browser: Browser, name: Name, deadline: Deadline, scoping: bool
) -> tuple[Place, int]:
    """Waits for it, through whatever pages and tabs come meanwhile."""
    spelling = inline(browser.shared.secrets.mask(f"{name.kind or 'text'}={name.text}"), 100)
    doubt_until = time.monotonic() + _DOUBT_SECONDS
    with deadline.polling():
        while True:
            began, is_last = time.monotonic(), not deadline.spare()
            tab = await browser.current()
            await tab.arrived()
            frames: list[tuple[Place, Matches]] = []
            with contextlib.suppress(PageChanged, TabClosed):
                search = Search(name.text, name.kind, scoping, nearest=is_last)
                frames = await _search(tab, Place(tab.main), search)
            rank = min((one.rank for _, one in frames if one.count), default=0)
            best = [(place, one) for place, one in frames if one.count and one.rank == rank]
            may_improve = not tab.parsed or any(one.may_improve for _, one in best)
            if best and (is_last or began > doubt_until or not may_improve):
                return _only(best, spelling)
            if is_last:
                near = sorted((pair for _, one in frames for pair in one.nearest), reverse=True)
                nearest = " ".join(text for _, text in near[:5]) or "none, since no control shows"
                raise NoSuchName(name=spelling, ms=deadline.ms, nearest=nearest)
            await deadline.pause_after_look(began)


def _path_of(recorded: str) -> list[LocatorSteps]:
    with contextlib.suppress(msgspec.DecodeError):
        path = msgspec.json.decode(recorded, type=list[LocatorSteps])
        if path and all(path) and len(recorded) < _LONGEST_PATH:
            return path
    raise BadRequest(problem="that is not the path of a trace's element")


async def recorded(browser: Browser, path_json: str, deadline: Deadline) -> tuple[Place, int]:
    """As `named`, for the locator of each frame on the way and then of the element."""
    *frames, own = _path_of(path_json)
    with deadline.polling():
        while True:
            is_last, tab = not deadline.spare(), await browser.current()
            await tab.arrived()
            place, found = Place(tab.main), []
            with contextlib.suppress(PageChanged, TabClosed, NotHere):
                for calls in frames:
                    holders = await place.frame.page.find_recorded(calls)
                    child = len(holders) == 1 and await child_of(tab, place.frame, holders[0])
                    if not child:
                        raise PageChanged
                    place = Place(child, ((place.frame, holders[0]), *place.holders))
                found = await place.frame.page.find_recorded(own)
            if len(found) == 1:
                return place, found[0]
            if is_last and found:
                rows = [(await place.frame.page.take(PageTarget(number=one))).text for one in found]
                raise AmbiguousTarget(name="its locator", count=len(found), rows="\n".join(rows))
            if is_last:
                raise NoSuchName(name="its locator", ms=deadline.ms, nearest="see a snapshot")
            await asyncio.sleep(deadline.spare(_PAUSE_SECONDS))


def _only(best: list[tuple[Place, Matches]], spelling: str) -> tuple[Place, int]:
    if (count := sum(one.count for _, one in best)) == 1:
        return best[0][0], best[0][1].number
    rows = [row for _, one in best for row in one.rows][:_MOST_LISTED]
    rows += [f"… and {count - len(rows)} more"] * (count > len(rows))
    raise AmbiguousTarget(name=spelling, count=count, rows="\n".join(rows))
