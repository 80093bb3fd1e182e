"""What etcd holds about brokers, sessions and profiles, and the transactions that change it.

A session or a profile is known by its path, `TENANT/NAME`.
"""

import asyncio
import random
from dataclasses import dataclass

import msgspec

from ..cdp.connection import Json
from ..errors.fleet import SessionMoving
from ..errors.quotas import TooManySessions
from .etcd import Etcd, Item

FORMAT = 1
_MAX_CLAIM_ATTEMPTS = 8


class FleetInfo(msgspec.Struct, frozen=True):
    """Describes the fleet as a whole. Its key is `fleet`."""

    format: int
    id: str = ""
    has_store: bool = False


class Member(msgspec.Struct, frozen=True):
    """Describes a broker. Its key is `brokers/ID`, under the broker's lease."""

    # The address at which other brokers call this one, the certificate that it shows them, and the
    # secret that they must show.
    address: str
    certificate: str
    secret: str
    # A hash of the boot id, the host name and the home's path. It distinguishes a restarted broker,
    # which can adopt its browsers, from a second broker on a copy of the home.
    place: str = ""


class Owner(msgspec.Struct, frozen=True):
    """Says which broker owns a session. Its key is `sessions/PATH`."""

    # The owner's id, which is empty once the owner has given the session up.
    broker: str
    # An id that is new with each owner. It also names the session's state in the store.
    claim: str
    # Whether the store has a copy, from which another broker can take the session over.
    stored: bool
    profile: str = ""
    expire_seconds: int = 0
    # The time at which the session was found to have no broker.
    vacant_since: float = 0


class Profile(msgspec.Struct, frozen=True):
    """Says where a profile's latest data is. Its key is `profiles/PATH`."""

    # The session that is using the profile, and so has all of its data.
    session: str = ""
    # The name of the profile's state in the store, while no session is using it.
    claim: str = ""
    # A broker whose own copy is the only one, or is newer than the store's.
    broker: str = ""


@dataclass(frozen=True)
class Located:
    """A session's entry in etcd, and whether its broker is alive."""

    item: Item[Owner]
    # Whether the session's broker holds a lease.
    has_live_broker: bool


def sibling_path(path: str, name: str) -> str:
    """Returns the path of `name` in the same tenant as `path`."""
    return f"{path.partition('/')[0]}/{name}"


