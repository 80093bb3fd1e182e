"""The reply to Act: the outcomes, and then what they caused."""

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
from .runner import WAITS, Runner
from .sent_writes import note_writes
from .settle import watch
from .step import Result

# What a failed Act says of the page must fit in gRPC's trailers.
_FAILURE_BYTES = 2000
_FAILURE_SECONDS = 1.5
_CHANGES_BYTES = 4000
_FEWEST_SNAPSHOT_BYTES = 2000
_BACKLOG = "these changes include those of the steps that were --quiet"
# The kind of each change in the API, and the sign that its line begins with.
_KINDS = {
    "added": (act_pb2.CHANGE_KIND_ADDED, "+ "),
    "removed": (act_pb2.CHANGE_KIND_REMOVED, "- "),
    "unprompted": (act_pb2.CHANGE_KIND_UNPROMPTED, "~ "),
    "cut": (act_pb2.CHANGE_KIND_CUT, ""),
}


class Report:
    def __init__(self, runner: Runner, request: ActRequest) -> None:
        self._runner = runner
        self._shared = runner.browser.shared
        self._request = request
        self._reply = ActResponse()
        self._result = Result()

    async def read_after_failure(self) -> None:
        with contextlib.suppress(BrokerError, TimeoutError):
            await asyncio.wait_for(self._runner.settle(), self._runner.deadline.spare(1))
        with contextlib.suppress(BrokerError, TimeoutError):
            async with asyncio.timeout(_FAILURE_SECONDS):
                await self._read_page(_FAILURE_BYTES)

    async def read_page(self, budget: int) -> None:
        """A reply of "no change seen" must not be wrong, so it waits for a second look."""
        browser, result = self._runner.browser, self._result
        has_backlog, browser.has_backlog = browser.has_backlog, False
        await self._read_page(budget)
        is_pending = self._shared.journal.has(snapshot.PENDING)
        if self._is_blind() and result.unchanged and not (result.redrawn or is_pending):
            await watch(self._runner.step)
            await self._read_page(budget, has_watched=True)
        if has_backlog and self._reply.changes and not self._result.is_new:
            self._shared.journal.add(event_pb2.EVENT_KIND_HINT, _BACKLOG)

    def _is_blind(self) -> bool:
        outcomes = self._runner.outcomes
        return bool(outcomes) and all(outcome.blind for outcome in outcomes)

    async def _read_page(self, budget: int, has_watched: bool = False) -> None:
        """Finds the changes, or takes a snapshot if they would not do."""
        browser = self._runner.browser
        tab = await browser.current()
        found = None
        scrolled = any(outcome.scrolled for outcome in self._runner.outcomes)
        waited = (
            has_watched
            or bool(self._request.until)
            or any(step.WhichOneof("verb") in WAITS for step in self._request.steps)
        )
        room = budget - size_of(self._outcome_lines())
        try:
            if browser.shown_tab == tab.number:
                with contextlib.suppress(PageChanged, TabClosed):
                    most = max(room - 500 if scrolled else min(room, _CHANGES_BYTES), 500)
                    found = await views.changes(
                        tab, tab.main, ChangeOptions(most, scrolled, waited)
                    )
        except DialogOpen:
            self._result.unchanged = False
            return
        except TabCrashed:
            await reopen(browser, self._runner.deadline)
        if found:
            self._take_changes(found)
        elif not self._shared.dialog:
            await self._take_snapshot(max(room, min(budget, _FEWEST_SNAPSHOT_BYTES)))

    def _take_changes(self, found: views.Changes) -> None:
        shared, result = self._shared, self._result
        toasts.note_missed(shared.journal, found.missed_messages)
        if found.title is not None:
            text = f"title: {inline(shared.secrets.mask(found.title))}"
            shared.journal.add(event_pb2.EVENT_KIND_TITLE_CHANGED, text, "title", title=found.title)
        if found.captcha and found.caused:
            shared.journal.add(event_pb2.EVENT_KIND_HINT, snapshot.CAPTCHA)
        result.unchanged = not (
            found.caused or shared.journal.has_effects(self._runner.first_event)
        )
        result.digest, result.redrawn = found.digest, "" if found.caused else found.redrawn
        for line in found.lines:
            self._add_change(line)
        self._runner.recording.note_page(found.title or "", found.news)
        self._runner.recording.note_lines(
            [(one.change or "cut", one.text) for one in found.lines], False
        )

    async def _take_snapshot(self, budget: int) -> None:
        # The events go before the snapshot, not inside it.
        with self._shared.journal.reporting() as events:
            self._reply.events.extend(events)
        room = budget - size_of([journal.line(event) for event in events])
        request = SnapshotRequest(text_only=self._request.text_only)
        taken = await snapshot.read(self._runner.browser, request, max(room, 500), after_step=True)
        self._reply.snapshot.CopyFrom(taken.snapshot)
        self._reply.events.extend(taken.events)
        self._result = Result([taken.header, *taken.body], is_new=True, digest=taken.digest)
        self._runner.recording.note_page(taken.snapshot.title, taken.news)
        lines = [("added", line) for line in taken.body] + [("cut", "")] * taken.snapshot.cut
        self._runner.recording.note_lines(lines, True)

    def _add_change(self, line: Printed) -> None:
        kind, sign = _KINDS[line.change or "cut"]
        self._result.lines.append(sign + line.text)
        change = Change(kind=kind, text=line.text.lstrip())
        if not self._request.text_only:
            change.elements.extend(snapshot.element_of(one) for one in line.elements)
        self._reply.changes.append(change)

    def _outcome_lines(self) -> list[str]:
        outcomes = self._runner.outcomes
        return [line for one in outcomes for line in (f"ok {one.text}", *one.details)]

    def _say_what_came_of_it(self, has_written: bool) -> None:
        """For steps whose only evidence is what they do to the page."""
        last, result = self._runner.outcomes[-1], self._result
        if result.redrawn:
            last.notes.append(f"; the text is the same, but the picture changed {result.redrawn}")
        elif result.unchanged and not has_written:
            last.notes.append("; no change seen")
        if result.unchanged and (seconds := self._runner.step.timer_seconds):
            text = f"the page has set a timer that fires in {seconds:.1f} s"
            self._shared.journal.add(event_pb2.EVENT_KIND_PENDING, text, snapshot.PENDING)

    def finish(self, loop_hints: LoopHints, failed: bool = False) -> ActResponse:
        shared, reply, outcomes = self._shared, self._reply, self._runner.outcomes
        result = self._result
        blind = self._is_blind()
        has_written = self._runner.has_acted and note_writes(
            self._runner.browser, self._runner.began
        )
        if blind and not failed:
            self._say_what_came_of_it(has_written)
        for one in outcomes:
            outcome = Outcome(
                text=one.text,
                used_twin=one.used_twin,
                verb=one.verb,
                result_json=one.result,
            )
            if one.subject:
                outcome.element.CopyFrom(snapshot.element_of(one.subject.element))
            reply.outcomes.append(outcome)
        is_same = result.unchanged and not result.redrawn
        stuck = blind or all(outcome.idle for outcome in outcomes)
        idle = (is_same and stuck) or (failed and not outcomes)
        if advice := loop_hints.advice(self._request.steps, outcomes, result, idle):
            shared.journal.add(event_pb2.EVENT_KIND_HINT, advice)
        if not any(event.kind == event_pb2.EVENT_KIND_DIALOG for event in reply.events):
            snapshot.note_dialog(shared)
        with shared.journal.reporting() as events:
            reply.events.extend(events)
        notes = [journal.line(event) for event in reply.events]
        reply.text = "\n".join([*self._outcome_lines(), *notes, *result.lines])
        return reply
