"""One session that this broker owns, and how its copy in the store is kept current."""

import asyncio
import hashlib

import msgspec

from ..errors import StorageFailed
from ..errors.fleet import StoreUnavailable
from ..sessions.settings.ownership_hooks import SessionPaths
from .archives import Archives, Base, State
from .lease import Lease
from .waiting import run_shielded


def path_of(paths: SessionPaths) -> str:
    """Returns `TENANT/NAME`, by which the fleet knows the session."""
    return f"{paths.tenant}/{paths.name}"


class OwnedSession:
    def __init__(
        self, paths: SessionPaths, claim: str, lease: Lease, lease_id: int, state: State | None
    ) -> None:
        """Tracks a session that etcd gave to this broker under the lease `lease_id`.

        `claim` is the id of this broker's ownership, under which the store keeps the session's
        state. `state` is what the store has, if that is known.
        """
        self.paths = paths
        self.claim = claim
        self._lease = lease
        # The lease under which etcd last named this claim.
        self.confirmed_lease = lease_id
        # The name of the ZIP file of site data in the store, or None until that is known.
        self._data = state.data if state else None
        self._digest = b""
        # The large checkpoint in the store, against which only changes are written.
        self._base: Base | None = None
        # Whether the store has the site data that the last browser left when it closed.
        self._closed = bool(state and state.closed)
        # Whether that data was within the store's limit of size, and so was kept in full.
        self.whole = not state or state.whole
        self._launches = 0
        self.writing = asyncio.Lock()
        # Whether etcd says that the session is in the store.
        self.stored = True
        # Whether the session is being drained from this broker.
        self.leaving = False
        # Whether etcd now names another claim, or none.
        self.lost = False

    @property
    def is_confirmed(self) -> bool:
        """Whether etcd has named this claim under the current lease, which is still valid."""
        return self._lease.valid and self.confirmed_lease == self._lease.id and not self.lost

    def note_launch(self) -> None:
        """Records that a new browser is starting, which makes the stored site data out of date."""
        self._launches += 1
        self._closed = False

    def _require_confirmed(self) -> None:
        if not self.is_confirmed:
            raise StorageFailed(path="to the fleet's store", cause="this broker's lease has ended")

    async def publish(self, archives: Archives, closing: bool) -> None:
        """Copies the session's state to the store, and with `closing`, the browser's data too."""
        self._require_confirmed()
        await run_shielded(self._write(archives, self._launches if closing else None))

    async def _write(self, archives: Archives, closed_after: int | None) -> None:
        """Writes the state if it has changed, and the data if the browser has closed.

        `closed_after` is the count of launches when the browser closed. The caller may have left,
        and another browser been launched, before the write ends.
        """
        async with self.writing:
            if self._data is None:
                try:
                    self._data = (await archives.state(self.claim) or State()).data
                except StoreUnavailable as error:
                    cause = error.facts["cause"]
                    raise StorageFailed(path="to the fleet's store", cause=cause) from None
            # These are the name of the stored ZIP file of site data, and whether it is complete.
            data, whole = self._data, self.whole
            if closed_after == self._launches and not self._closed:
                data, whole = await archives.put_data(self.paths, self.claim)
                if closed_after != self._launches:
                    await archives.delete(data)
                    data, whole = self._data, self.whole
            launches = self._launches
            closed = self._closed or closed_after == self._launches
            state = await archives.read_local_state(
                self.paths, data=data, closed=closed, whole=whole
            )
            digest = hashlib.sha256(msgspec.msgpack.encode(state)).digest()
            # The store already has exactly this state.
            if digest == self._digest:
                return
            self._require_confirmed()
            self._digest = b""
            base, self._base = self._base, None
            self._base = await archives.put_change(self.claim, state, base)
            # Only if the lease outlasted the write is the next owner sure to read it.
            self._require_confirmed()
            earlier = self._data
            self._data, self._digest, self.whole = data, digest, whole
            self._closed = closed and launches == self._launches
            if earlier != data:
                await archives.delete(earlier)
