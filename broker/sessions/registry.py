"""The sessions and profiles of one tenant, by name."""

import asyncio
import contextlib
import logging
from pathlib import Path

from browserd.v1 import session_pb2
from browserd.v1.act_pb2 import Goto
from browserd.v1.session_pb2 import StartSessionRequest, StartSessionResponse
from browserd.v1.snapshot_pb2 import SnapshotRequest

from ..actions.urls import normalize
from ..actions.verbs.navigation import check_goto
from ..cdp.connection import CdpError
from ..config import is_name
from ..errors import (
    BadName,
    BrokerError,
    BrokerStopping,
    NoSuchSession,
    OtherProfile,
    ProfileInUse,
    SessionDamaged,
)
from ..errors.projects import OtherProject
from ..errors.quotas import OverDiskQuota, TooManySessions
from ..page.network.local_files import site_of
from ..page.reporting.grammar import quoted
from ..page.storage.recorder import Recorder
from ..page.tabs.deadline import Deadline
from . import calls, files, profiles, records, start_settings, starting
from .browser_process import remove_folder
from .capacity import Capacity
from .session import Session
from .tenant import Tenant

_LAST_SAVE_SECONDS = 2

log = logging.getLogger(__name__)


def valid_name(name: str, thing: str = "session") -> str:
    if not is_name(name):
        raise BadName(name=quoted(name, 80), thing=thing)
    return name


