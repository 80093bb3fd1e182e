"""Implements AdminService: the broker's status, stopping, draining, diagnosis and tokens."""

import asyncio
from typing import TYPE_CHECKING

from browserd.v1 import admin_pb2 as api
from browserd.v1.admin_pb2_grpc import AdminServiceServicer

from ..errors.fleet import NotInFleet
from ..page.tabs.deadline import DEFAULT_MS
from ..sessions import doctor
from ..sessions.registry import valid_name
from ..tenancy.audit import Audit
from ..tenancy.tenants import Tenants
from ..tenancy.tokens import Token, Tokens
from .paging import page_of
from .status import Context, translating_errors

if TYPE_CHECKING:
    from ..fleet.membership import Membership


def _to_message(token: Token) -> api.Token:
    return api.Token(
        id=token.id,
        tenant=token.tenant,
        created=round(token.created),
        expires=round(token.expires),
        approver=token.approver,
    )


class AdminService(AdminServiceServicer):
    """The gRPC methods of the broker's operator. The API's `.proto` files document each one.

    `translating_errors` turns an exception into the call's gRPC status. Setting `stop` makes the
    broker exit.
    """

    def __init__(
        self,
        tenants: Tenants,
        tokens: Tokens,
        audit: Audit,
        status: api.GetStatusResponse,
        stop: asyncio.Event,
        fleet: "Membership | None",
    ) -> None:
        self._fleet = fleet
        self._tenants = tenants
        self._tokens = tokens
        self._audit = audit
        self._status = status
        self._stop = stop

    async def GetStatus(
        self, request: api.GetStatusRequest, context: Context
    ) -> api.GetStatusResponse:
        self._status.sessions = sum(len(registry.roster) for registry in self._tenants.all())
        self._status.draining = bool(self._fleet and self._fleet.ownership.draining)
        return self._status

    async def Stop(self, request: api.StopRequest, context: Context) -> api.StopResponse:
        async with translating_errors(context):
            self._tenants.stop_starting()
            try:
                ended = await self._tenants.end_all() if request.end_sessions else []
            finally:
                self._stop.set()
            return api.StopResponse(ended_sessions=ended, kept_sessions=self._tenants.names())

    async def Drain(self, request: api.DrainRequest, context: Context) -> api.DrainResponse:
        async with translating_errors(context):
            if not self._fleet:
                raise NotInFleet
            moved, kept = await self._fleet.drain((request.timeout_ms or DEFAULT_MS) / 1000)
            return api.DrainResponse(moved_sessions=moved, kept_sessions=kept)

    async def Diagnose(
        self, request: api.DiagnoseRequest, context: Context
    ) -> api.DiagnoseResponse:
        async with translating_errors(context):
            owner, walls = self._tenants.local.tenant, self._tenants.walls
            findings = await doctor.diagnose(owner, request.environment, walls)
            return api.DiagnoseResponse(findings=findings)

    async def CreateToken(
        self, request: api.CreateTokenRequest, context: Context
    ) -> api.CreateTokenResponse:
        async with translating_errors(context):
            tenant = valid_name(request.tenant, "tenant")
            token, secret = await self._tokens.create(
                tenant, request.expire_seconds, request.approver
            )
            self._audit.write(
                tenant=tenant, token=token.id, peer="local", rpc="CreateToken", outcome="OK"
            )
            return api.CreateTokenResponse(token=_to_message(token), secret=secret)

    async def ListTokens(
        self, request: api.ListTokensRequest, context: Context
    ) -> api.ListTokensResponse:
        async with translating_errors(context):
            await self._tokens.refresh()
            by_id = {token.id: token for token in self._tokens.all()}
            ids, next_token = page_of(list(by_id), request.page_size, request.page_token)
            return api.ListTokensResponse(
                tokens=[_to_message(by_id[token_id]) for token_id in ids],
                next_page_token=next_token,
            )

    async def RevokeToken(
        self, request: api.RevokeTokenRequest, context: Context
    ) -> api.RevokeTokenResponse:
        async with translating_errors(context):
            token = await self._tokens.revoke(request.id)
            self._audit.write(
                tenant=token.tenant, token=token.id, peer="local", rpc="RevokeToken", outcome="OK"
            )
            return api.RevokeTokenResponse(token=_to_message(token))
