"""Finds the login forms of a tab, and keeps a secret from being entered anywhere else."""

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
from ..polling import poll

_MAX_FRAMES = 30


class Form(LoginForm):
    """A login form's fields, with its frame and the loader id of its document."""

    frame: Frame
    document: str


async def find(browser: Browser, sign_up: bool) -> list[Form]:
    """Returns the current tab's login forms: the likeliest first, then the outermost."""

    async def check(is_last: bool) -> list[Form] | None:
        tab = await browser.current()
        await tab.arrived()
        with contextlib.suppress(PageChanged, TabClosed):
            return sorted(await _forms_in_tab(tab, sign_up), key=lambda form: -form.rank)
        return None

    return await poll(check, pause=0.05)


async def _forms_in_tab(tab: Tab, sign_up: bool) -> list[Form]:
    """Returns a form from each frame that has one, breadth first. A slow frame is skipped."""
    forms: list[Form] = []
    # The frames still to be read, each as its parent and the number of its element there.
    holders: list[tuple[Frame, int]] = []

    async def read(frame: Frame) -> None:
        found = await frame.page.find_login(sign_up)
        if found.form:
            fields = msgspec.structs.asdict(found.form)
            forms.append(Form(**fields, frame=frame, document=frame.loader_id))
        holders.extend((frame, number) for number in found.frames)

    await read(tab.main)
    for _ in range(_MAX_FRAMES):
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
        # Key presses go wherever the focus is when they arrive, so a password is never sent as
        # keys.
        self.allows_keys = what != "password"

    async def insert(self, step: StepContext, text: str) -> None:
        """Enters the text, or raises LoginDiverted if the page or its focus has moved."""
        # The first check has no text, so that it is not even sent to another site's process.
        await self._check(self._fields[0], focus=False)
        async with self._form.frame.world() as world:
            entering = world.page.admit(self._fields[0], self._form.origin, False, text)
            admitted = await step.input.in_page(entering)
        if not admitted:
            raise self.diverted()

    async def before_key(self, index: int) -> None:
        """Raises LoginDiverted unless the key at this index would reach its field."""
        boxed = len(self._fields) > 1
        await self._check(self._fields[index if boxed else 0], focus=boxed)

    async def _check(self, field: int, focus: bool) -> None:
        """Raises LoginDiverted unless input would reach this field. With `focus`, it focuses it."""
        with contextlib.suppress(PageChanged):
            if await self._form.frame.page.admit(field, self._form.origin, focus, ""):
                return
        raise self.diverted()

    def diverted(self) -> LoginDiverted:
        """Returns the error for text that would have gone elsewhere."""
        what = "the page or its focus moved elsewhere"
        return LoginDiverted(what=what, secret=self._what, origin=self._form.origin)
