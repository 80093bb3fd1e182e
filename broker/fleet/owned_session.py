"""One session that this broker owns, and how its copy in the store is kept current."""

import asyncio
import hashlib

import msgspec

from ..errors import StorageFailed
from ..errors.fleet import StoreUnavailable
from ..sessions.ownership_hooks import Places
from .archives import Archives, Base, State
from .lease import Lease
from .waiting import to_the_end


def path_of(places: Places) -> str:
    return f"{places.tenant}/{places.name}"


class OwnedSession:
    def __init__(
        self, places: Places, claim: str, lease: Lease, under: int, state: State | None
    ) -> None:
        """`state` is what the store has, if that is known."""
        self.places = places
        self.claim = claim
        self._lease = lease
        # The lease under which etcd last named this claim.
        self.confirmed_under = under
        self._data = state.data if state else None
        self._digest = b""
        self._base: Base | None = None
        # Whether the store has what the last browser wrote, and whether all of it fitted.
        self._closed = bool(state and state.closed)
        self.whole = not state or state.whole
        self._launches = 0
        self.writing = asyncio.Lock()
        # Whether etcd says that it is in the store.
        self.stored = True
        # While it is drained.
        self.leaving = False
        # Once etcd names another claim, or none.
        self.lost = False

    @property
    def is_certain(self) -> bool:
        return self._lease.valid and self.confirmed_under == self._lease.id and not self.lost

    def note_launch(self) -> None:
        self._launches += 1
        self._closed = False

    def _require_certain(self) -> None:
        if not self.is_certain:
            raise StorageFailed(path="to the fleet's store", cause="this broker's lease has ended")

    async def publish(self, archives: Archives, closing: bool) -> None:
        self._require_certain()
        await to_the_end(self._write(archives, self._launches if closing else None))

    async def _write(self, archives: Archives, closed_after: int | None) -> None:
        """Its caller may have left, and another browser been launched, before it is through."""
        async with self.writing:
            if self._data is None:
                try:
                    self._data = (await archives.state(self.claim) or State()).data
                except StoreUnavailable as error:
                    cause = error.facts["cause"]
                    raise StorageFailed(path="to the fleet's store", cause=cause) from None
            data, whole = self._data, self.whole
            if closed_after == self._launches and not self._closed:
                data, whole = await archives.put_data(self.places, self.claim)
                if closed_after != self._launches:
                    await archives.delete(data)
                    data, whole = self._data, self.whole
            launches, closed = self._launches, self._closed or closed_after == self._launches
            state = await archives.state_of(self.places, data=data, closed=closed, whole=whole)
            digest = hashlib.sha256(msgspec.msgpack.encode(state)).digest()
            if digest == self._digest:
                return
            self._require_certain()
            self._digest = b""
            base, self._base = self._base, None
            self._base = await archives.put_change(self.claim, state, base)
            # Only if the lease outlasted the write is the next owner sure to read it.
            self._require_certain()
            earlier, self._data, self._digest, self.whole = self._data, data, digest, whole
            self._closed = closed and launches == self._launches
            if earlier != data:
                await archives.delete(earlier)
