"""The calls of the live view."""

import asyncio
import base64
import contextlib
import itertools
from collections.abc import Awaitable, Callable, Sequence

from browserd.v1 import view_pb2 as api
from browserd.v1.act_pb2 import ActRequest, Step, Wait

from ..actions import persons_input
from ..actions.report import Report
from ..actions.runner import Runner
from ..actions.step import SWEPT_AWAY, Outcome
from ..actions.verbs import tabs
from ..cdp.connection import CdpError, Json
from ..errors import BadRequest, BrokerError, BrowserLost, NoDialog
from ..errors.view import HandoffWaiting, HeldByAnother, NobodyCame, NoSuchHandoff, NotInControl
from ..page.live_view import Handoff, Screen
from ..page.reading.snapshot import DEFAULT_BYTES
from ..page.reporting.grammar import quoted
from ..page.tabs import clipboard
from ..page.tabs.deadline import DEFAULT_MS, Deadline
from . import policies, tracing
from .call_scope import simple_call
from .session import Session

_LOOK_SECONDS = 0.05
_TITLE_LOOKS = 10
_INPUT_SECONDS = 2
_HANDOFF_MS = 600_000
_LONGEST_TEXT = 2000
_RELOAD_SECONDS = 5


async def _tabs(session: Session) -> list[api.TabSummary]:
    mask, current = session.shared.secrets.mask, session.shared.current_tab
    with contextlib.suppress(BrowserLost):
        if running := session.process.running:
            return [
                api.TabSummary(
                    number=n,
                    title=mask(tab["title"])[:200],
                    url=mask(tab["url"])[:2000],
                    current=n == current,
                )
                for n, tab in sorted((await running.browser.titles()).items())
            ]
    return []


def _require_handoff(screen: Screen, wanted: str) -> None:
    if wanted and not (screen.handoff and screen.handoff.id == wanted):
        last, how = screen.last_handoff
        raise NoSuchHandoff(how=how if last == wanted else "It has ended, or has not begun.")


def _notice(session: Session) -> str:
    shared, running = session.shared, session.process.running
    if not running:
        is_asleep = session.process.record.hibernated
        return "This session is asleep." if is_asleep else "This session's browser has stopped."
    tab = running.browser.tabs.get(shared.current_tab)
    if tab and tab.crashed:
        return "The tab has crashed. Reload it to go on."
    request = tab and tab.main.failed and shared.network.latest(tab.main.loader_id)
    if request and request.failure:
        return f"The page did not load: {request.failure}."
    return "" if shared.screen.person_in_control else shared.screen.last_handoff[1]


def _state(session: Session, viewer: str, tabs: Sequence[api.TabSummary]) -> api.WatchResponse:
    shared, screen, running = session.shared, session.shared.screen, session.process.running
    is_yours = screen.person_in_control and (screen.holder == viewer or not viewer)
    dialog, shown = shared.dialog, screen.frame.get("metadata")
    return api.WatchResponse(
        tabs=tabs,
        steps=shared.trace.recent,
        person_in_control=screen.person_in_control,
        yours=is_yours,
        held_by_another=screen.person_in_control and screen.holder not in ("", viewer),
        handoff_reason=screen.handoff.reason if screen.handoff else "",
        handoffs=screen.handoffs,
        dialog=str(dialog or ""),
        dialog_default=dialog.default if dialog and dialog.type == "prompt" else None,
        notice=_notice(session),
        picker=persons_input.picker_of(running.browser) if running and is_yours else None,
        page_width=shown["deviceWidth"] / shown["pageScaleFactor"] if shown else 0,
    )


async def _copied(session: Session) -> str | None:
    """For the person alone, and so it is not reported to the agent."""
    shared, running = session.shared, session.process.running
    if not (running and shared.clipboard.is_stale) or shared.dialog:
        return None
    with contextlib.suppress(BrokerError, CdpError, TimeoutError):
        async with asyncio.timeout(_INPUT_SECONDS):
            return await clipboard.take_copy(running.browser)
    return None


async def watch(
    session: Session,
    request: api.WatchRequest,
    send: Callable[[api.WatchResponse], Awaitable[None]],
) -> None:
    shared, screen = session.shared, session.shared.screen
    _require_handoff(screen, request.handoff_id)
    sent, shown, tab = None, screen.frame.copy(), 0
    try:
        async with session.until_ended(), contextlib.AsyncExitStack() as held:
            held.enter_context(screen.watched(request.viewer))
            for looks in itertools.count():
                is_fresh = sent and looks % _TITLE_LOOKS and tab == shared.current_tab
                tab, tabs = (
                    shared.current_tab,
                    sent.tabs if sent and is_fresh else await _tabs(session),
                )
                _require_handoff(screen, request.handoff_id)
                state = _state(session, request.viewer, tabs)
                copied = await _copied(session) if state.yours else None
                if state != sent or screen.frame is not shown or copied is not None:
                    is_new, shown, sent = screen.frame is not shown, screen.frame, state
                    jpeg = base64.b64decode(shown.get("data", "")) if is_new else None
                    reply = api.WatchResponse(jpeg=jpeg, copied=copied)
                    reply.MergeFrom(state)
                    await send(reply)
                await asyncio.sleep(_LOOK_SECONDS)
    finally:
        if request.viewer:
            asyncio.get_running_loop().call_later(
                _RELOAD_SECONDS, _release, session, request.viewer
            )
        elif not screen.watchers:
            _end_takeover(session)


