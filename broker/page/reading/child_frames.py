"""Prepares a document's child frames for reading, a few ahead of the one being read.

Frames are read in turn, since they share a budget and the count of numbers. But most of a frame's
cost is the round trips before that, and those of several frames can overlap.
"""

import asyncio
from typing import Self

from ..tabs.frame import Frame
from ..tabs.locate import child_of
from ..tabs.tab import Tab

_PREFETCH_COUNT = 8


class ChildFrames:
    def __init__(self, tab: Tab, parent: Frame, holders: list[int]) -> None:
        """`holders` are the numbers of the frames' elements, in the order of reading."""
        self._tab = tab
        self._parent = parent
        self._waiting = iter(holders)
        self._tasks: dict[int, asyncio.Task[Frame | None]] = {}

    def __enter__(self) -> Self:
        for _ in range(_PREFETCH_COUNT):
            self._begin(next(self._waiting, 0))
        return self

    def __exit__(self, *_: object) -> None:
        for task in self._tasks.values():
            if not task.cancel() and not task.cancelled():
                task.exception()  # One that was never asked for is no error to log.

    def _begin(self, number: int) -> None:
        if number and number not in self._tasks:
            self._tasks[number] = asyncio.create_task(self._discover(number))

    async def _discover(self, number: int) -> Frame | None:
        """Returns the element's frame, after fetching its listeners and closed shadow roots."""
        child = await child_of(self._tab, self._parent, number)
        if child and not child.failed:
            await child.discover()
        return child

    async def discovered(self, number: int) -> Frame | None:
        """Returns the frame that this element holds, if it holds one, ready for a walk."""
        self._begin(number)
        self._begin(next(self._waiting, 0))
        return await asyncio.shield(self._tasks[number])
