"""Runs a broker's part in its fleet: joining, renewing its lease, draining and leaving."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path

from ..config import BadConfig, Config
from ..errors import BrokerError
from ..errors.fleet import EtcdUnavailable, RetryableError
from ..sessions.persistence import files
from ..tenancy.tenants import Tenants
from . import profiles
from .archives import Archives
from .directory import FORMAT, Directory, FleetInfo, Member
from .etcd import Etcd
from .lease import Lease
from .moves import Moves
from .owned_session import path_of
from .ownership import Ownership
from .store import Store
from .tokens import FleetTokens
from .vacancies import Vacancies
from .vault_backend import FleetVaultBackend
from .waiting import run_shielded, with_retries

_FILE = "fleet.json"
_FILE_FORMAT = 1
_JOIN_SECONDS = 5
_RECONCILE_SECONDS = 0.2
_LEASES_PER_SWEEP = 3

log = logging.getLogger(__name__)


def _load_identity(path: Path) -> dict[str, str]:
    """Returns the broker's id, and the id of the fleet that this home's data was added to.

    The file is created if it is missing.
    """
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
    """Creates the parts that a broker needs in a fleet, and runs their background loops.

    The broker's own user has the first of `tenants.all()`, whose sessions are not in the fleet.
    Loops over the fleet's tenants therefore skip it, with `[1:]`.
    """

    def __init__(self, home: Path, config: Config) -> None:
        assert config.fleet
        self._path = home / _FILE
        self._identity = _load_identity(self._path)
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
        self._has_lapsed = False
        # The lease id and the count of free slots that etcd was last given, if that is known.
        self._advertised: tuple[int, int | None] | None = None

    async def join(self, member: Member) -> None:
        """Joins the fleet, adopts the home's sessions and starts the loops. Raises BadConfig."""
        if self._store:
            await self._store.require_listing()
        try:
            fleet_info = await with_retries(self._ensure_fleet_info, _JOIN_SECONDS)
            await with_retries(lambda: self._lease.take(member), _JOIN_SECONDS)
            self._repeat(lambda: self._renew(member), self._lease.renewal_seconds)
            await self.tenants.adopt_all()
            await self._enrol(fleet_info)
            await self._reconcile()
            await self._store_local_only()
        except EtcdUnavailable as error:
            raise BadConfig(f"fleet.etcd: {error.facts['cause']}") from None
        except BrokerError as error:
            raise BadConfig(error.message.rstrip(".")) from None
        if not self._store:
            log.warning("no fleet.store is set, so this broker's sessions cannot move to another")
        self._repeat(self._reconcile, _RECONCILE_SECONDS)
        self._repeat(self.tokens.poll, self._lease.renewal_seconds)
        self._repeat(self._store_local_only, self._lease.seconds)
        self._repeat(Vacancies(self.ownership).sweep, self._lease.seconds * _LEASES_PER_SWEEP)

    async def _ensure_fleet_info(self) -> FleetInfo:
        """Returns the fleet's entry in etcd, which the first broker creates.

        It also proves that this broker has the same store and key as the others.
        """
        etcd, store = self._etcd, self._store
        seen = await etcd.get("fleet", FleetInfo)
        fleet_info = seen.value if seen else FleetInfo(FORMAT, secrets.token_hex(8))
        if fleet_info.format != FORMAT:
            raise BadConfig(f"fleet.etcd: the fleet's format, {fleet_info.format}, is a later one")
        # Only a broker with the right store and key can read this empty object.
        mark = f"fleets/{fleet_info.id}"
        if fleet_info.has_store:
            if not store:
                raise BadConfig("fleet.store: the fleet's other brokers have one")
            if await store.get(mark) is None:
                raise BadConfig("fleet.store: it is not the one that the other brokers have")
        elif store or not seen:
            if store and await store.get(mark) is None:
                await store.put(mark, b"")
            fleet_info = FleetInfo(FORMAT, fleet_info.id, bool(store))
            if not await etcd.commit(
                [etcd.unchanged("fleet", seen)], etcd.put("fleet", fleet_info)
            ):
                return await self._ensure_fleet_info()
        return fleet_info

    async def _enrol(self, fleet_info: FleetInfo) -> None:
        """Adds this home's tokens and sessions to the fleet.

        On first joining, it adds the profiles and the vaults too.
        """
        is_new = fleet_info.id != self._identity["fleet"]
        await self.tokens.enrol()
        for registry in self.tenants.all()[1:]:
            await self.moves.enrol(registry, is_new)
            if is_new:
                await profiles.enrol(self.ownership, registry)
                await self.vault_backend.enrol(registry.tenant)
        if is_new:
            self._identity["fleet"] = fleet_info.id
            files.write(self._path, files.encode(_FILE_FORMAT, self._identity))

    async def _store_local_only(self) -> dict[str, str]:
        """Copies to the store what only this broker's disk has.

        Returns, for each profile that could not be stored, the reason.
        """
        await self.moves.store_all()
        kept: dict[str, str] = {}
        for registry in self.tenants.all()[1:]:
            kept |= await profiles.store_all(self.ownership, registry)
        return kept

    def _repeat(self, work: Callable[[], Awaitable[object]], seconds: float) -> None:
        """Starts a background task that runs `work` again and again, `seconds` apart."""

        async def loop() -> None:
            while True:
                await asyncio.sleep(seconds)
                try:
                    await work()
                except RetryableError:
                    await asyncio.sleep(max(0, self._lease.renewal_seconds - seconds))
                except Exception:
                    log.exception("fleet maintenance failed")

        self._loops.append(asyncio.create_task(loop()))

    def _check_lease_lapse(self) -> None:
        """Stops the fleet's browsers here if the lease has just run out, and logs its return."""
        had_lapsed = self._has_lapsed
        self._has_lapsed = not self._lease.valid
        if self._has_lapsed and not had_lapsed:
            log.error("the lease has run out, and the fleet's browsers here are stopped")
            self.moves.stop_all()
        elif had_lapsed and not self._has_lapsed:
            log.info("the lease is back")

    async def _renew(self, member: Member) -> None:
        """Renews the lease, or takes a new one if it has ended."""
        self._check_lease_lapse()
        if self._lease.id:
            await self._lease.renew()
        if not self._lease.id:
            self._check_lease_lapse()
            fleet_info = await self._etcd.get("fleet", FleetInfo)
            if not fleet_info or fleet_info.value.id != self._identity["fleet"]:
                # Joining an etcd that has lost its data would make every session here look as if it
                # had been ended elsewhere.
                return log.error(
                    "etcd has lost the fleet's data. Restart this broker to add its own"
                )
            await self._lease.take(member)

    async def _reconcile(self) -> None:
        """Brings etcd up to date with this broker's sessions, browsers and free slots."""
        self._check_lease_lapse()
        await self.moves.confirm_all()
        for path in list(self.ownership.pending_releases):
            await self.ownership.finish_release(path)
        live = {path_of(member.process.paths) for member in self.tenants.capacity.live()}
        await self.ownership.browsers.reconcile(self.moves.has_browser, live)
        is_closed = self.ownership.draining or self.tenants.local.stopping
        offer = self._lease.id, None if is_closed else self.tenants.capacity.free
        if offer != self._advertised:
            self._advertised = None
            await self.directory.advertise_slots(offer[1], offer[0])
            self._advertised = offer

    async def drain(self, seconds: float) -> tuple[list[str], dict[str, str]]:
        """Gives up every session. Returns those that left, and why anything else stayed."""
        await with_retries(lambda: self._etcd.get("fleet", FleetInfo), _JOIN_SECONDS)
        self.ownership.draining = True
        with contextlib.suppress(RetryableError):
            await self.directory.advertise_slots(None, self._lease.require())
        moved, kept = await run_shielded(self.moves.drain(seconds))
        return moved, kept | await self._store_local_only()

    async def leave(self) -> None:
        """Stops the loops, and revokes the lease.

        The lease is left to run out if there are browsers for a restart to find.
        """
        for loop in self._loops:
            loop.cancel()
        await asyncio.gather(*self._loops, return_exceptions=True)
        processes = [
            session.process for tenant in self.tenants.all()[1:] for session in tenant.sessions()
        ]
        with contextlib.suppress(EtcdUnavailable):
            if any(process.record.keeper for process in processes):
                await self.directory.advertise_slots(None, self._lease.id)
            elif self._lease.id:
                await self._lease.give_up()
