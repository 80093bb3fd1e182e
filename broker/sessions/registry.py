"""The sessions of one home, by name."""

import asyncio
import contextlib
import logging
import re
from pathlib import Path

from browserd.v1.session_pb2 import StartSessionRequest, StartSessionResponse

from ..actions.urls import normalize
from ..chromium import launch
from ..errors import BadName, BrokerError, BrokerStopping, BrowserLost, NoSuchSession
from ..page.deadline import DEFAULT_MS, Deadline
from ..page.grammar import quoted
from . import records, starting
from .session import Session

_ADOPT_SECONDS = 5

log = logging.getLogger(__name__)


def valid_name(name: str) -> str:
    if name and not re.fullmatch(r"[A-Za-z0-9_-]{1,63}", name):
        raise BadName(name=quoted(name, 80))
    return name or "default"


class Registry:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.stopping = False
        self.has_served = False
        self._sessions: dict[str, Session] = {}
        # Set when the session of that name has started, or has gone.
        self._transitions: dict[str, asyncio.Event] = {}
        self._endings: dict[Session, asyncio.Task[None]] = {}

    def all(self) -> list[Session]:
        return [held for _, held in sorted(self._sessions.items()) if not held.ended]

    def find(self, name: str) -> Session:
        session = self._sessions.get(name := valid_name(name))
        if not session or session.ended:
            raise NoSuchSession(name=name)
        return session

    async def ready(self, name: str) -> Session:
        await self._steady(valid_name(name))
        return self.find(name)

    async def _steady(self, name: str) -> None:
        while transition := self._transitions.get(name):
            await transition.wait()

    async def adopt_all(self) -> None:
        for part in ("sessions", "downloads"):
            (self.home / part).mkdir(mode=0o700, exist_ok=True)
        await asyncio.gather(*map(self._adopt, (self.home / "sessions").glob("*.*")))

    async def _adopt(self, folder: Path) -> None:
        if not (folder / records.FILE).exists():
            launch.remove_folder(folder)  # A keeper that is still there leaves with its folder.
            return
        try:
            record = records.load(folder)
        except records.UnreadableRecord as error:
            log.error("the record in %s was left alone: %s", folder.name, error)
            return
        session = Session(folder, record, self.home / "downloads" / record.name)
        if not record.browser:
            await session.end()  # Its start never finished.
            return
        self._sessions[record.name] = session
        with contextlib.suppress(BrowserLost, TimeoutError):
            # The port of a keeper that has died may be anyone's by now.
            if not record.keeper.process.find():
                raise BrowserLost
            await asyncio.wait_for(session.attach(), _ADOPT_SECONDS)
            return
        session.browser.connection.close()

    async def start(self, request: StartSessionRequest) -> StartSessionResponse:
        name = valid_name(request.session)
        url = request.url and normalize(request.url)
        deadline = Deadline(request.timeout_ms or DEFAULT_MS)
        while True:
            await self._steady(name)
            if self.stopping:
                raise BrokerStopping
            if not (session := self._sessions.get(name)):
                return await self._create(name, url, request, deadline)
            if session.live:
                tab = session.browser.tabs.get(session.browser.shared.current_tab)
                notice = f"attached to {name}, which was already running"
                if url and (not tab or tab.url.rstrip("/") != url.rstrip("/")):
                    notice += "; --url was not opened: use `session act goto URL`"
                return await self._first_view(session, request, deadline, notice)
            await self.end(session)

    async def _create(
        self, name: str, url: str, request: StartSessionRequest, deadline: Deadline
    ) -> StartSessionResponse:
        browser = starting.command_for(request)
        session = starting.spawn(self.home, name, browser, starting.viewport_of(request))
        self._sessions[name] = session
        started = self._transitions[name] = asyncio.Event()
        try:
            await starting.connect(session, browser, deadline)
            if url:
                await starting.open_page(session, url, deadline)
            session.starting = False
            records.save(session.folder, session.record)
            reply = await self._first_view(session, request, deadline, "")
        except BaseException:
            await self.end(session)
            raise
        finally:
            self._end_transition(name, started)
        self.has_served = True
        log.info("started %s", name)
        return reply

    async def _first_view(
        self, session: Session, request: StartSessionRequest, deadline: Deadline, attached: str
    ) -> StartSessionResponse:
        view = await session.first_view(request.text_only, deadline, attached)
        return StartSessionResponse(
            session=await session.describe(),
            attached=bool(attached),
            snapshot=view.snapshot,
            events=view.events,
            text=view.text,
        )

    def _end_transition(self, name: str, transition: asyncio.Event) -> None:
        if self._transitions.get(name) is transition:
            del self._transitions[name]
        transition.set()

    async def end(self, session: Session) -> None:
        """Runs to its end even if the caller leaves."""
        if session not in self._endings and self._sessions.get(session.name) is session:
            gone = self._transitions[session.name] = asyncio.Event()
            self._endings[session] = asyncio.create_task(self._remove(session, gone))
        if ending := self._endings.get(session):
            await asyncio.shield(ending)

    async def _remove(self, session: Session, gone: asyncio.Event) -> None:
        try:
            await session.end()
            log.info("ended %s", session.name)
        finally:
            del self._sessions[session.name], self._endings[session]
            self._end_transition(session.name, gone)

    async def end_all(self) -> list[str]:
        sessions = self.all()
        await asyncio.gather(*map(self.end, sessions))
        return [session.name for session in sessions]

    @property
    def busy(self) -> bool:
        return bool(self._transitions) or any(session.live for session in self._sessions.values())

    async def release(self) -> None:
        """Leaves the browsers running, for the next broker."""
        await asyncio.gather(*self._endings.values())
        for session in self.all():
            with contextlib.suppress(BrokerError):
                session.save(spare_numbers=0)
            session.browser.connection.close()
