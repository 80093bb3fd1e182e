"""Puts a broker of a fleet together: its door for tenants, and its door for other brokers."""

import ipaddress
import socket
from pathlib import Path

from ..config import Config, endpoint
from ..fleet.membership import Membership
from ..fleet.placing import Placing
from ..tenancy.audit import Audit
from ..tenancy.metrics import Metrics
from ..vault.store import Vaults
from .doors import Door
from .fleet_gates import PeerGate, RoutingGate
from .fleet_service import FleetService
from .peers import DOOR_OPTIONS, Identity, Peers


def _is_wildcard(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_unspecified
    except ValueError:
        return False


def _with_port(host: str, port: object) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class FleetDoors:
    def __init__(self, home: Path, config: Config, audit: Audit, metrics: Metrics) -> None:
        assert config.fleet
        fleet = self.membership = Membership(home, config)
        self.vaults = Vaults(fleet.shelf)
        self._peers = Peers(fleet.directory)
        service, identity = FleetService(fleet, self._peers), Identity()
        fleet.tokens.announce = service.announce_tokens
        fleet.holdings.browsers.make_way = service.make_way
        parts = fleet, Placing(fleet), service, audit, metrics
        self.public = Door(RoutingGate(*parts), self.vaults, service)
        gate = PeerGate(*parts)
        gate.secret = identity.secret
        self.private = Door(gate, self.vaults, service, options=DOOR_OPTIONS)
        host = endpoint(config.listen, "listen")[0]
        bound = self.private.listen(
            _with_port(host, config.fleet.peer_port), identity.credentials, "fleet.peer_port"
        )
        named = config.fleet.advertise or (socket.getfqdn() if _is_wildcard(host) else host)
        self._member = identity.member(_with_port(named, bound.rpartition(":")[2]))

    async def join(self) -> None:
        await self.membership.join(self._member)

    async def report_health(self) -> None:
        holdings = self.membership.holdings
        await self.public.report(holdings.lease.valid and not holdings.draining)

    async def leave(self) -> None:
        await self.membership.leave()
        await self._peers.close()
