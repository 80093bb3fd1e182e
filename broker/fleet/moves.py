"""Takes sessions over, confirms that they are still this broker's, and gives them up.

A session's `path` is `TENANT/NAME`. Its claim is an id that is new with each owner: etcd holds the
current one, which also names the session's state in the store.
"""

import asyncio
import contextlib
import dataclasses
import logging
import time

from ..cdp.errors import CdpError
from ..concurrency import for_each
from ..config import BadConfig
from ..errors import BrokerError, NoSuchSession
from ..errors.fleet import Immovable, SessionMoving, StoreUnavailable, Stranded
from ..page.tabs.deadline import DEFAULT_MS, Deadline
from ..sessions import starting
from ..sessions.call_queue.session import Session
from ..sessions.lifetime.browser_process import remove_folder
from ..sessions.operations import tracing
from ..sessions.persistence import files, records
from ..sessions.registry import Registry
from ..tenancy.tenants import Tenants
from .archives import State, new_claim
from .directory import Located, Owner
from .etcd import MAX_BATCH, Item
from .open_calls import OpenCalls
from .owned_session import OwnedSession, path_of
from .ownership import Ownership
from .waiting import run_shielded

_MAX_CONCURRENT_DRAINS = 4
# This many sessions at once are added to the fleet, stored or removed.
_AT_ONCE = 4

log = logging.getLogger(__name__)


