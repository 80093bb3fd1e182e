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
from ..page.deadline import DEFAULT_MS, Deadline
from ..sessions import files, records, starting, tracing
from ..sessions.host import remove_folder
from ..sessions.registry import Registry
from ..sessions.session import Session
from ..tenancy.tenants import Tenants
from .directory import Located
from .held import Held, path_of
from .holdings import Holdings
from .open_calls import OpenCalls
from .parcels import State, new_claim
from .waiting import to_the_end

_AT_ONCE = 4

log = logging.getLogger(__name__)


class Moves:
    def __init__(self, holdings: Holdings, tenants: Tenants) -> None:
        self._holdings = holdings
        self._directory = holdings.directory
        self._tenants = tenants
        self.calls = OpenCalls()
        self._confirming = asyncio.Lock()

    def _session_of(self, held: Held) -> Session:
        return self._tenants.of(held.places.tenant).find(held.places.name)

    def has_browser(self, path: str) -> bool:
        with contextlib.suppress(KeyError, NoSuchSession):
            return bool(self._session_of(self._holdings.held[path]).host.record.keeper)
        return False

    async def take(self, registry: Registry, name: str) -> None:
        """Afterwards the session is held here, asleep, unless there is none of that name."""
        await to_the_end(self._take(registry, name))

    async def _take(self, registry: Registry, name: str) -> None:
        holdings, path = self._holdings, registry.tenant.qualified(name)
        await holdings.pay(path)
        async with holdings.lock(path):
            if path in holdings.held or not (found := await self._directory.locate(path)):
                return
            owner = found.item.value
            is_mine = owner.broker == self._directory.me
            if not is_mine and (found.attended or holdings.draining):
                raise SessionMoving
            if owner.stored and holdings.parcels:
                if state := await holdings.parcels.state(owner.claim):
                    return await self._bring_in(registry, name, found, state)
                if await self._directory.session(path) != found.item:
                    raise SessionMoving
                raise StoreUnavailable(cause=f"the session {name} is missing from it")
            if not is_mine:
                raise Stranded(thing="session", name=name, removal="end")
            await holdings.remove_vacant(found.item)

    async def _bring_in(self, registry: Registry, name: str, found: Located, state: State) -> None:
        holdings, tenant, earlier = self._holdings, registry.tenant, found.item.value
        assert holdings.parcels
        try:
            record = records.decode(state.record) if state.record else None
        except files.Unreadable as error:
            raise StoreUnavailable(cause=f"the session's record cannot be used: {error}") from None
        if not (record and record.started):
            return await holdings.remove_vacant(found.item)
        if registry.holder_of(record.settings.profile or "/") or name in registry.names():
            if not registry.is_damaged(name):
                raise SessionMoving  # A start here is about to find that it came too late.
            await registry.end(name)
        lease, claim = holdings.lease.require(), new_claim(earlier.claim)
        await holdings.parcels.put(claim, state)
        mine = {"broker": self._directory.me, "claim": claim, "vacant_since": 0}
        if not await self._directory.change(found.item, lease, **mine):
            await holdings.parcels.delete(claim)
            raise SessionMoving
        await holdings.parcels.delete(earlier.claim)
        record = dataclasses.replace(record, claim=claim, down_since=time.time())
        folder = starting.new_folder(tenant, name, "")
        places = tenant.places_of(record, folder)
        try:
            has_sites = await holdings.parcels.unpack(places, state)
            await files.in_thread(files.write, folder / records.FILE, records.encode(record))
        except BrokerError:
            remove_folder(folder)
            raise
        await registry.adopt(folder)
        session = registry.find(name)
        holdings.held[path_of(places)] = Held(places, claim, holdings.lease, lease, state)
        _tell_of_move(session, bool(earlier.broker), state.closed, has_sites)
        log.info("taken over", extra={"session": path_of(places)})

    async def enrol(self, session: Session, fleet_is_new: bool) -> None:
        """A session that was found on this broker's disk. One that is new to the fleet joins it."""
        holdings, host = self._holdings, session.host
        path, claim = path_of(host.places), host.record.claim
        if fleet_is_new or not claim:
            item = await self._directory.session(path)
            if item and item.value.broker == self._directory.me:
                claim = item.value.claim
            else:
                claim = new_claim()
                owner = holdings.owner_of(host.record, claim, stored=False)
                try:
                    await self._directory.create(path, owner, None, holdings.lease.require(), 0)
                except SessionMoving:
                    raise BadConfig(
                        f"the fleet already has the session {path}, or its profile, and so has "
                        "this home. End one of them, or use another home"
                    ) from None
            await host.save_claim(claim)
        holdings.lease.bind(host.folder)
        holdings.held[path] = Held(host.places, claim, holdings.lease, 0, None)

    async def confirm_all(self) -> None:
        """Those that were claimed under an earlier lease. One that has moved on is removed."""
        holdings = self._holdings
        async with self._confirming:
            lease = holdings.lease.require()
            doubtful = [one for one in holdings.held.values() if not one.is_certain]
            for held in doubtful:
                with contextlib.suppress(NoSuchSession):
                    await self._confirm(held, lease)

    async def _confirm(self, held: Held, lease: int) -> None:
        path, session = path_of(held.places), self._session_of(held)
        item = await self._directory.session(path)
        if not item or (item.value.broker, item.value.claim) != (self._directory.me, held.claim):
            held.lost = True
            self.calls.cut(path, "lost its lease")
            await self._tenants.of(held.places.tenant).end(session.name)
        # The change voids any claim that was prepared while this broker was away.
        elif await self._directory.change(item, lease, vacant_since=0):
            held.confirmed_under, held.stored = lease, item.value.stored

    async def store_all(self) -> None:
        """Those that are older than the fleet, or than its store."""
        holdings = self._holdings
        for held in [one for one in holdings.held.values() if holdings.parcels and not one.stored]:
            with contextlib.suppress(BrokerError):
                is_closed = not self._session_of(held).host.record.keeper
                await holdings.publish(held.places, closing=is_closed)
                item = await self._directory.session(path_of(held.places))
                if item and item.value.claim == held.claim:
                    lease = holdings.lease.require()
                    held.stored = await self._directory.change(item, lease, stored=True)

    def stop_all(self) -> None:
        """The keepers do the same by themselves, unless they are frozen."""
        for path, held in self._holdings.held.items():
            self.calls.cut(path, "lost its lease")
            with contextlib.suppress(NoSuchSession):
                host = self._session_of(held).host
                if not host.record.hibernated:
                    host.cause = "its broker's lease ran out, so the browser was stopped"
                host.disconnect()

    async def drain(self, seconds: float) -> tuple[list[str], dict[str, str]]:
        """Gives the sessions that left, and why each of the others did not."""
        holdings, moved, kept = self._holdings, [], {}
        await holdings.settled()
        until, turns = time.monotonic() + seconds, asyncio.Semaphore(_AT_ONCE)

        async def drain_one(path: str, held: Held) -> None:
            try:
                async with turns:
                    await self._give_up(held, until - time.monotonic())
                moved.append(path)
            except NoSuchSession:
                pass
            except BrokerError as error:
                kept[path] = error.message
            except (TimeoutError, CdpError):
                kept[path] = "its browser did not close. Run the command again."
            finally:
                held.leaving = False

        await asyncio.gather(*(drain_one(*pair) for pair in holdings.held.items()))
        return sorted(moved), kept

    async def _give_up(self, held: Held, seconds: float) -> None:
        holdings, path = self._holdings, path_of(held.places)
        held.leaving = True
        await self.calls.finish(path, seconds)
        session, deadline = self._session_of(held), Deadline(DEFAULT_MS)
        async with session.turn(deadline), asyncio.timeout_at(deadline.at):
            await session.host.close()
        if not holdings.parcels:
            raise Immovable(cause="the fleet has no store")
        item = await self._directory.session(path)
        if item and item.value.claim == held.claim:
            since, lease = session.host.record.down_since, holdings.lease.require()
            try:
                await self._directory.change(
                    item, lease, broker="", stored=True, vacant_since=since
                )
            finally:
                held.confirmed_under = 0
        await self.confirm_all()
        if not held.lost:
            raise SessionMoving


def _tell_of_move(session: Session, was_lost: bool, closed: bool, has_sites: bool) -> None:
    host = session.host
    host.cause = f"its broker was {'lost' if was_lost else 'drained'}, so it moved to another"
    if not (has_sites and closed):
        age = "is from its last hibernation" if has_sites else "was left behind"
        host.cause += f" (site data such as IndexedDB {age})"
    if not host.places.trace.exists():
        header = {"session": session.name, "viewport": host.record.settings.viewport}
        session.shared.trace.begin(header)
    if not closed:
        tracing.note(session, "move", "some steps before this were lost with a broker")
