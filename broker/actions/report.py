"""Builds the reply to Act: the outcomes, and then what they caused."""

import asyncio
import contextlib

from browserd.v1 import act_pb2, event_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse, Change, Outcome
from browserd.v1.snapshot_pb2 import SnapshotRequest

from ..errors import BrokerError, DialogOpen, PageChanged, TabClosed, TabCrashed
from ..page.reading import snapshot, views
from ..page.reporting import journal, toasts
from ..page.reporting.grammar import inline, size_of
from ..page.values import ChangeOptions, Printed
from .loop_hints import LoopHints
from .reopening import reopen
from .runner import WAITING_VERBS, Runner
from .sent_writes import note_writes
from .settle import watch
from .step import Result

# After a change, a timer is named only if it is due this soon. A later one usually hides a message.
_IMMINENT_TIMER_SECONDS = 2

# What a failed Act says of the page must fit in gRPC's trailers.
_FAILURE_BYTES = 2000
_FAILURE_SECONDS = 1.5
_CHANGES_BYTES = 4000
_MIN_SNAPSHOT_BYTES = 2000
_BACKLOG_HINT = "some of these changes may be from earlier --quiet or --find steps"
# The kind of each change in the API, and the sign that its line begins with.
_KINDS = {
    "added": (act_pb2.CHANGE_KIND_ADDED, "+ "),
    "removed": (act_pb2.CHANGE_KIND_REMOVED, "- "),
    "unprompted": (act_pb2.CHANGE_KIND_UNPROMPTED, "~ "),
    "cut": (act_pb2.CHANGE_KIND_CUT, ""),
}


