"""The calls that take a session's turn."""

import asyncio
import base64
import contextlib
import time
from collections.abc import AsyncIterator

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse, Outcome
from browserd.v1.event_pb2 import Event
from browserd.v1.run_pb2 import RunRequest, RunResponse
from browserd.v1.snapshot_pb2 import SnapshotRequest, SnapshotResponse
from browserd.v1.state_pb2 import LoadStateRequest, LoadStateResponse

from ..actions import act, tabs
from ..cdp.connection import CdpError
from ..errors import BrokerError, BrowserLost, StorageFailed, TabCrashed, Timeout
from ..page import journal, script, seeding, snapshot
from ..page.deadline import DEFAULT_MS, Deadline
from ..page.grammar import count, inline
from . import storage_state
from .checkpointer import NOT_SAVED
from .host import Running
from .session import Session

_SCRIPT_MS = (1_000, 60_000, 120_000)
_SAVE_SECONDS = 5


@contextlib.asynccontextmanager
async def _masking_errors(session: Session) -> AsyncIterator[None]:
    """For any call that reads a page. It goes inside the ledger, which stores errors."""
    try:
        yield
    except BrokerError as error:
        mask = session.shared.secrets.mask
        error.message = mask(error.message)
        error.facts = {name: mask(value) for name, value in error.facts.items()}
        raise


@contextlib.asynccontextmanager
async def _using(session: Session, deadline: Deadline) -> AsyncIterator[Running]:
    """Saves any login that the call brought, however the call ends."""
    try:
        running = await session.awake(deadline)
    except BrokerError as error:
        error.harmless = True
        raise
    try:
        async with _masking_errors(session):
            yield running
    except BrokerError:
        await _save_logins(running)
        raise
    await _save_logins(running)


async def _save_logins(running: Running) -> None:
    with contextlib.suppress(CdpError, TimeoutError):
        async with asyncio.timeout(_SAVE_SECONDS):
            await running.checkpointer.save_after_call()


def _events(session: Session) -> list[Event]:
    with session.shared.journal.reporting() as events:
        return events


async def take_snapshot(
    session: Session,
    request: SnapshotRequest,
    deadline: Deadline,
    settled: bool = False,
    attached: str = "",
) -> SnapshotResponse:
    """`attached` is what to tell a caller of StartSession who found the session already there."""
    budget = snapshot.budget_of(request)
    async with session.turn(deadline), _masking_errors(session):
        # Reading changes nothing, so it can be tried again on a page that has been brought back.
        for may_retry in (True, False):
            browser = (await session.awake(deadline)).browser
            if attached:
                session.shared.journal.add(event_pb2.EVENT_KIND_ATTACHED, attached)
            try:
                async with deadline.enforce(
                    browser, "the snapshot", "The page is very large, or busy."
                ):
                    reply = await snapshot.take(browser, request, budget, settled)
                break
            except (BrowserLost, TabCrashed):
                if not may_retry:
                    raise
    return reply


async def perform(
    session: Session, request: ActRequest, deadline: Deadline | None = None
) -> ActResponse:
    act.validate(request)
    limit = deadline or Deadline(act.time_allowed(request))
    if request.steps[0].HasField("dialog") and session.busy and not request.request_id:
        return await _answer_out_of_turn(session, request, limit)

    async def steps() -> ActResponse:
        async with _using(session, limit) as running:
            reply = await act.perform(running.browser, session.nudges, request, limit)
        if session.shared.journal.has(NOT_SAVED) and not any(
            e.kind == event_pb2.EVENT_KIND_NOT_SAVED for e in reply.events
        ):
            late = _events(session)
            reply.events.extend(late)
            reply.text = "\n".join([reply.text, *map(journal.line, late)])
        session.shared.journal.withdraw(NOT_SAVED)
        return reply

    done = None
    try:
        async with session.turn(limit):
            done = await session.ledger.once(request, ActResponse, steps)
    except StorageFailed as error:
        if done:
            # The numbers in the reply could not be reserved, so only its outcomes are given.
            lines = [f"ok {outcome.text}" for outcome in done.outcomes]
            error.partial = ActResponse(outcomes=done.outcomes, text="\n".join(lines))
            error.message = f"every step was performed, but browserd {error.message}"
        raise
    return done


