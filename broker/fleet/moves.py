"""How a session comes to this broker, is found to be still its own, or leaves it."""

import asyncio
import contextlib
import dataclasses
import logging
import time

from ..cdp.connection import CdpError
from ..config import BadConfig
from ..errors import BrokerError, NoSuchSession
from ..errors.fleet import Immovable, SessionMoving, StoreUnavailable, Stranded
from ..page.tabs.deadline import DEFAULT_MS, Deadline
from ..sessions import files, records, starting, tracing
from ..sessions.browser_process import remove_folder
from ..sessions.registry import Registry
from ..sessions.session import Session
from ..tenancy.tenants import Tenants
from .archives import State, new_claim
from .directory import Located
from .open_calls import OpenCalls
from .owned_session import OwnedSession, path_of
from .ownership import Ownership
from .waiting import to_the_end

_AT_ONCE = 4

log = logging.getLogger(__name__)


class Moves:
    def __init__(self, ownership: Ownership, tenants: Tenants) -> None:
        self._ownership = ownership
        self._directory = ownership.directory
        self._tenants = tenants
        self.calls = OpenCalls()
        self._confirming = asyncio.Lock()

    def _session_of(self, owned: OwnedSession) -> Session:
        return self._tenants.of(owned.places.tenant).find(owned.places.name)

    def has_browser(self, path: str) -> bool:
        with contextlib.suppress(KeyError, NoSuchSession):
            return bool(self._session_of(self._ownership.owned[path]).process.record.keeper)
        return False

    async def take(self, registry: Registry, name: str) -> None:
        """Afterwards the session is held here, asleep, unless there is none of that name."""
        await to_the_end(self._take(registry, name))

    async def _take(self, registry: Registry, name: str) -> None:
        ownership, path = self._ownership, registry.tenant.qualified(name)
        await ownership.pay(path)
        async with ownership.lock(path):
            if path in ownership.owned or not (found := await self._directory.locate(path)):
                return
            owner = found.item.value
            is_mine = owner.broker == self._directory.me
            if not is_mine and (found.attended or ownership.draining):
                raise SessionMoving
            if owner.stored and ownership.archives:
                if state := await ownership.archives.state(owner.claim):
                    return await self._bring_in(registry, name, found, state)
                if await self._directory.session(path) != found.item:
                    raise SessionMoving
                raise StoreUnavailable(cause=f"the session {name} is missing from it")
            if not is_mine:
                raise Stranded(thing="session", name=name, removal="end")
            await ownership.remove_vacant(found.item)

    async def _bring_in(self, registry: Registry, name: str, found: Located, state: State) -> None:
        ownership, tenant, earlier = self._ownership, registry.tenant, found.item.value
        assert ownership.archives
        try:
            record = records.decode(state.record) if state.record else None
        except files.Unreadable as error:
            raise StoreUnavailable(cause=f"the session's record cannot be used: {error}") from None
        if not (record and record.started):
            return await ownership.remove_vacant(found.item)
        if registry.holder_of(record.settings.profile or "/") or name in registry.names():
            if not registry.is_damaged(name):
                raise SessionMoving  # A start here is about to find that it came too late.
            await registry.end(name)
        lease, claim = ownership.lease.require(), new_claim(earlier.claim)
        await ownership.archives.put(claim, state)
        mine = {"broker": self._directory.me, "claim": claim, "vacant_since": 0}
        if not await self._directory.change(found.item, lease, **mine):
            await ownership.archives.delete(claim)
            raise SessionMoving
        await ownership.archives.delete(earlier.claim)
        record = dataclasses.replace(record, claim=claim, down_since=time.time())
        folder = starting.new_folder(tenant, name, "")
        places = tenant.places_of(record, folder)
        try:
            has_sites = await ownership.archives.unpack(places, state)
            await files.in_thread(files.write, folder / records.FILE, records.encode(record))
        except BrokerError:
            remove_folder(folder)
            raise
        await registry.adopt(folder)
        session = registry.find(name)
        ownership.owned[path_of(places)] = OwnedSession(
            places, claim, ownership.lease, lease, state
        )
        _tell_of_move(session, bool(earlier.broker), state.closed, has_sites)
        log.info("taken over", extra={"session": path_of(places)})

    async def enrol(self, session: Session, fleet_is_new: bool) -> None:
        """A session that was found on this broker's disk. One that is new to the fleet joins it."""
        ownership, process = self._ownership, session.process
        path, claim = path_of(process.places), process.record.claim
        if fleet_is_new or not claim:
            item = await self._directory.session(path)
            if item and item.value.broker == self._directory.me:
                claim = item.value.claim
            else:
                claim = new_claim()
                owner = ownership.owner_of(process.record, claim, stored=False)
                try:
                    await self._directory.create(path, owner, None, ownership.lease.require(), 0)
                except SessionMoving:
                    raise BadConfig(
                        f"the fleet already has the session {path}, or its profile, and so has "
                        "this home. End one of them, or use another home"
                    ) from None
            await process.save_claim(claim)
        ownership.lease.bind(process.folder)
        ownership.owned[path] = OwnedSession(process.places, claim, ownership.lease, 0, None)

    async def confirm_all(self) -> None:
        """Those that were claimed under an earlier lease. One that has moved on is removed."""
        ownership = self._ownership
        async with self._confirming:
            lease = ownership.lease.require()
            doubtful = [one for one in ownership.owned.values() if not one.is_certain]
            for owned in doubtful:
                with contextlib.suppress(NoSuchSession):
                    await self._confirm(owned, lease)

    async def _confirm(self, owned: OwnedSession, lease: int) -> None:
        path, session = path_of(owned.places), self._session_of(owned)
        item = await self._directory.session(path)
        if not item or (item.value.broker, item.value.claim) != (self._directory.me, owned.claim):
            owned.lost = True
            self.calls.cut(path, "lost its lease")
            await self._tenants.of(owned.places.tenant).end(session.name)
        # The change voids any claim that was prepared while this broker was away.
        elif await self._directory.change(item, lease, vacant_since=0):
            owned.confirmed_under, owned.stored = lease, item.value.stored

    async def store_all(self) -> None:
        """Those that are older than the fleet, or than its store."""
        ownership = self._ownership
        for owned in [
            one for one in ownership.owned.values() if ownership.archives and not one.stored
        ]:
            with contextlib.suppress(BrokerError):
                is_closed = not self._session_of(owned).process.record.keeper
                await ownership.publish(owned.places, closing=is_closed)
                item = await self._directory.session(path_of(owned.places))
                if item and item.value.claim == owned.claim:
                    lease = ownership.lease.require()
                    owned.stored = await self._directory.change(item, lease, stored=True)

    def stop_all(self) -> None:
        """The keepers do the same by themselves, unless they are frozen."""
        for path, owned in self._ownership.owned.items():
            self.calls.cut(path, "lost its lease")
            with contextlib.suppress(NoSuchSession):
                process = self._session_of(owned).process
                if not process.record.hibernated:
                    process.cause = "its broker's lease ran out, so the browser was stopped"
                process.disconnect()

    async def drain(self, seconds: float) -> tuple[list[str], dict[str, str]]:
        """Gives the sessions that left, and why each of the others did not."""
        ownership, moved, kept = self._ownership, [], {}
        await ownership.settled()
        until, turns = time.monotonic() + seconds, asyncio.Semaphore(_AT_ONCE)

        async def drain_one(path: str, owned: OwnedSession) -> None:
            try:
                async with turns:
                    await self._give_up(owned, until - time.monotonic())
                moved.append(path)
            except NoSuchSession:
                pass
            except BrokerError as error:
                kept[path] = error.message
            except (TimeoutError, CdpError):
                kept[path] = "its browser did not close. Run the command again."
            finally:
                owned.leaving = False

        await asyncio.gather(*(drain_one(*pair) for pair in ownership.owned.items()))
        return sorted(moved), kept

    async def _give_up(self, owned: OwnedSession, seconds: float) -> None:
        ownership, path = self._ownership, path_of(owned.places)
        owned.leaving = True
        await self.calls.finish(path, seconds)
        session, deadline = self._session_of(owned), Deadline(DEFAULT_MS)
        async with session.turn(deadline), asyncio.timeout_at(deadline.at):
            await session.process.close()
        if not ownership.archives:
            raise Immovable(cause="the fleet has no store")
        item = await self._directory.session(path)
        if item and item.value.claim == owned.claim:
            since, lease = session.process.record.down_since, ownership.lease.require()
            try:
                await self._directory.change(
                    item, lease, broker="", stored=True, vacant_since=since
                )
            finally:
                owned.confirmed_under = 0
        await self.confirm_all()
        if not owned.lost:
            raise SessionMoving


def _tell_of_move(session: Session, was_lost: bool, closed: bool, has_sites: bool) -> None:
    process = session.process
    process.cause = f"its broker was {'lost' if was_lost else 'drained'}, so it moved to another"
    if not (has_sites and closed):
        age = "is from its last hibernation" if has_sites else "was left behind"
        process.cause += f" (site data such as IndexedDB {age})"
    if not process.places.trace.exists():
        header = {"session": session.name, "viewport": process.record.settings.viewport}
        session.shared.trace.begin(header)
    if not closed:
        tracing.note(session, "move", "some steps before this were lost with a broker")
