"""What the steps of one Act share."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Iterator
from dataclasses import dataclass
from typing import Any

from browserd.v1.act_pb2 import Target

from ..cdp.connection import CdpError, Json
from ..errors import DialogOpen, NotHere, PageChanged, TabClosed, TabCrashed
from ..page import elements
from ..page.browser import Browser
from ..page.deadline import Deadline
from ..page.frame import Frame
from ..page.locate import Place
from ..page.tab import Tab

# Ways in which a page stops answering because of input that it did get.
SWEPT_AWAY = (DialogOpen, PageChanged, TabClosed, TabCrashed)
_BYSTANDER_SECONDS = 0.3


@dataclass
class Subject:
    """The element that a step is about."""

    place: Place
    number: int
    text: str
    described: list[object]
    twin: bool = False
    # Whether it is offered only to assistive technology, as what a canvas holds is.
    needs_no_pointer: bool = False
    # Whether a press on it was released on something else.
    slipped: bool = False

    @property
    def frame(self) -> Frame:
        return self.place.frame

    def update(self, mention: Json) -> None:
        self.text, self.described = mention["text"], mention["element"]
        self.number = mention["element"][0]


@dataclass
class Done:
    """A step that was performed."""

    text: str
    subject: Subject | None = None
    # Whether the step's only evidence is what it does to the page.
    blind: bool = False
    scrolled: bool = False
    # Further lines of the reply.
    details: tuple[str, ...] = ()


class Acting:
    def __init__(self, browser: Browser, deadline: Deadline, patient: bool = False) -> None:
        self.browser = browser
        self.shared = browser.shared
        self.deadline = deadline
        # Whether the caller chose the time limit, and so wants obstacles waited out for all of it.
        self.patient = patient
        self.tab: Tab
        # For the trace: the elements that the step has taken, and whether its key is a secret.
        self.identities: list[Json] = []
        self.secret_key = False
        self.begin_step(browser.tabs[browser.shared.current_tab])

    def begin_step(self, tab: Tab) -> None:
        self.tab = tab
        self.document = tab.documents
        self.began = time.monotonic()
        self.downloads_before = self.shared.downloads.begun
        self.frame = tab.main
        # Whether anything has been sent to the page, and whether its effects have been awaited.
        self.sent = self.settled = False
        # In how long a timer fires that the step set, and that was too long to wait for.
        self.timer_seconds = 0.0
        tab.file_chooser = None

    async def take(self, target: Target) -> Subject:
        place, found = await elements.take(self.browser, self.tab, target)
        self.frame = place.frame
        self.identities.append(await elements.identity_of(place, found["element"][0]))
        element = found["element"]
        return Subject(
            place, element[0], found["text"], element, found["twin"], found["needsNoPointer"]
        )

    def frames(self) -> list[Frame]:
        """Those that have been read, and so may have something to show."""
        tab = self.browser.tabs.get(self.shared.current_tab, self.tab)
        return [tab.main, *(f for f in tab.frames.values() if f.has_world and f is not tab.main)]

    async def arm(self) -> None:
        """Has the page put what happens from now on down to this step."""
        main, *others = self.frames()
        await asyncio.gather(main.call("arm"), *(bystander(frame.call("arm")) for frame in others))

    def input(self, method: str, **params: Any) -> Awaitable[Json]:
        self.sent, self.settled = True, False
        return self.tab.send(f"Input.{method}", **params)


@contextlib.contextmanager
def after_input() -> Iterator[None]:
    """Leaves the block early if the input has taken the page away, or opened a dialog."""
    with contextlib.suppress(*SWEPT_AWAY, NotHere, CdpError):
        yield


async def bystander(call: Awaitable[Any], seconds: float = _BYSTANDER_SECONDS) -> Any:
    """A call to a frame that the step is not about, which may be stuck or gone."""
    with contextlib.suppress(*SWEPT_AWAY, TimeoutError):
        async with asyncio.timeout(seconds):
            return await call
    return None
