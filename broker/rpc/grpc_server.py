"""A gRPC server with all the services, on the local socket or on TCP."""

import ssl
from collections.abc import Sequence

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from browserd.v1 import browser_pb2
from browserd.v1.admin_pb2_grpc import add_AdminServiceServicer_to_server
from browserd.v1.browser_pb2_grpc import add_BrowserServiceServicer_to_server

from ..config import BadConfig, Tls, read_configured_file
from ..vault.store import Vaults
from . import approval_service, vault_service, view_service
from .admin_service import AdminService
from .browser_service import BrowserService

_GRACE_SECONDS = 1
_OPTIONS = [
    ("grpc.max_receive_message_length", 16 << 20),
    # Otherwise a second broker could bind the same port, and get some of the calls.
    ("grpc.so_reuseport", 0),
    # A caller whose machine has gone must not keep its session's turn, or a tunnel.
    ("grpc.keepalive_time_ms", 60_000),
]


class GrpcServer:
    def __init__(
        self,
        interceptor: grpc.aio.ServerInterceptor,
        vaults: Vaults,
        browser: BrowserService | None = None,
        admin: AdminService | None = None,
        options: Sequence[tuple[str, int]] = (),
    ) -> None:
        server = self._server = grpc.aio.server(
            interceptors=[interceptor], options=[*_OPTIONS, *options]
        )
        add_BrowserServiceServicer_to_server(browser or BrowserService(), server)
        # Reflection knows only the `.proto` files whose modules are imported. The gRPC stubs do not
        # import `browser_pb2`, so it is used here.
        self._services = [browser_pb2.DESCRIPTOR.services_by_name["BrowserService"].full_name]
        self._services += approval_service.add_to(server)
        self._services += vault_service.add_to(server, vaults)
        self._services += view_service.add_to(server)
        if admin:
            add_AdminServiceServicer_to_server(admin, server)
            self._services.append("browserd.v1.AdminService")
        self._health, self._healthy = health.aio.HealthServicer(), False
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        standard = [health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(self._services + standard, server)

    def listen(
        self, address: str, credentials: grpc.ServerCredentials | None, key: str = "listen"
    ) -> str:
        """Binds the address, and returns it with the port that it got. `key` names it in errors."""
        try:
            if credentials:
                port = self._server.add_secure_port(address, credentials)
            else:
                port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise BadConfig(f"{key}: {address} is in use, or is not this machine's") from None
        return f"{address.rpartition(':')[0]}:{port}"

    async def open(self) -> None:
        await self.report(healthy=True)
        await self._server.start()

    async def report(self, healthy: bool) -> None:
        """Sets the health that a load balancer sees. Calls are served either way."""
        if healthy != self._healthy:
            self._healthy = healthy
            answer = health_pb2.HealthCheckResponse
            for service in ["", *self._services]:
                await self._health.set(service, answer.SERVING if healthy else answer.NOT_SERVING)

    async def close(self) -> None:
        await self._health.enter_graceful_shutdown()
        await self._server.stop(_GRACE_SECONDS)


def credentials_of(tls: Tls) -> grpc.ServerCredentials:
    """Returns the server's TLS credentials, or raises BadConfig if its files cannot be used."""
    pair = (
        read_configured_file(tls.key, "tls.key"),
        read_configured_file(tls.certificate, "tls.certificate"),
    )
    clients = read_configured_file(tls.client_ca, "tls.client_ca") if tls.client_ca else None
    # The files are tried here first, since gRPC would say only that it cannot bind.
    trial = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    problem = "tls.certificate and tls.key must be a matching pair in PEM, with no passphrase"
    try:
        trial.load_cert_chain(tls.certificate, tls.key, password="")
        problem = "tls.client_ca must hold certificates in PEM"
        if clients is not None:
            trial.load_verify_locations(tls.client_ca)
    except ssl.SSLError:
        raise BadConfig(problem) from None
    return grpc.ssl_server_credentials([pair], clients, require_client_auth=clients is not None)
