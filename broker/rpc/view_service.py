"""ViewService and TraceService."""

from collections.abc import AsyncIterator

import grpc

from browserd.v1 import trace_pb2, trace_pb2_grpc, view_pb2, view_pb2_grpc

from ..sessions import tracing, viewing
from ..sessions.registry import valid_name
from . import caller
from .status import Context, translating

_CHUNK = 1 << 19


class ViewService(view_pb2_grpc.ViewServiceServicer):
    async def Watch(self, request: view_pb2.WatchRequest, context: Context) -> None:  # type: ignore[override]
        async with translating(context):
            await viewing.watch(
                await caller.registry().ready(request.session), request, context.write
            )

    async def Control(
        self, request: view_pb2.ControlRequest, context: Context
    ) -> view_pb2.ControlResponse:
        async with translating(context):
            await viewing.control(caller.registry().find(request.session), request)
            return view_pb2.ControlResponse()

    async def Handoff(
        self, request: view_pb2.HandoffRequest, context: Context
    ) -> view_pb2.HandoffResponse:
        async with translating(context):
            return await viewing.hand_off(await caller.registry().ready(request.session), request)


class TraceService(trace_pb2_grpc.TraceServiceServicer):
    async def GetTrace(
        self, request: trace_pb2.GetTraceRequest, context: Context
    ) -> AsyncIterator[trace_pb2.GetTraceResponse]:
        async with translating(context):
            registry, name = caller.registry(), valid_name(request.session or "default")
            if request.start_state:
                data = await tracing.start_state(registry.find(name))
            else:
                data = await tracing.read(registry.tenant, name)
        for start in range(0, len(data), _CHUNK):
            yield trace_pb2.GetTraceResponse(data=data[start : start + _CHUNK])


def add_to(server: grpc.aio.Server) -> list[str]:
    """Gives the names of the services that it added."""
    view_pb2_grpc.add_ViewServiceServicer_to_server(ViewService(), server)
    trace_pb2_grpc.add_TraceServiceServicer_to_server(TraceService(), server)
    return ["browserd.v1.ViewService", "browserd.v1.TraceService"]
