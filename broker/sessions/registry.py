"""The sessions and profiles of one tenant, by name."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable

from browserd.v1 import session_pb2
from browserd.v1.act_pb2 import Goto
from browserd.v1.session_pb2 import StartSessionRequest, StartSessionResponse
from browserd.v1.snapshot_pb2 import SnapshotRequest

from ..actions.urls import normalize
from ..actions.verbs.navigation import check_goto
from ..cdp.errors import CdpError
from ..concurrency import for_each
from ..config import is_name
from ..errors import (
    BadName,
    BrokerError,
    BrokerStopping,
    BrowserLost,
    NoSuchProfile,
    NoSuchSession,
    OtherProfile,
    ProfileInUse,
    SessionDamaged,
)
from ..errors.projects import OtherProject
from ..errors.quotas import TooManySessions
from ..page.network.local_files import site_of
from ..page.reading.snapshot import validate_pattern
from ..page.reporting.grammar import quoted
from ..page.tabs.deadline import Deadline
from . import starting
from .call_queue.session import Session
from .disk_quota import DiskQuota
from .lifetime.browser_process import remove_folder
from .lifetime.capacity import Capacity
from .operations import calls
from .persistence import files, profile_copies, profiles
from .roster import Roster
from .settings import policies, start_settings
from .settings.tenant import Tenant

_LAST_SAVE_SECONDS = 2
# A sleeper is loaded in order to be ended, so only this many are ended at once.
_ENDED_AT_ONCE = 16

# This returns a packed copy of the profile that has a name.
CopyProfile = Callable[[str], Awaitable[bytes]]

log = logging.getLogger(__name__)


def valid_name(name: str, thing: str = "session") -> str:
    """Returns the name, or raises BadName. `thing` says in the error what it is the name of."""
    if not is_name(name):
        raise BadName(name=quoted(name, 80), thing=thing)
    return name


class Registry:
    def __init__(self, tenant: Tenant, capacity: Capacity) -> None:
        self.tenant = tenant
        self.home = tenant.folder
        self._capacity = capacity
        self.roster = Roster(tenant, capacity)
        self.disk = DiskQuota(tenant, self.roster)
        self.stopping = False
        # Whether a session has been started since the broker began.
        self.has_served = False
        # Each event is set when the session of that name has finished starting, or has gone.
        self._transitions: dict[str, asyncio.Event] = {}
        self._endings: dict[Session, asyncio.Task[None]] = {}
        self._endings_of_all: set[asyncio.Task[list[str]]] = set()
        # A session numbers its held writes on from the last session of its name, so that a person
        # who approves a number that they saw earlier cannot send another write.
        self._next_writes: dict[str, int] = {}

    def names(self) -> list[str]:
        roster = self.roster
        return sorted([*roster.sleepers, *roster.damaged, *(one.name for one in self.sessions())])

    def sessions(self) -> list[Session]:
        """Returns the sessions that are loaded, which include all that have a browser."""
        return [session for session in list(self.roster.loaded.values()) if not session.ended]

    @property
    def busy(self) -> bool:
        """Whether any session is starting, ending, in a call, with a person, or has a browser."""
        sessions = self.roster.loaded.values()
        return bool(self._transitions) or any(
            session.process.running or session.busy or session.process.screen.person_in_control
            for session in sessions
        )

    def find(self, name: str) -> Session:
        """Returns the session, or raises if it is unknown or damaged. "" means `default`."""
        session = self.roster.get(name := valid_name(name or "default"))
        if not session or session.ended:
            raise NoSuchSession(name=name)
        return session

    def is_damaged(self, name: str) -> bool:
        """Returns whether the session's record cannot be read. It loads a sleeper to find out."""
        with contextlib.suppress(SessionDamaged):
            self.roster.get(name)
        return name in self.roster.damaged

    async def describe(self, name: str) -> session_pb2.Session:
        if not (found := await self.roster.describe([valid_name(name)])):
            raise NoSuchSession(name=name)
        return found[0]

    async def ready(self, name: str) -> Session:
        """Returns the session, after waiting for any start or end that is under way.

        The session then has the owner's latest policy.
        """
        await self.disk.ensure_measured()
        await self._wait_for_transition(name or "default")
        await (session := self.find(name)).follow_policy()
        session.process.downloads.quota_bytes_left = self.disk.bytes_left
        return session

    async def _wait_for_transition(self, name: str) -> None:
        while transition := self._transitions.get(name):
            await transition.wait()

    async def adopt_all(self) -> None:
        """Takes over the sessions that an earlier broker left, and ends those that have expired."""
        await self.roster.read_all()
        await self.end_expired()

    def holder_of(self, profile: str) -> str:
        """Returns the name of the session that is using the profile, or ""."""
        return self.roster.holders.get(profile, "")

    def _require_unused(self, profile: str) -> None:
        if holder := self.holder_of(valid_name(profile, "profile")):
            raise ProfileInUse(profile=profile, session=holder)

    def delete_profile(self, profile: str) -> None:
        self._require_unused(profile)
        profiles.delete(self.home, profile)

    async def copy_profile(self, profile: str) -> bytes:
        """Returns a packed copy of a profile's logins, as any holder of it has them now."""
        if valid_name(profile, "profile") not in profiles.names(self.home):
            raise NoSuchProfile(name=profile)
        holder = self.roster.loaded.get(self.holder_of(profile))
        if running := holder and holder.process.running:
            # If the browser has just died, its last checkpoint is the latest that there is.
            with contextlib.suppress(BrowserLost, CdpError):
                await running.checkpointer.read_storage(everything=True)
                await running.checkpointer.save()
        folder = profiles.folder_of(self.home, profile)
        return await asyncio.to_thread(profile_copies.pack, folder, profile)

    async def start(
        self, request: StartSessionRequest, copy_profile: CopyProfile
    ) -> StartSessionResponse:
        """Creates the session, or attaches to it if it exists, and returns a first snapshot."""
        name = valid_name(request.session or "default")
        page = Goto(url=request.url and normalize(request.url), share_folder=request.share_folder)
        if page.share_folder:
            check_goto(page)
        validate_pattern(request.find)
        deadline = Deadline.of(request.timeout_ms)
        await self.disk.ensure_measured()
        await self._wait_for_transition(name)
        if self.stopping:
            raise BrokerStopping
        self.tenant.reload_policy()
        if not (session := self.roster.get(name)):
            return await self._create(name, page, request, deadline, copy_profile)
        session.process.downloads.quota_bytes_left = self.disk.bytes_left
        owner = session.process.record.settings.project
        # A caller that names no session must not get the `default` of another project.
        if owner and not request.session and request.project not in ("", owner):
            raise OtherProject
        if request.profile not in ("", session.process.record.settings.profile):
            raise OtherProfile(session=name, profile=valid_name(request.profile, "profile"))
        start_settings.require_same(request, session.process.record, self.tenant)
        await session.follow_policy()
        notice = await _attach_notice(session, request, page)
        return await self._start_response(session, request, deadline, notice)

    async def _create(
        self,
        name: str,
        page: Goto,
        request: StartSessionRequest,
        deadline: Deadline,
        copy_profile: CopyProfile,
    ) -> StartSessionResponse:
        """Starts a new session on `page`, within the tenant's quotas. A failure removes it."""
        limit = self.tenant.limits.sessions
        if 0 < limit <= len(self.roster) - len(self.roster.damaged):
            raise TooManySessions(limit=limit)
        self.disk.use(0)
        if request.profile:
            self._require_unused(request.profile)
        # `settings_of` names a session whose settings the new one copies.
        if request.settings_of:
            model = self.find(request.settings_of).process.record
            if request.policy.writes:
                policies.require_same(request.policy, model)
            project = start_settings.project_of(request)
            process = starting.process_like(self.tenant, name, model, project)
        else:
            settings = start_settings.settings_of(request, self.tenant)
            process = starting.new_process(self.tenant, name, settings)
        process.writes.next_id = self._next_writes.pop(name, 1)
        self.roster.add(session := Session(process, self._capacity))
        process.downloads.quota_bytes_left = self.disk.bytes_left
        started = self._transitions[name] = asyncio.Event()
        try:
            await process.claim()
            if source := process.record.settings.from_profile:
                self.disk.use(len(logins := await copy_profile(source)))
                await files.in_thread(profile_copies.unpack, logins, process.folder)
            await starting.bring_up(session, page, deadline)
            reply = await self._start_response(session, request, deadline, "")
        except BaseException:
            await self._end(session)
            raise
        finally:
            self._end_transition(name, started)
        self.has_served = True
        return reply

    async def _start_response(
        self, session: Session, request: StartSessionRequest, deadline: Deadline, attached: str
    ) -> StartSessionResponse:
        """Returns the reply to StartSession, with a snapshot.

        `attached` is the notice for a session that was already there, and is empty for a new one.
        """
        find = request.find if request.HasField("find") else None
        asked = SnapshotRequest(find=find, text_only=request.text_only)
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

    def require_agent(self, *names: str) -> None:
        """Raises PersonInControl if a person has control of any of these sessions."""
        for name in names:
            if session := self.roster.loaded.get(name or "default"):
                session.process.screen.require_agent()

    async def end(self, name: str) -> str:
        """Ends a session, or deletes the folder of a damaged one. Returns its name."""
        name = name or "default"
        if self.is_damaged(name):
            folder, _ = self.roster.damaged[name]
            self.roster.remove(name)
            await asyncio.to_thread(remove_folder, folder)
        else:
            await self._end(self.find(name))
        return name

    async def _end(self, session: Session) -> None:
        """Ends the session once, however many callers ask, and even if they are cancelled."""
        if session not in self._endings and self.roster.loaded.get(session.name) is session:
            gone = self._transitions[session.name] = asyncio.Event()
            self._endings[session] = asyncio.create_task(self._remove(session, gone))
        if ending := self._endings.get(session):
            await asyncio.shield(ending)

    async def _remove(self, session: Session, gone: asyncio.Event) -> None:
        """Ends the session, frees its name, and sets `gone` for those who wait for that."""
        try:
            await session.end()
            log.info("ended", extra={"session": self.tenant.qualified(session.name)})
        finally:
            if (next_write := session.process.writes.next_id) > 1:
                self._next_writes[session.name] = next_write
            self.roster.remove(session.name)
            del self._endings[session]
            self._end_transition(session.name, gone)

    async def end_all(self) -> list[str]:
        """Ends every session, even if the caller is cancelled, and returns their names.

        Any failure is raised after all were tried.
        """
        self._endings_of_all.add(ending := asyncio.create_task(self._end_each(self.names())))
        ending.add_done_callback(self._endings_of_all.discard)
        return await asyncio.shield(ending)

    async def _end_each(self, names: list[str]) -> list[str]:
        ended: list[str] = []
        failures: list[BrokerError | OSError] = []
        # A sleeper's turn may come late, when a new session has its name.
        folders = {name: sleeper.folder for name, sleeper in self.roster.sleepers.items()}

        async def end(name: str) -> None:
            try:
                if name not in folders or self.roster.folder_name(name) == folders[name]:
                    ended.append(await self.end(name))
            except NoSuchSession:
                pass
            except (BrokerError, OSError) as error:
                failures.append(error)

        others = [name for name in names if name not in folders]
        await asyncio.gather(*map(end, others), for_each(folders, end, _ENDED_AT_ONCE))
        if failures:
            raise failures[0]
        return sorted(ended)

    async def end_expired(self) -> None:
        """Ends the sessions that have had no browser for longer than their `expire_seconds`."""

        async def end_if_expired(name: str) -> None:
            with contextlib.suppress(SessionDamaged):
                if (session := self.roster.get(name)) and session.expired:
                    await self._end(session)

        if names := self.roster.expired():
            await for_each(names, end_if_expired, _ENDED_AT_ONCE)

    async def release(self) -> None:
        """Saves and disconnects every session, leaving its browser for the next broker."""
        await asyncio.gather(*self._endings_of_all, return_exceptions=True)
        await asyncio.gather(*self._endings.values())
        await asyncio.gather(*map(_release, self.roster.loaded.values()))


