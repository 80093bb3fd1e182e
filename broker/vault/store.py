"""A tenant's logins, changed by one call at a time."""

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator

from browserd.v1.vault_pb2 import AddVaultEntryRequest

from ..errors import BadRequest
from ..errors.vault import EntryExists, NoSuchEntry, VaultFull
from ..sessions import files
from ..sessions.tenant import Tenant
from .entries import Entry, check_secrets, check_user, checked_origin, choose, new_password
from .sealed import SealedFile

_MOST_ENTRIES = 1000


class Vault:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant
        self._lock = asyncio.Lock()

    async def entries(self) -> list[Entry]:
        async with self._lock:
            file = await asyncio.to_thread(SealedFile, self._tenant)
        return sorted(file.entries, key=lambda one: one.key)

    @contextlib.asynccontextmanager
    async def _editing(self) -> AsyncIterator[list[Entry]]:
        """Saves nothing if the block fails."""
        async with self._lock:
            file = await asyncio.to_thread(SealedFile, self._tenant)
            yield file.entries
            await files.in_thread(file.save)

    async def add(self, request: AddVaultEntryRequest) -> Entry:
        origin = checked_origin(request.origin)
        check_user(request.user)
        check_secrets(request.password, request.totp)
        async with self._editing() as entries:
            entry = _found_or_made(entries, origin, request.user)
            if not (request.password or (request.totp and (entry.password or entry.pending))):
                raise BadRequest(problem="the entry needs a password")
            if request.password and entry.password and not request.replace:
                raise EntryExists(entry=entry, secret="password")
            if request.totp and entry.totp and not request.replace:
                raise EntryExists(entry=entry, secret="TOTP seed")
            entry.password = request.password or entry.password
            entry.totp = request.totp or entry.totp
        return entry

    async def remove(self, url: str, user: str, only_pending: bool) -> Entry:
        """Gives the entry as it was."""
        origin = checked_origin(url)
        async with self._editing() as entries:
            entry = choose(entries, origin, user)
            if only_pending:
                _require_pending(entry)
            entries.remove(entry)
            if only_pending and entry.password:
                entries.append(dataclasses.replace(entry, pending=""))
        return entry

    async def confirm(self, url: str, user: str) -> Entry:
        origin = checked_origin(url)
        async with self._editing() as entries:
            entry = choose(entries, origin, user)
            _require_pending(entry)
            entry.password, entry.pending = entry.pending, ""
        return entry

    async def with_pending(self, origin: str, user: str, room: int) -> Entry:
        """One that is already pending is kept, since the site may have accepted it."""
        async with self._editing() as entries:
            entry = _found_or_made(entries, origin, user)
            entry.pending = entry.pending or new_password(room)
        return entry


def _require_pending(entry: Entry) -> None:
    if not entry.pending:
        raise NoSuchEntry(wanted=f"pending password for {entry}")


def _found_or_made(entries: list[Entry], origin: str, user: str) -> Entry:
    for entry in entries:
        if (entry.origin, entry.user) == (origin, user):
            return entry
    if len(entries) >= _MOST_ENTRIES:
        raise VaultFull(limit=_MOST_ENTRIES)
    entries.append(Entry(origin, user))
    return entries[-1]
