"""Runs each step: calls its handler, confirms any press, waits for the page, and verifies.

A handler only says what to check and which input to send. Waiting, tracing and catching errors are
done here.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator

from google.protobuf.message import Message

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import Step, Target

from ..cdp.errors import CdpError
from ..errors import (
    BrokerError,
    ClickLost,
    DialogOpen,
    ElementChanged,
    ElementMoving,
    InputLost,
    NotHere,
)
from ..errors.policy import WriteHeld
from ..page.reading.finder import needs_search
from ..page.tabs import clipboard
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import Deadline
from . import pointer
from .handlers import HANDLERS
from .recording import Recording
from .settle import settle
from .step import PAGE_GONE_ERRORS, Missed, Outcome, StepContext, Subject, after_input

Attempt = Callable[[StepContext], Awaitable[Outcome]]

# These verbs send no input, and only wait for the page.
WAITING_VERBS = ("wait", "expect")
_MAX_ATTEMPTS = 8
_PICTURE_SECONDS = 3
_MAPPING_SECONDS = 2


def repeat_count(step: Step) -> int:
    """Returns how many times the caller asked for the step to be done, or 0 if it did not say."""
    return step.click.times + step.press.times


def targets_in(message: Message) -> Iterator[Target]:
    """Yields every target in a message, at any depth."""
    if isinstance(message, Target):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from targets_in(inner)


def _is_searched_for(target: Target) -> bool:
    """Returns whether a target means whatever matches it now, and not an element that was shown."""
    return bool(needs_search(target) or target.recorded or target.HasField("css"))


def _error_for(miss: Missed) -> BrokerError:
    """Returns the error to report when the last attempt at a press has missed too."""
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
        self._input_count_when_settled = 0
        # How far a step that is repeated had come, as a sentence, while it is not finished.
        self.progress = ""
        self.began = time.monotonic()
        self.first_event = browser.journal.serial

    @property
    def has_acted(self) -> bool:
        """Whether any step has succeeded, or the current one has sent input."""
        return bool(self.outcomes) or self.step.input.sent

    async def perform(self, asked: Step, attempt: Attempt | None = None) -> None:
        """Performs and traces one step.

        If given, `attempt` is called in place of the verb's handler.
        """
        await self.recording.note_effects(self.deadline.remaining())
        await self.browser.current()
        step = self.step = StepContext(self.browser, self.deadline)
        self._input_count_when_settled = 0
        verb = asked.WhichOneof("verb") or ""
        attempt = attempt or (lambda step: HANDLERS[verb].perform(step, getattr(asked, verb)))
        # This raises if a person has taken control in the live view.
        self.browser.screen.require_agent()
        with self.recording.step(step, asked, self.outcomes), step.journal.during_step():
            try:
                await self._wait_until_ready(verb)
                # Whatever has changed on the page since the last step is what a wait is for.
                reads_page = HANDLERS[verb].needs_page and verb not in WAITING_VERBS
                # After an earlier step of this call, `note_effects` has only just read the page.
                await self.recording.note_meanwhile(step, reads_page and not self.outcomes)
                may_search_again = all(map(_is_searched_for, targets_in(asked)))
                await self._attempt_until_it_lands(verb, attempt, may_search_again)
                if (times := repeat_count(asked)) > 1:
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
                step.times_done = done
                step.input.press_has_landed()
                step.move_to(await self.browser.current())
                await self._wait_until_ready(verb)
                await self._attempt_until_it_lands(verb, attempt)
        finally:
            step.identities[:] = identities
        self.progress, step.times_done = "", 0
        self.outcomes[-1].notes.insert(0, f" {times} times")

    async def _wait_until_ready(self, verb: str) -> None:
        """Raises if a dialog or held write blocks the verb, and waits for a page that it needs."""
        if verb not in ("dialog", "tab") and (dialog := self.browser.dialogs.first):
            raise DialogOpen(dialog=dialog)
        held = self.browser.writes.blocking(self.step.tab.target_id)
        if held and verb not in ("dialog", "tab", "wait"):
            raise WriteHeld(id=held.shown.id)
        if HANDLERS[verb].needs_page:
            await self.step.tab.arrived()
            self.step.move_to(self.step.tab)

    async def _attempt_until_it_lands(
        self, verb: str, attempt: Attempt, may_search_again: bool = False
    ) -> None:
        """Runs the handler and finishes the step, trying again whenever its press misses.

        A press that would miss never reaches the page, so trying again repeats no input. With
        `may_search_again`, it also tries again if the element's label or record changes before any
        input, since the search then decides anew which element is meant.
        """
        step, since = self.step, time.time()
        for attempts_left in reversed(range(_MAX_ATTEMPTS)):
            step.identities.clear()
            step.expected = step.pressed = None
            try:
                outcome = await self._call_handler(attempt)
                outcome.verb = verb
                return await self._finish(outcome)
            except ElementChanged:
                if step.input.sent or not (may_search_again and attempts_left):
                    raise
            except Missed as miss:
                if not attempts_left:
                    raise _error_for(miss) from None
                self._input_count_when_settled = 0
                await miss.subject.page.next_frame()
                await self._await_pictures(since)

    async def _call_handler(self, attempt: Attempt) -> Outcome:
        """Returns the handler's outcome, or the expected one if its input took the page away."""
        sent_before = self.step.input.count
        try:
            return await attempt(self.step)
        except (*PAGE_GONE_ERRORS, NotHere, CdpError):
            if self.step.input.count > sent_before and self.step.expected:
                return self.step.expected
            raise

    async def _finish(self, outcome: Outcome) -> None:
        """Confirms the press, waits for the page, and verifies and stores the outcome."""
        step = self.step
        # Settling starts while the guard is asked for its verdict, so they share a round trip.
        settling = asyncio.create_task(self.settle(outcome.arrived))
        try:
            # A press has "slipped" if it hit the element, but the release hit something else.
            slipped = step.pressed if await pointer.confirm_press(step) == "slipped" else None
            # Time may run out during the wait, and the step has been performed all the same.
            is_sure = not (slipped or outcome.verify)
            if is_sure:
                self.outcomes.append(outcome)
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
        if not is_sure:
            self.outcomes.append(outcome)
        await self.settle()
        await clipboard.report_copy(self.browser)
        await self.browser.console.wait_for_source_maps(self.deadline.remaining(_MAPPING_SECONDS))
        if step.tab.file_chooser:
            outcome.needs_visible_effect = False
            hint = "that opened a file chooser; use `session act upload N FILE` instead"
            step.journal.add(event_pb2.EVENT_KIND_HINT, hint)

    async def settle(self, arrived: bool = False) -> None:
        """Waits for the effects of any input that was sent since the last wait.

        With `arrived`, the tab has reached a new page, so it waits even if nothing was sent.
        """
        sent = self.step.input.count
        if arrived or sent > self._input_count_when_settled:
            await settle(self.step)
            self._input_count_when_settled = sent

    async def _require_reaction(self, subject: Subject) -> None:
        """Raises ClickLost unless the page reacted to a press whose release hit something else.

        Such a press is enough only for a control that acts as it is pressed.
        """
        with after_input():
            if self.step.journal.has_effects(self.first_event):
                return
            frames = {subject.place.frame, self.step.tab.main}
            if not any([await frame.page.has_reacted() for frame in frames]):
                raise ClickLost(element=subject.text)

    async def _await_pictures(self, since: float) -> None:
        """Waits for the images that were requested after `since`.

        An icon that changes its picture on hover has no size until the new one has come.
        """
        images = [
            request
            for request in self.step.network.all()
            if request.type == "image" and request.started >= since
        ]
        seconds = self.deadline.remaining(since + _PICTURE_SECONDS - time.time())
        await self.step.until(lambda: all(request.finished for request in images), seconds)
