"""The sessions that this broker owns: their claims, and their copies in the store.

A session's `path` is `TENANT/NAME`. Its claim, `LINEAGE/ID`, names its state in the store, and etcd
holds the current one. Each new owner keeps the lineage, and takes a new id.
"""

import asyncio
import contextlib
import weakref
from contextlib import AbstractAsyncContextManager

import msgspec

from .. import untrusted_files
from ..config import Config
from ..errors import BrokerError, ProfileInUse, StorageFailed
from ..errors.fleet import EtcdUnavailable, SessionMoving, StoreUnavailable, Stranded
from ..page.tabs.deadline import Deadline
from ..sessions.persistence import records
from ..sessions.persistence.records import Record
from ..sessions.settings.ownership_hooks import OwnershipHooks, SessionPaths
from .archives import Archives, State, clear_logins, new_claim
from .browser_counts import BrowserCounts
from .directory import Directory, Owner, Profile, sibling_path
from .etcd import Item
from .lease import Lease
from .owned_session import OwnedSession, path_of

_OLDER_PROFILE = (
    "the profile's latest copy is on a broker that is away, so the store's was used; "
    "recent logins, or site data such as IndexedDB, may be missing"
)


def profile_after(owner: Owner) -> Profile:
    """Returns the etcd entry for a profile, when a broker without its files ends its session."""
    return Profile(claim=owner.claim) if owner.stored else Profile(broker=owner.broker)