class Report:
    """Collects what the page shows after a call's steps, until `finish` makes the reply.

    `runner` is the object that performed the steps, and holds their outcomes.
    """

    def __init__(self, runner: Runner, request: ActRequest) -> None:
        self._runner = runner
        self._browser = runner.browser
        self._request = request
        self._reply = ActResponse()
        self._result = Result()

    async def read_after_failure(self) -> None:
        """Briefly reads what the page shows after a failed step, and ignores any further error."""
        with contextlib.suppress(BrokerError, TimeoutError):
            await asyncio.wait_for(self._runner.settle(), self._runner.deadline.remaining(1))
        with contextlib.suppress(BrokerError, TimeoutError):
            async with asyncio.timeout(_FAILURE_SECONDS):
                await self._read_page(_FAILURE_BYTES)
                self._note_backlog()

    async def read_page(self, budget: int) -> None:
        """Adds the page's changes to the reply, within `budget` bytes.

        A reply of "no change seen" must not be wrong, so in that case it waits and reads again.
        """
        result = self._result
        await self._read_page(budget)
        is_pending = self._browser.journal.has(snapshot.PENDING)
        if self._needs_visible_effect() and result.unchanged and not (result.redrawn or is_pending):
            await watch(self._runner.step)
            await self._read_page(budget, has_watched=True)
        self._note_backlog()
        await self._runner.recording.note_effects(self._runner.deadline.remaining())

    def _note_backlog(self) -> None:
        """Says so if the changes include those of earlier steps, which no reply had shown."""
        has_backlog, self._browser.has_backlog = self._browser.has_backlog, False
        if has_backlog and self._reply.changes and not self._result.is_new:
            self._browser.journal.add(event_pb2.EVENT_KIND_HINT, _BACKLOG_HINT)

    async def read_matches(self, budget: int) -> None:
        """Adds the lines that match the request's `find` to the reply, within `budget` bytes."""
        request = SnapshotRequest(find=self._request.find, text_only=self._request.text_only)
        bytes_left = max(budget - size_of(self._outcome_lines()), _MIN_SNAPSHOT_BYTES)
        taken = await self._take_snapshot(request, bytes_left)
        self._result = Result(taken.body, is_new=True, digest=taken.digest)

    @property
    def has_seen_no_change(self) -> bool:
        return self._result.unchanged and not self._result.redrawn

    def _needs_visible_effect(self) -> bool:
        """Returns whether a change to the page is the only evidence for every step."""
        outcomes = self._runner.outcomes
        return bool(outcomes) and all(outcome.needs_visible_effect for outcome in outcomes)

    async def _read_page(self, budget: int, has_watched: bool = False) -> None:
        """Adds the page's changes to the reply, or a whole snapshot if there is no useful diff.

        `has_watched` says that the broker has just waited for late changes.
        """
        browser = self._runner.browser
        tab = await browser.current()
        found = None
        scrolled = any(outcome.scrolled for outcome in self._runner.outcomes)
        waited = (
            has_watched
            or bool(self._request.until)
            or any(step.WhichOneof("verb") in WAITING_VERBS for step in self._request.steps)
        )
        bytes_left = budget - size_of(self._outcome_lines())
        try:
            # A diff is only possible against the tab that the caller was last shown.
            if browser.shown_tab == tab.number:
                with contextlib.suppress(PageChanged, TabClosed):
                    max_bytes = max(
                        bytes_left - 500 if scrolled else min(bytes_left, _CHANGES_BYTES), 500
                    )
                    found = await views.changes(
                        tab, tab.main, ChangeOptions(max_bytes, scrolled, waited)
                    )
        except DialogOpen:
            self._result.unchanged = False
            return
        except TabCrashed:
            await reopen(browser, self._runner.deadline)
        if found:
            self._add_changes(found)
        elif not self._browser.dialogs.first:
            request = SnapshotRequest(text_only=self._request.text_only)
            bytes_left = max(bytes_left, min(budget, _MIN_SNAPSHOT_BYTES))
            taken = await self._take_snapshot(request, bytes_left)
            self._result = Result([taken.header, *taken.body], is_new=True, digest=taken.digest)

    def _add_changes(self, found: views.Changes) -> None:
        """Adds a diff's lines to the reply.

        A new title, a CAPTCHA and any toast that has come and gone become events.
        """
        result = self._result
        toasts.note_missed(self._browser.journal, found.missed_messages)
        if found.title is not None:
            text = f"title: {inline(self._browser.secrets.mask(found.title))}"
            self._browser.journal.add(
                event_pb2.EVENT_KIND_TITLE_CHANGED, text, "title", title=found.title
            )
        if found.captcha and found.caused:
            self._browser.journal.add(event_pb2.EVENT_KIND_HINT, snapshot.CAPTCHA)
        result.unchanged = not (
            found.caused or self._browser.journal.has_effects(self._runner.first_event)
        )
        result.digest, result.redrawn = found.digest, "" if found.caused else found.redrawn
        for line in found.lines:
            self._add_change(line)

    async def _take_snapshot(self, request: SnapshotRequest, budget: int) -> snapshot.Reading:
        """Adds the waiting events and a snapshot's data to the reply, and returns its lines."""
        # The events go before the snapshot, not inside it.
        with self._browser.journal.reporting() as events:
            self._reply.events.extend(events)
        bytes_left = budget - size_of([journal.line(event) for event in events])
        taken = await snapshot.read(
            self._runner.browser, request, max(bytes_left, 500), after_step=True
        )
        self._reply.snapshot.CopyFrom(taken.snapshot)
        self._reply.events.extend(taken.events)
        return taken

    def _add_change(self, line: Printed) -> None:
        """Adds one line of a diff to the reply, as text with its sign and as data."""
        kind, sign = _KINDS[line.change or "cut"]
        self._result.lines.append(sign + line.text)
        change = Change(kind=kind, text=line.text.lstrip())
        if not self._request.text_only:
            change.elements.extend(snapshot.element_of(element) for element in line.elements)
        self._reply.changes.append(change)

    def _outcome_lines(self) -> list[str]:
        outcomes = self._runner.outcomes
        return [line for outcome in outcomes for line in (f"ok {outcome.text}", *outcome.details)]

    def _note_visible_effect(self, has_written: bool) -> None:
        """Adds a note to the last outcome if the page's text did not change.

        `has_written` says that the steps sent a request such as a POST, which counts as an effect.
        """
        last, result = self._runner.outcomes[-1], self._result
        if result.redrawn:
            last.notes.append(f"; the text is the same, but the picture changed {result.redrawn}")
        elif result.unchanged and not has_written:
            last.notes.append("; no change seen")
        seconds = self._runner.step.timer_seconds
        if seconds and (result.unchanged or seconds <= _IMMINENT_TIMER_SECONDS):
            text = f"the page has set a timer that fires in {seconds:.1f} s"
            self._browser.journal.add(event_pb2.EVENT_KIND_PENDING, text, snapshot.PENDING)

    def finish(self, loop_hints: LoopHints, failed: bool = False) -> ActResponse:
        """Returns the whole reply: the outcomes, the journal's events, and the page's changes.

        It adds a note if the steps had no visible effect, and asks `loop_hints` whether the caller
        seems to be stuck. `failed` says that a step raised an error.
        """
        reply, outcomes = self._reply, self._runner.outcomes
        result = self._result
        needs_visible_effect = self._needs_visible_effect()
        has_written = self._runner.has_acted and note_writes(
            self._runner.browser, self._runner.began
        )
        if needs_visible_effect and not failed:
            self._note_visible_effect(has_written)
        for performed in outcomes:
            outcome = Outcome(
                text=performed.text,
                used_twin=performed.used_twin,
                verb=performed.verb,
                result_json=performed.result,
            )
            if performed.subject:
                outcome.element.CopyFrom(snapshot.element_of(performed.subject.element))
            reply.outcomes.append(outcome)
        stuck = needs_visible_effect or all(outcome.idle for outcome in outcomes)
        idle = (self.has_seen_no_change and stuck) or (failed and not outcomes)
        if advice := loop_hints.advice(self._request.steps, outcomes, result, idle):
            self._browser.journal.add(event_pb2.EVENT_KIND_HINT, advice)
        if not any(event.kind == event_pb2.EVENT_KIND_DIALOG for event in reply.events):
            snapshot.note_dialog(self._browser)
        with self._browser.journal.reporting() as events:
            reply.events.extend(events)
        notes = [journal.line(event) for event in reply.events]
        reply.text = "\n".join([*self._outcome_lines(), *notes, *result.lines])
        return reply