async def _attach_notice(session: Session, request: StartSessionRequest, page: Goto) -> str:
    """Says which of the request's options a session that was already there does not have."""
    parts = [f"attached to {session.name}, which was already there"]
    share_flag = " --share-folder" if page.share_folder else ""
    goto = f"`session act goto URL{share_flag}`"
    is_shared = session.process.overrides.local_files.sites.get(site_of(page.url))
    if page.url and (await session.describe()).url.rstrip("/") != page.url.rstrip("/"):
        parts.append(f"--url was not opened: use {goto}")
    elif page.share_folder and not is_shared:
        parts.append(f"--share-folder was not applied: use {goto}")
    if flags := start_settings.not_applied(request, session.process.record):
        remedy = "use `session emulate --viewport`" if flags == ["--viewport"] else "end it first"
        parts.append(f"{', '.join(flags)} {'were' if flags[1:] else 'was'} not applied: {remedy}")
    return "; ".join(parts)


async def _release(session: Session) -> None:
    """Saves a session's record and checkpoint if it can, and disconnects from its browser."""
    await session.release()
    with contextlib.suppress(BrokerError, CdpError, TimeoutError):
        async with asyncio.timeout(_LAST_SAVE_SECONDS):
            await session.process.save_record(reserve_numbers=0)
            if running := session.process.running:
                await running.checkpointer.save()
    session.process.disconnect()
