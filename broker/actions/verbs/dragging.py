"""Drags, whether the page uses HTML drag and drop or follows the pointer itself."""

import asyncio
import contextlib
from dataclasses import dataclass

from browserd.v1.act_pb2 import Drag, Target

from ...errors import BadRequest, DragIgnored, DropRefused, ElementHidden, NotReady
from ...page.reporting.grammar import count
from ...page.values import Aim, Needs
from ..aiming import ANYWHERE, aim, aim_and_arm
from ..frame_points import through_frames
from ..handlers import handles
from ..pointer import Mouse, press_down
from ..settle import settle
from ..step import Outcome, StepContext, Subject

_STEPS = 8
_MOST_PLACES = 200
_FRAME_SECONDS = 0.02
# More than any library's threshold between a click and a drag.
_FIRST_MOVE = 12
_USUAL_HOLD_SECONDS = 0.6
# Some pages go by where the middle of the dragged thing is, and others by the pointer.
_GRAB = Needs(press=True, by_middle=True)


@dataclass(frozen=True)
class _Route:
    source: Subject
    # What the pointer takes hold of.
    grip: Subject
    via: list[Subject]
    onto: Subject | None
    asked: Drag

    @property
    def is_between_elements(self) -> bool:
        """Whether it moves one thing to another, and does not draw or pan."""
        ends = [self.source, self.onto]
        return not self.via and all(one and not (one.point or one.offset) for one in ends)


class _Drag:
    def __init__(self, step: StepContext, at: Aim) -> None:
        self._step = step
        self._mouse = Mouse(step.input)
        self._entered = False
        self.at = at

    @property
    def native(self) -> bool:
        return self._step.tab.drag_data is not None

    async def _native_event(self, kind: str) -> None:
        data = self._step.tab.drag_data
        await self._step.input.drag(type=kind, x=self.at.x, y=self.at.y, data=data)

    async def press(self, source: Subject) -> None:
        await press_down(self._step, self._mouse, source, self.at)

    async def hold(self, grip: Subject, seconds: float) -> None:
        """Keeps still for that long, or else until any timer that the press has set has fired."""
        if not seconds and (ms := await grip.page.hold_wanted()):
            seconds = ms / 1000 + 2 * _FRAME_SECONDS
        self._step.held_seconds = seconds
        try:
            await asyncio.sleep(seconds)
        except asyncio.CancelledError:
            self._mouse.up(self.at)
            raise

    async def move(self, to: Aim, steps: int) -> None:
        start = self.at
        for done in range(1, steps + 1):
            share = done / steps
            self.at = Aim(start.x + (to.x - start.x) * share, start.y + (to.y - start.y) * share)
            if not self.native:
                await self._mouse.move(self.at)
                continue
            if not self._entered:
                self._entered = True
                await self._native_event("dragEnter")
            await self._native_event("dragOver")
            # Pages throttle `dragover`, which a browser sends no faster than it draws.
            await asyncio.sleep(_FRAME_SECONDS)

    async def release(self) -> None:
        if self.native:
            await self.move(self.at, 1)
            await self._native_event("drop")
        else:
            await self._mouse.up(self.at)


def _validate(asked: Drag) -> None:
    if not asked.WhichOneof("destination"):
        raise BadRequest(problem="a drag needs somewhere to go")
    if len(asked.via) > _MOST_PLACES * asked.HasField("onto"):
        raise BadRequest(problem=f"a drag onto a target can pass through {_MOST_PLACES} others")


@handles("drag", validate=_validate)
async def drag(step: StepContext, asked: Drag) -> Outcome:
    onto = await step.take(asked.onto) if asked.HasField("onto") else None
    source = await step.take(asked.source)
    via = [await step.take(target) for target in asked.via]
    grip = await _grip_of(step, source, traced_at=1 if onto else 0)
    where = f" to {onto.text}" if onto else f" by {asked.by.x:g},{asked.by.y:g}"
    through = f" through {count(len(via), 'place')}" * bool(via)
    outcome = Outcome("dragged", source, [through, where], blind=True)
    route = _Route(source, grip, via, onto, asked)
    is_native = await _perform(step, outcome, route, asked.hold_seconds)
    if is_native or not route.is_between_elements:
        return outcome
    await settle(step)
    result = await source.page.drag_result()
    if not (result.has_reacted or asked.hold_seconds):
        # A page that times the press by the clock sets no timer that could be waited for.
        await source.page.clear_selection()
        await _perform(step, outcome, route, _USUAL_HOLD_SECONDS)
        await settle(step)
        result = await source.page.drag_result()
    if result.has_selected and not result.has_reacted:
        raise DragIgnored(element=source.text)
    return outcome


async def _grip_of(step: StepContext, source: Subject, traced_at: int) -> Subject:
    """The handle by which the element or its row is dragged, or else the element itself."""
    if source.point or source.offset or not (handle := await source.page.handle_of(source.number)):
        return source
    grip = await step.take(Target(number=handle))
    # A script must take hold of the same handle.
    locator = step.identities.pop()["locator"]
    step.identities[traced_at]["locator"] = locator
    return grip


async def _perform(step: StepContext, outcome: Outcome, route: _Route, hold_seconds: float) -> bool:
    """Makes one whole gesture, and says whether the page used HTML drag and drop for it."""
    source, onto, by = route.source, route.onto, route.asked.by
    if onto:
        await aim(step, onto, ANYWHERE)
    start = await aim_and_arm(step, route.grip, _GRAB)
    end = Aim(start.x + by.x, start.y + by.y)
    step.expect(outcome)
    step.tab.drag_data = None
    await step.tab.send("Input.setInterceptDrags", enabled=True)
    gesture = _Drag(step, start)
    try:
        await source.page.begin_drag()
        await gesture.press(route.grip)
        await gesture.hold(route.grip, hold_seconds)
        if onto:
            await onto.page.watch_drop()
            # Before the drag makes room for itself, and so moves its goal.
            visible = None if route.via else await _drop_point(onto, source, scroll=False)
            # On a canvas, this would be drawn.
            if route.is_between_elements:
                await gesture.move(Aim(start.x + _FIRST_MOVE, start.y), 2)
            for place in route.via:
                await gesture.move(await _reach(place, source, gesture), _STEPS)
            end = visible or await _reach(onto, source, gesture)
        await gesture.move(end, _STEPS)
        await gesture.move(end, 3)
        await gesture.release()
        if onto and gesture.native and not await onto.page.saw_drop():
            raise DropRefused(element=source.text, place=onto.text)
    finally:
        step.tab.channel.post("Input.setInterceptDrags", enabled=False)
    return gesture.native


async def _reach(target: Subject, source: Subject, gesture: _Drag) -> Aim:
    if point := await _drop_point(target, source, scroll=True):
        return point
    await gesture.release()
    raise ElementHidden(element=target.text)


async def _drop_point(target: Subject, source: Subject, scroll: bool) -> Aim | None:
    if target.point:
        return Aim(target.point.x, target.point.y)
    for _ in range(3):
        with contextlib.suppress(NotReady):
            point = await target.page.drop_point(
                target.number, target.matched, source.number, target.offset, scroll
            )
            if not point:
                return None
            return await through_frames(target.place, target.text, Aim(point.x, point.y))
        await target.page.next_frame()
    return None
