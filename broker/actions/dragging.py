"""Drags, whether the page uses HTML drag and drop or follows the pointer itself."""

import asyncio
import contextlib

from browserd.v1.act_pb2 import Drag

from ..errors import BadRequest, DropRefused, ElementMoving, NotReady
from .acting import Acting, Done, Subject, after_input
from .aiming import Aim, aim, through_frames
from .pointer import Mouse, missed

_STEPS = 8
_FRAME_SECONDS = 0.02
# More than any library's threshold between a click and a drag.
_FIRST_MOVE = 12


class _Drag:
    def __init__(self, acting: Acting, at: Aim) -> None:
        self._acting = acting
        self._mouse = Mouse(acting)
        self._entered = False
        self.at = at

    @property
    def native(self) -> bool:
        return self._acting.tab.drag_data is not None

    async def _native_event(self, kind: str) -> None:
        data = self._acting.tab.drag_data
        await self._acting.input(
            "dispatchDragEvent", type=kind, x=self.at.x, y=self.at.y, data=data
        )

    async def press(self) -> None:
        await asyncio.gather(self._mouse.move(self.at), self._mouse.down(self.at))

    async def move(self, to: Aim, steps: int) -> None:
        start = self.at
        for step in range(1, steps + 1):
            share = step / steps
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


async def drag(acting: Acting, step: Drag) -> Done:
    if not step.WhichOneof("destination"):
        raise BadRequest(problem="a drag needs somewhere to go")
    onto = await acting.take(step.onto) if step.HasField("onto") else None
    source = await acting.take(step.source)
    if onto:
        await aim(acting, onto, enabled=False, anyPart=True)
    start = await aim(acting, source, press=True)
    end = Aim(start.x + step.by.x, start.y + step.by.y)
    await acting.arm()
    acting.tab.drag_data = None
    await acting.tab.send("Input.setInterceptDrags", enabled=True)
    gesture = _Drag(acting, start)
    dropped = True
    try:
        with after_input():
            await gesture.press()
            if await missed(source):
                await gesture.release()
                raise ElementMoving(element=source.text)
            if onto:
                await onto.frame.call("watchDrop")
                # Before the drag makes room for itself, and so moves its goal.
                visible = await _drop_point(onto, source, scroll=False)
                await gesture.move(Aim(start.x + _FIRST_MOVE, start.y), 2)
                end = visible or await _drop_point(onto, source, scroll=True) or start
            await gesture.move(end, _STEPS)
            await gesture.move(end, 3)
            await gesture.release()
            dropped = not (onto and gesture.native) or await onto.frame.call("sawDrop")
    finally:
        acting.tab.channel.post("Input.setInterceptDrags", enabled=False)
    if onto and not dropped:
        raise DropRefused(element=source.text, place=onto.text)
    where = f"to {onto.text}" if onto else f"by {step.by.x:g},{step.by.y:g}"
    return Done(f"dragged {source.text} {where}", source, blind=True)


async def _drop_point(target: Subject, source: Subject, scroll: bool) -> Aim | None:
    for _ in range(3):
        with contextlib.suppress(NotReady):
            point = await target.frame.call("dropPoint", target.number, source.number, scroll)
            return await through_frames(target, point) if point else None
        await target.frame.call("nextFrame")
    return None
