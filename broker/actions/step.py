"""A step while it is being performed: what its handler gets, and what that gives back."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from msgspec.structs import replace

from browserd.v1.act_pb2 import Target

from ..cdp.connection import CdpError, Json
from ..errors import DialogOpen, NotHere, PageChanged, StaleNumber, TabClosed, TabCrashed
from ..page import values
from ..page.api import PageApi
from ..page.reading import elements, targets
from ..page.reading.finder import Finder, Found, is_sought
from ..page.reporting import toasts
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline
from ..page.tabs.frame import Frame
from ..page.tabs.locate import Place
from ..page.tabs.tab import Tab
from ..page.values import Aim, Described, FieldFacts, Mention, Needs, Point, Prepared
from .hovering import hover_row
from .input import Input

Answer = TypeVar("Answer")

# Ways in which a page stops answering because of input that it did get.
SWEPT_AWAY = (DialogOpen, PageChanged, TabClosed, TabCrashed)
_BYSTANDER_SECONDS = 0.3


@dataclass
class Subject:
    """The element that a step is about."""

    place: Place
    text: str
    element: Described
    field: FieldFacts
    twin: bool = False
    needs_no_pointer: bool = False
    # Where it was found to be as it was taken, in its own frame. It serves once.
    aim: Aim | None = None
    # Where the pointer must go: a point of the tab's viewport, or one from the element's corner.
    point: Point | None = None
    offset: Point | None = None
    # The text in it that its name has matched, which is where a press should land.
    matched: str = ""

    @property
    def page(self) -> PageApi:
        return self.place.frame.page

    @property
    def number(self) -> int:
        return self.element.number

    def update(self, mention: Mention | None) -> None:
        if mention:
            self.text, self.element = mention.text, mention.element


@dataclass
class Outcome:
    """What a step did. Its line is `did`, then its subject, then its notes."""

    did: str
    subject: Subject | Mention | None = None
    notes: list[str] = field(default_factory=list)
    # Whether the step's only evidence is what it does to the page.
    blind: bool = False
    # Whether it found nothing to do.
    idle: bool = False
    scrolled: bool = False
    # Whether the tab has come to another page, which must be given time to load.
    arrived: bool = False
    # As `Step` names it. The runner sets it.
    verb: str = ""
    # For the trace, where a replay must do likewise, as with text that needs keys.
    manner: Literal["", "keys", "drop", "wheel", "caret", "list", "steps", "stars", "sweep"] = ""
    # Further lines of the reply.
    details: tuple[str, ...] = ()
    # What a page's tool returned, as JSON.
    result: str = ""
    # Run once the page has settled. It may mend the outcome, or raise if the step has failed.
    verify: Callable[[], Awaitable[None]] | None = None

    @property
    def used_twin(self) -> bool:
        return isinstance(self.subject, Subject) and self.subject.twin

    @property
    def text(self) -> str:
        named = f" {self.subject.text}" if self.subject else ""
        return f"{self.did}{named}{''.join(self.notes)}"


@dataclass
class Result:
    """What the steps of a call did to the page."""

    # The lines of the reply that show it: the changes, or else a whole snapshot.
    lines: list[str] = field(default_factory=list)
    is_new: bool = False
    # A hash of what they say, whatever their numbers.
    digest: int = 0
    unchanged: bool = False
    # Where the picture has changed, if the text has not.
    redrawn: str = ""


class Missed(Exception):
    """A press never reached the page, so the step can begin again.

    The guard withheld it, or it `is_lost` to the browser, as when it only closes a select's list.
    """

    def __init__(self, subject: Subject, is_lost: bool) -> None:
        super().__init__()
        self.is_lost = is_lost
        self.subject = subject


class StepContext:
    def __init__(self, browser: Browser, deadline: Deadline) -> None:
        self.browser = browser
        self.deadline = deadline
        shared = browser.shared
        self.journal, self.secrets, self.until = shared.journal, shared.secrets, shared.until
        self.network, self.downloads = shared.network, shared.downloads
        self.input = Input(browser.tabs[shared.current_tab])
        self.move_to(self.input.tab)
        # The outcome, should the input take the page away before the handler has given one.
        self.expected: Outcome | None = None
        # The subject of a press whose guard has yet to be asked what it did.
        self.pressed: Subject | None = None
        # In a step that is repeated, the element that it took the first time.
        self.earlier: Subject | None = None
        # In how long a timer fires that the step set, and that was too long to wait for.
        self.timer_seconds = 0.0
        # For the trace: the elements that the step has taken, and whether its key is a secret.
        self.identities: list[Json] = []
        self.secret_key = False
        # How long a drag has kept its press still, which it may have worked out for itself.
        self.held_seconds = 0.0
        # The row that it has hovered to show its element: its name in a reply, and in a trace.
        self.hovered: tuple[str, Json] | None = None

    def move_to(self, tab: Tab) -> None:
        """Whatever happens in `tab` from now on may be this step's doing."""
        self.tab = self.input.tab = tab
        self.frame = tab.main
        self.document = tab.documents
        self.began = time.monotonic()
        self.downloads_before = self.downloads.begun
        tab.file_chooser = None

    def expect(self, outcome: Outcome) -> Outcome:
        self.expected = outcome
        return outcome

    async def take(
        self, target: Target, needs: Needs | None = None, scoping: bool = False
    ) -> Subject:
        """With `needs`, it is aimed at in the same call, if nothing is in the way."""
        is_exact = target.HasField("at") or target.HasField("offset")
        place, found, matched = await self._prepare(target, None if is_exact else needs, scoping)
        if (is_sought(target) or target.recorded) and not self.input.sent:
            # What happened while it was waited for is not this step's doing.
            self.move_to(await self.browser.current())
        self.frame = place.frame
        toasts.note_missed(self.journal, found.missed_messages)
        identity = await elements.identity_of(place, found.identity)
        self.identities.append(identity)
        subject = Subject(place, found.text, found.element, found.field)
        subject.twin, subject.aim, subject.matched = found.twin, found.aim, matched
        subject.needs_no_pointer = found.needs_no_pointer and not is_exact
        if target.HasField("at"):
            point = subject.point = await targets.in_css_pixels(self.tab, target.at)
            identity["point"] = [point.x, point.y]
            on = f" on {found.text}" * (found.element.kind not in ("html", "body"))
            subject.text = f"at={target.at.x:g},{target.at.y:g}{on}"
        elif is_exact:
            point = subject.offset = await targets.in_css_pixels(self.tab, target.offset)
            identity["offset"] = [point.x, point.y]
            subject.text += f" @{target.offset.x:g},{target.offset.y:g}"
        return subject

    async def _prepare(
        self, target: Target, needs: Needs | None, scoping: bool
    ) -> tuple[Place, Prepared, str]:
        finder = Finder(self.browser, self.deadline, scoping, self.hover)
        # A repeat goes to the same element even if its name has changed, as a count in it does.
        if (earlier := self.earlier) and is_sought(target):
            with contextlib.suppress(StaleNumber, NotHere):
                aimed = needs and replace(needs, text=earlier.matched)
                found = await earlier.page.prepare(values.Target(number=earlier.number), aimed)
                return earlier.place, found, earlier.matched
        return await elements.prepare(self.browser, target, finder, needs)

    async def hover(self, found: Found) -> None:
        """Has a row show its controls. That is not the step's input, but a replay needs it."""
        if hovered := await hover_row(await self.browser.current(), found):
            self.hovered = hovered.text, await elements.identity_of(found.place, hovered.identity)

    def frames(self) -> list[Frame]:
        """Those that have been read, and so may have something to show."""
        tab = self.browser.tabs.get(self.browser.shared.current_tab, self.tab)
        return [tab.main, *(f for f in tab.frames.values() if f.has_world and f is not tab.main)]

    async def arm(self, besides: Frame | None = None) -> None:
        """Has the page put what happens from now on down to this step."""
        main, *others = self.frames()
        calls: list[Awaitable[list[str] | None]] = [] if main is besides else [main.page.arm()]
        calls += [bystander(frame.page.arm()) for frame in others if frame is not besides]
        for missed in await asyncio.gather(*calls):
            toasts.note_missed(self.journal, missed or [])


@contextlib.contextmanager
def after_input() -> Iterator[None]:
    """Leaves the block early if the input has taken the page away, or opened a dialog."""
    with contextlib.suppress(*SWEPT_AWAY, NotHere, CdpError):
        yield


async def bystander(call: Awaitable[Answer], seconds: float = _BYSTANDER_SECONDS) -> Answer | None:
    """A call to a frame that the step is not about, which may be stuck or gone."""
    with contextlib.suppress(*SWEPT_AWAY, TimeoutError):
        async with asyncio.timeout(seconds):
            return await call
    return None