def _release(session: Session, viewer: str) -> None:
    """Unless it has come back, as after a reload."""
    screen = session.shared.screen
    is_holder = screen.holder == viewer or not (screen.holder or screen.watchers)
    if is_holder and not screen.viewers[viewer]:
        _end_takeover(session)


def _deeds(session: Session) -> Json:
    """Ends a person's time in control, and gives what the trace may say of it."""
    shared, running = session.shared, session.process.running
    tab = running and running.browser.tabs.get(shared.current_tab)
    shared.persons_text.leave(tab.url if tab else "")
    deeds, shared.screen.deeds = shared.screen.deeds, []
    return {"did": deeds} if deeds else {}


def _end_takeover(session: Session) -> None:
    screen = session.shared.screen
    if screen.taken and not session.ended:
        tracing.note(session, "handoff", "a person took control for a while", _deeds(session))
    screen.taken, screen.holder, screen.picker = False, "", None


async def _wake(session: Session) -> None:
    if not session.process.running:
        deadline = Deadline(DEFAULT_MS)
        async with session.turn(deadline):
            await session.awake(deadline)


async def control(session: Session, request: api.ControlRequest) -> None:
    screen, kind = session.shared.screen, request.WhichOneof("input")
    _require_handoff(screen, request.handoff_id)
    if kind == "take":
        await _wake(session)
        # With nobody watching, nothing would ever return it.
        if not (screen.viewers[request.viewer] if request.viewer else screen.watchers):
            raise BadRequest(problem="control can be taken only while the session is watched")
        screen.taken, screen.holder = screen.handoff is None, request.viewer
        screen.last_handoff = screen.last_handoff[0], ""
    elif not screen.person_in_control:
        raise NotInControl
    elif request.viewer and screen.holder not in ("", request.viewer):
        raise HeldByAnother
    elif kind == "done":
        _end_takeover(session)
        if screen.handoff and not screen.handoff.answer.done():
            screen.handoff.answer.set_result(request.done[:_LONGEST_TEXT])
    elif kind == "dialog":
        if not (running := session.process.running):
            raise NoDialog
        if request.dialog.text and (tab := running.browser.tabs.get(session.shared.current_tab)):
            session.shared.persons_text.end_run()
            session.shared.persons_text.type(request.dialog.text, tab.url)
            session.shared.persons_text.end_run()
        persons_input.note(
            running.browser, (await tabs.answer(running.browser, request.dialog)).did
        )
    elif running := session.process.running:
        policies.check_steps(session.shared.policy, [request.browse])
        # The page has the input, even if it is too busy to say so.
        with contextlib.suppress(*SWEPT_AWAY, CdpError, TimeoutError):
            async with screen.input_lock, asyncio.timeout(_INPUT_SECONDS):
                await persons_input.send(running.browser, request)
    else:
        raise BrowserLost


async def hand_off(session: Session, request: api.HandoffRequest) -> api.HandoffResponse:
    screen, ms = session.shared.screen, request.timeout_ms or _HANDOFF_MS
    if not 0 < len(request.reason.strip()) <= _LONGEST_TEXT:
        raise BadRequest(problem=f"a hand-off needs a reason, of up to {_LONGEST_TEXT} characters")
    await _wake(session)
    if screen.handoff:
        raise HandoffWaiting
    screen.handoff, screen.taken = Handoff(request.id, request.reason), False
    screen.handoffs += 1
    how = "The hand-off is done, and the agent has control again."
    try:
        async with session.until_ended(), asyncio.timeout(ms / 1000):
            answer = await screen.handoff.answer
    except BaseException as error:
        how = "The agent stopped waiting before Done was pressed, and has control again."
        if not session.ended:
            tracing.note(
                session,
                "handoff",
                "nobody finished the hand-off",
                {"reason": request.reason, **_deeds(session)},
                ok=False,
            )
        if isinstance(error, TimeoutError):
            raise NobodyCame(ms=ms) from None
        raise
    finally:
        screen.handoff, screen.holder, screen.picker = None, "", None
        screen.last_handoff = request.id, how
    async with simple_call(session, 0, "reading the page", "The person has finished.") as running:
        await running.browser.current()
        runner = Runner(running.browser, Deadline(DEFAULT_MS))
        outcome = Outcome("a person pressed Done")
        # An answer may be a code, so the trace does not have it.
        told = {"reason": request.reason, **_deeds(session)}
        with runner.recording.other(runner.step, "handoff", told, runner.outcomes):
            runner.outcomes.append(outcome)
        runner.recording.write()
        outcome.notes += [f", and answered {quoted(answer, 4 * _LONGEST_TEXT)}"] * bool(answer)
        # As after a wait, every change is of interest.
        report = Report(runner, ActRequest(steps=[Step(wait=Wait())]))
        await report.read_page(DEFAULT_BYTES)
        return api.HandoffResponse(answer=answer, result=report.finish(session.loop_hints))
