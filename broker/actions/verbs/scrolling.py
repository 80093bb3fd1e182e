"""Scrolls the page or a pane, or turns the wheel over a map."""

import math

from browserd.v1 import act_pb2
from browserd.v1.act_pb2 import Scroll, Target

from ...errors import BadRequest, NotReady
from ...page.reading.finder import needs_search
from ...page.reporting.grammar import count
from ...page.tabs.locate import Place, child_of
from ...page.values import Aim, Edge, Mention, ScrollPlan
from ..aiming import ANYWHERE, aim_and_arm
from ..frame_points import to_tab_viewport
from ..handlers import handles
from ..pointer import Mouse
from ..scroll_search import scroll_until_found
from ..step import Outcome, StepContext, Subject

# For each direction: its word, the edge that it brings into view, and where it ends.
_DIRECTIONS: dict[int, tuple[str, Edge, str]] = {
    act_pb2.DIRECTION_UP: ("up", "above", "top"),
    act_pb2.DIRECTION_DOWN: ("down", "below", "bottom"),
    act_pb2.DIRECTION_LEFT: ("left", "left", "left end"),
    act_pb2.DIRECTION_RIGHT: ("right", "right", "right end"),
}
_MAX_PAGES = 10_000
_MAX_NOTCHES = 100


def _validate(step: Scroll) -> None:
    if not step.HasField("to") and step.direction not in _DIRECTIONS:
        raise BadRequest(problem="a scroll needs a direction or an element")
    if not 0 <= step.pages <= _MAX_PAGES:
        raise BadRequest(problem=f"a scroll can go up to {_MAX_PAGES} pages")


@handles("scroll", validate=_validate)
async def scroll(step: StepContext, asked: Scroll) -> Outcome:
    """Scrolls the page, a pane or a frame by some pages, or until an element is in view.

    The outcome says how much is left in that direction, or that nothing scrolled.
    """
    if asked.HasField("to"):
        return await _scroll_to(step, asked)

    word, edge, end = _DIRECTIONS[asked.direction]
    pane = await step.take(asked.within, scoping=True) if asked.HasField("within") else None
    place, number = (pane.place, pane.number) if pane else (Place(step.tab.main), 0)
    is_frame = pane and pane.element.kind == "iframe"
    if is_frame and (child := await child_of(step.tab, place.frame, number)):
        place, number = Place(child, ((place.frame, number), *place.holders)), 0
        step.frame = child
    if pane:
        await place.frame.discover()
    plan = await place.frame.page.plan_scroll(number, edge, asked.pages or 1)
    # The element handles the wheel itself, as a map does.
    if pane and plan.by_notches:
        return await _wheel_over(step, pane, asked, plan.pixels)
    named = plan.pane or (Mention(pane.text, pane.element) if pane else None)
    where = " in" if named else ""
    if not plan.possible:
        return Outcome(f"already at the {end}{where}", named, ["; nothing scrolled"], idle=True)

    await step.arm()
    outcome = step.expect(Outcome(f"scrolled {word}{where}", named, scrolled=True))
    await _turn_wheel(step, place, plan, edge)
    result = await place.frame.page.finish_scroll()
    if not result.moved:
        did = f"turned the wheel {word}{where}"
        return Outcome(did, named, [", but nothing scrolled"], idle=True)
    side = edge if word in ("up", "down") else f"to the {edge}"
    outcome.notes = [f"; {count(result.left, 'page')} {side}" if result.left else f"; at the {end}"]
    return outcome


async def _scroll_to(step: StepContext, asked: Scroll) -> Outcome:
    """Scrolls an element into view, searching through a virtual list if it is given by name."""
    outcome = Outcome("scrolled to", scrolled=True)
    pane = await step.take(asked.within, scoping=True) if asked.HasField("within") else None
    if needs_search(asked.to):
        found, scrolled = await scroll_until_found(step, asked.to, pane)
        if scrolled and not pane:
            await step.take(Target(number=scrolled))
        goal = await step.take(Target(number=found.number))
        goal.matched, outcome.manner = found.text, "sweep" if step.input.sent else ""
        step.identities[-1]["matched"] = found.text
    else:
        goal = await step.take(asked.to)
    # The trace has the goal first, and then any pane.
    step.identities.reverse()
    outcome.subject = goal
    await step.arm()
    await step.input.in_page(goal.page.reveal(goal.number, goal.matched))
    return outcome


async def _wheel_over(step: StepContext, subject: Subject, asked: Scroll, notch: int) -> Outcome:
    """Turns the wheel by notches of `notch` pixels over an element, such as a map."""
    word, edge, _ = _DIRECTIONS[asked.direction]
    if (notches := asked.pages or 1) > _MAX_NOTCHES:
        raise BadRequest(problem=f"the wheel turns up to {_MAX_NOTCHES} notches in one step")
    at = await aim_and_arm(step, subject, ANYWHERE)
    await subject.page.note_scroll_start()
    outcome = step.expect(
        Outcome(f"turned the wheel {word} over", subject, needs_visible_effect=True)
    )
    mouse = Mouse(step.input)
    await mouse.move(at)
    for turned in range(math.ceil(notches)):
        pixels = notch * min(1, notches - turned)
        await mouse.wheel(at, *((0, pixels) if edge in ("above", "below") else (pixels, 0)))
    if (await subject.page.finish_scroll()).moved:
        outcome.notes, outcome.needs_visible_effect = [", which scrolled what is around it"], False
        outcome.scrolled = True
    outcome.manner = "wheel"
    return outcome


async def _turn_wheel(step: StepContext, place: Place, plan: ScrollPlan, edge: Edge) -> None:
    """Scrolls as planned, with the wheel if a pointer can reach the pane, or else by script."""
    try:
        at = plan.point and await to_tab_viewport(place, "", Aim(plan.point.x, plan.point.y))
    except NotReady:
        at = None
    if at is None:
        await step.input.in_page(place.frame.page.scroll_directly(plan.pixels))
    elif edge in ("above", "below"):
        await Mouse(step.input).wheel(at, 0, plan.pixels)
    else:
        await Mouse(step.input).wheel(at, plan.pixels, 0)
