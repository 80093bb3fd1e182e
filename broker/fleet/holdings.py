"""The sessions that this broker owns: their claims, and their copies in the store."""

import asyncio
import contextlib
import hashlib
import shutil
import weakref
from dataclasses import dataclass, field

import msgspec

from ..config import Config
from ..errors import BrokerError, ProfileInUse, StorageFailed
from ..errors.fleet import EtcdUnavailable, SessionMoving, StoreUnavailable, Stranded
from ..sessions import records
from ..sessions.custody import Custody, Places
from ..sessions.records import Record
from .directory import Directory, Owner, Profile, sibling
from .etcd import Item
from .lease import Lease
from .parcels import Parcels, State, clear_logins, new_claim
from .waiting import to_the_end


@dataclass(eq=False)
class Held:
    places: Places
    claim: str
    # The lease under which etcd last named this claim.
    lease: int
    # As in its state. None until that has been read.
    data: str | None = None
    closed: bool = False
    digest: bytes = b""
    writing: asyncio.Lock = field(default_factory=asyncio.Lock)
    # While it is drained.
    leaving: bool = False
    # Once etcd names another claim, or none.
    lost: bool = False


def path_of(places: Places) -> str:
    return f"{places.tenant}/{places.name}"


def profile_after(owner: Owner) -> Profile:
    """What becomes of the profile of a session that is ended where its files are not."""
    return Profile(claim=owner.claim) if owner.stored else Profile(broker=owner.broker)


