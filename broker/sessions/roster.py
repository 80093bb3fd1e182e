"""Which sessions a tenant has, and which of them are loaded into memory.

A session that has no browser needs only its files. So it is a `Sleeper`, of a few hundred bytes,
until a call names it. The records on disk are the only lasting list, and each broker reads them all
as it starts.
"""

import asyncio
import contextlib
import logging
import math
import os
import time
from pathlib import Path

import msgspec

from browserd.v1 import session_pb2
from browserd.v1.event_pb2 import Event

from ..errors import SessionDamaged
from ..page.storage.recorder import Recorder
from . import starting
from .call_queue.session import Session
from .lifetime.browser_process import remove_folder
from .lifetime.capacity import Capacity
from .persistence import files, records, stored_control
from .persistence.records import Record
from .settings.tenant import Tenant

log = logging.getLogger(__name__)


class Sleeper(msgspec.Struct, gc=False):
    """What a broker remembers of a session that has no browser, and is not loaded."""

    name: str
    # The name of the session's folder, within the tenant's `sessions`.
    folder: str
    profile: str
    claim: str
    expires_at: float
    # The size of the session's files, or None if they have yet to be measured.
    disk_bytes: int | None
    # These two hold what the session's next caller had yet to be told when it was unloaded.
    events: tuple[Event, ...] = ()
    cause: str = ""

    @classmethod
    def of(cls, record: Record, folder: str) -> "Sleeper":
        return cls(
            record.name,
            folder,
            record.settings.profile,
            record.claim,
            record.expires_at,
            record.disk_bytes,
        )


