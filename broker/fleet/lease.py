"""Keeps a broker's lease in etcd, and the deadline at which its keepers stop their browsers."""

import hashlib
import os
import socket
from pathlib import Path

import msgspec

from ..chromium import launch
from ..chromium.keeper import deadline
from ..config import BadConfig
from ..errors.fleet import EtcdUnavailable
from ..polling import poll
from .directory import Directory, Member

_FILE = "fleet-deadline"
_RENEWALS_PER_LEASE = 10


class Lease:
    """This broker's lease in etcd. Other brokers may claim its sessions once that has ended."""

    def __init__(self, home: Path, directory: Directory, seconds: int) -> None:
        self._etcd = directory.etcd
        self._key = f"brokers/{directory.me}"
        self.seconds = seconds
        self.renewal_seconds = seconds / _RENEWALS_PER_LEASE
        self._path = home / _FILE
        self._file = os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600)
        # This stays the same when the broker restarts, but differs for a copy of its home.
        place = f"{launch.boot_id()} {socket.gethostname()} {home}"
        self._place = hashlib.sha256(os.fsencode(place)).hexdigest()[:16]
        # The lease's id, or 0 once the lease is known to have ended.
        self.id = 0
        self._valid_until = 0.0

    @property
    def valid(self) -> bool:
        """Whether the lease still holds. If so, no other broker can have claimed our sessions."""
        return deadline.now() < self._valid_until

    def require(self) -> int:
        """Returns the lease's id, or raises EtcdUnavailable if the lease has run out."""
        if not self.valid:
            raise EtcdUnavailable(cause="it has not renewed this broker's lease in time")
        return self.id

    def bind(self, folder: Path) -> None:
        """Links the deadline's file into a session's folder, so that its keeper obeys it."""
        if not (folder / deadline.LINK).is_symlink():
            (folder / deadline.LINK).symlink_to(os.path.relpath(self._path, folder))

    def _set_deadline(self, until: float) -> None:
        deadline.write(self._file, until)
        self._valid_until = until

    def _extend(self, asked_at: float) -> None:
        """Moves the deadline to just before the end of a lease that was renewed at `asked_at`."""
        # etcd counts from a later moment. The margin is for ending a browser, and for drift.
        self._set_deadline(asked_at + self.seconds - max(1, self.renewal_seconds))

    async def take(self, member: Member) -> None:
        """Gets a new lease, and registers this broker under it.

        If a broker with the same id runs elsewhere, this waits for that one's lease to end, since
        its browsers may still run.
        """

        async def register(is_last: bool) -> bool | None:
            seen = await self._etcd.get(self._key, Member)
            if seen and seen.value.place != self._place:
                return None
            asked_at = deadline.now()
            lease = await self._etcd.grant(self.seconds)
            here = msgspec.structs.replace(member, place=self._place)
            change = self._etcd.put(self._key, here, lease)
            if not await self._etcd.commit([self._etcd.unchanged(self._key, seen)], change):
                return None
            self.id = lease
            self._extend(asked_at)
            return True

        if not await poll(register, pause=self.renewal_seconds, seconds=2 * self.seconds):
            raise BadConfig("another broker is in the fleet with a copy of this home")

    async def renew(self) -> None:
        """Extends the lease and the deadline, or clears both if the lease has ended."""
        asked_at = deadline.now()
        # An etcd leader that is cut off from its cluster can still renew a lease, but cannot answer
        # a read. So a read confirms the renewal.
        own = await self._etcd.renew(self.id) and await self._etcd.get(self._key, Member, True)
        if own and own.lease == self.id:
            self._extend(asked_at)
        else:
            self.id = 0
            self._set_deadline(0)

    async def give_up(self) -> None:
        """Revokes the lease. No browser of the fleet's may be running here."""
        self._set_deadline(0)
        await self._etcd.revoke(self.id)
