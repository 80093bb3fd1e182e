"""Runs the broker of one home until it is told to stop, or has nothing to do."""

import asyncio
import contextlib
import logging
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from browserd import __version__
from browserd.v1.admin_pb2_grpc import add_AdminServiceServicer_to_server
from browserd.v1.browser_pb2_grpc import add_BrowserServiceServicer_to_server

from ..sessions.registry import Registry
from .admin_service import AdminService
from .browser_service import BrowserService

# How long an on-demand broker stays with no session: one that has had any expects more.
_IDLE_SECONDS = 60
_UNUSED_SECONDS = 2
_CHECK_SECONDS = 0.5
_GRACE_SECONDS = 1
_MOST_REQUEST_BYTES = 16 << 20

log = logging.getLogger(__name__)


async def serve(home: Path, socket: Path, on_demand: bool, ready: Callable[[], None]) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    registry = Registry(home)
    await registry.adopt_all()
    address = f"unix://{quote(os.fsencode(socket))}"
    admin = AdminService(registry, address, on_demand, stop)
    server = grpc.aio.server(options=[("grpc.max_receive_message_length", _MOST_REQUEST_BYTES)])
    add_BrowserServiceServicer_to_server(BrowserService(registry), server)
    add_AdminServiceServicer_to_server(admin, server)
    services = ["browserd.v1.BrowserService", "browserd.v1.AdminService"]
    checks = health.aio.HealthServicer()  # type: ignore[attr-defined]
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    for service in services:
        await checks.set(service, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection(
        [*services, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    server.add_insecure_port(address)
    await server.start()
    log.info("serving", extra={"version": __version__, "address": address})
    ready()

    last_busy = time.monotonic()
    while not stop.is_set() and home.is_dir() and socket.exists():
        await registry.end_expired()
        if registry.busy or admin.diagnoses:
            last_busy = time.monotonic()
        patience = _IDLE_SECONDS if registry.has_served else _UNUSED_SECONDS
        if on_demand and time.monotonic() - last_busy > patience:
            break
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), _CHECK_SECONDS)

    registry.stopping = True
    await checks.enter_graceful_shutdown()
    await server.stop(_GRACE_SECONDS)
    await registry.release()
    log.info("stopped")
