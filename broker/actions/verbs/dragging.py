"""Drags, whether the page uses HTML drag and drop or follows the pointer itself."""

import asyncio
import contextlib
from dataclasses import dataclass

from browserd.v1.act_pb2 import Drag, Target

from ...errors import BadRequest, BrokerError, DragIgnored, DropRefused, ElementHidden, NotReady
from ...page.reporting.grammar import count
from ...page.values import Aim, Needs
from ..aiming import ANYWHERE, aim, aim_and_arm
from ..frame_points import to_tab_viewport
from ..handlers import handles
from ..pointer import Mouse, press_down
from ..settle import settle
from ..step import Outcome, StepContext, Subject, after_input

_MOVES_PER_SEGMENT = 8
_MAX_WAYPOINTS = 200
_FRAME_SECONDS = 0.02
# This is more than any library's threshold between a click and a drag.
_FIRST_MOVE_PIXELS = 12
_DEFAULT_HOLD_SECONDS = 0.6
# Pages track either the dragged element's middle or the pointer, so the two are made the same.
_GRAB = Needs(press=True, by_middle=True)


@dataclass(frozen=True)
class _Route:
    source: Subject
    # The element that the pointer presses: the source or its drag handle.
    grip: Subject
    via: list[Subject]
    onto: Subject | None
    asked: Drag

    @property
    def is_between_elements(self) -> bool:
        """Whether the drag moves one element to another, and does not draw or pan."""
        ends = [self.source, self.onto]
        return not self.via and all(end and not (end.point or end.offset) for end in ends)


class _Drag:
    """One drag gesture, sent as mouse events until the page begins an HTML drag."""

    def __init__(self, step: StepContext, at: Aim) -> None:
        self._step = step
        self._mouse = Mouse(step.input)
        self._entered = False
        self._start = self.at = at

    @property
    def native(self) -> bool:
        """Whether the page has begun an HTML drag and drop."""
        return self._step.tab.drag_data is not None

    async def _native_event(self, kind: str) -> None:
        """Sends an HTML drag event, with the data that the page gave when the drag began."""
        data = self._step.tab.drag_data
        await self._step.input.drag(type=kind, x=self.at.x, y=self.at.y, data=data)

    async def press(self, source: Subject) -> None:
        """Presses the button on the element and leaves it down. Raises Missed if it misses."""
        await press_down(self._step, self._mouse, source, self.at)

    async def hold(self, grip: Subject, seconds: float) -> None:
        """Holds the press for `seconds`, or if that is 0, until any timer that it set has fired."""
        if not seconds and (ms := await grip.page.hold_wanted()):
            seconds = ms / 1000 + 2 * _FRAME_SECONDS
        self._step.held_seconds = seconds
        try:
            await asyncio.sleep(seconds)
        except asyncio.CancelledError:
            self._mouse.up(self.at)
            raise

    async def move(self, to: Aim, steps: int) -> None:
        """Moves the pointer in a straight line, in this many steps."""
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

    async def abandon(self) -> None:
        """Ends the gesture without a drop, or else where it began, so that nothing is moved."""
        with after_input():
            if self.native:
                await self._native_event("dragCancel")
            else:
                await self.move(self._start, _MOVES_PER_SEGMENT)
                await self._mouse.up(self.at)


def _validate(asked: Drag) -> None:
    if not asked.WhichOneof("destination"):
        raise BadRequest(problem="a drag needs somewhere to go")
    if len(asked.via) > (_MAX_WAYPOINTS if asked.HasField("onto") else 0):
        raise BadRequest(problem=f"a drag onto a target can pass through {_MAX_WAYPOINTS} others")


