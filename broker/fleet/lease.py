"""A broker's place in its fleet, and the deadline that follows from it."""

import asyncio
import hashlib
import os
import socket
from pathlib import Path

import msgspec

from ..chromium import launch
from ..chromium.keeper import deadline
from ..config import BadConfig
from ..errors.fleet import EtcdUnavailable
from .directory import Directory, Member

_FILE = "fleet-deadline"
_RENEWALS = 10


class Lease:
    def __init__(self, home: Path, directory: Directory, seconds: int) -> None:
        self._etcd = directory.etcd
        self._key = f"brokers/{directory.me}"
        self.seconds = seconds
        self.renewal_seconds = seconds / _RENEWALS
        self._path = home / _FILE
        self._file = os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600)
        place = f"{launch.boot_id()} {socket.gethostname()} {home}"
        self._place = hashlib.sha256(os.fsencode(place)).hexdigest()[:16]
        # 0 once it is known to have ended.
        self.id = 0
        self._until = 0.0

    @property
    def valid(self) -> bool:
        """While it is, no other broker can have claimed a session of this one's."""
        return deadline.now() < self._until

    def require(self) -> int:
        if not self.valid:
            raise EtcdUnavailable(cause="it has not renewed this broker's lease in time")
        return self.id

    def bind(self, folder: Path) -> None:
        """Puts a session's keeper under the deadline."""
        if not (folder / deadline.LINK).is_symlink():
            (folder / deadline.LINK).symlink_to(os.path.relpath(self._path, folder))

    def _move_deadline(self, until: float) -> None:
        deadline.write(self._file, until)
        self._until = until

    def _extend(self, asked_at: float) -> None:
        # etcd counts from a later moment. The margin is for ending a browser, and for drift.
        self._move_deadline(asked_at + self.seconds - max(1, self.renewal_seconds))

    async def take(self, member: Member) -> None:
        """Waits for the lease of a broker of this id elsewhere, whose browsers may still run."""
        gives_up = deadline.now() + 2 * self.seconds
        while True:
            seen = await self._etcd.get(self._key, Member)
            if not seen or seen.value.place == self._place:
                asked_at, lease = deadline.now(), await self._etcd.grant(self.seconds)
                here = msgspec.structs.replace(member, place=self._place)
                change = self._etcd.put(self._key, here, lease)
                if await self._etcd.commit([self._etcd.as_seen(self._key, seen)], change):
                    self.id = lease
                    return self._extend(asked_at)
            elif deadline.now() > gives_up:
                raise BadConfig("another broker is in the fleet with a copy of this home")
            await asyncio.sleep(self.renewal_seconds)

    async def renew(self) -> None:
        asked_at = deadline.now()
        # A leader that has been cut off can still renew a lease, but cannot answer a read.
        own = await self._etcd.renew(self.id) and await self._etcd.get(self._key, Member, True)
        if own and own.lease == self.id:
            self._extend(asked_at)
        else:
            self.id = 0
            self._move_deadline(0)

    async def give_up(self) -> None:
        """No browser of the fleet's may be running here."""
        self._move_deadline(0)
        await self._etcd.revoke(self.id)
