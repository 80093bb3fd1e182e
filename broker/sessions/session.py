"""One named browser, and the order of the calls on it."""

import asyncio
import base64
import contextlib
import dataclasses
from collections.abc import AsyncIterator
from pathlib import Path

from browserd.v1 import event_pb2, session_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse, Outcome
from browserd.v1.event_pb2 import Event
from browserd.v1.run_pb2 import RunRequest
from browserd.v1.snapshot_pb2 import SnapshotRequest, SnapshotResponse

from ..actions import act, tabs
from ..actions.nudges import Nudges
from ..actions.staging import Staging
from ..cdp.connection import Connection
from ..chromium import launch
from ..errors import BrokerError, BrowserLost, SessionBusy, SessionEnded
from ..page import script, snapshot
from ..page.browser import Browser
from ..page.deadline import DEFAULT_MS, Deadline, free
from ..page.shared import Shared
from . import records
from .records import Record

# Numbers are reserved on disk this many at a time, so that no crash leads to one being reused.
_NUMBER_BLOCK = 200
_SCRIPT_MS = (1_000, 60_000, 120_000)
_DESCRIBE_SECONDS = 1
_LARGE = "The page is very large, or busy."


class Session:
    def __init__(self, folder: Path, record: Record, downloads: Path) -> None:
        self.name = record.name
        self.folder = folder
        self.record = record
        shared = Shared(record.hook_name, record.viewport, downloads, record.free_number)
        shared.current_tab = record.current_tab
        connection = Connection(record.keeper.broker_secret)
        self.browser = Browser(connection, shared, dict(record.tabs), record.next_tab)
        self.staging = Staging(folder / "uploads")
        self.starting = False
        self.ended = False
        self._nudges = Nudges()
        self._turns = asyncio.Lock()
        self._calls: set[asyncio.Timeout] = set()

    @property
    def live(self) -> bool:
        return not self.browser.connection.closed

    async def attach(self) -> None:
        await self.browser.attach(self.record.keeper.port)

    def save(self, spare_numbers: int = _NUMBER_BLOCK) -> None:
        browser, record = self.browser, self.record
        used = browser.shared.next_number
        exhausted = used > record.free_number or not spare_numbers
        current = dataclasses.replace(
            record,
            free_number=used + spare_numbers if exhausted else record.free_number,
            tabs={tab.target_id: number for number, tab in browser.tabs.items()},
            next_tab=browser.next_tab,
            current_tab=browser.shared.current_tab,
        )
        if current != record and self.live and not (self.starting or self.ended):
            records.save(self.folder, current)
            self.record = current

    async def end(self) -> None:
        self.ended = True
        for call in self._calls:
            if not call.expired():
                call.reschedule(0)
        self.browser.connection.close()
        await launch.end(self.record.keeper.process, self.record.browser)
        await asyncio.to_thread(launch.remove_folder, self.folder)
        self.browser.shared.downloads.discard_unfinished()

    @contextlib.asynccontextmanager
    async def until_ended(self) -> AsyncIterator[None]:
        if self.ended:
            raise SessionEnded
        scope = asyncio.timeout(None)
        try:
            async with scope:
                self._calls.add(scope)
                yield
        except (TimeoutError, BrowserLost):
            if self.ended:
                raise SessionEnded from None
            raise
        except BrokerError as error:
            mask = self.browser.shared.secrets.mask
            error.message = mask(error.message)
            error.facts = {name: mask(value) for name, value in error.facts.items()}
            raise
        finally:
            self._calls.discard(scope)

    @contextlib.asynccontextmanager
    async def _turn(self, deadline: Deadline) -> AsyncIterator[None]:
        async with self.until_ended():
            try:
                async with asyncio.timeout_at(deadline.at):
                    await self._turns.acquire()
            except TimeoutError:
                raise SessionBusy(ms=deadline.ms) from None
            try:
                if not self.live:
                    raise BrowserLost
                yield
            except asyncio.CancelledError:
                # The caller has gone, and must not leave the page stuck for the next.
                await free(self.browser)
                raise
            finally:
                self._turns.release()
                self.save()

    async def describe(self) -> session_pb2.Session:
        described = session_pb2.Session(name=self.name, state=session_pb2.SESSION_STATE_CRASHED)
        if not self.live:
            return described
        starting, live = session_pb2.SESSION_STATE_STARTING, session_pb2.SESSION_STATE_LIVE
        described.state = starting if self.starting else live
        described.tabs = len(self.browser.tabs)
        if self.record.browser:
            described.browser_pid = self.record.browser.pid
            with contextlib.suppress(BrowserLost, TimeoutError):
                async with asyncio.timeout(_DESCRIBE_SECONDS):
                    shared = self.browser.shared
                    target = (await self.browser.titles()).get(shared.current_tab, {})
                    described.title = shared.secrets.mask(target.get("title", ""))
                    described.url = shared.secrets.mask(target.get("url", ""))[:2000]
        return described

    async def snapshot(self, request: SnapshotRequest) -> SnapshotResponse:
        budget = snapshot.budget_of(request)
        deadline = Deadline(request.timeout_ms or DEFAULT_MS)
        async with self._turn(deadline), deadline.enforce(self.browser, "the snapshot", _LARGE):
            return await snapshot.take(self.browser, request, budget)

    async def first_view(
        self, text_only: bool, deadline: Deadline, attached: str
    ) -> SnapshotResponse:
        """`attached` is what to tell a caller who found the session already there."""
        async with self._turn(deadline), deadline.enforce(self.browser, "the snapshot", _LARGE):
            if attached:
                self.browser.shared.journal.add(event_pb2.EVENT_KIND_ATTACHED, attached)
            request = SnapshotRequest(text_only=text_only)
            return await snapshot.take(self.browser, request, snapshot.DEFAULT_BYTES, not attached)

    async def act(self, request: ActRequest, deadline: Deadline | None = None) -> ActResponse:
        act.validate(request)
        deadline = deadline or Deadline(act.time_allowed(request))
        if request.steps[0].HasField("dialog") and self._turns.locked():
            return await self._answer_out_of_turn(request, deadline)
        async with self._turn(deadline):
            return await act.perform(self.browser, self.staging, self._nudges, request, deadline)

    async def _answer_out_of_turn(self, request: ActRequest, deadline: Deadline) -> ActResponse:
        """The call that has the turn reports what follows from the answer."""
        async with self.until_ended():
            done = await tabs.answer(self.browser.shared, request.steps[0].dialog)
        reply = ActResponse(outcomes=[Outcome(text=done.text)], text=f"ok {done.text}")
        del request.steps[0]
        if request.steps:
            rest = await self.act(request, deadline)
            rest.text = f"{reply.text}\n{rest.text}"
            reply.MergeFrom(rest)
        return reply

    async def run(self, request: RunRequest) -> tuple[str, list[Event]]:
        least, usual, most = _SCRIPT_MS
        deadline = Deadline(max(least, min(request.timeout_ms or usual, most)))
        still = "It may still be running; `session act reload` ends it."
        async with self._turn(deadline), deadline.enforce(self.browser, "the script", still):
            return await script.run(self.browser, request.source, request.elements), self._events()

    async def screenshot(self, timeout_ms: int) -> tuple[bytes, list[Event]]:
        deadline = Deadline(timeout_ms or DEFAULT_MS)
        async with (
            self._turn(deadline),
            deadline.enforce(self.browser, "the screenshot", "Nothing was saved."),
        ):
            tab = await self.browser.current()
            await tab.arrived()
            picture = await tab.send("Page.captureScreenshot", format="png")
            return base64.b64decode(picture["data"]), self._events()

    def _events(self) -> list[Event]:
        with self.browser.shared.journal.reporting() as events:
            return events