class Holdings(Custody):
    def __init__(
        self, config: Config, directory: Directory, lease: Lease, parcels: Parcels | None
    ) -> None:
        self._config = config
        self.directory = directory
        self.lease = lease
        self.parcels = parcels
        self.held: dict[str, Held] = {}
        self.draining = False
        # Claims that etcd may still name, though their sessions are gone, and their profiles.
        self.owed: dict[str, tuple[str, Profile | None]] = {}
        self._locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    def lock(self, path: str) -> asyncio.Lock:
        """Held while etcd and `held` may disagree."""
        return self._locks.setdefault(path, asyncio.Lock())

    async def settled(self) -> None:
        for lock in list(self._locks.values()):
            async with lock:
                pass

    def is_certain(self, held: Held) -> bool:
        return self.lease.valid and held.lease == self.lease.id and not held.lost

    def owner_of(self, record: Record, claim: str, stored: bool) -> Owner:
        settings = record.settings
        return Owner(self.directory.me, claim, stored, settings.profile, settings.expire_seconds)

    async def claim(self, places: Places, record: Record) -> str:
        path, name = path_of(places), record.settings.profile
        async with self.lock(path):
            if self.draining:
                raise SessionMoving
            lease = self.lease.require()
            await self._pay(path)
            profile = await self.directory.profile(sibling(path, name)) if name else None
            earlier = profile.value.claim if profile else ""
            state = await self._fetch_profile(places, name, profile) if name else State()
            claim = new_claim(earlier)
            self.owed[path] = claim, profile.value if profile else None
            if self.parcels:
                first = msgspec.structs.replace(state, record=records.encode(record), requests=b"")
                await self.parcels.put(claim, first)
            owner = self.owner_of(record, claim, bool(self.parcels))
            quota = self._config.limits_of(places.tenant).sessions
            await self.directory.create(path, owner, profile, lease, quota)
            del self.owed[path]
            self.held[path] = Held(places, claim, lease, state.data)
        if self.parcels and earlier:
            await self.parcels.delete(earlier)
        return claim

    async def _fetch_profile(self, places: Places, name: str, item: Item[Profile] | None) -> State:
        if not item:
            await asyncio.to_thread(clear_logins, places)
            return State()
        profile = item.value
        if profile.session == places.name:
            raise SessionMoving
        if profile.session:
            raise ProfileInUse(profile=name, session=profile.session)
        if profile.broker == self.directory.me:
            return await self.parcels.pack(places, "", "", False) if self.parcels else State()
        if await self.directory.member(profile.broker):
            raise SessionMoving
        if not (profile.claim and self.parcels):
            raise Stranded(thing="profile", name=name, removal="profile delete")
        state = await self.parcels.state(profile.claim)
        if not state:
            if await self.directory.profile(item.key.removeprefix("profiles/")) != item:
                raise SessionMoving
            raise StoreUnavailable(cause=f"the profile {name} is missing from it")
        await self.parcels.unpack(places, state, logins_only=True)
        return state

    def before_launch(self, places: Places) -> None:
        held = self.held.get(path_of(places))
        if not (held and self.is_certain(held)):
            raise EtcdUnavailable(cause="it has not confirmed that the session is this broker's")
        held.closed = False
        self.lease.bind(places.folder)

    async def publish(self, places: Places) -> None:
        await to_the_end(self._publish(places, closing=False))

    async def publish_closed(self, places: Places) -> None:
        await to_the_end(self._publish(places, closing=True))

    def _require_certain(self, held: Held | None) -> Held:
        if not (held and self.is_certain(held)):
            raise StorageFailed(path="to the fleet's store", cause="this broker's lease has ended")
        return held

    async def _publish(self, places: Places, closing: bool) -> None:
        if not (parcels := self.parcels):
            return
        held = self._require_certain(self.held.get(path_of(places)))
        async with held.writing:
            if held.data is None:
                try:
                    last = await parcels.state(held.claim) or State()
                except StoreUnavailable as error:
                    cause = error.facts["cause"]
                    raise StorageFailed(path="to the fleet's store", cause=cause) from None
                held.data = last.data
            state = await parcels.pack(places, held.claim, held.data, closing and not held.closed)
            state = msgspec.structs.replace(state, closed=closing or held.closed)
            digest = hashlib.sha256(msgspec.msgpack.encode(state)).digest()
            if digest == held.digest:
                return
            self._require_certain(held)
            held.digest = b""
            await parcels.put(held.claim, state)
            # Only if the lease outlasted the write is the next owner sure to read it.
            self._require_certain(held)
            earlier, held.data, held.closed, held.digest = (
                held.data,
                state.data,
                state.closed,
                digest,
            )
            if earlier != state.data:
                await parcels.delete(earlier)

    async def release(self, places: Places, record: Record) -> None:
        path, name = path_of(places), record.settings.profile
        held = self.held.get(path)
        try:
            if held and held.lost:
                places.trace.unlink(missing_ok=True)
                if self.parcels:
                    await asyncio.to_thread(shutil.rmtree, places.logins, True)
                return
            if claim := held.claim if held else record.claim:
                self.owed[path] = claim, await self._shelve(places, claim) if name else None
            elif name and not any(places.logins.glob("checkpoint*")):
                # A start that was refused has made it.
                shutil.rmtree(places.logins, ignore_errors=True)
        finally:
            if held:
                # A write that is still on its way must not outlive the deletion.
                held.lost = True
                async with held.writing:
                    del self.held[path]
        with contextlib.suppress(EtcdUnavailable):
            await self.pay(path)
            item = name and await self.directory.profile(sibling(path, name))
            if item and not item.value.session and item.value.broker != self.directory.me:
                await asyncio.to_thread(shutil.rmtree, places.logins, True)

    async def _shelve(self, places: Places, claim: str) -> Profile:
        if not self.parcels:
            return Profile(broker=self.directory.me)
        try:
            await self.publish_closed(places)
        except BrokerError:
            return Profile(claim=claim, broker=self.directory.me)
        return Profile(claim=claim)

    async def pay(self, path: str) -> None:
        async with self.lock(path):
            await self._pay(path)

    async def _pay(self, path: str) -> None:
        if path not in self.owed:
            return
        claim, profile = self.owed[path]
        while item := await self.directory.session(path):
            if (item.value.broker, item.value.claim) != (self.directory.me, claim):
                break
            await self.directory.remove(item, profile)
        del self.owed[path]
        if self.parcels and not profile and not (item and _related(item.value.claim, claim)):
            await self.parcels.delete_lineage(claim)

    async def remove_vacant(self, item: Item[Owner]) -> None:
        """Ends a session of which no broker with a lease has a copy."""
        if not await self.directory.remove(item, profile_after(item.value)):
            raise SessionMoving
        if self.parcels and not item.value.profile:
            await self.parcels.delete_lineage(item.value.claim)


def _related(claim: str, other: str) -> bool:
    return claim.partition("/")[0] == other.partition("/")[0]
