"""Tenants' vaults in the store. `vaults/TENANT` in etcd names the latest object of each."""

import dataclasses
import secrets

from ..errors.fleet import NoStore, SessionMoving, StoreUnavailable
from ..sessions.persistence import files
from ..sessions.settings.tenant import Tenant
from ..vault.entries import Entry
from ..vault.store import Change, VaultBackend
from .etcd import Etcd, Item
from .store import Store
from .waiting import with_retries

FORMAT = 1


class FleetVaultBackend(VaultBackend):
    def __init__(self, etcd: Etcd, store: Store | None) -> None:
        self._etcd = etcd
        self._objects = store

    @property
    def _store(self) -> Store:
        if not self._objects:
            raise NoStore
        return self._objects

    async def _latest(self, tenant: Tenant) -> tuple[Item[str] | None, list[Entry]]:
        """Returns the vault's pointer in etcd, and the entries of the object that it names."""
        store, key = self._store, f"vaults/{tenant.name}"
        if not (item := await self._etcd.get(key, str)):
            return None, []
        if (stored := await store.get(item.value)) is None:
            # Another broker has replaced the object meanwhile, and this error causes a retry.
            if await self._etcd.get(key, str) != item:
                raise SessionMoving
            raise StoreUnavailable(cause="the vault is missing from it")
        try:
            return item, [Entry(**fields) for fields in files.decode(stored, FORMAT)["entries"]]
        except files.Unreadable as error:
            raise StoreUnavailable(cause=f"the vault cannot be used: {error}") from None

    async def read(self, tenant: Tenant) -> list[Entry]:
        return (await with_retries(lambda: self._latest(tenant)))[1]

    async def edit(self, tenant: Tenant, change: Change) -> Entry:
        """Applies `change` to the vault, and starts again if another broker wrote first."""
        key = f"vaults/{tenant.name}"
        while True:
            seen, entries = await with_retries(lambda: self._latest(tenant))
            entry, name = change(entries), f"vaults/{secrets.token_hex(12)}"
            fields = {"entries": [dataclasses.asdict(kept) for kept in entries]}
            await self._store.put(name, files.encode(FORMAT, fields))
            won = await self._set_pointer(key, seen, name)
            # The old object is obsolete if the pointer was set, and otherwise the new one is.
            if obsolete := (seen and seen.value) if won else name:
                await self._store.delete(obsolete)
            if won:
                return entry

    async def _set_pointer(self, key: str, seen: Item[str] | None, name: str) -> bool:
        """Points `key` at the object `name`. Returns False if the key is no longer as `seen`."""

        async def attempt() -> bool:
            if await self._etcd.commit(
                [self._etcd.unchanged(key, seen)], self._etcd.put(key, name)
            ):
                return True
            # An earlier attempt may have been made, though its answer was lost.
            now = await self._etcd.get(key, str)
            return bool(now and now.value == name)

        return await with_retries(attempt)

    async def enrol(self, tenant: Tenant) -> None:
        """Adds what the tenant's own file has and the fleet lacks. The file is left as it is."""
        if not self._objects or not (own := await VaultBackend().read(tenant)):
            return

        def add(entries: list[Entry]) -> Entry:
            known = {entry.key for entry in entries}
            entries.extend(entry for entry in own if entry.key not in known)
            return own[0]

        await self.edit(tenant, add)
