"""Implements ApprovalService, by which an approver allows or denies a held download or write."""

import grpc

from browserd.v1 import approval_pb2 as api
from browserd.v1.approval_pb2_grpc import (
    ApprovalServiceServicer,
    add_ApprovalServiceServicer_to_server,
)

from ..errors.policy import NotAnApprover
from ..page.storage.downloads import Downloads
from ..sessions.operations import held_writes
from .caller import CALLER
from .status import Context, translating_errors


async def _downloads_of(session: str) -> Downloads:
    """Returns the session's downloads, or raises NotAnApprover if the caller may not decide."""
    caller = CALLER.get()
    if not caller.approver:
        raise NotAnApprover
    return (await caller.registry.ready(session)).process.downloads


class ApprovalService(ApprovalServiceServicer):
    async def ApproveDownload(
        self, request: api.ApproveDownloadRequest, context: Context
    ) -> api.ApproveDownloadResponse:
        async with translating_errors(context):
            downloads = await _downloads_of(request.session)
            return api.ApproveDownloadResponse(name=downloads.approve(request.name))

    async def DenyDownload(
        self, request: api.DenyDownloadRequest, context: Context
    ) -> api.DenyDownloadResponse:
        async with translating_errors(context):
            (await _downloads_of(request.session)).deny(request.name)
            return api.DenyDownloadResponse(name=request.name)

    async def ListWrites(
        self, request: api.ListWritesRequest, context: Context
    ) -> api.ListWritesResponse:
        async with translating_errors(context):
            return held_writes.list_writes(await CALLER.get().registry.ready(request.session))

    async def ApproveWrite(
        self, request: api.ApproveWriteRequest, context: Context
    ) -> api.ApproveWriteResponse:
        async with translating_errors(context):
            if not (caller := CALLER.get()).approver:
                raise NotAnApprover
            session = await caller.registry.ready(request.session)
            return api.ApproveWriteResponse(write=await held_writes.approve(session, request.id))

    async def DenyWrite(
        self, request: api.DenyWriteRequest, context: Context
    ) -> api.DenyWriteResponse:
        async with translating_errors(context):
            writes = (await CALLER.get().registry.ready(request.session)).process.writes
            return api.DenyWriteResponse(write=await writes.decide(request.id, approve=False))


def add_to(server: grpc.aio.Server) -> list[str]:
    """Adds the service to the server, and returns its full name in a list."""
    add_ApprovalServiceServicer_to_server(ApprovalService(), server)
    return [api.DESCRIPTOR.services_by_name["ApprovalService"].full_name]
