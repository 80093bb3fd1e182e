"""Implements ViewService, for the live view, and TraceService, which sends a session's trace."""

from collections.abc import AsyncIterator

import grpc

from browserd.v1 import trace_pb2, trace_pb2_grpc, view_pb2, view_pb2_grpc

from ..sessions.operations import handoffs, tracing, viewing
from ..sessions.registry import valid_name
from . import caller
from .status import Context, translating_errors

_CHUNK_SIZE = 1 << 19


class ViewService(view_pb2_grpc.ViewServiceServicer):
    async def Watch(self, request: view_pb2.WatchRequest, context: Context) -> None:  # type: ignore[override]
        """Streams the session's picture and state to a live view, until the call ends."""
        async with translating_errors(context):
            registry = caller.registry()
            session = await registry.ready(request.session)
            await viewing.watch(session, request, context.write, lambda: registry.stopping)

    async def Control(
        self, request: view_pb2.ControlRequest, context: Context
    ) -> view_pb2.ControlResponse:
        """Passes on one input from a person. It does not wait for a session that is starting."""
        async with translating_errors(context):
            await viewing.control(caller.registry().find(request.session), request)
            return view_pb2.ControlResponse()

    async def Handoff(
        self, request: view_pb2.HandoffRequest, context: Context
    ) -> view_pb2.HandoffResponse:
        """Asks a person for help, and waits until they press Done."""
        async with translating_errors(context):
            registry = caller.registry()
            asked = view_pb2.StreamHandoffRequest(
                reason=request.reason, timeout_ms=request.timeout_ms, id=request.id
            )
            session = await registry.ready(request.session)
            return await handoffs.hand_off(session, asked, lambda: registry.stopping)

    async def StreamHandoff(self, request: view_pb2.StreamHandoffRequest, context: Context) -> None:  # type: ignore[override]
        """Begins or resumes a hand-off, says so, and then sends its result."""
        async with translating_errors(context):
            registry = caller.registry()
            done = await handoffs.hand_off(
                await registry.ready(request.session),
                request,
                lambda: registry.stopping,
                lambda: context.write(view_pb2.StreamHandoffResponse()),
            )
            await context.write(
                view_pb2.StreamHandoffResponse(answer=done.answer, result=done.result)
            )


class TraceService(trace_pb2_grpc.TraceServiceServicer):
    async def GetTrace(
        self, request: trace_pb2.GetTraceRequest, context: Context
    ) -> AsyncIterator[trace_pb2.GetTraceResponse]:
        """Streams a session's trace, or with `start_state` the logins that it was given."""
        async with translating_errors(context):
            registry, name = caller.registry(), valid_name(request.session or "default")
            if request.start_state:
                data = await tracing.start_state(await registry.ready(name))
            else:
                data = await tracing.read(registry.tenant, name, request.with_read)
        for start in range(0, len(data), _CHUNK_SIZE):
            yield trace_pb2.GetTraceResponse(data=data[start : start + _CHUNK_SIZE])


def add_to(server: grpc.aio.Server) -> list[str]:
    """Adds both services to the server, and returns their full names."""
    view_pb2_grpc.add_ViewServiceServicer_to_server(ViewService(), server)
    trace_pb2_grpc.add_TraceServiceServicer_to_server(TraceService(), server)
    return ["browserd.v1.ViewService", "browserd.v1.TraceService"]
