"""Finds the login forms of a tab, and keeps what is entered within one."""

import asyncio
import contextlib

import msgspec

from ..actions.step import StepContext
from ..errors import NotHere, PageChanged, TabClosed
from ..errors.vault import LoginDiverted
from ..page.tabs.browser import Browser
from ..page.tabs.frame import Frame
from ..page.tabs.locate import FRAME_SECONDS, child_of
from ..page.tabs.tab import Tab
from ..page.values import LoginForm

_MOST_FRAMES = 30


class Form(LoginForm):
    frame: Frame
    document: str


async def find(browser: Browser, sign_up: bool) -> list[Form]:
    """The likeliest first, and among equals the outermost."""
    while True:
        tab = await browser.current()
        await tab.arrived()
        with contextlib.suppress(PageChanged, TabClosed):
            return sorted(await _in_tab(tab, sign_up), key=lambda form: -form.rank)
        await asyncio.sleep(0.05)


async def _in_tab(tab: Tab, sign_up: bool) -> list[Form]:
    forms: list[Form] = []
    holders: list[tuple[Frame, int]] = []

    async def read(frame: Frame) -> None:
        found = await frame.page.find_login(sign_up)
        if found.form:
            fields = msgspec.structs.asdict(found.form)
            forms.append(Form(**fields, frame=frame, document=frame.loader_id))
        holders.extend((frame, number) for number in found.frames)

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


class FieldGuard:
    """Lets text into these fields of the form's own document, and nowhere else."""

    def __init__(self, form: Form, fields: list[int], what: str) -> None:
        self._form = form
        self._fields = fields
        self._what = what
        self.allows_keys = what != "password"

    async def insert(self, step: StepContext, text: str) -> None:
        # Asked first without the text, so that it is not even sent to another site's process.
        await self._check(self._fields[0], focus=False)
        async with self._form.frame.world() as world:
            entering = world.page.admit(self._fields[0], self._form.origin, False, text)
            admitted = await step.input.in_page(entering)
        if not admitted:
            raise self.diverted()

    async def before_key(self, index: int) -> None:
        boxed = len(self._fields) > 1
        await self._check(self._fields[index if boxed else 0], focus=boxed)

    async def _check(self, field: int, focus: bool) -> None:
        with contextlib.suppress(PageChanged):
            if await self._form.frame.page.admit(field, self._form.origin, focus, ""):
                return
        raise self.diverted()

    def diverted(self) -> LoginDiverted:
        what = "the page or its focus moved elsewhere"
        return LoginDiverted(what=what, secret=self._what, origin=self._form.origin)
