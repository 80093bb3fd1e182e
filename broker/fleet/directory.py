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
_CLAIM_TRIES = 8


class Charter(msgspec.Struct, frozen=True):
    """At `fleet`."""

    format: int
    id: str = ""
    has_store: bool = False


class Member(msgspec.Struct, frozen=True):
    """At `brokers/ID`, under the broker's lease."""

    # Where other brokers call it, the certificate that it shows them and the secret that they show.
    address: str
    certificate: str
    secret: str
    # Tells a restart, which finds its own browsers, from a start on a copy of the home.
    place: str = ""


class Owner(msgspec.Struct, frozen=True):
    """At `sessions/PATH`."""

    # Empty once it has been given up.
    broker: str
    # New with each owner. It also names the session's state in the store.
    claim: str
    stored: bool
    profile: str = ""
    expire_seconds: int = 0
    # When it was found to have no broker.
    vacant_since: float = 0


class Profile(msgspec.Struct, frozen=True):
    """At `profiles/PATH`."""

    # The session that holds it, and all that it has.
    session: str = ""
    # Otherwise, its state in the store.
    claim: str = ""
    # A broker whose own copy is the only one, or is newer than the store's.
    broker: str = ""


@dataclass(frozen=True)
class Located:
    item: Item[Owner]
    # Whether its broker holds a lease.
    attended: bool


def sibling(path: str, name: str) -> str:
    return f"{path.partition('/')[0]}/{name}"


class Directory:
    def __init__(self, etcd: Etcd, broker: str) -> None:
        self.etcd = etcd
        self.me = broker
        self._counting: dict[str, asyncio.Lock] = {}

    async def member(self, broker: str) -> Member | None:
        item = broker and await self.etcd.get(f"brokers/{broker}", Member)
        return item.value if item else None

    async def members(self) -> dict[str, Member]:
        return {id_: one.value for id_, one in (await self.etcd.under("brokers", Member)).items()}

    async def room(self) -> dict[str, int]:
        """How many more browsers each broker has room for. One that takes none is left out."""
        return {id_: one.value for id_, one in (await self.etcd.under("room", int)).items()}

    async def offer(self, free: int | None, lease: int) -> None:
        key = f"room/{self.me}"
        change = self.etcd.delete(key) if free is None else self.etcd.put(key, free, lease)
        await self.etcd.commit([self._present(lease)], change)

    async def session(self, path: str) -> Item[Owner] | None:
        return await self.etcd.get(f"sessions/{path}", Owner)

    async def locate(self, path: str) -> Located | None:
        item = await self.session(path)
        return Located(item, bool(await self.member(item.value.broker))) if item else None

    async def profile(self, path: str) -> Item[Profile] | None:
        return await self.etcd.get(f"profiles/{path}", Profile)

    def _present(self, lease: int) -> Json:
        return self.etcd.leased(f"brokers/{self.me}", lease)

    def _ours_to_change(self, item: Item[Owner]) -> list[Json]:
        """It is as it was seen, and no other broker with a lease owns it."""
        broker = item.value.broker
        absent = [] if broker in ("", self.me) else [self.etcd.as_seen(f"brokers/{broker}", None)]
        return [self.etcd.as_seen(item.key, item), *absent]

    async def create(
        self, path: str, owner: Owner, profile: Item[Profile] | None, lease: int, quota: int
    ) -> None:
        """Raises SessionMoving if the name or the profile was taken first."""
        etcd, (tenant, _, name) = self.etcd, path.partition("/")
        conditions = [etcd.as_seen(f"sessions/{path}", None), self._present(lease)]
        changes = [etcd.put(f"sessions/{path}", owner)]
        if owner.profile:
            key = f"profiles/{sibling(path, owner.profile)}"
            conditions.append(etcd.as_seen(key, profile))
            changes.append(etcd.put(key, Profile(session=name)))
        async with self._counting.setdefault(tenant, asyncio.Lock()):
            for _try in range(_CLAIM_TRIES):
                count, none_added = await etcd.count(f"sessions/{tenant}")
                if 0 < quota <= count and not await self.session(path):
                    raise TooManySessions(limit=quota)
                if await etcd.commit(conditions + [none_added] * bool(quota), *changes):
                    return
                if not await etcd.commit(conditions):
                    break
                await asyncio.sleep(random.uniform(0, 0.03))
        raise SessionMoving

    async def change(self, item: Item[Owner], lease: int, **changes: object) -> bool:
        owner = msgspec.structs.replace(item.value, **changes)
        conditions = [*self._ours_to_change(item), self._present(lease)]
        return await self.etcd.commit(conditions, self.etcd.put(item.key, owner))

    async def remove(self, item: Item[Owner], profile: Profile | None) -> bool:
        """`profile` is what becomes of the session's, if it has one: with None, it is deleted."""
        changes = [self.etcd.delete(item.key)]
        if name := item.value.profile:
            key = f"profiles/{sibling(item.key.removeprefix('sessions/'), name)}"
            changes.append(self.etcd.put(key, profile) if profile else self.etcd.delete(key))
        return await self.etcd.commit(self._ours_to_change(item), *changes)

    async def set_profile(
        self, path: str, seen: Item[Profile] | None, profile: Profile | None
    ) -> bool:
        key = f"profiles/{path}"
        change = self.etcd.put(key, profile) if profile else self.etcd.delete(key)
        return await self.etcd.commit([self.etcd.as_seen(key, seen)], change)