class Registry:
    def __init__(self, tenant: Tenant, capacity: Capacity) -> None:
        self.tenant = tenant
        self.home = tenant.folder
        self._capacity = capacity
        # In bytes, as last measured; None if there is no quota.
        self.disk_room: int | None = (tenant.limits.disk_mb << 20) or None
        self.stopping = False
        self.has_served = False
        self._sessions: dict[str, Session] = {}
        # Sessions whose records cannot be read: each one's folder, and why.
        self._damaged: dict[str, tuple[Path, str]] = {}
        # Set when the session of that name has started, or has gone.
        self._transitions: dict[str, asyncio.Event] = {}
        self._endings: dict[Session, asyncio.Task[None]] = {}

    def names(self) -> list[str]:
        return sorted(
            [*self._damaged, *(name for name, held in self._sessions.items() if not held.ended)]
        )

    def sessions(self) -> list[Session]:
        return [held for held in self._sessions.values() if not held.ended]

    @property
    def busy(self) -> bool:
        sessions = self._sessions.values()
        return bool(self._transitions) or any(one.process.running or one.busy for one in sessions)

    def find(self, name: str) -> Session:
        self._refuse_if_damaged(name := valid_name(name or "default"))
        session = self._sessions.get(name)
        if not session or session.ended:
            raise NoSuchSession(name=name)
        return session

    def is_damaged(self, name: str) -> bool:
        return name in self._damaged

    def _refuse_if_damaged(self, name: str) -> None:
        if name in self._damaged:
            folder, cause = self._damaged[name]
            fix = f"`session end {name}` removes the session."
            raise SessionDamaged(path=folder / records.FILE, cause=cause, fix=fix)

    async def describe(self, name: str) -> session_pb2.Session:
        if name in self._damaged:
            return session_pb2.Session(name=name, state=session_pb2.SESSION_STATE_DAMAGED)
        return await self.find(name).describe()

    async def ready(self, name: str) -> Session:
        await self._steady(name or "default")
        return self.find(name)

    async def _steady(self, name: str) -> None:
        while transition := self._transitions.get(name):
            await transition.wait()

    async def adopt_all(self) -> None:
        await asyncio.gather(*map(self.adopt, (self.home / "sessions").glob("*.*/")))
        await self.end_expired()

    async def adopt(self, folder: Path) -> None:
        if not (folder / records.FILE).exists():
            remove_folder(folder)  # A keeper that is still there leaves with its folder.
            return
        try:
            process = starting.process_of(self.tenant, folder, records.load(folder))
        except files.Unreadable as error:
            name = folder.name.partition(".")[0]
            self._damaged[name] = folder, str(error)
            log.error("the record cannot be read", extra={"session": name})
            return
        if not process.record.started:
            await process.remove()
            return
        session = self._sessions[process.record.name] = Session(process, self._capacity)
        await asyncio.to_thread(process.shared.trace.resume)
        path, screen = self.tenant.recording_of(session.name), process.shared.screen
        screen.recorder = await asyncio.to_thread(Recorder.resume, path, process.record.hook_name)
        screen.wake()
        await process.adopt()
        if process.running:
            session.tend()
        else:
            await process.clear_away()

    def use_disk(self, size: int) -> None:
        if self.disk_room is not None:
            if size >= self.disk_room:
                raise OverDiskQuota(megabytes=self.tenant.limits.disk_mb)
            self.disk_room -= size

    def holder_of(self, profile: str) -> str:
        holders = (
            name
            for name, one in self._sessions.items()
            if one.process.record.settings.profile == profile
        )
        return next(holders, "")

    def _require_free(self, profile: str) -> None:
        if holder := self.holder_of(valid_name(profile, "profile")):
            raise ProfileInUse(profile=profile, session=holder)

    def delete_profile(self, profile: str) -> None:
        self._require_free(profile)
        profiles.delete(self.home, profile)

    async def start(self, request: StartSessionRequest) -> StartSessionResponse:
        name = valid_name(request.session or "default")
        page = Goto(url=request.url and normalize(request.url), share_folder=request.share_folder)
        if page.share_folder:
            check_goto(page)
        deadline = Deadline.of(request.timeout_ms)
        await self._steady(name)
        if self.stopping:
            raise BrokerStopping
        self._refuse_if_damaged(name)
        if not (session := self._sessions.get(name)):
            return await self._create(name, page, request, deadline)
        owner = session.process.record.settings.project
        if owner and not request.session and request.project not in ("", owner):
            raise OtherProject
        if request.profile not in ("", session.process.record.settings.profile):
            raise OtherProfile(session=name, profile=valid_name(request.profile, "profile"))
        start_settings.require_same(request, session.process.record, self.tenant)
        notice = await _attach_notice(session, request, page)
        return await self._first_view(session, request, deadline, notice)

    async def _create(
        self, name: str, page: Goto, request: StartSessionRequest, deadline: Deadline
    ) -> StartSessionResponse:
        if 0 < (most := self.tenant.limits.sessions) <= len(self._sessions):
            raise TooManySessions(limit=most)
        self.use_disk(0)
        if request.profile:
            self._require_free(request.profile)
        if request.settings_of:
            model = self.find(request.settings_of).process.record
            project = start_settings.project_of(request)
            process = starting.process_like(self.tenant, name, model, project)
        else:
            settings = start_settings.settings_of(request, self.tenant)
            process = starting.new_process(self.tenant, name, settings)
        session = self._sessions[name] = Session(process, self._capacity)
        session.shared.downloads.room = self.disk_room
        started = self._transitions[name] = asyncio.Event()
        try:
            await process.claim()
            await starting.bring_up(session, page, deadline)
            reply = await self._first_view(session, request, deadline, "")
        except BaseException:
            await self._end(session)
            raise
        finally:
            self._end_transition(name, started)
        self.has_served = True
        return reply

    async def _first_view(
        self, session: Session, request: StartSessionRequest, deadline: Deadline, attached: str
    ) -> StartSessionResponse:
        asked = SnapshotRequest(text_only=request.text_only)
        view = await calls.take_snapshot(session, asked, deadline, not attached, attached)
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

    async def end(self, name: str) -> str:
        name = name or "default"
        if name in self._damaged:
            await asyncio.to_thread(remove_folder, self._damaged.pop(name)[0])
        else:
            await self._end(self.find(name))
        return name

    async def _end(self, session: Session) -> None:
        """Runs to its end even if the caller leaves."""
        if session not in self._endings and self._sessions.get(session.name) is session:
            gone = self._transitions[session.name] = asyncio.Event()
            self._endings[session] = asyncio.create_task(self._remove(session, gone))
        if ending := self._endings.get(session):
            await asyncio.shield(ending)

    async def _remove(self, session: Session, gone: asyncio.Event) -> None:
        try:
            await session.end()
            log.info("ended", extra={"session": self.tenant.qualified(session.name)})
        finally:
            del self._sessions[session.name], self._endings[session]
            self._end_transition(session.name, gone)

    async def end_all(self) -> list[str]:
        ended = await asyncio.gather(*map(self.end, self.names()), return_exceptions=True)
        for outcome in ended:
            if isinstance(outcome, BaseException) and not isinstance(outcome, NoSuchSession):
                raise outcome
        return [name for name in ended if isinstance(name, str)]

    async def end_expired(self) -> None:
        await asyncio.gather(*(self._end(one) for one in self._sessions.values() if one.expired))

    async def release(self) -> None:
        """Leaves the browsers running, for the next broker."""
        await asyncio.gather(*self._endings.values())
        await asyncio.gather(*map(_release, self._sessions.values()))


async def _attach_notice(session: Session, request: StartSessionRequest, page: Goto) -> str:
    """Says which of the request's options a session that was already there does not have."""
    parts = [f"attached to {session.name}, which was already there"]
    goto = f"`session act goto URL{' --share-folder' * page.share_folder}`"
    is_shared = session.shared.overrides.local_files.sites.get(site_of(page.url))
    if page.url and (await session.describe()).url.rstrip("/") != page.url.rstrip("/"):
        parts.append(f"--url was not opened: use {goto}")
    elif page.share_folder and not is_shared:
        parts.append(f"--share-folder was not applied: use {goto}")
    if flags := start_settings.not_applied(request, session.process.record):
        remedy = "use `session emulate --viewport`" if flags == ["--viewport"] else "end it first"
        parts.append(f"{', '.join(flags)} {'were' if flags[1:] else 'was'} not applied: {remedy}")
    return "; ".join(parts)


async def _release(session: Session) -> None:
    await session.release()
    with contextlib.suppress(BrokerError, CdpError, TimeoutError):
        async with asyncio.timeout(_LAST_SAVE_SECONDS):
            await session.process.save_record(spare_numbers=0)
            if running := session.process.running:
                await running.checkpointer.save()
    session.process.disconnect()
