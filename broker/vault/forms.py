"""Finds the login forms of a tab, and keeps what is entered within one."""

import asyncio
import contextlib
from dataclasses import dataclass

from ..actions.acting import Acting
from ..errors import NotHere, PageChanged, TabClosed
from ..errors.vault import LoginDiverted
from ..page.frame import Frame
from ..page.locate import FRAME_SECONDS, child_of
from ..page.tab import Tab

_MOST_FRAMES = 30


@dataclass(frozen=True)
class Form:
    """As payloads/login.js finds it. Fields are element numbers, and 0 where there is none."""

    frame: Frame
    document: str
    # "null" for a sandboxed frame, which so matches no entry.
    origin: str
    rank: int
    user: int
    user_hints: str
    password: int
    # The fields for a new password, and how long it may be.
    fresh: list[int]
    room: int
    code: list[int]
    submit: int


async def find(acting: Acting, sign_up: bool) -> list[Form]:
    """The likeliest first, and among equals the outermost."""
    while True:
        tab = await acting.browser.current()
        await tab.arrived()
        with contextlib.suppress(PageChanged, TabClosed):
            return sorted(await _in_tab(tab, sign_up), key=lambda form: -form.rank)
        await asyncio.sleep(0.05)


async def _in_tab(tab: Tab, sign_up: bool) -> list[Form]:
    forms: list[Form] = []
    holders: list[tuple[Frame, int]] = []

    async def read(frame: Frame) -> None:
        found = await frame.read("findLogin", sign_up)
        if found.get("form"):
            forms.append(Form(frame, frame.loader_id, **found["form"]))
        holders.extend((frame, number) for number in found["frames"])

    await read(tab.main)
    for _ in range(_MOST_FRAMES):
        if not holders:
            break
        with contextlib.suppress(PageChanged, NotHere, TimeoutError):
            async with asyncio.timeout(FRAME_SECONDS):
                child = await child_of(tab, *holders.pop(0))
                if child and not child.failed:
                    await read(child)
    return forms


class FieldGate:
    """Lets text into these fields of the form's own document, and nowhere else."""

    def __init__(self, acting: Acting, form: Form, fields: list[int], what: str) -> None:
        self._acting = acting
        self._form = form
        self._fields = fields
        self._what = what
        self.allows_keys = what != "password"

    async def insert(self, text: str) -> None:
        # Asked first without the text, so that it is not even sent to another site's process.
        await self._check(self._fields[0], focus=False)
        self._acting.sent, self._acting.settled = True, False
        async with self._form.frame.world() as world:
            admitted = await world.call("admit", self._fields[0], self._form.origin, {"text": text})
        if not admitted:
            raise self.diverted()

    async def before_key(self, index: int) -> None:
        boxed = len(self._fields) > 1
        await self._check(self._fields[index if boxed else 0], focus=boxed)

    async def _check(self, field: int, focus: bool) -> None:
        with contextlib.suppress(PageChanged):
            if await self._form.frame.call("admit", field, self._form.origin, {"focus": focus}):
                return
        raise self.diverted()

    def diverted(self) -> LoginDiverted:
        what = "the page or its focus moved elsewhere"
        return LoginDiverted(what=what, secret=self._what, origin=self._form.origin)
