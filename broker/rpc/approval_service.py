"""ApprovalService."""

import grpc

from browserd.v1 import approval_pb2 as api
from browserd.v1.approval_pb2_grpc import (
    ApprovalServiceServicer,
    add_ApprovalServiceServicer_to_server,
)

from ..errors.policy import NotAnApprover
from ..page.storage.downloads import Downloads
from .caller import CALLER
from .status import Context, translating


async def _downloads_of(session: str) -> Downloads:
    caller = CALLER.get()
    if not caller.approver:
        raise NotAnApprover
    return (await caller.registry.ready(session)).shared.downloads


class ApprovalService(ApprovalServiceServicer):
    async def ApproveDownload(
        self, request: api.ApproveDownloadRequest, context: Context
    ) -> api.ApproveDownloadResponse:
        async with translating(context):
            downloads = await _downloads_of(request.session)
            return api.ApproveDownloadResponse(name=downloads.approve(request.name))

    async def DenyDownload(
        self, request: api.DenyDownloadRequest, context: Context
    ) -> api.DenyDownloadResponse:
        async with translating(context):
            (await _downloads_of(request.session)).deny(request.name)
            return api.DenyDownloadResponse(name=request.name)


def add_to(server: grpc.aio.Server) -> list[str]:
    """Gives the names of the services that it added."""
    add_ApprovalServiceServicer_to_server(ApprovalService(), server)
    return [api.DESCRIPTOR.services_by_name["ApprovalService"].full_name]
