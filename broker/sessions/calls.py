"""The calls that take a session's turn."""

import asyncio
import time

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import ActRequest, ActResponse, Outcome, Target
from browserd.v1.event_pb2 import Event
from browserd.v1.files_pb2 import PrintPdfRequest, ScreenshotRequest
from browserd.v1.run_pb2 import FinishScriptRequest, RunRequest, RunResponse
from browserd.v1.session_pb2 import GetCdpUrlResponse
from browserd.v1.snapshot_pb2 import SnapshotRequest, SnapshotResponse
from browserd.v1.state_pb2 import LoadStateRequest, LoadStateResponse

from ..actions import act, tabs
from ..actions.acting import Acting, Done
from ..actions.recording import Recording, scrubbed
from ..errors import BrowserLost, DialogOpen, NotReadOnly, StorageFailed, TabCrashed, Timeout
from ..errors.policy import CdpNotAllowed
from ..page import journal, pictures, script, seeding, snapshot
from ..page.browser import Browser
from ..page.deadline import DEFAULT_MS, Deadline, free
from ..page.grammar import count, inline
from . import policies, storage_state, tracing
from .checkpointer import NOT_SAVED
from .session import Session
from .turns import events_of, masking_errors, simple_call, using

_SCRIPT_MS = (1_000, 60_000, 120_000)
_LEAVING_SECONDS = 1
_LOADING_SECONDS = 3
_NOT_SAVED = "Nothing was saved."
_READ_ONLY = "The policy is `--scripts read-only`."


async def take_snapshot(
    session: Session,
    request: SnapshotRequest,
    deadline: Deadline,
    settled: bool = False,
    attached: str = "",
) -> SnapshotResponse:
    """`attached` is what to tell a caller of StartSession who found the session already there."""
    budget = snapshot.budget_of(request)
    async with session.turn(deadline), masking_errors(session):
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
    session.shared.screen.require_agent()
    policies.check_steps(session.shared.policy, request.steps)
    limit = deadline or Deadline(act.time_allowed(request))
    if request.steps[0].HasField("dialog") and session.busy and not request.request_id:
        return await _answer_out_of_turn(session, request, limit)

    async def steps() -> ActResponse:
        async with using(session, limit) as running:
            reply = await act.perform(running.browser, session.nudges, request, limit)
        if session.shared.journal.has(NOT_SAVED) and not any(
            e.kind == event_pb2.EVENT_KIND_NOT_SAVED for e in reply.events
        ):
            late = events_of(session)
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
    answer = request.steps[0].dialog
    # The text is not known to be no secret.
    tracing.note(
        session, "dialog", done.text, {"accept": answer.accept, "cut": answer.HasField("text")}
    )
    reply = ActResponse(outcomes=[Outcome(text=done.text)], text=f"ok {done.text}")
    del request.steps[0]
    if request.steps:
        rest = await perform(session, request, deadline)
        rest.text = f"{reply.text}\n{rest.text}"
        reply.MergeFrom(rest)
    return reply


async def run(session: Session, request: RunRequest) -> RunResponse:
    policy = session.shared.policy
    if policy.scripts == "read-only":
        request.read_only = True
    else:
        policies.require_scripts(policy, "a script")
    script.validate(request)
    least, usual, most = _SCRIPT_MS
    deadline = Deadline(max(least, min(request.timeout_ms or usual, most)))

    async def evaluate() -> RunResponse:
        still = "It may still be running; `session act reload` ends it."
        still = "It was stopped." if request.read_only else still
        async with (
            using(session, deadline) as running,
            deadline.enforce(running.browser, "the script", still),
        ):
            try:
                value = await _run_traced(running.browser, request, deadline)
            except NotReadOnly as error:
                if policy.scripts == "read-only":
                    advice = "Or leave out --read-only."
                    error.message = error.message.replace(advice, _READ_ONLY)
                raise
        return RunResponse(json=value, events=events_of(session))

    async with session.turn(deadline):
        return await session.ledger.once(request, RunResponse, evaluate)


async def _run_traced(browser: Browser, request: RunRequest, deadline: Deadline) -> str:
    if not request.read_only:
        browser.shared.screen.require_agent()
    await browser.current()
    acting = Acting(browser, deadline)
    recording, done = Recording(acting), list[Done]()
    given = {"source": request.source} | (
        {"params": request.params_json} if request.params_json else {}
    )
    try:
        with recording.other("script", scrubbed(given, browser.shared.secrets), done) as record:
            await acting.tab.arrived()
            for number in request.elements:
                await acting.take(Target(number=number))
            value, is_statements = await script.run(browser, request)
            record["args"] |= {"statements": True} if is_statements else {}
            done.append(Done(f"ran {inline(request.file_name) or 'a script'}"))
    finally:
        # A read in a named tab is a Playwright script's, which is traced as a whole.
        if not request.target_id:
            recording.write()
    return value


