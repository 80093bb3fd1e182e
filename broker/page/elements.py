"""Where an element is in its tab, and how Playwright would find it."""

import json
from dataclasses import dataclass

from browserd.v1.act_pb2 import Target

from ..cdp.connection import Json
from ..errors import BadRequest
from .browser import Browser
from .locate import Place, locate
from .tab import Tab

UNREACHABLE = "Playwright cannot reach into a closed shadow root"
_NONE = "no locator could be worked out"
FRAGILE = "it rests on a generated id or a position, so it may not last"


async def take(browser: Browser, tab: Tab, target: Target) -> tuple[Place, Json]:
    """What a target means now, as `take` of payloads/subject.js gives it."""
    match target.WhichOneof("by"):
        case "number":
            place = await locate(browser, tab, target.number)
            return place, await place.frame.call("take", {"number": target.number})
        case "css":
            return Place(tab.main), await tab.main.call("take", {"css": target.css})
    raise BadRequest(problem="the request names no element")


async def box_in_tab(place: Place, number: int) -> Json:
    box: Json = await place.frame.call("box", number)
    for frame, holder in place.holders:
        [box] = await frame.call("throughFrame", holder, [box])
    return {side: box[side] for side in ("x", "y", "width", "height")}


@dataclass(frozen=True)
class Locator:
    # Python, from `page` on; empty if there is none.
    code: str
    note: str


def _literal(value: object) -> str:
    if not isinstance(value, str):
        return repr(value)
    return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)


def _code(calls: list[tuple[str, object, Json]]) -> str:
    code = ""
    for method, argument, options in calls:
        positional = [] if argument is None else [_literal(argument)]
        named = [
            f"has=page.get_by_text({_literal(value)}, exact=True)"
            if name == "has"
            else f"{name}={_literal(value)}"
            for name, value in options.items()
        ]
        code += f".{method}({', '.join(positional + named)})"
    return code


async def identity_of(place: Place, number: int) -> Json:
    """For the trace, with nothing masked."""
    frames = [await frame.call("locator", holder) for frame, holder in reversed(place.holders)]
    found = await place.frame.call("identity", number)
    locator = _joined([*frames, found])
    path = {
        "frames": [_code(one["calls"]) for one in frames],
        "in_scaled_frame": any(
            [await frame.call("isTransformed", n) for frame, n in place.holders]
        ),
    }
    return {**found["facts"], **path, "locator": locator.code, "locator_note": locator.note}


async def locator_of(place: Place, number: int) -> Locator:
    path = [*reversed(place.holders), (place.frame, number)]
    return _joined([await frame.call("locator", one) for frame, one in path])


def _joined(found: list[Json]) -> Locator:
    if not all(one["calls"] for one in found):
        return Locator(
            "", _NONE if any(one["fragile"] and not one["calls"] for one in found) else UNREACHABLE
        )
    code = "page" + ".content_frame".join(_code(one["calls"]) for one in found)
    return Locator(code, FRAGILE if any(one["fragile"] for one in found) else "")