class Roster:
    """Each of a tenant's sessions is in one of `loaded`, `sleepers` and `damaged`, by its name.

    Only this class changes those.
    """

    def __init__(self, tenant: Tenant, capacity: Capacity) -> None:
        self._tenant = tenant
        self._capacity = capacity
        self._folder = tenant.folder / "sessions"
        self.loaded: dict[str, Session] = {}
        self.sleepers: dict[str, Sleeper] = {}
        # Sessions whose records cannot be read: each one's folder, and why.
        self.damaged: dict[str, tuple[Path, str]] = {}
        # This names the session that is using each profile.
        self.holders: dict[str, str] = {}
        # This goes up whenever a session is added or removed.
        self.version = 0
        # No sleeper expires before this time.
        self._next_expiry = math.inf

    def __len__(self) -> int:
        return len(self.loaded) + len(self.sleepers) + len(self.damaged)

    def __contains__(self, name: str) -> bool:
        return name in self.loaded or name in self.sleepers or name in self.damaged

    def folder_of(self, sleeper: Sleeper) -> Path:
        return self._folder / sleeper.folder

    def folder_name(self, name: str) -> str:
        """Returns the name of a session's folder, which no later session will have, or ""."""
        if session := self.loaded.get(name):
            return session.process.folder.name
        if name in self.damaged:
            return self.damaged[name][0].name
        return self.sleepers[name].folder if name in self.sleepers else ""

    async def read_all(self) -> None:
        """Enters each session that has a folder, and adopts those that were in use."""
        sleepers, others = await asyncio.to_thread(self._read_records)
        for sleeper in sleepers:
            self._add_sleeper(sleeper)
        await asyncio.gather(*(self.adopt(self._folder / folder) for folder in others))

    def _read_records(self) -> tuple[list[Sleeper], list[str]]:
        """Returns the sessions that can stay asleep, and the names of the other folders."""
        sleepers, others, top = [], [], str(self._folder)
        recordings = files.names_in(self._tenant.folder / "recordings")
        recorded = {files.name_of(name.partition(".")[0]) for name in recordings}
        for folder in sorted(files.names_in(self._folder)):
            with contextlib.suppress(files.Unreadable):
                record = records.load(path := f"{top}/{folder}")
                is_in_use = (
                    record.keeper
                    or record.name in recorded
                    or stored_control.is_with_person(path, self._tenant.sealer)
                )
                if record.started and not is_in_use:
                    sleepers.append(Sleeper.of(record, folder))
                    continue
            if "." in folder and os.path.isdir(f"{top}/{folder}"):
                others.append(folder)
        return sleepers, others

    async def adopt(self, folder: Path) -> None:
        """Loads the session in `folder`, and reconnects to its browser if that still runs.

        A session whose first start never finished is removed. One whose record cannot be read is
        listed as damaged.
        """
        if not (folder / records.FILE).exists():
            remove_folder(folder)  # A keeper that is still there leaves with its folder.
            return
        try:
            process = starting.process_of(self._tenant, folder, records.load(folder))
        except files.Unreadable as error:
            return self._add_damaged(folder.name.partition(".")[0], folder, str(error))
        if not process.record.started:
            await process.remove()
            return
        self.add(session := Session(process, self._capacity))
        await asyncio.to_thread(process.trace.resume)
        path, screen = self._tenant.recording_of(session.name), process.screen
        screen.recorder = await asyncio.to_thread(Recorder.resume, path, process.record.hook_name)
        screen.start_screencast()
        await process.adopt()
        if process.running:
            session.start_maintenance()
        else:
            await process.clean_up()

    def add(self, session: Session) -> None:
        self._enter(session.name, session.process.record.settings.profile)
        self.loaded[session.name] = session

    def _add_sleeper(self, sleeper: Sleeper) -> None:
        self._enter(sleeper.name, sleeper.profile)
        self.sleepers[sleeper.name] = sleeper
        self._next_expiry = min(self._next_expiry, sleeper.expires_at)

    def _add_damaged(self, name: str, folder: Path, cause: str) -> None:
        self._enter(name, "")
        self.damaged[name] = folder, cause
        log.error("the record cannot be read", extra={"session": name})

    def _enter(self, name: str, profile: str) -> None:
        """Makes room for a new entry of this name, which holds the profile if one is given."""
        self.remove(name)
        if profile:
            self.holders[profile] = name

    def remove(self, name: str) -> None:
        """Frees the name, and any profile that its session held."""
        self.version += 1
        self.damaged.pop(name, None)
        if session := self.loaded.pop(name, None):
            self.holders.pop(session.process.record.settings.profile, None)
        if sleeper := self.sleepers.pop(name, None):
            self.holders.pop(sleeper.profile, None)

    def get(self, name: str) -> Session | None:
        """Returns the session, which then stays loaded until the calling task is done.

        Returns None if there is none of that name, and raises SessionDamaged if it cannot be read.
        """
        if sleeper := self.sleepers.get(name):
            self._load(sleeper)
        if name in self.damaged:
            folder, cause = self.damaged[name]
            fix = f"`session end {name}` removes the session."
            raise SessionDamaged(path=folder / records.FILE, cause=cause, fix=fix)
        if session := self.loaded.get(name):
            session.note_caller()
        return session

    def _load(self, sleeper: Sleeper) -> None:
        """Replaces the sleeper by a session, or by a damaged entry."""
        folder = self.folder_of(sleeper)
        try:
            process = starting.process_of(self._tenant, folder, records.load(folder))
        except files.Unreadable as error:
            if error.may_pass:
                path = folder / records.FILE
                raise SessionDamaged(path=path, cause=error, fix="Try again.") from error
            return self._add_damaged(sleeper.name, folder, str(error))
        process.trace.resume()
        process.cause = sleeper.cause
        for event in sleeper.events:
            process.journal.add(event.kind, event.text, None, **event.facts)
        self.loaded[sleeper.name] = Session(process, self._capacity)
        del self.sleepers[sleeper.name]

    def unload(self, session: Session) -> None:
        """Replaces a session that `is_dormant` by a sleeper, unless its record is not on disk."""
        process = session.process
        with contextlib.suppress(files.Unreadable):
            if records.encode(records.load(process.folder)) == records.encode(process.record):
                sleeper = Sleeper.of(process.record, process.folder.name)
                with process.journal.reporting() as events:
                    sleeper.events, sleeper.cause = tuple(events), process.cause
                # Files may have been uploaded since the record was saved.
                sleeper.disk_bytes = None
                self._add_sleeper(sleeper)
                session.retire()

    def expired(self) -> list[str]:
        """Returns the sessions that have had no browser for longer than their `expire_seconds`."""
        names, now = [name for name, session in self.loaded.items() if session.expired], time.time()
        if now > self._next_expiry:
            sleepers = self.sleepers.values()
            names += [sleeper.name for sleeper in sleepers if now > sleeper.expires_at]
            self._next_expiry = min((one.expires_at for one in sleepers), default=math.inf)
        return names

    async def describe(self, names: list[str]) -> list[session_pb2.Session]:
        """Describes those of the sessions that exist, in the same order, and loads none."""
        sleepers = [self.sleepers[name] for name in names if name in self.sleepers]
        found = await asyncio.to_thread(self._describe_stored, sleepers) if sleepers else {}
        # A session that was loaded or ended meanwhile may have been read halfway through that.
        found = {name: described for name, described in found.items() if name in self.sleepers}
        loaded = [self.loaded[name] for name in names if name in self.loaded]
        found |= {name: _damaged(name) for name in names if name in self.damaged}
        unloaded = [name for name in names if name in self.sleepers and name not in found]
        for described in [
            *await asyncio.gather(*(one.describe() for one in loaded if not one.ended)),
            *(await self.describe(unloaded) if unloaded else ()),
        ]:
            found[described.name] = described
        return [found[name] for name in names if name in found]

    def _describe_stored(self, sleepers: list[Sleeper]) -> dict[str, session_pb2.Session]:
        """Describes sleepers from their files. It does blocking I/O."""
        found, top = {}, str(self._folder)
        for sleeper in sleepers:
            try:
                record = records.load(f"{top}/{sleeper.folder}")
            except files.Unreadable:
                found[sleeper.name] = _damaged(sleeper.name)
                continue
            # The record of an earlier release has no summary.
            page = (
                record.summary.page
                if record.summary
                else starting.process_of(self._tenant, self.folder_of(sleeper), record).last_page()
            )
            found[sleeper.name] = record.describe(page)
        return found


def _damaged(name: str) -> session_pb2.Session:
    return session_pb2.Session(name=name, state=session_pb2.SESSION_STATE_DAMAGED)
