"""Where an element is in its tab, and how Playwright would find it."""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from browserd.v1.act_pb2 import Target

from ...cdp.connection import Json
from ...errors import ElementChanged, NotHere, PageChanged, StaleNumber
from .. import values
from ..api import PageApi
from ..tabs.browser import Browser
from ..tabs.deadline import Deadline
from ..tabs.locate import Place, require_issued
from . import targets
from .finder import Finder, needs_search

Answer = TypeVar("Answer")

UNREACHABLE = "Playwright cannot reach into a closed shadow root"
_NO_LOCATOR = "no locator could be worked out"
FRAGILE = "it rests on a generated id or a position, so it may not last"


async def _in_its_frame(
    browser: Browser,
    target: Target,
    finder: Finder,
    call: Callable[[PageApi, values.Target, str], Awaitable[Answer]],
) -> tuple[Place, Answer, str]:
    """Finds the target's frame, and runs `call` there.

    It returns the frame, the call's result, and the text in the element that a name has matched,
    which `call` also gets.
    """
    targets.validate(target)
    top = Place((await browser.current()).main)
    if target.HasField("css") and not needs_search(target):
        return top, await call(top.frame.page, values.Target(css=target.css), ""), ""
    if target.HasField("number"):
        require_issued(browser, target.number)
        # Most elements are in the top document, so that is asked first.
        with contextlib.suppress(NotHere):
            return top, await call(top.frame.page, values.Target(number=target.number), ""), ""
    while True:
        found = await finder.find(target)
        try:
            numbered = values.Target(number=found.number)
            return found.place, await call(found.place.frame.page, numbered, found.text), found.text
        except (NotHere, PageChanged, StaleNumber, ElementChanged):
            # An element found by a name or a locator may be replaced meanwhile, so search again.
            if not (needs_search(target) or target.recorded):
                raise


async def take(
    browser: Browser, target: Target, deadline: Deadline, scoping: bool = False
) -> tuple[Place, values.Taken]:
    """Resolves a target to its frame and element.

    `scoping` says that it is wanted as a container, so a container beats a control of that name.
    """
    finder = Finder(browser, deadline, scoping)
    place, taken, _ = await _in_its_frame(
        browser, target, finder, lambda page, one, _: page.take(one)
    )
    return place, taken


async def prepare(
    browser: Browser, target: Target, finder: Finder, needs: values.Needs | None
) -> tuple[Place, values.Prepared, str]:
    """Resolves a target for a step.

    It returns the frame, all that the step needs to know of the element, and the text that a name
    has matched.
    """
    return await _in_its_frame(
        browser,
        target,
        finder,
        lambda page, one, text: page.prepare(one, needs and replace(needs, text=text)),
    )


async def box_in_tab(place: Place, number: int) -> values.Box:
    """Returns the element's box in the coordinates of the tab's viewport."""
    box = await place.frame.page.box(number)
    for frame, holder in place.holders:
        [box] = await frame.page.through_frame(holder, [box])
    return values.Box(box.x, box.y, box.width, box.height)


@dataclass(frozen=True)
class Locator:
    # This is Python code that begins with `page`. It is empty if there is no locator.
    code: str
    note: str


def _literal(value: object) -> str:
    """Returns the value as a Python literal."""
    if not isinstance(value, str):
        return repr(value)
    return msgspec.json.encode(value).decode() if value.isprintable() else repr(value)


def _python_calls(found: values.LocatorCalls) -> str:
    """Returns a locator's calls as Python source, such as `.get_by_role("button").nth(1)`."""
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
    """Returns what the trace keeps of an element: its facts, frames and locator."""
    frames = [await frame.page.locator(holder) for frame, holder in reversed(place.holders)]
    locator = _join_locators([*frames, replace(found, calls=found.part or found.calls)])
    return {
        **found.facts,
        "secret": found.secret,
        "frames": list(map(_python_calls, frames)),
        "in_scaled_frame": any([await frame.page.is_transformed(n) for frame, n in place.holders]),
        "locator": locator.code,
        "locator_note": locator.note,
        "path": [part.calls for part in (*frames, found)] if locator.code else [],
    }


def identity_by(method: str, argument: str, **options: str | bool) -> Json:
    """Returns the trace's identity for an element that one Playwright call finds."""
    found = values.LocatorCalls([(method, argument, options)], fragile=False)
    return {"locator": _join_locators([found]).code, "path": [found.calls]}


async def locator_of(place: Place, number: int) -> Locator:
    """Returns the Playwright locator of an element, through the frames that hold it."""
    path = [*reversed(place.holders), (place.frame, number)]
    return _join_locators([await frame.page.locator(part) for frame, part in path])


def _join_locators(found: list[values.LocatorCalls]) -> Locator:
    """Joins the locators of the frames, from the outermost, and of the element into one."""
    # A part with no calls has no locator. Unless it is `fragile`, it is in a closed shadow root.
    if not all(part.calls for part in found):
        return Locator(
            "",
            _NO_LOCATOR if any(part.fragile and not part.calls for part in found) else UNREACHABLE,
        )
    code = "page" + ".content_frame".join(map(_python_calls, found))
    return Locator(code, FRAGILE if any(part.fragile for part in found) else "")
