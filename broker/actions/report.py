"""The reply to Act: the outcomes, and then what they caused."""

import asyncio
import contextlib

from browserd.v1 import act_pb2, event_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse, Change, Outcome
from browserd.v1.snapshot_pb2 import SnapshotRequest

from ..cdp.connection import Json
from ..errors import BrokerError, DialogOpen, PageChanged, TabClosed, TabCrashed
from ..page import journal, snapshot, views
from ..page.grammar import inline, size_of
from .acting import Acting, Done
from .nudges import Nudges
from .recording import Recording
from .reopening import reopen
from .settle import settle

# What a failed Act says of the page must fit in gRPC's trailers.
_FAILURE_BYTES = 2000
_FAILURE_SECONDS = 1.5
_CHANGES_BYTES = 4000
_FEWEST_SNAPSHOT_BYTES = 2000
_KINDS = {
    "+": act_pb2.CHANGE_KIND_ADDED,
    "-": act_pb2.CHANGE_KIND_REMOVED,
    "~": act_pb2.CHANGE_KIND_UNPROMPTED,
}


class Report:
    def __init__(self, acting: Acting, request: ActRequest, steps: list[Done]) -> None:
        self._acting = acting
        self._shared = acting.shared
        self._request = request
        self._steps = steps
        self._reply = ActResponse()
        self._page_lines: list[str] = []
        self._unchanged = False
        # Whoever performs the steps records them here, and writes it.
        self.recording = Recording(acting)

    async def read_page(self, budget: int) -> None:
        await self._read_page(budget)
        await self.recording.note_page(self._reply)

    async def read_after_failure(self) -> None:
        if self._acting.sent:
            with contextlib.suppress(BrokerError, TimeoutError):
                await asyncio.wait_for(settle(self._acting), self._acting.deadline.spare(1))
        with contextlib.suppress(BrokerError, TimeoutError):
            async with asyncio.timeout(_FAILURE_SECONDS):
                await self.read_page(_FAILURE_BYTES)

    async def _read_page(self, budget: int) -> None:
        """Finds the changes, or takes a snapshot if they would not do."""
        browser, shared = self._acting.browser, self._shared
        tab = await browser.current()
        found = None
        scrolled = any(step.scrolled for step in self._steps)
        waited = bool(self._request.until) or any(
            step.HasField("wait") for step in self._request.steps
        )
        options = {"scrolled": scrolled, "waited": waited}
        room = budget - size_of(self._outcome_lines())
        try:
            if browser.shown_tab == tab.number:
                with contextlib.suppress(PageChanged, TabClosed):
                    most = room - 500 if scrolled else min(room, _CHANGES_BYTES)
                    found = await views.changes(tab, tab.main, options, max(most, 500))
        except DialogOpen:
            return
        except TabCrashed:
            await reopen(browser, self._acting.deadline)
        if found is None:
            await self._take_snapshot(max(room, min(budget, _FEWEST_SNAPSHOT_BYTES)))
            return
        if found.title is not None:
            text = f"title: {inline(found.title)}"
            shared.journal.add(event_pb2.EVENT_KIND_TITLE_CHANGED, text, "title", title=found.title)
        if found.captcha and found.caused:
            shared.journal.add(event_pb2.EVENT_KIND_HINT, snapshot.CAPTCHA)
        self._unchanged = not found.caused and not shared.journal.has_effects()
        for line in found.lines:
            self._add_change(line)

    async def _take_snapshot(self, budget: int) -> None:
        shared = self._shared
        if shared.dialog:
            return
        # The events go before the snapshot, not inside it.
        with shared.journal.reporting() as events:
            self._reply.events.extend(events)
        room = budget - size_of([journal.line(event) for event in events])
        request = SnapshotRequest(text_only=self._request.text_only)
        taken = await snapshot.take(self._acting.browser, request, max(room, 500), settled=True)
        self._reply.snapshot.CopyFrom(taken.snapshot)
        self._reply.events.extend(taken.events)
        shown = {journal.line(event) for event in taken.events}
        self._page_lines = [line for line in taken.text.split("\n") if line not in shown]

    def _add_change(self, line: Json) -> None:
        secrets = self._shared.secrets
        text = secrets.mask(line["text"])
        self._page_lines.append(text)
        # A frame's lines are indented, and count as added along with it.
        kind = _KINDS.get(
            text[0], act_pb2.CHANGE_KIND_ADDED if text[0] == " " else act_pb2.CHANGE_KIND_CUT
        )
        change = Change(kind=kind, text=text[2:].lstrip() if text[0] in _KINDS else text.lstrip())
        if not self._request.text_only:
            change.elements.extend(snapshot.element_of(one, secrets) for one in line["elements"])
        self._reply.changes.append(change)

    def _outcome_lines(self) -> list[str]:
        return [line for step in self._steps for line in (f"ok {step.text}", *step.details)]

    def finish(self, nudges: Nudges, failed: bool = False) -> ActResponse:
        shared, reply, steps = self._shared, self._reply, self._steps
        blind = bool(steps) and all(step.blind for step in steps)
        if self._unchanged and blind and not failed:
            steps[-1].text += "; no change seen"
            if seconds := self._acting.timer_seconds:
                text = f"the page has set a timer that fires in {seconds:.1f} s"
                shared.journal.add(event_pb2.EVENT_KIND_PENDING, text, snapshot.PENDING)
        for step in steps:
            outcome = Outcome(text=shared.secrets.mask(step.text))
            if subject := step.subject:
                outcome.element.CopyFrom(snapshot.element_of(subject.described, shared.secrets))
                outcome.used_twin = subject.twin
            reply.outcomes.append(outcome)
        stuck = all(
            "nothing scrolled" in step.text or step.text.startswith("already") for step in steps
        )
        idle = (self._unchanged and (blind or stuck)) or (failed and not steps)
        if advice := nudges.advice(self._request, reply, self._page_lines, idle):
            shared.journal.add(event_pb2.EVENT_KIND_HINT, advice)
        if not any(event.kind == event_pb2.EVENT_KIND_DIALOG for event in reply.events):
            snapshot.note_dialog(shared)
        with shared.journal.reporting() as events:
            reply.events.extend(events)
        notes = [journal.line(event) for event in reply.events]
        outcomes = map(shared.secrets.mask, self._outcome_lines())
        reply.text = "\n".join([*outcomes, *notes, *self._page_lines])
        return reply