class Directory:
    """Reads and changes the fleet's entries in etcd, as the broker whose id is `me`."""

    def __init__(self, etcd: Etcd, broker: str) -> None:
        self.etcd = etcd
        self.me = broker
        self._tenant_locks: dict[str, asyncio.Lock] = {}

    async def member(self, broker: str) -> Member | None:
        """Returns a broker's entry, or None if that broker holds no lease."""
        item = broker and await self.etcd.get(f"brokers/{broker}", Member)
        return item.value if item else None

    async def members(self) -> dict[str, Member]:
        return {id_: item.value for id_, item in (await self.etcd.under("brokers", Member)).items()}

    async def free_slots(self) -> dict[str, int]:
        """Returns how many more browsers each broker can run, leaving out any that accepts none."""
        return {id_: item.value for id_, item in (await self.etcd.under("room", int)).items()}

    async def advertise_slots(self, free: int | None, lease: int) -> None:
        """Publishes how many more browsers this broker can run. None means that it accepts none."""
        key = f"room/{self.me}"
        change = self.etcd.delete(key) if free is None else self.etcd.put(key, free, lease)
        await self.etcd.commit([self._is_member(lease)], change)

    async def session(self, path: str) -> Item[Owner] | None:
        return await self.etcd.get(f"sessions/{path}", Owner)

    async def sessions(self, paths: list[str]) -> list[Item[Owner] | None]:
        """Returns the entry of each session. There may be up to MAX_BATCH."""
        return await self.etcd.get_each([f"sessions/{path}" for path in paths], Owner)

    async def locate(self, path: str) -> Located | None:
        """Returns a session's entry and whether its broker is alive, or None if there is none."""
        item = await self.session(path)
        return Located(item, bool(await self.member(item.value.broker))) if item else None

    async def profile(self, path: str) -> Item[Profile] | None:
        return await self.etcd.get(f"profiles/{path}", Profile)

    def _is_member(self, lease: int) -> Json:
        """Returns the condition that this broker's entry is still under `lease`."""
        return self.etcd.leased(f"brokers/{self.me}", lease)

    def _conditions_to_change(self, item: Item[Owner]) -> list[Json]:
        """Returns the conditions that the entry is unchanged, and no other live broker owns it."""
        broker = item.value.broker
        absent = [] if broker in ("", self.me) else [self.etcd.unchanged(f"brokers/{broker}", None)]
        return [self.etcd.unchanged(item.key, item), *absent]

    async def create(
        self, path: str, owner: Owner, profile: Item[Profile] | None, lease: int, quota: int
    ) -> None:
        """Records a new session, and takes its profile, within the tenant's quota of sessions.

        Raises SessionMoving if the name or the profile was taken first.
        """
        etcd = self.etcd
        tenant, _, name = path.partition("/")
        conditions = [etcd.unchanged(f"sessions/{path}", None), self._is_member(lease)]
        changes = [etcd.put(f"sessions/{path}", owner)]
        if owner.profile:
            key = f"profiles/{sibling_path(path, owner.profile)}"
            conditions.append(etcd.unchanged(key, profile))
            changes.append(etcd.put(key, Profile(session=name)))
        async with self._tenant_locks.setdefault(tenant, asyncio.Lock()):
            for _try in range(_MAX_CLAIM_ATTEMPTS):
                within_quota = []
                if quota:
                    count, none_added = await etcd.count(f"sessions/{tenant}")
                    if quota <= count and not await self.session(path):
                        raise TooManySessions(limit=quota)
                    within_quota = [none_added]
                if await etcd.commit(conditions + within_quota, *changes):
                    return
                # If the other conditions still hold, only the count was out of date, so try again.
                if not await etcd.commit(conditions):
                    break
                await asyncio.sleep(random.uniform(0, 0.03))
        raise SessionMoving

    async def change(self, item: Item[Owner], lease: int, **changes: object) -> bool:
        """Updates a session's entry.

        Returns False if it has changed, or is not this broker's to change.
        """
        return await self.change_all([item], lease, **changes)

    async def change_all(self, items: list[Item[Owner]], lease: int, **changes: object) -> bool:
        """Updates all of the entries or none. There may be up to MAX_BATCH of this broker's own."""
        conditions = [one for item in items for one in self._conditions_to_change(item)]
        puts = [
            self.etcd.put(item.key, msgspec.structs.replace(item.value, **changes))
            for item in items
        ]
        return await self.etcd.commit([*conditions, self._is_member(lease)], *puts)

    async def remove(self, item: Item[Owner], profile: Profile | None) -> bool:
        """Deletes a session's entry, and returns whether it could.

        If the session has a profile, `profile` becomes that profile's entry, and None deletes the
        entry.
        """
        changes = [self.etcd.delete(item.key)]
        if name := item.value.profile:
            key = f"profiles/{sibling_path(item.key.removeprefix('sessions/'), name)}"
            changes.append(self.etcd.put(key, profile) if profile else self.etcd.delete(key))
        return await self.etcd.commit(self._conditions_to_change(item), *changes)

    async def set_profile(
        self, path: str, seen: Item[Profile] | None, profile: Profile | None
    ) -> bool:
        """Replaces a profile's entry, or with None deletes it.

        Returns False if the entry has changed since it was read as `seen`.
        """
        key = f"profiles/{path}"
        change = self.etcd.put(key, profile) if profile else self.etcd.delete(key)
        return await self.etcd.commit([self.etcd.unchanged(key, seen)], change)
