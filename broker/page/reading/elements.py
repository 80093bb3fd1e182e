"""Where an element is in its tab, and how Playwright would find it."""

import contextlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from browserd.v1.act_pb2 import Target

from ...cdp.connection import Json
from ...errors import BadRequest, ElementChanged, NotHere, PageChanged, StaleNumber
from .. import values
from ..api import PageApi
from ..tabs.browser import Browser
from ..tabs.deadline import Deadline
from ..tabs.locate import Place, locate, require_given
from . import targets

Found = TypeVar("Found")

UNREACHABLE = "Playwright cannot reach into a closed shadow root"
_NONE = "no locator could be worked out"
FRAGILE = "it rests on a generated id or a position, so it may not last"


async def _in_its_frame(
    browser: Browser,
    target: Target,
    deadline: Deadline,
    call: Callable[[PageApi, values.Target], Awaitable[Found]],
    scoping: bool = False,
) -> tuple[Place, Found]:
    targets.validate(target)
    tab = await browser.current()
    match target.WhichOneof("by"):
        case "number":
            require_given(browser, number := target.number)
            # Most elements are in the top document, so that is asked first.
            with contextlib.suppress(NotHere):
                return Place(tab.main), await call(tab.main.page, values.Target(number=number))
            place = await locate(browser, tab, number)
        case "css":
            return Place(tab.main), await call(tab.main.page, values.Target(css=target.css))
        case "name" | "recorded":
            while True:
                place, number = await (
                    targets.recorded(browser, target.recorded, deadline)
                    if target.recorded
                    else targets.named(browser, target.name, deadline, scoping)
                )
                # It may go between being found and being taken, and another come.
                with contextlib.suppress(NotHere, PageChanged, StaleNumber, ElementChanged):
                    return place, await call(place.frame.page, values.Target(number=number))
        case "focus":
            place, number = await targets.focused(tab)
        case "at":
            place, number = await targets.at(tab, target.at)
        case _:
            raise BadRequest(problem="the request names no element")
    return place, await call(place.frame.page, values.Target(number=number))


async def take(
    browser: Browser, target: Target, deadline: Deadline, scoping: bool = False
) -> tuple[Place, values.Taken]:
    """What a target means now. `scoping` says that it is wanted for what it holds."""
    return await _in_its_frame(browser, target, deadline, lambda page, one: page.take(one), scoping)


async def prepare(
    browser: Browser, target: Target, deadline: Deadline, needs: values.Needs | None, scoping: bool
) -> tuple[Place, values.Prepared]:
    """The same, with all else that a step needs to know before it sends input."""
    return await _in_its_frame(
        browser, target, deadline, lambda page, one: page.prepare(one, needs), scoping
    )


async def box_in_tab(place: Place, number: int) -> values.Box:
    box = await place.frame.page.box(number)
    for frame, holder in place.holders:
        [box] = await frame.page.through_frame(holder, [box])
    return values.Box(box.x, box.y, box.width, box.height)


@dataclass(frozen=True)
class Locator:
    # Python, from `page` on; empty if there is none.
    code: str
    note: str


def _literal(value: object) -> str:
    if not isinstance(value, str):
        return repr(value)
    return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)


def _code(found: values.LocatorCalls) -> str:
    code = ""
    for method, argument, options in found.calls:
        positional = [] if argument is None else [_literal(argument)]
        named = [
            f"has=page.get_by_text({_literal(value)}, exact=True)"
            if name == "has"
            else f"{name}={_literal(value)}"
            for name, value in options.items()
        ]
        code += f".{method}({', '.join(positional + named)})"
    return code


async def identity_of(place: Place, found: values.Identity) -> Json:
    """For the trace."""
    frames = [await frame.page.locator(holder) for frame, holder in reversed(place.holders)]
    locator = _joined([*frames, found])
    return {
        **found.facts,
        "secret": found.secret,
        "frames": list(map(_code, frames)),
        "in_scaled_frame": any([await frame.page.is_transformed(n) for frame, n in place.holders]),
        "locator": locator.code,
        "locator_note": locator.note,
        "path": [one.calls for one in (*frames, found)] if locator.code else [],
    }


def identity_by(method: str, argument: str, **options: str | bool) -> Json:
    found = values.LocatorCalls([(method, argument, options)], fragile=False)
    return {"locator": _joined([found]).code, "path": [found.calls]}


async def locator_of(place: Place, number: int) -> Locator:
    path = [*reversed(place.holders), (place.frame, number)]
    return _joined([await frame.page.locator(one) for frame, one in path])


def _joined(found: list[values.LocatorCalls]) -> Locator:
    if not all(one.calls for one in found):
        return Locator(
            "", _NONE if any(one.fragile and not one.calls for one in found) else UNREACHABLE
        )
    code = "page" + ".content_frame".join(map(_code, found))
    return Locator(code, FRAGILE if any(one.fragile for one in found) else "")