class Ownership(OwnershipHooks):
    """Claims, publishes and releases this broker's sessions, in etcd and in the store.

    `directory` is the fleet's data in etcd. `archives` is the store, if the fleet has one.
    """

    def __init__(
        self, config: Config, directory: Directory, lease: Lease, archives: Archives | None
    ) -> None:
        self._config = config
        self.directory = directory
        self.lease = lease
        self.archives = archives
        self.owned: dict[str, OwnedSession] = {}
        # The paths of the sessions that may not be confirmed under the lease that was last checked.
        self.to_confirm: set[str] = set()
        self.browsers = BrowserCounts(config, directory, lease)
        self.draining = False
        # The claims that etcd may still name though their sessions are gone, by path. Each comes
        # with the entry that the session's profile should get.
        self.pending_releases: dict[str, tuple[str, Profile | None]] = {}
        self._locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    def lock(self, path: str) -> asyncio.Lock:
        """Returns the session's lock, which is held while etcd and `owned` may disagree."""
        return self._locks.setdefault(path, asyncio.Lock())

    def hold(self, owned: OwnedSession) -> None:
        """Adds a session to `owned`. Its lease may have ended since etcd named this broker."""
        self.owned[path := path_of(owned.paths)] = owned
        self.to_confirm.add(path)

    async def wait_for_locks(self) -> None:
        """Waits for the claims, takeovers and releases that are under way to finish."""
        for lock in list(self._locks.values()):
            async with lock:
                pass

    def owner_of(self, record: Record, claim: str, stored: bool) -> Owner:
        """Returns the entry for etcd that names this broker as the session's owner."""
        settings = record.settings
        return Owner(self.directory.me, claim, stored, settings.profile, settings.expire_seconds)

    async def claim(self, paths: SessionPaths, record: Record) -> tuple[str, str]:
        """Records a new session in etcd and the store. Returns its claim, and any warning."""
        path, name = path_of(paths), record.settings.profile
        async with self.lock(path):
            if self.draining:
                raise SessionMoving
            lease = self.lease.require()
            await self._finish_release_locked(path)
            profile = await self.directory.profile(sibling_path(path, name)) if name else None
            earlier = profile.value.claim if profile else ""
            state = await self._fetch_profile(paths, name, profile) if name else State()
            claim = new_claim(earlier)
            # If a step below fails, this entry has the half-made claim cleaned up later.
            self.pending_releases[path] = claim, profile.value if profile else None
            first = msgspec.structs.replace(state, record=records.encode(record), requests=b"")
            if self.archives:
                await self.archives.put(claim, first)
            owner = self.owner_of(record, claim, bool(self.archives))
            quota = self._config.limits_of(paths.tenant).sessions
            await self.directory.create(path, owner, profile, lease, quota)
            del self.pending_releases[path]
            self.hold(OwnedSession(paths, claim, self.lease, lease, first))
        if self.archives and earlier:
            await self.archives.delete(earlier)
        is_older = profile and profile.value.broker not in ("", self.directory.me)
        return claim, _OLDER_PROFILE if is_older else ""

    async def _fetch_profile(
        self, paths: SessionPaths, name: str, item: Item[Profile] | None
    ) -> State:
        """Puts the profile's latest copy on this broker's disk, and returns its state.

        `item` is its entry in etcd, or None for a new profile. It raises if a session is using the
        profile, or if the latest copy cannot be had here.
        """
        if not item:
            await asyncio.to_thread(clear_logins, paths)
            return State()
        profile = item.value
        if profile.session == paths.name:
            raise SessionMoving
        if profile.session:
            raise ProfileInUse(profile=name, session=profile.session)
        if profile.broker == self.directory.me:
            return await self.archives.read_local_state(paths) if self.archives else State()
        if await self.directory.member(profile.broker):
            raise SessionMoving
        if not (profile.claim and self.archives):
            raise Stranded(thing="profile", name=name, removal="profile delete")
        state = await self.archives.state(profile.claim)
        if not state:
            if await self.directory.profile(item.key.removeprefix("profiles/")) != item:
                raise SessionMoving
            raise StoreUnavailable(cause=f"the profile {name} is missing from it")
        await self.archives.unpack(paths, state, logins_only=True)
        return state

    def admitting(
        self, paths: SessionPaths, deadline: Deadline
    ) -> AbstractAsyncContextManager[None]:
        """Waits until the tenant's quota across the fleet allows a browser, and holds the slot."""
        return self.browsers.admitting(path_of(paths), deadline)

    def before_launch(self, paths: SessionPaths) -> None:
        """Refuses a launch unless the session is confirmed, and ties its keeper to the lease."""
        owned = self.owned.get(path_of(paths))
        if not (owned and owned.is_confirmed):
            raise EtcdUnavailable(cause="it has not confirmed that the session is this broker's")
        owned.note_launch()
        self.lease.bind(paths.folder)

    async def publish(self, paths: SessionPaths, closing: bool = False) -> None:
        """Copies the session's state to the store, if the fleet has one."""
        if not self.archives:
            return
        if not (owned := self.owned.get(path_of(paths))):
            raise StorageFailed(path="to the fleet's store", cause="the session is not confirmed")
        await owned.publish(self.archives, closing)

    async def release(self, paths: SessionPaths, record: Record) -> None:
        """Removes an ended session from etcd, and hands its profile back to the fleet.

        If the session has moved to another broker, only its files here are deleted.
        """
        path, name = path_of(paths), record.settings.profile
        owned = self.owned.get(path)
        try:
            if owned and owned.lost:
                paths.trace.unlink(missing_ok=True)
                if name and self.archives:
                    await self._delete_local_profile(paths, name, moved_on=True)
                return
            if claim := owned.claim if owned else record.claim:
                self.pending_releases[path] = (
                    claim,
                    await self._store_profile(paths, claim) if name else None,
                )
            elif name and not any(paths.logins.glob("checkpoint*")):
                # The profile's folder was made by a start that was then refused.
                untrusted_files.remove(paths.logins, ignore_errors=True)
        finally:
            if owned:
                # A write that is still on its way must not outlive the deletion.
                owned.lost = True
                async with owned.writing:
                    del self.owned[path]
        with contextlib.suppress(EtcdUnavailable):
            await self.finish_release(path)
        if name:
            await self._delete_local_profile(paths, name, moved_on=False)

    async def _delete_local_profile(self, paths: SessionPaths, name: str, moved_on: bool) -> None:
        """Deletes this broker's copy of a profile, if it is known not to be needed.

        `moved_on` says that the session which used it is now on another broker.
        """
        with contextlib.suppress(EtcdUnavailable):
            item = await self.directory.profile(f"{paths.tenant}/{name}")
            if (
                item
                and item.value.broker != self.directory.me
                and (moved_on or not item.value.session)
            ):
                await asyncio.to_thread(untrusted_files.remove, paths.logins, True)

    async def _store_profile(self, paths: SessionPaths, claim: str) -> Profile:
        """Tries to store the session's profile, and returns the entry that says where it is."""
        if not self.archives:
            return Profile(broker=self.directory.me)
        with contextlib.suppress(BrokerError):
            await self.publish(paths, closing=True)
            if self.owned[path_of(paths)].whole:
                return Profile(claim=claim)
        return Profile(claim=claim, broker=self.directory.me)

    async def finish_release(self, path: str) -> None:
        """Removes an ended session's claim from etcd and the store, if that is still pending."""
        async with self.lock(path):
            await self._finish_release_locked(path)

    async def _finish_release_locked(self, path: str) -> None:
        """Does the work of `finish_release`, for a caller that holds the session's lock."""
        if path not in self.pending_releases:
            return
        claim, profile = self.pending_releases[path]
        while item := await self.directory.session(path):
            if (item.value.broker, item.value.claim) != (self.directory.me, claim):
                break
            await self.directory.remove(item, profile)
        del self.pending_releases[path]
        # The stored files stay if a profile needs them, or another broker has taken the session
        # over.
        if self.archives and not profile and not (item and same_lineage(item.value.claim, claim)):
            await self.archives.delete_lineage(claim)

    async def remove_vacant(self, item: Item[Owner]) -> None:
        """Removes from etcd and the store a session that no live broker holds.

        A profile's data is kept. Raises SessionMoving if the entry has changed meanwhile.
        """
        if not await self.directory.remove(item, profile_after(item.value)):
            raise SessionMoving
        if self.archives and not item.value.profile:
            await self.archives.delete_lineage(item.value.claim)


def same_lineage(claim: str, other: str) -> bool:
    return claim.partition("/")[0] == other.partition("/")[0]
