"""The calls that run a caller's script, or lend the browser to one."""

import asyncio
from collections.abc import AsyncIterator

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import Target
from browserd.v1.event_pb2 import Event
from browserd.v1.run_pb2 import FinishScriptRequest, MaskRequest, RunRequest, RunResponse
from browserd.v1.session_pb2 import GetCdpUrlResponse

from ...actions.recording import Recording, masked_arguments
from ...actions.step import Outcome, StepContext
from ...errors import BadRequest, BrowserLost, DialogOpen
from ...errors.attaching import NotWhileAttached
from ...errors.policy import CdpNotAllowed
from ...errors.scripts import NotReadOnly
from ...page.reading import snapshot
from ...page.reporting.grammar import inline
from ...page.reporting.masking import mask_json
from ...page.scripts import evaluation
from ...page.tabs.browser import Browser
from ...page.tabs.deadline import DEFAULT_MS, Deadline, interrupt_page
from ..call_queue.call_scope import browser_call, take_events, using_browser
from ..call_queue.session import Session
from ..settings import policies
from . import tracing

_MIN_SCRIPT_MS = 1_000
_DEFAULT_SCRIPT_MS = 60_000
_MAX_SCRIPT_MS = 120_000
_MAX_MASKED_MEGABYTES = 80
_LEAVING_SECONDS = 1
_LOADING_SECONDS = 3
_COPYING_SECONDS = 20
_READ_ONLY = "The policy is `--scripts read-only`."


async def run(session: Session, request: RunRequest) -> RunResponse:
    """Runs the caller's JavaScript in the page, at most once for each request id."""
    policy = session.process.policy
    if policy.scripts == "read-only":
        request.read_only = True
    else:
        policies.require_scripts(policy, "a script")
    evaluation.validate(request)
    deadline = Deadline(
        max(_MIN_SCRIPT_MS, min(request.timeout_ms or _DEFAULT_SCRIPT_MS, _MAX_SCRIPT_MS)),
        bool(request.timeout_ms),
    )

    async def evaluate() -> RunResponse:
        if request.read_only:
            state_on_timeout = "It was stopped."
        else:
            state_on_timeout = "It may still be running; `session act reload` ends it."
        async with (
            using_browser(session, deadline) as running,
            deadline.enforce(running.browser, "the script", state_on_timeout),
        ):
            try:
                value = await _run_traced(running.browser, request, deadline)
            except NotReadOnly as error:
                if policy.scripts == "read-only":
                    raise NotReadOnly(_READ_ONLY) from error
                raise
            except asyncio.CancelledError:
                # What keeps the page busy is the caller's own script, and the caller has gone.
                # Time is left and the session lives, so this is neither a timeout nor `session
                # end`.
                if deadline.remaining() and not session.ended:
                    await interrupt_page(running.browser)
                raise
        return RunResponse(json=value, events=take_events(session))

    async with session.turn(deadline):
        return await session.request_ids.once(request, RunResponse, evaluate)


async def _run_traced(browser: Browser, request: RunRequest, deadline: Deadline) -> str:
    """Resolves the script's targets, runs it and adds it to the trace. Returns its JSON result."""
    if not request.read_only:
        browser.screen.require_agent()
    await browser.current()
    step = StepContext(browser, deadline)
    recording, done = Recording(browser), list[Outcome]()
    given = {"source": request.source} | (
        {"params": request.params_json} if request.params_json else {}
    )
    try:
        with recording.other(
            step, "script", masked_arguments(given, browser.secrets), done
        ) as record:
            await step.tab.arrived()
            # `take` finds an element, or raises, and records it for the trace.
            for number in request.elements:
                await step.take(Target(number=number))
            target_numbers = [(await step.take(target)).number for target in request.targets]
            numbered = RunRequest()
            numbered.CopyFrom(request)
            numbered.elements[:] = [*request.elements, *target_numbers]
            value, is_statements = await evaluation.run(browser, numbered)
            record["args"] |= {"statements": True} if is_statements else {}
            done.append(Outcome(f"ran {inline(request.file_name) or 'a script'}"))
    finally:
        # A read-only call with a `target_id` comes from a Playwright script, which gets one step in
        # the trace for its whole run.
        if not (request.target_id and request.read_only):
            recording.write()
    return value


