"""The state of a running step: the context that its handler gets, and the outcome it returns."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from msgspec.structs import replace

from browserd.v1.act_pb2 import Target

from ..cdp.connection import Json
from ..cdp.errors import CdpError
from ..errors import DialogOpen, NotHere, PageChanged, StaleNumber, TabClosed, TabCrashed
from ..page import values
from ..page.api import PageApi
from ..page.reading import elements, targets
from ..page.reading.finder import Finder, Found, needs_search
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

# A call fails with one of these when the step's own input opens a dialog or ends the page.
PAGE_GONE_ERRORS = (DialogOpen, PageChanged, TabClosed, TabCrashed)
_BEST_EFFORT_SECONDS = 0.3


@dataclass
class Subject:
    """The element that a step is about."""

    place: Place
    text: str
    element: Described
    field: FieldFacts
    # Whether the page had replaced the element with an equivalent one, which is used instead.
    twin: bool = False
    # Whether no pointer can reach the element, so it is activated as a screen reader would.
    needs_no_pointer: bool = False
    # The element's position in its frame when the step resolved it. Only the first aim uses it.
    aim: Aim | None = None
    # Where the pointer must go: a point of the tab's viewport, or one from the element's corner.
    point: Point | None = None
    offset: Point | None = None
    # The text in the element that the target's name matched, where a press should land.
    matched: str = ""

    @property
    def page(self) -> PageApi:
        return self.place.frame.page

    @property
    def number(self) -> int:
        return self.element.number

    def update(self, mention: Mention | None) -> None:
        """Replaces the element's description with a newer one, if one is given."""
        if mention:
            self.text, self.element = mention.text, mention.element


@dataclass
class Outcome:
    """What a step did. Its line is `did`, then its subject, then its notes."""

    did: str
    subject: Subject | Mention | None = None
    notes: list[str] = field(default_factory=list)
    # Whether the step's only evidence is what it does to the page.
    needs_visible_effect: bool = False
    # Whether the step found nothing to do.
    idle: bool = False
    scrolled: bool = False
    # Whether the tab has come to another page, which must be given time to load.
    arrived: bool = False
    # The verb's field name in the `Step` message. The runner sets it.
    verb: str = ""
    # How the step was done, for a replay that must do likewise, as with text that needs keys.
    manner: Literal[
        "", "keys", "drop", "wheel", "caret", "list", "steps", "stars", "sweep", "repaste", "click"
    ] = ""
    # Further lines of the reply.
    details: tuple[str, ...] = ()
    # What a page's tool returned, as JSON.
    result: str = ""
    # The runner calls this once the page has settled. It may amend the outcome, or raise.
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

    # The reply's lines about the page: the changes, or else a whole snapshot if `is_new`.
    lines: list[str] = field(default_factory=list)
    is_new: bool = False
    # A hash of those lines that ignores the elements' numbers.
    digest: int = 0
    unchanged: bool = False
    # Where the picture has changed, if the text has not.
    redrawn: str = ""


class Missed(Exception):
    """A press never reached the page, so the step can begin again.

    Either the guard in the page blocked it because it would have hit another element, or
    (`is_lost`) the browser consumed it, as when a press only closes a select's open list.
    """

    def __init__(self, subject: Subject, is_lost: bool) -> None:
        super().__init__()
        self.is_lost = is_lost
        self.subject = subject


