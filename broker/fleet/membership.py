"""A broker's life in its fleet: joining, keeping its lease, its chores, draining and leaving."""

import asyncio
import contextlib
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from ..config import BadConfig, Config
from ..errors import BrokerError
from ..errors.fleet import EtcdUnavailable, Passing
from ..sessions import files
from ..tenancy.tenants import Tenants
from . import profiles
from .archives import Archives
from .directory import FORMAT, Charter, Directory, Member, Owner
from .etcd import Etcd
from .lease import Lease
from .moves import Moves
from .ownership import Ownership
from .store import Store
from .tokens import FleetTokens
from .vault_backend import FleetVaultBackend
from .waiting import patiently, to_the_end

_FILE = "fleet.json"
_FILE_FORMAT = 1
_JOIN_SECONDS = 5
_CHORE_SECONDS = 0.2
_LEASES_A_SWEEP = 3

log = logging.getLogger(__name__)


def _identity(path: Path) -> dict[str, str]:
    """The broker's id, and that of the fleet to which all that the home holds has been added."""
    if not path.exists():
        files.write(path, files.encode(_FILE_FORMAT, {"broker": secrets.token_hex(4), "fleet": ""}))
    try:
        fields = files.read(path, _FILE_FORMAT)
        return {name: str(fields[name]) for name in ("broker", "fleet")}
    except (files.Unreadable, KeyError) as error:
        cause = error if isinstance(error, files.Unreadable) else "it is damaged"
        raise BadConfig(
            f"{path} cannot be used: {cause}. Restore it, or use another home"
        ) from None