@handles("drag", validate=_validate)
async def drag(step: StepContext, asked: Drag) -> Outcome:
    """Drags an element onto another, or by an offset.

    If the page ignores a pointer drag between elements, it is tried again with a long press. It
    raises DragIgnored if the drag only selected text.
    """
    onto = await step.take(asked.onto) if asked.HasField("onto") else None
    source = await step.take(asked.source)
    via = [await step.take(target) for target in asked.via]
    grip = await _grip_of(step, source, traced_at=1 if onto else 0)
    where = f" to {onto.text}" if onto else f" by {asked.by.x:g},{asked.by.y:g}"
    through = f" through {count(len(via), 'place')}" if via else ""
    outcome = Outcome("dragged", source, [through, where], needs_visible_effect=True)
    route = _Route(source, grip, via, onto, asked)
    is_native = await _perform_gesture(step, outcome, route, asked.hold_seconds)
    if is_native or not route.is_between_elements:
        return outcome
    await settle(step)
    result = await source.page.drag_result()
    if not (result.has_reacted or asked.hold_seconds):
        # A page that times the press by the clock sets no timer that could be waited for.
        await source.page.clear_selection()
        await _perform_gesture(step, outcome, route, _DEFAULT_HOLD_SECONDS)
        await settle(step)
        result = await source.page.drag_result()
    if result.has_selected and not result.has_reacted:
        raise DragIgnored(element=source.text)
    return outcome


async def _grip_of(step: StepContext, source: Subject, traced_at: int) -> Subject:
    """Returns the handle by which the element or its row is dragged, or else the element.

    `traced_at` is the index of the source in the step's list of elements for the trace.
    """
    if source.point or source.offset or not (handle := await source.page.handle_of(source.number)):
        return source
    grip = await step.take(Target(number=handle))
    # The trace records the handle's locator for the source, so that a replay drags by it too.
    locator = step.identities.pop()["locator"]
    step.identities[traced_at]["locator"] = locator
    return grip


async def _perform_gesture(
    step: StepContext, outcome: Outcome, route: _Route, hold_seconds: float
) -> bool:
    """Makes one whole gesture, and says whether the page used HTML drag and drop for it."""
    source, onto = route.source, route.onto
    if onto:
        await aim(step, onto, ANYWHERE)
    start = await aim_and_arm(step, route.grip, _GRAB)
    step.expect(outcome)
    step.tab.drag_data = None
    await step.tab.send("Input.setInterceptDrags", enabled=True)
    gesture = _Drag(step, start)
    try:
        await source.page.begin_drag()
        await gesture.press(route.grip)
        await gesture.hold(route.grip, hold_seconds)
        try:
            await _move_to_goal(gesture, route)
        except BrokerError:
            await gesture.abandon()
            raise
        await gesture.release()
        if onto and gesture.native and not await onto.page.saw_drop():
            raise DropRefused(element=source.text, place=onto.text)
    finally:
        step.tab.channel.post("Input.setInterceptDrags", enabled=False)
    return gesture.native


async def _move_to_goal(gesture: _Drag, route: _Route) -> None:
    """Moves the pressed pointer through the route's waypoints to its end."""
    source, onto, start = route.source, route.onto, gesture.at
    end = Aim(start.x + route.asked.by.x, start.y + route.asked.by.y)
    if onto:
        await onto.page.watch_drop()
        # The drop point is found first, since the page may move the goal to make room for the drag.
        visible = None if route.via else await _drop_point(onto, source, scroll=False)
        # This move starts the drag. It is left out on a canvas, where it would be drawn.
        if route.is_between_elements:
            await gesture.move(Aim(start.x + _FIRST_MOVE_PIXELS, start.y), 2)
        for place in route.via:
            await gesture.move(await _require_drop_point(place, source), _MOVES_PER_SEGMENT)
        end = visible or await _require_drop_point(onto, source)
    await gesture.move(end, _MOVES_PER_SEGMENT)
    # A page learns what the pointer is over only as it draws, and may lag behind quick moves.
    for _ in range(3):
        if route.is_between_elements and not gesture.native:
            await source.page.next_frame()
        await gesture.move(end, 1)


async def _require_drop_point(target: Subject, source: Subject) -> Aim:
    """Scrolls to the target and returns its drop point, or raises ElementHidden."""
    if point := await _drop_point(target, source, scroll=True):
        return point
    raise ElementHidden(element=target.text)


async def _drop_point(target: Subject, source: Subject, scroll: bool) -> Aim | None:
    """Returns where in the tab's viewport to drop on the target, or None if it does not show."""
    if target.point:
        return Aim(target.point.x, target.point.y)
    for _ in range(3):
        with contextlib.suppress(NotReady):
            point = await target.page.drop_point(
                target.number, target.matched, source.number, target.offset, scroll
            )
            if not point:
                return None
            return await to_tab_viewport(target.place, target.text, Aim(point.x, point.y))
        await target.page.next_frame()
    return None