async def _answer_out_of_turn(
    session: Session, request: ActRequest, deadline: Deadline
) -> ActResponse:
    """The call that has the turn reports what follows from the answer."""
    async with session.until_ended():
        done = await tabs.answer(session.shared, request.steps[0].dialog)
    reply = ActResponse(outcomes=[Outcome(text=done.text)], text=f"ok {done.text}")
    del request.steps[0]
    if request.steps:
        rest = await perform(session, request, deadline)
        rest.text = f"{reply.text}\n{rest.text}"
        reply.MergeFrom(rest)
    return reply


async def run(session: Session, request: RunRequest) -> RunResponse:
    least, usual, most = _SCRIPT_MS
    deadline = Deadline(max(least, min(request.timeout_ms or usual, most)))

    async def evaluate() -> RunResponse:
        still = "It may still be running; `session act reload` ends it."
        async with (
            _using(session, deadline) as running,
            deadline.enforce(running.browser, "the script", still),
        ):
            value = await script.run(running.browser, request.source, request.elements)
        return RunResponse(json=value, events=_events(session))

    async with session.turn(deadline):
        return await session.ledger.once(request, RunResponse, evaluate)


@contextlib.asynccontextmanager
async def _simple_call(
    session: Session, timeout_ms: int, what: str, otherwise: str
) -> AsyncIterator[Running]:
    deadline = Deadline(timeout_ms or DEFAULT_MS)
    async with (
        session.turn(deadline),
        _using(session, deadline) as running,
        deadline.enforce(running.browser, what, otherwise),
    ):
        yield running


async def screenshot(session: Session, timeout_ms: int) -> tuple[bytes, list[Event]]:
    async with _simple_call(session, timeout_ms, "the screenshot", "Nothing was saved.") as running:
        tab = await running.browser.current()
        await tab.arrived()
        picture = await tab.send("Page.captureScreenshot", format="png")
    return base64.b64decode(picture["data"]), _events(session)


async def cdp_url(session: Session) -> str:
    if not session.host.running:
        deadline = Deadline(DEFAULT_MS)
        async with session.turn(deadline):
            await session.awake(deadline)
    if not (keeper := session.host.record.keeper):
        raise BrowserLost
    return keeper.cdp_url


async def hibernate(session: Session, timeout_ms: int) -> None:
    deadline = Deadline(timeout_ms or DEFAULT_MS)
    async with session.turn(deadline):
        try:
            async with asyncio.timeout_at(deadline.at):
                await session.host.close()
        except TimeoutError:
            raise Timeout(what="hibernating", ms=deadline.ms, state="See `session list`.") from None


async def save_state(session: Session, timeout_ms: int) -> tuple[bytes, list[Event]]:
    async with _simple_call(
        session, timeout_ms, "reading the state", "Nothing was saved."
    ) as running:
        await running.checkpointer.read_storage(everything=True)
        state = storage_state.write(
            await running.checkpointer.cookies(), session.shared.storage.local
        )
    return state, _events(session)


async def load_state(session: Session, request: LoadStateRequest) -> LoadStateResponse:
    cookies, origins, has_databases = storage_state.read(request.json)
    fresh = [cookie for cookie in cookies if not 0 <= cookie["expires"] < time.time()]
    shared = session.shared
    async with _simple_call(
        session, request.timeout_ms, "loading the state", "Part of it may be in."
    ) as running:
        bad_cookies = await seeding.set_cookies(running.browser.connection.root, fresh)
        bad_origins = await seeding.set_local_storage(running.browser, origins, replace=False)
        for origin in origins.keys() - bad_origins:
            shared.storage.replace(
                0, True, origin, shared.storage.local.get(origin, {}) | origins[origin]
            )
    left_out = [
        f"{count(len(cookies) - len(fresh), 'expired cookie')}" * (len(fresh) < len(cookies)),
        f"{count(bad_cookies, 'cookie')} that the browser refused" * bool(bad_cookies),
        f"the storage of {inline(', '.join(bad_origins))}" * bool(bad_origins),
        "IndexedDB" * has_databases,
    ]
    if any(left_out):
        shared.journal.add(
            event_pb2.EVENT_KIND_HINT, f"not loaded: {'; '.join(filter(None, left_out))}"
        )
    return LoadStateResponse(
        cookies=len(fresh) - bad_cookies,
        origins=len(origins) - len(bad_origins),
        events=_events(session),
    )
