"""Puts a broker of a fleet together: its server for tenants, and its server for other brokers."""

import ipaddress
import socket
from pathlib import Path

from ..config import Config, endpoint
from ..fleet.membership import Membership
from ..fleet.placement import Placement
from ..tenancy.audit import Audit
from ..tenancy.metrics import Metrics
from ..vault.store import Vaults
from .fleet_interceptors import PeerInterceptor, RoutingInterceptor
from .fleet_service import FleetService
from .grpc_server import GrpcServer
from .peers import SERVER_OPTIONS, Identity, Peers


def _is_wildcard(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_unspecified
    except ValueError:
        return False


def _with_port(host: str, port: object) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class FleetServers:
    """A broker's `public` server for tenants, its `private` one for peers, and its membership."""

    def __init__(self, home: Path, config: Config, audit: Audit, metrics: Metrics) -> None:
        assert config.fleet
        fleet = self.membership = Membership(home, config)
        self.vaults = Vaults(fleet.vault_backend)
        self._peers = Peers(fleet.directory)
        service, identity = FleetService(fleet, self._peers), Identity()
        fleet.tokens.announce = service.announce_tokens
        fleet.ownership.browsers.hibernate_if_idle = service.hibernate_if_idle
        parts = fleet, Placement(fleet), service, audit, metrics
        self.public = GrpcServer(RoutingInterceptor(*parts), self.vaults, service)
        interceptor = PeerInterceptor(*parts)
        interceptor.secret = identity.secret
        self.private = GrpcServer(interceptor, self.vaults, service, options=SERVER_OPTIONS)
        host = endpoint(config.listen, "listen")[0]
        bound = self.private.listen(
            _with_port(host, config.fleet.peer_port), identity.credentials, "fleet.peer_port"
        )
        named = config.fleet.advertise or (socket.getfqdn() if _is_wildcard(host) else host)
        self._member = identity.member(_with_port(named, bound.rpartition(":")[2]))

    async def join(self) -> None:
        """Registers this broker in etcd, and adopts the sessions in its home."""
        await self.membership.join(self._member)

    async def report_health(self) -> None:
        """Reports this broker as healthy while it has a lease and is not draining."""
        ownership = self.membership.ownership
        await self.public.report(ownership.lease.valid and not ownership.draining)

    async def leave(self) -> None:
        """Leaves the fleet, and closes the channels to the other brokers."""
        await self.membership.leave()
        await self._peers.close()
