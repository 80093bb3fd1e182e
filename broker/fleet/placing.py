"""Which broker a call on a session is for."""

import collections
import contextlib
import random
from collections.abc import AsyncIterator, Iterator

from ..errors.fleet import NoBrokerOpen, SessionMoving, Stranded
from ..sessions.registry import Registry
from .directory import sibling
from .membership import Membership

_MOST_REMEMBERED = 50_000


class Placing:
    def __init__(self, fleet: Membership) -> None:
        self._fleet = fleet
        self._directory = fleet.directory
        # Only hints: a broker refuses a call on a session that is not its own.
        self._owners: collections.OrderedDict[str, str] = collections.OrderedDict()
        # Sessions on their way to each broker, which its offer may not count yet.
        self._sent: collections.Counter[str] = collections.Counter()

    def forget(self, path: str) -> None:
        self._owners.pop(path, None)

    def remember(self, path: str, broker: str) -> None:
        self._owners[path] = broker
        self._owners.move_to_end(path)
        if len(self._owners) > _MOST_REMEMBERED:
            self._owners.popitem(last=False)

    def known_owner(self, path: str, use_hint: bool) -> str | None:
        """A start must not use a hint: if the session has ended, it would go there, room or not."""
        if path in self._fleet.ownership.owned:
            return self._directory.me
        return self._owners.get(path) if use_hint else None

    async def look_up(self, path: str, profile: str | None) -> str | None:
        """Empty if any broker may have it, and None if there is no such session.

        `profile` is None unless the call would start the session.
        """
        if found := await self._directory.locate(path):
            if found.attended:
                return found.item.value.broker
            if not found.item.value.stored:
                raise Stranded(thing="session", name=path.partition("/")[2], removal="end")
            return ""
        if profile and (item := await self._directory.profile(sibling(path, profile))):
            return item.value.broker if await self._directory.member(item.value.broker) else ""
        return None if profile is None else ""

    async def roomiest(self, avoided: set[str]) -> str:
        """Among equals this broker comes first, since it needs no forwarding."""
        room = await self._directory.room()
        if not (choices := room.keys() - avoided):
            avoided.clear()
            raise NoBrokerOpen
        me = self._directory.me
        return max(
            choices, key=lambda id_: (room[id_] - self._sent[id_], id_ == me, random.random())
        )

    @contextlib.contextmanager
    def sending(self, broker: str) -> Iterator[None]:
        self._sent[broker] += 1
        try:
            yield
        finally:
            self._sent[broker] -= 1

    @contextlib.asynccontextmanager
    async def admitting(self, registry: Registry, name: str, endless: bool) -> AsyncIterator[None]:
        """Lets a call run here, or raises an error that says that nothing was done."""
        ownership, moves, path = (
            self._fleet.ownership,
            self._fleet.moves,
            registry.tenant.qualified(name),
        )
        if path not in ownership.owned:
            await moves.take(registry, name)
        if owned := ownership.owned.get(path):
            ownership.lease.require()
            if owned.leaving or not owned.is_certain:
                raise SessionMoving
        async with moves.calls.running(path, endless):
            yield
