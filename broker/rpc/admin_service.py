"""AdminService."""

import asyncio
import os

from browserd import __version__
from browserd.v1 import admin_pb2
from browserd.v1.admin_pb2_grpc import AdminServiceServicer

from ..sessions import doctor
from ..sessions.registry import Registry
from .status import Context, translating


class AdminService(AdminServiceServicer):
    def __init__(
        self, registry: Registry, address: str, on_demand: bool, stop: asyncio.Event
    ) -> None:
        self._registry = registry
        self._address = address
        self._on_demand = on_demand
        self._stop = stop
        self.diagnoses = 0

    async def GetStatus(
        self, request: admin_pb2.GetStatusRequest, context: Context
    ) -> admin_pb2.GetStatusResponse:
        return admin_pb2.GetStatusResponse(
            pid=os.getpid(),
            address=self._address,
            version=__version__,
            sessions=len(self._registry.names()),
            on_demand=self._on_demand,
        )

    async def Stop(
        self, request: admin_pb2.StopRequest, context: Context
    ) -> admin_pb2.StopResponse:
        async with translating(context):
            self._registry.stopping = True
            try:
                ended = await self._registry.end_all() if request.end_sessions else []
            finally:
                self._stop.set()
            kept = self._registry.names()
            return admin_pb2.StopResponse(ended_sessions=ended, kept_sessions=kept)

    async def Diagnose(
        self, request: admin_pb2.DiagnoseRequest, context: Context
    ) -> admin_pb2.DiagnoseResponse:
        async with translating(context):
            self.diagnoses += 1
            try:
                findings = await doctor.diagnose(self._registry.home, request.environment)
            finally:
                self.diagnoses -= 1
            return admin_pb2.DiagnoseResponse(findings=findings)
