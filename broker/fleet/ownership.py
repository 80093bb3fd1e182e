"""The sessions that this broker owns: their claims, and their copies in the store."""

import asyncio
import contextlib
import shutil
import weakref
from contextlib import AbstractAsyncContextManager

import msgspec

from ..config import Config
from ..errors import BrokerError, ProfileInUse, StorageFailed
from ..errors.fleet import EtcdUnavailable, SessionMoving, StoreUnavailable, Stranded
from ..page.tabs.deadline import Deadline
from ..sessions import records
from ..sessions.ownership_hooks import OwnershipHooks, Places
from ..sessions.records import Record
from .archives import Archives, State, clear_logins, new_claim
from .browser_counts import BrowserCounts
from .directory import Directory, Owner, Profile, sibling
from .etcd import Item
from .lease import Lease
from .owned_session import OwnedSession, path_of

_OLDER_PROFILE = (
    "the profile's latest copy is on a broker that is away, so the store's was used; "
    "recent logins, or site data such as IndexedDB, may be missing"
)


def profile_after(owner: Owner) -> Profile:
    """What becomes of the profile of a session that is ended where its files are not."""
    return Profile(claim=owner.claim) if owner.stored else Profile(broker=owner.broker)


class Ownership(OwnershipHooks):
    def __init__(
        self, config: Config, directory: Directory, lease: Lease, archives: Archives | None
    ) -> None:
        self._config = config
        self.directory = directory
        self.lease = lease
        self.archives = archives
        self.owned: dict[str, OwnedSession] = {}
        self.browsers = BrowserCounts(config, directory, lease)
        self.draining = False
        # Claims that etcd may still name, though their sessions are gone, and their profiles.
        self.owed: dict[str, tuple[str, Profile | None]] = {}
        self._locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    def lock(self, path: str) -> asyncio.Lock:
        """Held while etcd and `owned` may disagree."""
        return self._locks.setdefault(path, asyncio.Lock())

    async def settled(self) -> None:
        for lock in list(self._locks.values()):
            async with lock:
                pass

    def owner_of(self, record: Record, claim: str, stored: bool) -> Owner:
        settings = record.settings
        return Owner(self.directory.me, claim, stored, settings.profile, settings.expire_seconds)

    async def claim(self, places: Places, record: Record) -> tuple[str, str]:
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
            first = msgspec.structs.replace(state, record=records.encode(record), requests=b"")
            if self.archives:
                await self.archives.put(claim, first)
            owner = self.owner_of(record, claim, bool(self.archives))
            quota = self._config.limits_of(places.tenant).sessions
            await self.directory.create(path, owner, profile, lease, quota)
            del self.owed[path]
            self.owned[path] = OwnedSession(places, claim, self.lease, lease, first)
        if self.archives and earlier:
            await self.archives.delete(earlier)
        is_older = profile and profile.value.broker not in ("", self.directory.me)
        return claim, _OLDER_PROFILE if is_older else ""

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
            return await self.archives.state_of(places) if self.archives else State()
        if await self.directory.member(profile.broker):
            raise SessionMoving
        if not (profile.claim and self.archives):
            raise Stranded(thing="profile", name=name, removal="profile delete")
        state = await self.archives.state(profile.claim)
        if not state:
            if await self.directory.profile(item.key.removeprefix("profiles/")) != item:
                raise SessionMoving
            raise StoreUnavailable(cause=f"the profile {name} is missing from it")
        await self.archives.unpack(places, state, logins_only=True)
        return state

    def admitting(self, places: Places, deadline: Deadline) -> AbstractAsyncContextManager[None]:
        return self.browsers.admitting(path_of(places), deadline)

    def before_launch(self, places: Places) -> None:
        owned = self.owned.get(path_of(places))
        if not (owned and owned.is_certain):
            raise EtcdUnavailable(cause="it has not confirmed that the session is this broker's")
        owned.note_launch()
        self.lease.bind(places.folder)

    async def publish(self, places: Places, closing: bool = False) -> None:
        if not self.archives:
            return
        if not (owned := self.owned.get(path_of(places))):
            raise StorageFailed(path="to the fleet's store", cause="the session is not confirmed")
        await owned.publish(self.archives, closing)

    async def release(self, places: Places, record: Record) -> None:
        path, name = path_of(places), record.settings.profile
        owned = self.owned.get(path)
        try:
            if owned and owned.lost:
                places.trace.unlink(missing_ok=True)
                if name and self.archives:
                    await self._tidy(places, name, moved_on=True)
                return
            if claim := owned.claim if owned else record.claim:
                self.owed[path] = claim, await self._shelve(places, claim) if name else None
            elif name and not any(places.logins.glob("checkpoint*")):
                # A start that was refused has made it.
                shutil.rmtree(places.logins, ignore_errors=True)
        finally:
            if owned:
                # A write that is still on its way must not outlive the deletion.
                owned.lost = True
                async with owned.writing:
                    del self.owned[path]
        with contextlib.suppress(EtcdUnavailable):
            await self.pay(path)
        if name:
            await self._tidy(places, name, moved_on=False)

    async def _tidy(self, places: Places, name: str, moved_on: bool) -> None:
        """Deletes this broker's copy of a profile, if it is known not to be needed."""
        with contextlib.suppress(EtcdUnavailable):
            item = await self.directory.profile(f"{places.tenant}/{name}")
            if (
                item
                and item.value.broker != self.directory.me
                and (moved_on or not item.value.session)
            ):
                await asyncio.to_thread(shutil.rmtree, places.logins, True)

    async def _shelve(self, places: Places, claim: str) -> Profile:
        if not self.archives:
            return Profile(broker=self.directory.me)
        with contextlib.suppress(BrokerError):
            await self.publish(places, closing=True)
            if self.owned[path_of(places)].whole:
                return Profile(claim=claim)
        return Profile(claim=claim, broker=self.directory.me)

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
        if self.archives and not profile and not (item and related(item.value.claim, claim)):
            await self.archives.delete_lineage(claim)

    async def remove_vacant(self, item: Item[Owner]) -> None:
        """Ends a session of which no broker with a lease has a copy."""
        if not await self.directory.remove(item, profile_after(item.value)):
            raise SessionMoving
        if self.archives and not item.value.profile:
            await self.archives.delete_lineage(item.value.claim)


def related(claim: str, other: str) -> bool:
    return claim.partition("/")[0] == other.partition("/")[0]