class Moves:
    def __init__(self, ownership: Ownership, tenants: Tenants) -> None:
        self._ownership = ownership
        self._directory = ownership.directory
        self._tenants = tenants
        self.calls = OpenCalls()
        self._confirming = asyncio.Lock()
        # The lease under which every session was last put up for confirming.
        self._checked_lease = 0

    def _loaded(self, path: str) -> Session | None:
        """Returns a session that this broker owns, if it is loaded, as any with a browser is."""
        if not (owned := self._ownership.owned.get(path)):
            return None
        session = self._tenants.of(owned.paths.tenant).roster.loaded.get(owned.paths.name)
        return session if session and not session.ended else None

    def has_browser(self, path: str) -> bool:
        """Returns whether this broker owns the session, and its record names a keeper."""
        return bool((session := self._loaded(path)) and session.process.record.keeper)

    def disown_if_damaged(self, registry: Registry, name: str) -> None:
        """Lets go of a sleeper whose record proves unreadable, so that the store's copy is used."""
        if registry.is_damaged(name):
            self._ownership.owned.pop(registry.tenant.qualified(name), None)

    async def take(self, registry: Registry, name: str) -> None:
        """Takes over a session that has no live owner, even if the caller is cancelled.

        Afterwards the session is held here, asleep, unless there is none of that name.
        """
        await run_shielded(self._take(registry, name))

    async def _take(self, registry: Registry, name: str) -> None:
        """Takes the session over from the store, or forgets one of ours that has no copy anywhere.

        Raises SessionMoving if the caller should look for its owner again, and Stranded if its only
        copy is on a broker that is away.
        """
        ownership, path = self._ownership, registry.tenant.qualified(name)
        # An earlier session of this name may have ended here, and not yet been removed from etcd.
        await ownership.finish_release(path)
        async with ownership.lock(path):
            if path in ownership.owned or not (found := await self._directory.locate(path)):
                return
            owner = found.item.value
            is_mine = owner.broker == self._directory.me
            if not is_mine and (found.has_live_broker or ownership.draining):
                raise SessionMoving
            if owner.stored and ownership.archives:
                if state := await ownership.archives.state(owner.claim):
                    return await self._take_over(registry, name, found, state)
                if await self._directory.session(path) != found.item:
                    raise SessionMoving
                raise StoreUnavailable(cause=f"the session {name} is missing from it")
            if not is_mine:
                raise Stranded(thing="session", name=name, removal="end")
            # Nothing is left of the session, so its entry is deleted from etcd.
            await ownership.remove_vacant(found.item)

    async def _take_over(self, registry: Registry, name: str, found: Located, state: State) -> None:
        """Claims the session in etcd under a new claim, and unpacks its state into a new folder."""
        ownership, tenant, earlier = self._ownership, registry.tenant, found.item.value
        assert ownership.archives
        try:
            record = records.decode(state.record) if state.record else None
        except files.Unreadable as error:
            raise StoreUnavailable(cause=f"the session's record cannot be used: {error}") from None
        # A session whose first start never finished is removed, and not taken over.
        if not (record and record.started):
            return await ownership.remove_vacant(found.item)
        if registry.holder_of(record.settings.profile) or name in registry.roster:
            if not registry.is_damaged(name):
                raise SessionMoving  # A StartSession here has the name or profile, and will fail.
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
        paths = tenant.paths_of(name, record.settings.profile, folder)
        try:
            has_sites = await ownership.archives.unpack(paths, state)
            await files.in_thread(files.write, folder / records.FILE, records.encode(record))
        except BrokerError:
            remove_folder(folder)
            raise
        await registry.roster.adopt(folder)
        session = registry.find(name)
        ownership.hold(OwnedSession(paths, claim, ownership.lease, lease, state))
        _report_move(session, bool(earlier.broker), state.closed, has_sites)
        log.info("taken over", extra={"session": path_of(paths)})

    async def enrol(self, registry: Registry, fleet_is_new: bool) -> None:
        """Registers a tenant's sessions from this broker's disk, and adds any new ones to etcd."""
        roster, lease = registry.roster, self._ownership.lease
        others = list(roster.loaded)
        for sleeper in roster.sleepers.values():
            if sleeper.claim and not fleet_is_new:
                folder = roster.folder_of(sleeper)
                paths = registry.tenant.paths_of(sleeper.name, sleeper.profile, folder)
                self._ownership.hold(OwnedSession(paths, sleeper.claim, lease, 0, state=None))
            else:
                others.append(sleeper.name)

        async def load_and_enrol(name: str) -> None:
            self._tenants.unload_surplus()
            await self._enrol(registry.find(name), fleet_is_new)

        await for_each(others, load_and_enrol, _AT_ONCE)

    async def _enrol(self, session: Session, fleet_is_new: bool) -> None:
        ownership, process = self._ownership, session.process
        path, claim = path_of(process.paths), process.record.claim
        if fleet_is_new or not claim:
            item = await self._directory.session(path)
            if item and item.value.broker == self._directory.me:
                claim = item.value.claim
            else:
                claim = new_claim()
                owner = ownership.owner_of(process.record, claim, stored=False)
                try:
                    lease = ownership.lease.require()
                    await self._directory.create(path, owner, profile=None, lease=lease, quota=0)
                except SessionMoving:
                    raise BadConfig(
                        f"the fleet already has the session {path}, or its profile, and so has "
                        "this home. End one of them, or use another home"
                    ) from None
            await process.save_claim(claim)
        # From now on, the session's keeper stops its browser if this broker's lease runs out.
        ownership.lease.bind(process.folder)
        ownership.hold(OwnedSession(process.paths, claim, ownership.lease, 0, state=None))

    async def confirm_all(self) -> None:
        """Checks with etcd each session that was claimed under an earlier lease.

        A session that has moved to another broker is removed here.
        """
        ownership = self._ownership
        async with self._confirming:
            lease = ownership.lease.require()
            if lease != self._checked_lease:
                ownership.to_confirm.update(ownership.owned)
                self._checked_lease = lease
            ownership.to_confirm = {
                path
                for path in ownership.to_confirm
                if path in ownership.owned and not ownership.owned[path].is_confirmed
            }
            # Those with a browser go first, since their callers are the likeliest to be waiting.
            paths = sorted(ownership.to_confirm, key=self.has_browser, reverse=True)
            unconfirmed, moved = [ownership.owned[path] for path in paths], []
            for start in range(0, len(unconfirmed), MAX_BATCH):
                moved += await self._confirm(unconfirmed[start : start + MAX_BATCH], lease)
            await for_each(moved, self._end_moved, _AT_ONCE)

    async def _confirm(self, batch: list[OwnedSession], lease: int) -> list[OwnedSession]:
        """Confirms the sessions under `lease`, and returns those that have another claim."""
        items = await self._directory.sessions([path_of(owned.paths) for owned in batch])
        mine: dict[OwnedSession, Item[Owner]] = {}
        for owned, item in zip(batch, items, strict=True):
            if item and (item.value.broker, item.value.claim) == (self._directory.me, owned.claim):
                mine[owned] = item
        # Rewriting an entry fails any takeover that another broker began from the old one.
        if mine and await self._directory.change_all([*mine.values()], lease, vacant_since=0):
            for owned, item in mine.items():
                owned.confirmed_lease, owned.stored = lease, item.value.stored
        return [owned for owned in batch if owned not in mine]

    async def _end_moved(self, owned: OwnedSession) -> None:
        """Removes this broker's copy of a session that is no longer its own."""
        path, registry = path_of(owned.paths), self._tenants.of(owned.paths.tenant)
        self.disown_if_damaged(registry, owned.paths.name)
        # It may have been ended meanwhile, and another session have taken its name.
        if registry.roster.folder_name(owned.paths.name) == owned.paths.folder.name:
            owned.lost = True
            self.calls.cancel(path, "lost its lease")
            with contextlib.suppress(NoSuchSession):
                await registry.end(owned.paths.name)

    async def store_all(self) -> None:
        """Copies to the store the sessions that are older than the fleet, or than its store."""
        ownership = self._ownership

        async def store(owned: OwnedSession) -> None:
            with contextlib.suppress(BrokerError):
                path = path_of(owned.paths)
                await ownership.publish(owned.paths, closing=not self.has_browser(path))
                item = await self._directory.session(path)
                if item and item.value.claim == owned.claim:
                    lease = ownership.lease.require()
                    owned.stored = await self._directory.change(item, lease, stored=True)

        if ownership.archives:
            unstored = [owned for owned in ownership.owned.values() if not owned.stored]
            await for_each(unstored, store, _AT_ONCE)

    def stop_all(self) -> None:
        """Cancels the calls and disconnects the browsers of all sessions, as the lease has ended.

        The keepers stop their browsers by themselves too, unless they are frozen.
        """
        for path in self._ownership.owned:
            self.calls.cancel(path, "lost its lease")
            if session := self._loaded(path):
                process = session.process
                if not process.record.hibernated:
                    process.cause = "its broker's lease ran out, so the browser was stopped"
                process.disconnect()

    async def drain(self, seconds: float) -> tuple[list[str], dict[str, str]]:
        """Gives up every session. Returns those that left, and why each of the others did not."""
        ownership = self._ownership
        moved, kept = [], {}
        await ownership.wait_for_locks()
        until = time.monotonic() + seconds

        async def drain_one(owned: OwnedSession) -> None:
            path = path_of(owned.paths)
            try:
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

        # Those with a browser go first, since their calls have only `seconds` to finish.
        paths = sorted(ownership.owned, key=self.has_browser, reverse=True)
        await for_each([ownership.owned[path] for path in paths], drain_one, _MAX_CONCURRENT_DRAINS)
        return sorted(moved), kept

    async def _give_up(self, owned: OwnedSession, seconds: float) -> None:
        """Lets calls finish for `seconds`, closes the browser, and marks the session ownerless."""
        ownership, path = self._ownership, path_of(owned.paths)
        owned.leaving = True
        await self.calls.finish(path, seconds)
        session = self._tenants.of(owned.paths.tenant).find(owned.paths.name)
        deadline = Deadline(DEFAULT_MS)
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
                # `confirm_all` then asks etcd again, and removes the local copy if it was given up.
                owned.confirmed_lease = 0
                ownership.to_confirm.add(path)
        await self.confirm_all()
        if not owned.lost:
            raise SessionMoving


def _report_move(session: Session, was_lost: bool, closed: bool, has_sites: bool) -> None:
    """Sets what the session's next caller is told of the move, and notes it in the trace.

    `was_lost` says that the last owner disappeared, and was not drained. `closed` says that no
    browser ran after the site data was stored, and `has_sites` that there was such data.
    """
    process = session.process
    process.cause = f"its broker was {'lost' if was_lost else 'drained'}, so it moved to another"
    if not (has_sites and closed):
        age = "is from its last hibernation" if has_sites else "was left behind"
        process.cause += f" (site data such as IndexedDB {age})"
    if not process.paths.trace.exists():
        header = {"session": session.name, "viewport": process.record.settings.viewport}
        session.process.trace.begin(header)
    if not closed:
        tracing.note(session, "move", "some steps before this were lost with a broker")
