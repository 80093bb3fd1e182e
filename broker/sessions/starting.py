"""Brings a new session up."""

import asyncio
import secrets
import tempfile
from pathlib import Path

from browserd.v1 import event_pb2
from browserd.v1.act_pb2 import ActRequest, Goto, Step
from browserd.v1.session_pb2 import StartSessionRequest

from ..chromium import command, launch
from ..chromium.command import Command
from ..errors import BadRequest, BrokerError, BrowserLost, StorageFailed
from ..page.deadline import Deadline
from . import records
from .records import Record
from .session import Session

_DEFAULT_VIEWPORT = (1280, 720)
_SIDES = range(100, 10_001)


def viewport_of(request: StartSessionRequest) -> tuple[int, int] | None:
    """None lets the page fill a real window, whatever size a person makes it."""
    if not request.HasField("viewport"):
        return None if request.headed else _DEFAULT_VIEWPORT
    size = request.viewport.width, request.viewport.height
    if any(side not in _SIDES for side in size):
        raise BadRequest(problem="each side of the viewport must be from 100 to 10000")
    return size


def command_for(request: StartSessionRequest) -> Command:
    size = viewport_of(request) or _DEFAULT_VIEWPORT
    return command.build(request.environment.variables, request.headed, size)


def spawn(home: Path, name: str, browser: Command, viewport: tuple[int, int] | None) -> Session:
    """Nothing is awaited, so the name is never free in between. The caller must end the session."""
    try:
        # The name alone would not do where a file system ignores case.
        folder = Path(tempfile.mkdtemp(prefix=f"{name}.", dir=home / "sessions"))
    except OSError as error:
        raise StorageFailed(path=home / "sessions", cause=error.strerror) from error
    try:
        keeper = launch.launch(browser, folder)
    except OSError as error:
        launch.remove_folder(folder)
        raise StorageFailed(path=folder, cause=error.strerror) from error
    record = Record(name, keeper, secrets.token_hex(12), viewport)
    session = Session(folder, record, home / "downloads" / name)
    session.starting = True
    return session


async def connect(session: Session, browser: Command, deadline: Deadline) -> None:
    """Until its record names a browser, a session is ended rather than adopted."""
    records.save(session.folder, session.record)
    try:
        async with session.until_ended(), asyncio.timeout_at(deadline.at):
            await session.attach()
            pid = await session.browser.main_pid()
    except BrowserLost:
        raise launch.failure(browser, session.folder, "it exited at once") from None
    except TimeoutError:
        raise launch.failure(browser, session.folder, f"no answer in {deadline.ms} ms") from None
    session.record.browser = launch.Process.of(pid)


async def open_page(session: Session, url: str, deadline: Deadline) -> None:
    """Leaves what happened in the journal, for the first snapshot to report."""
    request = ActRequest(steps=[Step(goto=Goto(url=url))], quiet=True)
    try:
        reply = await session.act(request, deadline)
    except BrokerError as error:
        error.partial = None
        error.message += " No session was started."
        raise
    for event in reply.events:
        # The snapshot gives the address and any dialog itself, but not a status that is an error.
        loaded = (
            event.kind == event_pb2.EVENT_KIND_NAVIGATED and event.facts.get("status", "") < "400"
        )
        if not loaded and event.kind != event_pb2.EVENT_KIND_DIALOG:
            session.browser.shared.journal.add(event.kind, event.text, None, **event.facts)
