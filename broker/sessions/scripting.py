"""The calls that run a caller's script, or lend the browser to one."""

import asyncio
from collections.abc import AsyncIterator

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import Target
from browserd.v1.event_pb2 import Event
from browserd.v1.run_pb2 import FinishScriptRequest, MaskRequest, RunRequest, RunResponse
from browserd.v1.session_pb2 import GetCdpUrlResponse

from ..actions.recording import Recording, scrubbed
from ..actions.step import Outcome, StepContext
from ..errors import BadRequest, BrowserLost, DialogOpen
from ..errors.attaching import NotWhileAttached
from ..errors.policy import CdpNotAllowed
from ..errors.scripts import NotReadOnly
from ..page.reading import snapshot
from ..page.reporting.grammar import inline
from ..page.reporting.masking import mask_json
from ..page.scripts import evaluation
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import DEFAULT_MS, Deadline, free
from . import policies, tracing
from .call_scope import events_of, simple_call, using
from .session import Session

_SCRIPT_MS = (1_000, 60_000, 120_000)
_MAX_MASKED_MEGABYTES = 80
_LEAVING_SECONDS = 1
_LOADING_SECONDS = 3
_READ_ONLY = "The policy is `--scripts read-only`."


async def run(session: Session, request: RunRequest) -> RunResponse:
    policy = session.shared.policy
    if policy.scripts == "read-only":
        request.read_only = True
    else:
        policies.require_scripts(policy, "a script")
    evaluation.validate(request)
    least, usual, most = _SCRIPT_MS
    deadline = Deadline(
        max(least, min(request.timeout_ms or usual, most)), bool(request.timeout_ms)
    )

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
                    raise NotReadOnly(_READ_ONLY) from error
                raise
            except asyncio.CancelledError:
                # What keeps the page busy is the caller's own script, and the caller has gone.
                if deadline.spare() and not session.ended:
                    await free(running.browser)
                raise
        return RunResponse(json=value, events=events_of(session))

    async with session.turn(deadline):
        return await session.request_ids.once(request, RunResponse, evaluate)


async def _run_traced(browser: Browser, request: RunRequest, deadline: Deadline) -> str:
    if not request.read_only:
        browser.shared.screen.require_agent()
    await browser.current()
    step = StepContext(browser, deadline)
    recording, done = Recording(browser), list[Outcome]()
    given = {"source": request.source} | (
        {"params": request.params_json} if request.params_json else {}
    )
    try:
        with recording.other(
            step, "script", scrubbed(given, browser.shared.secrets), done
        ) as record:
            await step.tab.arrived()
            for number in request.elements:
                await step.take(Target(number=number))
            further = [(await step.take(target)).number for target in request.targets]
            numbered = RunRequest()
            numbered.CopyFrom(request)
            numbered.elements[:] = [*request.elements, *further]
            value, is_statements = await evaluation.run(browser, numbered)
            record["args"] |= {"statements": True} if is_statements else {}
            done.append(Outcome(f"ran {inline(request.file_name) or 'a script'}"))
    finally:
        # A read in a named tab is a Playwright script's, which is traced as a whole.
        if not (request.target_id and request.read_only):
            recording.write()
    return value


async def cdp_url(session: Session, ready: bool) -> GetCdpUrlResponse:
    if not session.process.tenant.limits.cdp:
        raise CdpNotAllowed
    policies.require_scripts(session.shared.policy, "raw CDP")
    if session.shared.is_attached:
        reason = "Playwright would take over every tab, with its dialogs and downloads"
        raise NotWhileAttached(what="`cdp-url`, like `run FILE.py`,", reason=reason)
    if ready:
        session.shared.screen.require_agent()
    if ready or not session.process.running:
        deadline = Deadline(DEFAULT_MS)
        async with session.turn(deadline):
            running = await session.awake(deadline)
            if ready and (dialog := session.shared.dialog):
                raise DialogOpen(dialog=dialog)
            if ready:
                await _free_and_say(running.browser, _LOADING_SECONDS)
    if not ((keeper := session.process.record.keeper) and session.process.running):
        raise BrowserLost
    tab = await session.process.running.browser.current()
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


async def mask(session: Session, first: MaskRequest, others: AsyncIterator[MaskRequest]) -> str:
    policies.require_scripts(session.shared.policy, "a script")
    pieces, size = [first.text], len(first.text)
    async for piece in others:
        pieces.append(piece.text)
        if (size := size + len(piece.text)) > _MAX_MASKED_MEGABYTES << 20:
            raise BadRequest(problem=f"a text to mask can have {_MAX_MASKED_MEGABYTES} MB at most")
    text, masked = "".join(pieces), session.shared.secrets.mask
    try:
        return mask_json(text, masked) if first.is_json else masked(text)
    except ValueError:
        raise BadRequest(problem="the text is not JSON") from None
