"""A tenant's logins, changed by one call at a time."""

import asyncio
import dataclasses
from collections.abc import Callable

from browserd.v1.vault_pb2 import AddVaultEntryRequest

from ..errors import BadRequest
from ..errors.vault import EntryExists, NoSuchEntry, VaultFull
from ..sessions.persistence import files
from ..sessions.settings.tenant import Tenant
from .entries import Entry, check_secrets, check_user, checked_origin, choose, new_password
from .sealed import SealedFile

_MAX_ENTRIES = 1000

# A change edits the list in place, and returns the entry concerned. It may run more than once.
Change = Callable[[list[Entry]], Entry]


class VaultBackend:
    """Where a tenant's entries are kept: for a lone broker, in the tenant's own file."""

    async def read(self, tenant: Tenant) -> list[Entry]:
        return (await asyncio.to_thread(SealedFile, tenant)).entries

    async def edit(self, tenant: Tenant, change: Change) -> Entry:
        """Applies a change, saves the entries, and returns its entry.

        Nothing is saved if it raises.
        """
        file = await asyncio.to_thread(SealedFile, tenant)
        entry = change(file.entries)
        await files.in_thread(file.save)
        return entry


class Vault:
    def __init__(self, tenant: Tenant, backend: VaultBackend) -> None:
        self._tenant = tenant
        self._backend = backend
        self._lock = asyncio.Lock()

    async def entries(self) -> list[Entry]:
        async with self._lock:
            return sorted(await self._backend.read(self._tenant), key=lambda entry: entry.key)

    async def _edit(self, change: Change) -> Entry:
        async with self._lock:
            return await self._backend.edit(self._tenant, change)

    async def add(self, request: AddVaultEntryRequest) -> Entry:
        """Stores a password, a TOTP seed or both. It overwrites one only with `request.replace`."""
        origin = checked_origin(request.origin)
        check_user(request.user)
        check_secrets(request.password, request.totp)

        def change(entries: list[Entry]) -> Entry:
            entry = _find_or_add(entries, origin, request.user)
            if not (request.password or (request.totp and (entry.password or entry.pending))):
                raise BadRequest(problem="the entry needs a password")
            if request.password and entry.password and not request.replace:
                raise EntryExists(entry=entry, secret="password")
            if request.totp and entry.totp and not request.replace:
                raise EntryExists(entry=entry, secret="TOTP seed")
            entry.password = request.password or entry.password
            entry.totp = request.totp or entry.totp
            return entry

        return await self._edit(change)

    async def remove(self, url: str, user: str, only_pending: bool) -> Entry:
        """Removes an entry, or only its pending password, and returns the entry as it was."""
        origin = checked_origin(url)

        def change(entries: list[Entry]) -> Entry:
            entry = choose(entries, origin, user)
            if only_pending:
                _require_pending(entry)
            entries.remove(entry)
            if only_pending and entry.password:
                entries.append(dataclasses.replace(entry, pending=""))
            return entry

        return await self._edit(change)

    async def confirm(self, url: str, user: str) -> Entry:
        """Makes an entry's pending password its real one."""
        origin = checked_origin(url)

        def change(entries: list[Entry]) -> Entry:
            entry = choose(entries, origin, user)
            _require_pending(entry)
            entry.password, entry.pending = entry.pending, ""
            return entry

        return await self._edit(change)

    async def ensure_pending_password(self, origin: str, user: str, max_length: int) -> Entry:
        """Returns the entry, having generated a pending password if it had none.

        An existing one is kept, since the site may have accepted it.
        """

        def change(entries: list[Entry]) -> Entry:
            entry = _find_or_add(entries, origin, user)
            entry.pending = entry.pending or new_password(max_length)
            return entry

        return await self._edit(change)


class Vaults:
    """Keeps a single `Vault` for each tenant, since that holds the lock on its entries."""

    def __init__(self, tenants_backend: VaultBackend) -> None:
        self._tenants_backend = tenants_backend
        self._by_tenant: dict[str, Vault] = {}

    def of(self, tenant: Tenant) -> Vault:
        backend = self._tenants_backend if tenant.is_remote else VaultBackend()
        return self._by_tenant.setdefault(tenant.name, Vault(tenant, backend))


def _require_pending(entry: Entry) -> None:
    if not entry.pending:
        raise NoSuchEntry(wanted=f"pending password for {entry}")


def _find_or_add(entries: list[Entry], origin: str, user: str) -> Entry:
    """Returns the entry for this origin and user, and appends an empty one if there is none."""
    for entry in entries:
        if (entry.origin, entry.user) == (origin, user):
            return entry
    if len(entries) >= _MAX_ENTRIES:
        raise VaultFull(limit=_MAX_ENTRIES)
    entries.append(Entry(origin, user))
    return entries[-1]