class Membership:
    def __init__(self, home: Path, config: Config) -> None:
        assert config.fleet
        self._path = home / _FILE
        self._identity = _identity(self._path)
        etcd = self._etcd = Etcd(config.fleet)
        store = self._store = Store(config.fleet) if config.fleet.store else None
        self.directory = Directory(etcd, self._identity["broker"])
        self._lease = Lease(home, self.directory, config.fleet.lease_seconds)
        archives = Archives(store) if store else None
        self.ownership = Ownership(config, self.directory, self._lease, archives)
        self.tenants = Tenants(home, config, self.ownership)
        self.tokens = FleetTokens(home, etcd)
        self.vault_backend = FleetVaultBackend(etcd, store)
        self.moves = Moves(self.ownership, self.tenants)
        self._loops: list[asyncio.Task[None]] = []
        self._lapsed = False
        self._offered: tuple[int, int | None] | None = None

    async def join(self, member: Member) -> None:
        """Adopts the home's sessions too. Raises BadConfig."""
        if self._store:
            await self._store.require_listing()
        try:
            charter = await patiently(self._charter, _JOIN_SECONDS)
            await patiently(lambda: self._lease.take(member), _JOIN_SECONDS)
            self._repeat(lambda: self._renew(member), self._lease.renewal_seconds)
            await self.tenants.adopt_all()
            await self._enrol(charter)
            await self._do_chores()
            await self._store_the_rest()
        except EtcdUnavailable as error:
            raise BadConfig(f"fleet.etcd: {error.facts['cause']}") from None
        except BrokerError as error:
            raise BadConfig(error.message.rstrip(".")) from None
        if not self._store:
            log.warning("no fleet.store is set, so this broker's sessions cannot move to another")
        self._repeat(self._do_chores, _CHORE_SECONDS)
        self._repeat(self.tokens.poll, self._lease.renewal_seconds)
        self._repeat(self._store_the_rest, self._lease.seconds)
        self._repeat(self._sweep, self._lease.seconds * _LEASES_A_SWEEP)

    async def _charter(self) -> Charter:
        """Also proves that this broker has the same store and key as the others."""
        etcd, store = self._etcd, self._store
        seen = await etcd.get("fleet", Charter)
        charter = seen.value if seen else Charter(FORMAT, secrets.token_hex(8))
        if charter.format != FORMAT:
            raise BadConfig(f"fleet.etcd: the fleet's format, {charter.format}, is a later one")
        mark = f"fleets/{charter.id}"
        if charter.has_store:
            if not store:
                raise BadConfig("fleet.store: the fleet's other brokers have one")
            if await store.get(mark) is None:
                raise BadConfig("fleet.store: it is not the one that the other brokers have")
        elif store or not seen:
            if store and await store.get(mark) is None:
                await store.put(mark, b"")
            charter = Charter(FORMAT, charter.id, bool(store))
            if not await etcd.commit([etcd.as_seen("fleet", seen)], etcd.put("fleet", charter)):
                return await self._charter()
        return charter

    async def _enrol(self, charter: Charter) -> None:
        is_new = charter.id != self._identity["fleet"]
        await self.tokens.enrol()
        for registry in self.tenants.all()[1:]:
            for session in registry.sessions():
                await self.moves.enrol(session, is_new)
            if is_new:
                await profiles.enrol(self.ownership, registry)
                await self.vault_backend.enrol(registry.tenant)
        if is_new:
            self._identity["fleet"] = charter.id
            files.write(self._path, files.encode(_FILE_FORMAT, self._identity))

    async def _store_the_rest(self) -> dict[str, str]:
        """What is only on this broker's disk. Gives why each profile that stays does."""
        await self.moves.store_all()
        kept: dict[str, str] = {}
        for registry in self.tenants.all()[1:]:
            kept |= await profiles.store_all(self.ownership, registry)
        return kept

    def _repeat(self, work: Callable[[], Awaitable[object]], seconds: float) -> None:
        async def loop() -> None:
            while True:
                await asyncio.sleep(seconds)
                try:
                    await work()
                except Passing:
                    await asyncio.sleep(max(0, self._lease.renewal_seconds - seconds))
                except Exception:
                    log.exception("a chore of the fleet failed")

        self._loops.append(asyncio.create_task(loop()))

    def _note_lapse(self) -> None:
        lapsed, self._lapsed = self._lapsed, not self._lease.valid
        if self._lapsed and not lapsed:
            log.error("the lease has run out, and the fleet's browsers here are stopped")
            self.moves.stop_all()
        elif lapsed and not self._lapsed:
            log.info("the lease is back")

    async def _renew(self, member: Member) -> None:
        self._note_lapse()
        if self._lease.id:
            await self._lease.renew()
        if not self._lease.id:
            self._note_lapse()
            charter = await self._etcd.get("fleet", Charter)
            if not charter or charter.value.id != self._identity["fleet"]:
                # Otherwise every session here would look as if it had been ended elsewhere.
                return log.error(
                    "etcd has lost the fleet's data. Restart this broker to add its own"
                )
            await self._lease.take(member)

    async def _do_chores(self) -> None:
        self._note_lapse()
        await self.moves.confirm_all()
        for path in list(self.ownership.owed):
            await self.ownership.pay(path)
        await self.ownership.browsers.reconcile(self.moves.has_browser, set(self.ownership.owned))
        closed = self.ownership.draining or self.tenants.local.stopping
        offer = self._lease.id, None if closed else self.tenants.capacity.free
        if offer != self._offered:
            self._offered = None
            await self.directory.offer(offer[1], offer[0])
            self._offered = offer

    async def _sweep(self) -> None:
        """Ends the sessions that have had no broker for as long as they may sleep."""
        if min(await self.directory.room(), default="") != self.directory.me:
            return
        members = await self.directory.members()
        for item in (await self._etcd.under("sessions", Owner)).values():
            owner = item.value
            if owner.broker in members or not owner.expire_seconds:
                continue
            if not owner.vacant_since:
                await self.directory.change(item, self._lease.require(), vacant_since=time.time())
            elif time.time() > owner.vacant_since + owner.expire_seconds:
                await self.ownership.remove_vacant(item)

    async def drain(self, seconds: float) -> tuple[list[str], dict[str, str]]:
        await patiently(lambda: self._etcd.get("fleet", Charter), _JOIN_SECONDS)
        self.ownership.draining = True
        with contextlib.suppress(Passing):
            await self.directory.offer(None, self._lease.require())
        moved, kept = await to_the_end(self.moves.drain(seconds))
        return moved, kept | await self._store_the_rest()

    async def leave(self) -> None:
        """The lease is left to run out if there are browsers for a restart to find."""
        for loop in self._loops:
            loop.cancel()
        await asyncio.gather(*self._loops, return_exceptions=True)
        processes = [one.process for tenant in self.tenants.all()[1:] for one in tenant.sessions()]
        with contextlib.suppress(EtcdUnavailable):
            if any(process.record.keeper for process in processes):
                await self.directory.offer(None, self._lease.id)
            elif self._lease.id:
                await self._lease.give_up()
