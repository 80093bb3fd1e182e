"""Decides which broker should serve a call on a session, whose `path` is `TENANT/NAME`."""

import collections
import contextlib
import random
from collections.abc import AsyncIterator, Iterator

from ..errors.fleet import NoBrokerOpen, SessionMoving, Stranded
from ..sessions.registry import Registry
from .directory import sibling_path
from .membership import Membership

_MAX_OWNER_HINTS = 50_000


class Placement:
    def __init__(self, fleet: Membership) -> None:
        self._fleet = fleet
        self._directory = fleet.directory
        # The last known owner of each session. These are only hints: a broker refuses a call on a
        # session that is not its own.
        self._owners: collections.OrderedDict[str, str] = collections.OrderedDict()
        # The number of sessions on their way to each broker, which its free slots may not count
        # yet.
        self._in_flight: collections.Counter[str] = collections.Counter()

    def forget(self, path: str) -> None:
        self._owners.pop(path, None)

    def remember(self, path: str, broker: str) -> None:
        """Stores a session's owner as a hint, and drops the oldest hint if there are too many."""
        self._owners[path] = broker
        self._owners.move_to_end(path)
        if len(self._owners) > _MAX_OWNER_HINTS:
            self._owners.popitem(last=False)

    def known_owner(self, path: str, use_hint: bool) -> str | None:
        """Returns the session's owner, if that is known without asking etcd.

        StartSession must not use a hint: if the session has ended, the new one would go to the old
        broker even if that is full.
        """
        if path in self._fleet.ownership.owned:
            return self._directory.me
        return self._owners.get(path) if use_hint else None

    async def look_up(self, path: str, profile: str | None) -> str | None:
        """Returns the broker that must serve the session, according to etcd.

        The result is empty if any broker may, and None if there is no such session.

        `profile` is None unless the call would start the session.
        """
        if found := await self._directory.locate(path):
            if found.has_live_broker:
                return found.item.value.broker
            if not found.item.value.stored:
                raise Stranded(thing="session", name=path.partition("/")[2], removal="end")
            return ""
        if profile and (item := await self._directory.profile(sibling_path(path, profile))):
            return item.value.broker if await self._directory.member(item.value.broker) else ""
        return None if profile is None else ""

    async def least_loaded(self, avoided: set[str]) -> str:
        """Returns the broker with the most free slots, other than those in `avoided`.

        Among equals this broker comes first, since it needs no forwarding. If none is left, it
        empties `avoided` for the next attempt, and raises NoBrokerOpen.
        """
        free_slots = await self._directory.free_slots()
        if not (choices := free_slots.keys() - avoided):
            avoided.clear()
            raise NoBrokerOpen
        me = self._directory.me
        return max(
            choices,
            key=lambda id_: (free_slots[id_] - self._in_flight[id_], id_ == me, random.random()),
        )

    @contextlib.contextmanager
    def sending(self, broker: str) -> Iterator[None]:
        """Counts a session against the broker's free slots for the length of the block."""
        self._in_flight[broker] += 1
        try:
            yield
        finally:
            self._in_flight[broker] -= 1

    @contextlib.asynccontextmanager
    async def admitting(
        self, registry: Registry, name: str, is_endless: bool
    ) -> AsyncIterator[None]:
        """Runs the block as a call on a session here, taking it over first if it has no live owner.

        If the call cannot run here, this raises before the block has begun. `is_endless` marks a
        call such as a live view, for which a drain does not wait.
        """
        ownership, moves = self._fleet.ownership, self._fleet.moves
        path = registry.tenant.qualified(name)
        moves.disown_if_damaged(registry, name)
        if path not in ownership.owned:
            await moves.take(registry, name)
        if owned := ownership.owned.get(path):
            ownership.lease.require()
            if owned.leaving or not owned.is_confirmed:
                raise SessionMoving
        async with moves.calls.running(path, is_endless):
            yield