class StepContext:
    """The state of one step, and the means by which its handler finds elements and sends input."""

    def __init__(self, browser: Browser, deadline: Deadline) -> None:
        self.browser = browser
        self.deadline = deadline
        self.journal = browser.journal
        self.secrets = browser.secrets
        self.until = browser.changes.until
        self.network, self.downloads = browser.network, browser.downloads
        self.input = Input(browser.tabs[browser.current_tab])
        self.move_to(self.input.tab)
        # The outcome, should the input take the page away before the handler has given one.
        self.expected: Outcome | None = None
        # The element of a press that has been sent, but not yet confirmed to have hit it.
        self.pressed: Subject | None = None
        # In a step that is repeated, the element that it took the first time.
        self.earlier: Subject | None = None
        # The seconds until a timer fires that the step set, and that was too long to wait for.
        self.timer_seconds = 0.0
        # For the trace: the elements that the step has taken, and whether its key is a secret.
        self.identities: list[Json] = []
        self.secret_key = False
        # How many times a repeated step has been done, while it is not finished.
        self.times_done = 0
        # How long a drag held the button before moving, whether the caller or the page set that
        # time.
        self.held_seconds = 0.0
        # The row that was hovered to reveal the element, as a reply's text and as a trace identity.
        self.hovered: tuple[str, Json] | None = None

    def move_to(self, tab: Tab) -> None:
        """Makes `tab` the step's tab, and attributes only later events to the step."""
        self.tab = self.input.tab = tab
        self.frame = tab.main
        self.document = tab.navigation.documents
        self.began = time.monotonic()
        self.downloads_before = self.downloads.begun
        # A step can only read while a person has control, and an open chooser is then theirs.
        if not self.browser.screen.person_in_control:
            tab.file_chooser = None

    def expect(self, outcome: Outcome) -> Outcome:
        """Stores and returns the outcome to report if the input takes the page away."""
        self.expected = outcome
        return outcome

    async def take(
        self, target: Target, needs: Needs | None = None, scoping: bool = False
    ) -> Subject:
        """Finds the target's element, waiting if need be, and records it for the trace.

        With `needs`, the same call to the page aims at the element, if nothing is in the way.

        `scoping` says that the element is wanted as a container, so a container beats a control of
        the same name.
        """
        is_exact = target.HasField("at") or target.HasField("offset")
        place, found, matched = await self._prepare(target, None if is_exact else needs, scoping)
        if (needs_search(target) or target.recorded) and not self.input.sent:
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
            on = f" on {found.text}" if found.element.kind not in ("html", "body") else ""
            subject.text = f"at={target.at.x:g},{target.at.y:g}{on}"
        elif is_exact:
            point = subject.offset = await targets.in_css_pixels(self.tab, target.offset)
            identity["offset"] = [point.x, point.y]
            subject.text += f" @{target.offset.x:g},{target.offset.y:g}"
        return subject

    async def take_field(self, target: Target) -> Subject:
        """Finds the element for a verb that sets a value.

        A name that matches plain text means the field or dropdown whose label that text is drawn
        as, if there is one. Pages often do not tie a label to its field.
        """
        subject = await self.take(target)
        if not (target.HasField("name") and subject.field.takes == "nothing"):
            return subject
        if not (number := await subject.page.field_labelled_by(subject.number)):
            return subject
        self.identities.pop()
        return await self.take(Target(number=number))

    async def _prepare(
        self, target: Target, needs: Needs | None, scoping: bool
    ) -> tuple[Place, Prepared, str]:
        """Returns the target's frame, the element's facts, and the text that its name matched."""
        finder = Finder(self.browser, self.deadline, scoping, self.hover)
        # A repeat goes to the same element even if its name has changed, as a count in it does.
        if (earlier := self.earlier) and needs_search(target):
            with contextlib.suppress(StaleNumber, NotHere):
                aimed = needs and replace(needs, text=earlier.matched)
                found = await earlier.page.prepare(values.Target(number=earlier.number), aimed)
                return earlier.place, found, earlier.matched
        return await elements.prepare(self.browser, target, finder, needs)

    async def hover(self, found: Found) -> None:
        """Hovers a row to reveal its controls.

        This is not the step's input, but a replay needs it.
        """
        if hovered := await hover_row(await self.browser.current(), found):
            self.hovered = hovered.text, await elements.identity_of(found.place, hovered.identity)

    def frames(self) -> list[Frame]:
        """Returns the main frame, and each child frame that has been read."""
        tab = self.browser.tabs.get(self.browser.current_tab, self.tab)
        return [tab.main, *(f for f in tab.frames.values() if f.has_world and f is not tab.main)]

    async def arm(self, besides: Frame | None = None) -> None:
        """Has each frame but `besides` attribute the work that starts from now on to this step."""
        main, *others = self.frames()
        calls: list[Awaitable[list[str] | None]] = [] if main is besides else [main.page.arm()]
        calls += [best_effort(frame.page.arm()) for frame in others if frame is not besides]
        for missed in await asyncio.gather(*calls):
            toasts.note_missed(self.journal, missed or [])


@contextlib.contextmanager
def after_input() -> Iterator[None]:
    """Leaves the block early if the input has taken the page away, or opened a dialog."""
    with contextlib.suppress(*PAGE_GONE_ERRORS, NotHere, CdpError):
        yield


async def best_effort(
    call: Awaitable[Answer], seconds: float = _BEST_EFFORT_SECONDS
) -> Answer | None:
    """Returns a call's result, or None if its frame is stuck or gone.

    It is for frames that the step is not about.
    """
    with contextlib.suppress(*PAGE_GONE_ERRORS, TimeoutError):
        async with asyncio.timeout(seconds):
            return await call
    return None
