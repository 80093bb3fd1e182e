"""Ends the sessions that have had no broker for longer than their `expire_seconds`."""

import math
import time

from .directory import Owner
from .ownership import Ownership


class Vacancies:
    """Reads all of the fleet's sessions only when a broker has gone, or a session is due to end.

    Otherwise a session can have lost its broker only by a change to its entry, so those are read.
    """

    def __init__(self, ownership: Ownership) -> None:
        self._ownership = ownership
        self._directory = ownership.directory
        # These three are as of the last sweep that finished.
        self._members: set[str] = set()
        self._revision = 0
        self._next_expiry = math.inf

    async def sweep(self) -> None:
        """Notes when each session was found to have no broker, and ends those that have expired.

        Of the brokers that accept sessions, only the one with the lowest id does this.
        """
        directory, ownership = self._directory, self._ownership
        if min(await directory.free_slots(), default="") != directory.me:
            return
        members = set(await directory.members())
        since, next_expiry = self._revision, self._next_expiry
        if not members >= self._members or time.time() > next_expiry:
            since, next_expiry = 0, math.inf
        items = (await directory.etcd.under("sessions", Owner, since=since)).values()
        for item in items:
            owner = item.value
            if owner.broker in members or not owner.expire_seconds:
                continue
            if not owner.vacant_since:
                if not await directory.change(
                    item, ownership.lease.require(), vacant_since=time.time()
                ):
                    # Its broker is back, and may be gone again by the next sweep.
                    next_expiry = 0
            elif time.time() > (expiry := owner.vacant_since + owner.expire_seconds):
                await ownership.remove_vacant(item)
            else:
                next_expiry = min(next_expiry, expiry)
        self._members, self._next_expiry = members, next_expiry
        self._revision = max((item.revision for item in items), default=since)
