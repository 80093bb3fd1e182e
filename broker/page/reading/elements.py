"""Where an element is in its tab, and how Playwright would find it."""

import contextlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from browserd.v1.act_pb2 import Target

from ...cdp.connection import Json
from ...errors import ElementChanged, NotHere, PageChanged, StaleNumber
from .. import values
from ..api import PageApi
from ..tabs.browser import Browser
from ..tabs.deadline import Deadline
from ..tabs.locate import Place, require_given
from . import targets
from .finder import Finder, is_sought

Answer = TypeVar("Answer")

UNREACHABLE = "Playwright cannot reach into a closed shadow root"
_NONE = "no locator could be worked out"
FRAGILE = "it rests on a generated id or a position, so it may not last"


async def _in_its_frame(
    browser: Browser,
    target: Target,
    finder: Finder,
    call: Callable[[PageApi, values.Target, str], Awaitable[Answer]],
) -> tuple[Place, Answer, str]:
    """`call` also gets the text in the element that a name has matched, which is given back."""
    targets.validate(target)
    top = Place((await browser.current()).main)
    if target.HasField("css") and not is_sought(target):
        return top, await call(top.frame.page, values.Target(css=target.css), ""), ""
    if target.HasField("number"):
        require_given(browser, target.number)
        # Most elements are in the top document, so that is asked first.
        with contextlib.suppress(NotHere):
            return top, await call(top.frame.page, values.Target(number=target.number), ""), ""
    while True:
        found = await finder.find(target)
        try:
            numbered = values.Target(number=found.number)
            return found.place, await call(found.place.frame.page, numbered, found.text), found.text
        except (NotHere, PageChanged, StaleNumber, ElementChanged):
            # What a name has found may go before it is taken, and another come.
            if not (is_sought(target) or target.recorded):
                raise


async def take(
    browser: Browser, target: Target, deadline: Deadline, scoping: bool = False
) -> tuple[Place, values.Taken]:
    """What a target means now. `scoping` says that it is wanted for what it holds."""
    finder = Finder(browser, deadline, scoping)
    place, taken, _ = await _in_its_frame(
        browser, target, finder, lambda page, one, _: page.take(one)
    )
    return place, taken


async def prepare(
    browser: Browser, target: Target, finder: Finder, needs: values.Needs | None
) -> tuple[Place, values.Prepared, str]:
    """The same, with all else that a step needs to know, and the text that a name has matched."""
    return await _in_its_frame(
        browser,
        target,
        finder,
        lambda page, one, text: page.prepare(one, needs and replace(needs, text=text)),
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
    locator = _joined([*frames, replace(found, calls=found.part or found.calls)])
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