async def cdp_url(session: Session, ready: bool) -> GetCdpUrlResponse:
    """Returns the keeper's CDP address and the current tab, and wakes the session if need be.

    With `ready`, it also makes sure that no dialog or stuck page would block a script.
    """
    if not session.process.tenant.limits.cdp:
        raise CdpNotAllowed
    policies.require_scripts(session.process.policy, "raw CDP")
    policies.require_no_gate(session.process.policy, "raw CDP")
    if session.process.is_attached:
        reason = "Playwright would take over every tab, with its dialogs and downloads"
        raise NotWhileAttached(what="`cdp-url`, like `run FILE.py`,", reason=reason)
    if ready:
        session.process.screen.require_agent()
    if ready or not session.process.running:
        deadline = Deadline(DEFAULT_MS)
        async with session.turn(deadline):
            running = await session.awake(deadline)
            if ready and (dialog := running.browser.dialogs.first):
                raise DialogOpen(dialog=dialog)
            if ready:
                await _interrupt_if_stuck(running.browser, _LOADING_SECONDS)
    if not ((keeper := session.process.record.keeper) and session.process.running):
        raise BrowserLost
    tab = await session.process.running.browser.current()
    return GetCdpUrlResponse(url=keeper.cdp_url, target_id=tab.target_id)


async def _interrupt_if_stuck(browser: Browser, wait_seconds: float) -> None:
    """Lets a navigation finish, interrupts the page if it is stuck, and reports doing so."""
    tab = await browser.current()
    await browser.changes.until(
        lambda: not tab.navigation.is_pending or tab.obstacle(), wait_seconds
    )
    if not tab.obstacle() and (state := await interrupt_page(browser, wait_seconds)):
        browser.journal.add(event_pb2.EVENT_KIND_RECOVERED, state)


async def finish_script(session: Session, request: FinishScriptRequest) -> list[Event]:
    """Takes the session back after a Playwright script, and returns the events since.

    It traces the run, waits for the script's connection and downloads to end, and applies again the
    download settings and the emulation, which Playwright may have changed.
    """
    given = masked_arguments(
        {"file": request.file_name, "params": request.params_json}, session.process.secrets
    )
    outcome = f"Playwright ran {inline(given['file']) or 'in another program'}"
    tracing.note(
        session, "playwright", outcome, given | {"async": request.is_async}, not request.failed
    )
    async with browser_call(
        session, 0, "taking the session back", "The script has ended."
    ) as running:
        # The keeper may not have seen the script disconnect yet. Another CDP client may be staying.
        await session.process.changes.until(lambda: not running.browser.guests, _LEAVING_SECONDS)
        await running.browser.claim_downloads()
        await _interrupt_if_stuck(running.browser, _LOADING_SECONDS)
        await session.process.changes.until(
            lambda: not session.process.downloads.running, _LOADING_SECONDS
        )
        await session.process.downloads.wait_for_copies(_COPYING_SECONDS)
        if not running.browser.dialogs.first:
            await session.process.overrides.take_effect(running.browser.connection.root)
        snapshot.note_dialog(running.browser)
    return take_events(session)


async def mask(session: Session, first: MaskRequest, others: AsyncIterator[MaskRequest]) -> str:
    """Joins a stream of text, and returns it with the session's secrets masked."""
    policies.require_scripts(session.process.policy, "a script")
    pieces, size = [first.text], len(first.text)
    async for piece in others:
        pieces.append(piece.text)
        if (size := size + len(piece.text)) > _MAX_MASKED_MEGABYTES << 20:
            raise BadRequest(problem=f"a text to mask can have {_MAX_MASKED_MEGABYTES} MB at most")
    text, masked = "".join(pieces), session.process.secrets.mask
    try:
        return mask_json(text, masked) if first.is_json else masked(text)
    except ValueError:
        raise BadRequest(problem="the text is not JSON") from None
