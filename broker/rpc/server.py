"""Runs the broker of one home until it is told to stop, or has nothing to do."""

import asyncio
import contextlib
import logging
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from browserd import __version__
from browserd.v1.admin_pb2 import GetStatusResponse

from ..chromium.spare import Spare
from ..config import BadConfig, Config, endpoint
from ..sessions.ownership_hooks import OwnershipHooks
from ..tenancy.audit import Audit
from ..tenancy.tenants import Tenants
from ..tenancy.tokens import Tokens
from ..vault.store import VaultBackend, Vaults
from .admin_service import AdminService
from .grpc_server import GrpcServer, credentials_of
from .interceptors import LocalInterceptor, TokenInterceptor

if TYPE_CHECKING:
    from ..tenancy.metrics import Metrics
    from .fleet_servers import FleetServers

# How long an on-demand broker stays with no session: one that has had any expects more.
_IDLE_SECONDS = 60
_UNUSED_SECONDS = 2
_CHECK_SECONDS = 0.5

log = logging.getLogger(__name__)


async def serve(
    home: Path,
    socket: Path,
    config: Config,
    spare: Spare,
    on_demand: bool,
    ready: Callable[[], None],
) -> None:
    """Raises BadConfig, with no session touched, if an address or a TLS file cannot be used."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    address = f"unix://{quote(os.fsencode(socket))}"
    status = GetStatusResponse(
        pid=os.getpid(), address=address, version=__version__, on_demand=on_demand
    )
    audit, servers = Audit(home), []
    metrics = _metrics(config.metrics) if config.listen or config.metrics else None
    fleet = _fleet(home, config, audit, metrics) if config.fleet and metrics else None
    if fleet:
        tenants, vaults, servers = (
            fleet.membership.tenants,
            fleet.vaults,
            [fleet.public, fleet.private],
        )
        tokens: Tokens = fleet.membership.tokens
        status.broker = fleet.membership.directory.me
    else:
        tenants, tokens, vaults = (
            Tenants(home, config, OwnershipHooks(), spare),
            Tokens(home),
            Vaults(VaultBackend()),
        )
        if config.listen and metrics:
            servers = [GrpcServer(TokenInterceptor(tenants, tokens, audit, metrics), vaults)]
    if config.listen:
        credentials = credentials_of(config.tls) if config.tls else None
        status.listen = servers[0].listen(config.listen, credentials)
    await (fleet.join() if fleet else tenants.adopt_all())
    admin = AdminService(tenants, tokens, audit, status, stop, fleet.membership if fleet else None)
    servers.append(GrpcServer(LocalInterceptor(tenants.local), vaults, admin=admin))
    servers[-1].listen(address, None)
    for server in servers:
        await server.open()
    log.info("serving", extra={"version": __version__, "address": status.listen or address})
    ready()

    last_busy = time.monotonic()
    while not stop.is_set() and home.is_dir() and socket.exists():
        await tenants.end_expired()
        if fleet:
            await fleet.report_health()
        if metrics:
            metrics.measure(tenants.all(), tenants.capacity.waiting)
        if admin.diagnoses or any(registry.busy for registry in tenants.all()):
            last_busy = time.monotonic()
        patience = _IDLE_SECONDS if tenants.local.has_served else _UNUSED_SECONDS
        if on_demand and time.monotonic() - last_busy > patience:
            break
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), _CHECK_SECONDS)

    tenants.stop_starting()
    await asyncio.gather(*(server.close() for server in servers))
    await tenants.release()
    if fleet:
        await fleet.leave()
    log.info("stopped")


def _metrics(address: str) -> "Metrics":
    # A broker that serves one user need not wait for this import.
    from ..tenancy.metrics import Metrics

    metrics = Metrics()
    try:
        if address:
            metrics.serve(*endpoint(address, "metrics"))
    except OSError as error:
        raise BadConfig(f"metrics: cannot listen on {address}: {error.strerror}") from None
    return metrics


def _fleet(home: Path, config: Config, audit: Audit, metrics: "Metrics") -> "FleetServers":
    try:
        from .fleet_servers import FleetServers
    except ModuleNotFoundError as error:
        raise BadConfig(
            f"fleet: this needs the extra `cluster` ({error.name} cannot be imported). "
            "In a clone of browserd, run `pip install '.[cluster]'`"
        ) from None
    return FleetServers(home, config, audit, metrics)