async def screenshot(session: Session, request: ScreenshotRequest) -> tuple[bytes, list[Event]]:
    async with simple_call(session, request.timeout_ms, "the screenshot", _NOT_SAVED) as running:
        png = await pictures.screenshot(running.browser, request)
    return png, events_of(session)


async def print_pdf(session: Session, request: PrintPdfRequest) -> tuple[bytes, list[Event]]:
    async with simple_call(session, request.timeout_ms, "printing", _NOT_SAVED) as running:
        pdf = await pictures.pdf(running.browser, request)
    return pdf, events_of(session)


async def cdp_url(session: Session, ready: bool) -> GetCdpUrlResponse:
    if not session.host.tenant.limits.cdp:
        raise CdpNotAllowed
    policies.require_scripts(session.shared.policy, "raw CDP")
    if ready:
        session.shared.screen.require_agent()
    if ready or not session.host.running:
        deadline = Deadline(DEFAULT_MS)
        async with session.turn(deadline):
            running = await session.awake(deadline)
            if ready and (dialog := session.shared.dialog):
                raise DialogOpen(dialog=dialog)
            if ready:
                await _free_and_say(running.browser, _LOADING_SECONDS)
    if not ((keeper := session.host.record.keeper) and session.host.running):
        raise BrowserLost
    tab = await session.host.running.browser.current()
    return GetCdpUrlResponse(url=keeper.cdp_url, target_id=tab.target_id)


async def _free_and_say(browser: Browser, patience: float) -> None:
    tab = await browser.current()
    await browser.shared.until(lambda: not tab.navigation or tab.obstacle(), patience)
    if not tab.obstacle() and (state := await free(browser, patience)):
        browser.shared.journal.add(event_pb2.EVENT_KIND_RECOVERED, state)


async def finish_script(session: Session, request: FinishScriptRequest) -> list[Event]:
    shared = session.shared
    given = scrubbed({"file": request.file_name, "params": request.params_json}, shared.secrets)
    outcome = f"Playwright ran {inline(given['file']) or 'in another program'}"
    tracing.note(
        session, "playwright", outcome, given | {"async": request.is_async}, not request.failed
    )
    async with simple_call(
        session, 0, "taking the session back", "The script has ended."
    ) as running:
        # The keeper may not have seen it go yet. Another guest may be staying.
        await shared.until(lambda: not shared.guests, _LEAVING_SECONDS)
        await _free_and_say(running.browser, _LOADING_SECONDS)
        await shared.until(lambda: not shared.downloads.running, _LOADING_SECONDS)
        if not shared.dialog:
            await shared.overrides.take_effect(running.browser.connection.root)
        snapshot.note_dialog(shared)
    return events_of(session)


async def hibernate(session: Session, timeout_ms: int) -> None:
    session.shared.screen.require_agent()
    deadline = Deadline(timeout_ms or DEFAULT_MS)
    async with session.turn(deadline):
        try:
            async with asyncio.timeout_at(deadline.at):
                await session.host.close()
        except TimeoutError:
            raise Timeout(what="hibernating", ms=deadline.ms, state="See `session list`.") from None


async def save_state(session: Session, timeout_ms: int) -> tuple[bytes, list[Event]]:
    async with simple_call(
        session, timeout_ms, "reading the state", "Nothing was saved."
    ) as running:
        await running.checkpointer.read_storage(everything=True)
        state = storage_state.write(
            await running.checkpointer.cookies(), session.shared.storage.local
        )
    return state, events_of(session)


async def load_state(session: Session, request: LoadStateRequest) -> LoadStateResponse:
    session.shared.screen.require_agent()
    cookies, origins, has_databases = storage_state.read(request.json)
    fresh = [cookie for cookie in cookies if not 0 <= cookie["expires"] < time.time()]
    shared = session.shared
    async with simple_call(
        session, request.timeout_ms, "loading the state", "Part of it may be in."
    ) as running:
        bad_cookies = await seeding.set_cookies(running.browser.connection.root, fresh)
        bad_origins = await seeding.set_local_storage(running.browser, origins, replace=False)
        for origin in origins.keys() - bad_origins:
            shared.storage.replace(
                0, True, origin, shared.storage.local.get(origin, {}) | origins[origin]
            )
        await tracing.note_logins(session, fresh, origins)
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
        events=events_of(session),
    )
