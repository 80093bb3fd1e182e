"""The calls of the live view."""

import asyncio
import base64
import contextlib
import math
from collections.abc import Awaitable, Callable

from browserd.v1 import view_pb2 as api
from browserd.v1.act_pb2 import ActRequest, Step, Wait

from ..actions import keyboard, keys
from ..actions.input import Input
from ..actions.report import Report
from ..actions.runner import Runner
from ..actions.step import SWEPT_AWAY, Outcome
from ..actions.verbs import tabs
from ..cdp.connection import CdpError
from ..errors import BadRequest, BrowserLost, NoDialog, NoSuchTab
from ..errors.view import HandoffWaiting, NobodyCame, NotInControl
from ..page.live_view import Handoff
from ..page.reading.snapshot import DEFAULT_BYTES
from ..page.reporting.grammar import quoted
from ..page.tabs.browser import Browser
from ..page.tabs.deadline import DEFAULT_MS, Deadline
from . import tracing
from .call_scope import simple_call
from .session import Session

_LOOK_SECONDS = 0.05
_TITLE_LOOKS = 10
_INPUT_SECONDS = 2
_HANDOFF_MS = 600_000
_LONGEST_TEXT = 2000
_MOUSE = {
    "move": "mouseMoved",
    "down": "mousePressed",
    "up": "mouseReleased",
    "wheel": "mouseWheel",
}
_BUTTONS = {"": 0, "left": 1, "right": 2, "middle": 4}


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


async def watch(session: Session, send: Callable[[api.WatchResponse], Awaitable[None]]) -> None:
    shared, screen = session.shared, session.shared.screen
    sent, shown, looks = None, screen.frame.copy(), 0
    try:
        async with session.until_ended(), contextlib.AsyncExitStack() as held:
            held.enter_context(screen.watched())
            while True:
                state = api.WatchResponse(
                    tabs=sent.tabs if sent and looks % _TITLE_LOOKS else await _tabs(session),
                    steps=shared.trace.recent,
                    person_in_control=screen.person_in_control,
                    handoff_reason=screen.handoff.reason if screen.handoff else "",
                    dialog=str(shared.dialog or ""),
                )
                if state != sent or screen.frame is not shown:
                    is_new, shown, sent = screen.frame is not shown, screen.frame, state
                    reply = api.WatchResponse(jpeg=base64.b64decode(shown.get("data", "")) * is_new)
                    reply.MergeFrom(state)
                    await send(reply)
                looks += 1
                await asyncio.sleep(_LOOK_SECONDS)
    finally:
        if not screen.watchers:
            _end_takeover(session)


def _end_takeover(session: Session) -> None:
    if session.shared.screen.taken and not session.ended:
        tracing.note(session, "handoff", "a person took control for a while")
    session.shared.screen.taken = False


async def _wake(session: Session) -> None:
    if not session.process.running:
        deadline = Deadline(DEFAULT_MS)
        async with session.turn(deadline):
            await session.awake(deadline)


async def control(session: Session, request: api.ControlRequest) -> None:
    screen, kind = session.shared.screen, request.WhichOneof("input")
    if kind == "take":
        await _wake(session)
        # With nobody watching, nothing would ever return it.
        if not screen.watchers:
            raise BadRequest(problem="control can be taken only while the session is watched")
        screen.taken = screen.handoff is None
    elif not screen.person_in_control:
        raise NotInControl
    elif kind == "done":
        _end_takeover(session)
        if screen.handoff and not screen.handoff.answer.done():
            screen.handoff.answer.set_result(request.done[:_LONGEST_TEXT])
    elif kind == "dialog":
        if not (running := session.process.running):
            raise NoDialog
        await tabs.answer(running.browser, request.dialog)
    elif running := session.process.running:
        # The page has the input, even if it is too busy to say so.
        with contextlib.suppress(*SWEPT_AWAY, CdpError, TimeoutError):
            async with asyncio.timeout(_INPUT_SECONDS):
                await _send(running.browser, request)
    else:
        raise BrowserLost


async def _send(browser: Browser, request: api.ControlRequest) -> None:
    input = Input(await browser.current())
    match request.WhichOneof("input"):
        case "tab":
            if request.tab not in browser.tabs:
                raise NoSuchTab(tab=request.tab)
            browser.use(browser.tabs[request.tab])
        case "key":
            await keyboard.strike(input, keys.parse(request.key))
        case "text":
            await input.text(request.text)
        case "mouse":
            await _point(browser, input, request.mouse)
        case _:
            raise BadRequest(problem="the request names no input")


async def _point(browser: Browser, input: Input, mouse: api.MouseInput) -> None:
    numbers = mouse.at.x, mouse.at.y, mouse.wheel.x, mouse.wheel.y
    if (
        mouse.kind not in _MOUSE
        or mouse.button not in _BUTTONS
        or not all(map(math.isfinite, numbers))
    ):
        raise BadRequest(problem="that is not an event of the mouse")
    if not (shown := browser.shared.screen.frame.get("metadata")):
        raise BadRequest(problem="no picture of this tab has been shown yet")
    await input.mouse(
        type=_MOUSE[mouse.kind],
        x=mouse.at.x * shown["deviceWidth"] / shown["pageScaleFactor"],
        y=mouse.at.y * shown["deviceHeight"] / shown["pageScaleFactor"],
        button=mouse.button or "none",
        buttons=0 if mouse.kind == "up" else _BUTTONS[mouse.button],
        clickCount=min(mouse.clicks, 3),
        deltaX=mouse.wheel.x,
        deltaY=mouse.wheel.y,
    )


async def hand_off(session: Session, request: api.HandoffRequest) -> api.HandoffResponse:
    screen, ms = session.shared.screen, request.timeout_ms or _HANDOFF_MS
    if not 0 < len(request.reason.strip()) <= _LONGEST_TEXT:
        raise BadRequest(problem=f"a hand-off needs a reason, of up to {_LONGEST_TEXT} characters")
    await _wake(session)
    if screen.handoff:
        raise HandoffWaiting
    reason = session.shared.secrets.mask(request.reason)
    screen.handoff, screen.taken = Handoff(reason), False
    try:
        async with session.until_ended(), asyncio.timeout(ms / 1000):
            answer = await screen.handoff.answer
    except BaseException as error:
        if not session.ended:
            tracing.note(
                session, "handoff", "nobody finished the hand-off", {"reason": reason}, ok=False
            )
        if isinstance(error, TimeoutError):
            raise NobodyCame(ms=ms) from None
        raise
    finally:
        screen.handoff = None
    async with simple_call(session, 0, "reading the page", "The person has finished.") as running:
        await running.browser.current()
        runner = Runner(running.browser, Deadline(DEFAULT_MS))
        outcome = Outcome("a person pressed Done")
        # An answer may be a code, so the trace does not have it.
        with runner.recording.other(runner.step, "handoff", {"reason": reason}, runner.outcomes):
            runner.outcomes.append(outcome)
        runner.recording.write()
        outcome.notes += [f", and answered {quoted(answer, 4 * _LONGEST_TEXT)}"] * bool(answer)
        # As after a wait, every change is of interest.
        report = Report(runner, ActRequest(steps=[Step(wait=Wait())]))
        await report.read_page(DEFAULT_BYTES)
        return api.HandoffResponse(answer=answer, result=report.finish(session.loop_hints))
