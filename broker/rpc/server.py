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
from ..sessions.settings.ownership_hooks import OwnershipHooks
from ..tenancy.audit import Audit
from ..tenancy.tenants import Tenants
from ..tenancy.tokens import Tokens
from ..vault.store import VaultBackend, Vaults
from .admin_service import AdminService
from .grpc_server import GrpcServer, credentials_of
from .interceptors import LocalInterceptor, TokenInterceptor
from .shutdown import hibernate_all_and_release

if TYPE_CHECKING:
    from ..tenancy.metrics import Metrics
    from .fleet_servers import FleetServers

# A broker that was started on demand exits once it has had no browser and no work for
# `_IDLE_SECONDS`. If it has never started a session, it waits only `_UNUSED_SECONDS`.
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
    """Starts the servers, calls `ready`, and serves until the broker should stop.

    Raises BadConfig, with no session touched, if an address or a TLS file cannot be used.
    """
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    # This signal says that no broker will follow, so the browsers are to be closed too.
    close_browsers = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, _set_all, close_browsers, stop)
    address = f"unix://{quote(os.fsencode(socket))}"
    status = GetStatusResponse(
        pid=os.getpid(), address=address, version=__version__, on_demand=on_demand
    )
    audit, servers = Audit(home), []
    metrics = _start_metrics(config.metrics) if config.listen or config.metrics else None
    fleet = (
        _create_fleet_servers(home, config, audit, metrics) if config.fleet and metrics else None
    )
    if fleet:
        tenants = fleet.membership.tenants
        vaults = fleet.vaults
        servers = [fleet.public, fleet.private]
        tokens: Tokens = fleet.membership.tokens
        status.broker = fleet.membership.directory.me
    else:
        tenants = Tenants(home, config, OwnershipHooks(), spare)
        tokens = Tokens(home)
        vaults = Vaults(VaultBackend())
        if config.listen and metrics:
            servers = [GrpcServer(TokenInterceptor(tenants, tokens, audit, metrics), vaults)]
    if metrics:
        metrics.follow(tenants)
    if config.listen:
        credentials = credentials_of(config.tls) if config.tls else None
        status.listen = servers[0].listen(config.listen, credentials)
    await (fleet.join() if fleet else tenants.adopt_all())
    admin = AdminService(tenants, tokens, audit, status, stop, fleet.membership if fleet else None)
    local_calls = LocalInterceptor(tenants.local)
    servers.append(GrpcServer(local_calls, vaults, admin=admin))
    servers[-1].listen(address, None)
    for server in servers:
        await server.open()
    log.info("serving", extra={"version": __version__, "address": status.listen or address})
    ready()

    last_busy = time.monotonic()
    while not stop.is_set() and home.is_dir() and socket.exists():
        await tenants.end_expired()
        tenants.unload_surplus()
        if fleet:
            await fleet.report_health()
        if any(registry.busy for registry in tenants.all()):
            last_busy = time.monotonic()
        idle_limit = _IDLE_SECONDS if tenants.local.has_served else _UNUSED_SECONDS
        # A call may need no browser and still take long, as one that encodes a video does.
        if on_demand and time.monotonic() - last_busy > idle_limit and not local_calls.open_calls:
            break
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), _CHECK_SECONDS)

    tenants.stop_starting()
    await asyncio.gather(*(server.close() for server in servers))
    await (hibernate_all_and_release(tenants) if close_browsers.is_set() else tenants.release())
    if fleet:
        await fleet.leave()
    log.info("stopped")


def _set_all(*events: asyncio.Event) -> None:
    for event in events:
        event.set()


def _start_metrics(address: str) -> "Metrics":
    """Returns the broker's metrics, and serves them over HTTP if `address` is not empty."""
    # A broker that serves one user need not wait for this import.
    from ..tenancy.metrics import Metrics

    metrics = Metrics()
    try:
        if address:
            metrics.serve(*endpoint(address, "metrics"))
    except OSError as error:
        raise BadConfig(f"metrics: cannot listen on {address}: {error.strerror}") from None
    return metrics


def _create_fleet_servers(
    home: Path, config: Config, audit: Audit, metrics: "Metrics"
) -> "FleetServers":
    """Returns a fleet member's servers, or raises BadConfig if the extra is not installed."""
    try:
        from .fleet_servers import FleetServers
    except ModuleNotFoundError as error:
        raise BadConfig(
            f"fleet: this needs the extra `cluster` ({error.name} cannot be imported). "
            "In a clone of browserd, run `pip install '.[cluster]'`"
        ) from None
    return FleetServers(home, config, audit, metrics)
