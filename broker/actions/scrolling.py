"""Scrolls the page or a pane."""

from browserd.v1 import act_pb2
from browserd.v1.act_pb2 import Scroll

from ..errors import BadRequest, NotReady
from ..page.grammar import count
from ..page.locate import Place, child_of
from .acting import Acting, Done, Subject, after_input
from .aiming import through_frames
from .pointer import Mouse

# For each direction: its word, the edge that it brings into view, and where it ends.
_DIRECTIONS = {
    act_pb2.DIRECTION_UP: ("up", "above", "top"),
    act_pb2.DIRECTION_DOWN: ("down", "below", "bottom"),
    act_pb2.DIRECTION_LEFT: ("left", "left", "left end"),
    act_pb2.DIRECTION_RIGHT: ("right", "right", "right end"),
}
_MOST_PAGES = 10_000


def validate(step: Scroll) -> None:
    if not step.HasField("to") and step.direction not in _DIRECTIONS:
        raise BadRequest(problem="a scroll needs a direction or an element")
    if not 0 <= step.pages <= _MOST_PAGES:
        raise BadRequest(problem=f"a scroll can go up to {_MOST_PAGES} pages")


async def scroll(acting: Acting, step: Scroll) -> Done:
    if step.HasField("to"):
        goal = await acting.take(step.to)
        await acting.arm()
        await goal.frame.call("reveal", goal.number)
        acting.sent = True
        return Done(f"scrolled to {goal.text}", goal, scrolled=True)

    word, edge, end = _DIRECTIONS[step.direction]
    pane = Subject(Place(acting.tab.main), 0, "", [])
    if step.HasField("within"):
        pane = await acting.take(step.within)
    is_frame = pane.number and pane.described[1] == "iframe"
    if is_frame and (child := await child_of(acting.tab, pane.frame, pane.number)):
        place = Place(child, ((pane.frame, pane.number), *pane.place.holders))
        pane = Subject(place, 0, pane.text, pane.described)
        acting.frame = child
    plan = await pane.frame.call("planScroll", pane.number, edge, step.pages or 1)
    if plan["pane"]:
        pane.update(plan["pane"])
    subject = pane if pane.text else None
    where = f" in {pane.text}" if subject else ""
    if not plan["possible"]:
        return Done(f"already at the {end}{where}; nothing scrolled", subject)

    await acting.arm()
    result = {"moved": 1, "left": None}
    with after_input():
        await _turn_wheel(acting, pane, plan["point"], edge, plan["pixels"])
        result = await pane.frame.call("finishScroll")
    if not result["moved"]:
        return Done(f"turned the wheel {word}{where}, but nothing scrolled", subject)
    side = edge if word in ("up", "down") else f"to the {edge}"
    left = result["left"]
    rest = "" if left is None else f"; {count(left, 'page')} {side}" if left else f"; at the {end}"
    return Done(f"scrolled {word}{where}{rest}", subject, scrolled=True)


async def _turn_wheel(acting: Acting, pane: Subject, point: object, edge: str, pixels: int) -> None:
    try:
        at = await through_frames(pane, point) if isinstance(point, dict) else None
    except NotReady:
        at = None
    if at is None:
        acting.sent = True
        await pane.frame.call("scrollDirectly", pixels)
    elif edge in ("above", "below"):
        await Mouse(acting).wheel(at, 0, pixels)
    else:
        await Mouse(acting).wheel(at, pixels, 0)
