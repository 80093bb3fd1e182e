"""Owns the order of a step: its handler, the guard's verdict, the wait, and then the check.

A handler says what to check and which input to send. It does not settle, trace or catch.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import Step

from ..cdp.connection import CdpError
from ..errors import BrokerError, ClickLost, DialogOpen, ElementMoving, InputLost, NotHere
from ..page.tabs import clipboard
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline
from . import pointer
from .handlers import HANDLERS
from .recording import Recording
from .settle import settle
from .step import SWEPT_AWAY, Missed, Outcome, StepContext, Subject, after_input

Attempt = Callable[[StepContext], Awaitable[Outcome]]

# These verbs send no input, and only wait for the page.
WAITS = ("wait", "expect")
_MOST_ATTEMPTS = 8
_PICTURE_SECONDS = 3
_MAPPING_SECONDS = 2


def times_of(step: Step) -> int:
    """How often a step was asked to be repeated, or 0."""
    return step.click.times + step.press.times


def _error_for(miss: Missed) -> BrokerError:
    return (InputLost if miss.is_lost else ElementMoving)(element=miss.subject.text)


class Runner:
    """Performs the steps of one call, and keeps their outcomes."""

    def __init__(self, browser: Browser, deadline: Deadline) -> None:
        self.browser = browser
        self.deadline = deadline
        self.recording = Recording(browser)
        self.outcomes: list[Outcome] = []
        # The step that is under way, or else the last.
        self.step = StepContext(browser, deadline)
        self._settled_at = 0
        # How far a step that is repeated had come, as a sentence, while it is not finished.
        self.progress = ""
        self.began = time.monotonic()
        self.first_event = browser.shared.journal.serial

    @property
    def has_acted(self) -> bool:
        return bool(self.outcomes) or self.step.input.sent

    async def perform(self, asked: Step, attempt: Attempt | None = None) -> None:
        """`attempt` stands in for the verb's handler."""
        await self.browser.current()
        step = self.step = StepContext(self.browser, self.deadline)
        self._settled_at, verb = 0, asked.WhichOneof("verb") or ""
        attempt = attempt or (lambda step: HANDLERS[verb].perform(step, getattr(asked, verb)))
        self.browser.shared.screen.require_agent()
        with self.recording.step(step, asked, self.outcomes), step.journal.during_step():
            try:
                await self._make_ready(verb)
                await self._attempt_until_it_lands(verb, attempt)
                if (times := times_of(asked)) > 1:
                    await self._repeat(verb, attempt, times)
            except BrokerError as error:
                error.note_input(step.input.sent, self.progress)
                raise

    async def _repeat(self, verb: str, attempt: Attempt, times: int) -> None:
        """Performs a step again until it has been done `times` times, and keeps one outcome."""
        step, first = self.step, self.outcomes[-1]
        identities = list(step.identities)
        step.earlier = first.subject if isinstance(first.subject, Subject) else None
        try:
            for done in range(1, times):
                self.outcomes.pop()
                self.progress = f"It was done {done} of {times} times."
                step.input.press_has_landed()
                step.move_to(await self.browser.current())
                await self._make_ready(verb)
                await self._attempt_until_it_lands(verb, attempt)
        finally:
            step.identities[:] = identities
        self.progress = ""
        self.outcomes[-1].notes.insert(0, f" {times} times")

    async def _make_ready(self, verb: str) -> None:
        if verb not in ("dialog", "tab") and (dialog := self.browser.shared.dialog):
            raise DialogOpen(dialog=dialog)
        if HANDLERS[verb].needs_page:
            await self.step.tab.arrived()
            self.step.move_to(self.step.tab)

    async def _attempt_until_it_lands(self, verb: str, attempt: Attempt) -> None:
        """A press that would miss never reaches the page, so trying again repeats no input."""
        step, since = self.step, time.time()
        for attempts_left in reversed(range(_MOST_ATTEMPTS)):
            step.identities.clear()
            step.expected = step.pressed = None
            try:
                outcome = await self._handle(attempt)
                outcome.verb = verb
                return await self._finish(outcome)
            except Missed as miss:
                if not attempts_left:
                    raise _error_for(miss) from None
                self._settled_at = 0
                await miss.subject.page.next_frame()
                await self._await_pictures(since)

    async def _handle(self, attempt: Attempt) -> Outcome:
        sent_before = self.step.input.count
        try:
            return await attempt(self.step)
        except (*SWEPT_AWAY, NotHere, CdpError):
            if self.step.input.count > sent_before and self.step.expected:
                return self.step.expected
            raise

    async def _finish(self, outcome: Outcome) -> None:
        step = self.step
        # Beside the guard's question, so that the two share a round trip.
        settling = asyncio.create_task(self.settle(outcome.arrived))
        try:
            slipped = step.pressed if await pointer.confirm_press(step) == "slipped" else None
            # Time may run out during the wait, and the step has been performed all the same.
            is_sure = not (slipped or outcome.verify)
            self.outcomes += [outcome] * is_sure
            await settling
        finally:
            if not settling.cancel():
                settling.exception()
        if slipped:
            await self._require_reaction(slipped)
            outcome.notes.append(" (pressed on it, but something else was there by the release)")
        if outcome.verify:
            with after_input():
                await outcome.verify()
        self.outcomes += [outcome] * (not is_sure)
        await self.settle()
        await clipboard.report_copy(self.browser)
        await self.browser.shared.console.caught_up(self.deadline.spare(_MAPPING_SECONDS))
        if step.tab.file_chooser:
            outcome.blind = False
            hint = "that opened a file chooser; use `session act upload N FILE` instead"
            step.journal.add(event_pb2.EVENT_KIND_HINT, hint)

    async def settle(self, arrived: bool = False) -> None:
        """Waits for what has been sent since the last wait, if anything has."""
        sent = self.step.input.count
        if arrived or sent > self._settled_at:
            await settle(self.step)
            self._settled_at = sent

    async def _require_reaction(self, subject: Subject) -> None:
        """A press that slipped is enough only for a control that acts as it is pressed."""
        with after_input():
            if self.step.journal.has_effects(self.first_event):
                return
            frames = {subject.place.frame, self.step.tab.main}
            if not any([await frame.page.has_reacted() for frame in frames]):
                raise ClickLost(element=subject.text)

    async def _await_pictures(self, since: float) -> None:
        """An icon that changes its picture on hover has no size until the new one has come."""
        asked = [
            one for one in self.step.network.all() if one.type == "image" and one.started >= since
        ]
        seconds = self.deadline.spare(since + _PICTURE_SECONDS - time.time())
        await self.step.until(lambda: all(one.finished for one in asked), seconds)
