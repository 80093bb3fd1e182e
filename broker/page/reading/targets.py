"""Validates targets, and resolves those that are the focus, a point or a recorded locator."""

import contextlib
import difflib
import math
from collections.abc import Awaitable, Callable

import msgspec

from browserd.v1.act_pb2 import Target
from browserd.v1.snapshot_pb2 import Pixel

from ...errors import BadRequest, NotHere, OutsideViewport, PageChanged, TabClosed
from ...errors.targets import AmbiguousTarget, NoSuchName, NothingFocused
from ..reporting.grammar import quoted
from ..tabs.browser import Browser
from ..tabs.deadline import Deadline
from ..tabs.locate import Place, child_of
from ..tabs.tab import Tab
from ..values import Located, LocatorSteps, Point
from ..values import Target as PageTarget

_KINDS = """a button tab menuitem option treeitem input textarea password combobox number editor
    date time datetime-local month week color range checkbox radio switch select file slider
    clickable icon hover draggable dropzone table nav form region dialog listbox pane iframe item
    canvas video audio column""".split()  # noqa: SIM905
_KIND_SYNONYMS = {"link": "a", "textbox": "input", "field": "input", "grid": "table"}
_MAX_NAME_CHARACTERS = 1000
_MAX_PATH_CHARACTERS = 20_000
_MAX_DISTANCE_PIXELS = 1e6
_MAX_LINKS = 10


def validate(target: Target, links: int = 1) -> None:
    """Raises BadRequest for a malformed target. `links` counts the links of its chain so far."""
    name = target.name
    if target.HasField("name") and not (
        name.text.strip() and len(name.text) <= _MAX_NAME_CHARACTERS
    ):
        raise BadRequest(
            problem=f"a target's name takes from 1 to {_MAX_NAME_CHARACTERS} characters"
        )
    if name.kind and name.kind not in _KINDS:
        near = (
            _KIND_SYNONYMS.get(name.kind) or [*difflib.get_close_matches(name.kind, _KINDS), ""][0]
        )
        advice = "text=NAME for any kind"
        if near:
            advice = f"{near}=NAME, or {advice}"
        raise BadRequest(problem=f"no element has the kind {quoted(name.kind, 40)}; use {advice}")
    if target.HasField("recorded"):
        _parse_path(target.recorded)
    for pixel in (target.at, target.offset):
        if not math.hypot(pixel.x, pixel.y) < _MAX_DISTANCE_PIXELS:
            raise BadRequest(problem="a point must be two numbers, each under a million")
    if target.HasField("at") and target.HasField("offset"):
        raise BadRequest(problem="a point of the viewport takes no offset")
    if not target.HasField("anchor"):
        if name.kind == "column":
            raise BadRequest(problem="a column needs a row, as in 'text=ROW >> column=HEADING'")
    elif target.WhichOneof("by") not in ("name", "css") or not target.anchor.WhichOneof("by"):
        raise BadRequest(problem="in A >> B, A is any target, and B is a name or css=")
    elif links == _MAX_LINKS:
        raise BadRequest(problem=f"a chain of targets can have up to {_MAX_LINKS} links")
    else:
        validate(target.anchor, links + 1)


async def in_css_pixels(tab: Tab, pixel: Pixel) -> Point:
    """Converts a point of a screenshot to CSS pixels."""
    scale = await tab.main.page.pixel_scale()
    return Point(pixel.x / scale, pixel.y / scale)


async def _innermost(
    tab: Tab, point: Point, find: Callable[[Place, Point], Awaitable[Located | None]]
) -> tuple[Place, int] | None:
    """Follows `find` down through frames, and returns the last frame and number that it found."""
    place, best = Place(tab.main), None
    while found := await find(place, point):
        best = place, found.number
        child = found.inner and await child_of(tab, place.frame, found.number)
        if not (found.inner and child) or child.failed:
            break
        place, point = Place(child, ((place.frame, found.number), *place.holders)), found.inner
    return best


async def at(tab: Tab, pixel: Pixel) -> tuple[Place, int]:
    """Returns the frame and number of the element at a point of a screenshot."""
    point = await in_css_pixels(tab, pixel)
    if found := await _innermost(tab, point, lambda place, inner: place.frame.page.find_at(inner)):
        return found
    raise OutsideViewport(x=f"{pixel.x:g}", y=f"{pixel.y:g}")


async def focused(tab: Tab) -> tuple[Place, int]:
    """Returns the frame and number of the element that has the focus."""
    if found := await _innermost(tab, Point(0, 0), lambda place, _: place.frame.page.find_focus()):
        return found
    raise NothingFocused


def _parse_path(recorded: str) -> list[LocatorSteps]:
    """Parses a trace's path: a locator for each frame on the way, and one for the element."""
    with contextlib.suppress(msgspec.DecodeError):
        path = msgspec.json.decode(recorded, type=list[LocatorSteps])
        if path and all(path) and len(recorded) < _MAX_PATH_CHARACTERS:
            return path
    raise BadRequest(problem="that is not the path of a trace's element")


async def _find_recorded(tab: Tab, path: list[LocatorSteps]) -> tuple[Place, list[int]]:
    """Follows a trace's path through its frames, and returns the elements that it matches."""
    place = Place(tab.main)
    with contextlib.suppress(PageChanged, TabClosed, NotHere):
        for calls in path[:-1]:
            holders = await place.frame.page.find_recorded(calls)
            if not (child := len(holders) == 1 and await child_of(tab, place.frame, holders[0])):
                return place, []
            place = Place(child, ((place.frame, holders[0]), *place.holders))
        return place, await place.frame.page.find_recorded(path[-1])
    return place, []


async def recorded(browser: Browser, path_json: str, deadline: Deadline) -> tuple[Place, int]:
    """Waits for the locator of each frame on the way, and then for that of the element."""
    path = _parse_path(path_json)

    async def look(is_last: bool) -> tuple[Place, int] | None:
        tab = await browser.current()
        await tab.arrived()
        place, found = await _find_recorded(tab, path)
        if is_last and len(found) > 1:
            rows = [
                (await place.frame.page.take(PageTarget(number=number))).text for number in found
            ]
            raise AmbiguousTarget(name="its locator", count=len(found), rows="\n".join(rows))
        return (place, found[0]) if len(found) == 1 else None

    if found := await deadline.poll(look):
        return found
    raise NoSuchName(name="its locator", ms=deadline.ms, advice="", nearest="see a snapshot")
